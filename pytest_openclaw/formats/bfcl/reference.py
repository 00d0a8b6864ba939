"""Calls that an answer accepts, for `--model reference` to play."""

from collections.abc import Sequence
from typing import Any

from pytest_openclaw.formats.bfcl.matching import (
    LEFT_OUT,
    Call,
    Expected,
    choices_in,
    fault_in_calls,
)
from pytest_openclaw.relay.script import Move, Together

_DECLINING = "None of these functions does that."


def reference_for(expected: Sequence[Expected]) -> tuple[Move, ...]:
    """Empty when the answer contradicts its function, so that no call can pass."""
    if not expected:
        return (Move(reply=_DECLINING),)
    calls = [_accepted_call(one) for one in expected]
    if fault_in_calls(calls, expected):
        return ()
    return (Together(calls=tuple(Move(tool=name, arguments=given) for name, given in calls)),)


def _accepted_call(expected: Expected) -> Call:
    arguments = {}
    for key, accepted in expected.accepted.items():
        is_required = key in expected.function.parameters.required
        for choice in accepted:
            value = _chosen_from(choice)
            if (is_required or choice != LEFT_OUT) and not expected.fault_in_argument(key, value):
                arguments[key] = value
                break
    return expected.function.name, arguments


def _chosen_from(choice: Any) -> Any:
    """In an accepted dict, each key again has a list of accepted values."""
    if isinstance(choice, list):
        return [_chosen_from(one) if isinstance(one, dict) else one for one in choice]
    if not isinstance(choice, dict):
        return choice
    filled = {k: [one for one in choices_in(v) if one != LEFT_OUT] for k, v in choice.items()}
    return {key: values[0] for key, values in filled.items() if values}
