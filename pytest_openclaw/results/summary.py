"""What reports read from a record: a small summary of it, and what held in it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from pydantic import BaseModel

from pytest_openclaw.core.grade import CheckResult, CriterionScore
from pytest_openclaw.core.record import (
    AttemptInfo,
    CaseInfo,
    ContestantInfo,
    Environment,
    Outcome,
    Record,
    ServedBy,
)
from pytest_openclaw.core.trajectory import Limit
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.results.identity import Identity, identity_of

Model = TypeVar("Model", bound=BaseModel)
Key = TypeVar("Key", bound=Hashable)

_DIVERGED = "differs from the recording"
"""How the name ends of the check that a replay adds."""


@dataclass(frozen=True, slots=True)
class RecordSummary:
    """What a board needs of a record, kept small so that 100,000 fit in memory."""

    run: str
    """The run whose folder holds it."""
    ran_in: str
    """The run in which the agent ran."""
    trial: int
    started_at: datetime | None
    identity: Identity
    fingerprint: str | None
    """Of all that the agent could see and do."""
    failure: str | None
    """Which checks failed, and what stopped it."""
    case: CaseInfo
    contestant: ContestantInfo
    environment: Environment | None
    outcome: Outcome
    is_scored: bool
    score: float
    figures: tuple[tuple[str, float], ...]
    """The items of `Grade.figures`."""
    why_skipped: str | None
    stopped: Limit | None
    attempts: int
    usage: Usage
    """Of every attempt."""
    last_usage: Usage
    """Of the last attempt, without its faults."""
    seconds: float
    served: tuple[ServedBy, ...]
    judge: str | None
    judge_was_left_out: bool
    judge_saw_cuts: bool
    is_reused: bool
    changed_since_recording: tuple[str, ...]

    @property
    def is_private(self) -> bool:
        return self.case.is_private or bool(self.case.edition)

    @property
    def has_identity(self) -> bool:
        return self.is_scored and self.environment is not None

    def is_other_variant(self, other: "RecordSummary") -> bool:
        """For two trials of one case. If it has variants, each trial number gets its own."""
        return bool(self.case.variant and other.case.variant) and self.trial != other.trial


Trials = Sequence[RecordSummary]


def grouped(
    trials: Iterable[RecordSummary], key: Callable[[RecordSummary], Key]
) -> dict[Key, list[RecordSummary]]:
    """The groups, and the trials in each, keep their order."""
    groups = defaultdict(list)
    for one in trials:
        groups[key(one)].append(one)
    return dict(groups)


def summarise(records: Iterable[Record]) -> Iterator[RecordSummary]:
    """Summaries share the values that are equal."""
    known: dict[str, Any] = {}

    def shared(part: Model) -> Model:
        same: Model = known.setdefault(part.model_dump_json(), part)
        return same

    alike: dict[Any, Any] = {}

    def interned(value: Any) -> Any:
        return alike.setdefault(value, value)

    for record in records:
        grade, judging, usage = record.grade, record.judging, record.usage
        last = record.attempts[-1] if record.attempts else AttemptInfo()
        yield RecordSummary(
            run=interned(record.run),
            ran_in=interned(record.reused_from or record.run),
            trial=record.trial,
            started_at=last.started_at,
            identity=interned(identity_of(record)),
            fingerprint=record.fingerprints.agent if record.fingerprints else None,
            failure=interned(_failure(record)),
            case=shared(record.case),
            contestant=shared(record.contestant),
            environment=shared(record.environment) if record.environment else None,
            outcome=record.outcome,
            is_scored=bool(grade),
            score=grade.score if grade else 0,
            figures=interned(tuple(grade.figures.items())) if grade else (),
            why_skipped=(record.reason or "") if record.outcome == "skipped" else None,
            stopped=record.stopped,
            attempts=len(record.attempts),
            usage=usage,
            last_usage=usage if usage == last.usage else last.usage,
            seconds=last.agent_seconds,
            served=tuple(map(shared, last.served)),
            judge=judging.model if judging else None,
            judge_was_left_out=bool(judging and judging.left_out),
            judge_saw_cuts=bool(grade and any(verdict.cuts for verdict in grade.verdicts)),
            is_reused=bool(record.reused_from),
            changed_since_recording=interned(tuple(record.changed_since_recording)),
        )


def _failure(record: Record) -> str | None:
    if not (grade := record.grade) or grade.passed:
        return None
    failed = [
        [index for index, finding in enumerate(check.findings) if not finding.holds]
        for check in grade.checks
    ]
    return str(
        [failed, [verdict.passed for verdict in grade.verdicts], record.stopped, record.reason]
    )


class Expectation(BaseModel):
    """One of a record's checks or criteria, and whether it held."""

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
        Expectation(
            text=one.text, passed=one.score >= verdict.threshold, evidence=_justification(one)
        )
        for verdict in grade.verdicts
        for one in verdict.criteria
    ]
    return [*map(_of_check, grade.checks), *judged]


def _of_check(check: CheckResult) -> Expectation:
    decisive = [finding for finding in check.findings if finding.holds == check.passed]
    evidence = " ".join(f"Expected {one.expected}; found {one.found}." for one in decisive)
    return Expectation(text=check.name, passed=check.passed, evidence=evidence)


def _justification(criterion: CriterionScore) -> str:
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
