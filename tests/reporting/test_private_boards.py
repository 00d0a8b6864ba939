"""What a private case says stays off the files that get published."""

import pytest

from pytest_openclaw.core.record import CaseInfo
from pytest_openclaw.reporting.site import publish_run
from support.records import record, standings, store_run

WORDS = "quince4417"


def published(folder, case, **run):
    trials = [record("a", "x", 1), record("a", "x", "skipped", trial=2, reason=f"No {WORDS}")]
    stored = store_run(folder, 0, [one.model_copy(update={"case": case}) for one in trials], **run)
    publish_run(standings(stored), stored.path, folder)
    files = sorted(
        {*folder.rglob("leaderboard.*"), *folder.rglob("*.html"), *folder.rglob("*.csv")}
    )
    assert {file.suffix for file in files} == {".json", ".md", ".html", ".csv"}
    return "".join(file.read_text() for file in files)


def test_a_public_case_is_shown(tmp_path):
    assert WORDS in published(tmp_path, CaseInfo(id="x"))


@pytest.mark.parametrize(
    "case",
    [CaseInfo(id=f"test_x.py::test_x[{WORDS}]", is_private=True), CaseInfo(id="x", edition="e")],
)
def test_a_private_case_or_edition_is_not(tmp_path, case):
    assert WORDS not in published(tmp_path, case, edition=case.edition)
