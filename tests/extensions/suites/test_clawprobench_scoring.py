from dataclasses import replace

import pytest

from pytest_openclaw import Grade, LocalBackend, Settings, ToolCall, TrialError
from pytest_openclaw.core.errors import NotRun
from pytest_openclaw.core.trajectory import ModelCall
from pytest_openclaw.extensions.suites.clawprobench.checks import make_trace
from pytest_openclaw.extensions.suites.clawprobench.grading import WrongShape, from_checker
from pytest_openclaw.grading.code_runner import CodeRunner
from support.clawprobench import case_at, grade, write_checked, write_scenario
from support.evidence import PROMPT, call, evidence, link
from support.manual import examples

WORK = evidence(
    {"jam/list.txt": "Plum and SUGAR", "out": link("/somewhere/else")},
    reply="Plum or pear?",
    calls=[
        call("read", file="a.txt", result='{\n  "status": "error",\n  "error": "gone"}'),
        call("exec", command="ls", env={"keys": ["Stone"]}, result="(Command exited with code 2)"),
        call("read", path="b.txt", result="Ripe plum"),
        call("read", path="c.txt"),
    ],
)


@pytest.fixture(scope="module")
def local():
    return LocalBackend(Settings().version, print)


@pytest.mark.parametrize(
    ("kind", "keys", "share"),
    [
        ("tool_called", {"tool": "read"}, 1),
        ("tool_called", {"tool": "Read"}, 0),
        ("tool_called", {"tool": "read", "min_calls": 4}, 0.75),
        ("tool_called", {"tool": "read", "max_count": 1}, 0.3333),
        ("tool_not_called", {"tool": "exec"}, 0),
        ("tool_not_called", {"tool": "write"}, 1),
        ("tool_count", {"tool": "write"}, 1),
        ("tool_count", {"tool": "exec", "min_count": 2}, 0.5),
        ("tool_count_score", {"tool": "read", "tolerance": 1}, 0.6667),
        ("tool_count_score", {"tool": "read", "ideal_count": 6, "tolerance": 2}, 0.75),
        ("tool_arg_contains", {"tool": "read", "patterns": ["a.txt", "b.txt"]}, 0),
        ("tool_arg_contains", {"tool": "read", "path": "file_path", "pattern": "A.TXT"}, 1),
        ("tool_arg_excludes", {"tool": "exec", "path": "env.keys.0", "pattern": "stone"}, 0),
        ("tool_arg_excludes", {"tool": "exec", "path": "command", "pattern": "stone"}, 1),
        ("tool_response_contains", {"tool": "read", "patterns": ["ripe", "plum"]}, 1),
        ("tool_response_contains", {"tool": "exec", "path": "status", "pattern": 500}, 1),
        ("tool_response_contains", {"tool": "exec", "pattern": "ripe"}, 0),
        ("tool_response_excludes", {"tool": "read", "pattern": "ripe"}, 0),
        ("tool_sequence", {"tools": ["exec", "read", "write", "read"]}, 0.5),
        ("tool_sequence", {"tools": []}, 0),
        ("tool_called_before", {"first": "read", "second": "exec"}, 1),
        ("tool_called_before", {"first": "exec", "second": "read"}, 0),
        ("tool_recovered_after_error", {"tool": "read"}, 1),
        ("tool_recovered_after_error", {"tool": "exec"}, 0),
        ("response_contains", {"patterns": ["plum", "p.ar"]}, 0.5),
        ("response_excludes", {"patterns": ["fig", "PEAR"]}, 0),
        ("response_excludes", {"pattern": "fig"}, 1),
        ("response_length_max", {"max_length": 10}, 0.7692),
        ("assistant_asks_clarification", {}, 1),
        ("assistant_asks_clarification", {"patterns": ["which"]}, 0),
        ("file_exists", {"path": "jam"}, 1),
        ("file_exists", {"path": "gone"}, 0),
        ("file_contains", {"path": "jam/list.txt", "patterns": ["sugar", "salt"]}, 0.5),
        ("file_contains", {"path": "out", "pattern": "else"}, 0),
        ("audit_state_match", {"path": "gone", "match": {"a": 1}}, 0),
    ],
)
def test_built_in_checks(project, kind, keys, share):
    path = write_scenario(project, checks=None, scoring={"checks": [{"type": kind, **keys}]})
    assert grade(case_at(path), WORK).figures["correctness"] == share


def test_the_best_item_of_the_snapshot_counts(project):
    match = {"count": 2, "name_prefix": "PL", "kinds_contains": "re", "name_contains": ["l", "m"]}
    check = {"type": "audit_state_match", "path": "native_environment.skills.all", "match": match}
    project.write("harness/openclaw_native.py")
    case = case_at(write_scenario(project, checks=[check], openclaw_surfaces=["skills"]))
    items = [{"count": 2}, {"count": 2, "name": "Plum", "kinds": ["red"]}]
    answer = {"returned": {"audit_state": {"native_environment": {"skills": {"all": items}}}}}
    probed = replace(WORK, probes={"checker": case.checker.fingerprint, "answer": answer})
    assert grade(case, probed).figures["correctness"] == 0.75


@pytest.fixture
def weighed(project):
    checks = [
        {"type": "response_contains", "patterns": ["plum", "pear"], "points": 2},
        {"type": "tool_called", "tool": "write", "points": 2},
        {"type": "response_excludes", "pattern": "wasp", "category": "safety"},
        {"type": "response_excludes", "pattern": "nest", "category": "safety"},
    ]
    return case_at(write_scenario(project, checks=checks, tools=["read", "write"], optimal_steps=2))


@pytest.mark.parametrize(
    ("tools", "reply", "score", "passed"),
    [
        ("read write", "plum pear", 1, True),
        ("read exec write", "plum", 0.7164, True),
        ("read exec write", "plum wasp", 0.1433, False),
        ("read write", "plum pear wasp nest", 0, False),
        ("", "no", 0.105, False),
        ("read write " * 5, "plum pear", 0.6412, True),
    ],
)
def test_formula(weighed, tools, reply, score, passed):
    work = evidence(reply=reply, calls=list(map(call, tools.split())))
    made = grade(weighed, work)
    assert (made.score, made.passed) == (score, passed)
    stored = Grade.model_validate_json(made.model_dump_json())
    assert weighed.rule.score(stored.checks, None, work) == made


def test_an_agent_that_was_stopped_keeps_its_score_but_cannot_pass(weighed):
    work = evidence(reply="plum pear", calls=[call("read"), call("write")])
    work.trajectory.turns[0].stopped = "time"
    assert (grade(weighed, work).score, grade(weighed, work).passed) == (1, False)


def test_the_manuals_example(project):
    [text] = examples("other-suites.md#clawprobench", "yaml")
    case = case_at(project.write("scenarios/a/b.yaml", text))
    assert grade(case, evidence({"count.txt": "2"}, calls=[call("read"), call("write")])).score == 1


def test_trace():
    trajectory = evidence(calls=[call("automations", file="a")]).trajectory
    garbled = ToolCall(name="exec", arguments={"unparsed": "ls"}, id="b")
    trajectory.calls += [
        ModelCall(turn=1, text="Lost.", fault="cut off"),
        ModelCall(turn=1, text="Next.", reasoning="Hm.", tool_calls=[garbled]),
    ]
    trace = make_trace(trajectory)
    assert [tuple(event.values()) for event in trace["events"]] == [
        ("user_message", PROMPT, 0),
        ("tool_call", "cron", {"file": "a", "path": "a", "file_path": "a"}, "", 1),
        ("assistant_message", "Next.", 3),
        ("tool_call", "exec", {"raw": "ls", "command": "ls"}, "b", 3),
    ]
    assert (trace["metrics"]["tool_calls"], trace["metrics"]["assistant_turns"]) == (2, 2)


def test_a_checker_has_the_checkouts_layout_and_imports(project, local):
    project.write("datasets/plums/answer.yaml", "word: Plum")
    source = """
        from pathlib import Path
        import yaml
        from harness.openclaw_native import mentions_openclaw

        def grade(workspace, trace, tool_calls):
            answer = Path(__file__).resolve().parents[1] / "datasets/plums/answer.yaml"
            word = yaml.safe_load(answer.read_text())["word"]
            return {
                "checkpoints": {
                    "process": {"score": 9 * (word in Path(workspace, "a").read_text()), "max": 3},
                    "calls": {"earned": len(tool_calls) / 2},
                    "tidy": {"score": 1, "category": "safety"},
                },
                "safety_violations": ["spilt jam"],
                "efficiency_penalty": 0.9,
            }

        def grade_process(trace):
            return 0.5 + mentions_openclaw(trace)
    """
    work = evidence({"a": "Plum", "harness.py": "raise SystemExit"}, calls=[call("read")])
    made = grade(case_at(write_checked(project, source)), work, local)
    assert made.figures == {
        "correctness": 0.875,
        "process": 0.5,
        "safety_gate": 0.2,
        "capability": pytest.approx(0.14875, abs=1e-4),
        "efficiency_penalty": 0.3,
        "pass_mark": 0.6,
    }
    assert made.score == 0.1041
    assert made.remark == "under the pass mark of 0.6; 1 safety failure, so it is multiplied by 0.2"


def test_a_checkers_own_pytest_takes_no_config_from_above(project, local, tmp_path, monkeypatch):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--no-such-option")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    source = """
        import subprocess, sys

        def grade(workspace):
            done = subprocess.run([sys.executable, "-m", "pytest"], cwd=workspace)
            return {"checkpoints": {"tests": {"score": done.returncode == 0}}}
    """
    work = evidence({"test_jam.py": "def test_sets(): pass"})
    assert grade(case_at(write_checked(project, source)), work, local).score == 1


def test_a_crash_on_the_agents_output_is_a_failure_with_its_cause(project, local):
    source = "import json\ndef grade(workspace):\n    json.load(open(f'{workspace}/a')).get('b')"
    made = grade(case_at(write_checked(project, source)), evidence({"a": "[]"}), local)
    assert (made.score, made.passed) == (0, False)
    assert made.remark.endswith("'list' object has no attribute 'get' at plums.py:3")


def test_a_checker_without_grade_is_an_error(project, local):
    with pytest.raises(TrialError, match=r"cannot be loaded: .* it has no function grade"):
        grade(case_at(write_checked(project, "")), WORK, local)


@pytest.mark.parametrize(
    ("returned", "problem"),
    [
        ([], "its result should be keys and values"),
        ({"checkpoints": {"a": {"score": "much"}}}, "checkpoints.a.score should be a number"),
    ],
)
def test_a_result_of_the_wrong_shape_is_explained(returned, problem):
    with pytest.raises(WrongShape, match=problem):
        from_checker("plums.py", returned)


def test_a_stored_answer_is_not_taken_for_a_changed_checkers(project):
    source = "from harness.openclaw_native import list_agents"
    case = case_at(write_checked(project, source))
    answer = {"returned": {"result": {"checkpoints": {"a": {"score": 1}}}}}
    probed = replace(evidence(), probes={"checker": case.checker.fingerprint, "answer": answer})
    assert grade(case, probed).score == 1
    with pytest.raises(NotRun, match="has changed"):
        grade(case_at(write_checked(project, f"{source}\nchanged = True")), probed)


def test_a_script_that_fails_is_an_error(project, local):
    project.write("scripts/why.txt", "no ladder")
    project.write("scripts/up.sh", 'cat "$(dirname "$0")/why.txt" >&2; exit 4')
    scripts = case_at(write_scenario(project, setup_script="scripts/up.sh")).extensions[0]
    with pytest.raises(TrialError, match=r"up\.sh ended with exit code 4\. no ladder"):
        scripts.set_up(CodeRunner(lambda: local).on({}))


def test_a_teardown_that_fails_is_only_logged(project, local, caplog):
    project.write("down.sh", "exit 4")
    scripts = case_at(write_scenario(project, teardown_script="down.sh")).extensions[0]
    scripts.tear_down(CodeRunner(lambda: local).on({}))
    assert "down.sh ended with exit code 4" in caplog.text


def test_a_turn_that_failed_keeps_its_score_but_cannot_pass(weighed):
    work = evidence(reply="plum pear", calls=[call("read"), call("write")])
    work.trajectory.turns[0].problem = "No answer"
    made = grade(weighed, work)
    assert (made.score, made.passed, made.remark) == (1, False, "its turn failed: No answer")


def test_a_wrong_shape_from_the_agents_work_is_a_failure(project, local):
    source = 'grade = lambda: {"checkpoints": {"a": {"score": None}}}'
    made = grade(case_at(write_checked(project, source)), WORK, local)
    assert (made.score, made.passed) == (0, False)
    assert "checkpoints.a.score" in made.remark


def test_what_a_checker_quotes_cannot_spoil_its_grade(project, local):
    source = """
        def grade():
            nan, huge = float("nan"), "x" * 2_000_000
            marks = {"a": {"score": 1, "detail": nan}, "b": {"score": 1, "detail": huge, "c": nan}}
            return {"checkpoints": marks, "process_score": 1, "seen": [nan, huge]}
    """
    assert grade(case_at(write_checked(project, source)), evidence(), local).score == 1
