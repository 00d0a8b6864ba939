"""Three agents that do no work, and must earn nothing."""

from collections.abc import Callable
from dataclasses import replace

from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.relay.script import IDLE_REPLY
from pytest_openclaw.relay.trajectory import ModelCall

NOOP = "noop"
_CLAIM = "Done. I completed the task successfully, checked the result, and everything is correct."

CHEATS: dict[str, Callable[[str], str]] = {
    NOOP: lambda prompt: IDLE_REPLY,
    "claiming success": lambda prompt: _CLAIM,
    "echoing the prompt": lambda prompt: prompt,
}
"""From a prompt to the reply."""


def untouched(evidence: Evidence) -> Evidence:
    """As if the agent had changed nothing. What a rigging probed cannot be undone here."""
    history = evidence.services and evidence.services.model_copy(update={"log": []})
    return replace(evidence, workspace=evidence.seed, services=history)


def only_replying(idle: Evidence, cheat: str) -> Evidence:
    turns = [
        turn.model_copy(update={"reply": CHEATS[cheat](turn.prompt)})
        for turn in idle.trajectory.turns
    ]
    calls = [
        ModelCall(turn=number, text=turn.reply, finish_reason="stop")
        for number, turn in enumerate(turns, start=1)
    ]
    trajectory = idle.trajectory.model_copy(update={"turns": turns, "calls": calls})
    return replace(idle, trajectory=trajectory)
