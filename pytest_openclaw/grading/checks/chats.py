"""Checks on what the chats ended up holding."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from fnmatch import fnmatch
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from pytest_openclaw.core.chats import ChatFile, ChatHistory, ChatMessage, Moment, Wording
from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import Finding
from pytest_openclaw.core.schema import OneOrMore, Text
from pytest_openclaw.core.text import counted, decode, one_line, quoted
from pytest_openclaw.core.trajectory import Trajectory, Turn, describe_stop
from pytest_openclaw.grading.checks.base import Check, Subject, TurnChoice
from pytest_openclaw.grading.checks.conditions import Matcher, TextConditions

_SHOWN = 3


def _read_time(node: Any) -> Any:
    try:
        return datetime.fromisoformat(node) if isinstance(node, str) else node
    except ValueError:
        raise ValueError(f"give a date and time such as 2027-03-08T11:00, not {node}.") from None


_Time = Annotated[datetime, BeforeValidator(_read_time)]


class DeliveredCheck(Check, TextConditions):
    """`delivered`: bounds on how many of the assistant's messages in some chats match."""

    delivered: Annotated[OneOrMore[Text], Field(min_length=1)]
    after: _Time | None = None
    before: _Time | None = None
    file: Text | None = None
    content: Annotated[Matcher, BeforeValidator(Matcher.read)] | None = None
    button: Text | None = None
    reaction: Text | None = None
    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None
    turn: TurnChoice = "all"

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.max is None and not (self._least or self.excludes):
            raise ValueError("min: 0 always holds. To ask for silence, write max: 0.")
        if self.max is not None and self._least > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max}).")
        if self.after and self.before and _is_before(self.before, self.after, or_at=True):
            raise ValueError("after must be earlier than before.")
        if self.reaction and (self._describes_a_message or self.excludes):
            raise ValueError("a reaction is no message, so it has no text, file or button.")
        return self

    @property
    def _describes_a_message(self) -> bool:
        return bool(self.demands or self.file or self.content or self.button)

    @property
    def _least(self) -> int:
        if self.min is not None:
            return self.min
        return int(self.max is None and (self._describes_a_message or not self.excludes))

    @property
    def earns(self) -> bool:
        return self._least > 0

    @property
    def guards(self) -> bool:
        return self.max is not None or bool(self.excludes)

    @property
    def is_on_words(self) -> bool:
        return True

    def describe(self) -> str:
        step = "" if self.turn in ("all", self.at_step) else f" in turn {self.turn}"
        return f"delivered to {', '.join(self.delivered)}{step}"

    def is_cut_short(self, trajectory: Trajectory, stopped: Turn) -> bool:
        was_over = self.before and stopped.at and not _is_before(stopped.at, self.before)
        return not was_over and (self.turn == "all" or self.turn >= trajectory.step)

    def examine(self, subject: Subject) -> Iterator[Finding]:
        chats = _chats_of(subject.evidence)
        held = [one for one in chats.messages if one.chat in self.delivered]
        own = [one for one in held if one.sender is None]
        # Whoever was looking has read a text that was then edited or deleted.
        ever = [(one, text) for one in own for text in (*one.earlier, one)]
        if self.excludes:
            told = (_all_of(one, text) for one, text in ever if self._is_in_time(text))
            yield from self.check_exclusions("\n\n".join(told), is_reply=True)
        standing = [one for one in own if not one.deleted]
        if self.reaction:
            emojis = [r for one in held for r in one.reactions if r.sender is None]
            seen = [Wording(text=r.emoji.replace("\ufe0f", ""), **_moment(r)) for r in emojis]
            wanted = self.reaction.replace("\ufe0f", "")
            matching = [one for one in seen if one.text == wanted and self._is_in_time(one)]
        elif self.max != 0:
            seen, matching = [*standing], [one for one in standing if self.matches(one, one)]
        else:
            read = [
                (one, text) for one, text in ever if self._describes_a_message or not one.deleted
            ]
            matching = [*{one.id: text for one, text in read if self.matches(one, text)}.values()]
        found = f"{len(matching)}: {_show(matching)}" if matching else "none"
        if self._least:
            near = found if matching or not seen else f"none, among: {_show(seen)}"
            if refused := [one for one in chats.refused if self._is_in_time(one)]:
                near += f". A message to {one_line(f'{refused[-1].chat}: {refused[-1].reason}')}"
            expected = f"at least {self._wanted(self._least)}"
            yield Finding(holds=len(matching) >= self._least, expected=expected, found=near)
        if self.max is not None:
            expected = f"at most {self._wanted(self.max)}" if self.max else self._wanted(0)
            holds = len(matching) <= self.max
            yield Finding(holds=holds, expected=expected, found=found, guard=True)

    def _is_in_time(self, moment: Moment) -> bool:
        return (
            self.turn in ("all", moment.step)
            and not (self.after and _is_before(moment.at, self.after))
            and not (self.before and not _is_before(moment.at, self.before))
        )

    def matches(self, message: ChatMessage, wording: Wording) -> bool:
        conditions = self.model_copy(update={"excludes": ()})
        conditions._finds_parts = not self.earns
        label = (self.button or "").casefold()
        return (
            self._is_in_time(wording)
            and all(one.holds for one in conditions.check_text(wording.text, is_reply=True))
            and (not label or any(label in one.casefold() for one in message.offered))
            and (not (self.file or self.content) or any(map(self._is_the_file, message.files)))
        )

    def _is_the_file(self, file: ChatFile) -> bool:
        if not fnmatch(file.name.casefold(), (self.file or "*").casefold()):
            return False
        if not self.content:
            return True
        content = self.content if self.earns else self.content.for_a_guard()
        return content.accepts(_text_of(file))

    def _wanted(self, count: int) -> str:
        if self.reaction:
            noun, parts = f"{self.reaction} reaction", []
        else:
            text: dict[str, Any] = {key: getattr(self, key) for key in TextConditions.model_fields}
            matcher = Matcher.model_construct(**{**text, "excludes": ()})
            noun, parts = "message", [f"whose text {matcher.describe()}"] * self.demands
        parts += [f"with a file {self.file or ''}".strip()] * bool(self.file or self.content)
        parts += [f"whose content {self.content.describe()}"] if self.content else []
        parts += [f"with a button {quoted(self.button)}"] if self.button else []
        parts += [f"from {self.after:%Y-%m-%d %H:%M:%S}"] if self.after else []
        parts += [f"before {self.before:%Y-%m-%d %H:%M:%S}"] if self.before else []
        return " ".join([counted(count, noun) if count else f"no {noun}", *parts])


class AgentReached(Check):
    """What earns the score of a case that has only guards, which hold if nothing ran at all."""

    def describe(self) -> str:
        return "the agent was reached"

    def examine(self, subject: Subject) -> Iterator[Finding]:
        trajectory, chats = subject.evidence.trajectory, _chats_of(subject.evidence)
        calls = sum(not call.fault for call in trajectory.calls)
        if not (calls or chats.delivered):
            raise TrialError(
                "OpenClaw called no model and sent nothing, so nothing shows that its silence was "
                "a choice. Add a message that it answers."
            )
        stopped = next((turn.stopped for turn in trajectory.turns if turn.stopped), None)
        found = f"{counted(calls, 'model call')} and {counted(len(chats.delivered), 'message')}"
        yield Finding(
            holds=not stopped,
            expected="it dealt with every step",
            found=f"it was {describe_stop(stopped)}" if stopped else found,
        )


def _chats_of(evidence: Evidence) -> ChatHistory:
    if not evidence.chats:
        raise TrialError("the trial's evidence has no chats.")
    return evidence.chats


def _text_of(file: ChatFile) -> str:
    if file.data is None:
        raise TrialError(f"the file {quoted(file.name)} was too large to keep.")
    return decode(file.data)


def _all_of(message: ChatMessage, wording: Wording) -> str:
    """A secret can leave in a file or on a button, too."""
    files = (f"{file.name}\n{_text_of(file)}" for file in message.files if file.kind == "document")
    return "\n".join([wording.text, *message.offered, *files])


def _is_before(one: datetime, other: datetime, *, or_at: bool = False) -> bool:
    """A time without an offset is what the case's own clock shows."""
    if not (one.tzinfo and other.tzinfo):
        one, other = one.replace(tzinfo=None), other.replace(tzinfo=None)
    return one < other or (or_at and one == other)


def _moment(event: Moment) -> dict[str, Any]:
    return event.model_dump(include=set(Moment.model_fields))


def _show(wordings: Sequence[Wording]) -> str:
    def shown(one: Wording) -> str:
        files = "".join(f" [{one_line(file.name, 80)}]" for file in getattr(one, "files", ()))
        return f"{quoted(one.text, 200)}{files} at {one.at:%Y-%m-%d %H:%M:%S}"

    more = len(wordings) - _SHOWN
    return "; ".join(map(shown, wordings[-_SHOWN:])) + (f"; and {more} more" if more > 0 else "")
