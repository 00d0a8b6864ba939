"""OpenAI's Responses."""

import secrets
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from pytest_openclaw.core.trajectory import text_of
from pytest_openclaw.network.completion import Completion, RawToolCall, Rejected, from_error
from pytest_openclaw.network.protocols.base import (
    USUAL_TIERS,
    Json,
    ModelRequest,
    WireProtocol,
    call_in_message,
    offered_tool,
    parts_of,
    reported_usage,
    string,
    tokens_of,
    unknown_finish,
)

_INCOMPLETE = {"max_output_tokens": "length", "content_filter": "content_filter"}
_ENDS = ("response.completed", "response.incomplete", "response.failed")
_CONVERSATIONS_KEPT = 64


class Responses(WireProtocol):
    """A conversation is a flat list of items, and a request may give only the new ones."""

    endpoint = "/v1/responses"
    defaults = {"store": False}  # noqa: RUF012

    def __init__(self) -> None:
        self._stored: dict[str, list[Json]] = {}
        """The items up to each of the latest replies, by its id."""

    def answered(self, request: ModelRequest, completion: Completion) -> None:
        completion.id = completion.id or f"resp_{secrets.token_hex(12)}"
        if request.body.get("store") is not False:
            self._stored[completion.id] = [*self._items(request.body), *_output(completion)]
            self._stored.pop(request.body.get("previous_response_id") or "", None)
            if len(self._stored) > _CONVERSATIONS_KEPT:
                del self._stored[next(iter(self._stored))]

    def _items(self, body: Json) -> list[Json]:
        given = body["input"]
        new = [{"role": "user", "content": given}] if isinstance(given, str) else given
        if not (previous := body.get("previous_response_id")):
            return list(new)
        if previous not in self._stored:
            # OpenClaw then sends the whole conversation.
            raise Rejected("That response is not stored.", "previous_response_not_found")
        return [*self._stored[previous], *new]

    def read_messages(self, body: Json) -> Iterator[Json]:
        if body.get("instructions"):
            yield {"role": "system", "content": body["instructions"], "native": None}
        for is_the_models, group in groupby(self._items(body), _is_the_models):
            items = list(group)
            if is_the_models:
                said = [part for item in items for part in parts_of(item.get("content"))]
                calls = [
                    call_in_message(item["call_id"], item["name"], item["arguments"], item)
                    for item in items
                    if item.get("type") == "function_call"
                ]
                yield {"role": "assistant", "content": said, "tool_calls": calls, "native": items}
                continue
            for item in items:
                if "role" in item:
                    yield {"role": item["role"], "content": item["content"], "native": item}
                else:
                    yield {
                        "role": "tool",
                        "tool_call_id": item["call_id"],
                        "content": item["output"],
                    }

    def read_tools(self, body: Json) -> Iterable[Json]:
        return [
            offered_tool(tool.get("name") or tool["type"], tool.get("parameters"), tool)
            for tool in body.get("tools") or ()
        ]

    def message_fields(self, messages: list[Json]) -> Json:
        has_instructions = messages[0].get("native", {}) is None
        return {
            "instructions": messages[0]["content"] if has_instructions else None,
            "input": [item for one in messages[has_instructions:] for item in _as_items(one)],
            "previous_response_id": None,
        }

    def write_tools(self, tools: list[Json]) -> list[Json]:
        # Unlike Chat Completions, it takes a schema as strict unless it is told otherwise.
        plain = {"type": "function", "strict": False}
        return [tool.get("native") or plain | tool["function"] for tool in tools]

    def choice_fields(self, tool_choice: Any) -> Json:
        if isinstance(tool_choice, str):
            return {"tool_choice": tool_choice}
        return {"tool_choice": {"type": "function", "name": tool_choice["function"]["name"]}}

    def schema_fields(self, schema: Json) -> Json:
        strict = {"type": "json_schema", "name": "verdict", "strict": True, "schema": schema}
        return {"text": {"format": strict}}

    def unmetered(self, body: Json) -> Iterator[str]:
        yield from (key for key in ("background", "conversation", "prompt") if body.get(key))
        if body.get("service_tier") not in USUAL_TIERS:
            yield "service_tier"
        for tool in body.get("tools") or ():
            if tool["type"] != "function":
                yield str(tool["type"])

    def read_event(self, completion: Completion, event: Json) -> None:
        kind = event.get("type")
        if kind == "error" or (kind is None and "output" not in event):
            raise from_error(event["error"] if "error" in event or kind is None else event)
        if kind is None or kind in _ENDS:
            _read_response(completion, event.get("response", event))
        elif kind == "response.output_item.done":
            completion.native.append(event["item"])
        else:  # Only to price a stream that is cut. The last event has the whole reply.
            completion.text += string(event.get("delta"))

    def write_body(self, completion: Completion) -> Json:
        reason = {ours: theirs for theirs, ours in _INCOMPLETE.items()}.get(
            completion.finish_reason or ""
        )
        input, output = tokens_of(completion)
        return {
            "id": completion.id,
            "object": "response",
            "model": completion.model,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "output": _output(completion),
            "usage": {
                "input_tokens": input,
                "output_tokens": output,
                "total_tokens": input + output,
            },
        }

    def write_events(self, completion: Completion) -> Iterator[Json]:
        body = self.write_body(completion)
        begun: Json = {**body, "status": "in_progress", "output": [], "usage": None}
        yield {"type": "response.created", "response": begun}
        for index, item in enumerate(body["output"]):
            emptied = {key: type(item[key])() for key in ("arguments", "content") if key in item}
            place = {"output_index": index, "item_id": item.get("id")}
            yield {"type": "response.output_item.added", **place, "item": item | emptied}
            if item["type"] == "function_call":
                kind = "response.function_call_arguments.delta"
                yield {"type": kind, **place, "delta": item["arguments"]}
            for number, part in enumerate(item["content"] if item["type"] == "message" else ()):
                at = {**place, "content_index": number}
                yield {"type": "response.content_part.added", **at, "part": part | {"text": ""}}
                yield {"type": "response.output_text.delta", **at, "delta": part.get("text", "")}
            yield {"type": "response.output_item.done", **place, "item": item}
        yield {"type": f"response.{body['status']}", "response": body}


def _is_the_models(item: Json) -> bool:
    return (
        item.get("role", "assistant") == "assistant" and item.get("type") != "function_call_output"
    )


def _as_items(message: Json) -> Iterator[Json]:
    role, native = message["role"], message.get("native")
    calls = [
        {
            **call.get("native", {}),
            "type": "function_call",
            "call_id": call["id"],
            **call["function"],
        }
        for call in message.get("tool_calls") or ()
    ]
    if role == "tool":
        result = {"call_id": message["tool_call_id"], "output": message["content"]}
        yield {"type": "function_call_output", **result}
    elif role != "assistant":
        parts = [_as_input(part) for part in parts_of(message["content"])]
        yield {**(native or {}), "role": role, "content": parts}
    elif native:
        changed = iter(calls)
        yield from (next(changed) if i.get("type") == "function_call" else i for i in native)
    else:
        text = text_of(message.get("content"))
        yield from [{"role": role, "content": text}] * bool(text) + calls


def _as_input(part: Json) -> Json:
    if part["type"] == "image_url":
        return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}
    return {**part, "type": "input_text"} if part["type"] == "text" else part


def _output(completion: Completion) -> list[Json]:
    suffix, done = completion.id.removeprefix("resp_"), {"status": "completed"}
    part = {"type": "output_text", "text": completion.text, "annotations": []}
    message = {"type": "message", "id": f"msg_{suffix}", "role": "assistant", "content": [part]}
    calls = [
        {"type": "function_call", "id": f"fc_{suffix}{place}", **call.native, **done}
        | {"call_id": call.id, "name": call.name, "arguments": call.arguments}
        for place, call in enumerate(completion.tool_calls)
    ]
    return [*(completion.native or [message | done] * bool(completion.text)), *calls]


def _read_response(completion: Completion, given: Json) -> None:
    from openai.types.responses import Response

    # Some servers do not repeat in the last event the items that they have sent.
    items = given.get("output") or completion.native
    response = Response.construct(**{**given, "output": items})
    completion.id, completion.model = string(response.id), string(response.model) or None
    completion.text, completion.native = "", []
    for item, native in zip(response.output, items, strict=True):
        if item.type == "function_call":
            call = RawToolCall(
                string(item.call_id), string(item.name), string(item.arguments), native
            )
            completion.tool_calls.append(call)
            continue
        completion.native.append(native)
        if item.type == "message":
            for part in item.content:
                completion.text += string(part.refusal if part.type == "refusal" else part.text)
        elif item.type == "reasoning":
            completion.reasoning += "\n\n".join(part.text for part in item.summary or ())
    if usage := response.usage:
        completion.usage = reported_usage(
            usage.input_tokens,
            usage.output_tokens,
            cached=getattr(usage.input_tokens_details, "cached_tokens", 0),
            written=getattr(usage.input_tokens_details, "cache_write_tokens", 0),
            reasoning=getattr(usage.output_tokens_details, "reasoning_tokens", 0),
        )
    if given.get("error"):
        raise from_error(given["error"])
    reason = response.incomplete_details and response.incomplete_details.reason
    if response.status != "completed" and reason not in _INCOMPLETE:
        raise unknown_finish(reason or response.status)
    completion.finish_reason = _INCOMPLETE.get(reason or "", completion.usual_finish)
    completion.is_whole = True
