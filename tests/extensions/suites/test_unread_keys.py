"""A key in another project's format has its effect, or is named."""

import re

import pytest

from support import bfcl
from support.clawprobench import write_checked, write_scenario
from support.collecting import Collecting
from support.pae import REPLIED, Checkout
from support.pinchbench import write_task


@pytest.fixture
def project(pytester):
    return Collecting(pytester)


def named(project, *args):
    collected = project.collect(*args)
    assert collected.code == 0
    return set(re.findall(r"Warning: \w+: (.*) has no effect\.", collected.output))


def test_pinchbench(project):
    front = """
        grading_type: hybrid
        multi_session: true
        grading_weights: {automated: 0.7, judge: 0.3}
        pass_score: 0.9
        sessions: [{id: one, message: Boil it., expect: jam}]
    """
    write_task(project, front=front)
    assert named(project, "tasks") == {"grading_weights.judge", "pass_score", "sessions.expect"}
    front = "grading_weights: {automated: 1}"
    write_task(project, front=front, rubric="Sweet.\n\n## Expected behaviour\n\nIt sets.")
    project.write("tasks/manifest.yaml", "tasks: [task_jam]\nweights: {task_jam: 2}")
    assert named(project, "tasks") == {
        *("grading_weights", "weights in manifest.yaml", "`## Expected behaviour`"),
        "`## LLM Judge Rubric` in a task whose grading_type is automated",
    }


def test_clawprobench(project):
    checks = [
        {"type": "tool_not_called", "tool": "exec", "max_calls": 2, "severity": "critical"},
        {"type": "tool_called", "tool": "read", "max_calls": 2, "description": "It looks."},
        {"type": "response_contains", "pattern": "plum", "patterns": ["pear"]},
    ]
    scoring = {"checks": checks, "bonus": 1}
    write_scenario(project, checks=None, scoring=scoring, time_limit=9, objective="Count.")
    assert named(project, "scenarios") == {
        *("checks.max_calls", "checks.severity", "checks.patterns", "scoring", "time_limit")
    }
    write_checked(project, "def grade(workspace, trace): ...")
    assert named(project, "scenarios") == {"checks"}


def test_bfcl(project):
    question, answer = bfcl.row("simple_1", [bfcl.HEAT])
    bfcl.write_rows(project, (question, answer))
    assert named(project, "data") == set()
    question |= {"function": [bfcl.OVEN | {"strict": True}], "tool_choice": "required"}
    bfcl.write_rows(project, (question, answer | {"ordered": True}))
    assert named(project, "data") == {"function.strict", "tool_choice", "ordered in an answer"}


def test_personal_agent_eval(project):
    checkout = Checkout(project)
    case = checkout.case("birds", REPLIED)
    case.write_text(case.read_text().replace("type: openclaw", "type: openclaw\n  max_turns: 2"))
    judge = {"judge_id": "owl", "type": "llm_probe", "temperature": 1}
    checkout.evaluation_profile(judges=[judge])
    checkout.suite(models=[{"model_id": "wren", "top_p": 0.5}])
    options = ("--openclaw-evaluation-profile=strict", "--openclaw-suite=spring")
    said = project.collect("configs/cases", *options).output
    for keys in ("runner.max_turns", "judges.type, judges.temperature", "models.top_p"):
        assert f"accepted but unused: {keys}." in said
