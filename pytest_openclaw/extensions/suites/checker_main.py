"""Calls a checker through its format's adapter. It runs in a sandbox, without this package.

It prints "loaded", and then a line of JSON with `returned`, `crash` or `lacks`.
"""

import json
import os
import re
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

_IMPORTLIB = re.compile(r"^<frozen importlib|/importlib/\w+\.py$")


class _Misses:
    """The last of the finders, so it hears of each module that the others did not find."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._usual = folder, set(sys.path)
        self._maybe_the_agents: set[str] = set()

    def find_spec(self, name: str, path: Any = None, _: Any = None) -> None:
        # Noted now, since a checker may put the path back before its exception arrives.
        added = [Path(place).resolve() for place in path or sys.path if place not in self._usual]
        if any(not place.is_relative_to(self._folder) for place in added):
            self._maybe_the_agents.add(name)

    def library(self, error: BaseException) -> str | None:
        """What the checker's own code imported in vain, unless the agent was to write it."""
        if not isinstance(error, ModuleNotFoundError) or error.name in self._maybe_the_agents:
            return None
        files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        importer = [file for file in files if not _IMPORTLIB.search(file)][-1]
        return error.name if importer.startswith(str(self._folder)) else None


def main() -> None:
    here = Path(__file__).resolve().parent
    folder = here.parent / "suite"
    given = json.loads((here / "request.json").read_text())
    request = given["request"]
    if given["workspace"]:
        # Not inside a longer path: in a container it may be just /workspace.
        whole = re.compile(rf"(?<![\w.-]){re.escape(given['workspace'])}(?![\w-])", re.ASCII)
        request = _moved(request, whole, str(Path.cwd()))
    # Whatever the checker prints must not be taken for its answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    del sys.path[0]
    sys.meta_path.append(misses := _Misses(folder))
    function = runpy.run_path(str(here / "adapter.py"))["load"](request, folder)
    print("loaded", file=answers, flush=True)
    os.dup2(1, 2)  # Only so much output is kept, and the answer must be in it.
    try:
        answer = json.dumps({"returned": function()}, default=str, allow_nan=False)
    except BaseException as error:
        lacks = misses.library(error)
        answer = json.dumps({"lacks": lacks} if lacks else {"crash": _explain(error, folder)})
    print(answer, file=answers, flush=True)
    os._exit(0)  # The agent's code, run by a checker, may have left threads.


def _moved(value: Any, old: re.Pattern[str], new: str) -> Any:
    if isinstance(value, dict):
        return {_moved(key, old, new): _moved(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, old, new) for item in value]
    return old.sub(lambda _: new, value) if isinstance(value, str) else value


def _explain(error: BaseException, folder: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if frame.filename.startswith(str(folder))]
    where = f" at {Path(theirs[-1].filename).name}:{theirs[-1].lineno}" if theirs else ""
    return f"{traceback.format_exception_only(type(error), error)[-1].strip()[:1000]}{where}"


if __name__ == "__main__":
    main()
