"""The providers, and a model at one of them, as a contestant or the judge names it."""

import os
import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address, ip_network
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.schema import Data, Schema, Text, VariableName, problem_at
from pytest_openclaw.core.usage import Prices

ProviderName = Literal["openrouter", "anthropic", "openai", "google", "ollama", "compatible"]
ProtocolName = Literal["chat", "responses", "messages", "gemini", "ollama"]

OPENROUTER_URL = "https://openrouter.ai/api/v1"
OPENROUTER_KEY_ENV = "OPENROUTER_API_KEY"
_APIS = {
    "chat": "openai-completions",
    "responses": "openai-responses",
    "messages": "anthropic-messages",
    "gemini": "google-generative-ai",
    "ollama": "ollama",
}


@dataclass(frozen=True)
class Provider:
    """One of OpenClaw's own providers, or any endpoint that is compatible with OpenAI's."""

    protocol: ProtocolName
    url: str
    """Its real address, in the form that its SDK takes."""
    key_variables: tuple[str, ...] = ()
    """The usual one first."""
    key_header: str = "Authorization"
    added_by_sdk: str = ""
    """A pattern for the paths that people often leave on the address."""

    @property
    def api(self) -> str:
        """Its protocol, as OpenClaw's config names it."""
        return _APIS[self.protocol]

    @property
    def host(self) -> str | None:
        """What OpenClaw calls through the proxy. None if it is given the relay's own address."""
        return urlsplit(self.url).hostname if self.url.startswith("https:") else None


PROVIDERS: dict[ProviderName, Provider] = {
    "openrouter": Provider("chat", OPENROUTER_URL, (OPENROUTER_KEY_ENV,)),
    "anthropic": Provider(
        "messages", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "x-api-key", "/v1"
    ),
    "openai": Provider("responses", "https://api.openai.com/v1", ("OPENAI_API_KEY",)),
    "google": Provider(
        "gemini",
        "https://generativelanguage.googleapis.com",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "x-goog-api-key",
        "/v1beta(/openai)?",
    ),
    "ollama": Provider("ollama", "http://127.0.0.1:11434", ("OLLAMA_API_KEY",), added_by_sdk="/v1"),
    "compatible": Provider("chat", ""),
}
KEY_HEADERS = frozenset({"authorization", "x-api-key", "x-goog-api-key", "api-key"})
ROUTE = ("provider", "base_url", "api_key_env")
"""The fields of an endpoint that say where its requests go, and with which key."""

_AZURE_HOSTS = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")

# What the request is, and the ways to fall back to another model.
FALLBACK_PARAMS = ("models", "route", "fallbacks")
_RESERVED_PARAMS = (
    *("model", "messages", "input", "contents", "tools", "stream", "stream_options", "n"),
    *FALLBACK_PARAMS,
)

# Not `is_private`: that takes in 198.18.0.0/15, which some VPNs give to every public name, and
# leaves out 100.64.0.0/10, where Tailscale puts one's own machines.
_PRIVATE_NETWORKS = [
    *map(ip_network, ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")),
    *map(ip_network, ("0.0.0.0/32", "100.64.0.0/10", "169.254.0.0/16")),
    *map(ip_network, ("::1/128", "fc00::/7", "fe80::/10")),
]

_OUTPUT_LIMITS = {"max_tokens", "max_completion_tokens"}
# OpenClaw does the rest of these by itself, but only where it sees the real address.
_NO_REASONING_REPLAY = ("anthropic/", "x-ai/")
_TAKES_MAX_TOKENS = re.compile(
    r"(^|\.)(mistral\.ai|moonshot\.(ai|cn)|z\.ai|bigmodel\.cn|together\.(ai|xyz)|chutes\.ai)$"
)


@cache
def _is_private(host: str | None) -> bool:
    try:
        addresses = [ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except (OSError, UnicodeError):
        return False
    return all(any(one in network for network in _PRIVATE_NETWORKS) for one in addresses)


def _plain_address(url: str, provider: ProviderName) -> str:
    address, mark, query = url.partition("?")
    address = re.sub("/(chat/completions|responses)$", "", address.rstrip("/"))
    return re.sub(f"({PROVIDERS[provider].added_by_sdk})$", "", address) + mark + query


class Endpoint(Schema):
    """A model at a provider, with its address, its key's variable, prices and parameters."""

    model: Text
    provider: ProviderName = "openrouter"
    """With a `base_url`, the default is `compatible`."""
    base_url: str = ""
    """Where requests are forwarded to. The default is the provider's real address."""
    api_key_env: VariableName | None = None
    params: Data = Field(default_factory=dict)
    """Added to every request."""
    routing: Data = Field(default_factory=dict)
    """OpenRouter's `provider` field."""
    prices: Prices | None = None
    catalog: bool = True
    """Whether to look the model up in the endpoint's list."""

    @field_validator("base_url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give an address such as http://localhost:8080/v1.")
        if parts.username or not re.fullmatch(r"(api-version=[\w.-]+)?", parts.query):
            raise ValueError(
                "it is stored with the results, so it cannot hold a login, or any query but "
                "Azure's api-version."
            )
        return url

    @model_validator(mode="after")
    def _fill_in_the_route(self) -> Self:
        is_compatible = self.model_fields_set & {"provider", "base_url"} == {"base_url"}
        provider = "compatible" if is_compatible else self.provider
        if not (url := self.base_url or PROVIDERS[provider].url):
            raise ValueError(
                "the provider compatible needs an address. Give --openclaw-base-url, "
                "--openclaw-judge-base-url for the judge, or base_url in a contestants file."
            )
        if self.routing and PROVIDERS[provider].protocol != "chat":
            raise ValueError(f"routing is for OpenRouter, and the provider is {provider}.")
        # Not by assignment, so that `model_fields_set` still tells what was given.
        vars(self).update(provider=provider, base_url=_plain_address(url, provider))
        return self

    @field_validator("params", mode="before")
    @classmethod
    def _leaves_the_request_alone(cls, params: Any) -> Any:
        for key in params if isinstance(params, dict) else ():
            if key in _RESERVED_PARAMS:
                raise problem_at(key, f"{key} cannot be set in params.")
            if key == "provider":
                raise problem_at(key, "put OpenRouter's provider settings under routing.")
        return params

    def replace(self, **changes: Any) -> Self:
        """The key stays behind when the endpoint changes, unless it is named again."""
        return self.model_validate(with_changes(self.given, changes))

    @property
    def given(self) -> dict[str, Any]:
        """Its fields, less those that were left to their defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    @property
    def protocol(self) -> ProtocolName:
        return PROVIDERS[self.provider].protocol

    def url_for(self, path: str) -> str:
        """Where to forward a request for a path, and perhaps a query, at the real address."""
        root = urlsplit(PROVIDERS[self.provider].url or "/v1").path
        address, _, version = self.base_url.partition("?")
        url = address + path.removeprefix(root)
        return f"{url}{'&' if '?' in url else '?'}{version}" if version else url

    @property
    def key_variable(self) -> str | None:
        """A compatible endpoint gets no provider's key unless the user names it."""
        usual = PROVIDERS["openrouter" if self.is_at_openrouter else self.provider].key_variables
        are_set = [name for name in usual if os.environ.get(name, "").strip()]
        needed = () if self.provider == "ollama" else usual
        return self.api_key_env or next(iter(are_set or needed), None)

    @property
    def is_at_azure(self) -> bool:
        parts = urlsplit(self.base_url)
        return bool(parts.query) or (parts.hostname or "").endswith(_AZURE_HOSTS)

    @property
    def is_at_openrouter(self) -> bool:
        host = urlsplit(self.base_url).hostname or ""
        return self.provider == "openrouter" or host.split(".")[-2:] == ["openrouter", "ai"]

    def is_private(self) -> bool:
        """Whether every address of its host is a loopback or private one. This can ask DNS."""
        return _is_private(urlsplit(self.base_url).hostname)

    def read_key(self) -> str | None:
        if not (variable := self.key_variable):
            return None
        if not (key := os.environ.get(variable, "").strip()):
            raise InputError(f"{variable} is not set. Export the key for {self.base_url} in it.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{variable} holds characters that no key has. Copy the key again.")
        return key

    def auth_headers(self) -> dict[str, str]:
        if not (key := self.read_key()):
            return {}
        header = PROVIDERS[self.provider].key_header
        if header != "Authorization":
            return {header: key}
        return {"api-key": key} if self.is_at_azure else {header: f"Bearer {key}"}

    def explain_refusal(self, cause: str) -> str:
        if self.key_variable:
            return f"{self.base_url} refuses the key in {self.key_variable} ({cause})."
        return (
            f"{self.base_url} wants a key ({cause}). Name the variable that holds it with "
            "--openclaw-api-key-env, or --openclaw-judge-api-key-env for the judge."
        )

    def request_fields(self) -> dict[str, Any]:
        routing = {"provider": self.routing} if self.routing else {}
        named = {} if self.protocol == "gemini" else {"model": self.model}  # It is in the path.
        return {**self.params, **routing, **named}


def with_changes(fields: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """An endpoint's fields, changed. No part of its route follows it to another address."""
    route = {name: fields[name] for name in ("provider", "base_url") if name in fields}
    home = Endpoint(model="any", **route)
    if "base_url" in changes:
        stays = _plain_address(str(changes["base_url"]), home.provider) == home.base_url
    else:
        stays = changes.get("provider", home.provider) == home.provider
    kept = {name: value for name, value in fields.items() if stays or name not in ROUTE}
    return {**kept, **changes}


def outgoing(request: dict[str, Any], endpoint: Endpoint) -> dict[str, Any]:
    """The agent holds the relay's token, so it is not trusted to choose the model or its route."""
    ours = endpoint.request_fields()
    dropped = {*FALLBACK_PARAMS, "provider"}
    if _OUTPUT_LIMITS & ours.keys():
        dropped |= _OUTPUT_LIMITS
    merged = {key: value for key, value in request.items() if key not in dropped}
    for key, value in ours.items():  # Gemini and Ollama keep sampling settings in a block.
        is_block = key in ("generationConfig", "options") and isinstance(value, dict)
        merged[key] = {**merged.get(key, {}), **value} if is_block else value
    if endpoint.provider == "compatible":
        merged |= _as_at_the_real_address(merged, endpoint)
    # A parameter set to null is one that the endpoint must not be sent.
    return {key: value for key, value in merged.items() if value is not None}


def _as_at_the_real_address(request: dict[str, Any], endpoint: Endpoint) -> dict[str, Any]:
    """The fields to change, since OpenClaw sees a compatible endpoint only at the relay's port."""
    messages = request["messages"]
    if endpoint.model.lstrip("~").startswith(_NO_REASONING_REPLAY):
        messages = [
            {key: value for key, value in message.items() if not key.startswith("reasoning")}
            for message in messages
        ]
    if is_claude(endpoint.model):
        messages = [*map(_cached_if_system, messages[:1]), *messages[1:]]
    changes: dict[str, Any] = {"messages": messages}
    host = urlsplit(endpoint.base_url).hostname or ""
    if _TAKES_MAX_TOKENS.search(host) and (limit := request.get("max_completion_tokens")):
        changes |= {"max_tokens": limit, "max_completion_tokens": None}
    # Mistral reports usage unasked, and refuses any field that it does not know.
    return changes | ({"stream_options": None} if host.endswith(".mistral.ai") else {})


def is_claude(model: str) -> bool:
    """Such a model caches only what a request marks, at whichever endpoint."""
    return "claude" in model.lower() or model.lstrip("~").startswith("anthropic/")


def _cached_if_system(message: dict[str, Any]) -> dict[str, Any]:
    """An older OpenClaw has no setting for this."""
    text = message.get("content")
    if message.get("role") not in ("system", "developer") or not isinstance(text, str):
        return message
    part = {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}
    return {**message, "content": [part]}
