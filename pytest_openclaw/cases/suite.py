"""What an imported suite decides for its cases, unless the user says otherwise."""

from typing import Any

from pydantic import Field

from pytest_openclaw.inputs.schema import Count, Schema


class Suite(Schema):
    name: str
    trials: Count = 1
    judge: dict[str, Any] = Field(default_factory=dict)
    """Fields of the default judge's endpoint: `model`, and perhaps `params`."""
    judge_repeats: Count = 1
    departures: tuple[str, ...] = ()
    """How the chosen profile or pass mark differs from upstream's default, for the board."""
    notes: tuple[str, ...] = ()
    """Said before a run, such as which of its settings have no effect."""
    domain_weights: dict[str, float] = Field(default_factory=dict)
    """With these, a model's score is the weighted mean of its domains' scores."""
    has_final_score: bool = False
