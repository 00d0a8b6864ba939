"""Collecting 1,000 cases x 5 models x 3 trials, beside plain pytest with as many items.

Run: python benchmarks/collecting.py [ROUNDS]

Plain pytest gets its 15,000 items in two ways, both without this plugin: from 1,000 files that are
laid out as the cases are, and from one function, which is the cheapest way there is.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASES, MODELS, TRIALS = 1000, 5, 3
DOMAINS = 10
CASE = """\
title: Total the expenses of month {number}
tags: [core]
prompt: Add up the rows of month {number} in expenses.csv and write the total to total.txt.
checks:
  - file: total.txt
    contains: "{number}.70"
  - reply: true
    contains: "{number}.70"
  - tool_not_called: web_search
reference:
  - write: {{path: total.txt, content: "{number}.70"}}
  - reply: The total is {number}.70.
"""
TEST = """\
import pytest

@pytest.mark.parametrize("trial", range({items}))
def test_it(trial):
    assert trial >= 0
"""
PLAIN = ["-p", "no:openclaw"]
ARMS = {
    "one parametrized function": ["one", *PLAIN],
    "1,000 test files": ["many", *PLAIN],
    "1,000 cases": [
        "cases",
        f"--model={','.join(f'acme/model-{number}' for number in range(MODELS))}",
        f"--trials={TRIALS}",
    ],
}


def write_project(project: Path) -> None:
    files = {"pytest.ini": "[pytest]\n"}
    files["one/test_all.py"] = TEST.format(items=CASES * MODELS * TRIALS)
    for number in range(CASES):
        place = f"domain{number % DOMAINS}/task{number}"
        files[f"cases/{place}/case.yaml"] = CASE.format(number=number)
        files[f"cases/{place}/workspace/expenses.csv"] = f"month,amount\n{number},{number}.70\n"
        files[f"many/{place}/test_{number}.py"] = TEST.format(items=MODELS * TRIALS)
    for name, content in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(content)


def seconds_for(options: list[str], project: Path) -> tuple[float, float]:
    """On the clock, and of CPU, for the whole command."""

    def clocks() -> tuple[float, float]:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), used.ru_utime + used.ru_stime

    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "-pno:hypothesispytest"]
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}  # Python's default.
    before = clocks()
    done = subprocess.run([*command, *options], cwd=project, env=env, capture_output=True)
    after = clocks()
    if f"{CASES * MODELS * TRIALS} tests collected".encode() not in done.stdout:
        sys.exit((done.stdout[-2000:] + done.stderr).decode())
    return after[0] - before[0], after[1] - before[1]


def main(rounds: int) -> None:
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in ARMS}
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder))
        # The arms take turns, so that a change in load falls on all. The first round warms caches.
        for _ in range(rounds + 1):
            for name, options in ARMS.items():
                times[name].append(seconds_for(options, Path(folder)))
    medians = {
        name: [statistics.median(clock) for clock in zip(*own[1:], strict=True)]
        for name, own in times.items()
    }
    our_wall, our_cpu = medians["1,000 cases"]
    for name, (wall, cpu) in medians.items():
        ratios = f"; the cases take {our_wall / wall:.2f} times that ({our_cpu / cpu:.2f} in CPU)"
        print(f"{name}: {wall:.2f} s, {cpu:.2f} s of CPU{ratios * (name != '1,000 cases')}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
