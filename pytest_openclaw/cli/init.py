"""`pytest-openclaw init`: a project that works, or the first tests of a skill or a plugin."""

import argparse
import shlex
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_openclaw.cli import command_parser, user_path
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import counted, printable
from pytest_openclaw.core.workspace import Entry, Tree, write_folder
from pytest_openclaw.extensions.authoring import parts, settings_files
from pytest_openclaw.extensions.experiments import starting
from pytest_openclaw.extensions.experiments.layout import results_home


def main(argv: Sequence[str]) -> int:
    args = _parser().parse_args(argv)
    folder: Path = args.folder
    if not (subject := starting.subject_in(folder)):
        lines, _ = _write_all(folder, parts(folder, with_suite=args.suite))
        steps = [f"cd {shlex.quote(str(folder))}"] if folder != Path() else []
        steps += ["pytest cases/", "pytest-openclaw validate cases/"]
        lines += ["These need no key:", *(f"  {one}" for one in steps)]
    elif args.suite:
        raise InputError(f"--suite is for a new project, and this folder is a {subject.noun}.")
    else:
        home = results_home(subject.folder)
        ignored = [home.name] if home.parent == subject.folder else []
        settings = settings_files(folder, agent=starting.AGENT, ignored=ignored)
        lines, made = _write_all(folder, [*settings, *starting.first_files(subject)])
        if ".gitignore" not in made:
            lines.append(f"Git should ignore {' and '.join(['openclaw-results', *ignored])}.")
        lines += starting.next_steps(subject, is_agent_set="pytest.ini" in made)
    print(printable("\n".join(lines)))
    return 0


def _write_all(
    folder: Path, files: Iterable[tuple[str, Entry | Tree]]
) -> tuple[list[str], list[str]]:
    """The lines that say what was done, and the names of what was made."""
    made, kept, name = [], [], ""
    try:
        for name, content in files:
            if (path := folder / name).exists() or path.is_symlink():
                kept.append(name)
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            _write(path, content)
            made.append(name)
    except OSError as error:
        raise InputError(f"Cannot write {folder / name}: {error.strerror}.") from None
    groups = {"Made": made, "Already there, and left alone": kept}
    return [f"{heading}: {_list(names)}." for heading, names in groups.items() if names], made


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
        "init",
        "Make a project with one case and one agent. In a skill or a plugin, write a first eval "
        "and a workflow. Nothing is overwritten.",
    )
    parser.add_argument(
        "folder", nargs="?", type=user_path, default=Path(), help="default: this one"
    )
    parser.add_argument("--suite", action="store_true", help="copy in the shipped cases as well")
    return parser
