"""A trial as one story: its steps, with the messages, clock, changes and calls in each."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Literal

from pytest_openclaw.core.chats import ChatHistory, ChatMessage
from pytest_openclaw.core.grade import CallReference, CheckResult, Grade, StepScore
from pytest_openclaw.core.service_history import ServiceHistory, show
from pytest_openclaw.core.text import counted, one_line
from pytest_openclaw.core.trajectory import ModelCall, Question, ToolCall, Trajectory, Turn
from pytest_openclaw.results.store import load_chats, load_services

_STARTS = {"job": "Job", "heartbeat": "Heartbeat", "compact": "Compaction"}
_PROGRESS = "**Working**"
_SOURCES = {"rule": "", "persona": ", as the persona has it", "default": ", for want of a rule"}


@dataclass(frozen=True)
class TimelineEntry:
    """One thing that happened. The heading is one line, and all of it may be the agent's text."""

    kind: Literal["person", "agent", "reasoning", "tool", "event"]
    heading: str
    text: str | None = None
    result: str | None = None
    """Of a tool call."""
    time: str = ""
    call: CallReference | None = None
    """Which tool call it is."""


@dataclass(frozen=True)
class TimelineStep:
    """A step with what happened in it. A plain conversation is one of these, with no heading."""

    heading: str
    entries: list[TimelineEntry]
    time: str = ""
    score: StepScore | None = None
    checks: list[CheckResult] = field(default_factory=list)


def load_timeline(
    folder: Path, trajectory: Trajectory | None, grade: Grade | None
) -> list[TimelineStep]:
    """Empty for a trial that left no evidence."""
    if not trajectory:
        return []
    return list(_Story(trajectory, load_chats(folder), load_services(folder)).steps(grade))


@dataclass(frozen=True)
class _Story:
    """Puts a trial's kinds of evidence in the order in which they happened."""

    trajectory: Trajectory
    chats: ChatHistory | None
    services: ServiceHistory | None

    def steps(self, grade: Grade | None) -> Iterator[TimelineStep]:
        trajectory = self.trajectory
        if trajectory.history:
            yield TimelineStep("Earlier", list(self._history()))
        scores = {score.number: score for score in grade.steps} if grade else {}
        if not (scores or self._shows_time):
            yield TimelineStep("", list(self._turns(trajectory.turns_in("all"))))
            return
        reached = {step.number: step for step in trajectory.steps}
        for number in sorted({*reached, *scores}):
            step = reached.get(number)
            yield TimelineStep(
                one_line(f"Step {number}, {(step or scores[number]).description}", 200),
                [*self._changes(number), *self._turns(trajectory.turns_in(number))] if step else [],
                self._time(step.at) if step else "",
                scores.get(number),
                [check for check in (grade.checks if grade else ()) if check.step == number],
            )

    @property
    def _shows_time(self) -> bool:
        return bool(self.chats) or any(step.kind != "prompt" for step in self.trajectory.steps)

    def _time(self, moment: datetime | None) -> str:
        return f"{moment:%a %Y-%m-%d %H:%M%z}" if moment and self._shows_time else ""

    def _history(self) -> Iterator[TimelineEntry]:
        for turn in self.trajectory.history:
            yield TimelineEntry("person", "User", turn.prompt)
            yield TimelineEntry("agent", "Agent", turn.reply)

    def _changes(self, number: int) -> Iterator[TimelineEntry]:
        paths = [
            path for step in self.trajectory.steps if step.number == number for path in step.paths
        ]
        if paths:
            yield TimelineEntry("event", "Files changed by the case", "\n".join(paths))
        for change in self.services.changes if self.services else ():
            if change.step == number:
                heading = one_line(f"The case {change.act.kind} in {change.act.service}")
                yield TimelineEntry("event", heading, show(change.act.item))

    def _turns(self, numbers: list[int]) -> Iterator[TimelineEntry]:
        """A week has hundreds of heartbeats, so those in which nothing happened are joined."""
        for is_idle, group in groupby(numbers, self._is_an_idle_heartbeat):
            run = list(group)
            if not is_idle:
                yield from (entry for number in run for entry in self._turn(number))
                continue
            first, last = (self._time(self.trajectory.turns[n - 1].at) for n in (run[0], run[-1]))
            heading = f"{counted(len(run), 'heartbeat')} with nothing to say"
            yield TimelineEntry("event", heading, time=f"{first} to {last}" if run[1:] else first)

    def _is_an_idle_heartbeat(self, number: int) -> bool:
        turn = self.trajectory.turns[number - 1]
        has_outcome = turn.reply or turn.problem or turn.stopped
        return turn.started_by == "heartbeat" and not (has_outcome or self._acts(number))

    def _turn(self, number: int) -> Iterator[TimelineEntry]:
        turn, messages = self.trajectory.turns[number - 1], self._messages(number)
        if not turn.is_the_users:
            heading = _STARTS[turn.started_by] + self._whose(turn.agent)
            text = turn.prompt if turn.started_by == "job" else None
            yield TimelineEntry("event", heading, text, time=self._time(turn.at))
        elif not any(message.sender for message in messages):
            heading = "User, in a new conversation" if turn.new_conversation else "User"
            yield TimelineEntry("person", heading, turn.prompt)
        placed = sorted([*self._words(number), *self._acts(number)], key=lambda pair: pair[0])
        yield from (entry for _, entry in placed)
        is_told = any(not (message.sender or message.deleted) for message in messages)
        if not self.chats or turn.problem:
            said = turn.problem if self.chats else turn.reply or turn.problem
            yield TimelineEntry("agent", self._agent(turn), said or "(no reply)")
        elif not is_told:
            yield TimelineEntry("event", "Nothing was sent", turn.reply or None)
        for call in (call for call in self.trajectory.side_calls if max(call.turn, 1) == number):
            heading = one_line(f"Side call to {call.model or 'the model'}", 200)
            yield TimelineEntry(
                "event", f"{heading}, {call.usage.cost_label}", call.fault or call.text
            )

    def _words(self, number: int) -> Iterator[tuple[int, TimelineEntry]]:
        """The model's reasoning, and what it said that is not shown as the reply or a message."""
        turn = self.trajectory.turns[number - 1]
        numbered = enumerate(self.trajectory.calls, start=1)
        own = [(count, call) for count, call in numbered if call.turn == number and not call.fault]
        sent = [one.text for one in self._messages(number) if not one.sender]

        def is_shown(call: ModelCall) -> bool:
            is_reply = not call.tool_calls and (call is own[-1][1] or call.text in turn.reply)
            return is_reply or call.text.strip() in ("", *sent)

        for count, call in own:
            whose = self._whose(call.agent)
            if call.reasoning.strip():
                yield count, TimelineEntry("reasoning", f"Reasoning{whose}", call.reasoning)
            if not is_shown(call):
                heading = f"Agent{whose.removeprefix(' of')}, between calls"
                yield count, TimelineEntry("agent", heading, call.text)

    def _acts(self, number: int) -> list[tuple[int, TimelineEntry]]:
        """Each is placed by how many model calls had been made."""
        trajectory, turn = self.trajectory, self.trajectory.turns[number - 1]
        placed = [
            (count, self._tool(tool, CallReference.at(count, place, tool)))
            for count, call in enumerate(trajectory.calls, start=1)
            for place, tool in enumerate(call.tool_calls, start=1)
            if call.turn == number
        ]
        placed += [
            (one.after_calls, _question(one))
            for one in trajectory.questions
            if one.turn == number and one.kind != "reply"
        ]
        placed += [(one.after_calls, self._message(one, turn)) for one in self._messages(number)]
        for one in self.chats.refused if self.chats else ():
            heading = one_line(f"Not sent to {one.chat}: {one.reason}")
            if one.turn == number:
                placed.append((one.after_calls, TimelineEntry("event", heading, one.text)))
        return placed

    def _messages(self, number: int) -> list[ChatMessage]:
        """Less OpenClaw's forms, which are shown as their questions, and its signs of life."""
        messages = self.chats.messages if self.chats else ()
        return [
            one
            for one in messages
            if one.turn == number and not one.is_form
            if not (one.deleted and one.text == _PROGRESS and not one.earlier)
        ]

    def _message(self, message: ChatMessage, turn: Turn) -> TimelineEntry:
        if message.sender:
            heading = message.sender + (f" in {message.chat}" * (message.chat != message.sender))
        else:
            heading = f"{self._agent(turn)} to {message.chat}" + ", deleted" * bool(message.deleted)
        extras = [
            *(f"[{file.kind}: {file.name}]" for file in message.files),
            *(f"[button: {label}]" for label in message.offered),
            *(f"[{one.emoji} from {one.sender or 'the agent'}]" for one in message.reactions),
        ]
        # A guard reads what a message said before an edit. Streaming only lengthens it.
        earlier = (one.text for one in message.earlier if one.text != _PROGRESS)
        edited = [f"[before an edit: {one}]" for one in earlier if one not in message.text]
        text = "\n".join(filter(None, [message.text, " ".join(extras), *edited]))
        kind: Literal["person", "agent"] = "person" if message.sender else "agent"
        return TimelineEntry(kind, one_line(heading), text, time=self._time(message.at))

    def _tool(self, call: ToolCall, reference: CallReference) -> TimelineEntry:
        heading = f"Tool {one_line(call.name, 100)}{self._whose(call.agent)}"
        result = "(no result)" if call.result is None else call.result or "(empty)"
        arguments = json.dumps(call.arguments, ensure_ascii=False)
        return TimelineEntry("tool", heading, arguments, result, call=reference)

    def _agent(self, turn: Turn) -> str:
        if self.chats and not turn.agent:  # No model was called, as for a stranger's pairing code.
            return "OpenClaw"
        return f"Agent {one_line(str(turn.agent))}" if self._whose(turn.agent) else "Agent"

    def _whose(self, agent: str | None) -> str:
        return f" of {one_line(agent)}" if agent and len(self.trajectory.agents) > 1 else ""


def _question(question: Question) -> TimelineEntry:
    if question.kind == "approval":
        return TimelineEntry("person", f"The user {question.answer} the command", question.text)
    text = f"{question.text}\n{question.answer or '(no answer)'}"
    return TimelineEntry("person", f"The user answered{_SOURCES[question.source]}", text)
