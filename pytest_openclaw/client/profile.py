"""The installation in OPENCLAW_CONFIG_PATH and OPENCLAW_STATE_DIR. It is only ever read.

OpenClaw rewrites the config and migrates the state that it is given, so it is given a copy.
"""

import logging
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml

from pytest_openclaw.client.faults import BadInput
from pytest_openclaw.importing.agent import gather
from pytest_openclaw.importing.config_file import block, read_config
from pytest_openclaw.importing.installation import VARIABLE, Installation, agent_id, read_dotenv
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.text import quoted
from pytest_openclaw.workspace.tree import Tree

log = logging.getLogger("pytest_openclaw")


@dataclass(frozen=True)
class Copy:
    """What shapes one agent."""

    fragment: dict[str, Any] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    workspace: Tree = field(default_factory=dict)


@dataclass(frozen=True)
class _Unused(Installation):
    """One that OpenClaw may never have run in, so its workspaces may not be there."""

    empty: Path

    def workspace(self, agent: str) -> Path:
        folder = self.named_workspace(agent)
        return folder if folder.is_dir() else self.empty


@dataclass(frozen=True)
class Profile:
    state: Path | None = None
    config: dict[str, Any] = field(default_factory=dict, repr=False)
    files: frozenset[Path] = frozenset()

    @classmethod
    def from_environment(cls) -> Self:
        state, file = _path_in("OPENCLAW_STATE_DIR"), _path_in("OPENCLAW_CONFIG_PATH")
        if state and state.exists() and not state.is_dir():
            raise BadInput(f"OPENCLAW_STATE_DIR is {state}, which is not a folder.")
        if file and not file.is_file():
            raise BadInput(f"OPENCLAW_CONFIG_PATH is {file}, which is not a file.")
        file = file or (state and state / "openclaw.json")
        opened: set[Path] = set()
        config = read_config(file, opened) if file and file.is_file() else {}
        return cls(state if state and state.is_dir() else None, config, frozenset(opened))

    def provider(self, name: str) -> dict[str, Any]:
        return block(self.config, "models", "providers", name)

    def filled_in(self, value: Any) -> str:
        """A setting, with the variables that it names. Empty if one of them is not set."""
        if block(value).get("source") == "env":
            value = f"${{{value.get('id')}}}"
        own = Installation(Path(), self.config, self.files).variables
        known = own | (read_dotenv(self.state / ".env") if self.state else {}) | dict(os.environ)
        if not isinstance(value, str) or not all(map(known.get, VARIABLE.findall(value))):
            return ""
        return VARIABLE.sub(lambda found: known[found[1]], value)

    def choose_agent(self, wanted: str | None) -> str:
        agents = Installation(Path(), self.config, self.files).agents
        if wanted is None or (wanted == "main" and wanted not in agents):
            marked = [name for name, own in agents.items() if own.get("default")]
            return next(iter(marked or (["main"] if "main" in agents else agents)))
        if agent_id(wanted) not in agents:
            raise BadInput(
                f"There is no agent {quoted(wanted)}. The agents are: {', '.join(agents)}. "
                "Others come from the config in OPENCLAW_CONFIG_PATH."
            )
        return agent_id(wanted)

    def copy(self, agent: str, version: str = PINNED_VERSION) -> Copy:
        if not (self.state or self.config):
            return Copy()
        with tempfile.TemporaryDirectory() as state, tempfile.TemporaryDirectory() as empty:
            installation = _Unused(self.state or Path(state), self.config, self.files, Path(empty))
            try:
                imported = gather(installation, agent, version)
            except OSError as error:
                raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from None
        if imported.report:
            log.warning("The agent %s runs on a copy.\n%s", agent, "\n".join(imported.report))
        fields = yaml.safe_load(imported.agent_yaml)
        env = {name: self.filled_in(f"${{{name}}}") for name in fields.get("env", ())}
        if unset := [name for name, value in env.items() if not value]:
            raise BadInput(f"The config needs {', '.join(unset)}, which is not set.")
        return Copy(fields.get("config", {}), env, imported.workspace)


def _path_in(variable: str) -> Path | None:
    text = os.environ.get(variable, "").strip()
    return Path(text).expanduser().absolute() if text else None
