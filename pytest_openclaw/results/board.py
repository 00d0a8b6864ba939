"""The leaderboard of one run, computed from its records."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.results.record import ContestantInfo, Environment, Manifest, Record
from pytest_openclaw.text import counted, one_line

_CASES_NAMED = 5
_TIE = 1e-7
"""Stored scores are rounded, so equal means can differ in their last digit."""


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
            row.rank = 1 + sum((other or 0) > score + _TIE for other in ranked.values())
    rows.sort(key=lambda row: (row.rank is None, row.rank, not row.contestant.is_live))
    notes = [*_coverage_notes(set().union(*covered), common), *_run_notes(everything)]
    if covered:
        unscored = [label for label in live if not _scored_cases(by_label[label])]
        notes += [f"{label}: not ranked, as none of its trials was scored." for label in unscored]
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
    places = {_place(r.environment) for r in records if r.grade and r.environment}
    judges = {f"judged by {r.judging.model}" for r in records if r.judging and r.judging.model}
    return [*sorted(places), *_additions(records), *sorted(judges)]


def _additions(records: Sequence[Record]) -> Iterator[str]:
    """In one phrase, since every case may have an image of its own."""
    stored = {name for r in records if r.grade and r.environment for name in r.environment.packages}
    files = {name for name in stored if name.startswith("dockerfile:")}
    names = sorted({name.partition(":")[2] for name in stored - files})
    parts = names if len(names) <= 5 else [counted(len(names), "package")]
    parts += [counted(len(files), "Dockerfile")] if files else []
    if parts:
        yield f"added where declared: {', '.join(parts)}"


def _place(where: Environment) -> str:
    name = f"OpenClaw {where.openclaw_version or '(version unknown)'}"
    if not where.image:
        return f"{name} as a local process"
    digest = f" ({where.image_digest.rpartition('@')[2]:.19})" if where.image_digest else ""
    return f"{name} in {where.image}{digest}"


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
    asked = {name for r in scored for name in (r.contestant.model, r.contestant.canonical_model)}
    answered = {one.model for one in served if one.model}
    if others := sorted(
        model for model in answered if not any(_same_model(model, name) for name in asked if name)
    ):
        yield f"{label}: another model than was asked for answered: {one_line(', '.join(others))}."
    if len(providers := sorted({one.provider for one in served if one.provider})) > 1:
        yield (
            f"{label}: served by a mixture of providers ({one_line(', '.join(providers))}). "
            "Pin one with routing in a contestants file."
        )
    if count := sum(len(record.attempts) > 1 for record in scored):
        yield f"{label}: {counted(count, 'trial')} scored only at a new attempt; records say why."
    for limit, count in sorted(Counter(r.stopped for r in scored if r.stopped).items()):
        yield f"{label}: {counted(count, 'trial')} stopped by the {limit} limit."


def _same_model(one: str, other: str) -> bool:
    """An author or a date that only one of the ids gives is no difference."""
    return all(
        not (left and right) or left == right
        for left, right in zip(_id_parts(one), _id_parts(other), strict=True)
    )


def _id_parts(model: str) -> tuple[str, str, str]:
    """A model's author, name and date, without its routing variants."""
    plain = re.sub(
        r"(:(free|batch|nitro|floor|exacto|online|latest)|@main){1,9}$", "", model.lower()
    )
    author, _, name = plain.rpartition("/")
    dated = re.search(r"-(20\d\d-?\d\d-?\d\d)$", name)
    name, date = (name[: dated.start()], dated[1].replace("-", "")) if dated else (name, "")
    # More slashes make it a server's own path to the model, which names no author.
    return "" if "/" in author else author, name or plain, date
