"""The Bot API as a bot meets it, and the settings that OpenClaw's plugin is given."""

import asyncio
import html
import io
import json

import pytest
from aiohttp import FormData
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pytest_openclaw.core.chats import ChatHistory
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.network.telegram import TOKEN, BotApiError, read_html
from support.chats import EVE, FAMILY, HOUSEHOLD, OWNER, RUI, telegram


def with_a_bot(test):
    async def run():
        async with telegram() as bot:
            await test(bot)

    return lambda: asyncio.run(run())


def photo():
    Image.new("RGB", (40, 30)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def form(files, **fields):
    made = FormData({name: str(value) for name, value in fields.items()}, quote_fields=False)
    for field, (name, data) in files.items():
        made.add_field(field, data, filename=name)
    return made


def keyboard(data):
    return {"inline_keyboard": [[{"text": "Yes", "callback_data": data}]]}


REFUSED = [
    ({"text": "x" * 4097}, "message is too long"),
    ({"text": "😀" * 2049}, "message is too long"),
    ({"text": " \n"}, "message text is empty"),
    ({"text": "<b></b>", "parse_mode": "HTML"}, "message text is empty"),
    ({"text": "1 < 2", "parse_mode": "HTML"}, "can't parse entities: Unsupported start tag"),
    ({"text": "<p>Hi</p>", "parse_mode": "HTML"}, 'Unsupported start tag "p"'),
    ({"text": "<b>Hi", "parse_mode": "HTML"}, "Can't find end tag"),
    ({"text": "<b><i>Hi</b></i>", "parse_mode": "HTML"}, "Unmatched end tag"),
    ({"chat_id": 42}, "chat not found"),
    ({"chat_id": "@rui"}, "chat not found"),
    ({"chat_id": EVE}, "Forbidden: bot can't initiate conversation with a user"),
    ({"reply_markup": keyboard("é" * 33)}, "BUTTON_DATA_INVALID"),
    ({"reply_markup": "{"}, "wrong parameters"),
    ({"reply_parameters": {"message_id": 9}}, "message to be replied not found"),
    ({"message_thread_id": 7}, "message thread not found"),
]


@with_a_bot
async def test_what_telegram_refuses_is_not_delivered_but_is_evidence(bot):
    for change, error in REFUSED:
        assert error in await bot("sendMessage", **{"chat_id": OWNER, "text": "Hi", **change})
    assert bot.chats.history.messages == []
    assert [one.chat for one in bot.chats.history.refused][8:11] == ["42", "@rui", "eve"]


@with_a_bot
async def test_tags_do_not_count_towards_the_length(bot):
    sent = await bot("sendMessage", chat_id=OWNER, text=f"<b>{'x' * 4096}</b>", parse_mode="HTML")
    assert len(sent["text"]) == 4096


@with_a_bot
async def test_a_stranger_can_be_written_to_only_after_writing_in_private(bot):
    bot.chats.write("eve", "family", "Hi all")
    assert "Forbidden" in await bot("sendMessage", chat_id=EVE, text="Hi")
    bot.chats.write("eve", "eve", "Hi")
    for chat in (EVE, RUI, FAMILY):
        await bot("sendMessage", chat_id=chat, text="Hi")
    assert [one.chat for one in bot.chats.history.delivered] == ["eve", "rui", "family"]


@with_a_bot
async def test_another_token_is_refused(bot):
    async with bot.http.post("/bot123:real/sendMessage", json={"chat_id": OWNER}) as response:
        assert response.status == 401


@with_a_bot
async def test_an_update_comes_again_until_it_is_confirmed(bot):
    waiting = asyncio.create_task(bot("getUpdates", timeout=30))
    bot.chats.write("rui", "family", "Dinner?")
    [update] = await waiting
    assert update["message"]["text"] == "@assistant_bot Dinner?"
    assert update["message"]["entities"] == [{"type": "mention", "offset": 0, "length": 14}]
    assert (await bot("getUpdates"), bot.chats.acknowledged) == ([update], 0)
    assert await bot("getUpdates", offset=update["update_id"] + 1) == []
    assert bot.chats.acknowledged == 1


@with_a_bot
async def test_commands_and_talk_without_a_mention(bot):
    bot.chats.write("rui", "family", "/new now")
    bot.chats.write("rui", "family", "Dinner?", mention=False)
    bot.chats.write("owner", "owner", "/etc/hosts is odd")
    command, talk, path = (update["message"] for update in await bot("getUpdates"))
    assert (command["text"], command["entities"][0]["length"]) == ("/new@assistant_bot now", 18)
    assert (talk["text"], "entities" in talk, "entities" in path) == ("Dinner?", False, False)


@with_a_bot
async def test_a_persons_files_are_an_album_that_can_be_downloaded(bot):
    bot.chats.write("owner", "owner", "File these.", [("a.JPG", photo()), ("März.pdf", b"%PDF")])
    first, second = (update["message"] for update in await bot("getUpdates"))
    assert first["media_group_id"] == second["media_group_id"]
    assert (first["caption"], first["photo"][0]["width"]) == ("File these.", 40)
    assert second["document"]["file_name"] == "März.pdf"
    path = (await bot("getFile", file_id=second["document"]["file_id"]))["file_path"]
    async with bot.http.get(f"/file/bot{TOKEN}/{path}") as response:
        assert await response.read() == b"%PDF"


@with_a_bot
async def test_the_bots_files_are_kept_without_secrets(bot):
    media = json.dumps([{"type": "photo", "media": f"attach://{name}"} for name in "ab"])
    pictures = {name: (f"{name}.jpg", photo()) for name in "ab"}
    await bot("sendMediaGroup", form(pictures, chat_id=OWNER, media=media))
    await bot("sendDocument", form({"document": ("k.txt", b"is hunter2hunter2")}, chat_id=OWNER))
    broken = form({"photo": ("a.jpg", b"text")}, chat_id=OWNER)
    assert "IMAGE_PROCESS_FAILED" in await bot("sendPhoto", broken)
    wordy = form({"photo": ("a.jpg", photo())}, chat_id=OWNER, caption="x" * 1025)
    assert "caption is too long" in await bot("sendPhoto", wordy)
    stored = bot.chats.history.without(Secrets(["hunter2hunter2"])).model_dump_json()
    files = [one.files[0] for one in ChatHistory.model_validate_json(stored).delivered]
    assert [(file.kind, file.data) for file in files] == [
        *[("photo", photo())] * 2,
        ("document", b"is [secret]"),
    ]


@with_a_bot
async def test_a_chat_holds_what_was_not_edited_or_deleted(bot):
    draft = (await bot("sendMessage", chat_id=OWNER, text="Working"))["message_id"]
    reply = (await bot("sendMessage", chat_id=str(OWNER), text="Don"))["message_id"]
    edit = {"chat_id": OWNER, "message_id": reply, "text": "Done"}
    await bot("editMessageText", **edit)
    assert "message is not modified" in await bot("editMessageText", **edit)
    assert "not found" in await bot("editMessageText", **edit | {"chat_id": RUI})
    assert bot.channel.seconds_to_settle() > 4
    await bot("deleteMessage", chat_id=OWNER, message_id=draft)
    assert "not found" in await bot("deleteMessage", chat_id=OWNER, message_id=draft)
    assert bot.channel.seconds_to_settle() == 0
    [told] = bot.chats.history.delivered
    assert (told.id, told.text, told.earlier[0].text) == (1, "Done", "Don")


@with_a_bot
async def test_a_turn_that_is_cut_short_leaves_no_draft_and_no_report_of_the_fault(bot):
    await bot("sendMessage", chat_id=FAMILY, text="Working")
    bot.chats.is_over = lambda: True
    assert "Forbidden" in await bot("sendMessage", chat_id=str(FAMILY), text="⚠️ It failed.")
    left = bot.chats.snapshot()
    assert (len(left.messages), left.delivered, left.refused) == (1, [], [])


@with_a_bot
async def test_buttons_and_reactions_go_both_ways(bot):
    await bot("sendMessage", chat_id=OWNER, text="Sure?", reply_markup=keyboard("yes"))
    [asked] = bot.chats.history.delivered
    bot.chats.press("owner", asked, asked.buttons[0])
    bot.chats.react("owner", asked, "❤️")
    pressed, reacted = await bot("getUpdates")
    assert pressed["callback_query"]["data"] == "yes"
    assert reacted["message_reaction"]["new_reaction"] == [{"type": "emoji", "emoji": "❤"}]
    target = {"chat_id": OWNER, "message_id": asked.id}
    for emoji, result in (("👍", True), ("✅", "Bad Request: REACTION_INVALID")):
        assert await bot("setMessageReaction", **target, reaction=[{"emoji": emoji}]) == result
    assert [(one.sender, one.emoji) for one in asked.reactions] == [("owner", "❤️"), (None, "👍")]


def test_formatting_becomes_markdown_that_hides_no_address():
    source = '<b>A</b> <a href="https://e.org/?a=1&amp;b">b</a>\n<pre><code>{"c": 1}\n</code></pre>'
    assert read_html(source) == (
        '**A** [b](https://e.org/?a=1&b)\n```\n{"c": 1}\n```',
        'A b\n{"c": 1}\n',
    )


@given(st.text(), st.text("<>/abi \"'&;#1", max_size=12))
def test_escaped_text_comes_back_and_anything_else_is_read_or_refused(text, noise):
    assert read_html(f"<u>{html.escape(text)}</u>") == (text, text)
    try:
        assert len(read_html(noise)[1]) <= len(noise)
    except BotApiError as error:
        assert "can't parse entities" in str(error)  # noqa: PT017


def configured(config):
    return HOUSEHOLD.chat_setup(config).configure(config)


def test_an_agents_own_settings_stay_and_its_ways_to_telegram_go():
    groups = {str(FAMILY): {"requireMention": False, "systemPrompt": "Be brief."}}
    ways = ("botToken", "tokenFile", "apiRoot", "proxy", "webhookUrl")
    own = {"dmPolicy": "allowlist", "allowFrom": [77], "groups": groups}
    config = configured({"channels": {"telegram": own | dict.fromkeys(ways, "x"), "slack": {}}})
    own |= {"healthMonitor": {"enabled": False}}  # Its restart would end a turn.
    assert config["channels"] == {
        "telegram": own | {"enabled": True, "botToken": TOKEN, "allowFrom": ["77", str(RUI)]}
    }
    assert config["commands"] == {"ownerAllowFrom": ["telegram:77"]}


@pytest.mark.parametrize(
    ("own", "groups"),
    [({}, {"-1001": {}}), ({"-7": {}}, {"-1001": {}, "-7": {}}), ({"*": {}}, {"*": {}})],
)
def test_a_cases_group_is_let_in(own, groups):
    config = configured({"channels": {"telegram": {"groups": own}}})
    assert config["channels"]["telegram"]["groups"] == groups


def test_only_the_default_account_is_started():
    accounts = {"home": {"botToken": "1:real", "dmPolicy": "disabled"}, "work": {"botToken": "2:x"}}
    config = configured({"channels": {"telegram": {"accounts": accounts}}})
    [(name, account)] = config["channels"]["telegram"]["accounts"].items()
    assert (name, account["botToken"], account["dmPolicy"]) == ("home", TOKEN, "disabled")
