"""JSON read with the line of each object and list, so that `validate` can name it."""

import json
import json.scanner
from pathlib import Path
from typing import Any

from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import Fields, Items, located, read_text
from pytest_openclaw.text import parse_json, quoted


def _likely_cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    if not (before or rest):
        return "the file is empty"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments. Remove this one"
    if rest.startswith("```"):
        return "remove the ``` lines"
    if before.endswith(",") and rest.startswith(("]", "}")):
        return "remove the trailing comma before this bracket"
    return error.msg


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        parse_json(text)
    except json.JSONDecodeError as error:
        problem = f"not valid JSON: {_likely_cause(error)}."
        raise InputError(located(path, error.lineno, problem)) from None
    except ValueError as error:
        raise InputError(located(path, None, f"not valid JSON: {error}.")) from None
    decoder: Any = json.JSONDecoder(object_pairs_hook=list)
    read_object, read_array, read_string = (
        getattr(decoder, f"parse_{kind}") for kind in ("object", "array", "string")
    )

    def fields(start: tuple[str, int], *rest: Any) -> tuple[Fields, int]:
        pairs, end = read_object(start, *rest)
        node = Fields(pairs)
        node.line = text.count("\n", 0, start[1]) + 1
        if len(node) < len(pairs):
            keys = [key for key, _ in pairs]
            twice = next(key for key in keys if keys.count(key) > 1)
            raise InputError(located(path, node.line, f"{quoted(twice)} is given twice."))
        return node, end

    def items(start: tuple[str, int], *rest: Any) -> tuple[Items, int]:
        values, end = read_array(start, *rest)
        node = Items(values)
        node.line = text.count("\n", 0, start[1]) + 1
        return node, end

    def string(*arguments: Any) -> tuple[str, int]:
        value, end = read_string(*arguments)
        return value.encode("utf-8", "replace").decode(), end  # Half a surrogate pair.

    decoder.parse_object, decoder.parse_array, decoder.parse_string = fields, items, string
    # The scanner written in C would not call those.
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder.decode(text)
