"""What the tunnel, the proxy and the relay add to a model call of 200 KB, in each protocol.

Each request goes straight to the loopback provider, and then to the provider's real address by way
of a sandbox. The difference is what is added, and the target for its median is 10 ms.

Run: python benchmarks/relay_delay.py
"""

import json
import os
import ssl
import statistics
import sys
import tempfile
import time
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.network.certificates import authority_pem
from pytest_openclaw.network.endpoint import Endpoint
from pytest_openclaw.network.ledger import Ledger
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.local import LocalBackend
from pytest_openclaw.sandbox.sandbox import Sandbox
from support.provider import Provider, answer, plays
from support.relay import SYSTEM, Rig, relay_to

CALLS, MODEL = 100, "model"
NAMES = ("openrouter", "anthropic", "openai", "google", "ollama")
MESSAGES = [
    SYSTEM,
    *({"role": role, "content": "word " * 1000} for role in ["user", "assistant"] * 20),
]
REPLY = answer("word " * 400, calls=[("exec", {"command": "true"})])


def connect(rig: Rig, sandbox: Sandbox) -> HTTPConnection:
    """Into a sandbox and out again: one more crossing of its tunnel than an agent makes."""
    origin = urlsplit(rig.origin)
    inside = wait_for(sandbox.tunnel.to_host(origin.port or rig.proxy_port))
    port = wait_for(sandbox.tunnel.to_sandbox(inside))
    if origin.scheme == "http":
        return HTTPConnection("127.0.0.1", port)
    trust = ssl.create_default_context(cadata=authority_pem().decode())
    connection = HTTPSConnection("127.0.0.1", port, context=trust)
    connection.set_tunnel(origin.hostname, 443)
    return connection


def measure(name: str, sandbox: Sandbox, ledger: Ledger) -> str:
    with Provider(key=None, name=name) as provider:
        provider.add(MODEL, plays(REPLY))
        endpoint = Endpoint(model=MODEL, provider=name, base_url=provider.url, api_key_env="KEY")
        with relay_to(endpoint, ledger) as rig:
            body = json.dumps(rig.body(MESSAGES, model=MODEL)).encode()
            headers = {**rig.key_header(), "anthropic-version": "2023-06-01"}

            def milliseconds(connection: HTTPConnection) -> float:
                began = time.perf_counter()
                connection.request("POST", rig.path(MODEL), body, headers)
                assert b"word word" in connection.getresponse().read()
                return (time.perf_counter() - began) * 1000

            ways = HTTPConnection("127.0.0.1", provider.server_port), connect(rig, sandbox)
            pairs = [[milliseconds(way) for way in ways] for _ in range(CALLS)]
    added = [through - direct for direct, through in pairs]
    return (
        f"{name}: {statistics.median(added):.1f} ms added to a direct call of "
        f"{statistics.median(direct for direct, _ in pairs):.1f} ms; "
        f"95th percentile {statistics.quantiles(added, n=20)[-1]:.1f} ms"
    )


def main() -> None:
    os.environ["KEY"] = "made-up"
    sandbox = wait_for(Sandbox.start(LocalBackend(PINNED_VERSION, print), network=True))
    print(f"{CALLS} requests of 200 KB for each provider; the figures are medians")
    with tempfile.TemporaryDirectory() as folder:
        for name in NAMES:
            print(measure(name, sandbox, Ledger(Path(folder, "spend.jsonl"))))
    wait_for(sandbox.close())


if __name__ == "__main__":
    main()
