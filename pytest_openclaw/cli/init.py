"""`pytest-openclaw init`: a project that works, with one case and one agent."""

import argparse
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pytest_openclaw.cli import command_parser, user_path
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import counted, printable
from pytest_openclaw.core.workspace import Entry, Tree, write_folder
from pytest_openclaw.extensions.authoring import parts


def main(argv: Sequence[str]) -> int:
    args = _parser().parse_args(argv)
    folder: Path = args.folder
    made, kept, name = [], [], ""
    try:
        for name, content in parts(folder, with_suite=args.suite):
            if (path := folder / name).exists() or path.is_symlink():
                kept.append(name)
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            _write(path, content)
            made.append(name)
    except OSError as error:
        raise InputError(f"Cannot write {folder / name}: {error.strerror}.") from None
    groups = {"Made": made, "Already there, and left alone": kept}
    lines = [f"{heading}: {_list(names)}." for heading, names in groups.items() if names]
    steps = [f"cd {shlex.quote(str(folder))}"] if folder != Path() else []
    steps += ["pytest cases/", "pytest-openclaw validate cases/"]
    print(printable("\n".join([*lines, "These need no key:", *(f"  {one}" for one in steps)])))
    return 0


def _write(path: Path, content: Entry | Tree) -> None:
    """Whole or not at all, since the next `init` would leave half a case alone."""
    with tempfile.TemporaryDirectory(prefix=".init-", dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        if isinstance(content, Entry):
            draft.write_bytes(content.data)
        else:
            write_folder(draft, content)
        draft.rename(path)


def _list(names: list[str]) -> str:
    cases = [name for name in names if name.startswith("cases/")]
    others = [name for name in names if name not in cases]
    return ", ".join([*others, *(cases if len(cases) < 4 else [counted(len(cases), "case")])])


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "init", "Make a project with one case and one agent. Nothing is overwritten."
    )
    parser.add_argument(
        "folder", nargs="?", type=user_path, default=Path(), help="default: this one"
    )
    parser.add_argument("--suite", action="store_true", help="copy in the shipped cases as well")
    return parser
