"""A trial's evidence in upstream's terms: its status and its key outputs."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.relay.trajectory import ToolCall
from pytest_openclaw.text import one_line, parse_json
from pytest_openclaw.workspace.tree import Entry, Tree, is_inner_path, resolve

Status = Literal["success", "failed", "timed_out", "invalid", "provider_error"]
KEY_OUTPUT = "openclaw_key_output"
_UNUSABLE = re.compile(r"^~/|[\\\0-\x1f]")


@dataclass(frozen=True)
class KeyOutput:
    id: str
    path: str
    uri: str
    entry: Entry


def expected_paths(hints: Mapping[str, Any]) -> tuple[str, ...]:
    """Those of `expected_artifact` that stay inside the workspace."""
    given = hints.get("expected_artifact")
    listed = given if isinstance(given, list) else [given]
    paths = [posixpath.normpath(path) for path in listed if isinstance(path, str)]
    return tuple(path for path in paths if is_inner_path(path) and not _UNUSABLE.search(path))


def regular_file(workspace: Tree, path: str) -> Entry | None:
    """One that was too large to keep is there, with no content."""
    entry = workspace.get(resolve(workspace, path) or "")
    return entry if entry and entry.kind in ("file", "omitted") else None


def key_outputs(evidence: Evidence, expected: Sequence[str]) -> list[KeyOutput]:
    found = [(path, file) for path in expected if (file := regular_file(evidence.workspace, path))]
    home = f"file://{evidence.trajectory.workspace}"
    return [
        KeyOutput(f"{KEY_OUTPUT}_{number}", path, f"{home}/{quote(path)}", entry)
        for number, (path, entry) in enumerate(found, start=1)
    ]


def ending(evidence: Evidence) -> tuple[Status, str | None]:
    """The status, and what went wrong. A fault that is not the agent's is never graded."""
    for number, turn in enumerate(evidence.trajectory.turns, start=1):
        if turn.stopped:
            status: Status = "timed_out" if turn.stopped == "time" else "failed"
            return status, f"Turn {number} was stopped by the {turn.stopped} limit."
        if turn.problem:
            return "failed", f"Turn {number} failed: {one_line(turn.problem)}"
    return "success", None


def call_status(call: ToolCall) -> Literal["success", "error"] | None:
    """By the result that the model was given. None when it got none."""
    if call.result is None:
        return None
    try:
        is_error = parse_json(call.result)["status"] == "error"
    except (ValueError, LookupError, TypeError):
        is_error = call.result.rstrip().rpartition("\n")[2].startswith("(Command exited with code")
    return "error" if is_error else "success"
