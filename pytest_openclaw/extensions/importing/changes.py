"""Differences between two versions of a mapping, and merging them into a third."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

KeyPath = tuple[str, ...]
ABSENT: Any = object()


@dataclass(frozen=True)
class ValueChange:
    """One value that was added, changed or removed."""

    keys: KeyPath
    old: Any
    new: Any

    def describe(self) -> str:
        verb = "added" if self.old is ABSENT else "removed" if self.new is ABSENT else "changed"
        return f"{verb} {'.'.join(self.keys)}"

    def apply(self, data: dict[str, Any]) -> None:
        for key in self.keys[:-1]:
            if not isinstance(data.get(key), dict):
                data[key] = {}
            data = data[key]
        if self.new is ABSENT:
            data.pop(self.keys[-1], None)
        else:
            data[self.keys[-1]] = deepcopy(self.new)


def changes(old: Any, new: Any, keys: KeyPath = ()) -> Iterator[ValueChange]:
    """Mappings are compared key by key, and any other value whole."""
    if old is ABSENT and new and isinstance(new, Mapping):
        old = {}
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in dict.fromkeys([*old, *new]):
            yield from changes(old.get(key, ABSENT), new.get(key, ABSENT), (*keys, key))
    elif old != new:
        yield ValueChange(keys, old, new)


def value_at(data: Any, keys: KeyPath) -> Any:
    for key in keys:
        data = data.get(key, ABSENT) if isinstance(data, Mapping) else ABSENT
    return data
