"""What an arm of an A/B experiment does to a trial. `experiments/` has the one subclass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_openclaw.errors import TrialError
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.inputs.schema import Schema
from pytest_openclaw.workspace.tree import Tree


class Unproved(TrialError):
    """The trial did not get what its arm stands for, so the whole comparison is an error."""


class Treatment(Schema, ABC):
    arm_name: str

    @abstractmethod
    def furnish(self, workspace: Tree) -> Tree: ...

    @abstractmethod
    def configure(self, fragment: Mapping[str, Any]) -> Mapping[str, Any]: ...

    @abstractmethod
    def source_of(self, path: str) -> Path | None:
        """The file of this machine that a path in the workspace is a copy of."""

    @abstractmethod
    def check_sandbox(
        self,
        missing: Callable[[Sequence[str]], list[str]],
        variables: Collection[str],
        fragment: Mapping[str, Any],
    ) -> None:
        """Before the run. `missing` tells which programs the sandbox lacks. Raise InputError."""

    @abstractmethod
    def check_prompt(self, system_prompt: str, fragment: Mapping[str, Any]) -> None:
        """Before the first request is passed to the model. Raise Unproved."""

    @abstractmethod
    def prove(self, evidence: Evidence) -> None:
        """Before the trial is graded. Raise Unproved."""

    @abstractmethod
    def skill_was_loaded(self, evidence: Evidence) -> bool: ...

    @abstractmethod
    def blind(self, evidence: Evidence) -> Evidence:
        """What the judge may see."""
