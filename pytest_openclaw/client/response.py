"""What `send_message` returns."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from pytest_openclaw.client.choices import Transport
from pytest_openclaw.relay.completion import RawToolCall
from pytest_openclaw.relay.offer import Json, Offer
from pytest_openclaw.relay.traffic import Traffic
from pytest_openclaw.relay.trajectory import ToolCall
from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.runtime.driver import Outcome
from pytest_openclaw.runtime.history import as_message
from pytest_openclaw.text import parse_json

LABELS = {
    "gateway": "OpenClaw (gateway)",
    "cli": "OpenClaw (one command per turn)",
    "direct": "not OpenClaw (direct to the provider)",
}
_ADAPTERS_NAMES = {
    "gateway": "openclaw_gateway",
    "cli": "openclaw_cli",
    "direct": "direct_openai_compatible",
}


@dataclass
class MessageResponse:
    text: str
    thought: str | None
    actions: list[str]
    """The names in `tool_calls`."""
    params: dict[str, Any]
    """The same facts, where runners written for openclaw-adapter look for them."""
    _: KW_ONLY
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    """For the caller to run: `id`, `name` and `arguments`, which stay text unless an object."""
    message: dict[str, Any] = field(default_factory=dict)
    """The answer in OpenAI's shape, to append to a history."""
    executed_calls: list[ToolCall] = field(default_factory=list)
    """Of OpenClaw's own tools, which it has run."""
    usage: Usage = field(default_factory=Usage)
    transport: Transport | None = None
    label: str = ""
    """The transport in words, to publish beside a score."""


def respond(
    outcome: Outcome, traffic: Traffic, transport: Transport, tools: Sequence[Any]
) -> MessageResponse:
    answered = [call for call in traffic.trajectory.calls if not call.fault]
    usage = Usage.total(call.usage for call in answered)
    calls = [_as_given(call) for call in outcome.calls]
    meta: Json = {
        "openclaw_adapter": {
            "transport": _ADAPTERS_NAMES[transport],
            "path_label": LABELS[transport],
            "native_openai_tool_calls": transport != "cli",
            "preserves_full_messages": True,
            "passes_benchmark_tools": transport != "cli",
        }
    }
    ours = ("tool_calls", "usage", "_meta")
    params = {call["name"]: call["arguments"] for call in calls if call["name"] not in ours}
    if calls:
        params["tool_calls"] = calls
    if usage.input_tokens or usage.output_tokens:
        params["usage"] = meta["usage"] = _as_reported(usage, traffic)
    actions = [call["name"] for call in calls]
    callers = {*actions, *Offer(tools).own_names}
    made = [] if transport == "direct" else traffic.trajectory.tool_calls
    return MessageResponse(
        text=outcome.reply,
        thought="\n\n".join(call.reasoning for call in answered if call.reasoning) or None,
        actions=actions,
        params={**params, "_meta": meta},
        tool_calls=calls,
        message=as_message(outcome),
        executed_calls=[call for call in made if call.name not in callers],
        usage=usage,
        transport=transport,
        label=LABELS[transport],
    )


def _as_given(call: RawToolCall) -> Json:
    arguments: Any = call.arguments
    with suppress(ValueError):
        if isinstance(parsed := parse_json(call.arguments.strip() or "{}"), dict):
            arguments = parsed
    return {"id": call.id, "name": call.name, "arguments": arguments}


def _as_reported(usage: Usage, traffic: Traffic) -> Json:
    written = 0
    for exchange in traffic.exchanges:
        with suppress(LookupError, TypeError, ValueError):
            if not isinstance(exchange.answer, str):
                details = exchange.answer[0].usage["prompt_tokens_details"]
                written += int(details["cache_write_tokens"])
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {
            "cached_tokens": usage.cached_tokens,
            "cache_write_tokens": written,
        },
    }
