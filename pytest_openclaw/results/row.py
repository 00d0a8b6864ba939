"""One contestant's figures."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial

from pydantic import BaseModel

from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.results.estimators import (
    FINAL_TRIALS,
    Interval,
    final_score,
    interval_of_final_score,
    percentile,
)
from pytest_openclaw.results.likeness import Entrant
from pytest_openclaw.results.record import ContestantInfo, Manifest, SuiteInfo
from pytest_openclaw.results.suite_scores import SuiteScore, suite_score
from pytest_openclaw.results.summary import Summary
from pytest_openclaw.results.tally import FINAL_PARTS, Tally, all_pass, any_pass, mean_score

_MOST_K = 10


class Part(BaseModel):
    """The score on some of the cases or trials."""

    score: float
    interval: Interval
    cases: int


class Point(Part):
    run: str
    started_at: datetime | None


class Row(BaseModel):
    """Means weigh every case alike, however many of its trials were scored.

    When all its cases are of one imported suite, the score has that suite's weights.
    """

    contestant: ContestantInfo
    apart: str | None = None
    """Why it is not ranked."""
    rank: int | None = None
    rank_range: tuple[int, int] | None = None
    score: float | None = None
    interval: Interval | None = None
    final_score: float | None = None
    final_interval: Interval | None = None
    pass_rate: float | None = None
    pass_any: dict[int, float] = {}
    """pass@k, by k."""
    pass_all: dict[int, float] = {}
    """pass^k, by k."""
    seconds_per_trial: float | None = None
    median_seconds: float | None = None
    p95_seconds: float | None = None
    tokens_per_trial: float | None = None
    cost_per_trial: Usage | None = None
    """Only its cost and basis are set."""
    cost_per_pass: Usage | None = None
    cache_hit_rate: float | None = None
    cases: int
    """How many cases the means are over."""
    scored: int
    errors: int
    planned: int
    usage: Usage
    """Of all its trials and attempts, scored or not."""
    stopped: dict[str, int] = {}
    """Scored trials, by the limit that stopped them."""
    flaky: list[str] = []
    case_scores: dict[str, float]
    domains: dict[str, Part] = {}
    tags: dict[str, Part] = {}
    suites: dict[str, SuiteScore] = {}
    trend: list[Point] = []
    """By the run in which the agent ran, the earliest first."""


def suite_of(trials: Iterable[Summary], manifest: Manifest) -> SuiteInfo | None:
    """The imported suite that all of them belong to."""
    suites = {one.case.suite for one in trials}
    return manifest.suites.get(suites.pop() or "") if len(suites) == 1 else None


def make_row(entrant: Entrant, tally: Tally, manifest: Manifest) -> Row:
    """`tally` holds the cases on which it is compared."""
    scored = Tally(entrant.scored).cases
    row = Row(
        contestant=next((one.contestant for one in entrant.scored), entrant.contestant),
        apart=entrant.apart,
        cases=len(tally.cases),
        scored=len(entrant.scored),
        errors=sum(one.outcome == "error" for one in entrant.trials),
        planned=entrant.planned,
        usage=Usage.total(one.usage for one in entrant.trials),
        stopped=dict(sorted(Counter(str(t.stopped) for t in entrant.scored if t.stopped).items())),
        flaky=[case for case, own in scored.items() if len({one.outcome for one in own}) > 1],
        case_scores={case: mean_score(own) for case, own in scored.items()},
    )
    if compared := [one for own in tally.cases.values() for one in own]:
        _add_scores(row, tally)
        _add_costs(row, tally, compared)
        _add_parts(row, compared, tally.suite, manifest)
    return row


def _add_scores(row: Row, tally: Tally) -> None:
    row.score = round(tally.mean(mean_score), 9)
    row.interval = tally.interval(row.score)
    row.pass_rate = tally.mean_of_trials(lambda one: one.outcome == "passed")
    for k in range(1, min(tally.fewest_trials, _MOST_K) + 1):
        row.pass_any[k] = round(tally.mean(partial(any_pass, k=k)), 9)
        row.pass_all[k] = round(tally.mean(partial(all_pass, k=k)), 9)
    if tally.fewest_trials >= FINAL_TRIALS and tally.covered:
        means = list(map(tally.mean, FINAL_PARTS))
        row.final_score = round(final_score(*means), 9)
        row.final_interval = interval_of_final_score(means, tally.weights)


def _add_costs(row: Row, tally: Tally, compared: list[Summary]) -> None:
    """Faults and the judge are left out: they are not what using the model costs."""
    mean, seconds = tally.mean_of_trials, [one.seconds for one in compared]
    row.seconds_per_trial = mean(lambda one: one.seconds)
    row.median_seconds, row.p95_seconds = (round(percentile(seconds, at), 3) for at in (0.5, 0.95))
    row.tokens_per_trial = mean(lambda t: t.last_usage.input_tokens + t.last_usage.output_tokens)
    used = Usage.total(one.last_usage for one in compared)
    cost = None if used.cost is None else mean(lambda one: one.last_usage.cost or 0)
    row.cost_per_trial = Usage(cost=cost, cost_basis=used.cost_basis)
    if row.pass_rate:
        per_pass = cost and round(cost / row.pass_rate, 9)
        row.cost_per_pass = Usage(cost=per_pass, cost_basis=used.cost_basis)
    row.cache_hit_rate = used.cached_tokens / used.input_tokens if used.input_tokens else None


def _add_parts(
    row: Row, compared: list[Summary], weights: SuiteInfo | None, manifest: Manifest
) -> None:
    def part(trials: list[Summary]) -> Part:
        tally = Tally(trials, weights)
        score = round(tally.mean(mean_score), 9)
        return Part(score=score, interval=tally.interval(score), cases=len(tally.cases))

    def by(names: Callable[[Summary], Iterable[str | None]]) -> dict[str, list[Summary]]:
        found = defaultdict(list)
        for one in compared:
            for name in filter(None, set(names(one))):
                found[name].append(one)
        return dict(sorted(found.items()))

    row.domains = {name: part(own) for name, own in by(lambda t: [t.case.domain]).items()}
    tags = by(lambda one: [*one.case.tags, one.case.difficulty])
    row.tags = {name: part(own) for name, own in tags.items()}
    for run, own in by(lambda one: [one.ran_in]).items():
        began = min((one.started_at for one in own if one.started_at), default=None)
        row.trend.append(Point(**dict(part(own)), run=run, started_at=began))
    sizes = Counter(case.suite for case in manifest.cases.values())
    for name, own in by(lambda one: [one.case.suite]).items():
        if suite := manifest.suites.get(name):
            row.suites[name] = suite_score(suite, own, sizes[name])
