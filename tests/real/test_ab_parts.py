"""The example's script, hook and job on real OpenClaw. In this order, the fewest gateways start."""

import json
import shutil

import pytest

from support.experiments import MODEL, warm_gateways
from support.parts import write_hook
from support.provider import answer, shell, user_text

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def make_lab():
    with warm_gateways() as make:
        yield make


@pytest.fixture
def lab(make_lab, tmp_path):
    return make_lab(tmp_path)


@pytest.fixture
def docker(engine, monkeypatch):
    """The option for a run in Docker, which alone can move the clock to when a job is due."""
    monkeypatch.setenv("DOCKER_HOST", engine)
    return "--openclaw-sandbox=docker"


def scores(result):
    found = {}
    for record in result.records:
        score = record["grade"] and round(record["grade"]["score"], 2)
        found.setdefault(record["contestant"]["arm"], []).append(score)
    return found


def verdict(lab):
    return lab.benchmark()["verdict"]["result"]


@pytest.mark.extended
def test_two_versions_of_a_script_need_no_model(lab):
    shutil.copytree(lab.skill, lab.path / "old")
    arguments = (lab.skill, "--openclaw-ab=script-test", "--openclaw-against=old")
    same = lab.run(*arguments)
    assert (same.code, scores(same)) == (0, {"new_script": [1, 1], "old_script": [1, 1]})
    assert {record["attempts"][0]["usage"]["calls"] for record in same.records} == {0}
    assert verdict(lab) == "inconclusive"

    script = lab.skill / "scripts/totals.py"
    script.write_text(script.read_text() + 'open("runs.log", "a").write("ran")\n')
    broken = lab.run(*arguments)
    assert (broken.code, verdict(lab)) == (1, "worse")
    assert "it changed runs.log" in broken.output

    script.write_text("import os\nos._exit(os.system('no-such-program') >> 8)\n")
    missing = lab.run(*arguments)
    assert (missing.code != 0, verdict(lab)) == (True, "error")
    assert "no-such-program" in missing.output


@pytest.mark.extended
def test_the_agent_with_and_without_the_script(lab):
    result = lab.run(lab.skill, "--openclaw-ab=script-test", "--trials=1")
    assert (result.code, scores(result)) == (0, {"with_script": [1], "without_script": [0]})


def test_a_job_is_run_by_the_scheduler(lab, docker):
    result = lab.run(lab.skill, "--openclaw-ab=cron-dryrun", docker)
    assert (result.code, scores(result)) == (0, {"with_job": [1], "without_job": [0]})
    assert verdict(lab) == "better"


@pytest.mark.extended
def test_a_hook_fires_in_each_trial_of_one_gateway(lab, docker):
    result = lab.run(lab.skill, "--openclaw-ab=hook-dryrun", "--trials=5", docker)
    assert (result.code, scores(result)) == (0, {"with_hook": [1] * 5, "without_hook": [0] * 5})
    assert verdict(lab) == "better"
    logs = [(record["folder"] / "openclaw.log").read_text() for record in result.records]
    assert sum("[gateway] ready" in log for log in logs) <= 2


@pytest.mark.extended
def test_the_stack_against_parts_removed(lab, docker):
    """Three of its six arms, since each takes a gateway. The next test runs a fourth."""
    expected = {"full_stack": [1], "without_job": [0.67], "skill_alone": [0.33]}
    options = ("--openclaw-ab=integration", "--trials=1", "-k", " or ".join(expected))
    assert scores(lab.run(lab.skill, *options, docker, *lab.live)) == expected


LOGGING = """
import fs from "node:fs";
export default (event) => fs.appendFileSync(
  "/agent/workspace/events.txt", `${event.type}:${event.action}\\n`);
"""


def write_jobs(lab, **payloads):
    jobs = [{"name": n, "schedule": "0 9 * * 1", "payload": one} for n, one in payloads.items()]
    (lab.skill / "jobs.json").write_text(json.dumps({"version": 1, "jobs": jobs}))


def only_eval(lab, content):
    shutil.rmtree(lab.skill / "evals")
    lab.write("expense-log/evals/all/case.yaml", content)


@pytest.mark.extended
def test_each_kind_of_event_handler_and_job(lab, docker):
    """In an arm that lacks a part, where one failure does not end the trial and hide the rest."""
    typed = LOGGING.replace("(event)", "(event: any): void")
    write_hook(
        lab.skill, "typed", ["gateway:startup", "agent", "message"], typed, file="handler.ts"
    )
    write_hook(
        lab.skill, "compacting", ["session:compact:before", "session:compact:after"], LOGGING
    )
    write_hook(lab.skill, "resetting", ["command:reset"], LOGGING, file="index.js")
    write_hook(lab.skill, "idle", ["session:auto-reset"], LOGGING)
    write_hook(lab.skill, "stopping", ["gateway:shutdown", "gateway:pre-restart"], LOGGING)
    throws, package = "exports.go = () => { throw Error('boom') };", '{"type": "commonjs"}'
    more = {"more": {"export": "go"}, "package.json": package}
    write_hook(lab.skill, "throwing", ["session:patch"], throws, **more)
    write_hook(lab.skill, "garbled", ["agent"], "export default (")
    write_hook(lab.skill, "needy", ["agent"], more={"requires": {"bins": ["no-such-program"]}})
    write_jobs(
        lab,
        message={"kind": "agentTurn", "message": "Say apple.", "model": "other/model"},
        event={"kind": "systemEvent", "text": "Say pear."},
        script={"kind": "script", "script": "return {notify: 'plum'}"},
        failing={"kind": "command", "argv": ["sh", "-c", "echo fig; exit 3"]},
    )
    only_eval(
        lab,
        """
        turns: [/run-job message, /run-job event, /run-job script, /run-job failing, Hello.]
        checks:
          - {reply: true, turn: 1, equals: apple}
          - {reply: true, turn: 2, equals: pear}
          - {reply: true, turn: 3, equals: plum}
          - {reply: true, turn: 4, equals: fig}
          - file: events.txt
            contains: [gateway:startup, agent:bootstrap, message:received, message:preprocessed,
              session:compact:before, session:compact:after, command:reset, gateway:shutdown,
              gateway:pre-restart, session:auto-reset]
        """,
    )
    fruit = ("apple", "pear")
    lab.provider.add(
        MODEL,
        lambda request: answer(next((f for f in fruit if f"Say {f}" in user_text(request)), "Hi.")),
    )
    options = ("--openclaw-ab=integration", "--trials=1", "-k", "without_script")
    [record] = lab.run(lab.skill, *options, docker, *lab.live).records
    assert record["outcome"] == "passed"
    notes = "\n".join(record["notes"])
    assert "The hook throwing threw on session:patch: boom" in notes
    assert "did not load the hook garbled: Unexpected end of input" in notes
    assert "did not load the hook needy: the sandbox lacks" in notes
    assert "no-such-program" in notes
    assert "The job failing failed: command exited with code 3" in notes


def test_a_jobs_calls_go_to_the_runs_model_and_are_capped(lab, docker):
    write_jobs(lab, loop={"kind": "agentTurn", "message": "Go on.", "model": "other/model"})
    only_eval(lab, "prompt: /run-job\nmax_calls: 2\nchecks: [{reply: true, contains: done}]")
    lab.provider.add(MODEL, lambda request: shell(f"echo {len(request['messages'])}"))
    options = ("--openclaw-ab=cron-dryrun", "--trials=1", "-k", "with_job")
    [record] = lab.run(lab.skill, *options, docker, *lab.live).records
    assert (record["outcome"], record["stopped"]) == ("failed", "calls")
    assert record["attempts"][0]["usage"]["calls"] == 2
    assert [request["model"] for request in lab.provider.requests] == [MODEL] * 2
