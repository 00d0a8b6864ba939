"""Small PinchBench and QwenClawBench checkouts on real OpenClaw, with one gateway."""

import json

import pytest

from support.pinchbench import write_qwen_task, write_task
from support.project import new_project
from support.provider import KEY, Provider, answer, by_prompt, plays, shell, use, user_text

pytestmark = pytest.mark.real

MODEL, JUDGE = "maker/cook-1", "anthropic/claude-haiku-4.5"
QWENS_JUDGE = "anthropic/claude-opus-4.5"
SEARCH_KEY = "search-key-that-buys-nothing"

JAM = """
    grading_type: hybrid
    grading_weights: {automated: 0.6, llm_judge: 0.4}
    workspace_files: [{source: fruit.txt, dest: in/fruit.txt}]
    sessions: [Remember plums for <jam>., {prompt: Now <label> it., new_session: true}]
"""
JAM_GRADER = """
    import datetime, os
    messages = [event["message"] for event in transcript]
    calls = [item for m in messages for item in m["content"] if item["type"] == "toolCall"]
    return {
        "copied": open(workspace_path + "/jam.txt").read() == "plums",
        "both": [call["name"] for call in calls] == ["exec", "write"],
        "dated": datetime.date.today().year > 2000,
        "lid": os.path.exists(workspace_path + "/lid"),
    }
"""
CELLAR = "grading_type: hybrid\nworkspace_files: [{source: shut.sh, dest: shut.sh}]"
CELLAR_GRADER = """
    import os
    return {"shut": os.stat(workspace_path + "/cellar").st_mode & 0o777 == 0o700, "lit": 0.4}
"""
LOOK = 'echo "keys: $FAL_KEY/$TAVILY_API_KEY/$OPENAI_API_KEY/"; ls'


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    keys = {"FAL_KEY": SEARCH_KEY, "TAVILY_API_KEY": "not-named", "OPENAI_API_KEY": "nor-this"}
    folder = tmp_path_factory.mktemp("pinchbench")
    project = new_project(folder, OPENROUTER_API_KEY=KEY, **keys)
    project.write("assets/fruit.txt", "plums")
    # Without it, a QwenClawBench task would need a gateway of its own.
    config = "config: {agents: {defaults: {skipBootstrap: true}}}"
    project.write("agents/cook/agent.yaml", f"env: [FAL_KEY]\n{config}")
    project.write("agents/cook/workspace/SOUL.md", "You adore quinces.")
    skill = "---\nname: boil\ndescription: How to reach the setting point.\n---\nStir."
    project.write("agents/cook/workspace/skills/boil/SKILL.md", skill)
    write_task(project, "task_jam", JAM, grader=JAM_GRADER)
    write_task(project, "task_look", prompt="Do <look>.", grader='return {"n": int("many")}')
    write_task(project, "task_gone", "workspace_files: [{source: gone.pdf, dest: a.pdf}]")
    write_task(project, "task_mail", "category: gws")
    project.write("qwen/assets/task_00001_cellar/shut.sh", "mkdir -m 700 cellar").chmod(0o755)
    parts = {"folder": "qwen/tasks", "prompt": "Shut the <cellar>.", "grader": CELLAR_GRADER}
    write_qwen_task(project, "task_00001_cellar", CELLAR, **parts)
    models = {
        "cellar": plays(shell("./shut.sh"), answer("Shut.")),
        "label": plays(use("write", path="label.txt", content="Plum jam"), answer("Labelled.")),
        "jam": plays(shell("cp in/fruit.txt jam.txt"), answer("Boiled.")),
        "look": plays(shell(LOOK), answer("Looked.")),
    }
    with Provider() as provider:
        provider.add(MODEL, by_prompt(models))
        provider.add(JUDGE, lambda _: answer('{"scores": {"taste": 0.9}, "total": 0.9}'))
        provider.add(QWENS_JUDGE, lambda _: answer('{"total": 1}'))
        options = [
            *provider.options,
            f"--model={MODEL}",
            "--agent=cook",
            "--openclaw-sandbox=local",
        ]
        first = project.pytest("tasks", "qwen", *options, "--openclaw-isolation=reuse")
        yield {
            "output": first.output,
            "records": {one["case"]["id"].rpartition("_")[2]: one for one in first.records},
            "provider": provider,
            "regraded": project.command("regrade", "--openclaw-pass-mark=0.9"),
        }


def test_a_hybrid_task_over_two_conversations(ran):
    record = ran["records"]["jam"]
    assert (record["outcome"], record["grade"]["score"]) == ("passed", 0.81)
    assert record["case"]["suite"] == "PinchBench (later rules)"
    assert "Remember plums" not in user_text(ran["provider"].requests_about("label")[0])
    assert "ended_at" in (record["folder"] / "probes.json").read_text()


def test_upstreams_judge_is_asked_once_and_a_regrade_keeps_its_verdict(ran):
    [asked] = ran["provider"].requests_for(JUDGE)
    assert "| label.txt\n| Plum jam" in user_text(asked)
    again = ran["regraded"].record("jam")
    assert (again["outcome"], again["grade"]["score"]) == ("failed", 0.81)


def test_the_agent_has_its_skills_and_the_keys_it_names_but_no_persona(ran):
    prompt = json.dumps(ran["provider"].requests_about("look")[-1]["messages"])
    assert "the setting point" in prompt
    assert "quinces" not in prompt
    assert f"keys: {SEARCH_KEY}///" in prompt
    assert SEARCH_KEY not in (ran["records"]["look"]["folder"] / "trajectory.json").read_text()


def test_a_qwenclawbench_task_loses_the_judges_share_also_in_a_regrade(ran):
    for record in (ran["records"]["cellar"], ran["regraded"].record("cellar")):
        grade = record["grade"]
        assert (record["case"]["suite"], grade["score"]) == ("QwenClawBench", 0.35)
        assert (grade["figures"]["automated"], grade["figures"]["judge"]) == (0.7, 1)
    [asked] = ran["provider"].requests_for(QWENS_JUDGE)
    assert (asked["temperature"], asked["max_tokens"]) == (0, 20480)
    assert "./shut.sh" in user_text(asked)
    assert "Shut." not in user_text(asked)


def test_each_fault_is_put_where_it_belongs(ran):
    outcomes = {name: record["outcome"] for name, record in ran["records"].items()}
    assert outcomes == {
        "jam": "passed",
        "look": "failed",
        "gone": "error",
        "mail": "skipped",
        "cellar": "failed",
    }
    assert "the asset assets/gone.pdf is missing" in ran["output"]
    assert "'many' at task_look.md:18" in ran["output"]
