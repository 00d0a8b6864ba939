"""How often an A/B verdict is false, and how often it finds a real fall, on simulated scores.

Run: python benchmarks/verdicts.py
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.comparisons import any_fraction, pass_or_fail, share_of_assertions, simulate

RUNS = 4000
LEVELS = [*([rate] * 4 for rate in (0.1, 0.3, 0.5, 0.7, 0.9)), [0.1, 0.4, 0.6, 0.95]]
FALLS = {
    "0.9 to 0.3": ([0.3] * 4, [0.9] * 4),
    "0.9 to 0.6": ([0.6] * 4, [0.9] * 4),
    "1 to 0.8": ([0.8] * 4, [1] * 4),
    "one eval from 1 to 0, the rest at 1": ([0, 1, 1, 1], [1] * 4),
    "one eval from 1 to 0, the rest at 0.8": ([0, 0.8, 0.8, 0.8], [1, 0.8, 0.8, 0.8]),
}


def main():
    print(f"4 evals, {RUNS:,} runs at each setting.\nFalse verdicts, by true scores:")
    covered = []
    kinds = [(pass_or_fail, 1), (pass_or_fail, 3), (share_of_assertions, 1), (any_fraction, 1)]
    for score, arms, trials in [*((*kind, 3) for kind in kinds), (pass_or_fail, 1, 5)]:
        setting = {"runs": RUNS, "score": score, "arms": arms, "trials": trials}
        seen = [simulate(rates, rates, **setting) for rates in LEVELS]
        covered += [one["covered"] for one in seen]
        shares = " ".join(f"{one['decided']:.1%}" for one in seen)
        mean = sum(one["decided"] for one in seen) / len(seen)
        print(f"  {score.__name__}, {arms + 1} arms, {trials} trials: {shares}; mean {mean:.2%}")
    print("Falls called worse at 3, 5 and 10 trials:")
    for name, arms in FALLS.items():
        for score in (pass_or_fail, share_of_assertions):
            seen = [simulate(*arms, runs=RUNS, trials=count, score=score) for count in (3, 5, 10)]
            covered += [one["covered"] for one in seen]
            print(f"  {name}, {score.__name__}:", *(f"{one['worse']:.1%}" for one in seen))
    print(f"The interval held the true difference in {min(covered):.1%} of runs or more.")


if __name__ == "__main__":
    main()
