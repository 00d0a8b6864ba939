"""All that the manual names exists: pages, headings, options and commands."""

import re

import pytest

from pytest_openclaw.cli import main
from pytest_openclaw.plugin.options import OPTIONS
from support.project import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    assert set(re.findall(r"--openclaw-([a-z][a-z-]*[a-z])", page.read_text())) <= OPTIONS.keys()


def test_every_page_is_in_the_readmes_table():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []


def test_the_manual_has_every_command_and_no_other(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    commands = re.search(r"\{(.*?)\}", capsys.readouterr().out)[1].split(",")
    text = "".join(page.read_text() for page in PAGES)
    assert set(re.findall(r"(?:^|`)pytest-openclaw ([a-z]+)", text, re.M)) == set(commands)
