"""How the assertions of evals.json are checked or judged, and scored: each holds or does not."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from pytest_openclaw.cases.rubric import Criterion, Rubric
from pytest_openclaw.grading.checks.base import Check, Finding, Subject
from pytest_openclaw.grading.checks.conditions import Conditions
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import CheckResult, Grade, score
from pytest_openclaw.grading.rule import ScoringRule
from pytest_openclaw.grading.verdict import Verdict
from pytest_openclaw.results.experiment import Assertion
from pytest_openclaw.text import quoted

_ANCHORS = {0.0: "The criterion is not met, or only in part.", 1.0: "The criterion is met."}


def wording(assertion: Assertion) -> str:
    return assertion.text if assertion.expected else f"This must not be so: {assertion.text}"


def rubric_for(
    assertions: Sequence[Assertion], expected_output: str, ground_truth: str
) -> Rubric | None:
    """The expected outcome is a criterion only where no assertion spells it out."""
    texts, anchors = [wording(assertion) for assertion in assertions], dict(_ANCHORS)
    if not texts:
        outcomes = filter(None, [expected_output, ground_truth])
        texts = [f"The outcome is, in substance: {outcome}" for outcome in outcomes]
    elif ground_truth:
        anchors[1.0] += f" Where it turns on what is right, the right answer is: {ground_truth}"
    criteria = tuple(Criterion(text=text) for text in texts)
    return Rubric(criteria=criteria, anchors=anchors) if criteria else None


class ReplyPattern(Check):
    """An assertion that the reply has some text, or matches a pattern; or that it does not.

    A pattern is also sought as it is spelt, so that "$5.00" is not one that can never match.
    """

    value: str
    is_regex: bool
    expected: bool

    def describe(self) -> str:
        return "reply"

    def examine(self, subject: Subject) -> Iterator[Finding]:
        trajectory = subject.evidence.trajectory
        texts = ["\n\n".join(turn.reply for turn in trajectory.turns)]
        if not self.expected:
            texts += [call.text for call in trajectory.calls if call.tool_calls and not call.fault]
        match = next(filter(self._is_in, texts), None)
        expected = "a match" if self.expected else "no match"
        found = quoted(match or texts[0])
        yield Finding(holds=(match is not None) == self.expected, expected=expected, found=found)

    def _is_in(self, text: str) -> bool:
        def holds(**condition: Any) -> bool:
            findings = Conditions(**condition).judge_text(text, is_reply=True)
            return all(finding.holds for finding in findings)

        is_spelt = holds(contains=self.value) if self.expected else not holds(excludes=self.value)
        return is_spelt or (self.is_regex and holds(regex=self.value))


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
        marks = [one.score for one in criteria]
        decided = {"criteria": criteria, "score": round(fmean(marks or [0]), 9), "threshold": 1.0}
        grade = score(checks, verdict.model_copy(update=decided))
        if any(check.broke_a_guard for check in checks):
            return grade
        share = fmean([*marks, *(check.passed for check in checks)] or [0])
        return grade.model_copy(update={"score": round(share, 9)})
