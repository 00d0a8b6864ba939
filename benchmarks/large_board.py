"""The time and memory that a board takes, from 10,000 and from 100,000 made-up records on disk.

Run: python benchmarks/large_board.py
"""

import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_openclaw.core.grade import CheckResult, Finding, Grade
from pytest_openclaw.core.record import Slot
from pytest_openclaw.network.ledger import LedgerLine
from pytest_openclaw.reporting.site import HtmlReport
from pytest_openclaw.results.store import RunFolder, write_model
from support.records import billed, manifest, record, standings

MODELS, TRIALS, CALLS, ROUNDS = 20, 5, 3, 3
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
            if number == 1 and 0 in (case, model):  # Enough to name every case and model.
                first[case, model] = made
            run.trial(slot).mkdir(parents=True)
            (run.trial(slot) / "trial.json").write_text(made.model_dump_json(indent=2))
            ledger.write(f"{LedgerLine(test=test, usage=usage).model_dump_json()}\n" * CALLS)
    write_model(run.manifest_file, manifest(first.values()).model_copy(update={"planned": planned}))


def build(run: RunFolder) -> None:
    began = time.perf_counter()
    board = (made := standings(run)).board
    (site := HtmlReport(made, "index.html")).write_data(run.path)
    site.front_page()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        board.scored, time.perf_counter() - began, peak * (1 if sys.platform == "darwin" else 1024)
    )


def main() -> None:
    measured = {10_000: [], 100_000: []}
    with tempfile.TemporaryDirectory() as top:
        # Each step is a process of its own, so that the peak is that of the board alone.
        commands = {count: [sys.executable, __file__, f"{top}/{count}"] for count in measured}
        for count, command in commands.items():
            Path(command[-1]).mkdir()
            subprocess.run([*command, str(count)], check=True)
        for _, count in product(range(ROUNDS), measured):
            scored, *figures = map(float, subprocess.check_output(commands[count]).split())
            assert scored == count
            measured[count].append(figures)
    seconds = []
    for count, rounds in measured.items():
        times, peaks = zip(*rounds, strict=True)
        seconds.append(statistics.median(times))
        print(
            f"{count:,} records: {seconds[-1]:.2f} s ({min(times):.2f} to {max(times):.2f}), "
            f"{max(peaks) / 10**6:.0f} MB (target: under 1,000 MB)"
        )
    print(f"{seconds[1] / seconds[0]:.1f} times as long (target 12)")


if __name__ == "__main__":
    match sys.argv[1:]:
        case [folder, count]:
            fill(RunFolder(Path(folder)), int(count))
        case [folder]:
            build(RunFolder(Path(folder)))
        case _:
            main()
