"""OpenClaw's Code Mode, in which the model's `exec` runs JavaScript that calls the other tools.

A trajectory names such a call `code_cell`, so that `exec` always means a shell command. The calls
that the cell makes follow it, as the gateway reports them.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pytest_openclaw.core.text import parse_json
from pytest_openclaw.core.trajectory import WRAPPER, ToolCall, Trajectory, text_of

CELL = "code_cell"

_ONE_CALL = re.compile(r"return await (\w+)\((\{.*\})\);")
_SESSION = re.compile(r"^Runtime: .*?\| session=(\S+)", re.MULTILINE)
_COUNTER = re.compile(r'"counterScope": ?"([^"]*)"[^{}]*?"callCount": ?(\d+)')
_SKILLS = re.compile(r"\bskills\s*\.\s*(read|list)\b")
_Functions = Mapping[str, Mapping[str, Any]]


def is_code_mode(offered: _Functions) -> bool:
    takes = (offered.get("exec", {}).get("parameters") or {}).get("properties") or ()
    return "wait" in offered and "code" in takes


def session_of(*texts: str) -> str:
    """The session that a request is from, given its system prompt and its first user message."""
    return next((found[-1] for text in texts if (found := _SESSION.findall(text))), "")


def names_in_trajectory(offered: _Functions, own_names: Mapping[str, str]) -> dict[str, str]:
    """For each tool that a trajectory has by another name than the model."""
    return {**own_names, **({"exec": CELL} if is_code_mode(offered) else {})}


def as_offered(name: str, arguments: Any, offered: _Functions) -> tuple[str, Any]:
    """A call as the model must make it: directly, in a cell or through tool search."""
    if is_code_mode(offered) and (name == "exec" or name not in offered):
        server, is_mcp, tool = name.partition("__")
        path = ["MCP", server, tool] if is_mcp else [name]
        function = ".".join(re.sub(r"\W", "_", part) for part in path)
        return "exec", {"code": f"return await {function}({json.dumps(arguments)});"}
    if name not in offered and WRAPPER in offered:
        return WRAPPER, {"id": name, "args": arguments}
    return name, arguments


def call_in_cell(call: ToolCall) -> ToolCall:
    """The one call in a cell that `as_offered` wrote, or else the call itself."""
    if call.name == "exec" and (found := _ONE_CALL.fullmatch(str(call.arguments.get("code")))):
        with suppress(ValueError):
            return ToolCall(name=found[1], arguments=parse_json(found[2]))
    return call


def reads_skills(call: ToolCall) -> bool:
    """Whether it is a cell that uses the `skills` global, which calls no tool."""
    return call.name == CELL and bool(_SKILLS.search(str(call.arguments.get("code"))))


def cells_with_unseen_calls(trajectory: Trajectory) -> Iterator[ToolCall]:
    """Those whose own result counts calls of which the gateway reported none."""
    seen = {call.cell for call in trajectory.tool_calls}
    counts: dict[str, int] = {}
    for call in trajectory.tool_calls:
        if call.name in (CELL, "wait") and (found := _COUNTER.findall(call.result or "")):
            scope, count = found[-1]
            if int(count) > counts.get(scope, 0) and call.name == CELL and call.id not in seen:
                yield call
            counts[scope] = int(count)


def note_tool_event(trajectory: Trajectory, event: Mapping[str, Any]) -> None:
    """Take the gateway's word that a call has begun or ended. Only those of cells are kept."""
    id, parent = str(event.get("toolCallId")), str(event.get("parentToolCallId") or "")
    if not parent:
        return
    if event.get("phase") == "result":
        for call in trajectory.tool_calls:
            if call.cell is not None and call.id == id and call.result is None:
                result = event.get("result")
                content = result.get("content") if isinstance(result, dict) else result
                call.result, call.is_error = text_of(content), bool(event.get("isError"))
    elif event.get("phase") == "start":
        _add_to_cell(trajectory, id, parent, event)


def _add_to_cell(trajectory: Trajectory, id: str, parent: str, event: Mapping[str, Any]) -> None:
    cells = [
        (reply, call)
        for reply in reversed(trajectory.calls)
        for call in reply.tool_calls
        if call.name == CELL
    ]
    if not cells or any(c.id == id and c.result is None for c in trajectory.tool_calls):
        return
    ids = {cell.id for _, cell in cells}
    if parent.partition("|")[0] not in ids and "" not in ids:
        return  # It came through tool search, and the model's own call is known.
    # Where the provider gives no ids, OpenClaw makes its own, which we learn only later.
    by_id = {cell.id: (reply, cell) for reply, cell in reversed(cells)}
    reply, cell = by_id.get(parent.partition("|")[0]) or by_id[""]
    cell.id = cell.id or parent
    arguments = event["args"] if isinstance(event.get("args"), dict) else {}
    name = str(event.get("name"))
    made = ToolCall(id=id, name=name, arguments=arguments, turn=cell.turn, cell=cell.id)
    reply.tool_calls.append(made)
    trajectory.tools.setdefault(name, None)
