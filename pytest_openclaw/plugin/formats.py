"""Other projects' formats. Each is a plugin that uses the same hooks as anyone's.

A format's own code is imported only for a path that may be its own, going by a cheap first test.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_openclaw.plugin.state import suite_options

if TYPE_CHECKING:
    from pytest_openclaw import Agent, Case, SuiteOptions


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """This early, so that a conftest.py is asked before them."""
    pluginmanager.register(Bfcl(), "openclaw-bfcl")
    pluginmanager.register(PinchBench(), "openclaw-pinchbench")
    # After PinchBench, so that it is asked first: its tasks would pass for PinchBench's.
    pluginmanager.register(QwenClawBench(), "openclaw-qwenclawbench")
    pluginmanager.register(ClawProBench(), "openclaw-clawprobench")
    pluginmanager.register(ClawArena(), "openclaw-clawarena")
    pluginmanager.register(PersonalAgentEval(), "openclaw-personal-agent-eval")


class Bfcl:
    """The question files of the Berkeley Function Calling Leaderboard."""

    def pytest_openclaw_load_cases(self, path: Path) -> Sequence[Case] | None:
        if path.suffix not in (".json", ".jsonl"):
            return None
        from pytest_openclaw.cases.recognise import start_of

        if not re.match(r'[\s\[]*\{\s*"(id|question|function)"', start_of(path, 256)):
            return None
        from pytest_openclaw.extensions.suites.bfcl.recognise import holds_cases

        if not holds_cases(path):
            return None
        from pytest_openclaw.extensions.suites.bfcl.loader import load

        return load(path)


class PinchBench:
    """PinchBench's task files."""

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Assets may be test_*.py and conftest.py files."""
        if collection_path.name != "assets" or not collection_path.with_name("tasks").is_dir():
            return None
        from pytest_openclaw.extensions.suites.pinchbench.recognise import holds_tasks

        return holds_tasks(collection_path.with_name("tasks")) or None

    def pytest_openclaw_load_cases(
        self, path: Path, config: pytest.Config
    ) -> Sequence[Case] | None:
        if not _may_be_a_task(path):
            return None
        from pytest_openclaw.extensions.suites.pinchbench.recognise import holds_cases

        if not holds_cases(path):
            return None
        from pytest_openclaw.extensions.suites.pinchbench.loader import TaskFormat

        return TaskFormat().load(path, suite_options(config))


class QwenClawBench:
    """QwenClawBench's task files."""

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Assets may be test_*.py and conftest.py files, whatever the tasks' folder is called."""
        if collection_path.name != "assets" or not any(collection_path.parent.glob("*/task_*.md")):
            return None
        from pytest_openclaw.extensions.suites.qwenclawbench.recognise import holds_tasks

        return any(map(holds_tasks, collection_path.parent.iterdir())) or None

    def pytest_openclaw_load_cases(
        self, path: Path, config: pytest.Config
    ) -> Sequence[Case] | None:
        if not _may_be_a_task(path):
            return None
        from pytest_openclaw.extensions.suites.qwenclawbench.recognise import is_among_its_tasks

        if not is_among_its_tasks(path):
            return None
        from pytest_openclaw.extensions.suites.qwenclawbench.loader import load

        return load(path, suite_options(config))


def _may_be_a_task(path: Path) -> bool:
    if path.suffix != ".md":
        return False
    from pytest_openclaw.cases.recognise import start_of

    return path.name.startswith("task_") or start_of(path, 16).startswith("---")


class ClawProBench:
    """ClawProBench's scenario files."""

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """These folders of a checkout hold test_*.py and conftest.py files that are only data."""
        if collection_path.name not in ("datasets", "custom_checks", "frameworks"):
            return None
        if not (scenarios := collection_path.with_name("scenarios")).is_dir():
            return None
        from pytest_openclaw.extensions.suites.clawprobench.recognise import holds_scenarios

        return holds_scenarios(scenarios) or None

    def pytest_openclaw_load_cases(
        self, path: Path, config: pytest.Config
    ) -> Sequence[Case] | None:
        if path.suffix != ".yaml":
            return None
        from pytest_openclaw.cases.recognise import start_of

        if not ("scenarios" in path.parts or "dimension" in start_of(path)):
            return None
        from pytest_openclaw.extensions.suites.clawprobench.recognise import holds_cases

        if not holds_cases(path):
            return None
        from pytest_openclaw.extensions.suites.clawprobench.loader import load

        return load(path, suite_options(config))


class ClawArena:
    """The scenarios of a data set in ClawArena's layout."""

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if not any((up / "tests.json").exists() for up in collection_path.parents[:3]):
            return None
        from pytest_openclaw.extensions.suites.clawarena.recognise import is_data

        return is_data(collection_path) or None

    def pytest_openclaw_load_cases(
        self, path: Path, config: pytest.Config
    ) -> Sequence[Case] | None:
        if path.name not in ("questions.json", "tests.json"):
            return None
        from pytest_openclaw.extensions.suites.clawarena.recognise import data_set_of

        if not (top := data_set_of(path)):
            return None
        from pytest_openclaw.extensions.suites.clawarena.loader import load

        return load(path, top, suite_options(config))


class PersonalAgentEval:
    """The cases, agents, suites and profiles of personal_agent_eval."""

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if "configs" not in collection_path.parts[-5:-2]:
            return None
        from pytest_openclaw.extensions.suites.pae.recognise import is_data

        return is_data(collection_path) or None

    def pytest_openclaw_load_cases(
        self, path: Path, config: pytest.Config
    ) -> Sequence[Case] | None:
        if path.name != "test.yaml":
            return None
        from pytest_openclaw.extensions.suites.pae.recognise import holds_cases

        if not holds_cases(path):
            return None
        from pytest_openclaw.extensions.suites.pae.loader import load

        return load(path, suite_options(config))

    def pytest_openclaw_load_agent(self, path: Path) -> Agent | None:
        from pytest_openclaw.extensions.suites.pae.recognise import is_agent

        if not is_agent(path):
            return None
        from pytest_openclaw.extensions.suites.pae.config_files import read_agent

        return read_agent(path)

    def pytest_openclaw_load_contestants(self, path: Path) -> Sequence[Mapping[str, Any]] | None:
        from pytest_openclaw.extensions.suites.pae.recognise import is_suite

        if not is_suite(path):
            return None
        from pytest_openclaw.extensions.suites.pae.config_files import contestant_entries

        return contestant_entries(path)

    def pytest_openclaw_option_defaults(self, options: SuiteOptions) -> Mapping[str, str] | None:
        if not (options.suite or options.run_profile):
            return None
        from pytest_openclaw.extensions.suites.pae.loader import option_defaults

        return option_defaults(options)
