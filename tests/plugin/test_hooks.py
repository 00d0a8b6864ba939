"""Kinds of check and formats of case from a conftest.py. The examples are the manual's own."""

import json

import pytest

from pytest_openclaw import Subject
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.workspace import Entry
from support.manual import examples

[KIND] = examples("../CONTRIBUTING.md#add-a-check", "python")
[FORMAT] = examples("../CONTRIBUTING.md#add-a-format", "python")
[NOTIFIED] = examples("../CONTRIBUTING.md#finished-trials-and-runs", "python")
[USES_KIND] = examples("../CONTRIBUTING.md#add-a-check", "yaml")
QUESTION = {"name": "sum", "question": "What is 2 + 3?", "answer": "5"}


def test_a_custom_check_kind(project):
    project.write("cases/mine/conftest.py", KIND)
    project.case("mine/list", USES_KIND)
    [planned] = project.collect().plan
    [check] = planned.case.checks

    def holds(data):
        evidence = Evidence(None, {}, {"list.txt": Entry("file", data)})
        return [finding.holds for finding in check.examine(Subject(evidence, project.path, None))]

    assert (holds(b"a\nb\nc\n"), holds(b"a\n")) == ([True], [False])


def test_a_custom_kind_gets_the_same_errors_and_stays_in_its_folder(project):
    project.write("cases/mine/conftest.py", KIND)
    project.case("mine/list", USES_KIND.replace("line_count: 3", "line_count: x"))
    project.case("other/list", USES_KIND)
    output = project.collect().output
    assert 'mine/list/case.yaml:3: line_count should be a whole number, not "x".' in output
    assert 'other/list/case.yaml:3: unknown key "line_count"' in output


def test_a_custom_format(project):
    project.write("conftest.py", FORMAT + NOTIFIED)
    project.write("math.quiz.json", json.dumps([QUESTION, {**QUESTION, "name": "again"}]))
    collected = project.collect("--model=reference,noop", "-m", "quiz", "--strict-markers")
    assert collected.ids[:2] == [f"math.quiz.json::sum[{m}-trial1]" for m in ("reference", "noop")]
    assert collected.cases == ["quiz/sum"] * 2 + ["quiz/again"] * 2
    case = collected.plan[0].case
    assert (case.path, case.checks[0].describe()) == (project.path / "math.quiz.json", "reply")


@pytest.mark.parametrize(
    ("change", "rows", "message"),
    [
        (("", ""), "[", "Expecting value"),
        (("", ""), [QUESTION] * 2, "two cases are named sum."),
        (("", ""), [{**QUESTION, "question": ""}], "the prompt is empty."),
        (('"contains"', '"excludes"'), [QUESTION], "nothing in quiz/sum can earn a score."),
        (('domain="quiz"', 'domain="skip"'), [QUESTION], "'skip' cannot be a tag"),
        (("turns=", "outputs="), [QUESTION], "every case needs an id and turns."),
    ],
)
def test_a_custom_format_is_held_to_the_same_rules(project, change, rows, message):
    project.write("conftest.py", FORMAT.replace(*change))
    project.write("math.quiz.json", rows if isinstance(rows, str) else json.dumps(rows))
    project.case("core/fruit")
    collected = project.collect("--continue-on-collection-errors")
    assert f"math.quiz.json: {message}" in collected.output
    assert collected.cases == ["core/fruit"]
