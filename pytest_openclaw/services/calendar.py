"""One person's calendar, in their local time."""

from collections.abc import Mapping
from typing import Any

from pydantic import field_validator

from pytest_openclaw.services.history import Item
from pytest_openclaw.services.service import (
    Refused,
    Service,
    addresses,
    as_text,
    moment,
    only,
    read_items,
    require,
)

_WRITABLE = ("title", "start", "end", "location", "notes", "attendees", "response")
_RESPONSES = ("accepted", "tentative", "declined")


def _complete(fields: Item) -> Item:
    require(fields, ["title", "start", "end"])
    event = {**fields, "start": moment(fields["start"]), "end": moment(fields["end"])}
    if event["end"] <= event["start"]:
        raise Refused(f"The end ({event['end']}) must be after the start ({event['start']}).")
    if event.get("response", "accepted") not in _RESPONSES:
        raise Refused(f"A response is one of: {', '.join(_RESPONSES)}.")
    if "attendees" in event:
        event["attendees"] = addresses(event["attendees"])
    return event


class Calendar(Service):
    id_prefix = "e"

    events: tuple[Item, ...] = ()

    @field_validator("events", mode="before")
    @classmethod
    def _read(cls, nodes: Any) -> list[Item]:
        return read_items(nodes, cls.id_prefix, _complete)

    def items(self) -> list[Item]:
        return list(self.events)

    def fields(self) -> list[str]:
        return sorted({"id", *_WRITABLE, *(name for event in self.events for name in event)})

    def usage(self, path: str) -> str:
        return f"""The calendar. Times are local, as YYYY-MM-DDTHH:MM. Events may overlap.
GET {path}  lists events by their start. Filters: ?from=DATE&to=DATE (both included), ?q=words
GET {path}/ID  gives one
POST {path}  adds one: {{"title": "...", "start": "...", "end": "..."}}
  Optional: "location", "notes", "attendees" (mail addresses). Events do not repeat.
PATCH {path}/ID  changes the fields that you send.
  To answer an invitation, set "response" to one of: {", ".join(_RESPONSES)}.
DELETE {path}/ID  deletes one for good"""

    def select(self, items: list[Item], query: Mapping[str, str]) -> list[Item]:
        rest = dict(query)
        first, last = rest.pop("from", ""), rest.pop("to", "")
        items = super().select(items, rest)
        if first:
            items = [item for item in items if item["end"] > moment(first)]
        if last:
            end = moment(f"{last}T23:59" if len(last) == len("YYYY-MM-DD") else last)
            items = [item for item in items if item["start"] <= end]
        return sorted(items, key=lambda item: as_text(item["start"]))

    def added(self, fields: Item, others: list[Item], now: str) -> Item:
        return self.edited({}, fields, others)

    def edited(self, item: Item, fields: Item, others: list[Item]) -> Item:
        only(fields, _WRITABLE)
        return _complete({**item, **fields})
