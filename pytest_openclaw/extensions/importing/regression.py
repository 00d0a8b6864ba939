"""Making a regression case from one message of a real conversation."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from itertools import chain, count, islice
from operator import itemgetter
from typing import Any
from zoneinfo import ZoneInfo

from babel.localtime import get_localzone

from pytest_openclaw.cases.chat import STRANGER
from pytest_openclaw.cases.placeholders import PLACES
from pytest_openclaw.cases.steps import ATTACHMENTS
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import write_document
from pytest_openclaw.core.secrets import MASK, Secrets, is_plain_words
from pytest_openclaw.core.text import block, counted, map_strings, printable
from pytest_openclaw.core.workspace import Entry, parents
from pytest_openclaw.extensions.importing.chats import agents_on_the_bot
from pytest_openclaw.extensions.importing.conversations import (
    SILENT,
    Exchange,
    Sender,
    SentFile,
    StoredCall,
    group_in_telegram,
    sender_in_telegram,
)
from pytest_openclaw.extensions.importing.scanner import find_secrets
from pytest_openclaw.extensions.importing.secrets import (
    SHORT_SECRET,
    SecretFinder,
    edited,
    is_secret,
    is_secret_file,
    is_text,
    masked_command,
    names_a_secret,
)
from pytest_openclaw.extensions.importing.seen_files import NAMED_LIKE_A_SECRET, SeenFiles
from pytest_openclaw.extensions.importing.transcripts import Json, TranscriptSource
from pytest_openclaw.network.chats import OWNER
from pytest_openclaw.network.relay import LITERAL_BRACES
from pytest_openclaw.network.telegram import Telegram
from pytest_openclaw.openclaw.attachments import MAX_ATTACHMENTS

_HEADING = """\
# Made from a real conversation. Its wrong answer repeats what the agent did then, commands
# included, so read that before you give this case a network.
"""
_SUMMARY = "The conversation history before this point was compacted into the following summary:"
_WITHOUT_WORDS = "[User sent media without caption]"
_LOST_IN_AN_EXPORT = "[Malformed diagnostic JSON redacted]"
"""It replaces many a text that has a brace."""
_OUT_OF_THE_EXPORT = "out of the export. The state folder has them."
_MAX_OVERHEARD = 50
"""As many as OpenClaw shows the model."""
_MAX_SCANNED = 200
"""A conversation that is never reset can have a year's messages before the chosen one."""
_MAX_HISTORY_BYTES = 400_000
"""A case file can have 1 MB."""
_NOT_MOVES = ("tool_search", "tool_describe", "wait", "reply", "agent", "sub_agent", "")
_OPENS_A_PLACEHOLDER = re.compile(rf"\{{\{{(?=(?:{'|'.join(PLACES)}|\"\{{\{{\")\}}\}})")
_DENIED = re.compile(r"exec denied|approval[- ](denied|timed out|timeout)", re.IGNORECASE)
_BOT = re.compile(r"@\w+bot\b", re.IGNORECASE)


class ConversationMasker:
    """Masks the installation's secrets, and those that a conversation gives away."""

    def __init__(self, source: TranscriptSource) -> None:
        self._finder = SecretFinder(source.installation)
        self._told, self._learned = Secrets(), set[Exchange]()

    def learn_up_to(self, latest: Exchange) -> None:
        """A password that has a label in one message is also masked where it has none."""
        for exchange in {latest, *islice(latest.ancestors(), _MAX_SCANNED)} - self._learned:
            self._learned.add(exchange)
            used = (
                f"{json.dumps(call.arguments, ensure_ascii=False)}\n{call.result or ''}"
                for call in exchange.calls
            )
            text = "\n".join([exchange.text, exchange.reply, *used])
            found = (text[start:end] for start, end in find_secrets(text))
            self._told.add(*(value for value in found if not is_plain_words(value)))

    def masked(self, text: str, file_name: str = "") -> str:
        return self._finder.masked(self._told.scrub(text), file_name)

    def masked_file(self, name: str, data: bytes) -> bytes | None:
        """None for a binary file that holds a secret."""
        if is_text(data):
            return edited(data, lambda text: self.masked(text, name))
        was_told = self._told.scrub_bytes(data) != data
        return None if was_told else self._finder.masked_file(name, data)


@dataclass
class RegressionCase:
    """The files of a case's folder, and what the owner should know about them."""

    files: dict[str, Entry] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    earlier_messages: int = 0


def time_zone(source: TranscriptSource) -> tzinfo:
    """The agent's. As in OpenClaw, it is the machine's unless the config names one."""
    for name in (block(source.config, "agents", "defaults").get("userTimezone"), get_localzone()):
        with suppress(LookupError, ValueError, OSError):
            return ZoneInfo(str(name))
    return UTC


class CaseWriter:
    """Makes the case for one message."""

    def __init__(
        self, source: TranscriptSource, chosen: Exchange, masker: ConversationMasker
    ) -> None:
        self._source, self._chosen, self._masker = source, chosen, masker
        self._seen = SeenFiles(chosen, source)
        self._case = RegressionCase()
        usual, bound = agents_on_the_bot(source.config, source.default_agent)
        is_reached = chosen.agent in (bound if chosen.channel == Telegram.name else {usual})
        self._in_a_chat = bool(chosen.channel) and (is_reached or not source.config)
        self._people: dict[str, Sender] = {}
        is_group = self._in_a_chat and chosen.group
        self._group = _name(chosen.group_name, "group", (OWNER, STRANGER)) if is_group else ""
        in_groups = source.telegram_messages if chosen.group else []
        self._chat = [one for one in in_groups if group_in_telegram(one) == chosen.group]

    def case(self, criterion: str, most_earlier: int) -> RegressionCase:
        chosen, case, zone = self._chosen, self._case, time_zone(self._source)
        if _LOST_IN_AN_EXPORT in (chosen.text, chosen.reply):
            raise InputError(f"OpenClaw left this message or its reply {_OUT_OF_THE_EXPORT}")
        earlier = self._earlier(most_earlier)
        if any(_LOST_IN_AN_EXPORT in (one.text, one.reply) for one in earlier):
            case.notes.append(f"OpenClaw left some earlier messages {_OUT_OF_THE_EXPORT}")
        for exchange in (*earlier, chosen):
            self._masker.learn_up_to(exchange)
        history = [*self._summary(), *(one for e in earlier for one in self._history_of(e))]
        history += self._overheard(chosen)
        prompt, keys = self._message(chosen)
        self._add_workspace(earlier)
        # The agent was imported later, so it has the files that this very answer made.
        absent = [
            f"{self._seen.folder}/{self._masker.masked(one)}"[1:] for one in self._seen.absent
        ]
        change = [{"change": {"remove": absent}}] if absent else []
        document = {
            "private": True,
            "network": False,
            "now": chosen.at.astimezone(zone).isoformat(timespec="seconds"),
            "timezone": str(zone),
            **self._chat_keys(),
            "user": {} if any(map(_was_denied, chosen.calls)) else {"approve": [".*"]},
            "history": history,
            "turns": [*change, {"prompt": prompt, **keys}],
            "judge": [self._masker.masked(criterion)],
            "validation": {"wrong": [{"name": "what the agent did", "moves": self._moves()}]},
        }
        document = {key: value for key, value in document.items() if value not in ([], {})}
        case.files["case.yaml"] = Entry("file", (_HEADING + write_document(document)).encode())
        case.files[".gitignore"] = Entry("file", b"# Delete this file to commit the case.\n*\n")
        case.earlier_messages = len(history)
        if self._in_a_chat and chosen.channel != Telegram.name:
            case.notes.append(f"The chat was on {chosen.channel}, and is on Telegram in the case.")
        if chosen.channel and not self._in_a_chat:
            case.notes.append(
                f"A trial's bot would not give this chat to the agent {chosen.agent}, so the case "
                "writes to that agent directly, with no chat or sender."
            )
        if self._in_a_chat and not chosen.sender:
            case.notes.append(
                "The transcript does not say who wrote, so in the case the owner does."
            )
        if not chosen.reply:
            case.notes.append("The transcript has no reply, so the wrong answer ends in silence.")
        return case

    # The messages

    def _earlier(self, most: int) -> list[Exchange]:
        """Without heartbeats that had nothing to say."""
        context = [one for one in self._chosen.context() if one.told or not one.is_by_openclaw]
        kept = context[max(len(context) - most, 0) :]
        while sum(len((one.text + one.told).encode()) for one in kept) > _MAX_HISTORY_BYTES:
            kept.pop(0)
        if dropped := len(context) - len(kept):
            oldest = counted(dropped, "message")
            self._case.notes.append(f"The history lacks the oldest {oldest}, with the replies.")
        return kept

    def _summary(self) -> Iterator[Json]:
        """In the words in which OpenClaw gives it to the model."""
        if (cut := self._chosen.cut) and cut.summary:
            text = self._cleaned(f"{_SUMMARY}\n\n<summary>\n{cut.summary}\n</summary>")
            yield {"role": "user", "content": text, **self._address(self._chosen)}
            yield {"role": "assistant", "content": "Noted."}

    def _history_of(self, exchange: Exchange) -> Iterator[Json]:
        yield from self._overheard(exchange)
        text, keys = self._message(exchange)
        yield {"role": "user", "content": _not_a_command(text), **keys}
        yield {"role": "assistant", "content": self._cleaned(exchange.told or SILENT)}

    def _message(self, exchange: Exchange) -> tuple[str, dict[str, Any]]:
        """Its text, and the keys that say who sent it, where and with which files."""
        text, keys = exchange.text, self._address(exchange)
        if attached := [name for file in exchange.files if (name := self._attach(file))]:
            keys["attach"] = attached[:MAX_ATTACHMENTS]
        is_all_attached = attached and len(attached) == len(exchange.files)
        if is_all_attached or any(is_secret_file(file.name) for file in exchange.files):
            text = exchange.words  # OpenClaw will take the rest from the files again.
        if self._group:
            if not _BOT.search(text) and self._hears_everything:
                keys["mention"] = False
            text = text[found.end() :].lstrip(" ,:") if (found := _BOT.match(text)) else text
        if quoted := exchange.quoted:
            text = f"[Replying to: {json.dumps(quoted, ensure_ascii=False)}]\n{text}"
        if self._in_a_chat:  # OpenClaw drops a Telegram message that has a control character.
            text = re.sub(r"[\x00-\x08\x0b-\x1f]", lambda found: printable(found[0]), text)
        return self._cleaned(text.strip() or _WITHOUT_WORDS), keys

    def _cleaned(self, text: str) -> str:
        """Masked, and with no placeholder but the one for the workspace's own path."""
        text = _OPENS_A_PLACEHOLDER.sub(LITERAL_BRACES, self._masker.masked(text))
        return self._seen.portable(text)

    def _moves(self) -> list[Json]:
        moves: list[Json] = []
        tasks = set()
        for call in self._chosen.calls:
            is_a_cell = call.name == "exec" and "code" in call.arguments
            if call.name in _NOT_MOVES or is_a_cell:  # This cell called no tool.
                continue
            moves.append({call.name: map_strings(_without_keys(call.arguments), self._in_a_move)})
            task = moves[-1][call.name].get("task") if call.name == "sessions_spawn" else None
            if isinstance(task, str) and task not in tasks:  # Or it would take the next moves.
                tasks.add(task)
                moves.append({"sub_agent": [{"reply": "Done."}]})
        return [*moves, {"reply": self._cleaned(self._chosen.reply or SILENT)}]

    def _in_a_move(self, text: str) -> str:
        text = self._cleaned(text)
        for number, file in enumerate(self._chosen.files[:MAX_ATTACHMENTS], start=1):
            place = f"{{{{attachment{number if number > 1 else ''}}}}}"
            text = text.replace(self._cleaned(file.path), place) if "/" in file.path else text
        return text

    # The chat

    def _address(self, exchange: Exchange) -> dict[str, Any]:
        if not self._in_a_chat:
            agent = self._chosen.agent
            return {} if agent == self._source.default_agent else {"agent": agent}
        name = self._name_of(exchange.sender) if exchange.sender else OWNER
        keys = {"from": name if name != OWNER else None, "in": self._group}
        return {key: value for key, value in keys.items() if value}

    def _name_of(self, sender: Sender) -> str:
        for name, known in self._people.items():
            if known.id == sender.id if known.id and sender.id else known.name == sender.name:
                self._people[name] = known if known.id else sender
                return name
        is_named_owner = sender.id == Telegram.id_for(OWNER, self._source.config, is_group=False)
        if OWNER not in self._people and (sender.is_owner or is_named_owner):
            name = OWNER
        else:
            name = _name(sender.name, "person", [OWNER, STRANGER, self._group, *self._people])
        self._people[name] = sender
        return name

    def _chat_keys(self) -> dict[str, Any]:
        """The real ids are kept, since the agent's allow lists, prompts and bindings go by them."""
        if not self._in_a_chat:
            return {}

        def id_of(id: str, *, is_group: bool) -> dict[str, int]:
            is_valid = not Telegram.mistake_in_id(id, is_group=is_group)
            return {"id": int(id)} if is_valid and self._chosen.channel == Telegram.name else {}

        people = {
            name: id_of(sender.id, is_group=False) | ({} if name == OWNER else {"allowed": True})
            for name, sender in self._people.items()
        }
        group = self._chosen.group or ""
        groups = {self._group: id_of(group, is_group=True)} if self._group else {}
        return {"channel": Telegram.name, "people": people, "groups": groups}

    @property
    def _hears_everything(self) -> bool:
        own = Telegram.settings(block(self._source.config, "channels", Telegram.name), {})
        groups = block(next(iter(block(own, "accounts").values()), own), "groups")
        settings = {**block(groups, "*"), **block(groups, self._chosen.group or "")}
        return settings.get("requireMention") is False

    def _overheard(self, exchange: Exchange) -> list[Json]:
        """What the group said before it, which OpenClaw showed the model and did not answer."""
        since = next(filter(None, (one.number_in_chat for one in exchange.ancestors())), 0)
        said = [
            (sender_in_telegram(message), str(message["text"]))
            for message in sorted(self._chat, key=itemgetter("message_id"))
            if since < message["message_id"] < (exchange.number_in_chat or 0)
            and exchange.topic in (None, str(message.get("message_thread_id", 1)))
            and message["seen"] <= exchange.at.timestamp()
            and not str(message.get("text") or "/").startswith("/")
            and not _BOT.search(str(message["text"]))
        ]
        return [
            {"role": "user", "content": _not_a_command(self._cleaned(text))}
            | {"from": self._name_of(sender), "in": self._group, "mention": False}
            for sender, text in (said or exchange.overheard)[-_MAX_OVERHEARD:]
            if self._group and text.strip()
        ]

    # The files

    def _attach(self, file: SentFile) -> str | None:
        """Its name under attachments/, unless it has to be left out."""
        stem, suffix = posixpath.splitext(self._masker.masked(file.name))
        stem = re.sub(r"[^\w.()]+", "-", stem).strip(".-")[:60] or "file"
        taken = [posixpath.splitext(posixpath.basename(path))[0] for path in self._case.files]
        name = _unused(stem, taken) + re.sub(r"[^\w.]", "", suffix)[:10]
        if is_secret_file(file.name):
            self._case.notes.append(f"Left out the attachment {name}: {NAMED_LIKE_A_SECRET}.")
        elif not (data := self._seen.received(file)):
            self._case.notes.append(f"Left out the attachment {name}: it is not there any more.")
        elif self._add_file(f"{ATTACHMENTS}/{name}", data):
            return name
        return None

    def _add_workspace(self, earlier: Sequence[Exchange]) -> None:
        files, notes = self._seen.in_workspace(earlier), self._case.notes
        folders = {folder for path in files for folder in parents(path)}
        for path, data in files.items():
            name = f"workspace{self._seen.folder}/{self._masker.masked(path)}"
            if path not in folders:
                self._add_file(name, data)
        for path in map(self._masker.masked, self._seen.changed_since):
            notes.append(f"{path} has changed since that message, and the case lacks how it was.")
        for path, why in self._seen.left_out.items():
            notes.append(f"Left out {self._masker.masked(path)}, which the agent read: {why}.")

    def _add_file(self, name: str, data: bytes) -> bool:
        if (masked := self._masker.masked_file(name, data)) is None:
            self._case.notes.append(f"Left out {name}: it holds a secret.")
        else:
            self._case.files[name] = Entry("file", masked)
        return masked is not None


def _name(text: str, otherwise: str, taken: Iterable[str]) -> str:
    """For a person or a group."""
    return _unused(re.sub(r"\W+", "-", text.lower())[:40].strip("-") or otherwise, taken)


def _unused(name: str, taken: Iterable[str]) -> str:
    """Even on a disk that ignores case."""
    used = {one.lower() for one in taken}
    choices = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(one for one in choices if one.lower() not in used)


def _was_denied(call: StoredCall) -> bool:
    return call.name == "exec" and bool(_DENIED.search(call.result or ""))


def _not_a_command(text: str) -> str:
    """A zero-width space keeps OpenClaw from running a message of the history."""
    return f"\u200b{text}" if text.lstrip().startswith("/") else text


def _without_keys(data: Any, name: str = "") -> Any:
    """Masks the arguments that only their names show to be secrets."""
    if name in ("env", "headers") and isinstance(data, dict):
        return {key: MASK if is_secret(key, str(one)) else one for key, one in data.items()}
    if name == "command" and isinstance(data, str):
        return masked_command([data])[0]
    if isinstance(data, dict):
        return {key: _without_keys(value, key) for key, value in data.items()}
    if isinstance(data, list):
        return [_without_keys(item, name) for item in data]
    is_key = names_a_secret(name) and name != "sessionKey" and not is_plain_words(str(data))
    is_short_one = type(data) in (str, int) and SHORT_SECRET.search(name)
    return MASK if is_short_one or (is_key and isinstance(data, str)) else data
