"""A contestant's figures on an imported suite, weighted as that suite weighs its cases."""

from collections.abc import Sequence

from pydantic import BaseModel

from pytest_openclaw.results.estimators import FINAL_TRIALS, final_score
from pytest_openclaw.results.record import SuiteInfo
from pytest_openclaw.results.summary import Summary
from pytest_openclaw.results.tally import FINAL_PARTS, Tally, mean_score


class SuiteScore(BaseModel):
    score: float
    """Over the domains that were covered."""
    overall: float | None = None
    """For a suite with weights for its domains: those that were not planned count as 0."""
    final_score: float | None = None
    """From 0 to 100. It needs three scored trials of every case."""


def suite_score(suite: SuiteInfo, scored: Sequence[Summary], planned: int) -> SuiteScore:
    """`planned` counts cases. Upstream's own figures are given only when none is missing."""
    tally = Tally(scored, suite)
    score = tally.mean(mean_score)
    figures = SuiteScore(score=round(score, 9))
    if len(tally.cases) < max(planned, suite.cases):
        return figures
    if suite.domain_weights:
        figures.overall = round(score * tally.covered, 9)
    if suite.has_final_score and tally.fewest_trials >= FINAL_TRIALS:
        figures.final_score = round(final_score(*map(tally.mean, FINAL_PARTS)), 9)
    return figures
