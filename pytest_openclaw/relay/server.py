"""The chat completions endpoint that OpenClaw is pointed at."""

import asyncio
import json
import secrets
from contextlib import suppress
from typing import Any

from aiohttp import web

from pytest_openclaw.relay.completion import Completion
from pytest_openclaw.relay.traffic import Rejected, Traffic

KEEP_ALIVE_SECONDS = 10.0
_MAX_REQUEST_BYTES = 64 * 2**20


class LoopbackServer:
    def __init__(self, app: web.Application) -> None:
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)

    async def start(self) -> int:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return int(self._runner.addresses[0][1])

    async def close(self) -> None:
        await self._runner.cleanup()


class Relay(LoopbackServer):
    def __init__(self) -> None:
        self.token = secrets.token_hex(16)
        self.traffic: Traffic | None = None
        self.was_called_idle = False
        app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
        app.router.add_post("/v1/chat/completions", self._complete)
        super().__init__(app)

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
            return _refuse(Rejected("Wrong token."), status=401)
        try:
            asked = await request.json()
            if not all(isinstance(message, dict) for message in asked["messages"] or [None]):
                raise ValueError
        except (ValueError, LookupError, TypeError, RecursionError):
            return _refuse(Rejected("This is not a chat completion request."))
        if not self.traffic:
            self.was_called_idle = True
            return _refuse(Rejected("No trial is running."))
        answer = asyncio.create_task(self.traffic.answer(asked))
        try:
            return await _respond(request, answer, is_stream=bool(asked.get("stream")))
        finally:
            answer.cancel()


async def _respond(
    request: web.Request, answer: asyncio.Task[Completion], *, is_stream: bool
) -> web.StreamResponse:
    content_type = "text/event-stream" if is_stream else "application/json"
    response = web.StreamResponse(headers={"Content-Type": content_type})
    with suppress(ConnectionError):
        # The status waits as long as it can, because an error under 200 is second best.
        while not (await asyncio.wait([answer], timeout=KEEP_ALIVE_SECONDS))[0]:
            await response.prepare(request)
            await response.write(b": waiting\n\n" if is_stream else b" ")
        try:
            completion = answer.result()
            body = completion.as_stream() if is_stream else completion.as_body()
        except Rejected as rejection:
            if not response.prepared:
                return _refuse(rejection)
            body = json.dumps(_error(rejection)).encode()
            body = b"data: " + body + b"\n\n" if is_stream else body
        await response.prepare(request)
        await response.write_eof(body)
    return response


def _refuse(rejection: Rejected, status: int = 400) -> web.Response:
    return web.json_response(_error(rejection), status=status)


def _error(rejection: Rejected) -> dict[str, Any]:
    kind = "invalid_request_error"
    return {"error": {"message": str(rejection), "type": kind, "code": rejection.code}}
