"""Which session and which OpenClaw a message goes to."""

import asyncio
from types import SimpleNamespace

import pytest

from pytest_openclaw import OpenClawClient
from pytest_openclaw.client.messages import ClientMessage, SessionRegistry
from pytest_openclaw.client.settings import Sampling
from pytest_openclaw.openclaw.conversation import read_history

HI = {"role": "user", "content": "Hi"}


def calling(id, text=""):
    call = {"id": id, "function": {"name": "look", "arguments": "{}"}}
    return {"role": "assistant", "content": text, "tool_calls": [call]}


async def session_for(sessions, history, answer):
    message = ClientMessage.read("", {"messages": history}, Sampling())
    async with sessions.hold("main", message, None) as session:
        session.history = [*history, answer]
        session.with_tools.history = [*read_history(history)[1], answer]
    return session


@pytest.mark.parametrize("by", ["call id", "system prompt"])
def test_of_two_conversations_that_say_the_same_each_goes_on_as_itself(by):
    def conversation(name):
        if by == "call id":
            return [HI, calling(name), {"role": "tool", "content": "Seen."}]
        return [{"role": "system", "content": name}, HI, {"role": "assistant", "content": "Yes?"}]

    async def main():
        sessions, begun = SessionRegistry(), []
        for name in "ab":
            history = conversation(name)
            place = [one["role"] for one in history].index("assistant")
            begun.append(await session_for(sessions, history[:place], history[place]))
            begun[-1].with_tools._waiting = history[place + 1 :]
        more = [[*conversation(name), HI] for name in "ab"]
        assert [await session_for(sessions, one, calling("next")) for one in more] == begun

    asyncio.run(main())


def test_a_message_that_was_waiting_when_openclaw_died_goes_to_the_next(monkeypatch):
    async def main(engine):
        old, new = (SimpleNamespace(slots=asyncio.Semaphore(), is_healthy=True) for _ in range(2))
        monkeypatch.setattr(
            engine, "_running", lambda _: asyncio.sleep(0, old if old.is_healthy else new)
        )

        async def wait_for_room():
            async with engine._slot_at("main") as agent:
                return agent

        async with engine._slot_at("main"):
            waiting = asyncio.create_task(wait_for_room())
            await asyncio.sleep(0)
            old.is_healthy = False
        assert await waiting is new

    with OpenClawClient() as client:
        asyncio.run(main(client._engine))
