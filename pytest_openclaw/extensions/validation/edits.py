"""Changing one thing in a copy of evidence, and finding the figures that could be got wrong."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from pytest_openclaw.cases.case import SampleAnswer
from pytest_openclaw.core.chats import ChatMessage
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.text import digest
from pytest_openclaw.core.trajectory import ModelCall, ToolCall
from pytest_openclaw.core.workspace import FOLDER, Entry, overlay_between, parents
from pytest_openclaw.grading.checks.answers import MONTH
from pytest_openclaw.grading.checks.conditions import Matcher

MOST_NUMBERS = 3

_FIGURE = re.compile(
    r"""
    (?P<label> ^[ \t\#]* [0-9]{1,2} [.)] [ \t] )       # the 1. of a list is only layout
    | (?P<date> [0-9]{4}-[0-9]{2}-[0-9]{2} )
    | [0-9]{1,3} (?:,[0-9]{3})+ (?![0-9:]) (?:\.[0-9]+)?
    | [0-9]+ (?:[.:][0-9]+)*
    """,
    re.VERBOSE | re.MULTILINE,
)
_IN_A_NAME_OR_DATE = re.compile(
    rf"(?<=[A-Za-z_\#/-]) | [0-9]+ (?: st|nd|rd|th|[ ]{MONTH} )", re.VERBOSE
)


def with_file(evidence: Evidence, path: str, content: Entry | str | None) -> Evidence:
    """None takes it away, with all that is in it."""
    old = evidence.workspace.get(path)
    tree = {p: e for p, e in evidence.workspace.items() if not f"{p}/".startswith(f"{path}/")}
    if isinstance(content, str):
        content = Entry("file", content.encode(), executable=bool(old and old.executable))
    if content:
        tree |= dict.fromkeys(parents(path), FOLDER) | {path: content}
    return replace(evidence, workspace=tree)


def with_files_at(evidence: Evidence, step: int | None, then: Evidence) -> Evidence:
    """With the workspace of `then` at that step's end. Later steps are as they were."""
    if not step or step > len(evidence.step_ends):
        return replace(evidence, workspace=then.workspace)
    ends, edits = (
        list(evidence.step_ends),
        overlay_between(evidence.at_step(step).workspace, then.workspace),
    )
    ends[step - 1] = replace(ends[step - 1], workspace={**ends[step - 1].workspace, **edits})
    return replace(evidence, step_ends=tuple(ends))


def with_replies(evidence: Evidence, replies: Mapping[int, str]) -> Evidence:
    """By the turn's number."""
    trajectory = evidence.trajectory.model_copy(deep=True)
    for number, turn in enumerate(trajectory.turns, start=1):
        said, turn.reply = turn.reply, replies.get(number, turn.reply)
        for call in trajectory.calls:
            if (call.turn, call.text) == (number, said) and not call.tool_calls:
                call.text = turn.reply
        if evidence.chats and turn.reply != said:
            evidence = with_messages(
                evidence, _retold(evidence.chats.messages, number, said, turn.reply)
            )
    return replace(evidence, trajectory=trajectory)


def with_messages(evidence: Evidence, messages: list[ChatMessage]) -> Evidence:
    chats = evidence.chats and evidence.chats.model_copy(update={"messages": messages})
    return replace(evidence, chats=chats)


def _retold(messages: list[ChatMessage], turn: int, old: str, new: str) -> list[ChatMessage]:
    """The new reply takes the place of the old one's messages, or else follows the person's."""
    own = [one for one in messages if one.turn == turn and not one.deleted]
    parts = [one for one in own if not one.sender and one.text and one.text in old]
    if not (first := next(iter(parts or [one for one in own if one.sender]), None)):
        return messages
    files = [file for one in parts for file in one.files]
    told = first.model_copy(update={"sender": None, "text": new, "files": files, "reactions": []})
    return [*(one for one in messages if one not in parts), *([told] if new else [])]


def with_call(evidence: Evidence, added: ToolCall, said: str = "") -> Evidence:
    calls = [*evidence.trajectory.calls, ModelCall(turn=added.turn, text=said, tool_calls=[added])]
    calls.sort(key=lambda call: call.turn)
    return replace(evidence, trajectory=evidence.trajectory.model_copy(update={"calls": calls}))


def without_calls(evidence: Evidence, is_dropped: Callable[[ToolCall], bool]) -> Evidence:
    calls = [
        call.model_copy(update={"tool_calls": [c for c in call.tool_calls if not is_dropped(c)]})
        for call in evidence.trajectory.calls
    ]
    return replace(evidence, trajectory=evidence.trajectory.model_copy(update={"calls": calls}))


def as_answered(evidence: Evidence, answer: SampleAnswer) -> Evidence:
    for path, content in (dict.fromkeys(answer.absent) | answer.files).items():
        evidence = with_file(evidence, path, content)
    if answer.reply is None:
        return evidence
    turns = evidence.trajectory.turns_in(answer.turn or evidence.trajectory.last_asked)
    return with_replies(evidence, dict.fromkeys(turns[-1:], answer.reply))


def example_for(matcher: Matcher) -> Any:
    """A value that it accepts. None when it is only a pattern."""
    value = matcher.equals.value if matcher.equals else " ".join(matcher.contains)
    return value if matcher.accepts(value) else None


def figures_in(text: str) -> Iterator[re.Match[str]]:
    return (found for found in _FIGURE.finditer(text) if not found["label"])


def sample(choices: Iterable[str], most: int) -> list[str]:
    """A pseudo-random choice that is the same every time."""
    return sorted(sorted(set(choices), key=digest)[:most])


def sample_figures(text: str) -> list[str]:
    return sample((found[0] for found in figures_in(text)), MOST_NUMBERS)


def quantities_in(text: str) -> list[str]:
    """Numbers that are no date or time, and no part of a name or a code."""
    return [
        found[0]
        for found in figures_in(text)
        if re.fullmatch(r"[0-9,]+(\.[0-9]+)?", found[0])
        and not _IN_A_NAME_OR_DATE.match(text, found.start())
    ]


def _wrong(figure: re.Match[str]) -> str:
    """Off by one: a date in its day, a time in its hour, and a number in its units."""
    text = figure[0]
    if figure["date"]:
        day = int(text[-2:])
        return f"{text[:-2]}{day + 1 if day < 28 else day - 1:02}"
    end = len(re.split("[.:]", text)[0])
    digit = int(text[end - 1])
    is_last = digit == 9 or text.startswith("23:")
    return f"{text[: end - 1]}{digit - 1 if is_last else digit + 1}{text[end:]}"


def with_wrong(text: str, spelling: str, wrong: str | None = None) -> str:
    """Wherever that figure stands, as an agent that had worked it out wrongly would write it."""

    def changed(found: re.Match[str]) -> str:
        return (wrong or _wrong(found)) if found[0] == spelling else found[0]

    return _FIGURE.sub(changed, text)
