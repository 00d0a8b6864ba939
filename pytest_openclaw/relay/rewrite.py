"""Changing the calls in a model's answer, chunk by chunk, before OpenClaw gets it."""

from copy import deepcopy

from pytest_openclaw.relay.completion import Completion
from pytest_openclaw.relay.offer import Json


def with_calls(completion: Completion, functions: list[Json]) -> Completion:
    """Ids and fields that we know nothing about stay, since some sign the model's reasoning.

    But OpenClaw fails on an id that several calls have.
    """
    changed, counting = Completion(), Completion()
    ids = [call.id for call in completion.tool_calls if call.id]
    for chunk in deepcopy(completion.chunks):
        delta = (chunk.get("choices") or [{}])[0].get("delta") or {}
        for part in delta.get("tool_calls") or []:
            before = len(counting.tool_calls)
            counting.add({"choices": [{"delta": {"tool_calls": [dict(part)]}}]})
            is_first = len(counting.tool_calls) > before
            part["function"] = functions[before] if is_first else {"arguments": ""}
            if ids.count(part.get("id")) > 1:
                shared = part.pop("id")
                part |= {"id": f"{shared}n{before}"} if is_first else {}
        changed.add(chunk)
    return changed


def end_in_calls(completion: Completion) -> None:
    """OpenClaw drops the calls of an answer that ends otherwise, as some providers' do."""
    if completion.finish_reason != "tool_calls":
        for chunk in completion.chunks:
            for choice in chunk.get("choices") or []:
                choice["finish_reason"] = None
        completion.add({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]})
