"""What an endpoint says about a key and a model, asked before anything is spent."""

from contextlib import suppress
from typing import Any, Literal

import httpx2
from pydantic import BaseModel, ValidationError
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import parse_json, suggestion
from pytest_openclaw.core.usage import Prices
from pytest_openclaw.network.completion import ProviderFault, from_response
from pytest_openclaw.network.endpoint import Endpoint
from pytest_openclaw.network.provider import unreachable

_ROUTING_SUFFIXES = ("nitro", "floor", "exacto", "online")
_PRICE_KEYS = {
    "input": "prompt",
    "output": "completion",
    "cached_input": "input_cache_read",
    "cache_write": "input_cache_write",
}


class CatalogEntry(BaseModel):
    """A model's entry in the catalog. None is what the catalog does not say."""

    format_version: Literal[1] = 1
    model: str
    speaks_openrouter: bool = False
    canonical: str | None = None
    context_window: int | None = None
    max_tokens: int | None = None
    parameters: list[str] | None = None
    images: bool | None = None
    must_reason: bool = False
    prices: Prices | None = None

    def supports(self, parameter: str) -> bool | None:
        return None if self.parameters is None else parameter in self.parameters


def look_up(endpoint: Endpoint) -> CatalogEntry:
    model = endpoint.model
    entries = _entries(endpoint) if endpoint.catalog else {}
    speaks_openrouter = endpoint.is_at_openrouter or any(
        "supported_parameters" in entry for entry in entries.values()
    )
    # OpenClaw's spelling has a prefix, but openrouter/auto is a real id.
    if speaks_openrouter and model.startswith("openrouter/") and model.count("/") > 1:
        model = model.removeprefix("openrouter/")
    if not entries:
        return CatalogEntry(model=model, speaks_openrouter=speaks_openrouter)
    plain = ":".join(part for part in model.split(":") if part not in _ROUTING_SUFFIXES)
    entry = entries.get(model) or entries.get(plain) or entries.get(f"{model}:latest")
    if not entry and speaks_openrouter:
        entry = _get(endpoint, f"model/{model}")
    if not isinstance(entry, dict):
        by_slug = [known for known in entries if known.rpartition("/")[2] == model]
        hint = suggestion(by_slug[0] if by_slug else model, entries, most=1 if by_slug else 3)
        hint = hint or f" It has {', '.join(map(repr, list(entries)[:5]))}, among others."
        raise InputError(
            f"{endpoint.base_url} has no model {model!r}.{hint} "
            "If its list is incomplete, set `catalog: false` in a contestants file."
        )
    return _read_entry(entry, model, speaks_openrouter)


def check_key(endpoint: Endpoint, entry: CatalogEntry) -> None:
    """OpenRouter's catalog is open to all, so it does not show whether a key is good."""
    endpoint.read_key()
    status = _get(endpoint, "key") if entry.speaks_openrouter else None
    remaining = status.get("limit_remaining") if isinstance(status, dict) else None
    if isinstance(remaining, int | float) and remaining <= 0:
        raise InputError(endpoint.explain_refusal("its spending limit is used up"))


def _entries(endpoint: Endpoint) -> dict[str, dict[str, Any]]:
    listed = _get(endpoint, "models")
    entries = listed if isinstance(listed, list) else []
    return {
        str(entry["id"]): entry for entry in entries if isinstance(entry, dict) and "id" in entry
    }


def _get(endpoint: Endpoint, path: str) -> Any:
    """The answer's `data`, or None when the endpoint has no such page."""
    retrying = Retrying(
        retry=retry_if_exception(lambda error: getattr(error, "kind", None) == "transient"),
        stop=stop_after_attempt(3),
        wait=wait_exponential(0.5),
        reraise=True,
    )
    try:
        answer = retrying(_get_once, endpoint, path)
    except ProviderFault as fault:
        if fault.kind == "key":
            endpoint.read_key()
            raise InputError(endpoint.explain_refusal(str(fault))) from None
        if fault.kind == "transient":
            raise InputError(
                f"{endpoint.base_url}/{path} does not answer: {fault}. Check the address, or set "
                "`catalog: false` in a contestants file to go on without asking."
            ) from None
        return None
    return answer.get("data") if isinstance(answer, dict) else answer


def _get_once(endpoint: Endpoint, path: str) -> Any:
    headers = {}
    with suppress(InputError):  # A missing key is reported by check_key.
        headers = endpoint.auth_headers()
    try:
        response = httpx2.get(f"{endpoint.base_url}/{path}", headers=headers, timeout=30)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise unreachable(error) from None
    if response.status_code not in (200, 501):
        raise from_response(response.status_code, response.content, response.headers)
    with suppress(ValueError):
        return parse_json(response.content)
    return None


def _read_entry(entry: dict[str, Any], model: str, speaks_openrouter: bool) -> CatalogEntry:
    def at(*keys: str, kind: type = int) -> Any:
        value: Any = entry
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, kind) else None

    modalities = at("architecture", "input_modalities", kind=list)
    parameters = at("supported_parameters", kind=list)
    return CatalogEntry(
        model=model,
        speaks_openrouter=speaks_openrouter,
        canonical=at("canonical_slug", kind=str),
        context_window=at("context_length")
        or at("max_model_len")
        or at("context_window")
        or at("meta", "n_ctx"),
        max_tokens=at("top_provider", "max_completion_tokens") or at("max_completion_tokens"),
        parameters=None if parameters is None else [str(name) for name in parameters],
        images=None if modalities is None else "image" in modalities,
        must_reason=bool(at("reasoning", "mandatory", kind=bool)),
        prices=_read_prices(at("pricing", kind=dict) or {}),
    )


def _read_prices(pricing: dict[str, Any]) -> Prices | None:
    """A router's price is negative, which means unknown."""
    with suppress(ValidationError, ValueError, TypeError):
        given = {ours: pricing[theirs] for ours, theirs in _PRICE_KEYS.items() if theirs in pricing}
        return Prices.model_validate({k: round(float(v) * 1e6, 9) for k, v in given.items()})
    return None
