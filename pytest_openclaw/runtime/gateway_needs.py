"""What only a gateway can do, or only its chat. Elsewhere every model would score 0 on it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_openclaw.cases.model import Case
from pytest_openclaw.errors import NotRun
from pytest_openclaw.grading.checks.cron import CronCheck
from pytest_openclaw.grading.checks.tools import ToolCalled, ToolCount, ToolOrder
from pytest_openclaw.runtime.conversation import why_no_caller_tools
from pytest_openclaw.runtime.driver import DriverKind

_TOOLS = frozenset(
    {
        *("automations", "browser", "canvas", "cron", "gateway", "nodes", "subagents"),
        *("sessions_history", "sessions_list", "sessions_send", "sessions_spawn"),
    }
)
# Not every word after a slash: a message may also begin with a path or a skill's name.
_CHAT_COMMAND = re.compile(
    r"\s*(/(new|reset|compact|stop|status|help|commands|context|model|think|reasoning|verbose"
    r"|usage|skill|subagents|elevated|exec))(?![^\s:])",
    re.IGNORECASE,
)


def check_case_needs_no_gateway(case: Case, fragment: Mapping[str, Any]) -> None:
    if case.browser:
        raise _needs_gateway("the browser")
    for choices in _wanted_tools(case):
        if {name.strip().lower() for name in choices.split("|")} <= _TOOLS:
            raise _needs_gateway(f"the tool {choices}")
    for turn in case.turns:
        check_message_needs_no_gateway(turn.prompt)
    if case.director and case.director.needs_openclaw:
        raise _needs_gateway("its hooks and jobs")
    if _has_hooks(fragment):
        raise _needs_gateway("the agent's hooks")


def check_message_needs_no_gateway(message: str) -> None:
    if command := _CHAT_COMMAND.match(message):
        raise _needs_gateway(f"the chat command {command[1]}")


def check_case_can_have_tools(case: Case, version: str, driver: DriverKind) -> None:
    """Its turns go in by HTTP, where a command would reach the model as plain text."""
    reason = why_no_caller_tools(version, driver)
    if case.director:
        reason = "they cannot be combined with hooks, jobs or scripts under test"
    for turn in case.turns:
        if command := _CHAT_COMMAND.match(turn.prompt):
            reason = f"the chat command {command[1]} cannot be used with them"
    if reason:
        raise NotRun(f"it has tools of its own: {reason}")


def _has_hooks(fragment: Mapping[str, Any]) -> bool:
    """Without the master switch, naming a hook or a folder of them turns them on."""
    internal = _block(fragment.get("hooks"), "internal")
    if "enabled" in internal:
        return bool(internal["enabled"])
    entries = _block(internal, "entries")
    is_named = any(_block(entries, name).get("enabled") is not False for name in entries)
    return is_named or bool(_block(internal, "load").get("extraDirs"))


def _block(holder: Any, key: str) -> Mapping[str, Any]:
    found = holder.get(key) if isinstance(holder, Mapping) else None
    return found if isinstance(found, Mapping) else {}


def _wanted_tools(case: Case) -> Iterator[str]:
    yield from (move.tool for move in case.reference)
    for check in case.checks:
        if isinstance(check, ToolCalled):
            yield check.tool_called
        elif isinstance(check, ToolCount) and check.min:
            yield check.tool_count
        elif isinstance(check, CronCheck):
            yield "cron"
        elif isinstance(check, ToolOrder):
            yield from check.tool_order


def _needs_gateway(what: str) -> NotRun:
    return NotRun(f"it needs {what}, which --openclaw-driver=cli cannot give without a gateway")
