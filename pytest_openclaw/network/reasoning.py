"""Giving a model at a compatible endpoint back the reasoning that came with its tool calls.

OpenClaw does this only for the providers and addresses that it knows. Without it, DeepSeek, Kimi
and Gemini refuse the next request, and MiniMax forgets why it made the call.
"""

import re
from dataclasses import dataclass
from typing import Any

from pytest_openclaw.core.trajectory import text_of
from pytest_openclaw.network.completion import Completion, RawToolCall
from pytest_openclaw.network.protocols.base import Json, ModelRequest, as_object

_SHORTEST_CUT = 24
"""OpenClaw leaves at least this much of an id that it finds too long."""


@dataclass(frozen=True, eq=False)
class _ReasonedReply:
    """A reply's tool calls, and the fields of its message that have to come back."""

    calls: list[RawToolCall]
    fields: Json

    def similarity(self, sent: list[Json]) -> int:
        """OpenClaw respells ids and adds to those that repeat, and some servers give none."""
        if len(sent) != len(self.calls):
            return 0
        own, theirs = _letters(self.calls[0].id), _letters(sent[0].get("id"))
        if not theirs.startswith(own[:_SHORTEST_CUT]):
            return 0
        arguments = sent[0]["function"].get("arguments") or ""
        is_same_call = as_object(arguments) == as_object(self.calls[0].arguments)
        return bool(own) + (own == theirs) + 2 * is_same_call


class ReasoningMemory:
    """The reasoning of one attempt's replies, which is put back into each later request."""

    def __init__(self) -> None:
        self._replies: list[_ReasonedReply] = []

    def note(self, reply: Completion) -> None:
        details: list[Json] = []
        for delta in reply.native:
            for detail in delta.get("reasoning_details") or ():
                _add_detail(details, detail)
        fields = {
            "reasoning_content": "".join(text_of(d.get("reasoning_content")) for d in reply.native),
            "reasoning_details": details,
            "content": reply.text if reply.text.lstrip().startswith("<think>") else "",
        }
        if reply.tool_calls:
            kept = {key: value for key, value in fields.items() if value}
            self._replies.append(_ReasonedReply(list(reply.tool_calls), kept))

    def restore(self, request: ModelRequest) -> ModelRequest:
        unused, messages = list(self._replies), []
        ids: dict[Any, str] = {}
        for message in request.messages:
            sent = message.get("tool_calls") or []
            reply = max(unused, key=lambda one: one.similarity(sent), default=None)
            if not (reply and reply.similarity(sent)):
                messages.append(_renamed(message, "tool_call_id", ids))
                continue
            unused.remove(reply)
            pairs = list(zip(sent, reply.calls, strict=True))
            if "reasoning_details" in reply.fields:  # They name each call by its own id.
                ids |= {theirs.get("id"): own.id for theirs, own in pairs if own.id}
            calls = [_renamed(theirs, "id", ids) | _signature(own) for theirs, own in pairs]
            messages.append({**message, **reply.fields, "tool_calls": calls})
        return request.edited(messages)


def _signature(call: RawToolCall) -> Json:
    return {key: value for key, value in call.native.items() if key == "extra_content"}


def _add_detail(details: list[Json], detail: Any) -> None:
    """A stream sends one text or summary in many pieces."""
    if not isinstance(detail, dict):
        return
    key = "summary" if "summary" in detail else "text"
    last = details[-1] if details else {}
    if key in last and all(last.get(name) == detail.get(name) for name in ("type", "index")):
        whole = text_of(last[key]) + text_of(detail.get(key))
        last |= {name: value for name, value in detail.items() if value} | {key: whole}
    else:
        details.append(dict(detail))


def _renamed(holder: Json, key: str, ids: dict[Any, str]) -> Json:
    return {**holder, key: ids[holder[key]]} if holder.get(key) in ids else holder


def _letters(identifier: Any) -> str:
    return re.sub("[^A-Za-z0-9]", "", str(identifier or ""))
