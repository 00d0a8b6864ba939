"""Making a run's board from its folder, and writing it out."""

from pathlib import Path

from pytest_openclaw.relay.ledger import by_payer
from pytest_openclaw.results.board import Board, build_board
from pytest_openclaw.results.record import Manifest
from pytest_openclaw.results.render import as_html, as_markdown
from pytest_openclaw.results.store import RunFolder, write_whole


def board_of(run: RunFolder, manifest: Manifest) -> Board:
    return build_board(manifest, run.records(manifest), by_payer(run.ledger().lines()))


def write_board(board: Board, *folders: Path) -> None:
    forms = {
        "json": board.model_dump_json(indent=2) + "\n",
        "md": as_markdown(board),
        "html": as_html(board, whole_page=True),
    }
    for folder in folders:
        for suffix, content in forms.items():
            write_whole(folder / f"leaderboard.{suffix}", content)
