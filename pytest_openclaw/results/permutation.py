"""The permutation test of two sets of scores, with the labels shuffled within each case.

The statistic is the mean over cases of the difference in mean score, so every case weighs alike.
"""

import math
import random
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

DRAWS = 19_999
_MAX_STEPS = 200_000
"""For one step of the exact count. Past that, labels are drawn at random."""
_UNITS = 720_720 * 1000
"""In a score of 1. Sums of integers tie exactly, and every number up to 16 divides this one."""

_Chances = dict[int, float]


class Scores(NamedTuple):
    """Of one case, from 0 to 1. Neither side is empty."""

    candidate: Sequence[float]
    control: Sequence[float]


class PValue(NamedTuple):
    value: float
    is_exact: bool


class _Case(NamedTuple):
    """The statistic rises with the sum of the `size` values that are labelled candidate."""

    values: list[int]
    size: int


def p_value(cases: Sequence[Scores], *, one_sided: bool = False) -> PValue:
    """The tail in which the candidate is worse, or twice the smaller tail.

    The same scores in any order give the same value.
    """
    unit = math.lcm(*(len(side) for case in cases for side in case))
    pools, observed, slack = [], 0, 0
    for candidate, control in cases:
        weight = unit // len(candidate) + unit // len(control)
        values = [round(score * _UNITS) * weight for score in (*candidate, *control)]
        if len(set(values)) > 1:
            pools.append(_Case(sorted(values), len(candidate)))
            observed += sum(values[: len(candidate)])
            slack += 2 * weight * len(candidate)  # What rounding can do to a tie.
    pools.sort()
    sums = [_chances_of_sums(pool) for pool in pools]
    if halves := _halves(sums):
        lower, upper = _tails(halves[0], halves[1], observed, slack)
    else:
        drawn = sorted(_draw(pools, sums))
        lower = (1 + bisect_right(drawn, observed + slack)) / (1 + DRAWS)
        upper = (1 + DRAWS - bisect_left(drawn, observed - slack)) / (1 + DRAWS)
    return PValue(rounded(lower if one_sided else 2 * min(lower, upper)), is_exact=bool(halves))


def smallest_p_value(cases: Sequence[Scores], *, one_sided: bool = False) -> float:
    """What the most extreme shuffle of these scores would give."""

    def chance_of_lowest(case: Scores, size: int) -> float:
        pooled = sorted([*case.candidate, *case.control])
        last = pooled[size - 1]
        ways = math.comb(pooled.count(last), pooled[:size].count(last))
        return ways / math.comb(len(pooled), size)

    lower = math.prod(chance_of_lowest(case, len(case.candidate)) for case in cases)
    upper = math.prod(chance_of_lowest(case, len(case.control)) for case in cases)
    return rounded(lower if one_sided else 2 * min(lower, upper))


def rounded(p: float) -> float:
    """So that chances which are equal, but were worked out in different ways, compare as equal."""
    return min(float(f"{p:.10g}"), 1)


def _chances_of_sums(case: _Case) -> _Chances | None:
    """None when there are too many different sums to list."""
    ways = {(0, 0): 1}  # By how many values are taken, and their sum.
    left, steps = len(case.values), 0
    for value, count in Counter(case.values).items():
        left -= count
        grown: dict[tuple[int, int], int] = defaultdict(int)
        for (taken, total), number in ways.items():
            wanted = case.size - taken
            for more in range(max(wanted - left, 0), min(count, wanted) + 1):
                grown[taken + more, total + more * value] += number * math.comb(count, more)
                steps += 1
            if steps > _MAX_STEPS:
                return None
        ways = grown
    every = sum(ways.values())
    return {total: number / every for (_, total), number in ways.items()}


def _halves(sums: Sequence[_Chances | None]) -> list[_Chances] | None:
    """The cases summed in two groups, which takes the square root of the work of one group."""
    halves = [{0: 1.0}, {0: 1.0}]
    for own in sums:
        halves.sort(key=len)
        if own is None or len(halves[0]) * len(own) > _MAX_STEPS:
            return None
        joined: _Chances = defaultdict(float)
        for total, chance in halves[0].items():
            for more, its_chance in own.items():
                joined[total + more] += chance * its_chance
        halves[0] = joined
    return halves


def _tails(one: _Chances, other: _Chances, observed: int, slack: int) -> tuple[float, float]:
    def at_most(sign: int) -> float:
        totals = sorted(sign * total for total in other)
        below = [0.0, *accumulate(other[sign * total] for total in totals)]
        return math.fsum(
            chance * below[bisect_right(totals, sign * (observed - total) + slack)]
            for total, chance in one.items()
        )

    return at_most(1), at_most(-1)


def _draw(cases: Sequence[_Case], sums: Sequence[_Chances | None]) -> list[int]:
    rng = random.Random(0)
    totals = [0] * DRAWS
    for case, own in zip(cases, sums, strict=True):
        if own:
            drawn = rng.choices(list(own), list(own.values()), k=DRAWS)
        else:
            drawn = [sum(rng.sample(case.values, case.size)) for _ in range(DRAWS)]
        totals = [total + more for total, more in zip(totals, drawn, strict=True)]
    return totals
