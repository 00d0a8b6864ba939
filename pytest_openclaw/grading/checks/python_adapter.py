"""Loads a case's Python check. It is an adapter for sandbox/functions.py, and runs in a sandbox."""

from __future__ import annotations

import inspect
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any


def load(request: dict[str, Any], folder: Path) -> Callable[[], bool | str | None]:
    """The function gives the check's verdict, or the name of the type that came in its place."""
    sys.path.insert(0, str(folder / "checks"))
    function = runpy.run_path(str(folder / request["file"]))[request["function"]]
    trial = SimpleNamespace(
        workspace=Path.cwd(),
        variant=request["variant"],
        replies=request["replies"],
        reply=request["replies"][-1] if request["replies"] else "",
        tool_calls=[SimpleNamespace(**call) for call in request["tool_calls"]],
        services=request["services"],
        requests=[SimpleNamespace(**one) for one in request["requests"]],
        outside_requests=[SimpleNamespace(**one) for one in request["outside_requests"]],
    )
    inspect.signature(function).bind(trial)

    def call() -> bool | str | None:
        returned = function(trial)
        if returned is None or isinstance(returned, bool):
            return returned
        return type(returned).__name__

    return call
