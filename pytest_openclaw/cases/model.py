"""The case that every file format and every hand-written test becomes."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializeAsAny

from pytest_openclaw.cases.rubric import Rubric
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.inputs.schema import (
    Count,
    InnerPath,
    OneOrMore,
    Positive,
    Schema,
    Text,
    VariableName,
    as_data,
    problem_at,
)
from pytest_openclaw.relay.script import Move
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Tree


def _read_move(node: Any) -> Any:
    if isinstance(node, Move):
        return node
    if not isinstance(node, dict) or len(node) != 1:
        raise problem_at(node, "a move is one `tool: {arguments}`, or `reply: text`.")
    [(name, value)] = node.items()
    if name == "reply":
        if not isinstance(value, str) or not value.strip():
            raise problem_at(name, "reply should be text. Put quotes around text with ': ' in it.")
        return Move(reply=value)
    if not isinstance(value, dict | None):
        raise problem_at(name, f"{name} takes its arguments as keys and values.")
    return Move(tool=name, arguments=as_data(value or {}, keep_spelling=True))


class Conditions(Schema):
    """What a trial needs and is allowed. `@pytest.mark.openclaw(...)` takes the same keys."""

    context: Text | None = None
    """Put before the first message."""
    needs: OneOrMore[Text] = ()
    env: OneOrMore[VariableName] = ()
    network: bool = True
    browser: bool = False
    site: InnerPath | None = None
    """A folder, beside the case, whose pages the agent can request."""
    timeout: Positive | None = None
    max_calls: Count | None = None
    outputs: OneOrMore[InnerPath] = ()
    reference: tuple[Annotated[Move, BeforeValidator(_read_move)], ...] = ()


class Prompt(Schema):
    prompt: Text
    new_conversation: bool = False


def _read_turn(node: Any) -> Any:
    return {"prompt": node} if isinstance(node, str) else node


class Case(Conditions):
    filled_by_us = frozenset({"id", "path", "seed_folder", "site"})

    id: str = ""
    """Unique in a run, and the same wherever the case is checked out."""
    path: Path = Field(default_factory=Path)
    seed_folder: Path | None = None
    title: str = ""
    domain: Text | None = None
    tags: OneOrMore[Text] = ()
    turns: tuple[Annotated[Prompt, BeforeValidator(_read_turn)], ...] = ()
    checks: tuple[SerializeAsAny[Check], ...] = ()
    judge: Annotated[Rubric, BeforeValidator(Rubric.read)] | None = None

    @property
    def is_hand_written(self) -> bool:
        return not self.turns

    @property
    def key_paths(self) -> list[str]:
        checked = [path for check in self.checks for path in check.workspace_paths]
        return list(dict.fromkeys([*self.outputs, *checked]))

    def read_seed(self) -> Tree:
        return read_folder(self.seed_folder) if self.seed_folder else {}

    def read_site(self) -> Tree:
        return read_folder(self.path.parent / self.site) if self.site else {}
