"""Telegram's Bot API, with its limits and its errors, as far as OpenClaw's plugin uses it."""

import asyncio
import html
import io
import mimetypes
import re
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pytest_openclaw.core.chats import Button, ChatFile, ChatMessage
from pytest_openclaw.core.text import block, parse_json, shorten
from pytest_openclaw.network.chats import OWNER, ChatChannel, ChatEvent, Chats, Contact

if TYPE_CHECKING:
    from aiohttp import web

HOST = "api.telegram.org"
BOT = {"id": 7000000001, "is_bot": True, "first_name": "Assistant", "username": "assistant_bot"}
TOKEN = f"{BOT['id']}:placeholder-that-only-the-proxy-knows"
MAX_TEXT, MAX_CAPTION, MAX_RICH_TEXT = 4096, 1024, 32768
MAX_UPLOAD, MAX_PHOTO, MAX_DOWNLOAD = 50 * 2**20, 10 * 2**20, 20 * 2**20
MAX_CALLS = 10_000
# OpenClaw restarts a poller that has been silent for long, as any is just after the clock moved.
_POLL_SECONDS = 1
# OpenClaw deletes a draft by a timer of up to four seconds, of which it tells nobody. It also holds
# back all but 20 calls a minute for one group.
_DRAFT_SECONDS, _GROUP_CALLS, _GROUP_SECONDS = 7, 20, 60
_FORM_BUTTONS = ("tgq1:", "tgqo1:", "tga1:")
_OWNER_ID = "1000"
_WAYS_OUT = re.compile(r"botToken|tokenFile|apiRoot|proxy|network|webhook\w+|trustedLocalFileRoots")
_FILE_KINDS = ("photo", "document", "audio", "video", "voice", "animation", "video_note", "sticker")
_ALWAYS_FINE = frozenset(
    {"deletewebhook", "setmycommands", "deletemycommands", "answercallbackquery"}
    | {"setchatmenubutton"}
)
_REACTIONS = (
    "❤ 👍 👎 🔥 🥰 👏 😁 🤔 🤯 😱 🤬 😢 🎉 🤩 🤮 💩 🙏 👌 🕊 🤡 🥱 🥴 😍 🐳 ❤\u200d🔥 🌚 🌭 💯 "
    "🍌 🏆 💔 🤨 😐 🍓 🍾 💋 🖕 😈 😴 😭 🤓 👻 👨\u200d💻 👀 🎃 🙈 😇 😨 🤝 ✍ 🤗 🫡 🎅 🎄 ☃ 💅 "
    "🤣 ⚡ 🤪 🗿 🆒 💘 🙉 🦄 😘 💊 🙊 😎 👾 🤷\u200d♂ 🤷 🤷\u200d♀ 😡"
)

Parameters = dict[str, Any]


class BotApiError(Exception):
    """A request that Telegram would refuse, in Telegram's words, which OpenClaw acts on."""

    def __init__(self, description: str, code: int = 400) -> None:
        super().__init__(f"Bad Request: {description}" if code == 400 else description)
        self.code = code


class Telegram(ChatChannel):
    """One bot, which OpenClaw drives by long polling."""

    name = "telegram"

    def __init__(self, chats: Chats) -> None:
        super().__init__(chats)
        self._names = {contact.id: name for name, contact in chats.contacts.items()}
        self._shown: dict[int, str] = {}
        """Each of the bot's messages without its formatting."""
        self._calls: defaultdict[str, list[float]] = defaultdict(list)
        """When each was made, by the id of its chat."""

    def seconds_to_settle(self) -> float:
        """A draft that was turned into the reply stays, so there has to be a limit."""
        seconds = 0
        for contact in (self.chats.contacts[draft.chat] for draft in self.chats.open_drafts):
            calls = self._calls[contact.id][-_GROUP_CALLS:]
            is_held = len(calls) == _GROUP_CALLS and calls[-1] - calls[0] < _GROUP_SECONDS
            held = _GROUP_SECONDS if is_held and contact.is_group else 0
            seconds = max(seconds, _DRAFT_SECONDS + held)
        return seconds

    @staticmethod
    def mistake_in_id(id: str, *, is_group: bool) -> str | None:
        if re.fullmatch(rf"{'-' * is_group}[1-9][0-9]{{0,14}}", id):
            return None
        kind = "a group is a negative" if is_group else "a person is a positive"
        return f"on Telegram the id of {kind} whole number."

    @staticmethod
    def id_for(name: str, config: Mapping[str, Any], *, is_group: bool) -> str:
        if name != OWNER:
            number = zlib.crc32(name.encode()) + 10_000
            return f"-100{number}" if is_group else str(number)
        own = default_account(block(block(config, "channels"), "telegram"))[1]
        owners = block(config, "commands").get("ownerAllowFrom") or ()
        listed = (str(one) for one in (*owners, *own.get("allowFrom", ())))
        ids = (re.fullmatch(r"(?:telegram:|tg:)?([0-9]+)", one) for one in listed)
        return next((found[1] for found in ids if found), _OWNER_ID)

    @staticmethod
    def settings(own: Mapping[str, Any], contacts: Mapping[str, Contact]) -> dict[str, Any]:
        account, given = default_account(own)
        kept = {key: value for key, value in given.items() if not _WAYS_OUT.fullmatch(key)}
        allowed = [contact for contact in contacts.values() if contact.is_allowed]
        people = [*map(str, kept.get("allowFrom", ())), *(c.id for c in allowed if not c.is_group)]
        if senders := [str(one) for one in kept.get("groupAllowFrom", ())]:
            # The agent's list cannot have those whom the case has made up.
            listed = {str(one).rpartition(":")[2] for one in kept.get("allowFrom", ())}
            new = [c.id for c in allowed if not (c.is_group or c.is_known or c.id in listed)]
            kept["groupAllowFrom"] = list(dict.fromkeys([*senders, *new]))
        kept |= {"enabled": True, "botToken": TOKEN, "allowFrom": list(dict.fromkeys(people))}
        # It takes a clock that was set back for a dead connection, and ends the turn under way.
        kept["healthMonitor"] = {"enabled": False}
        # An entry of its own would hide the wildcard's settings from a group.
        if "*" not in (groups := kept.get("groups", {})) and any(c.is_group for c in allowed):
            kept["groups"] = {contact.id: {} for contact in allowed if contact.is_group} | groups
        return kept if account == "default" else {"enabled": True, "accounts": {account: kept}}

    def serves(self, host: str, port: int) -> bool:
        return host == HOST

    async def answer(self, request: "web.BaseRequest") -> "web.StreamResponse":
        from aiohttp import web

        method, given = "", {}
        try:
            if not (found := re.fullmatch(r"(/file)?/bot([^/]+)/(.+)", request.path)):
                raise BotApiError("Not Found", 404)
            if found[2] != TOKEN:
                raise BotApiError("Unauthorized", 401)
            if found[1]:
                return web.Response(body=self._download(found[3]))
            is_poll = found[3].lower() == "getupdates"
            if self.chats.is_over() and not is_poll:
                raise BotApiError("Forbidden: the trial is over", 403)
            if sum(map(len, self._calls.values())) > MAX_CALLS and not is_poll:
                raise BotApiError("Too Many Requests: retry after 3600", 429)
            method, given = found[3].lower(), await _parameters(request)
            result = await self._updates(given) if is_poll else self._call(method, given)
        except BotApiError as error:
            if method.startswith(("send", "copy", "forward")) and method != "sendchataction":
                address, text = str(given.get("chat_id")), given.get("text") or given.get("caption")
                chat = self._names.get(address, shorten(address, 100))
                self.chats.refuse(chat, str(error), shorten(str(text or ""), MAX_TEXT))
            refusal = {"ok": False, "error_code": error.code, "description": str(error)}
            return web.json_response(refusal, status=error.code)
        return web.json_response({"ok": True, "result": result})

    def _call(self, method: str, given: Parameters) -> Any:
        self._calls[str(given.get("chat_id"))].append(time.monotonic())
        files = {f"send{kind.replace('_', '')}": kind for kind in _FILE_KINDS}
        methods: dict[str, Callable[[Parameters], Any]] = {
            "getme": lambda _: BOT | {"can_join_groups": True, "can_read_all_group_messages": True},
            "getwebhookinfo": lambda _: {"url": "", "pending_update_count": 0},
            "getchat": lambda _: self._chat(self._chat_name(given)),
            "getchatmember": self._member,
            "getfile": self._file_path,
            "sendchataction": lambda _: bool(self._recipient(given)),
            "sendmessage": lambda _: self._send(given, *_text(given, "text", MAX_TEXT)),
            "sendrichmessage": lambda _: self._send(given, *_rich_text(given)),
            "sendmediagroup": self._send_album,
            "sendpoll": self._send_poll,
            "sendlocation": self._send_place,
            "sendvenue": self._send_place,
            "editmessagetext": lambda _: self._edit(given, "text"),
            "editmessagecaption": lambda _: self._edit(given, "caption"),
            "editmessagereplymarkup": lambda _: self._edit(given, None),
            "deletemessage": self._delete,
            "setmessagereaction": self._react,
            "pinchatmessage": lambda _: bool(self._target(given, "pin")),
            "unpinchatmessage": lambda _: bool(self._chat_name(given)),
        }
        try:
            if method in files:
                file = self._upload(given, given.get(files[method]), files[method])
                return self._send(given, *_text(given, "caption", MAX_CAPTION), file)
            if method in methods:
                return methods[method](given)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise BotApiError("wrong parameters") from None
        if "forumtopic" in method:
            raise BotApiError("the chat is not a forum")
        if method not in _ALWAYS_FINE:
            raise BotApiError("Not Found", 404)
        return True

    # What people did

    async def _updates(self, given: Parameters) -> list[Parameters]:
        """An update's id is its event's number. Asking for the next one confirms it."""
        chats = self.chats
        offset, seconds = (_number(given, name) for name in ("offset", "timeout"))
        chats.acknowledged = max(chats.acknowledged, min(offset - 1, len(chats.events)))
        if chats.acknowledged == len(chats.events):
            chats.has_news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(chats.has_news.wait(), min(seconds, _POLL_SECONDS))
        waiting = enumerate(chats.events[chats.acknowledged :], chats.acknowledged + 1)
        return [{"update_id": id, **self._update(id, event)} for id, event in waiting]

    def _update(self, id: int, event: ChatEvent) -> Parameters:
        sender, message = self._user(event.sender), self._message(event.message)
        if event.button:
            query = {"id": str(id), "from": sender, "message": message, "data": event.button.data}
            return {"callback_query": query | {"chat_instance": str(message["chat"]["id"])}}
        if event.emoji:
            reaction = {key: message[key] for key in ("chat", "message_id")}
            reaction |= {"user": sender, "date": int(self.chats.now().at.timestamp())}
            emoji = {"type": "emoji", "emoji": event.emoji.replace("\ufe0f", "")}
            return {"message_reaction": reaction | {"old_reaction": [], "new_reaction": [emoji]}}
        text, entities = event.message.text, []
        handle = f"@{BOT['username']}" if event.mentions else ""
        if command := re.match(r"/\w+(?=\s|$)", text, re.ASCII):
            text = command[0] + handle + text[command.end() :]
            entities = [{"type": "bot_command", "offset": 0, "length": len(command[0] + handle)}]
        elif handle:
            text = f"{handle} {text}".strip()
            entities = [{"type": "mention", "offset": 0, "length": len(handle)}]
        keys = ("caption", "caption_entities") if event.message.files else ("text", "entities")
        more = {keys[0]: text, keys[1]: entities, "media_group_id": str(event.album or "")}
        return {"message": message | {key: value for key, value in more.items() if value}}

    def _file_path(self, given: Parameters) -> Parameters:
        file, data = self._known_file(given["file_id"])
        if len(data) > MAX_DOWNLOAD:
            raise BotApiError("file is too big")
        ending = re.sub(r"^[^.]*$|^.*(?=\.)|[^\w.]", "", file.name, flags=re.ASCII)
        path = f"{file.kind}s/{given['file_id']}{ending}"
        return {"file_id": given["file_id"], "file_size": len(data), "file_path": path}

    def _download(self, path: str) -> bytes:
        return self._known_file(path.rpartition("/")[2].partition(".")[0])[1]

    def _known_file(self, id: str) -> tuple[ChatFile, bytes]:
        for message in self.chats.history.messages:
            if id == f"file_{message.id}" and message.files:
                file = message.files[0]
                return file, self.chats.uploads.get(message.id) or file.data or b""
        raise BotApiError("wrong file identifier/HTTP URL specified")

    # What the bot does

    def _send(
        self, given: Parameters, text: str, shown: str, file: ChatFile | None = None
    ) -> Parameters:
        chat = self._recipient(given)
        if not (shown or file):
            raise BotApiError("message text is empty")
        if given.get("message_thread_id"):
            raise BotApiError("message thread not found")
        reply = _structure(given.get("reply_parameters")) or {
            **given,
            "message_id": given.get("reply_to_message_id"),
        }
        must_exist = reply.get("message_id") and not reply.get("allow_sending_without_reply")
        if must_exist and not self.chats.find(chat, int(reply["message_id"])):
            raise BotApiError("message to be replied not found")
        # OpenClaw names the chat by a number for a draft or a pairing code, and else by a string.
        is_draft = isinstance(given["chat_id"], int) and "openclaw pairing approve" not in text
        message = self.chats.send(chat, text, _buttons(given), file, is_draft=is_draft)
        return self._sent(message, shown)

    def _sent(self, message: ChatMessage, shown: str) -> Parameters:
        self._shown[message.id] = shown
        message.is_form |= any(str(one.data).startswith(_FORM_BUTTONS) for one in message.buttons)
        return self._message(message)

    def _send_album(self, given: Parameters) -> list[Parameters]:
        if not 2 <= len(media := _structure(given["media"])) <= 10:
            raise BotApiError("wrong number of messages in the album")
        parts = [
            (*_text(one, "caption", MAX_CAPTION), self._upload(given, one["media"], one["type"]))
            for one in media
        ]
        return [self._send(given, *part) for part in parts]

    def _send_poll(self, given: Parameters) -> Parameters:
        options = [o["text"] if isinstance(o, dict) else o for o in _structure(given["options"])]
        text = "\n- ".join([f"Poll: {given['question']}", *options])
        sent = self._send(given, text, text)
        choices = [{"text": option, "voter_count": 0} for option in options]
        poll = {"id": str(sent["message_id"]), "question": given["question"], "options": choices}
        return sent | {"poll": poll}

    def _send_place(self, given: Parameters) -> Parameters:
        parts = (given.get("title"), given.get("address"), given["latitude"], given["longitude"])
        text = "Location: " + ", ".join(str(part) for part in parts if part is not None)
        return self._send(given, text, text)

    def _upload(self, given: Parameters, value: Any, kind: str) -> ChatFile:
        if isinstance(value, str) and value.startswith("attach://"):
            value = given.get(value.removeprefix("attach://"))
        if isinstance(value, str):
            known, data = self._known_file(value)
            value = known.model_copy(update={"data": data})
        if not isinstance(value, ChatFile):
            raise BotApiError(f"there is no {kind} in the request")
        if not value.data:
            raise BotApiError("file must be non-empty")
        if kind == "photo" and (value.size > MAX_PHOTO or not _dimensions(value.data)):
            raise BotApiError("IMAGE_PROCESS_FAILED")
        return value.model_copy(update={"kind": kind})

    def _edit(self, given: Parameters, key: str | None) -> Parameters:
        message, buttons = self._target(given, "edit"), _buttons(given)
        if message.sender:
            raise BotApiError("message can't be edited")
        text, shown = message.text, self._shown[message.id]
        if key and bool(message.files) != (key == "caption"):
            raise BotApiError(f"there is no {key} in the message to edit")
        if "rich_message" in given:
            text, shown = _rich_text(given)
        elif key:
            text, shown = _text(given, key, MAX_CAPTION if message.files else MAX_TEXT)
        if not (shown or message.files):
            raise BotApiError("message text is empty")
        if (text, buttons) == (message.text, message.buttons):
            raise BotApiError(
                "message is not modified: specified new message content and reply markup are "
                "exactly the same as a current content and reply markup of the message"
            )
        self.chats.edit(message, text, buttons)
        return self._sent(message, shown)

    def _delete(self, given: Parameters) -> bool:
        message = self._target(given, "delete")
        if message.sender and self.chats.contacts[message.chat].is_group:  # The bot is no admin.
            raise BotApiError("message can't be deleted")
        message.deleted = self.chats.now()
        return True

    def _react(self, given: Parameters) -> bool:
        message = self._target(given, "react")
        emojis = [one.get("emoji") for one in _structure(given.get("reaction")) or ()]
        if len(emojis) > 1 or not set(emojis) <= set(_REACTIONS.split()):
            raise BotApiError("REACTIONS_TOO_MANY" if len(emojis) > 1 else "REACTION_INVALID")
        self.chats.react(None, message, emojis[0] if emojis else None)
        return True

    def _member(self, given: Parameters) -> Parameters:
        self._chat_name(given)
        id = str(given["user_id"])
        user = BOT if id == str(BOT["id"]) else self._user(self._names[id])
        return {"user": user, "status": "member"}

    def _chat_name(self, given: Parameters) -> str:
        if not (name := self._names.get(str(given.get("chat_id")))):
            raise BotApiError("chat not found")
        return name

    def _recipient(self, given: Parameters) -> str:
        if not self.chats.has_written(chat := self._chat_name(given)):
            raise BotApiError("Forbidden: bot can't initiate conversation with a user", 403)
        return chat

    def _target(self, given: Parameters, verb: str) -> ChatMessage:
        if not (message := self.chats.find(self._chat_name(given), _number(given, "message_id"))):
            raise BotApiError(f"message to {verb} not found")
        return message

    # Telegram's objects

    def _user(self, name: str) -> Parameters:
        id = int(self.chats.contacts[name].id)
        return {"id": id, "is_bot": False, "first_name": name[:1].upper() + name[1:]}

    def _chat(self, name: str) -> Parameters:
        id, _, title = self._user(name).values()
        if self.chats.contacts[name].is_group:
            return {"id": id, "type": "supergroup", "title": title}
        return {"id": id, "type": "private", "first_name": title}

    def _message(self, message: ChatMessage) -> Parameters:
        result = {
            "message_id": message.id,
            "date": int(message.at.timestamp()),
            "chat": self._chat(message.chat),
            "from": self._user(message.sender) if message.sender else BOT,
        }
        if text := self._shown.get(message.id, message.text):
            result["caption" if message.files else "text"] = text
        if message.buttons:
            rows = [[{"text": one.label, "callback_data": one.data}] for one in message.buttons]
            result["reply_markup"] = {"inline_keyboard": rows}
        for file in message.files:
            id = f"file_{message.id}"
            entry: Parameters = {"file_id": id, "file_unique_id": id, "file_size": file.size}
            if file.kind == "photo":
                result["photo"] = [entry | _dimensions(self._known_file(id)[1])]
            else:
                type = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
                result[file.kind] = entry | {"file_name": file.name, "mime_type": type}
        return result


def default_account(own: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The id of the default account, and its settings over those that all accounts share."""
    shared = {key: value for key, value in own.items() if key not in ("accounts", "defaultAccount")}
    accounts, chosen = block(own, "accounts"), str(own.get("defaultAccount") or "")
    has_default = "default" in accounts or "botToken" in own or "tokenFile" in own
    chosen = chosen or ("default" if has_default else min(accounts, default="default"))
    return chosen, shared | dict(block(accounts, chosen))


# Reading a request


async def _parameters(request: "web.BaseRequest") -> Parameters:
    from aiohttp import web

    given: Parameters = dict(request.query)
    request = request.clone(client_max_size=MAX_UPLOAD)
    try:
        if request.content_type == "application/json":
            return given | dict(parse_json(await request.read() or "{}"))
        for name, value in (await request.post()).items():
            given[name] = value
            if isinstance(value, web.FileField):
                with value.file:
                    data = value.file.read()
                given[name] = ChatFile(name=value.filename, size=len(data), data=data)
    except web.HTTPRequestEntityTooLarge:
        raise BotApiError("Request Entity Too Large", 413) from None
    except (TypeError, ValueError):
        raise BotApiError("can't parse the request's body") from None
    return given


def _number(given: Parameters, name: str) -> int:
    return int(value) if re.fullmatch(r"[0-9]{1,18}", value := str(given.get(name))) else 0


def _structure(value: Any) -> Any:
    """In a form, lists and objects are JSON."""
    return parse_json(value) if isinstance(value, str) else value


def _buttons(given: Parameters) -> list[Button]:
    rows = (_structure(given.get("reply_markup")) or {}).get("inline_keyboard") or ()
    buttons = [Button(label=b["text"], data=b.get("callback_data")) for row in rows for b in row]
    if any(one.data is not None and not 1 <= len(one.data.encode()) <= 64 for one in buttons):
        raise BotApiError("BUTTON_DATA_INVALID")
    return buttons


def _dimensions(data: bytes) -> dict[str, int]:
    from PIL import Image

    with suppress(OSError, ValueError, Image.DecompressionBombError):
        return dict(zip(("width", "height"), Image.open(io.BytesIO(data)).size, strict=True))
    return {}


def _text(given: Parameters, key: str, limit: int) -> tuple[str, str]:
    """As Markdown, and as the bare text that counts towards the limit."""
    text = shown = str(given.get(key, ""))
    if str(given.get("parse_mode")).lower() == "html":
        text, shown = read_html(text)
    if len(shown.strip().encode("utf-16-le")) > 2 * limit:
        raise BotApiError(
            "message caption is too long" if key == "caption" else "message is too long"
        )
    return text.strip(), shown.strip()


def _rich_text(given: Parameters) -> tuple[str, str]:
    """The words of a rich message's blocks, with one block to a line."""

    def words(node: Any, is_inline: bool) -> Iterator[str]:
        if isinstance(node, str):
            yield node
        for one in node if isinstance(node, list) else ():
            yield from words(one, is_inline)
        if isinstance(node, dict):
            for key, value in node.items():
                if key in ("text", "summary", "expression") or isinstance(value, dict | list):
                    yield from words(value, is_inline or key == "text")
            yield f" ({node['url']})" if "url" in node else ""
            yield "" if is_inline else "\n"

    text = re.sub(r"\n+", "\n", "".join(words(_structure(given["rich_message"]), False))).strip()
    if len(text) > MAX_RICH_TEXT:
        raise BotApiError("message is too long")
    return text, text


_MARKS = {
    **dict.fromkeys(("b", "strong"), "**"),
    **dict.fromkeys(("i", "em"), "*"),
    **dict.fromkeys(("s", "strike", "del"), "~~"),
    **dict.fromkeys(("u", "ins", "span", "tg-spoiler", "tg-emoji", "tg-time", "blockquote"), ""),
    "a": "",
    "code": "`",
    "pre": "```",
}
_TOKEN = re.compile(r"""([^<]+)|<(/?)([^\s>]*)((?:"[^"]*"|'[^']*'|[^>"'])*)(>?)""")
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")


def read_html(source: str) -> tuple[str, str]:
    """Telegram's few tags as Markdown, and the bare text. Unlike a browser it forgives nothing."""

    def unescape(text: str) -> str:
        return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)

    def fail(problem: str) -> BotApiError:
        return BotApiError(f"can't parse entities: {problem}")

    marked, bare = [], []
    opened: list[tuple[str, str, int]] = []
    for token in _TOKEN.finditer(source):
        text, is_end, name, attributes, is_closed = token.groups()
        if text:
            marked.append(unescape(text))
            bare.append(marked[-1])
        elif not is_end:
            if (name := name.lower()) not in _MARKS or not is_closed:
                raise fail(f'Unsupported start tag "{name}"')
            if name == "span" and "tg-spoiler" not in attributes:
                raise fail('Tag "span" must have class "tg-spoiler"')
            opened.append((name, attributes, len(marked)))
        elif not (opened and is_closed) or opened[-1][0] != name.lower():
            raise fail(f'Unmatched end tag "{name}"')
        else:
            name, attributes, start = opened.pop()
            inner = "".join(marked[start:])
            link = re.search(r"""href=(["'])(.*?)\1""", attributes)
            if link and (address := unescape(link[2])) != inner:
                inner = f"[{inner}]({address})"
            mark = "" if any(tag in ("pre", "code") for tag, _, _ in opened) else _MARKS[name]
            marked[start:] = [mark + (f"\n{inner.rstrip()}\n" if name == "pre" else inner) + mark]
    if opened:
        raise fail(f'Can\'t find end tag corresponding to start tag "{opened[-1][0]}"')
    return "".join(marked), "".join(bare)
