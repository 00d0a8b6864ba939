"""Calling a provider: forwarding a request, retrying it and charging each try to the ledger."""

import asyncio
import json
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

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
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.network.clock import ModelWait
from pytest_openclaw.network.completion import Completion, ProviderFault, from_response
from pytest_openclaw.network.endpoint import Endpoint, outgoing
from pytest_openclaw.network.ledger import Account, RunStopped

MAX_TRIES = 6
MAX_WAIT_SECONDS = 300
CHARACTERS_PER_TOKEN = 4

_backoff = wait_exponential_jitter(max=30, jitter=0.5)

MAX_REPLY_BYTES = 64 * 2**20
_CONNECT_SECONDS = 30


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
        request_characters: int,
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
            return await retrying(self._try, fill, request_characters, on_try)
        except ProviderFault as fault:
            raise self._final_error(fault) from None

    async def _try(
        self,
        fill: Callable[[Completion], Awaitable[None]],
        request_characters: int,
        on_try: Callable[[CallResult], None],
    ) -> Completion:
        self.account.ledger.check_funds()
        completion, began = Completion(), time.monotonic()
        problem: str | None = "cut off when the agent stopped"
        try:
            await fill(completion)
            problem = None
        except ProviderFault as fault:
            problem = str(fault)
            raise
        finally:
            usage = Usage(calls=1)
            if completion.may_be_billed:
                guess = (
                    request_characters // CHARACTERS_PER_TOKEN,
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


class LiveModel:
    """A model source that forwards the agent's requests to a real provider."""

    def __init__(self, caller: ProviderClient, stall_seconds: float) -> None:
        self._caller = caller
        self._stall_seconds = stall_seconds
        self._url = f"{caller.endpoint.base_url}/chat/completions"
        self._headers = {"Content-Type": "application/json", **caller.endpoint.auth_headers()}

    async def answer(
        self, request: dict[str, Any], wait: ModelWait, on_try: Callable[[CallResult], None]
    ) -> Completion:
        body = json.dumps(outgoing(request, self._caller.endpoint))

        async def fill(completion: Completion) -> None:
            wait.try_begins()
            try:
                await self._fill(completion, body, wait)
            except ProviderFault:
                wait.try_failed()
                raise
            wait.output_came()

        return await self._caller.call(fill, len(body), on_try)

    async def _fill(self, completion: Completion, body: str, wait: ModelWait) -> None:
        completion.may_be_billed = True
        try:
            async with (
                asyncio.timeout(self._stall_seconds) as stall,
                http_client().stream("POST", self._url, content=body, headers=self._headers) as got,
            ):
                if got.status_code != 200:
                    completion.may_be_billed = False
                    raise from_response(got.status_code, await got.aread(), got.headers)
                is_whole = False
                async for payload, is_last in _payloads(got.aiter_bytes()):
                    is_whole |= is_last
                    if payload:
                        completion.add_json(payload)
                        wait.output_came()
                        stall.reschedule(asyncio.get_running_loop().time() + self._stall_seconds)
                    if is_last:
                        break
        except TimeoutError:
            raise ProviderFault("transient", f"no output for {self._stall_seconds:g} s") from None
        except httpx2.HTTPError as error:
            if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
                completion.may_be_billed = False
            raise unreachable(error) from None
        if not (is_whole or completion.finish_reason):
            raise ProviderFault("transient", "the stream was cut")
        # A model that chooses to say nothing still spends a token on stopping.
        produced = Usage.of_call(completion.usage, None, (0, 0)).output_tokens
        if not (completion.output_characters or produced) and completion.finish_reason != "length":
            raise ProviderFault("transient", "an empty reply")


async def _payloads(chunks: AsyncIterator[bytes]) -> AsyncIterator[tuple[bytes, bool]]:
    """Each event's JSON, or the one JSON of a plain body, and whether the reply ends with it."""
    pending = b""
    plain: list[bytes] = []
    is_stream = False
    size = 0
    async for chunk in chunks:
        if (size := size + len(chunk)) > MAX_REPLY_BYTES:
            raise ProviderFault("transient", f"a reply of over {MAX_REPLY_BYTES // 2**20} MB")
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                is_stream = True
                data = line[5:].strip()
                yield (b"", True) if data == b"[DONE]" else (data, False)
            elif not line.startswith(b":"):
                plain.append(line)
    if pending.split() == [b"data:", b"[DONE]"]:
        yield b"", True
    elif not is_stream and (whole := b"\n".join([*plain, pending]).strip()):
        yield whole, True
