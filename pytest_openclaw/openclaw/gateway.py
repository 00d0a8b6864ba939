"""A client of the gateway's WebSocket RPC. Turns go in as a chat channel's would."""

import asyncio
import base64
import json
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pytest_openclaw.core.errors import InputError, NotRun, TransientError, TrialError
from pytest_openclaw.core.text import one_line, parse_json
from pytest_openclaw.core.trajectory import ToolReport, text_of
from pytest_openclaw.network.completion import RawToolCall
from pytest_openclaw.openclaw.config import GatewayConfig
from pytest_openclaw.openclaw.driver import (
    Attachment,
    TurnResult,
    check_config_was_taken,
    is_tool_warning,
)
from pytest_openclaw.sandbox.install import release_of
from pytest_openclaw.sandbox.sandbox import Sandbox

# aiohttp is slow to import, and collecting a case loads this module.
if TYPE_CHECKING:
    from aiohttp import ClientSession, ClientWebSocketResponse

_POLL_SECONDS = 0.1
_WAIT_MS = 30_000
_BROWSER_SECONDS = 120
_SUSPENDED_SECONDS = 120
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

QUESTION, APPROVAL = "question.requested", "exec.approval.requested"
# The events on which a run waits for a person, each with the answer when nobody is there.
_REFUSALS: dict[str, tuple[str, Payload]] = {
    QUESTION: ("question.resolve", {"cancel": True}),
    APPROVAL: ("exec.approval.resolve", {"decision": "deny"}),
}

# Node has Ed25519 and Python has not. The key is used once and never leaves the process.
_SIGN = """
const { client, role, scopes, auth, nonce } = JSON.parse(process.env.GREETING);
const { createHash, generateKeyPairSync, sign } = require("node:crypto");
const keys = generateKeyPairSync("ed25519");
const publicKey = keys.publicKey.export({ format: "jwk" }).x;
const id = createHash("sha256").update(Buffer.from(publicKey, "base64url")).digest("hex");
const signedAt = Date.now();
const claim = ["v2", id, client.id, client.mode, role, scopes, signedAt, auth.token, nonce];
const signature = sign(null, Buffer.from(claim.join("|")), keys.privateKey).toString("base64url");
console.log(JSON.stringify({ id, publicKey, signature, signedAt, nonce }));
"""

_NO_REPLY = "No response from OpenClaw."


class GatewayDriver:
    """Runs OpenClaw's gateway, and sends it turns over its WebSocket RPC."""

    def __init__(self) -> None:
        import aiohttp

        self.version = self.default_agent = ""
        self.on_request: Callable[[str, Payload], None] | None = None
        """Told of each of `_REFUSALS`' events, which it then has to answer."""
        # Node closes a connection after five idle seconds, which can be just as it is used again.
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True))
        self._socket: ClientWebSocketResponse | None = None
        self._reader: asyncio.Task[None] | None = None
        self._waiting: dict[str, asyncio.Future[Payload]] = {}
        self._replies = ReplyTracker()
        self.tool_reports = self._replies.tool_reports
        self.job_reports: list[Payload] = []
        """What the scheduler said of each run that ended."""
        self.on_tool_event: Callable[[Payload], None] | None = None
        """Told when a tool call begins or ends, in a session that is followed."""
        self._followed: set[str] = set()
        self._ours: set[str] = set()
        self._address = self._token = ""
        self._has_channel = False

    async def start(self, sandbox: Sandbox, env: Mapping[str, str], config: GatewayConfig) -> None:
        self._has_channel = "OPENCLAW_SKIP_CHANNELS" not in env
        self._followed.clear()  # Subscriptions end with the connection, at a restart.
        await sandbox.serve([*sandbox.backend.openclaw, "gateway", "run"], env)
        port = await sandbox.tunnel.to_sandbox(config.gateway_port)
        try:
            await self._connect(port, sandbox, config)
        except TransientError:
            check_config_was_taken(sandbox.log)
            raise

    async def _connect(self, port: int, sandbox: Sandbox, config: GatewayConfig) -> None:
        import aiohttp

        address = self._address = f"http://127.0.0.1:{port}"
        self._token, self.default_agent = config.gateway_token, config.default_agent
        while not await self._is_ready(address):
            sandbox.check_alive()
            await asyncio.sleep(_POLL_SECONDS)
        greeting: Payload = {**_GREETING, "auth": {"token": config.gateway_token}}
        # With a channel, only its chats can approve, as for an owner with no other app.
        greeting["caps"] = [] if self._has_channel else ["exec-approvals"]
        try:
            self._socket = await self._http.ws_connect(address, max_msg_size=64 * 2**20)
            challenge = await self._socket.receive()
        except aiohttp.ClientError as error:
            raise TransientError(f"Cannot connect to OpenClaw's gateway: {error}") from None
        if release_of(config.version) < (2026, 6) and challenge.type is aiohttp.WSMsgType.TEXT:
            nonce = challenge.json()["payload"]["nonce"]
            greeting["device"] = await sign_as_device(sandbox, greeting, nonce)
        self._reader = asyncio.create_task(self._read(self._socket))
        hello = await self.call("connect", **greeting)
        self.version = str(hello["server"]["version"])
        if not self._is_older:
            await create_user_profile(self._http, address, self._token)

    async def close(self) -> None:
        if self._reader:
            self._reader.cancel()
        await self._http.close()

    async def call(self, method: str, /, **params: Any) -> Payload:
        for _ in range(round(_SUSPENDED_SECONDS / _POLL_SECONDS)):
            if (frame := await self._ask(method, params)).get("ok"):
                return frame.get("payload") or {}
            said = (frame.get("error") or {}).get("message", "it closed the connection")
            # Some time after its clock has jumped, it suspends itself to restart its channels.
            # An older one says that it is ready while it is still loading its hooks.
            if not re.search("unavailable during gateway (suspension|startup)", said):
                break
            await asyncio.sleep(_POLL_SECONDS)
        raise TransientError(f"OpenClaw's gateway failed at {method}: {one_line(said)}")

    async def _ask(self, method: str, params: Payload) -> Payload:
        request = str(uuid.uuid4())
        self._waiting[request] = asyncio.get_running_loop().create_future()
        try:
            await self._send(request, method, params)
            return await self._waiting[request]
        finally:
            del self._waiting[request]

    async def take_turn(
        self,
        session: str,
        message: str,
        has_helpers: Callable[[], bool],
        attachments: Sequence[Attachment] = (),
    ) -> TurnResult:
        self._replies.expect(session)
        self._ours.add(session)
        if attachments:
            check_attachments_arrive(self.version)
        files = [
            {
                "fileName": one.name,
                "mimeType": one.media_type,
                "content": base64.b64encode(one.data).decode(),
            }
            for one in attachments
        ]
        started = await self.call(
            "chat.send",
            sessionKey=session,
            message=message,
            idempotencyKey=str(uuid.uuid4()),
            **({"attachments": files} if files else {}),
        )
        if "runId" not in started:
            return TurnResult("", "it took the message as a command to stop")
        ended: Payload = {}
        while "endedAt" not in ended and ended.get("status") not in ("ok", "error"):
            ended = await self.call("agent.wait", runId=started["runId"], timeoutMs=_WAIT_MS)
        if ended.get("yielded") or has_helpers():
            await self._wait_until_quiet()
        return self._replies.take(session, ended, is_older=self._is_older)

    async def complete(self, session: str, request: Payload) -> TurnResult:
        """A turn by the HTTP endpoint, which alone takes a caller's tools."""
        self._replies.expect(session)
        self._ours.add(session)
        outcome = await post_turn(self._http, self._address, self._token, session, request)
        # The endpoint says "internal error" where the run's events give the cause.
        cause = self._replies.take(session, {"status": "ok"}, is_older=True).problem
        return replace(outcome, problem=cause) if outcome.problem and cause else outcome

    async def compact(self, session: str) -> str | None:
        """Why OpenClaw left the conversation as it was, if it did."""
        done = await self.call("sessions.compact", key=session)
        return None if done.get("compacted") else f"nothing was compacted: {done.get('reason')}"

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

    async def follow(self, session: str) -> None:
        """Hear of its tool calls. The first request covers the Control UI's runs, not a chat's."""
        with suppress(TransientError):  # A check on tools finds out that calls went unseen.
            if not self._followed:
                await self.call("sessions.subscribe")
            if session not in self._followed:
                self._followed.add(session)
                await self.call("sessions.messages.subscribe", key=session)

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
        self._followed.discard(session)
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
        import aiohttp

        with suppress(aiohttp.ClientError, OSError):
            async with self._http.get(f"{address}/readyz") as response:
                return response.status == 200
        return False

    async def _send(self, request: str, method: str, params: Payload) -> None:
        import aiohttp

        frame = {"type": "req", "id": request, "method": method, "params": params}
        if self._socket and self._reader and not self._reader.done():
            with suppress(aiohttp.ClientError, OSError):
                return await self._socket.send_json(frame)
        raise TransientError("OpenClaw's gateway closed the connection.")

    async def _read(self, socket: "ClientWebSocketResponse") -> None:
        import aiohttp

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
        elif frame.get("event") == "cron" and payload.get("action") == "finished":
            self.job_reports.append(payload)
        elif payload.get("stream") == "tool" and self.on_tool_event:
            self.on_tool_event(payload.get("data") or {})
        elif (event := frame.get("event", "")) not in _REFUSALS:
            self._replies.hear(event, payload)
        elif self.on_request:
            self.on_request(event, payload)
        else:
            method, refusal = _REFUSALS[event]
            await self._send("refusal", method, {"id": payload["id"], **refusal})


def check_attachments_arrive(version: str) -> None:
    """Older versions drop all but images, and those too for some models."""
    if release_of(version) < (2026, 6, 11):
        raise NotRun(f"`attach` needs OpenClaw 2026.6.11 or later, and this is {version}")


async def sign_as_device(sandbox: Sandbox, greeting: Mapping[str, Any], nonce: str) -> Any:
    """The `device` parameter of `connect`. Older gateways grant a bare token no rights."""
    env = {"GREETING": json.dumps({**greeting, "nonce": nonce})}
    done = await sandbox.run(["node", "-e", _SIGN], env=env)
    if done.code:
        raise TransientError(f"Cannot sign in to OpenClaw's gateway: {one_line(done.stderr)}")
    return json.loads(done.stdout)


@dataclass
class _ReplyEvents:
    """What the gateway's events have said so far of one conversation's turn."""

    reply: str = ""
    last_message: str = ""
    error: str | None = None


class ReplyTracker:
    """Follows a gateway's events to learn how each conversation's turn ended."""

    def __init__(self) -> None:
        self.running: dict[str, str] = {}
        """The session of each run that has started and not ended."""
        self.tool_reports: list[ToolReport] = []
        self._by_session: dict[str, _ReplyEvents] = {}

    def expect(self, session: str) -> None:
        self._by_session[session] = _ReplyEvents()

    def hear(self, event: str, payload: dict[str, Any]) -> None:
        session, data = payload.get("sessionKey", ""), payload.get("data") or {}
        events = self._by_session.get(session, _ReplyEvents())
        if event == "chat" and payload.get("state") == "final":
            text = text_of((payload.get("message") or {}).get("content"))
            is_notice = is_tool_warning(text) and text.strip() != events.last_message
            if text and not is_notice:
                events.reply = text
        elif event == "chat" and payload.get("state") == "aborted":
            self.running.pop(payload.get("runId", ""), None)
        elif event == "agent" and (data.get("kind"), data.get("phase")) == ("tool", "end"):
            call, name = str(data.get("toolCallId")), str(data.get("name"))
            self.tool_reports.append(
                ToolReport(call, name, data.get("status") in ("failed", "blocked"))
            )
        elif event == "agent" and payload.get("stream") == "assistant":
            events.last_message = text_of(data.get("text")).strip()
        elif event == "agent" and payload.get("stream") == "lifecycle":
            events.error = str(data.get("error")) if data.get("phase") == "error" else None
            if data.get("phase") == "start" and session:
                self.running[payload.get("runId", "")] = session
            elif data.get("phase") in ("end", "error"):
                self.running.pop(payload.get("runId", ""), None)

    def take(self, session: str, ended: dict[str, Any], *, is_older: bool) -> TurnResult:
        """`ended` is the answer to `agent.wait`."""
        events = self._by_session.pop(session)
        reply = events.reply or (ended.get("terminalReply") or {}).get("text", "")
        problem = None if ended["status"] == "ok" else str(ended.get("error") or ended["status"])
        if not is_older:
            return TurnResult(reply, problem)
        if problem and is_tool_warning(problem):
            problem = None
        # An older one joins all that the model said in a turn, and may call a failed turn ok.
        if events.last_message and reply.endswith(events.last_message):
            reply = events.last_message
        return TurnResult(reply, problem or (None if reply else events.error))


async def create_user_profile(http: "ClientSession", address: str, token: str) -> None:
    """The first HTTP request stores a user profile, which a reset would take for a trial's."""
    import aiohttp

    with suppress(aiohttp.ClientError, OSError):
        async with http.get(f"{address}/v1/models", headers={"Authorization": f"Bearer {token}"}):
            pass


async def post_turn(
    http: "ClientSession", address: str, token: str, session: str, request: dict[str, Any]
) -> TurnResult:
    import aiohttp

    headers = {"Authorization": f"Bearer {token}", "x-openclaw-session-key": session}
    body = {**request, "model": f"openclaw/{session.split(':')[1]}", "stream": False}
    url = f"{address}/v1/chat/completions"
    no_limit = aiohttp.ClientTimeout(total=None)  # The caller keeps the limits.
    try:
        async with http.post(url, json=body, headers=headers, timeout=no_limit) as response:
            status, answer = response.status, await response.read()
    except (aiohttp.ClientError, OSError) as error:
        raise TransientError(f"OpenClaw's gateway gave no answer: {error!r}") from None
    except TypeError as error:
        raise InputError(f"The messages and tools must be JSON: {error}.") from None
    if status != 200:
        return TurnResult("", _problem(status, answer))
    message = parse_json(answer)["choices"][0]["message"]
    calls = [
        RawToolCall(call["id"], **call["function"]) for call in message.get("tool_calls") or ()
    ]
    text = text_of(message.get("content"))
    return TurnResult("" if text == _NO_REPLY else text.strip(), None, tuple(calls))


def _problem(status: int, answer: bytes) -> str:
    try:
        return str(parse_json(answer)["error"]["message"])
    except (ValueError, LookupError, TypeError):
        said = one_line(answer.decode(errors="replace"))
        raise TrialError(f"OpenClaw's HTTP endpoint answered {status}: {said}") from None
