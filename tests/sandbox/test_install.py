import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_openclaw import InputError, LocalBackend
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox import install


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_OPENCLAW_CACHE", str(tmp_path))


def test_workers_that_arrive_together_install_once(empty_cache):
    installs = []

    def slowly(folder):
        installs.append(folder)
        time.sleep(0.2)
        (folder / "program").touch()

    def is_whole(_):
        return (install._install_once("thing", slowly, print) / "program").exists()

    with ThreadPoolExecutor(4) as workers:
        assert list(workers.map(is_whole, range(4))) == [True] * 4
    assert len(installs) == 1


def test_an_install_that_was_cut_off_is_done_again(empty_cache):
    def cut_off(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        install._install_once("thing", cut_off, print)
    folder = install._install_once("thing", lambda folder: (folder / "whole").touch(), print)
    assert [path.name for path in folder.iterdir()] == ["whole"]


@pytest.mark.real
def test_openclaw_bin_is_used_and_asked_for_its_version(monkeypatch):
    entry = str(install.install_openclaw(PINNED_VERSION, print))
    monkeypatch.setenv("OPENCLAW_BIN", entry)
    backend = LocalBackend("2020.1.1", print)
    assert (backend.openclaw, backend.identity) == ([entry], f"openclaw@{PINNED_VERSION}")


@pytest.mark.parametrize(("program", "said"), [("/no/such", "not a program"), ("true", "no Open")])
def test_a_wrong_openclaw_bin_is_named(monkeypatch, program, said):
    monkeypatch.setenv("OPENCLAW_BIN", program)
    with pytest.raises(InputError, match=f"OPENCLAW_BIN.*{said}"):
        LocalBackend(PINNED_VERSION, print)


@pytest.mark.parametrize(("version", "is_old"), [("2026.4.15", True), ("2026.10.1", False)])
def test_no_version_needs_git_or_runs_install_scripts(version, is_old):
    package, arguments = install.npm_recipe(version)
    assert ("libsignal" in package.get("overrides", {})) == is_old
    assert {"--ignore-scripts", f"openclaw@{version}"} <= set(arguments)
