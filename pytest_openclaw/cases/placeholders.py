"""Filling `{{name}}` in, in a case's document and in its files."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import Fields, Items, Node, Scalar, located
from pytest_openclaw.core.text import encoding_of, quoted, suggestion
from pytest_openclaw.core.workspace import Entry
from pytest_openclaw.openclaw.attachments import PLACEHOLDERS

PLACES = ("site", "workspace", *PLACEHOLDERS)
"""Known only once a trial's sandbox has started, and filled in then."""

_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}")


class VariantNumber(str):
    """A number that variant.py returned, as it was spelled there."""


def read_values(text: str) -> dict[str, Any]:
    return dict(json.loads(text, parse_int=VariantNumber, parse_float=VariantNumber))


def scalars_that_vary(node: Node) -> Iterator[Scalar]:
    if isinstance(node, Scalar):
        if any(name not in PLACES for name in _PLACEHOLDER.findall(node)):
            yield node
    elif node is not None:
        for child in [*node, *node.values()] if isinstance(node, Fields) else node:
            yield from scalars_that_vary(child)


@dataclass(frozen=True)
class PlaceholderFiller:
    """Puts a variant's values in place of each `{{name}}` in one file."""

    values: Mapping[str, Any]
    path: Path
    """Of what is being filled in, for errors."""

    def document(self, node: Node) -> Node:
        if node is None:
            return None
        if isinstance(node, Scalar):
            if (whole := _PLACEHOLDER.fullmatch(node)) and whole[1] in self.values:
                return _as_node(self.values[whole[1]], node.line)
            return self._scalar(node)
        filled = Items(map(self.document, node)) if isinstance(node, Items) else self._fields(node)
        filled.line = node.line
        return filled

    def file(self, entry: Entry, *, is_strict: bool) -> Entry:
        """The rest of the file stays as it is, byte for byte."""
        if entry.text is None or "{{" not in entry.text:
            return entry
        encoding = encoding_of(entry.data)
        codec = encoding, "surrogateescape" if encoding == "utf-8" else "surrogatepass"
        try:
            filled = self._text(entry.data.decode(*codec), 1, is_strict=is_strict)
            return replace(entry, data=filled.encode(*codec))
        except UnicodeError:
            raise InputError(located(self.path, None, "save it as UTF-8 text.")) from None

    def _fields(self, node: Fields) -> Fields:
        filled = Fields()
        for written, value in node.items():
            assert isinstance(written, Scalar)
            if (key := self._scalar(written)) in filled:
                problem = f"two keys are {quoted(key)} once they are filled in."
                raise InputError(located(self.path, key.line, problem))
            filled[key] = self.document(value)
        return filled

    def _scalar(self, node: Scalar) -> Scalar:
        text = self._text(node, node.line, is_strict=True, counts_lines=False)
        return Scalar.at(text, node.line, is_plain=node.is_plain)

    def _text(self, text: str, line: int, *, is_strict: bool, counts_lines: bool = True) -> str:
        def value_of(match: re.Match[str]) -> str:
            name = match[1]
            if name in self.values:
                value = self.values[name]
                return value if isinstance(value, str) else _as_json(value)
            if name in PLACES or not is_strict:
                return match[0]
            problem = f"variant.py returns no {quoted(name)}.{suggestion(name, self.values)}"
            further = text.count("\n", 0, match.start()) if counts_lines else 0
            raise InputError(located(self.path, line + further, problem))

        return _PLACEHOLDER.sub(value_of, text)


def _as_node(value: Any, line: int) -> Node:
    node: Items | Fields
    if isinstance(value, list):
        node = Items(_as_node(item, line) for item in value)
    elif isinstance(value, dict):
        keys = (Scalar.at(key, line, is_plain=False) for key in value)
        node = Fields({key: _as_node(value[key], line) for key in keys})
    else:
        is_text = type(value) is str
        return Scalar.at(value if is_text else _as_json(value), line, is_plain=not is_text)
    node.line = line
    return node


def _as_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(k)}: {_as_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    return str(value) if isinstance(value, VariantNumber) else json.dumps(value, ensure_ascii=False)
