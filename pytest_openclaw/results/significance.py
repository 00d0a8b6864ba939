"""Whether a candidate is worse than a control: the comparison behind A/B, `compare` and gates.

There are two families of permutation tests: of each comparison's mean, and of each case alone for
a fall, which the noise of the other cases can hide from the mean. Holm's correction is made within
a family and Bonferroni's between the two. Both follow Tarone: a test is not counted against a
result that no shuffle of its own scores could match.
"""

import math
import random
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from statistics import NormalDist, fmean
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

ALPHA = 0.05
"""The chance of any false verdict among all the comparisons that are made together."""
_Z_POWER = NormalDist().inv_cdf(0.8)
_TIE = 1e-7
DRAWS = 19_999
_MAX_STEPS = 200_000
"""For one step of the exact count. Past that, labels are drawn at random."""
_UNITS = 720_720 * 1000
"""In a score of 1. Sums of integers tie exactly, and every number up to 16 divides this one."""

Direction = Literal["better", "worse", "inconclusive"]
_Chances = dict[int, float]
"""The chance of each sum."""


class Scores(NamedTuple):
    """The two sides' scores on one case, from 0 to 1. Neither side is empty."""

    candidate: Sequence[float]
    control: Sequence[float]


class Difference(BaseModel):
    """The result of comparing a candidate with a control."""

    verdict: Direction
    difference: float
    """Candidate less control. Every case weighs alike."""
    interval: tuple[float, float] | None = None
    """Holds 0 just when the p-value gives no verdict. None if one-sided, or without noise."""
    p_value: float | None = None
    """Of the mean, corrected for all the other tests."""
    method: Literal["exact", "sampled", "deterministic"]
    more_trials: int | None = None
    """Of each case on each side, to show a difference of this size four times in five."""
    could_miss: float | None = None
    """The fall in the mean that would be caught four times in five. None if it is worse."""
    could_miss_one_case: bool = False
    """Whether the trials are too few to be sure of catching one case that always fails."""
    fallen: list[int] = Field(default=[], exclude=True)
    """The places of the cases that are worse taken alone."""


class PValue(NamedTuple):
    """A p-value, and whether it was counted over all shuffles or estimated from a sample."""

    value: float
    is_exact: bool


class _CaseOutcomes(NamedTuple):
    """Both sides' scores on one case, as weighted integers.

    The statistic rises with the sum of the `size` values that are labelled candidate.
    """

    values: list[int]
    size: int


class _Result(NamedTuple):
    """The result of one test. The lower is the more extreme: of equal p-values, the larger fall."""

    p: float
    difference: float = 0


class _Test(NamedTuple):
    """One test's result, with the most extreme one that it could have had."""

    seen: _Result
    lowest: _Result
    """Over all shuffles, so it does not depend on which side had which score."""


def compare(
    comparisons: Sequence[Sequence[Scores]], *, one_sided: bool = False
) -> list[Difference]:
    """Each comparison is its cases' scores. Give together all that one decision rests on.

    A gate asks only whether it is worse, and so is `one_sided`.
    """
    means = [p_value(cases, one_sided=one_sided) for cases in comparisons]
    mean_tests = [
        _Test(_Result(mean.value), _Result(smallest_p_value(cases, one_sided=one_sided)))
        for mean, cases in zip(means, comparisons, strict=True)
    ]
    varying = [[at for at, case in enumerate(cases) if _varies(case)] for cases in comparisons]
    # Where only one case varies, the test of the mean is already that case's own.
    case_tests = {
        (number, at): _case_test(comparisons[number][at])
        for number, places in enumerate(varying)
        for at in (places if len(places) > 1 else ())
    }
    of_means, of_cases = _corrected([mean_tests, list(case_tests.values())])
    shown = [key for key, p in zip(case_tests, of_cases, strict=True) if p <= ALPHA]
    results = []
    for number, (cases, mean, p) in enumerate(zip(comparisons, means, of_means, strict=True)):
        difference = _mean_difference(cases)
        of_mean = _direction(difference) if p <= ALPHA else "inconclusive"
        fallen = [at for own, at in shown if own == number]
        if of_mean == "worse" and len(varying[number]) == 1:
            fallen = varying[number]
        found = Difference(
            verdict="worse" if fallen else of_mean,
            difference=difference,
            p_value=p,
            method="exact" if mean.is_exact else "sampled",
            fallen=fallen,
        )
        if not one_sided:
            decided = None if of_mean == "inconclusive" else p
            found.interval = _interval(cases, ALPHA / len(comparisons), decided)
        if found.verdict == "inconclusive":
            z = _z_needed(cases, len(comparisons), one_sided)
            found.more_trials = None if one_sided and difference > 0 else _more_trials(cases, z)
            found.could_miss = _smallest_fall(cases, z)
            found.could_miss_one_case = _could_miss_one_case(cases, list(case_tests.values()))
        results.append(found)
    return results


def decide(
    comparisons: Sequence[tuple[Sequence[Scores], bool]], *, one_sided: bool = False
) -> list[Difference]:
    """As `compare`, for comparisons that each come with whether they have noise."""
    noisy = iter(compare([cases for cases, noise in comparisons if noise], one_sided=one_sided))
    return [next(noisy) if noise else compare_without_noise(cases) for cases, noise in comparisons]


def compare_without_noise(cases: Sequence[Scores]) -> Difference:
    """For what gives the same score every time. No gain elsewhere excuses a case that fell."""
    moves = [_direction(_mean_difference([case])) for case in cases]
    return Difference(
        verdict="worse" if "worse" in moves else "better" if "better" in moves else "inconclusive",
        difference=_mean_difference(cases),
        method="deterministic",
        fallen=[at for at, move in enumerate(moves) if move == "worse"],
    )


def trials_disagree(cases: Sequence[Scores]) -> bool:
    return any(len(set(side)) > 1 for case in cases for side in case)


def holm(p_values: Sequence[float]) -> list[float]:
    return _holm([_Test(_Result(p), _Result(0)) for p in p_values])


def can_decide(
    sizes: Sequence[tuple[int, int]], comparisons: int = 1, *, one_sided: bool = False
) -> bool:
    """Whether any scores at all could give a verdict, with these numbers of trials in each case."""
    shuffles = math.prod(math.comb(one + other, one) for one, other in sizes)
    return rounded((1 if one_sided else 2) * comparisons / shuffles) <= ALPHA


def fewest_trials(cases: int, comparisons: int = 1, *, one_sided: bool = False) -> int:
    trials = 1
    while not can_decide([(trials, trials)] * max(cases, 1), comparisons, one_sided=one_sided):
        trials += 1
    return trials


def describe_limits(found: Difference, noun: str) -> str:
    """What a result that is not worse leaves open. `noun` is the word for a case."""
    assert found.could_miss
    size = f"up to {found.could_miss:.2f}" if found.could_miss < 1 else "any size"
    alone = f", or one {noun} that broke outright" if found.could_miss_one_case else ""
    return f"It could have missed a drop in the score of {size}{alone}."


def _varies(case: Scores) -> bool:
    return len({*case.candidate, *case.control}) > 1


def _case_test(case: Scores) -> _Test:
    pooled, size = sorted([*case.candidate, *case.control]), len(case.candidate)
    difference = _mean_difference([case])
    p = p_value([case], one_sided=True).value if difference < 0 else 1
    lowest = _mean_difference([Scores(pooled[:size], pooled[size:])])
    return _Test(_Result(p, difference), _Result(smallest_p_value([case], one_sided=True), lowest))


def _holm(tests: Sequence[_Test]) -> list[float]:
    corrected, highest = [1.0] * len(tests), 0.0
    order = sorted(range(len(tests)), key=lambda index: tests[index].seen)
    for rank, index in enumerate(order):
        seen = tests[index].seen
        rivals = sum(tests[later].lowest <= seen for later in order[rank + 1 :])
        corrected[index] = highest = max(highest, rounded((1 + rivals) * seen.p))
        if highest == 1:
            break
    return corrected


def _corrected(families: Sequence[Sequence[_Test]]) -> list[list[float]]:
    """Each test's p-value, corrected for all the others."""

    def lowest(tests: Sequence[_Test]) -> float:
        first = min(test.lowest for test in tests)
        return rounded(first.p * sum(test.lowest == first for test in tests))

    floors = [floor for tests in families if tests and (floor := lowest(tests)) <= ALPHA]
    return [
        [rounded(p * max(sum(floor <= p for floor in floors), 1)) for p in _holm(tests)]
        for tests in families
    ]


def _chance_of_breaking(case: Scores) -> float:
    """The p-value of a case with as many trials that went from always passing to never."""
    return rounded(1 / math.comb(len(case.candidate) + len(case.control), len(case.control)))


def _could_miss_one_case(cases: Sequence[Scores], others: Sequence[_Test]) -> bool:
    broken = _Result(max(map(_chance_of_breaking, cases)), -1)
    return 2 * broken.p * (1 + sum(test.lowest <= broken for test in others)) > ALPHA


def _z_needed(cases: Sequence[Scores], comparisons: int, one_sided: bool) -> float:
    """The standard errors that a difference must span to be shown four times in five."""
    is_shared = len(cases) > 1 and min(map(_chance_of_breaking, cases)) < ALPHA
    return _z(ALPHA * (2 if one_sided else 1) / comparisons / (2 if is_shared else 1)) + _Z_POWER


def _smallest_fall(cases: Sequence[Scores], z: float) -> float:
    """Solves fall = z * sqrt(variance + fall * added), as passes that turn to failures add noise.

    They add none beyond that of passes and failures in equal shares. What was seen to fall may
    have been missed too, so it is never less than that.
    """
    added = fmean(1 / len(side) for case in cases for side in case) / len(cases)
    half = z**2 * added / 2
    fall = half + math.sqrt(half**2 + z**2 * _variance(cases))
    noisiest = [Scores([0] * len(case.candidate), [1] * len(case.control)) for case in cases]
    fall = max(min(fall, z * math.sqrt(_variance(noisiest))), -_mean_difference(cases))
    return min(math.ceil(100 * fall) / 100, 1)


def _mean_difference(cases: Sequence[Scores]) -> float:
    mean = fmean(fmean(case.candidate) - fmean(case.control) for case in cases)
    return round(mean, 9) if abs(mean) > _TIE else 0


def _direction(difference: float) -> Direction:
    return "better" if difference > 0 else "worse" if difference < 0 else "inconclusive"


def _z(two_sided: float) -> float:
    return -NormalDist().inv_cdf(max(two_sided, 1e-300) / 2)


def _variance(cases: Sequence[Scores]) -> float:
    """Of the difference, over all the ways to shuffle the labels."""
    total = 0.0
    for candidate, control in cases:
        mean = fmean(pooled := [*candidate, *control])
        spread = math.fsum((score - mean) ** 2 for score in pooled) / (len(pooled) - 1)
        total += spread * (1 / len(candidate) + 1 / len(control))
    return total / len(cases) ** 2


def _interval(cases: Sequence[Scores], alpha: float, p: float | None) -> tuple[float, float]:
    """`p` is given when it was small enough for a verdict.

    Inverting the test would give [0, 0] when every trial passed, which a dozen trials cannot
    show. So each side gets the variance of one more trial that went the other way.
    """
    difference = _mean_difference(cases)
    unseen = sum(fmean(1 / len(case[side]) for case in cases) ** 2 for side in (0, 1))
    margin = _z(alpha) * math.sqrt(_variance(cases) + unseen / len(cases) ** 2)
    size = abs(difference)
    near, far = size - margin, min(size + margin, 1)
    # The margin is an approximation and the test is not, so the test says on which side 0 lies.
    if p is None:
        near = min(near, 0)
    elif near <= 0:
        near = max(size * (1 - _z(ALPHA) / _z(p)), _TIE)
    near = max(near, -1)
    return (near, far) if difference >= 0 else (-far, -near or 0)


def _more_trials(cases: Sequence[Scores], z: float) -> int | None:
    if not (difference := _mean_difference(cases)):
        return None
    trials = fmean(len(side) for case in cases for side in case)
    growth = _variance(cases) * (z / difference) ** 2
    return max(math.ceil(trials * (growth - 1)), 1)


def p_value(cases: Sequence[Scores], *, one_sided: bool = False) -> PValue:
    """The permutation test, with the labels shuffled within each case.

    The statistic is the mean over cases of the difference in mean score. The p-value is the tail in
    which the candidate is worse, or twice the smaller tail. The order of the scores plays no part.
    """
    unit = math.lcm(*(len(side) for case in cases for side in case))
    pools, observed, slack = [], 0, 0
    for candidate, control in cases:
        weight = unit // len(candidate) + unit // len(control)
        values = [round(score * _UNITS) * weight for score in (*candidate, *control)]
        if len(set(values)) > 1:
            pools.append(_CaseOutcomes(sorted(values), len(candidate)))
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


def _chances_of_sums(case: _CaseOutcomes) -> _Chances | None:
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


def _draw(cases: Sequence[_CaseOutcomes], sums: Sequence[_Chances | None]) -> list[int]:
    rng = random.Random(0)
    totals = [0] * DRAWS
    for case, own in zip(cases, sums, strict=True):
        if own:
            drawn = rng.choices(list(own), list(own.values()), k=DRAWS)
        else:
            drawn = [sum(rng.sample(case.values, case.size)) for _ in range(DRAWS)]
        totals = [total + more for total, more in zip(totals, drawn, strict=True)]
    return totals
