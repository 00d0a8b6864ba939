"""Reading, selecting from and validating the JSON that an agent wrote.

The libraries for paths and schemas are slow to import, so each function imports what it needs.
"""

import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

import regex

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.schema import problem_at
from pytest_openclaw.core.text import one_line, parse_json, quoted, suggestion
from pytest_openclaw.grading.checks.numbers import without_float_error
from pytest_openclaw.grading.checks.patterns import check_literals, json_paths, time_limit
from pytest_openclaw.grading.normalise import code_blocks

# A list only where it starts a line, since "see [1]" gives no answer.
_JSON_START = regex.compile(r"(?m)\{|^\[")
_FORMATS = ("date", "time", "date-time", "email", "ipv4", "ipv6", "uri", "uuid")
_ANNOTATIONS = (
    *("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary"),
    *("$defs", "definitions", "$comment", "title", "description", "default", "examples"),
    *("deprecated", "readOnly", "writeOnly"),
    *("contentEncoding", "contentMediaType", "contentSchema"),
)
_COMPANIONS = {
    "then": "if",
    "else": "if",
    "minContains": "contains",
    "maxContains": "contains",
    "exclusiveMinimum": "minimum",
    "exclusiveMaximum": "maximum",
}
"""Keywords that a draft may read only as part of another."""


class UnusableJson(Exception):
    """The text is not JSON, or has no value at the path."""

    def __init__(self, expected: str, found: str, *, is_valid_json: bool) -> None:
        self.expected, self.found, self.is_valid_json = expected, found, is_valid_json


def load(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError as error:
        raise UnusableJson("JSON", f"{quoted(text)} ({error})", is_valid_json=False) from None


def sources_in(reply: str) -> list[str]:
    """The reply's blocks of JSON, or else the JSON among its words, or else the whole reply."""
    if _is_json(reply):
        return [reply]
    blocks = code_blocks(reply)
    found = [code for language, code in blocks if language == "json" or _is_json(code)]
    if not any(map(_is_json, found)) and (start := _JSON_START.search(reply)):
        bare = reply[start.start() : reply.rfind("}" if start[0] == "{" else "]") + 1]
        found = [bare] if _is_json(bare) else found
    return found or [reply]


def _is_json(text: str) -> bool:
    try:
        parse_json(text)
    except ValueError:
        return False
    return True


def is_like(left: Any, right: Any) -> bool:
    """Whether two documents could be answers to one question."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left == right or bool(left.keys() & right.keys())
    return type(left) is type(right)


def check_path(path: str) -> str:
    import jsonpath

    try:
        json_paths().compile(path)
        check_literals(path)
    except jsonpath.JSONPathError as error:
        raise ValueError(f"not a JSONPath: {error.args[0]}.") from None
    return path


def select(document: Any, path: str | None) -> Any:
    """The value at `path`; a list when the path can match several."""
    if path is None:
        return document
    import jsonpath

    query = json_paths().compile(path)
    try:
        with time_limit(f"the path {path}"):
            # The library would parse a string again, as if it were a document.
            matches = query.findall(json.dumps(document) if isinstance(document, str) else document)
    except (jsonpath.JSONPathError, TypeError) as error:  # A filter met a value of another type.
        found = f"{show(document)} ({one_line(str(error.args[0]))})"
        raise UnusableJson(f"JSON that {path} applies to", found, is_valid_json=False) from None
    if not matches:
        raise UnusableJson(f"a value at {path}", f"none in {show(document)}", is_valid_json=True)
    is_singular = isinstance(query, jsonpath.JSONPath) and query.singular_query()
    return matches[0] if is_singular else matches


def same(left: Any, right: Any) -> bool:
    """Equal as JSON, where true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, float) and left != right:
        left = float(without_float_error(Decimal(str(left))))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def as_text(value: Any) -> str:
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def show(value: Any) -> str:
    return one_line(json.dumps(value, ensure_ascii=False))


def read_schema(node: Any, read: Callable[[Any], Any], *, key: str = "json_schema") -> Any:
    """Wraps the reading of a schema, since only the keys of `node` know their lines."""
    from jsonschema import Draft202012Validator, SchemaError, validators

    schema = read(node)
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError(f"{key} is not valid: $schema should be a draft's address.")
    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"{key} is not valid at {error.json_path}: {error.message}") from None
    _refuse_unknown_keywords(node, checks_formats=key == "json_schema")
    return schema


def _refuse_unknown_keywords(node: dict[str, Any], *, checks_formats: bool) -> None:
    """A validator passes over a keyword that it does not know, so the rule would always hold."""
    from jsonschema import Draft202012Validator, validators
    from referencing.jsonschema import DRAFT202012, specification_with

    dialect = str(node.get("$schema", ""))
    draft = validators.validator_for({"$schema": dialect}, Draft202012Validator)
    known = {*draft.VALIDATORS, *_ANNOTATIONS, *_COMPANIONS}
    specification = specification_with(dialect, default=DRAFT202012)
    waiting = [node]
    while waiting:
        schema = waiting.pop()
        for key in schema:
            if key not in known and not key.startswith("x-"):
                hint = suggestion(key, sorted(known)) or " Start a keyword of your own with x-."
                raise problem_at(key, f"unknown schema keyword {quoted(key)}.{hint}")
            if key not in draft.VALIDATORS and _COMPANIONS.get(key, key) not in schema:
                raise problem_at(key, f"{key} does nothing without {_COMPANIONS[key]}.")
            if checks_formats and key == "format" and schema[key] not in _FORMATS:
                known_formats = ", ".join(_FORMATS)
                raise problem_at(key, f"only these formats can be checked: {known_formats}.")
        waiting += [one for one in specification.subresources_of(schema) if isinstance(one, dict)]


def _multiple_of(validator: Any, step: float, value: Any, _: Any) -> Iterator[Exception]:
    """In decimal: the library divides floats, and finds that 19.99 is no multiple of 0.01."""
    from jsonschema import ValidationError

    if validator.is_type(value, "number") and (
        Fraction(without_float_error(Decimal(str(value)))) % Fraction(str(step))
    ):
        yield ValidationError(f"{value} is not a multiple of {step}")


def violation(value: Any, schema: dict[str, Any]) -> str | None:
    from jsonschema import Draft202012Validator, FormatChecker, validators
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    draft = validators.validator_for(schema, Draft202012Validator)
    validator = validators.extend(draft, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]
    # Without $schema the library keeps our validator; with an empty registry it fetches nothing.
    rules = {key: rule for key, rule in schema.items() if key != "$schema"}
    try:
        with time_limit("the schema"):
            checker = validator(rules, registry=Registry(), format_checker=FormatChecker(_FORMATS))
            error = best_match(checker.iter_errors(value))
    except RecursionError:
        raise TrialError("the schema refers to itself without end.") from None
    except Unresolvable as missing:
        raise TrialError(f"the schema refers to {missing.ref}, which is not inside it.") from None
    return one_line(f"{error.json_path}: {error.message}") if error else None
