import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pytest_openclaw.cli import main
from support.browser import (
    DESKTOP,
    PHONE,
    accessibility_faults,
    chromium,
    follow,
    is_in_sight,
    visits,
)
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


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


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
    with visits(browser) as visit:
        yield visit


def names(page):
    return page.locator("#openclaw-board tbody th").all_inner_texts()


def listed(page, column):
    return page.locator(f"#trials tbody tr > :nth-child({column})").all_text_contents()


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


def test_two_clicks_lead_from_a_number_to_a_trial_and_the_banner_names_the_filter(visit, sample):
    page, whose = visit(sample), "312 trials · contestant: made-up/large"
    for number, count, only in [
        ("#openclaw-board td a", 72, ""),
        ("#openclaw-domains td a", 12, " · domain: constraints"),
        ("#openclaw-tags td a", 36, " · tag: core"),
        ("#openclaw-cases td a", 3, " · case: constraints/case-14"),
        ("#openclaw-causes a[href*='cause=claim']", 3, " · cause: claimed success"),
        ("#openclaw-cost a circle", 72, ""),
        ("#openclaw-trend a circle", 24, " · run: 20261201-120000-ab12"),
    ]:
        page.goto((sample / "index.html").as_uri())
        follow(page, page.locator(number).first)
        assert page.inner_text("#shown") == f"{count} of {whose}{only}."
        assert listed(page, 2) == ["made-up/large"] * count
    assert set(listed(page, 5)) == {"20261201-120000-ab12"}
    follow(page, page.locator("#trials tbody a").first)
    assert "made-up/large · trial 1 · run 20261201" in page.inner_text("main")


def test_filters_and_sorts_are_in_the_address_and_outlive_back(visit, sample):
    page = visit(sample)
    page.locator("#openclaw-board button", has_text="cost/trial").click()
    follow(page, page.get_by_role("link", name="Failures"))
    assert set(listed(page, 3)) == {"failed"}
    page.select_option("[name=contestant]", label="made-up/small")
    page.select_option("[name=domain]", "safety")
    for _ in range(2):
        page.get_by_role("button", name="time").click()
    times, shared = listed(page, 9), page.url
    assert times == sorted(times, reverse=True)
    assert 1 < len(times) < 12
    assert all(case.startswith("safety/") for case in listed(page, 1))
    follow(page, page.locator("#trials tbody a").first)
    page.go_back()
    assert (listed(page, 9), page.input_value("[name=domain]")) == (times, "safety")
    page.go_back()
    assert names(page)[0] == "made-up/small"
    page.goto(shared)
    assert listed(page, 9) == times
    page.goto(shared.replace("safety", "gone"))
    assert (listed(page, 1), "domain: gone" in page.inner_text("#shown")) == ([], True)
    follow(page, page.get_by_role("link", name="Show all"))
    assert len(listed(page, 1)) == 200
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page, 1)) == 312


def test_a_phone_shows_names_with_costs_and_keeps_headings_in_sight(visit, sample):
    page = visit(sample, viewport=PHONE)
    row = page.locator("#openclaw-board tbody tr").first
    row.evaluate("row => row.scrollIntoView({block: 'center'})")
    name, cost = row.locator("th a"), row.get_by_text("$0.2166")
    assert is_in_sight(name)
    assert is_in_sight(cost)
    row.evaluate("row => row.closest('.scroll').scrollTo(9999, 0)")
    assert is_in_sight(name)
    assert is_in_sight(row.locator("td").last)
    last = page.locator("#openclaw-cases tbody th").last
    last.evaluate("cell => cell.scrollIntoView({block: 'end'})")
    assert is_in_sight(last)
    assert is_in_sight(page.locator("#openclaw-cases thead th").nth(1))
    assert not is_in_sight(page.locator("#openclaw-cases tbody th").first)


def test_the_first_key_skips_to_the_content(visit, sample):
    page = visit(sample)
    page.keyboard.press("Tab")
    assert is_in_sight(page.get_by_text("Skip to the content"))
    page.keyboard.press("Enter")
    page.locator("main:focus").wait_for()


def test_side_by_side_offers_every_run_and_marks_what_is_listed_apart(visit, sample):
    page = visit((sample / "pages/trials.html").as_uri())
    follow(page, page.locator("#trials tbody a").first)
    offered = page.locator("#peers a", has_text="made-up/medium")
    assert [text.partition("-120000")[0] for text in offered.all_inner_texts()] == [
        *(f"made-up/medium, trial 1 of run 2026120{day}" for day in (3, 2, 1)),
        "made-up/medium (apart), trial 1 of run 20261204",
    ]
    follow(page, offered.last)
    banner = page.frame_locator("iframe").nth(1).locator(".banner")
    assert banner.inner_text().startswith("Listed apart, and so not ranked: OpenClaw 2026.6.11")


@pytest.mark.parametrize(("window", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_axe_finds_nothing_on_any_kind_of_page(visit, tmp_path, window, scheme):
    store_sample(tmp_path / "results", cases=3, runs=2)
    failed = [trial_with_evidence(tmp_path, "text", "made-up/large"), trial_over_days("text")]
    store_with_evidence(tmp_path / "results", 5, *failed)
    page = visit(report := report_of(tmp_path), viewport=window, color_scheme=scheme)
    trials = [file for file in report.glob("pages/*.html") if "Judge:" in file.read_text()]
    trials += [file for file in report.glob("pages/*.html") if "Timeline" in file.read_text()]
    others = [min(report.glob("pages/row-*")), report / "pages/trials.html"]
    for file in [report / "index.html", *trials, *others, report / "pages/pair.html"]:
        page.goto(file.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert accessibility_faults(page) == [], page.title()
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert "button-name" in dict(accessibility_faults(page))


def test_every_number_is_a_link_to_a_page_that_exists(visit, sample):
    page = visit(sample)
    assert set(page.locator("td.number:not(:has(a))").all_inner_texts()) <= {"-"}
    addresses = page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
    assert all((sample / re.split("[?#]", one)[0]).is_file() for one in addresses[1:])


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
    follow(page, page.locator("#trials tbody a").first)
    follow(page, page.locator("#peers a").last)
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
