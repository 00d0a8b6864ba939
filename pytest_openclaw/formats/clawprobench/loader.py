"""A scenario file becomes a case."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pydantic import Field, InstanceOf

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.model import Case, Prompt
from pytest_openclaw.cases.suite import Suite
from pytest_openclaw.formats.block import unread_keys, unread_notes, without_keys
from pytest_openclaw.formats.choices import ChoiceError, Choices
from pytest_openclaw.formats.clawprobench.examiner import Examiner
from pytest_openclaw.formats.clawprobench.rigging import ScenarioRigging
from pytest_openclaw.formats.clawprobench.rule import ScenarioRule
from pytest_openclaw.formats.clawprobench.scenario import DIFFICULTY_WEIGHTS, Scenario
from pytest_openclaw.formats.clawprobench.seed import read_seed
from pytest_openclaw.inputs.document import read_document
from pytest_openclaw.inputs.schema import validate
from pytest_openclaw.text import quoted
from pytest_openclaw.workspace.tree import Tree

_DEFAULT_PROFILE = "core"
_PROFILES: dict[str, Callable[[Scenario], bool]] = {
    "core": lambda scenario: scenario.benchmark_core,
    "intelligence": lambda scenario: scenario.benchmark_group == "intelligence",
    "coverage": lambda scenario: scenario.benchmark_group == "coverage",
    "native": lambda scenario: scenario.source == "openclaw_native",
    "full": lambda scenario: True,
}
_DOMAIN_WEIGHTS = {
    **dict.fromkeys(["tool_use", "planning"], 0.20),
    **dict.fromkeys(["constraints", "error_recovery", "synthesis", "safety"], 0.15),
}


class ScenarioCase(Case):
    examiner: InstanceOf[Examiner] = Field(exclude=True)

    def read_seed(self) -> Tree:
        scenario = self.examiner.scenario
        return read_seed(self.path, scenario.workspace_seed_dir, scenario.workspace_files)

    def starting_workspace(self, agent: Agent) -> Tree:
        # Both read their files, so a missing checker or script is found before the agent is paid.
        self.rule.inputs()
        if self.rigging:
            self.rigging.inputs()
        return super().starting_workspace(agent)


def load(path: Path, choices: Choices) -> list[Case]:
    profile = choices.profile or _DEFAULT_PROFILE
    if profile not in _PROFILES:
        known = ", ".join(_PROFILES)
        raise ChoiceError(f"ClawProBench has no profile {quoted(profile)}. It has: {known}.")
    document = _with_checks_on_top(read_document(path))
    scenario = validate(Scenario, document, path)
    examiner = Examiner(path, scenario)
    rule = ScenarioRule(examiner=examiner)
    is_rigged = scenario.setup_script or scenario.teardown_script or not rule.is_regradable
    is_active = scenario.benchmark_status == "active"
    is_stored = scenario.execution_mode != "live" and scenario.replay_traces
    case = ScenarioCase(
        id=f"clawprobench/{scenario.id}",
        path=path,
        title=scenario.name or scenario.id,
        domain=scenario.dimension,
        tags=tuple(scenario.markers),
        turns=(Prompt(prompt=scenario.prompt.strip()),),
        timeout=scenario.timeout_seconds,
        weight=scenario.weight * DIFFICULTY_WEIGHTS[scenario.difficulty],
        suite=_suite(profile, unread_keys(document, scenario)),
        examiner=examiner,
        rule=rule,
        rigging=ScenarioRigging(examiner=examiner) if is_rigged else None,
        is_selected=is_active and _PROFILES[profile](scenario),
        skip="it grades a stored trace and runs no agent" if is_stored else None,
    )
    return [case]


def _with_checks_on_top(document: Any) -> Any:
    """`scoring.checks` stands for `checks` where that is absent."""
    document = without_keys(document, lambda _, value: value is None)
    if isinstance(document, dict) and "checks" not in document:
        scoring = document.get("scoring")
        if isinstance(scoring, dict) and "checks" in scoring:
            document["checks"] = scoring.pop("checks")
    return document


def _suite(profile: str, unread: Iterable[str]) -> Suite:
    is_default = profile == _DEFAULT_PROFILE
    return Suite(
        name="ClawProBench",
        trials=3,
        departures=() if is_default else (f"the {profile} profile, not {_DEFAULT_PROFILE}",),
        notes=unread_notes("ClawProBench", unread),
        domain_weights=_DOMAIN_WEIGHTS,
        has_final_score=True,
    )
