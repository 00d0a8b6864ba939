"""The keys of test.yaml."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from pytest_openclaw.formats.pae.blocks import Block, File, FreeMap, Id, Tags
from pytest_openclaw.formats.pae.checks import CaseCheck
from pytest_openclaw.inputs.schema import Text

Role = Literal["system", "user", "assistant", "tool"]


class Source(Block):
    path: Text
    format: Literal["yaml", "json"] | None = None


class Message(Block):
    role: Role
    name: str | None = None
    content: str | None = None
    source: Source | None = None

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if (self.content is None) == (self.source is None):
            raise ValueError("a message takes either content or source.")
        return self


class Input(Block):
    messages: tuple[Message, ...] = ()
    turns: tuple[Message, ...] = ()
    attachments: tuple[Text, ...] = ()
    context: FreeMap = Field(default_factory=dict)

    @field_validator("context")
    @classmethod
    def _hints_are_a_mapping(cls, context: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(context.get("openclaw"), dict | None):
            raise ValueError("context.openclaw should be keys and values.")
        return context

    @property
    def hints(self) -> dict[str, Any]:
        """The only part of the context that the agent is sent."""
        return self.context.get("openclaw") or {}


class Runner(Block):
    is_open = True

    type: Literal["openclaw", "llm_probe"]


class Expectation(Block):
    unused = ("weight",)

    text: str
    weight: float = 1
    metadata: FreeMap = Field(default_factory=dict)


class Expectations(Block):
    hard_expectations: tuple[Expectation, ...] = ()
    soft_expectations: tuple[Expectation, ...] = ()


class Scale(Block):
    min: NonNegativeFloat = 0
    max: NonNegativeFloat = 10
    anchors: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.max <= self.min:
            raise ValueError("a scale's max must be more than its min.")
        return self


class RubricCriterion(Block):
    name: Text
    what_good_looks_like: Text
    what_bad_looks_like: Text


class CaseRubric(Block):
    version: Literal["1"] = "1"
    scale: Scale = Field(default_factory=Scale)
    criteria: tuple[RubricCriterion, ...] = ()
    scoring_instructions: str | None = None


class CaseFile(File):
    case_id: Id
    runner: Runner
    input: Input
    expectations: Expectations = Field(default_factory=Expectations)
    rubric: CaseRubric | None = None
    deterministic_checks: tuple[CaseCheck, ...] = ()
    tags: Tags = ()
    metadata: FreeMap = Field(default_factory=dict)
