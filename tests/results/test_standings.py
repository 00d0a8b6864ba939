"""Who is ranked with whom, how surely, and what becomes of many runs."""

import random

import pytest

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.grade import CheckResult, Finding, Grade
from pytest_openclaw.core.record import CaseInfo, Fingerprints, JudgeInfo
from pytest_openclaw.core.trajectory import Limits
from pytest_openclaw.reporting import tables as render
from pytest_openclaw.results.board import standings_of
from pytest_openclaw.results.pooling import find_runs
from support.records import DOCKER, billed, board, record, store_run

PRINTS = Fingerprints(agent="a", task="t", grading="g")


def scores(label, values, **fields):
    return [record(label, f"case{n}", value, **fields) for n, value in enumerate(values)]


def pooled(folder, order=None):
    return standings_of(find_runs([folder]), order).board


def by_name(made):
    return {render.name_of(row): row for row in made.rows}


def test_those_that_the_cases_cannot_separate_share_a_range():
    made = board(*scores("a", [1] * 12), *scores("b", [1] * 10 + [0] * 2), *scores("c", [0] * 12))
    assert [(r.rank, r.rank_range) for r in made.rows] == [(1, (1, 2)), (2, (1, 2)), (3, (3, 3))]
    assert [render.cells(row)["rank"].text for row in made.rows] == ["1-2", "1-2", "3"]


def test_more_trials_of_one_case_separate_nobody():
    made = board(*(record(who, "x", won) for who, won in [("a", 1), ("b", 0)] for _ in range(50)))
    assert [row.rank_range for row in made.rows] == [(1, 2), (1, 2)]


@pytest.mark.parametrize("order", ["score", "final-score"])
def test_equal_models_are_seldom_separated(order):
    luck, separated = random.Random(4), 0
    for _ in range(40):
        chances = [luck.random() for _ in range(12)]
        records = [
            one
            for who in "abc" * 3
            for one in scores(who, [int(luck.random() < p) for p in chances])
        ]
        separated += any(row.rank_range != (1, 3) for row in board(*records, order=order).rows)
    assert separated <= 2


def test_final_score_can_be_the_order_and_prefers_the_steady():
    steady = scores("steady", [1] * 12 + [0] * 8) * 3
    erratic = [one for won in (1, 1, 0) for one in scores("erratic", [won] * 20)]
    assert [row.contestant.label for row in board(*steady, *erratic).rows] == ["erratic", "steady"]
    made = board(*steady, *erratic, order="final-score")
    assert [(r.contestant.label, r.rank) for r in made.rows] == [("steady", 1), ("erratic", 2)]
    row = made.rows[0]
    assert row.final_score == pytest.approx(100 * 0.6**0.55 * (1 - 0.4 ** (1 / 3)) ** 0.15)
    assert row.final_interval[0] < row.final_score < row.final_interval[1]
    assert "FinalScore" in render.table(made)[0]


def test_without_three_trials_the_order_stays_and_says_so():
    made = board(*scores("a", [1]), order="final-score")
    assert (made.order, "FinalScore" in render.table(made)[0]) == ("score", False)
    assert "needs three scored trials" in made.notes[0]


def test_a_rows_figures():
    def trial(case, domain, result, seconds, **fields):
        made = record("a", case, result, seconds=seconds, **fields)
        return made.model_copy(update={"case": CaseInfo(id=case, domain=domain, tags=["core"])})

    used = {"usage": billed(0.3, input_tokens=90, output_tokens=10)}
    [row] = board(
        *(trial("x", "plans", won, 10, **used) for won in (1, 1)),
        trial("y", "safety", 1, 20, **used),
        trial("y", "safety", 0, 120, stopped="time", **used),
    ).rows
    assert (row.pass_any, row.pass_all) == ({1: 0.75, 2: 1}, {1: 0.75, 2: 0.5})
    assert (row.cost_per_pass.cost, row.tokens_per_trial) == (0.4, 100)
    assert (row.median_seconds, row.p95_seconds) == (15, 105)
    assert (row.flaky, row.stopped) == (["y"], {"time": 1})
    assert {name: part.score for name, part in row.domains.items()} == {"plans": 1, "safety": 0.5}
    assert (row.tags["core"].cases, row.tags["core"].interval) == (2, row.interval)


def failing(*holds):
    checks = [
        CheckResult(name="c", findings=[Finding(holds=one, expected="", found="")]) for one in holds
    ]
    return Grade(score=0, passed=False, checks=checks)


def test_a_case_is_suspect_only_when_all_fail_it_alike():
    first, second = failing(False, True), failing(True, False)
    made = board(*scores("a", [first, first, first]), *scores("b", [first, second, 1]))
    assert made.suspect == ["case0"]
    assert board(*scores("a", [first])).suspect == []


def test_a_barely_covered_model_takes_no_case_from_the_others():
    made = board(*scores("a", [1, 0, 0, 0, 0]), *scores("b", [1, 1, *["error"] * 3]))
    assert [(r.rank, r.score, r.cases) for r in made.rows] == [(1, 0.2, 5), (None, 1, 2)]
    assert "b: 2 trials listed apart: scored on only 2 of 5 cases." in made.notes


def test_repeated_runs_are_pooled_and_not_the_best_of_them(tmp_path):
    for number, results in enumerate([[1, 1], [0, 0], [1, 0]]):
        store_run(tmp_path, number, scores("a", results))
    made = pooled(tmp_path)
    [row] = made.rows
    assert (row.score, row.scored, row.planned, len(made.pooled)) == (0.5, 6, 6, 3)
    assert [point.score for point in row.trend] == [1, 0, 0.5]
    assert "Spent in these 3 runs: $0.0600 billed." in render.footnotes(made)


def test_a_trial_that_was_resumed_or_regraded_counts_once_with_its_latest_grade(tmp_path):
    first = store_run(tmp_path, 1, [record("a", "x", 0, id="one"), record("a", "y", "error")])
    regraded = record("a", "x", 1, id="one", reused_from=first.path.name)
    store_run(tmp_path, 2, [regraded, record("a", "y", 1)], continues=[first.path.name])
    [row] = pooled(tmp_path).rows
    assert (row.score, row.scored, row.errors, row.planned) == (1, 2, 0, 2)


def test_shards_and_their_merged_run_count_once(tmp_path):
    shard = store_run(tmp_path, 1, scores("a", [1], id="one"))
    store_run(tmp_path, 2, scores("a", [1], id="one"), merges=[shard.path.name])
    assert pooled(tmp_path).spent.cost == 0.01


def elsewhere(**changes):
    return {"environment": DOCKER.model_copy(update=changes)}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (elsewhere(openclaw_version="2026.6.11"), "OpenClaw 2026.6.11, not 2026.9.6"),
        (elsewhere(driver="cli"), "driver cli, not gateway"),
        (elsewhere(sandbox="local"), "sandbox local, not docker"),
        (elsewhere(isolation="reuse"), "isolation reuse, not fresh"),
        (elsewhere(limits=Limits(seconds=900, calls=50, dollars=1)), "a limit of 900 s, not 300 s"),
        ({"judging": JudgeInfo(model="kind")}, "judge kind, not none"),
        ({"fingerprints": PRINTS.model_copy(update={"grading": "h"})}, "other checks"),
        ({"fingerprints": PRINTS.model_copy(update={"task": "u"})}, "another prompt"),
        ({"fingerprints": PRINTS.model_copy(update={"judge": "j"})}, "settings of the judge"),
        ({"case": CaseInfo(id="x", edition="5eed")}, "edition 5eed, not public"),
    ],
)
def test_what_is_unlike_is_listed_apart_with_the_reason(tmp_path, changes, reason):
    store_run(tmp_path, 1, [record(who, "x", 0.5, fingerprints=PRINTS) for who in "ab"])
    latest = record("a", "x", 1, fingerprints=PRINTS).model_copy(update=changes)
    store_run(tmp_path, 2, [latest])
    made = pooled(tmp_path)
    rows = by_name(made)
    assert [(rows[name].score, rows[name].rank) for name in "ab"] == [(0.5, 1), (0.5, 1)]
    assert (rows["a (apart)"].score, rows["a (apart)"].rank, made.edition) == (1, None, None)
    assert any(note.startswith("a: 1 trial listed apart") and reason in note for note in made.notes)


def test_of_two_settings_with_as_many_models_the_latest_is_ranked(tmp_path):
    store_run(tmp_path, 1, scores("a", [0, "error"], **elsewhere(driver="cli")))
    store_run(tmp_path, 2, scores("a", [1, 1]))
    assert [(r.score, r.rank, r.errors) for r in pooled(tmp_path).rows] == [(1, 1, 0), (0, None, 1)]


def test_a_changed_agent_is_not_pooled_with_what_it_was(tmp_path):
    for number in (1, 2):
        prints = PRINTS.model_copy(update={"agent": str(number)})
        store_run(tmp_path, number, scores("a", [number / 2], fingerprints=prints))
    assert [(row.score, row.rank) for row in pooled(tmp_path).rows] == [(1, 1), (0.5, None)]


def variants(label, *tasks):
    return [
        record(label, "x", 1, trial=number).model_copy(
            update={
                "case": CaseInfo(id="x", variant=task),
                "fingerprints": Fingerprints(agent=task, task=task, grading=task),
            }
        )
        for number, task in enumerate(tasks, start=1)
    ]


def test_variants_are_alike_when_those_of_the_same_number_are(tmp_path):
    store_run(tmp_path, 1, variants("edited", "old one", "old two"))
    store_run(tmp_path, 2, variants("a", "one", "two", "three"))
    store_run(tmp_path, 3, variants("b", "one"))
    ranks = {name: (row.rank, row.scored) for name, row in by_name(pooled(tmp_path)).items()}
    assert ranks == {"a": (1, 3), "b": (1, 1), "edited (apart)": (None, 2)}


def test_one_label_with_other_settings_is_another_contestant(tmp_path):
    for number, thinking in enumerate(["low", "high"]):
        [made] = scores("a", [number])
        made.contestant.thinking = thinking
        store_run(tmp_path, number, [made])
    both = standings_of(find_runs([tmp_path]))
    made = both.board
    assert [(row.contestant.label, row.score) for row in made.rows] == [("a", 1), ("a (2)", 0)]
    assert "a (2) is not pooled with a: they differ in thinking." in made.notes
    assert both.record(both.trials[1][0]).contestant.thinking == "low"


def test_nothing_is_dropped_in_silence(tmp_path):
    with pytest.raises(InputError, match="holds no results"):
        find_runs([tmp_path])
    run = store_run(tmp_path, 1, scores("a", [1, 1]))
    next(run.path.rglob("trial.json")).write_text("{")
    assert "1 record left out, being damaged or of a later release." in pooled(tmp_path).notes
    run.manifest_file.write_text("{")
    with pytest.raises(InputError, match=r"run\.json is damaged"):
        find_runs([tmp_path])


def test_a_rerun_of_only_the_failures_cannot_raise_the_score(tmp_path):
    store_run(tmp_path, 1, scores("a", [0, 0, "error", 1]))
    store_run(tmp_path, 2, scores("a", [1, 0, 1]))
    store_run(tmp_path, 3, scores("a", [1, 1])[1:])
    made = pooled(tmp_path)
    assert [(row.rank, row.score, row.scored) for row in made.rows] == [
        (1, 0.5, 4),
        (None, 0.75, 3),
    ]
    assert "a: 3 trials listed apart: a rerun of only some" in made.notes[0]


@pytest.mark.parametrize(
    ("first", "later"),
    [([0, 0], [1, 1]), ([0], [1, 1]), ([0, 1], [1, "skipped"])],
)
def test_other_reruns_are_pooled(tmp_path, first, later):
    store_run(tmp_path, 1, scores("a", first))
    store_run(tmp_path, 2, scores("a", later))
    assert [row.case_scores["case0"] for row in pooled(tmp_path).rows] == [0.5]


def test_the_rerun_of_a_mended_case_is_ranked(tmp_path):
    store_run(tmp_path, 1, scores("a", [0, 1], fingerprints=PRINTS))
    store_run(tmp_path, 2, scores("a", [1], fingerprints=PRINTS.model_copy(update={"task": "u"})))
    assert [(row.score, row.scored) for row in pooled(tmp_path).rows] == [(1, 2), (0, 1)]


def test_a_resume_that_was_stopped_plans_nothing_twice(tmp_path):
    first = store_run(tmp_path, 1, scores("a", [1, 1, "error"]))
    later = store_run(tmp_path, 2, scores("a", ["skipped"] * 3), continues=[first.path.name])
    next(later.path.glob("trials/case1/*/*/trial.json")).unlink()
    assert [(row.scored, row.planned) for row in pooled(tmp_path).rows] == [(2, 3)]


def test_a_shard_that_was_merged_twice_is_paid_for_once(tmp_path):
    kept = record("a", "x", 1)
    store_run(tmp_path, 1, [kept, record("a", "y", 0, usage=billed(1))], merges=["s1", "s2"])
    store_run(tmp_path, 2, [kept, record("a", "y", 1, usage=billed(2))], merges=["s1", "s3"])
    made = pooled(tmp_path)
    assert (made.spent.cost, made.rows[0].scored) == (3.01, 3)


def test_a_later_replay_takes_neither_a_models_name_nor_the_boards_title(tmp_path):
    store_run(tmp_path, 1, scores("a", [0]))
    [replayed] = scores("a", [1])
    replayed.contestant.is_live, replayed.contestant.is_replayed = False, True
    store_run(tmp_path, 2, [replayed])
    made = pooled(tmp_path)
    assert (render.title(made), list(by_name(made))) == ("leaderboard", ["a", "a (2) (replayed)"])


def test_a_hand_written_test_that_fails_before_it_asks_the_judge_still_counts(tmp_path):
    def trial(label, score, judge):
        prints = Fingerprints(agent="a", task="t")
        return record(label, "x", score, judging=JudgeInfo(model=judge), fingerprints=prints)

    store_run(tmp_path, 1, [trial("c", 1, "kind")])
    store_run(tmp_path, 2, [trial("a", 0, None), trial("b", 1, "usual")])
    ranks = {name: row.rank for name, row in by_name(pooled(tmp_path)).items()}
    assert ranks == {"b": 1, "a": 2, "c (apart)": None}


def test_an_arm_is_not_pooled_with_what_it_was_before_the_skill_changed(tmp_path):
    for day in (0, 1):
        [made] = scores("a", [day], fingerprints=PRINTS.model_copy(update={"agent": str(day)}))
        made.contestant.arm = "with_skill"
        store_run(tmp_path, day, [made])
    rows = by_name(pooled(tmp_path))
    assert {name: row.score for name, row in rows.items()} == {"a": 1, "a (apart)": 0}


def test_a_plan_that_names_an_unknown_contestant_is_damaged(tmp_path):
    file = store_run(tmp_path, 1, scores("a", [1])).manifest_file
    file.write_text(file.read_text().replace('"contestant": "a"', '"contestant": "b"'))
    with pytest.raises(InputError, match="is damaged"):
        find_runs([tmp_path])


def test_an_agent_goes_by_its_name_and_not_by_its_path(tmp_path):
    for day, path in enumerate(["/home/me/agents/mine", "/ci/agents/mine/agent.yaml"]):
        [made] = scores("a", ["error"])
        made.contestant.agent = path
        store_run(tmp_path, day, [made])
    assert [(row.contestant.agent, row.errors) for row in pooled(tmp_path).rows] == [("mine", 2)]


@pytest.mark.parametrize(("models", "cases"), [(2, 6), (20, 13)])
def test_the_fewest_cases_that_separate_models(models, cases):
    def best_range(count):
        records = (one for n in range(models) for one in scores(f"m{n}", [int(not n)] * count))
        return board(*records).rows[0].rank_range

    assert (best_range(cases - 1), best_range(cases)) == ((1, models), (1, 1))
