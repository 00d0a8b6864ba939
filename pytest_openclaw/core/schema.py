"""Turning a document into a model, and pydantic's complaints into ones that name the line."""

import json
import os
import posixpath
import re
from copy import copy
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import Fields, Items, Node, Scalar, located
from pytest_openclaw.core.secrets import MIN_SECRET_LENGTH, may_name_a_secret
from pytest_openclaw.core.text import parse_json, quoted, suggestion

Model = TypeVar("Model", bound=BaseModel)

_EXPECTED = {
    "string_type": "text",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "int_from_float": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
    "decimal_parsing": "a number",
    "decimal_type": "a number",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "keys and values",
    "model_type": "keys and values",
}


class Schema(BaseModel):
    """A block of a file that people write."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    filled_by_us: ClassVar[frozenset[str]] = frozenset()
    """Fields that a file cannot set."""

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed, checked like the original."""
        fields = type(self).model_fields
        named = {**dict(self), **changes}.items()
        return self.model_validate(
            {(key in fields and fields[key].alias) or key: value for key, value in named}
        )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        public = _public_keys(cls)
        for key, value in data.items():
            if key not in public and (isinstance(key, Scalar) or key not in cls.model_fields):
                hint = suggestion(key, public) or f" The keys are: {', '.join(public)}."
                raise problem_at(key, f"unknown key {quoted(key)}.{hint}")
            if value is None and isinstance(key, Scalar):
                raise problem_at(key, f"{key} has no value. (A # starts a comment unless quoted.)")
        return data


@cache
def _public_keys(model: type[Schema]) -> list[str]:
    return [
        one.alias or name
        for name, one in model.model_fields.items()
        if name not in model.filled_by_us
    ]


def problem_at(node: object, message: str) -> PydanticCustomError:
    """An error for a validator to raise when it knows better than pydantic where the fault is."""
    context = {"message": message, "line": getattr(node, "line", None)}
    return PydanticCustomError("located", "{message}", context)


def validate(model: type[Model], data: Any, path: Path, **context: Any) -> Model:
    try:
        return model.model_validate(data, context=context)
    except ValidationError as error:
        problems = [
            located(path, _line_of(details, data), explain(details)) for details in faults(error)
        ]
        raise InputError("\n".join(dict.fromkeys(problems))) from None


def faults(error: ValidationError) -> list[ErrorDetails]:
    """Less pydantic's complaint that a list is empty when its only entries are wrong."""
    found = error.errors()
    holders = {one["loc"][:depth] for one in found for depth in range(len(one["loc"]))}
    return [one for one in found if one["type"] != "too_short" or one["loc"] not in holders]


def explain(details: ErrorDetails, name: str | None = None) -> str:
    keys = [part for part in details["loc"] if isinstance(part, str)]
    if keys[-1:] == ["[key]"]:
        keys[-1] = f"a key of {keys[0 if len(keys) < 3 else -3]}"
    name = name or (keys[-1] if keys else "the file")
    kind, given = details["type"], details["input"]
    if kind == "located":
        return details["msg"]
    if kind == "missing":
        return f"{name} is missing."
    if kind == "extra_forbidden":
        return f"unknown key {quoted(name)}."
    if kind == "value_error":
        message = details["msg"].removeprefix("Value error, ")
        return message if isinstance(given, dict) else f"{name}: {message}"
    if kind in ("too_short", "string_too_short"):
        return f"{name} is empty."
    rule = f"should be {_EXPECTED[kind]}" if kind in _EXPECTED else details["msg"]
    hint = ""
    if kind == "literal_error":
        hint = suggestion(str(given).lower(), re.findall("'(.*?)'", details["ctx"]["expected"]))
    elif kind == "string_type" and isinstance(given, Fields | Items):
        hint = " Put quotes around text that has ': ' in it or starts with { or [."
    return f"{name} {rule.removeprefix('Input ')}, not {_describe(given)}.{hint}"


def _describe(given: Any) -> str:
    if isinstance(given, dict | list):
        return "a list" if isinstance(given, list) else "keys and values"
    return "empty" if given is None else quoted(str(given), 80)


def _line_of(details: ErrorDetails, node: Any) -> int | None:
    if line := details.get("ctx", {}).get("line") or getattr(details["input"], "line", None):
        return int(line)
    line = getattr(node, "line", None)
    for part in details["loc"]:
        if (isinstance(node, Fields) and part in node) or (
            isinstance(node, Items) and isinstance(part, int)
        ):
            node = node[part]  # type: ignore[index]
            line = getattr(node, "line", line)
    return line


def as_data(node: Node | Any, *, keep_spelling: bool = False) -> Any:
    """Free-form data, where unquoted text means what it would mean in JSON.

    With `keep_spelling`, a number that would lose its spelling, such as 412.70, stays text.
    """
    if isinstance(node, dict):
        return {str(key): as_data(item, keep_spelling=keep_spelling) for key, item in node.items()}
    if isinstance(node, list):
        return [as_data(item, keep_spelling=keep_spelling) for item in node]
    if not isinstance(node, Scalar):
        return node
    if node.is_plain:
        try:
            value = parse_json(node.lower() if node in ("True", "False", "TRUE", "FALSE") else node)
        except ValueError:
            return str(node)
        if not keep_spelling or json.dumps(value) == node.lower():
            return value
    return str(node)


def without_nulls(node: Any) -> Any:
    """For blocks where `null` is never meant as text: there it says that the key is not set."""
    if not isinstance(node, Fields):
        return node
    kept = copy(node)
    for key, value in node.items():
        if isinstance(value, Scalar) and value.is_plain and value.lower() in ("null", "~"):
            del kept[key]
    return kept


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _inside(path: str) -> str:
    if "\\" in path or re.search("[\0-\x1f]", path):
        raise ValueError(f"{quoted(path)} should be one line, with / between its folders.")
    normal = posixpath.normpath(path)
    if normal.startswith(("/", "~/")) or normal.split("/")[0] in ("..", "."):
        raise ValueError(f"{quoted(path)} must be a relative path that stays inside its folder.")
    return normal


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or _may_be_a_key(name):
        # The value is not repeated: it may be the key itself, given by mistake.
        raise ValueError("give the name of an environment variable, such as MY_KEY, not a value.")
    return name


def _may_be_a_key(name: str) -> bool:
    """Many keys are valid names, such as hf_ and 34 letters; "is not set" would print them."""
    if name in os.environ:
        return False
    is_random = any(
        len(word) >= 16 and not (word.isalpha() and (word.isupper() or word.islower()))
        for word in name.split("_")
    )
    return is_random or any(
        value == name and len(value) >= MIN_SECRET_LENGTH and may_name_a_secret(holder)
        for holder, value in os.environ.items()
        if not name.isupper()
    )


def _program_name(name: str) -> str:
    if re.search(r"[\s,]", name):
        raise ValueError(f"{quoted(name)} is not one program. Write several as [git, jq].")
    return name


T = TypeVar("T")
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
Text = Annotated[str, Field(min_length=1)]
Data = Annotated[dict[str, Any], BeforeValidator(as_data)]
InnerPath = Annotated[Text, AfterValidator(_inside)]
VariableName = Annotated[str, AfterValidator(_variable_name)]
Program = Annotated[Text, AfterValidator(_program_name)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
