"""The tools that a case declares, and where their results come from."""

import json
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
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

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.parsing import Fields, read_bytes
from pytest_openclaw.core.schema import Data, Schema, Text, as_data, problem_at
from pytest_openclaw.core.text import decode, parse_json, quoted
from pytest_openclaw.core.trajectory import Turn
from pytest_openclaw.core.workspace import Entry, Tree, read_folder, tree_digest
from pytest_openclaw.grading.checks.code import PythonCheck
from pytest_openclaw.grading.checks.conditions import Matcher
from pytest_openclaw.grading.checks.json_values import read_schema
from pytest_openclaw.network.client_tools import Json
from pytest_openclaw.network.completion import RawToolCall
from pytest_openclaw.network.mocks import HttpMock
from pytest_openclaw.network.policy import NetworkPolicy
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.openclaw.conversation import ToolConversation
from pytest_openclaw.openclaw.driver import Driver, TurnResult
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.functions import FunctionServer, SandboxedFunction

TOOLS_FOLDER = "tools"

CALL_SECONDS = 60
_ADAPTER = Path(__file__).with_name("tool_adapter.py")
Watch = Callable[[Turn, Callable[[], Any]], Awaitable[TurnResult | None]]
"""Takes one step of a turn within the attempt's limits, and fills in the turn."""


def _as_text(node: Any) -> Any:
    is_data = isinstance(node, dict | list)
    return json.dumps(as_data(node), ensure_ascii=False) if is_data else node


_Result = Annotated[str, BeforeValidator(_as_text)]


class FixedResult(Schema):
    """What a tool returns when its arguments match: an entry under `when`."""

    arguments: dict[str, Annotated[Matcher, BeforeValidator(Matcher.read)]] = Field(min_length=1)
    result: _Result

    def fits(self, arguments: Json) -> bool:
        wanted = self.arguments.items()
        return all(key in arguments and matcher.accepts(arguments[key]) for key, matcher in wanted)


class DeclaredTool(Schema):
    """An entry under `tools`: a tool that the case offers to the model."""

    name: Text
    description: str = ""
    parameters: Data = Field(default_factory=dict)
    """A JSON Schema."""
    when: tuple[FixedResult, ...] = ()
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

    def answer_without_code(self, arguments: Json) -> str | None:
        required = self.parameters.get("required", ())
        if missing := [name for name in required if name not in arguments]:
            return f"Error: the call lacks {', '.join(missing)}."
        return next((one.result for one in self.when if one.fits(arguments)), self.result)


class CaseTools(Schema):
    """All the tools that a case offers to the model."""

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
            source = decode(read_bytes(case_folder / file, is_limited=False))
            code[file] = Entry("file", source.encode())
        return code

    def inputs(self, case_folder: Path) -> Any:
        """All that decides what the agent finds, as JSON."""
        code = tree_digest(self.read_code(case_folder))
        return [self.schemas(), self.model_dump(mode="json"), code]


class ToolRunner:
    """Answers the calls of a case's tools for one attempt. Code runs in a sandbox of its own."""

    def __init__(self, tools: CaseTools, case_folder: Path) -> None:
        self.tools, self._folder = tools, case_folder
        self._server: FunctionServer | None = None

    async def start(
        self, backend: Backend, network: NetworkPolicy, mocks: Sequence[HttpMock] = ()
    ) -> None:
        from pytest_openclaw.network.proxy import start_behind_proxy

        if not (code := self.tools.read_code(self._folder)):
            return
        function = SandboxedFunction("The code of the case's tools", _ADAPTER, code)
        sandbox = await start_behind_proxy(backend, network, mocks)
        self._server = FunctionServer(function, sandbox, CALL_SECONDS)
        await self._server.start(self.tools.functions)

    async def result_of(self, call: RawToolCall) -> str:
        if not (tool := next((one for one in self.tools.tools if one.name == call.name), None)):
            return f"Error: there is no tool named {call.name}."
        try:
            arguments = parse_json(call.arguments)
        except ValueError:
            arguments = None
        if not isinstance(arguments, dict):
            return "Error: the arguments are not a JSON object."
        if (fixed := tool.answer_without_code(arguments)) is not None:
            return fixed
        assert self._server
        result = await self._server.call(tool.name, arguments)
        if result.crash:
            raise TrialError(f"The tool {tool.name} failed: {result.crash}")
        return str(result.returned)

    async def close(self) -> None:
        if self._server:
            await self._server.close()


class ToolTurns:
    """Takes the turns of a case that has its own tools, answering each call of them."""

    def __init__(self, tools: CaseTools, case_folder: Path, history: Sequence[Json] = ()) -> None:
        self.runner = ToolRunner(tools, case_folder)
        self._tools, self._opening = tools, [*tools.opening, *history]
        self._conversation = ToolConversation()

    async def take(self, turn: Turn, driver: Driver, traffic: ModelTraffic, watch: Watch) -> None:
        if turn.new_conversation:
            self._conversation, self._opening = ToolConversation(), [*self._tools.opening]
        conversation, tools = self._conversation, self._tools
        new_messages: list[Json] = [{"role": "user", "content": turn.prompt}]
        while True:
            history = [*(conversation.history or self._opening), *new_messages]
            step = partial(conversation.ask, driver, traffic, history, tools.schemas())
            outcome = await watch(turn, step)
            if not (outcome and outcome.calls and tools.gives_results):
                return
            turn.reply = ""  # What the model said beside its calls is not yet its reply.
            new_messages = [
                {"role": "tool", "tool_call_id": c.id, "content": await self.runner.result_of(c)}
                for c in outcome.calls
            ]
