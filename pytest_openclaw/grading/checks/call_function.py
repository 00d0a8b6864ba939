"""Calls a case's Python check. It runs as a script in a sandbox, without this package.

It prints "loaded", then "passed", "failed" or "invalid", then the detail.
"""

import inspect
import json
import os
import runpy
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace


def main() -> None:
    here = Path(__file__).parent
    request = json.loads((here / "request.json").read_text())
    # Whatever the check prints must not be taken for its verdict.
    verdict = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.path[0] = os.environ["CHECKS"]
    file = str(here.parent / request["file"])
    function = runpy.run_path(file)[request["function"]]
    trial = SimpleNamespace(
        workspace=Path.cwd(),
        variant=request["variant"],
        replies=request["replies"],
        reply=request["replies"][-1] if request["replies"] else "",
        tool_calls=[SimpleNamespace(**call) for call in request["tool_calls"]],
        services=request["services"],
        requests=[SimpleNamespace(**one) for one in request["requests"]],
    )
    inspect.signature(function).bind(trial)
    print("loaded", file=verdict, flush=True)
    try:
        returned = function(trial)
    except BaseException as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        where = f" at line {frames[-1].lineno}: {frames[-1].line}" if frames else ""
        said = traceback.format_exception_only(type(error), error)[-1].strip()
        outcome, detail = "failed", f"{said[:2000]}{where}"
    else:
        if returned is None or isinstance(returned, bool):
            outcome, detail = "failed" if returned is False else "passed", f"it returned {returned}"
        else:
            kind = type(returned).__name__
            outcome, detail = "invalid", f"returned a {kind}. Use assert, or return True or False."
    print(outcome, detail, sep="\n", file=verdict, flush=True)


if __name__ == "__main__":
    main()
