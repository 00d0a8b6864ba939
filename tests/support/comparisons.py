"""Simulated comparisons, for the tests and for benchmarks/verdicts.py."""

import random
from collections import Counter
from statistics import fmean

from pytest_openclaw.results.significance import Scores, compare


def pass_or_fail(rng, rate):
    return float(rng.random() < rate)


def share_of_assertions(rng, rate):
    return round(fmean(rng.random() < rate for _ in range(3)), 9)


def any_fraction(rng, rate):
    return rng.betavariate(2 * rate, 2 * (1 - rate)) if 0 < rate < 1 else rate


def simulate(candidate, control, *, runs, trials=3, score=pass_or_fail, models=1, is_gate=False):
    """The shares of runs with each verdict for any model, and whose intervals all held the truth.

    `candidate` and `control` are the true mean scores of each case. Only the first model changes.
    In a gate each model has a stored run of its own, and in an A/B test they share one control.
    `could_miss` is the mean of what the first model's passes said that they could have missed.
    """
    rng = random.Random(f"{candidate} {control} {trials} {models}")
    rates = [candidate, *[control] * (models - 1)]
    truths = [round(fmean(own) - fmean(control), 9) for own in rates]
    seen, missed = Counter(), []

    def arm(rates):
        return [[score(rng, rate) for _ in range(trials)] for rate in rates]

    for _ in range(runs):
        shared = arm(control)
        scores = [list(map(Scores, arm(own), arm(control) if is_gate else shared)) for own in rates]
        results = compare(scores, one_sided=is_gate)
        verdicts = {result.verdict for result in results} - {"inconclusive"}
        seen.update(verdicts)
        seen["decided"] += bool(verdicts)
        seen["covered"] += all(
            is_gate or one.interval[0] <= truth <= one.interval[1]
            for one, truth in zip(results, truths, strict=True)
        )
        missed += filter(None, [results[0].could_miss])
    shares = {name: seen[name] / runs for name in ("better", "worse", "decided", "covered")}
    return shares | {"could_miss": fmean(missed) if missed else None}


def one_broken(cases, rest):
    """A candidate and a control, in which one case goes from always passing to never."""
    return [0, *[rest] * (cases - 1)], [1, *[rest] * (cases - 1)]
