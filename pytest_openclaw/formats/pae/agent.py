"""configs/agents/<id>/agent.yaml as one of our agents."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.errors import InputError
from pytest_openclaw.formats.pae.blocks import (
    Block,
    File,
    FreeMap,
    Id,
    Tags,
    read_file,
    unused_notes,
)
from pytest_openclaw.inputs.document import located
from pytest_openclaw.inputs.schema import problem_at
from pytest_openclaw.workspace.tree import Entry, Tree, parents

_STANDARD_FILES = ("AGENTS.md", "IDENTITY.md", "SOUL.md", "TOOLS.md", "USER.md")
_MODEL_KEYS = ("model", "model_id", "default_model", "primary_model", "requested_model")
# A trial has one agent, with a workspace, model and thinking level of its own.
_NOT_PASSED_ON = (
    *("id", "name", "default", "identity", "agentDir"),
    *("workspace", "models", "thinkingDefault"),
)


class _ModelDefaults(Block):
    is_open = True
    unused = ("aliases",)

    aliases: dict[str, str] = Field(default_factory=dict)
    primary_params: FreeMap = Field(default_factory=dict)
    fallbacks: tuple[str, ...] = ()

    @field_validator("fallbacks")
    @classmethod
    def _are_none(cls, models: tuple[str, ...]) -> tuple[str, ...]:
        if models:
            raise ValueError("leave it empty, so that a score is one model's.")
        return models


class _Settings(Block):
    unused = ("identity",)

    identity: FreeMap = Field(default_factory=dict)
    agents_defaults: FreeMap = Field(default_factory=dict)
    agent: FreeMap = Field(default_factory=dict)
    model_defaults: _ModelDefaults = Field(default_factory=_ModelDefaults)

    @field_validator("agents_defaults", "agent", "model_defaults", mode="before")
    @classmethod
    def _names_no_model(cls, node: Any) -> Any:
        for key in node if isinstance(node, dict) else ():
            if key in _MODEL_KEYS:
                raise problem_at(key, f"{key} cannot be set: the suite or --model names the model.")
        return node


class _AgentFile(File):
    agent_id: Id
    description: str | None = None
    tags: Tags = ()
    metadata: FreeMap = Field(default_factory=dict)
    openclaw: _Settings = Field(default_factory=_Settings)


class _ImportedAgent(Agent):
    def read_template(self) -> Tree:
        """As upstream copies it: without modes or empty folders, and with every standard file."""
        tree = super().read_template()
        files = {name: Entry("file", f"# {name}\n".encode()) for name in _STANDARD_FILES}
        for path, entry in tree.items():
            if entry.kind != "folder":
                files |= {folder: tree[folder] for folder in parents(path)}
                files[path] = Entry(entry.kind, entry.data, note=entry.note)
        return files


def read_agent(path: Path) -> Agent:
    file, folder = read_file(_AgentFile, path), path.parent
    if file.agent_id != folder.name:
        problem = f"agent_id is {file.agent_id}, but its folder is {folder.name}. They must agree."
        raise InputError(located(path, None, problem))
    if not (folder / "workspace").is_dir():
        raise InputError(located(path, None, "it needs a workspace/ folder beside it."))
    blocks = {"agents_defaults": file.openclaw.agents_defaults, "agent": file.openclaw.agent}
    dropped = [f"openclaw.{n}.{key}" for n in blocks for key in blocks[n] if key in _NOT_PASSED_ON]
    agent = _ImportedAgent(
        name=file.agent_id,
        folder=folder,
        description=file.description or file.title,
        config=_fragment(file.openclaw),
        notes=unused_notes(path, file, *dropped),
    )
    agent.read_template()  # Now, so that one past the limits is refused before anything is spent.
    return agent


def _fragment(given: _Settings) -> dict[str, Any]:
    """With one agent, what upstream sets for it can be the defaults of all."""
    params = {
        "maxTokens" if name == "max_tokens" else name: value
        for name, value in given.model_defaults.primary_params.items()
    }
    defaults: dict[str, Any] = {}
    for block in (given.agents_defaults, {"params": params} if params else {}, given.agent):
        for key, value in block.items():
            both_nest = isinstance(value, dict) and isinstance(defaults.get(key), dict)
            defaults[key] = defaults[key] | value if both_nest else value
    defaults = {key: value for key, value in defaults.items() if key not in _NOT_PASSED_ON}
    if "prompt" in defaults:
        defaults["systemPromptOverride"] = defaults.pop("prompt")
    if isinstance(defaults.get("sandbox"), str):
        defaults["sandbox"] = {"mode": "off"}
    tools = {"tools": defaults.pop("tools")} if "tools" in defaults else {}
    return {**({"agents": {"defaults": defaults}} if defaults else {}), **tools}
