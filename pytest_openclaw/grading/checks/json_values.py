"""Reading, selecting from and validating the JSON that an agent wrote."""

import json
import re
from collections.abc import Iterator
from typing import Any

import jsonpath
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from pytest_openclaw.errors import TrialError
from pytest_openclaw.grading.checks.patterns import search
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
    # The library would parse a string again, as if it were a document.
    matches = query.findall(json.dumps(document) if isinstance(document, str) else document)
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
    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise ValueError(
            f"json_schema is not valid at {error.json_path}: {error.message}"
        ) from None
    return schema


def _timed_pattern(_: Any, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not search(pattern, value, by_line=False):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def violation(value: Any, schema: dict[str, Any]) -> str | None:
    draft = validators.validator_for(schema, Draft202012Validator)
    validator = validators.extend(draft, {"pattern": _timed_pattern})  # type: ignore[no-untyped-call]
    # Without $schema the library keeps our validator; with an empty registry it fetches nothing.
    rules = {key: rule for key, rule in schema.items() if key != "$schema"}
    try:
        error = best_match(validator(rules, registry=Registry()).iter_errors(value))
    except Unresolvable as missing:
        raise TrialError(f"the schema refers to {missing.ref}, which is not inside it.") from None
    return one_line(f"{error.json_path}: {error.message}") if error else None
