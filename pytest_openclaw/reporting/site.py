"""The HTML report, and writing a board's files."""

import base64
import hashlib
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_openclaw.core.text import digest
from pytest_openclaw.reporting import charts
from pytest_openclaw.reporting.tables import as_markdown, board_values, name_of, render
from pytest_openclaw.reporting.trial_view import trial_html
from pytest_openclaw.results.board import Standings
from pytest_openclaw.results.rows import BoardRow
from pytest_openclaw.results.store import write_whole
from pytest_openclaw.results.summary import RecordSummary

FRONT_PAGE = "leaderboard.html"
PAGES = "pages"
MARKER = "pair.html"
"""A folder of pages that holds this file is ours to replace."""
_MOST_PEERS = 40


class HtmlReport:
    """The pages of a board: a front page, one for each row, and one for each trial."""

    def __init__(self, standings: Standings, front: str, *, shows_private: bool = False) -> None:
        self._standings, self._shows_private = standings, shows_private
        self.links = Links(standings)
        script = render("report.js")
        self._shared: dict[str, Any] = {
            **board_values(standings.board),
            "links": self.links,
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
        yield "style.css", render("style.css")
        yield MARKER, self._page("pair.html")
        for row, trials in self._standings.rows():
            by_case = self.links.by_case[row_page(row)]
            yield row_page(row), self._page("row.html", row=row, by_case=by_case)
            for trial in trials:
                yield f"{self.links.trial(trial)}.html", self._trial_page(trial, row=row)

    def _trial_page(self, trial: RecordSummary, **values: Any) -> str:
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

    def _peers(self, trial: RecordSummary, case: str) -> list[RecordSummary]:
        """The row's own other trials of the case, and each other row's nearest."""
        peers: list[RecordSummary] = []
        for by_case in self.links.by_case.values():
            others = by_case.get(case, [])
            if others and others[0].contestant.label == trial.contestant.label:
                peers += [one for one in others[:10] if one is not trial]
            elif others:
                peers.append(next((o for o in others[:10] if o.trial == trial.trial), others[0]))
        return peers[:_MOST_PEERS]

    def _page(self, template: str, base: str = "", **values: Any) -> str:
        return render(template, **self._shared, **values, base=base)


def group(kind: str, name: str = "") -> str:
    """A word for some of a row's cases. After `#`, it has the row's page show only those."""
    return f"{kind}-{digest(name)[:8]}" if name else kind


def row_page(row: BoardRow) -> str:
    return f"row-{digest(row.contestant.label, row.apart)[:12]}.html"


class Links:
    """Where each number of a report leads. Names are digests, so a link outlives a rebuild."""

    def __init__(self, standings: Standings) -> None:
        self._standings = standings
        self.by_case: dict[str, dict[str, list[RecordSummary]]] = {}
        """By a row's page, and by the case's public name."""
        for row, trials in standings.rows():
            own = self.by_case[row_page(row)] = defaultdict(list)
            for one in sorted(trials, key=lambda one: (one.case.id, one.run, one.trial)):
                own[standings.public_name(one.case.id)].append(one)

    def trial(self, one: RecordSummary) -> str:
        case = self._standings.public_name(one.case.id)
        return digest(one.run, case, one.contestant.label, one.trial)[:12]

    def row(self, row: BoardRow, kind: str = "", name: str = "") -> str:
        return row_page(row) + (f"#{group(kind, name)}" if kind else "")

    def cell(self, row: BoardRow, case: str) -> str | None:
        trials = self.by_case[row_page(row)].get(case, [])
        if len(trials) == 1:
            return f"{self.trial(trials[0])}.html"
        return self.row(row, "case", case) if trials else None

    def groups(self, row: BoardRow, case: str) -> Iterator[str]:
        trials = self.by_case[row_page(row)][case]
        info = trials[0].case
        yield group("case", case)
        yield from (group("domain", info.domain),) if info.domain else ()
        yield from (group("tag", tag) for tag in (*info.tags, info.difficulty) if tag)
        yield from (group("run", run) for run in sorted({one.ran_in for one in trials}))
        yield from ("unscored",) if not all(one.is_scored for one in trials) else ()
        yield from ("stopped",) if any(one.stopped for one in trials) else ()
        yield from ("flaky",) if case in row.flaky else ()


def publish_run(standings: Standings, run: Path, top: Path) -> None:
    """In the run's folder, and as the latest board of the results folder."""
    site = HtmlReport(standings, front=FRONT_PAGE)
    for folder in (run, top):
        write_data(standings, folder)
        pages = (run / PAGES).relative_to(folder).as_posix()
        write_whole(folder / FRONT_PAGE, site.front_page(pages))
    site.write_pages(run)


def write_data(standings: Standings, folder: Path) -> None:
    write_whole(folder / "leaderboard.json", standings.board.model_dump_json(indent=2) + "\n")
    write_whole(folder / "leaderboard.md", as_markdown(standings.board))


def add_to_step_summary(markdown: str) -> list[str]:
    """On GitHub Actions. Returns a line to print if that fails."""
    try:
        if file := os.environ.get("GITHUB_STEP_SUMMARY"):
            with Path(file).open("a", encoding="utf-8") as summary:
                summary.write(f"{markdown}\n")
    except OSError as error:
        return [f"GITHUB_STEP_SUMMARY cannot be written: {error.strerror}."]
    return []
