"""A model provider on loopback that speaks like OpenRouter, faults included.

A model is a function from a request to an answer, and an answer is a function that writes it.
"""

import json
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-or-v1-loopback-5f1d0c7be2a94e86"
JUDGE = "openai/gpt-5.4-mini"
COST = 0.001
USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 50,
    "total_tokens": 1050,
    "prompt_tokens_details": {"cached_tokens": 400},
    "completion_tokens_details": {"reasoning_tokens": 10},
    "cost": COST,
}


def catalog_entry(model, **changes):
    return {
        "id": model,
        "canonical_slug": model,
        "context_length": 200_000,
        "top_provider": {"max_completion_tokens": 16_000},
        "architecture": {"input_modalities": ["text"]},
        "supported_parameters": ["tools", "reasoning", "structured_outputs", "max_tokens"],
        "pricing": {"prompt": "0.000001", "completion": "0.000004"},
        **changes,
    }


class Provider(ThreadingHTTPServer):
    def __init__(self, key=KEY):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/v1"
        self.key = key
        """None for a server that wants no key."""
        self.key_status = {"limit_remaining": None, "usage": 0}
        self.models = {}
        self.catalog = {}
        """None for a server that has no catalog."""
        self.requests = []
        """The body of each chat completion request."""
        self.headers_seen = []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def add(self, model, behaviour, **catalog_changes):
        self.models[model] = behaviour
        if self.catalog is not None:
            self.catalog[model] = catalog_entry(model, **catalog_changes)

    def requests_for(self, model):
        return [request for request in self.requests if request["model"] == model]

    def requests_about(self, key):
        """The agents' requests in the conversation that has <key> in it."""
        return [r for r in self.requests if r["model"] != JUDGE and f"<{key}>" in user_text(r)]

    @property
    def options(self):
        return [f"--openclaw-base-url={self.url}", "--openclaw-api-key-env=OPENROUTER_API_KEY"]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    @property
    def _has_key(self):
        return not self.server.key or self.headers["Authorization"] == f"Bearer {self.server.key}"

    def do_GET(self):
        self.server.headers_seen.append(dict(self.headers))
        catalog = self.server.catalog
        if self.path.endswith("/models") and catalog is not None:
            self.send_json({"data": list(catalog.values())})
        elif self.path.endswith("/key") and catalog is not None:
            if self._has_key:
                self.send_json({"data": self.server.key_status})
            else:
                http_error(401, "User not found.")(self)
        else:
            http_error(404, "Not found")(self)

    def do_POST(self):
        self.asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.headers_seen.append(dict(self.headers))
        self.server.requests.append(self.asked)
        if not self._has_key:
            http_error(401, "User not found.")(self)
        elif behaviour := self.server.models.get(self.asked["model"]):
            behaviour(self.asked)(self)
        else:
            http_error(400, f"{self.asked['model']} is not a valid model ID")(self)

    def send_json(self, body, status=200, headers=()):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in [("Content-Type", "application/json"), *headers]:
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def begin_stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.write(b": OPENROUTER PROCESSING\n\n")

    def write(self, data):
        """An empty write ends the stream."""
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def event(self, delta, finish_reason=None, **fields):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        chunk = {**self.envelope, "choices": [choice], **fields}
        self.write(b"data: %s\n\n" % json.dumps(chunk).encode())

    @property
    def envelope(self):
        return {"id": "gen-1", "model": self.asked["model"], "provider": "Loopback"}


# Answers


def answer(text=None, calls=(), *, usage=USAGE, finish=None, extra=None, **envelope):
    """`calls` are (name, arguments). `extra` joins the message; `envelope` may set `model`."""

    def write(handler):
        reason = finish or ("tool_calls" if calls else "stop")
        turn = len(handler.asked["messages"])
        tool_calls = [
            {
                "id": f"call_{turn}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(calls)
        ]
        reported = {"usage": usage} if usage else {}
        opening = {"role": "assistant", **(extra or {})}
        if not handler.asked.get("stream"):
            message = {**opening, "content": text, "tool_calls": tool_calls or None}
            choice = {"index": 0, "message": message, "finish_reason": reason}
            handler.send_json({**handler.envelope, **envelope, "choices": [choice], **reported})
            return
        handler.begin_stream()
        handler.event(opening, **envelope)
        for half in _halves(text or ""):
            handler.event({"content": half}, **envelope)
        for index, call in enumerate(tool_calls):
            first, second = _halves(call["function"]["arguments"])
            start = {**call, "function": {**call["function"], "arguments": first}}
            for part in (start, {"function": {"arguments": second}}):
                handler.event({"tool_calls": [{"index": index, **part}]}, **envelope)
        handler.event({}, reason, **envelope)
        handler.event({}, reason, **envelope, **reported)
        handler.write(b"data: [DONE]\n\n")
        handler.write(b"")

    return write


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def use(tool, /, **arguments):
    return answer(calls=[(tool, arguments)])


def shell(command, **arguments):
    return use("exec", command=command, **arguments)


def after(seconds, then):
    def write(handler):
        time.sleep(seconds)
        then(handler)

    return write


def http_error(status, message="It went wrong", retry_after=None, **metadata):
    error = {"code": status, "message": message, "metadata": metadata}
    headers = [] if retry_after is None else [("Retry-After", str(retry_after))]
    return lambda handler: handler.send_json({"error": error}, status, headers)


_UPSTREAM_ERROR = {"code": 502, "message": "Upstream went away"}
PARTIAL = "half-a-reply"


def error_in_body(handler):
    handler.send_json({"error": _UPSTREAM_ERROR})


def error_in_choice(handler):
    choice = {"message": {"content": PARTIAL}, "finish_reason": "error", "error": _UPSTREAM_ERROR}
    handler.send_json({**handler.envelope, "choices": [choice], "usage": USAGE})


def error_in_stream(handler):
    handler.begin_stream()
    handler.event({"content": PARTIAL})
    handler.event({"content": ""}, "error", error=_UPSTREAM_ERROR)
    handler.write(b"")


def cut_stream(handler):
    handler.begin_stream()
    handler.event({"content": PARTIAL})
    handler.close_connection = True


def stalled_stream(handler):
    """It goes on sending keep-alives, which are not progress."""
    handler.begin_stream()
    handler.event({"content": PARTIAL})
    while not handler.server.closing.wait(0.1):
        handler.write(b": OPENROUTER PROCESSING\n\n")


def endless_stream(handler):
    handler.begin_stream()
    while not handler.server.closing.wait(0.1):
        handler.event({"content": "and so on "})


# Models


def plays(*answers):
    """Goes by how far the conversation is, so it serves any number of trials at once."""

    def model(request):
        step = sum(message["role"] == "assistant" for message in request["messages"])
        return answers[min(step, len(answers) - 1)]

    return model


def first(faults, then):
    """Gives each of `faults` once, and is the model `then` from there on."""
    remaining = list(faults)
    return lambda request: remaining.pop(0) if remaining else then(request)


def user_text(request):
    contents = [message["content"] for message in request["messages"] if message["role"] == "user"]
    parts = [[{"text": content}] if isinstance(content, str) else content for content in contents]
    return "\n".join(part.get("text", "") for own in parts for part in own)


def by_prompt(models):
    """The model whose key is in the user's messages, as <key>."""

    def model(request):
        asked = user_text(request)
        return next(own for key, own in models.items() if f"<{key}>" in asked)(request)

    return model


def judges(*scores):
    """Gives criteria these scores, the last one repeating, and quotes the first user message."""

    def model(request):
        asked, _, evidence = user_text(request).partition("=== EVIDENCE")
        quote = re.search(r"^\| (.+)", evidence, re.MULTILINE)[1]
        entries = [
            {
                "number": n,
                "quote": quote,
                "reason": "Scripted.",
                "unseen": 0,
                "score": scores[:n][-1],
            }
            for n in map(int, re.findall(r"^(\d+)\. ", asked, re.MULTILINE))
        ]
        return answer(json.dumps({"criteria": entries}))

    return model
