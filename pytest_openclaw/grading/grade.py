"""Running a case's checks, and the rule that makes a score of them."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel

from pytest_openclaw.errors import TrialError
from pytest_openclaw.grading.checks.base import Check, Finding, Subject
from pytest_openclaw.grading.verdict import Verdict
from pytest_openclaw.inputs.document import located


class CheckResult(BaseModel):
    name: str
    line: int | None = None
    required: bool = True
    weight: float = 1
    """What it can earn: nothing, for a guard."""
    earned: float | None = None
    """The share of its weight that it earned, in a format that gives part marks."""
    dimension: str | None = None
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return all(finding.holds for finding in self.findings)

    @property
    def broke_a_guard(self) -> bool:
        return any(finding.guard and not finding.holds for finding in self.findings)


class Grade(BaseModel):
    score: float
    passed: bool
    checks: list[CheckResult] = []
    dimensions: dict[str, float] = {}
    verdicts: list[Verdict] = []
    """One for a judged case; one for each time that a hand-written test asked."""
    figures: dict[str, float] = {}
    """The steps of an imported suite's formula, such as `process` or `pass_mark`."""
    remark: str | None = None
    """What the checks and the verdicts alone do not say about a failure."""


def run_checks(checks: Sequence[Check], file: Path, subject: Subject) -> list[CheckResult]:
    return [_run_check(file, check, subject) for check in checks]


def _run_check(file: Path, check: Check, subject: Subject) -> CheckResult:
    try:
        if not (findings := list(check.examine(subject))):
            raise TrialError("it found nothing to say.")
    except TrialError as error:
        problem = f"the check on {check.describe()} could not be made: {error}"
        raise TrialError(located(file, check.line, problem)) from None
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
