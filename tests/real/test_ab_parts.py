"""The example's script, hook and job on real OpenClaw. The tests share their gateways."""

import shutil

import pytest

from support.experiments import warm_gateways

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def make_lab():
    with warm_gateways() as make:
        yield make


@pytest.fixture
def lab(make_lab, tmp_path):
    return make_lab(tmp_path)


def scores(result):
    found = {}
    for record in result.records:
        score = record["grade"] and round(record["grade"]["score"], 2)
        found.setdefault(record["contestant"]["arm"], []).append(score)
    return found


def test_two_versions_of_a_script_need_no_model(lab):
    shutil.copytree(lab.skill, lab.path / "old")
    arguments = (lab.skill, "--openclaw-ab=script-test", "--openclaw-against=old")
    same = lab.run(*arguments)
    assert (same.code, scores(same)) == (0, {"new_script": [1, 1], "old_script": [1, 1]})
    assert {record["attempts"][0]["usage"]["calls"] for record in same.records} == {0}

    script = lab.skill / "scripts/totals.py"
    script.write_text(script.read_text() + 'open("runs.log", "a").write("ran")\n')
    broken = lab.run(*arguments)
    assert broken.code == 1
    assert "it changed runs.log" in broken.output


def test_the_agent_with_and_without_the_script(lab):
    result = lab.run(lab.skill, "--openclaw-ab=script-test", "--trials=1")
    assert (result.code, scores(result)) == (0, {"with_script": [1], "without_script": [0]})


def test_a_hook_fires_in_each_trial_of_one_gateway(lab):
    result = lab.run(lab.skill, "--openclaw-ab=hook-dryrun", "--trials=5")
    assert (result.code, scores(result)) == (0, {"with_hook": [1] * 5, "without_hook": [0] * 5})


def test_the_stack_against_each_part_removed(lab):
    result = lab.run(lab.skill, "--openclaw-ab=integration", "--trials=1", *lab.live)
    assert scores(result) == {
        "full_stack": [1],
        "without_skill": [0],
        "without_script": [0.67],
        "without_hook": [0.67],
        "without_job": [0.67],
        "skill_alone": [0.33],
    }


def test_a_job_is_run_by_the_scheduler(lab):
    result = lab.run(lab.skill, "--openclaw-ab=cron-dryrun")
    assert (result.code, scores(result)) == (0, {"with_job": [1], "without_job": [0]})
    assert "Job nightly-totals runs at 30 22 * * * (Europe/Vienna). Next: " in result.output
