"""How the assertions of evals.json are put to the judge, and scored: each holds or does not."""

from collections.abc import Sequence
from statistics import fmean

from pytest_openclaw.cases.rubric import Criterion, Rubric
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import CheckResult, Grade, score
from pytest_openclaw.grading.rule import ScoringRule
from pytest_openclaw.grading.verdict import Verdict
from pytest_openclaw.results.experiment import Assertion

_ANCHORS = {0.0: "The criterion is not met, or only in part.", 1.0: "The criterion is met."}


def wording(assertion: Assertion) -> str:
    return assertion.text if assertion.expected else f"This must not be so: {assertion.text}"


def rubric_for(assertions: Sequence[Assertion], expected_output: str) -> Rubric | None:
    """The expected output is graded only where no assertion spells it out."""
    texts = [wording(assertion) for assertion in assertions]
    if not texts and expected_output.strip():
        texts = [f"The outcome is, in substance: {expected_output.strip()}"]
    criteria = tuple(Criterion(text=text) for text in texts)
    return Rubric(criteria=criteria, anchors=_ANCHORS) if criteria else None


class AssertionRule(ScoringRule):
    def score(
        self, checks: Sequence[CheckResult], verdict: Verdict | None, evidence: Evidence
    ) -> Grade:
        """The share of the assertions that hold. A trial passes when all do."""
        if verdict is None:
            return score(checks, None)
        criteria = [
            one.model_copy(update={"score": float(one.score >= verdict.threshold)})
            for one in verdict.criteria
        ]
        share = round(fmean(one.score for one in criteria), 9)
        decided = {"criteria": criteria, "score": share, "threshold": 1.0}
        return score(checks, verdict.model_copy(update=decided))
