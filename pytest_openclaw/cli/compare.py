"""`pytest-openclaw compare`: is B better or worse than A?"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from pytest_openclaw.cli import add_results_option, command_parser
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.text import first_few, printable
from pytest_openclaw.reporting.comparison import Side, match, side_named, sides_of, verdicts
from pytest_openclaw.results.board import standings_of
from pytest_openclaw.results.pooling import find_runs

_SIDE = "a folder of results, a run's id, a contestant's label, or FOLDER::LABEL"


def main(argv: Sequence[str]) -> int:
    args = _parser().parse_args(argv)
    before, after = (_sides(name, args.results) for name in (args.a, args.b))
    if not (pairs := match(before, after)):
        raise InputError(
            f"They share no contestant: A has {first_few(list(before))}, and B has "
            f"{first_few(list(after))}. Choose with FOLDER::LABEL."
        )
    found = verdicts(pairs)
    lines = [f"A: {args.a}", f"B: {args.b}"]
    for pair, difference in zip(pairs, found, strict=True):
        lines += ["", *pair.lines(difference, len(pairs))]
    if len(before) + len(after) > 2 and (lone := sorted(before.keys() ^ after.keys())):
        lines += ["", f"On one side only: {first_few(lone)}."]
    print(printable("\n".join(lines)))
    return int(any(not one or one.verdict == "worse" for one in found))


def _sides(name: str, results: Path) -> dict[str, Side]:
    place, has_label, label = name.partition("::")
    folders = [Path(place).expanduser(), results / "runs" / place]
    if not (folder := next((one for one in folders if one.is_dir()), None)):
        if has_label or not results.is_dir():
            raise InputError(
                f"{place} is not a folder, nor a run or contestant in {shown(results)}."
            )
        folder, label = results, name
    sides = sides_of(standings_of(find_runs([folder])))
    return {label: side_named(label, sides, shown(folder))} if label else sides


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "compare",
        "Say whether B is better or worse than A, or whether that is not known. "
        "The exit code is 1 when it is worse, or when there is nothing to compare.",
    )
    parser.add_argument("a", metavar="A", help=_SIDE)
    parser.add_argument("b", metavar="B", help="the same")
    add_results_option(parser, "where ids and labels are looked up")
    return parser
