"""BFCL's rules for whether calls are the expected ones. Its oddities are kept, for its scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pytest_openclaw.core.grade import CheckResult, Finding
from pytest_openclaw.core.text import counted, one_line
from pytest_openclaw.core.trajectory import Trajectory
from pytest_openclaw.extensions.suites.bfcl.rows import Accepted, Function
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.checks.json_values import show
from pytest_openclaw.grading.scoring import ScoringRule
from pytest_openclaw.network.script import Move, ParallelMoves

Call = tuple[str, dict[str, Any]]

LEFT_OUT = ""
_TYPES = {
    "integer": int,
    "float": float,
    "boolean": bool,
    "array": list,
    "tuple": list,
    "dict": dict,
    "number": float,
    "object": dict,  # Not BFCL's, but what one would write.
}
_IGNORED = str.maketrans("'", '"', " ,./-_*^")

_DECLINING = "None of these functions does that."


@dataclass(frozen=True)
class ExpectedCalls:
    """One call that a row's answer expects, with the values that each argument may have."""

    function: Function
    accepted: Accepted

    def fault_in(self, call: Call) -> str | None:
        name, arguments = call
        if name != self.function.name:
            return f"a call of {one_line(name)}"
        optional = {key for key, values in self.accepted.items() if LEFT_OUT in values}
        needed = [*self.function.parameters.required, *sorted(self.accepted.keys() - optional)]
        for key in needed:
            if key not in arguments:
                return f"no {key}"
        for key, value in arguments.items():
            if fault := self.fault_in_argument(key, value):
                return fault
        return None

    def fault_in_argument(self, key: str, value: Any) -> str | None:
        schema, accepted = self.function.parameters.properties.get(key), self.accepted.get(key)
        if schema is None or accepted is None:
            return f"{one_line(key)}, which is not expected"
        if _passes(value, schema, accepted):
            return None
        return f"{key} is {show(value)}, not one of {show(accepted)} ({schema.get('type')})"


def fault_in_calls(calls: Sequence[Call], expected: Sequence[ExpectedCalls]) -> str | None:
    """Each expected call in turn takes the first that fits, and never gives it back."""
    if len(calls) != len(expected):
        names = one_line(", ".join(name for name, _ in calls))
        return f"{counted(len(calls), 'call')}: {names}" if calls else "no call"
    unused = list(calls)
    for one in expected:
        faults = [one.fault_in(call) for call in unused]
        if None not in faults:
            near = [f for f, c in zip(faults, unused, strict=True) if c[0] == one.function.name]
            return f"for {one.function.name}: " + "; or ".join(map(str, (near or faults)[:3]))
        del unused[faults.index(None)]
    return None


def _passes(value: Any, schema: dict[str, Any], accepted: list[Any]) -> bool:
    declared, answered = _declared_type(schema), _answered_type(accepted)
    if declared is float and type(value) is int and abs(value) < 10**308:
        value = float(value)
    element = _declared_type(schema.get("items")) if declared is list else None
    if type(value) not in (declared, answered):
        return False
    if (
        type(value) is list
        and element
        and not any(_elements_fit(value, element, one) for one in accepted)
    ):
        return False
    if answered not in (None, declared):  # Such as a variable's name in place of a list.
        return value in accepted
    if declared is dict:
        return any(_same_dict(value, one) for one in accepted)
    if declared is list:
        lists = [one or [] for one in accepted if isinstance(one, list) or one == LEFT_OUT]
        same = _same_dict if element is dict else lambda a, b: _normalised(a) == _normalised(b)
        return any(len(one) == len(value) and all(map(same, value, one)) for one in lists)
    return _normalised(value) in map(_normalised, accepted)


def _declared_type(schema: Any) -> type | None:
    """`any` counts as text."""
    return _TYPES.get(str(schema.get("type")), str) if isinstance(schema, dict) else None


def _answered_type(accepted: list[Any]) -> type | None:
    return next((type(one) for one in accepted if one != LEFT_OUT), None)


def _elements_fit(elements: list[Any], declared: type, accepted: Any) -> bool:
    """Here a whole number is no float, and an accepted value that is no list lets all through."""
    if not isinstance(accepted, list):
        return True
    return all(type(one) in (declared, _answered_type(accepted)) for one in elements)


def _same_dict(value: Any, accepted: Any) -> bool:
    if not (isinstance(value, dict) and isinstance(accepted, dict)):
        return False
    choices = {key: choices_in(one) for key, one in accepted.items()}
    return all(
        _normalised(value[key]) in map(_normalised, choices.get(key, ()))
        if key in value
        else LEFT_OUT in choices[key]
        for key in {*value, *accepted}
    )


def choices_in(accepted: Any) -> list[Any]:
    return accepted if isinstance(accepted, list) else [accepted]


def _normalised(value: Any) -> Any:
    return value.translate(_IGNORED).lower() if isinstance(value, str) else value


class RowRule(ScoringRule):
    """A row's score: all or nothing, for the calls in the model's first answer."""

    expected: tuple[ExpectedCalls, ...]
    """Empty when no function is relevant."""
    line: int

    @property
    def earns(self) -> bool:
        return True

    def examine(self, subject: Subject) -> list[CheckResult]:
        fault = self._fault(subject.evidence.trajectory)
        names = one_line(", ".join(one.function.name for one in self.expected))
        wanted = f"the answer's calls: {names}" if names else "no call"
        finding = Finding(holds=not fault, expected=wanted, found=fault or wanted)
        return [CheckResult(name="function calls", line=self.line, findings=[finding])]

    def _fault(self, trajectory: Trajectory) -> str | None:
        """Upstream asks once, where OpenClaw lets a model mend a name or an empty answer."""
        if not (first := next((call for call in trajectory.calls if not call.fault), None)):
            return "the model gave no answer"
        if any(list(call.arguments) == ["unparsed"] for call in first.tool_calls):
            # Upstream counts what it cannot decode as no call at all.
            return "arguments that are not a JSON object" if self.expected else None
        return fault_in_calls([(c.name, c.arguments) for c in first.tool_calls], self.expected)


def reference_for(expected: Sequence[ExpectedCalls]) -> tuple[Move, ...]:
    """Empty when the answer contradicts its function, so that no call can pass."""
    if not expected:
        return (Move(reply=_DECLINING),)
    calls = [_accepted_call(one) for one in expected]
    if fault_in_calls(calls, expected):
        return ()
    return (
        ParallelMoves(
            calls=tuple(Move(tool=name, arguments=arguments) for name, arguments in calls)
        ),
    )


def _accepted_call(expected: ExpectedCalls) -> Call:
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
