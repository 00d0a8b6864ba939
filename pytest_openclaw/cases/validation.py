"""What a case tells `pytest-openclaw validate`. None of it has any effect on a trial."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from pytest_openclaw.cases.moves import Moves
from pytest_openclaw.inputs.schema import Count, InnerPath, OneOrMore, Schema, Text, problem_at


class Answer(Schema):
    """The reference's result with some changes, or what other moves lead to."""

    name: Text | None = None
    """What to call it in a report."""
    moves: Moves = ()
    """Played on real OpenClaw, in place of the reference."""
    files: dict[InnerPath, str] = Field(default_factory=dict)
    """Paths and their whole content."""
    absent: OneOrMore[InnerPath] = ()
    """Files or folders that are taken away."""
    reply: str | None = None
    """In place of the last reply, or of that of `turn`."""
    turn: Count | None = None

    @model_validator(mode="after")
    def _differs(self) -> Self:
        if not (self.moves or self.files or self.absent or self.reply is not None):
            raise ValueError("an answer needs files, absent, reply or moves.")
        if self.turn and self.reply is None:
            raise ValueError("turn goes with reply, which is missing.")
        return self


class Validation(Schema):
    right: tuple[Answer, ...] = ()
    """Other answers that must pass."""
    wrong: tuple[Answer, ...] = ()
    """Answers that must fail."""
    survivors: dict[Text, Text] = Field(default_factory=dict)
    """Damage that the checks let pass, by its name, with why that is right. * matches any text."""

    @field_validator("survivors", mode="before")
    @classmethod
    def _name_something(cls, node: Any) -> Any:
        for name in node if isinstance(node, dict) else ():
            if not any(map(str.isalpha, name)):
                raise problem_at(name, "this would excuse any damage. Name the survivor.")
        return node
