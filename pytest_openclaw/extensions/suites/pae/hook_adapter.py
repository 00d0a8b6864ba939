"""Loads a Python hook. It runs in a sandbox, which has neither pydantic nor upstream's package.

So the names that hooks import from personal_agent_eval are stood in for by plain records.
"""

from __future__ import annotations

import enum
import importlib
import importlib.util
import inspect
import sys
import tarfile
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

_PACKAGE = "personal_agent_eval"
_MODULES = (
    *("artifacts", "artifacts.run_artifact", "artifacts.openclaw_run_evidence"),
    *("deterministic", "deterministic.models"),
)
_STORED_TYPES = {
    "GENERATED_OPENCLAW_CONFIG": "openclaw_generated_config",
    "OPENCLAW_LOGS": "openclaw_logs",
    "WORKSPACE_SNAPSHOT": "openclaw_workspace_snapshot",
    "WORKSPACE_DIFF": "openclaw_workspace_diff",
    "KEY_OUTPUT": "openclaw_key_output",
}
# The class of each field that holds records. Any other field holds plain data.
_CLASSES = {
    "identity": "RunArtifactIdentity",
    "timing": "RunTiming",
    "request": "RunRequestMetadata",
    "execution_parameters": "LlmExecutionParameters",
    "provider": "ProviderMetadata",
    "usage": "UsageMetadata",
    "normalized": "NormalizedUsage",
    "error": "RunError",
    "trace": "TraceEvent",
    "output_artifacts": "OutputArtifactRef",
    "key_output_artifacts": "OutputArtifactRef",
    **{name.lower(): "OutputArtifactRef" for name in _STORED_TYPES},
}
_EVENTS = {
    kind: f"{kind.title().replace('_', '')}TraceEvent"
    for kind in ("message", "tool_call", "tool_result", "runner", "final_output")
}
_RESULTS = ("HookCheckResult", "DeterministicCheckResult")
_OTHERS = ("RunArtifact", "OpenClawRunEvidence", "DeterministicHookContext")
# Upstream's optional fields, for which a trial may have no value. Those that upstream fills
# and we cannot, such as times, are left out: a None there would crash a hook that is sound.
_OPTIONAL = {
    *("queued_at", "detail", "message", "media_type", "native_finish_reason", "provider_code"),
    *("provider_name", "provider_model_id", "request_id", "response_id", "finish_reason"),
    *("cache_write_tokens", "raw_provider_usage", "error_type", "retryable", "container_image"),
    *("byte_size", "sha256", "temperature", "top_p", "max_tokens", "seed", "max_turns"),
    *("timeout_seconds", "retries", "tool_choice"),
}


class _Record:
    """A stand-in for one of upstream's models, whose fields are attributes."""

    def __init__(self, **fields: Any) -> None:
        self._fields = {"metadata": {}, **fields}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not (name in self._fields or name in _OPTIONAL):
            raise AttributeError(f"{type(self).__name__} has no {name} in pytest-openclaw")
        value = self._fields.get(name)
        if name not in _CLASSES or value is None:
            return value
        if isinstance(value, list):
            return [_record(_EVENTS.get(v.get("event_type"), _CLASSES[name]), v) for v in value]
        return _record(_CLASSES[name], value)

    def model_dump(self, **_: Any) -> dict[str, Any]:
        return dict(self._fields)

    to_json_dict = model_dump


def _words(name: str, *values: str) -> Any:
    make: Any = enum.Enum
    made = make(name, {value.upper(): value for value in values}, type=str)
    made.__str__ = str.__str__
    return made


_NAMES: dict[str, Any] = {
    **{
        name: type(name, (_Record,), {})
        for name in (*_CLASSES.values(), *_EVENTS.values(), *_RESULTS, *_OTHERS)
    },
    "RunStatus": _words("RunStatus", "success", "failed", "timed_out", "invalid", "provider_error"),
    "DeterministicCheckOutcome": _words("DeterministicCheckOutcome", "passed", "failed", "error"),
    "OpenClawEvidenceArtifactTypes": _Record(**_STORED_TYPES),
    "OPENCLAW_RUNNER_METADATA_KEY": "openclaw",
    "parse_openclaw_run_evidence": lambda given: _record("OpenClawRunEvidence", given["openclaw"]),
}


def _record(name: str, fields: dict[str, Any]) -> Any:
    return _NAMES[name](**fields)


def load(request: dict[str, Any], folder: Path) -> Callable[[], Any]:
    _stand_in_for_upstream(folder / "modules")
    function = getattr(_module(request, folder), request["callable_name"])
    parameters = inspect.signature(function).parameters.values()
    count = sum(one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD) for one in parameters)
    fields = request["artifact"]
    fields["status"] = _NAMES["RunStatus"](fields["status"])
    fields["runner_metadata"]["openclaw"].update(_stored(folder / "stored"))
    context = {**request["context"], "case_source_path": str(folder / request["case"])}
    arguments = [_record("RunArtifact", fields), _record("DeterministicHookContext", context)]

    def call() -> dict[str, Any]:
        try:
            result = function(*arguments[:count])
        except (AttributeError, ImportError) as error:
            if not _is_a_gap(error):
                raise
            return {"gap": str(error)}
        return _outcome(result)

    return call


def _is_a_gap(error: AttributeError | ImportError) -> bool:
    """Whether it is a stand-in that lacks something, which says nothing about the agent."""
    if isinstance(error, ImportError):
        return (error.name or "").partition(".")[0] == _PACKAGE
    if isinstance(owner := error.obj, types.ModuleType):
        return owner.__name__.partition(".")[0] == _PACKAGE
    return issubclass(owner if isinstance(owner, type) else type(owner), _Record)


def _stand_in_for_upstream(modules: Path) -> None:
    sys.path.append(str(modules))
    for name in (_PACKAGE, *(f"{_PACKAGE}.{inner}" for inner in _MODULES)):
        module = sys.modules[name] = types.ModuleType(name)
        # With a path, a hook that was added to upstream's own package is still found.
        vars(module).update(_NAMES, __path__=[str(modules.joinpath(*name.split(".")))])
        parent, _, last = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], last, module)


def _module(request: dict[str, Any], folder: Path) -> types.ModuleType:
    if request["import_path"]:
        return importlib.import_module(request["import_path"])
    spec = importlib.util.spec_from_file_location("hook", folder / request["file"])
    if not (spec and spec.loader):
        raise ImportError("it is not a .py file")
    module = sys.modules["hook"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _stored(folder: Path) -> dict[str, Any]:
    with tarfile.open(folder / "workspace_snapshot", "w:gz", compresslevel=1) as archive:
        archive.add(Path.cwd(), "workspace")
    return {
        file.name: {
            **dict.fromkeys(["artifact_id", "artifact_type"], _STORED_TYPES[file.name.upper()]),
            "uri": file.as_uri(),
        }
        for file in folder.iterdir()
    }


def _outcome(result: Any) -> dict[str, Any]:
    if isinstance(result, bool):
        result = {"passed": result}
    elif type(result).__name__ in _RESULTS:
        result = {"passed": result.passed, "message": result.message}
    keys = {"passed", "message", "metadata", "outputs"}
    if not (isinstance(result, dict) and set(result) <= keys and result.get("passed") in (0, 1)):
        raise TypeError(f"it returned {result!r:.200}, not a bool or a result with `passed`")
    return {"passed": bool(result["passed"]), "message": str(result.get("message") or "")[:1000]}
