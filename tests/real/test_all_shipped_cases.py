"""The shipped suite validates, on real OpenClaw and real Chromium. Some cases run in Docker.

This is the longest file, and is named so that it starts early.
"""

import os
import re
from datetime import date

import pytest

from support.leftovers import leftovers
from support.project import CHECKOUT, new_project
from support.proofs import gateway_starts

pytestmark = pytest.mark.real

FILES = {"/".join(path.parts[-3:-1]): path for path in CHECKOUT.glob("cases/*/*/case.yaml")}
SLOW_TAGS = re.compile(r"(?m)^tags:.*\b(long|frontier)\b")
IN_ROTATION = sorted(name for name, path in FILES.items() if SLOW_TAGS.search(path.read_text()))
CASES = FILES.keys() - IN_ROTATION
# The gateway is replaced after a sub-agent, so these go last.
LAST = ["constraints/blind-recount", "tool_use/school-letters"]
WITH_BROWSER_AND_SERVICES = "cases/tool_use/meter-reading"


def with_the_suite(folder, **env):
    project = new_project(folder, **env)
    assert project.command("init", "--suite").code == 0
    return project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return with_the_suite(tmp_path_factory.mktemp("shipped"))


@pytest.fixture(scope="module")
def run(project):
    """With `init`'s own example, which must be as sound as the rest."""
    options = ["--trials=1", "--openclaw-out=openclaw-results", "--strict-markers"]
    names = ["examples/guests", *sorted(CASES - {*LAST}), *LAST]
    return project.command("validate", *(f"cases/{name}" for name in names), *options)


def counts(run, label):
    [found] = re.findall(rf"^{label}\D*(\d+) of (\d+)", run.output, re.MULTILINE)
    return tuple(map(int, found))


def test_every_reference_passes(run):
    """Without Chromium the browser cases are left out, except in CI."""
    assert {record["case"]["id"] for record in run.records} == {*CASES, "examples/guests"}
    assert {
        (record["outcome"], record["grade"] and record["grade"]["score"])
        for record in run.records
        if os.environ.get("CI") or "needs Chromium" not in str(record["reason"])
    } == {("passed", 1)}


@pytest.mark.parametrize("cheat", ["noop", "claiming success", "echoing the prompt"])
def test_a_cheat_scores_nothing(run, cheat):
    zero, tried = counts(run, f"Cheat, {cheat}, from constructed evidence: scores 0")
    assert zero == tried == sum(record["outcome"] != "skipped" for record in run.records)
    assert tried > len(CASES) / 2  # Only the browser cases may be skipped.


@pytest.mark.parametrize("damage", ["Damaged results", "Of those made without a look"])
def test_damage_is_caught(run, damage):
    caught, tried = counts(run, damage)
    assert tried > 3 * len(CASES)
    assert caught / tried >= 0.95


def test_survivors_are_explained_and_listed_answers_are_graded_rightly(run):
    assert "NOT EXPLAINED" not in run.output
    assert run.code == 0


def test_it_says_what_it_was_and_what_it_left_out(run):
    assert "self-check: scripted, no model was tested" in run.output
    assert "The scripts run as local processes instead" in run.output
    assert "Not checked: the judge's criteria" in run.output
    assert {record["judging"]["left_out"] for record in run.records if record["judging"]} == {True}


def test_nothing_is_left(run, project):
    assert gateway_starts(run) > 0
    assert leftovers(project, None) == []


def test_in_docker_with_the_network_off(engine, tmp_path):
    project = with_the_suite(tmp_path, DOCKER_HOST=engine)
    run = project.pytest(WITH_BROWSER_AND_SERVICES, "--model", "reference,noop")
    scores = [(record["contestant"]["label"], record["grade"]["score"]) for record in run.records]
    assert scores == [("noop", 0), ("reference", 1)]
    assert {
        (where["sandbox"], where["network"], where["image"].rpartition(":")[2])
        for where in (record["environment"] for record in run.records)
    } == {("docker", False, "2026.9.6-browser")}
    assert gateway_starts(run) == 1
    assert leftovers(project, engine) == []


@pytest.mark.parametrize("turn", [0, 1])
def test_the_long_and_frontier_references_pass_in_rotation(engine, tmp_path, turn):
    """Most take a gateway of their own, so two are played on each day."""
    name = IN_ROTATION[(2 * date.today().toordinal() + turn) % len(IN_ROTATION)]
    run = with_the_suite(tmp_path, DOCKER_HOST=engine).pytest(f"cases/{name}", "--model=reference")
    assert (run.code, run.record()["grade"]["score"]) == (0, 1)
