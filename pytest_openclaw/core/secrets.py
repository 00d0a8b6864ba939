"""Keeping known secret values out of all that is stored or shown."""

import base64
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from pytest_openclaw.core.text import encoding_of, map_strings

MASK = "[secret]"
# Masking a shorter value, such as the key "none" of a local server, would damage ordinary text.
MIN_SECRET_LENGTH = 8

# A name that ends like this holds a secret, however plain its value is.
_NAMES_A_SECRET = re.compile(
    r"(pass(word|wd|phrase|code)|secret|token|credentials?|authorization|cookie|key"
    r"|(^|_)(pass|pat)|_pwd)_?\d*$",
    re.IGNORECASE,
)
_NAMES_A_FIELD = re.compile(
    r"(sort|order|group|primary|foreign|partition|row|index|lookup|cache|project|issue|hot)_?key$",
    re.IGNORECASE,
)
# A name with such a word elsewhere may hold a setting, as AUTH_MODE does.
_MAY_NAME_A_SECRET = re.compile(
    r"key(?!word|board)|token(?!i[sz]er)|secret(?!ary)|pass(?!enger|age|port)"
    r"|auth(?!or(?!i[sz]))|credential|cookie|webhook|_(pat|pwd)$",
    re.IGNORECASE,
)
_WORD = r"(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,14})"
_PLAIN_WORDS = re.compile(rf"{_WORD}(?:(?:[ _.,-]|(?<=[a-z])(?=[A-Z][a-z])){_WORD}){{0,2}}\d?")
_URL_WITH_PASSWORD = re.compile(r"://[^/\s:]*:[^/\s]+@")

Model = TypeVar("Model", bound=BaseModel)


def looks_secret(name: str, value: str) -> bool:
    names_one = _NAMES_A_SECRET.search(name) and not _NAMES_A_FIELD.search(name)
    if names_one or _URL_WITH_PASSWORD.search(value):
        return True
    return may_name_a_secret(name) and not is_plain_words(value)


def may_name_a_secret(name: str) -> bool:
    return bool(_MAY_NAME_A_SECRET.search(name))


def is_plain_words(value: str) -> bool:
    """Whether it is up to three words, which an agent might write without having seen it."""
    return bool(_PLAIN_WORDS.fullmatch(value))


@lru_cache(maxsize=64)
def _encoded_forms(values: frozenset[str]) -> tuple[str, ...]:
    """The longest first. Kept, because a trial masks with the same values many times."""
    forms = set()
    for value in values:
        if len(value) >= MIN_SECRET_LENGTH:
            raw = value.encode("utf-8", "replace")
            forms |= {raw.decode(), json.dumps(value)[1:-1], quote(raw, safe="")}
            # Whole base64 groups only, wherever they start: the rest depends on its neighbours.
            for tail in (raw, raw[1:], raw[2:]):
                forms.add(base64.b64encode(tail[: len(tail) // 3 * 3]).decode())
    return tuple(sorted(forms, key=len, reverse=True))


class Secrets:
    """Secret values, and the masking of them in their usual encodings."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values = frozenset(values)

    def add(self, *values: str) -> None:
        self._values = self._values.union(values)

    def including(self, *values: str) -> "Secrets":
        """A copy that knows more, for values that matter to one trial only."""
        return Secrets(self._values.union(values))

    def scrub(self, text: str) -> str:
        for form in _encoded_forms(self._values):
            text = text.replace(form, MASK)
        return text

    def scrub_bytes(self, data: bytes) -> bytes:
        # A UTF-16 file is decoded for the diff and the judge, so it must be clean as well.
        encodings = ("utf-8", "utf-16be" if encoding_of(data) == "utf-16be" else "utf-16le")
        for form in _encoded_forms(self._values):
            for encoding in encodings:
                data = data.replace(form.encode(encoding), MASK.encode(encoding))
        return data

    def scrub_model(self, model: Model) -> Model:
        return model.model_validate(map_strings(model.model_dump(mode="json"), self.scrub))
