"""evals.json with the keys, and in the places, that other tools give it."""

import json

import pytest

import pytest_openclaw.plugin.experimenting  # noqa: F401 (or pytester would import it for each run)
from pytest_openclaw.core.grade import CriterionScore, Verdict
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.scoring import run_checks
from support.collecting import Collecting
from support.evidence import call, evidence
from support.project import new_project
from support.skills import EVAL, SKILL_MD, write_skill

ASKED = "How long do I boil it?"


@pytest.fixture
def project(pytester):
    return Collecting(pytester)


def collect(project, document, *options):
    write_skill(project)
    project.write("jam/evals/evals.json", json.dumps(document))
    return project.collect("jam", "--trials=1", *options)


def criteria(collected):
    return [criterion.text for criterion in collected.plan[0].case.judge.criteria]


def graded(collected, left, *judged):
    case = collected.plan[0].case
    marks = [CriterionScore(text="x", score=score) for score in judged]
    verdict = Verdict(score=0, threshold=0.7, criteria=marks) if marks else None
    results = run_checks(case.checks, case.path, Subject(left, case.path.parent, None))
    grade = case.rule.score(results, verdict, left)
    return round(grade.score, 2), grade.passed


ONE = {"prompt": ASKED, "assertions": ["It says ten minutes."]}


@pytest.mark.parametrize(
    "document",
    [
        {"version": "2", "cases": [ONE]},
        {"skill": "jam", "test_cases": [ONE]},
        ONE,
        [{"question": ASKED, "expected_behavior": ["It says ten minutes."]}],
        [{"query": ASKED, "expected_behavior": "It says ten minutes."}],
        [{"task": ASKED, "assertions": [], "expectations": ["It says ten minutes."]}],
        [ONE | {"assertions": [{"name": "time", "description": "It says ten minutes."}]}],
        [ONE | {"assertions": [{"id": 4, "type": "semantic", "check": "It says ten minutes."}]}],
    ],
)
def test_other_names_for_the_same_thing(project, document):
    collected = collect(project, document)
    assert collected.plan[0].case.turns[0].prompt == ASKED
    assert criteria(collected) == ["It says ten minutes."]
    assert "warning" not in collected.output


def test_ground_truth_is_judged_alone_or_shown_beside_the_assertions(project):
    alone = collect(project, [{"question": ASKED, "ground_truth": {"minutes": 10}}])
    assert criteria(alone) == ['The outcome is, in substance: {"minutes": 10}']
    beside = collect(project, [ONE | {"ground_truth": "At 105 C.", "must_not": ["Add water."]}])
    assert criteria(beside) == ["It says ten minutes.", "This must not be so: Add water."]
    assert "At 105 C." in beside.plan[0].case.judge.anchors[1]


def test_patterns_count_like_the_judged_assertions(project):
    patterns = {"must_have": [r"Boil\s+\d+"], "must_not_have": ["micro-?wave", "$5.00"]}
    collected = collect(project, [ONE | patterns])
    assert graded(collected, evidence(reply="**Boil** 10 minutes."), 1) == (1, True)
    assert graded(collected, evidence(reply="Boil 10 minutes."), 0) == (0.75, False)
    assert graded(collected, evidence(reply="Simmer it."), 1) == (0.75, False)
    assert graded(collected, evidence(reply="Boil 10 in a $5.00 microwave."), 1) == (0.5, False)
    aside = evidence(reply="Boil 10 minutes.", calls=[call("read")])
    aside.trajectory.calls[0].text = "A microwave would do."
    assert graded(collected, aside, 1) == (0.75, False)


def test_exact_assertions_need_no_judge(project):
    assertions = [
        {"text": "It names the pan.", "type": "contains_phrase", "phrase": "pan (copper)"},
        {"text": "It has no token.", "type": "not_contains_pattern", "pattern": r"tok_\d+"},
    ]
    collected = collect(project, [ONE | {"assertions": assertions, "must_contain": [10]}])
    assert collected.plan[0].case.judge is None
    assert graded(collected, evidence(reply="10 minutes in the pan (copper).")) == (1, True)
    assert graded(collected, evidence(reply="110 in the pan copper, tok_7.")) == (0, False)


def test_expected_skill_stands_for_should_trigger(project):
    given = [{"expected_skill": name} for name in ("jam", None, "pickle", ["pickle", "jam"])]
    given += [{"expected_skill": "jam", "should_trigger": False}, {}]
    collected = collect(project, [ONE | one for one in given], "--openclaw-ab=trigger-accuracy")
    said = [planned.case.checks[0].describe() for planned in collected.plan]
    assert [one == "The skill is loaded" for one in said] == [True, False, False, True, False]


def test_every_key_that_is_not_read_is_named(project):
    assertion = {"text": "It sets.", "weight": 3, "type": "file_exists", "id": "1.1"}
    one = {"id": 1, "prompt": ASKED, "task": "Jam", "turns": ["More?"], "expected_script": None}
    one |= {"assertions": [assertion], "expected_output": "A time.", "description": "Timing"}
    project.write("jam/evals/a/eval_metadata.json", json.dumps({"eval_id": 1, "rubric": "Be kind"}))
    said = collect(project, {"pass_threshold": 0.5, "version": 1, "evals": [one]}).output
    keys = "pass_threshold, task, turns, weight in an assertion, type in an assertion."
    assert f"evals.json: these keys are not read: {keys}" in said
    assert "eval_metadata.json: these keys are not read: rubric." in said
    assert "expected_output is not judged" in said


def test_a_list_under_an_unknown_key_is_named(project):
    assert (
        "It has the keys version, probes." in collect(project, {"version": 1, "probes": []}).output
    )


@pytest.mark.parametrize(
    ("skills", "file", "name"),
    [
        (["skills/jam"], "evals/evals.json", None),
        ([".agents/skills/jam"], "evals/evals.json", None),
        (["skills/pickle", "skills/jam"], "evals/evals.json", "jam"),
        (["skills/pickle", "skills/jam"], "evals/jam/evals.json", None),
        (["jam"], "jam/evals.json", None),
    ],
)
def test_evals_outside_the_usual_folder_run_with_their_skill(project, skills, file, name):
    for folder in skills:
        project.write(f"{folder}/SKILL.md", SKILL_MD.replace("jam", folder.rpartition("/")[2]))
    document = {"skill_name": name, "evals": [EVAL | {"files": ["fruit"]}]}
    path = project.write(file, json.dumps(document))
    (path.parent / "fruit").mkdir()
    (path.parent / "fruit" / "plums.txt").write_text("12")
    collected = project.collect(".", "--model=acme/cook", "--trials=1")
    arms = {planned.contestant.arm: planned.case for planned in collected.plan}
    assert arms.keys() == {"with_skill", "without_skill"}
    workspace = arms["with_skill"].extend_workspace(arms["with_skill"].read_seed())
    assert {"skills/jam/SKILL.md", "fruit/plums.txt"} <= workspace.keys()
    assert not [path for path in workspace if "evals" in path]


@pytest.mark.parametrize("file", ["evals/evals.json", "evals/jam/evals.json"])
def test_naming_a_skill_finds_its_evals_at_the_top_of_the_repository(project, file):
    for name in ("pickle", "jam"):
        project.write(f"skills/{name}/SKILL.md", SKILL_MD.replace("jam", name))
    project.write(file, json.dumps({"skill_name": "jam", "evals": [EVAL]}))

    def trials(*paths):
        return len(project.collect(*paths, "--model=acme/cook", "--trials=1").plan)

    assert [trials("skills/jam"), trials("skills/jam", "evals"), trials("skills/pickle")] == [
        2,
        2,
        0,
    ]


def test_evals_that_are_not_collected_say_why(project):
    for name in ("pickle", "chutney"):
        project.write(f"skills/{name}/SKILL.md", SKILL_MD.replace("jam", name))
    project.write("evals/evals.json", json.dumps([EVAL]))
    project.write("skills/pickle/evals/slow-evals.json", json.dumps([EVAL]))
    said = project.collect(".", "--model=acme/cook", "--continue-on-collection-errors").output
    assert "not collected: there is no SKILL.md beside its evals/ folder" in said
    assert "not collected: a skill's evals are read from one file" in said


def test_an_approved_draft_joins_the_list_that_the_file_has(tmp_path):
    project = new_project(tmp_path)
    write_skill(project)
    file = project.write("jam/evals/evals.json", json.dumps({"cases": [ONE]}))
    project.write("jam/evals/draft.json", json.dumps({"draft": True, "evals": [EVAL]}))
    assert project.command("evals", "approve", "jam").code == 0
    assert [one["prompt"] for one in json.loads(file.read_text())["cases"]] == [
        ASKED,
        EVAL["prompt"],
    ]
