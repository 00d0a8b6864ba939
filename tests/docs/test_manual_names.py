"""All that the manual names exists: pages, headings, options and commands."""

import re

import pytest

from pytest_openclaw.cli import main
from pytest_openclaw.plugin.options import OPTIONS
from support.manual import headings
from support.project import CHECKOUT

README = CHECKOUT / "README.md"
DOCS = sorted(CHECKOUT.glob("docs/**/*.md"))
PAGES = [*sorted(CHECKOUT.glob("*.md")), *DOCS]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    return [anchor for anchor, _, _ in headings(page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    assert set(re.findall(r"--openclaw-([a-z][a-z-]*[a-z])", page.read_text())) <= OPTIONS.keys()


def test_every_page_is_in_the_readmes_table():
    linked = re.findall(r"\]\((docs/[^)#]*)", prose(README).partition("## Manual")[2])
    assert set(DOCS) - {CHECKOUT / path for path in linked} == set()


@pytest.mark.parametrize("folder", ["pytest_openclaw", "benchmarks", "skills", "examples"])
def test_other_files_name_only_pages_that_exist(folder):
    files = [one for end in ("py", "md", "yml") for one in (CHECKOUT / folder).rglob(f"*.{end}")]
    assert files
    for file in files:
        for path, anchor in re.findall(r"(?<![\w/])(docs/[\w/-]+\.md)#?([\w-]*)", file.read_text()):
            assert CHECKOUT / path in DOCS, f"{file}: {path}"
            assert not anchor or anchor in anchors(CHECKOUT / path), f"{file}: {path}#{anchor}"


def test_the_manual_has_every_command_and_no_other(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    commands = re.search(r"\{(.*?)\}", capsys.readouterr().out)[1].split(",")
    text = "".join(page.read_text() for page in PAGES)
    assert set(re.findall(r"(?:^|`)pytest-openclaw ([a-z][a-z-]*)", text, re.M)) == set(commands)
