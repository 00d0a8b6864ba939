"""The files that a scenario names: the agent's seed, and its scripts."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from pytest_openclaw.errors import InputError
from pytest_openclaw.formats.block import Block
from pytest_openclaw.formats.bounds import inside
from pytest_openclaw.formats.clawprobench.recognise import scenarios_folder
from pytest_openclaw.inputs.document import located
from pytest_openclaw.inputs.schema import InnerPath, Text
from pytest_openclaw.text import quoted
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import FOLDER, Entry, Tree, is_inner_path, parents


class WorkspaceFile(Block):
    path: InnerPath | None = None
    content: str | None = None
    source: Text | None = None
    dest: InnerPath | None = None

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_bare_source(cls, data: Any) -> Any:
        return {"source": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.source or self.is_inline):
            raise ValueError("a workspace file needs a source, or a path and content.")
        if not is_inner_path(self.target):
            raise ValueError(f"{quoted(self.target)} is not inside the workspace. Give a dest.")
        return self

    @property
    def is_inline(self) -> bool:
        return bool(self.path) and self.content is not None

    @property
    def target(self) -> str:
        if given := self.path if self.is_inline else self.dest or self.path:
            return given
        source = str(self.source).replace("\\", "/").rstrip("/")
        return source.partition("fixtures/")[2] or source.rpartition("/")[2]


def roots_above(scenario: Path) -> list[Path]:
    """Where the checkout's top may be: two folders above the scenario's, or one."""
    return list(scenario.resolve().parents[1:3])[::-1]


def _top(scenario: Path) -> Path:
    scenario = scenario.resolve()
    for root in roots_above(scenario):
        if (root / "harness").is_dir() and (root / "custom_checks").is_dir():
            return root
    return (scenarios_folder(scenario) or scenario).parent


def find_source(scenario: Path, name: str) -> Path:
    for folder in (scenario.resolve().parent, *roots_above(scenario)):
        if os.path.exists(folder / name):  # noqa: PTH110 - false for a name that cannot be one
            return inside(_top(scenario), folder / name, scenario).resolve()
    problem = f"{quoted(name)} is missing. It was sought from here and from the checkout's top."
    raise InputError(located(scenario, None, problem))


def read_as(name: str, source: Path) -> Tree:
    """A file, or a folder with all that it holds."""
    if source.is_dir():
        return {name: FOLDER} | {f"{name}/{path}": it for path, it in read_folder(source).items()}
    if not source.is_file():
        raise InputError(located(source, None, "this is not a file."))
    try:
        return {name: Entry("file", source.read_bytes(), executable=os.access(source, os.X_OK))}
    except OSError as error:
        raise InputError(located(source, None, f"cannot be read: {error.strerror}.")) from None


def read_seed(scenario: Path, folder: str | None, files: Iterable[WorkspaceFile]) -> Tree:
    seed: dict[str, Entry] = {}
    if folder:
        if not (found := find_source(scenario, folder)).is_dir():
            raise InputError(located(scenario, None, f"{quoted(folder)} should be a folder."))
        seed |= read_folder(found)
    for file in files:
        target = file.target
        seed = {path: entry for path, entry in seed.items() if target not in parents(path)}
        seed |= dict.fromkeys(parents(target), FOLDER)
        if file.is_inline:
            seed[target] = Entry("file", str(file.content).encode())
        else:
            seed |= read_as(target, find_source(scenario, str(file.source)))
    return seed
