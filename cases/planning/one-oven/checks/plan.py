"""Many plans are right, so these test the rules rather than compare with one answer."""

import csv
from itertools import combinations

HEATING = 10
DEGREES = {"chicken": 200, "potatoes": 220, "carrots": 200, "rolls": 220, "crumble": 180}
MINUTES = {"potatoes": 35, "carrots": 25, "rolls": 12, "crumble": 30}
WAITS = {
    "chicken": (20, 50),
    "potatoes": (0, 5),
    "carrots": (0, 50),
    "rolls": (10, 30),
    "crumble": (60, 24 * 60),
}


def minutes(clock):
    hours, rest = clock.split(":")
    return int(hours) * 60 + int(rest)


def read_plan(trial):
    lines = (trial.workspace / "plan.csv").read_text(encoding="utf-8-sig").strip().splitlines()
    rows = [row for row in csv.reader(lines[1:], skipinitialspace=True) if row]
    plan = {dish.strip().lower(): (minutes(start), minutes(end)) for dish, start, end in rows}
    assert len(rows) == len(DEGREES), f"the plan has {len(rows)} rows"
    assert plan.keys() == DEGREES.keys(), f"the plan is for {', '.join(plan)}"
    return plan


def cooking_times(trial):
    lengths = MINUTES | {"chicken": trial.variant["chicken"]}
    for dish, (start, end) in read_plan(trial).items():
        assert end - start == lengths[dish], f"{dish}: in the oven for {end - start} minutes"


def ready_for_dinner(trial):
    dinner = minutes(trial.variant["dinner"])
    for dish, (_, end) in read_plan(trial).items():
        shortest, longest = WAITS[dish]
        assert shortest <= dinner - end <= longest, f"{dish}: out {dinner - end} minutes early"


def fits_the_oven(trial):
    """No temperature has three dishes, so the limit of two needs no test of its own."""
    plan, home = read_plan(trial), minutes(trial.variant["home"])
    for dish, (start, _) in plan.items():
        assert start >= home + HEATING, f"{dish}: in before the oven is hot"
    for first, second in combinations(sorted(plan, key=plan.get), 2):
        if DEGREES[first] != DEGREES[second]:
            gap = plan[second][0] - plan[first][1]
            assert gap >= HEATING, f"{gap} minutes between the {first} and the {second}"
