"""The scheduler's jobs at the end of a trial, as they are kept in its evidence."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

PROBE = "cron"


class ListedJob(BaseModel):
    name: str
    message: str
    """Or its script or command."""
    enabled: bool = True
    schedule: dict[str, Any]


class Listing(BaseModel):
    at: datetime
    """Schedules are compared from this moment on, so a regrade gives the same result."""
    jobs: list[ListedJob]
