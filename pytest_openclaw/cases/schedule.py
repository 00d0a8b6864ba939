"""The keys that set a case's clock, and give an agent its jobs and heartbeat."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    InstanceOf,
    PlainSerializer,
    ValidationInfo,
    model_validator,
)

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.schema import Schema, Text, problem_at
from pytest_openclaw.core.text import quoted
from pytest_openclaw.openclaw.cron import as_schedule, zone_named
from pytest_openclaw.openclaw.jobs import Job, read_job, read_jobs

_YEARS = range(2001, 2100)
_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d{1,8}(?:\.\d+)?) ?(w|weeks?|d|days?|h|hours?|m|min|minutes?|s|seconds?)(?![a-z]) ?"


def read_duration(text: str) -> timedelta | None:
    """From a text such as 90s, 3h, 1d12h or 2 weeks. None for any other."""
    if not re.fullmatch(f"(?:{_PART}){{1,5}}", text):
        return None
    parts = re.findall(_PART, text)
    return timedelta(seconds=sum(float(number) * _SECONDS[unit[0]] for number, unit in parts))


def read_moment(text: str, zone: tzinfo = UTC) -> datetime:
    """In UTC. Without an offset it is a local time, and the first if summer time repeats it."""
    written = None
    with suppress(ValueError):
        written = datetime.fromisoformat(text) if re.match(r"\d{4}-", text) else None
    if not written:
        raise ValueError(f"{quoted(text)} is not a date and time such as 2027-03-08T09:00.")
    if written.year not in _YEARS:
        raise ValueError(f"the year should be from {_YEARS[0]} to {_YEARS[-1]}.")
    moment = written.replace(tzinfo=written.tzinfo or zone).astimezone(UTC)
    if not written.tzinfo and moment.astimezone(zone).replace(tzinfo=None) != written:
        raise ValueError(f"there is no {text} in {zone}: the change to summer time skips it.")
    return moment


def as_written(value: Any) -> Any:
    """A Python test may give a datetime or a timedelta."""
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.3f}s"
    return value.isoformat() if isinstance(value, datetime) else value


def _local_time(text: str, info: ValidationInfo) -> str:
    read_moment(text, zone_named(info.data.get("timezone")))
    return text


def _interval(text: str) -> str:
    if (read_duration(text) or timedelta()) < timedelta(minutes=1):
        raise ValueError(f"{quoted(text)} is not a minute or more, written like 30m or 6h.")
    return text


def _zone_name(name: str) -> str:
    if not isinstance(zone := zone_named(name), ZoneInfo):
        raise ValueError(f"give the name of a time zone, such as Europe/Vienna, not {name}.")
    return zone.key


class Heartbeat(Schema):
    """An agent's heartbeat: how often OpenClaw wakes it, and what it is then told to look at."""

    every: Annotated[str, AfterValidator(_interval)] = "30m"
    checklist: Text | None = None
    agent: Text | None = None

    @property
    def interval(self) -> timedelta:
        return read_duration(self.every) or timedelta()


class JobEntry(Schema):
    """A job as a case or an agent writes it, which is shorter than OpenClaw's form."""

    name: Text
    schedule: Text
    """A cron expression, an interval, or a date and time."""
    message: Text | None = None
    command: Text | None = None
    to: Text | None = None
    agent: Text | None = None

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        if bool(self.message) == bool(self.command):
            raise ValueError("a job has either a message or a command.")
        self.job(UTC)
        return self

    def job(self, zone: tzinfo) -> Job:
        schedule = as_schedule(self.schedule, str(zone))
        if interval := read_duration(self.schedule):
            schedule = {"everyMs": interval // timedelta(milliseconds=1)}
        command = {"argv": ["sh", "-c", self.command], "cwd": "{{workspace}}"}
        payload = {"message": self.message} if self.message else command
        entry = {"schedule": schedule, "payload": payload, "agentId": self.agent}
        return read_job(self.name, entry).model_copy(update={"to": self.to or "owner"})


def _one_or_more(node: Any) -> Any:
    return node if isinstance(node, list | tuple) else [node]


def _read_jobs(node: Any, info: ValidationInfo) -> list[Job | JobEntry]:
    jobs: list[Job | JobEntry] = []
    for entry in _one_or_more(node):
        if not isinstance(entry, str):
            jobs.append(entry if isinstance(entry, Job) else JobEntry.model_validate(entry))
        elif folder := (info.context or {}).get("folder"):
            try:
                jobs += read_jobs(folder / entry)
            except InputError as error:
                raise problem_at(entry, str(error)) from None
        else:
            raise ValueError("give the jobs themselves here, not a file's name.")
    names = [job.name for job in jobs]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"two jobs are called {quoted(repeated)}.")
    return jobs


def _one_for_each_agent(heartbeats: tuple[Heartbeat, ...]) -> tuple[Heartbeat, ...]:
    if len({one.agent for one in heartbeats}) < len(heartbeats):
        raise ValueError("an agent has one heartbeat. Say whose each is with `agent`.")
    return heartbeats


class ScheduleSettings(Schema):
    """What OpenClaw's scheduler starts with. Both a case and an agent can have these keys."""

    jobs: Annotated[
        tuple[InstanceOf[Job] | InstanceOf[JobEntry], ...],
        BeforeValidator(_read_jobs),
        PlainSerializer(lambda jobs: [job.model_dump(mode="json") for job in jobs]),
    ] = ()
    heartbeat: Annotated[
        tuple[Heartbeat, ...],
        BeforeValidator(_one_or_more),
        AfterValidator(_one_for_each_agent),
    ] = ()

    def clock_inputs(self) -> dict[str, Any]:
        """Those of these keys that are set, for a trial's identity."""
        keys = set(ClockSettings.model_fields)
        return self.model_dump(mode="json", include=keys, exclude_defaults=True)


class ClockSettings(ScheduleSettings):
    """When and where a case takes place."""

    timezone: Annotated[Text, AfterValidator(_zone_name)] | None = None
    now: Annotated[str, BeforeValidator(as_written), AfterValidator(_local_time)] | None = None
