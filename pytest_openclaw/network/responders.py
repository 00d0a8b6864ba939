"""What answers an attempt's requests to the outside: its mocks, and real hosts with their keys."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

import regex

from pytest_openclaw.core.http import HttpRequest, HttpResponse
from pytest_openclaw.network.keys import keys_in, with_key_names, with_keys, without_keys
from pytest_openclaw.network.mocks import HttpMock, UrlPattern, host_and_port
from pytest_openclaw.network.outside import NotAnswered, OutsideTraffic
from pytest_openclaw.network.policy import is_listed

_TOKEN_NAME = (
    r"(?:token(?<!(?:page|next|sync|continuation|pagination)[_-]?token)"
    r"|secret|password|(?:api|access|private)[_-]?key|session[_-]?id|signature|jwt)"
)
TOKEN_FIELD = regex.compile(
    rf"""{_TOKEN_NAME}(?:"\s*:\s*"|=)((?:[^\s"'&;<>\\]|\\/){{8,}})""", regex.IGNORECASE
)
"""A credential in JSON, a form or a query. Its value is the group."""
_TOKEN_HEADER = regex.compile(rf"(?:{_TOKEN_NAME}|authorization)$", regex.IGNORECASE)
# In a page or a script, `password=` is followed by code.
_HOLDS_DATA = re.compile(r"json|urlencoded|text/plain", re.IGNORECASE)


@dataclass
class MockResponder:
    """Answers for every host that a mock names, and forwards nothing."""

    mocks: Sequence[HttpMock]
    env: Mapping[str, str] = field(repr=False)
    """As the agent has it."""
    _uses: Counter[int] = field(default_factory=Counter)

    def serves(self, host: str, port: int) -> bool:
        return any(mock.pattern.serves(host, port) for mock in self.mocks)

    async def respond(self, request: HttpRequest) -> HttpResponse:
        lacks = []
        for index, mock in enumerate(self.mocks):
            if not mock.is_for(request) or self._uses[index] == mock.times:
                continue
            if lacking := mock.lacking(request, self.env):
                lacks.append(lacking)
                continue
            self._uses[index] += 1
            return mock.response()
        # The agent reads these words, so they give away no other address and no value.
        if lacks:
            wrong = " and ".join(f"the {one}" for one in min(lacks, key=len))
            raise NotAnswered("refused", f"it lacks the right value for {wrong}", 401)
        raise NotAnswered("refused", "nothing answers that method at that address", 404)


@dataclass
class ForwardingResponder:
    """Forwards to the hosts of keys and of checks, whose requests must be opened."""

    traffic: OutsideTraffic
    key_hosts: Mapping[str, Sequence[str]]
    keys: Mapping[str, str] = field(repr=False)
    """The values of those that are set."""
    checked: Sequence[UrlPattern]
    tokens: list[str] = field(repr=False)
    """The cookies and tokens that hosts hand out are added to it."""

    def serves(self, host: str, port: int) -> bool:
        is_checked = any(pattern.serves(host, port) for pattern in self.checked)
        return is_checked or bool(self._keys_for(host, port))

    async def respond(self, request: HttpRequest) -> HttpResponse:
        """A redirect goes back to the agent, so its target is judged as a new request."""
        host, port = host_and_port(request.url)
        if reason := self.traffic.policy.refusal_of_name(host, port):
            raise NotAnswered("refused", reason, 403)
        names = keys_in(request, self._keys_for(host, port))
        if names and not request.url.startswith("https://"):
            raise NotAnswered("refused", f"{names[0]} is sent only over HTTPS", 403)
        if unset := [name for name in names if name not in self.keys]:
            raise NotAnswered("refused", f"{unset[0]} is not set outside the sandbox", 403)
        sent = with_keys(request, {name: self.keys[name] for name in names})
        try:
            response = await self.traffic.forward(sent)
        except NotAnswered as error:  # Its words may quote the host.
            response = error.response
        swapped = [(old[1], new[1]) for old, new in zip(request.headers, sent.headers, strict=True)]
        response = without_keys(response, self.keys, swapped)
        found, known = dict.fromkeys(_tokens_in(response)), set(self.tokens)
        self.tokens += [one for one in found if one not in known and with_key_names(one) == one]
        return response

    def _keys_for(self, host: str, port: int) -> list[str]:
        return [name for name, hosts in self.key_hosts.items() if is_listed(hosts, host, port)]


def _tokens_in(response: HttpResponse) -> Iterator[str]:
    """Its cookies, and the values whose names mark them as credentials, in each spelling."""
    found, texts = [], []
    for name, value in response.headers:
        texts.append(value)
        if name.lower() == "set-cookie":
            found.append(value.partition(";")[0].partition("=")[2].strip(' "'))
        elif _TOKEN_HEADER.search(name):
            found.append(value.rpartition(" ")[2])
        elif name.lower() == "content-type" and _HOLDS_DATA.search(value):
            texts.append(response.body.decode(errors="replace"))
    found += [value for text in texts for value in TOKEN_FIELD.findall(text)]
    for value in filter(_looks_random, found):
        yield from (value, unquote(value.replace("\\/", "/")))


def _looks_random(value: str) -> bool:
    """Masking a setting, such as a cookie with a time zone or a date, would damage other text."""
    has_mixture = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return len(value) >= (8 if has_mixture else 24) and not re.match(r"\d{4}-\d\d-\d\d", value)
