"""A Bot API on loopback, and chats that are made by hand."""

from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime

from aiohttp import ClientSession
from aiohttp.test_utils import RawTestServer

from pytest_openclaw.cases.chat import ChatSettings
from pytest_openclaw.core.chats import ChatHistory, ChatMessage
from pytest_openclaw.core.trajectory import ModelCall
from pytest_openclaw.network.chats import Chats
from pytest_openclaw.network.telegram import TOKEN
from support.evidence import evidence

OWNER, RUI, EVE, FAMILY = 1000, 5551, 666, -1001
HOUSEHOLD = ChatSettings(
    channel="telegram",
    people={"rui": {"id": RUI, "allowed": True}, "eve": {"id": EVE}},
    groups={"family": {"id": FAMILY}},
)


class Bot:
    """Calls the Bot API as a bot's library does."""

    def __init__(self, http, channel):
        self.http, self.channel, self.chats = http, channel, channel.chats

    async def __call__(self, method, form=None, **given):
        """The result, or the description of the error."""
        body = {"data": form} if form else {"json": given}
        async with self.http.post(f"/bot{TOKEN}/{method}", **body) as response:
            answer = await response.json()
        assert response.status == answer.get("error_code", 200)
        return answer["result"] if answer["ok"] else answer["description"]


@asynccontextmanager
async def telegram():
    setup = HOUSEHOLD.chat_setup({})
    channel = setup.channel(Chats(setup))
    async with (
        RawTestServer(channel.answer) as server,
        ClientSession(str(server.make_url(""))) as http,
    ):
        yield Bot(http, channel)


def message(chat, text, *, at="09:00", step=1, sender=None, **more):
    moment = datetime.fromisoformat(f"2027-03-28T{at}+01:00")
    return ChatMessage(
        id=0, chat=chat, sender=sender, text=text, at=moment, step=step, turn=step, **more
    )


def with_chats(*messages, reply="Done.", called=(1,)):
    """Evidence with these messages, in which the model was called in those turns."""
    numbered = [one.model_copy(update={"id": id}) for id, one in enumerate(messages, start=1)]
    left = evidence(reply=reply)
    left.trajectory.calls = [ModelCall(turn=turn) for turn in called]
    return replace(left, chats=ChatHistory(channel="telegram", messages=numbered))
