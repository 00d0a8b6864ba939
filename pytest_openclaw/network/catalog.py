"""What a provider and a table of prices say about a model, asked before anything is spent."""

import re
from contextlib import suppress
from functools import cache, partial
from typing import Any, Literal
from urllib.parse import urlsplit

import httpx2
from pydantic import BaseModel, ValidationError
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import parse_json, suggestion
from pytest_openclaw.core.usage import Prices
from pytest_openclaw.network.completion import ProviderFault, from_response
from pytest_openclaw.network.endpoint import PROVIDERS, Endpoint, ProviderName
from pytest_openclaw.network.provider import http_client, unreachable

_ROUTING_SUFFIXES = ("nitro", "floor", "exacto", "online")
_PRICE_KEYS = {
    "input": "prompt",
    "output": "completion",
    "cached_input": "input_cache_read",
    "cache_write": "input_cache_write",
}
_TABLE_KEYS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}
_LISTS = {
    "anthropic": "/v1/models?limit=1000",
    "google": "/v1beta/models?pageSize=1000",
    "ollama": "/api/tags",
}
# These say nothing without a key, and OpenClaw has a catalog of its own for them.
MAKERS: tuple[ProviderName, ...] = ("anthropic", "openai", "google")
_OLLAMA_PORT = 11434
_OLLAMA_CONTEXT = 32_768
"""The most that OpenClaw asks a local Ollama for, unless it is told otherwise."""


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
    is_in_table: bool = False
    """Whether the table of prices has it. OpenClaw may not know a model that is newer than that."""
    listing: dict[str, Any] | None = None
    """OpenRouter's whole entry, which OpenClaw's own provider reads."""
    hides_context: bool = False
    """Whether the server cuts a prompt silently, at a size that it does not tell."""

    def supports(self, parameter: str) -> bool | None:
        return None if self.parameters is None else parameter in self.parameters


def look_up(endpoint: Endpoint) -> CatalogEntry:
    _check_proxy()
    entries = _entries(endpoint)
    speaks_openrouter = endpoint.is_at_openrouter or any(
        "supported_parameters" in entry for entry in entries.values()
    )
    model = endpoint.model
    # OpenClaw's spelling has a prefix, but openrouter/auto is a real id.
    if speaks_openrouter and model.count("/") > 1:
        model = model.removeprefix("openrouter/")
    elif endpoint.provider not in ("openrouter", "compatible"):
        model = model.removeprefix(f"{endpoint.provider}/")
    listed = _find(endpoint, model, entries, speaks_openrouter) if entries else {}
    entry = _read_entry(listed, model, speaks_openrouter)
    is_at_ollamas_port = urlsplit(endpoint.base_url).port == _OLLAMA_PORT
    is_ollama = is_at_ollamas_port or listed.get("owned_by") == "library"
    if endpoint.provider == "openrouter" and listed:
        entry.listing = {**listed, "id": model}
    elif endpoint.provider == "ollama" or (is_ollama and endpoint.provider == "compatible"):
        _ask_ollama(endpoint, entry)
    is_lacking = not entry.prices or endpoint.provider in MAKERS
    if is_lacking and (known := _in_table(endpoint.provider, endpoint.base_url, model)):
        entry.prices, entry.is_in_table = entry.prices or known[0], True
        entry.context_window = entry.context_window or known[1]
    return entry


def prices_of(endpoint: Endpoint, model: str) -> Prices | None:
    """Of another model at the same provider, such as one that OpenClaw makes a side call to."""
    if endpoint.provider == "ollama":
        return _ollama_prices(endpoint, model)
    known = _in_table(endpoint.provider, endpoint.base_url, model)
    return known[0] if known else None


def check_key(endpoint: Endpoint, entry: CatalogEntry) -> None:
    """OpenRouter's catalog is open to all, so it does not show whether a key is good."""
    endpoint.read_key()
    status = _get(endpoint, "/key") if entry.speaks_openrouter else None
    remaining = status.get("limit_remaining") if isinstance(status, dict) else None
    if isinstance(remaining, int | float) and remaining <= 0:
        raise InputError(endpoint.explain_refusal("its spending limit is used up"))


def _check_proxy() -> None:
    try:
        http_client()
    except (ValueError, httpx2.InvalidURL) as error:
        raise InputError(
            f"The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used: {error}. "
            "Write it as http://, https://, socks5:// or socks5h://."
        ) from None


def _entries(endpoint: Endpoint) -> dict[str, dict[str, Any]]:
    # Azure lists its base models, while a request names a deployment.
    if not endpoint.catalog or endpoint.is_at_azure:
        return {}
    if endpoint.provider in MAKERS and not _headers(endpoint):
        return {}
    listed = _get(endpoint, _LISTS.get(endpoint.provider, "/models"))
    listed = listed.get("models") if isinstance(listed, dict) else listed
    entries = [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []
    return {str(name): entry for entry in entries if (name := entry.get("id") or entry.get("name"))}


def _find(
    endpoint: Endpoint, model: str, entries: dict[str, dict[str, Any]], speaks_openrouter: bool
) -> dict[str, Any]:
    plain = ":".join(part for part in model.split(":") if part not in _ROUTING_SUFFIXES)
    for name in (model, plain, f"{model}:latest", f"models/{model}"):
        if name in entries:
            return entries[name]
    # Anthropic lists a model by its date, and takes the name without it as the latest.
    if dated := [name for name in entries if re.fullmatch(rf"{re.escape(model)}-\d{{8}}", name)]:
        return {"canonical_slug": max(dated), **entries[max(dated)]}
    if speaks_openrouter and isinstance(entry := _get(endpoint, f"/model/{model}"), dict):
        return entry
    names = [name.removeprefix("models/") for name in entries]
    by_slug = [known for known in names if known.rpartition("/")[2] == model]
    hint = suggestion(by_slug[0] if by_slug else model, names, most=1 if by_slug else 3)
    hint = hint or f" It has {', '.join(map(repr, names[:5]))}, among others."
    raise InputError(
        f"{endpoint.base_url} has no model {model!r}.{hint} "
        "If its list is incomplete, set `catalog: false` in a contestants file."
    )


def _ask_ollama(endpoint: Endpoint, entry: CatalogEntry) -> None:
    """Its own API is told a context size with each request. Its compatible one cannot be."""
    root = endpoint.base_url.removesuffix("/v1")
    ollama = endpoint.model_copy(update={"base_url": root})
    shown = _get(ollama, "/api/show", {"model": entry.model}) if endpoint.catalog else None
    in_modelfile = re.search(r"^num_ctx\s+(\d+)", _at(shown, "parameters", kind=str) or "", re.M)
    if endpoint.provider == "compatible":
        entry.context_window = int(in_modelfile[1]) if in_modelfile else entry.context_window
        entry.hides_context = bool(_at(shown, "model_info", kind=dict)) and not in_modelfile
        return
    entry.prices = _ollama_prices(endpoint, entry.model)
    family = _at(shown, "model_info", "general.architecture", kind=str)
    most = _at(shown, "model_info", f"{family}.context_length") or _OLLAMA_CONTEXT
    entry.context_window = min(most, _OLLAMA_CONTEXT) if entry.prices else most
    if can := _at(shown, "capabilities", kind=list):
        names = {"tools": "tools", "thinking": "reasoning", "completion": "structured_outputs"}
        entry.parameters = [ours for theirs, ours in names.items() if theirs in can]
        entry.images = "vision" in can


def _ollama_prices(endpoint: Endpoint, model: str) -> Prices | None:
    is_hosted = model.endswith("cloud") or urlsplit(endpoint.base_url).hostname == "ollama.com"
    return None if is_hosted else Prices(input=0, output=0)


@cache
def _in_table(provider: ProviderName, url: str, model: str) -> tuple[Prices, int | None] | None:
    """A model's prices and context size, from the copy of the table that is installed."""
    if provider == "ollama" or (provider == "compatible" and not url.startswith("https:")):
        return None
    import genai_prices  # Takes half a second.

    where: Any = (
        {"provider_api_url": url} if provider == "compatible" else {"provider_id": provider}
    )
    try:
        found = genai_prices.calc_price(genai_prices.Usage(), model, **where)
    except LookupError:
        return None
    rates = {ours: getattr(found.model_price, theirs) for ours, theirs in _TABLE_KEYS.items()}
    if rates["input"] is None or rates["output"] is None:
        return None

    def from_size(tokens: int) -> dict[str, Any]:
        def price(rate: Any) -> Any:
            reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= tokens]
            return reached[-1] if reached else getattr(rate, "base", rate)

        return {name: price(rate) for name, rate in rates.items()}

    above = {tier.start: from_size(tier.start) for tier in getattr(rates["input"], "tiers", ())}
    return Prices.model_validate({**from_size(0), "above": above}), found.model.context_window


def _get(endpoint: Endpoint, path: str, body: Any = None) -> Any:
    """The answer's `data`, or None when the endpoint has no such page. A body makes it a POST."""
    retrying = Retrying(
        retry=retry_if_exception(lambda error: getattr(error, "kind", None) == "transient"),
        stop=stop_after_attempt(3),
        wait=wait_exponential(0.5),
        reraise=True,
    )
    try:
        answer = retrying(_get_once, endpoint, path, body)
    except ProviderFault as fault:
        if fault.kind == "key":
            endpoint.read_key()
            raise InputError(endpoint.explain_refusal(str(fault))) from None
        if fault.kind == "transient":
            raise InputError(
                f"{endpoint.url_for(path)} does not answer: {fault}. Check the address, or set "
                "`catalog: false` in a contestants file to go on without asking."
            ) from None
        return None
    return answer.get("data", answer) if isinstance(answer, dict) else answer


def _headers(endpoint: Endpoint) -> dict[str, str]:
    with suppress(InputError):  # A missing key is reported by check_key.
        is_at_anthropic = urlsplit(endpoint.base_url).hostname == PROVIDERS["anthropic"].host
        if (key := endpoint.read_key()) and (endpoint.provider == "anthropic" or is_at_anthropic):
            return {"x-api-key": key, "anthropic-version": "2023-06-01"}
        return endpoint.auth_headers()
    return {}


def _get_once(endpoint: Endpoint, path: str, body: Any) -> Any:
    method, url = "POST" if body else "GET", endpoint.url_for(path)
    try:
        response = httpx2.request(method, url, json=body, headers=_headers(endpoint), timeout=30)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise unreachable(error) from None
    if response.status_code not in (200, 501):
        raise from_response(response.status_code, response.content, response.headers)
    with suppress(ValueError):
        return parse_json(response.content)
    return None


def _at(value: Any, *keys: str, kind: type = int) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, kind) else None


def _read_entry(entry: dict[str, Any], model: str, speaks_openrouter: bool) -> CatalogEntry:
    at = partial(_at, entry)
    modalities = at("architecture", "input_modalities", kind=list)
    parameters = at("supported_parameters", kind=list)
    return CatalogEntry(
        model=model,
        speaks_openrouter=speaks_openrouter,
        canonical=at("canonical_slug", kind=str),
        context_window=at("context_length")
        or at("max_model_len")
        or at("context_window")
        or at("meta", "n_ctx")
        or at("max_context_length")
        or at("max_input_tokens")
        or at("inputTokenLimit"),
        max_tokens=at("top_provider", "max_completion_tokens")
        or at("max_completion_tokens")
        or at("outputTokenLimit")
        or (at("max_input_tokens") and at("max_tokens")),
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
