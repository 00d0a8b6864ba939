"""evals/evals.json, and the assertions that authors keep in eval_metadata.json files."""

import json
import re
from collections.abc import Iterator, Sequence
from copy import copy
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from pytest_openclaw.cases.steps import PromptText
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import Fields, located, read_json, shown
from pytest_openclaw.core.schema import InnerPath, OneOrMore, Schema, Text, problem_at, validate
from pytest_openclaw.core.text import first_few, quoted
from pytest_openclaw.extensions.experiments.layout import (
    EVALS_FILE,
    FILES_KEYS,
    LIST_KEYS,
    METADATA_FILE,
    SKILL_KEYS,
    list_key,
    listed_inputs,
    results_home,
    skill_names,
)
from pytest_openclaw.grading.checks.patterns import check_pattern
from pytest_openclaw.network.keys import Variables
from pytest_openclaw.network.mocks import HttpMocks

_PROMPT_KEYS = ("prompt", "question", "query", "task", "input", "user_prompt")
_DESCRIPTIVE_KEYS = {
    *("id", "name", "title", "description", "notes", "comment", "category", "tags"),
    *("version", "format_version", "$schema"),
}
# The keys of an eval that list assertions, and what each says of a bare string in its list.
_ASSERTION_LISTS: dict[str, dict[str, Any]] = {
    **{key: {} for key in ("assertions", "expectations", "criteria", "success_criteria")},
    **{f"expected_{word}": {} for word in ("behavior", "behaviors", "behaviour", "behaviours")},
    **{key: {"expected": False} for key in ("must_not", "should_not")},
    "must_have": {"type": "regex"},
    "must_not_have": {"type": "not_regex"},
    **{f"must_{verb}": {"type": "contains"} for verb in ("contain", "include")},
    **{f"must_not_{verb}": {"type": "not_contains"} for verb in ("contain", "include")},
}
_EXACT_TYPE = re.compile(
    r"(?P<negated>not_)?(?:regex|matches|contains_pattern|(?P<literal>contains(_phrase)?))"
)
_JUDGED_TYPES = ("semantic", "llm", "llm_judge", "judge", "qualitative", "behavioral")


class _LenientSchema(Schema):
    """An object of a file that other tools write too, each with its own names for the keys."""

    filled_by_us = frozenset({"line", "unread"})
    spellings: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For a field, the keys that may give it. The first that the object has is read."""

    line: int | None = None
    unread: tuple[str, ...] = ()
    """Its keys that have no effect, less those that only describe it."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        """Only a near miss is refused."""
        if not isinstance(data, Fields):
            return data
        rest, kept = copy(data), copy(data)
        kept.clear()
        kept |= cls._take_special_keys(rest)
        known = [name for name in cls.model_fields if name not in cls.filled_by_us]
        for name in known:
            keys = (key for key in cls.spellings.get(name, (name,)) if rest.get(key) is not None)
            if name not in kept and (key := next(keys, None)):
                kept[name] = rest.pop(key)
        for key in rest:
            near = get_close_matches(key.lower(), known, cutoff=0.85)
            if near and key not in (*known, *cls.spellings.get(near[0], ())):
                raise problem_at(data, f"unknown key {quoted(key)}. Did you mean {near[0]!r}?")
        unread = [key for key, value in rest.items() if value not in (None, "", [], {})]
        ours: Any = {"line": data.line, "unread": [k for k in unread if k not in _DESCRIPTIVE_KEYS]}
        kept |= ours
        return kept

    @property
    def unread_hint(self) -> str:
        """A sentence for an error about a missing key, which may be there under another name."""
        return f" These keys are not read: {', '.join(self.unread)}." if self.unread else ""

    @classmethod
    def _take_special_keys(cls, data: Fields) -> dict[str, Any]:
        """The fields that need more than another name. Their keys are removed from `data`."""
        return {}


class EvalAssertion(_LenientSchema):
    """Something that must be true of an eval's result, or must not be."""

    filled_by_us = _LenientSchema.filled_by_us | {"search_for", "is_regex"}
    spellings: ClassVar = {
        "text": ("text", "assertion", "description", "check", "criterion", "name")
    }

    text: str = ""
    expected: bool = True
    search_for: str | None = None
    """Text or a pattern to seek in the reply. With one, no judge is asked."""
    is_regex: bool = False

    @classmethod
    def _take_special_keys(cls, data: Fields) -> dict[str, Any]:
        if data.get("type") in _JUDGED_TYPES:
            del data["type"]
        kind = _EXACT_TYPE.fullmatch(str(data.get("type")))
        keys = [key for key in ("pattern", "phrase", "value") if isinstance(data.get(key), str)]
        if not (kind and keys):
            return {}
        del data["type"]
        if not (value := str(data.pop(keys[0]))).strip():
            raise problem_at(data, "an assertion is empty.")
        try:
            if is_regex := not kind["literal"]:
                check_pattern(value)
        except ValueError as error:
            raise problem_at(data, f"{quoted(value)}: {error}") from None
        for key in cls.spellings["text"]:
            data.pop(key, None)
        said = f"matches /{value}/" if is_regex else f'contains "{value}"'
        negated = {"expected": False} if kind["negated"] else {}
        return {"text": f"The reply {said}", "search_for": value, "is_regex": is_regex, **negated}

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.text.strip():
            problem = f"has no text.{self.unread_hint}" if self.unread else "is empty."
            raise problem_at(self, f"an assertion {problem}")
        return self


def _as_objects(listed: Any, implied: dict[str, Any], line: int) -> Iterator[Any]:
    for one in listed if isinstance(listed, list) else [listed]:
        given = one if isinstance(one, dict) else {"value" if "type" in implied else "text": one}
        if type(given.get("value")) in (int, float):
            given = given | {"value": str(given["value"])}
        fields = Fields(implied | given)
        fields.line = getattr(one, "line", getattr(listed, "line", line))
        if implied.get("type") and "value" not in fields and "pattern" not in fields:
            raise problem_at(fields, 'a pattern is text, or an object with a "pattern".')
        yield fields


class _Metadata(_LenientSchema):
    """An eval as eval_metadata.json describes it."""

    spellings: ClassVar = {
        "id": ("id", "eval_id"),
        "name": ("name", "eval_name"),
        "prompt": _PROMPT_KEYS,
    }

    id: int | Text | None = None
    name: Text | None = None
    prompt: str = ""
    assertions: tuple[EvalAssertion, ...] = ()
    should_trigger: bool | None = None

    @classmethod
    def _take_special_keys(cls, data: Fields) -> dict[str, Any]:
        assertions: list[Any] = []
        for key in [key for key in data if key in _ASSERTION_LISTS]:
            assertions += _as_objects(data.pop(key) or [], _ASSERTION_LISTS[key], data.line)
        return {"assertions": assertions}

    @property
    def unread_keys(self) -> list[str]:
        inner = [f"{key} in an assertion" for one in self.assertions for key in one.unread]
        return [*self.unread, *inner]


class _OutsideKeys(Schema):
    """The keys that evals.json shares with a case file, for one eval or for all."""

    env: Variables = ()
    http: HttpMocks = ()

    @staticmethod
    def leave_others_unread(data: Fields) -> dict[str, Any]:
        """Other tools have an `env` of their own, which is an object."""
        return {key: () for key in ("env", "http") if not isinstance(data.get(key), list)}


class Eval(_Metadata, _OutsideKeys):
    """An entry of evals.json."""

    spellings: ClassVar = _Metadata.spellings | {
        "expected_output": ("expected_output", "expected_outcome", "expected_result", "expected"),
        "ground_truth": ("ground_truth", "expected_answer"),
        "files": FILES_KEYS,
    }

    prompt: PromptText = ""
    expected_output: str = ""
    ground_truth: str = ""
    files: OneOrMore[InnerPath] = ()
    expected_skill: OneOrMore[str] | None = None
    written_by_model: str | None = None

    @classmethod
    def _take_special_keys(cls, data: Fields) -> dict[str, Any]:
        taken = super()._take_special_keys(data) | cls.leave_others_unread(data)
        for key in data.keys() & {"expected_skill", "expected_skills"}:
            taken["expected_skill"] = data.pop(key) or ()  # Here null says something: no skill.
        for key in (*cls.spellings["expected_output"], *cls.spellings["ground_truth"]):
            if not isinstance(data.get(key), str | bool | None):
                data[key] = json.dumps(data[key], ensure_ascii=False)  # type: ignore[assignment]
        return taken

    @model_validator(mode="after")
    def _has_a_prompt(self) -> Self:
        if not self.prompt:
            raise problem_at(self, f"this eval has no prompt.{self.unread_hint}")
        return self

    @property
    def distinct_assertions(self) -> list[EvalAssertion]:
        """Its assertions, each once."""
        return list({(one.text.strip(), one.expected): one for one in self.assertions}.values())

    def is_meant_by(self, other: _Metadata) -> bool:
        if other.id is not None:
            return str(other.id) == str(self.id)
        return other.name == self.name if other.name else other.prompt == self.prompt


class _EvalsFile(_LenientSchema, _OutsideKeys):
    """The whole of evals.json."""

    spellings: ClassVar = {"evals": LIST_KEYS, "skill_name": SKILL_KEYS}

    draft: bool = False
    skill_name: Any = None
    evals: Annotated[tuple[Eval, ...], Field(min_length=1)]

    @classmethod
    def _take_special_keys(cls, data: Fields) -> dict[str, Any]:
        return cls.leave_others_unread(data)


def draft_refusal(path: Path) -> InputError:
    command = f"pytest-openclaw evals approve {shown(path.parents[1])}"
    return InputError(
        located(path, None, f"this is a model's draft. Read it, then run `{command}`.")
    )


def read_evals(path: Path, skill: Path) -> tuple[list[Eval], list[str]]:
    """The evals, each with an id and all its assertions, and what the user should know of them."""
    file = _read_file(path, skill)
    if file.draft:
        raise draft_refusal(path)
    names = [file.skill_name, *skill_names(skill)]
    evals = [_completed(one, number, names) for number, one in enumerate(file.evals, start=1)]
    evals = [
        one.model_copy(update={"env": (*file.env, *one.env), "http": (*one.http, *file.http)})
        for one in evals
    ]
    ids = [str(one.id) for one in evals]
    for index, one in enumerate(evals):
        if ids[index] in ids[:index]:
            raise InputError(located(path, one.line, f"two evals have the id {one.id}."))
    notes = _unread_note(path, evals, *file.unread)
    inputs = listed_inputs(path, skill)
    for place in sorted(path.parent.rglob(METADATA_FILE)) if path.parent != skill else ():
        if not any(map(place.is_relative_to, inputs)):
            notes += _add_from(place, evals)
    return evals, [*notes, *_add_from_iterations(skill, evals)]


def _read_file(path: Path, skill: Path) -> _EvalsFile:
    document = read_json(path)
    is_one_eval = isinstance(document, dict) and not document.keys().isdisjoint(_PROMPT_KEYS)
    if isinstance(document, list):
        document = {"evals": document}
    elif is_one_eval and not list_key(document):
        document = {"evals": [document]}
    elif isinstance(document, dict) and document.keys().isdisjoint(LIST_KEYS):
        has = f" It has the keys {first_few(list(document))}." if document else ""
        raise InputError(located(path, None, f'it should have a list of "evals".{has}'))
    # Beside SKILL.md, a mock's file would be given to the agent with the skill.
    return validate(_EvalsFile, document, path, folder=path.parent != skill and path.parent)


def _completed(one: Eval, number: int, names: Sequence[Any]) -> Eval:
    should_trigger = one.should_trigger
    if should_trigger is None and one.expected_skill is not None:
        should_trigger = any(name in names for name in one.expected_skill)
    id = number if one.id is None else one.id
    return one.model_copy(update={"id": id, "should_trigger": should_trigger})


def _unread_note(path: Path, entries: Sequence[_Metadata], *more: str) -> list[str]:
    keys = ", ".join(dict.fromkeys([*more, *(key for one in entries for key in one.unread_keys)]))
    return [located(path, None, f"these keys are not read: {keys}.")] if keys else []


def _add_from(path: Path, evals: list[Eval]) -> list[str]:
    entries = _read_metadata(path)
    for given in entries:
        meant = [index for index, one in enumerate(evals) if one.is_meant_by(given)]
        if not meant:
            problem = f"its eval_id is that of no eval in {EVALS_FILE}."
            raise InputError(located(path, given.line, problem))
        evals[meant[0]] = _with(evals[meant[0]], given)
    return _unread_note(path, entries)


def _add_from_iterations(skill: Path, evals: list[Eval]) -> Iterator[str]:
    """Only for an eval that has none, and only from the last iteration that ran its prompt."""
    lacking = [index for index, one in enumerate(evals) if not one.assertions]
    # Other tools write beside the skill wherever it is.
    homes = dict.fromkeys([results_home(skill), skill.with_name(f"{skill.name}-workspace")])
    paths = [path for home in homes for path in home.glob(f"iteration-*/*/{METADATA_FILE}")]
    for path in sorted(paths, key=_iteration, reverse=True):
        for given in _read_metadata(path) if lacking else ():
            for index in lacking[:]:
                if (one := evals[index]).is_meant_by(given) and given.prompt in ("", one.prompt):
                    lacking.remove(index)
                    if given.assertions:
                        evals[index] = one.model_copy(update={"assertions": given.assertions})
                        yield f"The assertions of eval {one.id} are from {shown(path)}."
                        yield from _unread_note(path, [given])


def _iteration(path: Path) -> tuple[int, Path]:
    return int(re.sub(r"\D", "", path.parents[1].name) or 0), path


def _read_metadata(path: Path) -> Sequence[_Metadata]:
    document = read_json(path)
    if isinstance(document, dict) and (key := list_key(document)):
        document = document[key]
    entries = document if isinstance(document, list) else [document]
    return [validate(_Metadata, entry, path) for entry in entries]


def _with(one: Eval, given: _Metadata) -> Eval:
    """evals.json wins where both files say something."""
    should_trigger = given.should_trigger if one.should_trigger is None else one.should_trigger
    assertions, name = (*one.assertions, *given.assertions), one.name or given.name
    update = {"assertions": assertions, "name": name, "should_trigger": should_trigger}
    return one.model_copy(update=update)
