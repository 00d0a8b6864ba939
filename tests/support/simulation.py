"""Made-up results of a model whose true mean is known."""

import random
from functools import cache

from pytest_openclaw.results.estimators import interval_of_mean

CASES = 20
MEANS = [0.02, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 0.98]
SPREADS = ["alike", "varied", "all or nothing"]


def passes(luck, mean, spread, trials):
    """In each case."""

    def chance():
        if spread == "varied":
            return luck.betavariate(2 * mean, 2 * (1 - mean))
        return mean if spread == "alike" else luck.random() < mean

    return [sum(luck.random() < p for _ in range(trials)) for p in (chance() for _ in range(CASES))]


@cache
def _interval(mean):
    return interval_of_mean(mean, [1] * CASES)


def our_interval(means):
    return _interval(round(sum(means) / CASES, 9))


def coverage(interval, mean, spread, trials, rounds):
    luck = random.Random(9)
    found = (
        interval([won / trials for won in passes(luck, mean, spread, trials)])
        for _ in range(rounds)
    )
    return sum(low <= mean <= high for low, high in found) / rounds
