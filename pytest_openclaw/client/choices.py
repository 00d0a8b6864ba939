"""A client's settings, other than the model's address."""

import os
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pytest_openclaw.inputs.schema import Count, Positive, Schema, Text
from pytest_openclaw.relay.usage import Prices
from pytest_openclaw.run.settings import Settings
from pytest_openclaw.runtime.driver import DriverKind

Transport = Literal["gateway", "cli", "direct"]
ThinkingLevel = Literal["off", "minimal", "low", "medium", "high", "xhigh", "adaptive", "max"]


class Sampling(Schema):
    temperature: Annotated[float, Field(ge=0)] | None = None
    max_tokens: Count | None = None
    reasoning_effort: Text | None = None

    def as_params(self) -> dict[str, Any]:
        params = self.model_dump(exclude_none=True)
        if self.max_tokens:
            params["max_completion_tokens"] = params.pop("max_tokens")
        return params


class Choices(Schema):
    transport: Transport
    thinking_level: ThinkingLevel
    timeout_s: Positive
    binary_path: Text | None
    own_tools: bool
    network: bool
    budget: Annotated[float, Field(ge=0)] | None
    has_default_budget: bool
    prices: Prices | None
    context_window: Annotated[int, Field(ge=1024)] | None
    sampling: Sampling
    settings: Settings

    @model_validator(mode="after")
    def _agree(self) -> Self:
        needs_docker = self.settings.image or not self.network
        if self.binary_path and (needs_docker or self.settings.sandbox == "docker"):
            raise ValueError("binary_path is a program on this machine, so Docker cannot run it.")
        if self.settings.sandbox == "local" and needs_docker:
            raise ValueError('image and network=False need Docker, and sandbox is "local".')
        return self


def choose_transport(driver: DriverKind, is_direct: bool) -> Transport:
    if _is_on("OPENCLAW_USE_CLI"):
        return "cli"
    return "direct" if is_direct or _is_on("OPENCLAW_DIRECT_OPENAI_COMPAT") else driver


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() in ("1", "true", "yes", "on")
