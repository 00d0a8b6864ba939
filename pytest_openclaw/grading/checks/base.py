"""What every kind of check has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import Finding
from pytest_openclaw.core.schema import Positive, Schema, Text
from pytest_openclaw.core.text import quoted
from pytest_openclaw.core.trajectory import Trajectory, Turn
from pytest_openclaw.grading.code_runner import CodeRunner


def _turn_or_all(value: Any) -> Any:
    if value != "all" and not (str(value).isdecimal() and int(value) >= 1):
        raise ValueError(f"give a turn's number, from 1, or all; not {quoted(str(value))}.")
    return "all" if value == "all" else int(value)


TurnChoice = Annotated[int | Literal["all"], BeforeValidator(_turn_or_all)]
# Stored digests of checks have no such key.
AgentChoice = Annotated[Text | None, Field(exclude_if=lambda id: id is None)]


@dataclass(frozen=True)
class Subject:
    """What a check looks at."""

    evidence: Evidence
    case_folder: Path
    code: CodeRunner


class Check(Schema, ABC):
    """One entry under `checks:`. A subclass's fields are the entry's keys."""

    filled_by_us = frozenset({"line", "at_step"})

    name: Text | None = None
    required: bool = True
    weight: Positive = 1
    penalty: Positive | None = Field(default=None, exclude_if=lambda given: given is None)
    """The weight that breaking its guard costs, in place of the whole score."""
    dimension: Text | None = None
    line: int | None = None
    at_step: int | None = Field(default=None, exclude=True)
    """The step at whose end it is made. None for the end of the trial."""

    def at(self, step: int) -> Self:
        """As that step's check, which looks at that step's turns unless it names others."""
        has_no_turn = "turn" in type(self).model_fields.keys() - self.model_fields_set
        return self.model_copy(update={"at_step": step} | ({"turn": step} if has_no_turn else {}))

    @abstractmethod
    def describe(self) -> str:
        """A few words on what is looked at, such as "file total.txt"."""

    @abstractmethod
    def examine(self, subject: Subject) -> Iterable[Finding]: ...

    @property
    def earns(self) -> bool:
        """False when every finding is a guard."""
        return True

    @property
    def guards(self) -> bool:
        """True when any finding is a guard."""
        return not self.earns

    @property
    def is_on_words(self) -> bool:
        """Whether it looks at what the agent said, and not at what it did."""
        return False

    @property
    def workspace_paths(self) -> tuple[str, ...]:
        """Files that are kept first when a workspace is too large to keep whole."""
        return ()

    def missing_evidence(self, evidence: Evidence, findings: Sequence[Finding]) -> str | None:
        """What was lost of the workspace that could have changed these findings."""
        return next(filter(None, map(evidence.lost, self.workspace_paths)), None)

    def is_cut_short(self, trajectory: Trajectory, stopped: Turn) -> bool:
        """Whether its guard was to cover time that did not pass, since that turn met a limit."""
        is_waiting = any(step.kind == "wait" for step in trajectory.steps[-1:])
        covers_it = getattr(self, "turn", "all") in ("all", trajectory.step)
        return is_waiting and covers_it and not self.earns

    @property
    def case_paths(self) -> tuple[str, ...]:
        """Files beside the case that the result depends on."""
        return ()

    @model_validator(mode="after")
    def _guards_are_required(self) -> Self:
        if self.guards and not self.required:
            raise ValueError("a guard zeroes the score when broken, so it cannot be optional.")
        if self.penalty and not self.guards:
            raise ValueError("penalty is the cost of breaking a guard, and this check has none.")
        return self
