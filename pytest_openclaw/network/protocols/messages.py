"""Anthropic's Messages."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from pytest_openclaw.network.completion import Completion, RawToolCall, from_error
from pytest_openclaw.network.protocols.base import (
    Json,
    WireProtocol,
    as_object,
    as_text,
    call_in_message,
    image_in,
    is_system,
    offered_tool,
    parts_of,
    reported_usage,
    string,
    tokens_of,
    unknown_finish,
)

_STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}
_FINISH = {
    **{theirs: ours for ours, theirs in _STOP_REASONS.items()},
    **dict.fromkeys(("stop_sequence", "pause_turn", "compaction"), "stop"),
    "model_context_window_exceeded": "length",
    **{reason: reason for reason in ("refusal", "schema_enforcement_failed")},
}
_CHOICES = {"auto": "auto", "none": "none", "required": "any"}
# The statuses that the errors in a stream would have had before it began.
_STATUSES = {"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402}


class Messages(WireProtocol):
    """A message is a list of blocks, and results of tools are blocks of the user's."""

    endpoint = "/v1/messages"
    headers = {**WireProtocol.headers, "anthropic-version": "2023-06-01"}  # noqa: RUF012
    defaults = {"max_tokens": 16_000}  # noqa: RUF012

    def read_messages(self, body: Json) -> Iterator[Json]:
        if body.get("system"):
            yield {"role": "system", "content": body["system"]}
        for message in body["messages"]:
            calls, rest = [], []
            for block in parts_of(message["content"]):
                if block["type"] == "tool_result":
                    result = {"tool_call_id": block["tool_use_id"], "content": block.get("content")}
                    yield {"role": "tool", **result, "native": block}
                elif block["type"] == "tool_use":
                    calls.append(call_in_message(block["id"], block["name"], block["input"], block))
                else:
                    rest.append(block)
            if calls or rest:
                yield {"role": message["role"], "content": rest, "tool_calls": calls}

    def read_tools(self, body: Json) -> Iterable[Json]:
        return [offered_tool(t["name"], t.get("input_schema"), t) for t in body.get("tools") or ()]

    def message_fields(self, messages: list[Json]) -> Json:
        system, *said = messages if is_system(messages[0]) else [{}, *messages]
        by_role = groupby(said, lambda one: "user" if one["role"] == "tool" else one["role"])
        return {
            "system": system.get("content"),
            "messages": [
                {"role": role, "content": [block for one in own for block in _blocks(one)]}
                for role, own in by_role
            ],
        }

    def write_tools(self, tools: list[Json]) -> list[Json]:
        return [tool.get("native") or _declared(tool["function"]) for tool in tools]

    def choice_fields(self, tool_choice: Any) -> Json:
        if isinstance(tool_choice, str):
            return {"tool_choice": {"type": _CHOICES[tool_choice]}}
        return {"tool_choice": {"type": "tool", "name": tool_choice["function"]["name"]}}

    def schema_fields(self, schema: Json) -> Json:
        return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}

    def unmetered(self, body: Json) -> Iterator[str]:
        yield from (key for key in ("mcp_servers", "container") if body.get(key))
        if body.get("speed") == "fast":
            yield "speed"
        for tool in body.get("tools") or ():
            if tool.get("type") not in (None, "custom"):
                yield str(tool["type"])

    def read_event(self, completion: Completion, event: Json) -> None:
        from anthropic.types import Message, RawMessageDeltaEvent

        match event["type"]:
            case "error":
                error = event["error"]
                raise from_error({"code": _STATUSES.get(error.get("type")), **error})
            case "message" | "message_start":
                given = event.get("message", event)
                message = Message.construct(**given)
                completion.id, completion.model = string(message.id), string(message.model) or None
                # At the start of a stream, the count of output is only a placeholder.
                unknown = {} if given is event else {"output_tokens": 0}
                _add_usage(completion, (given.get("usage") or {}) | unknown)
                for index, block in enumerate(given.get("content") or ()):
                    _add_block(completion, index, block)
                _set_finish(completion, message.stop_reason)
                if given is event:
                    _end(completion)
            case "content_block_start":
                _add_block(completion, event["index"], event["content_block"])
            case "content_block_delta":
                _add_delta(completion, event["index"], event["delta"])
            case "message_delta":
                _add_usage(completion, event.get("usage") or {})
                _set_finish(completion, RawMessageDeltaEvent.construct(**event).delta.stop_reason)
            case "message_stop":
                _end(completion)

    def write_body(self, completion: Completion) -> Json:
        text = [{"type": "text", "text": completion.text}] if completion.text else []
        kept = [{k: v for k, v in block.items() if k != "index"} for block in completion.native]
        calls = [
            {"type": "tool_use", "id": c.id, "name": c.name, "input": as_object(c.arguments)}
            for c in completion.tool_calls
        ]
        reason = completion.finish_reason or completion.usual_finish
        return {
            "type": "message",
            "id": completion.id or "msg_0",
            "role": "assistant",
            "model": completion.model,
            "content": [*(kept or text), *calls],
            "stop_reason": _STOP_REASONS.get(reason, reason),
            "usage": dict(
                zip(("input_tokens", "output_tokens"), tokens_of(completion), strict=True)
            ),
        }

    def write_events(self, completion: Completion) -> Iterator[Json]:
        body = self.write_body(completion)
        yield {"type": "message_start", "message": {**body, "content": [], "stop_reason": None}}
        written = iter(call.arguments for call in completion.tool_calls)
        for index, block in enumerate(body["content"]):
            growing = [key for key in ("text", "thinking", "signature") if key in block]
            deltas = [{"type": f"{key}_delta", key: block[key]} for key in growing]
            empty = block | dict.fromkeys(growing, "")
            if block["type"] == "tool_use":
                empty["input"] = {}
                deltas = [{"type": "input_json_delta", "partial_json": next(written)}]
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
            yield {"type": "content_block_stop", "index": index}
        delta = {"stop_reason": body["stop_reason"]}
        yield {"type": "message_delta", "delta": delta, "usage": body["usage"]}
        yield {"type": "message_stop"}

    def write_error(self, message: str, code: str, status: int) -> Json:
        return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


def _declared(function: Json) -> Json:
    described: Json = {key: function[key] for key in ("name", "description") if key in function}
    return {**described, "input_schema": function.get("parameters") or {"type": "object"}}


def _blocks(message: Json) -> Iterator[Json]:
    if message["role"] == "tool":
        result = {"tool_use_id": message["tool_call_id"], "content": message["content"] or ""}
        yield {**message.get("native", {}), "type": "tool_result", **result}
        return
    for part in parts_of(message.get("content")):
        if part["type"] == "image_url":
            media_type, data = image_in(part)
            source = {"type": "base64", "media_type": media_type, "data": data}
            yield {"type": "image", "source": source}
        else:
            yield part
    for call in message.get("tool_calls") or ():
        function = call["function"]
        use = {
            "id": call["id"],
            "name": function["name"],
            "input": as_object(function["arguments"]),
        }
        yield {**call.get("native", {}), "type": "tool_use", **use}


def _add_block(completion: Completion, index: int, block: Json) -> None:
    if block["type"] == "tool_use":
        arguments = as_text(block["input"]) if block.get("input") else ""
        call = RawToolCall(string(block["id"]), string(block["name"]), arguments, {"index": index})
        completion.tool_calls.append(call)
    else:
        completion.native.append({**block, "index": index})
        completion.text += string(block.get("text"))
        completion.reasoning += string(block.get("thinking"))


def _add_delta(completion: Completion, index: int, delta: Json) -> None:
    completion.text += string(delta.get("text"))
    completion.reasoning += string(delta.get("thinking"))
    for call in completion.tool_calls:
        if call.native["index"] == index:
            call.arguments += string(delta.get("partial_json"))
    for block in completion.native:
        if block["index"] == index:
            for key in delta.keys() & {"text", "thinking", "signature", "content"}:
                block[key] = string(block.get(key)) + string(delta[key])


def _add_usage(completion: Completion, given: Json) -> None:
    """Later counts replace earlier ones. `input_tokens` leaves out what the cache had or got."""
    usage = (completion.usage or {}).get("native", {}) | {k: v for k, v in given.items() if v}

    def total(key: str) -> int:
        # The totals leave out the passes in which the provider summarised the conversation.
        return sum(one.get(key) or 0 for one in usage.get("iterations") or [usage])

    cached, written = total("cache_read_input_tokens"), total("cache_creation_input_tokens")
    completion.usage = reported_usage(
        total("input_tokens") + cached + written,
        total("output_tokens"),
        cached=cached,
        written=written,
        reasoning=usage.get("output_tokens_details", {}).get("thinking_tokens"),
    )
    for_an_hour = usage.get("cache_creation", {}).get("ephemeral_1h_input_tokens")
    completion.usage |= {"native": usage, "cache_write_1h_tokens": for_an_hour}


def _set_finish(completion: Completion, reason: str | None) -> None:
    if reason and reason not in _FINISH:
        raise unknown_finish(reason)
    completion.finish_reason = _FINISH[reason] if reason else completion.finish_reason


def _end(completion: Completion) -> None:
    completion.is_whole = True
    for call in completion.tool_calls:
        call.arguments = call.arguments or "{}"
