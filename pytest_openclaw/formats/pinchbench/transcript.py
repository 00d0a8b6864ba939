"""A trajectory in the shape of OpenClaw's session file, which is what graders read."""

from collections.abc import Callable, Iterator
from typing import Any

from pytest_openclaw.relay.trajectory import ModelCall, ToolCall, Trajectory

Event = dict[str, Any]
Spelling = Callable[[ToolCall], dict[str, Any]]

_ALIASES = {"read": "read_file", "exec": "execute_command", "image_generate": "generate_image"}


def as_written(call: ToolCall) -> dict[str, Any]:
    return {"type": "toolCall", "id": call.id, "name": call.name, "arguments": call.arguments}


def aliased_for(code: str) -> Spelling:
    """Adds `params`, and renames a tool that this grader knows only by another name."""

    def knows(name: str) -> bool:
        return f'"{name}"' in code or f"'{name}'" in code

    def spell(call: ToolCall) -> dict[str, Any]:
        alias = _ALIASES.get(call.name, call.name)
        name = alias if knows(alias) and not knows(call.name) else call.name
        params = dict(call.arguments)
        if path := params.get("path") or params.get("file_path") or params.get("filename"):
            params = {"path": path, "files": [path], **params}
        return {**as_written(call), "name": name, "params": params}

    return spell


def transcript_of(trajectory: Trajectory, spell: Spelling = as_written) -> list[Event]:
    """All its conversations, one after the other."""
    return [{"type": "message", "message": message} for message in _messages(trajectory, spell)]


def _messages(trajectory: Trajectory, spell: Spelling) -> Iterator[dict[str, Any]]:
    for number, turn in enumerate(trajectory.turns, start=1):
        yield {"role": "user", "content": [_text(turn.prompt)]}
        for call in trajectory.calls:
            if call.turn == number and not call.fault:
                yield _assistant(call, spell)
                yield from (_result(one) for one in call.tool_calls if one.result is not None)


def _assistant(call: ModelCall, spell: Spelling) -> dict[str, Any]:
    content = [{"type": "thinking", "thinking": call.reasoning}] if call.reasoning else []
    content += [_text(call.text)] if call.text else []
    used = call.usage
    usage = {
        "input": max(used.input_tokens - used.cached_tokens, 0),
        "output": used.output_tokens,
        "cacheRead": used.cached_tokens,
        "cacheWrite": 0,  # Not kept apart: they are among the input.
        "totalTokens": used.input_tokens + used.output_tokens,
        "cost": {"total": used.cost or 0},
    }
    content += map(spell, call.tool_calls)
    return {"role": "assistant", "content": content, "usage": usage}


def _result(call: ToolCall) -> dict[str, Any]:
    names = {"toolCallId": call.id, "toolName": call.name}
    return {"role": "toolResult", **names, "content": [_text(call.result or "")]}


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
