"""A check on the jobs that are in OpenClaw's scheduler when a trial ends."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.grade import Finding
from pytest_openclaw.core.schema import OneOrMore, Text
from pytest_openclaw.core.text import one_line, quoted
from pytest_openclaw.grading.checks.base import Check, Subject
from pytest_openclaw.grading.checks.conditions import Matcher
from pytest_openclaw.openclaw.cron import (
    PROBE,
    JobListing,
    ListedJob,
    ScheduleFields,
    as_schedule,
    due_times,
    zone_named,
)

NEVER = "never"


class CronCheck(Check):
    """`cron`: the scheduled jobs fall due at these times and no others."""

    cron: OneOrMore[Text]
    tz: Text | None = None
    job: Annotated[Matcher, BeforeValidator(Matcher.read)] | None = None

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        if not self.cron:
            raise ValueError(f"give a cron expression, a date and time, or {NEVER}.")
        for schedule in self._wanted(self.tz):
            if not due_times([schedule], datetime.now(UTC), most=1):
                raise ValueError(f"no date in the next five years fits {quoted(schedule['expr'])}.")
        return self

    @property
    def earns(self) -> bool:
        return self.cron != (NEVER,)

    def _wanted(self, zone: str | None) -> list[ScheduleFields]:
        return [as_schedule(written, zone) for written in self.cron if self.earns]

    def describe(self) -> str:
        return f"jobs with {self.job.describe()}" if self.job else "jobs"

    def examine(self, subject: Subject) -> Iterator[Finding]:
        if PROBE not in subject.evidence.probes:
            raise TrialError("The trial's jobs were not listed. Run it again with this check.")
        listing = JobListing.model_validate(subject.evidence.probes[PROBE])
        jobs = [job for job in listing.jobs if job.enabled and self._picks(job)]
        found = _show(jobs)
        if not self.earns:
            yield Finding(holds=not jobs, expected="no such job", found=found, guard=True)
            return
        if not jobs and listing.jobs:
            found = f"none among {_show(listing.jobs)}"
        fault = self._first_difference(jobs, listing)
        zone = self.tz or listing.zone
        expected = f"due at {' and '.join(self.cron)} ({zone}), and at no other time"
        yield Finding(
            holds=not fault, expected=expected, found=f"{fault}: {found}" if fault else found
        )

    def _picks(self, job: ListedJob) -> bool:
        matcher = self.job if self.earns else self.job and self.job.for_a_guard()
        return not matcher or matcher.accepts(f"{job.name}\n{job.message}")

    def _first_difference(self, jobs: list[ListedJob], listing: JobListing) -> str | None:
        after, zone = listing.at, self.tz or listing.zone
        if any(job.schedule["kind"] not in ("cron", "every", "at") for job in jobs):
            return "a job waits for a command"
        try:
            times = due_times([{"tz": listing.zone} | job.schedule for job in jobs], after)
        except (ValueError, OverflowError) as error:
            raise TrialError(f"A job's schedule cannot be compared: {error}") from None
        for wanted, real in zip_longest(due_times(self._wanted(zone), after), times):
            if wanted != real:
                is_missed = not real or (wanted and wanted < real)
                moment = (wanted if is_missed else real).astimezone(zone_named(zone))
                return f"{'no run' if is_missed else 'an extra run'} on {moment:%a %Y-%m-%d %H:%M}"
        return None


def _show(jobs: list[ListedJob]) -> str:
    shown = [
        f"{quoted(job.name)} ({' '.join(map(str, job.schedule.values()))}"
        f"{'' if job.enabled else ', disabled'}) saying {quoted(job.message, 80)}"
        for job in jobs
    ]
    return one_line("; ".join(shown), 600) or "no job"
