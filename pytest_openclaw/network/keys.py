"""Keys that the agent never holds. It gets a placeholder, which the proxy replaces."""

import base64
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import BeforeValidator, Discriminator, Field, Tag

from pytest_openclaw.core.http import HttpRequest, HttpResponse
from pytest_openclaw.core.schema import OneOrMore, Schema, VariableName
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import digest
from pytest_openclaw.network.policy import read_host

REFERENCE = re.compile(r"\$\{(\w+)\}")
"""How a mock or a check names a variable."""

_PLACEHOLDER = re.compile(r"placeholder-(\w{1,200})-[0-9a-f]{8}")


class HostKey(Schema):
    """An entry of `env` whose value is sent only to these hosts."""

    name: VariableName
    hosts: Annotated[OneOrMore[Annotated[str, BeforeValidator(read_host)]], Field(min_length=1)]


def _form_of(entry: Any) -> str:
    return "key" if isinstance(entry, dict | HostKey) else "env"


Variables = OneOrMore[
    Annotated[
        Annotated[VariableName, Tag("env")] | Annotated[HostKey, Tag("key")],
        Discriminator(_form_of),
    ]
]


def names_of(variables: Iterable[str | HostKey]) -> list[str]:
    return [one if isinstance(one, str) else one.name for one in variables]


def hosts_of(variables: Iterable[str | HostKey]) -> dict[str, tuple[str, ...]]:
    """By each key's name. One that is also listed without hosts is still withheld."""
    hosts: dict[str, tuple[str, ...]] = {}
    for key in (one for one in variables if isinstance(one, HostKey)):
        hosts[key.name] = (*hosts.get(key.name, ()), *key.hosts)
    return hosts


def placeholder(name: str) -> str:
    """It depends on the name alone, so trials can share a sandbox and a replay sees the same."""
    return f"placeholder-{name}-{digest(name)[:8]}"


def with_key_names(text: str) -> str:
    """Each placeholder as `${NAME}`. One that a script sent unexpanded must not pass for it."""

    def named(found: re.Match[str]) -> str:
        return f"${{{found[1]}}}" if found[0] == placeholder(found[1]) else found[0]

    return _PLACEHOLDER.sub(named, REFERENCE.sub(r"$\\{\1}", text))


def decoded_basic(value: str) -> str:
    """A header's value, with Basic credentials written out as `Basic user:password`."""
    scheme, _, encoded = value.partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            return f"{scheme} {base64.b64decode(encoded.strip(), validate=True).decode()}"
    return value


def keys_in(request: HttpRequest, names: Iterable[str]) -> list[str]:
    """Those whose placeholders are where they would be replaced."""
    places = [request.url.partition("?")[2], *(decoded_basic(one) for _, one in request.headers)]
    return [name for name in names if any(placeholder(name) in place for place in places)]


def with_keys(request: HttpRequest, keys: Mapping[str, str]) -> HttpRequest:
    """Not in the path or the body, where a host is likely to store it and show it to others."""

    def in_header(value: str) -> str:
        filled = plain = decoded_basic(value)
        for name, key in keys.items():
            filled = filled.replace(placeholder(name), key)
        if plain == value:
            return filled
        scheme, _, credentials = filled.partition(" ")
        return f"{scheme} {base64.b64encode(credentials.encode()).decode()}"

    address, mark, query = request.url.partition("?")
    for name, key in keys.items():
        query = query.replace(placeholder(name), quote(key, safe=""))
    headers = [(name, in_header(value)) for name, value in request.headers]
    return replace(request, url=f"{address}{mark}{query}", headers=headers)


def without_keys(
    response: HttpResponse, keys: Mapping[str, str], swapped: Iterable[tuple[str, str]]
) -> HttpResponse:
    """With placeholders again, so that a link which repeats a key still works.

    `swapped` has each header's value as the agent sent it and as the host got it.
    """
    encoded = Secrets(keys.values())
    longest_first = sorted(keys.items(), key=lambda item: -len(item[1]))
    changes = [(re.escape(new.encode()), old) for old, new in swapped if old != new]
    changes += [(_spellings(key), placeholder(name)) for name, key in longest_first]

    def clean(data: bytes) -> bytes:
        for pattern, given in changes:
            data = re.sub(pattern, given.encode().replace(b"\\", b"\\\\"), data)
        return encoded.scrub_bytes(data)

    def clean_text(text: str) -> str:
        return clean(text.encode(errors="replace")).decode(errors="replace")

    return replace(
        response,
        headers=[(clean_text(name), clean_text(value)) for name, value in response.headers],
        body=clean(response.body),
        reason=response.reason and clean_text(response.reason),
    )


def _spellings(key: str) -> bytes:
    """A pattern for a key in which any sign may be escaped, as in a URL, JSON or HTML."""

    def either(sign: str) -> str:
        if sign.isascii() and sign.isalnum():
            return sign
        code, plain = ord(sign), re.escape(sign)
        escaped = "".join(f"%(?:25)*{byte:02x}" for byte in sign.encode())
        named = {" ": r"|\+", "&": "|&amp;", "<": "|&lt;", ">": "|&gt;", '"': "|&quot;"}
        others = rf"{escaped}|\\+u{code:04x}|&#0*{code};|&#x0*{code:x};{named.get(sign, '')}"
        return rf"(?:(?i:{others})|\\{{0,3}}{plain})"

    return "".join(map(either, key)).encode()
