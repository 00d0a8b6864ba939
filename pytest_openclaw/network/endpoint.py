"""A model at an OpenAI-compatible endpoint, as a contestant or the judge names it."""

import os
import socket
from functools import cache
from ipaddress import ip_address, ip_network
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.schema import Data, Schema, Text, VariableName, problem_at
from pytest_openclaw.core.usage import Prices

OPENROUTER_URL = "https://openrouter.ai/api/v1"
OPENROUTER_KEY_ENV = "OPENROUTER_API_KEY"

# What the request is, and OpenRouter's ways to fall back to another model.
FALLBACK_PARAMS = ("models", "route")
_RESERVED_PARAMS = ("model", "messages", "tools", "stream", "stream_options", "n", *FALLBACK_PARAMS)

# Not `is_private`: that takes in 198.18.0.0/15, which some VPNs give to every public name, and
# leaves out 100.64.0.0/10, where Tailscale puts one's own machines.
_PRIVATE_NETWORKS = [
    *map(ip_network, ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")),
    *map(ip_network, ("0.0.0.0/32", "100.64.0.0/10", "169.254.0.0/16")),
    *map(ip_network, ("::1/128", "fc00::/7", "fe80::/10")),
]

_OUTPUT_LIMITS = {"max_tokens", "max_completion_tokens"}
# OpenClaw sends these authors' models no earlier reasoning, but only when it knows that it is
# talking to OpenRouter.
_NO_REASONING_REPLAY = ("anthropic/", "x-ai/")


@cache
def _is_private(host: str | None) -> bool:
    try:
        addresses = [ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except (OSError, UnicodeError):
        return False
    return all(any(one in network for network in _PRIVATE_NETWORKS) for one in addresses)


class Endpoint(Schema):
    """A model at an OpenAI-compatible address, with its key's variable, prices and parameters."""

    model: Text
    base_url: str = OPENROUTER_URL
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
        if parts.username or parts.query:
            raise ValueError("it is stored with the results, so it cannot hold a login or a query.")
        return url.rstrip("/").removesuffix("/chat/completions")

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
        changed = super().replace(**changes)
        if changed.base_url == self.base_url or "api_key_env" in changes:
            return changed
        return changed.model_copy(update={"api_key_env": None})

    @property
    def key_variable(self) -> str | None:
        """OpenRouter's key goes to no other host unless the user names it."""
        return self.api_key_env or (OPENROUTER_KEY_ENV if self.is_at_openrouter else None)

    @property
    def is_at_openrouter(self) -> bool:
        return (urlsplit(self.base_url).hostname or "").split(".")[-2:] == ["openrouter", "ai"]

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
        return {"Authorization": f"Bearer {key}"} if (key := self.read_key()) else {}

    def explain_refusal(self, cause: str) -> str:
        if self.key_variable:
            return f"{self.base_url} refuses the key in {self.key_variable} ({cause})."
        return (
            f"{self.base_url} wants a key ({cause}). Name the variable that holds it with "
            "--openclaw-api-key-env, or --openclaw-judge-api-key-env for the judge."
        )

    def request_fields(self) -> dict[str, Any]:
        routing = {"provider": self.routing} if self.routing else {}
        return {**self.params, **routing, "model": self.model}


def outgoing(request: dict[str, Any], endpoint: Endpoint) -> dict[str, Any]:
    """The agent holds the relay's token, so it is not trusted to choose the model or its route."""
    ours = endpoint.request_fields()
    dropped = {*FALLBACK_PARAMS, "provider"}
    if _OUTPUT_LIMITS & ours.keys():
        dropped |= _OUTPUT_LIMITS
    merged = {key: value for key, value in request.items() if key not in dropped} | ours
    if endpoint.model.lstrip("~").startswith(_NO_REASONING_REPLAY):
        merged["messages"] = [
            {key: value for key, value in message.items() if not key.startswith("reasoning")}
            for message in merged["messages"]
        ]
    if endpoint.is_at_openrouter and endpoint.model.lstrip("~").startswith("anthropic/"):
        opening, *rest = merged["messages"]
        merged["messages"] = [_cached_if_system(opening), *rest]
    # A parameter set to null is one that the endpoint must not be sent.
    return {key: value for key, value in merged.items() if value is not None}


def _cached_if_system(message: dict[str, Any]) -> dict[str, Any]:
    """An older OpenClaw does this only at OpenRouter's own address, and has no setting for it."""
    text = message.get("content")
    if message.get("role") not in ("system", "developer") or not isinstance(text, str):
        return message
    part = {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}
    return {**message, "content": [part]}
