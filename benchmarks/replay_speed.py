"""60 replayed three-call trials on a warm agent, against a new OpenClaw process for each turn.

Run: python benchmarks/replay_speed.py
With PYTEST_OPENCLAW_TEST_ENGINE set (see CONTRIBUTING.md), Docker is measured too.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.trajectory import Limits, Trajectory
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.network.script import Move, ScriptedModel
from pytest_openclaw.openclaw.config import ModelConfig
from pytest_openclaw.openclaw.instance import Instance, InstanceSpec, not_empty
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.local import LocalBackend
from support.project import new_project
from support.proofs import gateway_starts
from support.provider import KEY, Provider, answer, plays, use

TRIALS, BASELINE_TURNS = 60, 5
MOVES = [("exec", {"command": "echo ripe"}), ("write", {"path": "fruit.txt", "content": "ripe"})]
CONFTEST = """
    import json, time
    from pytest_openclaw.network.relay_server import Relay
    from pytest_openclaw.openclaw.gateway import GatewayDriver

    turns, relayed, ends = [], [], []

    def timed(function, times):
        async def call(*args):
            began = time.monotonic()
            result = await function(*args)
            times.append(time.monotonic() - began)
            return result
        return call

    GatewayDriver.take_turn = timed(GatewayDriver.take_turn, turns)
    Relay.answer = timed(Relay.answer, relayed)

    def pytest_runtest_logfinish():
        ends.append((time.monotonic(), turns[-1] - sum(relayed[-3:])))

    def pytest_sessionfinish():
        with open("times.json", "w") as file:
            json.dump(ends, file)
"""


def baseline_turn() -> float:
    """The process alone: making and removing its folders is not counted."""
    model = ModelConfig("scripted", 128_000, 8_192)
    spec = InstanceSpec(LocalBackend(PINNED_VERSION, print), "cli", model, {}, {}, True, {})
    instance = wait_for(Instance.create(spec))
    try:
        wait_for(instance.start(not_empty({})))
        script = ScriptedModel([Move(tool=tool, arguments=given) for tool, given in MOVES], str)
        traffic = ModelTraffic(script, Limits(seconds=600, calls=9, dollars=1), Trajectory())
        instance.relay.traffic = traffic
        began = time.monotonic()
        wait_for(instance.driver.take_turn("agent:main:baseline", "Go on.", lambda: False))
        assert traffic.requests == 3
        return time.monotonic() - began
    finally:
        wait_for(instance.close())


def record(project) -> None:
    for number in range(TRIALS):
        project.asking(f"case{number:02}", "[{file: fruit.txt, contains: ripe}]")
    with Provider() as provider:
        provider.add("acme/model", plays(*(use(t, **given) for t, given in MOVES), answer("done")))
        options = ["--openclaw-sandbox=local", "--openclaw-isolation=reuse", *provider.options]
        run = project.wait(project.start("--model=acme/model", "--openclaw-record=tapes", *options))
    assert run.code == 0


def replay(project, sandbox: str) -> tuple[float, float, float]:
    """Seconds for the whole run; the mean for a later trial, and our share of that.

    Our share is all but OpenClaw's part of the turn, so it includes the relay and the reset.
    """
    began = time.monotonic()
    run = project.pytest("-q", "--openclaw-replay=tapes", f"--openclaw-sandbox={sandbox}")
    whole = time.monotonic() - began
    assert (run.code, len(run.records), gateway_starts(run)) == (0, TRIALS, 1)
    ends = json.loads((project.path / "times.json").read_text())
    later = statistics.fmean(end - before for (before, _), (end, _) in pairwise(ends))
    return whole, later, later - statistics.fmean(turn for _, turn in ends[1:])


def main() -> None:
    engine = os.environ.get("PYTEST_OPENCLAW_TEST_ENGINE")
    with tempfile.TemporaryDirectory() as folder:
        project = new_project(Path(folder), OPENROUTER_API_KEY=KEY, DOCKER_HOST=engine)
        record(project)
        project.write("conftest.py", CONFTEST)
        baseline_turn()  # Fills the compile cache.
        turns = [baseline_turn() for _ in range(BASELINE_TURNS)]
        measured = {kind: replay(project, kind) for kind in ["local", *(["docker"] * bool(engine))]}
        turns += [baseline_turn() for _ in range(BASELINE_TURNS)]
    turn = statistics.fmean(turns)
    print(f"baseline: {turn:.2f} s a turn ({min(turns):.2f} to {max(turns):.2f})")
    for kind, (whole, later, own) in measured.items():
        print(
            f"{kind}: {TRIALS} trials in {whole:.1f} s, {TRIALS * turn / whole:.1f} times as fast "
            f"(target 8); a later trial in {later:.3f} s, {turn / later:.1f} times (target 12); "
            f"our own share {own * 1000:.0f} ms (target 100)"
        )


if __name__ == "__main__":
    main()
