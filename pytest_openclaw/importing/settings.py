"""From a whole openclaw.json to the fragment that shapes one agent."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from pytest_openclaw.errors import InputError
from pytest_openclaw.importing import rules
from pytest_openclaw.importing.config_file import block, merged, read_config, texts
from pytest_openclaw.importing.installation import VARIABLE, Installation
from pytest_openclaw.importing.report import (
    APPROVALS,
    CHANNELS,
    MACHINE,
    NO_PART,
    PLUGINS,
    SECRETS,
    Report,
)
from pytest_openclaw.importing.secrets import (
    SHORT_SECRET,
    Finder,
    is_secret,
    leaves,
    names_a_secret,
    secrets_in_arguments,
)

Place = tuple[str, ...]

_GONE: Any = object()
_HOST_PATH = re.compile(r"~/|/(Users|home|root|opt|srv|mnt|Volumes|Applications|var)/")
_HOST_VARIABLES = re.compile(r"OPENCLAW_.*|PATH|HOME|TMPDIR|NODE_.*|(HTTPS?|ALL|NO)_PROXY", re.I)
_NEED_APPROVALS = ("always", "on-miss", "allowlist", "ask", "auto")
_PLUGIN_FOLDERS = ("extensions/*", "npm/node_modules/*", "npm/projects/*/node_modules/*")


class Sieve:
    def __init__(
        self, installation: Installation, agent: str, finder: Finder, report: Report
    ) -> None:
        self.variables: dict[str, None] = {}
        """Those that the fragment reads, and does not set."""
        self._installation, self._agent = installation, agent
        self._finder, self._report = finder, report
        self._workspace = re.compile(rf"{re.escape(str(installation.workspace(agent)))}(?=/|$)")
        channels = [*rules.CHANNEL_PLUGINS.split(), *block(installation.config, "channels")]
        self._plugins = dict.fromkeys(_installed_plugins(installation), PLUGINS)
        self._plugins |= dict.fromkeys(channels, CHANNELS)

    def fragment(self) -> dict[str, Any]:
        kept = self._sift(self._as_only_agent(), ())
        return {} if kept is _GONE else dict(kept)

    def _as_only_agent(self) -> dict[str, Any]:
        """The config with this agent's own settings made the defaults."""
        shared = self._installation.config
        roster = {k: v for k, v in block(shared, "agents").items() if k not in ("entries", "list")}
        config = shared | {"agents": roster}
        loose = {k: v for k, v in block(shared, "env").items() if not isinstance(v, str)}
        config["env"] = loose | {"vars": self._installation.variables}
        for key, value in self._installation.agents[self._agent].items():
            is_default = key in rules.AGENT_DEFAULTS.split()
            place = ("agents", "defaults", key) if is_default else rules.AGENT_SECTIONS.get(key)
            if place:
                for outer in reversed(place):
                    value = {outer: value}
                config = merged(config, value, joins_lists=False)
            elif key not in ("id", "default", "workspace", "description"):
                why = rules.reason_for(f"agents.defaults.{key}", rules.SETTINGS) or NO_PART
                self._report.leave_out(f"{key} of the agent {self._agent}", why)
        config["tools"] = self._one_policy(block(config, "tools"))
        return config

    def _one_policy(self, tools: dict[str, Any]) -> dict[str, Any]:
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

    def _sift(self, value: Any, place: Place) -> Any:
        name = ".".join(place)
        if place and (why := self._why_not(value, place)):
            self._report.leave_out(name, why)
            return _GONE
        if isinstance(value, dict):
            if not value and len(place) > 2:  # Such as an entry that is switched on by being there.
                return value
            kept = {key: self._sift(item, (*place, key)) for key, item in value.items()}
            return {key: item for key, item in kept.items() if item is not _GONE} or _GONE
        if place == ("plugins", "allow") and isinstance(value, list):
            # An empty list would allow every plugin.
            value = [item for item in value if str(item) not in self._plugins] or value
        return self._portable(value, name)

    def _why_not(self, value: Any, place: Place) -> str | None:
        if why := rules.reason_for(".".join(place), rules.SETTINGS):
            return why
        match place:
            case [section] if section not in rules.KEPT_SECTIONS.split():
                return NO_PART
            case ["hooks", key] if key != "internal":
                return CHANNELS
            case ["env", "vars", name] if _HOST_VARIABLES.fullmatch(name):
                return MACHINE
            case ["plugins", "entries", name] if name in self._plugins:
                return self._plugins[name]
            case ["plugins", "slots", _] if str(value) in self._plugins:
                return PLUGINS
            case ["mcp", "servers", _]:
                # Without one of these it could not start at all.
                needed = {key: block(value).get(key) for key in ("command", "args", "url")}
                has_one = secrets_in_arguments(value) or self._holds_secret(needed, "")
                return SECRETS if has_one else None
            case ["tools", "exec", "ask" | "security" | "mode"] if value in _NEED_APPROVALS:
                return APPROVALS
            case ["hooks", "internal", "enabled"] if value and self._loses_every_hook():
                return "it would turn on every hook, now that those it named are left out"
            case [*_, "headers", _]:
                return SECRETS
        if isinstance(value, dict):
            return SECRETS if _is_reference(value) else None
        is_number = type(value) is int and SHORT_SECRET.search(place[-1])
        return SECRETS if is_number or self._holds_secret(value, place[-1]) else None

    def _loses_every_hook(self) -> bool:
        entries = block(self._installation.config, "hooks", "internal", "entries")
        named = [name for name in entries if block(entries, name).get("enabled") is not False]
        places = [f"hooks.internal.entries.{name}" for name in named]
        return bool(named) and all(rules.reason_for(place, rules.SETTINGS) for place in places)

    def _holds_secret(self, value: Any, key: str) -> bool:
        for name, written in leaves(value, key):
            text = self._workspace.sub("", self._filled_in(written))
            if any(map(names_a_secret, VARIABLE.findall(written))):
                return True
            if is_secret(name, text) or self._finder.holds_one(text.encode()):
                return True
        return False

    def _filled_in(self, text: str) -> str:
        known = self._installation.variables
        return VARIABLE.sub(lambda found: known.get(found[1], found[0]), text)

    def _portable(self, value: Any, name: str) -> Any:
        if isinstance(value, list):
            return [self._portable(item, name) for item in value]
        if isinstance(value, dict):
            return {key: self._portable(item, name) for key, item in value.items()}
        if not isinstance(value, str):
            return value
        text = self._workspace.sub("{{workspace}}", self._filled_in(value))
        self.variables |= dict.fromkeys(VARIABLE.findall(text))
        if _HOST_PATH.match(text):
            self._report.notes.append(f"{name} names {text}, which a container does not have.")
        return text


def _is_reference(value: dict[str, Any]) -> bool:
    """To a secret that is kept elsewhere."""
    return "id" in value and value.get("source") in ("env", "file", "exec", "store")


def _installed_plugins(installation: Installation) -> Collection[str]:
    """The ids of those that do not come with OpenClaw."""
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
