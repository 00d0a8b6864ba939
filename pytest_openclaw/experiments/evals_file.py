"""evals/evals.json, and the assertions that authors keep in eval_metadata.json files."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from pytest_openclaw.cases.model import Message
from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import Fields, located, shown
from pytest_openclaw.inputs.json_document import read_json
from pytest_openclaw.inputs.schema import InnerPath, OneOrMore, Schema, Text, problem_at, validate
from pytest_openclaw.results.experiment import Assertion
from pytest_openclaw.text import quoted

EVALS_FILE, DRAFT_FILE, METADATA_FILE = "evals.json", "draft.json", "eval_metadata.json"
_OTHER_NAMES = {"expectations": "assertions", "eval_name": "name", "eval_id": "id"}


class _Shared(Schema):
    """Other tools keep keys of their own in these files, so only a near miss is refused."""

    filled_by_us = frozenset({"line"})

    line: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, Fields):
            return data
        known, kept = [name for name in cls.model_fields if name != "line"], copy(data)
        kept.clear()
        for key, value in data.items():
            if (name := _OTHER_NAMES.get(key, key)) in kept:
                raise problem_at(data, f"{name} is given twice, once as {quoted(key)}.")
            if name not in known and (near := get_close_matches(key.lower(), known, cutoff=0.8)):
                raise problem_at(data, f"unknown key {quoted(key)}. Did you mean {near[0]!r}?")
            if name in known and value is not None:
                kept[name] = value
        kept["line"] = data.line  # type: ignore[assignment]
        return kept


class _Assertion(_Shared):
    text: str
    expected: bool = True

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.text.strip():
            raise problem_at(self, "an assertion is empty.")
        return self


def _read_assertion(node: Any) -> Any:
    return {"text": node} if isinstance(node, str) else node


class _Metadata(_Shared):
    id: int | Text | None = None
    name: Text | None = None
    prompt: str = ""
    assertions: OneOrMore[Annotated[_Assertion, BeforeValidator(_read_assertion)]] = ()


class Eval(_Metadata):
    prompt: Message = ""
    expected_output: str = ""
    files: OneOrMore[InnerPath] = ()
    should_trigger: bool | None = None
    written_by_model: str | None = None

    @model_validator(mode="after")
    def _has_a_prompt(self) -> Self:
        if not self.prompt:
            raise problem_at(self, "this eval has no prompt.")
        return self

    @property
    def claims(self) -> list[Assertion]:
        unique = {(one.text.strip(), one.expected): None for one in self.assertions}
        return [Assertion(text=text, expected=expected) for text, expected in unique]

    def is_meant_by(self, other: _Metadata) -> bool:
        if other.id is not None:
            return str(other.id) == str(self.id)
        return other.name == self.name if other.name else other.prompt == self.prompt


class _File(_Shared):
    draft: bool = False
    evals: Annotated[tuple[Eval, ...], Field(min_length=1)]


def draft_refusal(path: Path) -> InputError:
    command = f"pytest-openclaw evals approve {shown(path.parents[1])}"
    return InputError(
        located(path, None, f"this is a model's draft. Read it, then run `{command}`.")
    )


def read_evals(path: Path) -> tuple[list[Eval], list[str]]:
    """The evals, each with an id and all its assertions, and notes on where those came from."""
    document = read_json(path)
    file = validate(_File, {"evals": document} if isinstance(document, list) else document, path)
    if file.draft:
        raise draft_refusal(path)
    evals = [
        one if one.id is not None else one.model_copy(update={"id": number})
        for number, one in enumerate(file.evals, start=1)
    ]
    ids = [str(one.id) for one in evals]
    for index, one in enumerate(evals):
        if ids[index] in ids[:index]:
            raise InputError(located(path, one.line, f"two evals have the id {one.id}."))
    inputs = tuple(path.parents[1] / name for one in evals for name in one.files)
    for place in sorted(path.parent.rglob(METADATA_FILE)):
        if not any(map(place.is_relative_to, inputs)):
            _add_from(place, evals)
    return evals, list(_add_from_iterations(path.parents[1], evals))


def _add_from(path: Path, evals: list[Eval]) -> None:
    for given in _read_metadata(path):
        meant = [index for index, one in enumerate(evals) if one.is_meant_by(given)]
        if not meant:
            problem = f"its eval_id is that of no eval in {EVALS_FILE}."
            raise InputError(located(path, given.line, problem))
        evals[meant[0]] = _with(evals[meant[0]], given)


def _add_from_iterations(skill: Path, evals: list[Eval]) -> Iterator[str]:
    """Only for an eval that has none, and only from the last iteration that ran its prompt."""
    lacking = [index for index, one in enumerate(evals) if not one.assertions]
    paths = skill.with_name(f"{skill.name}-workspace").glob(f"iteration-*/*/{METADATA_FILE}")
    for path in sorted(paths, key=_iteration, reverse=True):
        for given in _read_metadata(path) if lacking else ():
            for index in lacking[:]:
                if (one := evals[index]).is_meant_by(given) and given.prompt in ("", one.prompt):
                    lacking.remove(index)
                    if given.assertions:
                        evals[index] = one.model_copy(update={"assertions": given.assertions})
                        yield f"The assertions of eval {one.id} are from {shown(path)}."


def _iteration(path: Path) -> tuple[int, Path]:
    return int(re.sub(r"\D", "", path.parents[1].name) or 0), path


def _read_metadata(path: Path) -> Sequence[_Metadata]:
    document = read_json(path)
    if isinstance(document, dict):
        document = document.get("evals", [document])
    entries = document if isinstance(document, list) else [document]
    return [validate(_Metadata, entry, path) for entry in entries]


def _with(one: Eval, given: _Metadata) -> Eval:
    assertions = (*one.assertions, *given.assertions)
    return one.model_copy(update={"assertions": assertions, "name": one.name or given.name})
