"""Keeping known secret values out of all that is stored or shown."""

import base64
import json
import re
from collections.abc import Iterable
from copy import copy
from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from pytest_openclaw.text import map_strings

MASK = "[secret]"
# Masking a shorter value, such as the key "none" of a local server, would damage ordinary text.
MIN_SECRET_LENGTH = 8

_SECRET_NAME = re.compile(
    r"key(?!word|board)|token(?!i[sz]er)|secret(?!ary)|pass(?!enger|age)|auth(?!or(?!i[sz]))"
    r"|credential|cookie|webhook|_(pat|pwd)$",
    re.IGNORECASE,
)
_URL_WITH_PASSWORD = re.compile(r"://[^/\s]*:[^/\s]+@")

Model = TypeVar("Model", bound=BaseModel)


def looks_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _URL_WITH_PASSWORD.search(value))


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._forms: list[str] = []
        self.add(*values)

    def add(self, *values: str) -> None:
        forms = set(self._forms)
        for value in values:
            if len(value) >= MIN_SECRET_LENGTH:
                raw = value.encode("utf-8", "replace")
                forms |= {raw.decode(), json.dumps(value)[1:-1], quote(raw, safe="")}
                # Whole base64 groups only, wherever they start: the rest depends on its neighbours.
                for tail in (raw, raw[1:], raw[2:]):
                    forms.add(base64.b64encode(tail[: len(tail) // 3 * 3]).decode())
        self._forms = sorted(forms, key=len, reverse=True)

    def including(self, *values: str) -> "Secrets":
        """A copy that knows more, for values that matter to one trial only."""
        more = copy(self)
        more.add(*values)
        return more

    def scrub(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, MASK)
        return text

    def scrub_bytes(self, data: bytes) -> bytes:
        # A UTF-16 file is decoded for the diff and the judge, so it must be clean as well.
        wide = "utf-16-be" if data.startswith(b"\xfe\xff") else "utf-16-le"
        for form in self._forms:
            for encoding in ("utf-8", wide):
                data = data.replace(form.encode(encoding), MASK.encode(encoding))
        return data

    def scrub_model(self, model: Model) -> Model:
        return model.model_validate(map_strings(model.model_dump(mode="json"), self.scrub))
