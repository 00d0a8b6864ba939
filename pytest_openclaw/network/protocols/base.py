"""The internal form of a request, and what each protocol must be able to read and write.

Messages and tools are held in the shape of Chat Completions. Another protocol's message, call or
tool keeps its own form under `native`, so that an edited request loses no signature.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pytest_openclaw.core.text import one_line, parse_json
from pytest_openclaw.core.trajectory import agent_of, text_of
from pytest_openclaw.core.usage import CHARACTERS_PER_TOKEN, TOKENS_PER_IMAGE
from pytest_openclaw.network.completion import Completion, ProviderFault, RawToolCall

Json = dict[str, Any]

MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)
"""What reading JSON of the wrong shape can raise."""

USUAL_TIERS = (None, "auto", "default", "flex")
"""The values of `service_tier` that cost no more than the listed price."""


_BASE64 = re.compile(r'[",][A-Za-z0-9+/]{6000,}+')
_AGENT_PROMPT = re.compile(r"assistant running inside OpenClaw|^Current model identity:", re.M)


@dataclass(frozen=True)
class ModelRequest:
    """A request to a model. `body` is what is forwarded, and the rest is read from it."""

    protocol: "WireProtocol"
    body: Json
    model: str
    messages: list[Json]
    tools: list[Json]
    is_stream: bool = False
    is_side: bool = False
    """Whether OpenClaw asks for itself, as for a title or a summary, and not as the agent."""
    headers: Mapping[str, str] = field(default_factory=dict)
    query: Mapping[str, str] = field(default_factory=dict)

    def estimate_tokens(self) -> int:
        """An image or a signature is not billed by its length."""
        text, images = _BASE64.subn("", json.dumps(self.body, ensure_ascii=False))
        return len(text) // CHARACTERS_PER_TOKEN + images * TOKENS_PER_IMAGE

    @property
    def system(self) -> str:
        first = self.messages[0]
        return text_of(first.get("content")) if is_system(first) else ""

    @property
    def first_message(self) -> str:
        said = (one.get("content") for one in self.messages if one["role"] == "user")
        return text_of(next(said, ""))

    @property
    def agent(self) -> str | None:
        return None if self.is_side else agent_of(self.system, self.first_message)

    @property
    def offered(self) -> dict[str, Json]:
        """Each tool's function, by its name."""
        return {tool["function"]["name"]: tool["function"] for tool in self.tools}

    def edited(
        self,
        messages: list[Json] | None = None,
        tools: list[Json] | None = None,
        tool_choice: Any = None,
    ) -> Self:
        fields = self.protocol.message_fields(messages) if messages else {}
        if tools is not None:
            choice = tool_choice and self.protocol.choice_fields(tool_choice)
            dropped = {} if tools else dict.fromkeys(self.protocol.choice_fields("auto"))
            fields |= {"tools": self.protocol.write_tools(tools) if tools else None}
            fields |= (choice or {}) | dropped
        return replace(
            self,
            body={key: value for key, value in (self.body | fields).items() if value is not None},
            messages=messages or self.messages,
            tools=self.tools if tools is None else tools,
        )


class WireProtocol(ABC):
    """One provider's way of spelling requests and replies."""

    endpoint = ""
    """The path of a model call."""
    stream_type = "text/event-stream"
    keep_alive = b": waiting\n\n"
    headers: Mapping[str, str] = {"user-agent": "pytest-openclaw"}
    """Those to send unless OpenClaw has given its own."""
    defaults: Mapping[str, Any] = {}
    """What a request of our own must say besides its messages."""
    counts_the_stop = True
    """Whether ending a reply is a token of output."""
    is_loaded = False

    @abstractmethod
    def read_messages(self, body: Json) -> Iterable[Json]: ...

    @abstractmethod
    def read_tools(self, body: Json) -> Iterable[Json]: ...

    @abstractmethod
    def message_fields(self, messages: list[Json]) -> Json:
        """The fields of a body that hold these messages. One that is None is taken out."""

    @abstractmethod
    def write_tools(self, tools: list[Json]) -> list[Json]: ...

    @abstractmethod
    def choice_fields(self, tool_choice: Any) -> Json: ...

    @abstractmethod
    def schema_fields(self, schema: Json) -> Json:
        """The fields that ask for an answer in JSON of this schema."""

    @abstractmethod
    def unmetered(self, body: Json) -> Iterator[str]:
        """The fields and tools in a request that cost more than its tokens at the listed price."""

    @abstractmethod
    def read_event(self, completion: Completion, event: Json) -> None:
        """Take an event of a stream, or a whole body. An error in it is a `ProviderFault`."""

    @abstractmethod
    def write_body(self, completion: Completion) -> Json: ...

    def write_events(self, completion: Completion) -> Iterable[Json]:
        return [self.write_body(completion)]

    def write_error(self, message: str, code: str, status: int) -> Json:
        return {"error": {"message": message, "type": "invalid_request_error", "code": code}}

    def frame(self, event: Json) -> str:
        """An event as it stands in a stream."""
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n"

    def serves(self, path: str) -> bool:
        return path == self.endpoint

    def path(self, model: str, *, is_stream: bool) -> str:
        return self.endpoint

    def model_and_stream(self, path: str, body: Json) -> tuple[str, bool]:
        return str(body.get("model")), bool(body.get("stream"))

    def answered(self, request: ModelRequest, completion: Completion) -> None:  # noqa: B027
        """Called when a reply goes to OpenClaw, for a protocol whose requests can refer to it."""

    def read_request(self, path: str, body: Json) -> ModelRequest:
        """It raises one of `MALFORMED` for a body that is no request."""
        model, is_stream = self.model_and_stream(path, body)
        messages, tools = list(self.read_messages(body)), list(self.read_tools(body))
        if not (messages and all(isinstance(message["role"], str) for message in messages)):
            raise ValueError("it has no messages")
        request = ModelRequest(self, body, model, messages, tools, is_stream)
        return replace(
            request, is_side=not (request.offered or _AGENT_PROMPT.search(request.system))
        )

    def new_request(
        self,
        model: str,
        messages: list[Json],
        *,
        schema: Json | None = None,
        fields: Json | None = None,
    ) -> ModelRequest:
        """A request of our own, such as the judge's. It is not streamed."""
        body = {**self.defaults, **(self.schema_fields(schema) if schema else {}), **(fields or {})}
        return ModelRequest(self, body, model, messages, []).edited(messages)

    def read_json(self, completion: Completion, source: str | bytes) -> None:
        try:
            self.read_event(completion, parse_json(source))
        except MALFORMED:
            text = source if isinstance(source, str) else source.decode(errors="replace")
            said = one_line(text, 120)
            raise ProviderFault("transient", f"a reply that is not a completion: {said}") from None

    def write_reply(self, completion: Completion, *, is_stream: bool) -> bytes:
        if completion.received is not None:
            return completion.received
        if is_stream:
            return "".join(map(self.frame, self.write_events(completion))).encode()
        return json.dumps(self.write_body(completion)).encode()

    def load(self) -> None:
        """Import the SDK and have it build its types, which blocks for up to two seconds."""
        sample = Completion(text="Hello.", tool_calls=[RawToolCall("call1", "read", "{}")])
        for events in (self.write_events(sample), [self.write_body(sample)]):
            completion = Completion()
            for event in events:
                self.read_event(completion, event)
        self.is_loaded = True


def is_system(message: Json) -> bool:
    return message.get("role") in ("system", "developer")


def call_in_message(id: Any, name: str, arguments: Any, native: Json) -> Json:
    function = {"name": name, "arguments": as_text(arguments)}
    return {"id": id, "type": "function", "function": function, "native": native}


def offered_tool(name: str, parameters: Any, native: Json) -> Json:
    function = {"name": name, "parameters": parameters or {}}
    return {"type": "function", "function": function, "native": native}


def with_ids(messages: Iterable[Json]) -> Iterator[Json]:
    """For a protocol in which a result may name its call only by coming in the same order."""
    waiting: list[str] = []
    for message in messages:
        if calls := message.get("tool_calls"):
            for place, call in enumerate(calls):
                call["id"] = call["id"] or f"unnamed{place}"
            waiting = [call["id"] for call in calls]
        elif message["role"] == "tool" and waiting:
            in_order = waiting.pop(0)
            message["tool_call_id"] = message["tool_call_id"] or in_order
        yield message


def names_by_id(message: Json) -> dict[str, str]:
    return {call["id"]: call["function"]["name"] for call in message.get("tool_calls") or ()}


def parts_of(content: Any) -> list[Json]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def image_in(part: Json) -> tuple[str, str]:
    """The media type and the base64 of a part of type `image_url`."""
    head, _, data = part["image_url"]["url"].partition(";base64,")
    return head.removeprefix("data:"), data


def as_text(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments or {})


def as_object(arguments: str) -> Json:
    """For a protocol that has no way to spell other arguments."""
    with suppress(ValueError):
        if isinstance(parsed := parse_json(arguments), dict):
            return parsed
    return {}


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def reported_usage(
    input: int | None,
    output: int | None,
    *,
    cached: int | None = None,
    written: int | None = None,
    reasoning: int | None = None,
) -> Json:
    """`input` includes the tokens that were cached or written, and `output` the reasoning."""
    return {
        "prompt_tokens": input or 0,
        "completion_tokens": output or None,  # A stream that is cut has not told it yet.
        "prompt_tokens_details": {"cached_tokens": cached or 0, "cache_write_tokens": written or 0},
        "completion_tokens_details": {"reasoning_tokens": reasoning or 0},
    }


def tokens_of(completion: Completion) -> tuple[int, int]:
    usage = completion.usage or {}
    return usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0


def unknown_finish(reason: object) -> ProviderFault:
    """Only the reasons that we know can be held against the model."""
    return ProviderFault("transient", f"the provider ended the reply with {one_line(str(reason))}")
