"""Real Chromium, offline, for the report's pages."""

import os
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 700}


@contextmanager
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[offline], timeout=300_000)


@contextmanager
def visits(browser):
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
    assert not problems, problems


def follow(page, link):
    with page.expect_navigation():
        link.click()


def follow_by_keyboard(page, link):
    """Presses Tab until the link has the focus, and then Enter."""
    target = link.element_handle()
    for _ in range(300):
        page.keyboard.press("Tab")
        if target.evaluate("link => link === document.activeElement"):
            with page.expect_navigation():
                return page.keyboard.press("Enter")
    return pytest.fail("Tab never reaches the link")


def is_in_sight(part):
    """Whether all of its width and its top are in the window, with nothing over them."""
    return part.evaluate("""part => {
        const box = part.getBoundingClientRect();
        const at = x => document.elementFromPoint(x, box.top + Math.min(box.height / 2, 8));
        return [box.left + 2, box.right - 2].every(x => part.contains(at(x)));
    }""")


def accessibility_faults(page):
    """What axe-core finds, of any gravity."""
    page.evaluate(Axe().axe_script)
    # A page on disk can neither fetch its style sheet again nor talk to its frames.
    options = {"resultTypes": ["violations"], "preload": False, "iframes": False}
    found = page.evaluate("options => axe.run(options)", options)
    return [(one["id"], one["nodes"][0]["html"][:200]) for one in found["violations"]]
