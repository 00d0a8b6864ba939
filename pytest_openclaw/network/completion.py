"""A model's reply, and what a provider's error means."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from pytest_openclaw.core.text import one_line, parse_json

FaultKind = Literal["transient", "permanent", "key", "context", "refusal", "forbidden"]
"""A transient fault is retried, a permanent one is an error, and a key's stops the run. An
overflowing context and a refusal (or a tool call so broken that the provider rejects it) are the
model's own, so they go on to the agent. So does a request that we forbid."""

_CONTEXT = re.compile(
    r"context[ _](length|window|size|limit)|maximum (context|prompt length)|max.model.len"
    r"|(prompt|input) (is )?too long|input token count.*exceeds|reduce the length"
    r"|model token limit|range of input length",
    re.I,
)
_BAD_TOOL_CALL = re.compile(r"tool_use_failed|invalid function arguments", re.I)
# Ollama and llama.cpp say these with HTTP 500, and Gemini's come through routers as errors.
_UNPARSED_TOOL_CALL = re.compile(
    r"(error parsing|failed to parse) (the )?tool[ _]call|failed to parse input at pos"
    r"|XML syntax error|MALFORMED_FUNCTION_CALL|UNEXPECTED_TOOL_CALL",
    re.I,
)
_UNUSABLE_KEY = re.compile(
    r"insufficient[ _](credits|quota|balance)|credit balance is too low|specified API usage limits"
    r"|API key (not valid|expired)|API_KEY_INVALID|reported as leaked",
    re.I,
)
_KEY_LIMIT = re.compile(r"key limit|limit exceeded", re.I)
# With less than this left, no lower limit on output would help.
_AFFORDS_LESS = re.compile(r"can only afford \d{4}")
_LOWER_THE_LIMIT = "Add credit, or ask for less with --openclaw-max-tokens."
# OpenAI's Responses gives these in a stream that has already begun, with no number and no header.
_STATUSES = {
    **dict.fromkeys(("invalid_prompt", "context_length_exceeded"), 400),
    **dict.fromkeys(("rate_limit_exceeded", "insufficient_quota"), 429),
}
_WAIT = re.compile(r"(?:try again in |retryDelay': ')(\d+(?:\.\d+)?)s\b")
_TRANSIENT_TYPES = ("rate_limit_exceeded", "provider_overloaded", "provider_unavailable", "timeout")


@dataclass
class RawToolCall:
    """A tool call as the model wrote it, with its arguments still as text."""

    id: str = ""
    name: str = ""
    arguments: str = ""
    native: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """As its protocol has it, with the fields that sign the model's reasoning."""
    quirks: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """How a stream spelled it, where that may make OpenClaw drop it. A replay spells it so too."""


@dataclass
class Completion:
    """One reply of a model, in the form that all protocols are read into and written from."""

    text: str = ""
    reasoning: str = ""
    tool_calls: list[RawToolCall] = field(default_factory=list)
    finish_reason: str | None = None
    """`stop`, `tool_calls`, `length`, or the provider's word for a failure of the model."""
    usage: Any = None
    """In the spelling of Chat Completions."""
    id: str = ""
    model: str | None = None
    provider: str | None = None
    native: list[dict[str, Any]] = field(default_factory=list)
    """The parts beside the calls, as its protocol has them. A changed reply keeps them."""
    received: bytes | None = None
    """The provider's own bytes, if they can be passed on as they are."""
    is_whole: bool = False
    may_be_billed: bool = False

    @property
    def usual_finish(self) -> str:
        return "tool_calls" if self.tool_calls else "stop"

    @property
    def output_characters(self) -> int:
        calls = sum(len(call.name) + len(call.arguments) for call in self.tool_calls)
        return len(self.text) + len(self.reasoning) + calls


class Rejected(Exception):
    """The request gets an error that OpenClaw does not retry."""

    def __init__(self, message: str, code: str = "invalid_request_error") -> None:
        super().__init__(message)
        self.code = code


class ProviderFault(Exception):
    """An error from a provider, or a reply that cannot be used."""

    def __init__(self, kind: FaultKind, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.turns_away = False
        """Whether it says that the request was not taken on, as a status of 4xx does."""


def from_response(status: int, body: bytes, headers: Mapping[str, str]) -> ProviderFault:
    error: Any = body.decode(errors="replace")
    with suppress(ValueError):
        parsed = parse_json(body)
        parsed = parsed[0] if isinstance(parsed, list) and parsed else parsed  # Google's, at times.
        error = parsed.get("error", parsed) if isinstance(parsed, dict) else error
    fault = from_error(error, status)
    if asked := headers.get("retry-after"):
        fault.retry_after = _seconds_to_wait(asked)
    return fault


def from_error(error: Any, status: int = 200) -> ProviderFault:
    """Under HTTP 200, the error's own code stands for the status."""
    fields = error if isinstance(error, dict) else {"message": error}
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    code = str(fields.get("code"))
    said = f"{fields.get('message') or fields.get('detail') or error} {metadata.get('raw', '')}"
    label = f"HTTP {status}"
    if status == 200:
        unnumbered = 400 if _CONTEXT.search(said) else _STATUSES.get(code, 502)
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else unnumbered
        label = f"error {status} under HTTP 200"
    if status == 402 and _AFFORDS_LESS.search(said):
        return ProviderFault("permanent", f"{label}: {one_line(said)} {_LOWER_THE_LIMIT}")
    kind = _classify(status, f"{code} {fields.get('type')} {said}", metadata)
    wait = _WAIT.search(str(error))
    fault = ProviderFault(kind, f"{label}: {one_line(said)}", float(wait[1]) if wait else None)
    fault.turns_away = status < 500 and kind != "refusal"
    return fault


def _classify(status: int, said: str, metadata: dict[str, Any]) -> FaultKind:
    error_type = metadata.get("error_type")
    if metadata.get("limit_source") == "openrouter_in_flight_budget":
        return "transient"
    if status in (401, 402) or "insufficient_quota" in said:
        return "key"
    if status in (400, 403, 429) and _UNUSABLE_KEY.search(said):
        return "key"
    if _UNPARSED_TOOL_CALL.search(said):
        return "refusal"
    if error_type in _TRANSIENT_TYPES or "rate_limit" in said:
        return "transient"
    # A server in trouble may mention its context too, so wording counts only in a client error.
    blames_the_request = status in (400, 413, 422)
    if error_type == "refusal" or (blames_the_request and _BAD_TOOL_CALL.search(said)):
        return "refusal"
    is_too_long = "context_length_exceeded" in f"{error_type} {said}"
    if is_too_long or (blames_the_request and _CONTEXT.search(said)):
        return "context"
    if status == 403 and _KEY_LIMIT.search(said):
        return "key"
    return "transient" if status in (408, 409, 425, 429) or status >= 500 else "permanent"


def _seconds_to_wait(header: str) -> float | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header.strip()):
        return float(header)
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds(), 0)
    return None
