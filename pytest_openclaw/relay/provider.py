"""Forwarding the agent's requests to a real provider."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Callable
from functools import cache
from typing import Any

import httpx2

from pytest_openclaw.relay.caller import Caller, Try
from pytest_openclaw.relay.clock import Wait
from pytest_openclaw.relay.completion import Completion
from pytest_openclaw.relay.faults import ProviderFault, from_response
from pytest_openclaw.relay.request import outgoing
from pytest_openclaw.relay.usage import Usage

MAX_REPLY_BYTES = 64 * 2**20
_CONNECT_SECONDS = 30


@cache
def http_client() -> httpx2.AsyncClient:
    """One for the process, so that connections outlive trials. Callers set their own deadlines."""
    return httpx2.AsyncClient(timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS))


os.register_at_fork(after_in_child=http_client.cache_clear)


def unreachable(error: BaseException) -> ProviderFault:
    return ProviderFault("passing", f"the connection failed: {error or type(error).__name__}")


class Provider:
    def __init__(self, caller: Caller, stall_seconds: float) -> None:
        self._caller = caller
        self._stall_seconds = stall_seconds
        self._url = f"{caller.endpoint.base_url}/chat/completions"
        self._headers = {"Content-Type": "application/json", **caller.endpoint.auth_headers()}

    async def answer(
        self, request: dict[str, Any], wait: Wait, on_try: Callable[[Try], None]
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

    async def _fill(self, completion: Completion, body: str, wait: Wait) -> None:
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
            raise ProviderFault("passing", f"no output for {self._stall_seconds:g} s") from None
        except httpx2.HTTPError as error:
            if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
                completion.may_be_billed = False
            raise unreachable(error) from None
        if not (is_whole or completion.finish_reason):
            raise ProviderFault("passing", "the stream was cut")
        # A model that chooses to say nothing still spends a token on stopping.
        produced = Usage.of_call(completion.usage, None, (0, 0)).output_tokens
        if not (completion.output_characters or produced) and completion.finish_reason != "length":
            raise ProviderFault("passing", "an empty reply")


async def _payloads(chunks: AsyncIterator[bytes]) -> AsyncIterator[tuple[bytes, bool]]:
    """Each event's JSON, or the one JSON of a plain body, and whether the reply ends with it."""
    pending = b""
    plain: list[bytes] = []
    is_stream = False
    size = 0
    async for chunk in chunks:
        if (size := size + len(chunk)) > MAX_REPLY_BYTES:
            raise ProviderFault("passing", f"a reply of over {MAX_REPLY_BYTES // 2**20} MB")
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
