"""A block of an imported suite's file."""

from collections.abc import Callable
from copy import copy
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from pytest_openclaw.inputs.schema import without_nulls


class Block(BaseModel):
    """As upstream, it passes over keys that it does not know and keys without a value."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, data: Any) -> Any:
        return without_keys(data, lambda _, value: value is None)


def without_keys(data: Any, is_unwanted: Callable[[str, Any], bool]) -> Any:
    """A copy, which still knows its lines in the file."""
    if not isinstance(data, dict):
        return data
    kept = copy(without_nulls(data))
    for key in [key for key, value in kept.items() if is_unwanted(key, value)]:
        del kept[key]
    return kept
