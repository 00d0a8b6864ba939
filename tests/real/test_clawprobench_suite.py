"""A checkout in ClawProBench's layout, on one real gateway."""

import pytest

from support.clawprobench import write_checked, write_scenario
from support.project import new_project
from support.provider import KEY, Provider, answer, by_prompt, plays, shell, use

pytestmark = pytest.mark.real

LIVE = """
    import json
    from pathlib import Path
    from harness.openclaw_native import trace_native_surface_snapshot

    def grade(workspace, trace):
        [agents_own] = json.loads(Path(workspace, "agents.json").read_text())
        snapshot = trace_native_surface_snapshot(trace, "agents")
        return {"checkpoints": {
            "the agent saw this trial": {"score": agents_own["workspace"] == workspace},
            "so did the snapshot": {"score": snapshot["workspace"] == workspace},
            "set up and not yet torn down": {"score": Path(workspace, "ladder").exists()},
        }}
"""
REFUSED = """
    from harness.openclaw_native import ask

    def grade():
        ask("--no-such-option")
"""
MOVES = {
    "live": plays(
        shell("openclaw agents list --json > agents.json", yieldMs=120_000), answer("Up.")
    ),
    "statuses": plays(
        *(use("read", path=path) for path in ("gone.txt", "here.txt")),
        *map(shell, ["exit 3", "true"]),
        answer("Done."),
    ),
    "refused": plays(answer("Done.")),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("checkout"), OPENROUTER_API_KEY=KEY)
    project.write("up.sh", "touch ladder")
    project.write("down.sh", f"mv ladder '{project.path}'")
    scripts = {"setup_script": "up.sh", "teardown_script": "down.sh"}
    write_checked(project, LIVE, "live", openclaw_surfaces=["agents"], **scripts)
    write_checked(project, REFUSED, "refused")
    write_scenario(
        project,
        "statuses",
        workspace_files=[{"path": "here.txt", "content": "plums"}],
        checks=[{"type": "tool_recovered_after_error", "tool": it} for it in ("read", "exec")],
    )
    write_scenario(project, "unseeded", workspace_seed_dir="gone")
    # An error ends its sandbox, so this one goes last.
    (project.path / "scenarios/orchard/refused.yaml").rename(
        project.path / "scenarios/orchard/z.yaml"
    )
    return project


@pytest.fixture(scope="module")
def run(project):
    with Provider() as provider:
        provider.add("acme/picker", by_prompt(MOVES))
        options = ["--openclaw-sandbox=local", "--openclaw-isolation=reuse", "--trials=1"]
        result = project.pytest("scenarios", "--model=acme/picker", *provider.options, *options)
    return {record["case"]["id"].partition("/")[2]: record for record in result.records}


def test_agent_and_checker_see_the_trials_own_openclaw(run, project):
    assert (run["live"]["outcome"], run["live"]["grade"]["score"]) == ("passed", 1)
    assert not run["live"]["case"]["is_regradable"]
    assert (project.path / "ladder").exists()


def test_statuses_are_read_from_real_results(run):
    assert run["statuses"]["grade"]["score"] == 1


def test_faults_that_are_not_the_agents_are_errors_of_their_own_case(run):
    assert [run[name]["outcome"] for name in ("refused", "unseeded")] == ["error", "error"]
    assert "OpenClaw could not answer the checker refused.py" in run["refused"]["reason"]
    assert '"gone" is missing' in run["unseeded"]["reason"]


def test_a_regrade_keeps_a_live_answer_until_its_checker_changes(run, project):
    assert project.command("regrade").record("live")["grade"] == run["live"]["grade"]
    project.write("custom_checks/live.py", LIVE.replace("ladder", "basket"))
    changed = project.command("regrade").record("live")
    assert (changed["outcome"], changed["grade"]) == ("skipped", None)
    assert "has to be run again" in changed["reason"]
