"""Collecting a skill's evals as an A/B experiment. `skills.py` imports it when one is wanted."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_openclaw.cases.case import Case
from pytest_openclaw.core.errors import InputError, Written
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.text import printable, quoted, suggestion
from pytest_openclaw.extensions.experiments.experiment import (
    DEFAULT_MODE,
    MODES,
    Experiment,
    arm_of,
)
from pytest_openclaw.extensions.experiments.layout import is_plugin
from pytest_openclaw.extensions.experiments.modes import ExperimentOptions
from pytest_openclaw.extensions.experiments.plugin import Plugin
from pytest_openclaw.extensions.experiments.skill import Skill
from pytest_openclaw.plugin.collection import check_kinds_for
from pytest_openclaw.plugin.options import given_options
from pytest_openclaw.plugin.state import EXPERIMENT, PLANNED, options_of

_SKILLS: pytest.StashKey[list[Path]] = pytest.StashKey()


def check_mode(name: str) -> None:
    if name not in MODES:
        origin = name.origin if isinstance(name, Written) else "--openclaw-ab"
        hint = suggestion(name, MODES) or f" The modes are: {', '.join(MODES)}."
        raise pytest.UsageError(printable(f"{origin}: there is no mode {quoted(name)}.{hint}"))


def load_evals(skill: Path, path: Path, config: pytest.Config) -> Sequence[Case] | None:
    """What is wrong with the skill or the mode is said once, for the first of its files."""
    skills = config.stash.setdefault(_SKILLS, [])
    if skill not in skills:
        skills.append(skill)
        if len(skills) > 1:
            raise InputError(
                f"A run tests one skill or plugin, and this one has the evals of "
                f"{shown(skills[0])} and {shown(skill)}. Give pytest the folder of one."
            )
        config.stash[EXPERIMENT] = None
        config.stash[EXPERIMENT] = _begin(skill, config)
    if skill != skills[0] or not (experiment := config.stash[EXPERIMENT]):
        return None
    return experiment.load(path, check_kinds_for(path, config))


def _begin(skill: Path, config: pytest.Config) -> Experiment:
    options = options_of(config)
    mode = options.run.ab or DEFAULT_MODE
    if mode == "model-swap" and options.run.replay and "model" not in given_options(config):
        raise InputError("Recordings do not say which model is in use. Give --model OLD,NEW.")
    chosen = ExperimentOptions(
        mode=mode,
        # Another worker may have begun the results folder, and not yet made it look like one.
        skill=(Plugin if is_plugin(skill) else Skill).read(skill).without_local(options.run.out),
        contestants=options.contestants[: 1 if len(options.versions) > 1 else None],
        against=options.run.against,
        base=config.invocation_params.dir,
        seed=options.seed,
    )
    return Experiment.of(chosen)


def require_evals(session: pytest.Session) -> None:
    """As an error of collection, which a worker can report too."""
    config, experiment = session.config, session.config.stash.get(EXPERIMENT, None)
    if session.testsfailed or (experiment and experiment.cases):
        return
    if experiment:
        skill, mode = shown(experiment.options.skill.folder), experiment.options.mode
        problem = f"{skill} has no evals for the mode {mode}. It takes {experiment.design.wanted}."
    elif EXPERIMENT not in config.stash:
        problem = "--openclaw-ab needs a skill or a plugin: give pytest its folder, with evals/."
    else:
        return
    session.ihook.pytest_collectreport(report=pytest.CollectReport("evals", "failed", problem, []))


def apply_arms(items: Sequence[pytest.Item]) -> None:
    for item in items:
        planned = item.stash.get(PLANNED, None)
        if planned and (arm := arm_of(planned.case)):
            case = arm.apply(planned.case, planned.number)
            item.stash[PLANNED] = replace(planned, case=case)
