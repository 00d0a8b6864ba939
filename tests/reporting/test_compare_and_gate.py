import pytest

from pytest_openclaw.core.record import CaseInfo, ContestantInfo, Fingerprints, IdentityParts
from pytest_openclaw.reporting.comparison import sides_of
from pytest_openclaw.reporting.gate import Gate
from pytest_openclaw.run.recorded_model import Diverged
from support.records import DOCKER, record, standings, store_run

OLDER = DOCKER.model_copy(update={"openclaw_version": "2026.6.11"})
GOOD, FALLEN = [1] * 10, [0] * 7 + [1] * 3
NOISY = ["11110"] * 19


def scores(label, values, **fields):
    return [record(label, f"case{n}", value, **fields) for n, value in enumerate(values)]


def tried(label, *cases):
    """Each case is a word such as "110", with a digit for each trial's score."""
    return [
        record(label, f"case{n}", int(digit), trial=trial)
        for n, word in enumerate(cases)
        for trial, digit in enumerate(word, 1)
    ]


def test_one_case_that_broke_among_noisy_ones_is_worse(command, results):
    store_run(results, 0, [*tried("a", "11111", *NOISY), *tried("b", "00000", *NOISY)])
    said = command("compare", "a", "b")
    assert (said.code, "Worse taken alone: case0." in said.output) == (1, True)


def test_two_versions_of_openclaw(command, results):
    old = store_run(results, 0, scores("a", GOOD, environment=OLDER))
    new = store_run(results, 1, scores("a", FALLEN))
    said = command("compare", old.path.name, new.path)
    assert said.code == 1
    for part in (
        "a against a: worse, on these 10 cases.",
        "Score 1.000 to 0.300: -0.700",
        "p = 0.016",
        "7 cases moved:\n    -1.00  case0 (1.00 to 0.00)",
        "Set-up: OpenClaw 2026.9.6, not 2026.6.11.",
    ):
        assert part in said.output
    back = command("compare", new.path, old.path)
    assert (back.code, ": better," in back.output) == (0, True)


def test_two_models_by_label_or_in_folders(command, results):
    store_run(results, 0, [*scores("m/a:free", GOOD), *scores("m/b", [0, *GOOD[1:]])])
    for sides in (["m/a:free", "m/b"], [f"{results}::m/a:free", f"{results}::m/b"]):
        said = command("compare", *sides)
        assert (said.code, "m/b against m/a:free: inconclusive" in said.output) == (0, True)
        assert "more trials of each case would settle it" in said.output
        assert "Set-up: model m/b, not m/a:free." in said.output
    assert "Did you mean 'm/b'?" in command("compare", "m/a:free", "m/bb").output


def test_a_case_that_changed_is_compared_and_one_without_a_score_is_left_out(command, results):
    old = store_run(
        results, 0, scores("a", [1, 1, 1], fingerprints=Fingerprints(agent="", task=""))
    )
    records = scores("a", [0, "error", 1], fingerprints=Fingerprints(agent="", task=""))
    records[0].fingerprints = Fingerprints(agent="", task="harder")
    said = command("compare", old.path, store_run(results, 1, records).path).output
    for part in (
        "on these 2 cases.",
        "one side only: case1.",
        "has changed: case0.",
        "can show nothing",
    ):
        assert part in said


def under(agents_md="first", task="task", **more):
    parts = IdentityParts(
        agent_id="basic", agent_files={"AGENTS.md": agents_md}, agent_config="config"
    )
    prints = Fingerprints(agent=agents_md + task, task=task, parts=parts, **more)
    return {"fingerprints": prints}


OTHER_IMAGE = {"environment": DOCKER.model_copy(update={"image_digest": "sha256:" + "cd" * 32})}
CHANGES = [
    (under("edited"), "other files of the agent (AGENTS.md)"),
    (under() | OTHER_IMAGE, "another image"),
    (under(checks="stricter"), "other checks"),
    (under(task="harder"), "another prompt or other files in the case"),
]


@pytest.mark.parametrize(("change", "part"), CHANGES)
def test_a_model_is_not_credited_with_another_change(command, results, change, part):
    store_run(results, 0, scores("a", FALLEN, **under(checks="checks")))
    store_run(results, 1, scores("b", GOOD, **change))
    said = command("compare", "a", "b").output
    assert "better, on these 10 cases, but more than the model differs." in said
    assert f"Set-up: model b, not a; {part}." in said


@pytest.mark.parametrize(("change", "part"), CHANGES)
@pytest.mark.parametrize(("values", "fails"), [(GOOD, False), (FALLEN, True)])
def test_a_gate_goes_on_across_a_change_and_names_it(results, change, part, values, fails):
    before = standings(store_run(results, 0, scores("a", GOOD, **under(checks="checks"))))
    after = standings(store_run(results, 1, scores("a", values, **change)))
    decision = Gate(baseline=sides_of(before)).decide(after)
    assert (decision.fails, f"  Set-up: {part}." in decision.lines) == (fails, True)


def test_two_models_are_taken_in_the_set_up_that_they_share(command, results):
    store_run(results, 0, [*scores("a", GOOD, **under()), *scores("b", GOOD, **under())])
    edited = under("edited")
    store_run(results, 1, [r for who in "bcd" for r in scores(who, FALLEN, **edited)])
    said = command("compare", "a", "b").output
    assert "inconclusive, on these 10 cases.\n" in said
    assert "Set-up: model b, not a.\n" in said


@pytest.mark.parametrize(
    "later",
    [
        {"environment": OLDER},
        {"contestant": ContestantInfo(label="b", model="b", is_live=True, agent="other")},
    ],
)
def test_a_set_up_that_shares_no_case_is_not_picked(command, results, later):
    store_run(results, 0, scores("a", GOOD))
    store_run(results.with_name("new"), 1, scores("b", FALLEN))
    store_run(results.with_name("new"), 2, [record("b", f"x{n}", 1, **later) for n in range(12)])
    said = command("compare", f"{results}::a", "new::b")
    assert (said.code, ": worse, on these 10 cases." in said.output) == (1, True)


def test_other_trial_numbers_and_runs_are_no_difference(command, results):
    old = store_run(results, 0, scores("a", GOOD, **under()))
    later = under()
    later["fingerprints"].agent = "That of trial 2"
    new = store_run(results, 1, scores("a", GOOD, trial=2, **later))
    assert "Set-up: the same.\n" in command("compare", old.path, new.path).output


def test_editions_are_not_compared(command, results):
    [private] = scores("a", [1])
    private.case = CaseInfo(id="case0", edition="5eed")
    runs = store_run(results, 0, scores("a", [1])), store_run(results, 1, [private])
    said = command("compare", *(run.path for run in runs))
    assert (said.code, "cannot be compared" in said.output) == (4, True)


@pytest.mark.parametrize(
    ("records", "fails", "said"),
    [
        (scores("a", [1] * 8 + [0] * 2), False, "ok: a scores 0.800"),
        (scores("a", [0.79999]), True, "FAILS: a scores 0.79999,"),
        (scores("a", [1] * 9 + ["error"]), False, "ok: a scores 1.000"),
        (scores("a", [1] * 8 + ["error", "skipped"]), True, "only 8 of 10 trials have a score"),
        (scores("a", ["error"]), True, "only 0 of 1"),
        ([*scores("a", [1]), *scores("b", [0])], True, "FAILS: b scores 0.000"),
        ([*scores("a", [1]), *scores("noop", [0])], False, "ok: a"),
        (scores("noop", [0]), True, "FAILS: noop (scripted)"),
    ],
)
def test_a_minimum_score(command, results, records, fails, said):
    store_run(results, 0, records)
    done = command("report", "--min-score=0.8")
    assert (done.code, said in done.output) == (int(fails), True)


@pytest.mark.parametrize(
    ("stored", "records", "fails", "said"),
    [
        (scores("a", GOOD), scores("a", [0, *GOOD[1:]]), False, "a: not shown to be worse"),
        (scores("a", GOOD), scores("new", GOOD), False, "ok: new against a"),
        (scores("a", GOOD), scores("a", FALLEN), True, "FAILS: a against a: worse"),
        (scores("a", [1] * 4), scores("a", [0] * 4), True, "it takes 2 of each case"),
        (scores("a", GOOD), scores("a", [0, 1] * 5), True, "-0.500, one-sided p = 0.031."),
        (scores("a", GOOD), scores("a", GOOD), False, "up to 0.62, or one case that broke"),
        (scores("a", FALLEN), scores("a", GOOD), False, "It could have missed a drop"),
        (
            [*scores("a", GOOD), *scores("b", GOOD)],
            [*scores("a", GOOD), *scores("b", [0, 1] * 5)],
            True,
            "FAILS: b against b: worse",
        ),
        (tried("a", "11111", *NOISY), tried("a", "00000", *NOISY), True, "taken alone: case0."),
        (tried("a", "11111", *NOISY), tried("a", "11111", *NOISY), False, "of up to 0.21.\n"),
        (scores("reference", GOOD), scores("reference", [0, *GOOD[1:]]), True, "a real fall"),
        (scores("reference", [1]), scores("reference", [1]), False, "No model had a say"),
        (tried("noop", *["110"] * 4), tried("noop", "100", *["110"] * 3), False, "have missed"),
        (scores("a", GOOD), scores("a", GOOD * 2), True, "a stored score for 90%"),
        (scores("a", GOOD), scores("a", [1] * 7 + ["error"] * 3), True, "only 7 of 10"),
        (scores("a", GOOD), [*scores("a", GOOD), *scores("b", GOOD)], True, "does not have b"),
        (scores("a", GOOD), scores("reference", GOOD), True, "not have reference (scripted)"),
        (scores("noop", [0] * 10), scores("a", FALLEN), True, "does not have a"),
        (scores("a", ["error"] * 10), scores("a", GOOD), True, "no case has a score on both"),
    ],
)
def test_not_worse_than_a_stored_run(results, stored, records, fails, said):
    before = sides_of(standings(store_run(results, 0, stored)))
    decision = Gate(baseline=before).decide(standings(store_run(results, 1, records)))
    assert (decision.fails, said in "\n".join(decision.lines)) == (fails, True)


def test_a_replay_that_departs_from_its_recording_fails_a_gate(command, results):
    who = ContestantInfo(label="a", model="a", is_live=False, is_replayed=True, agent="basic")
    as_recorded = scores("a", [0, *GOOD], contestant=who)
    assert command("report", store_run(results, 0, as_recorded).path, "--min-score=0.8").code == 0
    departed = scores("a", [Diverged("A result", "1", "2").grade, *GOOD], contestant=who)
    done = command("report", store_run(results, 1, departed).path, "--min-score=0.8")
    assert done.code == 1
    assert "1 trial did not go as recorded: case0." in done.output.splitlines()[-1]


def test_a_run_that_was_stopped_never_passes(results):
    run = standings(store_run(results, 0, scores("a", GOOD)))
    assert Gate(0).decide(run, was_interrupted=True).fails


def test_private_tests_are_paired_by_what_they_are_and_named_by_number(command, results):
    def run(day, **scored):
        records = [record("a", f"t[{name}]", score) for name, score in scored.items()]
        for one in records:
            one.case.is_private = True
        return store_run(results, day, records).path

    said = command("compare", run(0, hidden=0, secret=1), run(1, secret=0.5)).output
    assert "-0.50  t[1] (1.00 to 0.50)" in said
    assert "hidden" not in said.replace(str(results), "")
    assert "secret" not in said.replace(str(results), "")


def test_a_gate_that_finds_only_other_tests_fails(project):
    project.write("test_other.py", "def test_it():\n    assert 1 + 1 == 2")
    run = project.pytest("test_other.py", "--openclaw-min-score=0")
    assert (run.code, "gate: failed, as no trial was run" in run.output) == (1, True)


def test_a_gate_says_that_its_step_summary_could_not_be_written(project):
    project.asking("one", env="NO_SUCH_VARIABLE")  # So that no agent starts.
    project.env["GITHUB_STEP_SUMMARY"] = str(project.path)
    said = project.pytest("cases", "--openclaw-sandbox=local", "--openclaw-min-score=0").output
    board, _, gate = said.partition("OpenClaw gate: failed")
    assert "GITHUB_STEP_SUMMARY cannot be written" in board
    assert "GITHUB_STEP_SUMMARY cannot be written" in gate


@pytest.mark.parametrize(("last", "fails"), [("error", True), (1, False)])
def test_a_case_that_only_has_errors_fails_a_gate(results, last, fails):
    before = sides_of(standings(store_run(results, 0, tried("a", *["111"] * 20))))
    broken = [
        record("a", "case19", one, trial=n) for n, one in enumerate(["error"] * 2 + [last], 1)
    ]
    after = standings(store_run(results, 1, [*tried("a", *["111"] * 19), *broken]))
    for gate in (Gate(baseline=before), Gate(min_score=0.99)):
        decision = gate.decide(after)
        said = "FAILS: a: errors left no score for case19." in decision.lines
        assert (decision.fails, said) == (fails, fails)
