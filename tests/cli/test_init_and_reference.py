"""`pytest-openclaw init` and `pytest-openclaw reference`."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.cli import init, main
from pytest_openclaw.core.parsing import parse_document
from pytest_openclaw.core.record import CaseInfo, ContestantInfo, Record
from pytest_openclaw.core.schema import as_data
from pytest_openclaw.core.trajectory import ModelCall, Trajectory, Turn
from pytest_openclaw.extensions.authoring import moves_of, with_reference
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.network.script import Move
from pytest_openclaw.results.store import write_model
from support.collecting import Collecting
from support.evidence import call
from support.project import CHECKOUT

CASE = """\
# Why this case exists.
prompt: Open {{site}}/a.  # A remark.
checks: [{reply: true, contains: ok}]
"""
OLD = """\
reference:  # Beside the key.
  # Among the moves.
  - exec:
      command: |
        # Part of a script.
        ls
  - reply: ok  # After the last.

# About the tags.
tags: [a]
"""


@pytest.fixture
def project(pytester):
    return Collecting(pytester)


def test_a_new_project_has_a_case_and_an_agent(project):
    assert main(["init", "new"]) == 0
    assert project.collect("new").cases == ["examples/guests"]
    assert (project.path / "new/agents/basic/agent.yaml").is_file()
    case = project.path / "new/cases/examples/guests/case.yaml"
    assert (case.parent / case.read_text().split("$schema=")[1].split()[0]).is_file()


def test_the_suite_is_copied_in_and_nothing_is_overwritten(project, capsys):
    own = [".gitignore", "agents/basic/agent.yaml", "cases/planning/one-oven/notes.txt"]
    for name in own:
        project.write(name, "mine")
    assert main(["init", "--suite"]) == 0
    assert [(project.path / name).read_text() for name in own] == ["mine"] * 3
    assert len(list(project.path.glob("cases/planning/one-oven/*"))) == 1
    assert len(project.collect().cases) == len(list(CHECKOUT.glob("cases/*/*/case.yaml")))
    assert "left alone: pytest.ini, .gitignore, agents/basic, cases/pl" in capsys.readouterr().out


def test_a_projects_own_pytest_settings_stay_in_force(project):
    project.write("new/pyproject.toml", "[tool.pytest.ini_options]")
    assert main(["init", "new"]) == 0
    assert not (project.path / "new/pytest.ini").exists()


def test_a_folder_that_cannot_be_made(project, capsys):
    assert main(["init", "pytest.ini/new"]) == 4
    assert "Cannot write pytest.ini/new" in capsys.readouterr().err


def test_a_full_disk_leaves_no_half_case_for_the_next_try_to_keep(project, monkeypatch):
    def fail_halfway(root, tree):
        (root / "workspace").mkdir(parents=True)
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(init, "write_folder", fail_halfway)
        assert main(["init"]) == 4
    assert main(["init"]) == 0
    assert (project.path / "agents/basic/agent.yaml").is_file()


def test_a_turn_that_openclaw_answered_itself_takes_no_move():
    turns = [Turn(prompt="/new", reply="New session."), Turn(prompt="Go.", reply="Gone.")]
    trajectory = Trajectory(turns=turns, calls=[ModelCall(turn=2, text="Gone.")])
    assert moves_of(trajectory, has_site=False) == [{"reply": "Gone."}]


def test_a_jobs_moves_are_printed_for_its_step_and_shift_no_others(project, capsys):
    file = stored_trial(project, "now: 2027-03-08T09:00\nturns: [wait: 1h, Go.]\njudge: It went.\n")
    turns = [
        Turn(prompt="", reply="Due.", started_by="job", step=1),
        Turn(prompt="", reply="Gone."),
    ]
    calls = [ModelCall(turn=1), ModelCall(turn=2)]
    write_model(project.path / "t/trajectory.json", Trajectory(turns=turns, calls=calls))
    assert main(["reference", "t"]) == 0
    assert load_case(file, BUILT_IN).reference == (Move(reply="Gone."),)
    assert "the reference of step 1:\n- reply: Due." in capsys.readouterr().out


def stored_trial(project, content, outcome="passed", **case):
    file = project.case("x/a", content)
    project.write("cases/x/a/site/a")
    record = Record(
        id="1",
        run="r",
        test="cases/x/a/case.yaml::a[m-trial1]",
        case=CaseInfo(id="x/a", **case),
        contestant=ContestantInfo(label="m", model="m", is_live=True, agent="basic"),
        trial=1,
        outcome=outcome,
    )
    calls = [
        ModelCall(turn=1, tool_calls=[call("exec", command="never run")], fault="cut off"),
        ModelCall(turn=1, tool_calls=[call("browser", url="http://127.0.0.1:4321/a")]),
        ModelCall(turn=1, tool_calls=[call("write", path="/w/s/n.txt", content="42")]),
    ]
    turns = [Turn(prompt="Open http://127.0.0.1:4321/a.", reply="ok:\n# done")]
    write_model(project.path / "t/trial.json", record)
    write_model(
        project.path / "t/trajectory.json", Trajectory(workspace="/w/s", turns=turns, calls=calls)
    )
    return file


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
@pytest.mark.parametrize("old", ["", OLD])
def test_a_trial_becomes_the_reference_and_comments_stay(project, encoding, end, old):
    file = stored_trial(project, (CASE + old).replace("\n", end).encode(encoding))
    assert main(["reference", "t", "--replace"]) == 0
    assert load_case(file, BUILT_IN).reference == (
        Move(tool="browser", arguments={"url": "{{site}}/a"}),
        Move(tool="write", arguments={"path": "{{workspace}}/n.txt", "content": "42"}),
        Move(reply="ok:\n# done"),
    )
    text = file.read_bytes().decode(encoding)
    assert text.startswith(CASE.replace("\n", end))
    assert text.count("\n") == text.count(end)
    for comment in ["Beside the key", "Among the moves", "After the last", "About the tags"]:
        assert (comment in text) == bool(old)
    assert "Part of a script" not in text


@pytest.mark.parametrize(
    ("content", "trial", "said"),
    [
        (CASE + OLD, {}, "it has a reference. --replace"),
        (CASE, {"outcome": "failed"}, "Only a trial that passed"),
        (CASE, {"edition": "e", "variant": "v"}, "private edition"),
        (CASE, {"suite": "PinchBench"}, "is not a case.yaml"),
        ('{"prompt": "Hi", "judge": "Kind"}', {}, "Add it by hand:\n- browser:"),
    ],
)
def test_what_is_refused_changes_nothing(project, capsys, content, trial, said):
    file = stored_trial(project, content, **trial)
    assert main(["reference", "t/trial.json"]) == 4
    assert said in capsys.readouterr().err
    assert file.read_text() == content


_VALUES = st.text() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.none()


@given(st.dictionaries(st.text(min_size=1), _VALUES | st.sampled_from(["1e+16", "no"]), max_size=3))
@settings(derandomize=True, max_examples=60, deadline=None)
def test_any_arguments_are_read_back_as_they_were(arguments):
    moves, path = [{"exec": arguments}, {"reply": "ok"}], Path("case.yaml")
    text = with_reference(CASE + OLD, moves, path)
    assert as_data(parse_document(text, path), keep_spelling=True)["reference"] == moves
