import os
import pty
import subprocess
from contextlib import suppress

import pyte
import pytest

from pytest_openclaw.core.usage import Usage
from pytest_openclaw.network.ledger import Ledger, LedgerLine
from pytest_openclaw.plugin.progress import status
from support.project import PYTEST
from support.records import billed, manifest, record

# Each trial is skipped, after a pause in which progress is shown.
CONFTEST = """
    import time
    import pytest
    from pytest_openclaw.plugin import progress

    progress.LINE_SECONDS = 0.01

    @pytest.fixture
    def openclaw_settings():
        time.sleep(0.5)
        pytest.skip("no agent is needed")
"""


@pytest.mark.parametrize(
    ("done", "ran", "seconds", "used", "budget", "said"),
    [
        (0, 0, 5, Usage(), None, "0/10 trials"),
        (4, 0, 5, Usage(), 20, "4/10 trials, spent $0.00 of $20.00"),
        (4, 2, 60, billed(1.5), 20, "4/10 trials, spent $1.50 of $20.00, about 3 min left"),
        (1, 1, 600, billed(2), None, "1/10 trials, spent $2.00 (no cap), about 1 h 30 min left"),
        (
            *(9, 9, 90, Usage(cost=None, cost_basis="unknown"), None),
            "9/10 trials, spent $0.00 + unknown (no cap), under a minute left",
        ),
    ],
)
def test_what_it_says(tmp_path, done, ran, seconds, used, budget, said):
    (ledger := Ledger(tmp_path / "spend.jsonl")).add(LedgerLine(usage=used))
    plan = manifest([record("a", "x", 1)] * 10, budget=budget)
    assert status(done, ran, seconds, plan, ledger) == said


@pytest.fixture
def project(project):
    project.write("conftest.py", CONFTEST)
    for name in "abc":
        project.case(name)
    return project


def test_in_ci_it_writes_plain_lines_also_for_workers(project):
    output = project.pytest("-n", "1").output
    assert "\nopenclaw: 1/3 trials, under a minute left\n" in output
    assert "\x1b" not in output


def test_on_a_terminal_it_keeps_one_line_and_leaves_no_trace(project):
    ours, theirs = pty.openpty()
    env = {**project.env, "TERM": "xterm", "COLUMNS": "120", "CI": ""}
    streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
    process = subprocess.Popen([*PYTEST], cwd=project.path, env=env, **streams)
    os.close(theirs)
    written = b""
    with suppress(OSError):  # The terminal has no writer left.
        while chunk := os.read(ours, 65536):
            written += chunk
    os.close(ours)
    process.wait()

    screen, seen = pyte.Screen(120, 60), set()
    stream = pyte.ByteStream(screen)
    for piece in written.split(b"\x1b8"):
        stream.feed(piece + b"\x1b8" * piece.count(b"\x1b7"))
        [*lines] = (line.strip() for line in screen.display if "/3 trials" in line)
        assert len(lines) <= 1
        seen.update(lines)
    assert "openclaw: 2/3 trials, under a minute left" in seen
    assert lines == []
    assert [line.split()[:2] for line in screen.display if line.startswith("cases/")] == [
        [f"cases/{name}/case.yaml", "s"] for name in "abc"
    ]
