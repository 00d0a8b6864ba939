"""Copies of a listing, each with one mistake, for `validate`."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from pytest_openclaw.cron.listing import PROBE, ListedJob, Listing
from pytest_openclaw.cron.times import due_times
from pytest_openclaw.grading.evidence import Evidence

_UNASKED = ListedJob(name="Extra", message="Hello.", schedule={"kind": "every", "everyMs": 10**8})


def with_damaged_jobs(right: Evidence) -> Iterator[tuple[str, Evidence]]:
    if PROBE not in right.probes:
        return
    listing = Listing.model_validate(right.probes[PROBE])
    for name, jobs in _mistakes(listing):
        damaged = Listing(at=listing.at, jobs=jobs).model_dump(mode="json")
        yield name, replace(right, probes=right.probes | {PROBE: damaged})


def _mistakes(listing: Listing) -> Iterator[tuple[str, list[ListedJob]]]:
    jobs = [job for job in listing.jobs if job.enabled]
    yield "a job that nobody asked for", [*jobs, _UNASKED]
    for job in jobs:
        others = [other for other in jobs if other is not job]
        yield f"job {job.name} missing", others
        yield f"job {job.name} added twice", [*jobs, job]
        for first in due_times([job.schedule], listing.at, most=1):
            late = {"kind": "at", "at": (first + timedelta(hours=1)).isoformat()}
            moved = job.model_copy(update={"schedule": late})
            yield f"job {job.name} at another time", [*others, moved]
