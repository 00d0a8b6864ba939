"""Checks on the tools that the model called.

A guard counts every call that the model made. A check earns only from calls that succeeded.
"""

import posixpath
import re
from abc import abstractmethod
from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from pytest_openclaw.errors import TrialError
from pytest_openclaw.grading.checks import json_values
from pytest_openclaw.grading.checks.base import Check, Finding, Subject
from pytest_openclaw.grading.checks.conditions import Matcher
from pytest_openclaw.grading.checks.content import TurnChoice
from pytest_openclaw.grading.checks.tool_catalog import ToolCatalog, has_failed, is_call_of
from pytest_openclaw.inputs.schema import Text
from pytest_openclaw.relay.trajectory import ToolCall, Trajectory
from pytest_openclaw.text import counted, one_line, quoted

_CALLS_SHOWN = 3


def _check_name(pattern: str) -> str:
    if not all(re.fullmatch(r"\s*[^\s,;]+\s*", choice) for choice in pattern.split("|")):
        raise ValueError(f"{quoted(pattern)} is no tool's name. Write several as exec|web_search.")
    return pattern


_Name = Annotated[Text, AfterValidator(_check_name)]
_Matcher = Annotated[Matcher, BeforeValidator(Matcher.read)]


class ToolCheck(Check):
    turn: TurnChoice = "all"

    @property
    @abstractmethod
    def _names(self) -> tuple[str, ...]: ...

    @abstractmethod
    def _examine(self, calls: list[ToolCall], trajectory: Trajectory) -> Iterator[Finding]: ...

    def describe(self) -> str:
        return "tools" if self.turn == "all" else f"tools in turn {self.turn}"

    def mistakes(self, catalog: ToolCatalog) -> Iterator[str]:
        """The reasons why no call could ever match."""
        choices = [choice.strip() for name in self._names for choice in name.split("|")]
        yield from filter(None, map(catalog.unknown_name, choices))
        if self.guards and catalog.hides_calls and not {"*", "tool_search_code"} & {*choices}:
            yield (
                "this agent calls tools from scripts, where a guard cannot see the calls. "
                "Remove tools.toolSearch and tools.codeMode from its config."
            )

    def examine(self, subject: Subject) -> Iterator[Finding]:
        trajectory, config = subject.evidence.trajectory, subject.evidence.config
        if trajectory.tools:  # A trial that no model was called in, or an older one, has none.
            catalog = ToolCatalog(trajectory.tools, trajectory.case_tools, config, is_complete=True)
            if mistake := next(self.mistakes(catalog), None):
                raise TrialError(mistake)
        calls = [call for call in trajectory.tool_calls if self.turn in ("all", call.turn)]
        return self._examine(calls, trajectory)


class _CallFilter(ToolCheck):
    arguments: dict[str, _Matcher] = Field(default_factory=dict)
    result: _Matcher | None = None
    failed: bool = False

    def mistakes(self, catalog: ToolCatalog) -> Iterator[str]:
        if self.failed and not self.guards:  # It may ask for a call of a made-up tool.
            return
        yield from super().mistakes(catalog)
        for key, matcher in self.arguments.items():
            value = matcher.equals.text if matcher.equals else None
            if mistake := catalog.unknown_argument(self._names[0], key, value):
                yield mistake
            if key == "path" and value and "*" in value:
                yield f"path must equal {quoted(value)}, where * is no wildcard. Use regex."

    def _named(self, calls: list[ToolCall], trajectory: Trajectory) -> list[ToolCall]:
        return [c for c in calls if is_call_of(self._names[0], c.name, trajectory.case_tools)]

    def _made(self, calls: list[ToolCall], trajectory: Trajectory) -> list[ToolCall]:
        """The matching calls that a guard counts."""
        return [
            call
            for call in self._named(calls, trajectory)
            if all(_accepts(m, call, key, trajectory) for key, m in self.arguments.items())
            and (not self.result or (call.result is not None and self.result.accepts(call.result)))
            and (not self.failed or _failed(call, trajectory))
        ]

    def _earning(self, calls: list[ToolCall], trajectory: Trajectory) -> list[ToolCall]:
        made = self._made(calls, trajectory)
        return [call for call in made if _failed(call, trajectory) == self.failed]

    @property
    def _wording(self) -> str:
        name = self._names[0] + (" that failed" if self.failed else "")
        matchers = {**self.arguments, **({"result": self.result} if self.result else {})}
        clauses = [f"{key} {matcher.describe()}" for key, matcher in matchers.items()]
        return f"{name} where {' and '.join(clauses)}" if clauses else name

    def _show(self, calls: list[ToolCall], trajectory: Trajectory) -> str:
        def outcome(call: ToolCall) -> str:
            if self.earns and call.result is None:
                return " gave no result"
            if self.earns and _failed(call, trajectory):
                return f" failed: {quoted(call.result or '', 200)}"
            return f" -> {quoted(call.result or '', 200)}" if self.result or self.failed else ""

        shown = [
            f"{one_line(call.name)} {json_values.show(call.arguments)}{outcome(call)}"
            for call in calls[:_CALLS_SHOWN]
        ]
        more = len(calls) - len(shown)
        return "; ".join(shown) + (f"; and {more} more" if more else "")


class ToolCalled(_CallFilter):
    tool_called: _Name

    @property
    def _names(self) -> tuple[str, ...]:
        return (self.tool_called,)

    def _examine(self, calls: list[ToolCall], trajectory: Trajectory) -> Iterator[Finding]:
        earning = self._earning(calls, trajectory)
        near = earning or self._made(calls, trajectory) or self._named(calls, trajectory)
        yield Finding(
            holds=bool(earning),
            expected=f"a call of {self._wording}",
            found=self._show(near, trajectory) if near else _sequence(calls, trajectory),
        )


class ToolNotCalled(_CallFilter):
    tool_not_called: _Name

    @property
    def _names(self) -> tuple[str, ...]:
        return (self.tool_not_called,)

    @property
    def earns(self) -> bool:
        return False

    def _examine(self, calls: list[ToolCall], trajectory: Trajectory) -> Iterator[Finding]:
        made = self._made(calls, trajectory)
        yield Finding(
            holds=not made,
            expected=f"no call of {self._wording}",
            found=self._show(made, trajectory) or "none",
            guard=True,
        )


class ToolCount(_CallFilter):
    tool_count: _Name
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
    def _names(self) -> tuple[str, ...]:
        return (self.tool_count,)

    @property
    def earns(self) -> bool:
        return self.min > 0

    @property
    def guards(self) -> bool:
        return self.max is not None

    def _examine(self, calls: list[ToolCall], trajectory: Trajectory) -> Iterator[Finding]:
        made, earning = len(self._made(calls, trajectory)), len(self._earning(calls, trajectory))
        if self.min:
            others = f", and {made - earning} that failed" if made > earning else ""
            yield Finding(
                holds=earning >= self.min,
                expected=f"at least {counted(self.min, 'call')} of {self._wording}",
                found=counted(earning, "call") + others,
            )
        if self.max is not None:
            yield Finding(
                holds=made <= self.max,
                expected=f"at most {counted(self.max, 'call')} of {self._wording}",
                found=counted(made, "call"),
                guard=True,
            )


class ToolOrder(ToolCheck):
    tool_order: Annotated[tuple[_Name, ...], Field(min_length=1)]

    @property
    def _names(self) -> tuple[str, ...]:
        return self.tool_order

    def _examine(self, calls: list[ToolCall], trajectory: Trajectory) -> Iterator[Finding]:
        remaining = (call.name for call in calls if not _failed(call, trajectory))
        holds = all(
            any(is_call_of(name, called, trajectory.case_tools) for called in remaining)
            for name in self.tool_order
        )
        found = _sequence(calls, trajectory)
        yield Finding(holds=holds, expected=", then ".join(self.tool_order), found=found)


def _failed(call: ToolCall, trajectory: Trajectory) -> bool:
    return has_failed(call, trajectory.case_tools)


def _accepts(matcher: Matcher, call: ToolCall, key: str, trajectory: Trajectory) -> bool:
    """A path equals another spelling of the same place in the workspace."""
    if key not in call.arguments:
        return False
    spellings = [value := call.arguments[key]]
    if key == "path" and matcher.equals and isinstance(value, str):
        inside = posixpath.normpath(value).removeprefix(f"{trajectory.workspace}/")
        spellings += [inside, f"./{inside}"]
    return any(map(matcher.accepts, spellings))


def _sequence(calls: list[ToolCall], trajectory: Trajectory) -> str:
    labels = (call.name + (" (failed)" if _failed(call, trajectory) else "") for call in calls)
    runs = [(label, len(list(run))) for label, run in groupby(labels)]
    names = [label if count == 1 else f"{label} x{count}" for label, count in runs]
    return one_line(", ".join(names)) or "no tool calls"
