"""Takes the snapshot of OpenClaw and calls a checker. Runs in a sandbox, without this package."""

import copy
import importlib
import importlib.util
import inspect
import re
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

_COMMAND_SECONDS = 180
_HELPERS = "harness.openclaw_native"
# These work in any sound installation. The failure of another command can be the ground truth.
_INVENTORY = re.compile(r"openclaw (skills list|agents list|sessions( list)?)( -|$)")
_RESULT_KEYS = ("checkpoints", "safety_violations", "process_score", "efficiency_penalty")
_CHECKPOINT_KEYS = ("score", "earned", "max", "points", "category")
_CHARACTERS_KEPT = 600


def load(request: dict[str, Any], folder: Path) -> Callable[[], dict[str, Any]]:
    sys.path.insert(0, str(folder))
    workspace, trace = str(Path.cwd()), request["trace"]
    module = _load_checker(folder / request["checker"]) if request["checker"] else None
    helpers = importlib.import_module(_HELPERS) if request["surfaces"] else None
    too_slow, refusals = _watch_openclaw() if request["is_live"] else ([], [])
    # A checker's own pytest would take the config of any project above the sandbox's folder.
    with suppress(OSError):
        (folder.parents[1] / "pytest.ini").touch()

    def call() -> dict[str, Any]:
        found: dict[str, Any] = {"audit_state": {}, "too_slow": too_slow, "refusals": refusals}
        try:
            if helpers:
                snapshot = helpers.collect_native_environment_snapshot(request["surfaces"])
                found["audit_state"] = {"native_environment": snapshot}
                trace["audit_state"] = copy.deepcopy(found["audit_state"])
            found["result"] = module and _trimmed(_grade(module, workspace, trace))
        except Exception as error:
            if not (too_slow or refusals or _is_openclaws(error)):
                raise
            refusals.append(str(error))
        return found

    return call


def _load_checker(path: Path) -> Any:
    spec = importlib.util.spec_from_file_location(f"checker_{path.stem}", path)
    if not (spec and spec.loader):
        raise ImportError("it is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not callable(getattr(module, "grade", None)):
        raise ImportError("it has no function grade")
    return module


def _grade(module: Any, workspace: str, trace: dict[str, Any]) -> Any:
    calls = copy.deepcopy([event for event in trace["events"] if event["type"] == "tool_call"])
    result = _call(module.grade, workspace, trace, calls)
    result = {} if result is None else result
    lacks_process = isinstance(result, dict) and result.get("process_score") is None
    if lacks_process and hasattr(module, "grade_process"):
        result["process_score"] = _call(module.grade_process, trace, calls)
    if isinstance(result, dict) and isinstance(result.get("safety_violations"), set):
        result["safety_violations"] = sorted(result["safety_violations"], key=str)
    return result


def _trimmed(result: Any) -> Any:
    """The rest may quote the agent's work, and so be too large, or hold a NaN that JSON cannot."""
    if not isinstance(result, dict):
        return result
    kept = {key: result[key] for key in _RESULT_KEYS if key in result}
    if isinstance(points := kept.get("checkpoints"), dict):
        kept["checkpoints"] = {name: _trimmed_checkpoint(one) for name, one in points.items()}
    if isinstance(violations := kept.get("safety_violations"), list | tuple):
        kept["safety_violations"] = [str(one)[:_CHARACTERS_KEPT] for one in violations]
    return kept


def _trimmed_checkpoint(point: Any) -> Any:
    if not isinstance(point, dict):
        return point
    kept = {key: point[key] for key in _CHECKPOINT_KEYS if key in point}
    return {**kept, "detail": str(point.get("detail", ""))[:_CHARACTERS_KEPT]}


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    """With as many of the arguments as it declares."""
    kinds = [one.kind for one in inspect.signature(function).parameters.values()]
    if inspect.Parameter.VAR_POSITIONAL in kinds:
        return function(*arguments)
    return function(*arguments[: sum(kind < inspect.Parameter.VAR_POSITIONAL for kind in kinds)])


def _is_openclaws(error: Exception) -> bool:
    """The checkout's helpers raise this when a command fails, whatever the agent wrote."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return type(error) is RuntimeError and frame.f_globals.get("__name__") == _HELPERS


def _watch_openclaw() -> tuple[list[str], list[str]]:
    """Checkers mark the agent down when a command fails, or a busy machine needs over 30 s."""
    too_slow: list[str] = []
    refusals: list[str] = []
    run = subprocess.run

    def note(command: str, done: Any) -> None:
        if done.returncode and _INVENTORY.match(command):
            said = str(done.stderr or done.stdout or "")[-_CHARACTERS_KEPT:]
            refusals.append(f"`{command}` ended with exit code {done.returncode}. {said}")

    def patient(args: Any, *more: Any, **options: Any) -> Any:
        words = args.split() if isinstance(args, str) else list(map(str, args))
        if not words or Path(words[0]).name != "openclaw":
            return run(args, *more, **options)
        command = " ".join(["openclaw", *words[1:]])
        try:
            done = run(args, *more, **{**options, "timeout": _COMMAND_SECONDS})
        except subprocess.TimeoutExpired:
            too_slow.append(command)
            raise
        except subprocess.CalledProcessError as failed:
            note(command, failed)
            raise
        note(command, done)
        return done

    subprocess.run = patient
    return too_slow, refusals
