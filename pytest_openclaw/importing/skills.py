"""The skills that an agent has from outside its workspace."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_openclaw.errors import InputError
from pytest_openclaw.images.skills import front_matter, skill_files
from pytest_openclaw.importing import rules
from pytest_openclaw.importing.config_file import block, texts
from pytest_openclaw.importing.installation import Installation
from pytest_openclaw.importing.report import Report
from pytest_openclaw.inputs.document import read_bytes
from pytest_openclaw.text import decode
from pytest_openclaw.workspace.tree import Tree

_MAX_DEPTH = 6


@dataclass(frozen=True)
class Skill:
    name: str
    folder: Path


def skills_to_add(installation: Installation, agent: str, report: Report) -> Iterator[Skill]:
    """In OpenClaw's order of precedence, less those that an earlier one of that name hides."""
    state, config = installation.state, installation.config
    workspace = installation.workspace(agent).resolve()
    extra = [installation.locate(text) for text in texts(config, "skills", "load", "extraDirs")]
    allowed = texts(config, "skills", "load", "allowSymlinkTargets")
    trusted = [installation.locate(text).resolve() for text in allowed]
    own = [workspace / "skills", workspace / ".agents/skills"]
    personal = [installation.home / ".agents/skills"] if state.name == ".openclaw" else []
    shared = [*personal, state / "skills"]
    learnt = state / "agents" / agent / "agent/workshop-skills"
    seen: dict[str, Path] = {}
    for root in (*own, *shared, learnt, *extra):
        if root in extra and not root.is_dir():
            report.leave_out(str(root), "folders of skills that are not there")
        for folder in _skill_folders(root, _MAX_DEPTH):
            real, name = folder.resolve(), _name(folder)
            if root not in shared and not any(map(real.is_relative_to, (root.resolve(), *trusted))):
                report.leave_out(str(folder), "linked skills that OpenClaw does not load")
            elif name not in seen:
                seen[name] = real
                if root not in own or real != folder:
                    yield Skill(name, folder)
            elif root not in own and seen[name] != real:
                report.leave_out(str(folder), "skills hidden by another of the same name")


def note_needs(workspace: Tree, report: Report) -> None:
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
            if not (path.name.startswith(".") or rules.reason_for(path.name, rules.ANYWHERE)):
                yield from _skill_folders(path, depth - 1)


def _name(folder: Path) -> str:
    try:
        name = front_matter(decode(read_bytes(folder / "SKILL.md")), "name")
    except InputError:
        name = None
    return name if name and isinstance(name, str) else folder.name
