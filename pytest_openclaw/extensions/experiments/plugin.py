"""The plugin under test. It is compared as a skill is, but is installed, not copied."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import InstanceOf

from pytest_openclaw.cases.extension import Extension
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.text import block
from pytest_openclaw.extensions.experiments.layout import PLUGIN_FILE
from pytest_openclaw.extensions.experiments.skill import Skill
from pytest_openclaw.grading.checks.tools import ToolCatalog
from pytest_openclaw.openclaw.config import merged
from pytest_openclaw.openclaw.plugins import PluginSource, read_plugin


@dataclass(frozen=True)
class Plugin(Skill):
    """One version of the plugin under test."""

    noun = "plugin"
    main_file = PLUGIN_FILE
    shares_ignored_files = False  # They may be the new version's compiled code.

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(folder, read_plugin(str(folder)).files, shown(folder / PLUGIN_FILE), folder.name)

    @cached_property
    def source(self) -> PluginSource:
        return PluginSource("folder", self.folder_name, self.files, self.folder)

    @cached_property
    def name(self) -> str:
        return str(self.source.manifest["id"])

    @property
    def tools(self) -> list[str]:
        """Those that its manifest declares."""
        declared = block(self.source.manifest, "contracts").get("tools")
        return list(map(str, declared)) if isinstance(declared, list) else []

    def checked(self) -> Self:
        assert self.source.manifest
        return self

    def others(self, sources: Collection[PluginSource]) -> list[PluginSource]:
        """An agent's plugins, less a folder that holds a copy of this one."""
        return [one for one in sources if one.kind != "folder" or one.manifest["id"] != self.name]

    def turned_off(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """OpenClaw may ship it, and refuses to give a slot to a plugin that it lacks."""
        off = merged(dict(config), {"plugins": {"entries": {self.name: {"enabled": False}}}})
        if slots := block(off, "plugins", "slots"):
            kept = {slot: id for slot, id in slots.items() if id != self.name}
            off["plugins"] = off["plugins"] | {"slots": kept}
        return off


class WithPlugin(Extension):
    """Adds a plugin to the agent's."""

    plugin: InstanceOf[Plugin]

    def plugins(self, sources: Sequence[PluginSource]) -> Sequence[PluginSource]:
        return [*self.plugin.others(sources), self.plugin.source]


def lacking_tools(config: Mapping[str, Any], tools: Collection[str]) -> Mapping[str, Any]:
    """Deny tools that only another arm has, so that a check on one fails and is no mistake."""
    own = ToolCatalog(is_complete=True)
    if not (lacking := sorted(filter(own.unknown_name, tools))):
        return config
    denied = block(config, "tools").get("deny") or ()
    return merged(dict(config), {"tools": {"deny": [*denied, *lacking]}})
