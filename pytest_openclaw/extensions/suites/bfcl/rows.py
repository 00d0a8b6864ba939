"""Reading question and answer files."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn, TypeVar

from pydantic import BaseModel, Field, ValidationError

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located, read_text
from pytest_openclaw.core.schema import Text, explain
from pytest_openclaw.core.text import parse_json
from pytest_openclaw.extensions.suites.common import ImportedModel

Model = TypeVar("Model", bound=BaseModel)
Accepted = dict[str, list[Any]]
"""For each parameter, the values that pass. With "" among them it may be left out."""

# Rows stand one on a line, but a tool that tidies JSON spreads them out or makes a list of them.
_BETWEEN_ROWS = re.compile(r"[\s,\[\]]*")


class BfclMessage(ImportedModel):
    """One message of a question."""

    role: Literal["system", "user", "assistant"]
    content: str


class Parameters(ImportedModel):
    """A function's parameters, in BFCL's dialect of JSON Schema."""

    descriptive_keys = ("type",)

    properties: dict[str, dict[str, Any]] = Field(default_factory=dict)
    required: list[str] = Field(default_factory=list)


class Function(ImportedModel):
    """A function that a question offers."""

    name: Text
    description: str = ""
    parameters: Parameters = Parameters()


class BfclQuestion(ImportedModel):
    """A row of a question file."""

    descriptive_keys = ("id",)

    question: Annotated[
        list[Annotated[list[BfclMessage], Field(min_length=1)]], Field(min_length=1)
    ]
    function: list[Function]


class BfclAnswer(ImportedModel):
    """A row of an answer file: the calls that are expected."""

    descriptive_keys = ("id",)

    ground_truth: Annotated[
        list[Annotated[dict[str, Accepted], Field(min_length=1, max_length=1)]], Field(min_length=1)
    ]


@dataclass(frozen=True)
class BfclRow:
    """A row of either file before it is validated, with its place for errors."""

    path: Path
    line: int
    id: str
    fields: dict[str, Any]

    def read_as(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.fields)
        except ValidationError as error:
            self.refuse(explain(error.errors()[0]))

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(located(self.path, self.line, f"{self.id}: {problem}")) from None


def read_rows(path: Path) -> dict[str, BfclRow]:
    rows: dict[str, BfclRow] = {}
    for line, fields in _values(path):
        if not (isinstance(fields, dict) and isinstance(id := fields.get("id"), str) and id):
            raise InputError(located(path, line, 'a row should be an object with an "id".'))
        row = BfclRow(path, line, id, fields)
        if (first := rows.setdefault(id, row)) is not row:
            row.refuse(f"line {first.line} has this id too.")
    return rows


def _values(path: Path) -> Iterator[tuple[int, Any]]:
    text, decoder = read_text(path, is_limited=False).replace("\r", "\n"), json.JSONDecoder()
    line, counted, end = 1, 0, 0
    while (gap := _BETWEEN_ROWS.match(text, end)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
            # The strict parser is slow, so it gets only the rows that may need it.
            source = text[start:end]
            if any(sign in source for sign in ("\\ud", "\\uD", "NaN", "Infinity")):
                value = parse_json(source)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise InputError(located(path, line, f"this row is not valid JSON: {cause}.")) from None
        yield line, value
