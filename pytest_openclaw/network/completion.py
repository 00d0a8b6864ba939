"""A model's reply, and what a provider's error means."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from pytest_openclaw.core.text import one_line, parse_json
from pytest_openclaw.core.trajectory import text_of

FaultKind = Literal["transient", "permanent", "key", "context", "refusal"]
"""A transient fault is retried, a permanent one is an error, and a key's stops the run. An
overflowing context and a refusal (or a tool call so broken that the provider rejects it) are the
model's own, so they go on to the agent."""

_CONTEXT = re.compile(
    r"context[ _](length|window|size)|maximum context|(prompt|input) is too long|max.model.len"
    r"|input token count.*exceeds|reduce the length|model token limit|range of input length",
    re.I,
)
_BAD_TOOL_CALL = re.compile(r"tool_use_failed|invalid function arguments", re.I)
_SPENT = re.compile(r"key limit|limit exceeded|insufficient[ _](credits|quota|balance)", re.I)
_TRANSIENT_TYPES = ("rate_limit_exceeded", "provider_overloaded", "provider_unavailable", "timeout")


@dataclass
class RawToolCall:
    """A tool call as the model wrote it, with its arguments still as text."""

    id: str = ""
    name: str = ""
    arguments: str = ""


@dataclass
class Completion:
    """One reply of a model, gathered whole from a stream or a body."""

    chunks: list[dict[str, Any]] = field(default_factory=list)
    """As received, so that the agent also gets the fields we know nothing about."""
    text: str = ""
    reasoning: str = ""
    tool_calls: list[RawToolCall] = field(default_factory=list)
    finish_reason: str | None = None
    usage: Any = None
    model: str | None = None
    provider: str | None = None
    may_be_billed: bool = False
    _by_index: dict[Any, RawToolCall] = field(default_factory=dict)

    def add_json(self, source: bytes) -> None:
        """Take a stream's chunk or a whole body. An error in it is raised."""
        try:
            self.add(parse_json(source))
        except (ValueError, TypeError, AttributeError, LookupError):
            said = one_line(source.decode(errors="replace"), 120)
            raise ProviderFault("transient", f"a reply that is not a completion: {said}") from None

    def add(self, chunk: dict[str, Any]) -> None:
        self.usage = chunk.get("usage") or self.usage
        self.model = _text(chunk.get("model")) or self.model
        self.provider = _text(chunk.get("provider")) or self.provider
        choice = (chunk.get("choices") or [{}])[0]
        if "delta" not in choice and (message := choice.pop("message", None)):
            for index, call in enumerate(message.get("tool_calls") or []):
                call["index"] = index
            choice["delta"] = message
        self._add_delta(choice.get("delta") or {})
        self.finish_reason = _text(choice.get("finish_reason")) or self.finish_reason
        error = chunk.get("error") or choice.get("error")
        if error or "error" in (self.finish_reason or ""):
            raise from_error(error or "the provider ended the reply with an error")
        self.chunks.append(chunk)

    def _add_delta(self, delta: dict[str, Any]) -> None:
        self.text += text_of(delta.get("content")) or _text(delta.get("refusal"))
        self.reasoning += _text(delta.get("reasoning")) or _text(delta.get("reasoning_content"))
        for part in delta.get("tool_calls") or []:
            call = self._by_index.get(part.get("index"))
            # Some servers give every call the same index, or none.
            if call is None or (call.id and _text(part.get("id")) not in ("", call.id)):
                call = self._by_index[part.get("index")] = RawToolCall()
                self.tool_calls.append(call)
            function = part.get("function") or {}
            arguments = function.get("arguments") or ""
            call.id = _text(part.get("id")) or call.id
            call.name = _text(function.get("name")) or call.name
            call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)

    @property
    def output_characters(self) -> int:
        calls = sum(len(call.name) + len(call.arguments) for call in self.tool_calls)
        return len(self.text) + len(self.reasoning) + calls

    def as_stream(self) -> bytes:
        events = [*map(json.dumps, self.chunks), "[DONE]"]
        return "".join(f"data: {event}\n\n" for event in events).encode()

    def as_body(self) -> bytes:
        message: dict[str, Any] = {"role": "assistant", "content": self.text}
        if self.tool_calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                }
                for call in self.tool_calls
            ]
        choice = {"index": 0, "message": message, "finish_reason": self.finish_reason}
        return json.dumps({"model": self.model, "choices": [choice], "usage": self.usage}).encode()


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


class ProviderFault(Exception):
    """An error from a provider, or a reply that cannot be used."""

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
        return "transient"
    if status in (401, 402) or "insufficient_quota" in said:
        return "key"
    if error_type in _TRANSIENT_TYPES or "rate_limit" in said:
        return "transient"
    # A server in trouble may mention its context too, so wording counts only in a client error.
    blames_the_request = status in (400, 413, 422)
    if error_type == "refusal" or (blames_the_request and _BAD_TOOL_CALL.search(said)):
        return "refusal"
    is_too_long = "context_length_exceeded" in f"{error_type} {said}"
    if is_too_long or (blames_the_request and _CONTEXT.search(said)):
        return "context"
    if status == 403 and _SPENT.search(said):
        return "key"
    return "transient" if status in (408, 409, 425, 429) or status >= 500 else "permanent"


def _seconds_to_wait(header: str) -> float | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header.strip()):
        return float(header)
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds(), 0)
    return None
