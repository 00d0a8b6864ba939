"""Choosing the settings of an openclaw.json that its copy keeps."""

import ipaddress
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_openclaw.core.secrets import MASK
from pytest_openclaw.core.text import block
from pytest_openclaw.extensions.importing.changes import KeyPath
from pytest_openclaw.extensions.importing.installation import VARIABLE, Installation
from pytest_openclaw.extensions.importing.paths import PathMap
from pytest_openclaw.extensions.importing.report import (
    CHANNEL_PLUGINS,
    CHANNELS,
    CHAT_SECTIONS,
    LIVE,
    MACHINE,
    NOT_IN_CLIENT,
    SECRETS,
    ImportReport,
    why_setting_is_left_out,
)
from pytest_openclaw.extensions.importing.secrets import (
    SHORT_SECRET,
    SecretFinder,
    holds_a_credential,
    is_secret,
    leaves,
    names_a_secret,
    secrets_in_arguments,
)
from pytest_openclaw.network.endpoint import PROVIDERS
from pytest_openclaw.network.keys import placeholder

_LEFT_OUT: Any = object()
_PATH = re.compile(
    r"""(?:^|(?<=[\s=:,;"'(<>|@\[])|(?<=^-\w))"""
    r"""(?:(?P<root>/(?!/)[^\s/:,;"']*)(?P<more>/)?|~\w*(?:/|$)|[A-Za-z]:\\)"""
    r"|:///|\bfile:/|(?<![^\s/=])\.\.(?:/|$)|\$\{?(?:HOME|XDG_\w+|\w+_(?:DIR|PATH|FILE|ROOT|HOME))\b"
)
_SYSTEM_PATH = re.compile(r"(?<![\w/])(?:/dev/null|(?:/usr)?/bin/[\w.-]+)(?![\w/.-])")
_RUNTIME = re.compile(r"[/~$]\S*/(node|npx|bunx?|deno|uvx?|python3?|bash|sh)")
_REMOTE_SHELLS = ("docker", "podman", "ssh", "kubectl")
_HOST = re.compile(
    r"://(?:[^/\s@]{0,200}@)?(\[[\w:.]+\]|[\w.-]+)|\b(localhost|\d{1,3}(?:\.\d{1,3}){3})\b"
    r"|^(\w[\w.-]*\.(?:local|lan|home\.arpa|ts\.net))(?::\d+)?$"
)
_PRIVATE_DOMAINS = (".localhost", ".local", ".lan", ".home", ".home.arpa", ".internal", ".ts.net")
_HOST_VARIABLES = re.compile(r"OPENCLAW_.*|PATH|HOME|TMPDIR|NODE_.*|(HTTPS?|ALL|NO)_PROXY", re.I)
_NEED_APPROVALS = ("always", "on-miss", "allowlist", "ask", "auto")
_PLACEHOLDER = re.compile(r"placeholder-\w+-[0-9a-f]{8}")
_PROSE = re.compile(r"(?i).*(prompt|instructions|description|theme|patterns)")
_PROVIDER_KEYS = {name for provider in PROVIDERS.values() for name in provider.key_variables}


class SettingsFilter:
    """Makes a copy's config, without secrets or settings that lead out of a trial."""

    def __init__(
        self,
        installation: Installation,
        finder: SecretFinder,
        paths: PathMap,
        report: ImportReport,
        *,
        missing_plugins: Mapping[str, str],
        rules: Sequence[Mapping[str, str]],
        can_approve: bool,
    ) -> None:
        """`missing_plugins` has the reason for each, and `rules` are more tables like SETTINGS."""
        self.variables: dict[str, None] = {}
        """The environment variables that the config reads, and does not set."""
        self.keys: dict[str, None] = {}
        """The names of the keys that have placeholders."""
        self._installation, self._finder, self._paths = installation, finder, paths
        self._report, self._rules, self._can_approve = report, rules, can_approve
        named = {*CHANNEL_PLUGINS.split(), *block(installation.config, "channels")}
        self._channels = named - {"telegram", "defaults", "modelByChannel"}
        self._plugins = {**missing_plugins, **dict.fromkeys(self._channels, CHANNELS)}

    def filtered(self, config: Mapping[str, Any]) -> dict[str, Any]:
        loose = {k: v for k, v in block(config, "env").items() if not isinstance(v, str)}
        # No value of .env is copied, but a skill that finds no key is not offered at all.
        keys = {k: v for k, v in self._installation.dotenv.items() if is_secret(k, v)}
        env = loose | {"vars": keys | self._installation.variables}
        kept = self._filter({**config, "env": env}, ())
        return {} if kept is _LEFT_OUT else dict(kept)

    def clean(self, text: str) -> str:
        """For a prompt, which is kept whatever it names."""
        return self._paths.in_prompt(self._finder.masked(text))

    def _filter(self, value: Any, keys: KeyPath) -> Any:
        # What a plugin or a skill is given can be listed by a key, a folder or an address.
        is_free = keys[:1] in (("plugins",), ("skills",)) and keys[3:4] == ("config",)
        if is_free and self._holds_secret(keys[-1], ""):
            self._report.leave_out(".".join([*keys[:-1], MASK]), SECRETS)
            return _LEFT_OUT
        if is_free and (_names_a_path(keys[-1]) or _names_a_private_host(keys[-1])):
            self._report.leave_out(".".join(keys), LIVE)
            return _LEFT_OUT
        if keys and (why := self._why_left_out(value, keys)) is not None:
            self._report.leave_out(".".join(keys), why)
            return _LEFT_OUT
        is_chat = bool(keys) and keys[0] in CHAT_SECTIONS.split() and "tts" not in keys
        if isinstance(value, dict) and not _is_secret_reference(value):
            kept = {key: self._filter(item, (*keys, key)) for key, item in value.items()}
            kept = {key: item for key, item in kept.items() if item is not _LEFT_OUT}
            # An entry may be switched on by being there.
            return kept if kept or (not value and len(keys) > 2) else _LEFT_OUT
        if is_chat and isinstance(value, list):
            numbered = (self._filter(item, (*keys, str(n))) for n, item in enumerate(value))
            return [item for item in numbered if item is not _LEFT_OUT]
        if keys == ("plugins", "allow") and isinstance(value, list):
            # An empty list would allow every plugin.
            value = [item for item in value if str(item) not in self._plugins] or value
        is_prose = _PROSE.fullmatch(keys[-1]) or (is_chat and not holds_a_credential(keys[-1]))
        if is_prose and isinstance(value, str):
            text = self.clean(self._installation.expand_public(value))
            if text.count(MASK) > value.count(MASK):
                self._report.leave_out(f"in {'.'.join(keys)}, what now reads {MASK}", SECRETS)
            return VARIABLE.sub(lambda found: placeholder(found[1]), text)
        return self._setting(value, keys)

    def _setting(self, value: Any, keys: KeyPath) -> Any:
        value = self._with_placeholders(value, keys)
        is_number = type(value) is int and SHORT_SECRET.search(keys[-1])
        is_left = is_number or self._holds_secret(value, keys[-1])
        if is_left or self._is_live(value, keys[-1]):
            self._report.leave_out(".".join(keys), SECRETS if is_left else LIVE)
            return _LEFT_OUT
        for _, text in leaves(value):
            self.keys |= {one.split("-")[1]: None for one in _PLACEHOLDER.findall(text)}
        return self._portable(value, keys[-1])

    def _why_left_out(self, value: Any, keys: KeyPath) -> str | None:
        if (why := why_setting_is_left_out(keys, *self._rules)) is not None:
            return why
        if keys[0] in (*CHAT_SECTIONS.split(), "tools") and self._is_of_other_channel(value, keys):
            return CHANNELS
        match keys:
            case ["hooks", key] if key != "internal":
                return MACHINE
            case ["bindings", _] if block(value).get("type") == "acp":
                return MACHINE
            case [*_, "env", key] | ["env", "vars", key] if _HOST_VARIABLES.fullmatch(key):
                return MACHINE
            case ["env", "vars", key] if key in _PROVIDER_KEYS or self._is_a_bots(key):
                return SECRETS
            case ["plugins", "entries", key] if key in self._plugins:
                return self._plugins[key]
            case ["plugins", "slots", _] if str(value) in self._plugins:
                return self._plugins[value]
            case ["mcp", "servers", _]:
                return self._why_server_left_out(block(value), keys)
            case [*_, "tools", "exec", "ask" | "security" | "mode"] if value in _NEED_APPROVALS:
                return None if self._can_approve else NOT_IN_CLIENT
            case ["hooks", "internal", "enabled"] if value and self._loses_every_hook():
                return "it would turn on every hook, now that those it named are left out"
        return None

    def _is_of_other_channel(self, value: Any, keys: KeyPath) -> bool:
        if not keys[-1].isdigit():
            return keys[-1] in self._channels or self._is_someone_elsewhere(keys[-1])
        if not isinstance(value, str):
            return str((block(value, "match") or block(value)).get("channel")) in self._channels
        if keys[-2] == "ownerAllowFrom":
            return not re.fullmatch(r"(telegram:|tg:)?\d+|\*", value)
        # Telegram's own lists stay whole, since an empty one would fall back to another.
        return keys[0] != "channels" and self._is_someone_elsewhere(value)

    def _is_someone_elsewhere(self, name: str) -> bool:
        channel, colon, _ = name.removeprefix("channel:").partition(":")
        return bool(re.fullmatch(r"(e164:)?\+\d+", name) or (colon and channel in self._channels))

    def _is_a_bots(self, variable: str) -> bool:
        return variable.partition("_")[0].lower() in {"telegram", *self._channels}

    def _why_server_left_out(self, server: Mapping[str, Any], keys: KeyPath) -> str | None:
        # Without one of these it could not start at all.
        needed = {
            key: self._with_placeholders(server.get(key), (*keys, key))
            for key in ("command", "args", "url")
        }
        if self._holds_secret(needed, ""):
            return SECRETS
        # It goes whole: with only the path left out, it would use a default that may be as real.
        env = {k: v for k, v in block(server, "env").items() if not _HOST_VARIABLES.fullmatch(k)}
        is_remote = str(server.get("command")).rpartition("/")[2] in _REMOTE_SHELLS
        return LIVE if is_remote or self._is_live({**server, "env": env}, "") else None

    def _with_placeholders(self, value: Any, keys: KeyPath) -> Any:
        """Each is the one that the proxy replaces, once `env` lists its name with hosts."""
        name = _variable_for(keys)
        if isinstance(value, dict) and _is_secret_reference(value):
            return placeholder(_as_variable(str(value["id"])) if value["source"] == "env" else name)
        if keys[-1] == "args" and isinstance(value, list):
            return self._arguments_with_placeholders(value, keys)
        if not isinstance(value, str):
            return value
        text = VARIABLE.sub(self._placeholder_if_secret, value)
        is_whole = holds_a_credential(keys[-1]) or keys[-2:-1] in (("env",), ("vars",))
        is_header = keys[-2:-1] == ("headers",)
        if (is_whole and self._holds_secret(text, keys[-1])) or (is_header and text == value):
            scheme = re.match(r"(Bearer|Token) |", value)
            return f"{scheme[0] if scheme else ''}{placeholder(name)}"
        return text

    def _arguments_with_placeholders(self, arguments: list[Any], keys: KeyPath) -> list[Any]:
        key, found = placeholder(_variable_for(keys)), secrets_in_arguments({"args": arguments})
        kept: list[Any] = []
        for before, word in zip(["", *arguments], arguments, strict=False):
            text = VARIABLE.sub(self._placeholder_if_secret, str(word))
            flag, equals, _ = text.partition("=")
            if text == str(word) and _is_flag_for_a_secret(str(before)):
                text = key
            elif text == str(word) and equals and _is_flag_for_a_secret(flag):
                text = f"{flag}={key}"
            for secret in found:
                text = text.replace(secret, key) if key not in text else text
            kept.append(word if text == str(word) else text)
        return kept

    def _placeholder_if_secret(self, found: re.Match[str]) -> str:
        own = self._installation.dotenv | self._installation.variables
        is_one = names_a_secret(found[1]) or is_secret(found[1], own.get(found[1], ""))
        return placeholder(found[1]) if is_one else found[0]

    def _is_live(self, value: Any, key: str) -> bool:
        """Whether a trial that runs on this machine could reach the owner's data through it."""
        # A variable that is passed on has the owner's value, even if that names the workspace.
        copied = (self._as_copied(text, name) for name, text in leaves(value, key))
        return any(
            _names_a_path(text) or _names_a_private_host(text)
            for one in copied
            for text in {one, self._installation.expand(one)}
        )

    def _as_copied(self, text: str, key: str) -> str:
        text = self._paths.in_setting(self._filled_in(text))
        runtime = key == "command" and _RUNTIME.fullmatch(text)
        return runtime[1] if runtime else text

    def _loses_every_hook(self) -> bool:
        entries = block(self._installation.config, "hooks", "internal", "entries")
        named = [name for name in entries if block(entries, name).get("enabled") is not False]
        places = [("hooks", "internal", "entries", name) for name in named]
        return bool(named) and all(map(why_setting_is_left_out, places))

    def _holds_secret(self, value: Any, key: str) -> bool:
        for name, written in leaves(value, key):
            text = self._paths.in_setting(self._filled_in(written))
            if _PLACEHOLDER.search(text):  # Its name and its option would give it away.
                name, text = (
                    "",
                    re.sub(rf"(--[\w-]+=|[?&][\w-]+=)?{_PLACEHOLDER.pattern}", "", text),
                )
            elif any(map(names_a_secret, VARIABLE.findall(written))):
                return True
            if name == "args" and _is_flag_for_a_secret(text):
                continue
            if is_secret(name, text) or self._finder.has_known_secret(text.encode()):
                return True
        return False

    def _filled_in(self, text: str) -> str:
        known = self._installation.variables
        return VARIABLE.sub(lambda found: known.get(found[1], found[0]), text)

    def _portable(self, value: Any, key: str) -> Any:
        if isinstance(value, list):
            return [self._portable(item, key) for item in value]
        if isinstance(value, dict):
            return {inner: self._portable(item, inner) for inner, item in value.items()}
        if not isinstance(value, str):
            return value
        text = self._as_copied(value, key)
        self.variables |= dict.fromkeys(VARIABLE.findall(text))
        return text


def _is_flag_for_a_secret(word: str) -> bool:
    return bool(re.fullmatch(r"--[\w-]+", word)) and names_a_secret(word[2:])


def _variable_for(keys: KeyPath) -> str:
    """A name for the key in that setting, such as WEATHER_API_KEY."""
    if keys[-2:-1] in (("env",), ("vars",)):
        return re.sub(r"\W", "_", keys[-1], flags=re.ASCII)
    whose = keys[2:3] if keys[1:2] in (("entries",), ("servers",)) else keys[-2:-1]
    return _as_variable("_".join([*whose, "key" if keys[-1] == "args" else keys[-1]]))


def _as_variable(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", text, flags=re.ASCII).upper()


def _names_a_path(text: str) -> bool:
    """Whether it names one outside the sandbox. In a sentence, a word such as /new is a command."""
    return any(
        not found["root"]
        or found["more"]
        or " " not in text
        or (found["root"] != "/" and os.path.lexists(found["root"]))
        for found in _PATH.finditer(_SYSTEM_PATH.sub("", text))
    )


def _names_a_private_host(text: str) -> bool:
    for found in _HOST.finditer(text):
        host = (found[1] or found[2] or found[3]).strip("[]").lower()
        try:
            is_private = not ipaddress.ip_address(host).is_global
        except ValueError:
            is_private = "." not in host or host.endswith(_PRIVATE_DOMAINS)
        if is_private:
            return True
    return False


def _is_secret_reference(value: dict[str, Any]) -> bool:
    """Whether it refers to a secret that is kept elsewhere."""
    return "id" in value and value.get("source") in ("env", "file", "exec", "store")
