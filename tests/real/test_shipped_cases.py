"""The shipped cases on real OpenClaw and real Chromium: as a local process, and in Docker."""

import os
import shutil

import pytest

from support.leftovers import leftovers
from support.project import CHECKOUT, new_project
from support.proofs import gateway_starts

pytestmark = pytest.mark.real

CASES = {
    f"{path.parts[-3]}/{path.parts[-2]}" for path in (CHECKOUT / "cases").glob("*/*/case.yaml")
}


@pytest.fixture(scope="module", params=["local", "docker"])
def sandbox(request):
    return request.param


@pytest.fixture(scope="module")
def project(request, sandbox, tmp_path_factory):
    env = {"DOCKER_HOST": request.getfixturevalue("engine")} if sandbox == "docker" else {}
    project = new_project(tmp_path_factory.mktemp("shipped"), **env)
    shutil.copytree(CHECKOUT / "cases", project.path / "cases")
    return project


@pytest.fixture(scope="module")
def run(project):
    return project.pytest("cases/", "--model", "reference,noop", "--strict-markers")


def scores(run, contestant):
    """Without Chromium the browser case is left out, except in CI."""
    own = [record for record in run.records if record["contestant"]["label"] == contestant]
    assert {record["case"]["id"] for record in own} == CASES
    return {
        (record["outcome"], record["grade"] and record["grade"]["score"])
        for record in own
        if os.environ.get("CI") or "needs Chromium" not in str(record["reason"])
    }


def test_every_reference_passes(run):
    assert len(CASES) >= 12
    assert scores(run, "reference") == {("passed", 1)}


def test_noop_fails_every_case(run):
    assert scores(run, "noop") == {("failed", 0)}


def test_the_board_is_a_self_check_that_ranks_nobody(run):
    assert "self-check: scripted, no model was tested" in run.output
    assert [row["rank"] for row in run.board["rows"]] == [None, None]


def test_judging_is_left_out_and_the_record_says_so(run):
    judged = [record["judging"] for record in run.records if record["judging"]]
    assert [judging["left_out"] for judging in judged] == [True] * 4


def test_scripts_fall_back_to_local_and_say_so(run, sandbox):
    ran = [record["environment"] for record in run.records if record["environment"]]
    assert {where["sandbox"] for where in ran} == {sandbox}
    assert ("The scripts run as local processes instead" in run.output) == (sandbox == "local")
    if sandbox == "docker":
        images = sorted(where["image"].rpartition(":")[2] for where in ran)
        assert images == ["2026.9.6"] * 22 + ["2026.9.6-browser"] * 2


def test_scripts_share_a_warm_gateway(run, sandbox):
    # In Docker the browser case has another image.
    assert gateway_starts(run) == (1 if sandbox == "local" else 2)


def test_nothing_is_left(run, project, sandbox):
    assert leftovers(project, project.env["DOCKER_HOST"] if sandbox == "docker" else None) == []
