"""Simulated comparisons, for the tests and for benchmarks/verdicts.py."""

import random
from collections import Counter
from statistics import fmean

from pytest_openclaw.results.collapse import compare_arms
from pytest_openclaw.results.permutation import Scores


def pass_or_fail(rng, rate):
    return float(rng.random() < rate)


def share_of_assertions(rng, rate):
    return round(fmean(rng.random() < rate for _ in range(3)), 9)


def any_fraction(rng, rate):
    return rng.betavariate(2 * rate, 2 * (1 - rate)) if 0 < rate < 1 else rate


def simulate(candidate, control, *, runs, trials=3, score=pass_or_fail, arms=1):
    """The shares of runs with each verdict in any arm, and whose intervals all held the truth.

    `candidate` and `control` are the true mean scores of each case.
    """
    rng = random.Random(f"{candidate} {control} {trials} {arms}")
    truth = round(fmean(candidate) - fmean(control), 9)
    seen = Counter()

    def arm(rates):
        return [[score(rng, rate) for _ in range(trials)] for rate in rates]

    for _ in range(runs):
        shared = arm(control)
        results = compare_arms([list(map(Scores, arm(candidate), shared)) for _ in range(arms)])
        verdicts = {result.verdict for result in results} - {"inconclusive"}
        seen.update(verdicts)
        seen["decided"] += bool(verdicts)
        seen["covered"] += all(r.interval[0] <= truth <= r.interval[1] for r in results)
    return {name: seen[name] / runs for name in ("better", "worse", "decided", "covered")}
