"""`pytest-openclaw merge`: the shards of a run become one run, with one board."""

import argparse
import shutil
from collections.abc import Sequence
from pathlib import Path

from pytest_openclaw.cli import add_results_option, command_parser, user_path
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.text import counted, printable
from pytest_openclaw.extensions.experiments.report import report
from pytest_openclaw.plugin.state import new_run_id
from pytest_openclaw.reporting.site import add_to_step_summary, publish_run
from pytest_openclaw.reporting.tables import as_lines, as_markdown, title
from pytest_openclaw.results.board import standings_after
from pytest_openclaw.results.store import Store
from pytest_openclaw.run.merge import choose_parts, merge


def main(argv: Sequence[str]) -> int:
    args = _parser().parse_args(argv)
    tries = choose_parts([path.absolute() for path in args.folders], may_lack_some=args.partial)
    store = Store(args.results.absolute())
    for part in (part for own in tries for part in own):
        if store.path.resolve().is_relative_to(part.folder.path.resolve()):
            raise InputError(f"{shown(store.path)} is inside {part}. Choose another folder.")
    target = store.run(new_run_id())
    try:
        standings = standings_after(store, target, manifest := merge(tries, target))
        publish_run(standings, target.path, store.path)
    except OSError as error:
        shutil.rmtree(target.path, ignore_errors=True)
        raise InputError(f"Cannot merge into {shown(store.path)}: {error}.") from None

    board, lines = standings.board, []
    for part, *_ in tries:
        planned = part.manifest.planned.values()
        line = f"Merged {part}: {counted(len(planned), 'trial')}"
        lost = sum(not target.record(slot) for slot in planned)
        lines.append(f"{line}, {lost} of them without a record" if lost else line)
    lines += ["", f"OpenClaw {title(board)}", *as_lines(board)]
    lines.append(f"Results: {shown(store.path / 'leaderboard.html')}")
    lines += [] if board.scored else ["No trial was scored, so the run fails."]
    verdict = report(target, manifest, Path.cwd()) if manifest.experiment else None
    lines += ["", verdict.title, *verdict.lines] if verdict else []
    summary = [*([verdict.as_markdown()] if verdict else []), as_markdown(board)]
    lines += add_to_step_summary("\n".join(summary))
    print(printable("\n".join(lines)))
    return 0 if board.scored and not (verdict and verdict.fails) else 1


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "merge", "Join the runs made with --openclaw-shard. They are only read."
    )
    parser.add_argument(
        "folders",
        nargs="+",
        type=user_path,
        metavar="FOLDER",
        help="a shard's results folder, a run's folder, or a folder of results folders",
    )
    parser.add_argument("--partial", action="store_true", help="go on without missing shards")
    add_results_option(parser, "the results folder that gets the merged run")
    return parser
