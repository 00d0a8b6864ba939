"""Copies of evidence with one thing changed."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from pytest_openclaw.cases.validation import Answer
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.relay.trajectory import ModelCall, ToolCall
from pytest_openclaw.workspace.tree import FOLDER, Entry, parents


def with_file(evidence: Evidence, path: str, content: Entry | str | None) -> Evidence:
    """None takes it away, with all that is in it."""
    old = evidence.workspace.get(path)
    tree = {p: e for p, e in evidence.workspace.items() if not f"{p}/".startswith(f"{path}/")}
    if isinstance(content, str):
        content = Entry("file", content.encode(), executable=bool(old and old.executable))
    if content:
        tree |= dict.fromkeys(parents(path), FOLDER) | {path: content}
    return replace(evidence, workspace=tree)


def with_replies(evidence: Evidence, replies: Mapping[int, str]) -> Evidence:
    """By the turn's number."""
    trajectory = evidence.trajectory.model_copy(deep=True)
    for number, turn in enumerate(trajectory.turns, start=1):
        said, turn.reply = turn.reply, replies.get(number, turn.reply)
        for call in trajectory.calls:
            if (call.turn, call.text) == (number, said) and not call.tool_calls:
                call.text = turn.reply
    return replace(evidence, trajectory=trajectory)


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


def as_answered(evidence: Evidence, answer: Answer) -> Evidence:
    for path, content in (dict.fromkeys(answer.absent) | answer.files).items():
        evidence = with_file(evidence, path, content)
    if answer.reply is None:
        return evidence
    return with_replies(evidence, {answer.turn or len(evidence.trajectory.turns): answer.reply})
