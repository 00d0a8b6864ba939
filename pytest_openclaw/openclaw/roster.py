"""The agents that a config declares in `agents.entries` or `agents.list`, and their workspaces."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from pytest_openclaw.core.text import block, suggestion
from pytest_openclaw.core.trajectory import MAIN_AGENT
from pytest_openclaw.sandbox.install import release_of

_WORKSPACE = "{{workspace}}"
_ID = re.compile(r"[a-z0-9_][a-z0-9_-]{0,63}")
_RESERVED = {
    "model": "every agent runs on the model from --model",
    "thinkingDefault": "use --openclaw-thinking",
    "agentDir": "the state folder is the trial's own",
}


@dataclass(frozen=True)
class Roster:
    """A trial's agents. The default one has the workspace, and each other a folder in it."""

    entries: Mapping[str, Mapping[str, Any]]
    """Each one's own settings, by its id. Empty for a config that declares none."""
    default: str
    """The one that gets the messages which no binding or step sends elsewhere."""

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        """The config has no `roster_mistakes`."""
        entries = {str(id): entry for id, entry in _declared(config)}
        marked = [id for id, entry in entries.items() if entry.get("default")]
        named = block(config, "agents", "defaults", "systemAgent").get("agentId")
        choices = [*marked, named, MAIN_AGENT, *entries]
        return cls(entries, next((id for id in choices if id in entries), MAIN_AGENT))

    @property
    def ids(self) -> list[str]:
        """With the default one first."""
        return list(dict.fromkeys([self.default, *self.entries]))

    def folder(self, id: str) -> str:
        """An agent's workspace, as a path in the trial's. It is "" for the whole of that."""
        if written := self.entries.get(id, {}).get("workspace"):
            return posixpath.normpath(str(written)).removeprefix(_WORKSPACE).lstrip("/")
        return "" if id == self.default else id

    def unknown(self, id: str) -> str | None:
        """A message for an id that is none of them."""
        if id in self.ids:
            return None
        hint = suggestion(id, self.ids) or f" The config's agents are: {', '.join(self.ids)}."
        return f"there is no agent {id}.{hint}"

    def write_into(self, config: dict[str, Any], workspace: str, version: str) -> None:
        """Put them in a trial's openclaw.json, as this version of OpenClaw spells them."""
        if not self.entries:
            return
        entries = {
            id: {key: value for key, value in entry.items() if key not in ("id", "default")}
            | {"workspace": f"{workspace}/{self.folder(id)}".rstrip("/")}
            for id, entry in _declared(config)
        }
        section = config["agents"]
        for key in ("entries", "list", "ownership"):
            section.pop(key, None)
        if release_of(version) < (2026, 9):
            section["defaults"].pop("systemAgent", None)
            section["list"] = [
                {"id": id, "default": id == self.default, **entry} for id, entry in entries.items()
            ]
        else:
            section |= {"entries": entries, "ownership": "explicit"}
            section["defaults"].setdefault("systemAgent", {"agentId": self.default})


def roster_mistakes(config: Any) -> Iterator[tuple[Any, str]]:
    """What cannot work in a config's agents and bindings: each key or value, and a message."""
    section = block(config, "agents")
    keys = [key for key in section if key in ("entries", "list")]
    if len(keys) > 1:
        yield keys[1], "give agents.entries or agents.list, not both."
    for key in keys:
        shape, example = (Mapping, "{home: {}}") if key == "entries" else (list, "[{id: home}]")
        if not (isinstance(section[key], shape) and section[key]):
            yield key, f"agents.{key} should declare the agents, as in {example}."
            return
    seen = set()
    for id, entry in _declared(config):
        if not (isinstance(id, str) and _ID.fullmatch(id)):
            yield id or keys[0], "an agent's id is made of small letters, digits, '-' and '_'."
            return
        if id in seen or not isinstance(entry, Mapping):
            yield id, f"declare the agent {id} once, with its settings or {{}}."
            return
        seen.add(id)
        yield from _entry_mistakes(id, entry)
    bindings = config.get("bindings") if isinstance(config, Mapping) else None
    for binding in bindings if isinstance(bindings, list) else ():
        id = block(binding).get("agentId")
        if isinstance(id, str) and (problem := Roster.of(config).unknown(id)):
            yield id, f"bindings: {problem}"


def _entry_mistakes(id: str, entry: Mapping[str, Any]) -> Iterator[tuple[Any, str]]:
    for key, value in entry.items():
        if key in _RESERVED:
            yield key, f"{key} cannot be set for the agent {id}: {_RESERVED[key]}."
        if key == "workspace" and posixpath.normpath(str(value)).split("/")[0] != _WORKSPACE:
            yield (
                key,
                f"the workspace of the agent {id} must be in the trial's own. Leave it out, or "
                f'write "{_WORKSPACE}/{id}".',
            )


def _declared(config: Any) -> list[tuple[Any, Any]]:
    section = block(config, "agents")
    listed = [(block(entry).get("id"), entry) for entry in section.get("list") or ()]
    return [*block(section, "entries").items(), *listed]
