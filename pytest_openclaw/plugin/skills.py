"""The hooks that find a skill's or a plugin's tests. They import the rest only if there are any."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_openclaw.extensions.experiments.layout import (
    CASE_FILES,
    EVALS_FILE,
    PLUGIN_FILE,
    SKILL_FILE,
    evals_above,
    listed_inputs,
    skill_of,
    top_of,
)
from pytest_openclaw.plugin.options import given_options
from pytest_openclaw.plugin.state import EXPERIMENT, OPTIONS

if TYPE_CHECKING:
    from pytest_openclaw import Case

_BESIDE_EVALS = (SKILL_FILE, "jobs.json")
_OPTIONS_FOR_EVALS = {"against", "model", "contestants", "replay", "dry", "smoke"}


def pytest_sessionstart(session: pytest.Session) -> None:
    if mode := given_options(session.config).get("ab"):
        from pytest_openclaw.plugin.experimenting import check_mode

        check_mode(mode)


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    """To name a skill is to name its evals, also when they lie outside its folder."""
    config = session.config
    if config.args_source != config.ArgsSource.ARGS:
        return
    paths = [(config.invocation_params.dir / arg).resolve() for arg in config.args]
    for file in filter(None, map(evals_above, paths)):
        if not any(map(file.is_relative_to, paths)):
            config.args.append(str(file))


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """An eval's inputs and an agent's outputs may hold test_*.py files that are only data."""
    path = collection_path
    if path.name.endswith("-workspace") and any(path.glob("iteration-*")):
        return True
    if "evals" not in path.parts or not (path.suffix == ".py" or path.is_dir()):
        return None
    files = (folder / EVALS_FILE for folder in path.parents if "evals" in folder.parts[-2:])
    return any(path in _inputs(file) for file in files) or None


def _inputs(evals_file: Path) -> list[Path]:
    if not (skill := skill_of(evals_file)):
        return []
    return [evals_file.with_name("files"), *listed_inputs(evals_file, skill)]


@pytest.hookimpl(tryfirst=True)
def pytest_openclaw_load_cases(path: Path, config: pytest.Config) -> Sequence[Case] | None:
    skill = skill_of(path) if "evals" in path.parts or path.name == EVALS_FILE else None
    if not skill and path.name in _BESIDE_EVALS and (path.parent / SKILL_FILE).exists():
        is_meant = _has_mode(config) and _is_named(path.parent, path, config)
        skill = path.parent if is_meant or (path.parent / "evals").is_dir() else None
    if not skill:
        return None
    cases = None
    # Someone who only runs the skill's own tests hears nothing from us.
    is_wanted = _is_named(skill, path, config) or _has_mode(config)
    if _is_selected(path, config) and (
        is_wanted or given_options(config).keys() & _OPTIONS_FOR_EVALS
    ):
        from pytest_openclaw.plugin.experimenting import load_evals

        cases = load_evals(skill, path, config)
    # Left to the ordinary loader, such a case would be run without its skill.
    return [] if cases is None and path.name.lower() in CASE_FILES else cases


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """A plugin's load test, when pytest is given its folder or its manifest."""
    if file_path.name != PLUGIN_FILE or parent.config.args_source != pytest.Config.ArgsSource.ARGS:
        return None
    if not any(map(parent.session.isinitpath, (file_path, file_path.parent))):
        return None
    from pytest_openclaw.plugin.load_test import ManifestCollector

    return ManifestCollector.from_parent(parent, path=file_path)


def _is_selected(path: Path, config: pytest.Config) -> bool:
    """pytest also offers the files that it passes on its way down, and drops what they yield."""
    session = config.pluginmanager.get_plugin("session")
    assert isinstance(session, pytest.Session)
    return any(map(session.isinitpath, (path, *path.parents)))


def _has_mode(config: pytest.Config) -> bool:
    """From an option, or in a regrade from the stored run."""
    return OPTIONS in config.stash and bool(config.stash[OPTIONS].run.ab)


def _is_named(skill: Path, file: Path, config: pytest.Config) -> bool:
    if config.args_source != config.ArgsSource.ARGS and not _has_mode(config):
        return False
    paths = [
        (config.invocation_params.dir / arg.partition("::")[0]).resolve() for arg in config.args
    ]
    tops = {skill.resolve(), (top_of(file) if file.name == EVALS_FILE else skill).resolve()}
    is_in_evals = any(path.is_relative_to(top / "evals") for path in paths for top in tops)
    return (
        is_in_evals
        or not tops.isdisjoint(paths)
        or (file.name == EVALS_FILE and file.resolve() in paths)
    )


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
) -> Generator[None]:
    items.sort(key=lambda item: item.path.name != PLUGIN_FILE)  # A load test goes first.
    if EXPERIMENT in config.stash or config.getoption("openclaw_ab"):
        from pytest_openclaw.plugin.experimenting import require_evals

        require_evals(session)
    return (yield)


# Outermost, and so after each trial has got its variant and before the run is planned.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> Generator[None]:
    if session.config.stash.get(EXPERIMENT, None):
        from pytest_openclaw.plugin.experimenting import apply_arms

        apply_arms(session.items)
    return (yield)
