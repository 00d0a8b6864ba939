"""A running sandbox, the same whatever its kind."""

import asyncio
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.core.text import one_line
from pytest_openclaw.core.workspace import Entry, Gaps, Tree, changed_paths
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.capacity import Machine
from pytest_openclaw.sandbox.channel import Channel, Header, Process, Tunnel
from pytest_openclaw.sandbox.snapshot import Inventory, take_snapshot

MAX_OUTPUT_BYTES = 2**20
QUIET_BROWSER = ("--disable-background-networking", "--disable-component-update")
_MAX_LOG_BYTES = 2**20
_OOM_COUNTERS = "/sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control"

# The first test is for cgroup v2. Version 1 has no such counter, so its peak is compared.
_REACHED_MEMORY_LIMIT = """
cd /sys/fs/cgroup
grep -q '^oom [1-9]' memory.events && exit
cd memory && [ $(($(cat memory.max_usage_in_bytes) * 100 / $(cat memory.limit_in_bytes))) -ge 99 ]
"""

# The official -browser image keeps Playwright's Chromium under its own user's home.
_FIND_BROWSER = """
for name in chromium chromium-browser google-chrome google-chrome-stable; do
  command -v "$name" && exit
done
for path in "${PLAYWRIGHT_BROWSERS_PATH:-/home/node/.cache/ms-playwright}"/chromium-*/*/chrome \\
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" \\
  /Applications/Chromium.app/Contents/MacOS/Chromium; do
  [ -x "$path" ] && echo "$path" && exit
done
"""

_FIND_OPENCLAW = """
[ "$1" = openclaw ] && [ -f /app/openclaw.mjs ] && set -- /app/openclaw.mjs
exec node -e '
  const folder = path.dirname(fs.realpathSync(process.argv[1]));
  console.log(folder);
  const about = require(path.join(folder, "package.json"));
  if (about.name === "openclaw") console.log(about.version);
' "$(command -v "$1" || echo "$1")"
"""

BROWSER = "Chromium"


@dataclass(frozen=True)
class CommandResult:
    """How a program that ran in a sandbox ended, and what it printed."""

    code: int
    stdout: str
    stderr: str
    timed_out: bool
    cut: bool
    """Whether it printed more than was kept."""


class Sandbox:
    """A running sandbox of any kind: its files, its programs and its ports."""

    def __init__(self, backend: Backend, process: Process) -> None:
        self.backend = backend
        self.root = self.workspace = self._path = ""
        self.machine = Machine(cpus=1, memory=0)
        self.environment: dict[str, str] = {}
        """Variables that all its programs get."""
        self.on_close = AsyncExitStack()
        self._process = process
        self._channel = Channel(process, self._receive)
        self.tunnel = Tunnel(self._channel)
        self.inventory = Inventory(self._channel)
        self._log = bytearray()
        self._service_exit: str | None = None

    @classmethod
    async def start(cls, backend: Backend, *, network: bool) -> Self:
        launch = asyncio.ensure_future(asyncio.to_thread(backend.launch, network=network))
        try:
            sandbox = cls(backend, await asyncio.shield(launch))
        except asyncio.CancelledError:
            await asyncio.to_thread((await launch).end)
            raise
        try:
            hello, _ = await sandbox._channel.ask("hello")
            sandbox.root, sandbox.workspace = hello["root"], hello["workspace"]
            sandbox._path = hello["path"]
            sandbox.machine = Machine(hello["cpus"], hello["memory"])
        except BaseException:
            await sandbox.close()
            raise
        return sandbox

    async def close(self) -> None:
        async with self.on_close:
            await self.tunnel.close()
            await asyncio.to_thread(self._process.end)

    async def extend(self, source: Path, operation: str, **fields: Any) -> dict[str, Any]:
        """Add a script's operations to the supervisor, and call one."""
        await self._channel.ask("extend", source.read_bytes())
        return (await self._channel.ask(operation, **fields))[0]

    async def run(
        self, argv: Sequence[str], *, seconds: float = 60, env: Mapping[str, str] | None = None,
        cwd: str | None = None, limit: int = MAX_OUTPUT_BYTES, ends_after: str | None = None,
    ) -> CommandResult:  # fmt: skip
        """A program that stays on after it has printed the pattern `ends_after` is ended."""
        env = {**(env or {}), **self.environment}
        reply, _ = await self._channel.ask(
            "run", argv=argv, cwd=cwd or "/", env=env, seconds=seconds, limit=limit,
            endsAfter=ends_after,
        )  # fmt: skip
        return CommandResult(
            reply["code"], reply["stdout"], reply["stderr"], reply["timedOut"], reply["cut"]
        )

    async def serve(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        """Start the sandbox's one long-running program, whose output becomes the log."""
        await self._channel.ask("serve", argv=argv, cwd=self.root, env={**env, **self.environment})

    async def stop_serving(self) -> None:
        """Ask that program to end, and then end all that still runs."""
        await self._channel.ask("stopServing")

    def check_alive(self) -> None:
        if self._channel.lost:
            raise TransientError(self._channel.lost)
        if self._service_exit:
            raise TransientError(f"OpenClaw ended unexpectedly ({self._service_exit}).")

    @property
    def log(self) -> str:
        return self._log.decode(errors="replace")

    def add_to_log(self, output: bytes) -> None:
        self._log += output
        del self._log[:-_MAX_LOG_BYTES]

    def clear_log(self) -> None:
        self._log.clear()

    async def kill_processes(
        self, having: str | None = None, pids: Sequence[int] | None = None
    ) -> bool:
        """End all, or those with `having` (NAME=value) in their environment. Were there any?"""
        reply, _ = await self._channel.ask("killProcesses", having=having, pids=pids)
        return bool(reply["foundAny"])

    async def set_time(self, moment: datetime) -> None:
        """For all its processes. Its image must have been built with a movable clock."""
        await self._channel.ask("setTime", milliseconds=round(moment.timestamp() * 1000))

    async def free_memory(self) -> int:
        """The machine's, in bytes."""
        return int((await self._channel.ask("machine"))[0]["free"])

    async def reserve_ports(self) -> int:
        return int((await self._channel.ask("reservePorts"))[0]["port"])

    async def put(self, folder: str, tree: Tree) -> None:
        """Add files to a folder under the sandbox's root."""
        await asyncio.gather(
            *(
                self._channel.ask(
                    "put",
                    entry.data,
                    name=f"{folder}/{path}",
                    kind=entry.kind,
                    executable=entry.executable,
                    target=entry.note,
                )
                for path, entry in sorted(tree.items())
                if entry.kind != "omitted"
            )
        )

    async def read(self, path: str, size: int) -> bytes:
        """The start of one file in the workspace."""
        return (await self._channel.ask("read", name=path, size=size))[1]

    async def remove(self, *names: str) -> None:
        for name in names:
            await self._channel.ask("remove", name=name)

    async def empty_workspace(self, kept: Sequence[str] = ()) -> None:
        await self._channel.ask("emptyWorkspace", kept=kept)

    async def edit_workspace(self, before: Tree, after: Tree) -> None:
        changed = changed_paths(before, after)
        await self.remove(*(f"workspace/{path}" for path in changed if path not in after))
        await self.put("workspace", {path: after[path] for path in changed if path in after})

    async def snapshot(
        self, named: Collection[str] = (), seed: Tree | None = None
    ) -> tuple[Tree, Gaps]:
        return await take_snapshot(self._channel, named, seed or {})

    async def find_browser(self) -> str | None:
        return (await self.run(["sh", "-c", _FIND_BROWSER])).stdout.strip() or None

    async def find_openclaw(self) -> tuple[str, str]:
        """Its package's folder, with its own skills and manual, and its version; or empty texts."""
        entry = self.backend.openclaw[-1]
        found = await self.run(["sh", "-c", _FIND_OPENCLAW, "sh", entry])
        folder, _, version = found.stdout.strip().partition("\n")
        return folder, version

    async def offer_openclaw(self) -> str:
        """A PATH on which `openclaw` is this sandbox's, and not one that the user has installed."""
        path = f"PATH={shlex.quote(self._path)}"
        script = f'#!/bin/sh\n{path} exec {shlex.join(self.backend.openclaw)} "$@"\n'
        await self.put("bin", {"openclaw": Entry("file", script.encode(), executable=True)})
        return f"{self.root}/bin:{self._path}"

    async def try_browser(self, program: str) -> str | None:
        """Why it does not start. Otherwise every model would get a 0 for that."""
        confinement = [] if self.backend.allows_browser_sandbox else ["--no-sandbox"]
        profile = f"--user-data-dir={self.root}/state/browser"
        page = ["--headless", "--use-mock-keychain", "--dump-dom", "about:blank"]
        done = await self.run([program, *confinement, profile, *QUIET_BROWSER, *page], seconds=30)
        if done.code and not done.timed_out:
            return one_line(f"{program}: exit code {done.code} {done.stderr}", 200)
        return None

    async def missing_programs(self, names: Sequence[str]) -> list[str]:
        script = 'for name; do command -v "$name" >/dev/null || echo "$name"; done'
        return (await self.run(["sh", "-c", script, "sh", *names])).stdout.splitlines()

    async def memory_kills(self) -> int:
        """How many processes the kernel has killed for memory. 0 if it cannot be told."""
        if not self.backend.counts_memory_kills:
            return 0
        counters = (await self.run(["sh", "-c", f"cat {_OOM_COUNTERS}"])).stdout
        return sum(map(int, re.findall(r"^oom_kill (\d+)", counters, re.MULTILINE)))

    async def reached_memory_limit(self) -> bool:
        """Whether a container used all that it is allowed. If not, the machine was short."""
        return (await self.run(["sh", "-c", _REACHED_MEMORY_LIMIT])).code == 0

    def _receive(self, header: Header, body: bytes) -> None:
        if header["event"] == "log":
            self.add_to_log(body)
        elif header["event"] == "exit":
            self._service_exit = str(header["status"])
        else:
            self.tunnel.receive(header, body)
