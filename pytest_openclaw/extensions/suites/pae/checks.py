"""The entries under `deterministic_checks`, and the eight declarative kinds."""

import posixpath
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import quote

from pydantic import BeforeValidator, NonNegativeInt, SerializeAsAny, model_validator

from pytest_openclaw.core.code_mode import without_cells
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import Finding
from pytest_openclaw.core.schema import Text, problem_at
from pytest_openclaw.core.text import counted, one_line, parse_json, quoted, suggestion
from pytest_openclaw.core.trajectory import ToolCall, describe_stop
from pytest_openclaw.core.workspace import Entry, Tree, is_inner_path, resolve
from pytest_openclaw.extensions.suites.pae.config_files import Id, PaeSchema

Status = Literal["success", "failed", "timed_out", "invalid", "provider_error"]
KEY_OUTPUT = "openclaw_key_output"
_UNUSABLE = re.compile(r"^~/|[\\\0-\x1f]")

Dimension = Literal["task", "process", "autonomy", "closeness", "efficiency", "spark"]
_BYTES_SEARCHED = 512_000


@dataclass(frozen=True)
class KeyOutput:
    """A file that `expected_artifact` names and the agent left."""

    id: str
    path: str
    uri: str
    entry: Entry


def expected_paths(hints: Mapping[str, Any]) -> tuple[str, ...]:
    """Those of `expected_artifact` that stay inside the workspace."""
    artifact = hints.get("expected_artifact")
    listed = artifact if isinstance(artifact, list) else [artifact]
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


def run_status(evidence: Evidence) -> tuple[Status, str | None]:
    """The status, and what went wrong. A fault that is not the agent's is never graded."""
    for number, turn in enumerate(evidence.trajectory.turns, start=1):
        if turn.stopped:
            status: Status = "timed_out" if turn.stopped == "time" else "failed"
            return status, f"Turn {number} was {describe_stop(turn.stopped)}."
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


class Undecided(Exception):
    """A check could not be made. It is upstream's outcome `error`, and counts for no dimension."""


@dataclass(frozen=True)
class TrialOutputs:
    """What a declarative check looks at."""

    evidence: Evidence
    outputs: Sequence[KeyOutput]
    case_folder: Path


class CheckKind(PaeSchema, ABC):
    """A check's `declarative` block. Each kind is a subclass."""

    default_dimensions: ClassVar[tuple[Dimension, ...]] = ()

    kind: str

    @abstractmethod
    def examine(self, work: TrialOutputs) -> Finding: ...


class _FinalResponse(CheckKind):
    """`final_response_present`: the agent replied, or left a key output."""

    default_dimensions = ("process",)

    def examine(self, work: TrialOutputs) -> Finding:
        texts = [turn.reply for turn in work.evidence.trajectory.turns]
        texts += [_searched(output.entry) for output in work.outputs]
        said = next((text for text in texts if text.strip()), "")
        expected = "a reply, or a key output that is not blank"
        return Finding(holds=bool(said), expected=expected, found=quoted(said, 80))


class _ToolCallCount(CheckKind):
    """`tool_call_count`: the agent made exactly so many calls."""

    default_dimensions = ("process", "efficiency")

    count: NonNegativeInt

    def examine(self, work: TrialOutputs) -> Finding:
        made = len(without_cells(work.evidence.trajectory).tool_calls)
        expected = counted(self.count, "tool call")
        return Finding(holds=made == self.count, expected=expected, found=str(made))


class _StatusIs(CheckKind):
    """`status_is`: the run ended with this status."""

    default_dimensions = ("process",)

    status: Status

    def examine(self, work: TrialOutputs) -> Finding:
        status, _ = run_status(work.evidence)
        return Finding(holds=status == self.status, expected=self.status, found=status)


class HostPathCheck(CheckKind):
    """A check on a path of this machine, from the case's folder. Upstream has it so."""

    default_dimensions = ("task",)

    path: Text

    def examine(self, work: TrialOutputs) -> Finding:
        return self.look(work.case_folder)

    def look(self, case_folder: Path) -> Finding:
        try:
            problem = self._problem(case_folder / self.path)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8 text")
            raise Undecided(f"{self.path} cannot be read: {cause}") from None
        expected = f"{self.path} on this machine, from the case's folder"
        return Finding(holds=not problem, expected=expected, found=problem or "it")

    def _problem(self, path: Path) -> str | None:
        is_there = path.exists() if self.kind == "path_exists" else path.is_file()
        return None if is_there else "no such file"


class _FileContains(HostPathCheck):
    """`file_contains`: a file of this machine holds a text."""

    text: str

    def _problem(self, path: Path) -> str | None:
        if problem := super()._problem(path):
            return problem
        holds = self.text in path.read_text(encoding="utf-8")
        return None if holds else f"a file without {quoted(self.text)}"


class _OutputArtifact(CheckKind):
    """`output_artifact_present`: a key output has this id, type or URI."""

    default_dimensions = ("task",)

    artifact_id: Id | None = None
    artifact_type: Id | None = None
    uri: str | None = None

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if (self.artifact_id, self.artifact_type, self.uri) == (None, None, None):
            raise ValueError("give artifact_id, artifact_type or uri.")
        return self

    def examine(self, work: TrialOutputs) -> Finding:
        holds = self.artifact_type in (None, KEY_OUTPUT) and any(
            self.artifact_id in (None, output.id) and self.uri in (None, output.uri)
            for output in work.outputs
        )
        asked = ", ".join(filter(None, [self.artifact_id, self.artifact_type, self.uri]))
        found = ", ".join(f"{output.id} ({output.path})" for output in work.outputs)
        return Finding(holds=holds, expected=f"an output that is {asked}", found=found or "none")


class WorkspaceFile(CheckKind):
    """`openclaw_workspace_file_present`: the agent left a file, with some content."""

    relative_path: Text
    contains: str | None = None
    contains_all: tuple[str, ...] = ()
    contains_any: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _has_one_content_rule(self) -> Self:
        if self.contains is not None and (self.contains_all or self.contains_any):
            raise ValueError("contains cannot go together with contains_all or contains_any.")
        return self

    @property
    def path(self) -> str:
        return self.relative_path.replace("\\", "/").lstrip("/")

    def examine(self, work: TrialOutputs) -> Finding:
        """A key output may also be named by the end of its path, in whole names."""
        ends = f"/{self.path}"
        files = [regular_file(work.evidence.workspace, self.path)]
        files += [one.entry for one in work.outputs if f"/workspace/{one.path}".endswith(ends)]
        texts = [_searched(file) for file in files if file]
        wants = [] if self.contains is None else [quoted(self.contains)]
        for word, terms in (("all", self.contains_all), ("one", self.contains_any)):
            wants += [f"{word} of {', '.join(map(quoted, terms))}"] if terms else []
        return Finding(
            holds=any(map(self._accepts, texts)),
            expected=f"{self.path} with {' and '.join(wants)}" if wants else self.path,
            found=quoted(texts[0]) if texts else "no such file",
        )

    def _accepts(self, text: str) -> bool:
        folded = _folded(text)
        return (
            (self.contains or "") in text
            and all(_folded(term) in folded for term in self.contains_all)
            and any(_folded(term) in folded for term in self.contains_any or [""])
        )


def _searched(entry: Entry) -> str:
    try:
        return entry.data[:_BYTES_SEARCHED].decode()
    except UnicodeDecodeError:
        return ""


def _folded(text: str) -> str:
    parts = unicodedata.normalize("NFKD", text.casefold())
    return "".join(part for part in parts if not unicodedata.combining(part))


_KINDS: dict[str, type[CheckKind]] = {
    "final_response_present": _FinalResponse,
    "tool_call_count": _ToolCallCount,
    "status_is": _StatusIs,
    "file_exists": HostPathCheck,
    "path_exists": HostPathCheck,
    "file_contains": _FileContains,
    "output_artifact_present": _OutputArtifact,
    "openclaw_workspace_file_present": WorkspaceFile,
}


def _read_kind(node: Any) -> CheckKind:
    name = node.get("kind") if isinstance(node, dict) else None
    if not (isinstance(name, str) and name in _KINDS):
        hint = suggestion(str(name), _KINDS)
        raise problem_at(name or node, f"kind is one of: {', '.join(_KINDS)}.{hint}")
    return _KINDS[name].model_validate(node)


class PythonHook(PaeSchema):
    """A check's `python_hook` block: the function to call."""

    callable_name: Text
    path: Text | None = None
    import_path: Text | None = None

    @model_validator(mode="after")
    def _is_in_one_place(self) -> Self:
        if bool(self.path) == bool(self.import_path):
            raise ValueError("a hook takes either path or import_path.")
        return self


class CaseCheck(PaeSchema):
    """An entry under `deterministic_checks`."""

    filled_by_us = frozenset({"line"})

    check_id: Id
    description: str | None = None
    dimensions: tuple[Dimension, ...] = ()
    declarative: Annotated[SerializeAsAny[CheckKind], BeforeValidator(_read_kind)] | None = None
    python_hook: PythonHook | None = None
    line: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _knows_its_line(cls, node: Any) -> Any:
        if hasattr(node, "line") and isinstance(node, dict):
            node = copy(node)
            node["line"] = node.line
        return node

    @model_validator(mode="after")
    def _is_of_one_sort(self) -> Self:
        if bool(self.declarative) == bool(self.python_hook):
            raise ValueError("a check takes either declarative or python_hook.")
        return self

    @property
    def kind(self) -> str:
        return self.declarative.kind if self.declarative else "python_hook"

    @property
    def counts_for(self) -> tuple[Dimension, ...]:
        return self.dimensions or (self.declarative.default_dimensions if self.declarative else ())
