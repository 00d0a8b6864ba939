"""The openclaw.json of a trial."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from pytest_openclaw.core.text import block, map_strings
from pytest_openclaw.core.trajectory import MAIN_AGENT
from pytest_openclaw.network.endpoint import PROVIDERS, ProviderName, is_claude
from pytest_openclaw.openclaw.roster import Roster, roster_mistakes
from pytest_openclaw.sandbox.install import Release, release_of
from pytest_openclaw.sandbox.sandbox import QUIET_BROWSER

_COMPATIBLE_NAME = "relay"
_EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]
# Limits are kept by the relay, so OpenClaw's own must never be reached first.
_NEVER_SECONDS = 86_400

_RESERVED = {
    ("models",): "the model comes from --model",
    ("agents", "defaults", "model"): "the model comes from --model",
    ("agents", "defaults", "thinkingDefault"): "use --openclaw-thinking",
    ("agents", "defaults", "workspace"): "the workspace is the trial's own",
    ("proxy",): "the proxy is the trial's own, and it uses the one in HTTPS_PROXY",
    ("gateway",): "the gateway is the trial's own",
}

Config = dict[str, Any]


@dataclass(frozen=True)
class ModelConfig:
    """What OpenClaw is told about the model behind the relay."""

    id: str
    context_window: int
    max_tokens: int | None
    """None leaves it to OpenClaw's own catalog."""
    thinking: str | None = None
    """None for a model that does not reason, or to leave it to OpenClaw's own catalog."""
    images: bool = False
    speaks_openrouter: bool = False
    provider: ProviderName = "compatible"
    overrides: tuple[str, ...] | None = None
    """The keys of its entry that OpenClaw is given. None is all, for a model new to it."""
    listings: tuple[dict[str, Any], ...] = ()
    """The entries in OpenRouter's catalog of it, and of the agent's models for images and PDFs."""

    @property
    def is_compatible(self) -> bool:
        return self.provider == "compatible"

    @property
    def ref(self) -> str:
        """As OpenClaw names it."""
        return f"{_COMPATIBLE_NAME if self.is_compatible else self.provider}/{self.id}"

    @property
    def pages(self) -> dict[str, Any]:
        """What OpenClaw reads at the provider, by path. A replay has it too."""
        return {"/api/v1/models": {"data": list(self.listings)}} if self.listings else {}


@dataclass(frozen=True)
class GatewayConfig:
    """The paths, ports and tokens of one sandbox, which make no difference to the agent."""

    version: str = ""
    """OpenClaw's, which spells some settings in its own way. Empty when it is not known."""
    root: str = ""
    workspace: str = ""
    relay_port: int = 0
    relay_token: str = ""
    gateway_port: int = 0
    gateway_token: str = ""
    browser: str | None = None
    browser_can_confine_itself: bool = False
    default_agent: str = MAIN_AGENT


def reserved_setting(agent_config: Any) -> tuple[str, str] | None:
    """The first key in an agent's config that cannot be so in a trial, and a message about it."""
    for path, reason in _RESERVED.items():
        holder = agent_config
        for key in path[:-1]:
            holder = holder.get(key) if isinstance(holder, Mapping) else None
        for key in holder if isinstance(holder, Mapping) else ():
            if key == path[-1]:
                return key, f"{'.'.join(path)} cannot be set in the config: {reason}."
    return next(roster_mistakes(agent_config), None)


def media_models(agent_config: Mapping[str, Any], provider: ProviderName) -> list[str]:
    """The ids of the provider's models that an agent has chosen for images and PDFs."""
    defaults = block(agent_config, "agents", "defaults")
    chosen = [defaults.get(key) for key in ("imageModel", "pdfModel")]
    refs = [str(block(one).get("primary", one)) for one in chosen]
    return [ref.partition("/")[2] for ref in refs if ref.startswith(f"{provider}/")]


def build_config(
    model: ModelConfig, agent_config: Mapping[str, Any], gateway: GatewayConfig
) -> dict[str, Any]:
    workspace = gateway.workspace
    ours = {
        "models": {
            "catalogRefresh": {"enabled": False},
            "providers": {model.ref.partition("/")[0]: _provider_entry(model, gateway)},
        },
        "agents": {
            "defaults": {
                "model": {"primary": model.ref},
                "workspace": workspace,
                "skipBootstrap": True,
                "heartbeat": {"every": "0m"},
            }
        },
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": gateway.gateway_port,
            "auth": {"mode": "token", "token": gateway.gateway_token},
            "http": {"endpoints": {"chatCompletions": {"enabled": True}}},
        },
        "browser": {
            "enabled": True,
            "headless": True,
            "noSandbox": not gateway.browser_can_confine_itself,
            "extraArgs": list(QUIET_BROWSER),
            **({"executablePath": gateway.browser} if gateway.browser else {}),
        },
        "update": {"checkOnStart": False},
        "logging": {"file": f"{gateway.root}/state/openclaw.log"},
        # Its watchdog would end a turn that waits five minutes for the relay's retries.
        "diagnostics": {"enabled": False},
        # Both call the model on their own schedule, and the trial would be billed for it.
        "plugins": {"entries": {"memory-core": {"config": {"dreaming": {"enabled": False}}}}},
        "skills": {"workshop": {"autonomous": {"mode": "off"}}},
    }
    theirs = map_strings(dict(agent_config), lambda text: text.replace("{{workspace}}", workspace))
    ours = merged(ours, _model_settings(model))
    config = merged(for_version(ours, gateway.version), theirs)
    search = block(config, "tools", "web", "search")
    if model.provider == "openai" and search.get("provider", "auto") in ("auto", "openai"):
        # It would search at OpenAI, where no network rule holds and no check sees the call.
        config = merged(config, {"tools": {"web": {"search": {"enabled": False}}}})
    roster = Roster.of(agent_config)
    roster.write_into(config, workspace, gateway.version)
    for channel in block(config, "channels").keys() - {"defaults"} if roster.ids[1:] else ():
        # With several agents, OpenClaw gives a message that no binding matches to none of them.
        last = {"agentId": roster.default, "match": {"channel": channel, "accountId": "*"}}
        config["bindings"] = [*config.get("bindings", ()), last]
    return config


def _provider_entry(model: ModelConfig, gateway: GatewayConfig) -> Config:
    """OpenClaw's own provider is told as little as possible, so that it acts as usual."""
    provider, release = PROVIDERS[model.provider], release_of(gateway.version)
    entry: Config = {"apiKey": gateway.relay_token, "timeoutSeconds": _NEVER_SECONDS}
    if model.provider == "openai" and release >= (2026, 6):
        entry["agentRuntime"] = {"id": "openclaw"}  # Otherwise Codex, where that is installed.
    # Before June it takes a provider only whole, and does not read OpenRouter's catalog.
    is_early = release < (2026, 6)
    keys = None if is_early and model.listings else model.overrides
    if keys == () and not is_early:
        return entry
    told = _model_entry(model).items()
    row = {key: value for key, value in told if keys is None or key in ("id", "name", *keys)}
    relay = f"http://127.0.0.1:{gateway.relay_port}"
    urls = {"compatible": f"{relay}/v1", "ollama": relay, "google": f"{provider.url}/v1beta"}
    return entry | {
        "api": provider.api,
        "baseUrl": urls.get(model.provider, provider.url),
        "models": [] if keys == () else [row],
    }


def _model_settings(model: ModelConfig) -> Config:
    # Otherwise the image and PDF tools are missing, or go to a model of the provider's choice.
    has_media = model.images or not model.is_compatible
    defaults: Config = {"imageModel": {"primary": model.ref}} if has_media else {}
    if model.is_compatible:
        defaults["thinkingDefault"] = model.thinking or "off"
        return {"models": {"mode": "replace"}, "agents": {"defaults": defaults}}
    if model.thinking:
        defaults["thinkingDefault"] = model.thinking
    # This is also the list of models that a session can switch to, whatever keys the agent has.
    params = {"params": {"maxTokens": model.max_tokens}} if model.max_tokens else {}
    defaults["models"] = {model.ref: params}
    settings: Config = {"agents": {"defaults": defaults}}
    if model.provider == "anthropic":
        # As its setup writes it. From this it knows to cache prompts and prune old tool results.
        profile = {"provider": "anthropic", "mode": "api_key"}
        settings["auth"] = {"profiles": {"anthropic:default": profile}}
    return settings


def _model_entry(model: ModelConfig) -> Config:
    entry = {
        "id": model.id,
        "name": model.id,
        "contextWindow": model.context_window,
        "maxTokens": model.max_tokens,
        "reasoning": bool(model.thinking),
        "input": ["text", "image"] if model.images else ["text"],
    }
    if model.provider == "ollama":
        # Without it, Ollama cuts the prompt at a size of its own.
        return entry | {"params": {"num_ctx": model.context_window}}
    return entry | {"compat": _compat(model)} if model.is_compatible else entry


def _compat(model: ModelConfig) -> Config:
    compat: dict[str, Any] = {"supportsUsageInStreaming": True}
    if model.thinking:
        compat |= {"supportsReasoningEffort": True, "supportedReasoningEfforts": _EFFORTS}
    if model.speaks_openrouter:
        # OpenClaw does these by itself only when it sees OpenRouter's own address.
        compat |= {"thinkingFormat": "openrouter", "maxTokensField": "max_tokens"}
        if model.id.startswith("deepseek/deepseek-v4") and model.thinking not in (None, "off"):
            compat["requiresReasoningContentOnAssistantMessages"] = True
    if is_claude(model.id) or (
        model.speaks_openrouter and model.id.lstrip("~").startswith("qwen/")
    ):
        compat["cacheControlFormat"] = "anthropic"
    return compat


def merged(base: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in extra.items():
        both_nest = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_nest else value
    return result


def for_version(config: Config, version: str) -> Config:
    """Our config as an older version spells it. Each version refuses a key that it lacks."""
    config = deepcopy(config)
    [provider] = config["models"]["providers"].values()
    compat: Config = next((row.get("compat", {}) for row in provider.get("models", ())), {})
    for before, step_back in _DOWNGRADES:
        if release_of(version) < before:
            step_back(config, provider, compat)
    return config


def _as_in_june(config: Config, provider: Config, compat: Config) -> None:
    del config["models"]["catalogRefresh"]
    config["models"]["pricing"] = {"enabled": False}
    config["skills"]["workshop"]["autonomous"] = {"enabled": False}
    compat.pop("cacheControlFormat", None)


def _as_in_april(config: Config, provider: Config, compat: Config) -> None:
    del config["models"]["pricing"], config["skills"]
    defaults = config["agents"]["defaults"]
    defaults["timeoutSeconds"] = provider.pop("timeoutSeconds")
    defaults["llm"] = {"idleTimeoutSeconds": 0}
    # As it starts, this one downloads and runs another vendor's coding agent.
    config["plugins"]["entries"]["acpx"] = {"enabled": False}
    compat.pop("supportedReasoningEfforts", None)
    compat.pop("requiresReasoningContentOnAssistantMessages", None)


def _as_in_march(config: Config, provider: Config, compat: Config) -> None:
    del config["agents"]["defaults"]["llm"], config["plugins"]
    config["gateway"].pop("http", None)
    compat.pop("thinkingFormat", None)


# A version is given the spelling of the tested one of its month, or else of the last before it.
_DOWNGRADES: list[tuple[Release, Callable[[Config, Config, Config], None]]] = [
    ((2026, 9), _as_in_june),
    ((2026, 6), _as_in_april),
    ((2026, 4), _as_in_march),
]
