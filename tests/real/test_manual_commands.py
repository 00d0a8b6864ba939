"""The commands of the manual's main pages and of the nightly workflow, as they are written.

pytest.ini points them at the loopback provider, and has each reuse the trials of the one before.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest

from support.manual import examples, workflow_steps
from support.project import new_project
from support.provider import KEY, Provider, answer, plays

pytestmark = pytest.mark.real

MODELS = ["minimax/minimax-m2.7", "openai/gpt-5.4-mini"]
SETTINGS = """
    [pytest]
    addopts = --maxprocesses=1
    openclaw_base_url = {url}
    openclaw_api_key_env = OPENROUTER_API_KEY
    openclaw_contestants = contestants.yaml
    openclaw_sandbox = local
    openclaw_isolation = reuse
    openclaw_resume = true
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("manual"), OPENROUTER_API_KEY=KEY)
    project.env["PATH"] = f"{Path(sys.executable).parent}:{project.env['PATH']}"
    project.asking("tool_use/march-expenses", tags="[core]")
    # One model under both names, so that they share a gateway.
    project.write(
        "contestants.yaml", json.dumps([{"label": n, "model": MODELS[1]} for n in MODELS])
    )
    with Provider() as provider:
        provider.add(MODELS[1], plays(answer("done")))
        project.write("pytest.ini", SETTINGS.format(url=provider.url))
        project.first = run(project, examples("choose-a-model.md", "sh")[0])
        yield project


def run(project, *scripts):
    script = "\n".join(scripts).replace("OPENROUTER_API_KEY=...", "OPENROUTER_API_KEY")
    return project.wait(project.start("-e", "-c", script, program=["bash"]))


def test_choosing_a_model(project):
    assert project.first.code == 0
    assert "6 live trials planned; 2 stored will be reused" in project.first.output


def test_ranking_as_in_the_readme(project):
    [ranking] = [block for block in examples("../README.md", "sh") if "--model" in block]
    assert run(project, ranking).rows[MODELS[0]]["rank"] == 1


def test_publishing_a_leaderboard(project):
    done = run(project, *examples("leaderboard.md", "sh"))
    board = json.loads((project.path / "openclaw-report/leaderboard.json").read_text())
    assert (done.code, [row["scored"] for row in board["rows"]]) == (0, [3, 3])
    assert "Set-up: OpenClaw 2026.9.6, not 2026.6.11." in done.output
    assert f"tool_use/march-expenses: {MODELS[0]}, trial 2" in done.output


def test_gates(project):
    shutil.copytree(project.first.results, project.path / "baseline")
    done = run(project, *examples("ci.md#gates", "sh"))
    assert "gate: passed" in done.output
    assert (done.code, "It could have missed a drop in the score of" in done.output) == (0, True)


def test_the_nightly_workflow(project):
    steps, stored = workflow_steps("nightly.yml"), project.first.results
    for number in (1, 2):
        project.env |= {"MODELS": ",".join(MODELS), "SHARD": f"{number}/2"}
        done = run(project, steps["Run a shard"])
        shutil.copytree(done.folder, project.path / f"shards/{number}/runs/{done.folder.name}")
    shutil.move(stored, kept := project.path / "kept")
    try:
        done = run(project, steps["Merge and report"])
        assert (done.code, [row["scored"] for row in done.board["rows"]]) == (0, [3, 3])
        assert (project.path / "site/index.html").exists()
    finally:
        shutil.rmtree(stored, ignore_errors=True)
        shutil.move(kept, stored)
