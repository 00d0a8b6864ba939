"""What a case file loads as, and what is said of a wrong one."""

import json
import os

import pytest

from pytest_openclaw.cases.case_file import _CaseDocument
from pytest_openclaw.cases.recognise import CASE_KEYS
from pytest_openclaw.core import workspace as folder
from pytest_openclaw.network.script import Move
from support.collecting import JUDGED_CASE, loaded, refusal

CASE = """\
title: Café totals
tags: [core]
prompt: |
  Add it up.
  Be brief.
checks:
  - file: total.txt
    contains: "412.70"
judge:
  - It is polite.
reference:
  - write: {path: total.txt, content: 412.70}
  - reply: no
"""
CHECKED = "prompt: Hi\nchecks:\n  - file: a.txt\n"


def test_a_case_loads_whole(project):
    case = loaded(project, CASE)
    assert (case.id, case.domain, case.title) == ("core/fruit", "core", "Café totals")
    assert [turn.prompt for turn in case.turns] == ["Add it up.\nBe brief.\n"]
    assert [check.line for check in case.checks] == [7]
    assert case.judge.criteria[0].text == "It is polite."
    written = {"path": "total.txt", "content": "412.70"}
    assert case.reference == (Move(tool="write", arguments=written), Move(reply="no"))


SAVED = {
    "bom": CASE.encode("utf-8-sig"),
    "crlf": CASE.replace("\n", "\r\n").encode(),
    "cr": CASE.replace("\n", "\r").encode(),
    "utf-16": CASE.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": ("\ufeff" + CASE).encode("utf-16-be"),
    "unquoted": CASE.replace('"', ""),
    "closing marker": CASE + "---\n",
    "nulls": CASE + "context: null\ndomain: ~\nenv: null\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them_load_alike(project, content):
    assert loaded(project, content).model_dump() == loaded(project, CASE).model_dump()


@pytest.mark.parametrize("text", ["412.70", "no", "off", "12:30", "null"])
def test_an_unquoted_value_is_the_text_typed(project, text):
    plain, quoted = (loaded(project, f"{CHECKED}    contains: {v}") for v in (text, f"'{text}'"))
    assert plain.checks == quoted.checks
    assert json.dumps(text) in plain.checks[0].model_dump_json()


def test_a_null_judge_is_no_judge(project):
    assert loaded(project, CHECKED + "judge: null").judge is None


def test_turns_and_a_full_rubric(project):
    case = loaded(
        project,
        """
        network: off
        needs: git
        turns:
          - Remember 7.
          - {prompt: What was it, new_conversation: yes}
        judge:
          threshold: 0.5
          anchors: {0: Wrong, 1.0: Right}
          criteria: [Plain, {text: Strict, hard: true, weight: 2}]
        """,
    )
    assert (case.network, case.needs) == (False, ("git",))
    assert [turn.new_conversation for turn in case.turns] == [False, True]
    assert (case.judge.threshold, case.judge.anchors) == (0.5, {0: "Wrong", 1: "Right"})
    assert [(c.hard, c.weight) for c in case.judge.criteria] == [(False, 1), (True, 2)]


@pytest.mark.parametrize(
    ("name", "extra", "case_id"),
    [
        ("fruit", "", "fruit"),
        ("core/fruit", "domain: food", "food/fruit"),
        ("mes tests/cafe\u0301 noir", "", "mes tests/café noir"),
    ],
)
def test_the_id_comes_from_the_folders(project, name, extra, case_id):
    assert loaded(project, JUDGED_CASE + extra, name).id == case_id


WRONG = [
    (CHECKED + "titel: x", ":4: unknown key \"titel\". Did you mean 'title'?"),
    (CHECKED + "id: x", ':4: unknown key "id". The keys are: '),
    (CHECKED + "    contians: x", ":4: unknown key \"contians\". Did you mean 'contains'?"),
    (CHECKED + "    line: 9", ':4: unknown key "line".'),
    (CHECKED + "  - tool_caled: x", "Did you mean 'tool_called'?"),
    (CHECKED + "    tool_called: exec", ":4: file and tool_called are two checks"),
    (CHECKED + "    contains: #1", ":4: contains has no value."),
    (CHECKED + "    weight: heavy", ':4: weight should be a number, not "heavy".'),
    (CHECKED + "timeout: 0", ':4: timeout should be greater than 0, not "0".'),
    (CHECKED + "timeout: inf", ":4: timeout should be a finite number"),
    (CHECKED + "browser: maybe", ':4: browser should be true or false, not "maybe".'),
    (CHECKED + "tags: [a, skip]", ":4: 'skip' cannot be a tag"),
    (CHECKED + "tags: a, b", ":4: 'a, b' cannot be a tag. Write several as [a, b]."),
    (CHECKED + "needs: git jq", ':4: needs: "git jq" is not one program.'),
    (CHECKED + "turns: [Again]", ":4: give either a prompt or a list of turns."),
    (CHECKED + "judge: false", ":4: judge takes criteria in words."),
    (CHECKED + "judge: []", ":4: criteria is empty."),
    (CHECKED + "judge:\n  - It says: hi", ":5: put quotes around a criterion"),
    (CHECKED + "judge:\n  - hard: true", ":5: text is missing."),
    (CHECKED + "judge: {criteria: [A], anchors: {5: B}}", ":4: a key of anchors should be less"),
    (CHECKED + "reference:\n  - exec: ls", ":5: exec takes its arguments as keys and values."),
    (CHECKED + "reference:\n  - exec: {command: ls}", ":4: the reference must end each turn"),
    (CHECKED + "  - {reply: true, turn: 2, contains: x}", ":4: there is no turn 2"),
    ("title: x\nprompt: ' '\njudge: Polite.", ":2: the prompt is empty."),
    ("prompt: Open {{site}}\njudge: Polite.", ":1: {{site}} needs a site/ folder"),
    ("prompt: Hi\nchecks:\n  - tool_not_called: exec", ":2: nothing here can earn a score"),
    ("prompt: Hi\nchecks:\n  file: a.txt", ":3: checks should be a list, not keys and values."),
    ("- prompt: Hi", ":1: the file should be keys and values, not a list."),
    ("", ": the file should be keys and values, not empty."),
]


@pytest.mark.parametrize(("content", "message"), WRONG, ids=range(len(WRONG)))
def test_one_mistake_gives_one_line_with_place_and_cause(project, content, message):
    [line] = refusal(loaded, project, content).splitlines()
    assert line.startswith("cases/core/fruit/case.yaml:")
    assert message in line


def test_several_mistakes_are_listed_together(project):
    lines = refusal(loaded, project, CHECKED + "timeout: x\nmax_calls: 1.5").splitlines()
    assert [line.split(":")[1] for line in lines] == ["4", "5"]


@pytest.mark.parametrize("path", ["../x", "/etc/hosts", "~/x", "a/../../x", "..\\x", "a\0"])
@pytest.mark.parametrize("place", ["  - file: {}", "outputs: [{}]"])
def test_paths_cannot_leave_the_workspace(project, path, place):
    message = refusal(loaded, project, CHECKED + place.format(json.dumps(path)))
    assert ":4: " in message
    assert "stays inside" in message or "with / between" in message


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.symlink_to("../case.yaml"), "does not stay inside workspace/"),
        (os.mkfifo, "only files, folders and links"),
        (lambda path: path.write_bytes(bytes(20 * 2**20 + 1)), "20 MB at most"),
    ],
)
def test_a_workspace_is_checked_when_the_case_loads(project, make, message):
    make(project.write("cases/core/fruit/workspace/a.txt").with_name("odd"))
    assert message in refusal(loaded, project)


@pytest.mark.parametrize("limit", ["MAX_ENTRIES", "MAX_TOTAL_BYTES"])
def test_a_workspace_past_a_limit_is_refused(project, monkeypatch, limit):
    monkeypatch.setattr(folder, limit, 2)
    for name in "abc":
        project.write(f"cases/core/fruit/workspace/{name}", "x")
    assert "a workspace may hold" in refusal(loaded, project)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("workspaces/a.txt", "workspaces: rename it to workspace"),
        ("workspace", "workspace: this should be a folder."),
        ("case.yml", "case.yaml: case.yml is beside it."),
    ],
)
def test_slips_in_the_folder(project, file, message):
    project.write(f"cases/core/fruit/{file}")
    assert message in refusal(loaded, project)


def test_a_folder_cannot_make_a_domain_that_pytest_acts_on(project):
    assert "Rename the folder or set `domain:`" in refusal(loaded, project, name="skip/fruit")


def test_recognition_knows_every_key():
    assert set(CASE_KEYS) == _CaseDocument.model_fields.keys() - _CaseDocument.filled_by_us
