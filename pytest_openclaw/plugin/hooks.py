"""Hooks that a conftest.py or another plugin can implement."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pytest_openclaw import Agent, Backend, Case, Check, SuiteOptions


@pytest.hookspec
def pytest_openclaw_check_kinds() -> Mapping[str, type[Check]] | None:
    """Return kinds of check, each by the key that starts it in a case file."""


@pytest.hookspec(firstresult=True)
def pytest_openclaw_load_cases(path: Path, config: pytest.Config) -> Sequence[Case] | None:
    """Return the cases in a file, or None when the file is not of your format."""


@pytest.hookspec(firstresult=True)
def pytest_openclaw_load_agent(path: Path) -> Agent | None:
    """Return the agent in an agent.yaml, or None when the file is not of your format."""


@pytest.hookspec(firstresult=True)
def pytest_openclaw_load_contestants(path: Path) -> Sequence[Mapping[str, Any]] | None:
    """Return the entries of a contestants file, or None when the file is not of your format."""


@pytest.hookspec(firstresult=True)
def pytest_openclaw_option_defaults(
    options: SuiteOptions, config: pytest.Config
) -> Mapping[str, str] | None:
    """Return text for options that the user did not set, by names such as `max_calls`."""


@pytest.hookspec
def pytest_openclaw_sandboxes() -> Sequence[type[Backend]] | None:
    """Return kinds of sandbox. --openclaw-sandbox chooses one by its `kind`."""


@pytest.hookspec
def pytest_openclaw_trial_finished(record: dict[str, Any], folder: Path) -> None:
    """Called in the process that ran a trial, with its trial.json and the folder that holds it."""


@pytest.hookspec
def pytest_openclaw_run_finished(board: dict[str, Any], folder: Path) -> None:
    """Called once, in the controller, with the run's leaderboard.json and the run's folder."""
