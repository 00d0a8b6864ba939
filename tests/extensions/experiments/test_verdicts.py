"""From an experiment's records to its verdict and the words for it."""

import pytest

from pytest_openclaw.core.usage import Usage
from pytest_openclaw.extensions.experiments.verdict import conclude
from pytest_openclaw.extensions.experiments.wording import (
    advice,
    headline,
    notes,
    paragraphs,
    signed,
)
from pytest_openclaw.run.recorded_model import Diverged
from support.records import billed
from support.verdicts import Lab, graded

ALL, NONE = "111 111 111 111", "000 000 000 000"


def told(lab):
    verdict = conclude(trials := lab.trials)
    lines = [line for own in paragraphs(lab.experiment, verdict) for line in own]
    lines += [*notes(trials), *advice(trials, verdict)]
    return "\n".join([headline(lab.experiment, verdict), *lines])


@pytest.mark.parametrize(
    ("new", "old", "result", "said"),
    [
        (ALL, NONE, "better", "Score 1.00 against 0.00: +1.00 (95% interval +0.50 to +1.00, p <"),
        (NONE, ALL, "worse", "12 of 12 pairs scored"),
        (ALL, ALL, "inconclusive", "No difference was seen"),
        (ALL, ALL, "inconclusive", "missed a drop in the score of up to 0.63, or one eval that"),
        ("100 100 100 100", "110 110 110 110", "inconclusive", "About 8 more trials of each"),
        ("00000 11111 11111 11111", "11111 " * 4, "worse", "eval-1 is worse taken alone"),
        (
            "00000 11100 11100 11100",
            "11111 " + "11100 " * 3,
            "worse",
            "eval-1 is worse taken alone",
        ),
        ("000 110 110 110", "111 110 110 110", "inconclusive", "more trials of each"),
        ("E11 111 111 111", "100 000 000 000", "better", "1.00 against 0.00"),
        ("E11 111 111 111", NONE, "better", "new: 1 trial ended in an error: The provider is down"),
        ("1EE 1EE 1EE 11E", ALL, "error", "Only 5 of 12 pairs"),
        ("1SS 1SS 1SS 11S", NONE, "error", "Only 5 of 12 pairs"),
        ("EEE EEE", "111 111", "error", "Only 0 of 6 pairs"),
        ("EEE 111 111 111", NONE, "error", "no scored pair of eval-1"),
        ("EEE 000 000 000", ALL, "worse", "9 of 12 pairs"),
        ("SSS 111 111 111", "SSS 111 111 111", "inconclusive", "3 trials skipped: no funds"),
        ("0 0 0 0", "1 1 1 1", "error", "That takes --trials 2 or more"),
        ("111 111 111 11-", NONE, "error", "The run did not finish"),
        ("111 111 111 11U", NONE, "error", "not proved in 1 trial: SKILL.md has no description"),
    ],
)
def test_two_arms(new, old, result, said):
    text = told(Lab(new=new, old=old))
    assert text.startswith(f"jam, baseline: {result}\n")
    assert said in text
    assert ("Score" in text) == (result != "error")


def test_a_smoke_run_may_be_small_but_not_broken():
    assert conclude(Lab(new="0", old="1", about={"is_smoke": True}).trials).result == "inconclusive"
    assert conclude(Lab(new="E", old="1", about={"is_smoke": True}).trials).result == "error"


def test_several_arms_are_corrected_together_and_the_worst_decides():
    old = "1111 0000"
    assert conclude(Lab(a="0000 0000", old=old).trials).result == "worse"
    assert conclude(Lab(a="0000 0000", b="1111 1111", old=old).trials).result == "inconclusive"
    # An arm whose scores no shuffle can change takes nothing from the others.
    assert conclude(Lab(a="0000 0000", b=old, old=old).trials).result == "worse"
    half = "111 111 000 000"
    assert conclude(Lab(a=ALL, b=ALL, old=half).trials).result == "better"
    assert conclude(Lab(a=ALL, b=half, old=half).trials).result == "inconclusive"
    text = told(Lab(a=ALL, typos=NONE, clean=half, about={"mode": "adversarial"}))
    assert text.startswith("jam, adversarial: worse")
    assert "p = 0.01, both corrected for 2 comparisons" in text
    assert "Degradation, clean less perturbed: +0.50." in text


def test_the_changes_in_tokens_cost_and_time_are_of_the_pairs():
    lab = Lab(new="111 11E", old="000 000")
    for arm, size in (("new", 3), ("old", 2)):
        for one in lab.of(arm):
            one.attempts[0].usage = billed(size / 100, input_tokens=size * 900, output_tokens=size)
            one.attempts[0].agent_seconds = size
    lab.of("old")[-1].attempts[0].agent_seconds = 999
    assert (
        "tokens 2,703 against 1,802 (+50%); cost $0.0300 against $0.0200 (+50%); "
        "time 3.0 s against 2.0 s (+50%)."
    ) in told(lab)
    lab.records[0].attempts[0].usage = Usage(calls=1, cost=None, cost_basis="unknown")
    assert "; cost unknown; " in told(lab)


@pytest.mark.parametrize(
    ("new", "old", "result", "method"),
    [
        ("1 0", "1 1", "worse", "deterministic"),
        ("11 11", "11 00", "better", "deterministic"),
        ("1", "1", "inconclusive", "deterministic"),
        ("111 110", "111 111", "inconclusive", "exact"),
    ],
)
def test_with_no_model_one_trial_decides_unless_trials_disagree(new, old, result, method):
    lab = Lab(new=new, old=old)
    for one in lab.records:
        one.attempts[0].usage = Usage()
    (compared,) = conclude(lab.trials).comparisons
    assert (compared.result, compared.test.method) == (result, method)
    assert "(no model took part)" in told(lab)


def test_a_script_has_no_noise_and_a_recording_keeps_its_models():
    scripted = Lab(new="0", old="1", who={"is_live": False})
    assert told(scripted).startswith("jam, baseline: worse (scripted: no model was tested)")
    replayed = Lab(new="0 1 1 1 1 1", old="1 " * 6, who={"is_live": False, "is_replayed": True})
    assert told(replayed).startswith("jam, baseline: inconclusive (replayed: no model was tested)")


def test_one_trial_that_does_not_go_as_recorded_is_an_error():
    who = {"is_live": False, "is_replayed": True}
    assert conclude(Lab(new="110 111 111 111", old=NONE, who=who).trials).result == "better"
    assert conclude(Lab(new="11E 111 111 111", old=NONE, who=who).trials).result == "error"
    lab = Lab(new="110 111 111 111", old=NONE, who=who)
    lab.of("new")[2].grade = Diverged("The result of tool call 2", "56.00", "Traceback").grade
    assert conclude(lab.trials).result == "error"
    assert "1 trial of new did not go as recorded. eval-1: The result of tool call 2" in told(lab)


def test_assertions_that_do_not_tell_the_arms_apart_are_pointed_out():
    lab = Lab(new="1111", old="1111")
    for one in lab.records:
        is_new = one.contestant.arm == "new"
        one.grade = graded([True, False, is_new, not is_new or one.trial == 1])
    assert advice(lab.trials, conclude(lab.trials)) == [
        'eval-1: "claim 4" held in 1 of 4 trials of new, and 4 of 4 of old.',
        'eval-1: "claim 2" failed in every trial of every arm. Is it fair, and can it be checked?',
        'eval-1: "claim 1" held in every trial of every arm, so it does not tell them apart.',
    ]


def test_trigger_accuracy():
    lab = Lab(trigger="111 10E 100 111", about={"mode": "trigger-accuracy"})
    for number, info in enumerate(lab.experiment.evals.values()):
        info.should_trigger = number < 2
    for one in lab.records:
        wanted = lab.experiment.evals[one.case.id].should_trigger
        one.skill_loaded = wanted == (one.outcome == "passed")
    assert told(lab).splitlines()[:2] == [
        "jam, trigger-accuracy",
        "Loading of the skill in trigger: TP 4, FP 2, TN 4, FN 1; "
        "precision 0.67, recall 0.80, F1 0.73.",
    ]
    assert "did not load the skill for eval-2." in told(lab)
    assert "wrongly loaded the skill for eval-3." in told(lab)
    for one in lab.records:
        one.skill_loaded = False
    assert "precision n/a, recall 0.00, F1 0.00" in told(lab)
    assert conclude(Lab(trigger="1EE").trials).result == "error"
    assert conclude(Lab(trigger="111 EEE 111").trials).problems == [
        "Errors left no scored trial of eval-2."
    ]


def test_only_zero_is_shown_as_zero():
    assert [*map(signed, (0.4, -0.0, -0.0012))] == ["+0.40", "+0.00", "-0.001"]
