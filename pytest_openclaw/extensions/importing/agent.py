"""Importing one agent of an installation: its workspace, its skills and its agent.yaml."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import front_matter, located, read_bytes
from pytest_openclaw.core.text import block, decode, first_few, parse_json
from pytest_openclaw.core.workspace import Tree, below, write_folder
from pytest_openclaw.extensions.importing.files import FileCollector
from pytest_openclaw.extensions.importing.installation import Installation, texts
from pytest_openclaw.extensions.importing.report import (
    ANYWHERE,
    HISTORY,
    NO_PART,
    OTHER_AGENTS,
    SECRETS,
    STATE,
    ImportReport,
    reason_for,
)
from pytest_openclaw.extensions.importing.secrets import SecretFinder
from pytest_openclaw.extensions.importing.settings import SettingsFilter
from pytest_openclaw.sandbox.packages import skill_files

_MAX_SKILL_DEPTH = 6
# Notes can have any name, so it lists what may be committed.
_GITIGNORE = """\
# Memory and notes stay out of git. Add a line such as !/workspace/TOOLS.md to commit a file.
/workspace/*
!/workspace/AGENTS.md
!/workspace/IDENTITY.md
!/workspace/SOUL.md
!/workspace/.agents/
!/workspace/bin/
!/workspace/hooks/
!/workspace/scripts/
!/workspace/skills/
""" + "".join(f"!/workspace/*{suffix}\n" for suffix in (".sh", ".py", ".js", ".mjs", ".cjs", ".ts"))


@dataclass(frozen=True)
class ImportedAgent:
    """An agent's copy in memory, with the lines that say what was left out."""

    agent_yaml: str
    workspace: Tree
    report: list[str]

    def write(self, folder: Path) -> None:
        """Whole or not at all."""
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".importing-") as temporary:
            draft = Path(temporary, folder.name)
            write_folder(draft / "workspace", self.workspace)
            (draft / "agent.yaml").write_text(self.agent_yaml, encoding="utf-8")
            (draft / ".gitignore").write_text(_GITIGNORE, encoding="utf-8")
            load_agent(str(draft), folder.parent)
            draft.rename(folder)


def gather(installation: Installation, agent: str, version: str) -> ImportedAgent:
    """Copies the agent, less its secrets, for the given version of OpenClaw to run."""
    report, finder = ImportReport(), SecretFinder(installation)
    workspace = _workspace(installation, agent, finder, report)
    settings = SettingsFilter(installation, agent, version, finder, report)
    config = settings.config()
    _report_state_left_out(installation, report)
    _note_requirements(workspace, report)
    if below(workspace, "memory", "MEMORY.md", "USER.md"):
        report.notes.append("What it remembers of you is copied, and goes to every model you test.")
    if settings.variables:
        report.notes.append(
            f"Its trials are skipped until you export {', '.join(settings.variables)}."
        )
    if naming := _files_that_name(installation.home, workspace):
        report.notes.append(
            f"{installation.home} is named in {first_few(naming)}. Run it in Docker: "
            "the local sandbox does not stop a command from going there."
        )
    written_by = str(block(installation.config, "meta").get("lastTouchedVersion", version))
    if written_by != version:
        report.notes.append(
            f"The config was written by OpenClaw {written_by}. To keep the settings that {version} "
            f"lacks, import it with --openclaw-version={written_by}."
        )
    description = str(installation.agents[agent].get("description") or f"Imported from {agent}.")
    fields = {
        "description": finder.masked(description),
        "env": list(settings.variables),
        "config": config,
    }
    lines = [finder.masked(line) for line in report.lines()]
    return ImportedAgent(
        to_yaml({key: value for key, value in fields.items() if value}), workspace, lines
    )


def _workspace(
    installation: Installation, agent: str, finder: SecretFinder, report: ImportReport
) -> Tree:
    folder, state = installation.workspace(agent), installation.state.resolve()
    if not folder.is_dir():
        raise InputError(located(folder, None, f"the workspace of the agent {agent} is not there."))
    if folder != (named := installation.named_workspace(agent)):
        report.notes.append(f"{named} is not there, so the workspace is taken from {folder}.")
    skills = list(_outside_skills(installation, agent, report))
    skipped: dict[Path, str | None] = {
        **{installation.workspace(other).resolve(): OTHER_AGENTS for other in installation.agents},
        # A workspace may hold the state folder, or be it.
        **{path: why for path in state.iterdir() if (why := reason_for(path.name, STATE))},
        **dict.fromkeys(installation.config_files, SECRETS),
        state: HISTORY,
        **{skill: None for skill in skills if skill.is_symlink()},
    }
    collector = FileCollector(skipped, finder, report)
    collector.add(folder)
    for skill in skills:
        first = f"skills/{skill.name}"
        names = (first if number == 1 else f"{first}-{number}" for number in count(1))
        collector.add(skill, next(name for name in names if not collector.has(name)))
    return collector.read()


def _files_that_name(folder: Path, workspace: Tree) -> list[str]:
    return [name for name, entry in workspace.items() if f"{folder}/" in (entry.text or "")]


def _report_state_left_out(installation: Installation, report: ImportReport) -> None:
    for name in installation.dotenv:
        report.leave_out(f"{name}, from .env", SECRETS)
    used = {installation.workspace(agent).resolve() for agent in installation.agents}
    for path in sorted(installation.state.iterdir()):
        why = reason_for(path.name, STATE)
        is_copied = path.name == "skills" or (not why and installation.state.resolve() in used)
        if not is_copied and path.resolve() not in used | installation.config_files:
            report.leave_out(str(path), why or NO_PART)


class _AgentDumper(yaml.SafeDumper):
    """Writes YAML that reads back as an agent.yaml with the same values."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Unquoted text is read back as JSON would read it, which takes 1e3 for a number."""
        style = '"' if re.search("[\x85\u2028\u2029]", text) else None
        with suppress(ValueError):
            parse_json(text)
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_AgentDumper.add_representer(str, _AgentDumper.represent_text)


def to_yaml(fields: dict[str, Any]) -> str:
    return yaml.dump(fields, Dumper=_AgentDumper, sort_keys=False, allow_unicode=True, width=100)


def _outside_skills(installation: Installation, agent: str, report: ImportReport) -> Iterator[Path]:
    """The folders of the agent's skills that are not in its workspace.

    They come in OpenClaw's order of precedence, less those that an earlier one of that name hides.
    """
    state, config = installation.state, installation.config
    workspace = installation.workspace(agent).resolve()
    extra = [installation.locate(text) for text in texts(config, "skills", "load", "extraDirs")]
    allowed = texts(config, "skills", "load", "allowSymlinkTargets")
    trusted = [installation.locate(text).resolve() for text in allowed]
    own = [workspace / "skills", workspace / ".agents/skills"]
    personal = [installation.home / ".agents/skills"] if state.name == ".openclaw" else []
    shared = [*personal, state / "skills"]
    workshop = state / "agents" / agent / "agent/workshop-skills"
    seen: dict[str, Path] = {}
    for root in (*own, *shared, workshop, *extra):
        if root in extra and not root.is_dir():
            report.leave_out(str(root), "folders of skills that are not there")
        for folder in _skill_folders(root, _MAX_SKILL_DEPTH):
            real, name = folder.resolve(), _skill_name(folder)
            if root not in shared and not any(map(real.is_relative_to, (root.resolve(), *trusted))):
                report.leave_out(str(folder), "linked skills that OpenClaw does not load")
            elif name not in seen:
                seen[name] = real
                if root not in own or real != folder:
                    yield folder
            elif root not in own and seen[name] != real:
                report.leave_out(str(folder), "skills hidden by another of the same name")


def _note_requirements(workspace: Tree, report: ImportReport) -> None:
    for name in skill_files(workspace):
        metadata = front_matter(workspace[name].text or "", "metadata")
        needs = block(metadata, "openclaw", "requires") or block(metadata, "clawdbot", "requires")
        wanted = [f"the program {program}" for program in texts(needs, "bins")]
        wanted += [f"the variable {variable}" for variable in texts(needs, "env")]
        if wanted:
            folder = name.removesuffix("/SKILL.md")
            report.notes.append(f"OpenClaw offers {folder} only with {' and '.join(wanted)}.")


def _skill_folders(folder: Path, depth: int) -> Iterator[Path]:
    if os.path.isfile(folder / "SKILL.md"):  # noqa: PTH113 - it never raises
        yield folder
    elif depth and folder.is_dir() and os.access(folder, os.R_OK | os.X_OK):
        for path in sorted(folder.iterdir()):
            if not (path.name.startswith(".") or reason_for(path.name, ANYWHERE)):
                yield from _skill_folders(path, depth - 1)


def _skill_name(folder: Path) -> str:
    try:
        name = front_matter(decode(read_bytes(folder / "SKILL.md")), "name")
    except InputError:
        name = None
    return name if name and isinstance(name, str) else folder.name
