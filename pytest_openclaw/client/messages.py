"""What `send_message` takes and returns, and which conversation a message belongs to."""

import asyncio
import json
import uuid
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from pytest_openclaw.client.errors import BadInput
from pytest_openclaw.client.settings import Sampling, Transport
from pytest_openclaw.core.schema import Schema
from pytest_openclaw.core.text import parse_json, quoted, suggestion
from pytest_openclaw.core.trajectory import ToolCall, text_of
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.network.client_tools import ClientTools, Json
from pytest_openclaw.network.completion import RawToolCall
from pytest_openclaw.network.protocols.base import ModelRequest
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.openclaw.conversation import (
    ToolConversation,
    as_message,
    read_history,
    say_the_same,
)
from pytest_openclaw.openclaw.driver import Driver, TurnResult

# A runner's labels for its own records. Some would tell the model the answer.
_NEVER_SENT = ("benchmark", "task_id", "model_name", "category", "is_relevant")
_UNANSWERED = "No result was given. The user's next message may have it."

_Id = Annotated[str, BeforeValidator(str)]

LABELS = {
    "gateway": "OpenClaw (gateway)",
    "cli": "OpenClaw (one command per turn)",
    "direct": "not OpenClaw (direct to the provider)",
}
_ADAPTERS_NAMES = {
    "gateway": "openclaw_gateway",
    "cli": "openclaw_cli",
    "direct": "direct_openai_compatible",
}

# One that is forgotten still goes on: its history reaches the model as it is given.
_MOST_UNNAMED = 64


class _Context(Schema):
    """The keys that the `context` of `send_message` may have, other than for sampling."""

    session_id: _Id | None = None
    agent_id: _Id | None = None
    system_prompt: str | None = None
    system_hint: str | None = None
    instructions: str | None = None
    messages: tuple[Json, ...] = ()
    tools: tuple[Any, ...] = ()
    tool_choice: Any = None


class ClientMessage(_Context):
    """What one call of `send_message` asks for."""

    text: str
    sampling: Sampling

    @classmethod
    def read(cls, text: str, context: Mapping[str, Any] | None, defaults: Sampling) -> Self:
        """A copy, since the caller may change its lists while the message is on its way."""
        if not isinstance(context, Mapping | None):
            raise BadInput(f"context should be a dict, not {type(context).__name__}.")
        given = {
            key: value
            for key, value in (context or {}).items()
            if key not in _NEVER_SENT and value not in (None, "", [], {})
        }
        known = [*_Context.model_fields, *Sampling.model_fields]
        for key in given:
            if key not in known:
                hint = suggestion(str(key), known) or " Put what the model must see in the text."
                raise BadInput(f"context cannot have the key {quoted(str(key))}.{hint}")
        sampling = {key: given.pop(key) for key in Sampling.model_fields if key in given}
        message = cls(text=text, sampling=defaults.replace(**sampling), **given)
        try:
            json.dumps([message.messages, message.tools], allow_nan=False)
        except (TypeError, ValueError) as error:
            raise BadInput(f"The messages and tools must be JSON: {error}.") from None
        if not (message.text.strip() or message.messages):
            raise BadInput("There is nothing to send: the text is empty, and so are the messages.")
        ClientTools(message.tools).choice_for_model(message.tool_choice)
        return deepcopy(message)

    def history(self, so_far: list[Json]) -> list[Json]:
        """All that the model is to see. `so_far` is the session's, which `messages` replaces."""
        history = list(self.messages) or _with_every_call_answered(so_far)
        parts = (self.system_prompt or self.system_hint, self.instructions)
        if system := "\n\n".join(filter(None, parts)):
            new = {"role": "system", "content": system}
            kept = [one for one in history if self.messages or one["role"] != "system"]
            history = kept if new in kept else [new, *kept]
        if self.text.strip() and not self._has_text_already():
            history.append({"role": "user", "content": self.text})
        return history

    def _has_text_already(self) -> bool:
        """Runners pass the latest user message both ways."""
        asked = [text_of(one.get("content")) for one in self.messages if one.get("role") == "user"]
        is_answered = not asked or self.messages[-1].get("role") == "assistant"
        return not is_answered and asked[-1].strip() == self.text.strip()


def _with_every_call_answered(history: list[Json]) -> list[Json]:
    """For a runner that tells a tool's result as plain text. Providers refuse an open call."""
    calls = history[-1].get("tool_calls", ()) if history else ()
    results = [{"role": "tool", "tool_call_id": c["id"], "content": _UNANSWERED} for c in calls]
    return [*history, *results]


@dataclass
class MessageResponse:
    """What `send_message` returns."""

    text: str
    thought: str | None
    actions: list[str]
    """The names in `tool_calls`."""
    params: dict[str, Any]
    """The same facts, where runners written for openclaw-adapter look for them."""
    _: KW_ONLY
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    """For the caller to run: `id`, `name` and `arguments`, which stay text unless an object."""
    message: dict[str, Any] = field(default_factory=dict)
    """The answer in OpenAI's shape, to append to a history."""
    executed_calls: list[ToolCall] = field(default_factory=list)
    """Of OpenClaw's own tools, which it has run."""
    usage: Usage = field(default_factory=Usage)
    transport: Transport | None = None
    label: str = ""
    """The transport in words, to publish beside a score."""


def respond(
    outcome: TurnResult, traffic: ModelTraffic, transport: Transport, tools: Sequence[Any]
) -> MessageResponse:
    answered = [call for call in traffic.trajectory.calls if not call.fault]
    usage = Usage.total(call.usage for call in answered)
    calls = [_as_given(call) for call in outcome.calls]
    meta: Json = {
        "openclaw_adapter": {
            "transport": _ADAPTERS_NAMES[transport],
            "path_label": LABELS[transport],
            "native_openai_tool_calls": transport != "cli",
            "preserves_full_messages": True,
            "passes_benchmark_tools": transport != "cli",
        }
    }
    ours = ("tool_calls", "usage", "_meta")
    params = {call["name"]: call["arguments"] for call in calls if call["name"] not in ours}
    if calls:
        params["tool_calls"] = calls
    if usage.input_tokens or usage.output_tokens:
        params["usage"] = meta["usage"] = _as_reported(usage, traffic)
    actions = [call["name"] for call in calls]
    callers = {*actions, *ClientTools(tools).own_names}
    made = [] if transport == "direct" else traffic.trajectory.tool_calls
    return MessageResponse(
        text=outcome.reply,
        thought="\n\n".join(call.reasoning for call in answered if call.reasoning) or None,
        actions=actions,
        params={**params, "_meta": meta},
        tool_calls=calls,
        message=as_message(outcome),
        executed_calls=[call for call in made if call.name not in callers],
        usage=usage,
        transport=transport,
        label=LABELS[transport],
    )


def _as_given(call: RawToolCall) -> Json:
    arguments: Any = call.arguments
    with suppress(ValueError):
        if isinstance(parsed := parse_json(call.arguments.strip() or "{}"), dict):
            arguments = parsed
    return {"id": call.id, "name": call.name, "arguments": arguments}


def _as_reported(usage: Usage, traffic: ModelTraffic) -> Json:
    written = 0
    for exchange in traffic.exchanges:
        with suppress(LookupError, TypeError, ValueError):
            if not isinstance(exchange.answer, str):
                details = exchange.answer[0].usage["prompt_tokens_details"]
                written += int(details["cache_write_tokens"])
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {
            "cached_tokens": usage.cached_tokens,
            "cache_write_tokens": written,
        },
    }


@dataclass
class PlainConversation:
    """A conversation with an OpenClaw that takes only text.

    The relay adds the instructions and the earlier history to the model's requests.
    """

    key: str = ""
    _known: list[Json] = field(default_factory=list)
    _earlier: list[Json] = field(default_factory=list)
    _instructions: list[str] = field(default_factory=list)
    _in_step_with: Driver | None = None

    def begin(self, driver: Driver, history: list[Json]) -> str:
        """Return the text for OpenClaw."""
        self._instructions, said = read_history(history)
        if driver is not self._in_step_with or not self.continues(said):
            self.key, self._earlier = f"agent:main:{uuid.uuid4().hex[:12]}", said[:-1]
        self._known, self._in_step_with = said, None
        return text_of(said[-1]["content"])

    def end(self, driver: Driver, reply: str) -> None:
        self._known += [{"role": "assistant", "content": reply}] if reply.strip() else []
        self._in_step_with = driver

    def continues(self, said: list[Json]) -> bool:
        return bool(self._in_step_with) and say_the_same(said[:-1], self._known)

    def edit(self, request: ModelRequest) -> ModelRequest:
        if request.is_side:
            return request
        system, *said = request.messages
        if self._instructions:
            system = {**system, "content": "\n\n".join([request.system, *self._instructions])}
        return request.edited([system, *self._earlier, *said])


@dataclass(eq=False)
class ClientSession:
    """One conversation of a client with one agent."""

    agent: str
    history: list[Json] = field(default_factory=list)
    """Up to the latest answer. A message that fails leaves no trace in it."""
    with_tools: ToolConversation = field(default_factory=ToolConversation)
    plain: PlainConversation = field(default_factory=PlainConversation)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    task: object = None
    """Of the `reset` that its latest message came after."""

    def continues(self, said: list[Json]) -> bool:
        return (self.plain if self.plain.key else self.with_tools).continues(said)

    def similarity(self, history: list[Json]) -> tuple[int, int]:
        """Conversations can say the same and differ in what only OpenClaw keeps, like reasoning."""
        ours = _call_ids(self.history)
        return len(ours & _call_ids(history)), sum(one in history for one in self.history)


class SessionRegistry:
    """A client's sessions. A message finds its own by `session_id`, or else by its history."""

    def __init__(self) -> None:
        self._named: dict[tuple[str, str], ClientSession] = {}
        self._unnamed: deque[ClientSession] = deque(maxlen=_MOST_UNNAMED)
        """Only those that no message is using."""

    @asynccontextmanager
    async def hold(
        self, agent: str, message: ClientMessage, task: object
    ) -> AsyncIterator[ClientSession]:
        if message.session_id is None:
            yield (session := self._take_unnamed(agent, message))
            if session.with_tools.history or session.plain.key:
                self._unnamed.appendleft(session)
            return
        session = self._named.setdefault((agent, message.session_id), ClientSession(agent))
        session.task = task
        async with session.lock:
            yield session

    def forget(self, task: object) -> None:
        """Not those of other tasks, which other workers are in the middle of."""
        self._named = {key: one for key, one in self._named.items() if one.task not in (task, None)}

    def _take_unnamed(self, agent: str, message: ClientMessage) -> ClientSession:
        if not (message.messages and self._unnamed):
            return ClientSession(agent)
        said = read_history(history := message.history([]))[1]
        fitting = [one for one in self._unnamed if one.agent == agent and one.continues(said)]
        if not fitting:
            return ClientSession(agent)
        self._unnamed.remove(session := max(fitting, key=lambda one: one.similarity(history)))
        return session


def _call_ids(history: list[Json]) -> set[str]:
    return {str(call.get("id")) for one in history for call in one.get("tool_calls") or ()}
