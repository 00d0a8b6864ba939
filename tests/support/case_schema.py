"""Makes the JSON Schema of case.yaml from the models: `python tests/support/case_schema.py`.

pydantic's own schema would describe what a case becomes. This describes what may be typed: short
forms, unquoted numbers where text is meant, and `{{name}}` for any value.
"""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator

from pytest_openclaw.cases.case import STEP_KINDS
from pytest_openclaw.cases.case_file import _CaseDocument
from pytest_openclaw.cases.reference import StepReference
from pytest_openclaw.cases.schedule import JobEntry
from pytest_openclaw.extensions.authoring import SCHEMA
from pytest_openclaw.grading.checks import BUILT_IN

TEXT, PLACEHOLDER = {"$ref": "#/definitions/text"}, {"$ref": "#/definitions/placeholder"}
_SIMPLE = {datetime: "string", bool: "boolean", int: "integer", float: "number", Decimal: "number"}
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum"}
_MOVE = {
    "type": "object",
    "minProperties": 1,
    "maxProperties": 1,
    "properties": {"reply": TEXT, "sub_agent": {"type": "array", "minItems": 1}},
    "additionalProperties": {"anyOf": [{"type": ["object", "null"]}, PLACEHOLDER]},
}


def either(*choices):
    flat = [one for choice in choices for one in choice.get("anyOf", [choice])]
    unique = [one for index, one in enumerate(flat) if one not in flat[:index]]
    return {} if {} in unique else unique[0] if len(unique) == 1 else {"anyOf": unique}


class _Maker:
    def __init__(self):
        self.definitions = {
            "text": {"type": ["string", "number", "boolean"]},
            "placeholder": {"type": "string", "pattern": r"\{\{\w+\}\}"},
        }

    def model(self, model):
        name = model.__name__.lstrip("_")
        if name not in self.definitions:
            fields = model.model_fields.items()
            own = {f.alias or n: f for n, f in fields if n not in model.filled_by_us}
            self.definitions[name] = {
                "type": "object",
                "properties": {n: self.of(f.annotation, f.metadata) for n, f in own.items()},
                "required": [n for n, field in own.items() if field.is_required()],
                "additionalProperties": False,
            }
        return {"$ref": f"#/definitions/{name}"}

    def of(self, kind, metadata=()):
        if get_origin(kind) is Annotated:
            kind, *more = get_args(kind)
            more = [part for one in more for part in getattr(one, "metadata", [one])]
            return self.of(kind, [*more, *metadata])
        readers = [one.func.__qualname__ for one in metadata if isinstance(one, BeforeValidator)]
        if "_read_check" in readers:
            return either(*map(self.model, BUILT_IN.values()), PLACEHOLDER)
        if kind == StepReference:
            return either(self._plain(kind, ()), self.of(get_args(kind)[1]))
        if "_read_turn" in readers:
            return either(*map(self.model, STEP_KINDS), TEXT)
        if "_read_jobs" in readers:
            job = either(self.model(JobEntry), TEXT)
            return either(job, {"type": "array", "items": job})
        if "_read_move" in readers:
            return either(_MOVE, PLACEHOLDER)
        if "ExpectedValue.read" in readers:
            return {}
        schema = self._plain(kind, metadata)
        for reader in readers:
            schema = either(schema, *self._short_forms(reader, kind))
        return schema

    def _short_forms(self, reader, kind):
        if reader in ("_as_list", "_one_or_more"):
            return [self.of(get_args(kind)[0])]
        if reader == "Rubric.read":
            criteria = kind.model_fields["criteria"]
            return [TEXT, self.of(criteria.annotation, criteria.metadata)]
        if reader in ("Matcher.read", "_read_matcher"):
            return [TEXT, {"type": ["array", "null"]}]
        if reader == "_read_pattern":
            return [{"enum": ["any"]}]
        if reader in ("_criterion", "_folder_or_edits"):
            return [TEXT]
        # Of a reader that is not known here, nothing can be said to be wrong.
        return (
            []
            if reader
            in ("_read_mock", "_one_line", "read_host", "as_data", "_unless_blank", "_turn_or_all")
            else [{}]
        )

    def _plain(self, kind, metadata):
        origin, arguments = get_origin(kind), get_args(kind)
        if kind is str:
            return TEXT
        if kind is Any:
            return {}
        if kind is NoneType:
            return {"type": "null"}
        if origin in (Union, UnionType):
            return either(*map(self.of, arguments))
        if origin is Literal:
            schema = {"enum": list(arguments)}
        elif origin in (tuple, list):
            schema = {"type": "array", "items": self.of(arguments[0])}
        elif origin in (dict, Mapping):
            schema = {"type": "object", "additionalProperties": self.of(arguments[1])}
        elif issubclass(kind, BaseModel):
            schema = self.model(kind)
        else:
            schema = {"type": _SIMPLE[kind]}
            for one in metadata:
                schema |= {
                    to: getattr(one, key) for key, to in _BOUNDS.items() if hasattr(one, key)
                }
        return either(schema, PLACEHOLDER)


def case_schema():
    maker = _Maker()
    maker.model(_CaseDocument)
    case = maker.definitions.pop("CaseDocument")
    page = (Path(__file__).parents[2] / "docs/reference/case-file.md").read_text()
    table = page.split("\n## Keys\n")[1].split("\n## ")[0]
    for key, meaning in re.findall(r"^\| `(\w+)` \| (.*?) \|", table, re.MULTILINE):
        schema = case["properties"][key]
        said = {"description": re.sub(r"\[(.*?)\]\(.*?\)", r"\1", meaning)}
        case["properties"][key] = said | ({"allOf": [schema]} if "$ref" in schema else schema)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A pytest-openclaw case",
        **case,
        "definitions": maker.definitions,
    }


def as_published():
    return json.dumps(case_schema(), indent=1) + "\n"


if __name__ == "__main__":
    SCHEMA.write_text(as_published())
