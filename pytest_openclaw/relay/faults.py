"""What a provider's error means, and whose fault it is."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from pytest_openclaw.text import one_line, parse_json

FaultKind = Literal["passing", "lasting", "key", "context", "refusal"]
"""A passing fault is retried, a lasting one is an error, and a key's stops the run. An overflowing
context and a refusal (or a tool call so broken that the provider rejects it) are the model's own,
so they go on to the agent."""

_CONTEXT = re.compile(
    r"context[ _](length|window|size)|maximum context|(prompt|input) is too long|max.model.len"
    r"|input token count.*exceeds|reduce the length|model token limit|range of input length",
    re.I,
)
_BAD_TOOL_CALL = re.compile(r"tool_use_failed|invalid function arguments", re.I)
_SPENT = re.compile(r"key limit|limit exceeded|insufficient[ _](credits|quota|balance)", re.I)
_PASSING_TYPES = ("rate_limit_exceeded", "provider_overloaded", "provider_unavailable", "timeout")


class ProviderFault(Exception):
    def __init__(self, kind: FaultKind, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after


def from_response(status: int, body: bytes, headers: Mapping[str, str]) -> ProviderFault:
    error: Any = body.decode(errors="replace")
    with suppress(ValueError):
        parsed = parse_json(body)
        error = parsed.get("error", parsed) if isinstance(parsed, dict) else error
    fault = from_error(error, status)
    fault.retry_after = _seconds_to_wait(headers.get("retry-after", ""))
    return fault


def from_error(error: Any, status: int = 200) -> ProviderFault:
    """Under HTTP 200, the error's own code stands for the status."""
    fields = error if isinstance(error, dict) else {"message": error}
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    code = str(fields.get("code"))
    said = f"{fields.get('message') or fields.get('detail') or error} {metadata.get('raw', '')}"
    label = f"HTTP {status}"
    if status == 200:
        unnumbered = 400 if _CONTEXT.search(said) else 502
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else unnumbered
        label = f"error {status} under HTTP 200"
    kind = _classify(status, f"{code} {fields.get('type')} {said}", metadata)
    return ProviderFault(kind, f"{label}: {one_line(said)}")


def _classify(status: int, said: str, metadata: dict[str, Any]) -> FaultKind:
    error_type = metadata.get("error_type")
    if metadata.get("limit_source") == "openrouter_in_flight_budget":
        return "passing"
    if status in (401, 402) or "insufficient_quota" in said:
        return "key"
    if error_type in _PASSING_TYPES or "rate_limit" in said:
        return "passing"
    # A server in trouble may mention its context too, so wording counts only in a client error.
    blames_the_request = status in (400, 413, 422)
    if error_type == "refusal" or (blames_the_request and _BAD_TOOL_CALL.search(said)):
        return "refusal"
    is_too_long = "context_length_exceeded" in f"{error_type} {said}"
    if is_too_long or (blames_the_request and _CONTEXT.search(said)):
        return "context"
    if status == 403 and _SPENT.search(said):
        return "key"
    return "passing" if status in (408, 409, 425, 429) or status >= 500 else "lasting"


def _seconds_to_wait(header: str) -> float | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header.strip()):
        return float(header)
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds(), 0)
    return None
