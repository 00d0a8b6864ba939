import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.core.grade import CriterionScore, Verdict
from pytest_openclaw.core.parsing import read_json
from pytest_openclaw.extensions.experiments.evals import AssertionRule, load_evals_file
from pytest_openclaw.extensions.experiments.evals_file import Eval
from support.collecting import refusal
from support.evidence import evidence
from support.manual import examples, page
from support.skills import EVAL, write_skill


def load(project, *evals):
    return load_evals_file(write_skill(project, *evals) / "evals" / "evals.json")


def criteria(case):
    return [criterion.text for criterion in case.judge.criteria]


def test_assertions_in_each_form(project):
    said = ["It sets.", {"text": "It burns.", "expected": False, "type": "theirs"}]
    [one, other] = load(
        project,
        {"prompt": "Jam.", "expectations": said, "expected_output": "Unused.", "theirs": 1},
        {"id": "a/b", "prompt": "Jam.", "expected_output": "A jar.", "files": None},
    )
    assert criteria(one) == ["It sets.", "This must not be so: It burns."]
    assert criteria(other) == ["The outcome is, in substance: A jar."]
    assert (one.info.id, one.id, other.info.id) == (1, "eval-1", "a/b")
    assert "/" not in other.info.name


def test_each_assertion_holds_or_does_not():
    scores = [CriterionScore(text="x", score=score) for score in (1, 0.8, 0.6, 0)]
    verdict = Verdict(score=0.6, threshold=0.7, criteria=scores)
    grade = AssertionRule().score([], verdict, evidence())
    assert (grade.score, grade.passed) == (0.5, False)
    assert AssertionRule().score([], grade.verdicts[0], evidence()) == grade  # As in a resume.
    verdict.criteria = scores[:1] * 9 + scores[3:]
    assert not AssertionRule().score([], verdict, evidence()).passed


def test_metadata_under_evals_adds_assertions(project):
    metadata = {"eval_id": 1, "eval_name": "plums", "assertions": ["It is jam.", "It is red."]}
    project.write("jam/evals/plums/eval_metadata.json", json.dumps(metadata))
    [case] = load(project)
    assert (case.id, criteria(case)) == ("plums", ["It is jam.", "It is red."])
    assert "is that of no eval" in refusal(load, project, EVAL | {"id": 2})


def test_the_latest_iteration_supplies_assertions_only_where_there_are_none(project):
    for number in (9, 10):
        metadata = {"eval_id": 1, "prompt": "Jam.", "assertions": [{"text": f"Of {number}."}]}
        project.write(
            f"jam-workspace/iteration-{number}/a/eval_metadata.json", json.dumps(metadata)
        )
    [case] = load(project, {"id": 1, "prompt": "Jam."})
    assert criteria(case) == ["Of 10."]
    assert "iteration-10" in case.notes[0]
    assert criteria(load(project, EVAL | {"prompt": "Jam."})[0]) == ["It is jam."]
    assert "needs assertions" in refusal(load, project, {"id": 1, "prompt": "Another task."})


def test_input_files(project):
    for name in ("files/a.csv", "files/b.csv", "files/more/c.csv", "files/unlisted.csv"):
        project.write(f"jam/evals/{name}", name)
    files = ["evals/files/a.csv", "evals/files/b.csv", "more"]
    [case] = load(project, EVAL | {"prompt": "Read evals/files/b.csv", "files": files})
    found = {path: entry.text for path, entry in case.read_seed().items() if entry.kind == "file"}
    assert found == {
        "a.csv": "files/a.csv",
        "evals/files/b.csv": "files/b.csv",
        "more/c.csv": "files/more/c.csv",
    }
    assert case.turns[0].prompt.endswith("\n\nFiles in the workspace: a.csv, more")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"files": ["gone.csv"]}, '"gone.csv" is in none of'),
        ({"files": ["../secret"]}, "stays inside its folder"),
        ({"files": ["evals"]}, "would show the agent evals.json"),
        ({"files": ["evals/evals.json"]}, "would show the agent evals.json"),
        ({"files": ["out"]}, "leads out of the skill"),
        ({"asertions": []}, "Did you mean 'assertions'?"),
        ({"assertions": [{"says": "It sets."}]}, "has no text. These keys are not read: says"),
        ({"must_have": ["jam("]}, "not a regular expression"),
        ({"expected": True}, "expected_output should be text"),
        ({"must_not_have": [""]}, "an assertion is empty"),
        ({"prompt": None, "ask": "Jam?"}, "no prompt. These keys are not read: ask"),
        ({"prompt": " "}, "the prompt is empty"),
        ({"prompt": None}, "has no prompt"),
        ({"id": "1"}, "two evals have the id 1"),
        ({"assertions": [{"text": "x", "expected": "never"}]}, "should be true or false"),
        ({"assertions": [" "]}, "an assertion is empty"),
        ({"assertions": []}, "needs assertions, an expected_output or should_trigger"),
    ],
)
def test_a_wrong_eval_is_named_with_its_line(project, change, message):
    (write_skill(project) / "out").symlink_to(project.path / "pytest.ini")
    said = refusal(load, project, EVAL, EVAL | {"id": 2} | change)
    assert message in said
    assert int(said.partition("evals.json:")[2].partition(":")[0]) >= 11


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"evals": [\n{"prompt": "x"},\n]}', "trailing comma"),
        ('// Jam\n{"evals": []}', "evals.json:1: not valid JSON: JSON has no comments"),
        ('```json\n{"evals": []}\n```', "remove the ``` lines"),
        ("", "the file is empty"),
        ('{"evals": [], "evals": []}', '"evals" is given twice'),
        ('{"evals": []}', "evals is empty"),
        ("3", "should be keys and values"),
        (json.dumps({"draft": True, "evals": [EVAL]}), "evals approve"),
    ],
)
def test_a_wrong_file(project, text, message):
    write_skill(project)
    assert message in refusal(load_evals_file, project.write("jam/evals/evals.json", text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(project, encoding):
    write_skill(project)
    text = json.dumps([EVAL | {"prompt": "Jam \N{STRAWBERRY}"}], indent="\t").replace("\n", "\r\n")
    [case] = load_evals_file(project.write("jam/evals/evals.json", text.encode(encoding)))
    assert case.turns[0].prompt == "Jam \N{STRAWBERRY}"


def test_json_reads_as_the_standard_library_reads_it(tmp_path):
    leaves = st.none() | st.booleans() | st.integers() | st.text()

    @given(
        st.recursive(leaves, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=8)
    )
    def check(value):
        (tmp_path / "a.json").write_text(json.dumps(value, indent=1))
        assert read_json(tmp_path / "a.json") == value

    check()


def test_the_manual_s_example_and_keys(project):
    write_skill(project)
    project.write("jam/evals/files/receipt.txt")
    [text] = examples("skills.md", "json")
    assert len(load_evals_file(project.write("jam/evals/evals.json", text))) == 2
    for key in Eval.model_fields.keys() - Eval.filled_by_us:
        assert f"| `{key}` |" in page("skills.md")
