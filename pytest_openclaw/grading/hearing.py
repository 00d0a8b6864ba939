"""One judging: what the judge is sent, and how its answers become a verdict."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Any, Protocol

from pytest_openclaw.cases.rubric import Rubric
from pytest_openclaw.grading.dossier import Dossier, JudgeLimits, hider
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import CheckResult
from pytest_openclaw.grading.verdict import (
    ANSWER_SCHEMA,
    INSTRUCTIONS,
    Verdict,
    combine,
    question,
    read_answer,
)
from pytest_openclaw.secrets import Secrets


class Question(Protocol):
    @property
    def instructions(self) -> str: ...

    @property
    def prompt(self) -> str: ...

    @property
    def schema(self) -> dict[str, Any] | None:
        """Of the answer, for a judge that can be held to one."""

    def read(self, answer: str) -> Any:
        """Raise ValueError, in words that the judge can act on, unless the answer is sound."""


class Hearing(Question, Protocol):
    def conclude(self, answers: list[Any]) -> Verdict:
        """From what `read` made of each repeat."""


class SuiteRubric(Rubric, ABC):
    """The rubric of a format that has its own judge. A conftest.py's judge gets the criteria."""

    @abstractmethod
    def hear(
        self, evidence: Evidence, checks: Sequence[CheckResult], hide: Callable[[str], str]
    ) -> Hearing:
        """`hide` takes the contestant's name out of a text."""


class NativeHearing:
    instructions = INSTRUCTIONS
    schema = ANSWER_SCHEMA

    def __init__(self, rubric: Rubric, dossier: Dossier) -> None:
        self._rubric, self._dossier = rubric, dossier
        self.prompt = question(rubric, dossier)
        self.images = dossier.images

    def read(self, answer: str) -> Any:
        return read_answer(answer, self._rubric, self._dossier)

    def conclude(self, answers: list[Any]) -> Verdict:
        return combine(answers, self._rubric, self._dossier.cuts)


def hearing_for(
    rubric: Rubric,
    evidence: Evidence,
    checks: Sequence[CheckResult],
    outputs: Collection[str],
    model_names: Collection[str],
    limits: JudgeLimits | None = None,
    secrets: Secrets | None = None,
) -> Hearing:
    if isinstance(rubric, SuiteRubric):
        return rubric.hear(evidence, checks, hider(evidence, model_names))
    criteria = "\n".join(
        filter(None, (t for c in rubric.criteria for t in (c.text, c.good, c.bad)))
    )
    dossier = Dossier(evidence, outputs, model_names, criteria, limits, secrets)
    return NativeHearing(rubric, dossier)


def images_of(question: Question) -> list[tuple[str, str]]:
    """The label and the data URL of each image that goes with the prompt."""
    return question.images if isinstance(question, NativeHearing) else []
