"""The sentences that open the report are true of every kind of board."""

import html
import re

import pytest

from pytest_openclaw.core.record import CaseInfo, SuiteInfo
from pytest_openclaw.core.usage import Usage
from support.records import DOCKER, billed, record, store_run

UNKNOWN = Usage(calls=1, cost=None, cost_basis="unknown")
PARTLY_KNOWN = Usage(calls=2, cost=0.001, cost_basis="unknown")


def tried(label, cases, cost=0.01, **fields):
    """Each word of `cases` is a case, and each of its digits a trial's score. An e is an error."""
    usage = billed(cost) if isinstance(cost, int | float) else cost
    return [
        record(label, f"c{n}", "error" if d == "e" else int(d), trial=trial, usage=usage, **fields)
        for n, word in enumerate(cases.split())
        for trial, d in enumerate(word, start=1)
    ]


@pytest.fixture
def answer(command, results, tmp_path):
    def answer(*groups, options=(), **fields):
        store_run(results, 0, [one for group in groups for one in group], **fields)
        assert command("report", *options).code == 0
        page = (tmp_path / "openclaw-report/index.html").read_text()
        block = page.partition('id="openclaw-answer"')[2].partition("</dl>")[0]
        return dict(
            re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", html.unescape(block).replace("\n", " "))
        )

    return answer


def test_the_leader_a_cheaper_rival_and_the_trials_that_compare_asks_for(answer, command):
    said = answer(
        tried("a", "1 " * 12, 0.2), tried("b", "1 " * 9 + "0 " * 3, 0.05), tried("c", "0 " * 12, 0)
    )
    [more] = re.findall(r"About \d+ more trials", command("compare", "a", "b").output)
    assert said == {
        "Leader": "a leads, with a score of 1.000 on 12 cases.",
        "Too close to call": "b cannot be told from the leader: it could come first on other cases "
        "like these.",
        "Cheapest of those": "b costs the least: $0.0500 a trial, against $0.2000 for a. "
        "That saves 75%, or $15.00 in 100 trials. b scores 0.750, and the leader 1.000.",
        "What would settle it": "On these very 12 cases, b scores 0.25 below a, which may be "
        f"chance. {more} of each case would settle that. To learn which is better on other cases "
        "like these, add cases.",
        "Behind": "c cannot be first: it is shown to be worse than another contestant.",
    }


def test_a_clear_leader_leaves_nothing_to_settle(answer):
    assert list(answer(tried("a", "1 " * 6), tried("b", "0 " * 6))) == ["Leader", "Behind"]


def test_five_cases_separate_no_ranks_however_many_trials_they_have(answer, command):
    said = answer(tried("a", "11111 " * 5), tried("b", "00000 " * 5))["What would settle it"]
    assert "b scores 1.00 below a. That is more than chance explains" in said
    assert "More trials would not settle the ranks, but more cases would" in said
    assert "at least 6 cases" in said
    assert ": worse," in command("compare", "a", "b").output


def test_one_that_failed_every_case_is_not_called_close_or_offered_by_price_alone(answer):
    said = answer(tried("a", "1 " * 5, 0.2), tried("b", "0 " * 5, 0.01))
    assert "Too close to call" not in said
    assert said["Too few cases"].endswith("no gap, however wide, separates ranks on 5 cases.")
    assert said["Cheapest of those"].endswith("b scores 0.000, and the leader 1.000.")


def test_a_fall_in_one_case_is_given_with_the_gap(answer):
    rows = tried("a", "11111111 " + "10101010 " * 6), tried("b", "00000000 " + "10101010 " * 6)
    assert answer(*rows)["What would settle it"].startswith(
        "On these very 7 cases, b scores 0.14 below a, which may be chance. In 1 case taken alone"
    )


def test_trials_that_a_budget_cut_off_are_not_passed_over(answer):
    cut = [record("a", f"late{n}", "skipped", reason="the budget of $1 is spent") for n in "123"]
    said = answer(tried("a", "1"), cut)
    assert said["Not counted"] == "3 planned trials were skipped or never finished."


def test_one_trial_of_one_case_asks_for_as_many_as_can_show_anything(answer):
    said = answer(tried("a", "1"), tried("b", "0"))["What would settle it"]
    assert said.startswith("On this one case, b scores 1.00 below a, which may be chance.")
    assert int(re.search(r"About (\d+) more", said)[1]) >= 3


def test_a_tie_has_no_single_leader(answer):
    said = answer(tried("a", "1 0", 0.04), tried("b", "0 1", 0.01))
    assert said["Tied for first"] == "a and b share the lead, each with a score of 0.500."
    assert said["Cheapest of those"].startswith("b costs the least: $0.0100 a trial, against $0.04")
    assert "a and b score the same" in said["What would settle it"]


def test_nobody_leads_with_nothing(answer):
    said = answer(tried("a", "0 0"), tried("b", "0 0"))
    assert said == {"No leader": "Every ranked contestant scores 0."}


@pytest.mark.parametrize(
    ("costs", "text"),
    [
        ((0.1, 0.4), "a costs the least: $0.1000 a trial, against $0.4000 for b. That saves 75%"),
        ((0.1, 0), "b costs the least: nothing, against $0.1000 for a. That saves 100%"),
        ((0.1, 0.1), "a and b each cost $0.1000 a trial."),
        ((0, 0), "a and b cost nothing."),
        ((0.1, UNKNOWN), "The cost of b is not known. So no saving can be given."),
        ((0.1, PARTLY_KNOWN), "The cost of b is not known. So no saving can be given."),
        ((UNKNOWN, 0.2, 0.1), "The cost of a is not known. c costs the least of the others: "),
        ((0.2, Usage(calls=1, cost=0.1, cost_basis="estimated")), "are estimated from tokens."),
    ],
)
def test_a_saving_is_given_only_from_costs_that_are_known(answer, costs, text):
    rows = zip("abc", ["1 1", "1 0", "1 0"], costs, strict=False)
    assert text in answer(*(tried(*row) for row in rows))["Cheapest of those"]


def test_the_cheapest_is_compared_as_well_as_the_runner_up(answer):
    rows = tried("a", "111 111", 0.3), tried("b", "111 110", 0.2), tried("c", "000 000", 0.1)
    said = answer(*rows)["What would settle it"]
    assert "b scores 0.17 below a, which may be chance" in said
    assert "c scores 1.00 below a. That is more than chance explains" in said


def test_the_best_of_many_is_not_declared_ahead_on_the_evidence_for_two(answer, command):
    others = [tried(label, "1 " * 6 + "0 " * 6, 0.02) for label in "bcde"]
    said = answer(tried("a", "1 " * 12, 0.3), *others)["What would settle it"]
    assert "p = 0.031" in command("compare", "a", "b").output
    assert "but among 5 contestants it may not be" in said


def test_one_contestant_with_errors_and_others_that_are_not_ranked(answer):
    older = DOCKER.model_copy(update={"openclaw_version": "2026.6.11"})
    apart = tried("b", "1 1", environment=older)
    said = answer(tried("a", "10 1e"), apart, tried("c", "e e"), tried("reference", "1 1"))
    assert said == {
        "Result": "a scores 0.750 on 2 cases, with a pass rate of 75%. No other contestant is "
        "ranked.",
        "Not counted": "3 trials ended in an error, such as a provider's fault, and so have no "
        "score. 2 trials of b are listed apart, and so not ranked. No trial of c was scored. "
        "reference (scripted) is never ranked with models.",
    }


def test_a_script_is_never_called_a_leader(answer):
    said = answer(tried("reference", "1 1"), tried("noop", "0 0"))
    assert said["No ranking"] == "No model was tested: every reply was scripted."
    assert said["Result"].startswith("reference (scripted) scores 1.000 on 2 cases")


def test_nothing_was_scored(answer):
    assert answer(tried("a", "e"))["No ranking"] == "No trial was scored."


def test_a_board_by_final_score_names_that_figure(answer):
    rows = tried("steady", "111 111 111 000 000"), tried("lucky", "110 " * 5)
    said = answer(*rows, options=["--order=final-score"])
    assert re.fullmatch(r"steady leads, with a FinalScore of \d\d\.\d on 5 cases.", said["Leader"])
    assert "lucky scores 0.07 above steady" in said["What would settle it"]


def test_nobody_leads_with_a_final_score_of_0(answer):
    said = answer(tried("a", "110"), tried("b", "100"), options=["--order=final-score"])
    assert said == {"No leader": "Every ranked contestant has a FinalScore of 0."}


def test_a_suites_weights_are_told_from_the_comparisons(answer):
    rows = tried("a", "1 0 0"), tried("b", "0 1 1")
    for one in (*rows[0], *rows[1]):
        one.case = CaseInfo(id=one.case.id, suite="s", weight=8 if one.case.id == "c0" else 1)
    said = answer(*rows, suites={"s": SuiteInfo()})
    assert said["Leader"] == "a leads, with a score of 0.800 on 3 cases."
    assert "3 cases, weighted alike, b scores 0.33 above a" in said["What would settle it"]


def test_compare_gives_cost_and_time_on_the_shared_cases(command, results):
    only_a = record("a", "extra", 1, usage=billed(9), seconds=900)
    rows = tried("a", "1 " * 10, 0.2, seconds=10), tried("b", "1 " * 10, 0.05, seconds=25)
    store_run(results, 0, [*rows[0], only_a, *rows[1], *tried("c", "1 " * 10, PARTLY_KNOWN)])
    said = command("compare", "a", "b").output
    assert "  Cost per trial $0.2000 billed to $0.0500 billed: 75% less.\n" in said
    assert "  Time per trial 10.0 s to 25.0 s: 2.5 times as much.\n" in said
    assert "to $0.0010 + unknown.\n" in command("compare", "a", "c").output
