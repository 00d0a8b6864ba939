"""An agent: `agents/<name>/agent.yaml` and the `workspace/` template beside it."""

import os
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import Field, NegativeInt, PositiveInt, ValidationInfo, field_validator

from pytest_openclaw.cases.recognise import files_named
from pytest_openclaw.cases.schedule import ScheduleSettings
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located, read_native_document, shown
from pytest_openclaw.core.schema import (
    Data,
    OneOrMore,
    Program,
    Text,
    problem_at,
    validate,
    without_nulls,
)
from pytest_openclaw.core.text import suggestion
from pytest_openclaw.core.workspace import Tree, read_folder
from pytest_openclaw.network.keys import Variables
from pytest_openclaw.network.mocks import HttpMocks
from pytest_openclaw.network.policy import NetworkSetting
from pytest_openclaw.openclaw.config import reserved_setting
from pytest_openclaw.openclaw.plugins import check_plugin_entry
from pytest_openclaw.sandbox.packages import Packages

_FILE_NAMES = ("agent.yaml", "agent.yml")
# Older versions leave these in a workspace, and later ones will not start while they are there.
_ONBOARDING_STATE = (".openclaw/workspace-state.json", "openclaw-workspace-state.json")
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the agents inside the package; a checkout has them beside it.
_SHIPPED = _PACKAGE / "agents" if (_PACKAGE / "agents").is_dir() else _PACKAGE.parent / "agents"


class Agent(ScheduleSettings):
    """An OpenClaw agent under test: its settings, what it needs, and its workspace's files."""

    filled_by_us = frozenset({"name", "folder", "notes"})

    name: str = ""
    folder: Path | None = None
    notes: tuple[str, ...] = ()
    """Said before a run, such as which of its settings have no effect."""
    description: str = ""
    config: Data = Field(default_factory=dict)
    """Merged into the generated openclaw.json."""
    env: Variables = ()
    http: HttpMocks = ()
    network: NetworkSetting | None = None
    needs: OneOrMore[Program] = ()
    packages: Packages | None = None
    plugins: OneOrMore[Text] = ()
    """Each is a path from its folder, or npm: and a name."""
    people: dict[Text, PositiveInt] = Field(default_factory=dict)
    groups: dict[Text, NegativeInt] = Field(default_factory=dict)
    """The ids of the chats that its config speaks of, by the names that cases call them."""
    approvals: Data = Field(default_factory=dict)
    """For `openclaw approvals set`. OpenClaw keeps them outside its config."""

    @property
    def chat_ids(self) -> dict[str, int]:
        return self.people | self.groups

    @field_validator("plugins", mode="before")
    @classmethod
    def _name_plugins(cls, node: Any, info: ValidationInfo) -> Any:
        for entry in node if isinstance(node, list | tuple) else [node]:
            if isinstance(entry, str) and info.context:
                try:
                    check_plugin_entry(entry, info.context["folder"])
                except ValueError as error:
                    raise problem_at(entry, f"plugins: {error}") from None
        return node

    @field_validator("config", mode="before")
    @classmethod
    def _leaves_our_settings_alone(cls, node: Any) -> Any:
        if reserved := reserved_setting(node):
            raise problem_at(*reserved)
        return node

    def read_template(self) -> Tree:
        tree = read_folder(self.folder / "workspace") if self.folder else {}
        return {path: entry for path, entry in tree.items() if path not in _ONBOARDING_STATE}

    def name_in(self, root: Path) -> str:
        """Its name if that finds it from `root`, or else its path: the same in every checkout."""
        if not self.folder or self.folder.parent in _homes(root):
            return self.name
        return os.path.relpath(self.folder, root)


def _homes(root: Path) -> tuple[Path, ...]:
    return root / "agents", root / "configs" / "agents", _SHIPPED


def load_agent(
    name: str, root: Path, read_other_format: Callable[[Path], Agent | None] = lambda path: None
) -> Agent:
    """`name` is a folder under agents/ or configs/agents/ in `root`, a shipped agent, or a path."""
    homes = _homes(root)
    for place in (*(home / name for home in homes), root / name):
        folder = place.parent if place.name.lower() in _FILE_NAMES else place
        if files := files_named("agent", folder):
            refuse_duplicate_file(files[0])
            refuse_misnamed_workspace(folder)
            agent = read_other_format(files[0]) or _read(files[0])
            agent.read_template()  # One past the limits is refused before anything is spent.
            return agent
        # Or the shipped agent of that name would stand in for it, unnoticed.
        if folder.parent == homes[0] and any(folder.glob("workspace")):
            raise InputError(located(folder, None, "agent.yaml is missing. It may be empty."))
    known = sorted({file.parent.name for home in homes for file in home.glob("*/agent.y*ml")})
    hint = suggestion(Path(name).name, known) or f" The agents are: {', '.join(known)}."
    missing = shown(root / name if "/" in name else homes[0] / name)
    raise InputError(f"There is no agent {name!r}: {missing} is no folder with agent.yaml.{hint}")


def _read(path: Path) -> Agent:
    document = read_native_document(path)
    fields = {} if document is None else without_nulls(document)
    agent = validate(Agent, fields, path, folder=path.parent)
    return agent.model_copy(update={"name": path.parent.name, "folder": path.parent})


def refuse_duplicate_file(path: Path) -> None:
    """Refuse a file that has the same name as another, but for .yml or capitals."""
    for other in files_named(path.stem.lower(), path.parent):
        if other.name.lower() != path.name.lower():
            raise InputError(located(path, None, f"{other.name} is beside it. Keep one of them."))


def refuse_misnamed_workspace(folder: Path) -> None:
    """Without its files the agent would fail, and the failure would be scored."""
    workspace = folder / "workspace"
    if workspace.is_dir():
        return
    if workspace.exists() or workspace.is_symlink():
        raise InputError(located(workspace, None, "this should be a folder."))
    for path in folder.iterdir():
        if path.is_dir() and get_close_matches(path.name.lower(), ["workspace"], cutoff=0.85):
            raise InputError(located(path, None, "rename it to workspace for the agent to get it."))
