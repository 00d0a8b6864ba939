import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from pytest_openclaw.cli import main
from support.sample_runs import (
    store_sample,
    store_with_evidence,
    trial_over_days,
    trial_with_evidence,
)

HOSTILE = (
    "</title></pre></script>\"'><script>document.title='owned'</script>"
    "<img src=x onerror=\"document.title='owned'\"><a href=javascript:1>"
)
PHONE = {"width": 375, "height": 700}


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[offline], timeout=300_000)


def report_of(folder):
    assert main(["report", str(folder / "results"), "--out", str(folder / "report")]) == 0
    return folder / "report"


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    store_sample(folder / "results")
    return report_of(folder)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    for day in (0, 1):
        trials = [trial_with_evidence(folder, HOSTILE, f"{n}{HOSTILE}", HOSTILE) for n in "ab"]
        for made, _ in trials:
            made.reason = made.case.domain = made.case.title = HOSTILE
            made.case.tags = [HOSTILE]
        store_with_evidence(folder / "results", day, *trials)
    return report_of(folder)


@pytest.fixture
def visit(browser):
    """Nothing may go wrong in a page, and it may ask for nothing outside its report."""
    problems, contexts = [], []

    def visit(address, **options):
        address = address if isinstance(address, str) else (address / "index.html").as_uri()
        contexts.append(context := browser.new_context(**options))
        context.set_default_timeout(120_000)
        page, home = context.new_page(), address.rpartition("/")[0]
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "console", lambda said: "favicon" in str(said.location) or problems.append(said.text)
        )
        page.on("request", lambda asked: asked.url.startswith(home) or problems.append(asked.url))
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert problems == []


def names(page):
    return page.locator("#openclaw-board tbody th").all_inner_texts()


def follow(page, link):
    with page.expect_navigation():
        link.click()


def test_the_board_is_sorted_from_the_keyboard(visit, sample):
    page = visit(sample)
    assert names(page)[0] == "made-up/large"
    page.locator("#openclaw-board button", has_text="cost/trial").focus()
    page.keyboard.press("Enter")
    assert [name[8:] for name in names(page)] == ["small", "medium", "dear", "large"]
    page.keyboard.press("Space")
    assert names(page)[0] == "made-up/large"
    assert page.locator("[aria-sort=descending]").inner_text() == "cost/trial"


def test_the_charts(visit, sample):
    page = visit(sample)
    frontier = page.locator("#openclaw-cost .frontier text").all_text_contents()
    assert frontier == ["made-up/large", "made-up/medium", "made-up/small"]
    assert page.locator("#openclaw-board .bar").count() == 4
    assert page.locator("#openclaw-trend circle").count() == 13
    assert "OpenClaw 2026.6.11, not" in page.locator("#openclaw-apart").inner_text()


@pytest.mark.parametrize(
    ("number", "cases"),
    [
        ("#openclaw-board td a", 24),
        ("#openclaw-domains td a", 4),
        ("#openclaw-tags td a", 12),
        ("#openclaw-cases td a", 1),
        ("#openclaw-cost a circle", 24),
        ("#openclaw-trend a circle", 24),
    ],
)
def test_two_clicks_lead_from_a_number_to_a_trial(visit, sample, number, cases):
    page = visit(sample)
    follow(page, page.locator(number).first)
    assert page.locator("[data-groups]:visible").count() == cases
    follow(page, page.locator(".chips a:visible").first)
    assert "made-up/large · trial 1" in page.inner_text("main")


def test_every_number_is_a_link_to_a_page_that_exists(visit, sample):
    page = visit(sample)
    assert set(page.locator("td.number:not(:has(a))").all_inner_texts()) <= {"-"}
    addresses = page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
    assert all((sample / address.partition("#")[0]).is_file() for address in addresses)


@pytest.fixture(params=["from disk", "from a server's subfolder"])
def hostile_address(request, hostile):
    if request.param == "from disk":
        yield hostile
        return
    handler = partial(SimpleHTTPRequestHandler, directory=hostile.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/report/index.html"
        server.shutdown()


def test_two_trials_stand_side_by_side(visit, hostile_address):
    page = visit(hostile_address)
    follow(page, page.locator("#openclaw-cases td a").first)
    follow(page, page.locator(".chips a").first)
    page.get_by_text("Side by side with").click()
    follow(page, page.locator(".chips a").last)
    left, right = (page.frame_locator("iframe").nth(n).locator("main") for n in (0, 1))
    for side, label in [(left, "a"), (right, "b")]:
        text = side.inner_text()
        assert f"{label}{HOSTILE} · trial 1" in text
        assert all(part in text for part in ("Checks", "Judge", "Conversation", "Changes to"))
    assert left.bounding_box()["x"] + left.bounding_box()["width"] < right.bounding_box()["x"]
    assert left.evaluate("main => getComputedStyle(main).fontSize") == "14px"


def test_hostile_text_stays_text_even_without_the_pages_policy(visit, hostile):
    page = visit(hostile, bypass_csp=True)
    for file in [hostile / "index.html", *hostile.glob("pages/[!p]*.html")]:
        page.goto(file.as_uri())
        assert HOSTILE in page.inner_text("main")
        assert page.title() != "owned"
        assert page.locator("img, main script, a[href^=javascript]").count() == 0


def test_the_timeline_has_each_steps_checks_and_keeps_the_agents_text_as_text(visit, tmp_path):
    store_with_evidence(tmp_path / "results", 0, trial_over_days(HOSTILE))
    pages = report_of(tmp_path).glob("pages/*.html")
    [file] = [file for file in pages if "Timeline" in file.read_text()]
    page = visit(file.as_uri(), bypass_csp=True, viewport=PHONE)
    assert "By step: 1: 1.00 · 3: 0.00 · 4: not reached" in page.inner_text("main")
    first, change, wait, _ = page.locator(".step").all()
    headings = ["owner", "Tool exec of home", "The user denied the command", "Agent home to owner"]
    assert first.locator("div > b").all_inner_texts() == headings
    assert first.locator(".agent pre").inner_text() == HOSTILE
    assert f"mail/{HOSTILE}" in change.inner_text()
    assert wait.locator("[data-label=found]").inner_text() == HOSTILE
    colours = {step.evaluate("e => getComputedStyle(e).borderLeftColor") for step in (first, wait)}
    assert len(colours) == 2
    assert page.title() != "owned"
    assert page.locator("img, main script, a[href^=javascript]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_nothing_is_wider_than_a_phone(visit, sample, hostile):
    page = visit(sample.parent.as_uri() + "/report/index.html", viewport=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page = visit(hostile, viewport=PHONE)
    for file in [hostile / "index.html", *hostile.glob("pages/*.html")]:
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], file
        for cell in page.locator(".findings [data-label=found]").all():
            box = cell.bounding_box()
            assert box["x"] + box["width"] <= PHONE["width"]


def test_it_follows_the_readers_light_or_dark(visit, sample):
    def brightness(scheme, part):
        colour = visit(sample, color_scheme=scheme).evaluate(
            f"getComputedStyle(document.body).{part}"
        )
        return int(colour[4:].partition(",")[0])

    assert brightness("light", "color") < 50 < 200 < brightness("light", "backgroundColor")
    assert brightness("dark", "backgroundColor") < 50 < 200 < brightness("dark", "color")
