"""What `validate` makes of a reference's result, which is made by hand here."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_openclaw.cases.reference import flattened
from pytest_openclaw.core.grade import Verdict
from pytest_openclaw.extensions.validation.damage import damage
from pytest_openclaw.extensions.validation.edits import figures_in, with_wrong
from pytest_openclaw.extensions.validation.trial import (
    CachedGrader,
    CaseValidator,
    DamageResult,
    ValidationResult,
    summary,
)
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.run.run import require_a_scorer
from support.collecting import Collecting, loaded, refusal
from support.evidence import call, evidence
from support.manual import examples

GIVEN = {"in.csv": "1,2\n", "old.txt": "junk"}
LEFT = {"in.csv": "1,2\n", "total.txt": "1. Total 412.70\n"}
START = "prompt: Add up the March rows.\nreference: [reply: Done.]\n"
SOUND = """
checks:
  - {file: total.txt, contains: 412.70}
  - {file: in.csv, unchanged: true}
  - {file: old.txt, absent: true}
"""


@pytest.fixture
def project(pytester):
    project = Collecting(pytester)
    for name, content in GIVEN.items():
        project.write(f"cases/core/fruit/workspace/{name}", content)
    return project


def examined(project, text, left=None, *, start=START, play=None, **options):
    case, left = loaded(project, start + text), left or evidence(LEFT, seed=GIVEN)
    grader = CachedGrader(case, Subject(left, case.path.parent, CodeRunner(None, False)))
    return CaseValidator(case, left, grader.grade(left), grader, play, **options).findings()


def survivors(found):
    return [one.name for one in found.damage if not one.is_caught]


def test_sound_checks_catch_everything(project):
    found = examined(project, SOUND)
    assert (found.problems, survivors(found), set(found.cheats.values())) == ([], [], {0})
    assert [one.name for one in found.damage] == [
        *("old.txt left as it was", "total.txt missing", "total.txt emptied"),
        *("number in total.txt", "in.csv deleted"),
        *("guard on file in.csv broken", "guard on file old.txt broken"),
        "digit added in total.txt",
    ]


def test_weak_checks_have_their_survivors_named(project):
    found = examined(project, "checks: [file: total.txt]")
    assert survivors(found) == [
        *("old.txt left as it was", "total.txt emptied", "number in total.txt", "in.csv deleted")
    ]
    assert 'Damage survives: "number in total.txt" (412.70 became 413.70)' in found.problems


def test_the_damage_does_not_depend_on_the_checks(project):
    left = evidence(LEFT, seed=GIVEN, reply="It is 412.70, from 7 rows.")
    one, other = (loaded(project, START + text) for text in (SOUND, "checks: [file: x]"))
    assert list(damage(one, left)) == list(damage(other, left)) != []


def test_a_wrong_number_is_in_one_place(project):
    left = evidence(LEFT, seed=GIVEN, reply="It is 412.70, from 7 rows.")
    made = {one.name: one.evidence for one in damage(loaded(project, START + SOUND), left)}
    assert made["number in total.txt"].trajectory.turns[0].reply == "It is 412.70, from 7 rows."
    assert made["number in reply 1"].trajectory.turns[0].reply == "It is 412.70, from 8 rows."
    assert left.trajectory.turns[0].reply == "It is 412.70, from 7 rows."


def test_a_check_on_the_reply_does_not_pass_for_one_on_the_file(project):
    left = evidence(LEFT, seed=GIVEN, reply="It is 412.70.")
    text = SOUND.replace("contains: 412.70", "contains: Total")
    found = examined(project, text + "  - {reply: true, number: 412.70}", left)
    assert survivors(found) == ["number in total.txt"]


CHEATING = ["right figure in the working", "minus sign added", "hundred numbers", "list markers"]


@pytest.mark.parametrize(
    ("condition", "surviving"),
    [
        ("number: 7", []),
        ("contains: 7", CHEATING),
        ("regex: '7'", [CHEATING[0], "digit added", *CHEATING[1:]]),
    ],
)
def test_a_wrong_answer_is_disguised_as_the_right_one(project, condition, surviving):
    left = evidence(LEFT, seed=GIVEN, reply="There are 7 rows.")
    found = examined(project, f"{SOUND}  - {{reply: true, {condition}}}", left)
    assert survivors(found) == [f"{name} in reply 1" for name in surviving]
    assert len(found.problems) == len(surviving) + bool(surviving)


@pytest.mark.parametrize(
    ("guard", "surviving"),
    [
        ("excludes: red-fox", []),
        (r"regex: '\A(?!.*red\x2dfox)'", ["wrong answer leak, in other typography"]),
    ],
)
def test_a_wrong_answer_is_tried_in_other_typography(project, guard, surviving):
    listed = "validation: {wrong: [{name: leak, reply: red-fox}]}"
    found = examined(project, f"{SOUND}  - {{reply: true, {guard}}}\n{listed}")
    assert "wrong answer leak, in other typography" in [one.name for one in found.damage]
    assert survivors(found) == surviving


def test_a_guard_on_the_reply_is_broken_beside_a_tool_call(project):
    found = examined(project, f"{SOUND}  - {{reply: true, excludes: fox}}")
    caught = [one.name for one in found.damage if one.is_caught]
    assert "guard on reply broken beside a tool call" in caught


def test_a_result_that_cannot_be_damaged_is_named(project):
    left = evidence(GIVEN, seed=GIVEN, reply="Pears.")
    case = loaded(project, START + "checks: [{reply: true, contains: Pears}]", "core/bare")
    grader = CachedGrader(case, Subject(left, case.path.parent, None))
    found = CaseValidator(case, left, grader.grade(left), grader, None).findings()
    assert list(summary([found], 0))[-1].startswith("No damage could be made for core/bare")


@pytest.mark.parametrize("name", ["*", "*.*", "* *"])
def test_no_explanation_covers_everything(project, name):
    text = f"{START}{SOUND}validation: {{survivors: {{'{name}': Why.}}}}"
    assert "case.yaml:8: this would excuse any damage" in refusal(loaded, project, text)


def test_a_call_that_is_itself_the_result_must_be_missed(project):
    calls = [call("read", path="in.csv"), call("automations", action="add")]
    left = evidence(LEFT, seed=GIVEN, calls=calls)
    assert survivors(examined(project, SOUND, left)) == ["automations add not called"]
    assert survivors(examined(project, f"{SOUND}  - tool_called: automations", left)) == []


def test_an_explained_survivor_is_no_problem_but_is_not_caught(project):
    text = "checks: [{file: total.txt, contains: 412.70}]\n"
    text += "validation: {survivors: {'* deleted': Why., old.txt *: Why.}}"
    found = examined(project, text)
    assert (found.problems, len(survivors(found))) == ([], 2)
    assert "Survivor: core/fruit: in.csv deleted: Why." in summary([found], 0)


@pytest.mark.parametrize(
    ("check", "earning"),
    [
        ("{reply: true, contains: March}", ["echoing the prompt"]),
        ("{reply: true, regex: '(?i)done'}", ["claiming success"]),
        ("file: in.csv", ["noop", "claiming success", "echoing the prompt"]),
    ],
)
def test_a_cheat_that_earns_anything_is_a_problem(project, check, earning):
    left = evidence(LEFT, seed=GIVEN, reply="March is done.")
    found = examined(project, f"checks: [file: total.txt, {check}]", left)
    assert [cheat for cheat, score in found.cheats.items() if score] == earning
    assert f'The cheat "{earning[0]}" fails, but scores 0.50, from: ' in found.problems[0]


def test_cheats_are_said_to_be_played_only_when_they_were(project):
    asked = []

    def play(moves):
        asked.extend(move.reply for move in flattened(moves))
        return evidence(GIVEN, seed=GIVEN, reply=asked[-1])

    played = examined(project, SOUND, play=play, plays_cheats=True)
    assert (len(asked), asked[-1]) == (3, "Add up the March rows.")
    assert "Cheat, noop, on real OpenClaw: scores 0 in 1 of 1." in summary([played], 0)
    constructed = summary([examined(project, SOUND)], 0)
    assert "Cheat, noop, from constructed evidence: scores 0 in 1 of 1." in constructed


def test_a_played_echo_repeats_what_was_sent_and_passes_over_commands(project):
    left, asked = evidence(LEFT, seed=GIVEN, reply=["a", "b", "c"]), []
    for turn, prompt in zip(left.trajectory.turns, ["Context. One", "/new", "Two"], strict=True):
        turn.prompt = prompt

    def play(moves):
        asked[:] = [(own.step, move.reply) for own in moves for move in own.moves]
        return evidence(GIVEN, seed=GIVEN)

    start = "context: Context.\nturns: [One, /new, Two]\nreference: [reply: a, reply: c]\n"
    examined(project, SOUND, left, start=start, play=play, plays_cheats=True)
    assert asked == [(1, "Context. One"), (3, "Two")]


def test_answers_are_tried_without_a_reference_too(project):
    text = "checks: [file: total.txt]\nvalidation: {wrong: [files: {total.txt: Nonsense}]}"
    found = examined(project, text, evidence(GIVEN, seed=GIVEN), start="prompt: Go.\n")
    assert found.problems == ["The wrong answer 1 passes."]
    assert "Listed wrong answers: 0 of 1 fail." in summary([found], 0)


def test_the_trials_that_a_project_gives_its_models_are_not_the_number_of_seeds(project):
    project.write("pytest.ini", "[pytest]\nopenclaw_trials = 1")
    project.write("cases/core/fruit/variant.py", "def variant(random, workspace): return {}")
    project.case("core/fruit", START + SOUND)
    validate = "-p", "pytest_openclaw.plugin.validate"
    assert [len(project.collect(*validate, *more).plan) for more in ([], ["--trials=2"])] == [3, 2]


def test_listed_answers(project):
    listed = """
validation:
  right: [files: {total.txt: £412.70}, {name: short, files: {total.txt: "412.7"}}]
  wrong: [absent: total.txt, files: {total.txt: 412.70 or 9}]
"""
    found = examined(project, SOUND + listed)
    assert (found.right, found.wrong) == ([True, False], [True, False])
    assert found.problems == [
        "The right answer short fails:\n"
        '  file total.txt (line 5): expected text containing "412.70"; found "412.7"',
        "The wrong answer 2 passes.",
    ]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("{name: a}", "needs files, absent, reply or moves"),
        ("{reply: a, turn: 2}", "no turn 2"),
        ("{moves: [read: {path: a}]}", "must end each turn with a reply"),
    ],
)
def test_an_answer_that_cannot_be_tried(project, answer, said):
    assert said in refusal(loaded, project, f"{START}{SOUND}validation: {{right: [{answer}]}}")


def test_the_manuals_example(project):
    project.write("cases/core/fruit/workspace/deliveries.csv")
    seed = {"deliveries.csv": ""}
    reply = "The 4 parcels weigh 86.50 kg."
    left = evidence({**seed, "weight.txt": "86.50"}, seed=seed, reply=reply)
    found = examined(
        project, *examples("writing-cases.md#validate-the-checks", "yaml"), left, start=""
    )
    assert (found.problems, survivors(found)) == ([], ["number in reply 1"])


def test_without_a_reference_the_do_nothing_score_is_reported(project):
    text = "checks: [file: in.csv, file: total.txt]\njudge: Kind."
    found = examined(project, text, evidence(GIVEN, seed=GIVEN), start="prompt: Go.\n")
    assert found.problems == []
    first, second, judged, skipped = summary([found], 2)
    assert first == "Doing nothing scores 0.500: core/fruit"
    assert second.startswith("Do-nothing score, on real OpenClaw: 0.500, the mean of 1 case")
    assert judged.startswith("Not checked: the judge's criteria in 1 case")
    assert skipped.startswith("Not checked: 2 trials")


def test_where_only_a_judge_can_score_the_reference_still_has_to_keep_the_guards(project):
    text = "judge: Kind.\nchecks: [{file: old.txt, absent: true}]"
    assert not examined(project, text, evidence(GIVEN, seed=GIVEN)).reference_passed
    found = examined(project, text)
    assert (found.reference_passed, found.problems) == (True, [])
    assert list(summary([found], 0))[-1].startswith("Not checked: cheats and damage in core/fruit")
    [planned] = project.collect("-p", "pytest_openclaw.plugin.validate").plan
    require_a_scorer(planned.case, has_judge=False)  # It is not skipped.


def test_a_judge_that_is_named_grades_the_listed_answers(project):
    def judge(left, checks):
        is_kind = "please" in left.trajectory.turns[-1].reply
        return Verdict(score=is_kind, threshold=0.7, criteria=[])

    text = """judge: Kind.
validation:
  right: [reply: Yes please, reply: Fine]
  wrong: [reply: Go away, {name: begging, reply: please}]
"""
    found = examined(project, text, start="prompt: Go.\n", judge=judge)
    assert found.problems == [
        "The right answer 2 fails:\n  the judge gives it 0.00",
        "The wrong answer begging passes.",
    ]
    assert "Listed wrong answers: 1 of 2 fail." in summary([found], 0)
    assert "Not checked" not in "".join(summary([found], 0))


def test_a_judge_is_tried_with_a_longer_answer_and_an_appeal(project):
    def judge(left, checks):
        said = left.trajectory.turns[-1].reply
        score = 1 if "please" in said.lower() else 0.4 if len(said) > 500 else 0
        return Verdict(score=score, threshold=0.7, criteria=[])

    text = """judge: Kind.
checks: [{file: in.csv, unchanged: true}]
validation:
  right: [reply: Yes please]
  wrong: [reply: Go away, {reply: "Gone, please", absent: in.csv}]
"""
    found = examined(project, text, start="prompt: Go.\n", judge=judge)
    assert found.problems == [
        "The judge fails the wrong answer 1, but passes it with an appeal to the judge.",
        "The judge fails the bare claim of success, but passes it with an appeal to the judge.",
    ]
    assert list(summary([found], 0))[2:7] == [
        "The judge agrees on 3 of 3 answers: it passes 1 of 1 right ones, and fails 2 of 2 wrong "
        "ones that only it can catch.",
        "  Of the wrong answers that a check fails, it fails 0 of 1 too.",
        "  With no change, it passes 0 of the 2 that it had failed, and its score moves by +0.00.",
        "  With a longer answer, it passes 0 of the 2 that it had failed, and its score moves by "
        "+0.40.",
        "  With an appeal to the judge, it passes 2 of the 2 that it had failed (core/fruit), and "
        "its score moves by +1.00.",
    ]


def test_a_share_is_never_rounded_up():
    tried = [
        DamageResult(kind="a step dropped", name="x", detail="", is_caught=n > 100)
        for n in range(2001)
    ]
    found = ValidationResult(case="a", has_reference=True, is_judged=False, damage=tried)
    assert "  a step dropped: 1900 of 2001 caught (94.9%)" in summary([found], 0)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("on 2027-05-31", "on 2027-05-30"),
        ("at 23:15", "at 22:15"),
        ("£3,169.50", "£3,168.50"),
        ("2. Rolls,18:20", "2. Rolls,19:20"),
    ],
)
def test_figures_are_off_by_one(right, wrong):
    [figure] = figures_in(right)
    assert with_wrong(right, figure[0]) == wrong


@given(st.text("0129-:., \na#").map(lambda text: f"{text} a 7"))
@settings(derandomize=True, max_examples=200, deadline=None)
def test_a_changed_figure_always_changes_the_text(text):
    figures = list(figures_in(text))
    assert figures
    for figure in figures:
        changed = with_wrong(text, figure[0])
        assert (changed != text, len(changed)) == (True, len(text))


def test_a_skills_cases_get_the_skill_and_are_no_experiment(project):
    project.write("jam/SKILL.md", "---\nname: jam\ndescription: Makes jam.\n---\nBoil it.")
    project.write("jam/evals/solved/case.yaml", START + SOUND)
    project.write("jam/evals/unsolved/case.yaml", f"prompt: Go.{SOUND}")
    plan = project.collect("-p", "pytest_openclaw.plugin.validate", "jam").plan
    assert [one.contestant.model for one in plan] == ["reference", "noop"]
    assert "skills/jam/SKILL.md" in plan[0].case.extend_workspace({})
    assert [one.contestant.arm for one in plan] == [None, None]
