"""What a run's plan says of its experiment: for run.json, for other machines, and to the user."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pytest_openclaw.experiments.assertions import wording
from pytest_openclaw.experiments.evals import EvalCase, describe_eval
from pytest_openclaw.experiments.experiment import Experiment, InArm
from pytest_openclaw.results.difference import fewest_trials
from pytest_openclaw.results.experiment import ArmInfo, ExperimentInfo
from pytest_openclaw.run.contestants import NOOP, REFERENCE
from pytest_openclaw.run.setup import Planned
from pytest_openclaw.text import counted, digest, one_line
from pytest_openclaw.workspace.tree import tree_digest

if TYPE_CHECKING:
    from pytest_openclaw.run.preflight import Forecast


def _experiment_of(plan: Sequence[Planned]) -> Experiment | None:
    treatments = (one.case.treatment for one in plan)
    return next((one.experiment for one in treatments if isinstance(one, InArm)), None)


def describe_experiment(plan: Sequence[Planned], *, is_smoke: bool) -> ExperimentInfo | None:
    if not (experiment := _experiment_of(plan)):
        return None
    given, design = experiment.given, experiment.design
    planned = {one.case.id for one in plan}
    cases = [case for case in experiment.cases.values() if case.id in planned]
    notes = [note for case in cases if isinstance(case, EvalCase) for note in case.notes]
    return ExperimentInfo(
        mode=given.mode,
        against=given.against,
        skill_name=given.skill.name,
        skill_folder=os.path.relpath(given.skill.folder, given.base),
        arms=[
            ArmInfo(name=arm.name, contestant=experiment.contestant(arm).label, about=arm.about)
            for arm in design.arms
        ],
        comparisons=list(design.comparisons),
        evals={case.id: describe_eval(case) for case in cases},
        is_deterministic=design.is_deterministic,
        is_smoke=is_smoke,
        notes=[*design.notes, *dict.fromkeys(notes)],
    )


def experiment_signature(plan: Sequence[Planned]) -> dict[str, str]:
    if not (experiment := _experiment_of(plan)):
        return {}
    arms = [
        [arm.name, arm.skill and tree_digest(arm.skill.files), tree_digest(arm.files), arm.config]
        for arm in experiment.design.arms
    ]
    return {"the skill or its arms": digest(experiment.given.mode, arms)}


def uneven_skips(forecasts: Sequence["Forecast"]) -> Iterator[str]:
    """The arms that can run would be paid for, with nothing to compare them with."""
    by_case = defaultdict(list)
    for one in forecasts:
        if one.planned.case.treatment:
            by_case[one.planned.case.id].append(one)
    for own in by_case.values():
        skipped = [one for one in own if one.fate == "skip"]
        for one in skipped if len(skipped) < len(own) else ():
            yield f"The arm {one.planned.contestant.arm} cannot run: {one.reason}."


def introduce(info: ExperimentInfo, plan: Sequence[Planned], *, is_shard: bool) -> Iterator[str]:
    trials = max((one.number for one in plan if one.case.treatment), default=0)
    size = f"{counted(len(info.evals), 'eval')}, {counted(len(info.arms), 'arm')}"
    size += "" if is_shard else f", {counted(trials, 'trial')} of each"
    yield f"The skill {info.skill_name}, in the mode {info.mode}: {size}."
    yield from info.notes
    meets_a_model = any(p.is_judged or p.contestant.model not in (REFERENCE, NOOP) for p in plan)
    is_exempt = info.is_deterministic or info.is_smoke or is_shard
    if info.comparisons and meets_a_model and not is_exempt:
        needed = fewest_trials(len(info.evals), len(info.comparisons))
        if trials < needed:
            yield f"Warning: that is too few for any verdict. It takes --trials={needed} or more."


def outline(info: ExperimentInfo) -> Iterator[str]:
    """For a dry run."""
    for arm in info.arms:
        yield f"arm     {arm.name}: {arm.about}"
    for pair in info.comparisons:
        yield f"compare {pair.candidate} with {pair.control}"
    for one in info.evals.values():
        yield f"eval    {one.name}: {one_line(one.prompt, 200)}"
        if info.mode == "trigger-accuracy":
            yield f"        - The skill is {'loaded' if one.should_trigger else 'not loaded'}"
            continue
        texts = [wording(assertion) for assertion in one.assertions] or ["Its expected_output"]
        yield from (f"        - {one_line(text, 200)}" for text in texts)
    yield ""
