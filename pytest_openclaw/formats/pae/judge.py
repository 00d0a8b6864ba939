"""The six-dimension judge: its rubric, and how its answers become a verdict."""

import re
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

from pytest_openclaw.cases.rubric import Criterion
from pytest_openclaw.formats.pae.case_file import CaseFile
from pytest_openclaw.formats.pae.question import ANSWER_SHAPE, Account
from pytest_openclaw.formats.pae.rule import DIMENSIONS
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import CheckResult
from pytest_openclaw.grading.hearing import Hearing, SuiteRubric
from pytest_openclaw.grading.verdict import CriterionScore, Verdict
from pytest_openclaw.text import parse_json

_TOP_MARK = 10


def criteria(file: CaseFile) -> tuple[Criterion, ...]:
    """For a judge that a conftest.py supplies."""
    hard, soft = file.expectations.hard_expectations, file.expectations.soft_expectations
    listed = [Criterion(text=one.text, hard=one in hard) for one in (*hard, *soft) if one.text]
    listed += [
        Criterion(text=one.name, good=one.what_good_looks_like, bad=one.what_bad_looks_like)
        for one in (file.rubric.criteria if file.rubric else ())
    ]
    return tuple(listed) or (Criterion(text="The agent did what it was asked to."),)


class SixDimensions(SuiteRubric):
    instructions: str
    target: str
    outputs: tuple[str, ...]
    checks_digest: str
    """The judge is told how the checks went, so its verdict stands only while they do."""

    def hear(
        self, evidence: Evidence, checks: Sequence[CheckResult], hide: Callable[[str], str]
    ) -> Hearing:
        return _Hearing(self, Account(evidence, checks, self.outputs, hide))


class _Hearing:
    schema = None

    def __init__(self, rubric: SixDimensions, account: Account) -> None:
        self.instructions = rubric.instructions
        self.prompt = f"{rubric.target}\n\n{account.text}"
        self._threshold, self._cuts = rubric.threshold, account.cuts

    def read(self, answer: str) -> list[CriterionScore]:
        # JSON is never picked out of prose, where it could be the agent's, quoted.
        bare = re.sub(r"\A```(?:json)?|```\Z", "", answer.strip(), flags=re.IGNORECASE)
        try:
            given = parse_json(bare)
            marks = {name: given["dimensions"][name] for name in DIMENSIONS}
            marks = {"overall": given["overall"], **marks}
        except (ValueError, LookupError, TypeError):
            raise ValueError(f"it should be only {ANSWER_SHAPE}") from None
        return [_score(name, mark) for name, mark in marks.items()]

    def conclude(self, answers: list[list[CriterionScore]]) -> Verdict:
        marks = [_middle(opinions) for opinions in zip(*answers, strict=True)]
        score = marks[0].score
        return Verdict(score=score, threshold=self._threshold, criteria=marks, cuts=self._cuts)


def _score(name: str, mark: Any) -> CriterionScore:
    fields = mark if isinstance(mark, dict) else {}
    score, evidence = fields.get("score"), fields.get("evidence", [])
    if isinstance(score, bool) or not (isinstance(score, int | float) and 0 <= score <= _TOP_MARK):
        raise ValueError(f'{name} needs a "score" that is a number from 0 to {_TOP_MARK}')
    reason = "; ".join(map(str, evidence if isinstance(evidence, list) else [evidence]))
    weight = 1 if name == "overall" else 0
    return CriterionScore(
        text=name, weight=weight, score=score / _TOP_MARK, quote="", reason=reason
    )


def _middle(opinions: Sequence[CriterionScore]) -> CriterionScore:
    score = round(median(opinion.score for opinion in opinions), 9)
    nearest = min(opinions, key=lambda opinion: abs(opinion.score - score))
    return nearest.model_copy(update={"score": score})
