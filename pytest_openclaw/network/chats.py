"""The chats of a running trial, and the interface of a channel that carries them to OpenClaw."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_openclaw.core.chats import (
    Button,
    ChatFile,
    ChatHistory,
    ChatMessage,
    Moment,
    Reaction,
    RefusedSend,
    Wording,
)
from pytest_openclaw.core.text import block

if TYPE_CHECKING:
    from aiohttp import web

OWNER = "owner"
MAX_KEPT_BYTES = 20 * 2**20
# Whether OpenClaw sends a draft depends on timing. People's messages get round ids, and drafts are
# numbered apart, so that a reference or a recording which names a message finds it again.
_ID_STEP, _FIRST_DRAFT = 100, 50


@dataclass(frozen=True)
class Contact:
    """A person or a group. A person's name and id are also those of their private chat."""

    name: str
    id: str
    is_group: bool = False
    is_allowed: bool = False
    """Whether it is added to those that OpenClaw listens to."""
    is_known: bool = False
    """Whether the agent names it as one of its own chats."""


@dataclass(frozen=True)
class ChatSetup:
    """A channel and who is on it."""

    channel: type["ChatChannel"]
    contacts: Mapping[str, Contact]

    def configure(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """The agent's config, with this channel as its only one."""
        name, own = self.channel.name, block(config, "channels")
        channels = {name: self.channel.settings(block(own, name), self.contacts)}
        channels |= {"defaults": own["defaults"]} if "defaults" in own else {}
        commands = block(config, "commands")
        owners = [f"{name}:{self.contacts[OWNER].id}", *commands.get("ownerAllowFrom", ())]
        commands = {**commands, "ownerAllowFrom": list(dict.fromkeys(owners))}
        return {**config, "channels": channels, "commands": commands}


@dataclass(frozen=True)
class ChatEvent:
    """Something that a person did, of which OpenClaw is to be told."""

    sender: str
    message: ChatMessage
    """The one that they wrote, unless there is a `button` or an `emoji`."""
    button: Button | None = None
    emoji: str | None = None
    mentions: bool = False
    album: int | None = None
    """Shared by the messages of files that were sent together."""


class Chats:
    """The chats of one trial. Steps act for the people, and the channel for the assistant."""

    def __init__(self, setup: ChatSetup) -> None:
        self.contacts = setup.contacts
        self.history = ChatHistory(channel=setup.channel.name)
        self.now: Callable[[], Moment] = lambda: Moment(at=datetime.now(UTC))
        self.is_over: Callable[[], bool] = lambda: False
        """After a limit or a fault, what OpenClaw reports of it is not the assistant's doing."""
        self.drafts: list[ChatMessage] = []
        """Messages that show progress, sent since OpenClaw was last idle."""
        self.listeners: list[Callable[[ChatMessage], None]] = []
        """Called when the assistant has sent or edited a message."""
        self.events: list[ChatEvent] = []
        self.acknowledged = 0
        """How many of `events` OpenClaw has confirmed that it has."""
        self.has_news = asyncio.Event()
        self.uploads: dict[int, bytes] = {}
        """The content of people's files, by the id of their message."""
        self._by_id: dict[int, ChatMessage] = {}
        self._kept_bytes = self._round_id = 0

    def snapshot(self) -> ChatHistory:
        """A copy, in which the drafts of a turn that was cut short count as deleted."""
        history, drafts = self.history.model_copy(deep=True), {one.id for one in self.open_drafts}
        for message in (one for one in history.messages if one.id in drafts):
            message.deleted = self.now()
        return history

    @property
    def open_drafts(self) -> list[ChatMessage]:
        """One that has become a question stays."""
        return [draft for draft in self.drafts if not (draft.deleted or draft.offered)]

    def address_of(self, name: str) -> dict[str, str]:
        """A chat as the `delivery` of one of OpenClaw's jobs names it."""
        return {"channel": self.history.channel, "to": self.contacts[name].id}

    def find(self, chat: str, id: int) -> ChatMessage | None:
        message = self._by_id.get(id)
        return message if message and message.chat == chat and not message.deleted else None

    def has_written(self, chat: str) -> bool:
        """Those who are allowed or known count as having done so before the trial."""
        contact, messages = self.contacts[chat], self.history.messages
        has_before = contact.is_group or contact.is_allowed or contact.is_known
        return has_before or any(m.chat == chat for m in messages)

    # What people do

    def write(
        self,
        sender: str,
        chat: str,
        text: str,
        files: Sequence[tuple[str, bytes]] = (),
        *,
        mention: bool = True,
    ) -> None:
        """Each file is a message, and the first has the text. Only a group has mentions."""
        first = self._round_id = (max(self._by_id, default=0) // _ID_STEP + 1) * _ID_STEP
        mentions = mention and self.contacts[chat].is_group
        album = first if len(files) > 1 else None
        for place in range(len(files) or 1):
            message = self._add(first + place, chat, sender, "" if place else text)
            if files:
                name, self.uploads[message.id] = files[place]
                kind = "photo" if _is_photo(name) else "document"
                message.files = [ChatFile(name=name, kind=kind, size=len(files[place][1]))]
            self._tell(ChatEvent(sender, message, mentions=mentions and not place, album=album))

    def press(self, sender: str, message: ChatMessage, button: Button) -> None:
        self._tell(ChatEvent(sender, message, button=button))

    def react(self, sender: str | None, message: ChatMessage, emoji: str | None) -> None:
        """It replaces the sender's earlier reaction. The assistant's sender is None."""
        message.reactions = [one for one in message.reactions if one.sender != sender]
        if emoji:
            message.reactions.append(Reaction(sender=sender, emoji=emoji, **dict(self.now())))
            if sender:
                self._tell(ChatEvent(sender, message, emoji=emoji))

    # What the assistant does

    def send(
        self,
        chat: str,
        text: str,
        buttons: Sequence[Button] = (),
        file: ChatFile | None = None,
        *,
        is_draft: bool = False,
    ) -> ChatMessage:
        ids = count(self._round_id + (_FIRST_DRAFT if is_draft else 1))
        message = self._add(next(id for id in ids if id not in self._by_id), chat, None, text)
        self.drafts += [message] * is_draft
        if file:
            if self._kept_bytes + file.size > MAX_KEPT_BYTES:
                file = file.model_copy(update={"data": None})
            self._kept_bytes += len(file.data or b"")
            message.files = [file]
        self.edit(message, text, buttons)
        return message

    def edit(self, message: ChatMessage, text: str, buttons: Sequence[Button]) -> None:
        if text != message.text:
            message.earlier.append(Wording.model_validate(message.model_dump(exclude={"files"})))
            for name, value in (*self.now(), ("text", text)):
                setattr(message, name, value)
        message.buttons = list(buttons)
        message.offered = list(dict.fromkeys([*message.offered, *(one.label for one in buttons)]))
        for listener in self.listeners:
            listener(message)

    def refuse(self, chat: str, reason: str, text: str) -> None:
        refused = RefusedSend(chat=chat, reason=reason, text=text, **dict(self.now()))
        self.history.refused.append(refused)

    def _add(self, id: int, chat: str, sender: str | None, text: str) -> ChatMessage:
        message = self._by_id[id] = ChatMessage(
            id=id, chat=chat, sender=sender, text=text, **dict(self.now())
        )
        self.history.messages.append(message)
        return message

    def _tell(self, event: ChatEvent) -> None:
        self.events.append(event)
        self.has_news.set()


def _is_photo(name: str) -> bool:
    return name.lower().endswith((".jpg", ".jpeg", ".png", ".webp"))


class ChatChannel(ABC):
    """A chat service's API, answered behind the proxy for OpenClaw's own plugin of that name.

    It tells OpenClaw of `chats.events`, and does in `chats` what OpenClaw asks for.
    """

    name: ClassVar[str]

    def __init__(self, chats: Chats) -> None:
        self.chats = chats

    def seconds_to_settle(self) -> float:
        """For how long an idle OpenClaw may yet change the chats, as by deleting a draft."""
        return 0

    @staticmethod
    @abstractmethod
    def mistake_in_id(id: str, *, is_group: bool) -> str | None:
        """Why the service would never give it out."""

    @staticmethod
    @abstractmethod
    def id_for(name: str, config: Mapping[str, Any], *, is_group: bool) -> str:
        """For a contact to which the case gives none. `config` is the agent's."""

    @staticmethod
    @abstractmethod
    def settings(own: Mapping[str, Any], contacts: Mapping[str, Contact]) -> dict[str, Any]:
        """`channels.NAME` of openclaw.json: the agent's `own`, cut off from the real service."""

    @abstractmethod
    def serves(self, host: str, port: int) -> bool: ...

    @abstractmethod
    async def answer(self, request: "web.BaseRequest") -> "web.StreamResponse": ...
