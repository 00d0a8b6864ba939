"""What one contestant lacks changes nothing for the others."""

import json
import random

import pytest

from pytest_openclaw.cli import main
from support.records import record, store_run


def results(label, values, trial=1):
    return [record(label, f"c{n}", value, trial=trial) for n, value in enumerate(values)]


@pytest.fixture
def rows(tmp_path):
    def rows(*args):
        assert main(["report", str(tmp_path), f"--out={tmp_path}/.report", *args]) == 0
        board = json.loads((tmp_path / ".report/leaderboard.json").read_text())
        return {row["contestant"]["label"]: row for row in board["rows"]}

    return rows


def test_a_model_with_errors_on_half_of_the_cases_is_listed_apart(tmp_path, rows):
    a, b, c = [1] * 8 + [0] * 2, [0] * 5 + [1] * 5, ["error"] * 5 + [1] * 5
    store_run(tmp_path, 1, [*results("A", a), *results("B", b), *results("C", c)])
    assert [(name, row["rank"], row["score"], row["apart"]) for name, row in rows().items()] == [
        ("A", 1, 0.8, None),
        ("B", 2, 0.5, None),
        ("C", None, 1, "scored on only 5 of 10 cases"),
    ]


def test_a_missing_case_separates_nobody(tmp_path, rows):
    store_run(tmp_path, 1, results("A", [1] * 60 + [0] * 6))
    store_run(tmp_path, 2, results("B", [1] * 60 + ["error"] * 6))
    assert [row["rank_range"] for row in rows().values()] == [[1, 2], [1, 2]]


def test_a_run_that_the_cap_cut_short_takes_no_case_from_earlier_runs(tmp_path, rows):
    store_run(tmp_path, 1, results("A", [1, 0]))
    [scored, cut] = results("B", [1, "skipped"])
    cut.reason = "the budget of $20.00 is spent"
    store_run(tmp_path, 2, [scored, cut])
    assert [(row["rank"], row["score"]) for row in rows().values()] == [(1, 0.5), (None, 1)]


@pytest.mark.parametrize("order", ["score", "final-score"])
@pytest.mark.parametrize("seed", range(8))
def test_adding_a_contestant_changes_nobody_elses_score_or_order(tmp_path, rows, seed, order):
    luck = random.Random(seed)

    def contestant(label, errors):
        skill, broken = luck.random(), luck.sample(range(10), errors)
        for trial in (1, 2, 3):
            values = ["error" if n in broken else int(luck.random() < skill) for n in range(10)]
            yield from results(label, values, trial)

    def others():
        figures = ("score", "interval", "final_score", "pass_rate", "apart")
        found = rows(f"--order={order}").items()
        return [(name, *map(row.get, figures)) for name, row in found if name != "new"]

    store_run(tmp_path, 1, [*contestant("a", 0), *contestant("b", 1), *contestant("c", seed % 3)])
    before = others()
    store_run(tmp_path, 2, list(contestant("new", seed)))
    assert others() == before


def test_too_few_trials_for_final_score_leave_the_order_of_the_others(tmp_path, rows):
    steady = [one for n in (1, 2, 3) for one in results("steady", [1, 1, 1, 0, 0], n)]
    erratic = [one for n in (1, 2, 3) for one in results("erratic", [int(n > 1)] * 5, n)]
    store_run(tmp_path, 1, [*steady, *erratic, *results("new", [1] * 5)])
    ranks = {name: row["rank"] for name, row in rows("--order=final-score").items()}
    assert ranks == {"steady": 1, "erratic": 2, "new": None}
