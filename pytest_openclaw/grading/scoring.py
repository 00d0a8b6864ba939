"""Running a case's checks, and the rule that makes a score of the results."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CheckResult, Finding, Grade, StepScore, Verdict
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.schema import Schema
from pytest_openclaw.core.trajectory import Turn, describe_stop
from pytest_openclaw.core.workspace import laid_over
from pytest_openclaw.grading.checks.base import Check, Subject


def run_checks(checks: Sequence[Check], file: Path, subject: Subject) -> list[CheckResult]:
    """A check that cannot be made is an error, unless a broken guard settles the score anyway."""
    results: list[CheckResult] = []
    errors: list[TrialError] = []
    for check in checks:
        try:
            findings = _examine(file, check, subject)
        except TrialError as error:
            errors.append(error)
            findings = [Finding(holds=False, expected="it can be checked", found=str(error))]
        results.append(_result(check, findings))
    if errors and not any(result.broke_a_guard for result in results):
        raise errors[0]
    return results


def guards_broken(
    checks: Sequence[Check], file: Path, subject: Subject, last_asked: int
) -> list[CheckResult]:
    """The guards that the agent broke in an attempt that was given up, and so is only half done.

    `last_asked` is the number of the case's last step that is a message.
    """
    left, turns = subject.evidence, subject.evidence.trajectory.turns
    # A guard on the last turn says nothing of the turn in which the attempt happened to end.
    if left.trajectory.step < last_asked:
        turns = [*turns, Turn(prompt="", step=last_asked)]
    left = replace(left, trajectory=left.trajectory.model_copy(update={"turns": turns}))
    unanswered = [turn.model_copy(update={"reply": ""}) for turn in turns]
    silent = left.trajectory.model_copy(update={"calls": [], "turns": unanswered})
    idle = replace(left.untouched(), trajectory=silent)

    def examine(check: Check, evidence: Evidence) -> list[Finding]:
        return _examine(file, check, replace(subject, evidence=evidence))

    results = []
    for check in checks if left.trajectory.calls else ():
        # Some guards hold only once the work is done, such as a command that reads its result.
        zeroes = check.guards and not check.penalty
        if zeroes and (findings := _newly_broken(partial(examine, check), idle, left)):
            results.append(_result(check, findings).model_copy(update={"weight": 0}))
    return results


def _newly_broken(
    examine: Callable[[Evidence], Iterable[Finding]], before: Evidence, after: Evidence
) -> list[Finding]:
    def broken(evidence: Evidence) -> list[Finding]:
        with suppress(TrialError):
            return [one for one in examine(evidence) if one.guard and not one.holds]
        return []

    findings = broken(after)
    earlier = {finding.expected for finding in broken(before)} if findings else set()
    return [finding for finding in findings if finding.expected not in earlier]


def _examine(file: Path, check: Check, subject: Subject) -> list[Finding]:
    try:
        if step := check.at_step:
            if not (reached := subject.evidence.trajectory.steps):
                raise TrialError("the trial's steps were not kept. Run it again.")
            if step > len(reached):
                found = f"the trial ended in step {len(reached)}"
                return [Finding(holds=False, expected=f"step {step} is reached", found=found)]
            subject = replace(subject, evidence=subject.evidence.at_step(step))
        if not (findings := list(check.examine(subject))):
            raise TrialError("it found nothing to say.")
        if lost := check.missing_evidence(subject.evidence, findings):
            raise TrialError(f"it depends on what could not be kept: {lost}.")
    except TrialError as error:
        problem = f"the check on {check.describe()} could not be made: {error}"
        raise TrialError(located(file, check.line, problem)) from None
    if check.guards:
        findings += [*_hidden_by_changes(check, subject), *_cut_short(check, subject)]
    return findings


def _cut_short(check: Check, subject: Subject) -> Iterator[Finding]:
    """As with a step that was never reached, the check fails but its guard is not broken."""
    trajectory = subject.evidence.trajectory
    # After a full context, the trial goes on.
    turn = next((one for one in trajectory.turns if one.stopped not in (None, "context")), None)
    if turn and turn.stopped and check.is_cut_short(trajectory, turn):
        found = f"it was {describe_stop(turn.stopped)} in step {trajectory.step}"
        yield Finding(holds=False, expected="the trial lasts as long as this covers", found=found)


def _hidden_by_changes(check: Check, subject: Subject) -> Iterator[Finding]:
    """How the agent broke a guard in files that a step has since replaced or removed."""
    evidence = subject.evidence
    for step, given, left in evidence.overwritten():
        seed, workspace = laid_over(evidence.seed, given), laid_over(evidence.workspace, given)
        as_given = replace(evidence, seed=seed, workspace=workspace)
        as_left = replace(as_given, workspace=laid_over(workspace, left))
        for finding in _newly_broken(
            lambda then: check.examine(replace(subject, evidence=then)), as_given, as_left
        ):
            yield finding.model_copy(update={"found": f"before step {step}: {finding.found}"})


def _result(check: Check, findings: list[Finding]) -> CheckResult:
    result = CheckResult(
        name=check.name or check.describe(),
        line=check.line,
        step=check.at_step,
        required=check.required,
        weight=check.weight if check.earns else 0,
        dimension=check.dimension,
        is_on_words=check.is_on_words,
        findings=findings,
    )
    if check.penalty:
        result.lost = check.penalty if result.broke_a_guard else 0
        result.findings = [one.model_copy(update={"guard": False}) for one in findings]
    return result


def score(checks: Sequence[CheckResult], verdict: Verdict | None) -> Grade:
    """The share earned, times the judge's score. The judge never rescues a failed check."""
    checks_hold = all(c.passed for c in checks if c.required or c.broke_a_guard)
    total = _share_earned(checks) * (1 if verdict is None else verdict.score)
    dimensions = {check.dimension for check in checks if check.dimension}
    return Grade(
        score=round(total, 9),
        passed=checks_hold and (verdict is None or verdict.passed),
        checks=list(checks),
        dimensions={
            name: _share_earned([check for check in checks if check.dimension == name])
            for name in sorted(dimensions)
        },
        verdicts=[] if verdict is None else [verdict],
    )


def step_scores(
    checks: Sequence[CheckResult], descriptions: Mapping[int, str], reached: int
) -> list[StepScore]:
    """For each of the described steps that has checks. `reached` is the number of the last run."""

    def is_decided(grade: Grade) -> bool:
        """Guards alone earn their step's score only by passing."""
        return grade.passed or bool(_weight(grade.checks))

    by_step = {number: [one for one in checks if one.step == number] for number in descriptions}
    return [
        StepScore(
            number=number,
            description=descriptions[number],
            score=grade.score if number <= reached and is_decided(grade) else 0,
            passed=grade.passed and number <= reached,
            is_reached=number <= reached,
        )
        for number, grade in ((n, score(own, None)) for n, own in by_step.items() if own)
    ]


def _share_earned(checks: Sequence[CheckResult]) -> float:
    if any(check.broke_a_guard for check in checks):
        return 0
    possible, lost = _weight(checks), math.fsum(check.lost for check in checks)
    earned = _weight(check for check in checks if check.passed)
    return max(earned - lost, 0) / possible if possible else float(not lost)


def _weight(checks: Iterable[CheckResult]) -> float:
    return math.fsum(check.weight for check in checks)


class ScoringRule(Schema):
    """How evidence becomes a grade. A format that scores in its own way subclasses it."""

    @property
    def earns(self) -> bool:
        """Whether it can give a score with no checks and no judge."""
        return False

    @property
    def is_regradable(self) -> bool:
        """False when a checker has to see the trial's own OpenClaw."""
        return True

    def examine(self, subject: Subject) -> list[CheckResult]:
        """Results to put after those of the case's checks."""
        return []

    def score(
        self, checks: Sequence[CheckResult], verdict: Verdict | None, evidence: Evidence
    ) -> Grade:
        return score(checks, verdict)

    def inputs(self) -> Any:
        """All that a grade depends on besides the evidence, as JSON: digests of its files too."""
        return self.model_dump(mode="json")
