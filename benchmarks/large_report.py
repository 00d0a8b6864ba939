"""What the report takes to write, load, sort and filter, at 1,000 and at 10,000 made-up trials.

Run: python benchmarks/large_report.py
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_openclaw.cli import main as command
from pytest_openclaw.core.record import CaseInfo
from pytest_openclaw.results.store import write_model
from support.records import store_run
from support.sample_runs import trial_with_evidence

MODELS = 10


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def measure(count: int, folder: Path, page: Page) -> dict[str, float]:
    """One trial of each case, which makes the largest front page."""
    first, left = trial_with_evidence(folder, "Some words of the agent. " * 40)
    records = []
    for number in range(count):
        who = first.contestant.model_copy(update={"label": f"model-{number % MODELS}"})
        own = {"id": str(number), "case": CaseInfo(id=f"c/{number // MODELS}"), "contestant": who}
        records.append(first.model_copy(update=own))
    run, out = store_run(folder / str(count), 0, records), folder / f"report-{count}"
    for one in records:
        write_model(run.trial(one.slot) / "trajectory.json", left.trajectory)
    with redirect_stdout(StringIO()):
        write = seconds(lambda: command(["report", str(run.path), "--out", str(out)]))
    settle = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"

    def load(name: str) -> float:
        return seconds(lambda: (page.goto((out / name).as_uri()), page.evaluate(settle)))

    choose = "document.querySelector('[name=contestant]').selectedIndex = 3"
    narrow = "document.querySelector('[name=contestant]').dispatchEvent(new Event('change'))"
    sort = "document.querySelector('#openclaw-cases .number button').click()"
    return {
        "write (s)": write,
        "load (s)": load("index.html"),
        "sort (s)": seconds(lambda: page.evaluate(f"{sort}; {settle}")),
        "load the list of trials (s)": load("pages/trials.html"),
        "filter it (s)": seconds(lambda: page.evaluate(f"{choose}; {narrow}; {settle}")),
        "front page (MB)": (out / "index.html").stat().st_size / 1e6,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top, sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        small, large = (measure(n, Path(top), browser.new_page()) for n in (1000, 10_000))
    for name in small:
        print(
            f"{name}: {small[name]:.2f}, {large[name]:.2f} ({large[name] / small[name]:.1f} times)"
        )
