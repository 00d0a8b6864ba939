"""The connection to a sandbox's supervisor: requests, events and tunnelled TCP."""

import asyncio
import itertools
import json
import queue
import socket
import struct
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.core.text import one_line, parse_json

_SIZES = struct.Struct(">II")
_MAX_FRAME_BYTES = 256 * 2**20
_REPLY_SECONDS = 120

Header = dict[str, Any]
_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_CHUNK_BYTES = 2**18
_MAX_UNSENT_BYTES = 64 * 2**20


class Process(Protocol):
    """A running supervisor, as `Backend.launch` returns it. Every method blocks."""

    def read(self) -> bytes:
        """Some of its output, or nothing once it has ended."""

    def write(self, data: bytes) -> None: ...

    def error_output(self) -> str:
        """What is known about why it ended."""

    def end(self) -> None:
        """Return once it and all that it started are gone."""


class OperationFailed(TransientError):
    """The supervisor is alive, but could not do what was asked."""


class Channel:
    """Requests to a supervisor and its events, over the supervisor's standard streams.

    A frame is two big-endian 32-bit sizes, a JSON header and a body of bytes.
    """

    def __init__(self, process: Process, on_event: Callable[[Header, bytes], None]) -> None:
        self.lost: str | None = None
        """Why the supervisor no longer answers."""
        self._process = process
        self._on_event = on_event
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[tuple[Header, bytes]]] = {}
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        for work in (self._read_frames, self._write_frames):
            threading.Thread(target=work, name="openclaw-channel", daemon=True).start()

    def tell(self, operation: str, body: bytes = b"", **fields: Any) -> None:
        header = json.dumps({"operation": operation, **fields}).encode()
        self._outbox.put(_SIZES.pack(len(header), len(body)) + header + body)

    async def ask(self, operation: str, body: bytes = b"", **fields: Any) -> tuple[Header, bytes]:
        if self.lost:
            raise TransientError(self.lost)
        request = next(self._ids)
        reply = self._waiting[request] = self._loop.create_future()
        self.tell(operation, body, id=request, **fields)
        try:
            async with asyncio.timeout(_REPLY_SECONDS + fields.get("seconds", 0)):
                header, content = await reply
        except TimeoutError:
            raise TransientError(f"The sandbox did not answer '{operation}' in time.") from None
        finally:
            del self._waiting[request]
        if self.lost and "id" not in header:
            raise TransientError(self.lost)
        if "error" in header:
            raise OperationFailed(
                f"The sandbox could not {operation}: {one_line(str(header['error']))}"
            )
        return header, content

    def _write_frames(self) -> None:
        with suppress(OSError, ValueError):  # The reader reports the end.
            while frame := self._outbox.get():
                self._process.write(frame)

    def _read_frames(self) -> None:
        buffer = bytearray()
        with suppress(OSError, ValueError):
            while chunk := self._process.read():
                buffer += chunk
                while frame := _take_frame(buffer):
                    self._loop.call_soon_threadsafe(self._receive, *frame)
        self._outbox.put(None)
        self._loop.call_soon_threadsafe(self._lose, self._process.error_output())

    def _receive(self, header: Header, body: bytes) -> None:
        if "event" in header:
            self._on_event(header, body)
        elif (reply := self._waiting.get(header.get("id", 0))) and not reply.done():
            reply.set_result((header, body))

    def _lose(self, error_output: str) -> None:
        self.lost = f"The sandbox ended unexpectedly. {one_line(error_output)}".strip()
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_result(({}, b""))


def _take_frame(buffer: bytearray) -> tuple[Header, bytes] | None:
    if len(buffer) < _SIZES.size:
        return None
    header_size, body_size = _SIZES.unpack_from(buffer)
    if header_size + body_size > _MAX_FRAME_BYTES:
        raise ValueError("frame too large")
    body_start = _SIZES.size + header_size
    if len(buffer) < body_start + body_size:
        return None
    header = parse_json(bytes(buffer[_SIZES.size : body_start]))
    if not isinstance(header, dict):
        raise ValueError("not a frame")
    body = bytes(buffer[body_start : body_start + body_size])
    del buffer[: body_start + body_size]
    return header, body


class Tunnel:
    """TCP connections between the host and a sandbox, carried both ways over its channel."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._services: list[Callable[[], Awaitable[_Streams]]] = []
        self._inboxes: dict[int, asyncio.Queue[bytes]] = {}
        self._numbers = itertools.count(1)
        self._servers: list[asyncio.Server] = []
        self._tasks: set[asyncio.Task[None]] = set()

    async def to_host(self, host_port: int) -> int:
        """A loopback port in the sandbox that leads to `host_port`, and to nothing else."""
        return await self._listen(partial(asyncio.open_connection, "127.0.0.1", host_port))

    async def to_acceptor(self, accept: Callable[[socket.socket], None]) -> int:
        """Likewise, for a server with no port on the host, which other users could reach."""

        def connect() -> Awaitable[_Streams]:
            ours, theirs = socket.socketpair()
            accept(theirs)
            return asyncio.open_connection(sock=ours)

        return await self._listen(connect)

    async def _listen(self, connect: Callable[[], Awaitable[_Streams]]) -> int:
        self._services.append(connect)
        reply, _ = await self._channel.ask("listen", service=len(self._services) - 1)
        return int(reply["port"])

    async def to_sandbox(self, sandbox_port: int) -> int:
        """A loopback port on the host that leads to `sandbox_port`."""
        server = await asyncio.start_server(partial(self._open, sandbox_port), "127.0.0.1", 0)
        self._servers.append(server)
        return int(server.sockets[0].getsockname()[1])

    async def connect(self, sandbox_port: int) -> socket.socket:
        """One connection to it, with no port on the host."""
        ours, theirs = socket.socketpair()
        theirs.setblocking(False)
        self._open(sandbox_port, *await asyncio.open_connection(sock=ours))
        return theirs

    def _open(self, port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = next(self._numbers)
        self._inboxes[connection] = asyncio.Queue()
        self._channel.tell("open", connection=connection, port=port)
        self._keep(asyncio.create_task(self._carry(connection, reader, writer)))

    def receive(self, header: Header, body: bytes) -> None:
        connection = header["connection"]
        if header["event"] == "open":
            self._inboxes[connection] = asyncio.Queue()
            self._keep(asyncio.create_task(self._dial(connection, header["service"])))
        elif inbox := self._inboxes.get(connection):
            inbox.put_nowait(body)  # The "end" event has an empty body.

    async def close(self) -> None:
        for server in self._servers:
            server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _keep(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _dial(self, connection: int, service: int) -> None:
        try:
            reader, writer = await self._services[service]()
        except OSError:
            self._hang_up(connection)
        else:
            await self._carry(connection, reader, writer)

    async def _carry(
        self, connection: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        delivery = asyncio.create_task(_deliver(self._inboxes[connection], writer))
        try:
            with suppress(OSError, TransientError):
                while chunk := await reader.read(_CHUNK_BYTES):
                    # Waiting keeps a fast download from piling up in the sandbox's memory.
                    await self._channel.ask("data", chunk, connection=connection)
        finally:
            delivery.cancel()
            writer.close()
            self._hang_up(connection)

    def _hang_up(self, connection: int) -> None:
        self._inboxes.pop(connection, None)
        self._channel.tell("end", connection=connection)


async def _deliver(inbox: asyncio.Queue[bytes], writer: asyncio.StreamWriter) -> None:
    while chunk := await inbox.get():
        if writer.transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
            writer.transport.abort()
            return
        writer.write(chunk)
    writer.close()
