"""`pytest-openclaw show`: one trial, as text."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from pytest_openclaw.cli import add_results_option, command_parser
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.record import Record, Slot
from pytest_openclaw.core.text import first_few, suggestion
from pytest_openclaw.reporting.trial_view import trial_lines
from pytest_openclaw.results.pooling import find_runs
from pytest_openclaw.results.store import RECORD_FILE, read_model

_LIMIT = 2000


def main(argv: Sequence[str]) -> int:
    args = _parser().parse_args(argv)
    path = Path(args.trial).expanduser()
    folder = path.parent if path.name == RECORD_FILE else path
    if not (folder / RECORD_FILE).exists():
        folder = _find(args.trial, args.model, args.number, args.results)
    if not (record := read_model(folder / RECORD_FILE, Record)):
        raise InputError(f"{shown(folder / RECORD_FILE)} is damaged, or is of a later release.")
    print("\n".join(trial_lines(record, folder, sys.maxsize if args.whole else _LIMIT)))
    return 0


def _find(case: str, label: str | None, number: int, results: Path) -> Path:
    """In the latest run that has it."""
    known: set[Slot] = set()
    for run in find_runs([results]):
        known |= (slots := set(run.manifest.planned.values()))
        found = [
            slot
            for slot in slots
            if case in (slot.case, slot.case.rpartition("/")[2])
            and label in (None, slot.contestant)
            and slot.trial == number
            and (run.folder.trial(slot) / RECORD_FILE).exists()
        ]
        if len(cases := sorted({slot.case for slot in found})) > 1:
            raise InputError(f"{case!r} could be {first_few(cases)}. Give the whole id.")
        if len(labels := sorted(slot.contestant for slot in found)) > 1:
            raise InputError(f"Choose with --model: {', '.join(labels)}.")
        if found:
            return run.folder.trial(found[0])
    names = {name for slot in known for name in (slot.case, slot.case.rpartition("/")[2])}
    if case not in names:
        raise InputError(f"{shown(results)} has no case {case!r}.{suggestion(case, names)}")
    whose = (
        f" by {label!r}.{suggestion(label, {s.contestant for s in known} - {label})}"
        if label
        else "."
    )
    raise InputError(f"{shown(results)} has no trial {number} of {case}{whose}")


def _parser() -> argparse.ArgumentParser:
    parser = command_parser("show", "Print a trial's conversation, changes, checks and verdict.")
    add = parser.add_argument
    add("trial", metavar="TRIAL", help="a trial's folder, or a case's id or name")
    add("--model", metavar="LABEL", help="with a case: whose trial")
    add("--trial", dest="number", type=int, default=1, metavar="N", help="and which (default 1)")
    add("--whole", action="store_true", help=f"do not cut texts to {_LIMIT:,} characters")
    add_results_option(parser, "where a case is looked up")
    return parser
