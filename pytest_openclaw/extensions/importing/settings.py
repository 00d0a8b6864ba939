"""Choosing the settings of an openclaw.json that one imported agent keeps."""

import ipaddress
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import block
from pytest_openclaw.extensions.importing.installation import (
    VARIABLE,
    Installation,
    merged,
    read_config,
    texts,
)
from pytest_openclaw.extensions.importing.report import (
    AGENT_DEFAULTS,
    AGENT_SECTIONS,
    APPROVALS,
    CHANNEL_PLUGINS,
    CHANNELS,
    KEPT_SECTIONS,
    LIVE,
    MACHINE,
    NO_PART,
    PLUGINS,
    SECRETS,
    SETTINGS,
    ImportReport,
    reason_for,
)
from pytest_openclaw.extensions.importing.secrets import (
    SHORT_SECRET,
    SecretFinder,
    is_secret,
    leaves,
    names_a_secret,
    secrets_in_arguments,
)
from pytest_openclaw.openclaw.versions import retired_settings

KeyPath = tuple[str, ...]

_LEFT_OUT: Any = object()
_PATH = re.compile(
    r"""(?:^|(?<=[\s=:,;"'(<>|@\[])|(?<=^-\w))"""
    r"""(?:(?P<root>/(?!/)[^\s/:,;"']*)(?P<more>/)?|~\w*(?:/|$)|[A-Za-z]:\\)"""
    r"|:///|\bfile:/|(?<![^\s/=])\.\.(?:/|$)|\$\{?(?:HOME|XDG_\w+|\w+_(?:DIR|PATH|FILE|ROOT|HOME))\b"
)
_SYSTEM_PATH = re.compile(r"(?<![\w/])(?:/dev/null|(?:/usr)?/bin/[\w.-]+)(?![\w/.-])")
_RUNTIME = re.compile(r"[/~$]\S*/(node|npx|bunx?|deno|uvx?|python3?|bash|sh)")
_REMOTE_SHELLS = ("docker", "podman", "ssh", "kubectl")
_HOST = re.compile(r"://(?:[^/\s@]{0,200}@)?(\[[\w:.]+\]|[\w.-]+)|\b(localhost|127\.0\.0\.1)\b")
_PRIVATE_DOMAINS = (".localhost", ".local", ".lan", ".home", ".home.arpa", ".internal", ".ts.net")
_HOST_VARIABLES = re.compile(r"OPENCLAW_.*|PATH|HOME|TMPDIR|NODE_.*|(HTTPS?|ALL|NO)_PROXY", re.I)
_NEED_APPROVALS = ("always", "on-miss", "allowlist", "ask", "auto")
_PLUGIN_FOLDERS = ("extensions/*", "npm/node_modules/*", "npm/projects/*/node_modules/*")


class SettingsFilter:
    """Makes one agent's config, without secrets or settings that lead out of a trial."""

    def __init__(
        self,
        installation: Installation,
        agent: str,
        version: str,
        finder: SecretFinder,
        report: ImportReport,
    ) -> None:
        self.variables: dict[str, None] = {}
        """The environment variables that the config reads, and does not set."""
        self._installation, self._agent = installation, agent
        self._finder, self._report = finder, report
        self._workspace = _spellings_of_workspace(installation, agent)
        self._retired = dict.fromkeys(retired_settings(version), f"not in OpenClaw {version}")
        channels = [*CHANNEL_PLUGINS.split(), *block(installation.config, "channels")]
        self._plugins = dict.fromkeys(_installed_plugins(installation), PLUGINS)
        self._plugins |= dict.fromkeys(channels, CHANNELS)

    def config(self) -> dict[str, Any]:
        kept = self._filter(self._as_only_agent(), ())
        return {} if kept is _LEFT_OUT else dict(kept)

    def _as_only_agent(self) -> dict[str, Any]:
        """The config with this agent's own settings made the defaults."""
        shared = self._installation.config
        defaults = {
            k: v for k, v in block(shared, "agents").items() if k not in ("entries", "list")
        }
        config = shared | {"agents": defaults}
        loose = {k: v for k, v in block(shared, "env").items() if not isinstance(v, str)}
        config["env"] = loose | {"vars": self._installation.variables}
        for key, value in self._installation.agents[self._agent].items():
            is_default = key in AGENT_DEFAULTS.split()
            keys = ("agents", "defaults", key) if is_default else AGENT_SECTIONS.get(key)
            if keys:
                for outer in reversed(keys):
                    value = {outer: value}
                config = merged(config, value, joins_lists=False)
            elif key not in ("id", "default", "workspace", "description"):
                why = reason_for(f"agents.defaults.{key}", SETTINGS) or NO_PART
                self._report.leave_out(f"{key} of the agent {self._agent}", why)
        config["tools"] = self._combined_tool_policy(block(config, "tools"))
        return config

    def _combined_tool_policy(self, tools: Mapping[str, Any]) -> dict[str, Any]:
        """OpenClaw applies the shared policy for tools and then the agent's."""
        shared, own = self._installation.config, self._installation.agents[self._agent]
        tools = dict(tools)
        if denied := [*texts(shared, "tools", "deny"), *texts(own, "tools", "deny")]:
            tools["deny"] = list(dict.fromkeys(denied))
        if texts(shared, "tools", "allow") and texts(own, "tools", "allow"):
            self._report.notes.append(
                "tools.allow is the agent's own list. The shared one narrowed it too: check it."
            )
        if texts(tools, "allow") and (more := texts(tools, "alsoAllow")):  # Refused side by side.
            del tools["alsoAllow"]
            self._report.leave_out(f"tools.alsoAllow ({', '.join(more)})", "tools.allow is set")
        return tools

    def _filter(self, value: Any, keys: KeyPath) -> Any:
        name = ".".join(keys)
        if keys and (why := self._why_left_out(value, keys)):
            self._report.leave_out(name, why)
            return _LEFT_OUT
        if isinstance(value, dict):
            if not value and len(keys) > 2:  # Such as an entry that is switched on by being there.
                return value
            kept = {key: self._filter(item, (*keys, key)) for key, item in value.items()}
            return {key: item for key, item in kept.items() if item is not _LEFT_OUT} or _LEFT_OUT
        if keys == ("plugins", "allow") and isinstance(value, list):
            # An empty list would allow every plugin.
            value = [item for item in value if str(item) not in self._plugins] or value
        return self._portable(value, keys[-1])

    def _why_left_out(self, value: Any, keys: KeyPath) -> str | None:
        name = ".".join(keys)
        if why := reason_for(name, SETTINGS) or self._retired.get(name):
            return why
        match keys:
            case [section] if section not in KEPT_SECTIONS.split():
                return NO_PART
            case ["hooks", key] if key != "internal":
                return CHANNELS
            case [*_, "env", key] | ["env", "vars", key] if _HOST_VARIABLES.fullmatch(key):
                return MACHINE
            case ["plugins", "entries", key] if key in self._plugins:
                return self._plugins[key]
            case ["plugins", "slots", _] if str(value) in self._plugins:
                return PLUGINS
            case ["mcp", "servers", _]:
                return self._why_server_left_out(block(value))
            case ["tools", "exec", "ask" | "security" | "mode"] if value in _NEED_APPROVALS:
                return APPROVALS
            case ["hooks", "internal", "enabled"] if value and self._loses_every_hook():
                return "it would turn on every hook, now that those it named are left out"
            case [*_, "headers", _]:
                return SECRETS
        if isinstance(value, dict):
            return SECRETS if _is_secret_reference(value) else None
        is_number = type(value) is int and SHORT_SECRET.search(keys[-1])
        if is_number or self._holds_secret(value, keys[-1]):
            return SECRETS
        return LIVE if self._is_live(value, keys[-1]) else None

    def _why_server_left_out(self, server: Mapping[str, Any]) -> str | None:
        # Without one of these it could not start at all.
        needed = {key: server.get(key) for key in ("command", "args", "url")}
        if secrets_in_arguments(server) or self._holds_secret(needed, ""):
            return SECRETS
        # It goes whole: with only the path left out, it would use a default that may be as real.
        env = {k: v for k, v in block(server, "env").items() if not _HOST_VARIABLES.fullmatch(k)}
        is_remote = str(server.get("command")).rpartition("/")[2] in _REMOTE_SHELLS
        return LIVE if is_remote or self._is_live({**server, "env": env}, "") else None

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
        text = self._workspace.sub("{{workspace}}", self._filled_in(text))
        runtime = key == "command" and _RUNTIME.fullmatch(text)
        return runtime[1] if runtime else text

    def _loses_every_hook(self) -> bool:
        entries = block(self._installation.config, "hooks", "internal", "entries")
        named = [name for name in entries if block(entries, name).get("enabled") is not False]
        places = [f"hooks.internal.entries.{name}" for name in named]
        return bool(named) and all(reason_for(keys, SETTINGS) for keys in places)

    def _holds_secret(self, value: Any, key: str) -> bool:
        for name, written in leaves(value, key):
            text = self._workspace.sub("", self._filled_in(written))
            if any(map(names_a_secret, VARIABLE.findall(written))):
                return True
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


def _spellings_of_workspace(installation: Installation, agent: str) -> re.Pattern[str]:
    """Its path here, from the owner's home, and on the machine that a backup was made on."""
    folder = installation.workspace(agent)
    paths = {folder, folder.resolve(), installation.named_workspace(agent)}
    spellings = [re.escape(str(path)) for path in sorted(paths, reverse=True)]
    home = r"(?:~|\$HOME|\$\{HOME\})"
    if folder.is_relative_to(installation.home):
        spellings.append(home + re.escape(str(folder).removeprefix(str(installation.home))))
    if folder.is_relative_to(installation.state):
        inner = re.escape(str(folder).removeprefix(str(installation.state)))
        spellings.append(rf"(?:{home}|(?:/[\w.@-]+){{1,8}})/\.openclaw{inner}")
    return re.compile(rf"""(?<![\w/.~}}-])(?:{"|".join(spellings)})(?=[/:,;"']|$)""")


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
        host = (found[1] or found[2]).strip("[]").lower()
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


def _installed_plugins(installation: Installation) -> Collection[str]:
    """The ids of the plugins that do not come with OpenClaw."""
    state, config = installation.state, installation.config
    folders = [
        path for one in _PLUGIN_FOLDERS for end in ("", "/*") for path in state.glob(one + end)
    ]
    folders += map(installation.locate, texts(config, "plugins", "load", "paths"))
    found = set(block(config, "plugins", "installs"))
    for folder in folders:
        with suppress(InputError):
            found.add(str(read_config(folder / "openclaw.plugin.json", set()).get("id")))
    return found
