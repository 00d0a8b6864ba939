"""Calling a provider: forwarding a request, retrying it and charging each try to the ledger."""

import asyncio
import json
import os
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import cache

import httpx2
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    wait_exponential_jitter,
)

from pytest_openclaw.core.errors import TransientError, TrialError
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.usage import CHARACTERS_PER_TOKEN, Usage
from pytest_openclaw.network.completion import Completion, ProviderFault, from_response
from pytest_openclaw.network.endpoint import Endpoint, outgoing
from pytest_openclaw.network.ledger import Account, RunStopped
from pytest_openclaw.network.protocols.base import ModelRequest, WireProtocol
from pytest_openclaw.network.protocols.ollama import LINES

MAX_TRIES = 6
MAX_WAIT_SECONDS = 300

_backoff = wait_exponential_jitter(max=30, jitter=0.5)

MAX_REPLY_BYTES = 64 * 2**20
_CONNECT_SECONDS = 30
_CLOSE_SECONDS = 0.5
_PING = re.compile(r'\s*\{\s*"type":\s*"(ping|keepalive)"')
"""An event that keeps a stream open, and is no sign that the model is at work."""


@dataclass(frozen=True)
class CallResult:
    """What one try at a model call gave, cost and took."""

    completion: Completion
    usage: Usage
    seconds: float
    fault: str | None


@dataclass(frozen=True)
class ProviderClient:
    """Calls a provider. Each try is cleared with the ledger, charged to it, and perhaps retried."""

    endpoint: Endpoint
    account: Account
    notify: Callable[[str], None]

    async def call(
        self,
        fill: Callable[[Completion], Awaitable[None]],
        estimate_input: Callable[[], int],
        on_try: Callable[[CallResult], None],
    ) -> Completion:
        """`fill` makes one request. Of its faults, only the model's own come out unchanged."""
        retrying = AsyncRetrying(
            retry=retry_if_exception(_is_worth_waiting_for),
            stop=stop_after_attempt(MAX_TRIES),
            wait=_wait,
            before_sleep=self._announce,
            reraise=True,
        )
        try:
            return await retrying(self.try_once, fill, estimate_input, on_try)
        except ProviderFault as fault:
            raise self._final_error(fault) from None

    async def try_once(
        self,
        fill: Callable[[Completion], Awaitable[None]],
        estimate_input: Callable[[], int],
        on_try: Callable[[CallResult], None],
    ) -> Completion:
        self.account.check_funds()
        completion, began = Completion(), time.monotonic()
        problem: str | None = "cut off when the agent stopped"
        try:
            await fill(completion)
            problem = None
        except ProviderFault as fault:
            problem = str(fault)
            if fault.turns_away and not (completion.usage or completion.output_characters):
                completion.may_be_billed = False
            raise
        finally:
            usage = Usage(calls=1)
            if completion.may_be_billed:
                guess = (
                    0 if _as_reported(completion).input_tokens else estimate_input(),
                    completion.output_characters // CHARACTERS_PER_TOKEN,
                )
                usage = Usage.of_call(completion.usage, self.endpoint.prices, guess)
            on_try(CallResult(completion, usage, time.monotonic() - began, problem))
            self.account.charge(usage)
        return completion

    def _announce(self, state: RetryCallState) -> None:
        self.notify(
            f"{self.endpoint.model}: {_fault_of(state)}; try {state.attempt_number + 1} of "
            f"{MAX_TRIES} in {state.upcoming_sleep:.0f} s"
        )

    def _final_error(self, fault: ProviderFault) -> Exception:
        said = f"{self.endpoint.model} at {self.endpoint.base_url}: {fault}"
        if fault.kind == "key":
            # Some providers repeat the key in their refusal, and the ledger is a stored file.
            cause = Secrets([self.endpoint.read_key() or ""]).scrub(str(fault))
            self.account.ledger.stop(self.endpoint.explain_refusal(cause))
            return RunStopped("the run was stopped")
        if _is_worth_waiting_for(fault):
            error = TransientError(f"{said} (the last of {MAX_TRIES} tries)")
            error.retry_after = fault.retry_after or 0
            return error
        if fault.kind == "transient":
            return TrialError(f"{said} (it asks for a wait of {fault.retry_after:,.0f} s)")
        return TrialError(said) if fault.kind == "permanent" else fault


def _is_worth_waiting_for(error: BaseException) -> bool:
    return (
        isinstance(error, ProviderFault)
        and error.kind == "transient"
        and (error.retry_after or 0) <= MAX_WAIT_SECONDS
    )


def _fault_of(state: RetryCallState) -> ProviderFault:
    fault = state.outcome.exception() if state.outcome else None
    assert isinstance(fault, ProviderFault)
    return fault


def _wait(state: RetryCallState) -> float:
    asked = _fault_of(state).retry_after
    return _backoff(state) if asked is None else asked


@cache
def http_client() -> httpx2.AsyncClient:
    """One for the process, so that connections outlive trials. Callers set their own deadlines."""
    return httpx2.AsyncClient(timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS))


os.register_at_fork(after_in_child=http_client.cache_clear)


def unreachable(error: BaseException) -> ProviderFault:
    return ProviderFault("transient", f"the connection failed: {error or type(error).__name__}")


async def send(
    endpoint: Endpoint,
    request: ModelRequest,
    completion: Completion,
    stall_seconds: float,
    on_output: Callable[[], None] = lambda: None,
) -> None:
    """Make one request with the key, and read the reply into `completion` as it comes."""
    protocol, now = request.protocol, asyncio.get_running_loop().time
    await load(protocol)
    # Never the path that the agent asked for, which could name another model.
    path = protocol.path(endpoint.model, is_stream=request.is_stream)
    url = httpx2.URL(endpoint.url_for(f"/api{path}" if endpoint.provider == "openrouter" else path))
    headers = httpx2.Headers({**protocol.headers, **request.headers})
    headers.update({"Content-Type": "application/json", **endpoint.auth_headers()})
    posting = http_client().stream(
        "POST",
        url.copy_merge_params(request.query) if request.query else url,
        content=json.dumps(outgoing(request.body, endpoint)),
        headers=headers,
    )
    completion.may_be_billed = True
    try:
        async with asyncio.timeout(stall_seconds) as stall, posting as got:
            reply = _Reply(got, request)
            if got.status_code != 200:
                completion.may_be_billed = False
                raise from_response(got.status_code, await reply.whole(), got.headers)
            async for payload in reply.payloads():
                if completion.is_whole or not payload.strip() or _PING.match(payload):
                    continue
                protocol.read_json(completion, payload)
                on_output()
                # The end is waited for, briefly, so that the connection can be used again.
                stall.reschedule(now() + (_CLOSE_SECONDS if completion.is_whole else stall_seconds))
    except TimeoutError:
        if not completion.is_whole:
            raise ProviderFault("transient", f"no output for {stall_seconds:g} s") from None
    except httpx2.HTTPError as error:
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            completion.may_be_billed = False
        if not completion.is_whole:
            raise unreachable(error) from None
    _check_whole(completion, protocol)
    completion.received = reply.received if reply.is_stream == request.is_stream else None


async def load(protocol: WireProtocol) -> None:
    """Import its SDK in a thread, as that would hold up every trial of the process."""
    if not protocol.is_loaded:
        await asyncio.to_thread(protocol.load)


def _as_reported(completion: Completion) -> Usage:
    return Usage.of_call(completion.usage, None, (0, 0))


def _check_whole(completion: Completion, protocol: WireProtocol) -> None:
    if not (completion.is_whole or completion.finish_reason):
        raise ProviderFault("transient", "the stream was cut")
    # A model that chooses to say nothing still spends a token on stopping.
    usage = _as_reported(completion)
    produced = usage.output_tokens if protocol.counts_the_stop else usage.input_tokens
    has_cause = completion.finish_reason not in (None, "stop", "tool_calls")
    if not (completion.output_characters or produced or has_cause):
        raise ProviderFault("transient", "an empty reply")


class _Reply:
    """A provider's response, whose bytes are kept and held to a size while they are read."""

    def __init__(self, response: httpx2.Response, request: ModelRequest) -> None:
        kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        self._type = request.protocol.stream_type
        # Some servers answer a request for a stream with a body, and some do not say which it is.
        is_body = kind in ("application/json", "text/html") and self._type != LINES
        self.is_stream = kind == self._type or (request.is_stream and not is_body)
        self._response = response
        self._chunks: list[bytes] = []

    @property
    def received(self) -> bytes:
        return b"".join(self._chunks)

    async def whole(self) -> bytes:
        return b"".join([chunk async for chunk in self._read()])

    async def payloads(self) -> AsyncIterator[str]:
        """The JSON of each event, or of the one body."""
        if not self.is_stream:
            yield (await self.whole()).decode(errors="replace")
        elif self._type == LINES:
            pending = bytearray()
            async for chunk in self._read(end=b"\n"):  # `aiter_lines` also splits at U+2028.
                pending += chunk
                if b"\n" in chunk:
                    *lines, pending = pending.split(b"\n")
                    for line in lines:
                        yield line.decode(errors="replace")
        else:
            stream = httpx2.Response(
                200,
                headers={"Content-Type": self._type},
                content=self._read(end=b"\n\n"),
                request=self._response.request,
            )
            async for event in httpx2.EventSource(stream, max_event_size=None):
                yield event.data

    async def _read(self, end: bytes = b"") -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._response.aiter_bytes():
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                raise ProviderFault("transient", f"a reply of over {MAX_REPLY_BYTES // 2**20} MB")
            self._chunks.append(chunk)
            yield chunk
        yield end
