"""Having a trial's scheduler run a job, and showing that it did."""

import asyncio
from contextlib import suppress
from typing import Any

from pytest_openclaw.cases.director import Stage
from pytest_openclaw.cases.treatment import Unproved
from pytest_openclaw.errors import TransientError
from pytest_openclaw.experiments.parts.job import Job
from pytest_openclaw.experiments.parts.rpc import gateway_of
from pytest_openclaw.runtime.driver import Outcome
from pytest_openclaw.text import one_line
from pytest_openclaw.workspace.tree import changed_paths

_POLL_SECONDS = 0.2


async def run_job(stage: Stage, job: Job, needs_effects: bool) -> Outcome:
    """The reply is what the job would have delivered."""
    sandbox, traffic = stage.instance.sandbox, stage.traffic
    before, _ = await sandbox.snapshot()
    calls_before, requests_before = len(traffic.trajectory.calls), traffic.requests
    if not job.asks_the_model:
        traffic.clock.start()  # No request will, and the trial's time limit holds for it too.
    entry = await _run(stage, job)
    if traffic.fault:
        raise traffic.fault
    said = [call.text for call in traffic.trajectory.calls[calls_before:] if not call.fault]
    # The scheduler's own summary is cut short, and for a system event is the event's text.
    output = said[-1] if job.asks_the_model and said else str(entry.get("summary") or "")
    changed = changed_paths(before, (await sandbox.snapshot())[0])
    status, error = entry.get("status"), entry.get("error")
    run = {"job": job.name, "status": status, "error": error, "changed": changed}
    stage.probes.setdefault("jobs", []).append(run)
    why = one_line(f"{error or status}. {output}".strip())
    if job.asks_the_model:
        # What the model then does or fails to do is the model's, and is scored.
        if traffic.requests == requests_before and not traffic.limit_reached:
            raise Unproved(f"The job {job.name} never reached the model: {why}")
    elif needs_effects and status != "ok" and not changed:
        raise Unproved(f"The job {job.name} failed before it had any effect: {why}")
    elif needs_effects and not (changed or output):
        raise Unproved(f"The job {job.name} ran, but changed no file and gave no output.")
    if status != "ok":
        stage.notes.append(f"The job {job.name} failed: {why}")
    return Outcome(output, None)


async def _run(stage: Stage, job: Job) -> dict[str, Any]:
    gateway, sandbox = gateway_of(stage), stage.instance.sandbox
    copy = job.as_added(sandbox.workspace, f"{sandbox.root}/state")
    try:
        added = await gateway.call("cron.add", **copy)
    except TransientError as error:
        if "invalid" not in str(error).lower():
            raise
        raise Unproved(f"OpenClaw {gateway.version} refuses the job {job.name}. {error}") from None
    try:
        started = await gateway.call("cron.run", id=added["id"], mode="force")
        if started.get("ran") is False:
            raise Unproved(f"OpenClaw did not run the job {job.name}: {started.get('reason')}.")
        while not (runs := (await gateway.call("cron.runs", id=added["id"]))["entries"]):
            await asyncio.sleep(_POLL_SECONDS)
        return dict(runs[0])
    finally:
        # This also cancels a run that a limit cut short. A job may have removed itself.
        with suppress(TransientError, TimeoutError):
            await asyncio.wait_for(gateway.call("cron.remove", id=added["id"]), 10)
