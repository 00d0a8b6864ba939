"""The built package, in a new environment and far from the checkout."""

import shutil
import subprocess
import sys

import pytest

from pytest_openclaw.run.settings import PINNED_VERSION
from support.project import CHECKOUT
from support.versions import CASE, OLDER, SHAPE, shape_of

pytestmark = pytest.mark.real


def call(*argv, cwd=None):
    return subprocess.run(argv, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout's files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    listed = call(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    )
    for name in listed.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy", "--no-gpg-sign"]):
        call(*git, *step)
    return folder


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    call(sys.executable, "-m", "venv", folder)
    return folder / "bin"


# Starting OpenClaw is dear, so each of these starts also tries another version or driver.
@pytest.mark.parametrize(
    ("source", "version", "driver"), [("wheel", OLDER, "gateway"), ("git", PINNED_VERSION, "cli")]
)
def test_it_installs_and_runs_a_case(
    source, version, driver, repository, programs, project, tmp_path
):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", repository)
        [requirement] = (tmp_path / "dist").glob("*.whl")
    call(programs / "pip", "uninstall", "--quiet", "--yes", "pytest-openclaw")
    call(programs / "pip", "install", "--quiet", "--no-compile", requirement)

    project.case("fruit", CASE)
    chosen = f"--openclaw-version={version}", f"--openclaw-driver={driver}"
    run = project.wait(project.start("cases/", *chosen, program=[programs / "pytest"]))
    assert (run.code, run.record("fruit")["outcome"]) == (0, "passed")
    ran_on = run.record("fruit")["environment"]
    assert (ran_on["openclaw_version"], ran_on["driver"]) == (version, driver)
    assert shape_of(run.trajectory("fruit")) == SHAPE
    assert "personal assistant" in run.trajectory("fruit")["system_prompt"]
    assert project.wait(project.start("regrade", program=[programs / "pytest-openclaw"])).code == 0
