"""Choosing what to run again by its result raises no score, on any board."""

import json
import random

import pytest

from pytest_openclaw.cli import main
from pytest_openclaw.core.record import Fingerprints, JudgeInfo, Selection
from support.provider import answer, plays
from support.records import record, store_run

PRINTS = Fingerprints(agent="a", task="t", grading="g")
LAST_FAILED = Selection(is_by_result=True)


def trials(results, prints=PRINTS, **fields):
    """`results` has each case's by trial number. None stands for one that was not planned."""
    return [
        record("m", case, result, trial=number, fingerprints=prints, **fields)
        for case, own in results.items()
        for number, result in enumerate(own, start=1)
        if result is not None
    ]


@pytest.fixture
def report(tmp_path):
    def report(*args, runs=tmp_path):
        code = main(["report", str(runs), f"--out={tmp_path}/.report", *args])
        return code, json.loads((tmp_path / ".report/leaderboard.json").read_text())["rows"]

    return report


def scores(rows):
    return [(row["rank"], row["score"]) for row in rows]


def test_more_trials_of_the_failures_leave_a_half_right_model_at_a_half(tmp_path, report):
    luck = random.Random(1)
    store_run(tmp_path, 1, trials({f"c{n}": [n % 2] for n in range(62)}))
    again = {f"c{n}": [luck.randrange(2) for _ in range(5)] for n in range(0, 62, 2)}
    store_run(tmp_path, 2, trials(again))
    code, [ranked, apart] = report("--min-score=0.6")
    assert (code, ranked["score"], ranked["scored"]) == (1, 0.5, 62)
    assert (apart["rank"], apart["scored"]) == (None, 155)


@pytest.mark.parametrize(
    ("first", "later", "selection"),
    [
        ({"x": [0], "y": [1], "z": [1]}, {"x": [1], "y": [1]}, Selection()),
        ({"x": [0, 1], "y": [1, 0]}, {"x": [1], "y": [None, 1]}, Selection()),
        ({"x": [0], "y": [1]}, {"x": [None, 1, 1]}, Selection()),
        ({"x": [0], "y": [0]}, {"x": [1], "y": [1]}, LAST_FAILED),
    ],
    ids=["with a pass", "single trials", "only new trials", "all had failed"],
)
def test_other_ways_to_choose(tmp_path, report, first, later, selection):
    store_run(tmp_path, 1, trials(first))
    before = scores(report()[1])
    store_run(tmp_path, 2, trials(later), selection=selection)
    assert scores(report()[1]) == [*before, (None, 1)]


@pytest.mark.parametrize("seed", range(15))
def test_no_series_of_reruns_of_parts_moves_a_score(tmp_path, report, seed):
    luck, cases = random.Random(seed), "uvwxyz"

    def results(chosen, count):
        return {case: [luck.randrange(2) for _ in range(count)] for case in chosen}

    store_run(tmp_path, 0, trials(results(cases, luck.randint(1, 3))))
    [before] = report()[1]
    for day in range(1, 4):
        chosen = luck.sample(cases, luck.randint(1, 5))
        store_run(tmp_path, day, trials(results(chosen, luck.randint(1, 4))))
    assert report()[1][0] == before


def test_a_folder_run_by_itself_counts_again_only_once_the_others_have(tmp_path, report):
    store_run(tmp_path, 1, trials({"x": [1]}))
    store_run(tmp_path, 2, trials({"y": [0]}))
    store_run(tmp_path, 3, trials({"y": [1]}))
    assert scores(report()[1]) == [(1, 0.5), (None, 1)]
    store_run(tmp_path, 4, trials({"x": [1]}))
    assert scores(report()[1]) == [(1, 0.75)]


def test_rerunning_errors_fills_their_gaps_once(tmp_path, report):
    store_run(tmp_path, 1, trials({"x": [1, "error"], "y": ["error"] * 2, "z": [1, 1]}))
    store_run(tmp_path, 2, trials({"x": [None, 0], "y": [1, 1]}), selection=LAST_FAILED)
    code, [row] = report("--min-score=0.8")
    assert (code, row["scored"], row["planned"], row["errors"]) == (0, 6, 6, 0)
    store_run(tmp_path, 3, trials({"x": [None, 1]}), selection=LAST_FAILED)
    assert report()[1][0]["case_scores"] == {"x": 0.5, "y": 1, "z": 1}


def test_a_fixed_agent_shows_its_result_and_is_ranked_once_it_has_run_everything(tmp_path, report):
    fixed = PRINTS.model_copy(update={"agent": "fixed"})
    store_run(tmp_path, 1, trials({"x": [0], "y": [1]}))
    store_run(tmp_path, 2, trials({"x": [1]}, fixed, id="new"), selection=LAST_FAILED)
    code, rows = report("--min-score=0.9")
    assert (code, scores(rows)) == (1, [(1, 0.5), (None, 1)])
    reused = trials({"x": [1]}, fixed, id="new", reused_from="20261203-120000-ab12")
    store_run(tmp_path, 3, [*reused, *trials({"y": [1]}, fixed)])
    assert scores(report()[1]) == [(1, 1), (None, 0.5)]


def test_a_kinder_judge_for_only_the_failures_changes_no_score(tmp_path, report):
    [failed, passed] = trials({"x": [0], "y": [1]}, judging=JudgeInfo(model="usual"))
    first = store_run(tmp_path, 1, [failed, passed]).path.name
    kinder = {"judging": JudgeInfo(model="kind"), "id": failed.id, "reused_from": first}
    store_run(tmp_path, 2, trials({"x": [1]}, **kinder), continues=[first])
    assert scores(report()[1]) == [(1, 0.5), (None, 1)]


def test_a_run_of_the_last_failures_passes_no_gate_alone(tmp_path, report):
    store_run(tmp_path, 1, trials({"x": [0], "y": [1]}))
    later = store_run(tmp_path, 2, trials({"x": [1]}), selection=LAST_FAILED)
    assert report("--min-score=0.9", runs=later.path)[0] == 1


def test_only_a_run_that_leaves_out_existing_cases_joins_the_earlier_board(keyed_project, provider):
    project = keyed_project
    provider.add("m", plays(answer("done")))
    for name in ("one", "two", "three"):
        project.asking(name, env="NO_SUCH_VARIABLE")  # So that no agent starts.

    def pooled(*args):
        run = project.pytest("--model=m", "--openclaw-sandbox=local", *provider.options, *args)
        return len(run.board["pooled"])

    assert pooled("cases") == 0
    assert pooled("cases", "-k", "not three") == 2
    assert pooled("cases/one", "cases/two") == 3
    (project.path / "cases/three/case.yaml").unlink()
    assert pooled("cases/one", "cases/two") == 0
