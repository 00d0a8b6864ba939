"""Turns that run a skill's script, job or hooks in place of a message."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, timedelta
from typing import Any, ClassVar

from pydantic import Field

from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.extension import Extension, Message, Step, StepContext
from pytest_openclaw.cases.steps import RUN_JOB, Prompt
from pytest_openclaw.cases.waiting import pass_time, run_due
from pytest_openclaw.core.errors import InputError, TransientError, TrialError, Unproved
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.text import one_line, shorten
from pytest_openclaw.core.workspace import changed_paths
from pytest_openclaw.extensions.experiments.hooks import (
    FIRED_BY,
    Cause,
    SkillHook,
    WatchedHook,
    begin_trial,
    fire,
    prove_fired,
    prove_loaded,
    wait_for_handlers,
)
from pytest_openclaw.grading.checks.code import PROBE, ExitCode, Idempotent, Repeat, ScriptRun
from pytest_openclaw.network.script import IDLE_REPLY, Move
from pytest_openclaw.openclaw.cron import Schedule
from pytest_openclaw.openclaw.driver import TurnResult
from pytest_openclaw.openclaw.jobs import Job
from pytest_openclaw.openclaw.scheduler import DueJobs
from pytest_openclaw.sandbox.sandbox import CommandResult

RUN = "/run"
SCRIPTS = "scripts"
NO_MOVES = (Move(reply=IDLE_REPLY),)
"""The reference of a case that calls no model. With none at all, it would be skipped."""

# Stored trials' identities have these extensions under this name.
_STORED_KEY = "director"
_NOT_FOUND = 127
# The trial's own time limit comes first.
_NEVER_SECONDS = 86_400

_FIRING_SECONDS = 600
_SOON = timedelta(minutes=1)
# OpenClaw puts some jobs off by up to five minutes.
_LATEST = timedelta(minutes=10)


class ScriptExtension(Extension):
    """Runs a case's turns as shell commands, with no agent and no model."""

    skill_folder: str
    """In the workspace."""
    repeats: bool = False
    """Whether the last command is run twice, to see if it is idempotent."""
    turns: int = 1

    def inputs(self) -> dict[str, Any]:
        return {_STORED_KEY: self.model_dump(mode="json")}

    def steps(self, steps: Sequence[Step]) -> Sequence[Step]:
        def as_command(step: Message) -> RunCommand:
            repeats = self.repeats and step is steps[-1]
            return step.turned_into(RunCommand, skill_folder=self.skill_folder, repeats=repeats)

        return [as_command(step) if isinstance(step, Message) else step for step in steps]


@dataclass(frozen=True)
class RunCommand(Message):
    """A `/run COMMAND` turn, whose reply is what the command printed."""

    needs_openclaw: ClassVar[bool] = False

    skill_folder: str = ""
    repeats: bool = False

    async def answer(self, context: StepContext, prompt: str) -> TurnResult:
        command = command_in(prompt) or ""
        context.traffic.clock.start()
        done = await self._run(context, command)
        if done.code == _NOT_FOUND:
            said = (done.stderr or done.stdout).strip().rpartition("\n")[2]
            raise Unproved(f"A program or script is missing: {one_line(said or command)}")
        if done.cut:
            context.notes.append(f"Only the first megabyte of output was kept: {one_line(command)}")
        run = ScriptRun(exit_code=done.code, stderr=shorten(done.stderr, 4000))
        if self.repeats:
            run.again = await self._repeat(context, command)
        context.probes.setdefault(PROBE, []).append(run.model_dump())
        return TurnResult(done.stdout, None)

    async def _repeat(self, context: StepContext, command: str) -> Repeat:
        """The first run's files are put back, since the other checks are about that one."""
        sandbox = context.instance.sandbox
        once, _ = await sandbox.snapshot()
        done = await self._run(context, command)
        twice, _ = await sandbox.snapshot()
        await sandbox.edit_workspace(twice, once)
        return Repeat(exit_code=done.code, changed=changed_paths(once, twice))

    async def _run(self, context: StepContext, command: str) -> CommandResult:
        sandbox = context.instance.sandbox
        env = {**context.instance.env, "SKILL": f"{sandbox.workspace}/{self.skill_folder}"}
        argv = ["sh", "-c", command]
        return await sandbox.run(argv, cwd=sandbox.workspace, env=env, seconds=_NEVER_SECONDS)


def command_in(message: str) -> str | None:
    """For a turn that runs a command: the command, or an empty text when it gives none."""
    return _argument(RUN, message)


def job_named(message: str) -> str | None:
    """For a turn that runs a job: its name, or an empty text when it gives none."""
    name = _argument(RUN_JOB, message)
    return name and " ".join(name.split())


def _argument(word: str, message: str) -> str | None:
    found = re.fullmatch(rf"\s*{word}(\s.*)?", message, re.DOTALL)
    return (found[1] or "").strip() if found else None


def as_commands(case: Case, skill_folder: str) -> Case:
    """Each command must exit with 0, unless a check says otherwise."""
    last = len(case.turns)
    for number, turn in enumerate(case.turns, start=1):
        if not (isinstance(turn, Prompt) and command_in(turn.prompt)):
            problem = f"turn {number} should be `{RUN} COMMAND`: an eval that has one has no agent."
            raise InputError(located(case.path, None, problem))
    stated = {check.turn or last for check in case.all_checks if isinstance(check, ExitCode)}
    implied = [ExitCode(exit_code=0, turn=n) for n in range(1, last + 1) if n not in stated]
    repeats = any(isinstance(check, Idempotent) for check in case.all_checks)
    extension = ScriptExtension(skill_folder=skill_folder, repeats=repeats, turns=last)
    return case.with_extension(extension).model_copy(
        update={
            "checks": (*case.checks, *implied),
            "context": None,
            "reference": NO_MOVES,
        }
    )


class HooksAndJobs(Extension):
    """Puts some of a skill's hooks and jobs to work in a trial, and proves that they ran."""

    hooks: tuple[WatchedHook, ...] = ()
    jobs: tuple[Job, ...] = ()
    schedules: dict[str, Schedule] = Field(default={}, exclude_if=lambda given: not given)
    """Of all the jobs under test, by name, so that time passes alike in an arm without one."""
    closing: tuple[Cause, ...] = ()
    """Brought about after the last turn, for hooks that no turn would fire."""
    is_whole: bool = True
    """If not, a part that fails for want of another is a result, and not an error."""

    def inputs(self) -> dict[str, Any]:
        return {_STORED_KEY: self.model_dump(mode="json")}

    def steps(self, steps: Sequence[Step]) -> Sequence[Step]:
        turns = [self._turn(step) if isinstance(step, Message) else step for step in steps]
        start = StartHooks(self.hooks, self.is_whole)
        return [start, *turns, FinishHooks(self.hooks, self.closing, self.is_whole)]

    def _turn(self, message: Message) -> Message:
        if (name := job_named(message.prompt)) is not None:
            job = next((job for job in self.jobs if job.name == name), None)
            schedule = self.schedules[name]
            return message.turned_into(RunJob, schedule=schedule, job=job, is_whole=self.is_whole)
        return message.turned_into(HookedMessage) if self.hooks else message


@dataclass(frozen=True)
class StartHooks(Step):
    """Shows that each hook is loaded, and fires the gateway's start-up event."""

    hooks: Sequence[WatchedHook]
    is_whole: bool

    async def run(self, context: StepContext) -> None:
        if not self.hooks:
            return
        await begin_trial(context)
        for hook in self.hooks:
            try:
                await prove_loaded(context, hook)
            except Unproved as error:
                if self.is_whole:
                    raise
                context.notes.append(str(error))
        await fire(context, "start", self.hooks)


@dataclass(frozen=True, kw_only=True)
class RunJob(Message):
    """A `/run-job` turn: a wait until the job is next due, for which alone the scheduler has it."""

    schedule: Schedule
    job: Job | None
    """None in an arm without it."""
    is_whole: bool
    due: DueJobs | None = None

    @property
    def moves_the_clock(self) -> bool:
        return True

    async def run(self, context: StepContext) -> None:
        if context.traffic.limit_reached:
            await context.take_turn(self)
            return
        now, schedule = context.now().astimezone(UTC), self.schedule
        if not (at := next(schedule.times_to_come(now, context.wall_clock.zone), None)):
            at = now + _SOON  # Its time has passed, or it waits for a command.
            schedule = Schedule(kind="at", start_ms=round(at.timestamp() * 1000))
        if not self.job:
            await pass_time(context, at)
            await context.take_turn(self)
            return
        try:
            id = await context.add_job(self.job.replace(schedule=schedule), None)
        except TrialError as refusal:
            raise Unproved(str(refusal)) from None
        due = await pass_time(context, at + _LATEST, before=id)
        if not (due or context.traffic.limit_reached):
            raise Unproved(f"OpenClaw's scheduler never found the job {self.job.name} due.")
        await context.take_turn(replace(self, due=due))
        with suppress(TransientError):  # It may have removed itself.
            await context.gateway.call("cron.remove", id=id)

    async def answer(self, context: StepContext, prompt: str) -> TurnResult:
        """The reply is what the job would have delivered."""
        if not (self.job and self.due):
            return TurnResult("", None)
        job, sandbox, traffic = self.job, context.instance.sandbox, context.traffic
        (before, _), requests_before = await sandbox.snapshot(), traffic.requests
        output, reports = await run_due(context, self.due)
        changed = changed_paths(before, (await sandbox.snapshot())[0])
        ids = [one["id"] for one in self.due.jobs if one["name"] == job.name]
        report = next((one for one in reports if one["jobId"] in ids), {})
        status, error = report.get("status"), report.get("error")
        run = {"job": job.name, "status": status, "error": error, "changed": changed}
        context.probes.setdefault("jobs", []).append(run)
        why = one_line(f"{error or status}. {output}".strip())
        if job.asks_the_model:
            # What the model then does or fails to do is the model's, and is scored.
            if traffic.requests == requests_before and not (traffic.limit_reached or traffic.fault):
                raise Unproved(f"The job {job.name} never reached the model: {why}")
        elif self.is_whole and status != "ok" and not changed:
            raise Unproved(f"The job {job.name} failed before it had any effect: {why}")
        elif self.is_whole and not (changed or output):
            raise Unproved(f"The job {job.name} ran, but changed no file and gave no output.")
        return TurnResult(output, None)


class HookedMessage(Message):
    """A message whose reply includes what the hooks said."""

    async def answer(self, context: StepContext, prompt: str) -> TurnResult:
        earlier = len(await wait_for_handlers(context))
        outcome = await context.chat(prompt)
        calls = (await wait_for_handlers(context))[earlier:]
        # A chat channel shows these. The gateway's own chat has nowhere to send them.
        said = [text for c in calls if c["event"].startswith("command:") for text in c["messages"]]
        return TurnResult("\n\n".join([*said, outcome.reply]), outcome.problem)


@dataclass(frozen=True)
class FinishHooks(Step):
    """Fires the events that no turn did, and shows that each hook was called."""

    hooks: Sequence[WatchedHook]
    closing: Sequence[Cause]
    is_whole: bool

    @property
    def moves_the_clock(self) -> bool:
        return "idling" in self.closing

    async def run(self, context: StepContext) -> None:
        # An agent that was stopped short of the event has failed, and that is not our error.
        was_stopped = any(turn.stopped for turn in context.traffic.trajectory.turns)
        for cause in () if was_stopped else self.closing:
            try:
                await asyncio.wait_for(fire(context, cause, self.hooks), _FIRING_SECONDS)
            except TimeoutError:
                raise TransientError(f"OpenClaw did not get through {cause} in time.") from None
            finally:
                context.traffic.clock.stop()
            if context.traffic.fault:
                raise context.traffic.fault
        if self.hooks:
            must_have = self.is_whole and not (was_stopped or context.traffic.limit_reached)
            await prove_fired(context, self.hooks, must_have=must_have)


def closing_causes(hooks: Sequence[SkillHook], messages: Sequence[str]) -> tuple[Cause, ...]:
    """For each hook that these messages would leave unfired, the cause of its first event."""
    words = [message.split()[0].lower() for message in messages]
    caused = {"start", *(word if word.startswith("/") else "message" for word in words)}
    closing: set[Cause] = set()
    for hook in hooks:
        causes = [FIRED_BY[event] for event in hook.events]
        if not (caused | closing) & set(causes):
            closing.add(causes[0])
    return tuple(cause for cause in dict.fromkeys(FIRED_BY.values()) if cause in closing)
