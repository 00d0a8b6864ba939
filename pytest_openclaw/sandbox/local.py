"""A sandbox that is only a private folder and environment on this machine. It confines nothing."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import one_line
from pytest_openclaw.sandbox.backend import (
    SUPERVISOR,
    Progress,
    SandboxKind,
    layout_variable,
    release_of,
)
from pytest_openclaw.sandbox.install import (
    cache_folder,
    install_node,
    install_openclaw,
    with_on_path,
)

_END_SECONDS = 30


def find_binary(binary: str | None) -> str | None:
    """The OpenClaw that the user chose, if any. A name without a slash is looked for on PATH."""
    if not (chosen := binary or os.environ.get("OPENCLAW_BIN")):
        return None
    if not (program := shutil.which(os.path.expanduser(chosen))):  # noqa: PTH111 - Path drops ./
        raise InputError(f"{_chooser(binary)} is {chosen!r}, which is not a program.")
    return str(Path(program).absolute())


def _chooser(binary: str | None) -> str:
    return "binary_path" if binary else "OPENCLAW_BIN"


class LocalBackend:
    kind: SandboxKind = "local"
    image = None
    built = None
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
            version = self._ask_version(_chooser(binary))
        else:
            self.openclaw = [self._node, str(install_openclaw(version, progress))]
        self.identity = f"openclaw@{version}"
        # These compile their plugins into TMPDIR, which would take each sandbox most of a minute.
        is_old = release_of(version) < (2026, 6)
        self._plugin_cache = cache_folder() / "compiled" / f"jiti-{version}" if is_old else None

    def launch(self, *, network: bool) -> "LocalProcess":
        env = self._bare_environment(tempfile.gettempdir())
        return LocalProcess(self._node, env, self._plugin_cache)

    def _bare_environment(self, folder: str) -> dict[str, str]:
        return {"PATH": self._path, "HOME": folder, "TMPDIR": folder}

    def _ask_version(self, chooser: str) -> str:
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
            f"{chooser} ({self.openclaw[0]}) gave no OpenClaw version: {one_line(said)}"
        )


class LocalProcess:
    def __init__(self, node: str, env: dict[str, str], plugin_cache: Path | None = None) -> None:
        folder = Path(tempfile.mkdtemp(prefix="openclaw-")).resolve()
        if plugin_cache:
            with suppress(OSError):
                plugin_cache.mkdir(parents=True, exist_ok=True)
                (folder / "tmp").mkdir()
                (folder / "tmp/jiti").symlink_to(plugin_cache)
        layout = layout_variable(str(folder), str(folder / "workspace"), is_container=False)
        self._node, self._env = node, env | layout
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - closed in end()
        self._process = self._start(subprocess.PIPE)
        assert self._process.stdin
        assert self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout

    def _start(self, streams: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [self._node, str(SUPERVISOR)],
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

    def last_words(self) -> str:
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
        if self._process.returncode:
            # It was killed. Another, with nobody to listen to, cleans up in its place.
            self._start(subprocess.DEVNULL).wait()
        self._stdin.close()
        self._errors.close()
