"""Telling a data set in ClawArena's layout from other folders. Light to import."""

from pathlib import Path

from pytest_openclaw import start_of

INDEX, QUESTIONS = "tests.json", "questions.json"


def data_set_of(path: Path) -> Path | None:
    """The folder above it that has the index."""
    return next((up for up in path.parents[:3] if '"frameworks"' in start_of(up / INDEX)), None)


def is_data(path: Path) -> bool:
    """Workspaces and graders hold test_*.py and conftest.py files that are not the user's."""
    if not (top := data_set_of(path)):
        return False
    if path.is_dir():
        return not any([*path.glob(QUESTIONS), *path.glob(f"*/{QUESTIONS}")])
    return path.parent != top and path.name != QUESTIONS
