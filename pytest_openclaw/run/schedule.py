"""A trial's clock, jobs and heartbeats, as its case and its agent set them together."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from itertools import islice, takewhile
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.extension import Step, StepContext
from pytest_openclaw.cases.schedule import Heartbeat, JobEntry, read_duration, read_moment
from pytest_openclaw.cases.waiting import MOST_RUNS, planned_period
from pytest_openclaw.core.errors import InputError, NotRun, TransientError
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.text import block, counted, one_line
from pytest_openclaw.core.trajectory import MAIN_AGENT
from pytest_openclaw.core.workspace import Tree, find
from pytest_openclaw.grading.checks.cron import CronCheck
from pytest_openclaw.network.chats import OWNER
from pytest_openclaw.openclaw.command import needs_gateway
from pytest_openclaw.openclaw.config import merged
from pytest_openclaw.openclaw.cron import PROBE, JobListing, ListedJob, is_openclaws_own, zone_named
from pytest_openclaw.openclaw.driver import DriverKind
from pytest_openclaw.openclaw.instance import Instance
from pytest_openclaw.openclaw.jobs import Job
from pytest_openclaw.openclaw.roster import Roster
from pytest_openclaw.openclaw.scheduler import text_of_job
from pytest_openclaw.sandbox.install import release_of
from pytest_openclaw.sandbox.packages import FAKETIME_VARIABLES

_MOST_COUNTED = 100_000
_LISTING_SECONDS = 60


@dataclass(frozen=True)
class TrialSchedule:
    """When a trial takes place, and what its scheduler starts with."""

    case: Case
    agent: Agent
    config: Mapping[str, Any]

    @cached_property
    def zone(self) -> tzinfo:
        own = block(self.config, "agents", "defaults").get("userTimezone")
        return zone_named(self.case.timezone or (own if self.case.has_clock else None))

    @cached_property
    def start(self) -> datetime | None:
        """None where the clock is the real one. One that only `wait` moves starts at present."""
        if not self.case.has_clock:
            return None
        written = self.case.starts_at
        return read_moment(written, self.zone) if written else datetime.now(UTC)

    @property
    def variables(self) -> dict[str, str]:
        return {"TZ": str(self.zone)} if self.case.timezone or self.case.has_clock else {}

    @cached_property
    def jobs(self) -> list[Job]:
        """The agent's count only under a clock, or the hour of the run would decide a result."""
        given = (*self.agent.jobs, *self.case.jobs) if self.case.has_clock else ()
        return [self.as_run(job) for job in {job.name: job for job in given}.values()]

    def as_run(self, given: Job | JobEntry) -> Job:
        """OpenClaw's files call a lone agent `main`, so that is the default unless another is."""
        job = given.job(self.zone) if isinstance(given, JobEntry) else given
        is_default = job.agent == MAIN_AGENT and MAIN_AGENT not in Roster.of(self.config).ids[1:]
        return job.replace(agent=None) if is_default else job

    @cached_property
    def heartbeats(self) -> dict[str, Heartbeat]:
        """By the id of their agent."""
        given = (*self.agent.heartbeat, *self.case.heartbeat) if self.case.has_clock else ()
        return {one.agent or Roster.of(self.config).default: one for one in given}

    def checked_config(self) -> Mapping[str, Any]:
        """The agent's config with the zone and the heartbeats. InputError if they cannot work."""
        roster = Roster.of(self.config)
        try:
            own = (*self.case.jobs, *(self.agent.jobs if self.case.channel and self.jobs else ()))
            named = [job.to for job in own if isinstance(job, JobEntry) and job.to]
            if problem := next(self.case.unknown_chats(named), None):
                raise ValueError(f"for a job to deliver to, {problem}")
            for agent in (*self.heartbeats, *(job.agent for job in self.jobs if job.agent)):
                if problem := roster.unknown(agent):
                    raise ValueError(f"for its jobs and heartbeat, {problem}")
            planned_period(self.case, self.case.turns, self.zone)
        except ValueError as error:
            raise InputError(located(self.case.path, None, str(error))) from None
        if not self.variables:
            return self.config
        config = merged(
            dict(self.config), {"agents": {"defaults": {"userTimezone": str(self.zone)}}}
        )
        # An MCP server inherits almost no variables.
        variables = self.variables | (FAKETIME_VARIABLES if self.case.has_clock else {})
        for name, server in block(config, "mcp", "servers").items():
            if "command" in block(server):
                config = merged({"mcp": {"servers": {name: {"env": variables}}}}, config)
        for agent, heartbeat in self.heartbeats.items():
            config = self._with_heartbeat(config, agent, heartbeat)
        return config

    def _with_heartbeat(
        self, config: dict[str, Any], agent: str, heartbeat: Heartbeat
    ) -> dict[str, Any]:
        settings = {"every": f"{heartbeat.interval.total_seconds():.0f}s"}
        if not self.case.channel:  # OpenClaw skips a heartbeat that has nowhere to deliver.
            settings["target"] = "none"
        if not (entries := Roster.of(config).entries):
            return merged(config, {"agents": {"defaults": {"heartbeat": settings}}})
        section = {key: value for key, value in config["agents"].items() if key != "list"}
        section["entries"] = merged(dict(entries), {agent: {"heartbeat": settings}})
        return config | {"agents": section}

    def check_support(self, version: str, driver: DriverKind) -> None:
        is_used = self.jobs or self.heartbeats or self.case.moves_the_clock
        if is_used and driver == "cli":
            raise needs_gateway("its jobs and heartbeat")
        if is_used and release_of(version) < (2026, 9):
            raise NotRun(f"waits, jobs and heartbeats need OpenClaw 2026.9 or later, not {version}")

    async def set_up(self, context: StepContext, seed: Tree) -> None:
        """Before the first step."""
        instance, clock = context.instance, context.wall_clock
        await clock.begin(instance.sandbox)
        for job in self.jobs:
            if any(job.schedule.times_to_come(clock.now(), self.zone)):
                await context.add_job(job, _delivery(job, instance))
            else:
                why = "its time has passed" if job.schedule.start_ms else "it waits for a command"
                context.notes.append(one_line(f"The job {job.name} was left out: {why}."))
        for agent, heartbeat in self.heartbeats.items():
            file = find(seed, f"{instance.roster.folder(agent)}/HEARTBEAT.md".lstrip("/"))
            checklist = heartbeat.checklist or (file.text if file else None)
            await context.scheduler.prepare_heartbeat(agent, context.fill_in(checklist or ""))
        if self.case.moves_the_clock and not self.heartbeats:
            # The config can turn heartbeats on by itself. OpenClaw schedules them all at once.
            for agent in islice(_heartbeat_intervals(self.config), 1):
                await context.scheduler.prepare_heartbeat(agent, None)

    @cached_property
    def expected_runs(self) -> int:
        """How often the given jobs, and the checked config's heartbeats, fall due in the waits."""
        start, end = planned_period(self.case, self.case.turns, self.zone)
        runs = sum((end - start) // one for one in _heartbeat_intervals(self.config).values())
        for job in (job for job in self.jobs if job.enabled):
            times = takewhile(lambda due: due <= end, job.schedule.times_to_come(start, self.zone))
            runs += sum(1 for _ in islice(times, _MOST_COUNTED))
        return runs

    @property
    def allowed_runs(self) -> int:
        """Those that the default limits make room for: also one a day of the agent's own jobs."""
        start, end = planned_period(self.case, self.case.turns, self.zone)
        return min(self.expected_runs + (end - start) // timedelta(days=1), MOST_RUNS)

    def describe(self) -> str | None:
        if not (runs := self.expected_runs):
            return None
        line = (
            f"{self.case.id}: its waits hold about {counted(runs, 'run')} of jobs and heartbeats."
        )
        return line + (f" A trial is stopped after {MOST_RUNS:,}." if runs > MOST_RUNS else "")


def _heartbeat_intervals(config: Mapping[str, Any]) -> dict[str, timedelta]:
    """As in OpenClaw, only the agents that have settings of their own have one, if any has."""
    roster, shared = Roster.of(config), block(config, "agents", "defaults", "heartbeat")
    own = {id: one["heartbeat"] for id, one in roster.entries.items() if block(one, "heartbeat")}
    intervals = {}
    for agent in own or sorted(roster.ids, key=lambda id: id != roster.default):
        written = str({**shared, **own.get(agent, {})}.get("every"))
        if interval := read_duration(written) or read_duration(f"{written}m"):
            intervals[agent] = interval
    return intervals


def _delivery(job: Job, instance: Instance) -> dict[str, str] | None:
    """What one of OpenClaw's files sends to a chat that the case lacks goes to the owner."""
    if not (job.to and instance.channel):
        return None
    chats = instance.channel.chats
    names = (name for name, contact in chats.contacts.items() if job.to in (name, contact.id))
    return {"mode": "announce", **chats.address_of(next(names, OWNER))}


def lists_jobs(case: Case) -> bool:
    return any(isinstance(check, CronCheck) for check in case.all_checks)


class ListJobs(Step):
    """Follows each step of a case with a `cron` check. It notes the jobs in the scheduler."""

    only_looks = True

    async def run(self, context: StepContext) -> None:
        try:
            entries = await asyncio.wait_for(context.scheduler.jobs(), _LISTING_SECONDS)
        except TimeoutError:
            raise TransientError(
                f"OpenClaw did not list its jobs in {_LISTING_SECONDS} s."
            ) from None
        listing = JobListing(
            at=context.now().astimezone(UTC).replace(microsecond=0),
            zone=str(context.wall_clock.zone),
            jobs=[_listed(entry) for entry in entries if not is_openclaws_own(entry)],
        )
        context.probes[PROBE] = listing.model_dump(mode="json")


def _listed(entry: dict[str, Any]) -> ListedJob:
    return ListedJob(
        name=entry.get("name") or "",
        message=text_of_job(entry),
        enabled=entry.get("enabled", True),
        schedule=entry["schedule"],
    )
