"""Tools that the caller runs, and presenting them to the model like any other tool."""

import json
import re
import secrets
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import digest, one_line, quoted
from pytest_openclaw.core.trajectory import WRAPPER, read_tool_call, text_of
from pytest_openclaw.network.completion import Completion, RawToolCall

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
        self, request: Json, model: Callable[[Json], Awaitable[Completion]]
    ) -> Completion:
        system, *said = request["messages"]
        if self.mark not in text_of(system.get("content")):
            return await model(request)  # A sub-agent's, or one for a summary.
        said = list(self._restored(said))
        if any(message["role"] == "tool" and message["content"] is None for message in said):
            # OpenClaw goes on after a batch that had its own tools too. The model must not yet.
            pause = Completion()
            message = {"role": "assistant", "content": self.mark}
            pause.add({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})
            return pause
        messages = [_with_text(system, self._tidied), *self.earlier, *said]
        completion = await model(self._with_tools({**request, "messages": messages}))
        self.last_text = completion.text
        offered = {tool["function"]["name"] for tool in request.get("tools") or []}
        return self._for_openclaw(completion, offered)

    def number_of(self, name: str, arguments: str) -> int | None:
        """Of a call as OpenClaw has it."""
        call = read_tool_call("", name, arguments, 0)
        number = call.arguments.get("ticket")
        is_ours = ALIAS.fullmatch(call.name) and isinstance(number, int)
        return number if is_ours and number in range(len(self.pending_calls)) else None

    def _tidied(self, system_prompt: str) -> str:
        """With no instructions from the caller, the mark has a heading to itself."""
        unmarked = re.sub(rf"(\n## .*\n|\n*){re.escape(self.mark)}", "", system_prompt)
        return self.offer.without_aliases(unmarked)

    def _with_tools(self, request: Json) -> Json:
        """A caller's tool takes the place of OpenClaw's of the same name."""
        given = {tool["function"]["name"]: tool for tool in request.pop("tools", None) or []}
        own = [t for name, t in given.items() if not (ALIAS.match(name) or self.offer.find(name))]
        if tools := [*own, *(tool.for_model() for tool in self.offer.tools)]:
            choice = {"tool_choice": self._tool_choice} if self._tool_choice else {}
            return {**request, "tools": tools, **choice}
        request.pop("tool_choice", None)
        return request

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
        return _with_text(message, self.offer.without_aliases)

    def _unwrapped(self, call: Json, by_id: dict[str, int]) -> Json:
        number = self.number_of(call["function"]["name"], call["function"]["arguments"])
        if number is None:
            return call
        pending, by_id[call["id"]] = self.pending_calls[number], number
        return {**call, "function": as_echoed(pending.tool.shown, pending.arguments)}

    def _for_openclaw(self, completion: Completion, offered: set[str]) -> Completion:
        pending_calls = [self._pending_for(call, offered) for call in completion.tool_calls]
        functions = [
            self._wrapped(pending, offered)
            if pending
            else {"name": c.name, "arguments": c.arguments}
            for c, pending in zip(completion.tool_calls, pending_calls, strict=True)
        ]
        changed = with_calls(completion, functions)
        # A call that was cut short is the caller's to judge, but OpenClaw must not run its own.
        if any(pending_calls) and (all(pending_calls) or completion.finish_reason != "length"):
            end_in_calls(changed)
        return changed

    def _pending_for(self, call: RawToolCall, offered: set[str]) -> PendingCall | None:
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

    def _wrapped(self, pending: PendingCall, offered: set[str]) -> Json:
        """The `function` that OpenClaw gets."""
        alias = pending.tool.alias
        envelope = {"ticket": len(self.pending_calls), "written": pending.arguments}
        self.pending_calls.append(pending)
        if alias not in offered and WRAPPER in offered:
            return {"name": WRAPPER, "arguments": json.dumps({"id": alias, "args": envelope})}
        return {"name": alias, "arguments": json.dumps(envelope)}


def as_echoed(name: str, arguments: str) -> Json:
    """Providers refuse a history in which a call's arguments are not a JSON object."""
    try:
        is_object = isinstance(json.loads(arguments), dict)
    except (ValueError, RecursionError):
        is_object = False
    return {"name": name, "arguments": arguments if is_object else "{}"}


def _with_text(message: Json, change: Callable[[str], str]) -> Json:
    content = message.get("content") or ""
    if isinstance(content, str):
        return {**message, "content": change(content)}
    parts = [{**part, "text": change(part["text"])} if "text" in part else part for part in content]
    return {**message, "content": parts}


def with_calls(completion: Completion, functions: list[Json]) -> Completion:
    """Ids and fields that we know nothing about stay, since some sign the model's reasoning.

    But OpenClaw fails on an id that several calls have.
    """
    changed, counting = Completion(), Completion()
    ids = [call.id for call in completion.tool_calls if call.id]
    for chunk in deepcopy(completion.chunks):
        delta = (chunk.get("choices") or [{}])[0].get("delta") or {}
        for part in delta.get("tool_calls") or []:
            before = len(counting.tool_calls)
            counting.add({"choices": [{"delta": {"tool_calls": [dict(part)]}}]})
            is_first = len(counting.tool_calls) > before
            part["function"] = functions[before] if is_first else {"arguments": ""}
            if ids.count(part.get("id")) > 1:
                shared = part.pop("id")
                part |= {"id": f"{shared}n{before}"} if is_first else {}
        changed.add(chunk)
    return changed


def end_in_calls(completion: Completion) -> None:
    """OpenClaw drops the calls of an answer that ends otherwise, as some providers' do."""
    if completion.finish_reason != "tool_calls":
        for chunk in completion.chunks:
            for choice in chunk.get("choices") or []:
                choice["finish_reason"] = None
        completion.add({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]})
