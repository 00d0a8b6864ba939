"""A task's score: the mean of its grader's numbers, the judge's total, or both by their weights."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from pytest_openclaw.formats.pinchbench.grader import Grader
from pytest_openclaw.grading.checks.base import Finding, Subject
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import CheckResult, Grade
from pytest_openclaw.grading.rule import ScoringRule
from pytest_openclaw.grading.verdict import Verdict
from pytest_openclaw.text import one_line
from pytest_openclaw.workspace.tree import tree_digest

PASS_MARK = 0.7
"""Upstream has none. Its judge gives up to this for work that is merely acceptable."""


class TaskRule(ScoringRule):
    grader: Grader | None
    automated_share: float
    is_hybrid: bool
    pass_mark: float
    weights: dict[str, float]
    """Of the grader's numbers, by name. With none, they weigh the same."""

    @property
    def earns(self) -> bool:
        return self.grader is not None

    def examine(self, subject: Subject) -> list[CheckResult]:
        if not self.grader:
            return []
        answer = self.grader.call(subject)
        if answer.crash or not answer.returned:
            found = f"it crashed: {answer.crash}" if answer.crash else "it returned none"
            finding = Finding(
                holds=False, expected="scores by name", found=found, guard=bool(answer.crash)
            )
            return [CheckResult(name="grade()", line=self.grader.line, findings=[finding])]
        returned = dict(answer.returned)
        # Or a grader that returns early would be scored on its first names alone.
        left_out = [(name, 0) for name in self.weights if name not in returned]
        return [
            CheckResult(
                name=f"automated.{name}" if self.is_hybrid else name,
                line=self.grader.line,
                weight=self.weights.get(name, 0) if self.weights else 1,
                earned=earned,
                findings=[
                    Finding(
                        holds=earned >= 1,
                        expected="1",
                        found=f"{earned:.4g}" if name in returned else "grade() did not return it",
                    )
                ],
            )
            for name, earned in [*answer.returned, *left_out]
        ]

    def score(
        self, checks: Sequence[CheckResult], verdict: Verdict | None, evidence: Evidence
    ) -> Grade:
        figures, remarks, total = {}, [], 0.0
        if checks:
            earned, weights = [one.earned or 0 for one in checks], [one.weight for one in checks]
            total = figures["automated"] = fmean(earned, weights)
        if unweighted := [check.name for check in checks if not check.weight]:
            remarks.append(
                f"automated_weights gives no weight to {one_line(', '.join(unweighted))}"
            )
        if verdict is not None:
            figures["judge"] = verdict.score
            total = total * self.automated_share + verdict.score * (1 - self.automated_share)
            verdict = verdict.model_copy(update={"threshold": self.pass_mark})
            if self.is_hybrid:
                figures["automated_weight"] = self.automated_share
        elif self.is_hybrid:
            remarks.append("only the automated half was scored, as no judge was named")
        if has_crashed := any(check.broke_a_guard for check in checks):
            remarks.append("the grader crashed on the agent's work, which makes the score 0")
        total = 0 if has_crashed else round(min(max(total, 0), 1), 9)
        return Grade(
            score=total,
            passed=total >= self.pass_mark and not has_crashed,
            checks=list(checks),
            verdicts=[] if verdict is None else [verdict],
            figures={name: round(n, 9) for name, n in figures.items()}
            | {"pass_mark": self.pass_mark},
            remark="; ".join(remarks) or None,
        )

    def inputs(self) -> Any:
        return [super().inputs(), self.grader and tree_digest(self.grader.read_private_assets())]
