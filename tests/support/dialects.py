"""How the loopback provider speaks Messages, Responses, Gemini and Ollama.

Each dialect refuses what the real provider refuses, gives the tests a request in the shape of Chat
Completions, and writes a reply. None of this uses the plugin's own readers or writers.
"""

import base64
import json
import re
import uuid
from dataclasses import dataclass

THOUGHT = "Let me think."
SIGNATURE = base64.b64encode(b"signed by the loopback provider").decode()


class Invalid(Exception):
    """The real provider would answer HTTP 400."""


def require(condition, message):
    if not condition:
        raise Invalid(message)


def only(body, fields):
    require(not (unknown := set(body) - set(fields.split())), f"Unknown fields: {sorted(unknown)}")


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


@dataclass
class Said:
    """What a model answers. `calls` are (name, arguments), and `usage` is spelled as OpenAI's."""

    text: str | None
    calls: list
    finish: str | None
    usage: dict | None
    model: str

    @property
    def counts(self):
        """Input, the cached and the newly cached part of it, output, and the thinking in that."""
        usage = self.usage or {}
        cache = usage.get("prompt_tokens_details", {})
        return (
            usage.get("prompt_tokens", 0),
            cache.get("cached_tokens", 0),
            cache.get("cache_write_tokens", 0),
            usage.get("completion_tokens", 0),
            usage.get("completion_tokens_details", {}).get("reasoning_tokens", 0),
        )


def _call(id, name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": id, "type": "function", "function": function}


def _tool(name, parameters):
    require(re.fullmatch(r"[\w-]{1,64}", name), f"Invalid tool name: {name}")
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def _text(parts):
    return parts if isinstance(parts, str) else "\n".join(p["text"] for p in parts if "text" in p)


def _picture(media_type, data):
    return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{data}"}}


def _assistant(text, calls):
    return {"role": "assistant", "content": text, **({"tool_calls": calls} if calls else {})}


def _every_call_is_answered(messages):
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "A result has no call before it.")
            waiting.remove(message["tool_call_id"])
        else:
            require(not waiting, f"No result follows the calls {waiting}.")
            waiting = [call["id"] for call in message.get("tool_calls", ())]
    require(not waiting, f"No result follows the calls {waiting}.")
    return messages


def _send_events(handler, events, newline="\n"):
    handler.begin_stream(comment=False)
    for event in events:
        name = f"event: {event['type']}{newline}" if "type" in event else ""
        handler.write(f"{name}data: {json.dumps(event)}{newline * 2}".encode())
    handler.write(b"")


class Anthropic:
    path = r"/v1/messages"
    key_header = "x-api-key"

    def error(self, status, message):
        kind = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}
        error = {"type": kind.get(status, "invalid_request_error"), "message": message}
        return {"type": "error", "error": error}

    def read(self, handler, body):
        require(handler.headers["anthropic-version"], "anthropic-version: header is required")
        require("max_tokens" in body, "max_tokens: Field required")
        only(
            body,
            "model messages max_tokens system tools tool_choice stream thinking output_config "
            "temperature top_p metadata service_tier context_management cache_control",
        )
        messages = (
            [{"role": "system", "content": _text(body["system"])}] if "system" in body else []
        )
        for message in body["messages"]:
            only(message, "role content")
            content = message["content"]
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            require(
                blocks and all(b.get("text") != "" for b in blocks), "Content must be non-empty"
            )
            messages += self._read_message(message["role"], blocks, self._thinks(body))
        tools = [_tool(tool["name"], tool["input_schema"]) for tool in body.get("tools", ())]
        return {**body, "messages": _every_call_is_answered(messages), "tools": tools}

    def _thinks(self, body):
        return body.get("thinking", {}).get("type") in ("enabled", "adaptive")

    def _read_message(self, role, blocks, thinks):
        if role == "assistant":
            uses = [block for block in blocks if block["type"] == "tool_use"]
            if thinks and any(use["id"].startswith("toolu") for use in uses):
                first = blocks[0].get("thinking"), blocks[0].get("signature")
                require(first == (THOUGHT, SIGNATURE), "Expected a signed `thinking` block")
            yield _assistant(_text(blocks), [_call(u["id"], u["name"], u["input"]) for u in uses])
            return
        parts = []
        for block in blocks:
            if block["type"] == "tool_result":
                content = _text(block.get("content", ""))
                yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": content}
            elif block["type"] in ("image", "document"):
                parts.append(_picture(block["source"]["media_type"], block["source"]["data"]))
            else:
                require(block["type"] == "text", f"Unknown block: {block['type']}")
                parts.append(block)
        if parts:
            yield {"role": role, "content": parts}

    def write(self, handler, said):
        input, cached, written, output, thinking = said.counts
        usage = {
            "input_tokens": input - cached - written,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": written,
            "output_tokens": output,
            "output_tokens_details": {"thinking_tokens": thinking},
        }
        blocks = [{"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}]
        blocks *= self._thinks(handler.body)
        blocks += [{"type": "text", "text": said.text}] if said.text else []
        blocks += [
            {
                "type": "tool_use",
                "id": f"toolu_{uuid.uuid4().hex[:20]}",
                "name": name,
                "input": given,
            }
            for name, given in said.calls
        ]
        reason = {None: "tool_use" if said.calls else "end_turn", "length": "max_tokens"}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": said.model}
        end = {"stop_reason": reason.get(said.finish, said.finish), "stop_sequence": None}
        if not handler.body.get("stream"):
            handler.send_json({**message, "content": blocks, **end, "usage": usage})
            return
        begun = {**message, "content": [], "usage": {**usage, "output_tokens": 1}}
        events = [{"type": "message_start", "message": begun}, {"type": "ping"}]
        for index, block in enumerate(blocks):
            events += [{**event, "index": index} for event in self._block_events(block)]
        events += [{"type": "message_delta", "delta": end, "usage": {"output_tokens": output}}]
        _send_events(handler, [*events, {"type": "message_stop"}])

    def _block_events(self, block):
        if (kind := block["type"]) == "tool_use":
            empty, pieces = {**block, "input": {}}, ["", *halves(json.dumps(block["input"]))]
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        else:
            empty = {"type": kind, kind: ""}
            deltas = [{"type": f"{kind}_delta", kind: piece} for piece in halves(block[kind])]
            deltas += [{"type": "signature_delta", "signature": SIGNATURE}] * (kind == "thinking")
        yield {"type": "content_block_start", "content_block": empty}
        yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop"}


class OpenAI:
    path = r"/v1/responses"
    key_header = "Authorization"

    def error(self, status, message):
        return {"error": {"message": message, "type": "invalid_request_error", "code": None}}

    def read(self, handler, body):
        only(
            body,
            "model input instructions tools tool_choice stream store include reasoning text "
            "metadata max_output_tokens previous_response_id prompt_cache_key "
            "prompt_cache_retention prompt_cache_options context_management parallel_tool_calls "
            "temperature service_tier",
        )
        previous, stored = body.get("previous_response_id"), handler.server.stored
        require(not previous or previous in stored, "Previous response not found.")
        handler.items = [*stored.get(previous, ()), *body["input"]]
        messages = (
            [{"role": "system", "content": body["instructions"]}]
            if body.get("instructions")
            else []
        )
        for item in handler.items:
            kind = item.get("type", "message")
            if kind == "function_call_output":
                content = _text(item["output"])
                messages.append(
                    {"role": "tool", "tool_call_id": item["call_id"], "content": content}
                )
            elif item.get("role", "assistant") != "assistant":
                messages.append(self._read_input(item))
            else:
                if not messages or messages[-1]["role"] != "assistant":
                    messages.append(_assistant("", []))
                    is_ours = item.get("id", "").startswith("fc_loop")
                    require(not is_ours, "A function_call came without its reasoning item.")
                if kind == "function_call":
                    only(item, "type id call_id name arguments status")
                    call = _call(item["call_id"], item["name"], json.loads(item["arguments"]))
                    messages[-1].setdefault("tool_calls", []).append(call)
                elif kind == "message":
                    messages[-1]["content"] += _text(item["content"])
        tools = [
            _tool(t.get("name", t["type"]), t.get("parameters")) for t in body.get("tools", ())
        ]
        return {**body, "messages": _every_call_is_answered(messages), "tools": tools}

    def _read_input(self, item):
        parts = item["content"]
        if item["role"] != "user" or isinstance(parts, str):
            return {"role": item["role"].replace("developer", "system"), "content": _text(parts)}
        require(all(part["type"].startswith("input_") for part in parts), "Invalid content type")
        content = [
            {"type": "image_url", "image_url": {"url": part["image_url"]}}
            if "image_url" in part
            else {"type": "text", "text": part.get("text", "")}
            for part in parts
        ]
        return {"role": "user", "content": content}

    def write(self, handler, said):
        input, cached, written, output, thinking = said.counts
        unique = uuid.uuid4().hex[:20]
        summary = [{"type": "summary_text", "text": THOUGHT}]
        items = [
            {
                "type": "reasoning",
                "id": f"rs_{unique}",
                "summary": summary,
                "encrypted_content": SIGNATURE,
            }
        ]
        if said.text:
            part = {"type": "output_text", "text": said.text, "annotations": []}
            message = {"type": "message", "id": f"msg_{unique}", "role": "assistant"}
            items.append({**message, "status": "completed", "content": [part]})
        for place, (name, arguments) in enumerate(said.calls):
            ids = {"id": f"fc_loop{unique}{place}", "call_id": f"call_{unique}{place}"}
            call = {"name": name, "arguments": json.dumps(arguments), "status": "completed"}
            items.append({"type": "function_call", **ids, **call})
        reason = {"length": "max_output_tokens"}.get(said.finish, said.finish)
        response = {
            "id": f"resp_{unique}",
            "object": "response",
            "model": said.model,
            "status": "incomplete" if reason else "completed",
            "error": None,
            "incomplete_details": reason and {"reason": reason},
            "output": items,
            "usage": {
                "input_tokens": input,
                "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": written},
                "output_tokens": output,
                "output_tokens_details": {"reasoning_tokens": thinking},
                "total_tokens": input + output,
            },
        }
        if handler.body.get("store", True):
            handler.server.stored[response["id"]] = [*handler.items, *items]
        if not handler.body.get("stream"):
            handler.send_json(response)
            return
        begun = {**response, "status": "in_progress", "output": [], "usage": None}
        events = [{"type": "response.created", "response": begun}]
        for index, item in enumerate(items):
            where = {"output_index": index, "item_id": item["id"]}
            events += [{**event, **where} for event in self._item_events(item)]
        events.append({"type": f"response.{response['status']}", "response": response})
        _send_events(handler, [{**event, "sequence_number": n} for n, event in enumerate(events)])

    def _item_events(self, item):
        empty = {"reasoning": {"summary": []}, "message": {"content": []}}
        begun = {**item, **empty.get(item["type"], {"arguments": ""})}
        yield {"type": "response.output_item.added", "item": begun}
        if item["type"] == "message":
            [part] = item["content"]
            yield {
                "type": "response.content_part.added",
                "content_index": 0,
                "part": {**part, "text": ""},
            }
            for piece in halves(part["text"]):
                yield {"type": "response.output_text.delta", "content_index": 0, "delta": piece}
        elif item["type"] == "function_call":
            for piece in halves(item["arguments"]):
                yield {"type": "response.function_call_arguments.delta", "delta": piece}
            yield {"type": "response.function_call_arguments.done", "arguments": item["arguments"]}
        yield {"type": "response.output_item.done", "item": item}


class Google:
    path = r"/v1beta/models/([^:]+):(generateContent|streamGenerateContent\?alt=sse)"
    key_header = "x-goog-api-key"

    def error(self, status, message):
        return {"error": {"code": status, "message": message, "status": "INVALID_ARGUMENT"}}

    def read(self, handler, body):
        only(body, "contents systemInstruction tools toolConfig generationConfig")
        model, method = re.fullmatch(self.path, handler.path).groups()
        system = body.get("systemInstruction")
        messages = [{"role": "system", "content": _text(system["parts"])}] if system else []
        for content in body["contents"]:
            require(content["parts"], "contents.parts must not be empty.")
            for part in content["parts"]:
                only(part, "text thought thoughtSignature inlineData functionCall functionResponse")
            messages += self._read_content(content, model)
        declared = [one for tool in body.get("tools", ()) for one in tool["functionDeclarations"]]
        tools = [_tool(one["name"], one.get("parametersJsonSchema")) for one in declared]
        view = {"model": model, "stream": method != "generateContent", "tools": tools}
        return {**body, **view, "messages": _every_call_is_answered(messages)}

    def _read_content(self, content, model):
        """A result is paired with its call by the tool's name."""
        parts = [part for part in content["parts"] if not part.get("thought")]
        if content.get("role") == "model":
            calling = [part for part in parts if "functionCall" in part]
            if calling and model.startswith("gemini-3"):
                is_signed = calling[0].get("thoughtSignature") in (
                    SIGNATURE,
                    "skip_thought_signature_validator",
                )
                require(is_signed, "Function call is missing a thought_signature.")
            calls = [part["functionCall"] for part in calling]
            yield _assistant(_text(parts), [_call(c["name"], c["name"], c["args"]) for c in calls])
            return
        said = []
        for part in parts:
            if result := part.get("functionResponse"):
                [output] = result["response"].values()
                yield {"role": "tool", "tool_call_id": result["name"], "content": output}
            elif data := part.get("inlineData"):
                said.append(_picture(data["mimeType"], data["data"]))
            else:
                said.append({"type": "text", "text": part["text"]})
        if said:
            yield {"role": "user", "content": said}

    def write(self, handler, said):
        input, cached, _, output, thinking = said.counts
        parts = [{"text": THOUGHT, "thought": True}]
        parts += [{"text": piece} for piece in halves(said.text or "") if piece]
        for place, (name, arguments) in enumerate(said.calls):
            signed = {} if place else {"thoughtSignature": SIGNATURE}
            parts.append({"functionCall": {"name": name, "args": arguments}, **signed})
        usage = {
            "promptTokenCount": input,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": output - thinking,
            "thoughtsTokenCount": thinking,
            "totalTokenCount": input + output,
            "promptTokensDetails": [{"modality": "TEXT", "tokenCount": input}],
        }

        def chunk(own, **end):
            candidate = {"content": {"role": "model", "parts": own}, "index": 0, **end}
            counts = usage if end else {"promptTokenCount": input}
            return {"candidates": [candidate], "usageMetadata": counts, "modelVersion": said.model}

        reason = {None: "STOP", "length": "MAX_TOKENS"}.get(said.finish, said.finish)
        if handler.asked["stream"]:
            chunks = [
                *(chunk([part]) for part in parts),
                chunk([{"text": ""}], finishReason=reason),
            ]
            _send_events(handler, chunks, "\r\n")
        else:
            handler.send_json(chunk(parts, finishReason=reason))


class Ollama:
    path = r"/api/chat"
    key_header = "Authorization"

    def error(self, status, message):
        return {"error": message}

    def read(self, handler, body):
        messages = []
        for given in body["messages"]:
            require(isinstance(given["content"], str), "json: cannot unmarshal into string")
            functions = [call["function"] for call in given.get("tool_calls", ())]
            require(
                all(isinstance(f["arguments"], dict) for f in functions), "json: cannot unmarshal"
            )
            message = {"role": given["role"], "content": given["content"]}
            if functions:
                message["tool_calls"] = [
                    _call(f["name"], f["name"], f["arguments"]) for f in functions
                ]
            if given["role"] == "tool":
                message["tool_call_id"] = given.get("tool_name")
            if pictures := [_picture("image/png", data) for data in given.get("images", ())]:
                message["content"] = [{"type": "text", "text": given["content"]}, *pictures]
            messages.append(message)
        return {"stream": True, "tools": [], **body, "messages": messages}

    def write(self, handler, said):
        input, _, _, output, _ = said.counts
        calls = [{"function": {"name": name, "arguments": given}} for name, given in said.calls]
        end = {
            "done_reason": said.finish or "stop",
            "prompt_eval_count": input,
            "eval_count": output,
        }

        def line(is_done, **fields):
            message = {"role": "assistant", "content": "", **fields}
            return {
                "model": said.model,
                "message": message,
                "done": is_done,
                **(end if is_done else {}),
            }

        if not handler.asked["stream"]:
            handler.send_json(
                line(True, content=said.text or "", thinking=THOUGHT, tool_calls=calls)
            )
            return
        lines = [line(False, thinking=THOUGHT)]
        lines += [line(False, content=piece) for piece in halves(said.text or "")]
        lines += [line(False, tool_calls=[call]) for call in calls]
        handler.begin_stream("application/x-ndjson", comment=False)
        for one in (*lines, line(True)):
            handler.write(json.dumps(one, ensure_ascii=False).encode() + b"\n")
        handler.write(b"")


DIALECTS = {"anthropic": Anthropic(), "openai": OpenAI(), "google": Google(), "ollama": Ollama()}
