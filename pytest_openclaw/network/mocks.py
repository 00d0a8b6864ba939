"""The `http` key of a case or an agent, and the patterns of addresses that mocks and checks use."""

import hashlib
import json
import mimetypes
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidationInfo,
    model_validator,
)

from pytest_openclaw.core.http import HttpRequest, HttpResponse
from pytest_openclaw.core.schema import Count, InnerPath, Schema, Text, as_data, problem_at
from pytest_openclaw.core.text import decode, quoted, suggestion
from pytest_openclaw.core.workspace import MAX_FILE_BYTES
from pytest_openclaw.network.keys import REFERENCE, decoded_basic
from pytest_openclaw.network.policy import canonical_host, is_listed, read_host

ANY_HOST = "*"

_PORTS = {"http": 80, "https": 443}
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_WEBDAV_METHODS = ("PROPFIND", "PROPPATCH", "REPORT", "MKCOL", "MKCALENDAR", "COPY", "MOVE")
_GIVEN_TO_THE_AGENT = ("workspace", "site", "attachments")
_SET_BY_THE_PROXY = (
    *("host", "connection", "transfer-encoding"),
    *("content-length", "content-encoding", "accept-encoding"),
)


@dataclass(frozen=True)
class UrlPattern:
    """An address without a query. In its path, * stands for any text."""

    scheme: str
    host: str
    """An entry of a list of hosts, or `ANY_HOST`."""
    path: str

    @property
    def endpoint(self) -> tuple[str, int]:
        """Its host and port. `ANY_HOST` has none."""
        return host_and_port(f"{self.scheme}://{self.host}")

    def serves(self, host: str, port: int) -> bool:
        return self.host == ANY_HOST or is_listed([self.host], host, port)

    def has_host_of(self, url: str) -> bool:
        return self.serves(*host_and_port(url))

    def matches(self, url: str, *, is_guard: bool = False) -> bool:
        """A guard is not to be avoided by another scheme or port."""
        parts, names_a_port = urlsplit(url), re.search(r":\d+$", self.host)
        has_port = names_a_port or host_and_port(url)[1] == _PORTS[self.scheme]
        is_reached = is_guard or (parts.scheme == self.scheme and bool(has_port))
        return is_reached and self.has_host_of(url) and _fits(_plain_path(parts.path), self.path)


@cache
def url_pattern(text: str) -> UrlPattern:
    """One with no path stands for all of its host."""
    if not (found := re.fullmatch(r"(https?)://([^/?#\s]+)([^?#]*)(.*)", text, re.DOTALL)):
        raise ValueError(f"{quoted(text)} is not an address such as https://api.example.org/v1/*.")
    scheme, host, path, rest = found.groups()
    if rest:
        raise ValueError("end the address before its ? or #, and give parameters under query.")
    if REFERENCE.search(text):
        raise ValueError("${NAME} is filled in only under headers and query. Write * here.")
    host = host if host == ANY_HOST else read_host(host)
    return UrlPattern(scheme, host, _plain_path(path or "/*"))


def host_and_port(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return canonical_host(parts.hostname or ""), parts.port or _PORTS[parts.scheme]


def query_of(url: str) -> list[tuple[str, str]]:
    return parse_qsl(urlsplit(url).query, keep_blank_values=True)


def _plain_path(path: str) -> str:
    return posixpath.normpath(f"/{unquote(path).lstrip('/')}")


def _fits(text: str, pattern: str) -> bool:
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", pattern))


def _check_url(text: str) -> str:
    url_pattern(text)
    return text


def _check_method(written: str) -> str:
    if (method := written.upper()) not in (*_METHODS, *_WEBDAV_METHODS):
        hint = suggestion(method, _METHODS) or f" Give one of: {', '.join(_METHODS)}."
        raise ValueError(f"{quoted(written)} is not a method.{hint}")
    return method


def _check_header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError(f"{quoted(name)} cannot be the name of a header.")
    if name.lower() in _SET_BY_THE_PROXY:
        raise ValueError(f"{name} belongs to the connection, so it is neither seen nor set here.")
    return name


def _one_line(value: Any) -> Any:
    """A file of JSON, or a marker, has numbers where YAML has their text."""
    value = json.dumps(value) if isinstance(value, int | float) else value
    if isinstance(value, str) and re.search(r"[\0\r\n]", value):
        raise ValueError("it should be one line.")
    return value


Url = Annotated[Text, AfterValidator(_check_url)]
Method = Annotated[Text, AfterValidator(_check_method)]
HeaderName = Annotated[str, AfterValidator(_check_header_name)]
_Line = Annotated[str, BeforeValidator(_one_line)]


class HttpMock(Schema):
    """One entry under `http`: which requests it answers, and with what."""

    filled_by_us = frozenset({"line", "content", "content_type"})

    url: Url
    method: Method | None = None
    headers: dict[HeaderName, _Line] = Field(default_factory=dict)
    query: dict[Text, _Line] = Field(default_factory=dict)
    times: Count | None = None

    status: Annotated[int, Field(ge=200, le=599)] = 200
    response_headers: dict[HeaderName, _Line] = Field(default_factory=dict)
    json_: Annotated[Any, BeforeValidator(as_data)] = Field(None, alias="json", exclude=True)
    body: str | None = None
    file: InnerPath | None = None

    line: int | None = Field(None, exclude=True)
    content: Annotated[bytes, PlainSerializer(lambda data: hashlib.sha256(data).hexdigest())] = b""
    content_type: str | None = None

    @model_validator(mode="after")
    def _names_a_host(self) -> Self:
        if self.pattern.host == ANY_HOST:
            raise ValueError("a mock needs a host, such as api.example.org or *.example.org.")
        return self

    @property
    def pattern(self) -> UrlPattern:
        return url_pattern(self.url)

    @property
    def variables(self) -> list[str]:
        return REFERENCE.findall("\n".join([*self.headers.values(), *self.query.values()]))

    def is_for(self, request: HttpRequest) -> bool:
        return self.method in (None, request.method) and self.pattern.matches(request.url)

    def lacking(self, request: HttpRequest, env: Mapping[str, str]) -> list[str]:
        """The headers and parameters that it insists on and that the request does not have."""
        headers = [
            (name.lower(), form)
            for name, value in request.headers
            for form in (value, decoded_basic(value))
        ]

        def has(sent: list[tuple[str, str]], name: str, written: str) -> bool:
            wanted = REFERENCE.sub(lambda found: env[found[1]], written)
            return any(one == name and _fits(value, wanted) for one, value in sent)

        query = query_of(request.url)
        return [
            *(f"header {n}" for n, one in self.headers.items() if not has(headers, n.lower(), one)),
            *(f"parameter {n}" for n, one in self.query.items() if not has(query, n, one)),
        ]

    def response(self) -> HttpResponse:
        has_own_type = "content-type" in map(str.lower, self.response_headers)
        kind = {"Content-Type": self.content_type} if self.content_type and not has_own_type else {}
        return HttpResponse(self.status, [*(kind | self.response_headers).items()], self.content)


def _read_mock(node: Any, info: ValidationInfo) -> Any:
    """Its body is settled here, so that a file is read once and is part of the case's identity."""
    if not isinstance(node, dict):
        return node
    if len(given := [key for key in node if key in ("json", "body", "file")]) > 1:
        raise problem_at(given[1], f"give one of json, body and file, not {' and '.join(given)}.")
    fields = copy(node)
    fields["line"] = getattr(node, "line", None)
    mock = HttpMock.model_validate(fields)
    content, kind = b"", None
    if "json" in node:
        content, kind = json.dumps(mock.json_, ensure_ascii=False).encode(), "application/json"
    elif mock.body is not None:
        content, kind = mock.body.encode(), "text/plain; charset=utf-8"
    elif mock.file:
        content, kind = _read_body(node["file"], mock.file, (info.context or {}).get("folder"))
    return mock.model_copy(update={"content": content, "content_type": kind})


def _read_body(node: Any, name: str, folder: Path | None) -> tuple[bytes, str]:
    if not folder:
        raise problem_at(node, "a mock has no folder here for its file. Give body or json.")
    path = (folder / name).resolve()
    for given in _GIVEN_TO_THE_AGENT:
        if path.is_relative_to((folder / given).resolve()):
            raise problem_at(node, f"the agent can read {name}. Move it out of {given}/.")
    try:
        if not path.is_file():
            near = suggestion(path.name, (one.name for one in path.parent.glob("*")))
            raise problem_at(node, f"there is no file {name} beside this one.{near}")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise problem_at(node, f"{name} is over {MAX_FILE_BYTES // 2**20} MB.")
        content = path.read_bytes()
    except OSError as error:
        raise problem_at(node, f"{name} cannot be read: {error.strerror}.") from None
    # Python's own table, since the machine's would make the response differ between machines.
    kind = mimetypes.MimeTypes().guess_type(name)[0] or "application/octet-stream"
    if kind.startswith("text/") or kind == "application/json":
        with suppress(UnicodeDecodeError):  # An editor's byte order mark would break a parser.
            return decode(content, "strict").encode(), f"{kind}; charset=utf-8"
    return content, kind


HttpMocks = tuple[Annotated[HttpMock, BeforeValidator(_read_mock)], ...]
