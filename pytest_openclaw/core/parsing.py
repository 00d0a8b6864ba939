"""Reading YAML, JSON and front matter with line numbers, and YAML's scalars as the text typed.

Plain YAML turns `412.70`, `off` and `12:30` into other things before anyone knows what they are
for. Here the schema converts them instead.
"""

import json
import json.scanner
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import yaml

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import decode, parse_json, parse_json5, printable, quoted

MAX_BYTES = 2**20
MAX_DEPTH = 40
MAX_VALUES = 100_000
"""Counted with aliases expanded, since a few lines of them can stand for billions."""

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_LINE_END = re.compile("\r\n?|[\n\x85\u2028\u2029]")
_NUMBER_OR_BOOLEAN = re.compile(r"[-+.\d]+|true|false", re.IGNORECASE)
_HASH_AND_DIGIT = re.compile(r"[ \t]+#\d")
_FRONT_MATTER = re.compile(r"---[^\S\n]*\n(.*?)^---[^\S\n]*$\n?", re.DOTALL | re.MULTILINE)
_HASH_IN_TEXT = re.compile(r" #(\S| \d+\s*$)")


class Scalar(str):
    """A YAML scalar as it was typed, with its line."""

    line: int
    is_plain: bool
    """Not quoted, so it may stand for a number, a boolean or null."""

    @classmethod
    def at(cls, text: str, line: int, *, is_plain: bool) -> Self:
        scalar = cls(text)
        scalar.line, scalar.is_plain = line, is_plain
        return scalar


class Items(list["Node"]):
    """A list with its line."""

    line: int


class Fields(dict[str, "Node"]):
    """A mapping with its line."""

    line: int


Node = Scalar | Items | Fields | None


def located(path: Path, line: int | None, problem: str) -> str:
    return printable(f"{shown(path)}{f':{line}' if line else ''}: {problem}")


def shown(path: Path) -> str:
    """The path as the user would type it from here."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def read_bytes(path: Path, *, is_limited: bool = True) -> bytes:
    """If limited, only the start of the file: enough to tell whether it is too large."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(located(path, None, "this is not a file."))
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1 if is_limited else -1)
    except OSError as error:
        raise InputError(located(path, None, f"cannot be read: {error.strerror}.")) from None


def read_document(path: Path) -> Node:
    return parse_document(read_text(path), path)


def read_native_document(path: Path) -> Node:
    """A file of one of our own formats, in which a comment may not cut a value short."""
    text = read_text(path)
    return parse_document(text, path, _LINE_END.split(text))


def read_text(path: Path, *, is_limited: bool = True) -> str:
    data = read_bytes(path, is_limited=is_limited)
    if is_limited and len(data) > MAX_BYTES:
        raise InputError(located(path, None, "larger than 1 MB, the most that is read as YAML."))
    try:
        return decode(data, errors="strict")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(located(path, line, "not UTF-8 text. Save the file as UTF-8.")) from None


def parse_document(text: str, path: Path, lines: Sequence[str] = ()) -> Node:
    """Given the text's `lines`, it refuses a # that seems to belong to the value before it."""
    try:
        return _Builder(path, yaml.parse(text, _LOADER), lines).document()
    except yaml.MarkedYAMLError as error:
        raise InputError(_explain_syntax(path, text, error)) from None
    except UnicodeDecodeError:  # From %-escapes in a tag.
        raise InputError(located(path, None, "holds a YAML tag that is not valid.")) from None
    except yaml.reader.ReaderError as error:
        before = text.encode()[: error.position].decode(errors="ignore")
        problem = "holds a control character. Save the file as UTF-8 text."
        raise InputError(located(path, before.count("\n") + 1, problem)) from None


class DocumentDumper(yaml.SafeDumper):
    """Writes YAML, quoting what our reader would take for a number by JSON's rule."""

    def represent_text(self, text: str, style: str | None = None) -> yaml.ScalarNode:
        if printable(text) != text:  # Only in double quotes is such a character spelled out.
            style = '"'
        is_number = re.fullmatch(r"[-+.0-9eE]+", text)
        style = style or ("|" if "\n" in text else "'" if is_number else None)
        return self.represent_scalar(self.DEFAULT_SCALAR_TAG, text, style)

    def represent_fraction(self, number: float) -> yaml.ScalarNode:
        spelling = json.dumps(number)
        tag = "tag:yaml.org,2002:float" if "." in spelling else self.DEFAULT_SCALAR_TAG
        return self.represent_scalar(tag, spelling)


DocumentDumper.add_representer(str, DocumentDumper.represent_text)
DocumentDumper.add_representer(float, DocumentDumper.represent_fraction)


def write_document(data: Any, dumper: type[DocumentDumper] = DocumentDumper) -> str:
    """What a terminal would act on is in double quotes, where `printable` makes valid escapes."""
    return printable(yaml.dump(data, Dumper=dumper, sort_keys=False, allow_unicode=True, width=96))


def _explain_syntax(path: Path, text: str, error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    problem = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    lines = text.split("\n")[:line]
    for number, source in enumerate(lines, start=1):
        # The parser trips only on a later line.
        if re.match(r" *(-|(- )?\w+:)?\xa0", source):
            return located(path, number, "a no-break space stands where YAML needs a plain one.")
    source = lines[-1]
    if "\t" in source[: len(source) - len(source.lstrip())]:
        problem += ". Indent with spaces, not tabs"
    elif source.startswith("```"):
        problem += ". Remove the ``` lines"
    elif "mapping values" in problem:
        problem += ". Put quotes around text that has ': ' in it"
    elif "escape" in problem:
        problem += ". Use single quotes around text with backslashes"
    return located(path, line, f"{problem}.")


class _Builder:
    """Makes nodes of YAML's events, within the limits on size and depth."""

    def __init__(self, path: Path, events: Iterator[yaml.Event], lines: Sequence[str]) -> None:
        self._path = path
        self._lines = lines
        self._events = events
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        self._values = 0
        self._deepest = 0

    def document(self) -> Node:
        found: Node = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, depth=0)
                if found is not None and node is not None:
                    raise self._refuse(node.line, "a second YAML document starts here.")
                found = found if node is None else node
        return found

    def _refuse(self, line: int, problem: str) -> InputError:
        return InputError(located(self._path, line, problem))

    def _count(self, line: int, values: int, depth: int) -> None:
        self._values += values
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._refuse(line, f"nested more than {MAX_DEPTH} levels deep.")
        if self._values > MAX_VALUES:
            raise self._refuse(line, f"more than {MAX_VALUES:,} values, with aliases expanded.")

    def _node(self, event: yaml.Event, depth: int) -> Node:
        assert isinstance(event, yaml.NodeEvent)
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                problem = f"*{event.anchor} is no anchor defined above. Put quotes around text."
                raise self._refuse(line, problem)
            node, values, height = self._anchors[event.anchor]
            self._count(line, values, depth + height)
            return node
        if (tag := getattr(event, "tag", None)) and tag != "tag:yaml.org,2002:str":
            raise self._refuse(
                line, f"YAML tags such as {tag} are not read. Put quotes around text."
            )
        values_before, deepest_before, self._deepest = self._values, self._deepest, 0
        self._count(line, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, line)
        else:
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = self._items(depth) if is_list else self._fields(line, depth)
            node.line = line
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - values_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _scalar(self, event: yaml.ScalarEvent, line: int) -> Scalar | None:
        is_plain = not event.style and not event.tag
        if is_plain and not event.value:
            return None
        if self._lines and not event.style and (end := event.end_mark):
            self._refuse_cut_text(event.value, self._lines[end.line][end.column :], end.line + 1)
        self._count(line, len(event.value) // 100, 0)  # Long text counts for more.
        return Scalar.at(event.value, line, is_plain=is_plain)

    def _refuse_cut_text(self, value: str, rest_of_line: str, line: int) -> None:
        is_text = not _NUMBER_OR_BOOLEAN.fullmatch(value)
        if _HASH_AND_DIGIT.match(rest_of_line) or (is_text and _HASH_IN_TEXT.match(rest_of_line)):
            raise self._refuse(
                line,
                f"YAML takes {quoted(rest_of_line.strip(), 60)} for a comment, which leaves only "
                f"{quoted(value, 60)}. Put quotes around the whole text, or write a comment with "
                "two spaces before the # and one after it.",
            )

    def _children(self, depth: int) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield self._node(event, depth + 1)

    def _items(self, depth: int) -> Items:
        return Items(self._children(depth))

    def _fields(self, line: int, depth: int) -> Fields:
        fields = Fields()
        lines: dict[str, int] = {}
        children = self._children(depth)
        for key in children:
            value = next(children)
            if not isinstance(key, Scalar):
                problem = "a key must be text. Put quotes around text that starts with { or [."
                raise self._refuse(key.line if key else line, problem)
            if key in lines:
                problem = f"{quoted(key)} is given twice; it is also on line {lines[key]}."
                raise self._refuse(key.line, problem)
            lines[key] = key.line
            if key != "<<" or not key.is_plain:
                fields[key] = value
                continue
            for merged in value if isinstance(value, Items) else [value]:
                if not isinstance(merged, Fields):
                    raise self._refuse(key.line, "<< takes an alias of keys and values.")
                fields.update({name: item for name, item in merged.items() if name not in fields})
        return fields


class FrontMatter(NamedTuple):
    """A Markdown text, split at the YAML that it starts with."""

    head: str
    """The YAML and the two lines of --- around it."""
    yaml: str
    body: str


def split_front_matter(text: str) -> FrontMatter | None:
    text = re.sub(r"\r\n?", "\n", text)
    found = _FRONT_MATTER.match(text)
    return FrontMatter(found[0], found[1], text[found.end() :]) if found else None


def front_matter(text: str, key: str) -> Any:
    """One key's value, or None. It is read alone, since OpenClaw forgives bad YAML around it."""
    front = split_front_matter(text)
    block = front and re.search(rf"^{key}[ \t]*:(.*\n(?:(?:[^\w\n].*)?\n)*)", front.yaml, re.M)
    if not block:
        return None
    if block[1].lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return parse_json5(block[1])
    # A TypeError when no space follows the colon, which makes the line one text.
    with suppress(yaml.YAMLError, RecursionError, ValueError, TypeError, KeyError):
        return yaml.load(block[0], yaml.BaseLoader)[key]
    return None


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
