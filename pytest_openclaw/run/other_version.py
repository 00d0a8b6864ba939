"""Replaying a recording on another version of OpenClaw, which offers and words its tools otherwise.

A live model would call a tool in the way that it is offered, and would read past a new field in a
result. So neither is a departure from the recording.
"""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_openclaw.core.code_mode import as_offered, is_code_mode
from pytest_openclaw.core.text import parse_json
from pytest_openclaw.core.trajectory import WRAPPER, ToolCall, Trajectory, read_tool_call
from pytest_openclaw.grading.checks.tools import exit_code, has_failed, own_result
from pytest_openclaw.network.completion import RawToolCall
from pytest_openclaw.network.protocols.base import ModelRequest
from pytest_openclaw.network.script import offered_name

WORKED = "no error"
"""What was expected of a call that fails only on the other version."""
LOOK_UPS = ("tool_search", "tool_describe")
"""Their results describe OpenClaw's own tools, and older versions need none."""
_NO_OUTPUT = "(no output)"
_TELLING_KEYS = ("error", "disabled", "truncated", "unavailable")


def as_offered_here(call: RawToolCall, request: ModelRequest) -> RawToolCall:
    """Under this version's name for the tool, and directly or wrapped as this version wants it."""
    meant = read_tool_call(call.id, call.name, call.arguments, 0)
    name, offered = offered_name(meant.name, request), request.offered
    is_shell_in_a_cell = is_code_mode(offered) and "command" in meant.arguments
    is_unwrapped = call.name == WRAPPER and name in offered
    if call.name in offered and name == meant.name and not (is_shell_in_a_cell or is_unwrapped):
        return call
    name, arguments = as_offered(name, meant.arguments, offered)
    return replace(call, name=name, arguments=json.dumps(arguments))


def went_wrong(tool: str, result: str) -> bool:
    call = ToolCall(name=tool, result=result)
    return has_failed(call, Trajectory()) or bool(tool == "exec" and exit_code(call))


def in_common_terms(tool: str, older: str, newer: str) -> tuple[str, str]:
    """Two versions' results, less their wrappers and the fields that only the newer one gives."""
    if all(has_failed(ToolCall(name=tool, result=one), Trajectory()) for one in (older, newer)):
        return "", ""
    if tool in ("read", "exec", "process"):  # Their JSON is the owner's, and not OpenClaw's.
        return older.removeprefix(_NO_OUTPUT), newer.removeprefix(_NO_OUTPUT)
    older, newer = own_result(older)[0], own_result(newer)[0]
    with suppress(ValueError):
        before = parse_json(older)
        after = _without_new_fields(before, parse_json(newer))
        return _written(tool, before), _written(tool, after)
    return older, newer


def _without_new_fields(older: Any, newer: Any) -> Any:
    if isinstance(older, dict) and isinstance(newer, dict):
        return {
            key: _without_new_fields(older.get(key), value)
            for key, value in newer.items()
            if key in older or (key in _TELLING_KEYS and value)
        }
    if isinstance(older, list) and isinstance(newer, list) and len(older) == len(newer):
        return list(map(_without_new_fields, older, newer))
    return newer


def _written(tool: str, data: Any) -> str:
    if tool == "memory_get" and isinstance(data, dict) and isinstance(data.get("text"), str):
        # Older versions take a file's last line end for the start of one more line.
        data = data | {"text": data["text"].removesuffix("\n"), "lines": None}
    return json.dumps(data, indent=2, sort_keys=True, ensure_ascii=False)
