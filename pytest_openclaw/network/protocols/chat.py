"""OpenAI's Chat Completions, which OpenRouter and compatible endpoints speak too."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from pytest_openclaw.core.trajectory import text_of
from pytest_openclaw.network.completion import Completion, RawToolCall, from_error
from pytest_openclaw.network.protocols.base import (
    USUAL_TIERS,
    Json,
    WireProtocol,
    as_object,
    as_text,
    string,
    unknown_finish,
)

if TYPE_CHECKING:
    from openai.types.chat.chat_completion_chunk import ChoiceDelta

DONE = "[DONE]"

_FINISH = {
    **dict.fromkeys(("stop", "end"), "stop"),
    **dict.fromkeys(("tool_calls", "tool_call", "function_call"), "tool_calls"),
    "length": "length",
}
# Gemini's own words come through its compatible endpoint and through routers.
_MODELS_FAILURE = re.compile(r"content_filter|refusal|MALFORMED_FUNCTION_CALL|UNEXPECTED_TOOL_CALL")
_SEARCH_FIELDS = ("plugins", "web_search_options")


class ChatCompletions(WireProtocol):
    """The protocol whose messages and tools are the internal form."""

    endpoint = "/v1/chat/completions"

    def serves(self, path: str) -> bool:
        return path in (self.endpoint, f"/api{self.endpoint}")

    def read_messages(self, body: Json) -> Iterable[Json]:
        return list(body["messages"])

    def read_tools(self, body: Json) -> Iterable[Json]:
        return [tool for tool in body.get("tools") or () if "function" in tool]

    def message_fields(self, messages: list[Json]) -> Json:
        return {"messages": messages}

    def write_tools(self, tools: list[Json]) -> list[Json]:
        return tools

    def choice_fields(self, tool_choice: Any) -> Json:
        return {"tool_choice": tool_choice}

    def schema_fields(self, schema: Json) -> Json:
        strict = {"name": "verdict", "strict": True, "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": strict}}

    def unmetered(self, body: Json) -> Iterator[str]:
        yield from (key for key in (*_SEARCH_FIELDS, "preset") if body.get(key))
        if body.get("service_tier") not in USUAL_TIERS:
            yield "service_tier"
        for tool in body.get("tools") or ():
            if tool.get("type", "function") != "function":
                yield str(tool["type"])

    def read_json(self, completion: Completion, source: str | bytes) -> None:
        if source == DONE:
            completion.is_whole = True
        else:
            super().read_json(completion, source)

    def read_event(self, completion: Completion, event: Json) -> None:
        from openai.types.chat.chat_completion_chunk import ChoiceDelta

        choice = (event.get("choices") or [{}])[0]
        completion.usage = event.get("usage") or choice.get("usage") or completion.usage
        completion.id = string(event.get("id")) or completion.id
        completion.model = string(event.get("model")) or completion.model
        completion.provider = string(event.get("provider")) or completion.provider
        delta = choice.get("delta") or {}
        if "delta" not in choice and (delta := choice.get("message") or {}):
            completion.is_whole = True
            for index, call in enumerate(delta.get("tool_calls") or ()):
                call["index"] = index
        _add_delta(completion, ChoiceDelta.construct(**delta))
        if rest := {k: v for k, v in delta.items() if v and k not in ("role", "tool_calls")}:
            completion.native.append(rest)
        reason = string(choice.get("finish_reason"))
        said = f"{reason} {string(choice.get('native_finish_reason'))}"
        if error := event.get("error") or choice.get("error"):
            raise from_error(error)
        if reason and not (reason in _FINISH or _MODELS_FAILURE.search(said)):
            raise unknown_finish(said)
        completion.finish_reason = _FINISH.get(reason, reason) or completion.finish_reason

    def write_body(self, completion: Completion) -> Json:
        calls = {"tool_calls": _calls(completion)} if completion.tool_calls else {}
        message = {"role": "assistant", "content": completion.text, **calls}
        return _envelope(completion, {"message": message}, is_last=True)

    def write_events(self, completion: Completion) -> Iterator[Json]:
        text = [{"content": completion.text}] if completion.text else []
        calls = [{"tool_calls": [call]} for call in _calls(completion)]
        for delta in ({"role": "assistant"}, *(completion.native or text), *calls):
            yield _envelope(completion, {"delta": delta}, is_last=False)
        yield _envelope(completion, {"delta": {}}, is_last=True)

    def write_reply(self, completion: Completion, *, is_stream: bool) -> bytes:
        end = f"data: {DONE}\n\n" if is_stream and completion.received is None else ""
        return super().write_reply(completion, is_stream=is_stream) + end.encode()


def _add_delta(completion: Completion, delta: "ChoiceDelta") -> None:
    """Not the SDK's own accumulator, which needs an index and a type that many servers omit."""
    extra = delta.model_extra or {}
    completion.text += text_of(delta.content) or string(delta.refusal)
    completion.reasoning += string(extra.get("reasoning")) or string(extra.get("reasoning_content"))
    for part in delta.tool_calls or ():
        same_index = (c for c in reversed(completion.tool_calls) if c.native["index"] == part.index)
        call = next(same_index, None)
        # Some servers give every call the same index, or none.
        if call is None or (call.id and string(part.id) not in ("", call.id)):
            is_usual = part.index == len(completion.tool_calls)
            quirks = {} if is_usual else {"index": part.index}
            call = RawToolCall(native={"index": part.index}, quirks=quirks)
            completion.tool_calls.append(call)
        call.id = string(part.id) or call.id
        call.native |= part.model_extra or {}
        if part.function:
            arguments: Any = part.function.arguments or ""
            call.name = string(part.function.name) or call.name
            call.arguments += as_text(arguments)
            call.quirks |= {} if isinstance(arguments, str) else {"is_object": True}


def _calls(completion: Completion) -> list[Json]:
    return [
        {
            **call.native,
            "index": call.quirks.get("index", index),
            "id": call.id,
            "type": "function",
            "function": {
                "name": call.name,
                "arguments": as_object(call.arguments)
                if call.quirks.get("is_object")
                else call.arguments,
            },
        }
        for index, call in enumerate(completion.tool_calls)
    ]


def _envelope(completion: Completion, choice: Json, *, is_last: bool) -> Json:
    reason = (completion.finish_reason or completion.usual_finish) if is_last else None
    fields = {"id": completion.id, "model": completion.model, "usage": is_last and completion.usage}
    given = {key: value for key, value in fields.items() if value}
    return {**given, "choices": [{"index": 0, **choice, "finish_reason": reason}]}
