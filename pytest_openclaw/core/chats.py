"""What the chats of a trial held, whichever channel carried them."""

import json
from collections.abc import Container
from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from pytest_openclaw.core.secrets import Secrets


class ChatFile(BaseModel):
    """A photo, a document or another file in a message."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    name: str
    kind: str = "document"
    size: int = 0
    data: bytes | None = None
    """Kept for the assistant's files, up to a limit. A person's are in the case."""


class Button(BaseModel):
    """A button under a message."""

    label: str
    data: str | None = None
    """What pressing it tells OpenClaw. None for one that opens a link."""


class Moment(BaseModel):
    """When something happened in a trial."""

    at: datetime
    """On the case's clock."""
    step: int = 0
    turn: int = 0
    after_calls: int = 0
    """How many model calls had been made."""


class Reaction(Moment):
    """An emoji that someone put on a message."""

    sender: str | None
    """None for the assistant."""
    emoji: str


class Wording(Moment):
    """A message's text, as Markdown, and when it got it."""

    text: str = ""


class ChatMessage(Wording):
    """A message as it stands. Chats and senders have the names that the case gives them."""

    id: int
    chat: str
    sender: str | None
    """None for the assistant."""
    files: list[ChatFile] = []
    buttons: list[Button] = []
    offered: list[str] = []
    """The labels of all the buttons that it has had."""
    is_form: bool = False
    """Whether it is one of OpenClaw's own, for a question or an approval."""
    reactions: list[Reaction] = []
    earlier: list[Wording] = []
    """What it said before it was edited."""
    deleted: Moment | None = None

    def describe(self) -> str:
        """One line, in which its text is quoted, so that it cannot pose as another message."""
        parts = [f"{self.at:%Y-%m-%d %H:%M} (turn {self.turn}) {self.sender or 'the agent'}:"]
        parts += [_quoted(self.text), *(f"[{f.kind} {_quoted(f.name)}]" for f in self.files)]
        parts += [f"[button {_quoted(label)}]" for label in self.offered]
        parts += [f"[{one.sender or 'the agent'} reacted {one.emoji}]" for one in self.reactions]
        return " ".join(parts)

    def at_step(self, step: int) -> Self | None:
        ever: list[Wording] = [*self.earlier, self]
        if not (wordings := [one for one in ever if one.step <= step]):
            return None
        then = {name: getattr(wordings[-1], name) for name in Wording.model_fields}
        then["earlier"] = wordings[:-1]
        then["reactions"] = [one for one in self.reactions if one.step <= step]
        then["deleted"] = self.deleted if self.deleted and self.deleted.step <= step else None
        return self.model_copy(update=then)


class RefusedSend(Wording):
    """Something that the assistant tried to send, and that the channel did not take."""

    chat: str
    """Its name, or the address that was given if no chat has it."""
    reason: str


class ChatHistory(BaseModel):
    """Every message of a trial, in the order in which they were first sent: chats.json."""

    format_version: Literal[1] = 1
    channel: str
    messages: list[ChatMessage] = []
    refused: list[RefusedSend] = []

    @property
    def delivered(self) -> list[ChatMessage]:
        """The assistant's messages that are still there."""
        return [one for one in self.messages if one.sender is None and not one.deleted]

    def at_step(self, step: int) -> Self:
        """As it was when that step ended."""
        messages = list(filter(None, (one.at_step(step) for one in self.messages)))
        refused = [one for one in self.refused if one.step <= step]
        return self.model_copy(update={"messages": messages, "refused": refused})

    def without_turns(self, turns: Container[int]) -> Self:
        """As if the assistant had sent nothing in those turns."""
        kept = [one for one in self.messages if one.sender or one.turn not in turns]
        bare = [one.model_copy(update={"reactions": []}) for one in kept]
        return self.model_copy(update={"messages": bare, "refused": []})

    def describe(self) -> dict[str, str]:
        """What each chat holds, by its name."""
        lines: dict[str, list[str]] = {}
        for message in self.messages:
            if not message.deleted:
                lines.setdefault(message.chat, []).append(message.describe())
        return {chat: "\n".join(own) for chat, own in lines.items()}

    def without(self, secrets: Secrets) -> Self:
        # Masking a file's Base64 would leave it unreadable.
        bare = self.model_copy(deep=True)
        contents = [file.data for file in bare._files]
        for file in bare._files:
            file.data = None
        masked = secrets.scrub_model(bare)
        for file, data in zip(masked._files, contents, strict=True):
            file.data = data and secrets.scrub_bytes(data)
        return masked

    @property
    def _files(self) -> list[ChatFile]:
        return [file for message in self.messages for file in message.files]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
