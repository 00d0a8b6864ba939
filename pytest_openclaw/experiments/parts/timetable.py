"""What is said of each job before a run: when it is due, and what a trial leaves out."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.parts.job import Job
from pytest_openclaw.experiments.parts.schedule import next_times
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.sandbox import Sandbox
from pytest_openclaw.text import printable, quoted


async def timetable(
    backend: Backend, jobs: Sequence[Job], now: datetime | None = None
) -> list[str]:
    sandbox = await Sandbox.start(backend, network=False)
    try:
        asked = [(job.schedule, now or datetime.now(UTC)) for job in jobs]
        answers = await next_times(sandbox, asked)
    finally:
        await sandbox.close()
    return [_line(job, times) for job, times in zip(jobs, answers, strict=True)]


def _line(job: Job, times: list[datetime] | str) -> str:
    schedule = job.schedule
    if isinstance(times, str) or (schedule.kind == "cron" and not times):
        why = times or "no date fits it"
        raise InputError(f"{job.origin}{quoted(schedule.expr)} is no schedule: {why}")
    line = f"Job {job.name} runs {schedule.describe()}."
    if times:
        clock = "%H:%M:%S" if any(time.second for time in times) else "%H:%M"
        line += f" Next: {', '.join(time.strftime(f'%a %Y-%m-%d {clock} %Z') for time in times)}."
    elif schedule.kind == "at":
        line += " Its time has passed."
    if job.left_out:
        line += f" A trial runs it without its {', '.join(job.left_out)}."
    return printable(line)
