"""Runs that are interrupted, killed, paused or starved. Nothing finished is lost, nothing stays."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress

import docker
import psutil
import pytest

from pytest_openclaw.run.attempt import SLEEP_SECONDS
from support.leftovers import containers_of, leftovers, processes_of, wait_until
from support.provider import COST, JUDGE, after, answer, by_prompt, first, judges, plays, shell
from support.versions import OLDER

pytestmark = pytest.mark.real

DONE = answer("done")
HANG = shell("sleep 900", yieldMs=100_000)


@pytest.fixture
def start(keyed_project, provider):
    """Starts a run of one case for each model given, in that order."""
    started = []

    def start(*args, engine=None, keys=(), **models):
        for name in models:
            if not (keyed_project.path / "cases" / name / "case.yaml").exists():
                keyed_project.asking(name, **dict(keys))
        provider.add("acme/model", by_prompt(models))
        keyed_project.env |= {"DOCKER_HOST": engine} if engine else {}
        where = [
            "--openclaw-isolation=reuse",
            f"--openclaw-sandbox={'docker' if engine else 'local'}",
        ]
        usual = ["cases", "--model=acme/model", *provider.options, *where]
        # In a session of its own and with the default handler, as a terminal would start it.
        process = keyed_project.start(
            *usual,
            *args,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()


def wait_for_hang(project, engine=None):
    def is_hanging():
        if not engine:
            return any(p.cmdline() == ["sleep", "900"] for p in processes_of(project))
        api = docker.APIClient(engine)
        return any("sleep 900" in str(api.top(c["Id"])) for c in api.containers())

    def is_seen_hanging():
        with suppress(psutil.Error, docker.errors.APIError):  # Something ended while we looked.
            return is_hanging()

    wait_until(is_seen_hanging)


def assert_nothing_stays(project, engine=None):
    """A sandbox whose owner was killed removes itself, which can outlast the run."""
    with suppress(AssertionError):
        wait_until(lambda: not leftovers(project, engine), seconds=60)
    assert leftovers(project, engine) == []


def stored_outcomes(project):
    records = [json.loads(file.read_text()) for file in project.path.rglob("trial.json")]
    return {record["case"]["id"]: record["outcome"] for record in records}


@pytest.mark.parametrize("workers", [pytest.param("0", marks=pytest.mark.extended), "1"])
def test_ctrl_c_ends_everything_and_writes_the_board(start, keyed_project, workers):
    process = start("-n", workers, a=plays(DONE), b=plays(HANG), c=plays(DONE))
    wait_for_hang(keyed_project)
    os.killpg(process.pid, signal.SIGINT)
    run = keyed_project.wait(process, timeout=120)
    assert run.code == pytest.ExitCode.INTERRUPTED
    row = run.rows["acme/model"]
    assert (row["scored"], row["planned"], row["usage"]["cost"]) == (1, 3, 2 * COST)
    assert stored_outcomes(keyed_project) == {"a": "passed", "b": "skipped"}
    assert_nothing_stays(keyed_project)


def test_a_killed_worker_costs_one_error_and_leaves_no_process(start, keyed_project):
    keyed_project.asking("c", needs="no-such-program")  # The next worker needs no gateway for it.
    process = start("-n", "1", a=plays(DONE), b=plays(HANG))
    wait_for_hang(keyed_project)
    [worker] = psutil.Process(process.pid).children()
    worker.kill()
    run = keyed_project.wait(process)
    assert stored_outcomes(keyed_project) == {"a": "passed", "b": "error", "c": "skipped"}
    assert run.junit_outcomes["b[acme/model-trial1]"] == "error"
    assert run.record("b")["attempts"][0]["fault_usage"]["cost"] == COST
    assert_nothing_stays(keyed_project)


def test_a_kill_during_judging_leaves_the_agents_work_and_no_container(
    start, keyed_project, provider, engine
):
    provider.add(JUDGE, first([after(60, DONE)], judges(1)))
    judged = {"engine": engine, "keys": {"judge": "It is done."}, "a": plays(DONE)}
    process = start("-n", "1", **judged)
    wait_until(lambda: provider.requests_for(JUDGE))
    assert containers_of(keyed_project, engine)
    process.kill()
    assert_nothing_stays(keyed_project, engine)
    run = keyed_project.wait(start("--openclaw-resume", **judged))
    assert (run.record("a")["outcome"], len(provider.requests_about("a"))) == ("passed", 1)


def test_a_killed_container_is_retried_and_the_agents_own_kills_are_scored(
    start, keyed_project, engine
):
    # It asks to be the one that the kernel picks, so that the gateway lives on.
    hog = "echo 1000 > /proc/self/oom_score_adj; python3 -c 'b = b\"x\" * 3 * 2**30'"
    model = first([HANG], plays(shell(hog, yieldMs=100_000), answer("I ran out of memory.")))
    keyed_project.write("cases/b/workspace/keep.txt", "Mine.")
    keyed_project.asking("b", "[{reply: true, contains: done}, {file: keep.txt, unchanged: true}]")
    killer = first([shell("rm keep.txt; pkill -9 -f openclaw; sleep 60")], plays(DONE))
    process = start("--openclaw-memory=2500", engine=engine, a=model, b=killer)
    wait_for_hang(keyed_project, engine)
    [container] = containers_of(keyed_project, engine)
    docker.APIClient(engine).kill(container["Id"])
    run = keyed_project.wait(process)
    assert run.rows["acme/model"]["case_scores"] == {"a": 0, "b": 0}
    killed, starved = (attempt["error"] for attempt in run.record("a")["attempts"])
    assert "stopped or killed" in killed
    assert starved is None
    assert "filling the sandbox's memory" in run.record("a")["notes"][-1]
    record = run.record("b")
    assert (record["stopped"], len(record["attempts"])) == ("crash", 1)
    assert "keep.txt changed" in run.output
    assert_nothing_stays(keyed_project, engine)


@pytest.mark.extended
def test_a_sleep_is_an_error_and_not_a_timeout(start, keyed_project):
    limit = f"--openclaw-timeout={SLEEP_SECONDS - 1}"
    quick_to_start = f"--openclaw-version={OLDER}", "--openclaw-isolation=fresh"
    process = start(limit, "--openclaw-retries=0", *quick_to_start, a=plays(HANG))
    wait_for_hang(keyed_project)
    process.send_signal(signal.SIGSTOP)
    time.sleep(SLEEP_SECONDS + 1)
    process.send_signal(signal.SIGCONT)
    record = keyed_project.wait(process).record("a")
    assert (record["outcome"], record["stopped"]) == ("error", None)
    assert "slept or was paused" in record["reason"]


@pytest.fixture
def small_disk(keyed_project):
    folder = keyed_project.path / "openclaw-results"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("cannot mount a small disk")
    yield folder
    subprocess.run(["umount", folder], check=True)


@pytest.mark.extended
def test_a_full_disk_stops_the_run_and_loses_no_finished_trial(
    start, keyed_project, provider, small_disk
):
    large = plays(shell("head -c 2000000 /dev/urandom > large.bin"), DONE)
    run = keyed_project.wait(start(a=plays(DONE), b=large, c=plays(DONE)))
    assert run.code == pytest.ExitCode.INTERRUPTED
    assert "No space left on device" in run.output
    assert "Traceback" not in run.output
    assert stored_outcomes(keyed_project) == {"a": "passed", "b": "error"}
    assert provider.requests_about("c") == []
    assert not list(small_disk.rglob("*.partial"))
