"""A skill's cases are validated with the skill in place, but as no experiment."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import InstanceOf

from pytest_openclaw.cases.treatment import Treatment
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.workspace.tree import Tree


class WithSkill(Treatment):
    """Gives the agent what an arm would. There is no other arm, so nothing needs proof."""

    arm: InstanceOf[Treatment]

    def furnish(self, workspace: Tree) -> Tree:
        return self.arm.furnish(workspace)

    def configure(self, fragment: Mapping[str, Any]) -> Mapping[str, Any]:
        return self.arm.configure(fragment)

    def source_of(self, path: str) -> Path | None:
        return self.arm.source_of(path)

    def check_sandbox(
        self,
        missing: Callable[[Sequence[str]], list[str]],
        variables: Collection[str],
        fragment: Mapping[str, Any],
    ) -> None:
        self.arm.check_sandbox(missing, variables, fragment)

    def check_prompt(self, system_prompt: str, fragment: Mapping[str, Any]) -> None:
        pass

    def prove(self, evidence: Evidence) -> None:
        pass

    def skill_was_loaded(self, evidence: Evidence) -> bool:
        return self.arm.skill_was_loaded(evidence)

    def blind(self, evidence: Evidence) -> Evidence:
        return evidence
