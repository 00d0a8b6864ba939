"""The `openclaw_session` fixture's value: a conversation with a real OpenClaw agent."""

from dataclasses import dataclass

from pytest_openclaw.cases.extension import Message
from pytest_openclaw.core.errors import NotRun
from pytest_openclaw.core.trajectory import Limit, ToolCall
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.run.execution import TrialRunner


@dataclass(frozen=True)
class Reply:
    """What the agent said and did in one turn."""

    text: str
    tool_calls: list[ToolCall]
    usage: Usage
    stopped: Limit | None
    """The limit that ended the turn, if one did."""


class Session:
    """The agent of one trial. OpenClaw starts at the first `send`."""

    def __init__(self, runner: TrialRunner | None) -> None:
        self._runner = runner

    def send(self, text: str, *, new_conversation: bool = False) -> Reply:
        """Say something to the agent and wait until it has finished."""
        __tracebackhide__ = True
        if not text.strip():
            raise ValueError("A message to the agent cannot be empty.")
        if not self._runner:  # A regrade has no agent.
            raise NotRun("a fixture sends the agent a message, so it has to be run again")
        self._runner.run_step(Message(text, new_conversation))
        trajectory = self._runner.attempts[-1].trajectory
        turn = trajectory.turns[-1]
        calls = [call for call in trajectory.calls if call.turn == len(trajectory.turns)]
        return Reply(
            text=turn.reply,
            tool_calls=[tool_call for call in calls for tool_call in call.tool_calls],
            usage=Usage.total(call.usage for call in calls if not call.fault),
            stopped=turn.stopped,
        )
