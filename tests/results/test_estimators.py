"""Against SciPy and exact enumeration, and by seeded simulation."""

import random
from itertools import combinations, product
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_openclaw.results.estimators import (
    chance_of_only,
    final_score,
    interval_of_final_score,
    interval_of_mean,
    paired_p_value,
    percentile,
    quantile,
)
from support.simulation import CASES, MEANS, SPREADS, coverage, our_interval, passes

SHAPES = st.floats(1e-4, 1e5)


@given(st.sampled_from([0.025, 0.975]), SHAPES, SHAPES)
def test_beta_quantiles_are_scipys(chance, a, b):
    assert quantile(chance, a, b) == pytest.approx(stats.beta.ppf(chance, a, b), abs=1e-7)


@pytest.mark.parametrize(("won", "cases"), [(0, 1), (0, 20), (1, 20), (13, 20), (20, 20), (7, 900)])
def test_on_passes_and_failures_the_interval_is_clopper_and_pearsons(won, cases):
    exact = stats.binomtest(won, cases).proportion_ci(method="exact")
    assert interval_of_mean(won / cases, [1] * cases) == pytest.approx(tuple(exact), abs=1e-8)


def test_a_case_that_weighs_nothing_narrows_nothing():
    assert interval_of_mean(0.5, [2, 2, 0, 0]) == interval_of_mean(0.5, [1, 1])


@pytest.mark.parametrize("trials", [1, 3])
@pytest.mark.parametrize("spread", SPREADS)
def test_the_interval_covers_the_true_mean(trials, spread):
    assert min(coverage(our_interval, mean, spread, trials, 500) for mean in MEANS) >= 0.93


@pytest.mark.parametrize("mean", [0.1, 0.5, 0.9])
def test_final_scores_interval_covers_its_true_value(mean):
    shape = stats.beta(2 * mean, 2 * (1 - mean))
    truth = final_score(mean, shape.moment(3), 1 - stats.beta(*shape.args[::-1]).moment(3))
    luck, covered = random.Random(9), 0
    for _ in range(100):
        won = passes(luck, mean, "varied", 3)
        means = fmean(won) / 3, won.count(3) / CASES, 1 - won.count(0) / CASES
        low, high = interval_of_final_score(means, [1] * CASES)
        covered += low <= truth <= high
    assert covered >= 93


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.data())
def test_pass_k_is_the_share_of_all_the_ways_to_draw_k(results, data):
    k = data.draw(st.integers(1, len(results)))
    draws = list(combinations(results, k))
    assert chance_of_only(sum(results), len(results), k) == pytest.approx(fmean(map(all, draws)))
    failures = len(results) - sum(results)
    assert 1 - chance_of_only(failures, len(results), k) == pytest.approx(fmean(map(any, draws)))


@pytest.mark.parametrize("k", [1, 2, 3])
def test_pass_k_has_no_bias(k):
    expected = sum(stats.binom.pmf(won, 5, 0.6) * chance_of_only(won, 5, k) for won in range(6))
    assert expected == pytest.approx(0.6**k)


@given(st.lists(st.floats(0, 1e4), min_size=1), st.sampled_from([0.5, 0.95]))
def test_percentiles_are_numpys(values, share):
    assert percentile(values, share) == pytest.approx(np.quantile(values, share), abs=1e-6)


@given(st.lists(st.integers(-6, 6), min_size=1, max_size=9))
def test_the_paired_test_is_the_share_of_sign_flips_as_far_out(sixths):
    flips = product(*((one, -one) for one in sixths))
    exact = fmean(abs(sum(flip)) >= abs(sum(sixths)) for flip in flips)
    assert paired_p_value([one / 6 for one in sixths]) == pytest.approx(exact)


@pytest.mark.parametrize(("wins", "losses"), [(16, 5), (15, 6), (24, 12), (70, 45)])
def test_for_many_cases_it_is_close_to_the_exact_sign_test(wins, losses):
    exact = stats.binomtest(wins, wins + losses).pvalue
    assert paired_p_value([1] * wins + [-1] * losses) == pytest.approx(exact, abs=0.003)
