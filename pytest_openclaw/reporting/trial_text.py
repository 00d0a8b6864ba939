"""One trial for a terminal. What the agent wrote is set in, so that it cannot pass for ours."""

import json
from collections.abc import Iterator
from pathlib import Path

from pytest_openclaw.grading.grade import Grade
from pytest_openclaw.inputs.document import shown
from pytest_openclaw.relay.trajectory import Trajectory
from pytest_openclaw.results.cells import two_places
from pytest_openclaw.results.evidence_files import load_diff, load_services, load_trajectory
from pytest_openclaw.results.record import Record
from pytest_openclaw.text import one_line, printable, quoted, shorten


def trial_lines(record: Record, folder: Path, limit: int) -> Iterator[str]:
    """Each text is cut to `limit` characters."""

    def block(heading: str, text: str) -> Iterator[str]:
        yield heading
        yield from (f"  | {line}" for line in printable(shorten(text, limit)).split("\n"))

    yield from _summary(record)
    yield from (one_line(note, limit) for note in record.notes)
    if record.reason:
        yield from block("Reason:", record.reason)
    if trajectory := load_trajectory(folder):
        yield ""
        for heading, text in _conversation(trajectory):
            yield from block(heading, text)
    if services := load_services(folder):
        yield from block("\nRequests to the services:", services.describe_log())
    if diff := load_diff(folder):
        yield from block("\nChanges to the workspace:", diff.rstrip("\n"))
    if record.grade:
        yield from _grade(record.grade, limit)
    yield one_line(f"Evidence: {shown(folder)}", 4000)


def _summary(record: Record) -> Iterator[str]:
    who = record.contestant
    kind = "" if who.is_live else " (replayed)" if who.is_replayed else " (scripted)"
    yield one_line(f"{record.case.id}: {who.label}{kind}, trial {record.trial}, run {record.run}")
    parts: list[str] = [record.outcome]
    parts += [f"score {two_places(record.grade.score)}"] if record.grade else []
    parts += [f"stopped by the {record.stopped} limit"] if record.stopped else []
    parts += [f"{record.attempts[-1].agent_seconds:.1f} s"] if record.attempts else []
    yield ", ".join([*parts, f"cost {record.usage.cost_label}"])


def _conversation(trajectory: Trajectory) -> Iterator[tuple[str, str]]:
    for number, turn in enumerate(trajectory.turns, start=1):
        yield "User, in a new conversation:" if turn.new_conversation else "User:", turn.prompt
        for call in (call for call in trajectory.tool_calls if call.turn == number):
            yield (
                f"Tool {one_line(call.name, 100)}:",
                json.dumps(call.arguments, ensure_ascii=False),
            )
            yield "Result:", "(none)" if call.result is None else call.result
        yield "Agent:", turn.reply or turn.problem or "(no reply)"


def _grade(grade: Grade, limit: int) -> Iterator[str]:
    yield ""
    for check in grade.checks:
        yield f"{'holds' if check.passed else 'FAILS'}  {one_line(check.name)}"
        for finding in (finding for finding in check.findings if not finding.holds):
            yield f"       expected: {one_line(finding.expected, limit)}"
            yield f"       found:    {one_line(finding.found, limit)}"
    for criterion in (one for verdict in grade.verdicts for one in verdict.criteria):
        yield f"judge  {criterion.score:.2f} for {quoted(criterion.text, limit)}"
        if criterion.reason:
            yield f"       because: {one_line(criterion.reason, limit)}"
        if criterion.quote:
            yield f"       quoting: {quoted(criterion.quote, limit)}"
    if grade.remark:
        yield f"Remark: {one_line(grade.remark, limit)}"
