"""What a kind of sandbox has to provide."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from pytest_openclaw.sandbox.channel import Process

SUPERVISOR = Path(__file__).with_name("supervisor.cjs")

SandboxKind = Literal["docker", "local"]
Progress = Callable[[str], None]


def layout_variable(root: str, workspace: str, *, is_container: bool) -> dict[str, str]:
    """How the supervisor is told where its folders go."""
    layout = {"root": root, "workspace": workspace, "isContainer": is_container}
    return {"SANDBOX_LAYOUT": json.dumps(layout)}


@dataclass(frozen=True)
class BuiltImage:
    """An image that was made here, on top of the one that has a name."""

    id: str
    base_digest: str
    packages: tuple[str, ...]


class Backend(Protocol):
    @property
    def kind(self) -> SandboxKind: ...

    @property
    def image(self) -> str | None: ...

    @property
    def identity(self) -> str:
        """What would run: the image's digest or, if built, its id; or the local version."""

    @property
    def built(self) -> BuiltImage | None: ...

    @property
    def openclaw(self) -> list[str]:
        """The command that runs OpenClaw in there."""

    @property
    def python(self) -> str:
        """The interpreter for checks that run code."""

    @property
    def environment(self) -> dict[str, str]:
        """Variables that OpenClaw needs in this kind of sandbox."""

    @property
    def allows_browser_sandbox(self) -> bool:
        """Chromium's own sandbox starts neither as root nor without capabilities."""

    def launch(self, *, network: bool) -> Process: ...


# OpenClaw's version numbers, which are dates.

Release = tuple[int, ...]

_NEWEST: Release = (9999,)


def release_of(version: str) -> Release:
    """A form that sorts by age. A version that cannot be read is taken for a new one."""
    found = re.match(r"(\d{4})\.(\d+)\.(\d+)", version)
    return tuple(map(int, found.groups())) if found else _NEWEST
