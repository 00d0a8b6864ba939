"""The HTML report, and writing a board's files."""

import base64
import hashlib
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pytest_openclaw.reporting import charts
from pytest_openclaw.reporting.answer import answer
from pytest_openclaw.reporting.causes import CAUSE_KINDS, CHECK, Cause, CauseKind, causes_of
from pytest_openclaw.reporting.exports import board_csv, trials_csv
from pytest_openclaw.reporting.links import FILTERS, TRIALS_PAGE, Links, in_order
from pytest_openclaw.reporting.tables import as_markdown, board_values, render
from pytest_openclaw.reporting.trial_view import trial_html
from pytest_openclaw.results.board import Standings
from pytest_openclaw.results.rows import BoardRow
from pytest_openclaw.results.store import load_trajectory, write_whole
from pytest_openclaw.results.summary import RecordSummary

FRONT_PAGE = "leaderboard.html"
PAGES = "pages"
MARKER = "pair.html"
"""A folder of pages that holds this file is ours to replace."""


class ListedTrial(NamedTuple):
    """A line of the list of trials."""

    row: BoardRow
    case: str
    trial: RecordSummary
    cause: CauseKind | None
    filters: str
    """Each that shows it, as name=value."""


class HtmlReport:
    """A board's pages: the front page, the list of trials, and one for each row and each trial."""

    def __init__(self, standings: Standings, front: str, *, shows_private: bool = False) -> None:
        self._standings, self._shows_private = standings, shows_private
        self.links = Links(standings)
        self._causes = {id(trial): self._causes_of(trial) for trial in standings.all_trials()}
        script = render("report.js")
        self._shared: dict[str, Any] = {
            **board_values(standings.board),
            "links": self.links,
            "failures": {
                id(row): Counter(filter(None, map(self.cause_of, trials)))
                for row, trials in standings.rows()
            },
            "cause_kinds": CAUSE_KINDS,
            "front": front,
            "script": script,
            "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        }

    def cause_of(self, trial: RecordSummary) -> CauseKind | None:
        """What a failed trial is counted under."""
        return next((cause.kind for cause in self._causes[id(trial)]), None)

    def _causes_of(self, trial: RecordSummary) -> list[Cause]:
        if trial.outcome != "failed":
            return []
        record, folder = self._standings.record(trial), self._standings.pool.folder_of(trial)
        return (record and causes_of(record, load_trajectory(folder))) or [Cause(CHECK)]

    @cached_property
    def _overview(self) -> dict[str, Any]:
        rows = self._standings.board.rows
        return {
            "answer": answer(self._standings),
            "by_cost": charts.score_against_cost(rows),
            "trend": charts.trend(rows),
        }

    def front_page(self, pages: str = PAGES) -> str:
        """`pages` is the way from it to the other pages."""
        return self._page("front.html", base=f"{pages}/", top="", frame=charts, **self._overview)

    def write_data(self, folder: Path) -> None:
        """The files that the pages link to, which go beside the front page."""
        standings = self._standings
        write_whole(folder / "leaderboard.json", standings.board.model_dump_json(indent=2) + "\n")
        write_whole(folder / "leaderboard.md", as_markdown(standings.board))
        write_whole(folder / "leaderboard.csv", board_csv(standings))
        write_whole(folder / "trials.csv", trials_csv(standings, self.cause_of))

    def write_pages(self, folder: Path) -> None:
        """In place of all that were there, so that nothing stays that is now withheld."""
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            (fresh := Path(scratch, PAGES)).mkdir()
            for name, content in self._pages():
                (fresh / name).write_text(content, encoding="utf-8", errors="replace")
            shutil.rmtree(folder / PAGES, ignore_errors=True)
            fresh.rename(folder / PAGES)

    def _pages(self) -> Iterator[tuple[str, str]]:
        yield "style.css", render("style.css")
        yield MARKER, self._page("pair.html")
        yield TRIALS_PAGE, self._trials_page()
        for row, trials in self._standings.rows():
            yield self.links.row(row), self._page("row.html", row=row)
            for trial in trials:
                yield f"{self.links.trial(trial)}.html", self._trial_page(trial, row)

    def _trials_page(self) -> str:
        choices: dict[str, dict[str, str]] = {name: {} for name in FILTERS}
        listed = []
        for row in self._standings.board.rows:
            for case, trials in self.links.by_case(row).items():
                for trial in trials:
                    cause = self.cause_of(trial)
                    filters = list(self.links.filters_of(row, case, trial, cause))
                    for name, value, words in filters:
                        choices[name][value] = words
                    pairs = " ".join(f"{name}={value}" for name, value, _ in filters)
                    listed.append(ListedTrial(row, case, trial, cause, pairs))
        offered = {name: in_order(name, own) for name, own in choices.items()}
        return self._page("trials.html", listed=listed, choices=offered)

    def _trial_page(self, trial: RecordSummary, row: BoardRow) -> str:
        standings = self._standings
        case = standings.public_name(trial.case.id)
        is_withheld = trial.is_private and not self._shows_private
        record = None if is_withheld else standings.record(trial)
        folder, causes = standings.pool.folder_of(trial), self._causes[id(trial)]
        return self._page(
            "trial_page.html",
            row=row,
            trial=trial,
            case=case,
            cause=self.cause_of(trial),
            is_withheld=is_withheld,
            record=record,
            evidence=record and trial_html(record, folder, is_page=True, causes=causes),
            peers=self.links.peers(trial, case),
        )

    def _page(self, template: str, base: str = "", top: str = "../", **values: Any) -> str:
        return render(template, **self._shared, **values, base=base, top=top)


def publish_run(standings: Standings, run: Path, top: Path) -> None:
    """In the run's folder, and as the latest board of the results folder."""
    site = HtmlReport(standings, front=FRONT_PAGE)
    for folder in (run, top):
        site.write_data(folder)
        pages = (run / PAGES).relative_to(folder).as_posix()
        write_whole(folder / FRONT_PAGE, site.front_page(pages))
    site.write_pages(run)


def add_to_step_summary(markdown: str) -> list[str]:
    """On GitHub Actions. Returns a line to print if that fails."""
    try:
        if file := os.environ.get("GITHUB_STEP_SUMMARY"):
            with Path(file).open("a", encoding="utf-8") as summary:
                summary.write(f"{markdown}\n")
    except OSError as error:
        return [f"GITHUB_STEP_SUMMARY cannot be written: {error.strerror}."]
    return []
