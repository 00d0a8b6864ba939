"""`pytest-openclaw reference`: a trial that passed becomes its case's reference."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

import yaml

from pytest_openclaw.cli import command_parser, user_path
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import Fields, Node, located, read_document, read_text, shown
from pytest_openclaw.core.record import Record
from pytest_openclaw.core.text import counted, encoding_of, printable
from pytest_openclaw.core.trajectory import Trajectory
from pytest_openclaw.extensions.authoring import Moves, moves_of, with_reference
from pytest_openclaw.results.store import RECORD_FILE, read_model, write_whole


def main(argv: Sequence[str]) -> int:
    args = _parser().parse_args(argv)
    folder = args.trial.absolute()
    folder = folder.parent if folder.is_file() else folder
    record, trajectory = _passed_trial(folder)
    file = _case_file(args.case, folder, record)
    document, text = read_document(file), read_text(file)
    if isinstance(document, Fields) and "reference" in document and not args.replace:
        raise InputError(
            located(file, None, "it has a reference. --replace puts this in its place.")
        )

    def moves_in(turns: list[int]) -> Moves:
        calls = [call for call in trajectory.calls if call.turn in turns]
        return moves_of(trajectory.model_copy(update={"calls": calls}), has_site="{{site}}" in text)

    by_step = _turns_by_reference(document, trajectory)
    moves = moves_in(by_step.pop(None, []))
    _save(file, with_reference(text, moves, file))

    lines = [f"{shown(file)} now has a reference of {counted(len(moves), 'move')}."]
    for step, turns in by_step.items():
        if own := moves_in(turns):
            written = yaml.safe_dump(own, sort_keys=False, allow_unicode=True)
            lines.append(f"These moves are for the reference of step {step}:\n{written}")
    if record.case.variant:
        lines.append("They are of one variant: put {{name}} where they hold its values.")
    lines.append("A model wrote them, and they may run on this machine. Read them, and then:")
    lines.append(f"  pytest-openclaw validate {shlex.quote(shown(file))}")
    print(printable("\n".join(lines)))
    return 0


def _turns_by_reference(document: Node, trajectory: Trajectory) -> dict[int | None, list[int]]:
    """The turns' numbers, by the step whose reference plays them, or None for the case's."""
    entries = document.get("turns") if isinstance(document, Fields) else None
    numbered = enumerate(entries if isinstance(entries, list) else (), start=1)
    own = {step for step, entry in numbered if isinstance(entry, dict) and "reference" in entry}
    found: dict[int | None, list[int]] = {}
    for number, turn in enumerate(trajectory.turns, start=1):
        step = trajectory.step_of(number)
        found.setdefault(None if turn.is_the_users and step not in own else step, []).append(number)
    return found


def _passed_trial(folder: Path) -> tuple[Record, Trajectory]:
    if not (record := read_model(folder / RECORD_FILE, Record)):
        raise InputError(
            f"{shown(folder)} has no readable {RECORD_FILE}. A trial's folder is "
            "openclaw-results/runs/<run>/trials/<case>/<contestant>/<number>."
        )
    if record.outcome != "passed":
        raise InputError(
            f"Only a trial that passed can be a reference. This one: {record.outcome}."
        )
    if record.case.edition and record.case.variant:
        raise InputError("It is of a private edition, whose values would end up in the case.")
    if not (trajectory := read_model(folder / "trajectory.json", Trajectory)):
        raise InputError(f"{shown(folder / 'trajectory.json')} is missing or damaged.")
    return record, trajectory


def _case_file(named: Path | None, folder: Path, record: Record) -> Path:
    """The record has its path from pytest's root, which is above us or above the results."""
    inner = Path(record.test.partition("::")[0])
    if record.case.suite or inner.suffix not in (".yaml", ".yml"):
        raise InputError(
            f"{record.case.id} is not a case.yaml, so it has no place for a reference."
        )
    if named:
        return (named / inner.name if named.is_dir() else named).absolute()
    for root in (Path.cwd(), *folder.parents, *Path.cwd().parents):
        if (root / inner).is_file():
            return root / inner
    raise InputError(f"{inner} was not found. Name the case's file with --case.")


def _save(file: Path, text: str) -> None:
    """In the encoding, line ends and mode that it had."""
    try:
        old, mode = file.read_bytes(), file.stat().st_mode
        encoding = encoding_of(old)
        mark = "\ufeff" if old.startswith("\ufeff".encode(encoding)) else ""
        text = text.replace("\n", "\r\n") if "\r\n".encode(encoding) in old else text
        write_whole(file.resolve(), (mark + text).encode(encoding))
        file.chmod(mode)
    except OSError as error:
        raise InputError(located(file, None, f"cannot be written: {error.strerror}.")) from None


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "reference", "Write the moves of a trial that passed into its case, as the reference."
    )
    parser.add_argument("trial", type=user_path, help="the folder that holds its trial.json")
    parser.add_argument("--case", type=user_path, help="the case's file (default: the trial's own)")
    parser.add_argument("--replace", action="store_true", help="replace a reference that is there")
    return parser
