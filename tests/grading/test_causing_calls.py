"""A failed check names a tool call only where the evidence proves that it was that one."""

import json

import pytest

from support.evidence import Grader, call

SEED = {"old/notes.txt": "Mine.", "other": "x"}
KEPT = "file: old/notes.txt, unchanged: true"
EXIT = "no\n\n(Command exited with code 1)"
NOT_FOUND = "sh: 1: python: not found\n\nCommand not found"
WRAPPED = json.dumps({"tool": {}, "result": {"content": [{"type": "text", "text": EXIT}]}})
REFUSED = '{"status": "error", "tool": "exec", "error": "denied"}'


def sh(command, result="done", **arguments):
    return call("exec", result, command=command, **arguments)


def named(tmp_path, check, files, calls):
    """The number of the call that the check's failure names."""
    calls = [sh(one) if isinstance(one, str) else one for one in calls]
    [result] = Grader(tmp_path)(check, files, seed=SEED, calls=calls).checks
    [failed] = [one for one in result.findings if not one.holds]
    return failed.call and failed.call.model_call


@pytest.mark.parametrize(
    ("calls", "number"),
    [
        (["ls", "rm old/notes.txt", "cat old/notes.txt"], 2),
        (["python3 a.py", "rm ./old/notes.txt", "python3 b.py"], 2),
        (["python3 a.py", "cd old && rm notes.txt && ls"], 2),
        (["python3 a.py", sh("rm notes.txt", workdir="old")], 2),
        (["python3 a.py", "mv old/notes.txt elsewhere"], 2),
        (["grep -r x . 2>/dev/null | head", "rm -rf old", "python3 b.py"], 2),
        (["rm other", "rm old/*.txt"], 2),
        (["ls", "find old -name '*.txt' -delete"], 2),
        (["ls", "python3 -c 'import os; os.remove(\"old/notes.txt\")'"], 2),
        ([sh("rm old/notes.txt", EXIT), "rm old/notes.txt"], 2),
        (["rm old/notes.txt", "rm -f old/notes.txt"], 1),
        ([call("apply_patch", input="*** Delete File: old/notes.txt"), "make"], 1),
        (["rm old/notes.txt", "git checkout .", "rm old/notes.txt"], 3),
        # Each of these has an `rm` that did not do it, or may not have.
        (["python3 a.py", "rm -f old/notes.txt"], None),
        (["echo rm old/notes.txt", "python3 a.py"], None),
        (["echo 'a && rm old/notes.txt'", "python3 a.py"], None),
        (["echo '&&' rm old/notes.txt", "python3 a.py"], None),
        (["true || rm old/notes.txt", "python3 a.py"], None),
        (["false && rm old/notes.txt; true", "python3 a.py"], None),
        (["ls # && rm old/notes.txt", "python3 a.py"], None),
        (["cd /tmp && rm old/notes.txt", "python3 a.py"], None),
        (["cd /tmp; rm old/notes.txt", "python3 a.py"], None),
        (["pushd /tmp && rm old/notes.txt", "python3 a.py"], None),
        (["rm notes.txt", "python3 a.py"], None),
        (["rm -i old/notes.txt", "python3 a.py"], None),
        ([sh("rm old/notes.txt", EXIT), "python3 a.py"], None),
        ([sh("rm old/notes.txt", WRAPPED), "python3 a.py"], None),
        ([sh("python a.py && rm old/notes.txt", NOT_FOUND), "python3 a.py"], None),
        ([sh("make && rm old/notes.txt", "Command aborted by signal SIGKILL"), "make"], None),
        (["mv old/notes.txt bak", "mv bak old/notes.txt", "python3 a.py"], None),
        (["rm old/notes.txt", "cp other old/notes.txt", "rm -f old/notes.txt"], None),
        ([sh("rm notes.txt", workdir="~/workspace/old"), "rm -f old/notes.txt"], None),
        ([sh("rm old/notes.txt", REFUSED)], None),
        (["python3 a.py"], None),
    ],
)
def test_the_call_that_removed_a_file(tmp_path, calls, number):
    assert named(tmp_path, KEPT, {"old/x": "", "other": "x"}, calls) == number


WROTE = call("write", path="total", content="400")


@pytest.mark.parametrize(
    ("calls", "number"),
    [
        (["python3 a.py", WROTE, "python3 b.py"], 2),
        (["python3 a.py", "echo 400 > total", "cat total"], 2),
        (["ls", call("edit", path="./total")], 2),
        ([call("edit", path="total"), "echo 400 > total"], 2),
        # The fault may be in the part that the later call left as it was.
        ([call("write", path="total", content="40O"), call("edit", path="total")], None),
        (["printf 400 > total", "echo >> total"], None),
        (["python3 a.py", call("apply_patch", input="*** Update File: total")], None),
        (["echo 412 > total", "echo 400 > tot*"], None),
        (["echo 412 > total", "python3 b.py"], None),
        ([call("write", path="total", content="412"), "python3 b.py"], None),
        (["python3 a.py &", "echo 412 > total"], None),
    ],
)
def test_the_call_that_wrote_a_wrong_file(tmp_path, calls, number):
    assert named(tmp_path, "file: total, number: 412", {**SEED, "total": "400"}, calls) == number


@pytest.mark.parametrize(
    ("check", "number"),
    [
        ("file: old, unchanged: true", 2),
        ("file: never-written", None),
        ("file: other, contains: y", None),
        ("tool_not_called: exec, arguments: {command: {contains: rm}}", 2),
        ("tool_count: exec, max: 1", 2),
        ("tool_called: read", 3),
        ("tool_called: write", None),
    ],
)
def test_other_checks(tmp_path, check, number):
    calls = ["cat other", "rm old/notes.txt", call("read", REFUSED, path="x")]
    assert named(tmp_path, check, {"old/z": "", "other": "x"}, calls) == number
