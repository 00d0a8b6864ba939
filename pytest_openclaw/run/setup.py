"""Everything that one trial is run with, settled before it starts."""

import asyncio
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case, is_in_private_folder
from pytest_openclaw.cases.extension import Director, Stage
from pytest_openclaw.core.errors import NotRun, TransientError
from pytest_openclaw.core.record import CaseInfo, ContestantInfo, Environment, Slot
from pytest_openclaw.core.trajectory import Limits
from pytest_openclaw.core.workspace import Tree, below
from pytest_openclaw.network.catalog import CatalogEntry
from pytest_openclaw.network.ledger import Account
from pytest_openclaw.network.provider import LiveModel, ProviderClient
from pytest_openclaw.network.relay import AttemptContext, ModelSource
from pytest_openclaw.network.script import ScriptedModel
from pytest_openclaw.openclaw.config import ModelConfig
from pytest_openclaw.openclaw.cron import PROBE, JobListing, ListedJob, is_openclaws_own
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.openclaw.instance import InstanceSpec, not_empty
from pytest_openclaw.openclaw.reset import LOADED
from pytest_openclaw.run.attempt import AttemptSpec
from pytest_openclaw.run.identity import HARNESS_VERSION, lists_jobs
from pytest_openclaw.run.settings import NOOP, REFERENCE, Contestant, Settings, stall_seconds
from pytest_openclaw.sandbox.backend import Backend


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

    @property
    def slot(self) -> Slot:
        return Slot(case=self.case.id, contestant=self.contestant.label, trial=self.number)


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
        weight=case.weight,
        is_regradable=case.rule.is_regradable,
    )


def contestant_info(contestant: Contestant) -> ContestantInfo:
    live = {"base_url", "thinking", "params", "routing"} if contestant.is_live else set()
    fields = contestant.model_dump(include={"label", "model", "agent", "is_replayed", "arm", *live})
    return ContestantInfo(**fields, is_live=contestant.is_live)


def variable_names(case: Case, agent: Agent) -> list[str]:
    """Of those that the sandbox is given."""
    return [*agent.env, *case.env]


@dataclass(frozen=True)
class TrialSpec:
    case: Case
    contestant: Contestant
    listing: CatalogEntry
    traits: ModelConfig
    agent: Agent
    settings: Settings
    fragment: Mapping[str, Any]
    backend: Backend
    number: int

    @cached_property
    def env(self) -> dict[str, str]:
        return {name: os.environ[name] for name in variable_names(self.case, self.agent)}

    @property
    def director(self) -> Director:
        return self.case.director or (JobLister() if lists_jobs(self.case) else Director())

    @property
    def limits(self) -> Limits:
        settings = self.settings
        return Limits(
            seconds=(self.case.timeout or settings.timeout) * settings.timeout_multiplier,
            calls=self.case.max_calls or settings.max_calls,
            dollars=settings.trial_budget,
        )

    @property
    def isolation(self) -> Literal["fresh", "reuse"]:
        can_look_around = self.contestant.is_live and self.case.openclaw_tools
        return self.settings.isolation or ("fresh" if can_look_around else "reuse")

    @property
    def has_network(self) -> bool:
        """A local process cannot be kept off it."""
        return self.case.network or self.backend.kind == "local"

    @property
    def _will_browse(self) -> bool:
        return self.case.browser and self.contestant.model != NOOP

    @property
    def _may_name_tabs(self) -> bool:
        """Of a reference it is known whether it counts on tabs being numbered t1, t2 and so on."""
        moves = str([move.arguments for move in self.case.reference])
        return self.contestant.model != REFERENCE or bool(re.search(r"\bt\d+\b", moves))

    def describe_contestant(self) -> ContestantInfo:
        resolved = {"agent": self.agent.name, "thinking": self.traits.thinking}
        resolved["canonical_model"] = self.listing.canonical
        return contestant_info(self.contestant).model_copy(update=resolved)

    def describe_environment(self, openclaw_version: str | None) -> Environment:
        is_docker = self.backend.kind == "docker"
        built = self.backend.built
        base_digest = built.base_digest if built else self.backend.identity
        return Environment(
            sandbox=self.backend.kind,
            confined=is_docker,
            image=self.backend.image,
            image_digest=base_digest if is_docker else None,
            built_image=built.id if built else None,
            packages=list(built.packages) if built else [],
            openclaw_version=openclaw_version,
            driver=self.settings.driver,
            isolation=self.isolation,
            network=self.has_network,
            limits=self.limits,
            context_window=self.traits.context_window,
            max_tokens=self.traits.max_tokens,
            harness_version=HARNESS_VERSION,
        )

    def blueprint(self, seed: Tree) -> InstanceSpec:
        return InstanceSpec(
            backend=self.backend,
            driver=self.settings.driver if self.director.needs_openclaw else None,
            model=self.traits,
            fragment=self.fragment,
            env=self.env,
            network=self.has_network,
            loaded=below(seed, *LOADED),
        )

    def brief(self, seed: Tree, account: Account, notify: Callable[[str], None]) -> AttemptSpec:
        def source(scene: AttemptContext) -> ModelSource:
            if self.contestant.is_live:
                caller = ProviderClient(self.contestant, account, notify)
                return LiveModel(caller, stall_seconds(self.settings))
            return ScriptedModel(
                self.case.reference if self.contestant.model == REFERENCE else (), scene.fill_in
            )

        return AttemptSpec(
            blueprint=self.blueprint(seed),
            seed=not_empty(seed),
            site=self.case.read_site(),
            services=self.case.services,
            rigging=self.case.rigging,
            source=source,
            limits=self.limits,
            may_share=self.isolation == "reuse",
            will_browse=self._will_browse,
            may_name_tabs=self._will_browse and self._may_name_tabs,
            successor=None,
            key_paths=self.case.key_paths,
            ledger=account.ledger,
            director=self.director,
            tools=self.case.tools,
            case_folder=self.case.path.parent,
        )


# Asking a trial's gateway for its jobs.

_SECONDS = 60


class JobLister(Director):
    async def end(self, stage: Stage) -> None:
        try:
            entries = await asyncio.wait_for(_entries(gateway_of(stage)), _SECONDS)
        except TimeoutError:
            raise TransientError(f"OpenClaw did not list its jobs in {_SECONDS} s.") from None
        jobs = [_job(entry) for entry in entries if not is_openclaws_own(entry)]
        listing = JobListing(at=datetime.now(UTC).replace(microsecond=0), jobs=jobs)
        stage.probes[PROBE] = listing.model_dump(mode="json")


async def _entries(gateway: GatewayDriver) -> list[dict[str, Any]]:
    page = await gateway.call("cron.list", includeDisabled=True)
    entries = list(page["jobs"])
    while page.get("hasMore") and page["jobs"]:
        page = await gateway.call("cron.list", includeDisabled=True, offset=len(entries))
        entries += page["jobs"]
    return entries


def _job(entry: dict[str, Any]) -> ListedJob:
    payload = entry.get("payload") or {}
    said = [payload.get(key) for key in ("message", "text", "script")]
    return ListedJob(
        name=entry.get("name") or "",
        message=" ".join(filter(None, [*said, *payload.get("argv", ())])),
        enabled=entry.get("enabled", True),
        schedule=entry["schedule"],
    )


# The gateway behind a stage.


def gateway_of(stage: Stage) -> GatewayDriver:
    if not isinstance(stage.instance.driver, GatewayDriver):
        raise NotRun("hooks and jobs need a gateway, which --openclaw-driver=cli does not start")
    return stage.instance.driver
