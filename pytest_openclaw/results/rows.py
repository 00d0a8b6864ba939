"""A contestant's row on a board: its trials, its figures and its rank."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from itertools import combinations
from operator import attrgetter
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.core.formulas import evaluate
from pytest_openclaw.core.record import CaseInfo, ContestantInfo, Manifest, SuiteInfo
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.results.estimators import (
    FINAL_TRIALS,
    Interval,
    chance_of_only,
    final_score,
    interval_of_final_score,
    interval_of_mean,
    paired_p_value,
    percentile,
)
from pytest_openclaw.results.reruns import SECOND_TRY, Reruns, second_tries
from pytest_openclaw.results.setups import find_outliers
from pytest_openclaw.results.significance import ALPHA, holm
from pytest_openclaw.results.summary import RecordSummary, Trials, grouped

Order = Literal["score", "final-score"]

_MOST_K = 10
"""The largest k that pass@k and pass^k are given for."""
_TIE = 1e-7
"""Stored scores are rounded, so equal means can differ in their last digit."""
_STEP = 1e-4

_Shares = list[list[float]]
"""For each mean that the order rests on, every case's share of it."""


@dataclass
class ContestantTrials:
    """One row's trials: those of a contestant that are ranked, or are apart for one reason."""

    contestant: ContestantInfo
    trials: list[RecordSummary]
    planned: int
    apart: str | None = None
    """Why they are not ranked."""

    @cached_property
    def scored(self) -> list[RecordSummary]:
        return [one for one in self.trials if one.is_scored]

    @cached_property
    def cases(self) -> set[str]:
        return {one.case.id for one in self.scored}


def split_into_rows(manifest: Manifest, trials: Trials, reruns: Reruns) -> list[ContestantTrials]:
    """For each contestant, the trials that can be ranked, and then those that are listed apart."""
    reasons = {id(one): SECOND_TRY for one in second_tries(trials, reruns)}
    first_tries = (one for one in trials if id(one) not in reasons)
    # A contestant that is never ranked has only its own runs to agree with.
    groups = grouped(first_tries, lambda one: never_ranked(one.contestant) and one.contestant.label)
    reasons |= {id(one): why for own in groups.values() for one, why in find_outliers(own)}
    by_label = grouped(trials, attrgetter("contestant.label"))
    planned = Counter(slot.contestant for slot in manifest.planned.values())
    return [
        part
        for label, who in manifest.contestants.items()
        for part in _split(who, by_label.get(label, []), planned[label], reasons)
    ]


def never_ranked(who: ContestantInfo) -> str | None:
    """Why this contestant has no rank whatever its trials are, or None if it can have one."""
    if not who.is_live:
        return who.kind
    return "an arm of an A/B test" if who.arm else None


def _split(
    who: ContestantInfo, trials: list[RecordSummary], planned: int, reasons: dict[int, str]
) -> Iterator[ContestantTrials]:
    """By the reason for being apart. `reasons` is by the `id()` of a trial."""
    of_run = defaultdict(set)
    for one in (one for one in trials if one.is_scored):
        of_run[one.run].add(reasons.get(id(one)))
    by_reason: dict[str | None, list[RecordSummary]] = defaultdict(list)
    for one in trials:
        # A trial with no score goes where all the rest of its run went, unless it leaves a gap.
        rest = of_run[one.run]
        follows = not one.is_scored and len(rest) == 1 and SECOND_TRY not in rest
        by_reason[next(iter(rest)) if follows else reasons.get(id(one))].append(one)
    unrecorded = planned - len(trials)
    for reason in sorted(by_reason, key=lambda why: (why == SECOND_TRY, bool(why))) or [None]:
        own = by_reason[reason]
        unscored = None if any(one.is_scored for one in own) else "none of its trials was scored"
        apart = reason or never_ranked(who) or unscored
        yield ContestantTrials(who, own, len(own) + unrecorded, apart)
        unrecorded = 0


def mean_score(trials: Trials) -> float:
    return round(fmean(one.score for one in trials), 9)


def all_pass(trials: Trials, k: int = FINAL_TRIALS) -> float:
    return chance_of_only(sum(one.outcome == "passed" for one in trials), len(trials), k)


def any_pass(trials: Trials, k: int = FINAL_TRIALS) -> float:
    return 1 - chance_of_only(sum(one.outcome == "failed" for one in trials), len(trials), k)


_FINAL_PARTS: tuple[Callable[[Trials], float], ...] = (mean_score, all_pass, any_pass)


class CaseScores:
    """Scored trials by case, and means over the cases.

    Cases weigh alike, however many of their trials were scored, or as their suite says.
    """

    def __init__(self, scored: Iterable[RecordSummary], suite: SuiteInfo | None = None) -> None:
        self.suite = suite
        self.cases: dict[str, Trials] = dict(sorted(grouped(scored, attrgetter("case.id")).items()))
        shares = _weights(suite, [own[0].case for own in self.cases.values()])
        self.covered = math.fsum(shares)
        """Of a suite's domains: the weight of those that have a case here."""
        self.weights = [share / self.covered if self.covered else 0 for share in shares]

    def shared_with(self, other: "CaseScores") -> "CaseScores":
        """Its trials of the cases that both have."""
        if self.cases.keys() <= other.cases.keys():
            return self
        shared = (own for case, own in self.cases.items() if case in other.cases)
        return CaseScores((one for own in shared for one in own), self.suite)

    @property
    def fewest_trials(self) -> int:
        return min(map(len, self.cases.values()), default=0)

    def values(self, value: Callable[[Trials], float]) -> list[float]:
        return [value(own) for own in self.cases.values()]

    def mean(self, value: Callable[[Trials], float]) -> float:
        pairs = zip(self.weights, self.values(value), strict=True)
        return round(math.fsum(weight * one for weight, one in pairs), 12)

    def mean_figure(self, name: str) -> float:
        """Of the grades' `figures`. A grade that lacks it, as after a crash, counts as 0."""
        return self.mean(lambda own: fmean(dict(one.figures).get(name, 0) for one in own))

    def mean_of_trials(self, value: Callable[[RecordSummary], float]) -> float:
        """Every case weighs alike in this one, as it does in what a run costs."""
        return round(fmean(self.values(lambda own: fmean(map(value, own)))), 9)

    @cached_property
    def score(self) -> float:
        return round(self.mean(mean_score), 9)

    def interval(self) -> Interval:
        return interval_of_mean(self.score, self.weights) if self.covered else (0, 1)


def _weights(suite: SuiteInfo | None, cases: Sequence[CaseInfo]) -> list[float]:
    if not (suite and suite.domain_weights):
        return [case.weight if suite else 1 for case in cases]
    totals: dict[str | None, float] = defaultdict(float)
    for case in cases:
        totals[case.domain] += case.weight
    return [
        suite.domain_weights.get(case.domain or "", 0)
        * (case.weight and case.weight / totals[case.domain])
        for case in cases
    ]


class SuiteScore(BaseModel):
    """A contestant's figures on an imported suite, weighted as that suite weighs its cases."""

    score: float
    """Over the domains that were covered."""
    overall: float | None = None
    """For a suite with weights for its domains: those that were not planned count as 0."""
    final_score: float | None = None
    """From 0 to 100. It needs three scored trials of every case."""
    metrics: dict[str, float] = {}
    """The suite's own, by its formulas."""


def suite_score(suite: SuiteInfo, scored: Sequence[RecordSummary], planned: int) -> SuiteScore:
    """`planned` counts cases. Upstream's own figures are given only when none is missing."""
    scores = CaseScores(scored, suite)
    score = scores.mean(mean_score)
    figures = SuiteScore(score=round(score, 9))
    if len(scores.cases) < max(planned, suite.cases):
        return figures
    if suite.domain_weights:
        figures.overall = round(score * scores.covered, 9)
    if suite.has_final_score and scores.fewest_trials >= FINAL_TRIALS:
        figures.final_score = round(final_score(*map(scores.mean, _FINAL_PARTS)), 9)
    values = {name: evaluate(one, scores.mean_figure) for name, one in suite.metrics.items()}
    figures.metrics = {name: round(one, 9) for name, one in values.items() if math.isfinite(one)}
    return figures


class GroupScore(BaseModel):
    """The score on some of the cases or trials."""

    score: float
    interval: Interval
    cases: int


class TrendPoint(GroupScore):
    """The score in one run."""

    run: str
    started_at: datetime | None


class BoardRow(BaseModel):
    """A contestant's figures on a board.

    Means weigh every case alike, however many of its trials were scored. When all its cases are of
    one imported suite, the score has that suite's weights.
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
    """Scored trials, by what stopped them early."""
    flaky: list[str] = []
    case_scores: dict[str, float]
    domains: dict[str, GroupScore] = {}
    tags: dict[str, GroupScore] = {}
    suites: dict[str, SuiteScore] = {}
    trend: list[TrendPoint] = []
    """By the run in which the agent ran, the earliest first."""


def suite_of(trials: Iterable[RecordSummary], manifest: Manifest) -> SuiteInfo | None:
    """The imported suite that all of them belong to."""
    suites = {one.case.suite for one in trials}
    return manifest.suites.get(suites.pop() or "") if len(suites) == 1 else None


def make_row(who: ContestantTrials, scores: CaseScores, manifest: Manifest) -> BoardRow:
    """`scores` holds the cases on which it is compared."""
    scored = CaseScores(who.scored).cases
    row = BoardRow(
        contestant=next((one.contestant for one in who.scored), who.contestant),
        apart=who.apart,
        cases=len(scores.cases),
        scored=len(who.scored),
        errors=sum(one.outcome == "error" for one in who.trials),
        planned=who.planned,
        usage=Usage.total(one.usage for one in who.trials),
        stopped=dict(sorted(Counter(str(t.stopped) for t in who.scored if t.stopped).items())),
        flaky=[case for case, own in scored.items() if len({one.outcome for one in own}) > 1],
        case_scores={case: mean_score(own) for case, own in scored.items()},
    )
    if compared := [one for own in scores.cases.values() for one in own]:
        _add_scores(row, scores)
        _add_costs(row, scores, compared)
        _add_groups(row, compared, scores.suite, manifest)
    return row


def _add_scores(row: BoardRow, scores: CaseScores) -> None:
    row.score, row.interval = scores.score, scores.interval()
    row.pass_rate = scores.mean_of_trials(lambda one: one.outcome == "passed")
    for k in range(1, min(scores.fewest_trials, _MOST_K) + 1):
        row.pass_any[k] = round(scores.mean(partial(any_pass, k=k)), 9)
        row.pass_all[k] = round(scores.mean(partial(all_pass, k=k)), 9)
    if scores.fewest_trials >= FINAL_TRIALS and scores.covered:
        means = list(map(scores.mean, _FINAL_PARTS))
        row.final_score = round(final_score(*means), 9)
        row.final_interval = interval_of_final_score(means, scores.weights)


def cost_per_trial(scores: CaseScores) -> Usage:
    used = Usage.total(one.last_usage for own in scores.cases.values() for one in own)
    cost = None if used.cost is None else scores.mean_of_trials(lambda t: t.last_usage.cost or 0)
    return Usage(cost=cost, cost_basis=used.cost_basis)


def _add_costs(row: BoardRow, scores: CaseScores, compared: list[RecordSummary]) -> None:
    """Faults and the judge are left out: they are not what using the model costs."""
    mean, seconds = scores.mean_of_trials, [one.seconds for one in compared]
    row.seconds_per_trial = mean(lambda one: one.seconds)
    row.median_seconds, row.p95_seconds = (round(percentile(seconds, at), 3) for at in (0.5, 0.95))
    row.tokens_per_trial = mean(lambda t: t.last_usage.input_tokens + t.last_usage.output_tokens)
    row.cost_per_trial = each = cost_per_trial(scores)
    if row.pass_rate:
        per_pass = each.cost and round(each.cost / row.pass_rate, 9)
        row.cost_per_pass = Usage(cost=per_pass, cost_basis=each.cost_basis)
    used = Usage.total(one.last_usage for one in compared)
    row.cache_hit_rate = used.cached_tokens / used.input_tokens if used.input_tokens else None


def _add_groups(
    row: BoardRow, compared: list[RecordSummary], weights: SuiteInfo | None, manifest: Manifest
) -> None:
    def part(trials: list[RecordSummary]) -> GroupScore:
        scores = CaseScores(trials, weights)
        return GroupScore(score=scores.score, interval=scores.interval(), cases=len(scores.cases))

    def by(
        names: Callable[[RecordSummary], Iterable[str | None]],
    ) -> dict[str, list[RecordSummary]]:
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
        row.trend.append(TrendPoint(**dict(part(own)), run=run, started_at=began))
    sizes = Counter(case.suite for case in manifest.cases.values())
    for name, own in by(lambda one: [one.case.suite]).items():
        if suite := manifest.suites.get(name):
            row.suites[name] = suite_score(suite, own, sizes[name])


def rank(rows: Sequence[BoardRow], all_scores: Sequence[CaseScores], order: Order) -> None:
    """Set each row's rank, and the range of ranks that the cases cannot tell apart.

    A lead is tested on the cases that both have, so a missing case separates nobody.
    """
    figures = [(row.score if order == "score" else row.final_score) or 0 for row in rows]
    whole = [_case_shares(scores, order) for scores in all_scores]

    def parts(own: int, other: int) -> _Shares:
        shared = all_scores[own].shared_with(all_scores[other])
        return whole[own] if shared is all_scores[own] else _case_shares(shared, order)

    pairs = [
        (one, other) if figures[one] >= figures[other] else (other, one)
        for one, other in combinations(range(len(rows)), 2)
    ]
    p_values = holm([_p_of_lead(parts(one, other), parts(other, one)) for one, other in pairs])
    shown = [
        (ahead, behind)
        for (ahead, behind), p in zip(pairs, p_values, strict=True)
        if p < ALPHA and figures[ahead] > figures[behind] + _TIE
    ]
    for index, row in enumerate(rows):
        row.rank = 1 + sum(other > figures[index] + _TIE for other in figures)
        above, below = (sum(pair[side] == index for pair in shown) for side in (1, 0))
        row.rank_range = 1 + above, len(rows) - below


def _case_shares(scores: CaseScores, order: Order) -> _Shares:
    return [
        [weight * value for weight, value in zip(scores.weights, scores.values(part), strict=True)]
        for part in ([mean_score] if order == "score" else _FINAL_PARTS)
    ]


def _p_of_lead(ahead: _Shares, behind: _Shares) -> float:
    slopes = _slopes(ahead, behind) if len(ahead) > 1 else [1]
    by_part = [
        [slope * (one - other) for one, other in zip(ours, theirs, strict=True)]
        for slope, ours, theirs in zip(slopes, ahead, behind, strict=True)
    ]
    differences = [math.fsum(case) for case in zip(*by_part, strict=True)]
    return paired_p_value(differences) if math.fsum(differences) > 0 else 1


def _slopes(ahead: _Shares, behind: _Shares) -> list[float]:
    """FinalScore's, midway between the two: swapping a case's trials does not move that point."""
    edge = 0.5 / (len(ahead[0]) + 1)  # At 0 and 1 the roots have no slope.
    middle = [
        min(max(math.fsum([*ours, *theirs]) / 2, edge), 1 - edge - _STEP)
        for ours, theirs in zip(ahead, behind, strict=True)
    ]
    rises = [
        final_score(*(mean + _STEP * (index == moved) for index, mean in enumerate(middle)))
        - final_score(*middle)
        for moved in range(len(middle))
    ]
    return [rise / math.fsum(rises) for rise in rises]
