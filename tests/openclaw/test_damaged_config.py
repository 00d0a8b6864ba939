"""Whose fault it is when OpenClaw refuses its config as a turn starts."""

import asyncio
from datetime import UTC
from unittest.mock import AsyncMock, Mock

import pytest

from pytest_openclaw import Case, Message, StepContext
from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.trajectory import ModelCall, ToolCall
from pytest_openclaw.openclaw.command import read_outcome
from pytest_openclaw.run.attempt import Attempt
from pytest_openclaw.sandbox.sandbox import CommandResult

REFUSED = CommandResult(1, "", "Config invalid\n- tools: no such key", timed_out=False, cut=False)


def second_turn(*tool_calls):
    spec = Mock(limits=Mock(seconds=60), case=Case(), start_time=None)
    spec.schedule.zone = UTC
    attempt = Attempt(Mock(), spec, {}, Mock(), None, None)
    attempt.step_context = StepContext(
        Mock(), attempt.traffic, attempt._take_turn, Mock(), str, {}, Mock()
    )
    attempt.trajectory.calls.append(ModelCall(turn=1, tool_calls=tool_calls))
    attempt.context.places.update(site="", workspace="")
    attempt._watch = AsyncMock(side_effect=lambda _: read_outcome(REFUSED))
    asyncio.run(attempt.run_step(Message("Go on.")))
    return attempt.trajectory.turns[-1]


def test_it_is_an_error_before_the_agent_has_acted():
    with pytest.raises(TrialError, match="refuses its config"):
        second_turn()


def test_it_is_the_turns_problem_after_the_agent_has_acted():
    turn = second_turn(ToolCall(name="exec"))
    assert turn.reply == ""
    assert turn.problem == f"OpenClaw refuses its config:\n{REFUSED.stderr}"
