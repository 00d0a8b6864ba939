"""A contestant's scored trials by case, and means in which each case has its weight."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from pytest_openclaw.results.estimators import (
    FINAL_TRIALS,
    Interval,
    chance_of_only,
    interval_of_mean,
)
from pytest_openclaw.results.record import CaseInfo, SuiteInfo
from pytest_openclaw.results.summary import Summary

Trials = Sequence[Summary]


def mean_score(trials: Trials) -> float:
    return round(fmean(one.score for one in trials), 9)


def all_pass(trials: Trials, k: int = FINAL_TRIALS) -> float:
    return chance_of_only(sum(one.outcome == "passed" for one in trials), len(trials), k)


def any_pass(trials: Trials, k: int = FINAL_TRIALS) -> float:
    return 1 - chance_of_only(sum(one.outcome == "failed" for one in trials), len(trials), k)


FINAL_PARTS: tuple[Callable[[Trials], float], ...] = (mean_score, all_pass, any_pass)


class Tally:
    """Cases weigh alike, however many of their trials were scored, or as their suite says."""

    def __init__(self, scored: Iterable[Summary], suite: SuiteInfo | None = None) -> None:
        found = defaultdict(list)
        for one in scored:
            found[one.case.id].append(one)
        self.suite = suite
        self.cases: dict[str, Trials] = dict(sorted(found.items()))
        shares = _shares(suite, [own[0].case for own in self.cases.values()])
        self.covered = math.fsum(shares)
        """Of a suite's domains: the weight of those that have a case here."""
        self.weights = [share / self.covered if self.covered else 0 for share in shares]

    def shared_with(self, other: "Tally") -> "Tally":
        """Its trials of the cases that both have."""
        if self.cases.keys() <= other.cases.keys():
            return self
        shared = (own for case, own in self.cases.items() if case in other.cases)
        return Tally((one for own in shared for one in own), self.suite)

    @property
    def fewest_trials(self) -> int:
        return min(map(len, self.cases.values()), default=0)

    def values(self, value: Callable[[Trials], float]) -> list[float]:
        return [value(own) for own in self.cases.values()]

    def mean(self, value: Callable[[Trials], float]) -> float:
        pairs = zip(self.weights, self.values(value), strict=True)
        return round(math.fsum(weight * one for weight, one in pairs), 12)

    def mean_of_trials(self, value: Callable[[Summary], float]) -> float:
        """Every case weighs alike in this one, as it does in what a run costs."""
        return round(fmean(self.values(lambda own: fmean(map(value, own)))), 9)

    def interval(self, mean: float) -> Interval:
        return interval_of_mean(mean, self.weights) if self.covered else (0, 1)


def _shares(suite: SuiteInfo | None, cases: Sequence[CaseInfo]) -> list[float]:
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
