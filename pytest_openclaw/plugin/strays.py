"""Saying so when something that may be a case is not collected."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from warnings import WarningMessage

import pytest

from pytest_openclaw.cases.recognise import holds_cases, looks_like_case
from pytest_openclaw.text import printable


def warn_about(config: pytest.Config, paths: Iterable[Path]) -> None:
    for path, reason in _reasons(paths):
        warning = pytest.PytestCollectionWarning(printable(f"not collected: {reason}"))
        # Recorded directly: under `-W error`, raising it here would be an internal error.
        message = WarningMessage(warning, type(warning), str(path), 1)
        config.hook.pytest_warning_recorded.call_historic(
            kwargs={"warning_message": message, "when": "collect", "nodeid": "", "location": None}
        )


def _reasons(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    for path in dict.fromkeys(paths):
        if path.is_dir():
            if holds_cases(path):
                yield path, f"pytest skips a folder named {path.name} (norecursedirs). Rename it."
        elif path.name.lower() not in ("case.yaml", "case.yml"):
            if looks_like_case(path):
                yield path, "a case's file is named case.yaml, in a folder of its own."
        elif not path.exists():
            yield path, "it is a link to nothing."
        else:
            yield path, "an OpenClaw case has a prompt, and checks or judge criteria."
