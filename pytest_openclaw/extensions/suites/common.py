"""What the loaders of other projects' suites share."""

import os
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pydantic import AliasChoices, BaseModel, ConfigDict, model_validator

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located, shown
from pytest_openclaw.core.schema import without_nulls
from pytest_openclaw.core.text import one_line
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.sandbox.functions import SandboxedFunction, was_loaded
from pytest_openclaw.sandbox.scripts import OutOfMemory, RunScript

CHECKER_SECONDS = 300


class ImportedModel(BaseModel):
    """A model of a mapping that may have keys without effect, which `unread_keys` names."""

    descriptive_keys: ClassVar[tuple[str, ...]] = ()
    """Keys that are no fields and are there for the reader, so they are not named."""

    def unused_fields(self) -> Iterable[str]:
        """Fields that are accepted, but have no effect in this instance."""
        return ()


class SuiteSchema(ImportedModel):
    """A block of an imported file. As upstream, it passes over unknown and empty keys."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, data: Any) -> Any:
        return without_keys(data, lambda _, value: value is None)


def without_keys(data: Any, is_unwanted: Callable[[str, Any], bool]) -> Any:
    """A copy, which still knows its lines in the file."""
    if not isinstance(data, dict):
        return data
    kept = copy(without_nulls(data))
    for key in [key for key, value in kept.items() if is_unwanted(key, value)]:
        del kept[key]
    return kept


def unread_keys(node: Any, value: Any) -> Iterator[str]:
    """The dotted keys that have a value in `node` but no effect in `value`, its parsed form."""
    if isinstance(node, list) and isinstance(value, list | tuple):
        for pair in zip(node, value, strict=False):
            yield from unread_keys(*pair)
    if not (isinstance(node, dict) and isinstance(value, ImportedModel)):
        return
    given, read = without_keys(node, lambda _, item: item is None), {}
    for name, field in type(value).model_fields.items():
        alias = field.validation_alias
        keys = alias.choices if isinstance(alias, AliasChoices) else [name]
        read[next((key for key in keys if key in given), name)] = name
    unused = set(value.unused_fields())
    for key, item in given.items():
        if key in read and read[key] not in unused:
            yield from (f"{key}.{inner}" for inner in unread_keys(item, getattr(value, read[key])))
        elif key not in value.descriptive_keys and item not in ("", [], {}):
            yield str(key)


def unread_notes(suite: str, keys: Iterable[str]) -> tuple[str, ...]:
    """One note for each key and none names a file, so that a suite's files repeat none."""
    return tuple(f"{suite}: {one_line(key)} has no effect." for key in dict.fromkeys(keys))


def inside(top: Path, path: Path, named_by: Path) -> Path:
    """`path`, unless it leads out of the checkout: a third party's file may not name just any."""
    if "\0" in str(path):
        raise InputError(located(named_by, None, "a path cannot hold a NUL character."))
    if not (real := Path(os.path.realpath(path))).is_relative_to(top := top.resolve()):
        problem = f"it uses {one_line(str(real))}, which is outside the checkout ({shown(top)})."
        raise InputError(located(named_by, None, f"{problem} Put a copy inside."))
    return path


@dataclass(frozen=True)
class CheckerResult:
    """What a checker returned, or why it crashed."""

    returned: Any = None
    crash: str | None = None
    """Why there is nothing, when the checker loaded but could not cope with the agent's work."""


@dataclass(frozen=True)
class Checker:
    """A third party's grading code. It runs in a sandbox, as confined as the agent was."""

    name: str
    """For messages."""
    adapter: Path
    """A script of ours with `load(request, folder)`, which returns a function to call."""
    files: Tree
    """What `folder` holds."""
    seconds: float = CHECKER_SECONDS
    is_alone: bool = True
    """False beside the trial's OpenClaw, which may be what uses up the memory."""

    def call(self, run: RunScript, request: Any, workspace: str) -> CheckerResult:
        """`workspace` is the path that the agent knew. In `request` it becomes the checker's."""
        function = SandboxedFunction(f"The checker {self.name}", self.adapter, self.files, "suite")
        try:
            result = function.call(run, request, self.seconds, workspace)
        except OutOfMemory as error:
            if self.is_alone and was_loaded(error.done):
                return CheckerResult(crash=str(error))
            raise
        if result.frames:
            file, line, _ = result.frames[-1]
            return CheckerResult(crash=f"{result.crash} at {Path(file).name}:{line}")
        return CheckerResult(result.returned, result.crash)
