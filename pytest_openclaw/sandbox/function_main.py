"""The sandbox's end of functions.py. It runs there as a script, without this package.

It prints "loaded" once the adapter has made its function. It answers a call with a line of JSON
that has `returned`, `crash` or `lacks`. One call is answered on its output. To serve many, it
prints its port after "loaded", and each line that it gets there holds a call's arguments.
"""

import json
import os
import re
import runpy
import socket
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

_IMPORTLIB = re.compile(r"^<frozen importlib|/importlib/\w+\.py$")


class _MissingModules:
    """An import finder that notes what could not be imported. It comes last, and finds nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._usual = folder, set(sys.path)
        self._maybe_the_agents: set[str] = set()

    def find_spec(self, name: str, path: Any = None, _: Any = None) -> None:
        # Noted now, since their code may put the path back before its exception arrives.
        added = [Path(place).resolve() for place in path or sys.path if place not in self._usual]
        if any(not place.is_relative_to(self._folder) for place in added):
            self._maybe_the_agents.add(name)

    def library(self, error: BaseException) -> str | None:
        """What their own code imported in vain, unless the agent was to write it."""
        if not isinstance(error, ModuleNotFoundError) or error.name in self._maybe_the_agents:
            return None
        files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        importer = [file for file in files if not _IMPORTLIB.search(file)][-1]
        return error.name if importer.startswith(str(self._folder)) else None


def main() -> None:
    here = Path(__file__).resolve().parent
    job = json.loads((here / "job.json").read_text())
    folder, request = here.parent / job["folder"], job["request"]
    if job["agent_workspace"]:
        # Not inside a longer path: in a container it may be just /workspace.
        whole = re.compile(rf"(?<![\w.-]){re.escape(job['agent_workspace'])}(?![\w-])", re.ASCII)
        request = _moved(request, whole, str(Path.cwd()))
    # Whatever their code prints must not be taken for an answer.
    output = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    del sys.path[0]
    sys.meta_path.append(missing := _MissingModules(folder))
    function = runpy.run_path(str(here / "adapter.py"))["load"](request, folder)
    if job["serves"]:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            print(f"\nloaded {listener.getsockname()[1]}", file=output, flush=True)
            connection, _ = listener.accept()
        for line in connection.makefile("rb"):
            answer = _answer(function, json.loads(line), folder, missing)
            connection.sendall(f"{answer}\n".encode())
    else:
        print("loaded", file=output, flush=True)
        os.dup2(1, 2)  # Only so much output is kept, and the answer must be in it.
        print(_answer(function, [], folder, missing), file=output, flush=True)
    os._exit(0)  # The agent's code, run by a checker, may have left threads.


def _answer(
    function: Callable[..., Any], arguments: list[Any], folder: Path, missing: _MissingModules
) -> str:
    try:
        return json.dumps({"returned": function(*arguments)}, default=str, allow_nan=False)
    except BaseException as error:
        if library := missing.library(error):
            return json.dumps({"lacks": library})
        frames = [
            (os.path.relpath(frame.filename, folder), frame.lineno, frame.line)
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename.startswith(str(folder))
        ]
        crash = traceback.format_exception_only(type(error), error)[-1].strip()[:1000]
        return json.dumps({"crash": crash, "frames": frames})


def _moved(value: Any, old: re.Pattern[str], new: str) -> Any:
    if isinstance(value, dict):
        return {_moved(key, old, new): _moved(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, old, new) for item in value]
    return old.sub(lambda _: new, value) if isinstance(value, str) else value


if __name__ == "__main__":
    main()
