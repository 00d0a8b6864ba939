"""Telling QwenClawBench's tasks from PinchBench's, whose layout they have. Light to import."""

import re
from functools import lru_cache
from os.path import lexists
from pathlib import Path

from pytest_openclaw import start_of

_TASK_FILES = "task_*.md"
_HEAD_BYTES = 2**14
_ID = re.compile(r"""(?m)^id[ \t]*:[ \t"']*([\w.-]+)""")
_SOURCE = re.compile(r"""(?m)^[ \t-]+source[ \t]*:[ \t"']*([^\n"']*[^\s"'])""")
_OWN_KEY = re.compile(r"(?m)^(subcategory|input_modality|external_dependency|verification_method):")


def is_among_its_tasks(path: Path) -> bool:
    """Whether a Markdown file, if it is a task at all, is QwenClawBench's."""
    return _has_its_marks(path) or (path.match(_TASK_FILES) and holds_tasks(path.parent))


def holds_tasks(folder: Path) -> bool:
    if not (files := frozenset(folder.glob(_TASK_FILES))):
        return False
    return _is_in_its_checkout(folder) or _most_have_its_marks(files)


@lru_cache(maxsize=8)
def _most_have_its_marks(files: frozenset[Path]) -> bool:
    """Not just any, so that one task copied among PinchBench's changes no other."""
    return sum(map(_has_its_marks, files)) * 2 > len(files)


def _is_in_its_checkout(folder: Path) -> bool:
    """Its runner takes any data/<name>/tasks, and scores it with the penalty."""
    scripts = (top / "scripts/lib_grading.py" for top in folder.parents[2:3])
    return any("AUTO_PENALTY_THRESHOLD" in start_of(script) for script in scripts)


def _has_its_marks(path: Path) -> bool:
    """No key names the suite, and a fork of PinchBench might have such an id or such a key."""
    text = start_of(path, _HEAD_BYTES).partition("\n---")[0]
    if not (task_id := _ID.search(text)):
        return False
    if re.match(r"task_\d{5}_", task_id[1]) and _OWN_KEY.search(text):
        return True
    # PinchBench would not find such an asset.
    assets = path.parent.parent / "assets"
    return any(
        lexists(assets / task_id[1] / source) and not lexists(assets / source)
        for source in _SOURCE.findall(text)
    )
