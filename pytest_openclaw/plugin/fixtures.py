"""The public fixtures. Redefine one in a conftest.py, taking the original as an argument."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_openclaw.plugin.state import PLANNED, options_of, trial_of

if TYPE_CHECKING:
    from pytest_openclaw import Agent, Contestant, Judge, Session, Settings
    from pytest_openclaw.run.trial import Trial


@pytest.fixture
def _openclaw_trial(request: pytest.FixtureRequest) -> Trial:
    """A test that depends on this is parametrized by contestant and trial number."""
    return trial_of(request.node)


@pytest.fixture
def openclaw_settings(request: pytest.FixtureRequest) -> Settings:
    """The sandbox, limits and judge, from the options. Change them with `.replace(timeout=60)`."""
    options, planned = options_of(request.config), request.node.stash.get(PLANNED, None)
    return options.settings_for(planned.contestant) if planned else options.settings


@pytest.fixture
def openclaw_contestant(_openclaw_trial: Trial) -> Contestant:
    """This trial's model and its settings. Change them with `.replace(thinking="low")`."""
    return _openclaw_trial.planned.contestant


@pytest.fixture
def openclaw_agent(_openclaw_trial: Trial, openclaw_contestant: Contestant) -> Agent:
    """The agent that `--agent` or the contestant names: its config, variables and folder."""
    return _openclaw_trial.run.agent_for(_openclaw_trial.case, openclaw_contestant)


@pytest.fixture
def openclaw_config(openclaw_agent: Agent) -> dict[str, Any]:
    """The settings that are merged into this trial's openclaw.json. They start as the agent's."""
    return copy.deepcopy(openclaw_agent.config)


@pytest.fixture
def openclaw_workspace(
    _openclaw_trial: Trial, openclaw_agent: Agent, tmp_path_factory: pytest.TempPathFactory
) -> Path:
    """A folder with the files that the agent gets: its template, then the case's workspace/.

    In a hand-written test, what you put here reaches the agent at the next `send`, and what the
    agent did is here when `send` returns.
    """
    from pytest_openclaw.core.workspace import write_folder

    folder = tmp_path_factory.mktemp("workspace")
    if not _openclaw_trial.case.skip:  # The reason may be that its files are missing.
        write_folder(folder, _openclaw_trial.case.starting_workspace(openclaw_agent))
    return folder


@pytest.fixture
def openclaw_session(
    _openclaw_trial: Trial,
    openclaw_contestant: Contestant,
    openclaw_agent: Agent,
    openclaw_settings: Settings,
    openclaw_config: dict[str, Any],
    openclaw_workspace: Path,
) -> Session:
    """A real OpenClaw agent. `.send(text)` returns a reply with `text`, `tool_calls` and `usage`.

    A test that uses it runs once for each model and trial, and is ranked with a score of 0 or 1.
    """
    if _openclaw_trial.run.regrades:
        from pytest_openclaw.run.regrade import load_stored_trial
        from pytest_openclaw.run.session import Session

        load_stored_trial(_openclaw_trial, openclaw_settings)
        return Session(None)
    return _openclaw_trial.open_session(
        openclaw_contestant, openclaw_agent, openclaw_settings, openclaw_config, openclaw_workspace
    )


@pytest.fixture
def openclaw_judge(
    _openclaw_trial: Trial, openclaw_session: Session, openclaw_settings: Settings
) -> Judge:
    """A model that scores the session so far: `assert openclaw_judge.assess("It is polite.")`."""
    return _openclaw_trial.open_judge(openclaw_settings)


@pytest.fixture
def _openclaw_finished_trial(
    request: pytest.FixtureRequest, _openclaw_trial: Trial, openclaw_session: Session
) -> Trial:
    """Runs a case file's trial. In a fixture, a fault is an error and not the agent's failure."""
    judge = request.getfixturevalue("openclaw_judge") if _openclaw_trial.case.judge else None
    if not request.config.option.setuponly:  # Nobody expects that option to spend money.
        from pytest_openclaw.run.trial import run_trial

        run_trial(_openclaw_trial, judge)
    return _openclaw_trial
