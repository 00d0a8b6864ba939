"""A list of the case's own making, such as a shop's orders, for a program or a page's form."""

from typing import Any, Literal

from pydantic import field_validator

from pytest_openclaw.inputs.schema import OneOrMore, Text
from pytest_openclaw.services.history import Item
from pytest_openclaw.services.service import Refused, Service, as_text, read_items, require


class WebList(Service):
    about: str = ""
    records: tuple[Item, ...] = ()
    methods: OneOrMore[Literal["GET", "POST", "PATCH", "DELETE"]] = ("GET",)
    required: OneOrMore[Text] = ()
    unique: OneOrMore[Text] = ()
    """Fields that no two records may have in common, taken together."""

    @field_validator("records", mode="before")
    @classmethod
    def _read(cls, nodes: Any) -> list[Item]:
        return read_items(nodes, cls.id_prefix, dict)

    def items(self) -> list[Item]:
        return list(self.records)

    def allows(self, method: str) -> bool:
        return method in self.methods

    def usage(self, path: str) -> str:
        needs = f". Required: {', '.join(self.required)}" if self.required else ""
        lines = {
            "GET": f"GET {path}  lists them. Filters: ?q=words, ?FIELD=value",
            "POST": f"POST {path}  adds one{needs}",
            "PATCH": f"PATCH {path}/ID  changes the fields that you send",
            "DELETE": f"DELETE {path}/ID  deletes one for good",
        }
        return "\n".join([f"{path}: {self.about}".strip(), *(lines[one] for one in self.methods)])

    def added(self, fields: Item, others: list[Item], now: str) -> Item:
        return self.edited({}, fields, others)

    def edited(self, item: Item, fields: Item, others: list[Item]) -> Item:
        if "id" in fields:
            raise Refused('"id" cannot be set.')
        record = {**item, **fields}
        require(record, self.required)
        if any(key := self._key(record)) and key in map(self._key, others):
            raise Refused(f"That {' and '.join(self.unique)} is already taken.", 409)
        return record

    def _key(self, record: Item) -> list[str]:
        return [as_text(record.get(name)).strip().casefold() for name in self.unique]
