"""Checks that run a shell command or a Python function, and checks on a `/run` turn's command."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, ValidationInfo, field_validator, model_validator

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import Finding
from pytest_openclaw.core.schema import Count, Positive, Text
from pytest_openclaw.core.text import decode, one_line, quoted, suggestion
from pytest_openclaw.core.workspace import Entry, Tree, read_folder
from pytest_openclaw.grading.checks.base import Check, Subject
from pytest_openclaw.grading.checks.conditions import TextConditions
from pytest_openclaw.sandbox.functions import SandboxedFunction
from pytest_openclaw.sandbox.scripts import CHECKS_FOLDER

PROBE = "scripts"
_ADAPTER = Path(__file__).with_name("python_adapter.py")
_COULD_NOT_RUN = (126, 127)  # The shell's exit codes.
_UNFINISHED = "it did not finish"


class CodeCheck(Check):
    """The base of the checks that run code on a copy of the workspace."""

    filled_by_us = Check.filled_by_us | {"variant"}

    timeout: Positive = 60
    guard: bool = False
    variant: str | None = None
    """What the case's variant.py returned for this trial, as JSON."""

    @property
    def earns(self) -> bool:
        return not self.guard

    @property
    def case_paths(self) -> tuple[str, ...]:
        return (CHECKS_FOLDER,)

    def missing_evidence(self, evidence: Evidence, findings: Sequence[Finding]) -> str | None:
        """Code may read any file. Only a pass that earns shows that it had what it needed."""
        found_all = not self.guards and all(finding.holds for finding in findings)
        return None if found_all else evidence.lost()

    def _case_files(self, subject: Subject) -> Tree:
        helpers = read_folder(subject.case_folder / CHECKS_FOLDER)
        files = {f"{CHECKS_FOLDER}/{path}": entry for path, entry in helpers.items()}
        if self.variant:
            files[f"{CHECKS_FOLDER}/variant.json"] = Entry("file", self.variant.encode())
        return files

    def _finding(self, holds: bool, expected: str, found: str) -> Finding:
        return Finding(holds=holds, expected=expected, found=found, guard=self.guard)

    def _unseen(self, expected: str, found: str) -> Finding:
        """A guard that could not look does not hold, or hiding would be a way around it."""
        return Finding(holds=False, expected=expected, found=found, guard=self.guards)

    def _overran(self) -> Finding:
        return self._unseen(f"an end within {self.timeout:g} s", "it was still running")


class CommandCheck(CodeCheck, TextConditions):
    """`command`: a shell command's exit code, and conditions on its output."""

    command: Text
    exit_code: int = 0

    @property
    def guards(self) -> bool:
        return self.guard or bool(self.excludes)

    @property
    def earns(self) -> bool:
        return not (self.guard or self._only_excludes)

    @property
    def _only_excludes(self) -> bool:
        return bool(self.excludes) and not (self.demands or "exit_code" in self.model_fields_set)

    def describe(self) -> str:
        return f"command `{one_line(self.command, 80)}`"

    def examine(self, subject: Subject) -> Iterator[Finding]:
        workspace, files = subject.evidence.workspace, self._case_files(subject)
        done = subject.code.run(self.command, workspace, files, self.timeout)
        if done.timed_out:
            yield self._overran()
            return
        printed = quoted((done.stdout + done.stderr).strip(), 600)
        found = f"exit code {done.code}, after printing {printed}"
        # With only `excludes` any exit code will do: grep ends with 1 when it finds nothing.
        if not self._only_excludes:
            yield self._finding(done.code == self.exit_code, f"exit code {self.exit_code}", found)
        elif done.code in _COULD_NOT_RUN:
            yield self._unseen("a command that can be run", found)
        if done.cut and (self.demands or self.excludes):
            yield self._unseen("at most 1 MB of output", "more")
        for finding in self.check_text(done.stdout):
            yield finding.model_copy(update={"guard": finding.guard or self.guard})


class PythonCheck(CodeCheck):
    """`python`: a function beside the case that inspects the trial."""

    python: Text
    """`file.py:function`, with the file beside the case."""

    @field_validator("python")
    @classmethod
    def _names_a_function(cls, target: str) -> str:
        file, _, function = target.rpartition(":")
        parts = Path(file).parts
        if not (file.endswith(".py") and function.isidentifier()):
            raise ValueError(f"write it as file.py:function, not {quoted(target)}.")
        if ".." in parts or parts[0] in ("/", "workspace"):
            raise ValueError(f"{file} must be in the case's folder, and not in its workspace.")
        return target

    @model_validator(mode="after")
    def _can_be_loaded(self, info: ValidationInfo) -> Self:
        """Find the commonest mistakes before a model is paid for."""
        if not (folder := (info.context or {}).get("folder")):
            return self
        file, _, function = self.python.rpartition(":")
        try:
            source = decode((folder / file).read_bytes())
            names = compile(source, file, "exec", dont_inherit=True).co_names
        except OSError as error:
            raise ValueError(f"{file} cannot be read: {error.strerror}.") from None
        except (SyntaxError, ValueError) as error:
            raise ValueError(f"{file} is not valid Python: {error}.") from None
        if function not in names:
            raise ValueError(f"{file} has no {function}.{suggestion(function, names)}")
        return self

    @property
    def case_paths(self) -> tuple[str, ...]:
        return (*super().case_paths, self.python.rpartition(":")[0])

    def describe(self) -> str:
        return f"function {self.python}"

    def examine(self, subject: Subject) -> Iterator[Finding]:
        file, _, function = self.python.rpartition(":")
        trajectory = subject.evidence.trajectory
        services, log = subject.evidence.services, subject.evidence.requests
        request = {
            "file": file,
            "function": function,
            "variant": json.loads(self.variant or "{}"),
            "replies": [turn.reply for turn in trajectory.turns],
            "tool_calls": [call.model_dump() for call in trajectory.tool_calls],
            "services": services.state() if services else {},
            "requests": [one.model_dump() for one in services.log] if services else [],
            "outside_requests": [one.model_dump() for one in log.entries] if log else [],
        }
        try:
            source = decode((subject.case_folder / file).read_bytes())
        except OSError as error:
            raise TrialError(f"{file} cannot be read: {error.strerror}.") from None
        files = {**self._case_files(subject), file: Entry("file", source.encode())}
        result = SandboxedFunction(self.python, _ADAPTER, files).call(
            subject.code.on(subject.evidence.workspace), request, self.timeout
        )
        if result.timed_out:
            yield self._overran()
        elif result.crash:
            lines = [(n, text) for path, n, text in result.frames if Path(path) == Path(file)]
            where = " at line {}: {}".format(*lines[-1]) if lines else ""
            yield self._finding(False, "it passes", one_line(result.crash + where, 600))
        elif result.returned in (None, True, False):
            holds = result.returned is not False
            yield self._finding(holds, "it passes", f"it returned {result.returned}")
        else:
            raise TrialError(
                f"{self.python} returned a {one_line(str(result.returned))}. "
                "Use assert, or return True or False."
            )


class Repeat(BaseModel):
    """What a `/run` turn's command did when it was run a second time."""

    exit_code: int
    changed: list[str]


class ScriptRun(BaseModel):
    """How a `/run` turn's command ended."""

    exit_code: int
    stderr: str
    again: Repeat | None = None


class ExitCode(Check):
    """`exit_code`: a `/run` turn's command ended with this code."""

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
    """`idempotent`: running the last command again changes nothing."""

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
