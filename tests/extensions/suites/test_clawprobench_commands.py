"""What a live checker's `openclaw` commands mean for the trial, even if it hides a failure."""

import subprocess
import sys

import pytest

from pytest_openclaw import TrialError
from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.extensions.suites.clawprobench import adapter
from pytest_openclaw.extensions.suites.clawprobench.checker import _blame_openclaw
from pytest_openclaw.extensions.suites.common import CheckerResult

FORGIVING = """
    import subprocess

    def grade(workspace, trace):
        try:
            subprocess.run(trace["command"].split(), timeout=30, check=trace["check"])
        except Exception:
            pass
        return {"process_score": 0}
"""


@pytest.fixture
def examine(project, monkeypatch):
    def examine(command, program="raise SystemExit(3)", check=False):
        run = subprocess.run
        monkeypatch.setattr(sys, "path", [*sys.path])
        monkeypatch.setattr(
            subprocess, "run", lambda _, **how: run([sys.executable, "-c", program], **how)
        )
        folder = project.write("case/suite/jam.py", FORGIVING).parent
        trace = {"events": [], "command": command, "check": check}
        request = {"trace": trace, "checker": "jam.py", "surfaces": [], "is_live": True}
        found = adapter.load(request, folder)()
        _blame_openclaw("jam.py", CheckerResult(found))
        return found["result"]

    return examine


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("words", ["skills list --json", "agents list", "sessions --json"])
def test_a_failed_inventory_is_an_error(examine, words, check):
    with pytest.raises(TrialError, match=f"`openclaw {words}` ended with exit code 3"):
        examine(f"/usr/bin/openclaw {words}", check=check)


@pytest.mark.parametrize("words", ["memory status", "browser status", "directory self --json"])
def test_another_failure_is_ground_truth(examine, words):
    assert examine(f"openclaw {words}") == {"process_score": 0}


def test_an_inventory_that_works_is_no_error(examine):
    assert examine("openclaw skills list", "pass") == {"process_score": 0}


def test_a_command_that_takes_too_long_is_tried_again(examine, monkeypatch):
    monkeypatch.setattr(adapter, "_COMMAND_SECONDS", 0.01)
    with pytest.raises(TransientError, match=r"`openclaw memory status`, .* took too long"):
        examine("openclaw memory status", "import signal; signal.pause()")
