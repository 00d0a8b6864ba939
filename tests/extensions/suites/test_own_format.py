"""A format written outside the package has all that the built-in ones have."""

import json

import pytest

from pytest_openclaw import Evidence, Subject, Trajectory
from support import bfcl, clawprobench, pinchbench
from support.collecting import Collecting
from support.manual import examples

[FORMAT] = examples("../CONTRIBUTING.md#add-a-scoring-rule", "python")
SETTINGS = """
from pytest_openclaw import Agent

def pytest_openclaw_load_agent(path):
    return Agent(name="theirs") if path.read_text() == "theirs" else None

def pytest_openclaw_load_contestants(path):
    return [{"model": name} for name in path.read_text().split()]

def pytest_openclaw_option_defaults(options):
    return {"max_calls": "7", "timeout": "8"} if options.profile == "core" else None
"""
MOONS = {"id": "moons", "question": "Name the moons of Mars.", "names": ["Phobos", "Deimos"]}


@pytest.fixture
def project(pytester):
    project = Collecting(pytester)
    project.write("conftest.py", FORMAT + SETTINGS)
    project.write("mars.names.json", json.dumps([MOONS]))
    return project


@pytest.mark.parametrize(
    ("reply", "score", "passed"),
    [("Phobos, Deimos", 1, True), ("Phobos", 0.5, True), ("", 0, False)],
)
def test_its_rule_scores(project, reply, score, passed):
    first, _ = project.collect().plan
    trajectory = Trajectory(turns=[{"prompt": MOONS["question"], "reply": reply}])
    evidence, rule = Evidence(trajectory, {}, {}), first.case.rule
    grade = rule.score(rule.examine(Subject(evidence, project.path, None)), None, evidence)
    assert (grade.score, grade.passed) == (score, passed)


def test_a_run_knows_the_suites_cases_that_it_was_not_pointed_at(project):
    project.write("more.names.json", json.dumps([{**MOONS, "id": "again"}]))
    [planned] = project.collect("mars.names.json", "--trials=1").plan
    assert planned.case.suite.profile == {"names/moons", "names/again"}


def test_it_supplies_contestants_and_defaults_that_options_override(project):
    project.write("models.txt", "noop reference")
    args = ["--openclaw-contestants=models.txt", "--openclaw-profile=core", "--openclaw-timeout=9"]
    options = project.collect(*args).options
    assert [who.model for who in options.contestants] == ["noop", "reference"]
    assert (options.settings.max_calls, options.settings.timeout) == (7, 9)
    project.write("models.txt", "noop noop")
    assert "two contestants are labelled 'noop'" in project.collect(*args).output


def test_it_reads_its_own_agents(project):
    project.write("agents/mine/agent.yaml", "theirs")
    project.write("agents/plain/agent.yaml", "description: Ours.")
    found = project.collect()
    assert [found.agent(name).name for name in ("mine", "plain")] == ["theirs", "plain"]


def test_a_built_in_format_is_a_plugin_that_can_be_turned_off(project):
    project.write("task_a.md", "---\nid: task_a\ngrading_type: none\n---\n## Prompt\nGo.")
    assert "ERROR task_a.md" in project.collect().output
    assert project.collect("-p", "no:openclaw-pinchbench").code == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_built_in_format_is_found_behind_a_byte_order_mark(project, encoding):
    task = pinchbench.write_task(project, front="grading_type: automated", file="jam")
    scenario = clawprobench.write_scenario(project).rename(project.path / "plums.yaml")
    files = [bfcl.write_rows(project, bfcl.row("irrelevance_0")), task, scenario]
    for file in files:
        file.write_text(f"\ufeff{file.read_text()}", encoding, newline="\r\n")
    found = project.collect(*files).cases
    assert set(found) == {"bfcl/irrelevance_0", "pinchbench/task_jam", "clawprobench/plums"}
