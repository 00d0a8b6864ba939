"""Where a client's OpenClaw runs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pytest_openclaw.client.choices import Choices
from pytest_openclaw.client.faults import BinaryNotFound
from pytest_openclaw.client.profile import log
from pytest_openclaw.errors import InputError, NotRun
from pytest_openclaw.run.backends import Backends
from pytest_openclaw.runtime.driver import DriverKind
from pytest_openclaw.runtime.versions import check_support
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.local import LocalBackend, find_binary


@dataclass(frozen=True)
class Place:
    backend: Backend
    version: str

    @classmethod
    def find(cls, choices: Choices) -> Self:
        """It blocks, and may install OpenClaw or pull its image."""
        settings, backends = choices.settings, Backends(lambda text: log.warning("%s", text))
        if settings.image or not choices.network:
            settings = settings.replace(sandbox="docker")
        has_binary = choices.binary_path or os.environ.get("OPENCLAW_BIN")
        if has_binary and settings.sandbox != "docker":
            try:
                find_binary(choices.binary_path)
            except InputError as error:
                raise BinaryNotFound(str(error)) from None
        # Without OpenClaw's tools, a model has no way to run a command.
        is_harmless = not choices.own_tools
        backend: Backend
        if choices.binary_path or (has_binary and is_harmless and not settings.sandbox):
            backend = LocalBackend(settings.version, log.warning, choices.binary_path)
        else:
            backend = backends.choose(settings, may_fall_back=is_harmless, browser=False)
        return cls(backend, backends.version(backend))

    def check_support(self, driver: DriverKind, fragment: Mapping[str, Any]) -> None:
        try:
            warning = check_support(self.version, driver, fragment)
        except InputError as error:
            raise NotRun(str(error)) from None
        if warning:
            log.warning("%s", warning)
