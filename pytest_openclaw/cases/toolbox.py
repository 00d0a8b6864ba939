"""The tools that a case declares, and where their results come from."""

import json
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    BeforeValidator,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from pytest_openclaw.errors import InputError
from pytest_openclaw.grading.checks.code import PythonCheck
from pytest_openclaw.grading.checks.conditions import Matcher
from pytest_openclaw.grading.checks.json_values import read_schema
from pytest_openclaw.inputs.document import Fields, located
from pytest_openclaw.inputs.schema import Data, Schema, Text, as_data, problem_at
from pytest_openclaw.relay.offer import Json
from pytest_openclaw.text import decode, quoted
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Entry, Tree, tree_digest

TOOLS_FOLDER = "tools"


def _as_text(node: Any) -> Any:
    is_data = isinstance(node, dict | list)
    return json.dumps(as_data(node), ensure_ascii=False) if is_data else node


_Result = Annotated[str, BeforeValidator(_as_text)]


class Canned(Schema):
    arguments: dict[str, Annotated[Matcher, BeforeValidator(Matcher.read)]] = Field(min_length=1)
    result: _Result

    def fits(self, given: Json) -> bool:
        wanted = self.arguments.items()
        return all(key in given and matcher.accepts(given[key]) for key, matcher in wanted)


class DeclaredTool(Schema):
    name: Text
    description: str = ""
    parameters: Data = Field(default_factory=dict)
    """A JSON Schema."""
    when: tuple[Canned, ...] = ()
    result: _Result | None = None
    python: Text | None = None
    """`file.py:function`, with the file beside the case."""

    @field_validator("name")
    @classmethod
    def _is_one_word(cls, name: str) -> str:
        if name.split() != [name]:
            raise ValueError(f"{quoted(name)} should have no spaces.")
        return name

    @field_validator("parameters")
    @classmethod
    def _describes_an_object(cls, schema: Json) -> Json:
        """A provider would refuse the request, and every model would seem to fail."""
        properties, required = schema.get("properties", {}), schema.get("required", [])
        if schema and not (
            schema.get("type") == "object"
            and isinstance(properties, dict)
            and all(isinstance(one, dict) for one in properties.values())
        ):
            example = "{type: object, properties: {city: {type: string}}}"
            raise ValueError(f"parameters should be a JSON Schema, such as {example}.")
        if not (isinstance(required, list) and all(str(name) in properties for name in required)):
            raise ValueError("required should be a list of names that are among the properties.")
        return schema

    @field_validator("parameters", mode="wrap")
    @classmethod
    def _has_known_keywords(cls, node: Any, read: ValidatorFunctionWrapHandler) -> Any:
        # An imported suite's tools stay as upstream wrote them.
        return read_schema(node, read, key="parameters") if isinstance(node, Fields) else read(node)

    @model_validator(mode="after")
    def _has_a_result(self, info: ValidationInfo) -> Self:
        if (self.result is None) == (self.python is None):
            raise ValueError(f"{self.name} needs either a result or a python function.")
        if self.python:
            # Named, placed and found as a check's function is.
            PythonCheck.model_validate({"python": self.python}, context=info.context)
        return self

    def answer_without_code(self, given: Json) -> str | None:
        if missing := [name for name in self.parameters.get("required", ()) if name not in given]:
            return f"Error: the call lacks {', '.join(missing)}."
        return next((one.result for one in self.when if one.fits(given)), self.result)


class Toolbox(Schema):
    gives_results: ClassVar[bool] = True
    """Otherwise a turn ends with the model's calls."""

    tools: tuple[DeclaredTool, ...] = ()
    opening: tuple[Json, ...] = ()
    """Messages that come before the first prompt."""

    @classmethod
    def read(cls, node: Any) -> Any:
        if isinstance(node, cls):
            return node
        if not (isinstance(node, list | tuple) and node):
            raise problem_at(node, "tools should be a list, with `- name:` for each tool.")
        names = [tool["name"] for tool in node if isinstance(tool, dict) and "name" in tool]
        for place, name in enumerate(names):
            if name in names[:place]:
                raise problem_at(name, f"two tools are named {name}.")
        return {"tools": node}

    def schemas(self) -> list[Json]:
        shown = {"name", "description", "parameters"}
        return [{"type": "function", "function": t.model_dump(include=shown)} for t in self.tools]

    @property
    def functions(self) -> dict[str, str]:
        return {tool.name: tool.python for tool in self.tools if tool.python}

    def read_code(self, case_folder: Path) -> Tree:
        if not self.functions:
            return {}
        helpers = read_folder(case_folder / TOOLS_FOLDER)
        code = {f"{TOOLS_FOLDER}/{path}": entry for path, entry in helpers.items()}
        for file in {target.rpartition(":")[0] for target in self.functions.values()}:
            try:
                code[file] = Entry("file", decode((case_folder / file).read_bytes()).encode())
            except OSError as error:
                problem = f"cannot be read: {error.strerror}."
                raise InputError(located(case_folder / file, None, problem)) from None
        return code

    def inputs(self, case_folder: Path) -> Any:
        """All that decides what the agent finds, as JSON."""
        code = tree_digest(self.read_code(case_folder))
        return [self.schemas(), self.model_dump(mode="json"), code]
