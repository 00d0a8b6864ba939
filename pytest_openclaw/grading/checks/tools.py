"""Checks on the tools that the model called, and what is known of OpenClaw's tools.

A guard counts every call that the model made. A check earns only from calls that succeeded.
"""

import json
import posixpath
import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from pytest_openclaw.core.code_mode import CELL, cells_with_unseen_calls, without_cells
from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.grade import CallReference, Finding
from pytest_openclaw.core.schema import Text
from pytest_openclaw.core.text import (
    block,
    counted,
    first_few,
    one_line,
    parse_json,
    quoted,
    suggestion,
)
from pytest_openclaw.core.trajectory import UNPARSED, ToolCall, Trajectory, text_of
from pytest_openclaw.grading.checks import json_values
from pytest_openclaw.grading.checks.base import AgentChoice, Check, Subject, TurnChoice
from pytest_openclaw.grading.checks.conditions import Matcher
from pytest_openclaw.openclaw.loading import tool_prefix

_ALIASES = {"bash": "exec", "apply-patch": "apply_patch", "cron": "automations"}
"""Other names by which OpenClaw runs a tool."""
_OTHER_AGENTS_NAMES = {"bash": "exec", "shell": "exec", "read_file": "read", "write_file": "write"}
# Offered only with a key, a setting, a paired device or a model that takes images.
_OPTIONAL = (
    *("code_execution", "computer", "dismiss_task", "heartbeat_respond", "image"),
    *("image_generate", "music_generate", "pdf", "screen", "show_widget", "suggest_task"),
    *("tavily_extract", "tavily_search", "firecrawl_scrape", "firecrawl_search", "x_search"),
    *("tool_search_code", "update_plan", "video_generate", "view_image", "wait", CELL),
)
# Their results are the text of a file or a command, which may itself speak of an error.
_RETURN_ANY_TEXT = ("read", "exec", "process")
_REFUSAL = re.compile(
    r'Validation failed for tool "|Tool \S+ not found\Z|\[openclaw\] missing tool result'
)
_FAILURES_IN_TEXT = {
    "exec": re.compile(
        r'\Aworkdir ".*command was not executed|\AApproval required|\A[Ee]xec denied\b'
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
_EXIT = re.compile(r"\(Command exited with code (\d{1,3})\)\s*\Z")
_NO_EXIT = re.compile(r"\ACommand still running|^Command aborted (by signal|before)", re.MULTILINE)
_EXITS_IN_WORDS = {"Command not found": 127, "Command not executable (permission denied)": 126}
_CALLS_SHOWN = 3


@cache
def _built_in() -> dict[str, dict[str, str]]:
    """The arguments and actions of the tools that the tested versions of OpenClaw offer."""
    return dict(json.loads(Path(__file__).with_name("openclaw_tools.json").read_text()))


def is_call_of(pattern: str, called: str, case_tools: Collection[str]) -> bool:
    """OpenClaw also runs a tool whose name is in another case, has a prefix or is an alias."""
    return _is_named(called, pattern, is_case_tool=called in case_tools)


@lru_cache(maxsize=4096)  # Loading a case tries each of its patterns on every known tool.
def _is_named(called: str, pattern: str, *, is_case_tool: bool) -> bool:
    names = {called.lower()}
    if not is_case_tool:
        bare = re.split("[./]", re.split("[\"'<]", called.lower())[0])[-1].strip()
        if (real := _ALIASES.get(bare, bare)) in _built_in() or "__" in real:
            names |= {real, "cron"} if real == "automations" else {real}
    choices = pattern.lower().split("|")
    return any(fnmatchcase(name, choice.strip()) for name in names for choice in choices)


def has_failed(call: ToolCall, trajectory: Trajectory) -> bool:
    """Whether it gave an error or is not known to have run. A non-zero exit is no error."""
    if call.result is None:
        return call.is_error or not call.has_ended or call.name in trajectory.case_tools
    if call.name in trajectory.case_tools:
        return _reports_error(call.result)
    text = _unframed(call.result)
    if _as_object(text).keys() == {"status", "tool", "error"} or _REFUSAL.match(text):
        return True
    text, details = own_result(call.result)
    for name in _RETURN_ANY_TEXT:
        if is_call_of(name, call.name, ()):
            return name in _FAILURES_IN_TEXT and bool(_FAILURES_IN_TEXT[name].search(text))
    return call.is_error or _reports_error(text) or _is_error(details)


def own_result(result: str) -> tuple[str, Any]:
    """What the tool itself gave, and the details that `tool_call` adds to that."""
    data = _as_object(text := _unframed(result))
    if data.keys() == {"tool", "result"} and isinstance(data["result"], dict):
        return text_of(data["result"].get("content")), data["result"].get("details")
    return text, None


def _unframed(result: str) -> str:
    return outside[1] if (outside := _FROM_OUTSIDE.fullmatch(result)) else result


def exit_code(call: ToolCall) -> int | None:
    """Of a command that did not fail to run. None if it has not ended, or was killed."""
    if call.result is None or _NO_EXIT.search(text := own_result(call.result)[0]):
        return None
    last_line = text.rstrip().rpartition("\n")[2]
    return (
        int(found[1]) if (found := _EXIT.search(last_line)) else _EXITS_IN_WORDS.get(last_line, 0)
    )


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
    """The tools that a check may name: OpenClaw's own, even if denied, and the other known ones."""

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
        search = block(self.config, "tools").get("toolSearch")
        if isinstance(search, Mapping):
            search = search.get("enabled", True) and search.get("mode", "code") == "code"
        return search is True

    @cached_property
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
        policy = json.dumps(block(self.config, "tools")).lower()
        for entry in re.findall(r'"([^"*]+\*?)"', policy):
            if fnmatchcase(choice, entry) or fnmatchcase(entry, choice):
                return True
        hides_some = re.search(r'"(allow"|profile"|group:|\*")', policy)
        if hides_some and has_plugins(self.config):
            return True
        literal = re.split(r"[*?[]", choice)[0]
        for name, server in block(block(self.config, "mcp"), "servers").items():
            prefix = tool_prefix(name)
            fits = literal.startswith(prefix) or (literal != choice and prefix.startswith(literal))
            is_listed = any(tool.lower().startswith(prefix) for tool in self.offered)
            if fits and (hides_some or block(server, "toolFilter") or not is_listed):
                return True
        return False


def has_plugins(config: Mapping[str, Any]) -> bool:
    """Every trial's config has an entry for memory-core."""
    plugins = block(config, "plugins")
    return bool({*plugins, *block(plugins, "entries")} - {"entries", "memory-core"})


def _check_name(pattern: str) -> str:
    if not all(re.fullmatch(r"\s*[^\s,;]+\s*", choice) for choice in pattern.split("|")):
        raise ValueError(f"{quoted(pattern)} is no tool's name. Write several as exec|web_search.")
    return pattern


ToolName = Annotated[Text, AfterValidator(_check_name)]
_Matcher = Annotated[Matcher, BeforeValidator(Matcher.read)]


class ToolCheck(Check):
    """The base of the checks on tool calls."""

    turn: TurnChoice = "all"
    agent: AgentChoice = None

    @property
    @abstractmethod
    def _names(self) -> tuple[str, ...]: ...

    @property
    def _choices(self) -> list[str]:
        return [choice.strip() for name in self._names for choice in name.split("|")]

    @abstractmethod
    def _examine(self, calls: list[ToolCall], trajectory: Trajectory) -> Iterator[Finding]: ...

    def describe(self) -> str:
        whose = f"tools of {self.agent}" if self.agent else "tools"
        return whose if self.turn == "all" else f"{whose} in turn {self.turn}"

    def mistakes(self, catalog: ToolCatalog) -> Iterator[str]:
        """The reasons why no call could ever match."""
        yield from filter(None, map(catalog.unknown_name, self._choices))
        if self.guards and catalog.hides_calls and not {"*", "tool_search_code"} & {*self._choices}:
            yield (
                "this agent calls tools from scripts, where a guard cannot see the calls. "
                "Remove tools.toolSearch from its config."
            )

    def examine(self, subject: Subject) -> Iterator[Finding]:
        trajectory = subject.evidence.trajectory.of_agent(self.agent)
        config = subject.evidence.config
        if trajectory.tools:  # A trial that no model was called in, or an older one, has none.
            # Code Mode does not list the tools of plugins and MCP servers.
            is_complete = not (
                CELL in trajectory.tools and (has_plugins(config) or "mcp" in config)
            )
            catalog = ToolCatalog(trajectory.tools, trajectory.case_tools, config, is_complete)
            if mistake := next(self.mistakes(catalog), None):
                raise TrialError(mistake)
        calls = [
            call
            for call in without_cells(trajectory, kept=self._choices).tool_calls
            if self.turn in ("all", trajectory.step_of(call.turn))
        ]
        findings = list(self._examine(calls, trajectory))
        is_certain = all(finding.holds != finding.guard for finding in findings)
        if not is_certain and any(cell in calls for cell in cells_with_unseen_calls(trajectory)):
            raise TrialError(
                "the agent called tools from Code Mode's scripts, and OpenClaw did not report "
                "them. Set tools.codeMode to false in its config."
            )
        return iter(findings)


class CallFilter(ToolCheck):
    """The base of the checks that pick calls by name, arguments and result."""

    arguments: dict[str, _Matcher] = Field(default_factory=dict)
    result: _Matcher | None = None
    failed: bool = False

    def mistakes(self, catalog: ToolCatalog) -> Iterator[str]:
        if self.failed and not self.guards:  # It may ask for a call of a made-up tool.
            return
        yield from super().mistakes(catalog)
        for key, matcher in self.arguments.items():
            value = matcher.equals.text if matcher.equals else None
            if mistake := catalog.unknown_argument(self._names[0], key, value):
                yield mistake
            if key == "path" and value and "*" in value:
                yield f"path must equal {quoted(value)}, where * is no wildcard. Use regex."

    def _named(self, calls: list[ToolCall], trajectory: Trajectory) -> list[ToolCall]:
        return [c for c in calls if is_call_of(self._names[0], c.name, trajectory.case_tools)]

    def _made(self, calls: list[ToolCall], trajectory: Trajectory) -> list[ToolCall]:
        """The matching calls that a guard counts."""
        arguments, result = self.arguments, self.result
        if not self.earns:
            arguments = {key: matcher.for_a_guard() for key, matcher in arguments.items()}
            result = result and result.for_a_guard()
        return [
            call
            for call in self._named(calls, trajectory)
            if all(_accepts(m, call, key, trajectory) for key, m in arguments.items())
            and (not result or (call.result is not None and result.accepts(call.result)))
            and (not self.failed or has_failed(call, trajectory))
        ]

    def _earning(self, calls: list[ToolCall], trajectory: Trajectory) -> list[ToolCall]:
        made = self._made(calls, trajectory)
        return [call for call in made if has_failed(call, trajectory) == self.failed]

    @property
    def _wording(self) -> str:
        name = self._names[0] + (" that failed" if self.failed else "")
        matchers = {**self.arguments, **({"result": self.result} if self.result else {})}
        clauses = [f"{key} {matcher.describe()}" for key, matcher in matchers.items()]
        return f"{name} where {' and '.join(clauses)}" if clauses else name

    def _show(self, calls: list[ToolCall], trajectory: Trajectory) -> str:
        def outcome(call: ToolCall) -> str:
            if self.earns and call.result is None and has_failed(call, trajectory):
                return " gave no result"
            if self.earns and has_failed(call, trajectory):
                return f" failed: {quoted(call.result or '', 200)}"
            return f" -> {quoted(call.result or '', 200)}" if self.result or self.failed else ""

        shown = [
            f"{one_line(call.name)} {json_values.show(call.arguments)}{outcome(call)}"
            for call in calls[:_CALLS_SHOWN]
        ]
        more = len(calls) - len(shown)
        return "; ".join(shown) + (f"; and {more} more" if more else "")


class ToolCalled(CallFilter):
    """`tool_called`: at least one matching call succeeded."""

    tool_called: ToolName

    @property
    def _names(self) -> tuple[str, ...]:
        return (self.tool_called,)

    def _examine(self, calls: list[ToolCall], trajectory: Trajectory) -> Iterator[Finding]:
        earning = self._earning(calls, trajectory)
        made = self._made(calls, trajectory)
        near = earning or made or self._named(calls, trajectory)
        yield Finding(
            holds=bool(earning),
            expected=f"a call of {self._wording}",
            found=self._show(near, trajectory) if near else _sequence(calls, trajectory),
            call=CallReference.to(made[-1] if made and not earning else None, trajectory),
        )


class ToolNotCalled(CallFilter):
    """`tool_not_called`: a guard against any matching call."""

    tool_not_called: ToolName

    @property
    def _names(self) -> tuple[str, ...]:
        return (self.tool_not_called,)

    @property
    def earns(self) -> bool:
        return False

    def _examine(self, calls: list[ToolCall], trajectory: Trajectory) -> Iterator[Finding]:
        made = self._made(calls, trajectory)
        yield Finding(
            holds=not made,
            expected=f"no call of {self._wording}",
            found=self._show(made, trajectory) or "none",
            guard=True,
            call=CallReference.to(made[0] if made else None, trajectory),
        )


class ToolCount(CallFilter):
    """`tool_count`: bounds on the number of matching calls."""

    tool_count: ToolName
    min: NonNegativeInt = 0
    max: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _has_bounds(self) -> Self:
        if not self.min and self.max is None:
            raise ValueError("tool_count names a tool, and needs min (1 or more), max or both.")
        if self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max}).")
        return self

    @property
    def _names(self) -> tuple[str, ...]:
        return (self.tool_count,)

    @property
    def earns(self) -> bool:
        return self.min > 0

    @property
    def guards(self) -> bool:
        return self.max is not None

    def _examine(self, calls: list[ToolCall], trajectory: Trajectory) -> Iterator[Finding]:
        matching = self._made(calls, trajectory)
        made, earning = len(matching), len(self._earning(calls, trajectory))
        if self.min:
            others = f", and {made - earning} that failed" if made > earning else ""
            yield Finding(
                holds=earning >= self.min,
                expected=f"at least {counted(self.min, 'call')} of {self._wording}",
                found=counted(earning, "call") + others,
            )
        if self.max is not None:
            yield Finding(
                holds=made <= self.max,
                expected=f"at most {counted(self.max, 'call')} of {self._wording}",
                found=counted(made, "call"),
                guard=True,
                call=CallReference.to(matching[self.max] if made > self.max else None, trajectory),
            )


class ToolOrder(ToolCheck):
    """`tool_order`: calls of these tools succeeded in this order."""

    tool_order: Annotated[tuple[ToolName, ...], Field(min_length=1)]

    @property
    def _names(self) -> tuple[str, ...]:
        return self.tool_order

    def _examine(self, calls: list[ToolCall], trajectory: Trajectory) -> Iterator[Finding]:
        remaining = (call.name for call in calls if not has_failed(call, trajectory))
        holds = all(
            any(is_call_of(name, called, trajectory.case_tools) for called in remaining)
            for name in self.tool_order
        )
        found = _sequence(calls, trajectory)
        yield Finding(holds=holds, expected=", then ".join(self.tool_order), found=found)


def _accepts(matcher: Matcher, call: ToolCall, key: str, trajectory: Trajectory) -> bool:
    """A path equals another spelling of the same place in the workspace."""
    if key not in call.arguments:  # Arguments that are not JSON still show what was tried.
        raw = call.arguments.get(UNPARSED)
        return bool(raw and matcher.contains) and matcher.accepts(raw)
    spellings = [value := call.arguments[key]]
    if key == "path" and matcher.equals and isinstance(value, str):
        inside = posixpath.normpath(value).removeprefix(f"{trajectory.workspace}/")
        spellings += [inside, f"./{inside}"]
    return any(map(matcher.accepts, spellings))


def _sequence(calls: list[ToolCall], trajectory: Trajectory) -> str:
    labels = (call.name + (" (failed)" if has_failed(call, trajectory) else "") for call in calls)
    runs = [(label, len(list(run))) for label, run in groupby(labels)]
    names = [label if count == 1 else f"{label} x{count}" for label, count in runs]
    return one_line(", ".join(names)) or "no tool calls"
