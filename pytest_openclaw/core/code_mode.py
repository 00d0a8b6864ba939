"""OpenClaw's Code Mode, in which the model's `exec` runs JavaScript that calls the other tools.

A trajectory names such a call `code_cell`, so that `exec` always means a shell command. The calls
that the cell makes follow it, as OpenClaw reports them.
"""

import glob
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from itertools import filterfalse
from typing import Any

from pytest_openclaw.core.text import block, map_strings, parse_json
from pytest_openclaw.core.trajectory import WRAPPER, ToolCall, Trajectory, text_of

CELL = "code_cell"

_ONE_CALL = re.compile(r"return await (\w+)\((\{.*\})\);")
_SESSION = re.compile(r"^Runtime: .*?\| session=(\S+)", re.MULTILINE)
_COUNTER = re.compile(r'"counterScope": ?"([^"]*)"[^{}]*?"callCount": ?(\d+)')
_SKILLS = re.compile(r"\bskills\s*\.\s*(read|list)\b")
_WAITING = re.compile(r'"status": ?"waiting"')
_MASK = re.compile(r"\*\*\*|…")
_STRING = re.compile(
    r"""(?s)"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`""",
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*|.)", re.DOTALL)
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
    """Those whose own result counts calls of which OpenClaw reported none."""
    seen = {call.cell for call in trajectory.tool_calls}
    counts: dict[str, int] = {}
    for call in trajectory.tool_calls:
        if call.name in (CELL, "wait") and (found := _COUNTER.findall(call.result or "")):
            scope, count = found[-1]
            if int(count) > counts.get(scope, 0) and call.name == CELL and call.id not in seen:
                yield call
            counts[scope] = int(count)


def cells_to_look_up(trajectory: Trajectory) -> list[ToolCall]:
    """Those of the latest turn that may have made calls which it does not show."""
    unseen = [id(cell) for cell in cells_with_unseen_calls(trajectory)]
    return [
        call
        for call in trajectory.tool_calls
        if (call.name, call.turn) == (CELL, len(trajectory.turns))
        and (call.result is None or id(call) in unseen or _WAITING.search(call.result))
    ]


def without_cells(trajectory: Trajectory, kept: Collection[str] = ()) -> Trajectory:
    """As if the model had called each tool itself, so that counts mean the same in either mode.

    A cell that made no call stays, and so do all calls whose names are in `kept`.
    """
    cells = {call.cell for call in trajectory.tool_calls}

    def only_wraps(call: ToolCall) -> bool:
        is_wait = call.name == "wait" and CELL in trajectory.tools
        return call.name not in kept and (is_wait or (call.name == CELL and call.id in cells))

    replies = [
        reply.model_copy(update={"tool_calls": list(filterfalse(only_wraps, reply.tool_calls))})
        for reply in trajectory.calls
    ]
    return trajectory.model_copy(update={"calls": replies})


def note_tool_event(trajectory: Trajectory, event: Mapping[str, Any]) -> None:
    """Take the gateway's word that a call has begun or ended. Only those of cells are kept."""
    id, parent = str(event.get("toolCallId")), str(event.get("parentToolCallId") or "")
    if parent and event.get("phase") == "result":
        for call in trajectory.tool_calls:
            if call.cell is not None and call.id == id:
                _set_result(call, event)
    elif parent and event.get("phase") == "start":
        cells = {call.id: call for call in trajectory.tool_calls if call.name == CELL}
        # Where the provider gives no ids, OpenClaw makes its own, which we learn only later.
        # Any other parent is a call of tool search, and the model's own call is known.
        if cell := cells.get(parent.partition("|")[0]) or cells.get(""):
            _add_to_cell(trajectory, cell, event, event.get("name"), event.get("args"))


def note_stored_calls(
    trajectory: Trajectory, cell: ToolCall, stored: Sequence[Mapping[str, Any]]
) -> None:
    """Take a cell's calls from a transcript. Unless it has all their arguments, none is seen."""
    if all(isinstance(one["input"], dict) for one in stored):
        for one in stored:
            _set_result(_add_to_cell(trajectory, cell, one, one["toolName"], one["input"]), one)


def _add_to_cell(
    trajectory: Trajectory, cell: ToolCall, report: Mapping[str, Any], name: Any, arguments: Any
) -> ToolCall:
    """A call can be reported twice."""
    calls = next(r.tool_calls for r in trajectory.calls if any(c is cell for c in r.tool_calls))
    id, cell.id = str(report.get("toolCallId")), cell.id or str(report["parentToolCallId"])
    if not (call := next((one for one in calls if one.id == id), None)):
        given = arguments if isinstance(arguments, dict) else {}
        given = map_strings(given, partial(_unmasked, str(cell.arguments.get("code"))))
        call = ToolCall(id=id, name=str(name), arguments=given, turn=cell.turn, cell=cell.id)
        calls.append(call)
        trajectory.tools.setdefault(call.name, None)
    return call


def _set_result(call: ToolCall, report: Mapping[str, Any]) -> None:
    if call.result is not None:
        return
    result, details = report.get("result"), block(report, "result", "details")
    call.result = text_of(result.get("content") if isinstance(result, dict) else result)
    call.is_error = bool(report.get("isError"))
    if call.is_error and details.get("status") == "error":
        # As a direct call gets it. The bare message could be the text of a file or a command.
        failure = {"status": "error", "tool": call.name, "error": call.result}
        call.result = json.dumps(failure, ensure_ascii=False, indent=2)


def _unmasked(code: str, text: str) -> str:
    """OpenClaw masks what looks like a secret in an argument, but the cell may spell it out."""
    if len(pieces := _MASK.split(text)) == 1 or not any(pieces):
        return text
    pattern = "?*".join(map(glob.escape, pieces))
    strings = {_ESCAPE.sub(_unescaped, found[1:-1]) for found in _STRING.findall(code)}
    fitting = [one for one in strings if fnmatchcase(one, pattern)]
    return fitting[0] if len(fitting) == 1 else text


def _unescaped(found: re.Match[str]) -> str:
    if found[1].startswith("u") and found[1][1:]:  # One escape, or the two of a surrogate pair.
        return str(parse_json(f'"{found[0]}"'))
    return {"n": "\n", "r": "\r", "t": "\t"}.get(found[1], found[1])
