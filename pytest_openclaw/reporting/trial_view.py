"""One trial for people to read: in a failure, in a terminal and in HTML."""

import shlex
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from pytest_openclaw.core.grade import CallReference, CheckResult, Grade, StepScore
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.record import Record
from pytest_openclaw.core.text import counted, one_line, printable, quoted, shorten
from pytest_openclaw.core.trajectory import describe_stop
from pytest_openclaw.reporting.causes import Cause, causes_of, check_labels, failed_checks
from pytest_openclaw.reporting.tables import label_of, render, two_places
from pytest_openclaw.reporting.timeline import TimelineStep, load_timeline
from pytest_openclaw.results.store import load_diff, load_requests, load_services, load_trajectory


def explain_failure(record: Record, case_file: Path, folder: Path) -> str:
    """Why a scored trial failed, for pytest's report."""
    assert record.grade
    grade = record.grade
    lines = [
        f"score {_score(grade)}: {'; '.join(_shortfalls(record, grade))}".removesuffix(": "),
        *filter(None, [_figures(grade), _by_step(grade)]),
        *_failed_checks(grade, shown(case_file)),
        *_missed_criteria(grade),
        "",
        *record.notes,
        where_to_look(folder),
    ]
    return printable("\n".join(lines))


def where_to_look(folder: Path) -> str:
    return (
        f"evidence: {shown(folder)}\nto read it: pytest-openclaw show {shlex.quote(shown(folder))}"
    )


def _score(grade: Grade) -> str:
    """Rounded to two places, a near miss would seem to reach the mark."""
    is_near = grade.score < grade.figures.get("pass_mark", 0) <= round(grade.score, 2)
    return f"{grade.score:.9g}" if is_near else f"{grade.score:.2f}"


def _shortfalls(record: Record, grade: Grade) -> Iterator[str]:
    under = f"under the pass mark of {(mark := grade.figures.get('pass_mark', 0)):g}"
    if grade.score < mark and under not in (grade.remark or ""):
        yield under
    if failed := [check for check in grade.checks if not check.passed]:
        verb = "fell short" if any(check.earned for check in failed) else "failed"
        yield f"{len(failed)} of {counted(len(grade.checks), 'check')} {verb}"
    for verdict in grade.verdicts:
        if not verdict.passed:
            yield f"the judge gave {verdict.score:.2f}, under {verdict.threshold:g}"
    if grade.remark:
        yield one_line(grade.remark, 1000)
    if record.stopped:
        yield describe_stop(record.stopped)


def _figures(grade: Grade) -> str:
    steps = {name: value for name, value in grade.figures.items() if name != "pass_mark"}
    if list(steps.values()) == [grade.score]:
        return ""
    return ", ".join(f"{name.replace('_', ' ')} {round(n, 4):g}" for name, n in steps.items())


def _role(check: CheckResult, grade: Grade) -> str:
    """In an imported suite the total decides, so no check is more optional than another."""
    if check.broke_a_guard:
        return "" if grade.figures else " (a guard: the score is 0)"
    if check.lost:
        return f" (a guard with a penalty of {check.lost:g})"
    return "" if check.required or grade.figures else " (optional)"


def _failed_checks(grade: Grade, file: str) -> Iterator[str]:
    gap, labels = "\n", check_labels(grade)
    for check in (check for check in grade.checks if not check.passed):
        step = f"step {check.step}: " if check.step else ""
        heading = f"{file}{f':{check.line}' if check.line else ''}: {step}{labels[id(check)]}"
        earned = "" if check.earned is None else f" (earned {check.earned:.0%})"
        details = [
            f"  expected: {_indented(finding.expected)}\n  found:    {_indented(finding.found)}"
            for finding in check.findings
            if not finding.holds and not _is_only_the_mark(finding.found, check)
        ]
        details += [f"  call:     {text}" for text in _unnamed_calls(check)]
        yield ("\n" if details else gap) + heading + _role(check, grade) + earned
        yield from details
        gap = "\n" if details else ""


def _calls_behind(check: CheckResult) -> list[CallReference]:
    return list(dict.fromkeys(one.call for one in check.findings if one.call and not one.holds))


def _unnamed_calls(check: CheckResult) -> list[str]:
    """Less the one that a check on tools gives as what it found."""
    found = {one.found for one in check.findings}
    return [one_line(one.text, 400) for one in _calls_behind(check) if one.text not in found]


def _is_only_the_mark(found: str, check: CheckResult) -> bool:
    return check.earned is not None and found == f"{check.earned:.4g}"


def _indented(text: str) -> str:
    """A checker's message may hold the agent's lines, which must not pass for ours."""
    return text.replace("\n", "\n            ")


def _missed_criteria(grade: Grade) -> Iterator[str]:
    # Where the judge's score is one part of a total, one that passes can still be the cause.
    for verdict in (verdict for verdict in grade.verdicts if grade.figures or not verdict.passed):
        for criterion in verdict.criteria:
            if criterion.score < verdict.threshold:
                hard = " (hard: the score is 0)" if criterion.hard else ""
                yield f"\njudge: {criterion.score:.2f} for {quoted(criterion.text)}{hard}"
                if criterion.reason:
                    yield f"  because: {one_line(criterion.reason)}"
                if criterion.quote:
                    yield f"  quoting: {quoted(criterion.quote)}"
        if verdict.notes:
            yield f"\njudge's notes: {one_line(verdict.notes, 1000)}"


def trial_html(
    record: Record, folder: Path, *, is_page: bool = False, causes: list[Cause] | None = None
) -> str | None:
    """None for a trial with no evidence and no grade.

    On a page of its own it names no path of ours, and has links within itself. `causes` is for a
    caller that has already found them.
    """
    grade, trajectory = record.grade, load_trajectory(folder)
    if not ((timeline := load_timeline(folder, trajectory, grade)) or grade):
        return None
    labels = check_labels(grade) if grade else {}
    return render(
        "trial.html",
        record=record,
        folder=None if is_page else shown(folder),
        is_open=is_page or record.outcome != "passed",
        timeline=timeline,
        causes=causes or causes_of(record, trajectory),
        failed=failed_checks(grade) if grade and not grade.passed else [],
        checks=_other_checks(grade, timeline) if grade else [],
        labels=labels,
        blamed=_blamed(grade, labels),
        linked={entry.call for step in timeline for entry in step.entries} if is_page else set(),
        calls_behind=_calls_behind,
        role=_role,
        services=load_services(folder),
        requests=load_requests(folder),
        figures=_figures(grade) if grade else "",
        diff=load_diff(folder),
        step_score=_step_score,
    )


def _blamed(grade: Grade | None, labels: dict[int, str]) -> dict[CallReference, list[str]]:
    """The labels of the checks that each call made fail."""
    found: dict[CallReference, list[str]] = {}
    for check in grade.checks if grade else ():
        for call in _calls_behind(check):
            found.setdefault(call, []).append(labels[id(check)])
    return found


def _other_checks(grade: Grade, timeline: list[TimelineStep]) -> list[CheckResult]:
    """Those that are not shown under a step."""
    return [check for check in grade.checks if not (check.step and timeline)]


def trial_lines(record: Record, folder: Path, limit: int) -> Iterator[str]:
    """The trial for a terminal, with each text cut to `limit` characters.

    What the agent wrote is indented, so that it cannot pass for ours.
    """
    block = partial(_block, limit=limit)
    trajectory = load_trajectory(folder)
    timeline = load_timeline(folder, trajectory, record.grade)
    labels = check_labels(record.grade) if record.grade else {}
    yield from _summary(record)
    for cause in causes_of(record, trajectory):
        yield f"Why: it {cause.kind.name}{f' ({cause.evidence})' * bool(cause.evidence)}."
    yield from (one_line(note, limit) for note in record.notes)
    if record.reason:
        yield from block("Reason:", record.reason)
    yield from _timeline(timeline, labels, limit)
    if services := load_services(folder):
        yield from block("\nRequests to the services:", services.describe_log())
    if (log := load_requests(folder)) and (requests := log.describe()):
        yield from block("\nRequests to the outside:", requests)
    if diff := load_diff(folder):
        yield from block("\nChanges to the workspace:", diff.rstrip("\n"))
    if record.grade:
        yield from _grade(record.grade, timeline, labels, limit)
    yield one_line(f"Evidence: {shown(folder)}", 4000)


def _summary(record: Record) -> Iterator[str]:
    who = label_of(record.contestant)
    yield one_line(f"{record.case.id}: {who}, trial {record.trial}, run {record.run}")
    parts: list[str] = [record.outcome]
    parts += [f"score {two_places(record.grade.score)}"] if record.grade else []
    parts += [describe_stop(record.stopped)] if record.stopped else []
    parts += [f"{record.attempts[-1].agent_seconds:.1f} s"] if record.attempts else []
    parts += [f"cost {record.usage.cost_label}"]
    yield ", ".join(
        parts + ([f"persona {record.persona.usage.cost_label}"] if record.persona else [])
    )


def _timeline(steps: list[TimelineStep], labels: dict[int, str], limit: int) -> Iterator[str]:
    for step in steps:
        yield ""
        if step.heading:
            score = f"score {_step_score(step.score)}" if step.score else ""
            yield "== " + " · ".join(filter(None, [step.heading, step.time, score]))
        for entry in step.entries:
            heading = entry.heading + (f" ({entry.time})" if entry.time else "")
            yield from [heading] if entry.text is None else _block(f"{heading}:", entry.text, limit)
            yield from () if entry.result is None else _block("Result:", entry.result, limit)
        yield from _checks(step.checks, labels, limit)


def _block(heading: str, text: str, limit: int) -> Iterator[str]:
    yield heading
    yield from (f"  | {line}" for line in printable(shorten(text, limit)).split("\n"))


def _step_score(step: StepScore) -> str:
    return two_places(step.score) if step.is_reached else "not reached"


def _by_step(grade: Grade) -> str:
    scores = ", ".join(f"{step.number}: {_step_score(step)}" for step in grade.steps)
    return scores and f"by step {scores}"


def _checks(checks: Iterable[CheckResult], labels: dict[int, str], limit: int) -> Iterator[str]:
    for check in checks:
        yield f"{'holds' if check.passed else 'FAILS'}  {labels[id(check)]}"
        for finding in (finding for finding in check.findings if not finding.holds):
            yield f"       expected: {one_line(finding.expected, limit)}"
            yield f"       found:    {one_line(finding.found, limit)}"
        yield from (f"       call:     {text}" for text in _unnamed_calls(check))


def _grade(
    grade: Grade, timeline: list[TimelineStep], labels: dict[int, str], limit: int
) -> Iterator[str]:
    yield ""
    yield from _checks(_other_checks(grade, timeline), labels, limit)
    for criterion in (one for verdict in grade.verdicts for one in verdict.criteria):
        yield f"judge  {criterion.score:.2f} for {quoted(criterion.text, limit)}"
        if criterion.reason:
            yield f"       because: {one_line(criterion.reason, limit)}"
        if criterion.quote:
            yield f"       quoting: {quoted(criterion.quote, limit)}"
    if grade.remark:
        yield f"Remark: {one_line(grade.remark, limit)}"
