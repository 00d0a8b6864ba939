"""Agent functions in the shapes that BFCL, ClawBench and LifeOps runners take."""

import json
import time
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from pytest_openclaw.client.client import OpenClawClient
from pytest_openclaw.client.errors import BadInput
from pytest_openclaw.client.messages import LABELS, MessageResponse
from pytest_openclaw.client.settings import DEFAULT_MODEL
from pytest_openclaw.core.trajectory import text_of
from pytest_openclaw.network.client_tools import Json

Tools = Sequence[Mapping[str, Any]] | None

_LIFEOPS_PREAMBLE = (
    "You manage the user's mail, calendar and errands. Act through the tools that you are given, "
    "look facts up with them before you rely on them, and reply in words once the task is done."
)


@dataclass
class MessageTurn:
    """Stands in for LifeOps' own class where that is not installed."""

    role: str
    content: str
    name: str | None = None
    tool_calls: list[Json] | None = None
    tool_call_id: str | None = None
    cost_usd: float | None = None
    latency_ms: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    model_name: str | None = None


def build_bfcl_agent_fn(
    *,
    client: OpenClawClient | None = None,
    system_prompt: str | None = None,
    model_name: str | None = None,
) -> Callable[[str, Tools], Coroutine[Any, Any, Json]]:
    """Each row is a session of its own, and the model is free to call nothing."""
    agent = client or _own_client(model_name)

    async def answer(prompt: str, tools: Tools) -> Json:
        context = {"tools": tools, "system_prompt": system_prompt}
        response = await agent.send_message_async(prompt, context)
        calls = [{key: call[key] for key in ("name", "arguments")} for call in response.tool_calls]
        return {
            **(calls[0] if calls else {"name": "", "arguments": {}}),
            "text": response.text,
            "tool_calls": calls,
            "thought": response.thought,
            **({"model_name": model_name} if model_name else {}),
            **_transport(agent),
        }

    return answer


def build_clawbench_agent_fn(
    *,
    client: OpenClawClient | None = None,
    scenario_yaml: Mapping[str, Any],
    fixtures: Mapping[str, Any] | None = None,
    model_name: str | None = None,
) -> Callable[[Iterable[Any], Tools], Coroutine[Any, Any, Json]]:
    if not isinstance(scenario_yaml, Mapping):
        raise BadInput("scenario_yaml should be the scenario as a dict, as yaml.safe_load gives.")
    agent = client or _own_client(model_name)
    shown = fixtures and f"Fixtures:\n{_written(fixtures)}"
    background = _joined(scenario_yaml.get("system_prompt"), shown)
    prompt = str(scenario_yaml.get("prompt") or "")

    async def answer(history: Iterable[Any], tools: Tools) -> Json:
        messages = _with_scenario(_as_messages(history), background, prompt)
        if not _user_texts(messages):
            return {"text": "", "tool_calls": [], "thought": None, **_transport(agent)}
        response = await agent.send_message_async("", {"messages": messages, "tools": tools})
        usage, cost = response.usage, _cost(response)
        return {
            "text": response.text,
            "tool_calls": response.tool_calls,
            "thought": response.thought,
            "usage": {
                "prompt_tokens": usage.input_tokens,
                "completion_tokens": usage.output_tokens,
            },
            "model_name": model_name or agent.model,
            **({} if cost is None else {"cost_usd": cost}),
            **_transport(agent),
        }

    return answer


def build_lifeops_bench_agent_fn(
    *,
    client: OpenClawClient | None = None,
    world_snapshot_path: object = None,
    now_iso: str = "2026-05-10T12:00:00Z",
    model_name: str | None = None,
    system_prompt: str | None = None,
    inject_preamble: bool = True,
) -> Callable[[Iterable[Any], Tools], Coroutine[Any, Any, Any]]:
    """The world is the runner's, so `world_snapshot_path` is not read."""
    agent, turn_class = client or _own_client(model_name), _turn_class()
    system = _joined(inject_preamble and _LIFEOPS_PREAMBLE, f"NOW: {now_iso}", system_prompt)

    async def answer(history: Iterable[Any], tools: Tools) -> Any:
        turn = turn_class(role="assistant", content="", model_name=model_name or agent.model)
        facts: Json = _transport(agent)
        if _user_texts(messages := _as_messages(history)):
            began = time.monotonic()
            context = {"messages": messages, "tools": tools, "system_prompt": system}
            facts |= _of_turn(await agent.send_message_async("", context))
            facts["latency_ms"] = round((time.monotonic() - began) * 1000)
        for name, value in facts.items():
            setattr(turn, name, value)
        return turn

    return answer


def _own_client(model_name: str | None) -> OpenClawClient:
    """It ends with its function, or at exit."""
    return OpenClawClient(model=model_name or DEFAULT_MODEL, own_tools=False)


def _with_scenario(messages: list[Json], background: str, prompt: str) -> list[Json]:
    """Its prompt is said once, and in the same place on every turn."""
    opener = next((one["role"] for one in messages if one["role"] != "system"), None)
    if opener == "user":
        is_said = prompt.strip() in _user_texts(messages)
        opening = {"system": _joined(background, "" if is_said else prompt)}
    else:
        opening = {"system": background, "user": prompt} if prompt else {"user": background}
    return [*({"role": role, "content": text} for role, text in opening.items() if text), *messages]


def _turn_class() -> Any:
    try:
        return import_module("eliza_lifeops_bench.types").MessageTurn
    except ModuleNotFoundError as error:
        if error.name != "eliza_lifeops_bench":
            raise
        return MessageTurn


def _of_turn(response: MessageResponse) -> Json:
    calls = []
    for call in response.tool_calls:
        arguments = call["arguments"] if isinstance(call["arguments"], dict) else {}
        function = {"name": call["name"], "arguments": arguments}
        calls.append({"id": call["id"], "type": "function", "function": function})
    facts = {"content": response.text, "tool_calls": calls or None, "cost_usd": _cost(response)}
    if not (usage := response.params.get("usage")):
        return facts
    return facts | {
        "input_tokens": usage["prompt_tokens"],
        "output_tokens": usage["completion_tokens"],
        "cache_read_input_tokens": usage["prompt_tokens_details"]["cached_tokens"],
        "cache_creation_input_tokens": usage["prompt_tokens_details"]["cache_write_tokens"],
        "cache_supported": True,
    }


def _as_messages(history: Iterable[Any]) -> list[Json]:
    """In OpenAI's shape, from the dicts or objects that a runner keeps."""
    messages = []
    for item in history:
        message = {"role": _field(item, "role"), "content": _field(item, "content") or ""}
        if answered := _field(item, "tool_call_id"):
            message["tool_call_id"] = answered
        if message["role"] == "tool" and not isinstance(result := _field(item, "content"), str):
            message["content"] = _written(result)
        if calls := _field(item, "tool_calls"):
            message["tool_calls"] = list(map(_as_call, calls))
        messages.append(message)
    return messages


def _as_call(call: Any) -> Json:
    given = _field(call, "function") or call
    arguments = _written(_field(given, "arguments") or {})
    function = {"name": _field(given, "name"), "arguments": arguments}
    return {"id": _field(call, "id"), "type": "function", "function": function}


def _written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _field(item: Any, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def _user_texts(messages: list[Json]) -> list[str]:
    return [text_of(one["content"]).strip() for one in messages if one["role"] == "user"]


def _joined(*parts: Any) -> str:
    return "\n\n".join(str(part) for part in parts if part)


def _cost(response: MessageResponse) -> float | None:
    return None if response.usage.cost_basis == "unknown" else response.usage.cost


def _transport(client: OpenClawClient) -> Json:
    return {"transport": client.transport, "label": LABELS[client.transport]}
