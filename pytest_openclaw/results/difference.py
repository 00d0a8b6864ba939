"""Whether a candidate's scores differ from a control's by more than noise, on these cases."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.results.permutation import Scores, p_value, smallest_p_value

ALPHA = 0.05
"""The chance of any false verdict among all the comparisons that are made together."""
_POWER = 0.8
_TIE = 1e-7

Direction = Literal["better", "worse", "inconclusive"]


class Difference(BaseModel):
    verdict: Direction
    difference: float
    """Candidate less control. Every case weighs alike."""
    interval: tuple[float, float] | None = None
    """Holds 0 just when the p-value gives no verdict. None where there is no noise."""
    p_value: float | None = None
    """Corrected for the other comparisons."""
    method: Literal["exact", "sampled", "deterministic"]
    more_trials: int | None = None
    """Of each case on each side, to show a difference of this size four times in five."""


def compare(comparisons: Sequence[Sequence[Scores]], reserved: float = 0) -> list[Difference]:
    """Each comparison is its cases' scores. Give together all that one decision rests on.

    `reserved` is the part of ALPHA that another test has spent.
    """
    tests = [p_value(cases) for cases in comparisons]
    corrected = holm([test.value / (1 - reserved / ALPHA) for test in tests])
    results = []
    for cases, test, p in zip(comparisons, tests, corrected, strict=True):
        difference, alpha = _mean_difference(cases), ALPHA / len(comparisons)
        verdict = _direction(difference) if p < ALPHA else "inconclusive"
        is_open = verdict == "inconclusive"
        results.append(
            Difference(
                verdict=verdict,
                difference=difference,
                interval=_interval(cases, alpha, None if is_open else p),
                p_value=p,
                method="exact" if test.is_exact else "sampled",
                more_trials=_more_trials(cases, alpha) if is_open else None,
            )
        )
    return results


def compare_without_noise(cases: Sequence[Scores]) -> Difference:
    """For what gives the same score every time. No gain elsewhere excuses a case that fell."""
    moves = {_direction(_mean_difference([case])) for case in cases}
    return Difference(
        verdict="worse" if "worse" in moves else "better" if "better" in moves else "inconclusive",
        difference=_mean_difference(cases),
        method="deterministic",
    )


def holm(p_values: Sequence[float]) -> list[float]:
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        corrected[index] = min(highest, 1)
    return corrected


def can_decide(sizes: Sequence[tuple[int, int]], comparisons: int = 1) -> bool:
    """Whether any scores at all could give a verdict, with these numbers of trials in each case."""
    return smallest_p_value(sizes) * comparisons < ALPHA


def fewest_trials(cases: int, comparisons: int = 1) -> int:
    trials = 1
    while not can_decide([(trials, trials)] * max(cases, 1), comparisons):
        trials += 1
    return trials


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
        near = size * (1 - _z(ALPHA) / _z(p))
    near = max(near, -1)
    return (near, far) if difference >= 0 else (-far, -near or 0)


def _more_trials(cases: Sequence[Scores], alpha: float) -> int | None:
    if not (difference := _mean_difference(cases)):
        return None
    trials = fmean(len(side) for case in cases for side in case)
    growth = _variance(cases) * ((_z(alpha) + NormalDist().inv_cdf(_POWER)) / difference) ** 2
    return max(math.ceil(trials * (growth - 1)), 1)
