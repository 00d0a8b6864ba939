"""The check that the agent asked the user, and did so before it acted."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, NonNegativeInt, model_validator

from pytest_openclaw.core.grade import CallReference, Finding
from pytest_openclaw.core.schema import Text
from pytest_openclaw.core.text import counted, first_few, quoted
from pytest_openclaw.core.trajectory import Question, ToolCall, Trajectory, all_questions
from pytest_openclaw.grading.checks.patterns import check_pattern, search
from pytest_openclaw.grading.checks.tools import CallFilter, ToolCatalog, ToolName


def _true_is_any(node: Any) -> Any:
    if node is False or str(node).lower() == "false":
        raise ValueError("write `asked: true` with `max: 0` to forbid questions.")
    return "." if node is True or str(node).lower() == "true" else node


class Asked(CallFilter):
    """`asked`: the user got a matching question, and no matching call was made `before` it."""

    asked: Annotated[Text, BeforeValidator(_true_is_any), AfterValidator(check_pattern)]
    by: Literal["ask_user", "reply", "approval"] | None = None
    """Without it, either of the agent's own two ways of asking."""
    before: ToolName | None = None
    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if (self.arguments or self.result or self.failed) and not self.before:
            raise ValueError("arguments, result and failed go with before, which names the tool.")
        if self.max is not None and self._least > self.max:
            raise ValueError(f"min ({self._least}) is above max ({self.max}).")
        if not (self.earns or self.guards):
            raise ValueError("with min: 0 this needs max or before, or it could not fail.")
        return self

    @property
    def _least(self) -> int:
        return int(self.max is None) if self.min is None else self.min

    @property
    def _names(self) -> tuple[str, ...]:
        return (self.before,) if self.before else ()

    @property
    def earns(self) -> bool:
        return self._least > 0

    @property
    def guards(self) -> bool:
        return self.max is not None or bool(self.before)

    @property
    def is_on_words(self) -> bool:
        return True

    def describe(self) -> str:
        return super().describe().replace("tools", "questions", 1)

    def mistakes(self, catalog: ToolCatalog) -> Iterator[str]:
        return super().mistakes(catalog) if self.before else iter(())

    def _examine(self, calls: list[ToolCall], trajectory: Trajectory) -> Iterator[Finding]:
        kinds = [self.by] if self.by else ["ask_user", "reply"]
        turns = trajectory.turns_in(self.turn)
        put = [q for q in all_questions(trajectory) if q.kind in kinds and q.turn in turns]
        matching = [q for q in put if search(self.asked, q.text, ignore_case=False)]
        noun = "approval request" if self.by == "approval" else "question"
        which = "" if self.asked == "." else f" matching /{self.asked}/"
        found = first_few([quoted(q.text, 200) for q in matching or put]) or "none"
        if self._least:
            expected = f"at least {counted(self._least, noun)}{which}"
            yield Finding(holds=len(matching) >= self._least, expected=expected, found=found)
        if self.max is not None:
            expected = f"at most {counted(self.max, noun)}{which}"
            holds = len(matching) <= self.max
            yield Finding(holds=holds, expected=expected, found=found, guard=True)
        if self.before:
            early = _made_before(matching[0], trajectory) if matching else calls
            made = self._made([c for c in calls if any(c is one for one in early)], trajectory)
            yield Finding(
                holds=not made,
                expected=f"no call of {self._wording} before the first {noun}{which}",
                found=self._show(made, trajectory) or "none",
                guard=True,
                call=CallReference.to(made[0] if made else None, trajectory),
            )


def _made_before(question: Question, trajectory: Trajectory) -> list[ToolCall]:
    """A call that was made side by side with `ask_user` did not wait for the answer."""
    end = question.after_calls - (question.kind == "approval")  # That one waits for it.
    return [one for call in trajectory.calls[:end] for one in call.tool_calls]
