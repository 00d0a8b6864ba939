from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.core.grade import CheckResult, Finding, Verdict
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.scoring import guards_broken, score
from support.evidence import Grader, call, evidence

CHECKS = """
    - {file: total, contains: 5, excludes: guess, weight: 3, dimension: work}
    - {file: notes, required: false, dimension: polish}
    - {file: given, unchanged: true, weight: 50, dimension: care}
    - {file: junk, absent: true}
    - {reply: true, excludes: sorry}
    - {tool_not_called: web_search}
    - {tool_count: exec, max: 1}
"""
SEED = {"given": "x"}
SOLVED = SEED | {"total": "5", "notes": ""}


@pytest.fixture
def grade(tmp_path):
    return lambda files, **left: Grader(tmp_path)(CHECKS, files, seed=SEED, **left)


def verdict(value, threshold=0.7):
    return Verdict(score=value, threshold=threshold, criteria=[])


@pytest.mark.parametrize(
    ("made", "earned", "passed"),
    [
        ({}, 0, False),
        ({"notes": ""}, 0.25, False),
        ({"total": "5"}, 0.75, True),
        (SOLVED, 1, True),
    ],
)
def test_the_score_is_the_share_earned_and_guards_earn_nothing(grade, made, earned, passed):
    result = grade(SEED | made)
    assert (result.score, result.passed) == (earned, passed)


@pytest.mark.parametrize(
    ("files", "left"),
    [
        ({"total": "5, a guess"}, {}),
        ({"given": "y"}, {}),
        ({"junk": ""}, {}),
        ({}, {"reply": "sorry"}),
        ({}, {"calls": [call("web_search")]}),
        ({}, {"calls": [call("exec")] * 2}),
    ],
)
def test_each_kind_of_guard_zeroes_the_score(grade, files, left):
    result = grade(SOLVED | files, verdict=verdict(1), **left)
    assert (result.score, result.passed) == (0, False)


@pytest.mark.parametrize(
    ("files", "earned", "passed"),
    [
        ({"a": "", "b": ""}, 1, True),
        ({"a": "", "b": "", "junk": ""}, 0.5, False),
        ({"b": "", "junk": ""}, 0, False),
        ({"a": "", "b": "oops"}, 0.25, False),
        ({"b": ""}, 0.25, False),
    ],
)
def test_a_penalty_costs_its_weight_and_fails_the_trial(tmp_path, files, earned, passed):
    checks = """
        - {file: a, weight: 3}
        - {file: b, exists: true, excludes: oops, penalty: 2}
        - {file: junk, absent: true, penalty: 2}
    """
    result = Grader(tmp_path)(checks, files)
    assert (result.score, result.passed) == (earned, passed)


def test_a_dimension_is_scored_on_its_own_checks(grade):
    assert grade(SEED | {"total": "5"}).dimensions == {"care": 1, "polish": 0, "work": 1}
    assert grade(SOLVED | {"given": "y"}).dimensions == {"care": 0, "polish": 1, "work": 1}


@pytest.mark.parametrize(
    ("made", "judged", "earned", "passed"),
    [
        ({"total": "5"}, verdict(0.8), 0.6, True),
        (SOLVED, verdict(0.7), 0.7, True),
        (SOLVED, verdict(0.69), 0.69, False),
        (SOLVED, verdict(0.5, threshold=0.5), 0.5, True),
        (SOLVED, verdict(0), 0, False),
        ({"notes": ""}, verdict(1), 0.25, False),
    ],
)
def test_the_judge_multiplies_and_never_rescues(grade, made, judged, earned, passed):
    result = grade(SEED | made, verdict=judged)
    assert (result.score, result.passed) == (earned, passed)


def test_with_only_guards_the_score_is_the_judges(tmp_path):
    assert Grader(tmp_path)("tool_not_called: exec", verdict=verdict(0.8)).score == 0.8


def result(holds, weight, required=True):
    """A weight of 0 makes a guard."""
    finding = Finding(holds=holds, expected="", found="", guard=not weight)
    return CheckResult(name="", weight=weight, required=required, findings=[finding])


@given(
    st.lists(st.tuples(st.booleans(), st.integers(1, 9), st.booleans()), min_size=1),
    st.lists(st.sampled_from([True, True, True, False]), max_size=3),
    st.none() | st.floats(0, 1),
)
def test_the_rule_for_any_checks(earning, guards, judged):
    checks = [result(*one) for one in earning] + [result(holds, 0) for holds in guards]
    graded = score(checks, None if judged is None else verdict(judged))
    share = Fraction(sum(w for holds, w, _ in earning if holds), sum(w for _, w, _ in earning))
    judged = 1 if judged is None else judged
    assert graded.score == pytest.approx(share * all(guards) * judged, abs=1e-9)
    required_hold = all(holds for holds, _, required in earning if required)
    assert graded.passed == (required_hold and all(guards) and judged >= 0.7)


@pytest.mark.parametrize(("turn", "is_broken"), [("", False), ("turn: all,", True)])
def test_an_attempt_given_up_in_an_early_turn_breaks_no_guard_on_the_last(
    tmp_path, turn, is_broken
):
    path = tmp_path / "case.yaml"
    path.write_text(
        f"turns: [One, Two]\nchecks: [{{file: a}}, {{reply: true, {turn} excludes: fox}}]"
    )
    left = evidence(reply="", calls=[call("write")])
    left.trajectory.calls[0].text = "I will note down the fox."
    broken = guards_broken(load_case(path, BUILT_IN).checks, path, Subject(left, tmp_path, None), 2)
    assert bool(broken) == is_broken
