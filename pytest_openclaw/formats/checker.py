"""Calling a third party's checker: never in this process, and as confined as the agent was."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_openclaw.errors import TrialError
from pytest_openclaw.grading.code_runner import RunScript
from pytest_openclaw.text import one_line, parse_json
from pytest_openclaw.workspace.tree import Entry, Tree

CHECKER_SECONDS = 300
_MAIN = Path(__file__).with_name("checker_main.py")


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

    def call(self, run: RunScript, request: Any, workspace: str) -> Answer:
        """`workspace` is the path that the agent knew. In `request` it becomes the checker's."""
        own = {
            "request.json": json.dumps({"request": request, "workspace": workspace}).encode(),
            "adapter.py": self.adapter.read_bytes(),
            "main.py": _MAIN.read_bytes(),
        }
        files = {f".call/{name}": Entry("file", data) for name, data in own.items()}
        files |= {f"suite/{path}": entry for path, entry in self.files.items()}
        done = run('exec python3 -B "$CHECKS/../.call/main.py"', files, self.seconds)
        loaded, _, answer = done.stdout.partition("\n")
        if loaded != "loaded":
            cause = "it took too long" if done.timed_out else one_line(done.stderr[-400:], 400)
            raise TrialError(f"The checker {self.name} cannot be loaded: {cause}")
        try:
            return Answer(**parse_json(answer))
        except (ValueError, TypeError):
            if done.timed_out:
                return Answer(crash=f"it was still running after {self.seconds:g} s")
            if done.cut:
                return Answer(crash="its answer is too large to keep")
            return Answer(crash=f"it ended early, with exit code {done.code}")
