"""The options of pytest that run an installation's own model."""

from collections.abc import Mapping
from typing import Any, get_args

from pytest_openclaw.core.text import block
from pytest_openclaw.extensions.importing.installation import VARIABLE, Installation, items
from pytest_openclaw.extensions.importing.report import ImportReport
from pytest_openclaw.network.endpoint import PROVIDERS
from pytest_openclaw.run.settings import Thinking

_BY_API = {provider.api: name for name, provider in PROVIDERS.items()}
_LIMITS = {"contextWindow": "context-window", "maxTokens": "max-tokens"}


def model_options(installation: Installation, agents: list[str], report: ImportReport) -> list[str]:
    """For the first agent's model. Empty if it cannot be told, or cannot be reached with a key."""
    ref = _model_of(installation, agents[0])
    for agent in agents[1:]:
        if (other := _model_of(installation, agent)) != ref:
            report.notes.append(f"The agent {agent} has {other}, but a trial has one model.")
    if not ref:
        report.notes.append("The config names no model, so give OpenClaw's default with --model.")
        return []
    name, _, model = ref.partition("/")
    own = block(installation.config, "models", "providers", name)
    if (route := _route(installation, name, own, report)) is None:
        report.notes.append(
            f"Its model is {ref}, and a trial cannot use that provider's own login or protocol. "
            "Name the model at another provider, with --model and --openclaw-provider."
        )
        return []
    listed: Any = next((one for one in items(own, "models") if block(one).get("id") == model), {})
    route |= {option: listed[key] for key, option in _LIMITS.items() if key in listed}
    if "input" in listed:
        route["images"] = str("image" in items(listed, "input")).lower()
    if {"input", "output"} <= (cost := block(listed, "cost")).keys() and any(cost.values()):
        route["prices"] = f"{cost['input']},{cost['output']}"
    thinking = _setting(installation, agents[0], "thinkingDefault")
    if thinking in get_args(Thinking) and listed.get("reasoning") is not False:
        route["thinking"] = thinking
    return ["--model", model, *(f"--openclaw-{key}={value}" for key, value in route.items())]


def _route(
    installation: Installation, name: str, own: Mapping[str, Any], report: ImportReport
) -> dict[str, Any] | None:
    usual = next((one for known, one in PROVIDERS.items() if known == name and one.url), None)
    url = installation.expand_public(str(own.get("baseUrl") or "")).rstrip("/")
    if usual:
        route = {} if name == "openrouter" else {"provider": name}
        is_usual = not url or url.startswith(usual.url)
        return route if is_usual else {"provider": name, "base-url": url}
    provider = _BY_API.get(str(own.get("api", "openai-completions")))
    if not (url and provider):
        return None
    route = ({} if provider == "compatible" else {"provider": provider}) | {"base-url": url}
    if key := own.get("apiKey"):
        named = VARIABLE.fullmatch(str(key))
        is_variable = block(key).get("source") == "env"
        variable = named[1] if named else key["id"] if is_variable else "MODEL_API_KEY"
        report.notes.append(f"To run its model, export the key of {name} as {variable}.")
        route["api-key-env"] = variable
    return route


def _setting(installation: Installation, agent: str, key: str) -> Any:
    shared = block(installation.config, "agents", "defaults")
    return installation.agents[agent].get(key) or shared.get(key)


def _model_of(installation: Installation, agent: str) -> str | None:
    """As provider/id."""
    shared = block(installation.config, "agents", "defaults")
    given = (installation.agents[agent].get("model"), shared.get("model"))
    refs = (block(one).get("primary", one) for one in given)
    if not (ref := next((one for one in refs if isinstance(one, str)), None)):
        return None
    listed = block(shared, "models")
    aliased = (one for one in listed if str(block(listed, one).get("alias")).lower() == ref.lower())
    return next(aliased, ref).removesuffix("@default")
