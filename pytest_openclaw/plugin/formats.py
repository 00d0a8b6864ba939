"""Other projects' suites, offered through our own hook.

Each format's package has `recognise`, which is light to import, and `loader`.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.plugin.state import options_of

if TYPE_CHECKING:
    from pytest_openclaw import Case

_FORMATS_BY_SUFFIX = {
    ".yaml": ("pae", "clawprobench"),
    ".md": ("pinchbench",),
    **dict.fromkeys([".json", ".jsonl"], ("bfcl",)),
}
# Folders of a checkout that hold test_*.py and conftest.py files which are not the user's tests.
_FORMATS_BY_DATA_FOLDER = {
    **dict.fromkeys(["datasets", "custom_checks", "frameworks"], "clawprobench"),
    "assets": "pinchbench",
}
_WRONG_CHOICE: pytest.StashKey[str] = pytest.StashKey()
_LOADED: pytest.StashKey[dict[Path, tuple[str, Sequence[Case]]]] = pytest.StashKey()
"""Each file's format and cases."""


def _part(name: str, part: str) -> Any:
    return import_module(f"pytest_openclaw.extensions.suites.{name}.{part}")


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    is_in_configs = "configs" in collection_path.parts[-5:-2]
    name = "pae" if is_in_configs else _FORMATS_BY_DATA_FOLDER.get(collection_path.name)
    return True if name and _part(name, "recognise").is_data(collection_path) else None


def pytest_openclaw_load_cases(path: Path, config: pytest.Config) -> Sequence[Case] | None:
    for name in _FORMATS_BY_SUFFIX.get(path.suffix, ()):
        if _part(name, "recognise").holds_cases(path):
            return _load(name, path, config)
    return None


def _load(name: str, path: Path, config: pytest.Config) -> Sequence[Case]:
    from pytest_openclaw.run.options import SuiteOptionError

    try:
        cases: Sequence[Case] = _part(name, "loader").load(path, options_of(config).choices)
    except SuiteOptionError as error:
        config.stash[_WRONG_CHOICE] = str(error)
        return []
    config.stash.setdefault(_LOADED, {})[path] = name, cases
    return cases


def cases_in_profiles(config: pytest.Config) -> dict[str, set[str]]:
    """By suite, the ids that its profile chooses: also in files that pytest was not pointed at."""
    chosen: dict[str, set[str]] = {}
    seen: set[Path] = set()
    for path, (name, cases) in config.stash.get(_LOADED, {}).items():
        if path in seen or not (cases and (suite := cases[0].suite)):
            continue
        files = {path, *_part(name, "recognise").suite_files(path)}
        seen |= files
        ids = (one for file in files for one in _chosen_in(name, file, config))
        chosen.setdefault(suite.name, set()).update(ids)
    return chosen


def _chosen_in(name: str, path: Path, config: pytest.Config) -> list[str]:
    if path in config.stash[_LOADED]:
        _, cases = config.stash[_LOADED][path]
    elif not _part(name, "recognise").holds_cases(path):
        return []
    else:
        try:
            cases = _part(name, "loader").load(path, options_of(config).choices)
        except (InputError, ValueError):
            return [str(path)]  # Nothing says that the profile leaves it out.
    return [case.id for case in cases if case.is_selected and case.suite]


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config: pytest.Config) -> Generator[None]:
    if _WRONG_CHOICE in config.stash:
        raise pytest.UsageError(config.stash[_WRONG_CHOICE])
    return (yield)
