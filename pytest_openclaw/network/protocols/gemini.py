"""Google's Gemini API."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from pytest_openclaw.core.trajectory import text_of
from pytest_openclaw.network.completion import Completion, ProviderFault, RawToolCall, from_error
from pytest_openclaw.network.protocols.base import (
    Json,
    WireProtocol,
    as_object,
    as_text,
    call_in_message,
    image_in,
    is_system,
    names_by_id,
    offered_tool,
    parts_of,
    reported_usage,
    string,
    tokens_of,
    unknown_finish,
    with_ids,
)

_PATH = re.compile(r"/v1beta/models/([\w.-]+):(streamGenerate|generate)Content")
_MODELS_FAILURES = (
    *("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "SAFETY"),
    *("RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"),
)
_FINISH_REASONS = {"stop": "STOP", "tool_calls": "STOP", "length": "MAX_TOKENS"}
_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY"}
# Google's documented signature for a call that its model did not make.
_UNSIGNED = {"thoughtSignature": "skip_thought_signature_validator"}


class Gemini(WireProtocol):
    """The model is named in the path, and each event of a stream has the shape of a body."""

    counts_the_stop = False

    def serves(self, path: str) -> bool:
        return bool(_PATH.fullmatch(path))

    def path(self, model: str, *, is_stream: bool) -> str:
        return f"/v1beta/models/{model}:{'streamGenerate' if is_stream else 'generate'}Content"

    def model_and_stream(self, path: str, body: Json) -> tuple[str, bool]:
        [(model, method)] = _PATH.findall(path)
        return model, method == "streamGenerate"

    def read_messages(self, body: Json) -> Iterable[Json]:
        system = body.get("systemInstruction")
        opening = [{"role": "system", "content": system["parts"]}] if system else []
        return [*opening, *with_ids(one for c in body["contents"] for one in _messages_in(c))]

    def read_tools(self, body: Json) -> Iterable[Json]:
        return [
            offered_tool(one["name"], one.get("parametersJsonSchema") or one.get("parameters"), one)
            for tool in body.get("tools") or ()
            for one in tool.get("functionDeclarations") or ()
        ]

    def message_fields(self, messages: list[Json]) -> Json:
        system, *said = messages if is_system(messages[0]) else [{}, *messages]
        contents: list[Json] = []
        names: dict[str, str] = {}
        for role, group in groupby(said, lambda message: message["role"]):
            parts: list[Json] = []
            for message in group:
                names |= names_by_id(message)
                parts += _parts(message, names)
            contents.append({"role": "model" if role == "assistant" else "user", "parts": parts})
        instruction = {"parts": list(_parts(system, {}))} if system else None
        return {"systemInstruction": instruction, "contents": contents}

    def write_tools(self, tools: list[Json]) -> list[Json]:
        return [
            {"functionDeclarations": [t.get("native") or _declared(t["function"]) for t in tools]}
        ]

    def choice_fields(self, tool_choice: Any) -> Json:
        config: Json = {"mode": _MODES.get(str(tool_choice), "ANY")}
        if not isinstance(tool_choice, str):
            config["allowedFunctionNames"] = [tool_choice["function"]["name"]]
        return {"toolConfig": {"functionCallingConfig": config}}

    def schema_fields(self, schema: Json) -> Json:
        config = {"responseMimeType": "application/json", "responseJsonSchema": schema}
        return {"generationConfig": config}

    def unmetered(self, body: Json) -> Iterator[str]:
        if "priority" in (body.get("serviceTier"), body.get("service_tier")):
            yield "serviceTier"
        for tool in body.get("tools") or ():
            yield from tool.keys() - {"functionDeclarations"}

    def read_event(self, completion: Completion, event: Json) -> None:
        from google.genai.types import GenerateContentResponse

        if error := event.get("error"):
            raise from_error(error)
        # The SDK warns of a word that it does not know, so these are read as they came.
        candidate = (event.get("candidates") or [{}])[0]
        reason, feedback = candidate.get("finishReason"), event.get("promptFeedback") or {}
        parts = (candidate.get("content") or {}).get("parts") or []
        counts = {k: v for k, v in (event.get("usageMetadata") or {}).items() if "Count" in k}
        known = {**event, "candidates": [{"content": {"parts": parts}}], "promptFeedback": None}
        response = GenerateContentResponse.model_validate(
            {**known, "usageMetadata": counts or None}, extra="ignore"
        )
        completion.id = response.response_id or completion.id
        completion.model = response.model_version or completion.model
        if usage := response.usage_metadata:
            completion.usage = reported_usage(
                (usage.prompt_token_count or 0) + (usage.tool_use_prompt_token_count or 0),
                (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
                cached=usage.cached_content_token_count,
                reasoning=usage.thoughts_token_count,
            )
        if blocked := feedback.get("blockReason"):
            raise ProviderFault("refusal", f"the prompt was blocked: {blocked}")
        for part, native in zip(response.parts or (), parts, strict=True):
            if call := part.function_call:
                made = RawToolCall(call.id or "", call.name or "", as_text(call.args), native)
                completion.tool_calls.append(made)
                continue
            completion.native.append(native)
            if part.thought:
                completion.reasoning += part.text or ""
            else:
                completion.text += part.text or ""
        if reason in ("STOP", "MAX_TOKENS"):
            completion.finish_reason = completion.usual_finish if reason == "STOP" else "length"
        elif reason in _MODELS_FAILURES:
            completion.finish_reason = reason
        elif reason not in (None, "FINISH_REASON_UNSPECIFIED"):
            raise unknown_finish(reason)

    def write_body(self, completion: Completion) -> Json:
        text = [{"text": completion.text}] if completion.text else []
        calls = [
            call.native | _function_call(call.id, call.name, call.arguments)
            for call in completion.tool_calls
        ]
        content = {"role": "model", "parts": [*(completion.native or text), *calls]}
        reason = completion.finish_reason or "stop"
        input, output = tokens_of(completion)
        return {
            "candidates": [
                {"content": content, "finishReason": _FINISH_REASONS.get(reason, reason)}
            ],
            "usageMetadata": {
                "promptTokenCount": input,
                "candidatesTokenCount": output,
                "totalTokenCount": input + output,
            },
        }

    def write_error(self, message: str, code: str, status: int) -> Json:
        return {"error": {"code": status, "message": message, "status": "INVALID_ARGUMENT"}}


def _messages_in(content: Json) -> Iterator[Json]:
    calls, rest = [], []
    for part in content["parts"]:
        if result := part.get("functionResponse"):
            given = result["response"]
            text = string(given.get("output", given.get("error", as_text(given))))
            yield {
                "role": "tool",
                "tool_call_id": result.get("id"),
                "content": text,
                "native": result,
            }
        elif call := part.get("functionCall"):
            calls.append(call_in_message(call.get("id"), call["name"], call.get("args"), part))
        else:
            rest.append(part)
    if calls or rest:
        role = "assistant" if content.get("role") == "model" else "user"
        yield {"role": role, "content": rest, "tool_calls": calls}


def _declared(function: Json) -> Json:
    described: Json = {key: function[key] for key in ("name", "description") if key in function}
    return {**described, "parametersJsonSchema": function.get("parameters") or {"type": "object"}}


def _function_call(id: str | None, name: str, arguments: str) -> Json:
    return {
        "functionCall": {"name": name, "args": as_object(arguments), **({"id": id} if id else {})}
    }


def _parts(message: Json, names: dict[str, str]) -> Iterator[Json]:
    if message["role"] == "tool":
        native = message.get("native", {})
        key = "error" if "error" in native.get("response", ()) else "output"
        result = {
            "name": names.get(message["tool_call_id"]),
            "response": {key: text_of(message["content"])},
        }
        yield {"functionResponse": native | result}
        return
    for part in parts_of(message.get("content")):
        if part.get("type") == "image_url":
            yield {"inlineData": dict(zip(("mimeType", "data"), image_in(part), strict=True))}
        else:
            yield {"text": part["text"]} if "type" in part else part
    for call in message.get("tool_calls") or ():
        native = call.get("native", _UNSIGNED)
        yield native | _function_call(native.get("functionCall", {}).get("id"), **call["function"])
