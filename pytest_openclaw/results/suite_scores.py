"""A contestant's figures on an imported suite, weighted as that suite weighs its cases."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from pydantic import BaseModel

from pytest_openclaw.results.record import CaseInfo, SuiteInfo
from pytest_openclaw.results.summary import Summary

_K = 3


class SuiteScore(BaseModel):
    score: float
    """Over the domains that were covered."""
    overall: float | None = None
    """For a suite with weights for its domains: those that were not planned count as 0."""
    final_score: float | None = None
    """From 0 to 100. It needs three scored trials of every case."""


def final_score(score: float, all_pass: float, any_pass: float) -> float:
    """`all_pass` is pass^3 and `any_pass` is pass@3."""
    steady, lucky = all_pass ** (1 / _K), 1 - max(1 - any_pass, 0) ** (1 / _K)
    return float(100 * score**0.40 * steady**0.45 * lucky**0.15)


def suite_score(suite: SuiteInfo, scored: Sequence[Summary], planned: int) -> SuiteScore:
    """`planned` counts cases. Upstream's own figures are given only when none is missing."""
    trials: dict[str, list[Summary]] = defaultdict(list)
    for one in scored:
        trials[one.case.id].append(one)
    shares = _shares(suite, [own[0].case for own in trials.values()])
    covered = math.fsum(shares.values())

    def mean(value: Callable[[list[Summary]], float]) -> float:
        total = math.fsum(shares[case] * value(own) for case, own in trials.items())
        return total / covered if covered else 0

    score = mean(lambda own: math.fsum(one.score for one in own) / len(own))
    figures = SuiteScore(score=round(score, 9))
    if len(trials) < max(planned, suite.cases):
        return figures
    if suite.domain_weights:
        figures.overall = round(score * covered, 9)
    if suite.has_final_score and all(len(own) >= _K for own in trials.values()):
        all_pass = mean(lambda own: _chance_of_only(own, "passed"))
        any_pass = 1 - mean(lambda own: _chance_of_only(own, "failed"))
        # Rounded first: a cube root would make much of a last digit.
        figures.final_score = round(final_score(score, all_pass, round(any_pass, 12)), 9)
    return figures


def _shares(suite: SuiteInfo, cases: Sequence[CaseInfo]) -> dict[str, float]:
    if not suite.domain_weights:
        return {case.id: case.weight for case in cases}
    totals: dict[str | None, float] = defaultdict(float)
    for case in cases:
        totals[case.domain] += case.weight
    return {
        case.id: suite.domain_weights.get(case.domain or "", 0)
        * (case.weight and case.weight / totals[case.domain])
        for case in cases
    }


def _chance_of_only(trials: Sequence[Summary], outcome: str) -> float:
    """Among three of them, drawn at random. Of exactly three, it is 0 or 1."""
    count = sum(one.outcome == outcome for one in trials)
    return math.comb(count, _K) / math.comb(len(trials), _K)
