"""Calling a third party's checker: never in this process, and as confined as the agent was."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_openclaw.errors import TrialError
from pytest_openclaw.grading.code_runner import OutOfMemory, RunScript
from pytest_openclaw.text import one_line, parse_json
from pytest_openclaw.workspace.tree import Entry, Tree

CHECKER_SECONDS = 300
_MAIN = Path(__file__).with_name("checker_main.py")
_HOW_TO_INSTALL = "The agent's `packages` can add a library to the sandbox."


@dataclass(frozen=True)
class Answer:
    returned: Any = None
    crash: str | None = None
    """Why there is nothing, when the checker loaded but could not cope with the agent's work."""


@dataclass(frozen=True)
class Checker:
    name: str
    """For messages."""
    adapter: Path
    """A script of ours with `load(request, folder)`, which returns a function to call."""
    files: Tree
    """What `folder` holds."""
    seconds: float = CHECKER_SECONDS
    is_alone: bool = True
    """False beside the trial's OpenClaw, which may be what uses up the memory."""

    def call(self, run: RunScript, request: Any, workspace: str) -> Answer:
        """`workspace` is the path that the agent knew. In `request` it becomes the checker's."""
        own = {
            "request.json": json.dumps({"request": request, "workspace": workspace}).encode(),
            "adapter.py": self.adapter.read_bytes(),
            "main.py": _MAIN.read_bytes(),
        }
        files = {f".call/{name}": Entry("file", data) for name, data in own.items()}
        files |= {f"suite/{path}": entry for path, entry in self.files.items()}
        try:
            done = run('exec python3 -B "$CHECKS/../.call/main.py"', files, self.seconds)
        except OutOfMemory as error:
            if self.is_alone and error.done.stdout.startswith("loaded\n"):
                return Answer(crash=str(error))
            raise
        loaded, _, answer = done.stdout.partition("\n")
        if loaded != "loaded":
            cause = "it took too long" if done.timed_out else one_line(done.stderr[-400:], 400)
            hint = f". {_HOW_TO_INSTALL}" if "ModuleNotFoundError" in cause else ""
            raise TrialError(f"The checker {self.name} cannot be loaded: {cause}{hint}")
        try:
            fields = parse_json(answer)
            if "lacks" in fields:
                library = one_line(str(fields["lacks"]))
                raise TrialError(
                    f"The checker {self.name} imports {library}, which the sandbox lacks. "
                    f"{_HOW_TO_INSTALL}"
                )
            return Answer(**fields)
        except (ValueError, TypeError):
            if done.timed_out:
                return Answer(crash=f"it was still running after {self.seconds:g} s")
            if done.cut:
                return Answer(crash="its answer is too large to keep")
            return Answer(crash=f"it ended early, with exit code {done.code}")
