"""The `openclaw_session` fixture's value: a conversation with a real OpenClaw agent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pytest_openclaw.cases.changes import Change, Edits
from pytest_openclaw.cases.conversation import Compact, Restart
from pytest_openclaw.cases.schedule import as_written
from pytest_openclaw.cases.steps import CaseStep, Press, Prompt, React
from pytest_openclaw.cases.waiting import Wait
from pytest_openclaw.core.chats import ChatMessage
from pytest_openclaw.core.errors import NotRun
from pytest_openclaw.core.http import OutsideRequest
from pytest_openclaw.core.trajectory import Limit, ToolCall, attach_agents
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.openclaw.roster import Roster
from pytest_openclaw.run.execution import TrialRunner


@dataclass(frozen=True)
class Reply:
    """What the agent said and did in one step."""

    text: str
    tool_calls: list[ToolCall]
    usage: Usage
    stopped: Limit | None
    """The limit that ended the step, if one did."""


class Session:
    """The agent of one trial. OpenClaw starts at the first step."""

    def __init__(self, runner: TrialRunner | None) -> None:
        self._runner = runner
        self._entries: list[CaseStep] = []

    @property
    def requests(self) -> list[OutsideRequest]:
        """The agent's requests to the outside so far, refused ones too, without secrets."""
        if not (self._runner and self._runner.attempts):
            return []
        return self._runner.secrets().scrub_model(self._runner.attempts[-1].outside.log).entries

    def delivered(self, chat: str = "owner") -> list[ChatMessage]:
        """The assistant's messages that a person's or a group's chat holds, without secrets."""
        __tracebackhide__ = True
        if self._runner and (mistake := next(self._runner.spec.case.unknown_chats([chat]), None)):
            raise ValueError(mistake)
        instance = (
            self._runner and self._runner.attempts and self._runner.attempts[-1].lease.instance
        )
        if not (self._runner and instance and instance.channel):
            return []
        history = instance.channel.chats.history.without(self._runner.secrets())
        return [message for message in history.delivered if message.chat == chat]

    def send(
        self,
        text: str,
        *,
        new_conversation: bool = False,
        attach: Sequence[str] = (),
        sender: str | None = None,
        group: str | None = None,
        mention: bool = True,
        agent: str | None = None,
    ) -> Reply:
        """Say something to the agent and wait until it has finished."""
        __tracebackhide__ = True
        if not text.strip():
            raise ValueError("A message to the agent cannot be empty.")
        if (
            agent
            and self._runner
            and (problem := Roster.of(self._runner.spec.config).unknown(agent))
        ):
            raise ValueError(problem)
        keys: dict[str, Any] = {"from": sender, "in": group} | (
            {} if mention else {"mention": False}
        )
        return self._run(
            Prompt(
                prompt=text, new_conversation=new_conversation, attach=attach, agent=agent, **keys
            )
        )

    def press(self, label: str, *, sender: str | None = None, group: str | None = None) -> Reply:
        """Press the latest button in a chat that has this label."""
        __tracebackhide__ = True
        return self._run(Press.model_validate({"press": label, "from": sender, "in": group}))

    def react(self, emoji: str, *, sender: str | None = None, group: str | None = None) -> Reply:
        """Put an emoji on the assistant's latest message in a chat."""
        __tracebackhide__ = True
        return self._run(React.model_validate({"react": emoji, "from": sender, "in": group}))

    def wait(self, until: str | timedelta | datetime) -> Reply:
        """Let time pass, such as "3h". The reply is of the jobs and heartbeats that fell due."""
        __tracebackhide__ = True
        return self._run(Wait(wait=as_written(until)))

    @property
    def now(self) -> datetime:
        """The time on the agent's clock, in its time zone."""
        if not self._runner:
            raise NotRun("a fixture reads the agent's clock, so it has to be run again")
        if attempts := self._runner.attempts:
            return attempts[-1].wall_clock.now()
        spec = self._runner.spec
        return (spec.start_time or datetime.now(UTC)).astimezone(spec.schedule.zone)

    def change(
        self,
        folder: str | None = None,
        *,
        files: Mapping[str, str] | None = None,
        remove: Sequence[str] = (),
    ) -> None:
        """Lay a folder beside the test over the workspace, write files, or remove some."""
        __tracebackhide__ = True
        self._run(Change(change=Edits(folder=folder, files=files or {}, remove=remove)))

    def restart(self) -> None:
        """Stop the gateway, and start it again with its state."""
        __tracebackhide__ = True
        self._run(Restart(restart=True))

    def compact(self) -> None:
        """Have OpenClaw summarise the conversation, as /compact does."""
        __tracebackhide__ = True
        self._run(Compact(compact=True))

    def _run(self, entry: CaseStep) -> Reply:
        """Run a step as a case file's would be. The reply is of all the turns in it."""
        __tracebackhide__ = True
        if not self._runner:  # A regrade has no agent.
            raise NotRun("a fixture sends the agent a message, so it has to be run again")
        case = self._runner.spec.case
        if mistake := next(entry.mistakes(case, self._entries), None):
            raise ValueError(mistake)
        self._entries.append(entry)
        self._runner.run_step(case.step_of(entry))
        attempt = self._runner.attempts[-1]
        trajectory = attempt.trajectory
        attach_agents(trajectory)
        turns = {n: trajectory.turns[n - 1] for n in trajectory.turns_in(len(self._entries))}
        calls = [call for call in trajectory.calls if call.turn in turns]
        return Reply(
            text=trajectory.reply_in(len(self._entries)),
            tool_calls=[tool_call for call in calls for tool_call in call.tool_calls],
            usage=Usage.total(call.usage for call in calls if not call.fault),
            stopped=next((turn.stopped for turn in turns.values() if turn.stopped), None),
        )
