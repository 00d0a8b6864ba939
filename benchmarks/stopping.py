"""How long after Ctrl-C, and after kill -9, until nothing of a run is left.

Two workers each have an agent hanging in a tool. Docker is measured too when
PYTEST_OPENCLAW_TEST_ENGINE names an engine (CONTRIBUTING.md).

Run: python benchmarks/stopping.py
"""

import os
import signal
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.leftovers import leftovers, wait_until
from support.project import new_project
from support.provider import KEY, Provider, plays, shell

STOPS = {
    "Ctrl-C": lambda process: os.killpg(process.pid, signal.SIGINT),
    "kill -9 of the controller": lambda process: process.kill(),
}


def seconds_to_stop(stop, engine: str | None) -> float:
    with tempfile.TemporaryDirectory() as folder, Provider() as provider:
        env = {"DOCKER_HOST": engine} if engine else {}
        project = new_project(Path(folder), OPENROUTER_API_KEY=KEY, **env)
        project.asking("hang")
        provider.add("acme/model", plays(shell("sleep 900", yieldMs=100_000)))
        process = project.start(
            *("-n", "2", "--trials=4", "--model=acme/model", *provider.options),
            f"--openclaw-sandbox={'docker' if engine else 'local'}",
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        wait_until(lambda: len(provider.requests) == 2)
        time.sleep(3)
        began = time.monotonic()
        stop(process)
        wait_until(lambda: process.poll() is not None and not leftovers(project, engine))
        return time.monotonic() - began


def main() -> None:
    for engine in dict.fromkeys([None, os.environ.get("PYTEST_OPENCLAW_TEST_ENGINE")]):
        for name, stop in STOPS.items():
            print(
                f"{'docker' if engine else 'local'}, {name}: {seconds_to_stop(stop, engine):.1f} s"
            )


if __name__ == "__main__":
    main()
