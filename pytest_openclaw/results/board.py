"""The leaderboard of one run, computed from its records."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.results.record import ContestantInfo, Manifest, Record
from pytest_openclaw.text import counted, one_line

_CASES_NAMED = 5


class Row(BaseModel):
    """Means weigh every case alike, however many of its trials were scored."""

    contestant: ContestantInfo
    rank: int | None = None
    score: float | None = None
    pass_rate: float | None = None
    seconds_per_trial: float | None = None
    cost_per_trial: Usage | None = None
    """Only its cost and basis are set."""
    cache_hit_rate: float | None = None
    cases: int
    """How many cases the means are over."""
    scored: int
    errors: int
    planned: int
    usage: Usage
    """Of all its trials and attempts, scored or not."""
    case_scores: dict[str, float]


class Board(BaseModel):
    format_version: Literal[1] = 1
    run: str
    started_at: datetime
    is_self_check: bool
    setting: list[str]
    rows: list[Row]
    spent: Usage
    """By this run, the judge included."""
    spent_on_judge: Usage
    spent_before: Usage
    budget: float | None
    notes: list[str]

    @property
    def scored(self) -> int:
        return sum(row.scored for row in self.rows)


def build_board(manifest: Manifest, records: Iterable[Record], spent: dict[str, Usage]) -> Board:
    """`spent` is by payer, from the ledger: it also knows of trials that left no record."""
    by_label: dict[str, list[Record]] = {label: [] for label in manifest.contestants}
    for record in records:
        by_label[record.contestant.label].append(record)
    everything = [record for own in by_label.values() for record in own]
    live = [label for label, contestant in manifest.contestants.items() if contestant.is_live]
    covered = [cases for label in live if (cases := _scored_cases(by_label[label]))]
    common = set.intersection(*covered) if covered else set()
    planned = Counter(slot.contestant for slot in manifest.planned.values())
    rows = [
        _row(
            next((r.contestant for r in own if r.grade), manifest.contestants[label]),
            own,
            planned[label],
            common if common and label in live else None,
        )
        for label, own in by_label.items()
    ]
    ranked = {row.contestant.label: row.score for row in rows if row.contestant.is_live and common}
    for row in rows:
        if (score := ranked.get(row.contestant.label)) is not None:
            row.rank = 1 + sum(other is not None and other > score for other in ranked.values())
    rows.sort(key=lambda row: (row.rank is None, row.rank, not row.contestant.is_live))
    notes = [*_coverage_notes(set().union(*covered), common), *_run_notes(everything)]
    notes += [note for label in live for note in _contestant_notes(label, by_label[label])]
    return Board(
        run=manifest.id,
        started_at=manifest.started_at,
        is_self_check=not live,
        setting=_setting(everything),
        rows=rows,
        spent=Usage.total(spent.values()),
        spent_on_judge=spent.get("judge", Usage()),
        spent_before=manifest.spent_before,
        budget=manifest.budget,
        notes=notes,
    )


def _scored_cases(records: Iterable[Record]) -> set[str]:
    return {record.case.id for record in records if record.grade}


def _case_means(records: Iterable[Record], value: Callable[[Record], float]) -> dict[str, float]:
    values = defaultdict(list)
    for record in records:
        values[record.case.id].append(value(record))
    return {case: round(fmean(own), 9) for case, own in sorted(values.items())}


def _score(record: Record) -> float:
    assert record.grade
    return record.grade.score


def _row(who: ContestantInfo, records: list[Record], planned: int, cases: set[str] | None) -> Row:
    scored = [record for record in records if record.grade]
    compared = [record for record in scored if cases is None or record.case.id in cases]
    row = Row(
        contestant=who,
        cases=len(_scored_cases(compared)),
        scored=len(scored),
        errors=sum(record.outcome == "error" for record in records),
        planned=planned,
        usage=Usage.total(record.usage for record in records),
        case_scores=_case_means(scored, _score),
    )
    if not compared:
        return row

    def mean(value: Callable[[Record], float]) -> float:
        return round(fmean(_case_means(compared, value).values()), 9)

    row.score = mean(_score)
    row.pass_rate = mean(lambda record: record.outcome == "passed")
    row.seconds_per_trial = mean(lambda record: record.attempts[-1].agent_seconds)
    # Faults and the judge are left out: they are not what using the model costs.
    used = Usage.total(record.attempts[-1].usage for record in compared)
    cost = None if used.cost is None else mean(lambda record: record.attempts[-1].usage.cost or 0)
    row.cost_per_trial = Usage(cost=cost, cost_basis=used.cost_basis)
    row.cache_hit_rate = used.cached_tokens / used.input_tokens if used.input_tokens else None
    return row


def _setting(records: Sequence[Record]) -> list[str]:
    places = {
        f"OpenClaw {where.openclaw_version} "
        + (f"in {where.image} ({where.image_digest:.19})" if where.image else "as a local process")
        for record in records
        if record.grade and (where := record.environment)
    }
    judges = {f"judged by {r.judging.model}" for r in records if r.judging and r.judging.model}
    return [*sorted(places), *sorted(judges)]


def _coverage_notes(scored_by_any: set[str], common: set[str]) -> Iterator[str]:
    if scored_by_any and not common:
        yield "Not ranked: no case was scored for every model."
    elif dropped := sorted(scored_by_any - common):
        more = ", ..." if len(dropped) > _CASES_NAMED else ""
        yield (
            f"Ranked on the {counted(len(common), 'case')} scored for every model. "
            f"Left out: {', '.join(dropped[:_CASES_NAMED])}{more}."
        )


def _run_notes(records: Sequence[Record]) -> Iterator[str]:
    scored = [record for record in records if record.grade]
    live = [r.environment for r in scored if r.contestant.is_live and r.environment]
    if any(not where.confined for where in live):
        yield "Unconfined: a local agent can read this machine, the checks and the key included."
    if any(where.isolation == "reuse" for where in live):
        yield "Sandboxes were reused, so a model could find traces of earlier trials."
    if count := sum(bool(r.judging and r.judging.left_out) for r in scored):
        yield f"Judging was left out of {counted(count, 'scripted trial')}: no judge was named."
    if count := sum(bool(r.grade and any(v.cuts for v in r.grade.verdicts)) for r in scored):
        yield f"The judge saw cut evidence in {counted(count, 'trial')}; their records say where."
    if count := sum(bool(record.reused_from) for record in scored):
        yield f"{counted(count, 'trial')} reused from earlier runs."
    reasons = Counter(one_line(r.reason or "", 160) for r in records if r.outcome == "skipped")
    for reason, count in reasons.most_common(_CASES_NAMED):
        yield f"{counted(count, 'trial')} skipped: {reason}"


def _contestant_notes(label: str, records: Sequence[Record]) -> Iterator[str]:
    scored = [record for record in records if record.grade]
    served = {one for record in scored for one in record.attempts[-1].served}
    asked = {
        _bare(name)
        for record in scored
        for name in (record.contestant.model, record.contestant.canonical_model)
        if name
    }
    if others := sorted(
        {one.model for one in served if one.model and _bare(one.model) not in asked}
    ):
        yield f"{label}: another model than was asked for answered: {one_line(', '.join(others))}."
    if len(providers := sorted({one.provider for one in served if one.provider})) > 1:
        yield (
            f"{label}: served by a mixture of providers ({one_line(', '.join(providers))}). "
            "`routing` in a contestants file pins one."
        )
    for limit, count in sorted(Counter(r.stopped for r in scored if r.stopped).items()):
        yield f"{label}: {counted(count, 'trial')} stopped by the {limit} limit."


def _bare(model: str) -> str:
    """A model's name without its author, its routing variants or a date."""
    name = re.sub(r"(:(free|batch|nitro|floor|exacto|online|latest))+$", "", model.lower())
    return re.sub(r"-20\d\d-?\d\d-?\d\d$", "", name.rpartition("/")[2])
