"""The collector for a file of cases, and warnings about what looks like a case but is not read."""

import re
import types
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from warnings import WarningMessage

import pytest
from pydantic import ValidationError

from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.recognise import holds_cases, looks_like_case
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located, shown
from pytest_openclaw.core.schema import explain, faults
from pytest_openclaw.core.text import printable
from pytest_openclaw.extensions.experiments.evals import EvalCase
from pytest_openclaw.extensions.experiments.layout import EVALS_FILE, is_evals_file, skill_of
from pytest_openclaw.reporting.trial_view import explain_failure
from pytest_openclaw.run.trial import Trial

_FILES_BY_ID: pytest.StashKey[dict[str, Path]] = pytest.StashKey()


class CaseCollector(pytest.Module):
    """The collector for a file of cases. Each becomes a test function, so that it has fixtures."""

    loaded: Sequence[Case] | InputError | ValueError

    def _getobj(self) -> types.ModuleType:
        module = types.ModuleType(self.path.stem)
        module.__file__ = str(self.path)
        return module

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        try:
            if isinstance(self.loaded, Exception):
                raise self.loaded
            named = self._by_name(self.loaded)  # It is the first to ask extensions for their steps.
        except (InputError, ValueError) as error:
            raise self.CollectError(self._explain(error)) from None
        for name, case in named.items():
            function = _test_function(case.model_copy(update={"path": self.path}))
            setattr(self.obj, name, function)
            made = self.ihook.pytest_pycollect_makeitem(collector=self, name=name, obj=function)
            yield from made if isinstance(made, list) else [made]

    def _explain(self, error: Exception) -> str:
        if isinstance(error, ValidationError):
            return "\n".join(located(self.path, None, explain(one)) for one in faults(error))
        return str(error) if isinstance(error, InputError) else located(self.path, None, str(error))

    def _by_name(self, cases: Sequence[Case]) -> dict[str, Case]:
        """The cases by test name. One that cannot be scored or has no unique name is an error."""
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
    """Replace what pytest reads as syntax in a node id, or pytest-html would take for markup."""
    return re.sub(r"""::|[][<>&"'@]|^_(?=_)""", "-", name)


def _plain(_openclaw_finished_trial: Trial) -> None:
    _assert_passed(_openclaw_finished_trial)


def _judged(_openclaw_finished_trial: Trial, openclaw_judge: object) -> None:
    _assert_passed(_openclaw_finished_trial)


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


def warn_about(config: pytest.Config, paths: Iterable[Path]) -> None:
    """Say why each of these paths, which may hold a case, was not collected."""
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
