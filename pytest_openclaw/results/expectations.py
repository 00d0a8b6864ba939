"""A record's checks and criteria as one list of what held and what did not."""

from pydantic import BaseModel

from pytest_openclaw.grading.grade import CheckResult
from pytest_openclaw.grading.verdict import CriterionScore
from pytest_openclaw.results.record import Record

_DIVERGED = "differs from the recording"
"""How the name ends of the check that a replay adds."""


class Expectation(BaseModel):
    text: str
    """That of an `expected: false` assertion says so, so `passed` is always the good outcome."""
    passed: bool
    evidence: str
    """It quotes the agent, so it is untrusted."""


def expectations(record: Record) -> list[Expectation]:
    """Empty for a trial that has no score."""
    if not (grade := record.grade):
        return []
    judged = [
        Expectation(text=one.text, passed=one.score >= verdict.threshold, evidence=_grounds(one))
        for verdict in grade.verdicts
        for one in verdict.criteria
    ]
    return [*map(_of_check, grade.checks), *judged]


def _of_check(check: CheckResult) -> Expectation:
    telling = [finding for finding in check.findings if finding.holds == check.passed]
    evidence = " ".join(f"Expected {one.expected}; found {one.found}." for one in telling)
    return Expectation(text=check.name, passed=check.passed, evidence=evidence)


def _grounds(criterion: CriterionScore) -> str:
    quote = f'"{criterion.quote}" ' if criterion.quote.strip() else ""
    return f"{quote}{criterion.reason}".strip()


def departure(record: Record) -> str | None:
    """Why a replayed trial did not go as recorded, or None if it did."""
    if record.outcome == "error" and not record.is_unproved:
        return record.reason
    for check in record.grade.checks if record.grade else ():
        for one in check.findings if check.name.endswith(_DIVERGED) else ():
            return f"{check.name}: expected {one.expected}; found {one.found}."
    return None
