"""A row's functions as OpenAI tools."""

from typing import Any

from pytest_openclaw.cases.toolbox import Toolbox
from pytest_openclaw.formats.bfcl.rows import Function
from pytest_openclaw.relay.offer import Json

_JSON_TYPES = {
    "dict": "object",
    "float": "number",
    "tuple": "array",
    **{name: name for name in ("object", "number", "array", "integer", "boolean")},
}


class Functions(Toolbox):
    gives_results = False

    offered: tuple[Function, ...]

    def schemas(self) -> list[Json]:
        return [{"type": "function", "function": _as_json(one)} for one in self.offered]


def _as_json(function: Function) -> Json:
    parameters = _json_schema({"type": "dict", **function.parameters.model_dump()})
    return {"name": function.name, "description": function.description, "parameters": parameters}


def _json_schema(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    converted = {**schema, "type": _JSON_TYPES.get(str(schema.get("type")), "string")}
    if schema.get("type") == "float":
        converted["format"] = "float"
    if isinstance(properties := schema.get("properties"), dict):
        converted["properties"] = {key: _json_schema(one) for key, one in properties.items()}
    if "items" in schema:
        converted["items"] = _json_schema(schema["items"])
    return converted
