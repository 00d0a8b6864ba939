"""Calling someone's Python function in a sandbox, never in this process.

Python checks, other suites' checkers and a case's tools are all called this way. Each has an
adapter: a script of ours whose `load(request, folder)` imports their code and returns a function.
`function_main.py` runs in the sandbox, loads the adapter and answers each call with a line of JSON.
"""

import asyncio
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_openclaw.core.errors import TransientError, TrialError
from pytest_openclaw.core.text import one_line, parse_json
from pytest_openclaw.core.workspace import Entry, Tree
from pytest_openclaw.sandbox.sandbox import MAX_OUTPUT_BYTES, CommandResult, Sandbox
from pytest_openclaw.sandbox.scripts import RunScript

_MAIN = Path(__file__).with_name("function_main.py")
_HOW_TO_INSTALL = "The agent's `packages` can add a library to the sandbox."
_TOO_LARGE = "its answer is too large to keep"
_SERVING = re.compile(r"^loaded (\d+)\n", re.MULTILINE)
_POLL_SECONDS = 0.02
_EXIT_SECONDS = 2


@dataclass(frozen=True)
class FunctionResult:
    """What a function returned, or why it returned nothing."""

    returned: Any = None
    crash: str | None = None
    frames: Sequence[tuple[str, int, str]] = ()
    """Where in their files it raised: path, line number and source, the innermost last."""
    timed_out: bool = False


@dataclass(frozen=True)
class SandboxedFunction:
    """Someone's Python files, and the adapter that makes a function of them."""

    name: str
    """The subject of a message, such as "The checker grade.py"."""
    adapter: Path
    files: Tree
    folder: str = "."
    """Where `files` go, from the case's folder in the sandbox."""

    def call(
        self, run: RunScript, request: Any, seconds: float, agent_workspace: str = ""
    ) -> FunctionResult:
        """Load it and call it once. In `request`, `agent_workspace` becomes the copy's path.

        Raise TrialError when it cannot be loaded or lacks a library: neither is the agent's doing.
        """
        files = self.files_for(request, agent_workspace=agent_workspace)
        done = run('exec python3 -B "$CHECKS/../.call/main.py"', files, seconds)
        if not was_loaded(done):
            raise self.load_error("it took too long" if done.timed_out else done.stderr)
        with suppress(ValueError, TypeError):
            return self.read_answer(done.stdout.partition("\n")[2])
        if done.timed_out:
            return _timed_out(seconds)
        if done.cut:
            return FunctionResult(crash=_TOO_LARGE)
        return FunctionResult(crash=f"it ended early, with exit code {done.code}")

    def files_for(self, request: Any, *, agent_workspace: str = "", serves: bool = False) -> Tree:
        """All that the case's folder in the sandbox holds."""
        job = {"request": request, "folder": self.folder, "agent_workspace": agent_workspace}
        return {
            **{Path(self.folder, path).as_posix(): entry for path, entry in self.files.items()},
            ".call/job.json": Entry("file", json.dumps(job | {"serves": serves}).encode()),
            ".call/adapter.py": Entry("file", self.adapter.read_bytes()),
            ".call/main.py": Entry("file", _MAIN.read_bytes()),
        }

    def load_error(self, output: str) -> TrialError:
        cause = one_line(output[-400:], 400)
        hint = f". {_HOW_TO_INSTALL}" if "ModuleNotFoundError" in cause else ""
        return TrialError(f"{self.name} cannot be loaded: {cause}{hint}")

    def read_answer(self, line: str | bytes) -> FunctionResult:
        answer = parse_json(line)
        if "lacks" in answer:
            library = one_line(str(answer["lacks"]))
            raise TrialError(
                f"{self.name} imports {library}, which the sandbox lacks. {_HOW_TO_INSTALL}"
            )
        return FunctionResult(**answer)


def was_loaded(done: CommandResult) -> bool:
    """Whether `SandboxedFunction.call` got as far as calling the function."""
    return done.stdout.startswith("loaded\n")


def _timed_out(seconds: float) -> FunctionResult:
    return FunctionResult(crash=f"it was still running after {seconds:g} s", timed_out=True)


class FunctionServer:
    """A function that stays loaded in a sandbox, so that it keeps its state between calls."""

    def __init__(self, function: SandboxedFunction, sandbox: Sandbox, seconds: float) -> None:
        """`seconds` is the time for loading it, and for each call."""
        self._function, self._sandbox, self._seconds = function, sandbox, seconds
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def start(self, request: Any) -> None:
        sandbox = self._sandbox
        await sandbox.put("case", self._function.files_for(request, serves=True))
        main = f"{sandbox.root}/case/.call/main.py"
        await sandbox.serve([sandbox.backend.python, "-B", main], {"PYTHONUTF8": "1"})
        try:
            async with asyncio.timeout(self._seconds):
                while not (ready := _SERVING.search(sandbox.log)):
                    sandbox.check_alive()
                    await asyncio.sleep(_POLL_SECONDS)
        except TimeoutError:
            raise self._function.load_error("it took too long") from None
        except TransientError:
            raise self._function.load_error(sandbox.log or "Python is missing") from None
        sandbox.clear_log()
        port = await sandbox.tunnel.to_sandbox(int(ready[1]))
        self._streams = await asyncio.open_connection("127.0.0.1", port, limit=MAX_OUTPUT_BYTES)

    async def call(self, *arguments: Any) -> FunctionResult:
        assert self._streams
        reader, writer = self._streams
        writer.write(json.dumps(arguments).encode() + b"\n")
        try:
            line = await asyncio.wait_for(reader.readline(), self._seconds)
        except TimeoutError:
            return _timed_out(self._seconds)
        except ValueError:
            return FunctionResult(crash=_TOO_LARGE)
        except OSError:
            line = b""
        if not line.endswith(b"\n"):
            return FunctionResult(crash=f"it ended early. {await self._final_output()}".strip())
        return self._function.read_answer(line)

    async def close(self) -> None:
        """Close the sandbox too."""
        if self._streams:
            self._streams[1].close()
        await self._sandbox.close()

    async def _final_output(self) -> str:
        with suppress(TimeoutError, TransientError):
            async with asyncio.timeout(_EXIT_SECONDS):
                while True:
                    self._sandbox.check_alive()
                    await asyncio.sleep(_POLL_SECONDS)
        return one_line(self._sandbox.log[-400:])
