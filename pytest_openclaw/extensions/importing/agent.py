"""Copying an installation, in memory, as one agent's folder."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, Self

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import front_matter, located
from pytest_openclaw.core.text import block, first_few, parse_json5
from pytest_openclaw.core.workspace import Entry, Tree, below
from pytest_openclaw.extensions.importing import automation
from pytest_openclaw.extensions.importing.addons import (
    installed_plugins,
    outside_hooks,
    outside_skills,
)
from pytest_openclaw.extensions.importing.changes import ABSENT, ValueChange, value_at
from pytest_openclaw.extensions.importing.chats import named_chats, with_one_bot
from pytest_openclaw.extensions.importing.doctor import Migration
from pytest_openclaw.extensions.importing.files import FileCollector
from pytest_openclaw.extensions.importing.installation import (
    Installation,
    agent_id,
    items,
    texts,
)
from pytest_openclaw.extensions.importing.models import model_options
from pytest_openclaw.extensions.importing.paths import WORKSPACE, PathMap
from pytest_openclaw.extensions.importing.report import (
    AMONG_AGENTS,
    CLIENT_SETTINGS,
    HISTORY,
    NO_PART,
    NOT_IN_CLIENT,
    OTHER_AGENTS,
    SECRETS,
    STATE,
    ImportReport,
    reason_for,
)
from pytest_openclaw.extensions.importing.secrets import SecretFinder
from pytest_openclaw.extensions.importing.settings import SettingsFilter
from pytest_openclaw.openclaw.loading import enabled_servers
from pytest_openclaw.openclaw.roster import Roster
from pytest_openclaw.openclaw.versions import retired_settings
from pytest_openclaw.sandbox.packages import skill_files

_JOBS_FILE = "jobs.json"
_SHARED_HOOKS = ".openclaw/hooks"
_DOWNLOADERS = ("npx", "bunx", "pnpx", "uvx", "pipx")


@dataclass(frozen=True)
class ImportedAgent:
    """An installation's copy in memory, with the lines that say what was left out."""

    name: str
    """The id of its default agent."""
    fields: dict[str, Any]
    """Of its agent.yaml."""
    files: Tree
    """The rest of its folder."""
    workspaces: list[str]
    """Each agent's, as a path in that folder."""
    written_by: str | None
    version: str
    model_options: list[str]
    plugin_ids: list[str]
    report: list[str]

    @property
    def config(self) -> dict[str, Any]:
        return dict(self.fields.get("config", {}))

    @property
    def workspace(self) -> Tree:
        inner = {
            path.partition("/")[2]: one for path, one in below(self.files, "workspace").items()
        }
        return {path: entry for path, entry in inner.items() if path}

    def migrated(self, migration: Migration) -> Self:
        lines = [f"  {line}" for line in migration.changes]
        return self._with(migration.config, "Migrated by OpenClaw's doctor:", lines)

    def without_retired(self) -> Self:
        """Less the settings that its version has dropped, which `doctor` may have migrated."""
        config, lines = deepcopy(self.config), []
        for name in retired_settings(self.version):
            own = name.removeprefix("agents.defaults.")
            entries = (f"agents.entries.{id}.{own}" for id in block(config, "agents", "entries"))
            for keys in (tuple(one.split(".")) for one in (name, *entries)):
                if (old := value_at(config, keys)) is not ABSENT:
                    ValueChange(keys, old, ABSENT).apply(config)
                    lines.append(f"  {'.'.join(keys)}")
        return self._with(config, f"Left out (not in OpenClaw {self.version}):", lines)

    def _with(self, config: dict[str, Any], heading: str, lines: list[str]) -> Self:
        fields, report = self.fields | {"config": config}, [*self.report, heading, *lines]
        return replace(self, fields=fields, report=report) if lines else self


def gather(installation: Installation, version: str, *, only: str | None = None) -> ImportedAgent:
    """Copies all its agents, or `only` one, for that version. Its settings are not migrated."""
    return _Import(installation, version, only, is_whole=True).run()


def gather_for_client(installation: Installation, version: str, agent: str) -> ImportedAgent:
    """A client's agent is `main`, and has no chats, jobs, plugins or anyone to approve."""
    return _Import(installation, version, agent, is_whole=False).run().without_retired()


class _Import:
    """The steps of one import, and what they share."""

    def __init__(
        self, installation: Installation, version: str, only: str | None, *, is_whole: bool
    ) -> None:
        self._installation, self._version, self._is_whole = installation, version, is_whole
        self._report, self._finder = ImportReport(), SecretFinder(installation)
        self._agents = self._choose_agents(only)
        self._paths = PathMap(installation, self._agents)
        self._plugins = installed_plugins(installation, self._report)
        reasons = {id: one.why_left_out for id, one in self._plugins.items()}
        self._missing = {
            id: why or NOT_IN_CLIENT for id, why in reasons.items() if why or not is_whole
        }
        self._settings = SettingsFilter(
            installation,
            self._finder,
            self._paths,
            self._report,
            missing_plugins=self._missing,
            rules=[AMONG_AGENTS if only else {}, {} if is_whole else CLIENT_SETTINGS],
            can_approve=is_whole,
        )
        self._collector = FileCollector(self._skipped(), self._finder, self._paths, self._report)

    def run(self) -> ImportedAgent:
        installation, agents, report = self._installation, self._agents, self._report
        workspaces = self._add_workspaces()
        hook_folders, plugins = self._add_hooks(), list(self._add_plugins())
        files = dict(self._collector.read())
        files |= dict(_without_builds(files))
        config = self._config(hook_folders)
        fields: dict[str, Any] = {"description": f"Imported from {', '.join(agents)}."}
        options = []
        if self._is_whole:
            self._turn_off_online_servers(config)
            fields |= {"network": False, "plugins": plugins, **self._automation(config, files)}
            options = model_options(installation, agents, report)
        fields |= {"env": list(self._settings.variables), "config": config}
        self._add_notes(files, config)
        return ImportedAgent(
            name=agents[0],
            fields={key: value for key, value in fields.items() if value or value is False},
            files=files,
            workspaces=workspaces,
            written_by=installation.version,
            version=self._version,
            model_options=[self._finder.masked(one) for one in options],
            plugin_ids=list(self._plugins),
            report=[self._finder.masked(line) for line in report.lines()],
        )

    def _choose_agents(self, only: str | None) -> list[str]:
        """With the default one first."""
        installation = self._installation
        agents = (
            [only] if only else [*dict.fromkeys([installation.default_agent, *installation.agents])]
        )
        folders = {agent: installation.workspace(agent) for agent in agents}
        if not any(folder.is_dir() for folder in folders.values()):
            problem = f"the workspace of the agent {agents[0]} is not there."
            raise InputError(located(folders[agents[0]], None, problem))
        for agent, folder in folders.items():
            if not folder.is_dir():  # OpenClaw makes it when the agent first runs.
                self._report.notes.append(f"The agent {agent} has no files: {folder} is not there.")
            elif folder != (named := installation.named_workspace(agent)):
                self._report.notes.append(
                    f"{named} is not there, so the workspace is taken from {folder}."
                )
        return agents

    def _skipped(self) -> dict[Path, str]:
        installation, state = self._installation, self._installation.state.resolve()
        in_state = {path: reason_for(path.name, STATE) for path in state.iterdir()}
        return {
            **{installation.workspace(one).resolve(): OTHER_AGENTS for one in installation.agents},
            **{installation.workspace(one).resolve(): "" for one in self._agents},
            # A workspace may hold the state folder, or be it.
            **{path: why for path, why in in_state.items() if why is not None},
            **dict.fromkeys(installation.config_files, SECRETS),
            state: HISTORY,
        }

    def _add_workspaces(self) -> list[str]:
        collector, places = self._collector, dict[str, str]()
        for agent in self._agents:
            places.setdefault(self._paths.folders[agent], agent)
        for inner, agent in places.items():
            place, folder = f"workspace/{inner}".rstrip("/"), self._installation.workspace(agent)
            skills = list(outside_skills(self._installation, agent, self._report))
            collector.skip(skill for skill in skills if skill.is_symlink())
            collector.add(folder, place)
            for skill in skills:
                first = f"{place}/skills/{skill.name}"
                names = (first if number == 1 else f"{first}-{number}" for number in count(1))
                self._add_to_workspace(skill, next(one for one in names if not collector.has(one)))
        return [f"workspace/{inner}".rstrip("/") for inner in places]

    def _add_to_workspace(self, folder: Path, name: str) -> None:
        self._collector.add(folder, name)
        self._paths.add(folder, name.removeprefix("workspace/"))

    def _add_hooks(self) -> list[str]:
        """Return the copy's `extraDirs`.

        OpenClaw runs either the hooks that are named or all that it finds, and any `extraDirs`
        mean all. So named hooks go among the workspace's own, which run only when they are named.
        """
        settings = block(self._installation.config, "hooks", "internal")
        entries = block(settings, "entries")
        is_named = any(block(entries, name).get("enabled") is not False for name in entries)
        runs_all = texts(settings, "load", "extraDirs") or (
            settings.get("enabled") and not is_named
        )
        place = _SHARED_HOOKS if runs_all else "hooks"
        for hook in outside_hooks(self._installation):
            if self._collector.has(name := f"workspace/{place}/{hook.name}"):
                self._report.leave_out(str(hook), "hooks with the name of another")
            else:
                self._add_to_workspace(hook, name)
        return [f"{WORKSPACE}/{place}"] if self._collector.has(f"workspace/{_SHARED_HOOKS}") else []

    def _add_plugins(self) -> Iterator[str]:
        for id, plugin in self._plugins.items():
            if id in self._missing:
                self._report.leave_out(f"the plugin {id}", self._missing[id])
            elif plugin.npm:
                yield plugin.npm
            else:
                self._collector.add(plugin.folder, name := f"plugins/{agent_id(id)}")
                yield f"./{name}"

    def _config(self, hook_folders: list[str]) -> dict[str, Any]:
        installation, agents = self._installation, self._agents
        config = dict(installation.config)
        if self._is_whole:
            bindings = [
                {**block(one), "agentId": agent_id(str(block(one).get("agentId")))}
                for one in items(config, "bindings")
            ]
            config = with_one_bot(
                config | {"bindings": bindings}, installation, agents, self._report
            )
        section = {key: value for key, value in block(config, "agents").items() if key != "list"}
        section["entries"] = {agent: dict(installation.agents[agent]) for agent in agents}
        config = self._settings.filtered(config | {"agents": section})
        self._write_entries(config)
        if hook_folders:
            ValueChange(("hooks", "internal", "load", "extraDirs"), ABSENT, hook_folders).apply(
                config
            )
        return {key: value for key, value in config.items() if value}

    def _write_entries(self, config: dict[str, Any]) -> None:
        section, first = config.setdefault("agents", {}), self._agents[0]
        kept = section.pop("entries", {})
        entries = {agent: kept.get(agent, {}) for agent in self._agents}
        for agent, entry in entries.items():
            if agent != first and (folder := self._paths.folders[agent]) != agent:
                entry["workspace"] = f"{WORKSPACE}/{folder}".rstrip("/")
        if Roster.of({"agents": {"entries": entries}}).default != first:
            entries[first]["default"] = True
        entries = entries if self._is_whole else {"main": entries[first]}
        section |= {"entries": entries} if entries != {"main": {}} else {}
        for own in (section.get("defaults"), *entries.values()):
            if block(own, "heartbeat"):
                own["heartbeat"] = automation.with_target(own["heartbeat"], self._report)

    def _turn_off_online_servers(self, config: dict[str, Any]) -> None:
        """With no network they cannot start, and a server that does not is every trial's error."""
        for name in enabled_servers(config):
            server = block(config, "mcp", "servers", name)
            if "url" in server or server.get("command") in _DOWNLOADERS:
                config["mcp"]["servers"][name]["enabled"] = False
                need = (
                    "its host" if "url" in server else f"the registry that {server['command']} uses"
                )
                self._report.notes.append(
                    f"The MCP server {name} is turned off, since the copy has no network. To test "
                    f"it, list {need} under `network`, and set its `enabled` to true."
                )

    def _automation(self, config: dict[str, Any], files: dict[str, Entry]) -> dict[str, Any]:
        given = self._installation, self._agents, self._settings.clean
        if jobs := automation.jobs(*given, self._report):
            text = json.dumps({"jobs": jobs}, indent=2, ensure_ascii=False)
            files[_JOBS_FILE] = Entry("file", f"{text}\n".encode())
        recipients = [job["delivery"].get("to", "") for job in jobs]
        return {
            **named_chats(config, self._installation.stored.titles, recipients),
            "jobs": _JOBS_FILE if jobs else None,
            "heartbeat": list(automation.heartbeats(*given)),
            "approvals": automation.approvals(*given),
        }

    def _add_notes(self, files: Tree, config: Mapping[str, Any]) -> None:
        installation, report, settings = self._installation, self._report, self._settings
        _report_state_left_out(installation, report)
        _note_requirements(files, report)
        if any(re.search(r"/(memory/|MEMORY\.md$|USER\.md$)", path) for path in files):
            report.notes.append(
                "What it remembers of you is copied, and goes to every model you test."
            )
        if settings.variables:
            names = ", ".join(settings.variables)
            report.notes.append(f"Its trials are skipped until you export {names}.")
        if settings.keys:
            report.notes.append(
                f"These keys are placeholders: {', '.join(settings.keys)}. To use a real one, "
                "export it and list it under `env` with its hosts."
            )
        if rewritten := self._collector.rewritten:
            report.notes.append(f"Paths were rewritten in {first_few(rewritten)}.")
        own = (config, *block(config, "agents", "entries").values())
        policies = [block(one, "tools", "exec").get(key) for one in own for key in ("mode", "ask")]
        if any(one in ("ask", "auto", "on-miss", "always") for one in policies):
            report.notes.append(
                "A command that asks is denied, unless a case's `user` approves it."
            )
        if installation.version not in (None, self._version):
            report.notes.append(
                f"The config was written by OpenClaw {installation.version}. To keep it as it is, "
                f"import it with --openclaw-version={installation.version}."
            )


def _without_builds(files: Tree) -> Iterator[tuple[str, Entry]]:
    """A plugin is copied as the owner runs it. With a build script, it would be built anew."""
    for path, entry in files.items():
        if re.fullmatch(r"plugins/[^/]+/package\.json", path):
            with suppress(ValueError):
                if "build" in block(about := parse_json5(entry.text or ""), "scripts"):
                    del about["scripts"]["build"]
                    yield path, Entry("file", f"{json.dumps(about, indent=2)}\n".encode())


def _report_state_left_out(installation: Installation, report: ImportReport) -> None:
    for name in installation.dotenv:
        report.leave_out(f"{name}, from .env", SECRETS)
    used = {installation.workspace(agent).resolve() for agent in installation.agents}
    for path in sorted(installation.state.iterdir()):
        why = reason_for(path.name, STATE)
        is_copied = why is None and installation.state.resolve() in used
        if not is_copied and path.resolve() not in used | installation.config_files:
            report.leave_out(str(path), NO_PART if why is None else why)


def _note_requirements(workspace: Tree, report: ImportReport) -> None:
    for name in skill_files(workspace):
        metadata = front_matter(workspace[name].text or "", "metadata")
        needs = block(metadata, "openclaw", "requires") or block(metadata, "clawdbot", "requires")
        wanted = [f"the program {program}" for program in texts(needs, "bins")]
        wanted += [f"the variable {variable}" for variable in texts(needs, "env")]
        if wanted:
            folder = name.removesuffix("/SKILL.md")
            report.notes.append(f"OpenClaw offers {folder} only with {' and '.join(wanted)}.")
