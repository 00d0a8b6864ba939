"""The collector of a file of cases."""

import re
import types
from collections.abc import Iterator, Sequence
from typing import Any

import pytest

from pytest_openclaw.cases.model import Case
from pytest_openclaw.errors import InputError
from pytest_openclaw.results.trial_view import explain_failure
from pytest_openclaw.run.trial import Trial


class CaseFile(pytest.Module):
    """A module, made up here, with a test function for each case, so that cases take fixtures."""

    loaded: Sequence[Case] | InputError

    def _getobj(self) -> types.ModuleType:
        module = types.ModuleType(self.path.stem)
        module.__file__ = str(self.path)
        return module

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        if isinstance(self.loaded, InputError):
            raise self.CollectError(str(self.loaded))
        for case in self.loaded:
            name = safe_id(case.id.rpartition("/")[2])
            function = _test_function(case.model_copy(update={"path": self.path}))
            setattr(self.obj, name, function)
            made = self.ihook.pytest_pycollect_makeitem(collector=self, name=name, obj=function)
            yield from made if isinstance(made, list) else [made]


def safe_id(name: str) -> str:
    """Without what pytest reads as syntax in a node id, or pytest-html would take for markup."""
    return re.sub(r"""::|[][<>&"'@]|^_(?=_)""", "-", name)


def _plain(_openclaw_played: Trial) -> None:
    _assert_passed(_openclaw_played)


def _judged(_openclaw_played: Trial, openclaw_judge: object) -> None:
    _assert_passed(_openclaw_played)


def _assert_passed(trial: Trial) -> None:
    """The trial ran in a fixture, so that only the agent's own failure fails the test."""
    assert trial.record.grade
    if not trial.record.grade.passed:
        explanation = explain_failure(trial.record, trial.case.path, trial.folder)
        pytest.fail(trial.run.secrets.scrub(explanation), pytrace=False)


def _test_function(case: Case) -> Any:
    # Placed in the case's file, since that is where reports and editors should point.
    code = (_judged if case.judge else _plain).__code__
    code = code.replace(co_filename=str(case.path), co_firstlineno=1)
    function: Any = types.FunctionType(code, globals())
    function.__test__ = True
    function.__doc__ = case.title
    function._openclaw_case = case
    return function
