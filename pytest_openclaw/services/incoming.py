"""A request from the agent, which may hold anything."""

import json
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qs, parse_qsl, unquote, unquote_plus

from pytest_openclaw.services.history import Item
from pytest_openclaw.services.service import Refused
from pytest_openclaw.text import decode, parse_json

MAX_BODY_BYTES = 32 * 2**10


@dataclass(frozen=True)
class Incoming:
    method: str
    target: str
    """The path and the query, as they were sent."""
    body: bytes = b""
    content_type: str = ""

    @property
    def path(self) -> str:
        return unquote(self.target.partition("?")[0]).rstrip("/") or "/"

    @property
    def query(self) -> list[tuple[str, str]]:
        return parse_qsl(self.target.partition("?")[2])

    @property
    def text(self) -> str:
        """The body as people would read it."""
        text = decode(self.body[:MAX_BODY_BYTES])
        if self._is_form:
            return unquote_plus(text)
        if "\\u" in text or "\\/" in text:  # Or a fault or a guard would miss what they spell.
            with suppress(ValueError):
                return json.dumps(parse_json(text), ensure_ascii=False)
        return text

    @property
    def _is_form(self) -> bool:
        # curl calls JSON a form unless it is told otherwise.
        is_json = decode(self.body).lstrip().startswith(("{", "["))
        return self.content_type == "application/x-www-form-urlencoded" and not is_json

    def fields(self) -> Item:
        if len(self.body) > MAX_BODY_BYTES:
            raise Refused(f"The body is over {MAX_BODY_BYTES:,} bytes.", 413)
        if self.content_type.startswith("multipart/"):
            raise Refused("Send JSON or a URL-encoded form, not multipart.", 415)
        if self._is_form:
            form = parse_qs(decode(self.body), keep_blank_values=True)
            return {name: given[0] if len(given) == 1 else given for name, given in form.items()}
        try:
            fields = parse_json(decode(self.body))
        except ValueError as error:
            raise Refused(f"The body is not JSON: {error}.") from None
        if not isinstance(fields, dict):
            raise Refused("Send one JSON object.")
        return fields
