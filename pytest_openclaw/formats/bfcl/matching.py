"""BFCL's rules for whether calls are the expected ones. Its oddities are kept, for its scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pytest_openclaw.formats.bfcl.rows import Accepted, Function
from pytest_openclaw.grading.checks.json_values import show
from pytest_openclaw.text import counted, one_line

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


@dataclass(frozen=True)
class Expected:
    function: Function
    accepted: Accepted

    def fault_in(self, call: Call) -> str | None:
        name, given = call
        if name != self.function.name:
            return f"a call of {one_line(name)}"
        optional = {key for key, values in self.accepted.items() if LEFT_OUT in values}
        needed = [*self.function.parameters.required, *sorted(self.accepted.keys() - optional)]
        for key in needed:
            if key not in given:
                return f"no {key}"
        for key, value in given.items():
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


def fault_in_calls(calls: Sequence[Call], expected: Sequence[Expected]) -> str | None:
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
    if type(value) is list and element and not any(_fit(value, element, one) for one in accepted):
        return False
    if answered not in (None, declared):  # Such as a variable's name in place of a list.
        return value in accepted
    if declared is dict:
        return any(_same_dict(value, one) for one in accepted)
    if declared is list:
        lists = [one or [] for one in accepted if isinstance(one, list) or one == LEFT_OUT]
        same = _same_dict if element is dict else lambda a, b: _loose(a) == _loose(b)
        return any(len(one) == len(value) and all(map(same, value, one)) for one in lists)
    return _loose(value) in map(_loose, accepted)


def _declared_type(schema: Any) -> type | None:
    """`any` counts as text."""
    return _TYPES.get(str(schema.get("type")), str) if isinstance(schema, dict) else None


def _answered_type(accepted: list[Any]) -> type | None:
    return next((type(one) for one in accepted if one != LEFT_OUT), None)


def _fit(elements: list[Any], declared: type, accepted: Any) -> bool:
    """Here a whole number is no float, and an accepted value that is no list lets all through."""
    if not isinstance(accepted, list):
        return True
    return all(type(one) in (declared, _answered_type(accepted)) for one in elements)


def _same_dict(value: Any, accepted: Any) -> bool:
    if not (isinstance(value, dict) and isinstance(accepted, dict)):
        return False
    choices = {key: choices_in(one) for key, one in accepted.items()}
    return all(
        _loose(value[key]) in map(_loose, choices.get(key, ()))
        if key in value
        else LEFT_OUT in choices[key]
        for key in {*value, *accepted}
    )


def choices_in(accepted: Any) -> list[Any]:
    return accepted if isinstance(accepted, list) else [accepted]


def _loose(value: Any) -> Any:
    return value.translate(_IGNORED).lower() if isinstance(value, str) else value
