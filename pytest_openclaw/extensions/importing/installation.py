"""Reading an OpenClaw installation: its config, its agents and where their workspaces are."""

import io
import logging
import os
import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import MAX_BYTES, located, read_bytes
from pytest_openclaw.core.secrets import looks_secret
from pytest_openclaw.core.text import MAX_JSON_DEPTH, block, decode, parse_json5, quoted
from pytest_openclaw.extensions.importing.report import KEPT_SECTIONS
from pytest_openclaw.extensions.importing.state import StoredState

VARIABLE = re.compile(r"(?<!\$)\$\{([A-Z_][A-Z0-9_]*)\}")
_INSIDE = "this is inside the installation, which is only read. Run it in your project."
_STATE_FOLDER = re.compile(r"\.(openclaw(-.+)?|clawdbot)")
_MAX_SETTINGS = 10_000
_PERSONA_FILES = ("SOUL.md", "AGENTS.md", "IDENTITY.md")
_CONFIG_NAMES = ("openclaw.json", "clawdbot.json")
_INCLUDE = "$include"
_MAX_INCLUDE_DEPTH = 10
_MAX_FILES = 1000


@dataclass(frozen=True)
class Installation:
    """An OpenClaw state folder and its config, which are only ever read."""

    state: Path
    config: dict[str, Any]
    config_files: frozenset[Path]

    def __post_init__(self) -> None:
        if (
            _count_settings([self.config.get(name) for name in KEPT_SECTIONS.split()])
            > _MAX_SETTINGS
        ):
            raise InputError(
                f"The config has more than {_MAX_SETTINGS:,} settings for its agents, tools, "
                "skills and plugins, the most that is imported."
            )

    @property
    def home(self) -> Path:
        """The home folder of its owner, who may not be the one who imports it."""
        return self.state.parent if _STATE_FOLDER.fullmatch(self.state.name) else Path.home()

    @cached_property
    def agents(self) -> dict[str, Mapping[str, Any]]:
        """Each agent's own settings, by its id."""
        section = block(self.config, "agents")
        listed = section.get("list") if isinstance(section.get("list"), list) else []
        older = {agent_id(str(one["id"])): one for one in listed or [] if "id" in block(one)}
        entries = {agent_id(name): block(one) for name, one in block(section, "entries").items()}
        return entries or older or {"main": {}}

    @property
    def default_agent(self) -> str:
        """The one that gets what no binding sends elsewhere."""
        named = block(self.config, "agents", "defaults", "systemAgent").get("agentId")
        choices = (self._first_agent, named, "main", *self.agents)
        return next(str(one) for one in choices if str(one) in self.agents)

    @property
    def version(self) -> str | None:
        """Of the OpenClaw that last wrote the config."""
        written = block(self.config, "meta").get("lastTouchedVersion")
        return written if isinstance(written, str) else None

    @cached_property
    def stored(self) -> StoredState:
        return StoredState.read(self.state)

    @cached_property
    def variables(self) -> dict[str, str]:
        """The variables that the config sets. Older versions took them directly under env."""
        inline = {**block(self.config, "env"), **block(self.config, "env", "vars")}
        return {name: value for name, value in inline.items() if isinstance(value, str)}

    @cached_property
    def dotenv(self) -> dict[str, str]:
        return read_dotenv(self.state / ".env")

    def workspace(self, agent: str) -> Path:
        """The folder that the config names, or else where a copy of the installation has it."""
        named = self.named_workspace(agent)
        if os.path.isdir(named):  # noqa: PTH112 - it never raises
            return named
        # A repository holds the persona beside the config, and names the server's folder.
        roots = [self.state] if self.home == Path.home() else [self.state, self.home]
        places = [root / named.name for root in roots]
        if agent == self._first_agent:
            places += [*(root / "workspace" for root in roots[1:]), *roots]
        personas = (
            one / name
            for one in places
            if one not in self._named_workspaces
            for name in _PERSONA_FILES
        )
        return next((file.parent for file in personas if os.path.isfile(file)), named)  # noqa: PTH113

    def named_workspace(self, agent: str) -> Path:
        """The folder that OpenClaw would use, whether or not it is there."""
        if isinstance(own := self.agents[agent].get("workspace"), str):
            return self.locate(own)
        shared = block(self.config, "agents", "defaults").get("workspace")
        root = self.locate(shared) if isinstance(shared, str) else self.state / "workspace"
        if agent == self._first_agent:
            return root
        nested, beside = root / agent, self.state / f"workspace-{agent}"
        # Older versions put it beside the others, whatever the shared root.
        return nested if shared and (nested.is_dir() or not beside.is_dir()) else beside

    def check_is_outside(self, target: Path) -> None:
        """For a path that is to be written."""
        for folder in (self.state, *map(self.workspace, self.agents)):
            if target.resolve().is_relative_to(folder.resolve()):
                raise InputError(located(target.absolute(), None, _INSIDE))

    def expand(self, text: str) -> str:
        """The text with every variable filled in that has a value here."""
        known = ChainMap(self.dotenv, self.variables, os.environ)
        return VARIABLE.sub(lambda found: known.get(found[1], found[0]), text)

    def expand_public(self, text: str) -> str:
        """Likewise, but for the variables that are named as secrets."""
        return VARIABLE.sub(
            lambda found: found[0] if looks_secret(found[1], "") else self.expand(found[0]), text
        )

    def locate(self, text: str) -> Path:
        """Where a path from the config is on this machine."""
        text = self.expand(text.strip())
        if "\0" in text:
            raise InputError(f"The config names {quoted(text)}, which is not a path.")
        path = self.home / text[2:] if text[:2] in ("~", "~/") else self.state / text
        # A backup, or a container's volume, still names the place where it was made.
        marks = [number for number, part in enumerate(path.parts) if _STATE_FOLDER.fullmatch(part)]
        if marks and not path.is_relative_to(self.state):
            moved = self.state.joinpath(*path.parts[marks[0] + 1 :])
            return moved if os.path.exists(moved) else path  # noqa: PTH110 - it never raises
        return path

    @cached_property
    def _named_workspaces(self) -> set[Path]:
        return set(map(self.named_workspace, self.agents))

    @cached_property
    def _first_agent(self) -> str | None:
        """The agent that has the default workspace."""
        marked = [name for name, own in self.agents.items() if own.get("default")]
        is_older = "entries" not in block(self.config, "agents")
        return next(
            iter(marked or (self.agents if is_older or len(self.agents) == 1 else ())), None
        )


def agent_id(written: str) -> str:
    """As OpenClaw reads it, and names the agent's folders: "My Cook" is my-cook."""
    return re.sub(r"[^a-z0-9_-]+", "-", written.lower()).strip("-")[:64] or "main"


def find_installation(path: Path) -> Installation:
    """`path` is the state folder, its config file, or the home that holds it."""
    path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 - a link's name may say what it is
    places = [path / folder / name for folder in ("", ".openclaw") for name in _CONFIG_NAMES]
    if file := next((place for place in (path, *places) if place.is_file()), None):
        opened: set[Path] = set()
        return Installation(file.parent, read_config(file, opened), frozenset(opened))
    if (path / "workspace").is_dir():  # OpenClaw runs without a config, too.
        return Installation(path, {}, frozenset())
    problem = "there is no openclaw.json here" if path.exists() else "there is no such folder"
    raise InputError(located(path, None, f"{problem}. Name OpenClaw's own, such as ~/.openclaw."))


def _count_settings(data: Any) -> int:
    items = list(data.values()) if isinstance(data, dict) else data
    return sum(1 + _count_settings(item) for item in items) if isinstance(items, list) else 0


def read_dotenv(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    logging.getLogger("dotenv.main").disabled = True  # It would remark on lines, and name no file.
    values = dotenv_values(stream=io.StringIO(decode(read_bytes(path))), interpolate=False)
    return {name: value for name, value in values.items() if value}


def read_config(path: Path, opened: set[Path]) -> dict[str, Any]:
    """Reads JSON5 and follows `$include`. Every file that is read is added to `opened`."""
    config = _ConfigReader(path, opened).read(path)
    if not isinstance(config, dict):
        raise InputError(located(path, None, "this should hold keys and values."))
    return config


def merged(base: Any, extra: Any, *, joins_lists: bool) -> Any:
    if isinstance(base, dict) and isinstance(extra, dict):
        changed = {k: merged(base.get(k), v, joins_lists=joins_lists) for k, v in extra.items()}
        return base | changed
    both_list = isinstance(base, list) and isinstance(extra, list)
    return base + extra if joins_lists and both_list else extra


def items(data: Any, *keys: str) -> list[Any]:
    """The list at that place, or an empty one."""
    found = block(data, *keys[:-1]).get(keys[-1])
    return found if isinstance(found, list) else []


def texts(data: Any, *keys: str) -> list[str]:
    """The strings in the list at that place, or none."""
    return [item for item in items(data, *keys) if isinstance(item, str)]


class _ConfigReader:
    """Reads one config. A file counts against the limits each time that it is included."""

    def __init__(self, root: Path, opened: set[Path]) -> None:
        self._root, self._opened = root, opened
        self._files = self._bytes = 0

    def read(self, path: Path, including: tuple[Path, ...] = (), depth: int = 0) -> Any:
        real = Path(os.path.realpath(path))  # Unlike resolve(), it bears a loop of links.
        if real in including:
            raise InputError(located(path, None, "this file includes itself."))
        if len(including) > _MAX_INCLUDE_DEPTH:
            raise InputError(located(path, None, "includes are nested more than 10 deep."))
        self._opened.add(real)
        return self._expand(self._parse(path), path, (*including, real), depth)

    def _expand(self, node: Any, path: Path, including: tuple[Path, ...], depth: int) -> Any:
        if depth > MAX_JSON_DEPTH:
            raise InputError(located(path, None, "its settings are nested too deeply."))
        if isinstance(node, list):
            return [self._expand(item, path, including, depth + 1) for item in node]
        if not isinstance(node, dict):
            return node
        own = {key: self._expand(item, path, including, depth + 1) for key, item in node.items()}
        if _INCLUDE not in own:
            return own
        names = own.pop(_INCLUDE)
        whole: Any = {}
        for name in names if isinstance(names, list) else [names]:
            if not isinstance(name, str) or "\0" in name:
                problem = f"{_INCLUDE} takes a path, or a list of them."
                raise InputError(located(path, None, problem))
            part = self.read(path.parent / name, including, depth)
            whole = merged(whole, part, joins_lists=True)
        return merged(whole, own, joins_lists=True) if own else whole

    def _parse(self, path: Path) -> Any:
        data = read_bytes(path)
        self._files += 1
        self._bytes += len(data)
        if self._bytes > MAX_BYTES:
            problem = "larger than 1 MB with all that it includes, the most that is read."
            raise InputError(located(self._root, None, problem))
        if self._files > _MAX_FILES:
            problem = f"it includes files more than {_MAX_FILES:,} times, the most that is read."
            raise InputError(located(self._root, None, problem))
        try:
            return parse_json5(decode(data, errors="strict"))
        except UnicodeDecodeError:
            problem = "not UTF-8 text. Save the file as UTF-8."
            raise InputError(located(path, None, problem)) from None
        except ValueError as error:
            line, why = getattr(error, "lineno", None), getattr(error, "msg", error)
            raise InputError(located(path, line, f"not valid JSON5: {why}.")) from None
