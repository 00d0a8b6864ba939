"""How long after the provider's last byte the agent has its reply, for a request of 200 KB.

Run: python benchmarks/relay_delay.py
"""

import http.client
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.network.endpoint import Endpoint
from pytest_openclaw.network.ledger import Ledger
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.local import LocalBackend
from pytest_openclaw.sandbox.sandbox import Sandbox
from support.provider import Provider, answer
from support.relay import relay_to

CALLS = 100
MESSAGES = [{"role": role, "content": "word " * 1000} for role in ["user", "assistant"] * 20]
BODY = json.dumps({"model": "any", "messages": MESSAGES, "stream": True})
REPLY = answer("word " * 400, calls=[("exec", {"command": "true"})])


def main() -> None:
    arrived, finished, delays = [], [], []

    def timed(handler):
        arrived.append(time.perf_counter())
        time.sleep(0.02)
        # Before the reply, not after it: this thread may not run again until the relay is done.
        finished.append(time.perf_counter())
        REPLY(handler)

    with tempfile.TemporaryDirectory() as folder, Provider(key=None) as provider:
        provider.add("acme/model", lambda request: timed)
        endpoint = Endpoint(model="acme/model", base_url=provider.url)
        with relay_to(endpoint, Ledger(Path(folder, "spend.jsonl"))) as rig:
            address = urlsplit(rig.url)
            # Into a sandbox and out again: one more crossing of its tunnel than an agent makes.
            sandbox = wait_for(Sandbox.start(LocalBackend(PINNED_VERSION, print), network=True))
            inside = wait_for(sandbox.tunnel.to_host(address.port))
            port = wait_for(sandbox.tunnel.to_sandbox(inside))
            agent = http.client.HTTPConnection("127.0.0.1", port)
            for _ in range(CALLS):
                sent = time.perf_counter()
                agent.request("POST", address.path, BODY, {"Authorization": f"Bearer {rig.token}"})
                assert b"[DONE]" in agent.getresponse().read()
                delays.append((arrived[-1] - sent, time.perf_counter() - finished[-1]))
            wait_for(sandbox.close())
    print(f"{CALLS} requests of {len(BODY) // 1000} KB")
    names = ("until the provider has the request", "from its reply to the agent's (target 10 ms)")
    for name, own in zip(names, zip(*delays, strict=True), strict=True):
        middle, high = statistics.median(own), statistics.quantiles(own, n=20)[-1]
        print(f"{name}: median {middle * 1000:.1f} ms, 95th percentile {high * 1000:.1f} ms")


if __name__ == "__main__":
    main()
