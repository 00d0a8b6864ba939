"""Ranks, and the range of ranks that the cases cannot tell apart."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Literal

from pytest_openclaw.results.difference import ALPHA, holm
from pytest_openclaw.results.estimators import final_score, paired_p_value
from pytest_openclaw.results.row import Row
from pytest_openclaw.results.tally import FINAL_PARTS, Tally, mean_score

Order = Literal["score", "final-score"]

_TIE = 1e-7
"""Stored scores are rounded, so equal means can differ in their last digit."""
_STEP = 1e-4

_Parts = list[list[float]]
"""For each mean that the order rests on, every case's share of it."""


def rank(rows: Sequence[Row], tallies: Sequence[Tally], order: Order) -> None:
    """A lead is tested on the cases that both have, so a missing case separates nobody."""
    figures = [(row.score if order == "score" else row.final_score) or 0 for row in rows]
    whole = [_parts(tally, order) for tally in tallies]

    def parts(own: int, other: int) -> _Parts:
        shared = tallies[own].shared_with(tallies[other])
        return whole[own] if shared is tallies[own] else _parts(shared, order)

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


def _parts(tally: Tally, order: Order) -> _Parts:
    return [
        [weight * value for weight, value in zip(tally.weights, tally.values(part), strict=True)]
        for part in ([mean_score] if order == "score" else FINAL_PARTS)
    ]


def _p_of_lead(ahead: _Parts, behind: _Parts) -> float:
    slopes = _slopes(ahead, behind) if len(ahead) > 1 else [1]
    by_part = [
        [slope * (one - other) for one, other in zip(ours, theirs, strict=True)]
        for slope, ours, theirs in zip(slopes, ahead, behind, strict=True)
    ]
    differences = [math.fsum(case) for case in zip(*by_part, strict=True)]
    return paired_p_value(differences) if math.fsum(differences) > 0 else 1


def _slopes(ahead: _Parts, behind: _Parts) -> list[float]:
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
