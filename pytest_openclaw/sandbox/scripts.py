"""Running a case's shell script in a sandbox, with the libraries that checks may count on."""

import io
import shlex
import zipfile
from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.core.workspace import Entry, Tree
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.sandbox import CommandResult, Sandbox

CHECKS_FOLDER = "checks"

RunScript = Callable[[str, Tree, float], CommandResult]
"""Runs a shell script in a workspace, with the case's files in `$CHECKS/..`, for some seconds."""

# PyYAML, pytest and what pytest imports. The official image has no pip to install them with.
_SUPPLIED = ("yaml", "pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")

# Not `python3 -m pytest`, which would run a pytest.py that the agent left in the workspace.
_RUN_PYTEST = "import os, sys; sys.path[:] = [*filter(None, sys.path), os.getcwd()]; import pytest"


class OutOfMemory(TransientError):
    """A check's code failed, and the kernel killed a process of its sandbox for memory."""

    def __init__(self, done: CommandResult) -> None:
        super().__init__("it ran out of memory. --openclaw-memory raises the limit.")
        self.done = done


async def run_script(
    sandbox: Sandbox, env: Mapping[str, str], script: str, case_files: Tree, seconds: float
) -> CommandResult:
    """The case's files are gone again afterwards, since an agent may work there next."""
    await sandbox.put("case", {CHECKS_FOLDER: Entry("folder"), **case_files})
    await sandbox.put("supplied", _supplied_files(sandbox.backend))
    supplied = f"{sandbox.root}/supplied"
    env = {
        **env,
        "CHECKS": f"{sandbox.root}/case/{CHECKS_FOLDER}",
        "PYTHONPATH": f"{supplied}/libraries.zip",
        "PYTHONUTF8": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    argv = ["sh", "-c", f'PATH={shlex.quote(supplied)}:"$PATH"\n{script}']
    done = await sandbox.run(argv, cwd=sandbox.workspace, env=env, seconds=seconds)
    if done.code and await sandbox.memory_kills():
        raise OutOfMemory(done)
    await sandbox.remove("case", "supplied")
    return done


def _supplied_files(backend: Backend) -> Tree:
    pytest = shlex.join(["python3", "-c", f"{_RUN_PYTEST}; sys.exit(pytest.main())"])
    commands = {"pytest": pytest, "python": "python3"}
    if backend.python != "python3":
        commands["python3"] = shlex.quote(backend.python)
    programs = {
        name: Entry("file", f'#!/bin/sh\nexec {command} "$@"\n'.encode(), executable=True)
        for name, command in commands.items()
    }
    return {**programs, "libraries.zip": Entry("file", _libraries())}


@cache
def _libraries() -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for name in _SUPPLIED:
            if not (spec := find_spec(name)) or not spec.origin:
                continue
            origin = Path(spec.origin)
            top = origin.parent if spec.submodule_search_locations else origin
            for file in top.rglob("*.py") if top.is_dir() else [top]:
                archive.write(file, file.relative_to(top.parent))
    return packed.getvalue()
