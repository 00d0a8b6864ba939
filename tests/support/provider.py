"""A model provider on loopback that speaks like OpenRouter or another provider, faults included.

A model is a function from a request to an answer, and an answer is a function that writes it.
In every protocol, the request that a model gets has the shape of Chat Completions.
"""

import json
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pytest_openclaw.network.live_model import TRIVIAL_PROMPT
from support.dialects import DIALECTS, Invalid, Said, halves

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
    def __init__(self, key=KEY, name=None):
        """`name` is as in --openclaw-provider. Without one it is a compatible endpoint."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.name, self.dialect = name, DIALECTS.get(name)
        root = {"anthropic": "", "google": "", "ollama": "", "openai": "/v1"}.get(name, "/api/v1")
        self.url = f"http://127.0.0.1:{self.server_port}{root}"
        self.key = key
        """None for a server that wants no key."""
        self.key_status = {"limit_remaining": None, "usage": 0}
        self.models = {}
        self.catalog = {}
        """None for a server that has no catalog."""
        self.requests = []
        """Each model call, in the shape of Chat Completions."""
        self.bodies = []
        """Each model call as it came, also if it was invalid."""
        self.paths = []
        self.pages = {}
        """By path: JSON, or a function that is given the handler."""
        self.stored = {}
        """The conversations that Responses can go on with."""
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
        named = [f"--openclaw-provider={self.name}"] if self.name else []
        key = "--openclaw-api-key-env=OPENROUTER_API_KEY"
        return [*named, f"--openclaw-base-url={self.url}", key]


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
        key, dialect = self.server.key, self.server.dialect
        header = dialect.key_header if dialect else "Authorization"
        return not key or self.headers[header] == ("Bearer " * (header == "Authorization")) + key

    def _has_served_a_page(self):
        self.server.headers_seen.append(dict(self.headers))
        self.server.paths.append(self.path)
        if (page := self.server.pages.get(self.path.partition("?")[0])) is None:
            return False
        page(self) if callable(page) else self.send_json(page)
        return True

    def do_GET(self):
        if self._has_served_a_page():
            return
        catalog = None if self.server.dialect else self.server.catalog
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
        self.asked = self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self._has_served_a_page():
            return
        dialect = self.server.dialect
        if not re.fullmatch(dialect.path if dialect else r".*/chat/completions(\?.*)?", self.path):
            http_error(404, "Not found")(self)
            return
        self.server.bodies.append(self.body)
        try:
            self.asked = dialect.read(self, self.body) if dialect else self.body
        except Invalid as error:
            http_error(400, str(error))(self)
            return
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

    def begin_stream(self, content_type="text/event-stream", *, comment=True):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if comment:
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
        if dialect := handler.server.dialect:
            model = envelope.get("model", handler.asked["model"])
            dialect.write(handler, Said(text, calls, finish, usage, model))
            return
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
        for half in halves(text or ""):
            handler.event({"content": half}, **envelope)
        for index, call in enumerate(tool_calls):
            first, second = halves(call["function"]["arguments"])
            start = {**call, "function": {**call["function"], "arguments": first}}
            for part in (start, {"function": {"arguments": second}}):
                handler.event({"tool_calls": [{"index": index, **part}]}, **envelope)
        handler.event({}, reason, **envelope)
        handler.event({}, reason, **envelope, **reported)
        handler.write(b"data: [DONE]\n\n")
        handler.write(b"")

    return write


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

    def write(handler):
        dialect = handler.server.dialect
        body = dialect.error(status, message) if dialect else {"error": error}
        handler.send_json(body, status, headers)

    return write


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


def _first_events(then, end):
    """The start of another answer's stream, in any protocol."""

    def write(handler):
        if not handler.asked.get("stream"):
            handler.close_connection = True
            return
        pieces = []
        handler.write = pieces.append
        then(handler)
        del handler.write
        for piece in pieces[: len(pieces) // 2]:
            handler.write(piece)
        end(handler)

    return write


def cut_short(then):
    return _first_events(then, lambda handler: handler.write(b""))


def stalled(then):
    """It goes on sending keep-alives, which are not progress."""
    keep_alives = {"anthropic": b'event: ping\ndata: {"type": "ping"}\n\n', "ollama": b"\n"}

    def wait(handler):
        while not handler.server.closing.wait(0.1):
            handler.write(keep_alives.get(handler.server.name, b": still here\n\n"))

    return _first_events(then, wait)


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
        if asked == TRIVIAL_PROMPT:  # After a refusal, which then proves to be the case's own.
            return answer("ready", usage={**USAGE, "cost": 0})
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
