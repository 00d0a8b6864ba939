"""What was said and done in OpenClaw's transcripts, as messages with the agent's answers.

A transcript is a tree of entries. A message that was rewound stays in it, on a branch of its own,
so each message has its own line of earlier ones.
"""

import base64
import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from pytest_openclaw.core.text import block, digest, parse_json
from pytest_openclaw.core.trajectory import MAIN_AGENT, read_tool_call
from pytest_openclaw.extensions.importing.transcripts import Json, Transcript, TranscriptSource

SILENT = "NO_REPLY"
_NESTED = "openclaw.nested-tool.v1"
_WITHOUT_A_CHAT = ("webchat", "internal", "heartbeat", "cron-event", "exec-event")
_GROUP = re.compile(r"agent:[^:]+:(\w+):(?:[^:]+:)?(?:group|channel|room):([^:]+)(?::topic:(\d+))?")
_NOT_A_PERSONS = re.compile(r"(^|:)(cron|subagent|hook|heartbeat)(:|$)")

# What OpenClaw puts around a person's words. Up to 2026.6 it is stored with them.
_ENVELOPE = re.compile(
    r"\A\[(?:\w+ (?P<sender>[^\]\n]*?) id:[^\]\n]*|[^\]\n]* )?"
    r"[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] *(?:(?P=sender): )?"
)
_MAX_DELAY_SECONDS = 3600
"""From a message's arrival to its turn."""
_METADATA = re.compile(
    r"^([^\n]*(?:\(untrusted[^\n)]*\):|⟦openclaw:ctx⟧))\n```json\n(.*?)\n```\n*", re.M | re.S
)
_MEDIA = re.compile(
    r"^\[media attached(?: \d+/\d+)?: ([^\n|]*?)(?: \([^\n]*| \| [^\n]*)?\]$\n?", re.M
)
_NOISE = re.compile(r"^(To send an image back, |System: \[|<media:\w+>$)[^\n]*\n*", re.M)
_BY_OPENCLAW = re.compile(
    r"\[OpenClaw (heartbeat poll|exec completion|cron wake|session event)\]|Read HEARTBEAT\.md if"
    r"|A new session was started via|Pre-compaction memory flush|A scheduled reminder has been"
    r"|\[Startup context loaded by runtime\]|An async command you ran earlier"
)
_DOCUMENT = re.compile(r'\n*<file name="[^"\n]*" mime="[^"\n]*">\n.*?\n</file>', re.S)
_UNIQUE = re.compile(r"(?<=/)input-|(---)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_DIRECTIVE = re.compile(r"\[\[\s*reply_to[^\]]*\]\]\s*")


@dataclass(frozen=True)
class Sender:
    """Who wrote in a chat."""

    id: str
    name: str
    is_owner: bool = False


@dataclass(frozen=True)
class SentFile:
    """A file that came with a message."""

    path: str
    given_name: str = ""
    data: bytes = b""
    """Up to 2026.6, a transcript holds a photo itself."""

    @property
    def name(self) -> str:
        """As its sender called it, without what OpenClaw adds to make it unique."""
        name = posixpath.basename(self.given_name or _UNIQUE.sub("", self.path))
        return f"file{name}" if not self.given_name and name.startswith(".") else name


@dataclass
class StoredCall:
    """A call of a tool, with its result if the transcript has one."""

    id: str
    name: str
    arguments: Json
    result: str | None = None
    is_error: bool = False
    details: Json = field(default_factory=dict)
    """What OpenClaw noted beside the result."""


@dataclass(eq=False)
class Exchange:
    """A message that reached the model, and all that the agent did until the next."""

    transcript: Transcript
    entry: Json
    previous: "Exchange | None"
    cut: "ContextCut | None"
    """The latest reset or compaction before it."""
    telegram: Mapping[str, list[Json]]
    """The messages that OpenClaw has kept from Telegram, by their text."""
    later: list[Json] = field(default_factory=list)
    """The messages of the agent and of its tools."""

    @property
    def id(self) -> str:
        """Short enough to type, and the same however the conversation goes on."""
        return digest(self.entry.get("id"), self.entry.get("timestamp"))[:7]

    @property
    def agent(self) -> str:
        found = re.match(r"agent:([\w-]+):", self.transcript.key)
        return found[1] if found else MAIN_AGENT

    @property
    def workspace(self) -> str:
        """Where the agent's workspace was, as the transcript has it."""
        # After a reset, 2026.4 puts the gateway's own folder in the header.
        reported = block(self.transcript.route, "systemPromptReport").get("workspaceDir")
        return str(reported or self.transcript.entries[0].get("cwd") or "").rstrip("/")

    @cached_property
    def at(self) -> datetime:
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(str(self.entry.get("timestamp"))).astimezone(UTC)
        return datetime.fromtimestamp(0, UTC)

    @cached_property
    def text(self) -> str:
        """The person's own words, and the text that OpenClaw took from their documents."""
        text = _MEDIA.sub("", _METADATA.sub("", self._stored_text))
        return _ENVELOPE.sub("", _NOISE.sub("", text).strip())

    @property
    def words(self) -> str:
        """Its text without that of its documents."""
        return _DOCUMENT.sub("", self.text)

    @property
    def is_by_openclaw(self) -> bool:
        """Whether it is a heartbeat, or another prompt whose words no one chose."""
        is_internal = block(self._message, "provenance").get("kind") == "internal_system"
        return bool(_BY_OPENCLAW.match(self.text)) or (is_internal and not self._is_a_job)

    @property
    def is_from_a_person(self) -> bool:
        is_passed_on = block(self._message, "provenance").get("kind") == "inter_session"
        is_automatic = self._is_a_job or _NOT_A_PERSONS.search(self.transcript.key)
        return not (self.is_by_openclaw or is_passed_on or is_automatic)

    @cached_property
    def in_telegram(self) -> Json:
        """The same message as Telegram sent it. Only from this can 2026.6 tell who wrote."""
        since = self.at.timestamp() - _MAX_DELAY_SECONDS
        same = [
            one
            for one in self.telegram.get(self.words, ())
            if since < one["seen"] <= self.at.timestamp() and group_in_telegram(one) == self.group
        ]
        return max(same, key=lambda one: one["seen"], default={})

    @cached_property
    def sender(self) -> Sender | None:
        """None outside a chat, or if nothing says who it was."""
        told = {**self._metadata("Conversation info"), **self._facts}
        if not ((id := told.get("senderId") or told.get("sender_id")) and self.channel):
            is_known = self.in_telegram and self.channel == "telegram"
            return sender_in_telegram(self.in_telegram) if is_known else None
        name = told.get("senderName") or told.get("sender") or told.get("senderUsername") or id
        return Sender(str(id), str(name), told.get("senderIsOwner") is True)

    @cached_property
    def channel(self) -> str | None:
        group = _GROUP.match(self.transcript.key)
        choices = [
            block(self._facts, "transport").get("channel"),
            str(self._metadata("Conversation info").get("chat_id", "")).partition(":")[0],
            group and group[1],
        ]
        if not (self._facts or _METADATA.search(self._stored_text)):  # It is of 2026.6.
            choices += [self.in_telegram and "telegram", self.transcript.route.get("lastChannel")]
        channel = str(next(filter(None, choices), ""))
        return channel if channel and channel not in _WITHOUT_A_CHAT else None

    @property
    def group(self) -> str | None:
        """The id of the group that it was written in."""
        if found := _GROUP.match(self.transcript.key):
            return found[2]
        told = self._metadata("Conversation info")  # An old transcript has lost its key.
        chat = str(told.get("chat_id", "")).partition(":")[2].partition(":topic")[0]
        return chat if told.get("is_group_chat") else None

    @property
    def group_name(self) -> str:
        told = self._metadata("Conversation info").get("group_subject")
        return str(self.transcript.route.get("subject") or told or "group")

    @property
    def topic(self) -> str | None:
        found = _GROUP.match(self.transcript.key)
        return found[3] if found else None

    @property
    def number_in_chat(self) -> int | None:
        number = block(self._facts, "transport").get("messageId") or self.in_telegram.get(
            "message_id"
        )
        number = str(number)
        return int(number) if number.isdecimal() else None

    @property
    def quoted(self) -> str:
        """The text of the message that it replies to."""
        stored = self._metadata("Replied message") or self._metadata("Reply target")
        replied = block(self._facts, "replyToPreview") or block(
            self.in_telegram, "reply_to_message"
        )
        return str(replied.get("text") or stored.get("body") or "")

    @property
    def overheard(self) -> list[tuple[Sender, str]]:
        """What the group said since the agent's last reply, if the transcript has it."""
        told = next(iter(self._blocks("Chat history since last reply")), None)
        return [
            (_labelled(str(one.get("sender"))), str(one["body"]))
            for one in map(block, told if isinstance(told, list) else ())
            if one.get("body")
        ]

    @cached_property
    def files(self) -> list[SentFile]:
        late = (one for one in self.later if block(one, "__openclaw").get("lateMedia"))
        facts = [block(one, "__openclaw").get("media") for one in (self._message, *late)]
        sent = [
            SentFile(str(one.get("path") or one.get("url")), str(one.get("fileName") or ""))
            for one in map(block, _items(next(filter(None, reversed(facts)), None)))
            if not one.get("transcribed")
        ]
        paths = _items(self._message.get("MediaPaths")) or _MEDIA.findall(self._stored_text)
        sent = sent or [SentFile(str(path)) for path in paths if "/" in str(path)]
        photos = [one for one in _parts(self._message) if one.get("type") == "image"]
        if len(sent) == len(photos) or not sent:
            sent = sent or [SentFile("photo.jpg")] * len(photos)
            return [
                SentFile(file.path, file.given_name, _decoded(photo.get("data")))
                for file, photo in zip(sent, photos, strict=True)
            ]
        return sent

    @cached_property
    def calls(self) -> list[StoredCall]:
        """With their results. Those behind `tool_call` or in a cell of Code Mode are unwrapped."""
        calls: list[StoredCall] = []
        for message in self.later:
            details = block(message, "details")
            if message.get("role") == "assistant":
                made = (part for part in _parts(message) if part.get("type") == "toolCall")
                calls += map(_call, made)
            elif message.get("customType") == _NESTED and isinstance(details.get("input"), dict):
                calls = [one for one in calls if not _is_open(one, details.get("parentToolCallId"))]
                calls.append(
                    _call({"name": details.get("toolName"), "arguments": details["input"]})
                )
                _answer(calls[-1], {**block(details, "result"), "isError": details.get("isError")})
            elif message.get("role") == "toolResult":
                for call in (one for one in calls if _is_open(one, message.get("toolCallId"))):
                    _answer(call, message)
        return calls

    @cached_property
    def reply(self) -> str:
        """The model's last words, which are empty if it never finished."""
        said = [one for one in self.later if one.get("role") == "assistant"]
        # OpenClaw also files its own notices, and copies of what it delivered, as the assistant's.
        own = [one for one in said if one.get("provider") != "openclaw"]
        ends = (one for one in reversed(own) if one.get("stopReason") != "toolUse")
        return _DIRECTIVE.sub("", next(filter(None, map(_text, ends)), "")).strip()

    @property
    def told(self) -> str:
        """What the person was told, also by the `message` tool."""
        if self.reply not in ("", SILENT, "HEARTBEAT_OK"):
            return self.reply
        sent = (call.arguments.get("message") for call in self.calls if call.name == "message")
        return "\n\n".join(filter(str.strip, (text for text in sent if isinstance(text, str))))

    def ancestors(self) -> Iterator["Exchange"]:
        """All that came before it on its branch, the latest first."""
        earlier = self.previous
        while earlier:
            yield earlier
            earlier = earlier.previous

    def context(self) -> list["Exchange"]:
        """The earlier ones that the model still had word for word, the oldest first."""
        cut, kept = self.cut, []
        for earlier in self.ancestors():
            if cut and earlier.cut is not cut and not cut.first_kept:
                break
            kept.append(earlier)
            if cut and earlier is cut.first_kept:
                break
        return kept[::-1]

    @property
    def _message(self) -> Json:
        return block(self.entry, "message")

    @property
    def _facts(self) -> Json:
        return block(self._message, "__openclaw")

    @property
    def _is_a_job(self) -> bool:
        return self.text.startswith("[cron:")

    @cached_property
    def _stored_text(self) -> str:
        return _text(self._message)

    def _blocks(self, label: str) -> Iterator[Any]:
        for heading, data in _METADATA.findall(self._stored_text):
            with suppress(ValueError):
                if heading.startswith(label):
                    yield parse_json(data)

    def _metadata(self, label: str) -> Json:
        return block(next(self._blocks(label), None))


@dataclass(frozen=True, eq=False)
class ContextCut:
    """A reset or a compaction, from which the model no longer gets all that came before."""

    summary: str
    first_kept: Exchange | None


@dataclass
class StoredConversation:
    """All the messages under one key, over its resets and branches."""

    key: str
    exchanges: list[Exchange]
    """The oldest first, without those that OpenClaw wrote."""


def conversations_in(source: TranscriptSource) -> list[StoredConversation]:
    """The latest first."""
    by_key: dict[str, dict[str, Exchange]] = {}
    telegram: dict[str, list[Json]] = {}
    for message in source.telegram_messages:
        words = str(message.get("text") or message.get("caption") or "")
        telegram.setdefault(words.strip(), []).append(message)
    for transcript in source.transcripts():
        # A rewind copies the whole transcript, and so does the migration to SQLite.
        own = {one.id: one for one in _exchanges(transcript, telegram) if not one.is_by_openclaw}
        by_key.setdefault(transcript.key, {}).update(own)
    found = [
        StoredConversation(key, sorted(own.values(), key=lambda one: one.at))
        for key, own in by_key.items()
        if own
    ]
    return sorted(found, key=lambda one: one.exchanges[-1].at, reverse=True)


def _exchanges(transcript: Transcript, telegram: Mapping[str, list[Json]]) -> list[Exchange]:
    """Each entry takes over the exchange and the cut that its parent is in."""
    found: list[Exchange] = []
    places: dict[str | None, tuple[Exchange | None, ContextCut | None]] = {None: (None, None)}
    leaf = places[None]
    for entry in transcript.entries:
        kind, message = entry.get("type"), block(entry, "message")
        parent = entry.get("targetId" if kind == "leaf" else "parentId", "")
        # As in OpenClaw, an entry whose parent is not there follows the one before it.
        exchange, cut = places.get(None if parent is None else str(parent), leaf)
        if entry.get("appendMode") == "side" and kind != "leaf":
            continue
        if kind in ("reset", "compaction"):
            first_kept = places.get(str(entry.get("firstKeptEntryId")), places[None])[0]
            cut = ContextCut(str(entry.get("summary") or ""), first_kept)
        elif message.get("role") == "user" and not block(message, "__openclaw").get("lateMedia"):
            found.append(exchange := Exchange(transcript, entry, exchange, cut, telegram))
        elif message and exchange:
            exchange.later.append(message)
        leaf = places[str(entry.get("id"))] = exchange, cut
    return found


def sender_in_telegram(message: Json) -> Sender:
    who = block(message, "from")
    name = " ".join(str(who[key]) for key in ("first_name", "last_name") if key in who)
    return Sender(str(who.get("id", "")), name)


def group_in_telegram(message: Json) -> str | None:
    chat = block(message, "chat")
    return None if chat.get("type") == "private" else str(chat.get("id"))


def _labelled(label: str) -> Sender:
    """From a label such as `Marta (@marta) id:4242`."""
    name, _, id = label.partition(" id:")
    return Sender(id, name.partition(" (@")[0])


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _parts(message: Json) -> list[Json]:
    content = message.get("content")
    return [{"text": content}] if isinstance(content, str) else list(map(block, _items(content)))


def _text(message: Json) -> str:
    return "\n".join(text for part in _parts(message) if isinstance(text := part.get("text"), str))


def _decoded(data: Any) -> bytes:
    try:
        return base64.b64decode(str(data or ""), validate=True)
    except ValueError:  # An export has a note in its place.
        return b""


def _call(part: Json) -> StoredCall:
    arguments = json.dumps(part.get("arguments") or {})
    call = read_tool_call(str(part.get("id")), str(part.get("name") or ""), arguments, turn=1)
    return StoredCall(call.id, call.name, call.arguments)


def _is_open(call: StoredCall, id: Any) -> bool:
    """A provider may use an id again."""
    return call.id == str(id) and call.result is None


def _answer(call: StoredCall, result: Json) -> None:
    call.result, call.is_error = _text(result), bool(result.get("isError"))
    call.details = block(result, "details")
