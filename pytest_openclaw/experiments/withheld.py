"""What lies in a skill's folder and is never given to an agent.

A skill that is a repository's root has its evals, results and recordings inside it.
"""

import re

from pytest_openclaw.workspace.tree import Entry, Tree, parents

_ANYWHERE = re.compile(
    r"evals|\.git|\.env(\..*)?|.+-workspace|openclaw-results|__pycache__|\.DS_Store"
)
# A recording, a JUnit file and an HTML report, wherever they were saved.
_OF_A_RUN = {
    ".json": b'"prompt_sections"',
    ".xml": b"<testsuite",
    ".html": b'id="openclaw-board"',
}
# A file that shows the folder some levels above it to be a case or a results folder.
_TELLTALE = re.compile(r"(.+?)/(case\.ya?ml|runs/[^/]+/run\.json)")


def is_withheld(path: str) -> bool:
    return path.startswith(".") or any(map(_ANYWHERE.fullmatch, path.split("/")))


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
