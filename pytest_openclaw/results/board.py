"""The leaderboard of one run, computed from its records."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.results.board_notes import (
    contestant_notes,
    coverage_notes,
    edition_notes,
    run_notes,
    setting,
    suite_notes,
)
from pytest_openclaw.results.record import ContestantInfo, Manifest, Record
from pytest_openclaw.results.suite_scores import SuiteScore, suite_score
from pytest_openclaw.results.summary import Summary, summarise

_TIE = 1e-7
"""Stored scores are rounded, so equal means can differ in their last digit."""


class Row(BaseModel):
    """Means weigh every case alike, however many of its trials were scored.

    When all the cases are of one imported suite, the score has that suite's weights.
    """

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
    suites: dict[str, SuiteScore] = {}


class Board(BaseModel):
    format_version: Literal[1] = 1
    run: str
    started_at: datetime
    edition: str | None = None
    """The digest of the seed. Only boards of one edition can be compared."""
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
    by_label: dict[str, list[Summary]] = {label: [] for label in manifest.contestants}
    foreign = 0
    for record in summarise(records):
        if record.case.edition == manifest.edition:
            by_label[record.contestant.label].append(record)
        else:
            foreign += 1
    everything = [record for own in by_label.values() for record in own]
    live = [label for label, contestant in manifest.contestants.items() if contestant.is_live]
    covered = [cases for label in live if (cases := _scored_cases(by_label[label]))]
    common = set.intersection(*covered) if covered else set()
    planned = Counter(slot.contestant for slot in manifest.planned.values())
    rows = [
        _row(
            next((r.contestant for r in own if r.is_scored), manifest.contestants[label]),
            own,
            planned[label],
            common if common and label in live else None,
            manifest,
        )
        for label, own in by_label.items()
    ]
    ranked = {row.contestant.label: row.score for row in rows if row.contestant.is_live and common}
    for row in rows:
        if (score := ranked.get(row.contestant.label)) is not None:
            row.rank = 1 + sum((other or 0) > score + _TIE for other in ranked.values())
    rows.sort(key=lambda row: (row.rank is None, row.rank, not row.contestant.is_live))
    notes = [*coverage_notes(set().union(*covered), common), *run_notes(everything)]
    notes += edition_notes(manifest, foreign)
    notes += suite_notes(manifest, common or _scored_cases(everything))
    if covered:
        unscored = [label for label in live if not _scored_cases(by_label[label])]
        notes += [f"{label}: not ranked, as none of its trials was scored." for label in unscored]
    notes += [note for label in live for note in contestant_notes(label, by_label[label])]
    return Board(
        run=manifest.id,
        started_at=manifest.started_at,
        edition=manifest.edition,
        is_self_check=not live,
        setting=setting(everything),
        rows=rows,
        spent=Usage.total(spent.values()),
        spent_on_judge=spent.get("judge", Usage()),
        spent_before=manifest.spent_before,
        budget=manifest.budget,
        notes=[*manifest.notes, *notes],
    )


def _scored_cases(records: Iterable[Summary]) -> set[str]:
    return {record.case.id for record in records if record.is_scored}


def _case_means(records: Iterable[Summary], value: Callable[[Summary], float]) -> dict[str, float]:
    values = defaultdict(list)
    for record in records:
        values[record.case.id].append(value(record))
    return {case: round(fmean(own), 9) for case, own in sorted(values.items())}


def _score(record: Summary) -> float:
    return record.score


def _row(
    who: ContestantInfo,
    records: list[Summary],
    planned: int,
    cases: set[str] | None,
    manifest: Manifest,
) -> Row:
    scored = [record for record in records if record.is_scored]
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

    def mean(value: Callable[[Summary], float]) -> float:
        return round(fmean(_case_means(compared, value).values()), 9)

    sizes = Counter(case.suite for case in manifest.cases.values())
    for name, suite in manifest.suites.items():
        if own := [record for record in compared if record.case.suite == name]:
            row.suites[name] = suite_score(suite, own, sizes[name])
    only_suite = row.suites.get(next(iter(sizes)) or "") if len(sizes) == 1 else None
    row.score = only_suite.score if only_suite else mean(_score)
    row.pass_rate = mean(lambda record: record.outcome == "passed")
    row.seconds_per_trial = mean(lambda record: record.seconds)
    # Faults and the judge are left out: they are not what using the model costs.
    used = Usage.total(record.last_usage for record in compared)
    cost = None if used.cost is None else mean(lambda record: record.last_usage.cost or 0)
    row.cost_per_trial = Usage(cost=cost, cost_basis=used.cost_basis)
    row.cache_hit_rate = used.cached_tokens / used.input_tokens if used.input_tokens else None
    return row
