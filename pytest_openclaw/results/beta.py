"""The beta distribution's quantiles. SciPy is too large to install for one function."""

import math

_TINY = 1e-300


def quantile(chance: float, a: float, b: float) -> float:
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
