"""OpenClaw's scheduler under a clock that jumps. It alone decides what is due, and runs it."""

import asyncio
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pytest_openclaw.core.errors import TransientError, TrialError
from pytest_openclaw.core.workspace import Entry
from pytest_openclaw.openclaw.gateway import GatewayDriver, Payload
from pytest_openclaw.sandbox.wall_clock import WallClock

# OpenClaw takes the heartbeat's times from a hash of its device key, which is otherwise random.
# This key guards nothing. It puts the agent main's 22.5 minutes past the hour, away from most jobs.
_DEVICE = {
    "deviceId": "a9305318aef384f26b6bceab66cd5b99e25bd967264b0cee5537d8ef78c7d16f",
    "publicKey": "IFIOvs6rEB5zR/8CQFie7HIF1nAKv0K41aPgBATk080=",
    "privateKey": "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADGUg=",
}
FIXED_HEARTBEAT_TIMES = {"identity/device.json": Entry("file", json.dumps(_DEVICE).encode())}
"""Files for the state folder, which give every trial its heartbeats at the same times."""

# A job that is already due when the timer is set has to wait two seconds.
_LEAD = timedelta(milliseconds=60)
_TIMER_SECONDS = 60
"""The longest for which the scheduler sets its timer."""
_POLL_SECONDS = 0.01
_LISTING_SECONDS = 2


def text_of_job(entry: Mapping[str, Any]) -> str:
    """Its message, script or command."""
    payload = entry.get("payload") or {}
    said = [payload.get(key) for key in ("message", "text", "script")]
    return " ".join(filter(None, [*said, *payload.get("argv", ())]))


@dataclass(frozen=True)
class DueJobs:
    """The jobs that the scheduler will run next, as it lists them. A heartbeat is one too."""

    at_ms: int
    jobs: list[Payload]

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(self.at_ms / 1000, UTC)

    @property
    def kinds(self) -> set[str]:
        return {job["payload"]["kind"] for job in self.jobs}


class Scheduler:
    """A gateway's scheduler, and the clock that it goes by."""

    def __init__(self, gateway: GatewayDriver, clock: WallClock) -> None:
        self._gateway, self._clock = gateway, clock

    async def jobs(self) -> list[Payload]:
        page = await self._gateway.call("cron.list", includeDisabled=True)
        entries = list(page["jobs"])
        while page.get("hasMore") and page["jobs"]:
            page = await self._gateway.call("cron.list", includeDisabled=True, offset=len(entries))
            entries += page["jobs"]
        return entries

    async def add(self, job: Payload) -> str:
        """Return its id."""
        try:
            return str((await self._gateway.call("cron.add", **job))["id"])
        except TransientError as error:
            if "closed the connection" in str(error):
                raise
            version = self._gateway.version
            raise TrialError(f"OpenClaw {version} refuses the job {job['name']}. {error}") from None

    async def prepare_heartbeat(self, agent: str, checklist: str | None) -> None:
        """Return once it is scheduled, so that no wait can pass it by."""
        # The gateway says that it is ready a little before it has added its own jobs.
        for _ in range(round(_TIMER_SECONDS / _LISTING_SECONDS)):
            for job in await self.jobs():
                if job.get("declarationKey") == f"heartbeat:{agent}":
                    if checklist:
                        scratch = {"id": job["id"], "content": checklist}
                        await self._gateway.call("cron.scratch.set", **scratch)
                    return
            await asyncio.sleep(_LISTING_SECONDS)
        raise TrialError(f"OpenClaw did not start a heartbeat for the agent {agent}.")

    async def next_due(self) -> DueJobs | None:
        status, jobs = await asyncio.gather(self._gateway.call("cron.status"), self.jobs())
        times = [(_next_run(job), job) for job in jobs if status["enabled"]]
        if not (first := min((at for at, _ in times if at), default=None)):
            return None
        due = [job for at, job in times if at == first]
        return DueJobs(first, sorted(due, key=lambda job: job["name"]))

    async def advance_to(self, moment: datetime) -> None:
        """Move the clock, and have the scheduler set its timer again, which counts real time."""
        await self._clock.advance_to(moment)
        # A host does this around a pause. It changes no job, and a busy gateway resumes by itself.
        try:
            pause = await self._gateway.call("gateway.suspend.prepare", requestId="clock")
        except TransientError as error:
            if "rate limit" in str(error):  # Of 30 a minute: then the old timer has to do.
                return
            raise
        if pause.get("reason") == "gateway-draining":  # It has suspended itself for a moment.
            await self._gateway.call("cron.status")
            await self.advance_to(moment)
        elif "suspensionId" in pause:
            await self._gateway.call("gateway.suspend.resume", suspensionId=pause["suspensionId"])

    async def run(self, due: DueJobs) -> list[Payload]:
        """Go to when they are due, and return the scheduler's report of each run that ends."""
        reports, ids = self._gateway.job_reports, {job["id"] for job in due.jobs}
        reports.clear()
        await self.advance_to(due.at - _LEAD)
        began = listed = time.monotonic()
        while not ids <= {report["jobId"] for report in reports}:
            await asyncio.sleep(_POLL_SECONDS)
            if time.monotonic() - listed < _LISTING_SECONDS:
                continue
            # A job can be removed or put off without any run.
            own = [job for job in await self.jobs() if job["id"] in ids]
            listed = time.monotonic()
            if any(job["state"].get("runningAtMs") for job in own):
                began = listed
            elif not (waiting := [job for job in own if _next_run(job) == due.at_ms]):
                break
            elif listed - began > 2 * _TIMER_SECONDS:
                raise TransientError(
                    f"OpenClaw's scheduler did not start the job {waiting[0]['name']} within "
                    f"{2 * _TIMER_SECONDS} s of its time."
                )
        return list(reports)


def _next_run(job: Payload) -> int | None:
    return job["state"].get("nextRunAtMs") if job["enabled"] else None
