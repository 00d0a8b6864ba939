"""The rules of an upgrade's verdict, and the command's refusals. tests/real has whole checks."""

import json
from dataclasses import replace

import pytest

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.core.grade import CheckResult, Finding, Grade
from pytest_openclaw.core.trajectory import ModelCall, ToolCall, Trajectory
from pytest_openclaw.core.workspace import Entry
from pytest_openclaw.extensions.importing.installation import Installation
from pytest_openclaw.extensions.importing.survey import Survey
from pytest_openclaw.extensions.importing.upgrade import Played, UpgradeReport
from pytest_openclaw.openclaw.loading import NOT_FOUND, Loaded
from pytest_openclaw.run.other_version import WORKED, in_common_terms
from pytest_openclaw.run.recorded_model import Diverged
from support.records import record

OLD, NEW = "2026.6.11", "2026.9.6"
SAFE, BROKEN, LIVE = "safe", "broken", "needs a live run"
PANTRY = Loaded(kind="plugin", name="pantry", tools=["jars"], hooks=["before_agent_start"])
JAM = Loaded(kind="skill", name="jam")
BEFORE = Survey(
    OLD,
    parts=[PANTRY, JAM],
    tools={"jars": [], "cron": ["action"], "image": ["path"], "memory_get": ["path"]},
    sections={"Safety": "a", "Heartbeats": "b"},
)


def played(result, case="fruit", **results):
    calls = [ToolCall(name=name, result=text) for name, text in results.items()]
    trajectory = Trajectory(calls=[ModelCall(turn=1, tool_calls=calls)])
    return Played(record("reference", case, result), trajectory)


def failing(check):
    finding = Finding(holds=False, expected="ripe", found="green")
    return Grade(score=0, passed=False, checks=[CheckResult(name=check, findings=[finding])])


def checked(before=BEFORE, new=(), old=(), workspace=None, **changes):
    report = UpgradeReport(OLD, NEW)
    report.add_surveys(before, replace(before, version=NEW, **changes), workspace or {})
    report.add_trials([played(1, "other"), *new], old)
    return report.verdict, "\n".join(report.lines())


def with_problem(part, problem="it crashed", **changes):
    return part.model_copy(update={"problems": [problem], **changes})


FAULTY = replace(BEFORE, parts=[with_problem(PANTRY)])


def test_changes_to_tools_and_prompt_are_listed_and_decide_nothing():
    verdict, text = checked(
        tools={"jars": None, "automations": None, "memory_get": None, "ls": []},
        deferred={"jars", "automations", "memory_get"},
        sections={"Safety": "c", "Runtime Context": "d"},
        workspace={"AGENTS.md": Entry("file", b"Use cron. Never send an image.")},
    )
    assert verdict == SAFE
    for line in (
        *("Gone: image", "New: ls", "Renamed: cron to automations"),
        *("Moved behind tool_call: jars, memory_get", "Gone: Heartbeats", "Changed: Safety"),
    ):
        assert f"  {line}\n" in text


def test_with_nothing_to_play_it_is_never_safe():
    report = UpgradeReport(OLD, NEW)
    report.add_surveys(BEFORE, BEFORE, {})
    assert report.verdict == LIVE
    assert "No reference or recording passed" in list(report.lines())[-1]


@pytest.mark.parametrize(
    ("changes", "verdict", "reason"),
    [
        ({"failure": "It exited."}, BROKEN, f"does not start on {NEW}. It exited."),
        ({"parts": [with_problem(PANTRY), JAM]}, BROKEN, f"fails on {NEW}: it crashed"),
        ({"parts": [PANTRY]}, BROKEN, "OpenClaw does not find it"),
        ({"parts": [PANTRY.model_copy(update={"hooks": []}), JAM]}, BROKEN, "lost before_agent"),
        ({"parts": [JAM], "uninstalled": {"npm:p": "no build"}}, BROKEN, "no build"),
        ({"parts": [with_problem(PANTRY, NOT_FOUND), JAM]}, LIVE, "has to be installed"),
        ({"tools": {}}, BROKEN, "The model is not offered jars"),
        (
            {"tools": {"jars": []}, "workspace": {"skills/a/SKILL.md": Entry("file", b"`image`")}},
            LIVE,
            "The tool image is gone, and skills/a/SKILL.md names it",
        ),
        ({"before": FAULTY}, LIVE, "neither version"),
        ({"before": FAULTY, "parts": [with_problem(PANTRY, "no", tools=[])]}, BROKEN, ": no"),
        ({"before": replace(BEFORE, parts=[with_problem(JAM, "it lacks bins gh.")])}, SAFE, ""),
    ],
)
def test_what_loads(changes, verdict, reason):
    found, text = checked(**changes)
    assert found == verdict
    assert reason in text.partition(f"{NEW}: {verdict}")[2]


@pytest.mark.parametrize(
    ("new", "old", "verdict"),
    [
        (played(failing("a")), played(1), BROKEN),
        (played(Diverged("The result", WORKED, "no such file").grade), played(1), BROKEN),
        (played(Diverged("The result", "Wrote it", "Saved it").grade), played(1), LIVE),
        (played(failing("a"), image="Tool image not found"), played(1), LIVE),
        (played("error"), played(1), LIVE),
        (played(failing("a")), played(failing("a")), SAFE),
        (played(failing("a")), played(failing("b")), LIVE),
        (played(failing("a")), played("skipped"), LIVE),
        (played("skipped"), played("skipped"), LIVE),
        (played("skipped", "other"), played("skipped", "other"), SAFE),
    ],
)
def test_what_is_played(new, old, verdict):
    assert checked(new=[new], old=[old])[0] == verdict


def test_a_setting_that_is_dropped_needs_a_live_run_and_one_that_moves_does_not():
    report, before = UpgradeReport(OLD, NEW, passed=1), {"exec": {"timeoutSec": 77, "ask": True}}
    report.add_migration(before, {"exec": {"timeoutSeconds": 77, "ask": True}}, [])
    assert report.verdict == SAFE
    report.add_migration(before, {"exec": {"timeoutSeconds": 77}}, [])
    assert (report.verdict, report.doubts) == (LIVE, ["The migration drops exec.ask."])


def test_a_switch_that_is_dropped_is_not_taken_for_one_that_is_new_elsewhere():
    report = UpgradeReport(OLD, NEW, passed=1)
    before = {"exec": {"ask": True}, "web": {"cache": True}}
    report.add_migration(before, {"cron": {"enabled": True}, "fetch": {"cache": True}}, [])
    assert report.doubts == ["The migration drops exec.ask."]


@pytest.mark.parametrize(
    ("config", "jobs", "doubt"),
    [
        ({"channels": {"telegram": {}, "slack": {"enabled": False}}}, [], None),
        ({"channels": {"whatsapp": {}}}, [], "The channel whatsapp is not in the copy"),
        ({"mcp": {"servers": {"nas": {"command": "ssh"}}}}, [], "The MCP server nas is not in"),
        ({}, [{"name": "backup"}], "The copy lacks 1 job."),
    ],
)
def test_what_the_copy_lacks_is_not_called_safe(project, config, jobs, doubt):
    project.write("home/cron/jobs.json", json.dumps(jobs))
    report = UpgradeReport(OLD, NEW, passed=1)
    report.add_left_out(Installation(project.path / "home", config, frozenset()), Agent())
    assert report.verdict == (LIVE if doubt else SAFE)
    assert not doubt or doubt in report.doubts[0]


def wrapped(**result):
    content = [{"type": "text", "text": json.dumps(result)}]
    return json.dumps({"tool": {"name": "memory_get"}, "result": {"content": content}})


@pytest.mark.parametrize(
    ("tool", "newer", "is_same"),
    [
        ("memory_get", wrapped(status="ok", text="figs"), True),
        ("memory_get", wrapped(status="ok", text="plums"), False),
        ("memory_get", wrapped(status="ok"), False),
        ("memory_get", wrapped(text="figs", truncated=True), False),
        ("read", '{"status": "ok", "text": "figs"}', False),
    ],
)
def test_only_a_wrapper_or_a_new_field_is_passed_over(tool, newer, is_same):
    before, after = in_common_terms(tool, '{"text": "figs"}', newer)
    assert (before == after) == is_same


@pytest.mark.parametrize(
    ("config", "args", "message"),
    [
        ("{}", ["home"], "does not say which version of OpenClaw wrote it"),
        ("{", ["home"], "home/openclaw.json:1: not valid JSON5"),
        ("{}", ["nowhere"], "nowhere: there is no such folder"),
        ("{}", ["home", f"--from={NEW}"], f"so {NEW} is no upgrade"),
        ("{}", ["home", "--from=6.11"], "--from: give an exact version"),
        ("{}", ["home", "--cases=lost"], "lost: there is no such file or folder"),
        ("{}", ["home", "--openclaw-out=home/out"], "inside the installation, which is only read"),
        ("{}", ["agents/cook", f"--from={OLD}"], "upgrade-check runs only in Docker"),
    ],
)
def test_what_cannot_be_checked_is_an_error(project, config, args, message):
    project.write("home/openclaw.json", config)
    project.write("home/workspace/SOUL.md", "Be kind.")
    project.write("agents/cook/agent.yaml")
    run = project.command("upgrade-check", *args, f"--to={NEW}")
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert message in run.output
