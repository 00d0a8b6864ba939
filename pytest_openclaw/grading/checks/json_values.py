"""Reading, selecting from and validating the JSON that an agent wrote."""

import json
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import jsonpath
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from pytest_openclaw.errors import TrialError
from pytest_openclaw.grading.checks.time_limit import time_limit
from pytest_openclaw.text import one_line, parse_json, quoted


class Unusable(Exception):
    def __init__(self, expected: str, found: str, *, is_valid_json: bool) -> None:
        self.expected, self.found, self.is_valid_json = expected, found, is_valid_json


def load(text: str, is_prose: bool) -> Any:
    if is_prose and len(parts := re.split(r"(?m)^```\w*[ \t]*$", text)) == 3:
        text = parts[1]
    try:
        return parse_json(text)
    except ValueError as error:
        raise Unusable("JSON", f"{quoted(text)} ({error})", is_valid_json=False) from None


def check_path(path: str) -> str:
    try:
        jsonpath.compile(path)
    except jsonpath.JSONPathError as error:
        raise ValueError(f"not a JSONPath: {error.args[0]}.") from None
    return path


def select(document: Any, path: str | None) -> Any:
    """The value at `path`; a list when the path can match several."""
    if path is None:
        return document
    query = jsonpath.compile(path)
    try:
        with time_limit(f"the path {path}"):
            # The library would parse a string again, as if it were a document.
            matches = query.findall(json.dumps(document) if isinstance(document, str) else document)
    except (jsonpath.JSONPathError, TypeError) as error:  # A filter met a value of another type.
        found = f"{show(document)} ({one_line(str(error.args[0]))})"
        raise Unusable(f"JSON that {path} applies to", found, is_valid_json=False) from None
    if not matches:
        raise Unusable(f"a value at {path}", f"none in {show(document)}", is_valid_json=True)
    is_singular = isinstance(query, jsonpath.JSONPath) and query.singular_query()
    return matches[0] if is_singular else matches


def same(left: Any, right: Any) -> bool:
    """Equal as JSON, where true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def as_text(value: Any) -> str:
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def show(value: Any) -> str:
    return one_line(json.dumps(value, ensure_ascii=False))


def check_schema(schema: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("json_schema is not valid: $schema should be a draft's address.")
    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise ValueError(
            f"json_schema is not valid at {error.json_path}: {error.message}"
        ) from None
    return schema


def _multiple_of(validator: Any, step: float, value: Any, _: Any) -> Iterator[ValidationError]:
    """In decimal: the library divides floats, and finds that 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


def violation(value: Any, schema: dict[str, Any]) -> str | None:
    draft = validators.validator_for(schema, Draft202012Validator)
    validator = validators.extend(draft, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]
    # Without $schema the library keeps our validator; with an empty registry it fetches nothing.
    rules = {key: rule for key, rule in schema.items() if key != "$schema"}
    try:
        with time_limit("the schema"):
            error = best_match(validator(rules, registry=Registry()).iter_errors(value))
    except RecursionError:
        raise TrialError("the schema refers to itself without end.") from None
    except Unresolvable as missing:
        raise TrialError(f"the schema refers to {missing.ref}, which is not inside it.") from None
    return one_line(f"{error.json_path}: {error.message}") if error else None
