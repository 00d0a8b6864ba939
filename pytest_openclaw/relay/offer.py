"""The tools that a caller owns, and the three names that each goes by."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pytest_openclaw.errors import InputError
from pytest_openclaw.text import digest, one_line, quoted

Json = dict[str, Any]

ALIAS = re.compile(r"caller_tool_[0-9a-f]{10}")

_LONGEST_NAME = 64
_SHAPE = '{"type": "function", "function": {"name": ..., "parameters": {...}}}'
# OpenClaw would convert arguments to a schema's types, and answer a wrong call by itself.
# So it carries them as text, and the caller gets what the model wrote.
_ENVELOPE = {
    "type": "object",
    "properties": {"ticket": {"type": "integer"}, "written": {"type": "string"}},
}


def plain_name(name: str) -> str:
    """In the letters that every provider takes."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST_NAME]


@dataclass(frozen=True)
class Tool:
    name: str
    """The caller's."""
    shown: str
    """The model's."""
    alias: str
    """OpenClaw's, since it refuses one that a tool of its own has."""
    function: Json

    def for_model(self) -> Json:
        return {"type": "function", "function": {**self.function, "name": self.shown}}

    def for_openclaw(self) -> Json:
        description = self.function.get("description", "")
        function = {"name": self.alias, "description": description, "parameters": _ENVELOPE}
        return {"type": "function", "function": function}


class Offer:
    def __init__(self, schemas: Iterable[Any] = ()) -> None:
        functions = [_function(schema, number) for number, schema in enumerate(schemas, start=1)]
        names = [function["name"] for function in functions]
        self.tools: list[Tool] = []
        self._by_name: dict[str, Tool] = {}
        for function in functions:
            if (name := function["name"]) in self._by_name:
                raise InputError(f"Two tools are named {quoted(name)}.")
            shown, copies = plain_name(name), 1
            while shown != name and (shown in names or shown in self._by_name):
                copies += 1
                shown = f"{plain_name(name)[: _LONGEST_NAME - 4]}_{copies}"
            tool = Tool(name, shown, f"caller_tool_{digest(name)[:10]}", function)
            self.tools.append(tool)
            self._by_name |= {name: tool, shown: tool}

    def find(self, name: str) -> Tool | None:
        """By the model's name for it, or the caller's, which a prompt may mention."""
        return self._by_name.get(name.strip())

    def made_up(self, name: str) -> Tool:
        """One that is not on offer. It passes through OpenClaw as one that is."""
        return replace(self.tools[0], name=name, shown=plain_name(name))

    def shown(self, name: str) -> str:
        return tool.shown if (tool := self.find(name)) else plain_name(name)

    @property
    def own_names(self) -> dict[str, str]:
        return {name: tool.name for name, tool in self._by_name.items()}

    def without_aliases(self, text: str) -> str:
        shown = {tool.alias: tool.shown for tool in self.tools}
        return ALIAS.sub(lambda found: shown.get(found[0], found[0]), text)

    def choice_for_model(self, choice: Any) -> Any:
        """OpenAI's `tool_choice`, or None when nothing is to be sent."""
        if choice is None or (choice in ("auto", "none") and not self.tools):
            return None
        if choice in ("auto", "none", "required") and self.tools:
            return choice
        function = choice.get("function") if isinstance(choice, Mapping) else None
        if isinstance(function, Mapping) and (tool := self.find(str(function.get("name")))):
            return {"type": "function", "function": {"name": tool.shown}}
        raise InputError(
            f"tool_choice cannot be {one_line(repr(choice), 100)}: it is auto or none, or with "
            "tools, required or a function that is among them."
        )


def _function(schema: Any, number: int) -> Json:
    function = schema.get("function") if isinstance(schema, Mapping) else None
    if not (
        isinstance(function, Mapping)
        and schema.get("type", "function") == "function"
        and isinstance(name := function.get("name"), str)
        and name.strip() == name != ""
        and isinstance(function.get("parameters") or {}, Mapping)
    ):
        raise InputError(f"Tool {number} should be {_SHAPE}, not {one_line(repr(schema), 200)}.")
    given = {key: value for key, value in function.items() if value is not None}
    return {**given, "parameters": given.get("parameters") or {"type": "object", "properties": {}}}
