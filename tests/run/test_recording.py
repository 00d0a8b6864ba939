from dataclasses import replace
from types import SimpleNamespace

import pytest

from pytest_openclaw.core.grade import Grade
from pytest_openclaw.core.workspace import FOLDER, Entry
from pytest_openclaw.run.recording import Recording, inputs_of
from pytest_openclaw.run.replay import Replay
from support.evidence import evidence

SEED = {
    "AGENTS.md": Entry("link", note="notes.md"),
    "notes.md": Entry("file", b"Be kind."),
    "skills": FOLDER,
    "skills/jam": Entry("link", note="../jam"),
    "jam": FOLDER,
    "jam/SKILL.md": Entry("file", b"Boil it."),
    "jam/run.sh": Entry("file", b"echo 1"),
}


@pytest.mark.parametrize(
    ("edited", "stale"),
    [("notes.md", {"AGENTS.md"}), ("jam/SKILL.md", {"skills/jam/SKILL.md"}), ("jam/run.sh", set())],
)
def test_what_is_in_the_prompt_makes_a_recording_stale_even_through_a_link(edited, stale):
    before, after = inputs_of(SEED, {}), inputs_of({**SEED, edited: Entry("file", b"New.")}, {})
    assert {name for name in before if before[name] != after[name]} == stale


@pytest.mark.parametrize(("recorded", "used"), [(100.0, 100.0), (None, 900.0)])
def test_a_replay_is_graded_at_the_recorded_time_if_there_is_one(recorded, used):
    replay = SimpleNamespace(_recording=Recording.model_construct(ended_at=recorded))
    left = replace(evidence(), probes={"ended_at": 900.0, "other": 1})
    assert Replay.at_the_recorded_time(replay, left).probes == {"ended_at": used, "other": 1}


@pytest.mark.parametrize(("recorded", "has_fallen"), [(1, True), (0.5, False), (None, False)])
def test_a_replay_that_scores_less_than_was_recorded_has_diverged(recorded, has_fallen):
    replay = SimpleNamespace(_recording=Recording.model_construct(score=recorded))
    grade = Replay.held_to_its_score(replay, Grade(score=0.5, passed=True))
    names = ["The score differs from the recording"] * has_fallen
    assert (grade.passed, [check.name for check in grade.checks]) == (not has_fallen, names)
