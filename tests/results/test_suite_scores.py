"""The board of an imported suite has that suite's weights."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.core.grade import Grade
from pytest_openclaw.core.record import CaseInfo, SuiteInfo
from pytest_openclaw.reporting.tables import footnotes
from pytest_openclaw.results.estimators import final_score
from support.records import board, record

WEIGHTED = {
    "S": SuiteInfo(
        domain_weights={"tools": 0.2, "safety": 0.15, "other": 0.65},
        has_final_score=True,
        departures=["the profile full, not core"],
    )
}


def trials(name, scores, domain="tools", weight=1, suite="S", label="m"):
    case = CaseInfo(id=name, domain=domain, weight=weight, suite=suite)
    return [
        record(label, name, Grade(score=score, passed=score >= 0.6)).model_copy(
            update={"case": case}
        )
        for score in scores
    ]


def test_cases_and_domains_are_weighted():
    made = board(
        *trials("a", [0.7164, 0.1433, 1], weight=4),
        *trials("b", [0.9] * 3, weight=2),
        *trials("d", [0.3] * 3, "safety"),
        suites=WEIGHTED,
    )
    assert round(made.rows[0].score, 4) == 0.5362
    assert "m on S: overall score 0.1877, FinalScore 49.24." in footnotes(made)
    assert "S, unlike upstream's default: the profile full, not core." in made.notes


def test_the_rank_follows_the_weights():
    made = board(
        *(*trials("a", [1], weight=8), *trials("b", [0]), *trials("c", [0])),
        *trials("a", [0], weight=8, label="n"),
        *(*trials("b", [1], label="n"), *trials("c", [1], label="n")),
        suites=WEIGHTED,
    )
    assert [(row.contestant.label, row.score) for row in made.rows] == [("m", 0.8), ("n", 0.2)]


def test_no_final_score_without_three_trials_of_every_case():
    made = board(*trials("a", [1] * 3), *trials("b", [1] * 2), suites=WEIGHTED)
    assert made.rows[0].suites["S"].final_score is None


def unscored(records, outcome="error"):
    return [one.model_copy(update={"grade": None, "outcome": outcome}) for one in records]


def test_a_case_without_a_score_withholds_upstreams_figures_from_that_model_alone():
    made = board(
        *(*trials("a", [1] * 3), *trials("d", [1] * 3, "safety")),
        *(*trials("a", [1] * 3, label="n"), *unscored(trials("d", [1] * 3, "safety", label="n"))),
        suites=WEIGHTED,
    )
    figures = [row.suites["S"] for row in made.rows]
    assert [(own.overall, own.final_score) for own in figures] == [(0.35, 100), (None, None)]
    assert "n: 3 trials listed apart: scored on only 1 of 2 cases." in made.notes


def test_a_skip_does_not_change_how_cases_are_weighted():
    skipped = unscored(trials("c", [0], suite=None), "skipped")
    made = board(*trials("a", [1], weight=3), *trials("b", [0]), *skipped, suites=WEIGHTED)
    assert made.rows[0].score == 0.5


def test_mixed_suites_weigh_cases_alike_and_show_each_suite():
    records = [*trials("a", [1], weight=3), *trials("b", [0]), *trials("c", [0], suite=None)]
    made = board(*records, suites=WEIGHTED)
    assert made.rows[0].score == pytest.approx(1 / 3)
    assert "m on S: score 0.7500, overall score 0.1500." in footnotes(made)
    assert any("several suites" in note for note in made.notes)


@given(st.lists(st.sampled_from([0, 1]), min_size=3, max_size=8))
def test_more_than_three_trials_count_as_every_choice_of_three(scores):
    threes = list(combinations(scores, 3))
    rates = [sum(map(rule, threes)) / len(threes) for rule in (all, any)]
    made = board(*trials("a", scores), suites=WEIGHTED)
    expected = final_score(sum(scores) / len(scores), *rates)
    assert made.rows[0].suites["S"].final_score == pytest.approx(expected)


@pytest.mark.parametrize(("cases", "figures"), [(1, (0.2, 100)), (2, (None, None))])
def test_a_part_of_a_profile_gets_none_of_upstreams_figures(cases, figures):
    suites = {"S": WEIGHTED["S"].model_copy(update={"cases": cases})}
    own = board(*trials("a", [1] * 3), suites=suites).rows[0].suites["S"]
    assert (own.score, own.overall, own.final_score) == (1, *figures)
