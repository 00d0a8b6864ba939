"""Finding the skills, hooks and plugins that an installation loads from outside its workspaces."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import front_matter, read_bytes
from pytest_openclaw.core.text import block, decode
from pytest_openclaw.extensions.importing.installation import Installation, read_config, texts
from pytest_openclaw.extensions.importing.report import (
    ANYWHERE,
    CHANNELS,
    ImportReport,
    reason_for,
)
from pytest_openclaw.openclaw.plugins import MANIFEST

_MAX_SKILL_DEPTH = 6


def outside_skills(installation: Installation, agent: str, report: ImportReport) -> Iterator[Path]:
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


def outside_hooks(installation: Installation) -> Iterator[Path]:
    """The folders of hooks and of packs of them. An earlier one hides a later one of its name."""
    extra = texts(installation.config, "hooks", "internal", "load", "extraDirs")
    for root in (installation.state / "hooks", *map(installation.locate, reversed(extra))):
        found = [root] if _is_hook(root) else sorted(filter(_is_hook, root.glob("*")))
        yield from found


def _is_hook(folder: Path) -> bool:
    is_pack = "hooks" in block(_read(folder / "package.json"), "openclaw")
    return is_pack or os.path.isfile(folder / "HOOK.md")  # noqa: PTH113 - it never raises


@dataclass(frozen=True)
class FoundPlugin:
    """A plugin that does not come with OpenClaw."""

    folder: Path
    npm: str | None
    """Its name and version in a registry, unless its folder has to be copied."""
    why_left_out: str | None


def installed_plugins(installation: Installation, report: ImportReport) -> dict[str, FoundPlugin]:
    """By their ids, each from the place that OpenClaw prefers."""
    found: dict[str, FoundPlugin] = {}
    for folder, is_from_npm in _plugin_folders(installation, report):
        manifest, package = _read(folder / MANIFEST), _read(folder / "package.json")
        if isinstance(id := manifest.get("id"), str) and id not in found:
            record = block(installation.config, "plugins", "installs", id)
            is_from_npm |= record.get("source") == "npm"
            npm = f"npm:{package.get('name')}@{package.get('version')}" if is_from_npm else None
            found[id] = FoundPlugin(folder, npm, _why_left_out(id, manifest, installation.config))
    return found


def _plugin_folders(
    installation: Installation, report: ImportReport
) -> Iterator[tuple[Path, bool]]:
    """Each with whether npm got it from a registry."""
    for path in map(installation.locate, texts(installation.config, "plugins", "load", "paths")):
        manifests = [*path.glob(MANIFEST)] or sorted(path.glob(f"*/{MANIFEST}"))
        beside = [path.parent / MANIFEST] if path.is_file() else []
        if not (manifests := [one for one in (*manifests, *beside) if one.is_file()]):
            report.leave_out(str(path), f"plugins with no {MANIFEST} there")
        yield from ((manifest.parent, False) for manifest in manifests)
    state = installation.state
    for project in (*sorted(state.glob("npm/projects/*")), state / "npm"):
        for name, wanted in block(_read(project / "package.json"), "dependencies").items():
            yield project / "node_modules" / name, ":" not in str(wanted)
    for pattern in ("extensions/[!.]*", "git/*/repo"):
        yield from ((folder, False) for folder in sorted(state.glob(pattern)))


def _why_left_out(id: str, manifest: Mapping[str, Any], config: Mapping[str, Any]) -> str | None:
    plugins, allowed = block(config, "plugins"), texts(config, "plugins", "allow")
    switches = (plugins.get("enabled"), block(plugins, "entries", id).get("enabled"))
    if False in switches or id in texts(plugins, "deny") or (allowed and id not in allowed):
        return "plugins that are turned off"
    return CHANNELS if manifest.get("channels") else None


def _read(path: Path) -> Mapping[str, Any]:
    with suppress(InputError):
        return read_config(path, set())
    return {}
