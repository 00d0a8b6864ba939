"""Choosing where a trial runs."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.extension import Extension
from pytest_openclaw.core.errors import InputError, NotRun
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.text import digest
from pytest_openclaw.core.workspace import tree_digest
from pytest_openclaw.run.identity import additions_for
from pytest_openclaw.run.settings import PINNED_VERSION, Settings
from pytest_openclaw.sandbox.backend import Backend, BuiltImage, Progress
from pytest_openclaw.sandbox.local import LocalBackend
from pytest_openclaw.sandbox.packages import ImageAdditions, lacking
from pytest_openclaw.sandbox.sandbox import find_missing

if TYPE_CHECKING:
    import docker

    from pytest_openclaw.sandbox.images import ImageBuilder

_NOT_LOCALLY = "the local sandbox installs nothing"

T = TypeVar("T")


class Backends:
    def __init__(
        self, progress: Progress, *, may_build: bool = True, is_version_given: bool = False
    ) -> None:
        self.fallback: str | None = None
        """Why scripts run locally when nobody asked for that."""
        self._progress = progress
        self._may_build = may_build
        self._is_version_given = is_version_given
        self._known: dict[tuple[object, ...], Any] = {}
        self._versions: dict[Backend, str] = {}
        self._unbuilt: set[Backend] = set()

    def for_trial(
        self, settings: Settings, case: Case, agent: Agent, *, may_fall_back: bool
    ) -> Backend:
        """Raise NotRun when it is local, and this machine lacks a package."""
        additions = self._additions(case, agent)
        return self.choose(
            settings, may_fall_back=may_fall_back, browser=case.browser, additions=additions
        )

    def for_regrade(
        self,
        settings: Settings,
        case: Case,
        built: BuiltImage | None,
        agent: Callable[[], Agent],
        *,
        is_same_base: bool = True,
    ) -> Backend:
        """The very image that the trial ran in, unless it is gone or the case now wants more."""
        from pytest_openclaw.sandbox.images import image_id

        additions = self._additions(case, Agent())
        had, wanted = set(built.packages if built else ()), set(additions.names)
        engine = self._engine_for(settings, may_fall_back=False)
        if built and engine and is_same_base and wanted <= had and image_id(engine, built.id):
            return self._container(engine, settings.image or built.id, settings, built)
        if had - wanted:
            try:
                additions = self._additions(case, agent())
            except InputError as error:
                raise InputError(f"The checks need the agent's packages. {error}") from None
        return self.choose(settings, may_fall_back=False, browser=False, additions=additions)

    def choose(
        self,
        settings: Settings,
        *,
        may_fall_back: bool,
        browser: bool,
        additions: ImageAdditions | None = None,
    ) -> Backend:
        wanted = additions or ImageAdditions()
        if not (engine := self._engine_for(settings, may_fall_back=may_fall_back)):
            return self._local(settings.version, wanted)
        key = "image", settings.image, settings.version, settings.memory, browser, wanted
        return self._once(key, lambda: self._in_docker(engine, settings, browser, wanted))

    def version(self, backend: Backend) -> str:
        """Of its OpenClaw. Empty when that cannot be told."""
        if backend.kind == "local":
            return backend.identity.removeprefix("openclaw@")
        return self._versions.get(backend, "")

    def is_built(self, backend: Backend) -> bool:
        """False for what a dry run only plans. No sandbox can be started from that."""
        return backend not in self._unbuilt

    def missing(self, backend: Backend, programs: Sequence[str]) -> list[str]:
        if not (programs and self.is_built(backend)):
            return []
        key = "programs", backend, *programs
        return self._once(key, lambda: wait_for(find_missing(backend, programs)))

    def preview(self, backend: Backend, case: Case) -> list[str]:
        """What the case's extensions have to say before the run."""

        def lines_of(extension: Extension) -> list[str]:
            key = "preview", backend, type(extension), digest(extension.inputs())
            return self._once(key, lambda: wait_for(extension.preview(backend)))

        previewing = (one for one in case.extensions if type(one).preview is not Extension.preview)
        return (
            [line for one in previewing for line in lines_of(one)] if self.is_built(backend) else []
        )

    def _once(self, key: tuple[object, ...], make: Callable[[], T]) -> T:
        if key not in self._known:
            # A failure is kept too, or every trial would wait for the same failed download.
            try:
                self._known[key] = make()
            except InputError as error:
                self._known[key] = error
        known: T | InputError = self._known[key]
        if isinstance(known, InputError):
            raise known
        return known

    def _additions(self, case: Case, agent: Agent) -> ImageAdditions:
        key = "additions", case.id, case.path, case.packages, agent.folder, agent.packages
        added = case.extensions and tree_digest(case.extend_workspace({}))
        return self._once((*key, added), lambda: additions_for(case, agent))

    def _engine_for(
        self, settings: Settings, *, may_fall_back: bool
    ) -> "docker.DockerClient | None":
        if settings.sandbox == "local":
            return None
        try:
            return self._engine
        except InputError as problem:
            if not may_fall_back or settings.sandbox or settings.image:
                raise InputError(
                    f"{problem} Start Docker, or pass --openclaw-sandbox=local, which runs the "
                    "agent's commands on this machine, unconfined."
                ) from None
            self.fallback = str(problem)
            return None

    @property
    def _engine(self) -> "docker.DockerClient":
        from pytest_openclaw.sandbox.docker import connect

        return self._once(("engine",), connect)

    @cached_property
    def _assembly(self) -> "ImageBuilder":
        from pytest_openclaw.sandbox.images import ImageBuilder

        return ImageBuilder(self._engine, self._progress, may_build=self._may_build)

    def _local(self, version: str, additions: ImageAdditions) -> Backend:
        if additions.dockerfiles:
            file = shown(additions.dockerfiles[0].path)
            raise NotRun(f"it needs Docker to build {file}; {_NOT_LOCALLY}")
        backend = self._once(("local", version), lambda: LocalBackend(version, self._progress))
        key = "lacking", backend, additions
        if additions.names and (
            missing := self._once(key, lambda: wait_for(lacking(backend, additions)))
        ):
            needs = f"it needs {', '.join(missing)}, which this machine does not have"
            raise NotRun(f"{needs}; {_NOT_LOCALLY}")
        return backend

    def _in_docker(
        self,
        engine: "docker.DockerClient",
        settings: Settings,
        browser: bool,
        additions: ImageAdditions,
    ) -> Backend:
        from pytest_openclaw.sandbox.images import order_for

        # A fixture's settings do not show which fields it changed.
        insists = self._is_version_given or settings.version != PINNED_VERSION
        order = order_for(
            settings.image, settings.version, additions, browser=browser, insists=insists
        )
        image, built = self._assembly.assemble(order)
        backend = self._container(engine, order.base, settings, built)
        self._versions[backend] = image.version
        if image.unbuilt:
            self._unbuilt.add(backend)
            self._progress(f"a real run would build on {order.base}: {'; '.join(image.unbuilt)}")
        return backend

    def _container(
        self,
        engine: "docker.DockerClient",
        image: str,
        settings: Settings,
        built: BuiltImage | None,
    ) -> Backend:
        """One object for each image, since a gateway is kept only for the same backend."""
        from pytest_openclaw.sandbox.docker import DockerBackend

        key = "container", image, settings.memory, built
        return self._once(
            key, lambda: DockerBackend(engine, image, settings.memory, self._progress, built)
        )
