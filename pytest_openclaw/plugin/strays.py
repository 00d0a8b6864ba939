"""Saying so when something that may be a case is not collected, or not all of it is read."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from warnings import WarningMessage

import pytest

from pytest_openclaw.cases.model import Case
from pytest_openclaw.cases.recognise import holds_cases, looks_like_case
from pytest_openclaw.experiments.evals import EvalCase
from pytest_openclaw.experiments.layout import EVALS_FILE, is_evals_file, skill_of
from pytest_openclaw.text import printable


def warn_about(config: pytest.Config, paths: Iterable[Path]) -> None:
    for path, reason in _reasons(paths):
        _warn(config, path, f"not collected: {reason}")


def warn_with_notes(config: pytest.Config, cases: Iterable[Case]) -> None:
    """For --collect-only: the notes that a run prints before it starts."""
    paths: dict[str, Path] = {}
    for case in cases:
        for source in (case.suite, case if isinstance(case, EvalCase) else None):
            for note in source.notes if source else ():
                paths.setdefault(note, case.path)
    for note, path in paths.items():
        _warn(config, path, note)


def _warn(config: pytest.Config, path: Path, text: str) -> None:
    warning = pytest.PytestCollectionWarning(printable(text))
    # Recorded directly: under `-W error`, raising it here would be an internal error.
    message = WarningMessage(warning, type(warning), str(path), 1)
    config.hook.pytest_warning_recorded.call_historic(
        kwargs={"warning_message": message, "when": "collect", "nodeid": "", "location": None}
    )


def _why_evals_are_not_read(path: Path) -> str | None:
    if (skill := skill_of(path)) and is_evals_file(path, skill):
        return None
    if skill or any((folder / "SKILL.md").exists() for folder in path.parents[:2]):
        return f"a skill's evals are read from one file, evals/{EVALS_FILE}."
    if "evals" in path.parts[-3:] and path.name == EVALS_FILE:
        return (
            "there is no SKILL.md beside its evals/ folder, and no single skill below that. "
            'Move evals/ into the skill\'s folder, or name the skill under "skill_name".'
        )
    return None


def _reasons(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    for path in dict.fromkeys(paths):
        if path.is_dir():
            if holds_cases(path):
                yield path, f"pytest skips a folder named {path.name} (norecursedirs). Rename it."
        elif path.suffix.lower() == ".json":
            if reason := _why_evals_are_not_read(path):
                yield path, reason
        elif path.name.lower() not in ("case.yaml", "case.yml"):
            if looks_like_case(path):
                yield path, "a case's file is named case.yaml, in a folder of its own."
        elif not path.exists():
            yield path, "it is a link to nothing."
        else:
            yield path, "an OpenClaw case has a prompt, and checks or judge criteria."
