"""The case that every file format and every hand-written test becomes."""

from collections.abc import Mapping
from copy import copy
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
)

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.director import Director
from pytest_openclaw.cases.moves import Moves
from pytest_openclaw.cases.packages import Packages
from pytest_openclaw.cases.rigging import Rigging
from pytest_openclaw.cases.rubric import Rubric
from pytest_openclaw.cases.suite import Suite
from pytest_openclaw.cases.tags import why_not_a_tag
from pytest_openclaw.cases.toolbox import Toolbox
from pytest_openclaw.cases.treatment import Treatment
from pytest_openclaw.cases.validation import Validation
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.grading.checks.patterns import check_pattern
from pytest_openclaw.grading.rule import ScoringRule
from pytest_openclaw.inputs.schema import (
    Count,
    InnerPath,
    OneOrMore,
    Positive,
    Program,
    Schema,
    Text,
    VariableName,
    problem_at,
)
from pytest_openclaw.services.plan import Services
from pytest_openclaw.text import suggestion
from pytest_openclaw.variants.model import Template, Variant
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Tree


class Conditions(Schema):
    """What a trial needs and is allowed. `@pytest.mark.openclaw(...)` takes the same keys."""

    context: Text | None = None
    """Put before the first message."""
    needs: OneOrMore[Program] = ()
    packages: Packages | None = None
    env: OneOrMore[VariableName] = ()
    network: bool = True
    browser: bool = False
    site: InnerPath | None = None
    """A folder, beside the case, whose pages the agent can request."""
    timeout: Positive | None = None
    max_calls: Count | None = None
    outputs: OneOrMore[InnerPath] = ()
    masks: OneOrMore[Annotated[Text, AfterValidator(check_pattern)]] = ()
    """Patterns for parts of tool results that may differ in a replay."""
    reference: Moves = ()


def _unless_blank(node: Any) -> Any:
    if isinstance(node, str) and not node.strip():
        raise problem_at(node, "the prompt is empty.")
    return node


Message = Annotated[str, BeforeValidator(_unless_blank)]


class Prompt(Schema):
    prompt: Message
    new_conversation: bool = False


def _read_turn(node: Any) -> Any:
    return {"prompt": node} if isinstance(node, str) else node


def _read_check(node: Any, info: ValidationInfo) -> Check:
    if isinstance(node, Check):
        return node
    kinds: Mapping[str, type[Check]] = (info.context or {}).get("check_kinds", BUILT_IN)
    keys = list(node) if isinstance(node, dict) else []
    if not (named := [key for key in keys if key in kinds]):
        hint = next(filter(None, (suggestion(key, kinds) for key in keys or [str(node)])), "")
        raise problem_at(node, f"a check starts with one of: {', '.join(kinds)}.{hint}")
    # One kind's name may be a key of another, as `file` would be of a check on tables.
    fitting = [name for name in named if set(named) - {name} <= kinds[name].model_fields.keys()]
    if not fitting:
        raise problem_at(named[1], f"{named[0]} and {named[1]} are two checks: start each with -.")
    fields = copy(node)
    fields["line"] = getattr(node, "line", None)
    return kinds[fitting[0]].model_validate(fields, context=info.context)


class Case(Conditions):
    filled_by_us = frozenset(
        {"id", "path", "seed_folder", "site", "suite", "rule", "rigging", "agent"}
        | {"weight", "is_selected", "skip", "position", "ends_at_a_failed_turn"}
        | {"template", "variant", "edition", "director", "treatment"}
    )

    id: str = ""
    """Unique in a run, and the same wherever the case is checked out."""
    path: Path = Field(default_factory=Path)
    seed_folder: Path | None = None
    title: str = ""
    domain: Text | None = None
    tags: OneOrMore[Text] = ()
    turns: tuple[Annotated[Prompt, BeforeValidator(_read_turn)], ...] = ()
    services: Services | None = None
    tools: Annotated[SerializeAsAny[Toolbox], BeforeValidator(Toolbox.read)] | None = None
    openclaw_tools: bool = True
    checks: tuple[Annotated[SerializeAsAny[Check], BeforeValidator(_read_check)], ...] = ()
    judge: Annotated[Rubric, BeforeValidator(Rubric.read)] | None = None
    difficulty: Literal["easy", "medium", "hard"] | None = None
    private: bool = False
    validation: Validation | None = None

    template: Template | None = None
    """Set when there is a variant.py."""
    variant: Variant | None = None
    edition: str | None = None
    """The digest of the run's seed."""
    treatment: Treatment | None = None
    """Set in an arm of an experiment."""

    # Set by the loaders of imported suites.
    suite: Suite | None = None
    rule: ScoringRule = Field(default_factory=ScoringRule)
    rigging: Rigging | None = None
    director: Director | None = None
    agent: Agent | None = None
    """Used unless the user names one."""
    weight: float = 1
    is_selected: bool = True
    """False when the chosen profile leaves it out."""
    skip: str | None = None
    """Why it cannot be run here."""
    position: int = 0
    """Lower ones run first. Equal ones run as they were collected."""
    ends_at_a_failed_turn: bool = False

    @field_validator("tags", "domain", mode="before")
    @classmethod
    def _can_be_markers(cls, node: Any) -> Any:
        for tag in node if isinstance(node, list | tuple) else [node]:
            if isinstance(tag, str) and (reason := why_not_a_tag(tag)):
                raise problem_at(tag, reason)
        return node

    @property
    def can_earn(self) -> bool:
        return bool(self.judge) or self.earns_without_a_judge

    @property
    def earns_without_a_judge(self) -> bool:
        return self.rule.earns or any(check.earns for check in self.checks)

    @property
    def is_hand_written(self) -> bool:
        return not self.turns

    @property
    def key_paths(self) -> list[str]:
        checked = [path for check in self.checks for path in check.workspace_paths]
        return list(dict.fromkeys([*self.outputs, *checked]))

    def read_seed(self) -> Tree:
        if self.variant:
            return self.variant.workspace
        return read_folder(self.seed_folder) if self.seed_folder else {}

    def starting_workspace(self, agent: Agent) -> Tree:
        """The case's files over the agent's."""
        files = {**agent.read_template(), **self.read_seed()}
        return self.treatment.furnish(files) if self.treatment else files

    def read_site(self) -> Tree:
        if self.variant:
            return self.variant.site
        return read_folder(self.path.parent / self.site) if self.site else {}
