"""A sandbox that is only a private folder and environment on this machine. It confines nothing."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Self

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import one_line
from pytest_openclaw.sandbox.backend import (
    SUPERVISOR,
    Backend,
    ChildProcess,
    Diagnosis,
    SandboxRequest,
    layout_variable,
)
from pytest_openclaw.sandbox.install import (
    Progress,
    cache_folder,
    install_node,
    install_openclaw,
    is_installed,
    release_of,
    with_on_path,
)


def find_binary(binary: str | None) -> str | None:
    """The OpenClaw that the user chose, if any. A name without a slash is looked for on PATH."""
    if not (chosen := binary or os.environ.get("OPENCLAW_BIN")):
        return None
    if not (program := shutil.which(os.path.expanduser(chosen))):  # noqa: PTH111 - Path drops ./
        raise InputError(f"{_setting_name(binary)} is {chosen!r}, which is not a program.")
    return str(Path(program).absolute())


def _setting_name(binary: str | None) -> str:
    return "binary_path" if binary else "OPENCLAW_BIN"


class LocalBackend(Backend):
    """Runs OpenClaw as a process of this machine. A subclass can wrap `command` to confine it."""

    kind = "local"
    python = sys.executable
    allows_browser_sandbox = os.geteuid() != 0

    def __init__(self, version: str, progress: Progress, binary: str | None = None) -> None:
        """`binary`, or else OPENCLAW_BIN, is an OpenClaw to run in place of ours."""
        self.environment = {"NODE_COMPILE_CACHE": str(cache_folder() / "compiled")}
        programs = install_node(progress)
        self._node = str(programs / "node")
        self._path = with_on_path(programs)
        if program := find_binary(binary):
            self.openclaw = [program]
            version = self._ask_version(_setting_name(binary))
        else:
            self.openclaw = [self._node, str(install_openclaw(version, progress))]
        self.version, self.identity = version, f"openclaw@{version}"
        # These compile their plugins into TMPDIR, which would take each sandbox most of a minute.
        is_old = release_of(version) < (2026, 6)
        self._plugin_cache = cache_folder() / "compiled" / f"jiti-{version}" if is_old else None

    @classmethod
    def prepare(cls, request: SandboxRequest) -> Self:
        version = request.version
        return request.cache.get((cls, version), lambda: cls(version, request.progress))

    @classmethod
    def diagnose(cls, request: SandboxRequest) -> list[Diagnosis]:
        if is_installed(request.version) or os.environ.get("OPENCLAW_BIN"):
            return []
        absent = f"OpenClaw {request.version} is not in {cache_folder()}"
        return [("note", f"{absent}; a local run installs it")]

    def command(self, *, network: bool) -> list[str]:
        return [self._node]

    def launch(self, *, network: bool) -> ChildProcess:
        folder = Path(tempfile.mkdtemp(prefix="openclaw-")).resolve()
        if self._plugin_cache:
            with suppress(OSError):
                self._plugin_cache.mkdir(parents=True, exist_ok=True)
                (folder / "tmp").mkdir()
                (folder / "tmp/jiti").symlink_to(self._plugin_cache)
        env = self._bare_environment(tempfile.gettempdir())
        env |= layout_variable(str(folder), str(folder / "workspace"), is_container=False)
        try:
            return ChildProcess([*self.command(network=network), str(SUPERVISOR)], env)
        except BaseException:
            shutil.rmtree(folder)
            raise

    def _bare_environment(self, folder: str) -> dict[str, str]:
        return {"PATH": self._path, "HOME": folder, "TMPDIR": folder}

    def _ask_version(self, setting: str) -> str:
        with tempfile.TemporaryDirectory() as home:
            try:
                answer = subprocess.run(
                    [*self.openclaw, "--version"],
                    env=self._bare_environment(home),
                    cwd=home,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=120,
                )
                said = (answer.stdout + answer.stderr).decode(errors="replace")
            except (OSError, subprocess.TimeoutExpired) as error:
                said = str(error)
        if found := re.search(r"\b20\d\d\.\d+\.\d+\S*", said):
            return found[0]
        raise InputError(
            f"{setting} ({self.openclaw[0]}) gave no OpenClaw version: {one_line(said)}"
        )
