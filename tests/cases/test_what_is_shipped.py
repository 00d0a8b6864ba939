"""The shipped suite has the size and the balance that its page promises."""

from collections import Counter

import pytest

from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.cases.variants import make_variants
from pytest_openclaw.grading.checks import BUILT_IN
from support.project import CHECKOUT

DOMAINS = {"tool_use", "planning", "constraints", "error_recovery", "synthesis", "safety"}


@pytest.fixture(scope="module")
def cases():
    """As of a private edition, so that every variant.py meets a seed that its author never saw."""
    outlines = [load_case(path, BUILT_IN) for path in CHECKOUT.glob("cases/*/*/case.yaml")]
    assert outlines
    return [next(make_variants(case, "test", [1])) if case.template else case for case in outlines]


def tagged(cases, tag):
    return [case for case in cases if tag in case.tags]


def test_sixty_cases_in_six_domains(cases):
    sizes = Counter(case.domain for case in cases)
    assert (len(cases) >= 60, set(sizes), min(sizes.values()) >= 8) == (True, DOMAINS, True)


@pytest.mark.parametrize(
    ("least", "has"),
    [
        pytest.param(6, lambda case: case.browser, id="browser"),
        pytest.param(8, lambda case: len(case.turns) > 1, id="multi-turn"),
        pytest.param(6, lambda case: case.judge, id="judged"),
        pytest.param(10, lambda case: "native" in case.tags, id="OpenClaw's own surfaces"),
        pytest.param(4, lambda case: "non_english" in case.tags, id="not in English"),
        pytest.param(30, lambda case: case.variant, id="variants"),
    ],
)
def test_kinds_of_case(cases, least, has):
    assert sum(bool(has(case)) for case in cases) >= least


def test_core_is_small_and_balanced(cases):
    sizes = Counter(case.domain for case in tagged(cases, "core"))
    assert 22 <= sizes.total() <= 26
    assert (set(sizes), max(sizes.values()) - min(sizes.values()) <= 1) == (DOMAINS, True)


def test_the_frontier_tier_is_seeded_and_covers_each_domain(cases):
    frontier = tagged(cases, "frontier")
    sizes = Counter(case.domain for case in frontier)
    assert (set(sizes), min(sizes.values()) >= 4) == (DOMAINS, True)
    assert [case.id for case in frontier if not case.variant] == []
    assert len(tagged(frontier, "long")) > len(frontier) / 2


@pytest.mark.parametrize(
    "holds",
    [
        pytest.param(lambda case: not case.network, id="the network is off"),
        pytest.param(lambda case: case.difficulty, id="it has a difficulty"),
        pytest.param(lambda case: case.moves, id="it has a reference"),
        pytest.param(lambda case: case.earns_without_a_judge, id="its checks can score it"),
        pytest.param(lambda case: case.validation and case.validation.right, id="other answers"),
        pytest.param(
            lambda case: ("intelligence" in case.tags) != ("coverage" in case.tags),
            id="it is in intelligence or in coverage",
        ),
    ],
)
def test_every_case(cases, holds):
    assert [case.id for case in cases if not holds(case)] == []
