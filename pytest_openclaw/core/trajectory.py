"""What was said and done in a trial, as the relay saw it."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self, TypeVar

from pydantic import BaseModel

from pytest_openclaw.core.text import parse_json
from pytest_openclaw.core.usage import Usage

Limit = Literal["time", "calls", "dollars", "runs", "context", "memory", "crash"]
"""What stopped an agent. The last two are deaths of OpenClaw that the agent's command caused."""
CRASHES: tuple[Limit, ...] = ("memory", "crash")

MAIN_AGENT = "main"
"""The id of the one agent of a config that declares none."""

TurnCause = Literal["message", "answer", "job", "heartbeat", "compact"]
"""What starts a turn. An answer is the user's, to a question in a reply."""

WRAPPER = "tool_call"
UNPARSED = "unparsed"
"""The one argument of a call whose arguments were not a JSON object."""
# OpenClaw puts this before an error for Ollama. Checks read a result as other providers get it.
_OLLAMA_ERROR = "[tool error] "
_SELECTORS = ("id", "toolId", "name")
_BEHIND_TOOL_SEARCH = re.compile(r"^- ([\w-]+) \([\w-]+\)", re.MULTILINE)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_QUESTION_MARK = re.compile(r"\?(?![A-Za-z0-9=&/])|[\uff1f\u061f]")
_RUNTIME_LINE = re.compile(r"^Runtime: (?:name=.* \| )?agent=([\w-]+) \| ", re.MULTILINE)


def describe_stop(limit: Limit) -> str:
    """Words that can follow "it was", such as "stopped by the time limit"."""
    if limit == "crash":
        return "stopped when the agent's own command ended OpenClaw"
    return f"stopped by the {limit} limit"


class ToolCall(BaseModel):
    """A call that the model made. One made through `tool_call` is shown as the tool it names."""

    name: str
    arguments: dict[str, Any] = {}
    result: str | None = None
    """None when the model never got one."""
    id: str = ""
    turn: int = 1
    is_error: bool = False
    """Whether OpenClaw reported it as failed, which an MCP tool's result need not show."""
    has_ended: bool = False
    """Whether OpenClaw reported its end. A call that ends the turn has no result to show it."""
    cell: str | None = None
    """In Code Mode, the id of the cell that made it. The model saw only the cell's result."""
    agent: str | None = None


class ToolReport(NamedTuple):
    """What OpenClaw's gateway said of a tool call when it ended."""

    id: str
    name: str
    is_error: bool


class ModelCall(BaseModel):
    """One request to the model: its reply, or why it failed."""

    turn: int
    text: str = ""
    reasoning: str = ""
    tool_calls: list[ToolCall] = []
    finish_reason: str | None = None
    usage: Usage = Usage()
    seconds: float = 0
    model: str | None = None
    """The model that the provider says it ran."""
    provider: str | None = None
    fault: str | None = None
    """Why this try failed. The agent saw nothing of it."""
    agent: str | None = None
    """Whose request it was. None for a call of OpenClaw's own, such as for a summary."""


class Turn(BaseModel):
    """One message to the agent, and how the agent ended it."""

    prompt: str
    reply: str = ""
    new_conversation: bool = False
    stopped: Limit | None = None
    problem: str | None = None
    """What OpenClaw said went wrong, when the turn ended without a reply."""
    agent: str | None = None
    """The one that first called the model in it."""
    started_by: TurnCause = "message"
    sender: str | None = None
    """In a chat, the person who started it."""
    step: int | None = None
    """The number of the step that it is in. Without one, that is the turn's own number."""
    at: datetime | None = None
    """When it began, by the agent's clock."""

    @property
    def is_the_users(self) -> bool:
        return self.started_by in ("message", "answer")


class StepInfo(BaseModel):
    """A step that an attempt reached."""

    number: int
    kind: str
    """The key that names it in a case file, such as "prompt" or "wait"."""
    description: str
    at: datetime
    """When it began, by the agent's clock."""
    paths: list[str] = []
    """What the step itself, and not the agent, wrote or removed in the workspace."""


class Question(BaseModel):
    """Something that the user was asked, and the answer."""

    kind: Literal["ask_user", "reply", "approval"]
    text: str
    """For an approval, the command."""
    answer: str | None = None
    """For an approval, "approved" or "denied". None for a reply that got no answer."""
    source: Literal["rule", "persona", "default"] = "default"
    """Where the answer came from."""
    turn: int
    after_calls: int
    """How many model calls had been made when it was asked."""
    agent: str | None = None


_Part = TypeVar("_Part", Turn, ModelCall)


class Trajectory(BaseModel):
    """An attempt's turns and model calls, in order."""

    format_version: Literal[1] = 1
    workspace: str = ""
    """The path that the agent knew its workspace by."""
    system_prompt: str = ""
    tools: dict[str, list[str] | None] = {}
    """Those that the model was offered, with their arguments where it was told them."""
    case_tools: list[str] = []
    """Those of `tools` that are not OpenClaw's but the case's, or the caller's."""
    turns: list[Turn] = []
    calls: list[ModelCall] = []
    side_calls: list[ModelCall] = []
    """Those that OpenClaw made for itself, such as for a title, a summary or an image."""
    agents: list[str] = [MAIN_AGENT]
    """The ids of those in the config, with the default one first."""
    questions: list[Question] = []
    steps: list[StepInfo] = []
    history: list[Turn] = []
    """What the case says was said before the first step. No model had a part in it."""

    @property
    def step(self) -> int:
        """The number of the latest step that was reached."""
        return self.steps[-1].number if self.steps else len(self.turns)

    def step_of(self, turn: int) -> int:
        return (self.turns[turn - 1].step if 0 < turn <= len(self.turns) else None) or turn

    def turns_in(self, step: int | Literal["all"]) -> list[int]:
        """The numbers of a step's turns."""
        numbers = range(1, len(self.turns) + 1)
        return [number for number in numbers if step in ("all", self.step_of(number))]

    @property
    def last_asked(self) -> int:
        """The number of the last step in which the user wrote."""
        asked = [number for number, turn in enumerate(self.turns, start=1) if turn.is_the_users]
        return self.step_of(asked[-1]) if asked else self.step

    def until(self, step: int) -> "Trajectory":
        """As it was when that step ended."""
        count = sum(self.step_of(number) <= step for number in self.turns_in("all"))
        logs = {
            name: [entry for entry in getattr(self, name) if entry.turn <= count]
            for name in ("calls", "side_calls", "questions")
        }
        kept = {"turns": self.turns[:count], "steps": self.steps[:step]}
        return self.model_copy(update=logs | kept)

    def reply_in(self, step: int) -> str:
        """How the agent ended its exchange with the user there, or else all that it said."""
        turns = [self.turns[number - 1] for number in self.turns_in(step)]
        asked = [turn for turn in turns if turn.is_the_users]
        # What follows the neutral answer to a closing question does not replace the reply.
        is_neutral = any(
            (one.kind, one.source, self.step_of(one.turn)) == ("reply", "default", step)
            for one in self.questions
        )
        last = asked[-2:] if is_neutral else asked[-1:]
        return "\n\n".join(turn.reply for turn in last or turns if turn.reply)

    def of_agent(self, agent: str | None) -> Self:
        """With nothing left of what the other agents said, did or asked."""
        if agent is None:
            return self

        def own(part: _Part, **emptied: Any) -> _Part:
            return (
                part if (part.agent or self.agents[0]) == agent else part.model_copy(update=emptied)
            )

        parts = {
            "turns": [own(turn, reply="") for turn in self.turns],
            "calls": [own(call, text="", tool_calls=[]) for call in self.calls],
            "questions": [one for one in self.questions if (one.agent or self.agents[0]) == agent],
        }
        return self.model_copy(update=parts)

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [tool_call for call in self.calls for tool_call in call.tool_calls]


def agent_of(*texts: str) -> str | None:
    """The agent that a request is from, given its system prompt and its first user message.

    OpenClaw names it on the last line of one of them, after any text of the user's.
    """
    return next((found[-1] for text in texts if (found := _RUNTIME_LINE.findall(text))), None)


def questions_in(reply: str) -> str:
    """The lines of a reply that have a question mark, outside code and addresses."""
    lines = _CODE.sub("", reply).splitlines()
    return "\n".join(line.strip() for line in lines if _QUESTION_MARK.search(line))


def all_questions(trajectory: Trajectory) -> list[Question]:
    """In order, with those in replies that got no answer."""
    found = list(trajectory.questions)
    answered = {one.turn for one in found if one.kind == "reply"}
    for number, turn in enumerate(trajectory.turns, start=1):
        if number not in answered and (text := questions_in(turn.reply)):
            place = {"turn": number, "after_calls": sum(c.turn <= number for c in trajectory.calls)}
            found.append(Question(kind="reply", text=text, agent=turn.agent, **place))
    return sorted(found, key=lambda one: one.after_calls)


def attach_agents(trajectory: Trajectory) -> None:
    """Name the agent of each tool call and turn, from the model calls."""
    for call in trajectory.calls:
        for tool_call in call.tool_calls:
            tool_call.agent = call.agent
        for turn in trajectory.turns[call.turn - 1 : call.turn]:
            turn.agent = turn.agent or call.agent


def read_tool_call(
    id: str, name: str, arguments: str, turn: int, own_names: Mapping[str, str] | None = None
) -> ToolCall:
    """`own_names` has the caller's name for each of its tools, by the model's."""
    name, own_names = name.strip(), own_names or {}
    parsed = _as_object(arguments or "{}")
    if parsed is None:
        parsed = {UNPARSED: arguments}
    elif name.lower() == WRAPPER and name not in own_names:
        name, parsed = _unwrap(parsed)
    name = name.strip()
    return ToolCall(id=id, name=own_names.get(name, name), arguments=parsed, turn=turn)


def _as_object(value: Any) -> dict[str, Any] | None:
    with suppress(ValueError):
        value = parse_json(value) if isinstance(value, str) else value
    return value if isinstance(value, dict) else None


def _unwrap(wrapper: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Read every spelling that OpenClaw accepts, or a guard would miss calls that really ran."""
    nested = _as_object(wrapper.get("args") or wrapper.get("input")) or {}
    outer = {key: value for key, value in wrapper.items() if key not in ("args", "input")}
    selector = next((key for key in _SELECTORS if isinstance(outer.get(key), str)), None)
    if not selector:
        return _unwrap(outer | nested) if nested else (WRAPPER, wrapper)
    name = outer.pop(selector).rpartition(":")[2]
    dotted = {key[5:]: outer.pop(key) for key in list(outer) if key.startswith("args.")}
    return name, dotted | (nested or outer)


def note_tools(
    trajectory: Trajectory, prompt: str, offered: Mapping[str, Any], names: Mapping[str, str]
) -> None:
    """Add the tools that a request offers, directly or in the directory of tool search."""
    for name in behind_tool_search(prompt):
        trajectory.tools.setdefault(name, None)
    for name, function in offered.items():
        trajectory.tools[names.get(name, name)] = argument_names(function.get("parameters") or {})


def behind_tool_search(prompt: str) -> list[str]:
    directory = prompt.partition("\n### Deferred Tool Schemas")[2].partition("\n## ")[0]
    return _BEHIND_TOOL_SEARCH.findall(directory)


def argument_names(schema: Mapping[str, Any]) -> list[str] | None:
    """None for a tool that takes any."""
    is_open = schema.get("additionalProperties") or schema.get("patternProperties")
    return None if is_open else list(schema.get("properties") or ()) or None


def attach_results(
    calls: list[ModelCall], messages: list[Any], own_names: Mapping[str, str] | None = None
) -> None:
    """Give earlier tool calls the results that a request carries back to the model."""
    messages = [message for message in messages if isinstance(message, dict)]
    asking = [index for index, message in enumerate(messages) if message.get("tool_calls")]
    if not asking:
        return
    echoed = [call for call in messages[asking[-1]]["tool_calls"] if isinstance(call, dict)]
    answers = {
        message.get("tool_call_id"): text_of(message.get("content")).removeprefix(_OLLAMA_ERROR)
        for message in messages[asking[-1] :]
        if message.get("role") == "tool"
    }
    earlier = [tool_call for call in reversed(calls) for tool_call in call.tool_calls]
    earlier = [call for call in earlier if call.cell is None]
    claimed: set[int] = set()
    for echo in echoed:
        function = echo.get("function") or {}
        name, arguments = str(function.get("name")), str(function.get("arguments"))
        seen = read_tool_call(str(echo.get("id")), name, arguments, 0, own_names)
        candidates = [call for call in earlier if id(call) not in claimed]
        if match := _closest(seen, candidates):
            claimed.add(id(match))
            match.id = match.id or seen.id  # OpenClaw's, where the provider gives none.
            match.result = answers.get(echo.get("id")) if match.result is None else match.result


def attach_errors(calls: Iterable[ToolCall], reports: Iterable[ToolReport]) -> None:
    """Each report goes to one call, in order, since some providers repeat ids."""
    waiting = list(calls)
    for report in reports:
        for place, call in enumerate(waiting):
            reported = report.id.partition("|")[0]  # For Responses, OpenClaw joins two ids.
            if (_letters(call.id), call.name) == (_letters(reported), report.name):
                call.has_ended, call.is_error = True, report.is_error
                del waiting[place]
                break


def _closest(seen: ToolCall, latest_first: list[ToolCall]) -> ToolCall | None:
    """OpenClaw rewrites ids and some providers repeat them, so the content counts as well."""

    def likeness(call: ToolCall) -> tuple[bool, bool, bool]:
        same_id = _letters(call.id) == _letters(seen.id)
        same_content = (call.name, call.arguments) == (seen.name, seen.arguments)
        return same_content, same_id, call.result is None and call.name == seen.name

    best = max(latest_first, key=likeness, default=None)
    return best if best and any(likeness(best)) else None


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def text_of(content: Any) -> str:
    if isinstance(content, list):
        parts = [part for part in content if isinstance(part, dict)]
        return "\n".join(str(part.get("text", f"[{part.get('type')}]")) for part in parts)
    return content if isinstance(content, str) else ""


class Limits(BaseModel):
    """The time, model calls and money after which an agent is stopped."""

    seconds: float
    calls: int
    dollars: float
