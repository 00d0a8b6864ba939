"""Writing a board's files."""

import os
from pathlib import Path

from pytest_openclaw.reporting.site import PAGES, Site
from pytest_openclaw.results.render import as_markdown
from pytest_openclaw.results.standings import Standings
from pytest_openclaw.results.store import write_whole

FRONT_PAGE = "leaderboard.html"


def publish_run(standings: Standings, run: Path, top: Path) -> None:
    """In the run's folder, and as the latest board of the results folder."""
    site = Site(standings, front=FRONT_PAGE)
    for folder in (run, top):
        write_data(standings, folder)
        pages = (run / PAGES).relative_to(folder).as_posix()
        write_whole(folder / FRONT_PAGE, site.front_page(pages))
    site.write_pages(run)


def write_data(standings: Standings, folder: Path) -> None:
    write_whole(folder / "leaderboard.json", standings.board.model_dump_json(indent=2) + "\n")
    write_whole(folder / "leaderboard.md", as_markdown(standings.board))


def add_to_step_summary(markdown: str) -> str | None:
    """On GitHub Actions. Returns what went wrong."""
    try:
        if file := os.environ.get("GITHUB_STEP_SUMMARY"):
            with Path(file).open("a", encoding="utf-8") as summary:
                summary.write(f"{markdown}\n")
    except OSError as error:
        return f"GITHUB_STEP_SUMMARY cannot be written: {error.strerror}."
    return None
