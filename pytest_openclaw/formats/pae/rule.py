"""The score is the judge's overall mark. The checks are told to the judge, and decide the pass."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

from pydantic import Field, SkipValidation

from pytest_openclaw.formats.pae.artifact import run_artifact, stored_files
from pytest_openclaw.formats.pae.checks import CaseCheck, Dimension, OnHost, Undecided, Work
from pytest_openclaw.formats.pae.hooks import HookCode
from pytest_openclaw.formats.pae.prompts import Script
from pytest_openclaw.formats.pae.work import key_outputs
from pytest_openclaw.grading.checks.base import Finding, Subject
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import CheckResult, Grade
from pytest_openclaw.grading.rule import ScoringRule
from pytest_openclaw.grading.verdict import Verdict
from pytest_openclaw.text import digest

DEFAULT_PASS_MARK = 0.7
DIMENSIONS = get_args(Dimension)


def is_undecided(result: CheckResult) -> bool:
    return result.weight == 0


def checks_digest(checks: Sequence[CaseCheck], case_folder: Path) -> str:
    """Of all that their outcomes depend on, besides the evidence."""
    parts: list[Any] = [check.model_dump(mode="json", exclude={"line"}) for check in checks]
    for check in checks:
        if check.python_hook:
            parts.append(HookCode(check.python_hook, case_folder).digest())
        elif isinstance(check.declarative, OnHost):
            try:
                parts.append(check.declarative.look(case_folder).holds)
            except Undecided:
                parts.append(None)
    return digest(parts)


class OverallRule(ScoringRule):
    checks: tuple[CaseCheck, ...]
    checks_digest: str
    outputs: tuple[str, ...]
    pass_mark: float
    script: SkipValidation[Script] = Field(exclude=True)
    facts: dict[str, Any] = Field(exclude=True)
    """What a hook is told about the case."""

    @property
    def earns(self) -> bool:
        return bool(self.checks)

    def inputs(self) -> Any:
        return [self.checks_digest, self.outputs, self.pass_mark, self.facts["metadata"]]

    def examine(self, subject: Subject) -> list[CheckResult]:
        evidence = subject.evidence
        work = Work(evidence, key_outputs(evidence, self.outputs), subject.case_folder)
        results = []
        for check in self.checks:
            try:
                finding, weight = self._find(check, work, subject), 1
            except Undecided as cause:
                finding, weight = Finding(holds=False, expected="an outcome", found=str(cause)), 0
            name = f"{check.check_id} ({check.kind})"
            results.append(
                CheckResult(name=name, line=check.line, weight=weight, findings=[finding])
            )
        return results

    def _find(self, check: CaseCheck, work: Work, subject: Subject) -> Finding:
        if check.declarative:
            return check.declarative.examine(work)
        assert check.python_hook
        artifact = run_artifact(work, self.script, self.facts)
        code = HookCode(check.python_hook, subject.case_folder)
        return code.call(check, subject, artifact, stored_files(work.evidence))

    def score(
        self, checks: Sequence[CheckResult], verdict: Verdict | None, evidence: Evidence
    ) -> Grade:
        pairs = list(zip(self.checks, checks, strict=True))
        by_checks = _by_dimension(pairs)
        crashes = [r.findings[0].found for c, r in pairs if c.python_hook and is_undecided(r)]
        passed = all(result.passed for result in checks)
        if verdict is None:
            score, dimensions = fmean(result.passed for result in checks), by_checks
        else:
            # Set here, so that another pass mark needs no new judging.
            verdict = verdict.model_copy(update={"threshold": self.pass_mark})
            score, passed = verdict.score, passed and verdict.passed
            dimensions = {one.text: one.score for one in verdict.criteria if one.text in DIMENSIONS}
        figures = {f"checks_{name}": share for name, share in by_checks.items()}
        return Grade(
            score=0 if crashes else round(score, 9),
            passed=passed,
            checks=list(checks),
            dimensions=dimensions,
            verdicts=[] if verdict is None else [verdict],
            figures={**figures, "pass_mark": self.pass_mark},
            remark="; ".join(crashes) or None,
        )


def _by_dimension(pairs: Sequence[tuple[CaseCheck, CheckResult]]) -> dict[str, float]:
    decided = [(check, result) for check, result in pairs if not is_undecided(result)]
    return {
        name: fmean(outcomes)
        for name in DIMENSIONS
        if (outcomes := [result.passed for check, result in decided if name in check.counts_for])
    }
