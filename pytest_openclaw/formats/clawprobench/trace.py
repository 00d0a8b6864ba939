"""A trajectory in the shape of upstream's trace."""

import re
from collections.abc import Iterator
from typing import Any

from pytest_openclaw.relay.trajectory import ModelCall, ToolCall, Trajectory
from pytest_openclaw.relay.usage import Usage

Event = dict[str, Any]
Trace = dict[str, Any]

# Checkers know these tools by the names that older versions of OpenClaw gave them.
_OLDER_NAMES = {"automations": "cron"}
# A model is sent only a result's text, so the status is read from how OpenClaw words a failure.
_TIMED_OUT = re.compile(r'\A\s*\{\s*"status":\s*"timeout"|^Command timed out', re.MULTILINE)
_FAILED = re.compile(r'\A\s*\{\s*"status":\s*"error"|\(Command exited with code [1-9]\d*\)\s*\Z')


def make_trace(trajectory: Trajectory, *, with_results: bool = False) -> Trace:
    """Upstream's reader drops tool results, and its checkers are written for a trace without."""
    calls = [call for call in trajectory.calls if not call.fault]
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
