"""A trial's grade: the checks' findings, the judge's verdicts and the score."""

import json
from typing import Self

from pydantic import BaseModel, Field

from pytest_openclaw.core.text import one_line
from pytest_openclaw.core.trajectory import ToolCall, Trajectory


class CallReference(BaseModel, frozen=True):
    """A tool call, by its place in the trajectory and in words."""

    model_call: int
    tool_call: int
    """Both count from 1."""
    text: str

    @classmethod
    def to(cls, call: ToolCall | None, trajectory: Trajectory) -> Self | None:
        for number, reply in enumerate(trajectory.calls, start=1):
            for place, one in enumerate(reply.tool_calls, start=1):
                if one is call:
                    return cls.at(number, place, one)
        return None

    @classmethod
    def at(cls, model_call: int, tool_call: int, call: ToolCall) -> Self:
        text = one_line(f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}")
        return cls(model_call=model_call, tool_call=tool_call, text=text)


class Finding(BaseModel):
    """Whether one condition of a check holds."""

    holds: bool
    expected: str
    found: str
    guard: bool = False
    """A guard earns nothing, and zeroes the trial's score when it does not hold."""
    call: CallReference | None = Field(default=None, exclude_if=lambda call: call is None)
    """The call that made it fail, where that is known."""


class CriterionScore(BaseModel):
    """The judge's score for one criterion, with its reason and quotation."""

    text: str
    hard: bool = False
    weight: float = 1
    score: float
    quote: str = ""
    reason: str = ""


class Verdict(BaseModel):
    """The judge's scores for one trial."""

    score: float
    threshold: float
    criteria: list[CriterionScore]
    cuts: list[str] = []
    """Parts of the evidence that the judge did not see whole."""
    notes: str = ""
    """What a suite's own judge said of the work as a whole."""
    unseen: dict[str, str] = {}
    """The criteria that have no score, each with the missing evidence that it depends on."""
    request: str = ""
    """A digest of all that the judge was sent. The verdict is reused only for the same."""

    @property
    def passed(self) -> bool:
        return self.score >= self.threshold

    def __bool__(self) -> bool:
        return self.passed


class CheckResult(BaseModel):
    """The findings of one check, and what it counts for."""

    name: str
    line: int | None = None
    step: int | None = None
    """The step at whose end it was made. None for the end of the trial."""
    required: bool = True
    weight: float = 1
    """What it can earn: nothing, for a guard."""
    lost: float = 0
    """The weight that it takes from what the others earned, as a broken guard's `penalty`."""
    earned: float | None = None
    """The share of its weight that it earned, in a format that gives part marks."""
    dimension: str | None = None
    is_on_words: bool = Field(default=False, exclude_if=lambda is_on_words: not is_on_words)
    """Whether it looks at what the agent said, and not at what it did."""
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return all(finding.holds for finding in self.findings)

    @property
    def broke_a_guard(self) -> bool:
        return any(finding.guard and not finding.holds for finding in self.findings)


class StepScore(BaseModel):
    """How one step did on its own checks."""

    number: int
    description: str
    score: float
    """The share of their weight that they earned. A broken guard makes it 0."""
    passed: bool
    is_reached: bool = True


class Grade(BaseModel):
    """A trial's score and whether it passed, with the results that they come from."""

    score: float
    passed: bool
    checks: list[CheckResult] = []
    dimensions: dict[str, float] = {}
    steps: list[StepScore] = []
    """Of the steps that have checks."""
    verdicts: list[Verdict] = []
    """One for a judged case; one for each time that a hand-written test asked."""
    figures: dict[str, float] = {}
    """The steps of an imported suite's formula, such as `process` or `pass_mark`."""
    remark: str | None = None
    """What the checks and the verdicts alone do not say about a failure."""
