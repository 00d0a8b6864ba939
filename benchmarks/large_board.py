"""The time and memory that a board takes, from 10,000 and from 100,000 made-up records on disk.

Run: python benchmarks/large_board.py
"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_openclaw.grading.checks.base import Finding
from pytest_openclaw.grading.grade import CheckResult, Grade
from pytest_openclaw.relay.ledger import Line
from pytest_openclaw.results.publish import board_of, write_board
from pytest_openclaw.results.record import Slot
from pytest_openclaw.results.store import RunFolder, write_model
from support.records import billed, manifest, record

MODELS, TRIALS, CALLS = 20, 5, 3
FINDING = Finding(holds=True, expected="it contains the total", found="word " * 30)
CHECKS = [CheckResult(name=f"file {number}.txt", findings=[FINDING]) for number in range(4)]


def fill(run: RunFolder, count: int) -> None:
    luck, planned, first = random.Random(1), {}, {}
    cases = range(count // MODELS // TRIALS)
    with (run.path / "spend.jsonl").open("w") as ledger:
        for case, model, number in product(cases, range(MODELS), range(1, TRIALS + 1)):
            slot = Slot(case=f"domain/case{case}", contestant=f"acme/model{model}", trial=number)
            test = f"cases/{slot.case}/case.yaml::case{case}[{slot.contestant}-trial{number}]"
            planned[test] = slot
            grade = Grade(score=(score := luck.random()), passed=score > 0.5, checks=CHECKS)
            usage = billed(luck.random() / 10, input_tokens=luck.randrange(10**5))
            served = [(slot.contestant, "Acme")]
            made = record(slot.contestant, slot.case, grade, usage=usage, served=served, test=test)
            first.setdefault(model, made)
            run.trial(slot).mkdir(parents=True)
            (run.trial(slot) / "trial.json").write_text(made.model_dump_json(indent=2))
            ledger.write(f"{Line(test=test, usage=usage).model_dump_json()}\n" * CALLS)
    write_model(run.manifest_file, manifest(first.values()).model_copy(update={"planned": planned}))


def build(run: RunFolder) -> None:
    began = time.perf_counter()
    board = board_of(run, run.manifest())
    write_board(board, run.path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        board.scored, time.perf_counter() - began, peak * (1 if sys.platform == "darwin" else 1024)
    )


def main() -> None:
    seconds = []
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            # Each in a process of its own, so that the peak is that of the board alone.
            subprocess.run([sys.executable, __file__, folder, str(count)], check=True)
            said = subprocess.check_output([sys.executable, __file__, folder], text=True)
        scored, took, peak = map(float, said.split())
        assert scored == count
        seconds.append(took)
        print(f"{count:,} records: {took:.2f} s, {peak / 10**6:.0f} MB (target: under 1,000 MB)")
    print(f"{seconds[1] / seconds[0]:.1f} times as long (target 12)")


if __name__ == "__main__":
    match sys.argv[1:]:
        case [folder, count]:
            fill(RunFolder(Path(folder)), int(count))
        case [folder]:
            build(RunFolder(Path(folder)))
        case _:
            main()
