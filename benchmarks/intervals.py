"""How often the score's 95% interval holds the true mean, at 20 cases.

Run: python benchmarks/intervals.py
"""

import sys
from itertools import product
from pathlib import Path
from statistics import fmean, stdev

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.simulation import CASES, MEANS, SPREADS, coverage, our_interval

ROUNDS = 10_000
T_19 = 2.093


def t_interval(means: list[float]) -> tuple[float, float]:
    margin = T_19 * stdev(means) / CASES**0.5
    return fmean(means) - margin, fmean(means) + margin


if __name__ == "__main__":
    for name, interval in [("ours", our_interval), ("Student's t", t_interval)]:
        found = {
            setting: coverage(interval, *setting, ROUNDS)
            for setting in product(MEANS, SPREADS, (1, 3))
        }
        worst = min(found, key=found.__getitem__)
        print(f"{name}: {found[worst]:.1%} at its lowest (mean, cases, trials: {worst})")
