"""The ways in which turns reach OpenClaw."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from pytest_openclaw.runtime.config import Wiring
from pytest_openclaw.sandbox.sandbox import Sandbox

DriverKind = Literal["gateway", "cli"]


@dataclass(frozen=True)
class Outcome:
    reply: str
    problem: str | None


class Driver(Protocol):
    version: str

    async def start(self, sandbox: Sandbox, env: Mapping[str, str], wiring: Wiring) -> None:
        """Return once it takes turns. The config is in place, and the caller sets the deadline."""

    async def take_turn(
        self, session: str, message: str, has_helpers: Callable[[], bool]
    ) -> Outcome: ...

    async def stop_all(self) -> None:
        """End every run, sub-agents' too."""

    async def close(self) -> None: ...
