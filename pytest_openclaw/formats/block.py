"""A block of an imported suite's file, and the keys in it that have no effect."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from typing import Any, ClassVar

from pydantic import AliasChoices, BaseModel, ConfigDict, model_validator

from pytest_openclaw.inputs.schema import without_nulls
from pytest_openclaw.text import one_line


class Partial(BaseModel):
    """A model of a mapping that may have keys without effect, which `unread_keys` names."""

    descriptive_keys: ClassVar[tuple[str, ...]] = ()
    """Keys that are no fields and are there for the reader, so they are not named."""

    def unused_fields(self) -> Iterable[str]:
        """Fields that are accepted, but have no effect in this instance."""
        return ()


class Block(Partial):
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


def unread_keys(node: Any, value: Any) -> Iterator[str]:
    """The dotted keys that have a value in `node` but no effect in `value`, its parsed form."""
    if isinstance(node, list) and isinstance(value, list | tuple):
        for pair in zip(node, value, strict=False):
            yield from unread_keys(*pair)
    if not (isinstance(node, dict) and isinstance(value, Partial)):
        return
    given, read = without_keys(node, lambda _, item: item is None), {}
    for name, field in type(value).model_fields.items():
        alias = field.validation_alias
        keys = alias.choices if isinstance(alias, AliasChoices) else [name]
        read[next((key for key in keys if key in given), name)] = name
    unused = set(value.unused_fields())
    for key, item in given.items():
        if key in read and read[key] not in unused:
            yield from (f"{key}.{inner}" for inner in unread_keys(item, getattr(value, read[key])))
        elif key not in value.descriptive_keys and item not in ("", [], {}):
            yield str(key)


def unread_notes(suite: str, keys: Iterable[str]) -> tuple[str, ...]:
    """One note for each key and none names a file, so that a suite's files repeat none."""
    return tuple(f"{suite}: {one_line(key)} has no effect." for key in dict.fromkeys(keys))
