"""Calls a checker through its format's adapter. It runs in a sandbox, without this package.

It prints "loaded", and then a line of JSON with `returned` or `crash`.
"""

import json
import os
import runpy
import sys
import traceback
from pathlib import Path


def main() -> None:
    here = Path(__file__).resolve().parent
    folder = here.parent / "suite"
    given = json.loads((here / "request.json").read_text())
    request = json.dumps(given["request"])
    if given["workspace"]:
        request = request.replace(_escaped(given["workspace"]), _escaped(str(Path.cwd())))
    # Whatever the checker prints must not be taken for its answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    del sys.path[0]
    function = runpy.run_path(str(here / "adapter.py"))["load"](json.loads(request), folder)
    print("loaded", file=answers, flush=True)
    try:
        answer = json.dumps({"returned": function()}, default=str, allow_nan=False)
    except BaseException as error:
        answer = json.dumps({"crash": _explain(error, folder)})
    print(answer, file=answers, flush=True)
    os._exit(0)  # The agent's code, run by a checker, may have left threads.


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1]


def _explain(error: BaseException, folder: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if frame.filename.startswith(str(folder))]
    where = f" at {Path(theirs[-1].filename).name}:{theirs[-1].lineno}" if theirs else ""
    return f"{traceback.format_exception_only(type(error), error)[-1].strip()[:1000]}{where}"


if __name__ == "__main__":
    main()
