"""Calls a task's `grade()`. It runs in a sandbox, without this package."""

import ast
import datetime
import importlib
import os
import sys
import time
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any


def load(request: Any, folder: Path) -> Callable[[], Any]:
    file, workspace = folder / request["file"], str(Path.cwd())
    source = file.read_text(encoding="utf-8")
    parsed = ast.parse(source, file.name)
    # One that changes the path may be importing the agent's work.
    if "sys.path" not in source:
        _import_what_it_needs(parsed)
    if request["now"]:
        _set_the_clock(request["now"] - time.time())
    # What is in a folder comes before the folder, whose mode may shut it.
    for path, mode, changed_at in sorted(request["stats"], reverse=True):
        if Path(path).exists():
            os.utime(path, (changed_at, changed_at))
            Path(path).chmod(mode)
    namespace: dict[str, Any] = {
        key: str(folder / name) for key, name in request["private"].items()
    }
    exec(compile(parsed, str(file), "exec"), namespace)
    if not callable(grade := namespace.get("grade")):
        raise SystemExit("it defines no function grade(transcript, workspace_path).")

    def call() -> Any:
        scores = grade(request["transcript"], workspace)
        pairs = scores.items() if isinstance(scores, dict) else ()
        return [[str(name), float(n)] for name, n in pairs if isinstance(n, int | float)]

    return call


def _import_what_it_needs(parsed: ast.Module) -> None:
    """Graders import inside `grade()`, where a missing library would pass for the agent's fault."""
    for function in parsed.body:
        for statement in function.body if isinstance(function, ast.FunctionDef) else ():
            if isinstance(statement, ast.Import):
                for alias in statement.names:
                    importlib.import_module(alias.name)
            elif isinstance(statement, ast.ImportFrom) and statement.module:
                importlib.import_module(statement.module)


def _set_the_clock(offset: float) -> None:
    """Only for what imports `datetime` from now on, which is the grader."""

    class Shifted(type):
        """A date class whose present is the end of the trial."""

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, cls.__mro__[1])

    def now(_: Any, tz: Any = None) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(time.time() + offset, tz)

    def utcnow(cls: Any) -> datetime.datetime:
        return now(cls, datetime.UTC).replace(tzinfo=None)

    moments = {"now": classmethod(now), "today": classmethod(now), "utcnow": classmethod(utcnow)}
    days = {"today": classmethod(lambda cls: now(cls).date())}
    module = sys.modules["datetime"] = types.ModuleType("datetime")
    vars(module).update(
        vars(datetime),
        datetime=Shifted("datetime", (datetime.datetime,), moments),
        date=Shifted("date", (datetime.date,), days),
    )
