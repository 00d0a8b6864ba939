"""Keeping known secret values out of all that is stored or shown."""

import base64
import json
import re
from collections.abc import Iterable
from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from pytest_openclaw.text import map_strings

MASK = "[secret]"
# Masking a shorter value, such as the key "none" of a local server, would damage ordinary text.
MIN_SECRET_LENGTH = 8

_SECRET_NAME = re.compile("key|token|secret|pass|credential|auth|cookie|webhook", re.IGNORECASE)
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
                # Whole base64 groups only: the last one depends on what follows the value.
                encoded = base64.b64encode(raw[: len(raw) // 3 * 3]).decode()
                forms |= {raw.decode(), json.dumps(value)[1:-1], quote(raw, safe=""), encoded}
        self._forms = sorted(forms, key=len, reverse=True)

    def scrub(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, MASK)
        return text

    def scrub_bytes(self, data: bytes) -> bytes:
        for form in self._forms:
            data = data.replace(form.encode(), MASK.encode())
        return data

    def scrub_model(self, model: Model) -> Model:
        return model.model_validate(map_strings(model.model_dump(mode="json"), self.scrub))
