"""What a board needs of a record, kept small so that 100,000 fit in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from pytest_openclaw.relay.trajectory import Limit
from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.results.record import (
    AttemptInfo,
    CaseInfo,
    ContestantInfo,
    Environment,
    Outcome,
    Record,
    Served,
)

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True, slots=True)
class Summary:
    case: CaseInfo
    contestant: ContestantInfo
    environment: Environment | None
    outcome: Outcome
    is_scored: bool
    score: float
    why_skipped: str | None
    stopped: Limit | None
    attempts: int
    usage: Usage
    """Of every attempt."""
    last_usage: Usage
    seconds: float
    served: tuple[Served, ...]
    judge: str | None
    judge_was_left_out: bool
    judge_saw_cuts: bool
    is_reused: bool


def summarise(records: Iterable[Record]) -> Iterator[Summary]:
    known: dict[str, Any] = {}

    def shared(part: Model) -> Model:
        same: Model = known.setdefault(part.model_dump_json(), part)
        return same

    for record in records:
        grade, judging, usage = record.grade, record.judging, record.usage
        last = record.attempts[-1] if record.attempts else AttemptInfo()
        yield Summary(
            case=shared(record.case),
            contestant=shared(record.contestant),
            environment=shared(record.environment) if record.environment else None,
            outcome=record.outcome,
            is_scored=bool(grade),
            score=grade.score if grade else 0,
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
        )
