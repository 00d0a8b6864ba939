"""A caller's messages in OpenAI's shape: reading them, and telling whether two say the same."""

import json
from collections.abc import Iterable, Mapping
from operator import eq
from typing import Any

from pytest_openclaw.errors import InputError
from pytest_openclaw.relay.offer import Json
from pytest_openclaw.relay.trajectory import read_tool_call, text_of
from pytest_openclaw.runtime.driver import Outcome
from pytest_openclaw.text import one_line, quoted

_ROLES = ("system", "developer", "user", "assistant", "tool")


def read_history(history: Iterable[Any]) -> tuple[list[str], list[Json]]:
    """Its instructions, and the rest. In that, each call is followed by its result, in order."""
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


def as_message(outcome: Outcome) -> Json:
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
