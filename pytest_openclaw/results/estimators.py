"""The board's estimators. Cases are taken as independent, and the trials of one case are not."""

import math
from collections.abc import Sequence

from pytest_openclaw.results.significance import Scores, p_value

Interval = tuple[float, float]

FINAL_TRIALS = 3
_TAIL = 0.025
_POWERS = (0.40, 0.45, 0.15)
_MOST_FLIPPED = 20
_TINY = 1e-300


def interval_of_mean(mean: float, weights: Sequence[float]) -> Interval:
    """95%, for a weighted mean of values from 0 to 1: Clopper and Pearson's, on their sum.

    No such values vary more than zeros and ones do, so it errs on the wide side. A t interval
    would shrink to nothing when every case is passed. Unequal weights count as fewer cases (Kish).
    """
    cases = math.fsum(weights) ** 2 / math.fsum(weight**2 for weight in weights)
    won, lost = mean * cases, (1 - mean) * cases
    low = quantile(_TAIL, won, lost + 1) if won > 0 else 0
    high = quantile(1 - _TAIL, won + 1, lost) if lost > 0 else 1
    return round(low, 9), round(high, 9)


def chance_of_only(count: int, trials: int, k: int) -> float:
    """That `k` of the trials, drawn at random, are all among `count` of them.

    Of the passes, that is pass^k without bias; 1 less that of the failures is pass@k (Chen et
    al., 2021).
    """
    return math.comb(count, k) / math.comb(trials, k)


def percentile(values: Sequence[float], share: float) -> float:
    """Between the two nearest values, in a straight line."""
    ordered, place = sorted(values), share * (len(values) - 1)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return below + (above - below) * (place % 1)


def final_score(score: float, all_pass: float, any_pass: float) -> float:
    """`all_pass` is pass^3 and `any_pass` is pass@3."""
    # Rounded first: a cube root would make much of a last digit.
    lucky = 1 - max(1 - round(any_pass, 12), 0) ** (1 / FINAL_TRIALS)
    parts = score, all_pass ** (1 / FINAL_TRIALS), lucky
    return float(100 * math.prod(part**power for part, power in zip(parts, _POWERS, strict=True)))


def interval_of_final_score(means: Sequence[float], weights: Sequence[float]) -> Interval:
    """It rises with each of its three means, so their intervals' ends give its own."""
    lows, highs = zip(*(interval_of_mean(mean, weights) for mean in means), strict=True)
    return round(final_score(*lows), 9), round(final_score(*highs), 9)


def paired_p_value(differences: Sequence[float]) -> float:
    """Two-sided, from flipping the sign of each difference. For many, by the normal curve."""
    moved = [one for one in differences if abs(one) > 1e-9]
    if len(moved) <= _MOST_FLIPPED:
        return p_value([Scores([max(one, 0)], [max(-one, 0)]) for one in moved]).value
    # Half a step is taken off, as sums of few distinct sizes are far from continuous.
    total = max(abs(math.fsum(moved)) - min(map(abs, moved)), 0)
    return math.erfc(total / math.sqrt(2 * math.fsum(one**2 for one in moved)))


def quantile(chance: float, a: float, b: float) -> float:
    """Of the beta distribution. SciPy is too large to install for one function."""
    low, high = 0.0, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if _cdf(middle, a, b) < chance else (low, middle)
    return (low + high) / 2


def _cdf(x: float, a: float, b: float) -> float:
    """By the continued fraction of DLMF 8.17.22, which converges fast left of the mean."""
    if x > (a + 1) / (a + b + 2):
        return 1 - _cdf(1 - x, b, a)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a
    fraction, above, below = 1.0, 1.0, 0.0
    for step in range(1, 10_000):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = top * x / ((a + step - 1) * (a + step))
        above, below = (1 + term / above) or _TINY, 1 / ((1 + term * below) or _TINY)
        fraction *= above * below
        if abs(above * below - 1) < 1e-13:
            break
    return front / fraction
