"""Everything that one trial is run with, settled before it starts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from importlib.metadata import version
from typing import Any, Literal

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case, is_in_private_folder
from pytest_openclaw.cases.extension import Step
from pytest_openclaw.cases.reference import flattened
from pytest_openclaw.core.record import CaseInfo, ContestantInfo, Environment, Slot
from pytest_openclaw.core.trajectory import Limits
from pytest_openclaw.core.workspace import Tree, below
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.network.catalog import CatalogEntry
from pytest_openclaw.network.endpoint import Endpoint
from pytest_openclaw.network.policy import NetworkPolicy
from pytest_openclaw.openclaw.config import ModelConfig
from pytest_openclaw.openclaw.instance import InstanceSpec
from pytest_openclaw.openclaw.plugins import InstalledPlugins
from pytest_openclaw.openclaw.reset import LOADED
from pytest_openclaw.run.outside_http import OutsideSetup
from pytest_openclaw.run.schedule import ListJobs, TrialSchedule, lists_jobs
from pytest_openclaw.run.settings import NOOP, REFERENCE, Contestant, Settings
from pytest_openclaw.sandbox.backend import Backend

HARNESS_VERSION = version("pytest-openclaw")
_SECONDS_A_RUN, _CALLS_A_RUN = 60, 5
_DOLLARS = 5


@dataclass(frozen=True)
class PlannedTrial:
    """A trial as collected, before any fixture has had its say."""

    test: str
    case: Case
    contestant: Contestant
    number: int
    is_judged: bool
    overridden: frozenset[str] = frozenset()
    """The fixtures that someone has redefined for it."""
    trials: int = 1
    """How many the run has of each case, whichever of them were selected."""
    verdicts: int = 1
    """The most that its judge is asked for, which is more than one in a validation."""
    recorded_as: str | None = None
    """The label of its recordings, where that is not its contestant's."""

    @property
    def slot(self) -> Slot:
        return Slot(case=self.case.id, contestant=self.contestant.label, trial=self.number)

    @property
    def recorded_slot(self) -> Slot:
        label = self.recorded_as or self.contestant.label
        return Slot(case=self.case.id, contestant=label, trial=self.number)


def case_info(case: Case) -> CaseInfo:
    return CaseInfo(
        id=case.id,
        title=case.title,
        domain=case.domain,
        tags=list(case.tags),
        difficulty=case.difficulty,
        variant=case.variant.name if case.variant else None,
        edition=case.edition,
        is_private=case.private or is_in_private_folder(case.path),
        suite=case.suite.name if case.suite else None,
        weight=case.suite.weight if case.suite else 1,
        is_regradable=case.rule.is_regradable,
    )


def contestant_info(contestant: Contestant) -> ContestantInfo:
    route = {"provider", "base_url", "thinking", "params", "routing"}
    live = route if contestant.is_live else set()
    fields = contestant.model_dump(
        include={"label", "model", "agent", *Contestant.filled_by_us, *live}
    )
    return ContestantInfo(**fields, is_live=contestant.is_live)


@dataclass(frozen=True)
class TrialSpec:
    """Everything that one trial is run with, after its fixtures have had their say."""

    case: Case
    contestant: Contestant
    catalog_entry: CatalogEntry
    model_settings: ModelConfig
    agent: Agent
    settings: Settings
    config: Mapping[str, Any]
    backend: Backend
    number: int
    persona: Endpoint | None = None
    """The model that plays the user, which is the judge's."""
    plugins: InstalledPlugins | None = None
    recorded_start: datetime | None = None
    """In a replay of a trial that had a clock."""

    @cached_property
    def schedule(self) -> TrialSchedule:
        return TrialSchedule(self.case, self.agent, self.config)

    @property
    def start_time(self) -> datetime | None:
        return self.schedule.start and (self.recorded_start or self.schedule.start)

    @cached_property
    def outside(self) -> OutsideSetup:
        return OutsideSetup(self.case, self.agent)

    @cached_property
    def env(self) -> dict[str, str]:
        return self.outside.env

    @cached_property
    def steps(self) -> Sequence[Step]:
        """Empty for a hand-written test, which sends its own messages."""
        steps = self.case.steps()
        if not lists_jobs(self.case):
            return steps
        return [one for step in steps for one in (step, ListJobs())]

    @property
    def limits(self) -> Limits:
        """The default ones grow with the jobs and heartbeats that a case waits for."""
        settings, default, runs = self.settings, Settings(), self.schedule.allowed_runs
        seconds = settings.timeout + runs * _SECONDS_A_RUN * (settings.timeout == default.timeout)
        calls = settings.max_calls + runs * _CALLS_A_RUN * (settings.max_calls == default.max_calls)
        of_the_suite = self.case.suite.trial_budget if self.case.suite else None
        return Limits(
            seconds=(self.case.timeout or seconds) * settings.timeout_multiplier,
            calls=self.case.max_calls or calls,
            dollars=settings.trial_budget or of_the_suite or _DOLLARS,
        )

    @property
    def isolation(self) -> Literal["fresh", "reuse"]:
        can_look_around = self.contestant.chooses_its_moves and self.case.openclaw_tools
        return self.settings.isolation or ("fresh" if can_look_around else "reuse")

    @property
    def network(self) -> NetworkPolicy:
        return self.outside.policy

    @property
    def code(self) -> CodeRunner:
        return CodeRunner(lambda: self.backend, self.network, self.case.http)

    @property
    def will_browse(self) -> bool:
        return self.case.browser and self.contestant.model != NOOP

    @property
    def may_name_tabs(self) -> bool:
        """Of a reference it is known whether it counts on tabs being numbered t1, t2 and so on."""
        moves = str([move.arguments for move in flattened(self.case.moves)])
        may_name = self.contestant.model != REFERENCE or bool(re.search(r"\bt\d+\b", moves))
        return self.will_browse and may_name

    def describe_contestant(self) -> ContestantInfo:
        resolved = {"agent": self.agent.name, "thinking": self.model_settings.thinking}
        resolved["canonical_model"] = self.catalog_entry.canonical
        resolved["provider"] = self.model_settings.provider
        return contestant_info(self.contestant).model_copy(update=resolved)

    def describe_environment(self, openclaw_version: str | None) -> Environment:
        built = self.backend.built
        base_digest = built.base_digest if built else self.backend.identity
        return Environment(
            sandbox=self.backend.kind,
            confined=self.backend.is_confined,
            image=self.backend.image,
            image_digest=base_digest if self.backend.image else None,
            built_image=built.id if built else None,
            packages=list(built.packages) if built else [],
            openclaw_version=openclaw_version,
            driver=self.settings.driver,
            isolation=self.isolation,
            network=not (self.network.is_off and self.backend.can_cut_network),
            network_settings=list(self.network.settings),
            limits=self.limits,
            memory=self.settings.memory if self.backend.image else None,
            context_window=self.model_settings.context_window,
            max_tokens=self.model_settings.max_tokens,
            harness_version=HARNESS_VERSION,
        )

    def instance_spec(self, seed: Tree) -> InstanceSpec:
        needs_openclaw = not self.steps or any(step.needs_openclaw for step in self.steps)
        return InstanceSpec(
            backend=self.backend,
            driver=self.settings.driver if needs_openclaw else None,
            model=self.model_settings,
            agent_config=self.config,
            env=self.env | self.schedule.variables,
            network=self.network.is_direct,
            loaded=below(seed, *LOADED),
            plugins=self.plugins,
            start_time=self.start_time,
            chat=self.case.chat_setup(self.config, self.agent.chat_ids),
            approvals=self.agent.approvals,
            holds_timeouts=self.contestant.is_manual,
        )
