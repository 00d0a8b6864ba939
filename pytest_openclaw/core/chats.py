"""What the chats of a trial held, whichever channel carried them."""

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


class Reaction(BaseModel):
    """An emoji that someone put on a message."""

    sender: str | None
    """None for the assistant."""
    emoji: str
    at: datetime
    turn: int


class ChatMessage(BaseModel):
    """A message as it stands. Chats and senders have the names that the case gives them."""

    id: int
    chat: str
    sender: str | None
    """None for the assistant."""
    text: str = ""
    """As Markdown."""
    at: datetime
    """When it got this text, on the case's clock."""
    turn: int
    """The latest turn at that time, or 0 before the first."""
    files: list[ChatFile] = []
    buttons: list[Button] = []
    reactions: list[Reaction] = []
    earlier: list[str] = []
    """The texts that it had before it was edited."""
    is_deleted: bool = False


class RefusedSend(BaseModel):
    """Something that the assistant tried to send, and that the channel did not take."""

    chat: str
    """Its name, or the address that was given if no chat has it."""
    reason: str
    text: str = ""
    at: datetime
    turn: int


class ChatHistory(BaseModel):
    """Every message of a trial, in the order in which they were first sent: chats.json."""

    format_version: Literal[1] = 1
    channel: str
    messages: list[ChatMessage] = []
    refused: list[RefusedSend] = []

    @property
    def delivered(self) -> list[ChatMessage]:
        """The assistant's messages that are still there."""
        return [one for one in self.messages if one.sender is None and not one.is_deleted]

    def reply(self, chat: str, turn: int) -> str:
        """All that a chat was told in a turn."""
        told = (one.text for one in self.delivered if (one.chat, one.turn) == (chat, turn))
        return "\n\n".join(filter(None, told))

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
