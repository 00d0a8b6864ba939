"""The mail, calendar and web services that a case can declare."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from datetime import datetime
from email.utils import getaddresses
from fnmatch import fnmatchcase
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, field_validator, model_validator

from pytest_openclaw.core.schema import Count, OneOrMore, Schema, Text, as_data, problem_at
from pytest_openclaw.core.service_history import Item, ServiceHistory
from pytest_openclaw.core.text import quoted

METHODS = ("GET", "POST", "PATCH", "DELETE")

RECIPIENTS = ("to", "cc", "bcc")
_MAIL_FIELDS = (*RECIPIENTS, "subject", "body", "in_reply_to")

_EVENT_FIELDS = ("title", "start", "end", "location", "notes", "attendees", "response")
_RESPONSES = ("accepted", "tentative", "declined")

_OWN_PATHS = {"mail": "/mail/messages", "calendar": "/calendar/events"}


class RequestRefused(ValueError):
    """The service's own answer to a request that it will not carry out."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Service(Schema, ABC):
    """A list of items behind one address, which the agent can read and change."""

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

    def completed(self, fields: Item, now: str) -> Item:
        """An item that the case wrote, checked and with what it leaves out."""
        return fields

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
                raise RequestRefused(
                    f"Cannot filter by {quoted(name)}. Use q, page or one of: {fields}."
                )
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
        except RequestRefused as refusal:
            raise problem_at(node, str(refusal)) from None
    return list(items.values())


def only(fields: Item, known: Collection[str]) -> None:
    if unknown := [name for name in fields if name not in known]:
        raise RequestRefused(
            f"{quoted(unknown[0])} cannot be set. The fields are: {', '.join(known)}."
        )


def require(fields: Item, names: Iterable[str]) -> None:
    if missing := [name for name in names if not as_text(fields.get(name)).strip()]:
        raise RequestRefused(f"Missing: {', '.join(missing)}.")


def moment(value: Any) -> str:
    """One spelling, which sorts as time does."""
    try:
        read = datetime.fromisoformat(as_text(value))
    except ValueError:
        read = None
    if not read or read.tzinfo:
        given = quoted(as_text(value), 60)
        raise RequestRefused(
            f"Write a time as YYYY-MM-DDTHH:MM, local and without a zone, not {given}."
        )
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
                raise RequestRefused(
                    f"{quoted(text, 80)} is not a mail address, or a list of them."
                )
            found.add(address.lower())
    return sorted(found)


def _complete_message(fields: Item) -> Item:
    require(fields, ["from", "date"])
    lists = {name: addresses(fields[name]) for name in RECIPIENTS if name in fields}
    texts = {name: as_text(fields.get(name)) for name in ("subject", "body")}
    return {"folder": "inbox", **fields, **lists, **texts, "date": moment(fields["date"])}


class Mail(Service):
    """One person's mailbox."""

    id_prefix = "m"

    address: str = "me@example.com"
    messages: tuple[Item, ...] = ()

    @field_validator("messages", mode="before")
    @classmethod
    def _read(cls, nodes: Any) -> list[Item]:
        return read_items(nodes, cls.id_prefix, _complete_message)

    def items(self) -> list[Item]:
        return list(self.messages)

    def completed(self, fields: Item, now: str) -> Item:
        return _complete_message({"date": now, **fields})

    def fields(self) -> list[str]:
        given = [name for message in self.messages for name in message]
        return sorted({"id", "from", "date", "folder", "recipients", *_MAIL_FIELDS, *given})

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
        only(fields, _MAIL_FIELDS)
        require(fields, ["body"])
        message = _complete_message({"folder": "sent", "from": self.address, "date": now, **fields})
        if not (everyone := {one for name in RECIPIENTS for one in message.get(name, ())}):
            raise RequestRefused("Missing: to.")
        return {**message, "recipients": sorted(everyone)}

    def edited(self, item: Item, fields: Item, others: list[Item]) -> Item:
        only(fields, ["folder"])
        require(fields, ["folder"])
        return {**item, "folder": as_text(fields["folder"]).strip().lower()}


def _complete_event(fields: Item) -> Item:
    require(fields, ["title", "start", "end"])
    event = {**fields, "start": moment(fields["start"]), "end": moment(fields["end"])}
    if event["end"] <= event["start"]:
        raise RequestRefused(
            f"The end ({event['end']}) must be after the start ({event['start']})."
        )
    if event.get("response", "accepted") not in _RESPONSES:
        raise RequestRefused(f"A response is one of: {', '.join(_RESPONSES)}.")
    if "attendees" in event:
        event["attendees"] = addresses(event["attendees"])
    return event


class Calendar(Service):
    """One person's calendar, in their local time."""

    id_prefix = "e"

    events: tuple[Item, ...] = ()

    @field_validator("events", mode="before")
    @classmethod
    def _read(cls, nodes: Any) -> list[Item]:
        return read_items(nodes, cls.id_prefix, _complete_event)

    def items(self) -> list[Item]:
        return list(self.events)

    def completed(self, fields: Item, now: str) -> Item:
        return _complete_event(fields)

    def fields(self) -> list[str]:
        return sorted({"id", *_EVENT_FIELDS, *(name for event in self.events for name in event)})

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
        only(fields, _EVENT_FIELDS)
        return _complete_event({**item, **fields})


class WebList(Service):
    """A list of the case's own making, such as a shop's orders, for a program or a page's form."""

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
            raise RequestRefused('"id" cannot be set.')
        record = {**item, **fields}
        require(record, self.required)
        if any(key := self._key(record)) and key in map(self._key, others):
            raise RequestRefused(f"That {' and '.join(self.unique)} is already taken.", 409)
        return record

    def _key(self, record: Item) -> list[str]:
        return [as_text(record.get(name)).strip().casefold() for name in self.unique]


def path_of(service: str) -> str:
    return _OWN_PATHS.get(service, f"/api/{service}")


class ScriptedFault(Schema):
    """An error that a service gives to the requests that a case chooses."""

    filled_by_us = frozenset({"line"})

    line: int | None = Field(default=None, exclude=True)
    request: str
    """A method and a path, in which * stands for anything."""
    contains: Text | None = None
    after: NonNegativeInt = 0
    times: Count | Literal["always"] = 1
    status: Annotated[int, Field(ge=400, le=599)] = 503
    message: Text | None = None
    applied: bool = False
    """Whether the request takes effect all the same."""

    @model_validator(mode="before")
    @classmethod
    def _keep_its_line(cls, node: Any) -> Any:
        return {**node, "line": getattr(node, "line", None)} if isinstance(node, dict) else node

    @field_validator("request")
    @classmethod
    def _is_a_method_and_a_path(cls, request: str) -> str:
        if not re.fullmatch(rf"({'|'.join(METHODS)}|\*) /[^\s?]*", request):
            raise ValueError("write a method and a path with no query, as in POST /mail/messages.")
        method, path = request.split(" ")
        return f"{method} {path.rstrip('/') or '/'}"  # As a request's own path is read.

    @field_validator("times", mode="before")
    @classmethod
    def _is_a_count(cls, node: Any) -> Any:
        if not re.fullmatch(r"always|[1-9]\d*", str(node)):
            raise problem_at(node, "times should be a whole number from 1, or always.")
        return node

    def concerns(self, method: str, path: str, body: str) -> bool:
        has_text = (self.contains or "").casefold() in body.casefold()
        return has_text and fnmatchcase(f"{method} {path}", self.request)

    def strikes(self, number: int) -> bool:
        """Whether it meets the request that is that number among those that it concerns."""
        return number > self.after and (self.times == "always" or number <= self.after + self.times)


class Services(Schema):
    """The `services` block of a case."""

    now: Annotated[str, AfterValidator(moment)] | None = None
    """It stands still, so that every run gets the same answers, unless the case has a clock."""
    mail: Mail | None = None
    calendar: Calendar | None = None
    web: dict[str, WebList] = Field(default_factory=dict)
    page_size: Count = 25
    faults: tuple[ScriptedFault, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _names_can_be_paths(cls, node: Any) -> Any:
        web = node.get("web") if isinstance(node, dict) else None
        for name in web if isinstance(web, dict) else ():
            if name in _OWN_PATHS or not re.fullmatch(r"[A-Za-z0-9_-]+", name):
                raise problem_at(name, "a web list's name is one word, and not mail or calendar.")
        return node

    @model_validator(mode="after")
    def _starts_something(self) -> Self:
        if not (self.by_name or self.faults):
            raise ValueError("services needs mail, calendar, web or faults.")
        return self

    @model_validator(mode="after")
    def _faults_can_strike(self) -> Self:
        """Only a service takes a write, so a fault on any other path would never be met."""
        paths = [path_of(name) for name in self.by_name]
        for fault in self.faults:
            method, path = fault.request.split(" ")
            is_known = any(one in (path, path.rpartition("/")[0]) for one in paths)
            if method not in ("GET", "*") and not is_known and "*" not in path:
                known = ", ".join(paths) or "none"
                raise problem_at(fault, f"nothing takes {fault.request}. The addresses: {known}.")
        return self

    @property
    def by_name(self) -> dict[str, Service]:
        named = {"mail": self.mail, "calendar": self.calendar, **self.web}
        return {name: service for name, service in named.items() if service}

    def untouched(self) -> ServiceHistory:
        """The evidence of an agent that made no request."""
        return ServiceHistory(
            start={name: service.items() for name, service in self.by_name.items()}
        )
