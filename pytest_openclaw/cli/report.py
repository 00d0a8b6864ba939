"""`pytest-openclaw report`: one board from any number of runs, as a folder fit to publish."""

import argparse
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from pytest_openclaw.cli import command_parser, user_path
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.text import counted, printable
from pytest_openclaw.plugin.state import DEFAULT_RESULTS
from pytest_openclaw.reporting.exports import as_atif
from pytest_openclaw.reporting.gate import Gate
from pytest_openclaw.reporting.site import MARKER, PAGES, HtmlReport, add_to_step_summary
from pytest_openclaw.reporting.tables import as_lines, as_markdown, title
from pytest_openclaw.results.board import Standings, standings_of
from pytest_openclaw.results.pooling import find_runs
from pytest_openclaw.results.rows import Order
from pytest_openclaw.results.store import load_trajectory, write_whole

_FRONT_PAGE = "index.html"


def main(argv: Sequence[str]) -> int:
    args = _parser().parse_args(argv)
    out = args.out
    if args.min_score is not None and not 0 <= args.min_score <= 1:
        raise InputError(f"--min-score goes from 0 to 1, and is not {args.min_score:g}.")
    standings = standings_of(find_runs(args.folders), args.order)
    if not (board := standings.board).rows:
        raise InputError("Those runs have no trials.")
    try:
        _write(standings, out, shows_private=args.private, wants_atif=args.atif)
    except OSError as error:
        raise InputError(f"Cannot write the report to {shown(out)}: {error.strerror}.") from None
    lines = [f"OpenClaw {title(board)}", *as_lines(board)]
    if private := sum(one.is_private for one in standings.all_trials()):
        said = "IS IN this report" if args.private else "is left out; --private puts it in"
        lines.append(f"The evidence of {counted(private, 'private trial')} {said}.")
    lines.append(f"Report: {shown(out / _FRONT_PAGE)}")
    lines += add_to_step_summary(as_markdown(board))
    gate = None if args.min_score is None else Gate(args.min_score).decide(standings)
    lines += ["", gate.title, *gate.lines] if gate else []
    print(printable("\n".join(lines)))
    return 1 if gate and gate.fails else 0


def _write(standings: Standings, out: Path, *, shows_private: bool, wants_atif: bool) -> None:
    is_ours = (out / PAGES / MARKER).exists() and not (out / "run.json").exists()
    if not is_ours and any(path for path in out.glob("*") if not path.name.startswith(".")):
        raise InputError(f"{shown(out)} holds other files. Give --out a new or empty folder.")
    site = HtmlReport(standings, _FRONT_PAGE, shows_private=shows_private)
    site.write_pages(out)
    write_whole(out / _FRONT_PAGE, site.front_page())
    site.write_data(out)
    shutil.rmtree(out / "atif", ignore_errors=True)
    for trial in standings.all_trials() if wants_atif else ():
        trajectory = load_trajectory(standings.pool.folder_of(trial))
        may_show = shows_private or not trial.is_private
        if may_show and trajectory and trajectory.turns and (record := standings.record(trial)):
            content = json.dumps(as_atif(record, trajectory), indent=2)
            write_whole(out / "atif" / f"{site.links.trial(trial)}.json", f"{content}\n")


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "report", "Pool stored runs into one board, as HTML, JSON, Markdown and CSV."
    )
    add = parser.add_argument
    add(
        "folders",
        nargs="*",
        type=user_path,
        default=[Path(DEFAULT_RESULTS)],
        metavar="DIR",
        help=f"a results folder, a run's folder, or a folder of those (default {DEFAULT_RESULTS})",
    )
    add("--out", type=user_path, default=Path("openclaw-report"), help="default openclaw-report")
    add("--order", choices=get_args(Order), help="what to rank by")
    add("--atif", action="store_true", help="also write each trajectory in Harbor's format")
    add("--private", action="store_true", help="put in the prompts and evidence of private trials")
    add("--min-score", type=float, metavar="SCORE", help="exit with 1 if a model is under it")
    return parser
