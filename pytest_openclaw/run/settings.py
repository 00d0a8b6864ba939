"""How trials are run. `openclaw_settings` is one of these."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt

from pytest_openclaw.inputs.schema import Count, Positive, Schema, Text
from pytest_openclaw.relay.endpoint import Endpoint

PINNED_VERSION = "2026.9.6"


def _exact_version(version: str) -> str:
    if not re.fullmatch(r"\d{4}\.\d+\.\d+(-[\w.]+)?", version):
        raise ValueError(f"give an exact version such as {PINNED_VERSION}, not {version!r}.")
    return version


class Settings(Schema):
    sandbox: Literal["docker", "local"] | None = None
    """None is Docker, and for scripts local when no engine answers."""
    version: Annotated[str, AfterValidator(_exact_version)] = PINNED_VERSION
    driver: Literal["gateway", "cli"] = "gateway"
    image: Text | None = None
    memory: Annotated[int, Field(ge=256)] = 4096
    """Megabytes for a container."""
    isolation: Literal["fresh", "reuse"] | None = None
    """None is fresh for live models and reuse for scripts."""
    start_ahead: bool = True
    timeout: Positive = 600
    timeout_multiplier: Positive = 1
    max_calls: Count = 100
    trial_budget: Positive = 5
    stall: Positive = 300
    retries: NonNegativeInt = 1
    judge: Endpoint | None = None
    """None is the default judge for live models, and no judging for scripts."""
    judge_repeats: Count = 1


def stall_seconds(settings: Settings) -> float:
    return settings.stall * settings.timeout_multiplier
