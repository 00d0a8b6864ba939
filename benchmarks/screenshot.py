"""Draws the README's picture of the report, from made-up results.

Run: python benchmarks/screenshot.py
"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

CHECKOUT = Path(__file__).parents[1]
sys.path.insert(0, str(CHECKOUT / "tests"))

from pytest_openclaw.cli import main as command  # noqa: E402
from support.sample_runs import store_sample  # noqa: E402

MARK = """text => {
    const banner = document.createElement("p");
    Object.assign(banner, {className: "banner", innerText: text});
    banner.style.fontWeight = 600;
    document.querySelector("h1").after(banner);
}"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top, sync_playwright() as playwright:
        store_sample(Path(top, "results"))
        command(["report", f"{top}/results", "--out", f"{top}/report"])
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page(viewport={"width": 1300, "height": 835})
        page.goto(Path(top, "report/index.html").as_uri())
        # The picture may be seen without the README's caption.
        page.evaluate(MARK, "Made-up data: random scores for invented contestants.")
        page.screenshot(path=CHECKOUT / "docs/report.png")
