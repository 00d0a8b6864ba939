"""Making untrusted text safe to store, parse and print."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any

import webencodings

MAX_JSON_DEPTH = 64

# Terminal controls, direction overrides, and code points that UTF-8 or XML cannot carry.
_UNPRINTABLE = (
    *((0x00, 0x08), (0x0B, 0x1F), (0x7F, 0x9F)),
    *((0x2028, 0x202E), (0x2066, 0x2069)),
    *((0xD800, 0xDFFF), (0xFFFE, 0xFFFF)),
)


def printable(text: str) -> str:
    """Spell out every character that a terminal would act on instead of showing."""
    # GitHub Actions takes "##[" for the start of a command, anywhere in a line.
    return text.replace("\r\n", "\n").replace("##[", r"##\x5b").translate(_spellings())


@cache
def _spellings() -> dict[int, str]:
    codes = (code for first, last in _UNPRINTABLE for code in range(first, last + 1))
    return {code: ascii(chr(code))[1:-1] for code in codes}


def one_line(text: str, limit: int = 300) -> str:
    return printable(shorten(" ".join(text.split()), limit, joint=" "))


def shorten(text: str, limit: int, joint: str = "\n") -> str:
    """Keep both ends of a long text and say how much is missing between them."""
    if len(text) <= limit:
        return text
    head = limit * 2 // 3
    gap = f"{joint}[... {len(text) - limit:,} characters cut ...]{joint}"
    return text[:head] + gap + text[len(text) - (limit - head) :]


def quoted(text: str, limit: int = 300) -> str:
    return printable(json.dumps(shorten(text, limit, joint=" "), ensure_ascii=False))


def markdown_text(text: str) -> str:
    """Within a line, it makes no link, image, tag, mention or table cell."""
    return re.sub(r"[\\`*_\[\]<>|&$~@#]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def suggestion(name: str, known: Iterable[str], most: int = 1) -> str:
    """A sentence to append to an error, or nothing when no known name is near."""
    near = get_close_matches(name, list(known), n=most)
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""


def decode(data: bytes, errors: str = "replace") -> str:
    """Text as editors and shells save it: UTF-8, or UTF-16 with a byte order mark."""
    text: str = webencodings.decode(data, "utf-8", errors)[0]
    return text.replace("\r\n", "\n")


def encoding_of(data: bytes) -> str:
    """The codec that `decode` uses. To change a file in place: it leaves the mark in the text."""
    return str(webencodings.decode(data[:3], "utf-8")[1].name)


def map_strings(value: Any, change: Callable[[str], str], depth: int = MAX_JSON_DEPTH * 2) -> Any:
    """A copy of JSON-like data with every string changed, keys included."""
    if isinstance(value, str):
        return change(value)
    if not isinstance(value, dict | list | tuple):
        return value
    if depth == 0:
        raise ValueError("it is nested too deeply")
    if isinstance(value, dict):
        return {change(key): map_strings(item, change, depth - 1) for key, item in value.items()}
    return [map_strings(item, change, depth - 1) for item in value]


def block(data: Any, *keys: str) -> Mapping[str, Any]:
    """The keys and values at that place in JSON-like data, or none."""
    for key in keys:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data if isinstance(data, Mapping) else {}


def parse_json(source: str | bytes) -> Any:
    """Parse JSON into data that can be stored again, or raise ValueError."""
    try:
        value = json.loads(source, parse_constant=_finite, parse_float=_finite)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return map_strings(value, _without_surrogates, MAX_JSON_DEPTH)


def parse_json5(text: str) -> Any:
    """As `parse_json`. A mistake of syntax is a JSONDecodeError, which has its line."""
    import pyjson5

    try:
        return parse_json(json.dumps(pyjson5.decode(text, maxdepth=MAX_JSON_DEPTH)))
    except pyjson5.Json5DecoderException as error:
        # The library gives the place only in its message, and characters by their numbers.
        problem = re.sub(r"(?: starting)? near \d+|b'(.*?)'", r"\1", error.message or "")
        problem = re.sub(r"U\+(\w+)", lambda code: repr(chr(int(code[1], 16))), problem)
        near = re.search(r"near (\d+)", error.message or "")
        raise json.JSONDecodeError(problem, text, max(int(near[1]) - 1, 0) if near else 0) from None


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError(f"{one_line(literal, 40)} is not a finite number")
    return number


def _without_surrogates(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@lru_cache(maxsize=4096)  # A board asks for the same names for each record.
def slug(name: str) -> str:
    """A folder name that no other name shares, even on a disk that ignores case."""
    simple = re.sub(r"[^a-z0-9._-]+", "-", name.lower()).strip(".-")[-60:]
    return simple if simple == name else f"{simple}-{digest(name)[:6]}".lstrip(".-")
