"""An agent: `agents/<name>/agent.yaml` and the `workspace/` template beside it."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import read_document, shown
from pytest_openclaw.inputs.schema import (
    Data,
    OneOrMore,
    Schema,
    Text,
    VariableName,
    problem_at,
    validate,
)
from pytest_openclaw.runtime.config import reserved_setting
from pytest_openclaw.text import suggestion
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Tree

_FILE_NAMES = ("agent.yaml", "agent.yml")
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the agents inside the package; a checkout has them beside it.
_SHIPPED = _PACKAGE / "agents" if (_PACKAGE / "agents").is_dir() else _PACKAGE.parent / "agents"


class Agent(Schema):
    filled_by_us = frozenset({"name", "folder"})

    name: str = ""
    folder: Path | None = None
    description: str = ""
    config: Data = Field(default_factory=dict)
    """Merged into the generated openclaw.json."""
    env: OneOrMore[VariableName] = ()
    needs: OneOrMore[Text] = ()

    @field_validator("config", mode="before")
    @classmethod
    def _leaves_our_settings_alone(cls, node: Any) -> Any:
        if reserved := reserved_setting(node):
            raise problem_at(*reserved)
        return node

    def read_template(self) -> Tree:
        return read_folder(self.folder / "workspace") if self.folder else {}


def load_agent(name: str, root: Path) -> Agent:
    """`name` is a folder under `root`/agents, a shipped agent, or a path."""
    homes = (root / "agents", _SHIPPED)
    for place in (*(home / name for home in homes), root / name):
        for path in [place] if place.name in _FILE_NAMES else [place / f for f in _FILE_NAMES]:
            if path.is_file():
                agent = validate(Agent, read_document(path) or {}, path)
                agent = agent.model_copy(update={"name": path.parent.name, "folder": path.parent})
                agent.read_template()
                return agent
    known = sorted({file.parent.name for home in homes for file in home.glob("*/agent.y*ml")})
    hint = suggestion(name, known) or f" The agents are: {', '.join(known)}."
    raise InputError(f"There is no agent {name!r}: no {shown(homes[0] / name)}/agent.yaml.{hint}")
