"""How many trials are collected when --trials is not given."""

import json
import re
from collections import Counter

import pytest

import pytest_openclaw.plugin.experimenting  # noqa: F401 (or pytester would import it for each run)
from pytest_openclaw.core.record import Slot
from pytest_openclaw.run.recording import recording_file
from support.collecting import Collecting
from support.project import CHECKOUT, SIMPLE_CASE
from support.skills import SKILL_MD

RECORDING = next((CHECKOUT / "tests/stored/format-1/recordings").rglob("1.json"))
REPLAY = "--openclaw-replay=recordings"


@pytest.fixture
def project(pytester):
    project = Collecting(pytester)
    project.write("jam/SKILL.md", SKILL_MD)
    project.write("jam/evals/plum/case.yaml", SIMPLE_CASE)
    return project


def record(project, label, case, trials, arm=None):
    content = json.loads(RECORDING.read_text()) | {"label": label, "agent": "basic"}
    for trial in trials:
        slot = Slot(case=case, contestant=f"{label} ({arm})" if arm else label, trial=trial)
        project.write(recording_file(project.path / "recordings", slot), json.dumps(content))


def counts(project, *args):
    return Counter(re.sub(r"-trial\d+", "", name) for name in project.collect(*args).names)


@pytest.mark.parametrize(
    ("options", "trials"),
    [(["--model=a/b"], 5), (["--model=a/b", "--trials=2"], 2), (["--model=reference"], 3)],
)
def test_only_a_live_ab_test_gets_five(project, options, trials):
    assert list(counts(project, "jam", *options).values()) == [trials] * 2


def test_an_ordinary_live_run_gets_one(project):
    project.case("core/fruit")
    assert list(counts(project, "cases", "--model=a/b").values()) == [1]


@pytest.mark.parametrize("recorded", [2, 3, 6])
def test_a_replayed_ab_test_takes_its_recorded_count_in_both_arms(project, recorded):
    record(project, "m", "jam/plum", range(1, recorded + 1), "with_skill")
    record(project, "m", "jam/plum", range(1, recorded), "without_skill")
    assert list(counts(project, "jam", REPLAY).values()) == [recorded] * 2


def test_a_replay_takes_the_count_of_each_case_and_contestant(project):
    project.case("core/fig")
    project.case("core/pear")
    record(project, "m", "core/fig", range(1, 11))
    record(project, "m", "core/pear", [1, 3])
    record(project, "n", "core/fig", [1, 2])
    expected = {"fig[m]": 10, "pear[m]": 3, "fig[n]": 2, "pear[n]": 1}
    assert counts(project, "cases", REPLAY) == expected
    assert counts(project, "cases", REPLAY, "--trials=2") == dict.fromkeys(expected, 2)
