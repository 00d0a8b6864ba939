"""How often a verdict or a gate raises a false alarm, and how often it catches a real fall.

Run: python benchmarks/verdicts.py [RUNS]
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.comparisons import (
    any_fraction,
    one_broken,
    pass_or_fail,
    share_of_assertions,
    simulate,
)

RUNS = int(sys.argv[1]) if sys.argv[1:] else 2000
KINDS = {"A/B": False, "gate": True}
UNCHANGED = [  # cases, trials, models, scores
    (3, 5, 1, pass_or_fail),
    (3, 5, 4, pass_or_fail),
    (10, 1, 1, pass_or_fail),
    (20, 5, 1, pass_or_fail),
    (20, 5, 3, pass_or_fail),
    (4, 5, 1, share_of_assertions),
    (4, 3, 1, any_fraction),
]
FALLS = {  # candidate and control, trials, models
    "1 of 3 breaks, the rest at 0.8": (one_broken(3, 0.8), 5, 1),
    "1 of 3 breaks, the rest at 0.5": (one_broken(3, 0.5), 5, 1),
    "1 of 3 breaks, the rest at 0.8, 3 trials": (one_broken(3, 0.8), 3, 1),
    "1 of 20 breaks, the rest at 0.8": (one_broken(20, 0.8), 5, 1),
    "1 of 20 breaks, the rest at 0.8, 3 models": (one_broken(20, 0.8), 5, 3),
    "1 of 20 breaks, the rest at 0.5": (one_broken(20, 0.5), 5, 1),
    "5 of 10 break, the rest at 1, 1 trial": (([0] * 5 + [1] * 5, [1] * 10), 1, 1),
    "all 4 fall from 0.9 to 0.3": (([0.3] * 4, [0.9] * 4), 5, 1),
    "all 4 fall from 0.9 to 0.6": (([0.6] * 4, [0.9] * 4), 5, 1),
    "all 20 fall from 0.8 to 0.6": (([0.6] * 20, [0.8] * 20), 5, 1),
}


def main():
    covered = []

    def shares(*arms, **setting):
        seen = {name: simulate(*arms, runs=RUNS, is_gate=g, **setting) for name, g in KINDS.items()}
        covered.append(seen["A/B"]["covered"])
        return seen

    print(f"{RUNS:,} runs at each setting.\nFalse alarms at true scores of 0.5 and 0.8:")
    for cases, trials, models, score in UNCHANGED:
        setting = {"trials": trials, "models": models, "score": score}
        seen = [shares([rate] * cases, [rate] * cases, **setting) for rate in (0.5, 0.8)]
        found = (f"{k} {seen[0][k]['decided']:.1%} {seen[1][k]['decided']:.1%}" for k in KINDS)
        print(f"  {cases} cases, {trials} trials, {models} models, {score.__name__}:", *found)
    print("Falls called worse, at 5 trials unless said:")
    for name, (arms, trials, models) in FALLS.items():
        seen = shares(*arms, trials=trials, models=models)
        print(f"  {name}:", *(f"{kind} {one['worse']:.1%}" for kind, one in seen.items()))
    print(f"The interval held the true difference in {min(covered):.1%} of runs or more.")
    print("The drop that a gate's pass says it could have missed, and how often that is caught:")
    for cases, trials, rate in [(10, 1, 1), (20, 1, 0.9), (4, 5, 0.9), (20, 3, 0.8), (20, 5, 0.8)]:
        setting = {"runs": RUNS, "trials": trials, "is_gate": True}
        drop = simulate([rate] * cases, [rate] * cases, **setting)["could_miss"]
        caught = simulate([rate - drop] * cases, [rate] * cases, **setting)["worse"]
        print(f"  {cases} cases at {rate}, {trials} trials: {drop:.2f}, {caught:.1%}")


if __name__ == "__main__":
    main()
