"""The HTML report: a front page, a page for each row, and one for each trial."""

import base64
import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_openclaw.reporting import charts
from pytest_openclaw.reporting.links import Links, row_page
from pytest_openclaw.results import render
from pytest_openclaw.results.cells import name_of
from pytest_openclaw.results.standings import Standings
from pytest_openclaw.results.summary import Summary
from pytest_openclaw.results.trial_view import trial_html

PAGES = "pages"
MARKER = "pair.html"
"""A folder of pages that holds this file is ours to replace."""
_MOST_PEERS = 40


class Site:
    def __init__(self, standings: Standings, front: str, *, shows_private: bool = False) -> None:
        self._standings, self._shows_private = standings, shows_private
        self._links = Links(standings)
        script = render.render("report.js")
        self._shared: dict[str, Any] = {
            **render.board_values(standings.board),
            "links": self._links,
            "name_of": name_of,
            "front": f"../{front}",
            "script": script,
            "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        }

    def front_page(self, pages: str = PAGES) -> str:
        """`pages` is the way from it to the other pages."""
        rows = self._standings.board.rows
        drawn = {"by_cost": charts.score_against_cost(rows), "trend": charts.trend(rows)}
        return self._page("front.html", base=f"{pages}/", frame=charts, **drawn)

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
        yield "style.css", render.render("style.css")
        yield MARKER, self._page("pair.html")
        for row, trials in self._standings.rows():
            by_case = self._links.by_case[row_page(row)]
            yield row_page(row), self._page("row.html", row=row, by_case=by_case)
            for trial in trials:
                yield f"{self._links.trial(trial)}.html", self._trial_page(trial, row=row)

    def _trial_page(self, trial: Summary, **values: Any) -> str:
        standings = self._standings
        case = standings.public_name(trial.case.id)
        is_withheld = trial.is_private and not self._shows_private
        record = None if is_withheld else standings.record(trial)
        return self._page(
            "trial_page.html",
            trial=trial,
            case=case,
            is_withheld=is_withheld,
            record=record,
            evidence=record and trial_html(record, standings.pool.folder_of(trial), is_page=True),
            peers=self._peers(trial, case),
            **values,
        )

    def _peers(self, trial: Summary, case: str) -> list[Summary]:
        """The row's own other trials of the case, and each other row's nearest."""
        peers: list[Summary] = []
        for by_case in self._links.by_case.values():
            others = by_case.get(case, [])
            if others and others[0].contestant.label == trial.contestant.label:
                peers += [one for one in others[:10] if one is not trial]
            elif others:
                peers.append(next((o for o in others[:10] if o.trial == trial.trial), others[0]))
        return peers[:_MOST_PEERS]

    def _page(self, template: str, base: str = "", **values: Any) -> str:
        return render.render(template, **self._shared, **values, base=base)
