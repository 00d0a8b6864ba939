"""Directing a trial of a skill that has hooks or jobs, with some or all of them in place."""

import asyncio
import re
from collections.abc import Sequence

from pytest_openclaw.cases.director import Director, Stage
from pytest_openclaw.cases.treatment import Unproved
from pytest_openclaw.errors import TransientError
from pytest_openclaw.experiments.parts import firing
from pytest_openclaw.experiments.parts.events import FIRED_BY, Cause
from pytest_openclaw.experiments.parts.firing import Watched
from pytest_openclaw.experiments.parts.hook import Hook
from pytest_openclaw.experiments.parts.job import Job
from pytest_openclaw.experiments.parts.job_run import run_job
from pytest_openclaw.experiments.parts.timetable import timetable
from pytest_openclaw.runtime.driver import Outcome
from pytest_openclaw.sandbox.backend import Backend

RUN_JOB = "/run-job"

_FIRING_SECONDS = 600


class Stack(Director):
    hooks: tuple[Watched, ...] = ()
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
        await firing.wake(stage)
        for hook in self.hooks:
            try:
                await firing.prove_loaded(stage, hook)
            except Unproved as error:
                if self.is_whole:
                    raise
                stage.notes.append(str(error))
        await firing.fire(stage, "start", self.hooks)

    async def take_turn(self, stage: Stage, message: str) -> Outcome:
        if (name := job_named(message)) is not None:
            job = next((job for job in self.jobs if job.name == name), None)
            return await run_job(stage, job, self.is_whole) if job else Outcome("", None)
        if not self.hooks:
            return await stage.chat(message)
        earlier = len(await firing.settle(stage))
        outcome = await stage.chat(message)
        calls = (await firing.settle(stage))[earlier:]
        # A chat channel shows these. The gateway's own chat has nowhere to send them.
        said = [text for c in calls if c["event"].startswith("command:") for text in c["messages"]]
        return Outcome("\n\n".join([*said, outcome.reply]), outcome.problem)

    async def end(self, stage: Stage) -> None:
        # An agent that was stopped short of the event has failed, and that is not our error.
        was_stopped = any(turn.stopped for turn in stage.traffic.trajectory.turns)
        for cause in () if was_stopped else self.closing:
            try:
                await asyncio.wait_for(firing.fire(stage, cause, self.hooks), _FIRING_SECONDS)
            except TimeoutError:
                raise TransientError(f"OpenClaw did not get through {cause} in time.") from None
            finally:
                stage.traffic.clock.stop()
            if stage.traffic.fault:
                raise stage.traffic.fault
        if self.hooks:
            must_have = self.is_whole and not (was_stopped or stage.traffic.limit_reached)
            await firing.prove_fired(stage, self.hooks, must_have=must_have)


def job_named(message: str) -> str | None:
    """For a turn that runs a job: its name, or an empty text when it gives none."""
    found = re.fullmatch(rf"\s*{RUN_JOB}(\s.*)?", message, re.DOTALL)
    return " ".join((found[1] or "").split()) if found else None


def closing_causes(hooks: Sequence[Hook], messages: Sequence[str]) -> tuple[Cause, ...]:
    """For each hook that these messages would leave unfired, the cause of its first event."""
    words = [message.split()[0].lower() for message in messages]
    caused = {"start", *(word if word.startswith("/") else "message" for word in words)}
    closing: set[Cause] = set()
    for hook in hooks:
        causes = [FIRED_BY[event] for event in hook.events]
        if not (caused | closing) & set(causes):
            closing.add(causes[0])
    return tuple(cause for cause in dict.fromkeys(FIRED_BY.values()) if cause in closing)
