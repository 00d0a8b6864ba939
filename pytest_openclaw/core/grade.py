"""A trial's grade: the checks' findings, the judge's verdicts and the score."""

from pydantic import BaseModel


class Finding(BaseModel):
    """Whether one condition of a check holds."""

    holds: bool
    expected: str
    found: str
    guard: bool = False
    """A guard earns nothing, and zeroes the trial's score when it does not hold."""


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
