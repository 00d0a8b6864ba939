"""One conversation through the client, on the gateway and on one command per turn.

The model is a script on loopback that answers at once. Each time runs from making the client to
having closed it, so start-up is in it. OpenClaw is installed before either is timed.

Run: python benchmarks/conversation.py [TURNS]
"""

import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_openclaw import OpenClawClient
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.install import install_openclaw
from support.provider import Provider, answer, user_text


def counts_the_turns(request):
    return answer(f"That makes {user_text(request).count('Count this turn.')}.")


def seconds_for(driver: str, turns: int, url: str) -> float:
    began = time.perf_counter()
    with OpenClawClient(model="counter", base_url=url, sandbox="local", driver=driver) as client:
        for turn in range(1, turns + 1):
            response = client.send_message("Count this turn.", {"session_id": "timed"})
            # Or it would be the time of so many conversations of one turn.
            assert (response.transport, response.text) == (driver, f"That makes {turn}."), response
    return time.perf_counter() - began


def main(turns: int) -> None:
    for name in [name for name in os.environ if name.startswith("OPENCLAW_")]:
        del os.environ[name]
    install_openclaw(PINNED_VERSION, print)
    seconds = {}
    with Provider(key=None) as provider:
        provider.add("counter", counts_the_turns)
        # The gateway goes first, so any cache that is cold counts against it.
        for driver in ("gateway", "cli"):
            seconds[driver] = seconds_for(driver, turns, provider.url)
            print(f"{driver}: {seconds[driver]:.1f} s for {turns} turns", flush=True)
    print(f"The gateway is {seconds['cli'] / seconds['gateway']:.1f} times as fast.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
