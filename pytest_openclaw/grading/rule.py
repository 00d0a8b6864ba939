"""How evidence becomes a grade. A format that scores in its own way subclasses the native rule."""

from collections.abc import Sequence
from typing import Any

from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import CheckResult, Grade, score
from pytest_openclaw.grading.verdict import Verdict
from pytest_openclaw.inputs.schema import Schema


class ScoringRule(Schema):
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
