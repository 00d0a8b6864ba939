"""Finding a skill's evals. Light to import: the work is in `experimenting.py`."""

from __future__ import annotations

import json
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_openclaw.plugin.options import given_options
from pytest_openclaw.plugin.state import EXPERIMENT, OPTIONS

if TYPE_CHECKING:
    from pytest_openclaw import Case

_BESIDE_EVALS = ("SKILL.md", "jobs.json")
_MEANS_US = {"against", "model", "contestants", "replay", "dry", "smoke"}


def _skill_of(path: Path) -> Path | None:
    """The skill in whose evals/ it lies."""
    if "evals" not in path.parts:
        return None
    folders = (folder.parent for folder in path.parents if folder.name == "evals")
    return next((folder for folder in folders if (folder / "SKILL.md").exists()), None)


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """An eval's inputs and an agent's outputs may hold test_*.py files that are only data."""
    path = collection_path
    if path.name.endswith("-workspace") and any(path.glob("iteration-*")):
        return True
    if not ((skill := _skill_of(path)) and (path.suffix == ".py" or path.is_dir())):
        return None
    return path == skill / "evals" / "files" or path in _inputs(skill) or None


def _inputs(skill: Path) -> list[Path]:
    """What evals.json lists under `files`. Its loader will say if it is malformed."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        document = json.loads((skill / "evals" / "evals.json").read_bytes())
        evals = document["evals"] if isinstance(document, dict) else document
        listed = [one.get("files") or [] for one in evals]
        names = [name for own in listed for name in ([own] if isinstance(own, str) else own)]
        return [home / name for name in names for home in (skill, skill / "evals")]
    return []


@pytest.hookimpl(tryfirst=True)
def pytest_openclaw_load_cases(path: Path, config: pytest.Config) -> Sequence[Case] | None:
    skill = _skill_of(path)
    if not skill and path.name in _BESIDE_EVALS and (path.parent / "SKILL.md").exists():
        is_meant = _has_mode(config) and _is_named(path.parent, config)
        skill = path.parent if is_meant or (path.parent / "evals").is_dir() else None
    if not skill:
        return None
    cases = None
    # Someone who only runs the skill's own tests hears nothing from us.
    is_wanted = _is_named(skill, config) or _has_mode(config)
    if _is_selected(path, config) and (is_wanted or given_options(config).keys() & _MEANS_US):
        from pytest_openclaw.plugin.experimenting import load_evals

        cases = load_evals(skill, path, config)
    # Left to the ordinary loader, such a case would be run without its skill.
    return [] if cases is None and path.name.lower() in ("case.yaml", "case.yml") else cases


def _is_selected(path: Path, config: pytest.Config) -> bool:
    """pytest also offers the files that it passes on its way down, and drops what they yield."""
    session = config.pluginmanager.get_plugin("session")
    assert isinstance(session, pytest.Session)
    return any(map(session.isinitpath, (path, *path.parents)))


def _has_mode(config: pytest.Config) -> bool:
    """From an option, or in a regrade from the stored run."""
    return OPTIONS in config.stash and bool(config.stash[OPTIONS].run.ab)


def _is_named(skill: Path, config: pytest.Config) -> bool:
    if config.args_source != config.ArgsSource.ARGS and not _has_mode(config):
        return False
    paths = [
        (config.invocation_params.dir / arg.partition("::")[0]).resolve() for arg in config.args
    ]
    skill = skill.resolve()
    return any(path == skill or path.is_relative_to(skill / "evals") for path in paths)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    session: pytest.Session, config: pytest.Config
) -> Generator[None]:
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
