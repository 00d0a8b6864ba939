"""Why a trial failed, read from its evidence by fixed rules and with no model."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pytest_openclaw.core.code_mode import without_cells
from pytest_openclaw.core.grade import CallReference, CheckResult, Finding, Grade
from pytest_openclaw.core.record import Record
from pytest_openclaw.core.text import first_few, one_line, quoted
from pytest_openclaw.core.trajectory import ToolCall, Trajectory, describe_stop
from pytest_openclaw.grading.checks.tools import exit_code, has_failed, is_call_of, own_result


class CauseKind(NamedTuple):
    """A group of failures. The key names it in an address and in trials.csv."""

    key: str
    name: str
    meaning: str


GUARD = CauseKind("guard", "broke a guard", "It did or left something that the case forbids.")
LIMIT = CauseKind(
    "limit", "reached a limit", "It was stopped, for example for its time, calls or cost."
)
NO_ACTION = CauseKind(
    "no-action", "took no action", "It called no tool, and gave no reply or left work undone."
)
TOOL_ERROR = CauseKind(
    "tool-error",
    "never recovered from a tool error",
    "Its last tool call failed, or so did each try of a call that a check needs.",
)
CLAIM = CauseKind(
    "claim", "claimed success", "Its reply says that the work is done, but a check on it fails."
)
CHECK = CauseKind("check", "failed a check", "The result is wrong, and no other cause fits.")
JUDGE = CauseKind("judge", "failed the judge", "The checks hold, but the judge's score is too low.")
CAUSE_KINDS = (GUARD, LIMIT, NO_ACTION, TOOL_ERROR, CLAIM, CHECK, JUDGE)
"""A trial is counted under the first that fits."""

_DONE = (
    "added|booked|cleaned|completed|created|deleted|filed|finished|fixed|moved|removed|renamed|"
    "saved|scheduled|sent|tidied|updated|written|wrote"
)
_CLAIM = re.compile(
    r"^\W*(all )?(done|set|finished|completed?)\s*([.!,:;\u2013\u2014-]|$)"
    rf"|\b(i|i['\u2019]ve|i have|has been|have been|successfully)( now| successfully)? ({_DONE})\b"
    r"|\b(task|work|job|everything) is (now )?(done|complete|finished)\b"
)
_DOUBT = re.compile(
    r"n['\u2019]t\b|\b(not|no|none|nothing|never|cannot|unable|fail\w*|errors?|sorry|but|however|"
    r"except|only|part\w*|still|remain\w*|if|once|unfortunately|yet|so far|(shall|should) i)\b"
)
"""Both are for text in lower case."""
_ON_WORDS = re.compile(r"reply( \d+)?|all replies")
"""The names of checks on the reply, for results that were stored without `is_on_words`."""


class Cause(NamedTuple):
    """One sign of why a trial failed, with the evidence for it in words."""

    kind: CauseKind
    evidence: str = ""
    call: CallReference | None = None


def causes_of(record: Record, trajectory: Trajectory | None) -> list[Cause]:
    """All the signs that fit, in the order of `CAUSE_KINDS`. Empty unless the trial failed."""
    if not (grade := record.grade) or grade.passed:
        return []
    failed = [check for check in failed_checks(grade) if check.required or grade.figures]
    if found := list(_signs(record, grade, failed, trajectory)):
        return found
    # In a suite's total, a verdict that passes by itself can still be what falls short.
    is_judges = not failed and any(grade.figures or not one.passed for one in grade.verdicts)
    return [Cause(JUDGE if is_judges else CHECK)]


def failed_checks(grade: Grade) -> list[CheckResult]:
    """Broken guards come first, and optional checks last."""
    failed = (check for check in grade.checks if not check.passed)
    return sorted(failed, key=lambda one: (not one.broke_a_guard, not one.lost, not one.required))


def _signs(
    record: Record, grade: Grade, failed: list[CheckResult], trajectory: Trajectory | None
) -> Iterator[Cause]:
    if guards := [check for check in grade.checks if check.broke_a_guard or check.lost]:
        labels = check_labels(grade)
        yield Cause(GUARD, first_few([labels[id(check)] for check in guards]))
    if record.stopped:
        yield Cause(LIMIT, f"it was {describe_stop(record.stopped)}")
    # The guard may be of an attempt that was given up, while the trajectory is the last one's.
    if not trajectory or (guards and len(record.attempts) > 1):
        return
    # A guard says only what must not happen, so the work may be done all the same.
    if guards and not any(map(_unmet, failed)) and all(grade.verdicts):
        return
    # What followed the first step that failed cannot be why it did.
    if step := min((check.step for check in failed if check.step), default=None):
        trajectory, failed = trajectory.until(step), [one for one in failed if one.step == step]
    for kind, evidence, call in _conduct(failed, trajectory):
        yield Cause(kind, f"by the end of step {step}, {evidence}" if step else evidence, call)


def _unmet(check: CheckResult) -> list[Finding]:
    """What it asks for and did not find. A guard with a penalty is not marked in its findings."""
    return [] if check.lost else [one for one in check.findings if not (one.holds or one.guard)]


def _conduct(failed: list[CheckResult], trajectory: Trajectory) -> Iterator[Cause]:
    """The signs that are in what the agent did and said."""
    calls = without_cells(trajectory).tool_calls
    on_work = (one for one in failed if not (one.is_on_words or _ON_WORDS.fullmatch(one.name)))
    is_work_missing = any(map(_unmet, on_work))
    has_replied = any(turn.reply.strip() for turn in trajectory.turns)
    if not calls and trajectory.calls and (is_work_missing or not has_replied):
        yield Cause(NO_ACTION, "it called no tool" + ("" if has_replied else " and gave no reply"))
    if call := _lasting_error(calls, failed, trajectory):
        said = f"{one_line(call.name, 100)} gave {quoted(call.result or '', 200)}"
        yield Cause(TOOL_ERROR, said, CallReference.to(call, trajectory))
    if is_work_missing and (claim := _claim(trajectory)):
        yield Cause(CLAIM, f"it said {quoted(claim, 200)}")


def _call_at(reference: CallReference, trajectory: Trajectory) -> ToolCall | None:
    for reply in trajectory.calls[reference.model_call - 1 : reference.model_call]:
        for call in reply.tool_calls[reference.tool_call - 1 : reference.tool_call]:
            if CallReference.at(reference.model_call, reference.tool_call, call) == reference:
                return call
    return None


def _lasting_error(
    calls: list[ToolCall], failed: list[CheckResult], trajectory: Trajectory
) -> ToolCall | None:
    """After any later call, it cannot be known that the agent did not find another way."""
    needed = [_call_at(one.call, trajectory) for c in failed for one in _unmet(c) if one.call]
    refused = (one for one in needed if one and one.result and has_failed(one, trajectory))
    last = (one for one in calls[-1:] if one.result and _is_an_error(one, trajectory))
    return next(refused, None) or next(last, None)


def _is_an_error(call: ToolCall, trajectory: Trajectory) -> bool:
    """An exit code of 1 alone is how `grep` and `test` say no. The user's no is no error either."""
    denied = (one for one in trajectory.questions if one.answer == "denied")
    if any(one.text == call.arguments.get("command") for one in denied):
        return False
    code = exit_code(call) if is_call_of("exec", call.name, trajectory.case_tools) else None
    output = (
        own_result(call.result or "")[0].rpartition("(Command exited")[0].replace("(no output)", "")
    )
    return has_failed(call, trajectory) or bool(code and (code > 1 or output.strip()))


def _claim(trajectory: Trajectory) -> str | None:
    """The sentence of the last reply that claims success, in English, if nothing qualifies it."""
    reply = trajectory.reply_in(trajectory.last_asked)
    sentences = re.split(r"(?<=[.!?])\s+|\n", reply)
    claim = next((one for one in sentences if "?" not in one and _CLAIM.search(one.lower())), None)
    return claim if claim and not _DOUBT.search(reply.lower()) else None


def check_labels(grade: Grade) -> dict[int, str]:
    """By the `id()` of a check. Those that share a name get what tells them apart."""
    labels = {id(check): one_line(check.name) for check in grade.checks}
    if len(set(labels.values())) == len(labels):
        return labels
    expected = [
        one_line(one.findings[0].expected, 120) if one.findings else "" for one in grade.checks
    ]
    places = [f"line {one.line}" if one.line else "" for one in grade.checks]
    numbers = [f"check {number}" for number in range(1, len(grade.checks) + 1)]
    for form, details in ((": {}", expected), (" ({})", places), (" ({})", numbers)):
        counts = Counter((check.step, labels[id(check)]) for check in grade.checks)
        for check, detail in zip(grade.checks, details, strict=True):
            if detail and counts[check.step, labels[id(check)]] > 1:
                labels[id(check)] += form.format(detail)
    return labels
