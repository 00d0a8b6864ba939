"""Loaded by `pytest-openclaw upgrade-check`: it plays references or recordings on one version."""

from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_openclaw.cases.agent import Agent, load_agent
from pytest_openclaw.extensions.importing.upgrade import PlayPlan
from pytest_openclaw.plugin.options import given_options
from pytest_openclaw.plugin.state import PLANNED, set_options
from pytest_openclaw.run.recording import recording_file

_PLAN: pytest.StashKey[PlayPlan] = pytest.StashKey()
# Whatever else the project's ini file says, no model or judge is called.
_OPTIONS_KEPT = ("memory", "timeout", "timeout_multiplier", "max_calls", "seed")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("openclaw").addoption("--play-plan", type=Path)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    plan = config.stash[_PLAN] = PlayPlan.model_validate_json(config.option.play_plan.read_bytes())
    kept = {name: value for name, value in given_options(config).items() if name in _OPTIONS_KEPT}
    config.pluginmanager.register(_AgentLoader(plan))
    set_options(config, {**kept, **plan.options, "agent": [str(plan.agent)]})


class _AgentLoader:
    """The plugin that gives the agent the config that it has on this version."""

    def __init__(self, plan: PlayPlan) -> None:
        self._plan = plan

    def pytest_openclaw_load_agent(self, path: Path) -> Agent:
        agent = load_agent(str(path), path.parent)
        return agent.model_copy(update={"config": self._plan.config})


# After each trial has got its variant, and before the run is planned.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> Generator[None]:
    plan = session.config.stash[_PLAN]

    def is_wanted(item: pytest.Item) -> bool:
        if not (planned := item.stash.get(PLANNED, None)) or planned.contestant.arm:
            return False
        if plan.only is not None:
            return planned.slot in plan.only
        if folder := plan.options.get("replay"):
            return recording_file(Path(folder), planned.slot).exists()
        return bool(planned.case.moves)

    session.items[:] = filter(is_wanted, session.items)
    return (yield)
