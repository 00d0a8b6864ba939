"""The plugin on Windows, where no trial can run. It says so, and leaves all other tests alone."""

from pathlib import Path

import pytest

from pytest_openclaw.cases.recognise import files_named, looks_like_case
from pytest_openclaw.core.errors import NOT_ON_WINDOWS
from pytest_openclaw.plugin.collection import pytest_configure as pytest_configure

_HAS_REFUSED: pytest.StashKey[bool] = pytest.StashKey()


def pytest_sessionstart(session: pytest.Session) -> None:
    """Only the command line counts: an ini file also serves the project's other tests."""
    given = vars(session.config.option)
    if any(name.startswith("openclaw_") and given[name] is not None for name in given):
        raise pytest.UsageError(NOT_ON_WINDOWS)


def pytest_collect_directory(path: Path, parent: pytest.Collector) -> pytest.Directory | None:
    is_case = any(map(looks_like_case, files_named("case", path)))
    return RefusedCase.from_parent(parent, path=path) if is_case else None


class RefusedCase(pytest.Directory):
    """A case's folder. The first one is an error, which stands for them all."""

    def collect(self) -> list[pytest.Item]:
        if _HAS_REFUSED in self.config.stash:
            return []
        self.config.stash[_HAS_REFUSED] = True
        raise self.CollectError(NOT_ON_WINDOWS)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_openclaw_trial" in metafunc.fixturenames:
        pytest.fail(NOT_ON_WINDOWS, pytrace=False)
