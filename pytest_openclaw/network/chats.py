"""The chats of a running trial, and the interface of a channel that carries them to OpenClaw."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_openclaw.core.chats import (
    Button,
    ChatFile,
    ChatHistory,
    ChatMessage,
    Reaction,
    RefusedSend,
)
from pytest_openclaw.core.errors import TrialError

if TYPE_CHECKING:
    from aiohttp import web

OWNER = "owner"
MAX_KEPT_BYTES = 20 * 2**20
MAX_ENTRIES = 5000
# How many progress messages OpenClaw sends depends on timing. People's messages get round ids, so
# that a reference or a recording which names one finds it again.
_ID_STEP = 100


@dataclass(frozen=True)
class Contact:
    """A person or a group. A person's name and id are also those of their private chat."""

    name: str
    id: str
    is_group: bool = False
    is_allowed: bool = False
    """Whether it is added to those that OpenClaw listens to."""


@dataclass(frozen=True)
class ChatSetup:
    """A channel and who is on it."""

    channel: type["ChatChannel"]
    contacts: Mapping[str, Contact]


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
        self.now: Callable[[], datetime] = lambda: datetime.now(UTC)
        self.turn: Callable[[], int] = lambda: 0
        self.listeners: list[Callable[[ChatMessage], None]] = []
        """Called when the assistant has sent or edited a message."""
        self.events: list[ChatEvent] = []
        self.acknowledged = 0
        """How many of `events` OpenClaw has confirmed that it has."""
        self.has_news = asyncio.Event()
        self.uploads: dict[int, bytes] = {}
        """The content of people's files, by the id of their message."""
        self.fault: TrialError | None = None
        self._by_id: dict[int, ChatMessage] = {}
        self._kept_bytes = 0

    def address_of(self, name: str) -> dict[str, str]:
        """A chat as the `delivery` of one of OpenClaw's jobs names it."""
        return {"channel": self.history.channel, "to": self.contacts[name].id}

    def find(self, chat: str, id: int) -> ChatMessage | None:
        message = self._by_id.get(id)
        return message if message and message.chat == chat and not message.is_deleted else None

    def has_written(self, chat: str) -> bool:
        """Those who are allowed count as having done so before the trial."""
        contact, messages = self.contacts[chat], self.history.messages
        return contact.is_group or contact.is_allowed or any(m.chat == chat for m in messages)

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
        first = (max(self._by_id, default=0) // _ID_STEP + 1) * _ID_STEP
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
            message.reactions.append(
                Reaction(sender=sender, emoji=emoji, at=self.now(), turn=self.turn())
            )
            if sender:
                self._tell(ChatEvent(sender, message, emoji=emoji))

    # What the assistant does

    def send(
        self, chat: str, text: str, buttons: Sequence[Button] = (), file: ChatFile | None = None
    ) -> ChatMessage:
        message = self._add(max(self._by_id, default=0) + 1, chat, None, text)
        message.buttons = list(buttons)
        if file:
            if self._kept_bytes + file.size > MAX_KEPT_BYTES:
                file = file.model_copy(update={"data": None})
            self._kept_bytes += len(file.data or b"")
            message.files = [file]
        self._announce(message)
        return message

    def edit(self, message: ChatMessage, text: str, buttons: Sequence[Button]) -> None:
        if text != message.text:
            message.earlier.append(message.text)
            message.text, message.at, message.turn = text, self.now(), self.turn()
        message.buttons = list(buttons)
        self._announce(message)

    def refuse(self, chat: str, reason: str, text: str) -> None:
        self.history.refused.append(
            RefusedSend(chat=chat, reason=reason, text=text, at=self.now(), turn=self.turn())
        )

    def _add(self, id: int, chat: str, sender: str | None, text: str) -> ChatMessage:
        message = self._by_id[id] = ChatMessage(
            id=id, chat=chat, sender=sender, text=text, at=self.now(), turn=self.turn()
        )
        self.history.messages.append(message)
        return message

    def _tell(self, event: ChatEvent) -> None:
        self.events.append(event)
        self.has_news.set()

    def _announce(self, message: ChatMessage) -> None:
        for listener in self.listeners:
            listener(message)


def _is_photo(name: str) -> bool:
    return name.lower().endswith((".jpg", ".jpeg", ".png", ".webp"))


class ChatChannel(ABC):
    """A chat service's API, answered behind the proxy for OpenClaw's own plugin of that name.

    It tells OpenClaw of `chats.events`, and does in `chats` what OpenClaw asks for.
    """

    name: ClassVar[str]

    def __init__(self, chats: Chats) -> None:
        self.chats = chats
        self.is_connected = False
        """Whether OpenClaw has begun to listen."""

    @staticmethod
    @abstractmethod
    def check_id(id: str, *, is_group: bool) -> None:
        """Raise ValueError for one that the service would never give out."""

    @staticmethod
    @abstractmethod
    def id_for(name: str, config: Mapping[str, Any], *, is_group: bool) -> str:
        """For a contact to which the case gives none. `config` is the agent's."""

    @staticmethod
    @abstractmethod
    def settings(own: Mapping[str, Any], contacts: Mapping[str, Contact]) -> dict[str, Any]:
        """`channels.NAME` of openclaw.json: the agent's `own`, less its ways to the real service."""

    @abstractmethod
    def serves(self, host: str, port: int) -> bool: ...

    @abstractmethod
    async def answer(self, request: "web.BaseRequest") -> "web.StreamResponse": ...
