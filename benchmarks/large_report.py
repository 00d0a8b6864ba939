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

from playwright.sync_api import Browser, sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_openclaw.cli import main as command
from pytest_openclaw.core.record import CaseInfo
from pytest_openclaw.results.store import write_model
from support.records import store_run
from support.sample_runs import trial_with_evidence

MODELS = 10
SETTLE = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
SORT = "document.querySelector('#openclaw-cases .number button').click()"
FILTER = """const select = document.querySelector('[name=contestant]');
select.selectedIndex = 3;
select.dispatchEvent(new Event('change'))"""

Times = tuple[float, float]
"""Seconds by the clock, and of CPU time, which a busy machine changes less."""


def timed(work: Callable[[], object], cpu: Callable[[], float]) -> Times:
    began, used = time.perf_counter(), cpu()
    work()
    return time.perf_counter() - began, cpu() - used


def in_a_page(browser: Browser, file: Path, action: str) -> tuple[Times, Times]:
    """To load it, and then to act. The CPU time is that of the page's main thread."""
    page = browser.new_page()
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return float(next(one["value"] for one in metrics if one["name"] == "TaskDuration"))

    load = timed(lambda: (page.goto(file.as_uri()), page.evaluate(SETTLE)), cpu)
    return load, timed(lambda: page.evaluate(f"{action}; {SETTLE}"), cpu)


def measure(count: int, folder: Path, browser: Browser) -> dict[str, Times]:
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
    arguments = ["report", str(run.path), "--out", str(out)]
    with redirect_stdout(StringIO()):
        write = timed(lambda: command(arguments), time.process_time)
    load, sort = in_a_page(browser, out / "index.html", SORT)
    load_list, narrow = in_a_page(browser, out / "pages/trials.html", FILTER)
    return {
        "write": write,
        "load the front page": load,
        "sort its cases": sort,
        "load the list of trials": load_list,
        "filter it": narrow,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top, sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        small, large = (measure(n, Path(top), browser) for n in (1000, 10_000))
    for name, (clock, cpu) in large.items():
        print(f"{name}: {clock:.2f} s, {cpu:.2f} s of CPU ({cpu / small[name][1]:.1f} times)")
