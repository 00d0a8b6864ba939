"""The collector of a file of cases."""

import re
import types
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest
from pydantic import ValidationError

from pytest_openclaw.cases.model import Case
from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import located, shown
from pytest_openclaw.inputs.schema import explain, faults
from pytest_openclaw.results.trial_view import explain_failure
from pytest_openclaw.run.trial import Trial

_FILES_BY_ID: pytest.StashKey[dict[str, Path]] = pytest.StashKey()


class CaseFile(pytest.Module):
    """A module, made up here, with a test function for each case, so that cases take fixtures."""

    loaded: Sequence[Case] | InputError | ValueError

    def _getobj(self) -> types.ModuleType:
        module = types.ModuleType(self.path.stem)
        module.__file__ = str(self.path)
        return module

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        if isinstance(self.loaded, Exception):
            raise self.CollectError(self._explain(self.loaded))
        for name, case in self._by_name(self.loaded).items():
            function = _test_function(case.model_copy(update={"path": self.path}))
            setattr(self.obj, name, function)
            made = self.ihook.pytest_pycollect_makeitem(collector=self, name=name, obj=function)
            yield from made if isinstance(made, list) else [made]

    def _explain(self, error: Exception) -> str:
        if isinstance(error, ValidationError):
            return "\n".join(located(self.path, None, explain(one)) for one in faults(error))
        return str(error) if isinstance(error, InputError) else located(self.path, None, str(error))

    def _by_name(self, cases: Sequence[Case]) -> dict[str, Case]:
        """What a case of any format must have for its score to mean something."""
        files = self.config.stash.setdefault(_FILES_BY_ID, {})
        named: dict[str, Case] = {}
        for case in cases:
            name = safe_id(case.id.rpartition("/")[2])
            if not name or not case.turns:
                problem = "every case needs an id and turns."
            elif not (case.can_earn or case.skip or case.template):
                problem = f"nothing in {case.id} can earn a score."
            elif name in named:
                problem = f"two cases are named {name}."
            elif (first := files.setdefault(case.id, self.path)) != self.path:
                problem = f"this and {shown(first)} are both the case {case.id}. Rename one."
            else:
                named[name] = case
                continue
            raise self.CollectError(located(self.path, None, problem))
        return named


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
