"""What a wait costs, against an ordinary turn on the same warm gateway with an instant model.

Run: python benchmarks/waiting.py
It needs PYTEST_OPENCLAW_TEST_ENGINE (see CONTRIBUTING.md).
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.project import new_project

# Each due event and each message takes one model call. The first rounds warm the gateway up.
TESTS = """
    import statistics
    import time
    import pytest

    ROUNDS, WARM_UP = 15, 3
    JOB = {"name": "job", "schedule": "0 10 * * *", "message": "Hello."}

    def compare(session, waits):
        seconds = {name: [] for name in ("turn", *waits)}
        for _ in range(WARM_UP + ROUNDS):
            for name, times in seconds.items():
                began = time.perf_counter()
                reply = session.send("Hello.") if name == "turn" else session.wait(waits[name])
                times.append(time.perf_counter() - began)
                assert reply.usage.calls == (name != "an empty week")
        turn, *others = (statistics.median(times[WARM_UP:]) for times in seconds.values())
        for name, wait in zip(waits, others):
            print(f"\\nRESULT {name}: {wait / turn:.2f} turns ({wait:.3f} s against {turn:.3f} s)")

    @pytest.mark.openclaw(now="2027-03-08T09:00", jobs=[JOB], heartbeat={"every": "24h"})
    def test_due_events(openclaw_session):
        compare(openclaw_session, {"a job": "12h", "a heartbeat": "12h"})

    @pytest.mark.openclaw(now="2027-03-08T09:00")
    def test_nothing_due(openclaw_session):
        compare(openclaw_session, {"an empty week": "7d"})
"""

with tempfile.TemporaryDirectory() as folder:
    project = new_project(Path(folder), DOCKER_HOST=os.environ["PYTEST_OPENCLAW_TEST_ENGINE"])
    project.write("test_waiting.py", TESTS)
    run = project.pytest("-s", "--model=noop", "--trials=1", "--openclaw-sandbox=docker")
    sys.exit(run.output.count("RESULT") != 3)
