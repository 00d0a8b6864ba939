"""Running a case's checks, and the rule that makes a score of the results."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CheckResult, Finding, Grade, Verdict
from pytest_openclaw.core.http import RequestLog
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.schema import Schema
from pytest_openclaw.core.trajectory import Turn
from pytest_openclaw.core.workspace import Gaps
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
    checks: Sequence[Check], file: Path, subject: Subject, turn_count: int
) -> list[CheckResult]:
    """The guards that the agent broke in an attempt that was given up, and so is only half done."""
    left, turns = subject.evidence, subject.evidence.trajectory.turns
    # A guard on the last turn says nothing of the turn in which the attempt happened to end.
    turns = turns + [Turn(prompt="")] * (turn_count - len(turns))
    left = replace(left, trajectory=left.trajectory.model_copy(update={"turns": turns}))
    unanswered = [turn.model_copy(update={"reply": ""}) for turn in turns]
    idle = replace(
        left,
        trajectory=left.trajectory.model_copy(update={"calls": [], "turns": unanswered}),
        workspace=left.seed,
        services=left.services and left.services.model_copy(update={"log": [], "unlogged": 0}),
        gaps=Gaps(),
        requests=RequestLog(),
    )

    def broken(check: Check, evidence: Evidence) -> list[Finding]:
        with suppress(TrialError):
            findings = _examine(file, check, replace(subject, evidence=evidence))
            return [finding for finding in findings if finding.guard and not finding.holds]
        return []

    results = []
    for check in checks:
        if check.guards and left.trajectory.calls and (findings := broken(check, left)):
            # Some guards hold only once the work is done, such as a command that reads its result.
            from_the_start = {finding.expected for finding in broken(check, idle)}
            if findings := [one for one in findings if one.expected not in from_the_start]:
                results.append(_result(check, findings).model_copy(update={"weight": 0}))
    return results


def _examine(file: Path, check: Check, subject: Subject) -> list[Finding]:
    try:
        if not (findings := list(check.examine(subject))):
            raise TrialError("it found nothing to say.")
        if lost := check.missing_evidence(subject.evidence, findings):
            raise TrialError(f"it depends on what could not be kept: {lost}.")
    except TrialError as error:
        problem = f"the check on {check.describe()} could not be made: {error}"
        raise TrialError(located(file, check.line, problem)) from None
    return findings


def _result(check: Check, findings: list[Finding]) -> CheckResult:
    return CheckResult(
        name=check.name or check.describe(),
        line=check.line,
        required=check.required,
        weight=check.weight if check.earns else 0,
        dimension=check.dimension,
        findings=findings,
    )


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


def _share_earned(checks: Sequence[CheckResult]) -> float:
    if any(check.broke_a_guard for check in checks):
        return 0
    possible = _weight(checks)
    return _weight(check for check in checks if check.passed) / possible if possible else 1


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
