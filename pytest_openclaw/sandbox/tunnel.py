"""TCP connections carried both ways over a sandbox's channel."""

import asyncio
import itertools
from contextlib import suppress

from pytest_openclaw.sandbox.channel import Channel, Header

_CHUNK_BYTES = 2**18
_MAX_UNSENT_BYTES = 64 * 2**20


class Tunnel:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._host_ports: list[int] = []
        self._inboxes: dict[int, asyncio.Queue[bytes]] = {}
        self._numbers = itertools.count(1)
        self._servers: list[asyncio.Server] = []
        self._tasks: set[asyncio.Task[None]] = set()

    async def to_host(self, host_port: int) -> int:
        """A loopback port in the sandbox that leads to `host_port`, and to nothing else."""
        self._host_ports.append(host_port)
        reply, _ = await self._channel.ask("listen", service=len(self._host_ports) - 1)
        return int(reply["port"])

    async def to_sandbox(self, sandbox_port: int) -> int:
        """A loopback port on the host that leads to `sandbox_port`."""

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            connection = next(self._numbers)
            self._inboxes[connection] = asyncio.Queue()
            self._channel.tell("open", connection=connection, port=sandbox_port)
            self._keep(asyncio.create_task(self._carry(connection, reader, writer)))

        server = await asyncio.start_server(accept, "127.0.0.1", 0)
        self._servers.append(server)
        return int(server.sockets[0].getsockname()[1])

    def receive(self, header: Header, body: bytes) -> None:
        connection = header["connection"]
        if header["event"] == "open":
            self._inboxes[connection] = asyncio.Queue()
            port = self._host_ports[header["service"]]
            self._keep(asyncio.create_task(self._dial(connection, port)))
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

    async def _dial(self, connection: int, port: int) -> None:
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
        except OSError:
            self._hang_up(connection)
        else:
            await self._carry(connection, reader, writer)

    async def _carry(
        self, connection: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        delivery = asyncio.create_task(_deliver(self._inboxes[connection], writer))
        try:
            with suppress(OSError):
                while chunk := await reader.read(_CHUNK_BYTES):
                    self._channel.tell("data", chunk, connection=connection)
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
