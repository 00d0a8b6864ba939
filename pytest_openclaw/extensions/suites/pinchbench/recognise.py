"""Telling PinchBench's task files from other Markdown. Light to import."""

import re
from pathlib import Path

from pytest_openclaw.core.text import decode

TASK_FILES = "task_*.md"

_TEMPLATE = "TASK_TEMPLATE.md"
_BYTES_READ = 2**20
_MARKS = re.compile(
    r"^(?:(grading_type|workspace_files|timeout_seconds)[ \t]*:|(id):\W*task_"
    r"|##[ \t]+(Prompt|Automated Checks|LLM Judge Rubric|Grading Criteria)[ \t]*$)",
    re.MULTILINE,
)
_ENOUGH_MARKS = 3


def holds_cases(path: Path) -> bool:
    """Among tasks, whatever is named like one is one, however broken."""
    if path.name == _TEMPLATE:
        return False
    return _reads_like_a_task(path) or (path.match(TASK_FILES) and _holds_tasks(path.parent))


def is_data(path: Path) -> bool:
    return _holds_tasks(path.parent / "tasks")


def _holds_tasks(folder: Path) -> bool:
    return any(map(_reads_like_a_task, folder.glob(TASK_FILES)))


def _reads_like_a_task(path: Path) -> bool:
    try:
        if not path.is_file():  # Opening a pipe would wait for ever.
            return False
        with path.open("rb") as file:
            start = file.read(16)
            if not (decode(start).startswith("---") or path.match(TASK_FILES)):
                return False
            text = decode(start + file.read(_BYTES_READ)).replace("\0", "").replace("\r", "\n")
    except OSError:
        return False
    return len(set(_MARKS.findall(text))) >= _ENOUGH_MARKS


def suite_files(task: Path) -> list[Path]:
    return sorted(task.parent.glob("*.md"))
