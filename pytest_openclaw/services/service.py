"""What the three kinds of service have in common: a list of items behind one address."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from datetime import datetime
from email.utils import getaddresses
from typing import Any, ClassVar

from pytest_openclaw.inputs.schema import Schema, as_data, problem_at
from pytest_openclaw.services.history import Item
from pytest_openclaw.text import quoted

METHODS = ("GET", "POST", "PATCH", "DELETE")


class Refused(ValueError):
    """The service's own answer to a request that it will not carry out."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Service(Schema, ABC):
    id_prefix: ClassVar[str] = ""

    @abstractmethod
    def items(self) -> list[Item]:
        """Those that it starts with."""

    @abstractmethod
    def usage(self, path: str) -> str:
        """What the agent is told of it."""

    @abstractmethod
    def added(self, fields: Item, others: list[Item], now: str) -> Item:
        """The item that a POST makes, without its id."""

    @abstractmethod
    def edited(self, item: Item, fields: Item, others: list[Item]) -> Item: ...

    def fields(self) -> list[str] | None:
        """All that its items can have. None where the agent may make up its own."""
        return None

    def allows(self, method: str) -> bool:
        return method in METHODS

    def select(self, items: list[Item], query: Mapping[str, str]) -> list[Item]:
        """`q` looks for words anywhere. Any other name is a field that must have the value."""
        known = set(self.fields() or (name for item in items for name in item))
        for name, value in query.items():
            wanted = value.casefold()
            if name == "q":
                words = set(wanted.split())
                items = [item for item in items if _has_words(as_text(item).casefold(), words)]
            elif known and name not in known:
                fields = ", ".join(sorted(known))
                raise Refused(f"Cannot filter by {quoted(name)}. Use q, page or one of: {fields}.")
            else:
                items = [item for item in items if wanted in _spellings(item.get(name))]
        return items


def _has_words(text: str, words: Iterable[str]) -> bool:
    return all(word in text for word in words)


def _spellings(value: Any) -> list[str]:
    return [as_text(one).casefold() for one in (value if isinstance(value, list) else [value])]


def as_text(value: Any) -> str:
    """A form sends text where JSON has numbers, and both must match alike."""
    if isinstance(value, dict):
        return "\n".join(map(as_text, value.values()))
    if isinstance(value, list):
        return ", ".join(sorted(map(as_text, value)))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def next_id(last: str, taken: Container[str]) -> str:
    """Counts on from the last id, so that a case chooses their look: B-0417, then B-0418."""
    found = re.fullmatch(r"(.*?)(\d*)", last, re.DOTALL)
    assert found
    prefix, digits = found.groups()
    number = int(digits or 0) + 1
    while (new := f"{prefix}{number:0{len(digits)}}") in taken:
        number += 1
    return new


def read_items(nodes: Any, prefix: str, complete: Callable[[Item], Item]) -> list[Item]:
    """A case's items with their ids. `complete` checks one and fills in what it leaves out."""
    if not isinstance(nodes, list | tuple):
        raise problem_at(nodes, "give a list here, with a - before each item.")
    items: dict[str, Item] = {}
    for node in nodes:
        if not isinstance(node, dict):
            raise problem_at(node, "an item should be keys and values.")
        fields = as_data(node, keep_spelling=True)
        name = as_text(fields.pop("id", "")) or next_id(next(reversed(items), prefix), items)
        if name in items or not re.fullmatch(r"[\w-]+", name):
            raise problem_at(node, f"the id {quoted(name)} should be one word, and used once.")
        try:
            items[name] = {"id": name, **complete(fields)}
        except Refused as refusal:
            raise problem_at(node, str(refusal)) from None
    return list(items.values())


def only(fields: Item, known: Collection[str]) -> None:
    if unknown := [name for name in fields if name not in known]:
        raise Refused(f"{quoted(unknown[0])} cannot be set. The fields are: {', '.join(known)}.")


def require(fields: Item, names: Iterable[str]) -> None:
    if missing := [name for name in names if not as_text(fields.get(name)).strip()]:
        raise Refused(f"Missing: {', '.join(missing)}.")


def moment(value: Any) -> str:
    """One spelling, which sorts as time does."""
    try:
        read = datetime.fromisoformat(as_text(value))
    except ValueError:
        read = None
    if not read or read.tzinfo:
        given = quoted(as_text(value), 60)
        raise Refused(f"Write a time as YYYY-MM-DDTHH:MM, local and without a zone, not {given}.")
    return read.isoformat(timespec="minutes")


def addresses(value: Any) -> list[str]:
    """Bare, in lower case and in order, however they were written."""
    given = [as_text(one) for one in (value if isinstance(value, list) else [value])]
    found = set()
    for text in filter(None, (one.replace(";", ",").strip(", \n") for one in given)):
        try:
            read = [address for _, address in getaddresses([text])]
        except RecursionError:  # Brackets within brackets, by the hundred.
            read = [""]
        for address in read:
            if not re.fullmatch(r"[^@\s]{1,64}@[^@\s]{1,200}\.[^@\s]{1,63}", address):
                raise Refused(f"{quoted(text, 80)} is not a mail address, or a list of them.")
            found.add(address.lower())
    return sorted(found)
