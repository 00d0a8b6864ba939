"""Ollama's own chat API."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pytest_openclaw.core.trajectory import text_of
from pytest_openclaw.network.completion import Completion, RawToolCall, from_error
from pytest_openclaw.network.protocols.base import (
    Json,
    WireProtocol,
    as_object,
    as_text,
    call_in_message,
    image_in,
    names_by_id,
    parts_of,
    reported_usage,
    string,
    tokens_of,
    unknown_finish,
    with_ids,
)

LINES = "application/x-ndjson"


class Ollama(WireProtocol):
    """A stream is one body to a line, and is what a request gets unless it says otherwise."""

    endpoint = "/api/chat"
    stream_type = LINES
    keep_alive = b"\n"
    defaults = {"stream": False}  # noqa: RUF012

    def model_and_stream(self, path: str, body: Json) -> tuple[str, bool]:
        return str(body.get("model")), body.get("stream") is not False

    def read_messages(self, body: Json) -> Iterable[Json]:
        def read(message: Json) -> Json:
            calls = [
                call_in_message(c.get("id"), c["function"]["name"], c["function"]["arguments"], c)
                for c in message.get("tool_calls") or ()
            ]
            own = {key: message.get(key) for key in ("role", "content", "tool_call_id")}
            return {**own, "tool_calls": calls, "native": message}

        return with_ids(map(read, body["messages"]))

    def read_tools(self, body: Json) -> Iterable[Json]:
        return list(body.get("tools") or ())

    def message_fields(self, messages: list[Json]) -> Json:
        written: list[Json] = []
        names: dict[str, str] = {}
        for message in messages:
            names |= names_by_id(message)
            parts = parts_of(message.get("content"))
            fields = {
                "images": [image_in(part)[1] for part in parts if part["type"] == "image_url"],
                "tool_name": names.get(message.get("tool_call_id", "")),
                "tool_calls": [
                    call.get("native", {}) | _function(**call["function"])
                    for call in message.get("tool_calls") or ()
                ],
            }
            text = text_of([part for part in parts if "text" in part])
            given = {key: value for key, value in fields.items() if value}
            written.append(
                {**message.get("native", {}), "role": message["role"], "content": text, **given}
            )
        return {"messages": written}

    def write_tools(self, tools: list[Json]) -> list[Json]:
        return tools

    def choice_fields(self, tool_choice: Any) -> Json:
        """Ollama cannot make a model call a tool, but the tools can be taken away."""
        return {"tools": None} if tool_choice == "none" else {}

    def schema_fields(self, schema: Json) -> Json:
        return {"format": schema}

    def unmetered(self, body: Json) -> Iterator[str]:
        return iter(())

    def read_event(self, completion: Completion, event: Json) -> None:
        from ollama import ChatResponse

        if error := event.get("error"):
            raise from_error(error)
        response = ChatResponse.model_validate({"message": {"role": "assistant"}, **event})
        message, given = response.message, event.get("message", {}).get("tool_calls") or ()
        completion.model = response.model or completion.model
        completion.text += message.content or ""
        completion.reasoning += message.thinking or ""
        for call, native in zip(message.tool_calls or (), given, strict=True):
            name, arguments = call.function.name, as_text(dict(call.function.arguments))
            completion.tool_calls.append(
                RawToolCall(string(native.get("id")), name, arguments, native)
            )
        if response.done:
            completion.usage = reported_usage(response.prompt_eval_count, response.eval_count)
            if (reason := response.done_reason) not in (None, "stop", "length"):
                raise unknown_finish(reason)
            completion.finish_reason = reason if reason == "length" else completion.usual_finish
            completion.is_whole = True

    def write_body(self, completion: Completion) -> Json:
        calls = [
            call.native
            | _function(call.name, call.arguments)
            | ({"id": call.id} if call.id else {})
            for call in completion.tool_calls
        ]
        fields = {"thinking": completion.reasoning, "tool_calls": calls}
        given = {key: value for key, value in fields.items() if value}
        return {
            "model": completion.model,
            "message": {"role": "assistant", "content": completion.text, **given},
            "done": True,
            "done_reason": "length" if completion.finish_reason == "length" else "stop",
            **dict(zip(("prompt_eval_count", "eval_count"), tokens_of(completion), strict=True)),
        }

    def write_error(self, message: str, code: str, status: int) -> Json:
        return {"error": message}

    def frame(self, event: Json) -> str:
        return f"{json.dumps(event)}\n"


def _function(name: str, arguments: str) -> Json:
    return {"function": {"name": name, "arguments": as_object(arguments)}}
