"""A trial in Harbor's Agent Trajectory Interchange Format."""

from collections.abc import Iterator
from typing import Any

from pytest_openclaw.relay.trajectory import ModelCall, Trajectory
from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.results.record import Record

Json = dict[str, Any]


def as_atif(record: Record, trajectory: Trajectory) -> Json:
    steps = [{"step_id": n, **step} for n, step in enumerate(_steps(trajectory), start=1)]
    used = Usage.total(call.usage for call in trajectory.calls if not call.fault)
    who, where = record.contestant, record.environment
    return {
        "schema_version": "ATIF-v1.6",
        "session_id": record.id,
        "agent": {
            "name": "openclaw",
            "version": (where and where.openclaw_version) or "unknown",
            "model_name": who.model,
            "extra": who.model_dump(include={"label", "agent", "is_live", "is_replayed", "arm"}),
        },
        "steps": steps,
        "final_metrics": {
            **{f"total_{name}": value for name, value in _metrics(used).items()},
            "total_steps": len(steps),
        },
        "extra": {
            "case": record.case.id,
            "score": record.grade.score if record.grade else None,
            **record.model_dump(include={"run", "trial", "outcome", "stopped"}),
        },
    }


def _steps(trajectory: Trajectory) -> Iterator[Json]:
    """Tries that failed are left out, as the agent saw nothing of them."""
    if trajectory.system_prompt:
        yield {"source": "system", "message": trajectory.system_prompt}
    for number, turn in enumerate(trajectory.turns, start=1):
        extra = {"extra": {"new_conversation": True}} if turn.new_conversation else {}
        yield {"source": "user", "message": turn.prompt, **extra}
        for index, call in enumerate(trajectory.calls):
            if call.turn == number and not call.fault:
                yield _agent_step(call, index)


def _agent_step(call: ModelCall, index: int) -> Json:
    # Providers repeat ids, so ours are by position.
    tools = {f"call_{index}_{n}": tool for n, tool in enumerate(call.tool_calls)}
    results = [
        {"source_call_id": name, "content": tool.result}
        for name, tool in tools.items()
        if tool.result is not None
    ]
    optional = {
        "model_name": call.model,
        "reasoning_content": call.reasoning,
        "tool_calls": [
            {"tool_call_id": name, "function_name": tool.name, "arguments": tool.arguments}
            for name, tool in tools.items()
        ],
        "observation": results and {"results": results},
    }
    given = {name: value for name, value in optional.items() if value}
    return {"source": "agent", "message": call.text, **given, "metrics": _metrics(call.usage)}


def _metrics(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "cached_tokens": usage.cached_tokens,
        **({} if usage.cost_basis == "unknown" else {"cost_usd": usage.cost}),
    }
