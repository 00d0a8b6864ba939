"""What the tunnel, the proxy and the relay add to a model call of 200 KB, in each protocol.

A program in a local sandbox sends each request straight to the loopback provider, and then to the
address at which OpenClaw reaches it. The target for the median difference is 10 ms.

Run: python benchmarks/relay_delay.py
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.network.endpoint import Endpoint
from pytest_openclaw.network.ledger import Ledger
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.local import LocalBackend
from pytest_openclaw.sandbox.sandbox import Sandbox
from support.provider import Provider, answer, plays
from support.relay import SYSTEM, relay_to

CALLS, MODEL = 100, "model"
NAMES = ("openrouter", "anthropic", "openai", "google", "ollama")
MESSAGES = [
    SYSTEM,
    *({"role": role, "content": "word " * 1000} for role in ["user", "assistant"] * 20),
]
REPLY = answer("word " * 400, calls=[("exec", {"command": "true"})])
CLIENT = """
import json, sys, time
from http.client import HTTPConnection, HTTPSConnection

calls, direct_port, port, host, path, headers, body = json.load(open(sys.argv[1]))
through = (HTTPSConnection if host else HTTPConnection)("127.0.0.1", port)
if host:
    through.set_tunnel(host, 443)

def milliseconds(connection):
    began = time.perf_counter()
    connection.request("POST", path, body, headers)
    assert b"word word" in connection.getresponse().read()
    return (time.perf_counter() - began) * 1000

ways = HTTPConnection("127.0.0.1", direct_port), through
print(json.dumps([[milliseconds(way) for way in ways] for _ in range(calls)]))
"""


def measure(name: str, sandbox: Sandbox, folder: Path) -> str:
    with Provider(key=None, name=name) as provider:
        provider.add(MODEL, plays(REPLY))
        endpoint = Endpoint(model=MODEL, provider=name, base_url=provider.url, api_key_env="KEY")
        with relay_to(endpoint, Ledger(folder / "spend.jsonl")) as rig:
            origin = urlsplit(rig.origin)
            if origin.scheme == "https":
                wait_for(rig.proxy.attach(sandbox))
                way = urlsplit(rig.proxy.url).port, origin.hostname
            else:
                way = wait_for(sandbox.tunnel.to_host(origin.port)), None
            headers = {**rig.key_header(), "anthropic-version": "2023-06-01"}
            request = rig.path(MODEL), headers, json.dumps(rig.body(MESSAGES, model=MODEL))
            (plan := folder / "plan.json").write_text(
                json.dumps([CALLS, provider.server_port, *way, *request])
            )
            done = wait_for(sandbox.run([sys.executable, "-c", CLIENT, str(plan)]))
    assert not done.code, done.stderr
    pairs = json.loads(done.stdout)
    added = [through - direct for direct, through in pairs]
    return (
        f"{name}: {statistics.median(added):.1f} ms added to a direct call of "
        f"{statistics.median(direct for direct, _ in pairs):.1f} ms; "
        f"95th percentile {statistics.quantiles(added, n=20)[-1]:.1f} ms"
    )


def main() -> None:
    os.environ["KEY"] = "made-up"
    print(f"{CALLS} requests of 200 KB for each provider; the figures are medians")
    for name in NAMES:
        sandbox = wait_for(Sandbox.start(LocalBackend(PINNED_VERSION, print), network=True))
        with tempfile.TemporaryDirectory() as folder:
            print(measure(name, sandbox, Path(folder)))
        wait_for(sandbox.close())


if __name__ == "__main__":
    main()
