"""Asking a trial's gateway for its jobs."""

import asyncio
from datetime import UTC, datetime
from typing import Any

from pytest_openclaw.cases.director import Director, Stage
from pytest_openclaw.cron.listing import PROBE, ListedJob, Listing
from pytest_openclaw.errors import TransientError
from pytest_openclaw.experiments.parts.job import is_openclaws_own
from pytest_openclaw.experiments.parts.rpc import gateway_of
from pytest_openclaw.runtime.gateway import Gateway

_SECONDS = 60


class JobLister(Director):
    async def end(self, stage: Stage) -> None:
        try:
            entries = await asyncio.wait_for(_entries(gateway_of(stage)), _SECONDS)
        except TimeoutError:
            raise TransientError(f"OpenClaw did not list its jobs in {_SECONDS} s.") from None
        jobs = [_job(entry) for entry in entries if not is_openclaws_own(entry)]
        listing = Listing(at=datetime.now(UTC).replace(microsecond=0), jobs=jobs)
        stage.probes[PROBE] = listing.model_dump(mode="json")


async def _entries(gateway: Gateway) -> list[dict[str, Any]]:
    page = await gateway.call("cron.list", includeDisabled=True)
    entries = list(page["jobs"])
    while page.get("hasMore") and page["jobs"]:
        page = await gateway.call("cron.list", includeDisabled=True, offset=len(entries))
        entries += page["jobs"]
    return entries


def _job(entry: dict[str, Any]) -> ListedJob:
    payload = entry.get("payload") or {}
    said = [payload.get(key) for key in ("message", "text", "script")]
    return ListedJob(
        name=entry.get("name") or "",
        message=" ".join(filter(None, [*said, *payload.get("argv", ())])),
        enabled=entry.get("enabled", True),
        schedule=entry["schedule"],
    )
