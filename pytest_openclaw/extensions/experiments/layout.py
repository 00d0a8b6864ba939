"""Where a skill's or a plugin's evals are, in each layout of a repository. Light to import."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_openclaw.core.text import decode

SKILL_FILE, PLUGIN_FILE = "SKILL.md", "openclaw.plugin.json"
EVALS_FILE, DRAFT_FILE, METADATA_FILE = "evals.json", "draft.json", "eval_metadata.json"
CASE_FILES = ("case.yaml", "case.yml")
LIST_KEYS = ("evals", "cases", "test_cases", "testCases", "tests")
FILES_KEYS = ("files", "input_files")
SKILL_KEYS = ("skill_name", "skill")

_SKILL_FOLDERS = ("", "*/", "skills/*/", "*/skills/*/", "plugins/*/skills/*/")


def list_key(document: dict[str, Any]) -> str | None:
    return next((key for key in LIST_KEYS if isinstance(document.get(key), list)), None)


def is_plugin(folder: Path) -> bool:
    return (folder / PLUGIN_FILE).exists()


def results_home(skill: Path) -> Path:
    """`<skill>-workspace`: beside the skill, unless that would be outside its repository."""
    return (skill if (skill / ".git").exists() else skill.parent) / f"{skill.name}-workspace"


def skill_of(path: Path) -> Path | None:
    """The folder of the skill or plugin that a file under evals/, or an evals.json, belongs to."""
    for top in (folder.parent for folder in path.parents if folder.name == "evals"):
        if (top / SKILL_FILE).exists():
            return top
        if is_plugin(top):
            return next(iter(_named_in(path, _skills_in(top))), top)
    if path.name != EVALS_FILE:
        return None
    if path.with_name(SKILL_FILE).exists():
        return path.parent
    if "evals" not in path.parts[-3:] or not path.exists():
        return None
    skills = _skills_in(top_of(path))
    return found[0] if len(found := _named_in(path, skills) or skills) == 1 else None


def _named_in(path: Path, skills: list[Path]) -> list[Path]:
    """Those that an evals.json names, in its text or by its folder."""
    if path.name != EVALS_FILE:
        return []
    document = _peek(path)
    given = [document.get(key) for key in SKILL_KEYS] if isinstance(document, dict) else []
    return [
        one
        for one in skills
        if any(name in skill_names(one) for name in (*given, path.parent.name))
    ]


def evals_above(skill: Path) -> Path | None:
    """A skill's evals.json, if that is in the evals/ folder at the top of its repository."""
    if not (skill / SKILL_FILE).exists() or (skill / "evals").is_dir():
        return None
    folders = (
        top / "evals" / name for top in skill.parents[:4] for name in ("", *skill_names(skill))
    )
    files = (folder / EVALS_FILE for folder in folders)
    return next((file for file in files if skill_of(file) == skill), None)


def is_evals_file(path: Path, skill: Path) -> bool:
    """Whether it is read. One further down in the skill's evals/ may be an eval's input."""
    own = skill / "evals" / EVALS_FILE
    is_second = path.is_relative_to(own.parent) or (path.parent == skill and own.exists())
    return path == own or (path.name == EVALS_FILE and not is_second)


def top_of(evals_file: Path) -> Path:
    """The folder that holds evals/, or else the file itself."""
    near = (folder.parent for folder in evals_file.parents[:2] if folder.name == "evals")
    return next(near, evals_file.parent)


def input_homes(evals_file: Path, skill: Path) -> list[Path]:
    """The folders from which an eval's `files` are sought, in order."""
    own = evals_file.parent
    return list(dict.fromkeys([top_of(evals_file), own, own / "files", skill]))


def listed_inputs(evals_file: Path, skill: Path) -> list[Path]:
    """Every place that the file's `files` may mean. Its loader says if it is malformed."""
    with suppress(LookupError, TypeError, AttributeError):
        document = _peek(evals_file)
        evals = document[list_key(document)] if isinstance(document, dict) else document
        listed = [one.get(key) or [] for one in evals for key in FILES_KEYS]
        names = [name for own in listed for name in ([own] if isinstance(own, str) else own)]
        return [home / name for name in names for home in input_homes(evals_file, skill)]
    return []


def _peek(path: Path) -> Any:
    with suppress(OSError, ValueError, RecursionError):
        return json.loads(path.read_bytes()) if path.is_file() else None
    return None


def _skills_in(top: Path) -> list[Path]:
    """A skill that is also linked from another folder counts once."""
    found: dict[Path, Path] = {}
    for pattern in _SKILL_FOLDERS:
        for file in sorted(top.glob(f"{pattern}{SKILL_FILE}")):
            if file.is_file() and not file.is_relative_to(top / "evals"):
                found.setdefault(file.resolve(), file.parent)
    return list(found.values())


def skill_names(skill: Path) -> list[str]:
    """That of its folder, and the one in its front matter."""
    from pytest_openclaw.core.parsing import front_matter

    with suppress(OSError):
        if isinstance(name := front_matter(decode((skill / SKILL_FILE).read_bytes()), "name"), str):
            return [skill.name, name.strip()]
    return [skill.name]
