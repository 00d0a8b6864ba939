"""Case files become items, and every test that uses an agent becomes one item per trial."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_openclaw.errors import InputError
from pytest_openclaw.plugin.state import PLANNED

if TYPE_CHECKING:
    from pytest_openclaw import Case, Check

_CASE_FILES = ("case.yaml", "case.yml")
_CASE_DATA = ("workspace", "checks", "site")
_TRIAL_FIXTURE = "_openclaw_entry"
_PASSED_OVER: pytest.StashKey[list[Path]] = pytest.StashKey()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "judge: uses the OpenClaw judge (added automatically)")
    config.addinivalue_line(
        "markers",
        "openclaw(reference=, needs=, env=, network=, browser=, site=, timeout=, max_calls=, "
        "context=, outputs=): what a hand-written OpenClaw test needs",
    )


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """Workspaces and stored results hold test_*.py and conftest.py files that are only data."""
    name, parent = collection_path.name, collection_path.parent
    if name == "trials" and (parent / "run.json").exists() and parent.parent.name == "runs":
        return True
    if name not in _CASE_DATA:
        return None
    if parent.parent.name == "agents" and any(parent.glob("agent.y*ml")):
        return name == "workspace" or None
    return any(_is_case(parent / file) for file in _CASE_FILES) or None


def _is_case(path: Path) -> bool:
    if path.name.lower() not in _CASE_FILES or not path.is_file():
        return False
    from pytest_openclaw.cases.recognise import looks_like_case

    return looks_like_case(path)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    config = parent.config
    try:
        cases = parent.ihook.pytest_openclaw_load_cases(path=file_path, config=config)
    except InputError as error:
        cases = error
    if cases is None:
        return None
    from pytest_openclaw.plugin.case_file import CaseFile

    collector: CaseFile = CaseFile.from_parent(parent, path=file_path)
    collector.loaded = cases
    return collector


@pytest.hookimpl(trylast=True)
def pytest_openclaw_load_cases(path: Path, config: pytest.Config) -> Sequence[Case] | None:
    if path.name.lower() not in _CASE_FILES:
        return None
    if not (_is_case(path) or any(Path(arg).absolute() == path for arg in config.args)):
        config.stash.setdefault(_PASSED_OVER, []).append(path)
        return None
    from pytest_openclaw.cases.native import load_case

    kinds: dict[str, type[Check]] = {}
    for offered in reversed(config.hook.pytest_openclaw_check_kinds()):
        kinds |= offered
    return [load_case(path, kinds)]


def pytest_openclaw_check_kinds() -> Mapping[str, type[Check]]:
    from pytest_openclaw.grading.checks import BUILT_IN

    return BUILT_IN


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if _TRIAL_FIXTURE in metafunc.fixturenames:
        from pytest_openclaw.plugin.items import parametrize

        parametrize(metafunc, _TRIAL_FIXTURE)


def pytest_itemcollected(item: pytest.Item) -> None:
    if isinstance(item, pytest.Function) and _TRIAL_FIXTURE in item.fixturenames:
        from pytest_openclaw.plugin.items import plan_item

        plan_item(item, _TRIAL_FIXTURE)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not any(PLANNED in item.stash for item in items):
        return
    from pytest_openclaw.plugin.items import arrange

    arrange(config, items)
    for path in config.stash.get(_PASSED_OVER, []):
        warning = f"{path} was not collected: it has no prompt with checks or judge criteria."
        config.issue_config_time_warning(pytest.PytestCollectionWarning(warning), stacklevel=2)
