"""Talking to a Docker engine: finding it, getting an image and running a container."""

import os
import socket
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import docker
from docker.auth import AuthConfig
from docker.context.api import ContextAPI
from docker.credentials import StoreError
from docker.errors import DockerException, ImageNotFound
from docker.types import LogConfig
from docker.utils import parse_repository_tag
from docker.utils.socket import STDOUT, SocketError, next_frame_header, read_exactly

from pytest_openclaw.core.errors import InputError, TransientError
from pytest_openclaw.core.text import one_line, printable
from pytest_openclaw.sandbox.backend import (
    CONTAINER_ROOT,
    CONTAINER_WORKSPACE,
    SUPERVISOR,
    SandboxUnavailable,
    layout_variable,
)
from pytest_openclaw.sandbox.install import Progress

LABEL = "pytest-openclaw"
MAX_PROCESSES = 1024
USER = "1000:1000"
# Apart, so that an agent that fills its workspace does not take OpenClaw's state down with it.
# OpenClaw keeps two more copies of each plugin in its state, and one can take 400 MB.
_DISKS = {CONTAINER_ROOT: "2g", "/agent": "512m", "/tmp": "512m"}
# Below the mount points, which belong to root: Podman has no way in common with Docker to say else.
_LAYOUT = layout_variable(CONTAINER_ROOT, CONTAINER_WORKSPACE, is_container=True)
_SYSTEM_PODMAN = Path("/run/podman/podman.sock")
_PING_SECONDS = 20
_CALL_SECONDS = 120
_PROGRESS_SECONDS = 10


def start_container(
    client: docker.DockerClient, image_id: str, name: str, memory_mb: int, *, network: bool
) -> "Container":
    """Start the supervisor in a container. Nothing of the host is mounted in it."""
    api = client.api
    try:
        created = api.create_container(
            image_id,
            # From the environment, so that an agent's `pkill -f word` does not match its text.
            entrypoint=["node", "-e", "eval(process.env.SANDBOX_SUPERVISOR)"],
            environment={"SANDBOX_SUPERVISOR": SUPERVISOR.read_text(), **_LAYOUT},
            user=USER,
            hostname="sandbox",
            labels={LABEL: printable(str(Path.cwd()))},
            # Not detached, so the engine closes stdin when this process goes, however it goes.
            stdin_open=True,
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            host_config=api.create_host_config(
                auto_remove=True,
                init=True,
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                read_only=True,
                tmpfs={path: f"exec,size={size},mode=1777" for path, size in _DISKS.items()},
                mem_limit=f"{memory_mb}m",
                memswap_limit=f"{memory_mb}m",
                pids_limit=MAX_PROCESSES,
                shm_size="256m",
                network_mode="default" if network else "none",
                dns=None if network else ["127.0.0.1"],  # network/resolver.cjs
                # Its output is the tunnel: logging it would copy all traffic to disk.
                log_config=LogConfig(type="none"),
            ),
        )
        return Container(api, created["Id"])
    except (DockerException, OSError) as error:
        raise TransientError(f"Cannot start a container of {name}: {cause_of(error)}") from None


class Container:
    """A supervisor that runs in a container, reached through its attached streams."""

    def __init__(self, api: docker.APIClient, container_id: str) -> None:
        self._api = api
        self._id = container_id
        self._errors = b""
        self._stream = self._socket = None
        try:
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            self._stream = api.attach_socket(container_id, params=streams)
            # The SDK hands back a file over the socket, except for TLS and ssh.
            self._socket = getattr(self._stream, "_sock", self._stream)
            with suppress(AttributeError):
                self._socket.settimeout(None)
            api.start(container_id)
        except BaseException:
            self.end()
            raise

    def read(self) -> bytes:
        with suppress(SocketError):
            while (frame := next_frame_header(self._socket))[1] >= 0:
                data = bytes(read_exactly(self._socket, frame[1]))
                if frame[0] != STDOUT:
                    self._errors = (self._errors + data)[-2000:]
                elif data:
                    return data
        return b""

    def write(self, data: bytes) -> None:
        assert self._socket
        self._socket.sendall(data)

    def error_output(self) -> str:
        return self._errors.decode(errors="replace") or "Its container was stopped or killed."

    def end(self) -> None:
        # It may be gone already, or be on its way out by itself.
        with suppress(DockerException, OSError):
            self._api.remove_container(self._id, force=True, v=True)
        with suppress(DockerException, OSError):
            self._api.wait(self._id, timeout=30, condition="removed")
        if self._stream and self._socket:
            with suppress(OSError, AttributeError):
                self._socket.shutdown(socket.SHUT_RDWR)
            with suppress(OSError, AttributeError, ValueError):
                self._stream._response.close()
            self._socket.close()


class _Logins(AuthConfig):
    """Docker's logins, less those of a credential helper that fails.

    An uninstalled Docker Desktop leaves its helper in the config, and a public image needs none.
    """

    problem = ""

    def resolve_authconfig(self, registry: str | None = None) -> Any:
        with self._noting_failure():
            return super().resolve_authconfig(registry)
        return AuthConfig({"auths": self.auths}).resolve_authconfig(registry)

    def get_all_credentials(self) -> Any:
        with self._noting_failure():
            return super().get_all_credentials()  # type: ignore[no-untyped-call]
        return dict(self.auths)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):  # The SDK warns of it as well.
                yield
        except (DockerException, StoreError, ValueError) as error:
            cause = one_line(str(error.__cause__ or error))
            self.problem = f"\nThe logins of Docker's credential helper were not used: {cause}"


def connect() -> docker.DockerClient:
    """The engine that the docker command would use, or else Podman's."""
    problems = []
    for address in engine_addresses():
        try:
            if address:
                client = docker.DockerClient(address, timeout=_PING_SECONDS)
            else:
                client = docker.from_env(timeout=_PING_SECONDS, use_ssh_client=True)
            client.api.ping()
        except (DockerException, OSError, ValueError) as error:
            problems.append(_first_cause(error))
        else:
            api: Any = client.api  # The SDK has no public way to choose the logins of a build.
            api.timeout, api._auth_configs = _CALL_SECONDS, _Logins(api._auth_configs)
            return client
    where = os.environ.get("DOCKER_HOST") or f"context {_context_name()}"
    raise SandboxUnavailable(f"No Docker engine answers ({where}: {problems[0]}).", "Start Docker")


def engine_addresses() -> Iterator[str | None]:
    """None stands for the active one. An engine that the user chose is never passed over."""
    yield None
    if os.environ.get("DOCKER_HOST") or _context_name() != "default":
        return
    sockets = [_SYSTEM_PODMAN]
    if runtime := os.environ.get("XDG_RUNTIME_DIR"):
        sockets[:0] = [Path(runtime, "docker.sock"), Path(runtime, "podman", "podman.sock")]
    if temporary := os.environ.get("TMPDIR"):  # Where a Podman machine listens on macOS.
        sockets += sorted(Path(temporary, "podman").glob("*-api.sock"))
    yield from (f"unix://{path}" for path in sockets if os.access(path, os.F_OK))


def _context_name() -> str:
    if name := os.environ.get("DOCKER_CONTEXT"):
        return name
    try:
        context = ContextAPI.get_current_context()
    except (DockerException, OSError, ValueError):
        return "unreadable"
    return str(context.name) if context else "missing"


def cause_of(error: Exception) -> str:
    """The engine's own words, without the request that the SDK puts before them."""
    return one_line(str(getattr(error, "explanation", error)), 1000)


def _first_cause(error: BaseException) -> str:
    while error.__context__:
        error = error.__context__
    return one_line(getattr(error, "strerror", None) or str(error), 150)


def ensure_image(client: docker.DockerClient, name: str, progress: Progress) -> tuple[str, str]:
    """The image's id here, and the digest that names it everywhere when it has one."""
    try:
        try:
            details = client.images.get(name).attrs
        except ImageNotFound:
            _pull(client, name, progress)
            details = client.images.get(name).attrs
    except (DockerException, OSError) as error:
        logins = vars(client.api)["_auth_configs"]
        raise InputError(
            f"Cannot get the image {name}: {cause_of(error)}"
            f"{getattr(logins, 'problem', '')}\n"
            "Name another with --openclaw-image, or pass --openclaw-sandbox=local, "
            "which runs the agent's commands unconfined."
        ) from None
    digests = details.get("RepoDigests") or [details["Id"]]
    return details["Id"], digests[0].rpartition("@")[2]


def _pull(client: docker.DockerClient, name: str, progress: Progress) -> None:
    progress(f"pulling {name} (once)")
    repository, tag = parse_repository_tag(name)
    received: dict[str, int] = {}
    told = time.monotonic()
    for event in client.api.pull(repository, tag or "latest", stream=True, decode=True):
        if "error" in event:
            raise DockerException(event["error"])
        if event.get("status") == "Downloading":
            received[event["id"]] = event["progressDetail"].get("current", 0)
        if time.monotonic() - told > _PROGRESS_SECONDS:
            told = time.monotonic()
            progress(f"still pulling {name} ({sum(received.values()) // 10**6:,} MB so far)")
