"""Making a run's board from its folder, and writing it out."""

import re
from pathlib import Path

from pytest_openclaw.relay.ledger import by_payer
from pytest_openclaw.results.board import Board, board_with_trials, build_board
from pytest_openclaw.results.pooling import Pool
from pytest_openclaw.results.ranking import Order
from pytest_openclaw.results.record import Manifest
from pytest_openclaw.results.render import as_html, as_markdown
from pytest_openclaw.results.store import RunFolder, write_whole
from pytest_openclaw.results.summary import Summary
from pytest_openclaw.text import map_strings


def board_of(run: RunFolder, manifest: Manifest) -> Board:
    board = build_board(manifest, run.records(manifest), by_payer(run.ledger().lines()))
    return without_private_parameters(board, manifest)


def pooled_board(pool: Pool, order: Order | None) -> tuple[Board, list[list[Summary]]]:
    """With each row's trials."""
    board, trials = board_with_trials(pool.manifest, pool.records(), pool.spent(), order)
    if len(pool.runs) > 1:
        board.pooled = [run.manifest.id for run in reversed(pool.runs)]
    return without_private_parameters(board, pool.manifest), trials


def without_private_parameters(board: Board, manifest: Manifest) -> Board:
    """A parametrized test has its parameters, and so perhaps its prompt, in its id."""
    ids = [case.id for case in manifest.cases.values() if case.is_private and "[" in case.id]
    numbered = {name: f"{name.partition('[')[0]}[{n}]" for n, name in enumerate(ids, start=1)}
    if not numbered:
        return board
    pattern = re.compile("|".join(map(re.escape, sorted(numbered, key=len, reverse=True))))
    content = board.model_dump(mode="json")
    return Board.model_validate(
        map_strings(content, lambda text: pattern.sub(lambda found: numbered[found[0]], text))
    )


def write_board(board: Board, *folders: Path) -> None:
    forms = {
        "json": board.model_dump_json(indent=2) + "\n",
        "md": as_markdown(board),
        "html": as_html(board, whole_page=True),
    }
    for folder in folders:
        for suffix, content in forms.items():
            write_whole(folder / f"leaderboard.{suffix}", content)
