"""The Docker sandbox.

The Docker SDK is slow to import and a local run has no use for it, so the modules that use it
are imported where they are first needed.
"""

from contextlib import suppress
from typing import TYPE_CHECKING, Self

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.sandbox.backend import Backend, BuiltImage, Diagnosis, SandboxRequest
from pytest_openclaw.sandbox.capacity import instances_in
from pytest_openclaw.sandbox.channel import Process
from pytest_openclaw.sandbox.install import Progress

if TYPE_CHECKING:
    from docker import DockerClient

OFFICIAL_IMAGE = "ghcr.io/openclaw/openclaw"
_GATEWAY_BYTES = 1.5e9
# Early official images have no `openclaw` on the path, and other images have no /app.
_OPENCLAW = '[ -f /app/openclaw.mjs ] && exec node /app/openclaw.mjs "$@"; exec openclaw "$@"'


def official_image(version: str, *, browser: bool) -> str:
    return f"{OFFICIAL_IMAGE}:{version}{'-browser' if browser else ''}"


class DockerBackend(Backend):
    """Runs each sandbox as a container of one image."""

    kind = "docker"
    is_confined = True
    can_cut_network = True
    installs_packages = True
    can_move_clock = True
    counts_memory_kills = True
    has_own_disks = True
    openclaw = ("sh", "-c", _OPENCLAW, "openclaw")
    image: str

    def __init__(
        self,
        client: "DockerClient",
        image: str,
        memory_mb: int,
        progress: Progress,
        built: BuiltImage | None = None,
    ) -> None:
        from pytest_openclaw.sandbox.engine import ensure_image

        self.image, self.built = image, built
        self._client, self._memory_mb = client, memory_mb
        self._image_id, self.identity = (
            (built.id, built.id) if built else ensure_image(client, image, progress)
        )

    @classmethod
    def prepare(cls, request: SandboxRequest) -> Self:
        from pytest_openclaw.sandbox.images import ImageBuilder

        official = official_image(request.version, browser=request.browser)
        image = ImageBuilder(_client(request), request).build(official)
        backend = cls._for_image(request, image.base, image.built)
        backend.version, backend.can_start = image.version, not image.unbuilt
        if image.unbuilt:
            request.progress(f"a real run would build on {image.base}: {'; '.join(image.unbuilt)}")
        return backend

    @classmethod
    def restore(cls, request: SandboxRequest, built: BuiltImage) -> Self | None:
        from pytest_openclaw.sandbox.images import image_id

        is_there = image_id(_client(request), built.id)
        return cls._for_image(request, request.image or built.id, built) if is_there else None

    @classmethod
    def _for_image(cls, request: SandboxRequest, image: str, built: BuiltImage | None) -> Self:
        """One object for each image, since a gateway is kept only for the same backend."""
        return request.cache.get(
            (cls, image, request.memory, built),
            lambda: cls(_client(request), image, request.memory, request.progress, built),
        )

    def launch(self, *, network: bool) -> Process:
        from pytest_openclaw.sandbox.engine import start_container

        return start_container(
            self._client, self._image_id, self.image, self._memory_mb, network=network
        )

    @classmethod
    def total_memory(cls) -> int:
        """The engine's: Docker Desktop has only a part of the machine's."""
        from docker.errors import DockerException

        from pytest_openclaw.sandbox.engine import connect

        with suppress(InputError, DockerException, OSError, KeyError):
            return int(connect().info()["MemTotal"])
        return super().total_memory()

    @classmethod
    def diagnose(cls, request: SandboxRequest) -> list[Diagnosis]:
        from docker.errors import DockerException

        from pytest_openclaw.sandbox.images import image_id

        client = _client(request)
        image = request.image or official_image(request.version, browser=False)
        try:
            memory, version = client.info()["MemTotal"], client.version()["Version"]
            is_there = image_id(client, image)
        except DockerException as error:
            return [("FAIL", str(error))]
        workers = instances_in(memory) if memory >= _GATEWAY_BYTES else 0
        room = f"enough for -n {workers}" if workers else "too little: give it 2 GB or more"
        engine = f"engine {version} with {memory / 2**30:.0f} GB of memory, {room}"
        found: list[Diagnosis] = [("ok" if workers else "FAIL", engine)]
        if not is_there:
            found.append(("note", f"{image} is not here yet; the first run pulls it"))
        return found


def _client(request: SandboxRequest) -> "DockerClient":
    from pytest_openclaw.sandbox.engine import connect

    return request.cache.get(connect, connect)
