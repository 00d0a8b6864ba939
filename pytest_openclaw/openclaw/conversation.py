"""A conversation in which the caller owns tools: it gets their calls, and gives their results."""

import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import replace
from operator import eq
from typing import Any

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import one_line, quoted
from pytest_openclaw.core.trajectory import read_tool_call, text_of
from pytest_openclaw.network.client_tools import (
    ClientToolBridge,
    ClientTools,
    Json,
    PendingCall,
    as_echoed,
)
from pytest_openclaw.network.completion import RawToolCall
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.openclaw.driver import Driver, DriverKind, TurnResult
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.sandbox.install import release_of

_FIRST_ABLE = "2026.6.11"

_ROLES = ("system", "developer", "user", "assistant", "tool")


def why_no_caller_tools(version: str, driver: DriverKind) -> str | None:
    if driver != "gateway":
        return "only OpenClaw's gateway takes a caller's tools, and the driver is cli"
    if release_of(version) < release_of(_FIRST_ABLE):
        return f"OpenClaw {version} cannot take a caller's tools, as {_FIRST_ABLE} and later do"
    return None


def without_own_tools(agent_config: Mapping[str, Any]) -> dict[str, Any]:
    """An agent's config, with every tool of OpenClaw's switched off."""
    return {**agent_config, "tools": {"deny": ["*"]}}


class ToolConversation:
    """A conversation with OpenClaw in which the caller runs some of the tools."""

    def __init__(self) -> None:
        self.history: list[Json] = []
        """All that was said, less system messages, up to the latest answer."""
        self._session = ""
        self._bridge = ClientToolBridge()
        self._waiting: list[PendingCall] = []
        self._in_step_with: Driver | None = None
        """The OpenClaw that knows all of `history`."""

    async def ask(
        self, driver: Driver, traffic: ModelTraffic, history: Iterable[Any], tools: Iterable[Any],
        *, tool_choice: Any = None,
    ) -> TurnResult:  # fmt: skip
        """Go on until the model replies or calls a caller's tool. `history` is given whole."""
        kind: DriverKind = "gateway" if isinstance(driver, GatewayDriver) else "cli"
        if reason := why_no_caller_tools(driver.version, kind):
            raise InputError(f"{reason[0].upper()}{reason[1:]}.")
        assert isinstance(driver, GatewayDriver)
        offer, (instructions, said) = ClientTools(tools), read_history(history)
        choice = offer.choice_for_model(tool_choice)
        if driver is not self._in_step_with or not self.continues(said):
            self._begin_after(said[:-1] if said[-1]["role"] == "user" else said, offer, driver)
        bridge = traffic.tool_bridge = self._bridge
        system = {"role": "system", "content": "\n\n".join([*instructions, bridge.mark])}
        request = {"messages": [system, self._new_message(said)]}
        if for_openclaw := bridge.begin(offer, choice):
            request["tools"] = for_openclaw
        self._in_step_with = None  # Should this be cut short, nobody knows what OpenClaw has.
        outcome = self._unwrapped(await driver.complete(self._session, request))
        answer = [as_message(outcome)] if outcome.calls or outcome.reply.strip() else []
        self._in_step_with, self.history = driver, [*said, *answer]
        return outcome

    def continues(self, said: list[Json]) -> bool:
        """Whether this, from `read_history`, is the conversation with the next thing said."""
        known = len(self.history)
        if not (known and say_the_same(said[:known], self.history)):
            return False
        new, results = [message["role"] for message in said[known:]], ["tool"] * len(self._waiting)
        return bool(new) and new in (results, [*results, "user"])

    def _begin_after(self, earlier: list[Json], offer: ClientTools, driver: GatewayDriver) -> None:
        self._session = f"agent:{driver.default_agent}:{uuid.uuid4().hex[:12]}"
        self._bridge = ClientToolBridge(earlier=[_for_model(message, offer) for message in earlier])
        self.history, self._waiting = earlier, []

    def _new_message(self, said: list[Json]) -> Json:
        """The one message that OpenClaw gets."""
        results = list(zip(self._waiting, said[len(self.history) :], strict=False))
        for pending, message in results:
            pending.result = message["content"]
        if said[-1]["role"] == "user":
            return said[-1]
        # The model never sees this one, but OpenClaw summarises a long conversation from it.
        lines = [f"{pending.tool.shown} returned: {pending.result}" for pending, _ in results]
        return {"role": "user", "content": "\n".join([self._bridge.mark, *lines])}

    def _unwrapped(self, outcome: TurnResult) -> TurnResult:
        bridge = self._bridge
        numbers = [bridge.number_of(call.name, call.arguments) for call in outcome.calls]
        pending_calls = {
            number: bridge.pending_calls[number] for number in numbers if number is not None
        }
        self._waiting = [pending_calls[number] for number in sorted(pending_calls)]
        calls = tuple(
            RawToolCall(
                f"call_{uuid.uuid4().hex[:12]}", pending.tool.name, pending.arguments or "{}"
            )
            for pending in self._waiting
        )
        # The endpoint joins all that the model said on the way, and our pause.
        last = bridge.last_text.strip()
        is_last = calls or (last and outcome.reply.endswith(last))
        return replace(outcome, reply=last if is_last else outcome.reply, calls=calls)


def _for_model(message: Json, offer: ClientTools) -> Json:
    def shown(function: Json) -> Json:
        return as_echoed(offer.shown(function["name"]), function["arguments"])

    calls = [
        {**call, "function": shown(call["function"])} for call in message.get("tool_calls", [])
    ]
    return {**message, "tool_calls": calls} if calls else message


def read_history(history: Iterable[Any]) -> tuple[list[str], list[Json]]:
    """Split OpenAI-style messages into instructions and the rest, with results in call order."""
    instructions: list[str] = []
    said: list[Json] = []
    waiting: list[Json] = []
    for number, message in enumerate(history, start=1):
        if not isinstance(message, Mapping) or (role := message.get("role")) not in _ROLES:
            roles, found = ", ".join(_ROLES), one_line(repr(message), 200)
            raise InputError(f"Message {number} needs a role ({roles}), and is {found}.")
        content = message.get("content")
        if role in ("system", "developer"):
            instructions.append(text_of(content))
        elif role == "tool":
            _take(waiting, message, number)["content"] = _result_text(content)
        elif waiting:
            break
        elif role == "user":
            if not text_of(content).strip():
                raise InputError(f"Message {number}, the user's, has no text.")
            said.append({"role": role, "content": content})
        elif given := message.get("tool_calls"):
            calls = [_call(call, number, place) for place, call in enumerate(given)]
            waiting = [{"role": "tool", "tool_call_id": call["id"]} for call in calls]
            said += [{"role": role, "content": text_of(content) or None, "tool_calls": calls}]
            said += waiting
        elif text_of(content).strip():
            said.append({"role": role, "content": text_of(content)})
    if waiting:
        raise InputError(f"No tool message answers the call {quoted(waiting[0]['tool_call_id'])}.")
    if not said or said[-1]["role"] == "assistant":
        raise InputError("The history must end with the user's message or a tool's result.")
    return instructions, said


def as_message(outcome: TurnResult) -> Json:
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in outcome.calls
    ]
    message: Json = {"role": "assistant", "content": outcome.reply}
    return {**message, "tool_calls": calls} if calls else message


def say_the_same(some: list[Json], others: list[Json]) -> bool:
    return len(some) == len(others) and all(map(eq, map(_gist, some), map(_gist, others)))


def _gist(message: Json) -> Any:
    """Without what callers change as they keep it: ids, spacing, and the text beside calls."""
    functions = [call["function"] for call in message.get("tool_calls") or []]
    calls = [read_tool_call("", f["name"], f["arguments"], 0) for f in functions]
    content = message["content"]
    return message["role"], calls or (content.strip() if isinstance(content, str) else content)


def _call(call: Any, number: int, place: int) -> Json:
    function = call.get("function", call) if isinstance(call, Mapping) else None
    if not (isinstance(function, Mapping) and isinstance(function.get("name"), str)):
        raise InputError(f"A call in message {number} has no name: {one_line(repr(call), 200)}.")
    arguments = function.get("arguments") or {}
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, default=str)
    return {
        "id": str(call.get("id") or f"call_{number}_{place}"),
        "type": "function",
        "function": {"name": function["name"], "arguments": written},
    }


def _take(waiting: list[Json], message: Mapping[str, Any], number: int) -> Json:
    """A result that names no call is for the first that has none."""
    named = message.get("tool_call_id")
    for place, result in enumerate(waiting):
        if not named or result["tool_call_id"] == str(named):
            return waiting.pop(place)
    raise InputError(f"Message {number} is a result, but no such call is waiting for one.")


def _result_text(content: Any) -> str:
    is_parts = isinstance(content, list) and all(
        isinstance(part, dict) and part.get("type") == "text" for part in content
    )
    if content is None or isinstance(content, str) or (content and is_parts):
        return text_of(content)
    return json.dumps(content, ensure_ascii=False, default=str)
