"""Finding a Docker engine and getting an image onto it."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import docker
from docker.context.api import ContextAPI
from docker.errors import DockerException, ImageNotFound
from docker.utils import parse_repository_tag

from pytest_openclaw.errors import InputError
from pytest_openclaw.sandbox.backend import Progress
from pytest_openclaw.text import one_line

_SYSTEM_PODMAN = Path("/run/podman/podman.sock")
_PING_SECONDS = 20
_CALL_SECONDS = 120
_PROGRESS_SECONDS = 10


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
            client.api.timeout = _CALL_SECONDS
            return client
    where = os.environ.get("DOCKER_HOST") or f"context {_context_name()}"
    raise InputError(f"No Docker engine answers ({where}: {problems[0]}).")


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
        raise InputError(
            f"Cannot get the image {name}: {one_line(str(getattr(error, 'explanation', error)))}\n"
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
