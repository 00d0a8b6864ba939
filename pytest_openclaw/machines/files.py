"""Moving a trial's files from one machine's results to another's."""

import os
from pathlib import Path

from pytest_openclaw.results.store import RECORD_FILE, write_whole
from pytest_openclaw.text import quoted
from pytest_openclaw.workspace.tree import is_inner_path


def names_in(folder: Path) -> list[str]:
    """Of its plain files, with the record last. No link is followed."""
    paths = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    plain = [path for path in paths if path.is_file() and not path.is_symlink()]
    names = sorted(path.relative_to(folder).as_posix() for path in plain)
    return sorted(names, key=lambda name: name == RECORD_FILE)


def inside(folder: Path, name: str | bytes) -> Path:
    """Where a name from another machine leads, if that is within `folder`."""
    if not is_inner_path(text := os.fsdecode(name)):
        raise ValueError(f"{quoted(text)} is not a name inside a trial's folder")
    return folder / text


def copy_trial(source: Path, target: Path) -> None:
    for name in names_in(source):
        write_whole(target / name, (source / name).read_bytes())
