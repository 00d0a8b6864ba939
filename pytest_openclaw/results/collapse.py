"""One case that broke outright, which the noise of the other cases can hide from their mean."""

import math
from collections.abc import Sequence

from pytest_openclaw.results.difference import Difference, compare
from pytest_openclaw.results.permutation import Scores

_MOST_RISK = 0.02
"""The part of ALPHA that may be spent on this."""


def compare_arms(comparisons: Sequence[Sequence[Scores]]) -> list[Difference]:
    """As `compare`, but a case that collapsed makes an inconclusive comparison worse.

    The chance that shuffling alone makes one collapse is taken from what the means may risk. It
    does not depend on the labels, so false verdicts stay within ALPHA.
    """
    risk = sum(_chance(case) for cases in comparisons for case in _watched(cases).values())
    if risk > _MOST_RISK:
        return compare(comparisons)
    worse = {"verdict": "worse", "more_trials": None}
    return [
        test.model_copy(update=worse) if test.verdict == "inconclusive" and collapsed(own) else test
        for own, test in zip(comparisons, compare(comparisons, reserved=risk), strict=True)
    ]


def collapsed(cases: Sequence[Scores]) -> list[int]:
    """The places of those in which every trial of the candidate is under all of the control's."""
    return [at for at, case in _watched(cases).items() if max(case.candidate) < min(case.control)]


def _watched(cases: Sequence[Scores]) -> dict[int, Scores]:
    """Those with trials enough. Where only one case varies, the mean's test is already its own."""
    varying = {at: case for at, case in enumerate(cases) if len({*case[0], *case[1]}) > 1}
    watched = {at: case for at, case in varying.items() if _chance(case) <= _MOST_RISK}
    return watched if len(varying) > 1 else {}


def _chance(case: Scores) -> float:
    """That a shuffle of these scores is a collapse. None is, if a tie lies across the divide."""
    pooled, size = sorted([*case.candidate, *case.control]), len(case.candidate)
    return 1 / math.comb(len(pooled), size) if pooled[size - 1] < pooled[size] else 0
