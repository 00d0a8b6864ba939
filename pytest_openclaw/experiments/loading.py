"""Whether the model loaded a skill, as its own tool calls show."""

import json

from pytest_openclaw.experiments.skill import FRONT_MATTER, SKILL_FILE
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.relay.trajectory import ToolCall
from pytest_openclaw.workspace.tree import find


def loading_call(evidence: Evidence, home: str, *, or_attempt: bool = False) -> ToolCall | None:
    """An attempt is a read of the skill whose result never reached the model."""
    calls = loading_calls(evidence, home)
    return next((call for call in calls if or_attempt or call.result is not None), None)


def loading_calls(evidence: Evidence, home: str) -> list[ToolCall]:
    """Those that gave the model the skill's instructions. To list or name the file does not."""
    entry = find(evidence.seed, f"{home}/{SKILL_FILE}")
    if not (entry and (text := entry.text)):
        return []
    lines = _lines(FRONT_MATTER.sub("", text.replace("\r", "\n"))) or _lines(text)

    def loads(call: ToolCall) -> bool:
        is_named = f"{home}/{SKILL_FILE}" in json.dumps(call.arguments, ensure_ascii=False)
        if call.result is None:  # The trial reached a limit just then.
            return is_named and call.name == "read"
        shown = [line in call.result for line in lines]
        return (is_named and shown[0]) or 2 * sum(shown) > len(lines)

    return list(filter(loads, evidence.trajectory.tool_calls))


def _lines(text: str) -> list[str]:
    """Less those so short that any text might hold them."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    return [line for line in lines if len(line) > 15] or lines
