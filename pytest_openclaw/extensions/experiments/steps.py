"""Turns that run a skill's script, job or hooks in place of a message."""

import asyncio
import re
from collections.abc import Sequence
from typing import ClassVar

from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.extension import Director, Stage
from pytest_openclaw.core.errors import InputError, TransientError, Unproved
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.text import one_line, shorten
from pytest_openclaw.core.workspace import changed_paths
from pytest_openclaw.extensions.experiments.hooks import (
    FIRED_BY,
    Cause,
    SkillHook,
    WatchedHook,
    fire,
    prove_fired,
    prove_loaded,
    settle,
    wake,
)
from pytest_openclaw.extensions.experiments.jobs import Job, run_job, timetable
from pytest_openclaw.grading.checks.code import PROBE, ExitCode, Idempotent, Repeat, ScriptRun
from pytest_openclaw.network.script import IDLE_REPLY, Move
from pytest_openclaw.openclaw.driver import TurnResult
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.sandbox import CommandResult

# Directing a trial whose turns are shell commands. It has no agent, and calls no model.

RUN = "/run"
SCRIPTS = "scripts"
NO_MOVES = (Move(reply=IDLE_REPLY),)
"""The reference of a case that calls no model. With none at all, it would be skipped."""

_NOT_FOUND = 127
# The trial's own time limit comes first.
_NEVER_SECONDS = 86_400


class Scripted(Director):
    needs_openclaw: ClassVar[bool] = False

    skill_folder: str
    """In the workspace."""
    repeats: bool = False
    """Whether the last command is run twice, to see if it is idempotent."""
    turns: int = 1

    async def take_turn(self, stage: Stage, message: str) -> TurnResult:
        command = command_in(message) or ""
        stage.traffic.clock.start()
        done = await self._run(stage, command)
        if done.code == _NOT_FOUND:
            said = (done.stderr or done.stdout).strip().rpartition("\n")[2]
            raise Unproved(f"A program or script is missing: {one_line(said or command)}")
        if done.cut:
            stage.notes.append(f"Only the first megabyte of output was kept: {one_line(command)}")
        run = ScriptRun(exit_code=done.code, stderr=shorten(done.stderr, 4000))
        if self.repeats and len(stage.traffic.trajectory.turns) == self.turns:
            run.again = await self._repeat(stage, command)
        stage.probes.setdefault(PROBE, []).append(run.model_dump())
        return TurnResult(done.stdout, None)

    async def _repeat(self, stage: Stage, command: str) -> Repeat:
        """The first run's files are put back, since the other checks are about that one."""
        sandbox = stage.instance.sandbox
        once, _ = await sandbox.snapshot()
        done = await self._run(stage, command)
        twice, _ = await sandbox.snapshot()
        await sandbox.edit_workspace(twice, once)
        return Repeat(exit_code=done.code, changed=changed_paths(once, twice))

    async def _run(self, stage: Stage, command: str) -> CommandResult:
        sandbox = stage.instance.sandbox
        env = {**stage.instance.env, "SKILL": f"{sandbox.workspace}/{self.skill_folder}"}
        argv = ["sh", "-c", command]
        return await sandbox.run(argv, cwd=sandbox.workspace, env=env, seconds=_NEVER_SECONDS)


def command_in(message: str) -> str | None:
    found = re.fullmatch(rf"\s*{RUN}(\s.*)?", message, re.DOTALL)
    return (found[1] or "").strip() if found else None


def as_commands(case: Case, skill_folder: str) -> Case:
    """Each command must exit with 0, unless a check says otherwise."""
    last = len(case.turns)
    for number, turn in enumerate(case.turns, start=1):
        if not command_in(turn.prompt):
            problem = f"turn {number} should be `{RUN} COMMAND`: an eval that has one has no agent."
            raise InputError(located(case.path, None, problem))
    stated = {check.turn or last for check in case.checks if isinstance(check, ExitCode)}
    implied = [ExitCode(exit_code=0, turn=n) for n in range(1, last + 1) if n not in stated]
    repeats = any(isinstance(check, Idempotent) for check in case.checks)
    return case.model_copy(
        update={
            "checks": (*case.checks, *implied),
            "context": None,
            "reference": NO_MOVES,
            "director": Scripted(skill_folder=skill_folder, repeats=repeats, turns=last),
        }
    )


# Directing a trial of a skill that has hooks or jobs, with some or all of them in place.

RUN_JOB = "/run-job"

_FIRING_SECONDS = 600


class Stack(Director):
    hooks: tuple[WatchedHook, ...] = ()
    jobs: tuple[Job, ...] = ()
    closing: tuple[Cause, ...] = ()
    """Brought about after the last turn, for hooks that no turn would fire."""
    is_whole: bool = True
    """If not, a part that fails for want of another is a result, and not an error."""

    async def foretell(self, backend: Backend) -> list[str]:
        return await timetable(backend, self.jobs) if self.jobs else []

    async def begin(self, stage: Stage) -> None:
        if not self.hooks:
            return
        await wake(stage)
        for hook in self.hooks:
            try:
                await prove_loaded(stage, hook)
            except Unproved as error:
                if self.is_whole:
                    raise
                stage.notes.append(str(error))
        await fire(stage, "start", self.hooks)

    async def take_turn(self, stage: Stage, message: str) -> TurnResult:
        if (name := job_named(message)) is not None:
            job = next((job for job in self.jobs if job.name == name), None)
            return await run_job(stage, job, self.is_whole) if job else TurnResult("", None)
        if not self.hooks:
            return await stage.chat(message)
        earlier = len(await settle(stage))
        outcome = await stage.chat(message)
        calls = (await settle(stage))[earlier:]
        # A chat channel shows these. The gateway's own chat has nowhere to send them.
        said = [text for c in calls if c["event"].startswith("command:") for text in c["messages"]]
        return TurnResult("\n\n".join([*said, outcome.reply]), outcome.problem)

    async def end(self, stage: Stage) -> None:
        # An agent that was stopped short of the event has failed, and that is not our error.
        was_stopped = any(turn.stopped for turn in stage.traffic.trajectory.turns)
        for cause in () if was_stopped else self.closing:
            try:
                await asyncio.wait_for(fire(stage, cause, self.hooks), _FIRING_SECONDS)
            except TimeoutError:
                raise TransientError(f"OpenClaw did not get through {cause} in time.") from None
            finally:
                stage.traffic.clock.stop()
            if stage.traffic.fault:
                raise stage.traffic.fault
        if self.hooks:
            must_have = self.is_whole and not (was_stopped or stage.traffic.limit_reached)
            await prove_fired(stage, self.hooks, must_have=must_have)


def job_named(message: str) -> str | None:
    """For a turn that runs a job: its name, or an empty text when it gives none."""
    found = re.fullmatch(rf"\s*{RUN_JOB}(\s.*)?", message, re.DOTALL)
    return " ".join((found[1] or "").split()) if found else None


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
