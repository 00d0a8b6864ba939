"""The interface of a kind of sandbox: what it can do, and how one is started."""

import base64
import json
import os
import secrets
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

from pytest_openclaw.core.errors import InputError, TransientError
from pytest_openclaw.sandbox.capacity import local_memory
from pytest_openclaw.sandbox.channel import Process
from pytest_openclaw.sandbox.install import Progress
from pytest_openclaw.sandbox.packages import ImageAdditions

SUPERVISOR = Path(__file__).with_name("supervisor.cjs")
CONTAINER_ROOT, CONTAINER_WORKSPACE = "/sandbox", "/agent/workspace"
_END_SECONDS = 30

T = TypeVar("T")
Diagnosis = tuple[Literal["ok", "note", "FAIL"], str]
"""A line of `pytest-openclaw doctor`."""


class SandboxUnavailable(InputError):
    """A kind of sandbox cannot be used on this machine at present."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(
            f"{problem} {remedy}, or pass --openclaw-sandbox=local, which runs the agent's "
            "commands on this machine, unconfined."
        )
        self.problem = problem


class ResultCache:
    """Makes each value once. A failure is kept too, or every trial would wait for it again."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._results:
            try:
                self._results[key] = make()
            except InputError as error:
                self._results[key] = error
        result: T | InputError = self._results[key]
        if isinstance(result, InputError):
            raise result
        return result


@dataclass(frozen=True)
class BuiltImage:
    """An image that was made here, on top of the one that has a name."""

    id: str
    base_digest: str
    packages: tuple[str, ...]


@dataclass(frozen=True)
class SandboxRequest:
    """What a trial wants of its sandbox."""

    version: str
    """Of OpenClaw."""
    image: str | None
    """From --openclaw-image."""
    memory: int
    """The limit, in megabytes."""
    browser: bool
    additions: ImageAdditions
    """The packages and Dockerfiles of the case, the agent and its skills."""
    requires_version: bool
    """Whether the user named the version, so that an image with another is a mistake."""
    may_build: bool
    """False in a dry run and for `doctor`."""
    progress: Progress = field(compare=False)
    """Tells the user why they are waiting."""
    cache: ResultCache = field(compare=False)
    """The same for all requests of a run."""


class Backend(ABC):
    """A kind of sandbox. An instance starts sandboxes that all hold the same software.

    A subclass names itself, says what it can do, and implements `prepare` and `command`. Files,
    programs and ports then go through our supervisor, a Node script, over its standard streams.
    """

    kind: ClassVar[str]
    """The name that --openclaw-sandbox takes and that records store."""
    is_confined: ClassVar[bool] = False
    """Whether the agent's commands are kept from this machine's files and processes."""
    can_cut_network: ClassVar[bool] = False
    """Whether a sandbox that is started with `network=False` has only its own loopback."""
    installs_packages: ClassVar[bool] = False
    """Whether `prepare` provides the request's additions. If not, a trial that lacks one skips."""
    can_move_clock: ClassVar[bool] = False
    """Whether `prepare` provides `additions.movable_clock`. If not, a case with a clock skips."""
    counts_memory_kills: ClassVar[bool] = False
    """Whether /sys/fs/cgroup, seen from inside, is the sandbox's own cgroup."""
    has_own_disks: ClassVar[bool] = False
    """Whether only the agent can have filled a disk that is full."""

    command_variables: ClassVar[Sequence[str]] = ("PATH", "HOME")
    """The variables that `command` inherits. It gets no others, which could hold keys."""

    identity: str
    """What would run, such as an image's digest. No trial is reused across a change of it."""
    version: str = ""
    """Of its OpenClaw. Empty when that cannot be told."""
    image: str | None = None
    built: BuiltImage | None = None
    can_start: bool = True
    """False for an image that was only planned, because nothing may be built."""
    openclaw: Sequence[str] = ("openclaw",)
    """The command that runs OpenClaw in a sandbox."""
    python: str = "python3"
    """The interpreter for checks and tools."""
    environment: Mapping[str, str] = {}
    """Variables that OpenClaw needs in this kind of sandbox."""
    allows_browser_sandbox: bool = False
    """Chromium's own sandbox starts neither as root nor without capabilities."""

    @classmethod
    @abstractmethod
    def prepare(cls, request: SandboxRequest) -> Self:
        """Install or fetch what is needed. It is called once for each distinct request."""

    def command(self, *, network: bool) -> Sequence[str]:
        """The command that runs `node` in a new sandbox. Node's arguments are added to it."""
        raise NotImplementedError(f"The sandbox {self.kind} needs a `command`.")

    def launch(self, *, network: bool) -> Process:
        """Start the supervisor in a new sandbox. The built-in kinds have their own ways."""
        root = f"/tmp/openclaw-{secrets.token_hex(8)}"
        layout = layout_variable(root, f"{root}/workspace", is_container=False)
        source = (
            f"Object.assign(process.env, {json.dumps(layout)});"
            f"require('node:fs').mkdirSync('{root}', {{recursive: true, mode: 0o700}});"
            f"eval({json.dumps(SUPERVISOR.read_text())})"
        )
        # Encoded, so that an agent's `pkill -f word` does not match its text.
        script = f"eval(Buffer.from('{base64.b64encode(source.encode()).decode()}','base64')+'')"
        env = {name: os.environ[name] for name in self.command_variables if name in os.environ}
        return ChildProcess([*self.command(network=network), "-e", script], env)

    @classmethod
    def restore(cls, request: SandboxRequest, built: BuiltImage) -> Self | None:
        """For regrading: a backend on the very image that a trial ran in, if it is still there."""
        return None

    @classmethod
    def total_memory(cls) -> int:
        """The bytes that all sandboxes share, which limits `-n`."""
        return local_memory()

    @classmethod
    def diagnose(cls, request: SandboxRequest) -> list[Diagnosis]:
        """For `doctor`, which tries a sandbox only if all are "ok". It downloads nothing."""
        return []


class ChildProcess:
    """A supervisor that runs as a child of this process, directly or through a wrapper."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        self._argv, self._env = argv, env
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - closed in end()
        try:
            self._process = self._start(subprocess.PIPE)
        except OSError as error:
            self._errors.close()
            raise TransientError(f"Cannot start {argv[0]}: {error.strerror}.") from None
        assert self._process.stdin
        assert self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout

    def _start(self, streams: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self._argv,
            env=self._env,
            cwd="/",
            bufsize=0,
            stdin=streams,
            stdout=streams,
            stderr=self._errors,
            # Signals meant for pytest's process group must leave it alive to clean up.
            start_new_session=True,
        )

    def read(self) -> bytes:
        chunk = self._stdout.read(2**20)
        if not chunk:
            self._stdout.close()
        return chunk

    def write(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            unsent = unsent[self._stdin.write(unsent) :]

    def error_output(self) -> str:
        with suppress(OSError, ValueError):
            return os.pread(self._errors.fileno(), 2000, 0).decode(errors="replace")
        return ""

    def end(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_END_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._stdin.close()
        if self._process.returncode:
            # It was killed. Another, with nobody to listen to, cleans up in its place.
            self._start(subprocess.DEVNULL).wait()
        self._errors.close()


def layout_variable(root: str, workspace: str, *, is_container: bool) -> dict[str, str]:
    """How the supervisor is told where its folders go.

    With `is_container` it takes every process that it can see for its own, and ends them all.
    """
    layout = {"root": root, "workspace": workspace, "isContainer": is_container}
    return {"SANDBOX_LAYOUT": json.dumps(layout)}
