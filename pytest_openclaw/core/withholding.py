"""Reading a skill's or a plugin's folder without the evals, results and secrets that it holds."""

import re
from pathlib import Path

from pytest_openclaw.core.workspace import FOLDER, Entry, Tree, parents, read_folder

# Never given to an agent. A skill that is a repository's root holds its evals and results.
_WITHHELD_ANYWHERE = re.compile(
    r"evals|(.+[-_.])?evals\.json|eval_metadata\.json|openclaw-results"
    r"|\.git|\.env(\..*)?|__pycache__|\.DS_Store"
)
# Further down, these may be the skill's own, as references/google-workspace/ is.
_WITHHELD_AT_THE_TOP = re.compile(r"\..*|.+-workspace")
# A recording, a JUnit file and an HTML report, wherever they were saved.
_RUN_OUTPUT = {
    ".json": b'"prompt_sections"',
    ".xml": b"<testsuite",
    ".html": b'id="openclaw-board"',
}
# A file that marks a folder above it as a case, or as holding results.
_MARKER_FILE = re.compile(r"(.+?)/(case\.ya?ml|runs/[^/]+/run\.json|(?<=-workspace/)iteration-.+)")


def is_withheld(path: str) -> bool:
    parts = path.split("/")
    return bool(_WITHHELD_AT_THE_TOP.fullmatch(parts[0])) or any(
        map(_WITHHELD_ANYWHERE.fullmatch, parts)
    )


def read_without_answers(folder: Path, *others: str) -> Tree:
    """A folder's files, less its evals, results, recordings, secrets and the paths in `others`."""

    def leave_out(path: Path) -> bool:
        name = path.relative_to(folder).as_posix()
        return name in others or is_withheld(name) or _is_not_a_part(path)

    return without_answers(read_folder(folder, leave_out))


def _is_not_a_part(path: Path) -> bool:
    """A virtual environment or a results folder, by any name. Either may be too large to read."""
    return path.is_dir() and ((path / "pyvenv.cfg").exists() or any(path.glob("runs/*/run.json")))


def without_answers(files: Tree) -> Tree:
    """Empty folders go too, so that a version reads alike from git and from a disk."""
    folders = tuple(f"{found[1]}/" for path in files if (found := _MARKER_FILE.fullmatch(path)))
    kept = {
        path: entry
        for path, entry in files.items()
        if entry.kind != "folder"
        and not (is_withheld(path) or path.startswith(folders) or _is_run_output(path, entry))
    }
    return {folder: FOLDER for path in kept for folder in parents(path)} | kept


def _is_run_output(path: str, entry: Entry) -> bool:
    return any(path.endswith(end) and mark in entry.data for end, mark in _RUN_OUTPUT.items())
