"""Checks on the tools that the model called."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from pytest_openclaw.grading.checks import json_values
from pytest_openclaw.grading.checks.base import Check, Finding, Subject
from pytest_openclaw.grading.checks.conditions import Matcher
from pytest_openclaw.grading.checks.content import TurnChoice
from pytest_openclaw.inputs.schema import Text
from pytest_openclaw.relay.trajectory import ToolCall
from pytest_openclaw.text import counted, one_line, quoted

_Matcher = Annotated[Matcher, BeforeValidator(Matcher.read)]
_CALLS_SHOWN = 3


class _ToolCheck(Check):
    turn: TurnChoice = "all"

    def _calls(self, subject: Subject) -> list[ToolCall]:
        calls = subject.evidence.trajectory.tool_calls
        return [call for call in calls if self.turn in ("all", call.turn)]

    def describe(self) -> str:
        return "tools" if self.turn == "all" else f"tools in turn {self.turn}"


class _CallFilter(_ToolCheck):
    arguments: dict[str, _Matcher] = Field(default_factory=dict)
    result: _Matcher | None = None

    def _matching(self, calls: list[ToolCall], name: str) -> list[ToolCall]:
        return [
            call
            for call in _named(calls, name)
            if all(
                key in call.arguments and matcher.accepts(call.arguments[key])
                for key, matcher in self.arguments.items()
            )
            and (not self.result or (call.result is not None and self.result.accepts(call.result)))
        ]

    def _wording(self, name: str) -> str:
        matchers = {**self.arguments, **({"result": self.result} if self.result else {})}
        clauses = [f"{key} {matcher.describe()}" for key, matcher in matchers.items()]
        return f"{name} where {' and '.join(clauses)}" if clauses else name

    def _show(self, calls: list[ToolCall]) -> str:
        shown = [
            f"{one_line(call.name)} {json_values.show(call.arguments)}"
            + (f" -> {quoted(call.result or '', 200)}" if self.result else "")
            for call in calls[:_CALLS_SHOWN]
        ]
        more = len(calls) - len(shown)
        return "; ".join(shown) + (f"; and {more} more" if more else "")


class ToolCalled(_CallFilter):
    tool_called: Text

    def examine(self, subject: Subject) -> Iterator[Finding]:
        calls = self._calls(subject)
        matching = self._matching(calls, self.tool_called)
        near = matching or _named(calls, self.tool_called)
        yield Finding(
            holds=bool(matching),
            expected=f"a call of {self._wording(self.tool_called)}",
            found=self._show(near) if near else _sequence(calls),
        )


class ToolNotCalled(_CallFilter):
    tool_not_called: Text

    @property
    def earns(self) -> bool:
        return False

    def examine(self, subject: Subject) -> Iterator[Finding]:
        matching = self._matching(self._calls(subject), self.tool_not_called)
        yield Finding(
            holds=not matching,
            expected=f"no call of {self._wording(self.tool_not_called)}",
            found=self._show(matching) or "none",
            guard=True,
        )


class ToolCount(_CallFilter):
    tool_count: Text
    min: NonNegativeInt = 0
    max: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _has_bounds(self) -> Self:
        if not self.min and self.max is None:
            raise ValueError("tool_count names a tool, and needs min (1 or more), max or both.")
        if self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max}).")
        return self

    @property
    def earns(self) -> bool:
        return self.min > 0

    @property
    def guards(self) -> bool:
        return self.max is not None

    def examine(self, subject: Subject) -> Iterator[Finding]:
        count = len(self._matching(self._calls(subject), self.tool_count))
        wording, found = self._wording(self.tool_count), counted(count, "call")
        if self.min:
            expected = f"at least {counted(self.min, 'call')} of {wording}"
            yield Finding(holds=count >= self.min, expected=expected, found=found)
        if self.max is not None:
            expected = f"at most {counted(self.max, 'call')} of {wording}"
            yield Finding(holds=count <= self.max, expected=expected, found=found, guard=True)


class ToolOrder(_ToolCheck):
    tool_order: Annotated[tuple[Text, ...], Field(min_length=1)]

    def examine(self, subject: Subject) -> Iterator[Finding]:
        calls = self._calls(subject)
        remaining = iter(calls)
        holds = all(any(_is(call, name) for call in remaining) for name in self.tool_order)
        yield Finding(holds=holds, expected=", then ".join(self.tool_order), found=_sequence(calls))


def _is(call: ToolCall, name: str) -> bool:
    # OpenClaw runs a tool whose name the model wrote in another case.
    return any(fnmatchcase(call.name.lower(), part.strip()) for part in name.lower().split("|"))


def _named(calls: list[ToolCall], name: str) -> list[ToolCall]:
    return [call for call in calls if _is(call, name)]


def _sequence(calls: list[ToolCall]) -> str:
    runs = [(name, len(list(run))) for name, run in groupby(call.name for call in calls)]
    names = [name if count == 1 else f"{name} x{count}" for name, count in runs]
    return one_line(", ".join(names)) or "no tool calls"
