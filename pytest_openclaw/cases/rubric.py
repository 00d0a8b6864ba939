"""What a judge is asked to score."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pytest_openclaw.inputs.schema import Positive, Schema, Share, Text, problem_at, without_nulls

DEFAULT_THRESHOLD = 0.7


class Criterion(Schema):
    text: Text
    hard: bool = False
    """A hard criterion that scores under the threshold zeroes the judge's score."""
    weight: Positive = 1
    good: Text | None = None
    bad: Text | None = None


def _criterion(node: Any) -> Any:
    if isinstance(node, str) and node.lower() in (
        "true",
        "false",
        "yes",
        "no",
        "on",
        "off",
        "none",
    ):
        raise problem_at(node, "judge takes criteria in words. Leave it out for no judging.")
    if isinstance(node, dict) and len(node) == 1 and " " in (key := next(iter(node))):
        raise problem_at(key, "put quotes around a criterion that has ': ' in it.")
    return {"text": node} if isinstance(node, str) else without_nulls(node)


class Rubric(Schema):
    criteria: Annotated[
        tuple[Annotated[Criterion, BeforeValidator(_criterion)], ...], Field(min_length=1)
    ]
    threshold: Share = DEFAULT_THRESHOLD
    anchors: dict[Share, Text] = Field(default_factory=dict)
    """What a score means."""

    @staticmethod
    def read(node: Any) -> Any:
        """A criterion, or a list of them, is short for a rubric with only those."""
        if isinstance(node, str):
            return {"criteria": [node]}
        return {"criteria": node} if isinstance(node, list | tuple) else without_nulls(node)
