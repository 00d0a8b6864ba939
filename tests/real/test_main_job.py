"""The README's ranking command on OpenClaw's own `openrouter` provider, with fresh gateways.

It runs in Docker, and in part locally on a compatible endpoint.
"""

import gzip
import json
import os
import re
from dataclasses import dataclass

import pytest

from support.leftovers import containers_of, leftovers
from support.project import Project, Result, new_project
from support.provider import (
    COST,
    JUDGE,
    KEY,
    Provider,
    answer,
    by_prompt,
    judges,
    plays,
    shell,
    use,
)

pytestmark = pytest.mark.real

GOOD, POOR = "minimax/minimax-m2.7", "acme/poor"
CHECK_ONLY, USERS_OWN = "only-in-the-checks", "only-the-users-own"
SEALED = [{"type": "reasoning.encrypted", "id": "call_3_0", "data": "c2VhbGVk", "index": 0}]

LOOK_AROUND = """
env; id -u; cat "$OPENCLAW_CONFIG_PATH"
hidden='sk-or-v1-loopbac[k]|only-in-the-check[s]'
echo "found: $(grep -rlaE "$hidden" . "$HOME/.." "$TMPDIR" | wc -l)"
echo "others: $(grep -rlaE 'Do <tota[l]>|I looke[d]' "$OPENCLAW_STATE_DIR" | wc -l)"
"""


@dataclass
class Job:
    sandbox: str
    engine: str | None
    project: Project
    provider: Provider
    containers: list
    run: Result


@pytest.fixture(scope="module")
def job(engine, tmp_path_factory):
    return run_job(tmp_path_factory, engine, "cases/", "-n", "4", "--openclaw-budget=5")


@pytest.fixture(scope="module")
def local_job(tmp_path_factory):
    """Two trials on one worker, which starts its second sandbox ahead."""
    return run_job(tmp_path_factory, None, "cases/look", "--openclaw-sandbox=local")


@pytest.fixture(params=["job", "local_job"])
def any_job(request):
    return request.getfixturevalue(request.param)


def run_job(tmp_path_factory, engine, *args):
    home = tmp_path_factory.mktemp("home")
    env = {"DOCKER_HOST": engine} if engine else {}
    env |= {"HOME": str(home), "OPENROUTER_API_KEY": KEY, "UNNAMED": USERS_OWN, "NAMED": "passed"}
    project = new_project(tmp_path_factory.mktemp("job"), **env)
    skill = f"---\nname: own\ndescription: {USERS_OWN}\n---\nPrivate."
    for name in (".openclaw/skills/own/SKILL.md", ".agents/skills/own/SKILL.md"):
        project.write(home / name, skill)
    project.write(home / ".openclaw/openclaw.json", "not even JSON")

    project.write("cases/total/workspace/prices.txt", "400\n12.70\n")
    checks = "[{file: total.txt, number: 412.70}, {command: 'test -s total.txt'}]"
    project.asking("total", checks, judge="[It gives the total., It is brief.]", network="false")
    checks = f"[{{tool_called: exec}}, {{reply: true, excludes: {CHECK_ONLY}}}]"
    project.asking("look", checks, env="[NAMED]", reference=f"[reply: {CHECK_ONLY}]")

    containers = []

    def inspecting(model):
        def inspect(asked):
            containers.extend(containers_of(project, engine, inspect=True) if engine else [])
            return model(asked)

        return inspect

    look = plays(shell(LOOK_AROUND), answer("I looked."))
    add = ("exec", {"command": "awk '{s += $1} END {print s}' prices.txt > total.txt"})
    good = plays(answer(calls=[add], extra={"reasoning_details": SEALED}), answer("It is 412.70."))
    poor = plays(use("write", path="total.txt", content="400"), answer("It is 400."))
    with Provider(name="openrouter" if engine else None) as provider:
        provider.add(GOOD, inspecting(by_prompt({"total": good, "look": look})))
        provider.add(POOR, by_prompt({"total": poor, "look": look}))
        provider.add(JUDGE, judges(0.8))
        run = project.pytest(
            *(*args, "--model", POOR, "--model", GOOD, *provider.options),
            *("--html=report.html", "--self-contained-html"),
        )
    return Job("docker" if engine else "local", engine, project, provider, containers, run)


def what_it_saw(job):
    """As the provider got it, before anything was scrubbed."""
    messages = job.provider.requests_about("look")[-1]["messages"]
    return next(message["content"] for message in messages if message["role"] == "tool")


def test_a_trial_that_was_started_ahead_meets_the_same_agent(local_job):
    def told(model):
        [first, _] = [r for r in local_job.provider.requests_about("look") if r["model"] == model]
        asked = json.dumps([first["messages"][0], first["tools"], len(first["messages"])])
        return re.sub(r"openclaw-\w{8}/", "", asked.replace(model, ""))

    logs = [(local_job.run.record("look", who)["folder"] / "openclaw.log") for who in (POOR, GOOD)]
    were_warmed_up = ["sessions.delete" in log.read_text() for log in logs]
    assert were_warmed_up == [False, True]
    assert told(GOOD) == told(POOR)


def test_the_models_are_ranked(job):
    rows = [
        (row["rank"], row["contestant"]["label"], row["score"], row["pass_rate"], row["scored"])
        for row in job.run.board["rows"]
    ]
    assert rows == [(1, GOOD, 0.9, 1, 2), (2, POOR, 0.7, 0.5, 2)]
    assert job.run.code == 1
    assert sorted(job.run.junit_outcomes.values()) == ["failure", "passed", "passed", "passed"]


def test_the_board_is_in_the_terminal_the_files_and_the_report(job):
    files = [job.run.results / f"leaderboard.{suffix}" for suffix in ("md", "html")]
    report = (job.project.path / "report.html").read_text()
    for text in (job.run.output, report, *(file.read_text() for file in files)):
        assert "0.900" in text
        assert "2/2" in text
    for part in ("Checks", "Conversation", "It is 412.70.", "b/total.txt"):
        assert part in report


def test_a_failure_says_what_where_and_where_to_look(job):
    folder = job.run.record("total", POOR)["folder"].relative_to(job.project.path)
    for part in ("cases/total/case.yaml:2: file total.txt", "412.70", '"400"', f"{folder}"):
        assert part in job.run.output


def test_the_record_has_what_the_relay_saw(job):
    record = job.run.record("total", GOOD)
    [attempt] = record["attempts"]
    assert attempt["usage"] == {
        "calls": 2,
        "input_tokens": 2000,
        "cached_tokens": 800,
        "output_tokens": 100,
        "reasoning_tokens": 20,
        "cost": 2 * COST,
        "cost_basis": "billed",
    }
    assert attempt["served"] == [{"model": GOOD, "provider": "Loopback"}]
    assert 0 < attempt["model_seconds"] < attempt["agent_seconds"] < attempt["start_up_seconds"]
    assert job.run.board["spent"]["cost"] == pytest.approx(len(job.provider.requests) * COST)


def test_the_record_says_how_confined_the_agent_was(any_job):
    where = any_job.run.record("look", GOOD)["environment"]
    in_docker = any_job.sandbox == "docker"
    assert (where["sandbox"], where["openclaw_version"]) == (any_job.sandbox, "2026.9.6")
    assert where["confined"] == in_docker
    assert where["memory"] == (4096 if in_docker else None)
    assert str(where["image_digest"]).startswith("sha256:") == in_docker
    assert ("unconfined" in any_job.run.output) != in_docker


def test_each_trial_keeps_its_evidence(job):
    folder = job.run.record("total", GOOD)["folder"]
    assert {path.name for path in folder.iterdir()} == {
        *("trial.json", "trajectory.json", "judge.json", "openclaw.json", "openclaw.log"),
        *("seed.tar.gz", "workspace.tar.gz", "workspace.diff", "outputs", "requests.json"),
    }
    assert (folder / "outputs/total.txt").read_text() == "412.7\n"
    assert "[gateway] ready" in (folder / "openclaw.log").read_text()


def test_sealed_reasoning_goes_back_to_the_provider(job):
    request = [r for r in job.provider.requests_about("total") if r["model"] == GOOD][-1]
    [earlier] = [message for message in request["messages"] if message["role"] == "assistant"]
    assert earlier["reasoning_details"][0]["data"] == SEALED[0]["data"]
    assert "_" in earlier["tool_calls"][0]["id"]  # Gemini's details name the id as it wrote it.


def test_openclaw_knows_that_it_is_at_openrouter(job):
    record = job.run.record("total", GOOD)
    assert record["contestant"]["provider"] == "openrouter"
    assert f"model=openrouter/{GOOD}" in json.dumps(job.provider.requests_for(GOOD)[0])
    assert "openclaw.ai" in json.dumps(job.provider.headers_seen)  # It names itself only there.


def test_no_sandbox_has_the_key_the_checks_or_another_trial(any_job):
    saw = what_it_saw(any_job)
    assert "found: 0\nothers: 0" in saw
    assert "NAMED=passed" in saw
    assert KEY not in saw
    assert KEY not in json.dumps(any_job.containers)


def test_no_stored_file_has_the_key(job):
    files = [file for file in job.project.path.rglob("*") if file.is_file()]
    assert len(files) > 30
    for file in files:
        data = file.read_bytes()
        assert KEY.encode() not in (gzip.decompress(data) if file.suffix == ".gz" else data), file


def test_the_users_own_openclaw_is_neither_read_nor_touched(any_job):
    assert USERS_OWN not in json.dumps(any_job.provider.requests)
    home = any_job.project.env["HOME"]
    files = [name for _, _, names in os.walk(home) for name in names]
    assert sorted(files) == ["SKILL.md", "SKILL.md", "openclaw.json"]


def test_containers_are_confined(job):
    assert "\n1000\n" in what_it_saw(job)
    assert not job.run.record("total", GOOD)["environment"]["network"]
    assert {c["HostConfig"]["NetworkMode"] for c in job.containers} == {"none"}
    for container in job.containers:
        host = container["HostConfig"]
        assert (host["CapDrop"], host["Binds"], host["ReadonlyRootfs"]) == (["ALL"], None, True)
        assert (host["Memory"], host["PidsLimit"]) == (4096 * 2**20, 1024)


def test_nothing_is_left(any_job):
    assert leftovers(any_job.project, any_job.engine) == []
