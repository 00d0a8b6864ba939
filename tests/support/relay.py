"""A relay in front of a provider, asked over HTTP as OpenClaw would ask it."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx2

from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.trajectory import Limits, Trajectory
from pytest_openclaw.network.ledger import Account, Ledger
from pytest_openclaw.network.protocols import PROTOCOLS
from pytest_openclaw.network.provider import LiveModel, ProviderClient
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.network.relay_server import Relay

SYSTEM = {"role": "system", "content": "You are a personal assistant running inside OpenClaw."}
HELLO = [SYSTEM, {"role": "user", "content": "Hello."}]


def chat_request(messages, tools=()):
    """As the relay reads it."""
    return PROTOCOLS["chat"].read_request("", {"messages": messages, "tools": list(tools)})


@dataclass
class Rig:
    url: str
    token: str
    traffic: ModelTraffic
    ledger: Ledger
    notices: list = field(default_factory=list)

    @property
    def calls(self):
        return self.traffic.trajectory.calls

    def ask(self, messages=HELLO, token=None, **fields):
        body = {"model": "anything", "messages": messages, "stream": True, **fields}
        headers = {"Authorization": f"Bearer {token or self.token}"}
        return httpx2.post(self.url, content=json.dumps(body), headers=headers, timeout=600)


@contextmanager
def relay_to(endpoint, ledger, stall=30):
    notices = []
    caller = ProviderClient(endpoint, Account(ledger, "test", "agent"), notices.append)
    relay = Relay(endpoint.provider, {})
    relay.traffic = ModelTraffic(
        LiveModel(caller, stall), Limits(seconds=600, calls=100, dollars=5), Trajectory()
    )
    url = f"http://127.0.0.1:{wait_for(relay.start())}/v1/chat/completions"
    try:
        yield Rig(url, relay.token, relay.traffic, ledger, notices)
    finally:
        wait_for(relay.traffic.close(0))
        wait_for(relay.close())
