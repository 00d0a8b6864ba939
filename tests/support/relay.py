"""A relay in front of a provider, asked over HTTP as OpenClaw would ask it."""

import asyncio
import json
import socket
import ssl
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

import httpx2

from pytest_openclaw.core.loop import submit, wait_for
from pytest_openclaw.core.trajectory import Limits, Trajectory
from pytest_openclaw.network.certificates import authority_pem
from pytest_openclaw.network.endpoint import PROVIDERS, Endpoint
from pytest_openclaw.network.ledger import Account, Ledger
from pytest_openclaw.network.live_model import LiveModel
from pytest_openclaw.network.protocols import PROTOCOLS
from pytest_openclaw.network.provider import ProviderClient
from pytest_openclaw.network.proxy import Proxy
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.network.relay_server import Relay

SYSTEM = {"role": "system", "content": "You are a personal assistant running inside OpenClaw."}
HELLO = [SYSTEM, {"role": "user", "content": "Hello."}]


def chat_request(messages, tools=()):
    """As the relay reads it."""
    return PROTOCOLS["chat"].read_request("", {"messages": messages, "tools": list(tools)})


@dataclass
class Rig:
    endpoint: Endpoint
    relay: Relay
    origin: str
    """The provider's real one, or else the relay's port."""
    proxy: Proxy
    http: httpx2.Client
    ledger: Ledger
    notices: list = field(default_factory=list)

    @property
    def traffic(self):
        return self.relay.traffic

    @property
    def calls(self):
        return self.traffic.trajectory.calls

    def path(self, model, *, is_stream=True):
        path = PROTOCOLS[self.endpoint.protocol].path(model, is_stream=is_stream)
        query = "?alt=sse" if is_stream and self.endpoint.provider == "google" else ""
        return f"{'/api' if self.endpoint.provider == 'openrouter' else ''}{path}{query}"

    def key_header(self, token=None):
        name = PROVIDERS[self.endpoint.provider].key_header
        return {name: "Bearer " * (name == "Authorization") + (token or self.relay.token)}

    def body(self, messages=HELLO, tools=None, model="anything", stream=True, **fields):
        """Messages and tools are given as for Chat Completions, and other fields as they go."""
        if (protocol := self.endpoint.protocol) == "chat":
            body = {"messages": messages, **({"tools": tools} if tools else {})}
        else:
            body = PROTOCOLS[protocol].new_request(model, messages).edited(None, tools).body
        return body | ({} if protocol == "gemini" else {"model": model, "stream": stream}) | fields

    def ask(self, messages=HELLO, token=None, model="anything", stream=True, **fields):
        body = self.body(messages, model=model, stream=stream, **fields)
        return self.post(self.path(model, is_stream=stream), body, self.key_header(token))

    def post(self, path, body, headers):
        return self.http.post(self.origin + path, content=json.dumps(body), headers=headers)


async def _serve(listener, proxy):
    try:
        while True:
            proxy.accept((await asyncio.get_running_loop().sock_accept(listener))[0])
    finally:
        listener.close()


@contextmanager
def relay_to(endpoint, ledger, stall=30, *, contestant=None, named=(), source=None, pages=None):
    notices = []
    PROTOCOLS[endpoint.protocol].load()
    caller = ProviderClient(endpoint, Account(ledger, "test", "agent", contestant), notices.append)
    relay, proxy = Relay(endpoint.provider, pages or {}), Proxy()
    proxy.handlers.append(relay)
    limits = Limits(seconds=600, calls=1000, dollars=5)
    relay.traffic = ModelTraffic(source or LiveModel(caller, stall, named), limits, Trajectory())
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setblocking(False)
    port, host = listener.getsockname()[1], PROVIDERS[endpoint.provider].host
    serving, own_port = submit(_serve(listener, proxy)), wait_for(relay.start())
    http = httpx2.Client(
        proxy=f"http://127.0.0.1:{port}" if host else None,
        verify=ssl.create_default_context(cadata=authority_pem().decode()),
        trust_env=False,
        timeout=600,
    )
    origin = f"https://{host}" if host else f"http://127.0.0.1:{own_port}"
    try:
        with closing(http):
            yield Rig(endpoint, relay, origin, proxy, http, ledger, notices)
    finally:
        serving.cancel()
        for part in (relay.traffic.close(0), proxy.close(), relay.close()):
            wait_for(part)
