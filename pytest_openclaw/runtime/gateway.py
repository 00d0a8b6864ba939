"""A client of the gateway's WebSocket RPC. Turns go in as a chat channel's would."""

import asyncio
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import aiohttp

from pytest_openclaw.errors import TransientError
from pytest_openclaw.runtime.config import Wiring
from pytest_openclaw.runtime.device import sign_as_device
from pytest_openclaw.runtime.driver import Outcome, check_config_was_taken
from pytest_openclaw.runtime.http_turn import introduce_ourselves, post_turn
from pytest_openclaw.runtime.replies import Replies
from pytest_openclaw.sandbox.release import release_of
from pytest_openclaw.sandbox.sandbox import Sandbox
from pytest_openclaw.text import one_line, parse_json

_POLL_SECONDS = 0.1
_WAIT_MS = 30_000
_BROWSER_SECONDS = 120
# Between a sub-agent's end and its parent's waking, no session is active.
_QUIET_SECONDS = 3

_GREETING = {
    "minProtocol": 3,
    "maxProtocol": 4,
    "client": {"id": "gateway-client", "version": "1", "platform": "python", "mode": "backend"},
    "role": "operator",
    "scopes": ["operator.admin", "operator.read", "operator.write"],
}

Payload = dict[str, Any]


class Gateway:
    def __init__(self) -> None:
        self.version = ""
        # Node closes a connection after five idle seconds, which can be just as it is used again.
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True))
        self._socket: aiohttp.ClientWebSocketResponse | None = None
        self._reader: asyncio.Task[None] | None = None
        self._waiting: dict[str, asyncio.Future[Payload]] = {}
        self._replies = Replies()
        self._ours: set[str] = set()
        self._address = self._token = ""

    async def start(self, sandbox: Sandbox, env: Mapping[str, str], wiring: Wiring) -> None:
        await sandbox.serve([*sandbox.backend.openclaw, "gateway", "run"], env)
        port = await sandbox.tunnel.to_sandbox(wiring.gateway_port)
        try:
            await self._connect(port, sandbox, wiring)
        except TransientError:
            check_config_was_taken(sandbox.log)
            raise

    async def _connect(self, port: int, sandbox: Sandbox, wiring: Wiring) -> None:
        address = self._address = f"http://127.0.0.1:{port}"
        self._token = wiring.gateway_token
        while not await self._is_ready(address):
            sandbox.check_alive()
            await asyncio.sleep(_POLL_SECONDS)
        greeting: Payload = {**_GREETING, "auth": {"token": wiring.gateway_token}}
        try:
            self._socket = await self._http.ws_connect(address, max_msg_size=64 * 2**20)
            challenge = await self._socket.receive()
        except aiohttp.ClientError as error:
            raise TransientError(f"Cannot connect to OpenClaw's gateway: {error}") from None
        if release_of(wiring.version) < (2026, 6) and challenge.type is aiohttp.WSMsgType.TEXT:
            nonce = challenge.json()["payload"]["nonce"]
            greeting["device"] = await sign_as_device(sandbox, greeting, nonce)
        self._reader = asyncio.create_task(self._read(self._socket))
        hello = await self.call("connect", **greeting)
        self.version = str(hello["server"]["version"])
        if not self._is_older:
            await introduce_ourselves(self._http, address, self._token)

    async def close(self) -> None:
        if self._reader:
            self._reader.cancel()
        await self._http.close()

    async def call(self, method: str, /, **params: Any) -> Payload:
        request = str(uuid.uuid4())
        answer = self._waiting[request] = asyncio.get_running_loop().create_future()
        try:
            await self._send(request, method, params)
            frame = await answer
        finally:
            del self._waiting[request]
        if not frame.get("ok"):
            said = (frame.get("error") or {}).get("message", "it closed the connection")
            raise TransientError(f"OpenClaw's gateway failed at {method}: {one_line(said)}")
        return frame.get("payload") or {}

    async def take_turn(
        self, session: str, message: str, has_helpers: Callable[[], bool]
    ) -> Outcome:
        self._replies.expect(session)
        self._ours.add(session)
        started = await self.call(
            "chat.send", sessionKey=session, message=message, idempotencyKey=str(uuid.uuid4())
        )
        if "runId" not in started:
            return Outcome("", "it took the message as a command to stop")
        ended: Payload = {}
        while "endedAt" not in ended and ended.get("status") not in ("ok", "error"):
            ended = await self.call("agent.wait", runId=started["runId"], timeoutMs=_WAIT_MS)
        if ended.get("yielded") or has_helpers():
            await self._wait_until_quiet()
        return self._replies.take(session, ended, is_older=self._is_older)

    async def complete(self, session: str, request: Payload) -> Outcome:
        """A turn by the HTTP endpoint, which alone takes a caller's tools."""
        self._replies.expect(session)
        self._ours.add(session)
        outcome = await post_turn(self._http, self._address, self._token, session, request)
        # The endpoint says "internal error" where the run's events give the cause.
        cause = self._replies.take(session, {"status": "ok"}, is_older=True).problem
        return replace(outcome, problem=cause) if outcome.problem and cause else outcome

    async def start_browser(self) -> None:
        """The agent's first `open` has 15 s, too few for Chromium to start on a busy machine."""
        # If it cannot be started now, the agent's own call says why.
        with suppress(TransientError, TimeoutError):
            async with asyncio.timeout(_BROWSER_SECONDS):
                await self.call(
                    "browser.request",
                    method="POST",
                    path="/start",
                    timeoutMs=_BROWSER_SECONDS * 1000,
                )

    async def mcp_tools(self, session: str) -> list[str]:
        """Those that a conversation has. Behind tool search, no request to the model names them."""
        groups = (await self.call("tools.effective", sessionKey=session))["groups"]
        return [tool["id"] for group in groups if group["id"] == "mcp" for tool in group["tools"]]

    async def stop_all(self) -> None:
        thorough = {} if self._is_older else {"clearQueued": True}
        while active := await self._active_sessions():
            for session in active:
                await self.call("sessions.abort", key=session, **thorough)
            await asyncio.sleep(_POLL_SECONDS)

    async def delete_our_conversations(self) -> None:
        while self._ours:
            await self._delete(self._ours.pop())

    async def delete_conversations(self) -> None:
        """Those that the agent began or archived, too."""
        hidden = {"includeGlobal": True, "includeUnknown": True}
        archived = {} if self._is_older else {"archived": "all"}
        for session in (await self.call("sessions.list", **hidden, **archived))["sessions"]:
            await self._delete(session["key"])

    async def _delete(self, session: str) -> None:
        self._ours.discard(session)
        # Deleting the transcript takes a second, and only moves it to an archive.
        await self.call("sessions.delete", key=session, deleteTranscript=False)

    @property
    def _is_older(self) -> bool:
        return release_of(self.version) < (2026, 9)

    async def _wait_until_quiet(self) -> None:
        now = asyncio.get_running_loop().time
        last_active = now()
        while now() - last_active < _QUIET_SECONDS:
            await asyncio.sleep(_POLL_SECONDS * 3)
            if await self._active_sessions():
                last_active = now()

    async def _active_sessions(self) -> list[str]:
        sessions = (await self.call("sessions.list"))["sessions"]
        if not any("hasActiveRun" in session for session in sessions) and self._is_older:
            # What 2026.4 lists in its place stays "running" after an abort.
            return list(self._replies.running.values())
        return [session["key"] for session in sessions if session.get("hasActiveRun")]

    async def _is_ready(self, address: str) -> bool:
        with suppress(aiohttp.ClientError, OSError):
            async with self._http.get(f"{address}/readyz") as response:
                return response.status == 200
        return False

    async def _send(self, request: str, method: str, params: Payload) -> None:
        frame = {"type": "req", "id": request, "method": method, "params": params}
        if self._socket and self._reader and not self._reader.done():
            with suppress(aiohttp.ClientError, OSError):
                return await self._socket.send_json(frame)
        raise TransientError("OpenClaw's gateway closed the connection.")

    async def _read(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        try:
            async for message in socket:
                if message.type is aiohttp.WSMsgType.TEXT:
                    with suppress(ValueError, TransientError):
                        await self._receive(parse_json(message.data))
        finally:
            for answer in self._waiting.values():
                if not answer.done():
                    answer.set_result({})

    async def _receive(self, frame: Payload) -> None:
        payload = frame.get("payload") or {}
        if (answer := self._waiting.get(frame.get("id", ""))) and not answer.done():
            answer.set_result(frame)
        elif frame.get("event") == "question.requested":
            # Nobody is there to fill in a form. The agent can still ask in its reply.
            await self._send("dismiss", "question.resolve", {"id": payload["id"], "cancel": True})
        else:
            self._replies.hear(frame.get("event", ""), payload)
