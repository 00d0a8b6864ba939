"""One imported agent: gathered in memory, then written whole or not at all."""

import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.errors import InputError
from pytest_openclaw.importing import rules
from pytest_openclaw.importing.config_file import block
from pytest_openclaw.importing.files import Gatherer
from pytest_openclaw.importing.installation import Installation
from pytest_openclaw.importing.report import HISTORY, NO_PART, OTHER_AGENTS, SECRETS, Report
from pytest_openclaw.importing.secrets import Finder
from pytest_openclaw.importing.settings import Sieve
from pytest_openclaw.importing.skills import note_needs, skills_to_add
from pytest_openclaw.inputs.document import located
from pytest_openclaw.text import first_few, parse_json
from pytest_openclaw.workspace.folder import write_folder
from pytest_openclaw.workspace.tree import Tree, below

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
class Imported:
    agent_yaml: str
    workspace: Tree
    report: list[str]

    def write(self, folder: Path) -> None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".importing-") as temporary:
            draft = Path(temporary, folder.name)
            write_folder(draft / "workspace", self.workspace)
            (draft / "agent.yaml").write_text(self.agent_yaml, encoding="utf-8")
            (draft / ".gitignore").write_text(_GITIGNORE, encoding="utf-8")
            load_agent(str(draft), folder.parent)
            draft.rename(folder)


def gather(installation: Installation, agent: str, version: str) -> Imported:
    """`version` is that of the OpenClaw which is to run it."""
    report, finder = Report(), Finder(installation)
    workspace = _workspace(installation, agent, finder, report)
    sieve = Sieve(installation, agent, version, finder, report)
    config = sieve.fragment()
    _account_for_state(installation, report)
    note_needs(workspace, report)
    if below(workspace, "memory", "MEMORY.md", "USER.md"):
        report.notes.append("What it remembers of you is copied, and goes to every model you test.")
    if sieve.variables:
        report.notes.append(
            f"Its trials are skipped until you export {', '.join(sieve.variables)}."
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
        "env": list(sieve.variables),
        "config": config,
    }
    lines = [finder.masked(line) for line in report.lines()]
    return Imported(
        to_yaml({key: value for key, value in fields.items() if value}), workspace, lines
    )


def _workspace(installation: Installation, agent: str, finder: Finder, report: Report) -> Tree:
    folder, state = installation.workspace(agent), installation.state.resolve()
    if not folder.is_dir():
        raise InputError(located(folder, None, f"the workspace of the agent {agent} is not there."))
    if folder != (named := installation.named_workspace(agent)):
        report.notes.append(f"{named} is not there, so the workspace is taken from {folder}.")
    skills = list(skills_to_add(installation, agent, report))
    skipped: dict[Path, str | None] = {
        **{installation.workspace(other).resolve(): OTHER_AGENTS for other in installation.agents},
        # A workspace may hold the state folder, or be it.
        **{
            path: why
            for path in state.iterdir()
            if (why := rules.reason_for(path.name, rules.STATE))
        },
        **dict.fromkeys(installation.config_files, SECRETS),
        state: HISTORY,
        **{skill.folder: None for skill in skills if skill.folder.is_symlink()},
    }
    gatherer = Gatherer(skipped, finder, report)
    gatherer.add(folder)
    for skill in skills:
        first = f"skills/{skill.folder.name}"
        names = (first if number == 1 else f"{first}-{number}" for number in count(1))
        gatherer.add(skill.folder, next(name for name in names if not gatherer.has(name)))
    return gatherer.read()


def _files_that_name(folder: Path, workspace: Tree) -> list[str]:
    return [name for name, entry in workspace.items() if f"{folder}/" in (entry.text or "")]


def _account_for_state(installation: Installation, report: Report) -> None:
    for name in installation.dotenv:
        report.leave_out(f"{name}, from .env", SECRETS)
    used = {installation.workspace(agent).resolve() for agent in installation.agents}
    for path in sorted(installation.state.iterdir()):
        why = rules.reason_for(path.name, rules.STATE)
        is_copied = path.name == "skills" or (not why and installation.state.resolve() in used)
        if not is_copied and path.resolve() not in used | installation.config_files:
            report.leave_out(str(path), why or NO_PART)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Unquoted text is read back as JSON would read it, which takes 1e3 for a number."""
        style = '"' if re.search("[\x85\u2028\u2029]", text) else None
        with suppress(ValueError):
            parse_json(text)
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_text)


def to_yaml(fields: dict[str, Any]) -> str:
    return yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
