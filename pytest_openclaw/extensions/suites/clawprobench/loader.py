"""A scenario file as a case, with its set-up and teardown scripts."""

import logging
import re
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pydantic import Field, InstanceOf

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case, Suite
from pytest_openclaw.cases.extension import Extension
from pytest_openclaw.cases.steps import Prompt
from pytest_openclaw.core.errors import SuiteOptionError, TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.parsing import read_document
from pytest_openclaw.core.schema import validate
from pytest_openclaw.core.text import one_line, quoted
from pytest_openclaw.core.workspace import Tree, tree_digest
from pytest_openclaw.extensions.suites.clawprobench.checker import ScenarioChecker
from pytest_openclaw.extensions.suites.clawprobench.grading import ScenarioRule
from pytest_openclaw.extensions.suites.clawprobench.recognise import scenarios_folder
from pytest_openclaw.extensions.suites.clawprobench.scenario import (
    DIFFICULTY_WEIGHTS,
    Scenario,
    find_source,
    read_as,
    read_seed,
)
from pytest_openclaw.extensions.suites.common import unread_keys, unread_notes, without_keys
from pytest_openclaw.run.options import SuiteOptions
from pytest_openclaw.sandbox.scripts import RunScript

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

SCRIPT_SECONDS = 300
_FINDS_ITSELF = re.compile(rb"\$\{?0|BASH_SOURCE")


class ScenarioCase(Case):
    """A case whose starting files are those that its scenario names."""

    checker: InstanceOf[ScenarioChecker] = Field(exclude=True)

    def read_seed(self) -> Tree:
        scenario = self.checker.scenario
        return read_seed(self.path, scenario.workspace_seed_dir, scenario.workspace_files)

    def starting_workspace(self, agent: Agent) -> Tree:
        # Both read their files, so a missing checker or script is found before the agent is paid.
        self.rule.inputs()
        for extension in self.extensions:
            extension.inputs()
        return super().starting_workspace(agent)


def load(path: Path, options: SuiteOptions) -> list[Case]:
    profile = options.profile or _DEFAULT_PROFILE
    if profile not in _PROFILES:
        known = ", ".join(_PROFILES)
        raise SuiteOptionError(f"ClawProBench has no profile {quoted(profile)}. It has: {known}.")
    document = _with_checks_on_top(read_document(path))
    scenario = validate(Scenario, document, path)
    checker = ScenarioChecker(path, scenario)
    rule = ScenarioRule(checker=checker)
    has_scripts = scenario.setup_script or scenario.teardown_script or not rule.is_regradable
    is_stored = scenario.execution_mode != "live" and scenario.replay_traces
    case = ScenarioCase(
        id=f"clawprobench/{scenario.id}",
        path=path,
        title=scenario.name or scenario.id,
        domain=scenario.dimension,
        tags=tuple(scenario.markers),
        turns=(Prompt(prompt=scenario.prompt.strip()),),
        timeout=scenario.timeout_seconds,
        suite=_suite(path, scenario, profile, unread_keys(document, scenario)),
        checker=checker,
        rule=rule,
        extensions=(ScenarioScripts(checker=checker),) if has_scripts else (),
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


def _suite(path: Path, scenario: Scenario, profile: str, unread: Iterable[str]) -> Suite:
    is_default = profile == _DEFAULT_PROFILE
    return Suite(
        name="ClawProBench",
        trials=3,
        departures=() if is_default else (f"the {profile} profile, not {_DEFAULT_PROFILE}",),
        notes=unread_notes("ClawProBench", unread),
        domain_weights=_DOMAIN_WEIGHTS,
        has_final_score=True,
        folder=scenarios_folder(path),
        patterns=("**/*.yaml",),
        weight=scenario.weight * DIFFICULTY_WEIGHTS[scenario.difficulty],
        is_selected=scenario.benchmark_status == "active" and _PROFILES[profile](scenario),
    )


class ScenarioScripts(Extension):
    """Runs a scenario's set-up and teardown scripts, and a checker that needs its OpenClaw."""

    checker: InstanceOf[ScenarioChecker]

    def set_up(self, run: RunScript) -> None:
        self._run_script(run, self.checker.scenario.setup_script)

    def collect(self, run: RunScript, evidence: Evidence) -> dict[str, Any]:
        if not self.checker.is_live:
            return {}
        answer = self.checker.call(run, evidence.trajectory)
        return {"checker": self.checker.fingerprint, "answer": answer}

    def tear_down(self, run: RunScript) -> None:
        try:
            self._run_script(run, self.checker.scenario.teardown_script)
        except TrialError as error:  # The evidence is taken, so the grade stands.
            logging.getLogger(__name__).warning("The teardown failed: %s", error)

    def inputs(self) -> dict[str, Any]:
        """A live checker is among them, since a changed one needs a new trial."""
        scenario = self.checker.scenario
        scripts = (scenario.setup_script, scenario.teardown_script)
        digests = [name and tree_digest(self._read_script(name)[1]) for name in scripts]
        return {"scripts": [*digests, self.checker.is_live and self.checker.fingerprint]}

    def _read_script(self, name: str) -> tuple[str, Tree]:
        """With its folder, if it looks for its own place."""
        source = find_source(self.checker.path, name)
        files = read_as(inner := f"script/{source.name}", source)
        if _FINDS_ITSELF.search(files[inner].data):
            files = read_as("script", source.parent)
        return inner, files

    def _run_script(self, run: RunScript, name: str | None) -> None:
        if not name:
            return
        inner, files = self._read_script(name)
        done = run(f'exec bash "$CHECKS"/../{shlex.quote(inner)}', files, SCRIPT_SECONDS)
        if done.timed_out:
            raise TrialError(f"The script {name} was still running after {SCRIPT_SECONDS} s.")
        if done.code:
            said = one_line(done.stderr or done.stdout)
            raise TrialError(f"The script {name} ended with exit code {done.code}. {said}".strip())
