"""The ways in which turns reach OpenClaw."""

import mimetypes
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.text import printable
from pytest_openclaw.network.completion import RawToolCall
from pytest_openclaw.openclaw.config import GatewayConfig
from pytest_openclaw.sandbox.sandbox import Sandbox

DriverKind = Literal["gateway", "cli"]

_CONFIG_REFUSED = re.compile(r"config (is )?invalid|invalid config", re.IGNORECASE)
_TOOL_WARNING = re.compile(r"⚠️ [^\w\s]+ .* failed", re.DOTALL)


class ConfigRefused(TrialError):
    """OpenClaw would not start with its openclaw.json."""


@dataclass(frozen=True)
class Attachment:
    """A photo or document that is sent with a message."""

    name: str
    data: bytes = field(repr=False)

    @property
    def media_type(self) -> str:
        return mimetypes.guess_type(self.name)[0] or "application/octet-stream"


@dataclass(frozen=True)
class TurnResult:
    """How a turn ended: with a reply, a problem or calls of the caller's tools."""

    reply: str
    problem: str | None
    calls: tuple[RawToolCall, ...] = ()
    """Of the caller's own tools, which it is now to run."""


class Driver(Protocol):
    """A way of starting OpenClaw and sending it turns."""

    version: str

    async def start(self, sandbox: Sandbox, env: Mapping[str, str], config: GatewayConfig) -> None:
        """Return once it takes turns. The config is in place, and the caller sets the deadline."""

    async def take_turn(
        self,
        session: str,
        message: str,
        has_helpers: Callable[[], bool],
        attachments: Sequence[Attachment] = (),
    ) -> TurnResult: ...

    async def stop_all(self) -> None:
        """End every run, sub-agents' too."""

    async def close(self) -> None: ...


def is_tool_warning(text: str) -> bool:
    """Older versions add one after the reply when a tool failed. The turn itself did not."""
    return bool(_TOOL_WARNING.match(text))


def log_tail(log: str) -> str:
    return printable("\n".join(log.strip().splitlines()[-12:])[-2000:])


def check_config_was_taken(output: str) -> None:
    """For an OpenClaw that has ended. Only a newer gateway says so by its exit code."""
    if found := _CONFIG_REFUSED.search(output):
        complaint = output[output.rfind("\n", 0, found.start()) + 1 :]
        raise ConfigRefused(f"OpenClaw refuses its config:\n{printable(complaint.strip()[:2000])}")


class NoDriver:
    """The driver of a trial that needs a sandbox but no OpenClaw in it."""

    version = ""

    async def start(self, sandbox: Sandbox, env: Mapping[str, str], config: GatewayConfig) -> None:
        self.version = config.version

    async def take_turn(
        self,
        session: str,
        message: str,
        has_helpers: Callable[[], bool],
        attachments: Sequence[Attachment] = (),
    ) -> TurnResult:
        raise TrialError("This trial has no agent to talk to.")

    async def stop_all(self) -> None:
        """Nothing runs."""

    async def close(self) -> None:
        """Nothing was opened."""
