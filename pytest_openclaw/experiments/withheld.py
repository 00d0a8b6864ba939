"""What lies in a skill's folder and is never given to an agent.

A skill that is a repository's root has its evals, results and recordings inside it.
"""

import re
from pathlib import Path

from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Entry, Tree, parents

_ANYWHERE = re.compile(
    r"evals|(.+[-_.])?evals\.json|eval_metadata\.json|openclaw-results"
    r"|\.git|\.env(\..*)?|__pycache__|\.DS_Store"
)
# Further down, these may be the skill's own, as references/google-workspace/ is.
_AT_THE_TOP = re.compile(r"\..*|.+-workspace")
# A recording, a JUnit file and an HTML report, wherever they were saved.
_OF_A_RUN = {
    ".json": b'"prompt_sections"',
    ".xml": b"<testsuite",
    ".html": b'id="openclaw-board"',
}
# A file that shows the folder some levels above it to be a case, or to hold results.
_TELLTALE = re.compile(r"(.+?)/(case\.ya?ml|runs/[^/]+/run\.json|(?<=-workspace/)iteration-.+)")


def is_withheld(path: str) -> bool:
    parts = path.split("/")
    return bool(_AT_THE_TOP.fullmatch(parts[0])) or any(map(_ANYWHERE.fullmatch, parts))


def read_without_answers(folder: Path) -> Tree:
    def leave_out(path: Path) -> bool:
        return is_withheld(path.relative_to(folder).as_posix()) or _is_not_a_part(path)

    return without_answers(read_folder(folder, leave_out))


def _is_not_a_part(path: Path) -> bool:
    """A virtual environment or a results folder, by any name. Either may be too large to read."""
    return path.is_dir() and ((path / "pyvenv.cfg").exists() or any(path.glob("runs/*/run.json")))


def without_answers(files: Tree) -> Tree:
    """Empty folders go too, so that a version reads alike from git and from a disk."""
    folders = tuple(f"{found[1]}/" for path in files if (found := _TELLTALE.fullmatch(path)))
    kept = {
        path: entry
        for path, entry in files.items()
        if entry.kind != "folder"
        and not (is_withheld(path) or path.startswith(folders) or _is_of_a_run(path, entry))
    }
    return {folder: Entry("folder") for path in kept for folder in parents(path)} | kept


def _is_of_a_run(path: str, entry: Entry) -> bool:
    return any(path.endswith(end) and mark in entry.data for end, mark in _OF_A_RUN.items())
