"""Whole runs on socket workers and in shards. No test here gets as far as a gateway."""

import json
import signal
import time

import pytest

from support.machines import machine, on
from support.provider import KEY, answer, plays

MODEL = "acme/far"
CHARGES = """
    import os, pathlib, time
    from pytest_openclaw.plugin.state import run_of
    from pytest_openclaw.network.ledger import LedgerLine
    from pytest_openclaw.core.usage import Usage

    def test_pays(openclaw_session, request):
        ledger = run_of(request.config).ledger
        ledger.add(LedgerLine(test=request.node.nodeid, usage=Usage(cost=2, cost_basis="billed")))
        if os.environ.get("DIES"):
            os._exit(1)
        pathlib.Path("waiting").touch()
        while True:
            ledger.check_running()
            time.sleep(0.05)
"""


def test_every_machine_is_checked_before_any_spend(keyed_project, provider):
    provider.add(MODEL, plays(answer("done")))
    keyed_project.asking("plain")
    with (
        machine(keyed_project, "keyless") as keyless,
        machine(keyed_project, "stale", OPENROUTER_API_KEY=KEY) as stale,
    ):
        stale.project.asking("plain", "[{reply: true, contains: finished}]")
        options = ["--model", MODEL, "--openclaw-sandbox=local", *provider.options]
        run = keyed_project.pytest(*on(keyless, stale), "--tx=popen", *options)
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert f"gw0 (127.0.0.1:{keyless.port}): OPENROUTER_API_KEY is not set" in run.output
    assert "in the cases' files. Every machine needs the same copy" in run.output
    assert (run.results.exists(), provider.requests) == (False, [])


def test_a_cap_that_does_not_reach_a_machine_is_refused(project):
    project.asking("plain")
    project.env["PYTEST_ADDOPTS"] = "--openclaw-budget=5"
    with machine(project, "far") as far:
        assert "-o testpaths=cases" in project.pytest(*on(far), "cases").output
        assert "differs from the controller in the option budget" in project.pytest(*on(far)).output


def test_what_a_dead_machine_spent_is_kept(project):
    project.write("test_pays.py", CHARGES)
    with machine(project, "far", DIES="1") as far:
        run = project.pytest(*on(far), "--model=noop", "--max-worker-restart=0")
    assert run.board["spent"]["cost"] == 2
    assert "killed or crashed" in run.record()["reason"]


def test_ctrl_c_reaches_a_machine_and_its_record_comes_back(project):
    project.write("test_pays.py", CHARGES)
    with machine(project, "far") as far:
        process = project.start(*on(far), "--model=noop")
        while process.poll() is None and not (far.project.path / "waiting").exists():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        run = project.wait(process)
    assert run.code == pytest.ExitCode.INTERRUPTED
    assert (run.record()["reason"], run.board["spent"]["cost"]) == ("the run was stopped", 2)


def test_a_shard_with_nothing_to_do_passes_and_is_merged(project):
    project.asking("plain")
    assert project.pytest("--openclaw-shard=1/2").code == 0
    assert project.pytest("--openclaw-shard=2/2", "-n1").code == 0
    merged = project.command("merge", "openclaw-results")
    assert (merged.code, merged.record("plain")["outcome"]) == (1, "skipped")
    assert json.loads((merged.folder / "run.json").read_text())["paths"] == ["."]
