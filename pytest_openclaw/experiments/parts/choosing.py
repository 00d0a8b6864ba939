"""Which of a skill's evals are for its scripts, its hooks, its jobs or all of them together."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pytest_openclaw.cases.model import Case
from pytest_openclaw.cases.native import load_case
from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.design import Load
from pytest_openclaw.experiments.evals import CASE_FILES, load_prompts
from pytest_openclaw.experiments.parts.script import command_in
from pytest_openclaw.experiments.parts.stack import job_named
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.inputs.document import read_document

Purpose = Literal["commands", "stack", "job", "hook", "script"]
_TAGS: tuple[Purpose, ...] = ("stack", "job", "hook", "script")


@dataclass(frozen=True)
class Outline:
    """What a mode must know of a case before any is loaded."""

    path: Path
    tags: Sequence[str]
    prompts: Sequence[str]

    @property
    def purposes(self) -> set[Purpose]:
        if any(command_in(prompt) is not None for prompt in self.prompts):
            return {"commands"}
        tagged = {tag for tag in _TAGS if tag in self.tags}
        runs_a_job = any(job_named(prompt) is not None for prompt in self.prompts)
        return {"job"} if runs_a_job and not tagged else tagged


def outlines(skill: Path, *wanted: Purpose) -> list[Outline]:
    paths = [path for path in sorted(skill.glob("evals/**/*")) if path.name.lower() in CASE_FILES]
    found = filter(None, map(_outline, paths))
    return [one for one in found if one.purposes & set(wanted)]


def loader(
    chosen: Collection[Outline], check: Callable[[Case], object], *, with_ordinary: bool
) -> Load:
    """`check` raises InputError for a case that the mode cannot run."""
    paths = {one.path for one in chosen}

    def load(path: Path, kinds: Mapping[str, type[Check]]) -> Sequence[Case] | None:
        cases: Sequence[Case] | None = None
        if path in paths:
            cases = [load_case(path, kinds)]
        elif with_ordinary:
            cases = load_prompts(path, kinds)
        elif path.name.lower() in CASE_FILES and not _outline(path):
            load_case(path, kinds)  # It may be meant for this mode, so say what is wrong with it.
        for case in cases or ():
            check(case)
        return cases

    return load


def _outline(path: Path) -> Outline | None:
    with suppress(InputError):
        if isinstance(case := read_document(path), dict):
            turns = [*_listed(case.get("prompt")), *_listed(case.get("turns"))]
            prompts = [turn.get("prompt") if isinstance(turn, dict) else turn for turn in turns]
            return Outline(path, _listed(case.get("tags")), list(map(str, prompts)))
    return None


def _listed(node: Any) -> list[Any]:
    return list(node) if isinstance(node, list) else [node] if node else []
