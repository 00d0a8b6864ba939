"""Choosing where a trial runs, and knowing what is installed there."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.model import Case
from pytest_openclaw.errors import InputError
from pytest_openclaw.loop import wait_for
from pytest_openclaw.run.settings import Settings
from pytest_openclaw.sandbox.backend import Backend, Progress
from pytest_openclaw.sandbox.local import LocalBackend
from pytest_openclaw.sandbox.sandbox import Sandbox

if TYPE_CHECKING:
    import docker

BROWSER = "Chromium"


class Backends:
    def __init__(self, progress: Progress) -> None:
        self.fallback: str | None = None
        """Why scripts run locally when nobody asked for that."""
        self._progress = progress
        self._made: dict[object, Backend | InputError] = {}
        self._versions: dict[Backend, str] = {}
        self._missing: dict[tuple[Backend, tuple[str, ...]], list[str]] = {}

    def for_trial(
        self, settings: Settings, case: Case, agent: Agent, *, may_fall_back: bool
    ) -> Backend:
        return self.choose(settings, may_fall_back=may_fall_back, browser=case.browser)

    def version(self, backend: Backend) -> str:
        """Of its OpenClaw. Empty when that cannot be told."""
        if backend.kind == "local":
            return backend.identity.removeprefix("openclaw@")
        if backend not in self._versions:
            self._versions[backend] = wait_for(_ask_version(backend))
        return self._versions[backend]

    def choose(self, settings: Settings, *, may_fall_back: bool, browser: bool) -> Backend:
        engine = None if settings.sandbox == "local" else self._engine
        if isinstance(engine, InputError):
            if not may_fall_back or settings.sandbox or settings.image:
                raise InputError(
                    f"{engine} Start Docker, or pass --openclaw-sandbox=local, which runs the "
                    "agent's commands on this machine, unconfined."
                )
            self.fallback, engine = str(engine), None
        key = (
            (settings.version,) if engine is None else (_image(settings, browser), settings.memory)
        )
        if key not in self._made:
            # A failure is kept too, or every trial would wait for the same failed download.
            try:
                self._made[key] = self._make(settings, engine, browser)
            except InputError as error:
                self._made[key] = error
        if isinstance(made := self._made[key], InputError):
            raise made
        return made

    def missing(self, backend: Backend, programs: Sequence[str]) -> list[str]:
        key = backend, tuple(programs)
        if programs and key not in self._missing:
            self._missing[key] = wait_for(_look_for(backend, programs))
        return self._missing.get(key, [])

    @cached_property
    def _engine(self) -> "docker.DockerClient | InputError":
        from pytest_openclaw.sandbox.engine import connect

        try:
            return connect()
        except InputError as error:
            return error

    def _make(
        self, settings: Settings, engine: "docker.DockerClient | None", browser: bool
    ) -> Backend:
        if engine is None:
            return LocalBackend(settings.version, self._progress)
        from pytest_openclaw.sandbox.container import DockerBackend

        return DockerBackend(engine, _image(settings, browser), settings.memory, self._progress)


def _image(settings: Settings, browser: bool) -> str:
    from pytest_openclaw.sandbox.container import official_image

    return settings.image or official_image(settings.version, browser=browser)


async def _ask_version(backend: Backend) -> str:
    sandbox = await Sandbox.start(backend, network=False)
    try:
        return (await sandbox.find_openclaw())[1]
    finally:
        await sandbox.close()


async def _look_for(backend: Backend, programs: Sequence[str]) -> list[str]:
    sandbox = await Sandbox.start(backend, network=False)
    try:
        missing = await sandbox.missing_programs([name for name in programs if name != BROWSER])
        if BROWSER in programs and not (browser := await sandbox.find_browser()):
            missing.append(BROWSER)
        elif BROWSER in programs and browser and (problem := await sandbox.try_browser(browser)):
            missing.append(f"a {BROWSER} that starts ({problem})")
        return missing
    finally:
        await sandbox.close()
