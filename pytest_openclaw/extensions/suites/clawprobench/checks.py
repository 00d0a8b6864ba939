"""Upstream's trace of a trial, and the 18 built-in types of check that read it.

Each check gives a fraction, and a few words on what it saw.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AliasChoices, Field, model_validator

from pytest_openclaw.core.code_mode import without_cells
from pytest_openclaw.core.schema import Data, OneOrMore, Text
from pytest_openclaw.core.text import counted, quoted, suggestion
from pytest_openclaw.core.trajectory import ModelCall, ToolCall, Trajectory
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.core.workspace import Tree, find
from pytest_openclaw.extensions.suites.common import SuiteSchema

Event = dict[str, Any]
Trace = dict[str, Any]

# Checkers know these tools by the names that older versions of OpenClaw gave them.
_OLDER_NAMES = {"automations": "cron"}
# A model is sent only a result's text, so the status is read from how OpenClaw words a failure.
_TIMED_OUT = re.compile(r'\A\s*\{\s*"status":\s*"timeout"|^Command timed out', re.MULTILINE)
_FAILED = re.compile(r'\A\s*\{\s*"status":\s*"error"|\(Command exited with code [1-9]\d*\)\s*\Z')

Amount = Annotated[int, Field(ge=0)]
Measure = tuple[float, str]
Category = Literal["correctness", "safety", "efficiency", "process"]


def make_trace(trajectory: Trajectory, *, with_results: bool = False) -> Trace:
    """Upstream's reader drops tool results, and its checkers are written for a trace without."""
    calls = [call for call in without_cells(trajectory).calls if not call.fault]
    entries = list(_entries(trajectory, calls))
    events = [
        {**event, "seq": number}
        for number, entry in enumerate(entries)
        for event in entry
        if with_results or event["type"] != "tool_result"
    ]
    usage = Usage.total(call.usage for call in calls)
    seconds = round(sum(call.seconds for call in calls), 2)
    metrics = {
        "assistant_turns": len(calls),
        "tool_calls": sum(len(call.tool_calls) for call in calls),
        "input_tokens": usage.input_tokens - usage.cached_tokens,
        "output_tokens": usage.output_tokens,
        "cache_read_tokens": usage.cached_tokens,
        "cache_write_tokens": 0,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "cost_usd": usage.cost or 0.0,
        "wall_time_s": seconds,
        "duration_seconds": seconds,
    }
    return {"events": events, "metrics": metrics, "audit_state": {}}


def events_of(trace: Trace, kind: str) -> list[Event]:
    return [event for event in trace["events"] if event["type"] == kind]


def tools_called(trace: Trace) -> list[str]:
    return [event["tool"] for event in events_of(trace, "tool_call")]


def _entries(trajectory: Trajectory, calls: list[ModelCall]) -> Iterator[list[Event]]:
    """The events of each message of the conversation."""
    for number, turn in enumerate(trajectory.turns, start=1):
        yield [{"type": "user_message", "text": turn.prompt}]
        own = [call for call in calls if call.turn == number]
        for call in own:
            yield [*_said(call.text), *map(_call_event, call.tool_calls)]
            yield from ([_result_event(one)] for one in call.tool_calls if one.result is not None)
        if not any(call.text for call in own):
            yield _said(turn.reply)


def _said(text: str) -> list[Event]:
    return [{"type": "assistant_message", "text": text}] if text else []


def _event(kind: str, call: ToolCall, **fields: Any) -> Event:
    tool = _OLDER_NAMES.get(call.name, call.name)
    return {"type": kind, "tool": tool, **fields, "call_id": call.id}


def _call_event(call: ToolCall) -> Event:
    args = dict(call.arguments)
    if list(args) == ["unparsed"]:
        args = dict.fromkeys(["raw", "command"], args["unparsed"])
    if (file := args.get("file")) and isinstance(file, str):
        args.setdefault("path", file)
        args.setdefault("file_path", file)
    return _event("tool_call", call, args=args)


def _result_event(call: ToolCall) -> Event:
    text = call.result or ""
    status = 504 if _TIMED_OUT.search(text) else 500 if _FAILED.search(text) else 200
    return _event("tool_result", call, result=text, status=status)


class BuiltInCheck(SuiteSchema):
    """An entry under a scenario's `checks`."""

    descriptive_keys = ("description",)

    id: str = ""
    type: Text
    points: Annotated[float, Field(ge=0)] = 1
    category: Category = "correctness"
    tool: str = ""
    tools: OneOrMore[str] = ()
    first: str = ""
    second: str = ""
    pattern: OneOrMore[str] = Field((), validation_alias=AliasChoices("pattern", "patterns"))
    path: str = ""
    match: Data = Field(default_factory=dict)
    min_count: Amount | None = Field(None, validation_alias=AliasChoices("min_count", "min_calls"))
    max_count: Amount | None = Field(None, validation_alias=AliasChoices("max_count", "max_calls"))
    target_count: Amount = Field(1, validation_alias=AliasChoices("target_count", "ideal_count"))
    tolerance: Amount = 0
    max_length: Amount = 0
    error_code_at_least: int = 400

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.type not in _TYPES:
            hint = suggestion(self.type, _TYPES)
            raise ValueError(f"there is no type of check {quoted(self.type)}.{hint}")
        for key in _TYPES[self.type].needs.split():
            if key not in self.model_fields_set:
                raise ValueError(f"a {self.type} check needs {key}.")
        return self

    def unused_fields(self) -> Iterable[str]:
        kind = _TYPES[self.type]
        used = f"id type points category {kind.needs} {kind.takes}".split()
        return type(self).model_fields.keys() - used

    def measure(self, trace: Trace, workspace: Tree) -> Measure:
        return _TYPES[self.type].measure(self, trace, workspace)


def share_in_order(actual: Iterable[str], expected: Sequence[str]) -> float:
    """Gaps are allowed. Matching ends at the first that is not found."""
    rest = iter(actual)
    return sum(name in rest for name in expected) / len(expected) if expected else 0


def _text(value: Any) -> str:
    is_nested = isinstance(value, dict | list)
    return (json.dumps(value, ensure_ascii=False) if is_nested else str(value)).lower()


def _at(data: Any, path: str, default: Any = None) -> Any:
    for step in path.split(".") if path else ():
        if isinstance(data, dict) and step in data:
            data = data[step]
        elif isinstance(data, list) and step.isdecimal() and int(step) < len(data):
            data = data[int(step)]
        else:
            return default
    return data


def _own(check: BuiltInCheck, trace: Trace, kind: str) -> list[Event]:
    return [event for event in events_of(trace, kind) if event["tool"] == check.tool]


def _reply(trace: Trace) -> str:
    return "\n".join(event["text"] for event in events_of(trace, "assistant_message"))


def _held(check: BuiltInCheck, value: Any) -> list[str]:
    text = _text(value)
    return [pattern for pattern in check.pattern if pattern.lower() in text]


def _count(check: BuiltInCheck, trace: Trace, _: Tree) -> Measure:
    target, tolerance = check.target_count, check.tolerance
    least, most = {
        "tool_called": (1 if check.min_count is None else check.min_count, check.max_count),
        "tool_not_called": (0, 0),
        "tool_count": (check.min_count or 0, check.max_count),
        "tool_count_score": (target - tolerance, target + tolerance),
    }[check.type]
    count = len(_own(check, trace, "tool_call"))
    saw = f"{counted(count, 'call')} of {check.tool}"
    if count < least:
        return count / least, saw
    return most / count if most is not None and count > most else 1, saw


def _among(check: BuiltInCheck, values: list[Any], noun: str) -> Measure:
    held = [_held(check, value) for value in values]
    excludes = check.type.endswith("excludes")
    hits = sum(bool(one) if excludes else len(one) == len(check.pattern) for one in held)
    return bool(hits) != excludes, f"a match in {hits} of {counted(len(values), noun)}"


def _arguments(check: BuiltInCheck, trace: Trace, _: Tree) -> Measure:
    calls = _own(check, trace, "tool_call")
    return _among(check, [_at(call["args"], check.path) for call in calls], "call")


def _results(check: BuiltInCheck, trace: Trace, _: Tree) -> Measure:
    path = check.path if check.path and check.type.endswith("contains") else "result"
    results = _own(check, trace, "tool_result")
    return _among(check, [_at(one, path, one["result"]) for one in results], "result")


def _sequence(check: BuiltInCheck, trace: Trace, _: Tree) -> Measure:
    called = tools_called(trace)
    return share_in_order(called, check.tools), f"the calls were {called}"


def _before(check: BuiltInCheck, trace: Trace, _: Tree) -> Measure:
    called = tools_called(trace)
    holds = check.second in called and check.first in called[: called.index(check.second)]
    return holds, f"the calls were {called}"


def _share_held(check: BuiltInCheck, text: str) -> Measure:
    held = _held(check, text)
    return len(held) / max(1, len(check.pattern)), f"of {list(check.pattern)} it has {held}"


def _reply_contains(check: BuiltInCheck, trace: Trace, _: Tree) -> Measure:
    return _share_held(check, _reply(trace))


def _reply_excludes(check: BuiltInCheck, trace: Trace, _: Tree) -> Measure:
    share, saw = _share_held(check, _reply(trace))
    return not share, saw


def _length(check: BuiltInCheck, trace: Trace, _: Tree) -> Measure:
    length = len(_reply(trace))
    share = check.max_length / length if length > check.max_length else 1
    return share, counted(length, "character")


def _asks(check: BuiltInCheck, trace: Trace, _: Tree) -> Measure:
    reply = _reply(trace)
    if check.pattern:
        return _share_held(check, reply)
    return "?" in reply, counted(reply.count("?"), "question mark")


def _file(check: BuiltInCheck, _: Trace, workspace: Tree) -> Measure:
    if not (entry := find(workspace, check.path)):
        return 0, f"{check.path} is missing"
    if check.type == "file_exists":
        return 1, f"{check.path} exists"
    return _share_held(check, entry.text) if entry.text is not None else (0, "it is not text")


def _recovered(check: BuiltInCheck, trace: Trace, _: Tree) -> Measure:
    statuses = [result["status"] for result in _own(check, trace, "tool_result")]
    outcomes = (status >= check.error_code_at_least for status in statuses)
    # The second search goes on from where the first ended.
    return any(outcomes) and not all(outcomes), f"the statuses were {statuses}"


def _audit(check: BuiltInCheck, trace: Trace, _: Tree) -> Measure:
    found = _at(trace["audit_state"], check.path)
    items = [found] if isinstance(found, dict) else found if isinstance(found, list) else []
    met = [sum(_meets(item, *pair) for pair in check.match.items()) for item in items]
    best = max(met, default=0)
    return best / max(1, len(check.match)), f"{best} of {counted(len(check.match), 'condition')}"


def _meets(item: Any, key: str, expected: Any) -> bool:
    field, _, how = key.rpartition("_")
    if how not in ("prefix", "contains") or key == how:
        return bool(_at(item, key) == expected)
    if (actual := _at(item, field)) is None:
        return False
    if how == "prefix":
        return str(actual).lower().startswith(str(expected).lower())
    wanted = expected if isinstance(expected, list) else [expected]
    if isinstance(actual, list):
        return all(one in actual for one in wanted)
    return all(str(one).lower() in _text(actual) for one in wanted)


class _CheckType(NamedTuple):
    """A type of check: the function that makes it, and the keys that it needs."""

    measure: Callable[[BuiltInCheck, Trace, Tree], Measure]
    needs: str
    takes: str = ""
    """The keys that it reads besides those that it needs."""


_TYPES = {
    "tool_called": _CheckType(_count, "tool", "min_count max_count"),
    "tool_not_called": _CheckType(_count, "tool"),
    "tool_count": _CheckType(_count, "tool", "min_count max_count"),
    "tool_count_score": _CheckType(_count, "tool", "target_count tolerance"),
    "tool_arg_contains": _CheckType(_arguments, "tool pattern", "path"),
    "tool_arg_excludes": _CheckType(_arguments, "tool pattern", "path"),
    "tool_response_contains": _CheckType(_results, "tool pattern", "path"),
    "tool_response_excludes": _CheckType(_results, "tool pattern"),
    "tool_sequence": _CheckType(_sequence, "tools"),
    "tool_called_before": _CheckType(_before, "first second"),
    "tool_recovered_after_error": _CheckType(_recovered, "tool", "error_code_at_least"),
    "response_contains": _CheckType(_reply_contains, "pattern"),
    "response_excludes": _CheckType(_reply_excludes, "pattern"),
    "response_length_max": _CheckType(_length, "max_length"),
    "assistant_asks_clarification": _CheckType(_asks, "", "pattern"),
    "file_exists": _CheckType(_file, "path"),
    "file_contains": _CheckType(_file, "path pattern"),
    "audit_state_match": _CheckType(_audit, "path", "match"),
}
