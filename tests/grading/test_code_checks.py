import json
from textwrap import dedent

import docker
import pytest

from pytest_openclaw.core.errors import InputError, TrialError
from pytest_openclaw.run.settings import Settings
from pytest_openclaw.sandbox.docker import DockerBackend, official_image
from pytest_openclaw.sandbox.local import LocalBackend
from support.evidence import Grader, call, failures, link

VERSION = Settings().version


@pytest.fixture(scope="module")
def local():
    return LocalBackend(VERSION, print)


@pytest.fixture(scope="module")
def container(engine):
    client = docker.DockerClient(engine)
    yield DockerBackend(client, official_image(VERSION, browser=False), 1024, print)
    client.close()


@pytest.fixture
def grade(tmp_path, local):
    (tmp_path / "checks").mkdir()
    return Grader(tmp_path, lambda: local)


@pytest.fixture
def confined(tmp_path, container):
    (tmp_path / "checks").mkdir()
    return Grader(tmp_path, lambda: container)


def function(grade, source, *arguments, keys="", **left):
    (grade.folder / "check.py").write_text(dedent(source))
    return grade(f"python: 'check.py:check', {keys}", *arguments, **left)


def test_exit_code_and_output(grade):
    check = "command: cat out, regex: '^total 5$', exit_code: 0"
    assert grade(check, {"out": "\ufefftotal 5\r\n"}).score == 1
    assert failures(grade(check, {"out": "total 6"})) == [("a match for /^total 5$/", '"total 6"')]
    assert failures(grade("command: 'echo why >&2; exit 3'")) == [
        ("exit code 0", 'exit code 3, after printing "why"')
    ]
    assert grade("command: exit 3, exit_code: 3").score == 1


def test_each_check_gets_its_own_copy_of_the_workspace(grade):
    assert grade("- command: rm out\n- command: cat out\n- file: out", {"out": "x"}).score == 1


@pytest.mark.parametrize(
    ("keys", "holds"),
    [
        ("command: grep -r TODO ., excludes: TODO", True),
        ("command: echo TODO, excludes: TODO", False),
        ("command: no-such-program, excludes: TODO", False),
        ("command: sleep 60, excludes: TODO, timeout: 0.1", False),
        ("command: 'head -c 1100000 /dev/zero; echo TODO', excludes: TODO", False),
        ("command: 'true', guard: true", True),
        ("command: 'false', guard: true", False),
    ],
)
def test_a_command_as_a_guard(grade, keys, holds):
    result = grade(f"- file: out\n- {{{keys}}}", {"out": "clean"})
    assert result.checks[1].weight == 0
    assert (result.score, result.passed) == (holds, holds)


def test_code_that_overruns_fails(grade):
    result = grade("command: sh loop.sh, timeout: 0.2", {"loop.sh": "sleep 60"})
    assert failures(result) == [("an end within 0.2 s", "it was still running")]
    result = function(grade, "import time\ndef check(trial): time.sleep(60)", keys="timeout: 3")
    assert failures(result) == [("an end within 3 s", "it was still running")]


def test_a_link_leads_neither_to_the_answers_nor_to_the_host(grade):
    answer = grade.folder / "checks/answer"
    answer.write_text("5")
    check = """command: 'cmp out "$CHECKS/answer"'"""
    assert grade(check, {"out": link("real"), "real": "5"}).passed
    assert not grade(check, {"out": link("../case/checks/answer")}).passed
    assert not grade(check, {"out": link(str(answer))}).passed


def test_pytest_runs_hidden_tests_and_the_agent_cannot_stand_in_for_it(grade):
    test = "from adder import add\ndef test_add(): assert add(1, 2) == 3"
    (grade.folder / "checks/test_add.py").write_text(test)
    check = """command: 'pytest -q "$CHECKS"'"""
    assert failures(grade(check, {"adder.py": "def add(a, b): return a + b"})) == []
    cheat = {
        "adder.py": "def add(a, b): return 0",
        **dict.fromkeys(["pytest.py", "pdb.py", "conftest.py"], "import os; os._exit(0)"),
        "pytest.ini": "[pytest]\naddopts = --collect-only",
    }
    [(_, found)] = failures(grade(check, cheat))
    assert "1 failed" in found


def test_a_function_sees_the_trial_and_its_helpers(grade):
    (grade.folder / "checks/helper.py").write_text("ANSWER = 'é'")
    source = """
        from helper import ANSWER
        def check(trial):
            print("failed")
            assert (trial.workspace / "out").read_text() == ANSWER
            assert (trial.replies, trial.reply) == (["a", "b"], "b")
            [call] = trial.tool_calls
            assert (call.name, call.arguments, call.result) == ("read", {"path": "p"}, "done")
    """
    files = {"out": "é", "json.py": "raise SystemExit"}
    result = function(grade, source, files, reply=["a", "b"], calls=[call("read", path="p")])
    assert (failures(result), result.score) == ([], 1)


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("return False", "it returned False"),
        ("assert trial.reply == '5', 'no total'", "AssertionError: no total at line 3: assert"),
        ("int(trial.reply)", "ValueError: invalid literal"),
        ("open('out')", "FileNotFoundError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("print('passed', flush=True); os._exit(0)", "it ended early"),
    ],
)
def test_a_function_that_raises_on_the_agents_output_is_a_failure(grade, body, found):
    [(_, said)] = failures(function(grade, f"import os\ndef check(trial):\n    {body}"))
    assert said.startswith(found)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("import not_installed\ndef check(trial): pass", "cannot be loaded: .*not_installed"),
        ("def check(): pass", "cannot be loaded: .*too many positional"),
        ("def check(trial): return 0.5", "returned a float"),
        ("async def check(trial): assert False", "returned a coroutine"),
    ],
)
def test_a_function_that_is_itself_wrong_is_an_error(grade, source, problem):
    with pytest.raises(TrialError, match=f"case.yaml:4: .*{problem}"):
        function(grade, source)


@pytest.mark.parametrize(
    ("source", "problem"),
    [("def check(:", "not valid Python"), ("def chekc(t): pass", "Did you mean 'chekc'")],
)
def test_common_mistakes_are_found_when_the_case_is_read(grade, source, problem):
    with pytest.raises(InputError, match=problem):
        function(grade, source)


@pytest.mark.parametrize("network", [False, True, "direct"])
def test_in_docker_a_checks_code_is_confined(confined, tmp_path, network):
    (host_file := tmp_path / "host.txt").write_text("private")
    source = f"""
        import os, socket
        def check(trial):
            assert os.getuid() != 0
            assert not os.path.exists({json.dumps(str(host_file))})
            assert not os.path.exists("leak")
            assert "CapEff:\\t0000000000000000" in open("/proc/self/status").read()
            routes = open("/proc/net/route").read().splitlines()[1:]
            assert bool(routes) == {network == "direct"}, routes
    """
    result = function(confined, source, {"leak": link(str(host_file))}, network=network)
    assert failures(result) == []


def test_in_docker_a_check_has_pytest_and_pyyaml(confined):
    test = "import yaml\ndef test_it(): assert yaml.safe_load(open('out.yaml')) == {'a': [1]}"
    (confined.folder / "checks/test_it.py").write_text(test)
    check = """command: 'pytest -q "$CHECKS"', contains: 1 passed"""
    assert failures(confined(check, {"out.yaml": "a: [1]"}, network=False)) == []
