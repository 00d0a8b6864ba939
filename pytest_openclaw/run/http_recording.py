"""Outside HTTP in a recording: its stored form, and the responders that record and replay it."""

import base64
import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Literal
from urllib.parse import unquote, unquote_plus

import regex
from pydantic import BaseModel

from pytest_openclaw.core.http import (
    READING_METHODS,
    Headers,
    HttpRequest,
    HttpResponse,
    RequestLog,
)
from pytest_openclaw.core.secrets import MASK, Secrets
from pytest_openclaw.core.text import one_line
from pytest_openclaw.network.keys import REFERENCE, decoded_basic, with_key_names
from pytest_openclaw.network.mocks import query_of
from pytest_openclaw.network.outside import NotAnswered, Responder
from pytest_openclaw.network.policy import NetworkPolicy
from pytest_openclaw.network.responders import TOKEN_FIELD
from pytest_openclaw.run.volatile import fill, with_placeholders

MAX_RECORDED_BYTES = 20 * 2**20
"""Of all the responses of one trial."""

_MAX_REQUEST_CHARACTERS = 100_000
_OPENCLAWS_OWN = ("https://catalog.openclaw.ai/", "https://telemetry.openclaw.ai/")


class RecordedExchange(BaseModel):
    """One request to the outside, and its response."""

    request: list[str]
    """By line, as `describe` writes it. A replay compares requests in this form."""
    is_required: bool = False
    """Whether it may have changed something, so that a replay must make it too."""
    status: int
    headers: list[str] = []
    text: list[str] = []
    binary: str = ""
    """In base64, for a body that is not UTF-8."""
    is_too_large: bool = False
    outcome: Literal["replayed", "refused", "failed"] = "replayed"
    reason: str | None = None


class RecordedHttp(BaseModel):
    """A trial's requests to the outside that no mock answered, in their order."""

    exchanges: list[RecordedExchange] = []
    token_lengths: list[int] = []
    """Of each cookie or token that a host handed out. Texts name the first as {{@env_0}}."""


def describe(request: HttpRequest, places: Mapping[str, str], secrets: Secrets) -> str:
    """Its method, address, credentials and body, without secrets. Other headers may differ."""

    def clean(text: str) -> str:
        return secrets.scrub(with_placeholders(with_key_names(text), places))

    def without_value(found: regex.Match[str]) -> str:
        return found[0] if REFERENCE.fullmatch(found[1]) else found[0].removesuffix(found[1]) + MASK

    pairs = sorted(query_of(request.url), key=lambda pair: pair[0])
    query = "&".join(f"{name}={value}" for name, value in pairs)
    lines = [
        clean(f"{request.method} {unquote(request.url.partition('?')[0])}{query and '?'}{query}")
    ]
    for name, value in sorted((name.lower(), decoded_basic(one)) for name, one in request.headers):
        keys = " ".join(found[0] for found in REFERENCE.finditer(with_key_names(value)))
        is_secret = name == "authorization" or secrets.scrub(value) != value
        lines += [f"{name}: {keys or MASK}"] if (keys or is_secret) and name != "cookie" else []
    lines += [clean(_body_text(request))] if request.body else []
    return TOKEN_FIELD.sub(without_value, "\n".join(lines))


def writes_to_mocks(log: RequestLog | None) -> str:
    """What a judge has seen of the requests that no recording holds."""
    mocked = (one for one in (log.entries if log else ()) if one.outcome == "mocked")
    return "\n".join(one.describe() for one in mocked if one.method not in READING_METHODS)


def _body_text(request: HttpRequest) -> str:
    body, kind = request.body, _header(request.headers, "content-type")
    if boundary := re.search(r'boundary="?([^";]+)', kind):  # It is random.
        body = body.replace(boundary[1].encode(), b"boundary")
    if (text := _as_text(body)) is None or len(text) > _MAX_REQUEST_CHARACTERS:
        return f"({len(body):,} bytes, SHA-256 {hashlib.sha256(body).hexdigest()[:16]})"
    return unquote_plus(text) if "urlencoded" in kind else text


def _header(headers: Headers, name: str) -> str:
    return next((value for one, value in headers if one.lower() == name), "")


def _as_text(body: bytes) -> str | None:
    try:
        return None if b"\0" in body else body.decode()
    except UnicodeDecodeError:
        return None


def _may_vary(request: HttpRequest) -> bool:
    """Whether OpenClaw, the browser or a page made it unasked, and so may not make it again."""
    is_unasked_load = _header(request.headers, "sec-fetch-dest") not in ("", "document")
    return is_unasked_load or request.url.startswith(_OPENCLAWS_OWN)


def _token_places(tokens: list[str]) -> dict[str, str]:
    """Also as OpenClaw abbreviates one in a tool's result."""
    whole = {f"env_{number}": token for number, token in enumerate(tokens)}
    return whole | {f"{name}_ends": f"{one[:6]}…{one[-4:]}" for name, one in whole.items()}


def _secret_places(places: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in places.items() if name.startswith("env_")}


@dataclass
class RecordingResponder:
    """Opens every connection that the policy allows, and keeps what passes."""

    source: Responder
    policy: NetworkPolicy
    places: dict[str, str]
    """The attempt's."""
    tokens: list[str] = field(repr=False)
    _exchanges: list[tuple[HttpRequest, HttpResponse]] = field(default_factory=list, repr=False)
    _kept_bytes: int = 0
    too_large: dict[int, str] = field(default_factory=dict)
    """The addresses whose responses are not kept, by their place in the order."""

    def serves(self, host: str, port: int) -> bool:
        return not self.policy.refusal_of_name(host, port)

    async def respond(self, request: HttpRequest) -> HttpResponse:
        index = len(self._exchanges)
        # This stands if the agent stops waiting.
        self._exchanges.append((request, NotAnswered("failed", "no answer came", 504).response))
        response = await self.source.respond(request)
        self.places |= _token_places(self.tokens)
        if self._kept_bytes + len(response.body) > MAX_RECORDED_BYTES:
            self.too_large[index] = one_line(request.url.partition("?")[0])
        else:
            self._kept_bytes += len(response.body)
            self._exchanges[index] = request, response
        return response

    def recorded(self, secrets: Secrets) -> RecordedHttp:
        places = _secret_places(self.places)

        def clean(text: str) -> str:
            return secrets.scrub(with_placeholders(text, places))

        exchanges = []
        for index, (request, response) in enumerate(self._exchanges):
            text = _as_text(response.body)
            binary = secrets.scrub_bytes(response.body) if text is None else b""
            exchange = RecordedExchange(
                request=describe(request, self.places, secrets).split("\n"),
                is_required=request.method not in READING_METHODS and not _may_vary(request),
                status=response.status,
                headers=[clean(f"{name}: {value}") for name, value in response.headers],
                text=clean(text).split("\n") if text else [],
                binary=base64.b64encode(binary).decode(),
                is_too_large=index in self.too_large,
                outcome=response.outcome if response.reason else "replayed",
                reason=response.reason,
            )
            exchanges.append(exchange)
        return RecordedHttp(exchanges=exchanges, token_lengths=[*map(len, self.tokens)])


class ReplayingResponder:
    """Answers from a recording, in place of every host that the policy allows."""

    def __init__(
        self,
        recorded: RecordedHttp,
        policy: NetworkPolicy,
        places: dict[str, str],
        secrets: Callable[[], Secrets],
        is_same: Callable[[str, str], bool],
    ) -> None:
        """`is_same` says whether a recorded text and a new one differ only by time and chance."""
        self._exchanges, self._policy, self._places = recorded.exchanges, policy, places
        self._secrets, self._is_same = secrets, is_same
        self._requests = ["\n".join(one.request) for one in recorded.exchanges]
        self._played: set[int] = set()
        # Of the same length, since tools report how long a response was.
        lengths = enumerate(recorded.token_lengths)
        self.tokens = [f"token{number}".ljust(length, "x") for number, length in lengths]
        places |= _token_places(self.tokens)
        self.unrecorded: tuple[str, str] | None = None
        """The nearest recorded request, and the first one that is not in the recording."""
        self.too_large: str | None = None

    def serves(self, host: str, port: int) -> bool:
        return not self._policy.refusal_of_name(host, port)

    async def respond(self, request: HttpRequest) -> HttpResponse:
        asked = describe(request, self._places, self._secrets())
        if (index := self._find(asked, may_repeat=request.method in READING_METHODS)) is None:
            if not (self.unrecorded or _may_vary(request)):
                self.unrecorded = self._nearest(asked), asked
            raise NotAnswered("refused", "it is not in the recording", 502)
        self._played.add(index)
        if (found := self._exchanges[index]).is_too_large:
            self.too_large = self.too_large or found.request[0]
            raise NotAnswered("refused", "its response was too large to record", 502)
        places = _secret_places(self._places)
        headers = [fill(line, places).partition(": ")[::2] for line in found.headers]
        body = base64.b64decode(found.binary) or fill("\n".join(found.text), places).encode()
        return HttpResponse(found.status, headers, body, found.outcome, found.reason)

    @property
    def left_out(self) -> str | None:
        """The first request that may have changed something and that was not made again."""
        required = (index for index, one in enumerate(self._exchanges) if one.is_required)
        return next((self._requests[one] for one in required if one not in self._played), None)

    def _find(self, asked: str, *, may_repeat: bool) -> int | None:
        """Equal requests get their responses in order. One that only reads then gets the last."""
        left = [index for index in range(len(self._requests)) if index not in self._played]
        again = sorted(self._played, reverse=True) if may_repeat else []
        origin = asked.split("/", 3)[:3]
        for fits in (str.__eq__, self._is_same):
            for index in (*left, *again):
                recorded = self._requests[index]
                if recorded.split("/", 3)[:3] == origin and fits(recorded, asked):
                    return index
        return None

    def _nearest(self, asked: str) -> str:
        left = {one[:1000]: one for n, one in enumerate(self._requests) if n not in self._played}
        return next((left[one] for one in get_close_matches(asked[:1000], left, n=1)), "")
