"""A sandbox that is a Docker container. Nothing of the host is mounted in it."""

import socket
from contextlib import suppress
from pathlib import Path

import docker
from docker.errors import DockerException
from docker.types import LogConfig
from docker.utils.socket import STDOUT, SocketError, next_frame_header, read_exactly

from pytest_openclaw.errors import TransientError
from pytest_openclaw.sandbox.backend import (
    SUPERVISOR,
    Built,
    Progress,
    SandboxKind,
    layout_variable,
)
from pytest_openclaw.sandbox.engine import ensure_image
from pytest_openclaw.text import one_line, printable

OFFICIAL_IMAGE = "ghcr.io/openclaw/openclaw"
LABEL = "pytest-openclaw"
MAX_PROCESSES = 1024
USER = "1000:1000"
# Apart, so that an agent that fills its workspace does not take OpenClaw's state down with it.
_DISKS = {"/sandbox": "1g", "/agent": "512m", "/tmp": "512m"}
# Below the mount points, which belong to root: Podman has no way in common with Docker to say else.
_LAYOUT = layout_variable("/sandbox", "/agent/workspace", is_container=True)

# Early official images have no `openclaw` on the path, and other images have no /app.
_OPENCLAW = '[ -f /app/openclaw.mjs ] && exec node /app/openclaw.mjs "$@"; exec openclaw "$@"'


def official_image(version: str, *, browser: bool) -> str:
    return f"{OFFICIAL_IMAGE}:{version}{'-browser' if browser else ''}"


class DockerBackend:
    kind: SandboxKind = "docker"
    python = "python3"
    allows_browser_sandbox = False

    def __init__(
        self,
        client: docker.DockerClient,
        image: str,
        memory_mb: int,
        progress: Progress,
        built: Built | None = None,
    ) -> None:
        self.image = image
        self.built = built
        self.openclaw = ["sh", "-c", _OPENCLAW, "openclaw"]
        self.environment: dict[str, str] = {}
        self._client = client
        self._memory = f"{memory_mb}m"
        self._image_id, self.identity = (
            (built.id, built.id) if built else ensure_image(client, image, progress)
        )

    def launch(self, *, network: bool) -> "Container":
        api = self._client.api
        try:
            created = api.create_container(
                self._image_id,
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
                    mem_limit=self._memory,
                    memswap_limit=self._memory,
                    pids_limit=MAX_PROCESSES,
                    shm_size="256m",
                    network_mode="default" if network else "none",
                    # Its output is the tunnel: logging it would copy all traffic to disk.
                    log_config=LogConfig(type="none"),
                ),
            )
            return Container(api, created["Id"])
        except (DockerException, OSError) as error:
            cause = one_line(str(getattr(error, "explanation", error)), 1000)
            raise TransientError(f"Cannot start a container of {self.image}: {cause}") from None


class Container:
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

    def last_words(self) -> str:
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
