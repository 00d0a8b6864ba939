"""Telling PinchBench's task files from other Markdown. Light to import."""

import re
from pathlib import Path

from pytest_openclaw.cases.recognise import start_of

TASK_FILES = "task_*.md"

_TEMPLATE = "TASK_TEMPLATE.md"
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
    return _reads_like_a_task(path) or (path.match(TASK_FILES) and holds_tasks(path.parent))


def holds_tasks(folder: Path) -> bool:
    return any(map(_reads_like_a_task, folder.glob(TASK_FILES)))


def _reads_like_a_task(path: Path) -> bool:
    return len(set(_MARKS.findall(start_of(path)))) >= _ENOUGH_MARKS
