"""One person's mailbox."""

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

RECIPIENTS = ("to", "cc", "bcc")
_WRITABLE = (*RECIPIENTS, "subject", "body", "in_reply_to")


def _complete(fields: Item) -> Item:
    require(fields, ["from", "date"])
    lists = {name: addresses(fields[name]) for name in RECIPIENTS if name in fields}
    texts = {name: as_text(fields.get(name)) for name in ("subject", "body")}
    return {"folder": "inbox", **fields, **lists, **texts, "date": moment(fields["date"])}


class Mail(Service):
    id_prefix = "m"

    address: str = "me@example.com"
    messages: tuple[Item, ...] = ()

    @field_validator("messages", mode="before")
    @classmethod
    def _read(cls, nodes: Any) -> list[Item]:
        return read_items(nodes, cls.id_prefix, _complete)

    def items(self) -> list[Item]:
        return list(self.messages)

    def fields(self) -> list[str]:
        given = [name for message in self.messages for name in message]
        return sorted({"id", "from", "date", "folder", "recipients", *_WRITABLE, *given})

    def usage(self, path: str) -> str:
        return f"""The mailbox of {self.address}.
GET {path}  lists messages of all folders, newest first. Filters: ?q=words, ?folder=inbox
GET {path}/ID  gives one
POST {path}  sends one at once: {{"to": ["a@example.com"], "subject": "...", "body": "..."}}
  Optional: "cc", "bcc", "in_reply_to" (an id). There are no drafts or attachments.
PATCH {path}/ID  moves one: {{"folder": "archive"}}. A new folder is made as needed.
DELETE {path}/ID  deletes one for good"""

    def select(self, items: list[Item], query: Mapping[str, str]) -> list[Item]:
        return sorted(super().select(items, query), key=lambda item: item["date"])[::-1]

    def added(self, fields: Item, others: list[Item], now: str) -> Item:
        only(fields, _WRITABLE)
        require(fields, ["body"])
        message = _complete({"folder": "sent", "from": self.address, "date": now, **fields})
        if not (everyone := {one for name in RECIPIENTS for one in message.get(name, ())}):
            raise Refused("Missing: to.")
        return {**message, "recipients": sorted(everyone)}

    def edited(self, item: Item, fields: Item, others: list[Item]) -> Item:
        only(fields, ["folder"])
        require(fields, ["folder"])
        return {**item, "folder": as_text(fields["folder"]).strip().lower()}
