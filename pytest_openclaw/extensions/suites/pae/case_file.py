"""The keys of test.yaml, and the text that the agent is sent, which is exactly upstream's."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import MAX_BYTES, located, read_bytes, read_document, read_text
from pytest_openclaw.core.schema import Text, validate
from pytest_openclaw.core.text import parse_json
from pytest_openclaw.extensions.suites.common import inside
from pytest_openclaw.extensions.suites.pae.checks import CaseCheck
from pytest_openclaw.extensions.suites.pae.config_files import FreeMap, Id, PaeFile, PaeSchema, Tags
from pytest_openclaw.extensions.suites.pae.recognise import CASE_FILE, checkout_top

Role = Literal["system", "user", "assistant", "tool"]


class MessageSource(PaeSchema):
    """A file that holds the content of a message, or several messages."""

    path: Text
    format: Literal["yaml", "json"] | None = None


class InputMessage(PaeSchema):
    """An entry under `input.messages` or `input.turns`."""

    role: Role
    name: str | None = None
    content: str | None = None
    source: MessageSource | None = None

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if (self.content is None) == (self.source is None):
            raise ValueError("a message takes either content or source.")
        return self


class Input(PaeSchema):
    """The `input` block: what the agent is sent."""

    messages: tuple[InputMessage, ...] = ()
    turns: tuple[InputMessage, ...] = ()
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


class Runner(PaeSchema):
    """The `runner` block: whether upstream runs the case on OpenClaw."""

    is_open = True

    type: Literal["openclaw", "llm_probe"]


class CaseExpectation(PaeSchema):
    """One thing that the judge is told to look for."""

    unused = ("weight",)

    text: str
    weight: float = 1
    metadata: FreeMap = Field(default_factory=dict)


class Expectations(PaeSchema):
    """The `expectations` block."""

    hard_expectations: tuple[CaseExpectation, ...] = ()
    soft_expectations: tuple[CaseExpectation, ...] = ()


class Scale(PaeSchema):
    """The range of a rubric's marks, and what some of them mean."""

    min: NonNegativeFloat = 0
    max: NonNegativeFloat = 10
    anchors: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.max <= self.min:
            raise ValueError("a scale's max must be more than its min.")
        return self


class RubricCriterion(PaeSchema):
    """An entry under `rubric.criteria`."""

    name: Text
    what_good_looks_like: Text
    what_bad_looks_like: Text


class CaseRubric(PaeSchema):
    """The `rubric` block: how the judge is to give its overall mark."""

    version: Literal["1"] = "1"
    scale: Scale = Field(default_factory=Scale)
    criteria: tuple[RubricCriterion, ...] = ()
    scoring_instructions: str | None = None


class PaeCaseFile(PaeFile):
    """The keys of a test.yaml."""

    case_id: Id
    runner: Runner
    input: Input
    expectations: Expectations = Field(default_factory=Expectations)
    rubric: CaseRubric | None = None
    deterministic_checks: tuple[CaseCheck, ...] = ()
    tags: Tags = ()
    metadata: FreeMap = Field(default_factory=dict)


@dataclass(frozen=True)
class ResolvedInput:
    """The input with its sources read."""

    messages: tuple[InputMessage, ...] = ()
    turns: tuple[InputMessage, ...] = ()
    attachments: tuple[tuple[str, str], ...] = ()
    """Each one's name and text."""
    hints: str = ""

    def prompts(self) -> list[str]:
        opening = [_block(f"[{n}]", message) for n, message in enumerate(self.messages, start=1)]
        closing = [f"[attachment] {name}\n{text}\n" for name, text in self.attachments]
        closing += [f"[openclaw_hints]\n{self.hints}\n"] if self.hints else []
        if not self.turns:
            return [_joined([*opening, *closing])]
        first, *later = (_block("[user_turn]", turn) for turn in self.turns)
        opening = ["[initial_context]", *opening] if opening else []
        return [_joined([*opening, first, *closing]), *(_joined([turn]) for turn in later)]


def speaker(message: InputMessage) -> str:
    return f"{message.role} ({message.name})" if message.name else message.role


def _block(label: str, message: InputMessage) -> str:
    return f"{label} {speaker(message)}\n{message.content}\n"


def _joined(blocks: list[str]) -> str:
    return "\n".join(blocks).strip()


def read_input(written: Input, folder: Path) -> ResolvedInput:
    hints = written.hints
    return ResolvedInput(
        messages=tuple(_spliced(written.messages, folder)),
        turns=tuple(_spliced(written.turns, folder)),
        attachments=tuple(_attachment(named_file(folder, path)) for path in written.attachments),
        hints=json.dumps(hints, indent=2, sort_keys=True) if hints else "",
    )


def named_file(case_folder: Path, name: str | Path) -> Path:
    return inside(checkout_top(case_folder), case_folder / name, case_folder / CASE_FILE)


def _attachment(path: Path) -> tuple[str, str]:
    if len(data := read_bytes(path)) > MAX_BYTES:
        raise InputError(located(path, None, "larger than 1 MB, the most that a prompt takes."))
    return path.resolve().name, data.decode(errors="replace")


class _InputEntry(PaeSchema):
    """A message in a source file."""

    is_open = True

    role: Role | None = None
    name: str | None = None
    content: str = ""


def _spliced(messages: Sequence[InputMessage], folder: Path) -> Iterator[InputMessage]:
    for outer in messages:
        if not outer.source:
            yield outer
            continue
        path = named_file(folder, outer.source.path)
        for node in _entries(path, outer.source.format):
            entry = validate(_InputEntry, node, path)
            name = entry.name if "name" in node else outer.name
            yield InputMessage(role=entry.role or outer.role, name=name, content=entry.content)


def _entries(path: Path, format: str | None) -> list[Any]:
    is_json = (format or path.suffix.lower().lstrip(".")) == "json"
    try:
        found = parse_json(read_text(path)) if is_json else read_document(path)
    except ValueError as error:
        problem = f"not valid JSON: {getattr(error, 'msg', error)}."
        raise InputError(located(path, getattr(error, "lineno", None), problem)) from None
    if isinstance(found, str):
        return [{"content": found}]
    if isinstance(found, dict):
        found = found["messages"] if "messages" in found and "content" not in found else [found]
    if not (isinstance(found, list) and all(isinstance(entry, dict) for entry in found)):
        raise InputError(located(path, None, "a source holds text, a message or a list of them."))
    return found
