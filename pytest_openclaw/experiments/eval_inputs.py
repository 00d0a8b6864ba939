"""The `files` of an eval, as the agent finds them."""

import re
from pathlib import Path

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.evals_file import DRAFT_FILE, METADATA_FILE, Eval
from pytest_openclaw.experiments.layout import EVALS_FILE, input_homes, top_of
from pytest_openclaw.inputs.document import located, shown
from pytest_openclaw.text import quoted
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import FOLDER, Entry, Tree, parents

_ANSWERS = {EVALS_FILE, DRAFT_FILE, METADATA_FILE, "case.yaml", "case.yml", ".git"}


def read_inputs(one: Eval, evals_file: Path, skill: Path) -> tuple[Tree, list[str]]:
    """The workspace, and where each of the listed files is in it."""
    tree: dict[str, Entry] = {}
    places: list[str] = []
    for name in dict.fromkeys(one.files):
        try:
            found = _read(_locate(name, evals_file, skill))
            place = name if name in one.prompt else re.sub(r"^(evals/)?(files/)?", "", name)
            if place in places:
                raise ValueError(f"would be a second {place} in the workspace.")
        except ValueError as error:
            problem = f"files: {quoted(name)} {error}"
            raise InputError(located(evals_file, one.line, problem)) from None
        places.append(place)
        tree |= dict.fromkeys(parents(place), FOLDER)
        tree |= {f"{place}/{path}".removesuffix("/"): entry for path, entry in found.items()}
    return tree, places


def _locate(name: str, evals_file: Path, skill: Path) -> Path:
    homes = input_homes(evals_file, skill)
    if not (path := next((home / name for home in homes if (home / name).exists()), None)):
        raise ValueError(f"is in none of {', '.join(f'{shown(home)}/' for home in homes)}.")
    if not path.resolve().is_relative_to(top_of(evals_file).resolve()):
        raise ValueError("is a link that leads out of the skill. Put a copy there instead.")
    return path.resolve()


def _read(path: Path) -> Tree:
    """By the path within it, which for a file is empty."""
    if path.is_dir():
        found = {"": FOLDER, **read_folder(path)}
    else:
        found = {"": read_folder(path.parent, lambda other: other != path)[path.name]}
    if held := _ANSWERS & {path.name, *(inner.rpartition("/")[2] for inner in found)}:
        raise ValueError(f"would show the agent {min(held)}, and so the answers.")
    return found
