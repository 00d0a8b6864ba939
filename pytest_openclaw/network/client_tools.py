"""Tools that the caller runs, and presenting them to the model like any other tool."""

import json
import re
import secrets
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_openclaw.core.code_mode import as_offered, call_in_cell
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import digest, one_line, quoted
from pytest_openclaw.core.trajectory import read_tool_call, text_of
from pytest_openclaw.network.completion import Completion, RawToolCall
from pytest_openclaw.network.protocols.base import ModelRequest

Json = dict[str, Any]

ALIAS = re.compile(r"caller_tool_[0-9a-f]{10}")

_LONGEST_NAME = 64
_SHAPE = '{"type": "function", "function": {"name": ..., "parameters": {...}}}'
# OpenClaw would convert arguments to a schema's types, and answer a wrong call by itself.
# So it carries them as text, and the caller gets what the model wrote.
_ENVELOPE = {
    "type": "object",
    "properties": {"ticket": {"type": "integer"}, "written": {"type": "string"}},
}

_PENDING = "Tool execution delegated to client"
_LOST = "Error: this call was not run."


def plain_name(name: str) -> str:
    """In the letters that every provider takes."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST_NAME]


@dataclass(frozen=True)
class ClientTool:
    """A tool that the caller runs, with the three names that it goes by."""

    name: str
    """The caller's."""
    shown: str
    """The model's."""
    alias: str
    """OpenClaw's, since it refuses one that a tool of its own has."""
    function: Json

    def for_model(self) -> Json:
        return {"type": "function", "function": {**self.function, "name": self.shown}}

    def for_openclaw(self) -> Json:
        description = self.function.get("description", "")
        function = {"name": self.alias, "description": description, "parameters": _ENVELOPE}
        return {"type": "function", "function": function}


class ClientTools:
    """The tools that a caller offers in one request."""

    def __init__(self, schemas: Iterable[Any] = ()) -> None:
        functions = [_function(schema, number) for number, schema in enumerate(schemas, start=1)]
        names = [function["name"] for function in functions]
        self.tools: list[ClientTool] = []
        self._by_name: dict[str, ClientTool] = {}
        for function in functions:
            if (name := function["name"]) in self._by_name:
                raise InputError(f"Two tools are named {quoted(name)}.")
            shown, copies = plain_name(name), 1
            while shown != name and (shown in names or shown in self._by_name):
                copies += 1
                shown = f"{plain_name(name)[: _LONGEST_NAME - 4]}_{copies}"
            tool = ClientTool(name, shown, f"caller_tool_{digest(name)[:10]}", function)
            self.tools.append(tool)
            self._by_name |= {name: tool, shown: tool}

    def find(self, name: str) -> ClientTool | None:
        """By the model's name for it, or the caller's, which a prompt may mention."""
        return self._by_name.get(name.strip())

    def made_up(self, name: str) -> ClientTool:
        """One that is not on offer. It passes through OpenClaw as one that is."""
        return replace(self.tools[0], name=name, shown=plain_name(name))

    def shown(self, name: str) -> str:
        return tool.shown if (tool := self.find(name)) else plain_name(name)

    @property
    def own_names(self) -> dict[str, str]:
        return {name: tool.name for name, tool in self._by_name.items()}

    def without_aliases(self, text: str) -> str:
        shown = {tool.alias: tool.shown for tool in self.tools}
        return ALIAS.sub(lambda found: shown.get(found[0], found[0]), text)

    def choice_for_model(self, choice: Any) -> Any:
        """OpenAI's `tool_choice`, or None when nothing is to be sent."""
        if choice is None or (choice in ("auto", "none") and not self.tools):
            return None
        if choice in ("auto", "none", "required") and self.tools:
            return choice
        function = choice.get("function") if isinstance(choice, Mapping) else None
        if isinstance(function, Mapping) and (tool := self.find(str(function.get("name")))):
            return {"type": "function", "function": {"name": tool.shown}}
        raise InputError(
            f"tool_choice cannot be {one_line(repr(choice), 100)}: it is auto or none, or with "
            "tools, required or a function that is among them."
        )


def _function(schema: Any, number: int) -> Json:
    function = schema.get("function") if isinstance(schema, Mapping) else None
    if not (
        isinstance(function, Mapping)
        and schema.get("type", "function") == "function"
        and isinstance(name := function.get("name"), str)
        and name.strip() == name != ""
        and isinstance(function.get("parameters") or {}, Mapping)
    ):
        raise InputError(f"Tool {number} should be {_SHAPE}, not {one_line(repr(schema), 200)}.")
    given = {key: value for key, value in function.items() if value is not None}
    return {**given, "parameters": given.get("parameters") or {"type": "object", "properties": {}}}


@dataclass
class PendingCall:
    """One call of a caller's tool."""

    tool: ClientTool
    arguments: str
    result: str | None = None


@dataclass
class ClientToolBridge:
    """Makes one conversation with a caller's tools look to the model like any other.

    OpenClaw's endpoint answers such a call with "pending", and takes its result, or any history,
    only as text in a user message. Here both become real messages again on their way to the model.
    """

    offer: ClientTools = field(default_factory=ClientTools)
    earlier: list[Json] = field(default_factory=list)
    """What was said before OpenClaw joined in."""
    pending_calls: list[PendingCall] = field(default_factory=list)
    last_text: str = ""
    """Of the model's latest answer."""
    mark: str = field(default_factory=lambda: f"[caller {secrets.token_hex(6)}]")
    """In each message that is only for OpenClaw, and in the conversation's system prompt."""

    _tool_choice: Any = None
    _first_open: int = 0
    """Pending calls before this one are of earlier requests to OpenClaw."""

    def begin(self, offer: ClientTools, tool_choice: Any) -> list[Json]:
        """Before each request to OpenClaw. Return the tools to put in it."""
        self.offer, self._tool_choice, self.last_text = offer, tool_choice, ""
        self._first_open = len(self.pending_calls)
        # OpenClaw drops from a conversation the calls of any tool that it no longer has.
        tools = [*(pending.tool for pending in self.pending_calls), *offer.tools]
        return list({tool.alias: tool.for_openclaw() for tool in tools}.values())

    async def answer(
        self, request: ModelRequest, model: Callable[[ModelRequest], Awaitable[Completion]]
    ) -> Completion:
        system, *said = request.messages
        if self.mark not in request.system:
            return await model(request)  # A sub-agent's, or one for a summary.
        said = list(self._restored(said))
        if any(message["role"] == "tool" and message["content"] is None for message in said):
            # OpenClaw goes on after a batch that had its own tools too. The model must not yet.
            return Completion(text=self.mark)
        messages = [with_text(system, self._tidied), *self.earlier, *said]
        edited = request.edited(messages, self._tools(request), self._tool_choice)
        completion = await model(replace(edited, is_side=False))
        self.last_text = completion.text
        return self._for_openclaw(completion, request.offered)

    def number_of(self, name: str, arguments: str) -> int | None:
        """Of a call as OpenClaw has it."""
        call = call_in_cell(read_tool_call("", name, arguments, 0))
        number = call.arguments.get("ticket")
        is_ours = ALIAS.fullmatch(call.name) and isinstance(number, int)
        return number if is_ours and number in range(len(self.pending_calls)) else None

    def _tidied(self, system_prompt: str) -> str:
        """With no instructions from the caller, the mark has a heading to itself."""
        unmarked = re.sub(rf"(\n## .*\n|\n*){re.escape(self.mark)}", "", system_prompt)
        return self.offer.without_aliases(unmarked)

    def _tools(self, request: ModelRequest) -> list[Json]:
        """A caller's tool takes the place of OpenClaw's of the same name."""
        given = {tool["function"]["name"]: tool for tool in request.tools}
        own = [t for name, t in given.items() if not (ALIAS.match(name) or self.offer.find(name))]
        return [*own, *(tool.for_model() for tool in self.offer.tools)]

    def _restored(self, messages: list[Json]) -> Iterator[Json]:
        """A result that the caller has yet to give is None."""
        by_id: dict[str, int] = {}
        for message in messages:
            text = text_of(message.get("content"))
            if calls := message.get("tool_calls"):
                by_id.clear()
                yield {**message, "tool_calls": [self._unwrapped(call, by_id) for call in calls]}
            elif message["role"] == "tool":
                yield self._result(message, by_id.get(message.get("tool_call_id", "")))
            elif self.mark not in text:
                yield message

    def _result(self, message: Json, number: int | None) -> Json:
        if number is not None and (result := self.pending_calls[number].result) is not None:
            return {**message, "content": result}
        if number is not None and _PENDING in text_of(message.get("content")):
            return {**message, "content": None if number >= self._first_open else _LOST}
        return with_text(message, self.offer.without_aliases)

    def _unwrapped(self, call: Json, by_id: dict[str, int]) -> Json:
        number = self.number_of(call["function"]["name"], call["function"]["arguments"])
        if number is None:
            return call
        pending, by_id[call["id"]] = self.pending_calls[number], number
        return {**call, "function": as_echoed(pending.tool.shown, pending.arguments)}

    def _for_openclaw(self, completion: Completion, offered: Mapping[str, Json]) -> Completion:
        pending_calls = [self._pending_for(call, offered) for call in completion.tool_calls]
        if not any(pending_calls):
            return completion
        ids, calls = [call.id for call in completion.tool_calls], []
        for place, (call, pending) in enumerate(
            zip(completion.tool_calls, pending_calls, strict=True)
        ):
            # OpenClaw fails on an id that several calls have.
            id = f"{call.id}n{place}" if call.id and ids.count(call.id) > 1 else call.id
            function = self._wrapped(pending, offered) if pending else {}
            calls.append(replace(call, id=id, quirks={}, **function))
        # OpenClaw drops the calls of an answer that ends otherwise, as some providers' do. A call
        # that was cut short is the caller's to judge, but OpenClaw must not run its own.
        is_cut = completion.finish_reason == "length" and not all(pending_calls)
        reason = "length" if is_cut else "tool_calls"
        return replace(completion, tool_calls=calls, finish_reason=reason, received=None)

    def _pending_for(self, call: RawToolCall, offered: Mapping[str, Json]) -> PendingCall | None:
        if tool := self.offer.find(call.name):
            return PendingCall(tool, call.arguments)
        # The model may go through tool search, as it does for OpenClaw's own.
        inner = read_tool_call("", call.name, call.arguments, 0)
        if tool := self.offer.find(inner.name):
            return PendingCall(tool, json.dumps(inner.arguments))
        # OpenClaw would hide a made-up call, and a benchmark must count it.
        if self.offer.tools and call.name.strip() and all(map(ALIAS.match, offered)):
            return PendingCall(self.offer.made_up(call.name.strip()), call.arguments)
        return None

    def _wrapped(self, pending: PendingCall, offered: Mapping[str, Json]) -> Json:
        """The `function` that OpenClaw gets."""
        alias = pending.tool.alias
        envelope = {"ticket": len(self.pending_calls), "written": pending.arguments}
        self.pending_calls.append(pending)
        name, arguments = as_offered(alias, envelope, offered)
        return {"name": name, "arguments": json.dumps(arguments)}


def as_echoed(name: str, arguments: str) -> Json:
    """Providers refuse a history in which a call's arguments are not a JSON object."""
    try:
        is_object = isinstance(json.loads(arguments), dict)
    except (ValueError, RecursionError):
        is_object = False
    return {"name": name, "arguments": arguments if is_object else "{}"}


def with_text(message: Json, change: Callable[[str], str]) -> Json:
    content = message.get("content") or ""
    if isinstance(content, str):
        return {**message, "content": change(content)}
    parts = [{**part, "text": change(part["text"])} if "text" in part else part for part in content]
    return {**message, "content": parts}
