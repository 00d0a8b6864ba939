"""Which model at which address, and the one key that may go there."""

import os
import re
from urllib.parse import urlsplit

from pydantic import SecretStr

from pytest_openclaw.client.faults import BadInput, NotSupported
from pytest_openclaw.client.profile import Profile
from pytest_openclaw.inputs.schema import Schema, Text, VariableName
from pytest_openclaw.relay.endpoint import OPENROUTER_URL, Endpoint

DEFAULT_PROVIDER, DEFAULT_MODEL = "cerebras", "gpt-oss-120b"

_HOMES = {
    "cerebras": "https://api.cerebras.ai/v1",
    "groq": "https://api.groq.com/openai/v1",
    "openai": "https://api.openai.com/v1",
    "openrouter": OPENROUTER_URL,
}


class Address(Endpoint):
    """An endpoint whose key was read when the client was made."""

    provider: str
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

    def explain_refusal(self, cause: str) -> str:
        if self.key_source:
            return f"{self.base_url} refuses the key in {self.key_source} ({cause})."
        return f"{self.base_url} wants a key ({cause}). Name its variable with api_key_env."


class Wanted(Schema):
    """The client's arguments, as given."""

    model: Text
    provider: Text | None
    base_url: str | None
    base_url_env: VariableName | None
    api_key: SecretStr | None
    api_key_env: VariableName | None

    def find(self, profile: Profile) -> Address:
        given_url = self.base_url or _read(self.base_url_env)
        provider, model = self._names(given_url)
        own_url_env, own_key_env = _variable(provider, "BASE_URL"), _variable(provider, "API_KEY")
        if not given_url and self.base_url_env not in (None, own_url_env):
            raise BadInput(f"base_url_env names {self.base_url_env}, which is not set.")
        configured = profile.provider(provider)
        configured_url = profile.filled_in(configured.get("baseUrl"))
        if configured.get("baseUrl") and not (configured_url or given_url or _read(own_url_env)):
            raise BadInput(f"The config's baseUrl for {provider} names a variable that is not set.")
        built_in = _HOMES.get(provider.lower())
        homes = [url for url in (_read(own_url_env), configured_url, built_in) if url]
        if not (url := given_url or next(iter(homes), None)):
            raise BadInput(
                f"The provider {provider} has no address. Give base_url, or set {own_url_env}. "
                "If that is only the start of the model's id, give provider too."
            )
        address = Address(
            model=model,
            provider=provider,
            base_url=url,
            is_home=_origin(url) in map(_origin, homes) if homes else not _owner_of(url),
            base_url_env=self.base_url_env or own_url_env,
            api_key_env=self.api_key_env or own_key_env,
        )
        is_configured = _origin(url) == _origin(configured_url)
        if is_configured and configured.get("api", "openai-completions") != "openai-completions":
            raise NotSupported(f"The config's api for {provider} must be openai-completions.")
        key, source = "", None
        if self.api_key:
            key, source = self.api_key.get_secret_value(), "api_key"
        elif self.api_key_env:
            _refuse_anothers_key(self.api_key_env, url)
            key, source = _read(self.api_key_env), self.api_key_env
        elif is_configured and configured.get("apiKey"):
            key, source = profile.filled_in(configured["apiKey"]), f"the apiKey of {provider}"
        elif address.is_home:
            key = _read(own_key_env)
            source = own_key_env if key or _owner_of(url) else None
        return address.replace(key=key or None, key_source=source)

    def _names(self, given_url: str) -> tuple[str, str]:
        """The provider, and the model's id there, which may have a slash of its own."""
        prefix, slash, rest = self.model.partition("/")
        implied = _owner_of(given_url) if given_url else slash and prefix
        provider = self.provider or implied or DEFAULT_PROVIDER
        # OpenRouter's ids all have a slash, as openrouter/auto does.
        is_prefixed = rest and prefix == provider and (provider != "openrouter" or "/" in rest)
        return provider, rest if is_prefixed else self.model


def _refuse_anothers_key(variable: str, url: str) -> None:
    receiver = _owner_of(url)
    for owner in _HOMES:
        if receiver not in (None, owner) and variable == _variable(owner, "API_KEY"):
            raise BadInput(
                f"{variable} is {owner}'s key, so it is not sent to {url}. "
                f'Give provider="{owner}", or leave out api_key_env.'
            )


def _variable(provider: str, what: str) -> str:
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
