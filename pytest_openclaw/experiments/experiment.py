"""One run's experiment, and what each of its arms does to a trial."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import InstanceOf

from pytest_openclaw.cases.model import Case
from pytest_openclaw.cases.treatment import Treatment
from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.arm import Arm
from pytest_openclaw.experiments.blinding import blind
from pytest_openclaw.experiments.design import Design, Given
from pytest_openclaw.experiments.evals import folder_name
from pytest_openclaw.experiments.loading import loading_call
from pytest_openclaw.experiments.modes import design_for
from pytest_openclaw.experiments.proof import check_needs, prove_absent, prove_offered
from pytest_openclaw.experiments.skill import Skill, setting
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.images.skills import skill_files
from pytest_openclaw.run.contestants import Contestant
from pytest_openclaw.runtime.config import merged
from pytest_openclaw.workspace.tree import FOLDER, Tree, parents

_LIVE_TRIALS = 5
"""The fewest that show one eval breaking outright while the others are noisy."""
_SCRIPTED_TRIALS = 3


@dataclass(eq=False)
class Experiment:
    given: Given
    design: Design
    cases: dict[str, Case] = field(default_factory=dict)
    """As they were loaded, by id."""

    @classmethod
    def of(cls, given: Given) -> "Experiment":
        design = design_for(given)
        if given.against and not design.uses_against:
            raise InputError(
                f"The mode {given.mode} has no use for --openclaw-against. "
                "--openclaw-ab=regression compares two versions."
            )
        if len(given.contestants) > 1 and not all(arm.contestant for arm in design.arms):
            raise InputError(
                f"The mode {given.mode} takes one model. Name one with --model, or compare "
                "them with --openclaw-ab=model-swap."
            )
        return cls(given, design)

    @property
    def default_trials(self) -> int:
        if self.design.is_deterministic:
            return 1
        is_live = any(self.contestant(arm).is_live for arm in self.design.arms)
        return _LIVE_TRIALS if is_live else _SCRIPTED_TRIALS

    def contestant(self, arm: Arm) -> Contestant:
        return (arm.contestant or self.given.contestants[0]).in_arm(arm.name)

    def has(self, case: Case) -> bool:
        return case.id in self.cases and case.path == self.cases[case.id].path

    def load(self, path: Path, kinds: Mapping[str, type[Check]]) -> list[Case] | None:
        if (found := self.design.load(path, kinds)) is None:
            return None
        cases = []
        for case in found:
            name = f"{folder_name(self.given.skill.name)}/{folder_name(case.id.rpartition('/')[2])}"
            cases.append(case.model_copy(update={"id": name, "domain": None}))
            self.cases[name] = cases[-1]
        return cases


class InArm(Treatment):
    experiment: InstanceOf[Experiment]
    arm: InstanceOf[Arm]
    plain_prompts: tuple[str, ...] = ()

    @property
    def _skill(self) -> Skill:
        """The version that the arm has, or else the one that it lacks."""
        return self.arm.skill or self.experiment.given.skill

    def apply(self, case: Case, trial: int) -> Case:
        arm = self.arm
        if arm.hides_wording:
            prompts = [turn.prompt for turn in case.turns]
            prompts[0] = f"{case.context}\n\n{prompts[0]}" if case.context else prompts[0]
            treatment = self.model_copy(update={"plain_prompts": tuple(prompts)})
            case = case.model_copy(update={"treatment": treatment})
        return arm.change(case, trial) if arm.change else case

    def furnish(self, workspace: Tree) -> Tree:
        """An imported agent may have a copy of the skill already, evals and all."""
        names = {self._skill.name, self.experiment.given.skill.name}
        copies = [self._skill.home]
        for path in skill_files(workspace):
            folder = path.rpartition("/")[0]
            name = setting(workspace[path].text or "", "name") or folder.rpartition("/")[2]
            copies += [folder] if name in names else []
        gone = tuple(f"{folder}/" for folder in copies)
        kept = {path: entry for path, entry in workspace.items() if not f"{path}/".startswith(gone)}
        added = {**(self.arm.skill.installed() if self.arm.skill else {}), **self.arm.files}
        return {**kept, **{folder: FOLDER for path in added for folder in parents(path)}, **added}

    def configure(self, fragment: Mapping[str, Any]) -> Mapping[str, Any]:
        """OpenClaw may ship a skill of the same name, which would stand in for a missing one."""
        off = {"skills": {"entries": {self._skill.name: {"enabled": False}}}}
        return merged(merged(dict(fragment), {} if self.arm.skill else off), dict(self.arm.config))

    def source_of(self, path: str) -> Path | None:
        inner = path.removeprefix(f"{self._skill.home}/")
        return self._skill.folder / inner if inner != path else None

    def check_sandbox(
        self,
        missing: Callable[[Sequence[str]], list[str]],
        variables: Collection[str],
        fragment: Mapping[str, Any],
    ) -> None:
        if self.arm.skill:
            check_needs(self.arm.skill, missing, variables, fragment)

    def check_prompt(self, system_prompt: str, fragment: Mapping[str, Any]) -> None:
        if self.arm.checks_prompt and self.arm.skill:
            prove_offered(self.arm.skill, system_prompt, fragment)
        elif self.arm.checks_prompt:
            prove_absent(self._skill.name, system_prompt)

    def prove(self, evidence: Evidence) -> None:
        if self.arm.prove:
            self.arm.prove(evidence)

    def skill_was_loaded(self, evidence: Evidence) -> bool:
        return bool(loading_call(evidence, self._skill.home))

    def blind(self, evidence: Evidence) -> Evidence:
        skill = self._skill
        return blind(evidence, skill.name, skill.home, self.arm.files, self.plain_prompts)
