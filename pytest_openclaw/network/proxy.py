"""The HTTP proxy through which all of a sandbox's traffic passes.

It runs on the host, and is reached only over the sandbox's tunnel. It opens TLS for a host that a
handler or a responder serves, and passes any other connection on unopened if the policy allows it.
"""

import asyncio
import logging
import re
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http.client import responses
from pathlib import Path
from typing import Protocol

from aiohttp import web
from aiohttp.web_exceptions import HTTPRequestEntityTooLarge
from yarl import URL

from pytest_openclaw.core.http import HttpRequest, HttpResponse
from pytest_openclaw.core.workspace import Entry
from pytest_openclaw.network.certificates import authority_pem, server_context
from pytest_openclaw.network.keys import placeholder
from pytest_openclaw.network.mocks import HttpMock
from pytest_openclaw.network.outside import (
    CONNECT_SECONDS,
    MAX_BODY_BYTES,
    NotAnswered,
    OutsideTraffic,
    passed_on,
)
from pytest_openclaw.network.policy import (
    BROWSER_SERVICES,
    NetworkPolicy,
    canonical_host,
    split_host,
)
from pytest_openclaw.network.responders import MockResponder
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.sandbox import Sandbox

_RESOLVER = Path(__file__).with_name("resolver.cjs")
_CONNECT = b"CONNECT "
_TLS_HANDSHAKE = b"\x16"
_MAX_HEAD_BYTES = 2**14
_MAX_LINE_BYTES = 2**16
_CHUNK_BYTES = 2**18
_LOOPBACK = "localhost,127.0.0.1,::1"
# The address that a server prints when it listens on all of them. OpenClaw sets NO_PROXY anew,
# without these, so the proxy leads them back into the sandbox.
_OWN_HOSTS = ("0.0.0.0", "::")
_TO_OWN_SERVER = re.compile(rb"([A-Z]+) http://(?:0\.0\.0\.0|\[::\])(?::(\d+))?(/.*\r\n)")
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO")
# OpenClaw fetches this soon after it starts, and has no setting against it. It is not the agent's.
_PLUGIN_FEED = URL("https://clawhub.ai/v1/feeds/plugins")
_MAKE_BUNDLE = """
for roots in /etc/ssl/certs/ca-certificates.crt /etc/ssl/cert.pem; do
  cat "$roots" && break
done | cat - ca.pem > bundle.pem
"""

# aiohttp would print a traceback for each malformed request of an agent.
_QUIET = logging.getLogger(__name__)
_QUIET.disabled = True


class HostHandler(Protocol):
    """Answers for some hosts as long as the proxy lives, such as a model's provider."""

    def serves(self, host: str, port: int) -> bool: ...

    async def answer(self, request: web.BaseRequest) -> web.StreamResponse | None:
        """`request.url` is the real address. None leaves it to the attempt, as any other.

        It may raise NotAnswered, for a request that is the agent's own and is to be logged.
        """


class Proxy:
    """One sandbox's proxy."""

    def __init__(self, traffic: OutsideTraffic | None = None) -> None:
        self.handlers: list[HostHandler] = []
        self.traffic = traffic
        """The running attempt's. Without one, only the handlers answer."""
        self.url = ""
        """As the sandbox reaches it."""
        self._sandbox: Sandbox | None = None
        self._servers: dict[URL | None, web.Server] = {}
        """For each origin that a CONNECT named, and under None for requests that name their own."""
        self._connections: dict[asyncio.Task[None], URL | None] = {}

    async def attach(self, sandbox: Sandbox) -> None:
        """Have every program that the sandbox starts from now on use this proxy and trust it."""
        self._sandbox, port = sandbox, await sandbox.tunnel.to_acceptor(self.accept)
        self.url, folder = f"http://127.0.0.1:{port}", f"{sandbox.root}/proxy"
        await sandbox.put("proxy", {"ca.pem": Entry("file", authority_pem())})
        await sandbox.run(["sh", "-c", _MAKE_BUNDLE], cwd=folder)
        await sandbox.extend(_RESOLVER, "resolveToProxy", port=port)
        routes = {"http_proxy": self.url, "https_proxy": self.url, "no_proxy": _LOOPBACK}
        sandbox.environment |= {
            **routes,
            **{name.upper(): value for name, value in routes.items()},
            **dict.fromkeys(_BUNDLE_VARIABLES, f"{folder}/bundle.pem"),
            "NODE_EXTRA_CA_CERTS": f"{folder}/ca.pem",
            "NODE_USE_ENV_PROXY": "1",
        }

    def accept(self, client: socket.socket) -> None:
        client.setblocking(False)
        task = asyncio.create_task(self._take(client))
        self._connections[task] = None
        task.add_done_callback(self._connections.pop)

    async def end_traffic(self) -> None:
        """Close the attempt's connections, since the next one may treat their hosts otherwise."""
        self.traffic = None

        def is_the_attempts(origin: URL | None) -> bool:
            return not (origin and self._handler_for(origin))

        await self._close(is_the_attempts)

    async def close(self) -> None:
        await self._close(lambda origin: True)

    async def _close(self, is_chosen: Callable[[URL | None], bool]) -> None:
        tasks = [task for task, origin in self._connections.items() if origin and is_chosen(origin)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for origin in list(filter(is_chosen, self._servers)):
            server = self._servers.pop(origin)
            for connection in server.connections:
                if connection.transport:
                    connection.transport.abort()
            await server.shutdown(0.01)

    def _handler_for(self, url: URL) -> HostHandler | None:
        host, port = _host_and_port(url)
        return next((one for one in self.handlers if one.serves(host, port)), None)

    def _opens(self, origin: URL) -> bool:
        if self._handler_for(origin) or origin == _PLUGIN_FEED.origin():
            return True
        host, port = _host_and_port(origin)
        return host not in _OWN_HOSTS and bool(self._traffic().responder_for(host, port))

    def _traffic(self) -> OutsideTraffic:
        if not self.traffic:
            raise NotAnswered("refused", "no trial is running", 403)
        return self.traffic

    async def _take(self, client: socket.socket) -> None:
        """aiohttp cannot hand a connection over after a CONNECT, so that much is read here."""
        loop = asyncio.get_running_loop()
        with client, suppress(OSError, ValueError):
            start = await _peek(client, _MAX_HEAD_BYTES)
            own = _TO_OWN_SERVER.match(start)
            if self._sandbox and own and (port := int(own[2] or 80)) < 2**16:
                client.recv(own.end())
                server = await self._sandbox.tunnel.connect(port)
                await loop.sock_sendall(server, b"%s %sConnection: close\r\n" % (own[1], own[3]))
                await _splice(client, server)
                return
            if not start.startswith(_CONNECT):
                await self._serve(client, None)
                return
            async with asyncio.timeout(CONNECT_SECONDS):
                host, port = await _read_connect(client)
            if host == BROWSER_SERVICES:
                return
            origin = URL.build(scheme="https", host=host, port=port)
            task = asyncio.current_task()
            assert task
            self._connections[task] = origin
            try:
                remote = None if self._opens(origin) else await self._connect(host, port)
            except NotAnswered as error:
                await loop.sock_sendall(client, _as_bytes(error.response))
                return
            await loop.sock_sendall(client, b"HTTP/1.1 200 Connection established\r\n\r\n")
            if remote:
                await _splice(client, remote)
            elif await _peek(client, 1) == _TLS_HANDSHAKE:
                await self._serve(client, origin)
            else:  # Node tunnels plain HTTP too.
                await self._serve(client, URL.build(scheme="http", host=host, port=port))

    async def _connect(self, host: str, port: int) -> socket.socket:
        if self._sandbox and host in _OWN_HOSTS:
            return await self._sandbox.tunnel.connect(port)
        return await self._traffic().connect(host, port)

    async def _serve(self, client: socket.socket, origin: URL | None) -> None:
        if origin not in self._servers:
            self._servers[origin] = web.Server(
                partial(self._answer, origin),
                logger=_QUIET,
                access_log=None,
                max_line_size=_MAX_LINE_BYTES,
                max_field_size=_MAX_LINE_BYTES,
            )
        is_tls = origin and origin.scheme == "https"
        tls = server_context(_host_and_port(origin)[0]) if origin and is_tls else None
        await asyncio.get_running_loop().connect_accepted_socket(
            self._servers[origin], socket.socket(fileno=client.detach()), ssl=tls
        )

    async def _answer(self, origin: URL | None, request: web.BaseRequest) -> web.StreamResponse:
        # Not the Host header, which need not name the host that was checked.
        origin = origin or request.url
        try:
            if origin.scheme not in ("http", "https"):
                raise NotAnswered("refused", "the proxy speaks only HTTP", 400)
            request = request.clone(
                scheme=origin.scheme,
                host=origin.host_port_subcomponent or "",
                rel_url=request.rel_url,
                client_max_size=MAX_BODY_BYTES,
            )
            if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
                request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            if (response := await self._handlers_answer(origin, request)) is not None:
                return response
            if request.url == _PLUGIN_FEED:
                raise NotAnswered("refused", "a trial uses OpenClaw's bundled list", 403)
            # Taken before the body is awaited, so that a slow request cannot reach the next trial.
            traffic = self._traffic()
            whole = await _read_request(request, traffic)
            if responder := traffic.responder_for(*_host_and_port(origin)):
                return _as_response(await traffic.answer(responder, whole))
            return await _pass_on(traffic, whole, request)
        except NotAnswered as error:
            return _as_response(error.response)

    async def _handlers_answer(
        self, origin: URL, request: web.BaseRequest
    ) -> web.StreamResponse | None:
        handler = self._handler_for(origin)
        try:
            return await handler.answer(request) if handler else None
        except NotAnswered as error:
            if self.traffic:
                self.traffic.refuse(_head_of(request), error)
            raise


async def start_behind_proxy(
    backend: Backend, policy: NetworkPolicy, mocks: Sequence[HttpMock]
) -> Sandbox:
    """A sandbox for a check's or a tool's code. Its proxy has no keys, and ends with it."""
    env = {name: placeholder(name) for mock in mocks for name in mock.variables}
    traffic = OutsideTraffic(policy, [MockResponder(mocks, env)])
    sandbox, proxy = await Sandbox.start(backend, network=traffic.policy.is_direct), Proxy(traffic)
    sandbox.on_close.push_async_callback(proxy.close)
    sandbox.environment |= env
    try:
        await proxy.attach(sandbox)
    except BaseException:
        await sandbox.close()
        raise
    return sandbox


def _host_and_port(url: URL) -> tuple[str, int]:
    try:
        return canonical_host(url.raw_host or ""), url.port or 0
    except ValueError as error:
        raise NotAnswered("refused", str(error), 400) from None


async def _peek(client: socket.socket, size: int) -> bytes:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(client, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(client)
    return client.recv(size, socket.MSG_PEEK)


async def _read_connect(client: socket.socket) -> tuple[str, int]:
    """Byte by byte, so as to leave all that follows it unread."""
    head = b""
    while not head.endswith((b"\r\n\r\n", b"\n\n")):
        byte = await asyncio.get_running_loop().sock_recv(client, 1)
        if not byte or len(head := head + byte) > _MAX_HEAD_BYTES:
            raise ValueError("not a request")
    host, port = split_host(head.split(b" ")[1].decode())
    return host, port or 443


async def _splice(client: socket.socket, remote: socket.socket) -> None:
    loop = asyncio.get_running_loop()

    async def copy(source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while chunk := await loop.sock_recv(source, _CHUNK_BYTES):
                await loop.sock_sendall(target, chunk)

    copies = [asyncio.create_task(copy(*ends)) for ends in ((client, remote), (remote, client))]
    with remote:
        try:
            await asyncio.wait(copies, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for one in copies:
                one.cancel()
            await asyncio.wait(copies)


def _head_of(request: web.BaseRequest) -> HttpRequest:
    headers = [
        (name.decode(errors="replace"), value.decode(errors="replace"))
        for name, value in request.raw_headers
    ]
    url = str(request.url).encode(errors="replace").decode()
    return HttpRequest(request.method, url, passed_on(headers))


async def _read_request(request: web.BaseRequest, traffic: OutsideTraffic) -> HttpRequest:
    try:
        return replace(_head_of(request), body=await request.read())
    except HTTPRequestEntityTooLarge:
        too_large = NotAnswered("refused", f"it is over {MAX_BODY_BYTES // 2**20} MB", 413)
        traffic.refuse(_head_of(request), too_large)


async def _pass_on(
    traffic: OutsideTraffic, whole: HttpRequest, request: web.BaseRequest
) -> web.StreamResponse:
    response = web.StreamResponse()
    try:
        async with traffic.stream(whole) as got:
            response.set_status(got.status_code)
            response.headers.extend(passed_on(got.headers.multi_items(), is_decoded=False))
            await response.prepare(request)
            async for chunk in got.aiter_raw():
                await response.write(chunk)
    except NotAnswered:
        if not response.prepared:
            raise
        if request.transport:  # Or half a body would look whole.
            request.transport.abort()
    return response


def _as_response(response: HttpResponse) -> web.Response:
    return web.Response(status=response.status, headers=response.headers, body=response.body)


def _as_bytes(refusal: HttpResponse) -> bytes:
    """Of a failed CONNECT, most clients show only the first line."""
    phrase = f"{responses[refusal.status]}: {refusal.reason}"
    head = f"HTTP/1.1 {refusal.status} {phrase}\r\nContent-Length: {len(refusal.body)}\r\n\r\n"
    return head.encode("ascii", errors="replace") + refusal.body
