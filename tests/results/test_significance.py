"""The permutation test against enumeration and SciPy, and its verdicts on simulated scores."""

import math
import random
from fractions import Fraction
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_openclaw.results.significance import (
    Scores,
    can_decide,
    compare,
    compare_without_noise,
    fewest_trials,
    holm,
    p_value,
    smallest_p_value,
)
from support.comparisons import (
    any_fraction,
    one_broken,
    pass_or_fail,
    share_of_assertions,
    simulate,
)

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
STEADY = Scores([1] * 5, [1] * 5)
BROKEN = Scores([0] * 5, [1] * 5)


def cases_of(score, most_trials, most_cases):
    side = st.lists(score, min_size=1, max_size=most_trials)
    return st.lists(st.builds(Scores, side, side), min_size=1, max_size=most_cases)


def enumerated(cases):
    """The two-sided p-value, the one-sided, and the smallest that the one-sided can be."""

    def differences(candidate, control):
        pool = [*candidate, *control]
        for chosen in combinations(pool, len(candidate)):
            yield sum(chosen) / len(candidate) - (sum(pool) - sum(chosen)) / len(control)

    observed, *_ = every = [sum(way) for way in product(*(differences(*case) for case in cases))]
    lower, upper = sum(one <= observed for one in every), sum(one >= observed for one in every)
    counts = min(2 * min(lower, upper), len(every)), lower, every.count(min(every))
    return [pytest.approx(count / len(every)) for count in counts]


@seeded
@given(cases_of(st.fractions(Fraction(0), Fraction(1), max_denominator=19), 3, 3))
def test_it_agrees_with_listing_every_shuffle_though_stored_scores_are_rounded(cases):
    stored = [Scores(*([round(float(x), 9) for x in side] for side in case)) for case in cases]
    two_sided, one_sided, smallest = enumerated(cases)
    assert p_value(stored) == (two_sided, True)
    assert p_value(stored, one_sided=True) == (one_sided, True)
    assert smallest_p_value(stored, one_sided=True) == smallest
    assert smallest_p_value(stored) <= p_value(stored).value


def test_one_case_agrees_with_scipy():
    from scipy import stats

    case = Scores([0.9, 0.75, 1, 0.6, 0.75], [0.5, 0.75, 0.2, 0.65])
    theirs = stats.permutation_test(case, lambda a, b: a.mean() - b.mean(), n_resamples=math.inf)
    assert p_value([case]).value == pytest.approx(theirs.pvalue)
    many = Scores([1] * 130 + [0] * 70, [1] * 105 + [0] * 95)
    assert p_value([many]) == (pytest.approx(stats.fisher_exact([[130, 70], [105, 95]])[1]), True)


def test_drawn_shuffles_come_close_to_the_count(monkeypatch):
    rng = random.Random(1)
    cases = [
        Scores([rng.random() ** 0.5 for _ in range(4)], [rng.random() for _ in range(4)]),
        Scores([1, 1, 1, 0], [0, 0, 1, 0]),
    ]
    exact = p_value(cases)
    monkeypatch.setattr("pytest_openclaw.results.significance._MAX_STEPS", 20)
    drawn = p_value(cases)
    assert (exact.is_exact, drawn.is_exact) == (True, False)
    assert drawn.value == pytest.approx(exact.value, abs=0.01)
    assert p_value([Scores(one[::-1], other[::-1]) for one, other in cases[::-1]]) == drawn


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]


@seeded
@given(st.lists(cases_of(st.sampled_from([0, 0, 0.5, 1]), 6, 4), min_size=1, max_size=3))
def test_the_interval_agrees_with_the_p_value_and_swapping_the_sides_mirrors_it(comparisons):
    comparisons.append([BROKEN, *comparisons[0]])
    swapped = [[Scores(*case[::-1]) for case in cases] for cases in comparisons]
    for result, mirror in zip(compare(comparisons), compare(swapped), strict=True):
        low, high = result.interval
        assert -1 <= low <= result.difference <= high <= 1
        assert (low <= 0 <= high) == (result.p_value > 0.05)
        of_mean = "better" if low > 0 else "worse" if high < 0 else "inconclusive"
        assert result.verdict == ("worse" if result.fallen else of_mean)
        if result.p_value == mirror.p_value:
            assert mirror.interval == pytest.approx((-high, -low))


def test_a_narrow_verdict_has_an_interval_that_leaves_out_zero():
    (result,) = compare([[Scores([0.89] * 3, [0.9] * 3)] * 4])
    assert result.verdict == "worse"
    assert -0.01 < result.interval[1] < 0


def test_a_dozen_passes_on_each_side_do_not_show_that_the_sides_are_alike():
    (result,) = compare([[Scores([1] * 3, [1] * 3)] * 4])
    assert (result.verdict, result.more_trials) == ("inconclusive", None)
    assert result.interval == pytest.approx((-0.231, 0.231), abs=0.001)


def test_one_eval_of_four_falling_from_five_passes_to_none_is_worse():
    (result,) = compare([[BROKEN, STEADY, STEADY, Scores([0.5] * 5, [0.5] * 5)]])
    assert (result.verdict, result.difference) == ("worse", -0.25)
    assert result.p_value == pytest.approx(2 / math.comb(10, 5))


@pytest.mark.parametrize("rest", [[1, 1, 1, 1, 0], [1, 1, 0, 0, 0], [0.2, 0.4, 0.6, 0.8, 1]])
def test_it_is_worse_too_when_the_rest_are_steady_but_noisy(rest):
    cases = [BROKEN, *[Scores(rest, rest)] * 3]
    assert compare([cases])[0].verdict == "worse"
    assert compare([[Scores(*case[::-1]) for case in cases]])[0].verdict != "worse"


def test_a_case_that_broke_is_worse_whatever_the_others_gained():
    (result,) = compare([[BROKEN, *[Scores([1] * 5, [1, 1, 1, 0, 0])] * 19]])
    assert (result.verdict, result.fallen, result.interval[0] > 0) == ("worse", [0], True)


def test_a_case_need_not_fall_to_nothing_nor_by_much():
    noisy = [Scores([1, 0] * 5, [0, 1] * 5)] * 19
    for case in (Scores([1] + [0] * 9, [1] * 10), Scores([0.75] * 10, [1] * 10)):
        assert compare([[*noisy, case]])[0].fallen == [19]


@pytest.mark.parametrize("one_sided", [False, True])
def test_the_mean_and_the_cases_share_one_twentieth_of_all_shuffles(one_sided):
    pools = [[0] * 4 + [0.01] * 4, [0, 0.1, 0.25, 0.45, 0.7, 1]]
    ways = [
        [
            Scores([pool[i] for i in some], [x for i, x in enumerate(pool) if i not in some])
            for some in combinations(range(len(pool)), len(pool) // 2)
        ]
        for pool in pools
    ]
    results = [compare([cases], one_sided=one_sided)[0] for cases in product(*ways)]
    decided = [result for result in results if result.verdict != "inconclusive"]
    assert len(decided) / len(results) <= 0.05
    assert any(result.p_value > 0.05 for result in decided)


def test_what_is_worse_alone_may_be_chance_among_seven_comparisons():
    rival = [Scores([1, 1, 1, 0, 0], [1, 1, 0, 0, 0])]
    assert compare([[BROKEN], *[rival] * 5])[0].verdict == "worse"
    assert compare([[BROKEN], *[rival] * 6])[0].verdict == "inconclusive"
    assert compare([[BROKEN], *[[STEADY]] * 6])[0].verdict == "worse"


@pytest.mark.parametrize(
    ("rates", "score", "arms"),
    [
        *(([rate] * 4, pass_or_fail, 1) for rate in (0.1, 0.5, 0.7, 0.9)),
        ([0.1, 0.4, 0.6, 0.95], pass_or_fail, 1),
        ([0.5] * 4, pass_or_fail, 3),
        ([0.7] * 4, share_of_assertions, 1),
    ],
)
def test_identical_arms_seldom_get_a_verdict(rates, score, arms):
    assert simulate(rates, rates, runs=600, score=score, models=arms)["decided"] <= 0.05


@pytest.mark.parametrize("is_gate", [False, True])
@pytest.mark.parametrize(
    ("cases", "trials", "models"), [(10, 1, 1), (3, 5, 4), (20, 5, 1), (20, 5, 2)]
)
def test_false_alarms_over_all_cases_and_models(cases, trials, models, is_gate):
    rates = [0.8] * cases
    seen = simulate(rates, rates, runs=200, trials=trials, models=models, is_gate=is_gate)
    assert seen["decided"] <= 0.05


@pytest.mark.parametrize("is_gate", [False, True])
@pytest.mark.parametrize(("cases", "models"), [(3, 1), (20, 1), (20, 3)])
def test_one_case_that_breaks_is_caught_at_five_trials(cases, models, is_gate):
    setting = {"trials": 5, "models": models, "is_gate": is_gate}
    assert simulate(*one_broken(cases, 0.8), runs=60, **setting)["worse"] >= 0.95


def test_it_is_caught_among_scores_that_never_tie():
    rng = random.Random(3)
    rest = [Scores(*([any_fraction(rng, 0.8) for _ in range(5)] for _ in "ab")) for _ in range(19)]
    assert compare([[BROKEN, *rest]], one_sided=True)[0].fallen == [0]


@pytest.mark.parametrize(("cases", "trials", "rate"), [(10, 1, 1), (4, 5, 0.9)])
def test_a_drop_as_large_as_a_pass_could_have_missed_is_mostly_caught(cases, trials, rate):
    setting = {"runs": 200, "trials": trials, "is_gate": True}
    drop = simulate([rate] * cases, [rate] * cases, **setting)["could_miss"]
    assert simulate([rate - drop] * cases, [rate] * cases, **setting)["worse"] >= 0.8
    assert simulate([rate - drop / 2] * cases, [rate] * cases, **setting)["worse"] < 0.6


def test_scores_that_never_tie_get_a_verdict_in_just_under_a_twentieth_of_all_shuffles():
    rng = random.Random(2)
    pools = [{rng.random() for _ in range(6)} for _ in range(2)]
    ways = [[Scores(some, [*pool - {*some}]) for some in combinations(pool, 3)] for pool in pools]
    verdicts = [compare([cases])[0].verdict for cases in product(*ways)]
    assert (len(verdicts), verdicts.count("better"), verdicts.count("worse")) == (400, 9, 9)


def test_a_fall_from_nine_tenths_to_three_is_mostly_caught():
    seen = simulate([0.3] * 4, [0.9] * 4, runs=1000)
    assert seen["worse"] >= 0.75
    assert seen["better"] == 0
    assert seen["covered"] >= 0.95
    assert simulate([0.3] * 4, [0.9] * 4, runs=50, score=any_fraction)["worse"] >= 0.75


def test_the_trials_that_it_asks_for_mostly_settle_it():
    (result,) = compare([[Scores([1, 0, 0], [1, 1, 0])] * 4])
    assert result.verdict == "inconclusive"
    seen = simulate([1 / 3] * 4, [2 / 3] * 4, runs=300, trials=3 + result.more_trials)
    assert 0.7 < seen["worse"] < 0.95


@pytest.mark.parametrize(
    ("cases", "comparisons", "trials"), [(1, 1, 4), (2, 1, 3), (4, 1, 2), (6, 1, 1), (6, 2, 2)]
)
def test_the_fewest_trials_that_can_give_a_verdict(cases, comparisons, trials):
    assert fewest_trials(cases, comparisons) == trials
    assert not can_decide([(trials - 1, trials - 1)] * cases, comparisons)
    plain = [Scores([0] * trials, [1] * trials)] * cases
    assert compare([plain] * comparisons)[0].verdict == "worse"


def test_without_noise_one_case_decides_and_no_gain_excuses_a_fall():
    rose, fell, same = Scores([1], [0]), Scores([0.5], [1]), Scores([1], [1])
    assert compare_without_noise([rose, same]).verdict == "better"
    assert compare_without_noise([rose, rose, fell]).verdict == "worse"
    assert compare_without_noise([same]).verdict == "inconclusive"
