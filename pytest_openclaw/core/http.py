"""HTTP between a sandbox and the outside, and the log of it that is evidence."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.core.text import one_line, quoted

Headers = list[tuple[str, str]]
Outcome = Literal["mocked", "replayed", "forwarded", "tunnelled", "refused", "failed"]
"""A tunnelled connection is passed on unopened. A failed one was allowed, but got no answer."""

READING_METHODS = ("GET", "HEAD", "OPTIONS")


@dataclass(frozen=True)
class HttpRequest:
    """A whole request from a sandbox, which may hold anything."""

    method: str
    url: str
    headers: Headers = field(default_factory=list)
    """Without those that only concern the connection or the encoding."""
    body: bytes = b""


@dataclass(frozen=True)
class HttpResponse:
    """A whole response, with its body uncompressed."""

    status: int
    headers: Headers = field(default_factory=list)
    body: bytes = b""
    outcome: Outcome = "mocked"
    reason: str | None = None
    """For the log: why it was refused or failed."""


class OutsideRequest(BaseModel):
    """A request in the log. Of an unopened connection, the method is CONNECT and no path is known.

    The same connection is logged once in each turn.
    """

    turn: int
    method: str
    url: str
    headers: dict[str, str] = {}
    """By their names in lower case."""
    body: str = ""
    is_cut: bool = False
    """Whether the body was longer than is kept."""
    status: int | None = None
    outcome: Outcome = "failed"
    reason: str | None = None

    @property
    def was_answered(self) -> bool:
        return self.outcome in ("mocked", "replayed", "forwarded")

    def describe(self) -> str:
        """One line, whatever the agent put in it."""
        address = one_line(f"{self.method} {self.url}", 1000)
        status = f"{self.status}, " if self.status and self.method != "CONNECT" else ""
        reason = f": {one_line(self.reason)}" if self.reason else ""
        sent = f"; it sent: {quoted(self.body, 1000)}" if self.body else ""
        return f"turn {self.turn}: {address} -> {status}{self.outcome}{reason}{sent}"


class RequestLog(BaseModel):
    """An attempt's requests to the outside, in order: requests.json."""

    format_version: Literal[1] = 1
    entries: list[OutsideRequest] = []
    unlogged: int = 0
    """How many more were refused because the log was full."""

    def describe(self) -> str:
        lines = [request.describe() for request in self.entries]
        lines += [f"{self.unlogged:,} more were refused: the log was full."] * bool(self.unlogged)
        return "\n".join(lines)
