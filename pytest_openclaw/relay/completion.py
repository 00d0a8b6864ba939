"""One reply of a model, gathered whole from a stream or a body."""

import json
from dataclasses import dataclass, field
from typing import Any

from pytest_openclaw.relay.faults import ProviderFault, from_error
from pytest_openclaw.relay.trajectory import text_of
from pytest_openclaw.text import one_line, parse_json


@dataclass
class RawToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""


@dataclass
class Completion:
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
            raise ProviderFault("passing", f"a reply that is not a completion: {said}") from None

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
