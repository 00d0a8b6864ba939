"""An OpenClaw that does not finish with a message is an error, and never a silence."""

import asyncio
from types import SimpleNamespace

import pytest

from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.network.chats import Chats
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.openclaw import idle
from pytest_openclaw.openclaw.gateway import GatewayDriver
from support.chats import HOUSEHOLD


class BlockedGateway(GatewayDriver):
    def __init__(self, blockers):
        self.blockers = blockers

    async def call(self, method):
        return {"blockers": self.blockers}


@pytest.mark.parametrize(
    ("fetched", "events", "blockers", "error"),
    [
        (0, [], [], "a message that it has not fetched from telegram"),
        (1, [{"status": "pending", "last_error": "locked"}], [], r"not handled \(locked\)"),
        (1, [{"status": "failed", "last_error": "bad"}], [], r"gave up on a chat message \(bad\)"),
        (1, [], [{"kind": "reply", "message": "1 pending reply"}], "still had: 1 pending reply"),
    ],
)
def test_the_error_names_what_is_left(monkeypatch, fetched, events, blockers, error):
    async def extend(*_):
        return {"events": events}

    monkeypatch.setattr(idle, "IDLE_SECONDS", 0)
    setup = HOUSEHOLD.chat_setup({})
    channel = setup.channel(Chats(setup))
    channel.chats.write("rui", "family", "Dinner?")
    channel.chats.acknowledged = fetched
    instance = SimpleNamespace(
        channel=channel, driver=BlockedGateway(blockers), sandbox=SimpleNamespace(extend=extend)
    )
    with pytest.raises(TransientError, match=error):
        asyncio.run(
            idle.wait_until_idle(instance, ModelTraffic(None, SimpleNamespace(seconds=60), None))
        )
