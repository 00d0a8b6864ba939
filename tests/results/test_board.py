from collections import defaultdict
from fractions import Fraction
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.core.grade import Grade, Verdict
from pytest_openclaw.core.record import AttemptInfo, JudgeInfo
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.network.ledger import Account
from pytest_openclaw.reporting import tables as render
from pytest_openclaw.reporting.site import publish_run
from pytest_openclaw.results.board import Board
from pytest_openclaw.results.store import RunFolder
from support.records import DOCKER, billed, board, manifest, record, standings

UNKNOWN = Usage(calls=1, cost=None, cost_basis="unknown")


def trials(label, **cases):
    return [record(label, case, result) for case, results in cases.items() for result in results]


def standing(made):
    return [(row.rank, row.contestant.label, row.score) for row in made.rows]


def shown(*records):
    return {name: cell.text for name, cell in render.cells(board(*records).rows[0]).items()}


def test_every_case_weighs_alike_and_errors_are_not_zeros():
    [row] = board(*trials("a", x=[1, 1, 1], y=[0.5, "error", "skipped"])).rows
    assert (row.score, row.pass_rate, row.case_scores) == (0.75, 0.5, {"x": 1, "y": 0.5})
    assert (row.scored, row.errors, row.planned) == (4, 1, 6)


def test_an_error_in_a_hard_case_wins_no_rank():
    made = board(*trials("a", x=[0.6], hard=["error"]), *trials("b", x=[1], hard=[0]))
    assert standing(made) == [(1, "b", 0.5), (None, "a", 0.6)]
    assert made.notes == ["a: 1 trial listed apart: scored on only 1 of 2 cases."]


def test_with_no_case_in_common_nobody_is_ranked():
    made = board(*trials("a", x=[1], y=["error"]), *trials("b", x=["error"], y=[0]))
    assert standing(made) == [(None, "a", 1), (None, "b", 0)]
    assert made.notes[0] == "Not ranked: the models were scored on different cases."


def test_a_model_with_nothing_scored_has_no_score_and_hinders_nobody():
    made = board(*trials("down", x=["error"]), *trials("a", x=[0]))
    assert standing(made) == [(1, "a", 0), (None, "down", None)]
    assert made.notes == ["down: not ranked, as none of its trials was scored."]


def test_equal_scores_share_a_rank_however_they_were_rounded():
    third, two_thirds = round(1 / 3, 9), round(2 / 3, 9)
    made = board(
        *trials("a", x=[third], y=[third], z=[third]),
        *trials("b", x=[two_thirds], y=[two_thirds, 0], z=[0]),
        *trials("c", x=[two_thirds, two_thirds, two_thirds], y=[1, 0, 0], z=[0]),
        *trials("d", x=[0.9999], y=[0], z=[0]),
    )
    assert [row.rank for row in made.rows] == [1, 1, 1, 4]


def test_scripts_are_never_ranked_and_alone_make_a_self_check():
    scripts = [*trials("reference", x=[1], y=["skipped"]), *trials("noop", x=[0], y=[0])]
    assert render.title(board(*scripts)).startswith("self-check")
    assert [row.rank for row in board(*scripts).rows] == [None, None]
    mixed = board(*scripts, *trials("a", x=[0], y=[1]))
    assert render.title(mixed) == "leaderboard"
    assert standing(mixed) == [(1, "a", 0.5), (None, "reference", 1), (None, "noop", 0)]


RESULTS = st.sampled_from([Fraction(n, 6) for n in range(7)] + ["error", "skipped"])


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xyz"), RESULTS), min_size=6))
def test_the_board_agrees_with_exact_arithmetic(drawn):
    scores = defaultdict(lambda: defaultdict(list))
    for label, case, result in drawn:
        if not isinstance(result, str):
            scores[label][case].append(result)
    most = max(map(len, scores.values()), default=0)
    cases = {case for own in scores.values() if len(own) == most for case in own}
    rivals = [label for label, own in scores.items() if own.keys() == cases]
    exact = {label: mean(map(mean, own.values())) for label, own in scores.items()}
    made = board(
        *(record(w, c, r if isinstance(r, str) else round(float(r), 9)) for w, c, r in drawn)
    )
    for row in made.rows:
        own = exact.get(row.contestant.label)
        assert row.score == (None if own is None else pytest.approx(own, abs=1e-8))
        is_ranked = row.contestant.label in rivals
        assert row.rank == (1 + sum(exact[who] > own for who in rivals) if is_ranked else None)
    ranks = [row.rank or 99 for row in made.rows]
    assert ranks == sorted(ranks)


def test_cost_per_trial_leaves_faults_out_and_the_total_keeps_them():
    given_up = AttemptInfo(usage=billed(1), agent_seconds=99, error="outage")
    last = AttemptInfo(usage=billed(0.02), fault_usage=billed(2), agent_seconds=4)
    cells = shown(
        record("a", "x", 1, attempts=[given_up, last]),
        record("a", "y", 1, usage=billed(0.04), seconds=8),
        record("a", "y", "error", usage=billed(4)),
    )
    assert (cells["cost/trial"], cells["total cost"]) == ("$0.0300", "$7.06 billed")
    assert cells["time/trial"] == "6.0 s"


@pytest.mark.parametrize(
    ("usages", "per_trial", "total"),
    [
        ([UNKNOWN], "unknown", "unknown"),
        ([UNKNOWN, billed(0)], "unknown", "unknown"),
        ([UNKNOWN, billed(2)], "$1.00 + unknown", "$2.00 + unknown"),
        ([Usage(calls=1, cost=1, cost_basis="estimated"), billed(1)], "$1.00", "$2.00 estimated"),
        ([billed(0.00001)], "<$0.0001", "<$0.0001 billed"),
        ([billed(0)], "$0.00", "$0.00 billed"),
    ],
)
def test_an_unknown_cost_is_never_shown_as_nothing(usages, per_trial, total):
    records = [record("a", "x", 1, usage=usage) for usage in usages]
    assert (shown(*records)["cost/trial"], shown(*records)["total cost"]) == (per_trial, total)
    assert f"Spent in this run: {total}." in render.footnotes(board(*records))


def test_the_cache_hit_rate_is_of_all_input_tokens():
    small, large = billed(1, input_tokens=100), billed(1, input_tokens=900, cached_tokens=600)
    both = [record("a", "x", 1, usage=usage) for usage in (small, large)]
    assert shown(*both)["cached"] == "60%"
    assert shown(record("a", "x", 1))["cached"] == "-"


def test_only_passing_everything_is_shown_as_100_percent():
    assert shown(*trials("a", x=[1] * 300 + [0]))["pass rate"] == ">99%"
    assert shown(*trials("a", x=[0] * 300 + [1]))["pass rate"] == "<1%"


@pytest.mark.parametrize(
    ("asked", "answered", "flagged"),
    [
        ("maker/m-1", "maker/m-1", False),
        ("maker/m-1:nitro", "Maker/M-1", False),
        ("maker/m-1", "maker/m-1@main", False),
        ("maker/m-1", "m-1-2026-03-05", False),
        ("maker/m-1-20260305", "m-1-2026-03-05", False),
        ("maker/m-1", "accounts/host/models/m-1", False),
        ("maker/m-1", "maker/m-1-mini", True),
        ("maker/m-1", "other/m-1", True),
        ("maker/m-1-2026-03-05", "maker/m-1-2026-09-01", True),
        ("m:8b", "m:70b", True),
    ],
)
def test_another_model_than_was_asked_for_is_flagged(asked, answered, flagged):
    notes = board(record(asked, "x", 1, served=[(answered, "P")])).notes
    assert notes == [f"{asked}: another model than was asked for answered: {answered}."] * flagged


def test_a_mixture_of_providers_is_flagged():
    [note] = board(*(record("a", "x", 1, served=[("a", name)]) for name in "QP")).notes
    assert note.startswith("a: served by a mixture of providers (P, Q).")


CUT = Verdict(score=1, threshold=0.7, criteria=[], cuts=["File 1: not text"])


@pytest.mark.parametrize(
    ("result", "fields", "note"),
    [
        (1, {"environment": DOCKER.model_copy(update={"confined": False})}, "Unconfined"),
        (1, {"environment": DOCKER.model_copy(update={"isolation": "reuse"})}, "were reused"),
        (1, {"environment": DOCKER.model_copy(update={"image_digest": None})}, "2026.9.6."),
        (1, {"judging": JudgeInfo(left_out=True)}, "only the checks of 1 scripted trial count"),
        (1, {"judging": JudgeInfo(model="j")}, "judged by j"),
        (1, {"reused_from": "earlier"}, "1 trial reused"),
        (0, {"stopped": "time"}, "a: 1 trial stopped by the time limit"),
        (0, {"stopped": "crash"}, "a: 1 trial stopped when the agent's own command ended OpenClaw"),
        ("skipped", {"reason": "no budget"}, "1 trial skipped: no budget"),
        (Grade(score=1, passed=True, verdicts=[CUT]), {}, "saw cut evidence in 1 trial"),
    ],
)
def test_what_qualifies_the_numbers_is_said(result, fields, note):
    assert note in " ".join(render.footnotes(board(record("a", "x", result, **fields))))
    assert note not in " ".join(render.footnotes(board(record("a", "x", 1))))


def test_a_runs_folder_gives_its_board(tmp_path):
    run, records = RunFolder(tmp_path), trials("a", x=[1], lost=[0])
    plan = manifest(records, budget=20, spent_before=billed(4))
    run.save_record(plan.planned["0"], records[0])
    for payer, cost in [("agent", 2), ("judge", 1)]:
        Account(run.ledger(), "test", payer).charge(billed(cost))
    made = standings(run, plan).board
    assert [(row.score, row.scored, row.planned) for row in made.rows] == [(1, 1, 2)]
    assert render.footnotes(made)[1] == (
        "Spent in this run: $3.00 billed; of that on the judge: $1.00 billed; "
        "in the runs it continues: $4.00 billed; budget: $20.00."
    )
    publish_run(standings(run, plan), tmp_path, tmp_path)
    assert Board.model_validate_json((tmp_path / "leaderboard.json").read_text()) == made
    for suffix in ("md", "html"):
        assert "1/2" in (tmp_path / f"leaderboard.{suffix}").read_text()
