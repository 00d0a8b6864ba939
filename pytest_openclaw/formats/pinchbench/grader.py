"""The `grade()` that a task file holds, called in a sandbox."""

import re
import time
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from pytest_openclaw.cases.rigging import Rigging
from pytest_openclaw.formats.checker import Answer, Checker
from pytest_openclaw.formats.pinchbench.assets import read_asset
from pytest_openclaw.formats.pinchbench.task import Task
from pytest_openclaw.formats.pinchbench.transcript import aliased_for, as_written, transcript_of
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.code_runner import RunScript
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.inputs.document import shown
from pytest_openclaw.inputs.schema import Schema
from pytest_openclaw.replay.recording import ENDED_AT
from pytest_openclaw.workspace.tree import Entry, Tree

_ADAPTER = Path(__file__).with_name("adapter.py")
# The name by which a grader knows the path of an asset that the agent must not see.
_PRIVATE_ASSETS = {"_PINCHBENCH_PRIVATE_IMAGE_KEY_PATH": "image_classification_answer_key.json"}


class KeepTheTime(Rigging):
    """So that a grader which asks for today's date gets the trial's, on whatever day it runs."""

    def probe(self, run: RunScript, evidence: Evidence) -> dict[str, Any]:
        return {ENDED_AT: time.time()}


class Grader(Schema):
    path: Path = Field(exclude=True)
    code: str
    line: int
    has_aliases: bool

    @classmethod
    def of(cls, task: Task, *, has_aliases: bool) -> Self:
        code, line = task.code()
        return cls(path=task.path, code=code, line=line, has_aliases=has_aliases)

    @property
    def reads_the_clock(self) -> bool:
        return bool(re.search(r"\.(now|utcnow|today)\(", self.code))

    @property
    def programs(self) -> list[str]:
        """Those that it runs. Without them it would blame the agent."""
        names = re.findall(r"""["'](?:/bin/)?(bash|git)["' ]""", self.code)
        return sorted(set(names)) if "subprocess" in self.code else []

    def read_private_assets(self) -> Tree:
        names = [name for variable, name in _PRIVATE_ASSETS.items() if variable in self.code]
        return {name: Entry("file", read_asset(self.path, name)) for name in names}

    def call(self, subject: Subject) -> Answer:
        """What it returns is the numbers among the grader's values, as [name, number]."""
        evidence, files = subject.evidence, self.read_private_assets()
        spell = aliased_for(self.code) if self.has_aliases else as_written
        request = {
            "file": self.path.name,
            "private": {
                variable: name for variable, name in _PRIVATE_ASSETS.items() if name in files
            },
            "now": evidence.probes.get(ENDED_AT),
            "transcript": transcript_of(evidence.trajectory, spell),
        }
        # The blank lines keep the task file's line numbers.
        source = Entry("file", ("\n" * (self.line - 1) + self.code).encode())
        checker = Checker(f"in {shown(self.path)}", _ADAPTER, {**files, self.path.name: source})
        run = subject.code.on(evidence.workspace)
        return checker.call(run, request, evidence.trajectory.workspace)
