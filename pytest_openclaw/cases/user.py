"""A case's `user`: what the person answers when the agent asks, and which commands they approve."""

from typing import Annotated, Any, Self

import regex
from pydantic import AfterValidator, model_validator

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.schema import Count, OneOrMore, Schema, Text
from pytest_openclaw.grading.checks.patterns import MAX_SECONDS, check_pattern, search

_Pattern = Annotated[Text, AfterValidator(check_pattern)]


class AnswerRule(Schema):
    """What the user says to a question that matches a pattern."""

    when: _Pattern
    say: Text

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.say.strip():
            raise ValueError("say is empty.")
        return self

    def matches(self, question: str) -> bool:
        return bool(search(self.when, question, ignore_case=False))


class User(Schema):
    """The person whom the agent asks."""

    answers: tuple[AnswerRule, ...] = ()
    approve: OneOrMore[_Pattern] = ()
    persona: Text | None = None
    """Who they are and what they know, for a model that answers what no rule does."""
    max_answers: Count = 10
    """How often that model is asked in an attempt."""

    @model_validator(mode="after")
    def _caps_a_persona(self) -> Self:
        if "max_answers" in self.model_fields_set and not self.persona:
            raise ValueError("max_answers limits a persona, which is missing.")
        return self

    @property
    def reads_replies(self) -> bool:
        """Whether a question in a reply gets an answer, which is one more turn."""
        return bool(self.answers or self.persona)

    def approves(self, command: str) -> bool:
        try:
            return any(regex.fullmatch(one, command, timeout=MAX_SECONDS) for one in self.approve)
        except TimeoutError:
            raise TrialError(f"A pattern in approve took over {MAX_SECONDS:g} s.") from None

    def inputs(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)
