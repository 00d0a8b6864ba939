"""A client's settings: the model's address, the key and the installation to copy."""

import logging
import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, model_validator

from pytest_openclaw.client.errors import BadInput, NotSupported
from pytest_openclaw.core.schema import Count, Positive, Schema, Text, VariableName
from pytest_openclaw.core.text import block, quoted
from pytest_openclaw.core.usage import Prices
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.extensions.importing.agent import gather_for_client
from pytest_openclaw.extensions.importing.installation import (
    VARIABLE,
    Installation,
    agent_id,
    read_config,
    read_dotenv,
)
from pytest_openclaw.network.catalog import prices_of
from pytest_openclaw.network.endpoint import (
    OPENROUTER_URL,
    PROVIDERS,
    Endpoint,
    ProtocolName,
    ProviderName,
)
from pytest_openclaw.network.policy import NetworkSetting
from pytest_openclaw.openclaw.driver import DriverKind
from pytest_openclaw.run.settings import PINNED_VERSION, Settings
from pytest_openclaw.sandbox.kinds import find_kind

Transport = Literal["gateway", "cli", "direct"]
ThinkingLevel = Literal["off", "minimal", "low", "medium", "high", "xhigh", "adaptive", "max"]

log = logging.getLogger("pytest_openclaw")

DEFAULT_PROVIDER, DEFAULT_MODEL = "cerebras", "gpt-oss-120b"

# The OpenAI-compatible address of each. An endpoint makes its provider's own form of that.
_HOMES = {
    "anthropic": f"{PROVIDERS['anthropic'].url}/v1",
    "google": f"{PROVIDERS['google'].url}/v1beta/openai",
    "ollama": f"{PROVIDERS['ollama'].url}/v1",
    "cerebras": "https://api.cerebras.ai/v1",
    "groq": "https://api.groq.com/openai/v1",
    "openai": PROVIDERS["openai"].url,
    "openrouter": OPENROUTER_URL,
}
# Where a request has its temperature, output limit and reasoning effort.
_SAMPLING_FIELDS = {
    "chat": "temperature max_completion_tokens reasoning_effort",
    "responses": "temperature max_output_tokens reasoning.effort",
    "messages": "temperature max_tokens output_config.effort",
    "gemini": "generationConfig.temperature generationConfig.maxOutputTokens "
    "generationConfig.thinkingConfig.thinkingLevel",
    "ollama": "options.temperature options.num_predict think",
}


class Sampling(Schema):
    """The sampling parameters of a client or a message."""

    temperature: Annotated[float, Field(ge=0)] | None = None
    max_tokens: Count | None = None
    reasoning_effort: Text | None = None

    def as_params(self, protocol: ProtocolName) -> dict[str, Any]:
        params: dict[str, Any] = {}
        values = self.temperature, self.max_tokens, self.reasoning_effort
        for path, value in zip(_SAMPLING_FIELDS[protocol].split(), values, strict=True):
            if value is not None:
                *blocks, name = path.split(".")
                reduce(lambda outer, key: outer.setdefault(key, {}), blocks, params)[name] = value
        return params


class ClientSettings(Schema):
    """A client's arguments, other than the model's address."""

    transport: Transport
    thinking_level: ThinkingLevel
    timeout_s: Positive
    binary_path: Text | None
    own_tools: bool
    network: NetworkSetting
    budget: Annotated[float, Field(ge=0)] | None
    has_default_budget: bool
    prices: Prices | None
    context_window: Annotated[int, Field(ge=1024)] | None
    sampling: Sampling
    settings: Settings

    @property
    def wants_confinement(self) -> bool:
        """Whether a confined sandbox was asked for by name."""
        return bool(self.settings.sandbox) and find_kind(self.settings.sandbox).is_confined

    @property
    def limits_the_network(self) -> bool:
        return self.network not in (True, "direct")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        needs_docker = self.settings.image or self.limits_the_network
        if self.binary_path and (needs_docker or self.wants_confinement):
            raise ValueError("binary_path is a program on this machine, so Docker cannot run it.")
        if not find_kind(name := self.settings.sandbox).is_confined and needs_docker:
            raise ValueError(f'image and a limited network need Docker, and sandbox is "{name}".')
        return self


def choose_transport(driver: DriverKind, is_direct: bool) -> Transport:
    if _is_on("OPENCLAW_USE_CLI"):
        return "cli"
    return "direct" if is_direct or _is_on("OPENCLAW_DIRECT_OPENAI_COMPAT") else driver


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() in ("1", "true", "yes", "on")


@dataclass(frozen=True)
class CopiedAgent:
    """The config, variables and workspace of one agent of the user's installation."""

    config: dict[str, Any] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    workspace: Tree = field(default_factory=dict)


@dataclass(frozen=True)
class _UnstartedInstallation(Installation):
    """An installation that OpenClaw may never have run in, so it may have no workspaces."""

    empty: Path

    def workspace(self, agent: str) -> Path:
        folder = self.named_workspace(agent)
        return folder if folder.is_dir() else self.empty


@dataclass(frozen=True)
class InstallationCopy:
    """The installation in OPENCLAW_CONFIG_PATH and OPENCLAW_STATE_DIR. It is only ever read.

    OpenClaw rewrites the config and migrates the state that it is given, so it is given a copy.
    """

    state: Path | None = None
    config: dict[str, Any] = field(default_factory=dict, repr=False)
    files: frozenset[Path] = frozenset()

    @classmethod
    def from_environment(cls) -> Self:
        state, file = _path_in("OPENCLAW_STATE_DIR"), _path_in("OPENCLAW_CONFIG_PATH")
        if state and state.exists() and not state.is_dir():
            raise BadInput(f"OPENCLAW_STATE_DIR is {state}, which is not a folder.")
        if file and not file.is_file():
            raise BadInput(f"OPENCLAW_CONFIG_PATH is {file}, which is not a file.")
        file = file or (state and state / "openclaw.json")
        opened: set[Path] = set()
        config = read_config(file, opened) if file and file.is_file() else {}
        return cls(state if state and state.is_dir() else None, config, frozenset(opened))

    def provider(self, name: str) -> Mapping[str, Any]:
        return block(self.config, "models", "providers", name)

    def filled_in(self, value: Any) -> str:
        """A setting, with the variables that it names. Empty if one of them is not set."""
        if block(value).get("source") == "env":
            value = f"${{{value.get('id')}}}"
        own = Installation(Path(), self.config, self.files).variables
        known = own | (read_dotenv(self.state / ".env") if self.state else {}) | dict(os.environ)
        if not isinstance(value, str) or not all(map(known.get, VARIABLE.findall(value))):
            return ""
        return VARIABLE.sub(lambda found: known[found[1]], value)

    def choose_agent(self, wanted: str | None) -> str:
        agents = Installation(Path(), self.config, self.files).agents
        if wanted is None or (wanted == "main" and wanted not in agents):
            marked = [name for name, own in agents.items() if own.get("default")]
            return next(iter(marked or (["main"] if "main" in agents else agents)))
        if agent_id(wanted) not in agents:
            raise BadInput(
                f"There is no agent {quoted(wanted)}. The agents are: {', '.join(agents)}. "
                "Others come from the config in OPENCLAW_CONFIG_PATH."
            )
        return agent_id(wanted)

    def copy(self, agent: str, version: str = PINNED_VERSION) -> CopiedAgent:
        if not (self.state or self.config):
            return CopiedAgent()
        with tempfile.TemporaryDirectory() as state, tempfile.TemporaryDirectory() as empty:
            folder = self.state or Path(state)
            installation = _UnstartedInstallation(folder, self.config, self.files, Path(empty))
            try:
                imported = gather_for_client(installation, version, agent)
            except OSError as error:
                raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from None
        if imported.report:
            log.warning("The agent %s runs on a copy.\n%s", agent, "\n".join(imported.report))
        fields = imported.fields
        env = {name: self.filled_in(f"${{{name}}}") for name in fields.get("env", ())}
        if unset := [name for name, value in env.items() if not value]:
            raise BadInput(f"The config needs {', '.join(unset)}, which is not set.")
        return CopiedAgent(fields.get("config", {}), env, imported.workspace)


def _path_in(variable: str) -> Path | None:
    text = os.environ.get(variable, "").strip()
    return Path(text).expanduser().absolute() if text else None


class ModelAddress(Endpoint):
    """An endpoint whose key was read when the client was made."""

    provider_name: str
    base_url_env: str
    is_home: bool
    """Whether this is the provider's own address, and not just one that speaks its language."""
    key: SecretStr | None = None
    key_source: str | None = None
    """Where the key is from, or is missing. None when there need be none."""

    def read_key(self) -> str | None:
        key = self.key.get_secret_value().strip() if self.key else ""
        if self.key_source and not key:
            raise BadInput(f"{self.key_source} is not set. It takes the key for {self.base_url}.")
        if not (key.isascii() and key.isprintable()):
            raise BadInput(f"{self.key_source} holds characters that no key has. Copy it again.")
        return key or None

    def usual_prices(self) -> Prices | None:
        """Those of the built-in provider that it stands in for."""
        home = _HOMES.get(self.provider_name) if self.is_home else None
        return prices_of(Endpoint(model=self.model, base_url=home), self.model) if home else None

    def explain_refusal(self, cause: str) -> str:
        if self.key_source:
            return f"{self.base_url} refuses the key in {self.key_source} ({cause})."
        return f"{self.base_url} wants a key ({cause}). Name its variable with api_key_env."


class RequestedModel(Schema):
    """The client's arguments that say which model, at which address and with which key."""

    model: Text
    provider: Text | None
    base_url: str | None
    base_url_env: VariableName | None
    api_key: SecretStr | None
    api_key_env: VariableName | None

    def find(self, installation: InstallationCopy, transport: Transport) -> ModelAddress:
        given_url = self.base_url or _read(self.base_url_env)
        provider, model = self._names(given_url)
        own_url_env, own_key_env = _variable(provider, "BASE_URL"), _variable(provider, "API_KEY")
        if not given_url and self.base_url_env not in (None, own_url_env):
            raise BadInput(f"base_url_env names {self.base_url_env}, which is not set.")
        configured = installation.provider(provider)
        configured_url = installation.filled_in(configured.get("baseUrl"))
        if configured.get("baseUrl") and not (configured_url or given_url or _read(own_url_env)):
            raise BadInput(f"The config's baseUrl for {provider} names a variable that is not set.")
        built_in = _HOMES.get(provider.lower())
        homes = [url for url in (_read(own_url_env), configured_url, built_in) if url]
        if not (url := given_url or next(iter(homes), None)):
            raise BadInput(
                f"The provider {provider} has no address. Give base_url, or set {own_url_env}. "
                "If that is only the start of the model's id, give provider too."
            )
        is_configured = _origin(url) == _origin(configured_url)
        api = configured.get("api") if is_configured else None
        address = ModelAddress(
            model=model,
            provider=_kind_of(provider, api, transport),
            provider_name=provider,
            base_url=url,
            is_home=_origin(url) in map(_origin, homes) if homes else not _owner_of(url),
            base_url_env=self.base_url_env or own_url_env,
            api_key_env=self.api_key_env or own_key_env,
        )
        key, source = "", None
        if self.api_key:
            key, source = self.api_key.get_secret_value(), "api_key"
        elif self.api_key_env:
            _refuse_anothers_key(self.api_key_env, url)
            key, source = _read(self.api_key_env), self.api_key_env
        elif is_configured and configured.get("apiKey"):
            key, source = installation.filled_in(configured["apiKey"]), f"the apiKey of {provider}"
        elif address.is_home:
            key = _read(own_key_env)
            source = own_key_env if key or _owner_of(url) not in (None, "ollama") else None
        return address.replace(key=key or None, key_source=source)

    def _names(self, given_url: str) -> tuple[str, str]:
        """The provider, and the model's id there, which may have a slash of its own."""
        prefix, slash, rest = self.model.partition("/")
        implied = _owner_of(given_url) if given_url else slash and prefix
        provider = self.provider or implied or DEFAULT_PROVIDER
        # OpenRouter's ids all have a slash, as openrouter/auto does.
        is_prefixed = rest and prefix == provider and (provider != "openrouter" or "/" in rest)
        return provider, rest if is_prefixed else self.model


def _kind_of(name: str, api: Any, transport: Transport) -> ProviderName:
    """OpenClaw's own provider of that name, unless only Chat Completions will do."""
    own: ProviderName = next((kind for kind in PROVIDERS if kind == name.lower()), "compatible")
    if api not in (None, "openai-completions", PROVIDERS[own].api):
        raise NotSupported(f"The config's api for {name} must be openai-completions.")
    wants_chat = transport == "direct" or api == "openai-completions"
    return "compatible" if wants_chat and own != "openrouter" else own


def _refuse_anothers_key(variable: str, url: str) -> None:
    receiver = _owner_of(url)
    for owner in _HOMES:
        if receiver not in (None, owner) and variable == _variable(owner, "API_KEY"):
            raise BadInput(
                f"{variable} is {owner}'s key, so it is not sent to {url}. "
                f'Give provider="{owner}", or leave out api_key_env.'
            )


def _variable(provider: str, what: str) -> str:
    if (provider, what) == ("google", "API_KEY"):
        return Endpoint(model="any", provider="google").key_variable or ""
    return f"{re.sub('[^A-Z0-9]', '_', provider.upper())}_{what}"


def _read(variable: str | None) -> str:
    return os.environ.get(variable, "").strip() if variable else ""


def _origin(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise BadInput(f"base_url is not an address: {error}.") from None
    return parts.scheme, parts.netloc.lower()


def _owner_of(url: str) -> str | None:
    return next((name for name, home in _HOMES.items() if _origin(home) == _origin(url)), None)
