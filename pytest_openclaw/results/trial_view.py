"""One trial for people: why it failed, and its part of the HTML report."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pytest_openclaw.grading.grade import Grade
from pytest_openclaw.inputs.document import shown
from pytest_openclaw.relay.trajectory import Trajectory
from pytest_openclaw.results.record import Record
from pytest_openclaw.results.render import render
from pytest_openclaw.results.store import read_model
from pytest_openclaw.text import one_line, printable, quoted


def explain_failure(record: Record, case_file: Path, folder: Path) -> str:
    assert record.grade
    grade = record.grade
    failed = sum(not check.passed for check in grade.checks)
    causes = [f"{failed} of {len(grade.checks)} checks failed"] if failed else []
    causes += [
        f"the judge gave {v.score:.2f}, under {v.threshold:g}" for v in grade.verdicts if not v
    ]
    causes += [grade.remark] if grade.remark else []
    causes += [f"stopped by the {record.stopped} limit"] if record.stopped else []
    lines = [
        f"score {grade.score:.2f}: {'; '.join(causes)}",
        *_failed_checks(grade, shown(case_file)),
        *_missed_criteria(grade),
        "",
        *record.notes,
        f"evidence: {shown(folder)}",
    ]
    return printable("\n".join(lines))


def _failed_checks(grade: Grade, file: str) -> Iterator[str]:
    for check in grade.checks:
        if not check.passed:
            role = "" if check.required else " (optional)"
            role = " (a guard: the score is 0)" if check.broke_a_guard else role
            yield f"\n{file}{f':{check.line}' if check.line else ''}: {check.name}{role}"
        for finding in check.findings:
            if not finding.holds:
                yield f"  expected: {finding.expected}\n  found:    {finding.found}"


def _missed_criteria(grade: Grade) -> Iterator[str]:
    for verdict in grade.verdicts:
        for criterion in verdict.criteria:
            if not verdict.passed and criterion.score < verdict.threshold:
                hard = " (hard: the score is 0)" if criterion.hard else ""
                yield f"\njudge: {criterion.score:.2f} for {quoted(criterion.text)}{hard}"
                yield f"  because: {one_line(criterion.reason)}"
                yield f"  quoting: {quoted(criterion.quote)}"


def trial_html(record: Record, folder: Path) -> str | None:
    """None for a trial that left no evidence."""
    if not (trajectory := read_model(folder / "trajectory.json", Trajectory)):
        return None
    diff = folder / "workspace.diff"
    return render(
        "trial.html",
        record=record,
        folder=shown(folder),
        trajectory=trajectory,
        diff=diff.read_text(encoding="utf-8") if diff.exists() else "",
        show_arguments=partial(json.dumps, ensure_ascii=False),
    )
