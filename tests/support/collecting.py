"""Loading a user's files, and collecting a user's project, inside this process."""

from dataclasses import dataclass

import pytest

import pytest_openclaw.plugin.case_file  # noqa: F401

# Imported here, or pytester would import them anew for every run.
from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.plugin.state import PLANNED, options_of
from pytest_openclaw.run.run import Run
from support.project import SIMPLE_CASE, Project

JUDGED_CASE = "prompt: Greet me.\njudge: [It is polite.]\n"


def loaded(project, content=SIMPLE_CASE, name="core/fruit"):
    return load_case(project.case(name, content), BUILT_IN)


def refusal(function, *args, **keywords):
    with pytest.raises(InputError) as caught:
        function(*args, **keywords)
    return str(caught.value)


@dataclass
class Collected:
    code: int
    output: str
    items: list
    config: pytest.Config | None

    @property
    def ids(self):
        return [item.nodeid for item in self.items]

    @property
    def names(self):
        return [item.name for item in self.items]

    @property
    def plan(self):
        return [item.stash[PLANNED] for item in self.items if PLANNED in item.stash]

    @property
    def cases(self):
        return [planned.case.id for planned in self.plan]

    @property
    def options(self):
        return options_of(self.config)

    def agent(self, name):
        return Run("run", self.options, print, keeps_files=False).agent(name)


class Collecting(Project):
    def __init__(self, pytester):
        super().__init__(pytester.path, {})
        self._pytester = pytester
        self.write("pytest.ini", "[pytest]")

    def collect(self, *args):
        watcher = _Watcher()
        fixed = ["--collect-only", "-q", "-p", "openclaw", "--disable-plugin-autoload"]
        fixed += ["-p", "no:unraisableexception", "--assert=plain"]
        result = self._pytester.runpytest_inprocess(*fixed, *args, plugins=[watcher])
        output = "\n".join([*result.outlines, *result.errlines])
        assert "Traceback" not in output
        assert "INTERNALERROR" not in output
        assert "pytest_openclaw/" not in output
        return Collected(result.ret, output, watcher.items, watcher.config)


class _Watcher:
    items = ()
    config = None

    def pytest_collection_finish(self, session):
        self.items, self.config = list(session.items), session.config
