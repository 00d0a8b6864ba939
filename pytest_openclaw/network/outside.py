"""One attempt's traffic to the outside: what answers it, how it is forwarded, and its log."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from typing import Any, Literal, NoReturn, Protocol
from urllib.request import getproxies, proxy_bypass

import httpx2

from pytest_openclaw.core.http import Headers, HttpRequest, HttpResponse, OutsideRequest, RequestLog
from pytest_openclaw.core.text import decode, one_line
from pytest_openclaw.network.policy import THIS_MACHINE, NetworkPolicy, canonical_host

CONNECT_SECONDS = 30
STALL_SECONDS = 120
MAX_BODY_BYTES = 64 * 2**20
MAX_LOGGED_REQUESTS = 5_000
MAX_LOGGED_BODY_BYTES = 2**20
MAX_LOG_BYTES = 32 * 2**20

_CONNECTION_HEADERS = {
    *("connection", "keep-alive", "proxy-connection", "proxy-authorization", "proxy-authenticate"),
    *("te", "trailer", "transfer-encoding", "upgrade", "expect", "host"),
}
_DECODED = ("", "identity", "gzip", "deflate")
_ENCODING_HEADERS = {"accept-encoding", "content-encoding", "content-length"}


class Responder(Protocol):
    """Answers an attempt's requests to some hosts, for which TLS is then opened."""

    def serves(self, host: str, port: int) -> bool: ...

    async def respond(self, request: HttpRequest) -> HttpResponse:
        """It may raise NotAnswered."""


class NotAnswered(Exception):
    """A request that was refused, or that was allowed and failed."""

    def __init__(self, outcome: Literal["refused", "failed"], reason: str, status: int) -> None:
        super().__init__(reason)
        text = f"The request {'was refused' if outcome == 'refused' else outcome}: {reason}.\n"
        kind = [("Content-Type", "text/plain; charset=utf-8")]
        self.response = HttpResponse(status, kind, text.encode(errors="replace"), outcome, reason)


def passed_on(headers: Iterable[tuple[str, str]], *, is_decoded: bool = True) -> Headers:
    """Those that still hold on the next connection."""
    dropped = _CONNECTION_HEADERS | (_ENCODING_HEADERS if is_decoded else set())
    return [(name, value) for name, value in headers if name.lower() not in dropped]


@dataclass(frozen=True)
class _Route:
    """How an allowed host is reached."""

    addresses: list[Any]
    """As `getaddrinfo` gives them."""
    upstream: str | None
    """The user's own proxy, which is given the name."""


class OutsideTraffic:
    """One attempt's requests to the outside. It holds them to the policy, and logs them."""

    def __init__(
        self,
        policy: NetworkPolicy,
        responders: Iterable[Responder] = (),
        turn: Callable[[], int] = int,
    ) -> None:
        self.policy = policy
        self.responders = list(responders)
        """The first that serves a host answers it."""
        self.log = RequestLog()
        self._turn = turn
        self._log_bytes = 0
        self._tunnels: dict[tuple[int, str], OutsideRequest] = {}

    def responder_for(self, host: str, port: int) -> Responder | None:
        return next((one for one in self.responders if one.serves(host, port)), None)

    async def answer(self, responder: Responder, request: HttpRequest) -> HttpResponse:
        with self._logging(self._add_to_log(request)) as logged:
            response = await responder.respond(request)
            logged(response)
        return response

    def refuse(self, head: HttpRequest, error: NotAnswered) -> NoReturn:
        """Log a request whose body is not read, and raise the error."""
        entry = self._add_to_log(head)
        entry.is_cut = True
        with self._logging(entry):
            raise error

    async def forward(self, request: HttpRequest) -> HttpResponse:
        """Send a request to its host, for a responder. No redirect is followed."""
        body = bytearray()
        async with self._sent(request) as got:
            # Nobody asked for it, and a key in it could not be masked.
            if (coding := got.headers.get("Content-Encoding", "").lower()) not in _DECODED:
                raise NotAnswered("failed", f"the response is in the encoding {coding}", 502)
            async for chunk in got.aiter_bytes():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    too_large = f"the response is over {MAX_BODY_BYTES // 2**20} MB"
                    raise NotAnswered("failed", too_large, 502)
        headers = passed_on(got.headers.multi_items())
        return HttpResponse(got.status_code, headers, bytes(body), "forwarded")

    @asynccontextmanager
    async def stream(self, request: HttpRequest) -> AsyncIterator[httpx2.Response]:
        """Send a request that no responder serves. The response may be of any size."""
        with self._logging(self._add_to_log(request)) as logged:
            async with self._sent(request) as got:
                logged(HttpResponse(got.status_code, outcome="forwarded"))
                yield got

    async def connect(self, host: str, port: int) -> socket.socket:
        """A connection that is passed on unopened."""
        from aiohappyeyeballs import start_connection
        from python_socks import ProxyError
        from python_socks.async_.asyncio import Proxy

        url = str(httpx2.URL(scheme="http" if port == 80 else "https", host=host, port=port))
        if (key := (self._turn(), url)) not in self._tunnels:
            self._tunnels[key] = self._add_to_log(HttpRequest("CONNECT", url))
        with self._logging(self._tunnels[key]) as logged, _as_failure(host, ProxyError):
            async with asyncio.timeout(CONNECT_SECONDS):
                route = await self._route("https", host, port)
                if route.upstream:
                    upstream = route.upstream.replace("socks5h:", "socks5:")
                    connection = await Proxy.from_url(upstream).connect(host, port)
                else:
                    connection = await start_connection(route.addresses, happy_eyeballs_delay=0.25)
            logged(HttpResponse(200, outcome="tunnelled"))
        return connection

    async def _route(self, scheme: str, host: str, port: int) -> _Route:
        """The name is looked up once, so that it cannot lead elsewhere after the check."""
        if reason := self.policy.refusal_of_name(host, port):
            raise NotAnswered("refused", reason, 403)
        upstream = _upstream_proxy(scheme, host, port)
        if upstream and not (self.policy.is_public_only or self.policy.is_direct):
            return _Route([], upstream)  # Behind a proxy, this machine may know no outside names.
        name = "localhost" if host == THIS_MACHINE else host
        found = await asyncio.get_running_loop().getaddrinfo(name, port, type=socket.SOCK_STREAM)
        for *_, (address, *_) in found:
            if reason := self.policy.refusal_of_address(host, ip_address(address)):
                raise NotAnswered("refused", reason, 403)
        return _Route(found, upstream)

    @asynccontextmanager
    async def _sent(self, request: HttpRequest) -> AsyncIterator[httpx2.Response]:
        with _as_failure(request.url.split("/")[2], httpx2.HTTPError, httpx2.InvalidURL):
            url = httpx2.URL(request.url)
            host, port = canonical_host(url.host), url.port or {"https": 443}.get(url.scheme, 80)
            async with asyncio.timeout(CONNECT_SECONDS):
                route = await self._route(url.scheme, host, port)
            async with AsyncExitStack() as stack:
                # One for each request: a pool goes by the address, which several names may share.
                transport = httpx2.AsyncHTTPTransport(verify=_trust(), proxy=route.upstream)
                await stack.enter_async_context(transport)
                pinned = [url.copy_with(host=found[4][0]) for found in route.addresses]
                got = await _first_answer(transport, request, [url] if route.upstream else pinned)
                stack.push_async_callback(got.aclose)
                yield got

    def _add_to_log(self, request: HttpRequest) -> OutsideRequest:
        """Past the log's limits nothing is let through, or a guard could miss it."""
        if len(self.log.entries) >= MAX_LOGGED_REQUESTS or self._log_bytes >= MAX_LOG_BYTES:
            self.log.unlogged += 1
            raise NotAnswered("refused", "the trial has made too many requests", 429)
        entry = OutsideRequest(
            turn=self._turn(),
            method=request.method,
            url=request.url,
            headers=dict(httpx2.Headers(request.headers, encoding="utf-8")),
            body=decode(request.body[:MAX_LOGGED_BODY_BYTES]),
            is_cut=len(request.body) > MAX_LOGGED_BODY_BYTES,
        )
        self.log.entries.append(entry)
        self._log_bytes += len(entry.model_dump_json())
        return entry

    @contextmanager
    def _logging(self, entry: OutsideRequest) -> Iterator[Callable[[HttpResponse], None]]:
        def note(response: HttpResponse) -> None:
            if entry.outcome != "tunnelled":  # That one got through matters more than a later try.
                entry.status, entry.outcome = response.status, response.outcome
                entry.reason = response.reason

        try:
            yield note
        except NotAnswered as error:
            note(error.response)
            raise


async def _first_answer(
    transport: httpx2.AsyncHTTPTransport, request: HttpRequest, places: list[httpx2.URL]
) -> httpx2.Response:
    url = httpx2.URL(request.url)
    timeout = httpx2.Timeout(STALL_SECONDS, connect=CONNECT_SECONDS)
    outgoing = httpx2.Request(
        request.method,
        places[0],
        headers=httpx2.Headers([("Host", url.netloc.decode()), *request.headers], encoding="utf-8"),
        content=request.body,
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": timeout.as_dict()},
    )
    try:
        return await transport.handle_async_request(outgoing)
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        if not places[1:]:
            raise
    return await _first_answer(transport, request, places[1:])


@contextmanager
def _as_failure(host: str, *kinds: type[Exception]) -> Iterator[None]:
    others: tuple[type[Exception], ...] = (OSError, ValueError, *kinds)
    try:
        yield
    except (TimeoutError, httpx2.TimeoutException):
        raise NotAnswered("failed", f"{host} did not answer in time", 504) from None
    except socket.gaierror:
        raise NotAnswered("failed", f"the name {host} cannot be resolved", 502) from None
    except others as error:
        cause = one_line(str(error)).rstrip(".") or type(error).__name__
        raise NotAnswered("failed", f"{host} gave no usable answer ({cause})", 502) from None


def _upstream_proxy(scheme: str, host: str, port: int) -> str | None:
    proxies = getproxies()
    address = proxies.get(scheme) or proxies.get("all")
    if not address or host == THIS_MACHINE or proxy_bypass(f"{host}:{port}"):
        return None
    return address if "://" in address else f"http://{address}"


@cache
def _trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
