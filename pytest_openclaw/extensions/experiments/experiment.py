"""One run's experiment, and what each of its arms does to a trial."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import InstanceOf

from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.extension import Extension
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.record import ArmInfo, ExperimentInfo, Record
from pytest_openclaw.core.text import block, counted, digest, one_line
from pytest_openclaw.core.workspace import FOLDER, Tree, parents, tree_digest
from pytest_openclaw.extensions.experiments import modes, part_modes
from pytest_openclaw.extensions.experiments.arm_evidence import (
    blind,
    check_requirements,
    loading_call,
    prove_absent,
    prove_offered,
)
from pytest_openclaw.extensions.experiments.evals import (
    EvalCase,
    assertion_text,
    describe_eval,
    folder_name,
)
from pytest_openclaw.extensions.experiments.modes import Arm, ExperimentDesign, ExperimentOptions
from pytest_openclaw.extensions.experiments.plugin import Plugin, lacking_tools
from pytest_openclaw.extensions.experiments.skill import Skill, setting
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.openclaw.config import merged
from pytest_openclaw.openclaw.plugins import PluginSource
from pytest_openclaw.results.significance import fewest_trials
from pytest_openclaw.run.settings import NOOP, REFERENCE, Contestant
from pytest_openclaw.run.spec import PlannedTrial
from pytest_openclaw.sandbox.packages import skill_files

DEFAULT_MODE = "baseline"
MODES: dict[str, Callable[[ExperimentOptions], ExperimentDesign]] = {
    "baseline": modes.baseline,
    "regression": modes.regression,
    "model-swap": modes.model_swap,
    "prompt-variant": modes.prompt_variant,
    "trigger-accuracy": modes.trigger_accuracy,
    "adversarial": modes.adversarial,
    "script-test": part_modes.script_test,
    "hook-dryrun": part_modes.hook_dryrun,
    "cron-dryrun": part_modes.cron_dryrun,
    "integration": part_modes.integration,
}
_PLUGIN_MODES = ("baseline", "regression", "model-swap", "adversarial")

_LIVE_TRIALS = 5
"""The fewest that show one eval breaking outright while the others are noisy."""
_SCRIPTED_TRIALS = 3


@dataclass(eq=False)
class Experiment:
    """The A/B experiment of a run: its design, and the evals collected for it."""

    options: ExperimentOptions
    design: ExperimentDesign
    cases: dict[str, Case] = field(default_factory=dict)
    """As they were loaded, by id."""

    @classmethod
    def of(cls, options: ExperimentOptions) -> "Experiment":
        if isinstance(options.skill, Plugin) and options.mode not in _PLUGIN_MODES:
            raise InputError(
                f"The mode {options.mode} is for a skill, and {options.skill.name} is a plugin. "
                f"A plugin's modes are: {', '.join(_PLUGIN_MODES)}."
            )
        design = MODES[options.mode](options)
        if options.against and not design.uses_against:
            raise InputError(
                f"The mode {options.mode} has no use for --openclaw-against. "
                "--openclaw-ab=regression compares two versions."
            )
        if len(options.contestants) > 1 and not all(arm.contestant for arm in design.arms):
            raise InputError(
                f"The mode {options.mode} takes one model. Name one with --model, or compare "
                "them with --openclaw-ab=model-swap."
            )
        return cls(options, design)

    @property
    def default_trials(self) -> int:
        if self.design.is_deterministic:
            return 1
        is_live = any(self.contestant(arm).is_live for arm in self.design.arms)
        return _LIVE_TRIALS if is_live else _SCRIPTED_TRIALS

    def contestant(self, arm: Arm) -> Contestant:
        return (arm.contestant or self.options.contestants[0]).in_arm(arm.name)

    def extension(self, arm: Arm) -> "ArmExtension":
        kind = PluginArmExtension if isinstance(self.options.skill, Plugin) else ArmExtension
        return kind(experiment=self, arm=arm)

    def has(self, case: Case) -> bool:
        return case.id in self.cases and case.path == self.cases[case.id].path

    def load(self, path: Path, kinds: Mapping[str, type[Check]]) -> list[Case] | None:
        if (found := self.design.load(path, kinds)) is None:
            return None
        cases = []
        for case in found:
            name = (
                f"{folder_name(self.options.skill.name)}/{folder_name(case.id.rpartition('/')[2])}"
            )
            cases.append(case.model_copy(update={"id": name, "domain": None}))
            self.cases[name] = cases[-1]
        return cases

    def describe(self, plan: Sequence[PlannedTrial], *, is_smoke: bool) -> ExperimentInfo:
        options, design = self.options, self.design
        planned = {one.case.id for one in plan}
        cases = [case for case in self.cases.values() if case.id in planned]
        notes = [note for case in cases if isinstance(case, EvalCase) for note in case.notes]
        return ExperimentInfo(
            mode=options.mode,
            against=options.against,
            skill_name=options.skill.name,
            skill_folder=os.path.relpath(options.skill.folder, options.base),
            arms=[
                ArmInfo(name=arm.name, contestant=self.contestant(arm).label, about=arm.about)
                for arm in design.arms
            ],
            comparisons=list(design.comparisons),
            evals={case.id: describe_eval(case) for case in cases},
            is_deterministic=design.is_deterministic,
            is_smoke=is_smoke,
            notes=[*design.notes, *dict.fromkeys(notes)],
        )

    def signature(self) -> str:
        arms = [
            [
                arm.name,
                arm.skill and tree_digest(arm.skill.files),
                tree_digest(arm.files),
                arm.config,
            ]
            for arm in self.design.arms
        ]
        return digest(self.options.mode, arms)

    def introduce(
        self, info: ExperimentInfo, plan: Sequence[PlannedTrial], *, is_shard: bool
    ) -> Iterator[str]:
        trials = max((one.number for one in plan if one.contestant.arm), default=0)
        size = f"{counted(len(info.evals), 'eval')}, {counted(len(info.arms), 'arm')}"
        size += "" if is_shard else f", {counted(trials, 'trial')} of each"
        yield f"The {self.options.skill.noun} {info.skill_name}, in the mode {info.mode}: {size}."
        yield from info.notes
        yield from (job.describe(datetime.now(UTC)) for job in self.design.jobs)
        meets_a_model = any(
            p.is_judged or p.contestant.model not in (REFERENCE, NOOP) for p in plan
        )
        is_exempt = info.is_deterministic or info.is_smoke or is_shard
        if info.comparisons and meets_a_model and not is_exempt:
            needed = fewest_trials(len(info.evals), len(info.comparisons))
            if trials < needed:
                advice = f"It takes --trials={needed} or more."
                yield f"Warning: that is too few for any verdict. {advice}"

    def outline(self, info: ExperimentInfo) -> Iterator[str]:
        for arm in info.arms:
            yield f"arm     {arm.name}: {arm.about}"
        for pair in info.comparisons:
            yield f"compare {pair.candidate} with {pair.control}"
        for one in info.evals.values():
            yield f"eval    {one.name}: {one_line(one.prompt, 200)}"
            if info.mode == "trigger-accuracy":
                yield f"        - The skill is {'loaded' if one.should_trigger else 'not loaded'}"
                continue
            texts = [assertion_text(assertion) for assertion in one.assertions] or [
                "Its expected_output"
            ]
            yield from (f"        - {one_line(text, 200)}" for text in texts)
        yield ""


class ArmExtension(Extension):
    """What an arm does to a trial: it installs or removes the skill, and proves that it did."""

    experiment: InstanceOf[Experiment]
    arm: InstanceOf[Arm]
    plain_prompts: tuple[str, ...] = ()
    is_compared: bool = True
    """False when a case is only validated with the skill in place, so nothing needs proof."""

    @property
    def _skill(self) -> Skill:
        """The version that the arm has, or else the one that it lacks."""
        return self.arm.skill or self.experiment.options.skill

    def apply(self, case: Case, trial: int) -> Case:
        arm = self.arm
        if arm.hides_wording:
            prompts = case.prompts
            prompts[0] = f"{case.context}\n\n{prompts[0]}" if case.context else prompts[0]
            case = case.with_extension(self.model_copy(update={"plain_prompts": tuple(prompts)}))
        return arm.change(case, trial) if arm.change else case

    def inputs(self) -> dict[str, Any]:
        """An arm is part of its contestant's identity, and not of the case's."""
        return {}

    def workspace(self, files: Tree) -> Tree:
        """An imported agent may have a copy of the skill already, evals and all."""
        names = {self._skill.name, self.experiment.options.skill.name}
        copies = [self._skill.home]
        for path in skill_files(files):
            folder = path.rpartition("/")[0]
            name = setting(files[path].text or "", "name") or folder.rpartition("/")[2]
            copies += [folder] if name in names else []
        gone = tuple(f"{folder}/" for folder in copies)
        kept = {path: entry for path, entry in files.items() if not f"{path}/".startswith(gone)}
        added = {**(self.arm.skill.installed() if self.arm.skill else {}), **self.arm.files}
        return {**kept, **{folder: FOLDER for path in added for folder in parents(path)}, **added}

    def config(self, config: Mapping[str, Any]) -> Mapping[str, Any]:
        """OpenClaw may ship a skill of the same name, which would stand in for a missing one."""
        off = {"skills": {"entries": {self._skill.name: {"enabled": False}}}}
        return merged(merged(dict(config), {} if self.arm.skill else off), dict(self.arm.config))

    def source_of(self, path: str) -> Path | None:
        inner = path.removeprefix(f"{self._skill.home}/")
        return self._skill.folder / inner if inner != path else None

    def check_sandbox(
        self,
        missing: Callable[[Sequence[str]], list[str]],
        variables: Collection[str],
        config: Mapping[str, Any],
    ) -> None:
        if self.arm.skill:
            check_requirements(self.arm.skill, missing, variables, config)

    def check_prompt(self, system_prompt: str, config: Mapping[str, Any]) -> None:
        if not (self.is_compared and self.arm.checks_prompt):
            return
        if self.arm.skill:
            prove_offered(self.arm.skill, system_prompt, config)
        else:
            prove_absent(self._skill.name, system_prompt)

    def before_grading(self, evidence: Evidence, record: Record) -> None:
        record.skill_loaded = bool(loading_call(evidence, self._skill.home))
        if self.is_compared and self.arm.prove:
            self.arm.prove(evidence)

    def for_judge(self, evidence: Evidence) -> Evidence:
        skill = self._skill
        return blind(evidence, skill.name, skill.home, self.arm.files, self.plain_prompts)


class PluginArmExtension(ArmExtension):
    """An arm of a plugin's experiment. That the plugin loaded is proved as for any trial."""

    @property
    def _plugin(self) -> Plugin:
        assert isinstance(self._skill, Plugin)
        return self._skill

    def workspace(self, files: Tree) -> Tree:
        return files

    def config(self, config: Mapping[str, Any]) -> Mapping[str, Any]:
        versions = [arm.skill for arm in self.experiment.design.arms]
        tools = {tool for one in versions if isinstance(one, Plugin) for tool in one.tools}
        if not self.arm.skill:
            return lacking_tools(self._plugin.turned_off(config), tools)
        # On, even if the agent has it off, or the arms would be the same.
        on = merged(dict(config), {"plugins": {"entries": {self._plugin.name: {"enabled": True}}}})
        return lacking_tools(on, tools.difference(self._plugin.tools))

    def plugins(self, sources: Sequence[PluginSource]) -> Sequence[PluginSource]:
        return [*self._plugin.others(sources), *([self._plugin.source] if self.arm.skill else [])]

    def check_sandbox(
        self,
        missing: Callable[[Sequence[str]], list[str]],
        variables: Collection[str],
        config: Mapping[str, Any],
    ) -> None:
        if block(config, "plugins").get("enabled") is False:
            raise InputError("The agent's config turns all plugins off, with plugins.enabled.")

    def check_prompt(self, system_prompt: str, config: Mapping[str, Any]) -> None:
        """A prompt lists no plugins."""


def arm_of(case: Case) -> ArmExtension | None:
    """The arm that a planned trial's case is run in, if it is a skill's eval."""
    return next((one for one in case.extensions if isinstance(one, ArmExtension)), None)
