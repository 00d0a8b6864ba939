"""Calls a checker through its format's adapter. It runs in a sandbox, without this package.

It prints "loaded", and then a line of JSON with `returned` or `crash`.
"""

import json
import os
import re
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any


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
    function = runpy.run_path(str(here / "adapter.py"))["load"](request, folder)
    print("loaded", file=answers, flush=True)
    os.dup2(1, 2)  # Only so much output is kept, and the answer must be in it.
    try:
        answer = json.dumps({"returned": function()}, default=str, allow_nan=False)
    except BaseException as error:
        answer = json.dumps({"crash": _explain(error, folder)})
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
