"""A reused sandbox is as good as a fresh one. benchmarks/reuse.py holds the long proofs."""

import pytest

from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.docker import official_image
from support import proofs
from support.project import new_project

pytestmark = pytest.mark.real

SKILLS = [None, "pear", None, "pear"]


@pytest.fixture(scope="module")
def run(engine, tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("reuse"), DOCKER_HOST=engine)
    proofs.write_marker_cases(project, "a")
    proofs.write_skill_cases(project, "b", SKILLS)
    proofs.write_lasting_cases(project, "c")
    return project.pytest(f"--openclaw-image={official_image(PINNED_VERSION, browser=True)}")


def test_the_next_trial_in_the_same_sandbox_finds_no_marker(run):
    assert proofs.places_with_marker(run, "a-1-plant") == {*proofs.LOOKS, "browser"}
    assert proofs.places_with_marker(run, "a-2-look") == set()
    assert "[gateway] ready" not in proofs.log_of(run, "a-2-look")


def test_each_trial_is_offered_its_own_skills(run):
    assert proofs.skills_offered(run, "b", len(SKILLS)) == SKILLS


def test_a_sandbox_that_cannot_be_shown_clean_is_replaced(run):
    assert proofs.lasting_markers(run, "c-1-plant") == [True, True]
    assert proofs.lasting_markers(run, "c-2-look") == [False, False]
    assert "The last sandbox was replaced: " in proofs.log_of(run, "c-2-look")


def test_a_gateway_is_kept_for_each_set_of_skills(run):
    assert (run.code, proofs.gateway_starts(run)) == (0, 3)
