from pathlib import Path
from textwrap import dedent, indent

import pytest

from pytest_openclaw import LocalBackend, Settings, TrialError
from pytest_openclaw.extensions.suites.common import Checker, CheckerResult
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.sandbox.sandbox import CommandResult
from pytest_openclaw.sandbox.scripts import OutOfMemory
from support.evidence import tree


@pytest.fixture(scope="module")
def code():
    backend = LocalBackend(Settings().version, print)
    return CodeRunner(lambda: backend)


@pytest.fixture
def call(tmp_path, code):
    def call(body, request=None, *, loading="pass", seconds=120):
        adapter = tmp_path / "adapter.py"
        adapter.write_text(
            f"import os, runpy, sys, time\ndef load(request, folder):\n    {loading}\n"
            f"    def function():\n{indent(dedent(body), ' ' * 8)}\n    return function\n"
        )
        checker = Checker("theirs.py", adapter, tree({"theirs.py": "\n[][0]"}), seconds)
        return checker.call(code.on(tree({"json.py": "raise SystemExit"})), request, "/workspace")

    return call


def test_the_agents_workspace_becomes_the_checkers(call):
    given = ["cd\n/workspace/a", "读/workspace", "checks/workspace/a", "/workspace_b", 1]
    here, request = call("return os.getcwd(), request", {"paths": given}).returned
    assert request == {"paths": [f"cd\n{here}/a", f"读{here}", *given[2:]]}


def test_what_a_checker_prints_is_not_its_answer(call):
    body = """
        print('{"returned": 1}', flush=True)
        print("x" * 3_000_000, file=sys.stderr, flush=True)
        return 2
    """
    assert call(body) == CheckerResult(returned=2)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("runpy.run_path(str(folder / 'theirs.py'))", "list index out of range at theirs.py:2"),
        ("os._exit(3)", "it ended early, with exit code 3"),
        ("return 'x' * 2_000_000", "its answer is too large to keep"),
    ],
)
def test_a_crash_is_an_answer_with_its_cause(call, body, cause):
    assert call(body).crash.endswith(cause)


def test_a_checker_that_cannot_be_loaded_is_an_error(call):
    with pytest.raises(TrialError, match=r"theirs\.py cannot be loaded: .*No module named 'gone'"):
        call("return 1", loading="import gone")


@pytest.mark.parametrize(
    ("said", "is_alone"), [("loaded\n", True), ("", True), ("loaded\n", False)]
)
def test_running_out_of_memory_is_a_crash_only_on_the_agents_work(said, is_alone):
    def killed(*_):
        raise OutOfMemory(CommandResult(137, said, "", timed_out=False, cut=False))

    checker = Checker("theirs.py", Path(__file__), {}, is_alone=is_alone)
    if said and is_alone:
        assert "ran out of memory" in checker.call(killed, None, "").crash
    else:
        with pytest.raises(TrialError, match="ran out of memory"):
            checker.call(killed, None, "")


def importing(tmp_path, code, source):
    adapter = tmp_path / "adapter.py"
    adapter.write_text(
        "import runpy\nload = lambda _, to: lambda: runpy.run_path(str(to / 'c.py'))"
    )
    checker = Checker("c.py", adapter, tree({"c.py": f"import importlib, runpy, sys\n{source}"}))
    return checker.call(code.on(tree({"work.py": "import gone"})), None, "")


@pytest.mark.parametrize("source", ["import gone.away", "importlib.import_module('gone')"])
def test_a_library_that_the_sandbox_lacks_is_an_error(tmp_path, code, source):
    with pytest.raises(TrialError, match=r"imports gone, which the sandbox lacks.*`packages`"):
        importing(tmp_path, code, source)


@pytest.mark.parametrize(
    "source",
    [
        "runpy.run_path('work.py')",
        "sys.path.append('.')\ntry: import gone\nfinally: sys.path.pop()",
    ],
)
def test_a_module_that_the_agent_needs_or_owes_is_a_crash(tmp_path, code, source):
    assert "No module named 'gone'" in importing(tmp_path, code, source).crash
