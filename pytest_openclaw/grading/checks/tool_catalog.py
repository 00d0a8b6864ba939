"""Which tools an agent can call, and which of its calls failed.

`openclaw_tools.json` has the arguments of the tools that the tested versions of OpenClaw offer.
"""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from pytest_openclaw.relay.trajectory import ToolCall, text_of
from pytest_openclaw.text import first_few, parse_json, suggestion

_ALIASES = {"bash": "exec", "apply-patch": "apply_patch", "cron": "automations"}
"""Other names by which OpenClaw runs a tool."""
_OTHER_AGENTS_NAMES = {"bash": "exec", "shell": "exec", "read_file": "read", "write_file": "write"}
# Offered only with a key, a setting, a paired device or a model that takes images.
_OPTIONAL = (
    *("code_execution", "computer", "dismiss_task", "heartbeat_respond", "image"),
    *("image_generate", "music_generate", "pdf", "screen", "show_widget", "suggest_task"),
    *("tavily_extract", "tavily_search", "firecrawl_scrape", "firecrawl_search", "x_search"),
    *("tool_search_code", "update_plan", "video_generate", "view_image", "wait"),
)
# Their results are the text of a file or a command, which may itself speak of an error.
_RETURN_ANY_TEXT = ("read", "exec", "process")
_REFUSAL = re.compile(
    r'Validation failed for tool "|Tool \S+ not found\Z|\[openclaw\] missing tool result'
)
_FAILURES_IN_TEXT = {
    "exec": re.compile(
        r'\Aworkdir ".*command was not executed|\AApproval required'
        r"|^Command timed out after [\d.]+ seconds\.",
        re.MULTILINE,
    ),
    "process": re.compile(r"\ANo (active )?session found for "),
}
_FROM_OUTSIDE = re.compile(
    r"(?:SECURITY NOTICE:[^<]*+|\s*+)<<<EXTERNAL_UNTRUSTED(?>.*?\n---\n)(.*)\n<<<END_[^\n]*\s*",
    re.DOTALL,
)
"""OpenClaw's frame around what comes from the web or an MCP server."""
_FAILED_STATUSES = ("error", "forbidden", "blocked", "approval-unavailable")


@cache
def _built_in() -> dict[str, dict[str, str]]:
    return dict(json.loads(Path(__file__).with_name("openclaw_tools.json").read_text()))


def is_call_of(pattern: str, called: str, case_tools: Collection[str]) -> bool:
    """OpenClaw also runs a tool whose name is in another case, has a prefix or is an alias."""
    names = {called.lower()}
    if called not in case_tools:
        bare = re.split("[./]", re.split("[\"'<]", called.lower())[0])[-1].strip()
        if (real := _ALIASES.get(bare, bare)) in _built_in() or "__" in real:
            names |= {real, "cron"} if real == "automations" else {real}
    choices = pattern.lower().split("|")
    return any(fnmatchcase(name, choice.strip()) for name in names for choice in choices)


def has_failed(call: ToolCall, case_tools: Collection[str]) -> bool:
    """Whether it gave an error or no result. A command's non-zero exit is no error."""
    if call.result is None:
        return True
    if call.name in case_tools:
        return _reports_error(call.result)
    text = outside[1] if (outside := _FROM_OUTSIDE.fullmatch(call.result)) else call.result
    data = _as_object(text)
    if data.keys() == {"status", "tool", "error"} or _REFUSAL.match(text):
        return True
    details = None
    if data.keys() == {"tool", "result"} and isinstance(data["result"], dict):  # From `tool_call`.
        text, details = text_of(data["result"].get("content")), data["result"].get("details")
    for name in _RETURN_ANY_TEXT:
        if is_call_of(name, call.name, ()):
            return name in _FAILURES_IN_TEXT and bool(_FAILURES_IN_TEXT[name].search(text))
    return _reports_error(text) or _is_error(details)


def _reports_error(text: str) -> bool:
    return text.startswith(("Error: ", "MCP error")) or _is_error(_as_object(text))


def _is_error(data: Any) -> bool:
    return isinstance(data, dict) and (
        bool(data.get("error")) or data.get("ok") is False or data.get("status") in _FAILED_STATUSES
    )


def _as_object(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if text.startswith("{"):
            return dict(parse_json(text))
    return {}


@dataclass(frozen=True)
class ToolCatalog:
    """OpenClaw's own tools, whether or not they are denied, and those known to be beside them."""

    offered: Mapping[str, Sequence[str] | None] = field(default_factory=dict)
    """Each tool's arguments, or None where they are not known."""
    case_tools: Collection[str] = ()
    config: Mapping[str, Any] = field(default_factory=dict)
    is_complete: bool = False
    """False while there may be other tools, such as a plugin's."""

    def unknown_name(self, choice: str) -> str | None:
        if self._named(choice) or any(fnmatchcase(name, choice.lower()) for name in _OPTIONAL):
            return None
        if meant := _OTHER_AGENTS_NAMES.get(choice.lower()):
            return f"there is no tool named {choice}. OpenClaw's name for it is {meant}."
        if not self.is_complete or self._may_be_configured(choice.lower()):
            return None
        return f"there is no tool named {choice}.{suggestion(choice, self._tools)}"

    def unknown_argument(self, pattern: str, argument: str, value: str | None) -> str | None:
        """`value` is what the argument must equal, if anything."""
        if not all(map(self._named, pattern.split("|"))):
            return None
        tools = self._named(pattern)
        if any(arguments is None for arguments in tools.values()):
            return None
        known = sorted({name for arguments in tools.values() for name in arguments or ()})
        if argument not in known:
            hint = suggestion(argument, known)
            if self.is_complete or (hint and "*" not in pattern):
                hint = hint or f" Its arguments are: {first_few(known) or 'none'}."
                return f"{pattern} has no argument {argument}.{hint}"
        elif argument == "action" and value and self.is_complete and len(tools) == 1:
            [name] = tools
            actions = _built_in().get(_ALIASES.get(name, name), {}).get("actions", "").split()
            if actions and value not in actions and name not in self.case_tools:
                return f"{pattern} has no action {value}. Its actions are: {', '.join(actions)}."
        return None

    @property
    def hides_calls(self) -> bool:
        """Whether the model calls tools from a script, where the calls cannot be seen."""
        tools = _block(self.config, "tools")
        search, code_mode = tools.get("toolSearch"), tools.get("codeMode")
        if isinstance(search, Mapping):
            search = search.get("enabled", True) and search.get("mode", "code") == "code"
        if isinstance(code_mode, Mapping):
            code_mode = code_mode.get("enabled")
        return search is True or code_mode is True

    @property
    def _tools(self) -> dict[str, Sequence[str] | None]:
        tools: dict[str, Sequence[str] | None] = {
            name: tool["arguments"].split() for name, tool in _built_in().items()
        }
        for name, arguments in self.offered.items():
            if arguments is not None or name not in tools or name in self.case_tools:
                tools[name] = arguments
        return tools

    def _named(self, pattern: str) -> dict[str, Sequence[str] | None]:
        tools = self._tools.items()
        return {name: one for name, one in tools if is_call_of(pattern, name, self.case_tools)}

    def _may_be_configured(self, choice: str) -> bool:
        """Whether it may be a plugin's or an MCP server's tool that is denied or was not listed."""
        policy = json.dumps(_block(self.config, "tools")).lower()
        for entry in re.findall(r'"([^"*]+\*?)"', policy):
            if fnmatchcase(choice, entry) or fnmatchcase(entry, choice):
                return True
        hides_some = re.search(r'"(allow"|profile"|group:|\*")', policy)
        if hides_some and has_plugins(self.config):
            return True
        literal = re.split(r"[*?[]", choice)[0]
        for name, server in _block(_block(self.config, "mcp"), "servers").items():
            prefix = re.sub(r"[^a-z0-9_-]", "-", name.lower())
            prefix = (prefix if prefix[:1].isalpha() else f"mcp-{prefix}")[:30] + "__"
            fits = literal.startswith(prefix) or (literal != choice and prefix.startswith(literal))
            is_listed = any(tool.lower().startswith(prefix) for tool in self.offered)
            if fits and (hides_some or _block(server, "toolFilter") or not is_listed):
                return True
        return False


def has_plugins(config: Mapping[str, Any]) -> bool:
    """Every trial's config has an entry for memory-core."""
    plugins = _block(config, "plugins")
    return bool({*plugins, *_block(plugins, "entries")} - {"entries", "memory-core"})


def _block(holder: Any, key: str) -> Mapping[str, Any]:
    found = holder.get(key) if isinstance(holder, Mapping) else None
    return found if isinstance(found, Mapping) else {}
