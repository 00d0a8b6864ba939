"""Making a recording of a live trial."""

import json
from collections.abc import Callable
from pathlib import Path

from pytest_openclaw.relay.traffic import Exchange
from pytest_openclaw.replay.recording import RecordedCall, Recording, Step, speaker_of
from pytest_openclaw.replay.volatile import hollow
from pytest_openclaw.results.store import write_whole


def step_of(exchange: Exchange, places: dict[str, str], scrub: Callable[[str], str]) -> Step:
    def lines(result: str) -> list[str]:
        return scrub(hollow(result, places)).split("\n")  # A secret can span lines.

    speaker = speaker_of(exchange.opening, places)
    if isinstance(answer := exchange.answer, str):
        return Step(speaker=speaker, rejected=answer)
    completion, call = answer
    tool_calls = [
        RecordedCall(
            name=raw.name,
            arguments=hollow(raw.arguments, places),
            result=None if seen.result is None else lines(seen.result),
        )
        for raw, seen in zip(completion.tool_calls, call.tool_calls, strict=True)
    ]
    is_usual = completion.finish_reason in ("stop", "tool_calls")
    return Step(
        speaker=speaker,
        text=hollow(completion.text, places),
        tool_calls=tool_calls,
        tokens=exchange.tokens,
        finish_reason=None if is_usual else completion.finish_reason,
    )


def write_recording(file: Path, recording: Recording) -> None:
    content = recording.model_dump(mode="json", exclude_defaults=True)
    write_whole(file, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
