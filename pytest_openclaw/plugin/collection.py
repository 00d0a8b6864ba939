"""The collection hooks: case files become tests, and a test that uses an agent becomes trials.

Every project loads this module. The work is in `case_file.py`, `items.py` and `selection.py`,
which are loaded when there is a case.
"""

from __future__ import annotations

import gc
import re
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_openclaw.core.errors import InputError, SuiteOptionError
from pytest_openclaw.plugin.options import given_options
from pytest_openclaw.plugin.state import LOADED, PLANNED

if TYPE_CHECKING:
    from pytest_openclaw import Case, Check

_CASE_FILES = ("case.yaml", "case.yml")
_CASE_DATA = ("workspace", "checks", "site", "attachments")
_TRIAL_FIXTURE = "_openclaw_trial"
_YAML_ENDINGS = (".yaml", ".yml", ".yaml.txt", ".yml.txt")
_UNCOLLECTED: pytest.StashKey[list[Path]] = pytest.StashKey()
_HOLDS_CASES: pytest.StashKey[dict[Path, bool]] = pytest.StashKey()
_WRONG_OPTION: pytest.StashKey[str] = pytest.StashKey()
_HAS_PAUSED_GC: pytest.StashKey[bool] = pytest.StashKey()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "judge: uses the OpenClaw judge (added automatically)")
    config.addinivalue_line(
        "markers",
        "openclaw(reference=, needs=, env=, network=, browser=, site=, timeout=, max_calls=, "
        "context=, history=, outputs=, masks=): what a hand-written OpenClaw test needs",
    )


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """Workspaces and stored results hold test_*.py and conftest.py files that are only data."""
    name, parent = collection_path.name, collection_path.parent
    if name == "trials" and (parent / "run.json").exists() and parent.parent.name == "runs":
        return True
    if name in config.getini("norecursedirs") and "cases" in parent.parts[-2:]:
        _note_uncollected(config, collection_path)
    if name not in _CASE_DATA and not _is_laid_by_a_step(collection_path):
        return None
    from pytest_openclaw.cases.recognise import files_named, looks_like_agent

    is_template = name == "workspace" and any(map(looks_like_agent, files_named("agent", parent)))
    return is_template or any(_is_case(config, p) for p in files_named("case", parent)) or None


def _is_laid_by_a_step(path: Path) -> bool:
    """Whether a case beside this folder has a `change`, and names it."""
    files = [file for name in _CASE_FILES if (file := path.with_name(name)).is_file()]
    if not (files and path.is_dir()):
        return False
    from pytest_openclaw.cases.recognise import start_of

    named = (
        rf"""\b(change|folder)["']?\s*:\s*["']?(\./)?({re.escape(path.name)}(?![\w.-])|\{{\{{)"""
    )
    return bool(re.search(named, start_of(files[0])))


def pytest_collect_directory(path: Path, parent: pytest.Collector) -> None:
    """pytest passes over a link to nothing without calling any hook for it."""
    for name in _CASE_FILES if "cases" in path.parts[-3:] else ():
        if (path / name).is_symlink() and not (path / name).exists():
            _note_uncollected(parent.config, path / name)


def _note_uncollected(config: pytest.Config, path: Path) -> None:
    """Remember a path that may hold a case and is not collected, to warn about it later."""
    config.stash.setdefault(_UNCOLLECTED, []).append(path)


def _is_case(config: pytest.Config, path: Path) -> bool:
    """Whether a case.yaml is ours: it looks like a case, or another in its cases/ folder does."""
    from pytest_openclaw.cases.recognise import cases_folder, holds_cases, looks_like_case

    known = config.stash.setdefault(_HOLDS_CASES, {})
    if (folder := cases_folder(path)) and known.get(folder):
        return True
    if looks_like_case(path):
        if folder and path.name in _CASE_FILES:
            known[folder] = True
        return True
    if folder and folder not in known:
        known[folder] = holds_cases(folder)
    return bool(folder and known[folder])


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(
    file_path: Path, parent: pytest.Collector
) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
    others = yield
    config, name = parent.config, file_path.name.lower()
    try:
        cases = parent.ihook.pytest_openclaw_load_cases(path=file_path, config=config)
        is_unclaimed = cases is None and not others
        if is_unclaimed and name in _CASE_FILES and parent.session.isinitpath(file_path):
            cases = _load_native(file_path, config)
        if cases is not None:
            config.stash.setdefault(LOADED, {})[file_path] = cases
    except SuiteOptionError as error:
        config.stash[_WRONG_OPTION], cases = str(error), []
    except (InputError, ValueError) as error:
        cases = error
    if cases is None:
        is_among_cases = name.endswith(_YAML_ENDINGS) and "cases" in file_path.parts[-4:]
        if not others and (name in _CASE_FILES or is_among_cases or name.endswith("evals.json")):
            _note_uncollected(config, file_path)
        return others
    from pytest_openclaw.plugin.case_file import CaseCollector

    # Cases and items are kept, so looking for garbage among them only slows a large suite.
    if gc.isenabled():
        gc.disable()
        config.stash[_HAS_PAUSED_GC] = True
    collector: CaseCollector = CaseCollector.from_parent(parent, path=file_path)
    collector.loaded = cases
    return [*others, collector]


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> Generator[None]:
    if session.config.stash.get(_HAS_PAUSED_GC, False):
        if not gc.get_freeze_count():
            # Counts all that was made as old, without the three passes that would find it so.
            gc.freeze()
            gc.unfreeze()
        gc.enable()
    return (yield)


@pytest.hookimpl(trylast=True)
def pytest_openclaw_load_cases(path: Path, config: pytest.Config) -> Sequence[Case] | None:
    is_ours = path.name.lower() in _CASE_FILES and _is_case(config, path)
    return _load_native(path, config) if is_ours else None


def _load_native(path: Path, config: pytest.Config) -> Sequence[Case]:
    from pytest_openclaw.cases.case_file import load_case

    return [load_case(path, check_kinds_for(path, config))]


def check_kinds_for(path: Path, config: pytest.Config) -> Mapping[str, type[Check]]:
    # Only the conftest.py files above the case, so that it loads alike whatever else is selected.
    session = config.pluginmanager.get_plugin("session")
    assert isinstance(session, pytest.Session)
    kinds: dict[str, type[Check]] = {}
    for offered in reversed(session.gethookproxy(path).pytest_openclaw_check_kinds()):
        kinds |= offered
    return kinds


@pytest.hookimpl(trylast=True)
def pytest_openclaw_check_kinds() -> Mapping[str, type[Check]]:
    from pytest_openclaw.grading.checks import BUILT_IN

    return BUILT_IN


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if _TRIAL_FIXTURE in metafunc.fixturenames:
        from pytest_openclaw.plugin.items import parametrize

        parametrize(metafunc, _TRIAL_FIXTURE)


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(obj: object) -> Generator[None, Any, Any]:
    """Markers are read here too, so that a wrong one is an error of its file's collection."""
    made = yield
    is_written_by_hand = isinstance(made, list) and not hasattr(obj, "_openclaw_case")
    for item in made if is_written_by_hand else ():
        if isinstance(item, pytest.Function) and _TRIAL_FIXTURE in item.fixturenames:
            from pytest_openclaw.plugin.items import read_markers

            read_markers(item)
    return made


def pytest_itemcollected(item: pytest.Item) -> None:
    if isinstance(item, pytest.Function) and _TRIAL_FIXTURE in item.fixturenames:
        from pytest_openclaw.plugin.items import plan_item

        plan_item(item, _TRIAL_FIXTURE)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None]:
    if _WRONG_OPTION in config.stash:
        raise pytest.UsageError(config.stash[_WRONG_OPTION])
    has_trials = any(PLANNED in item.stash for item in items)
    # A project that only runs its own tests hears nothing from us.
    if _UNCOLLECTED in config.stash and (has_trials or not items or given_options(config)):
        from pytest_openclaw.plugin.case_file import warn_about

        warn_about(config, config.stash[_UNCOLLECTED])
    yield
    if has_trials or (items and "shard" in given_options(config)):
        from pytest_openclaw.plugin.selection import arrange

        arrange(config, items)
    if has_trials and config.option.collectonly:
        from pytest_openclaw.plugin.case_file import warn_with_notes

        warn_with_notes(
            config, [item.stash[PLANNED].case for item in items if PLANNED in item.stash]
        )


# Outermost, so that no case's code is run for a trial that something else leaves out.
@pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_collection_modifyitems")
def pytest_collection_modifyitems_with_variants(
    session: pytest.Session, items: list[pytest.Item]
) -> Generator[None]:
    if not any(PLANNED in item.stash for item in items):
        return (yield)
    from pytest_openclaw.plugin.items import give_variants, mark_private_cases
    from pytest_openclaw.plugin.selection import refuse_unknown_profile

    refuse_unknown_profile(session.config, items)
    mark_private_cases(session.config, items)
    yield
    if not session.config.option.collectonly:
        give_variants(session, items)
    return None
