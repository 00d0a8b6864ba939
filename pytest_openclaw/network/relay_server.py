"""The relay's HTTP side: it answers at the provider's real host, and on a loopback port.

It is apart from what it serves because aiohttp is slow to import, and only a trial needs it.
"""

import asyncio
import json
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from aiohttp import web

from pytest_openclaw.network.completion import Completion, Rejected
from pytest_openclaw.network.endpoint import KEY_HEADERS, PROVIDERS, ProviderName
from pytest_openclaw.network.outside import NotAnswered, passed_on
from pytest_openclaw.network.protocols import PROTOCOLS
from pytest_openclaw.network.protocols.base import MALFORMED, ModelRequest
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.network.servers import LoopbackServer

KEEP_ALIVE_SECONDS = 10.0
_MAX_REQUEST_BYTES = 64 * 2**20
# With the key, these would reach another endpoint or another account.
_NOT_FORWARDED = {
    *KEY_HEADERS,
    *("x-http-method-override", "x-goog-user-project", "openai-organization", "openai-project"),
    *("accept-encoding", "content-type"),
}
# OpenClaw asks for it without a key, whether or not we have entries for it.
_CATALOG = "/api/v1/models"
_QUERY_KEYS = ("alt", "beta")


class Relay(LoopbackServer):
    """Takes the model calls of one provider's protocol, and refuses OpenClaw's other requests."""

    def __init__(self, provider: ProviderName, pages: Mapping[str, Any]) -> None:
        self.token = secrets.token_hex(16)
        """What OpenClaw holds in place of the key."""
        self.traffic: ModelTraffic | None = None
        self.was_called_idle = False
        self._host = PROVIDERS[provider].host
        self._protocol = PROTOCOLS[PROVIDERS[provider].protocol]
        self._pages = pages
        app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
        app.router.add_route("*", "/{path:.*}", self._answer)
        super().__init__(app)

    def serves(self, host: str, port: int) -> bool:
        return host == self._host

    async def answer(self, request: web.BaseRequest) -> web.StreamResponse | None:
        """The host has other uses, such as a page or a skill's API with a key of its own.

        No model call is left to the attempt, where it would not be metered.
        """
        if request.path == _CATALOG or self._has_token(request):
            return await self._answer(request)
        if request.method != "POST" or not self._protocol.serves(request.path):
            return None
        if self.traffic:
            self.traffic.forbidden.append("the contestant's provider with a key of its own")
        raise NotAnswered("refused", "only OpenClaw may call a model at this host", 401)

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.method == "GET" and request.path in self._pages:
            return web.json_response(self._pages[request.path])
        if request.method != "POST" or not self._protocol.serves(request.path):
            return self._refuse(Rejected("Only model calls are answered at this host."), 404)
        if not self._has_token(request):
            return self._refuse(Rejected("Wrong token."), 401)
        try:
            asked = await self._read(request)
        except Rejected as rejection:
            return self._refuse(rejection)
        if not self.traffic:
            self.was_called_idle |= not asked.is_side
            return self._refuse(Rejected("No trial is running."))
        answer = asyncio.create_task(self.traffic.answer(asked))
        try:
            return await self._respond(request, asked, answer)
        finally:
            answer.cancel()

    def _has_token(self, request: web.BaseRequest) -> bool:
        given = [request.query.get("key", ""), *(request.headers.get(h, "") for h in KEY_HEADERS)]
        keys = (key.removeprefix("Bearer ").encode(errors="replace") for key in given)
        return any(secrets.compare_digest(key, self.token.encode()) for key in keys)

    async def _read(self, request: web.BaseRequest) -> ModelRequest:
        try:
            asked = self._protocol.read_request(request.path, json.loads(await request.read()))
        except MALFORMED:
            raise Rejected("This is not a request to a model.") from None
        headers = {
            name.lower(): value
            for name, value in passed_on(request.headers.items())
            if name.lower() not in _NOT_FORWARDED and value.isascii()
        }
        query = {key: value for key, value in request.query.items() if key in _QUERY_KEYS}
        return replace(asked, headers=headers, query=query)

    async def _respond(
        self, request: web.BaseRequest, asked: ModelRequest, answer: asyncio.Task[Completion]
    ) -> web.StreamResponse:
        protocol, is_stream = self._protocol, asked.is_stream
        content_type = protocol.stream_type if is_stream else "application/json"
        response = web.StreamResponse(headers={"Content-Type": content_type})
        with suppress(ConnectionError):
            # The status waits as long as it can, because an error under 200 is second best.
            while not (await asyncio.wait([answer], timeout=KEEP_ALIVE_SECONDS))[0]:
                await response.prepare(request)
                await response.write(protocol.keep_alive if is_stream else b" ")
            try:
                completion = answer.result()
                protocol.answered(asked, completion)
                body = protocol.write_reply(completion, is_stream=is_stream)
            except Rejected as rejection:
                if not response.prepared:
                    return self._refuse(rejection)
                error = protocol.write_error(str(rejection), rejection.code, 400)
                body = (protocol.frame(error) if is_stream else json.dumps(error)).encode()
            await response.prepare(request)
            await response.write_eof(body)
        return response

    def _refuse(self, rejection: Rejected, status: int = 400) -> web.Response:
        error = self._protocol.write_error(str(rejection), rejection.code, status)
        return web.json_response(error, status=status)
