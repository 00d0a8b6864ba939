"""Checks on a command that a `/run` turn ran."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from pytest_openclaw.errors import TrialError
from pytest_openclaw.grading.checks.base import Check, Finding, Subject
from pytest_openclaw.inputs.schema import Count
from pytest_openclaw.text import one_line, quoted

PROBE = "scripts"
_UNFINISHED = "it did not finish"


class Repeat(BaseModel):
    exit_code: int
    changed: list[str]


class ScriptRun(BaseModel):
    exit_code: int
    stderr: str
    again: Repeat | None = None


class ExitCode(Check):
    exit_code: Annotated[int, Field(ge=0, le=255)]
    turn: Count | None = None

    def describe(self) -> str:
        return f"exit code {self.exit_code}" + (f" of turn {self.turn}" if self.turn else "")

    def examine(self, subject: Subject) -> Iterator[Finding]:
        run, found = _run_of(subject, self.turn), _UNFINISHED
        if run:
            complaint = f", after {quoted(run.stderr.strip())}" if run.stderr.strip() else ""
            found = f"exit code {run.exit_code}{complaint}"
        holds = run is not None and run.exit_code == self.exit_code
        yield Finding(holds=holds, expected=f"exit code {self.exit_code}", found=found)


class Idempotent(Check):
    idempotent: bool

    @model_validator(mode="after")
    def _is_true(self) -> Self:
        if not self.idempotent:
            raise ValueError("idempotent can only be true.")
        return self

    def describe(self) -> str:
        return "a second run"

    def examine(self, subject: Subject) -> Iterator[Finding]:
        run, fault = _run_of(subject, None), None
        if not run:
            fault = _UNFINISHED
        elif not run.again:
            raise TrialError("the command was run only once. Run the trial again.")
        elif run.again.changed:
            fault = f"it changed {one_line(', '.join(run.again.changed))}"
        elif run.again.exit_code != run.exit_code:
            fault = f"exit code {run.again.exit_code}, after {run.exit_code} the first time"
        expected = "the same files and exit code"
        yield Finding(holds=not fault, expected=expected, found=fault or expected)


def _run_of(subject: Subject, turn: int | None) -> ScriptRun | None:
    """None when a limit stopped it or an earlier one."""
    turns, runs = subject.evidence.trajectory.turns, subject.evidence.probes.get(PROBE, [])
    number = turn or len(turns)
    if 0 < number <= len(runs):
        return ScriptRun.model_validate(runs[number - 1])
    if number <= len(turns) and any(taken.stopped for taken in turns):
        return None
    raise TrialError(f"turn {number} ran no script. It takes `/run COMMAND`, in mode script-test.")
