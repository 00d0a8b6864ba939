"""The board's tiers, and the cases that it names."""

import random

from pytest_openclaw.core.record import CaseInfo, ContestantInfo
from pytest_openclaw.reporting.tables import as_lines
from support.records import board, record


def trials(label, scores, *, tier="standard", times=1, **fields):
    cases = [CaseInfo(id=f"{tier}{number}", tags=[tier]) for number in range(len(scores))]
    return [
        record(label, case.id, score, trial=trial, **fields).model_copy(update={"case": case})
        for case, score in zip(cases, scores, strict=True)
        for trial in range(1, times + 1)
    ]


def manual(scores, **fields):
    who = ContestantInfo(label="manual", model="manual", is_live=False, agent="basic")
    return trials("manual", scores, contestant=who, **fields)


def test_the_tiers_are_shown_apart_and_a_saturated_one_is_named():
    made = board(
        *trials("a", [1] * 12),
        *trials("b", [1] * 11 + [0]),
        *trials("c", [0] * 12),
        *trials("a", [1] * 9 + [0] * 3, tier="frontier"),
        *trials("b", [0] * 12, tier="frontier"),
        *trials("c", [0] * 12, tier="frontier"),
    )
    standard, frontier = made.tiers
    assert (standard.separation, standard.at_ceiling) == ("saturated", ["a", "b"])
    assert frontier.separation == "separates"
    assert [(one.score, one.rank_range) for one in frontier.rows] == [
        *((0.75, (1, 1)), (0, (2, 3)), (0, (2, 3)))
    ]
    assert [row.score for row in made.rows] == [0.875, 0.458333333, 0]
    text = "\n".join(as_lines(made))
    assert "Frontier tier, 12 cases: a 0.75 (0.43 to 0.95); b 0.00 (0.00 to 0.26);" in text
    assert "The standard tier no longer separates a, b: each scores 0.9 or more." in text


def test_a_tier_that_all_fail_or_that_is_small():
    def separation(count, score):
        own = [trials(label, [score] * count, tier="frontier") for label in "ab"]
        return board(*own[0], *own[1]).tiers[0].separation

    assert [separation(10, 0), separation(10, 0.5)] == ["too hard", "inconclusive"]
    assert separation(9, 1) is None


def test_scripts_and_the_seat_say_nothing_of_tiers_or_cases():
    others = [*trials("reference", [1] * 12, times=5), *manual([1] * 12, times=5)]
    made = board(*trials("a", [1] * 12, times=5), *others)
    assert made.tiers[0].separation is None
    assert [one.rank for one in made.tiers[0].rows] == [1, None, None]
    assert made.findings.all_pass == []
    failing = board(*trials("a", [0], times=3), *trials("b", [0], times=3), *manual([1]))
    assert failing.findings.all_fail == ["standard0"]


def test_cases_that_all_pass_or_all_fail_need_enough_trials():
    def findings(times):
        a, b = trials("a", [1, 0, 1], times=times), trials("b", [1, 0.5, 0], times=times)
        return board(*a, *b).findings

    assert (findings(3).all_pass, findings(3).all_fail) == (["standard0"], ["standard1"])
    assert (findings(2).all_pass, findings(2).all_fail) == ([], [])


def test_a_case_that_stronger_models_fail_more():
    def found(others, times):
        strong = [trials(label, [0] + [1] * others, times=times) for label in "ab"]
        weak = [trials(label, [1] + [0] * others, times=times) for label in "cd"]
        return board(*(one for own in (*strong, *weak) for one in own))

    assert found(10, 3).findings.stronger_fail_more == ["standard0"]
    assert "The stronger models fail more often in 1 case: standard0." in found(10, 3).notes
    assert found(10, 1).findings.stronger_fail_more == []  # Too few trials of it.
    assert found(3, 3).findings.stronger_fail_more == []  # Too few cases to say who is stronger.


def test_chance_alone_seldom_names_a_case():
    rng, named = random.Random(0), 0
    for _ in range(20):
        records = [
            record(label, f"case{case}", int(rng.random() < (0.5 if case < 8 else skill)), trial=n)
            for label, skill in zip("abcd", (0.95, 0.9, 0.1, 0.05), strict=True)
            for case in range(16)
            for n in range(3)
        ]
        named += bool(board(*records).findings.stronger_fail_more)
    assert named <= 2
