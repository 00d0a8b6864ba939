"""Requests to the outside, as a `requested` check reads them."""

import json
import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote, unquote_plus, urlsplit

from pytest_openclaw.core.http import OutsideRequest
from pytest_openclaw.core.service_history import Item
from pytest_openclaw.grading.checks.conditions import Matcher
from pytest_openclaw.network.keys import decoded_basic, with_key_names
from pytest_openclaw.network.mocks import host_and_port, query_of

OUTSIDE_FIELDS = ("method", "host", "path", "body", "status")

_ESCAPED_LETTERS = re.compile(r"(?<!\\)(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")


def fields_of(request: OutsideRequest) -> Item:
    """By the names in `OUTSIDE_FIELDS`."""
    return {
        "method": request.method,
        "host": host_and_port(request.url)[0],
        "path": unquote(urlsplit(request.url).path),
        "body": with_key_names(_readable_body(request)),
        "status": request.status,
    }


def has_values(
    request: OutsideRequest, query: Mapping[str, Matcher], headers: Mapping[str, Matcher]
) -> bool:
    """Of a parameter that is repeated, any value counts."""

    def sent(kind: Mapping[str, Matcher], name: str) -> Iterator[str]:
        if kind is query:
            yield from (value for one, value in query_of(request.url) if one == name)
        elif (value := request.headers.get(name.lower())) is not None:
            yield from (value, decoded_basic(value))

    return all(
        any(matcher.accepts(with_key_names(value)) for value in sent(kind, name))
        for kind in (query, headers)
        for name, matcher in kind.items()
    )


def _readable_body(request: OutsideRequest) -> str:
    """Without the escapes of a form or of JSON. curl calls JSON a form unless it is told."""
    body = request.body
    if body.lstrip().startswith(("{", "[")):
        return _ESCAPED_LETTERS.sub(lambda found: json.loads(f'"{found[0]}"'), body)
    return unquote_plus(body) if "urlencoded" in request.headers.get("content-type", "") else body
