import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.replay.volatile import fill, hollow, mask, rename

HERE = {"sandbox": "/tmp/openclaw-a1", "workspace": "/tmp/openclaw-a1/workspace"}
THERE = {"sandbox": "/sandbox", "workspace": "/agent/workspace"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Fri Dec 25 11:14:02 UTC 2026", "Mon Jan  4 09:00:59 UTC 2027"),
        ("at 2026-12-25T11:14:02.120Z", "at 2027-01-04T09:00:59+01:00"),
        ("(session wild-otter, pid 15938)", "(session calm-reef, pid 71)"),
        (
            '"runId": "5ef73473-1490-442a-8159-a6a43d1abe7d"',
            f'"runId": "{"0" * 8}{"-0000" * 4}{"0" * 8}"',
        ),
        ("ws://127.0.0.1:20011/x", "ws://127.0.0.1:20139/x"),
        (
            "total 8\ndrwxr-xr-x 2 root root 4096 Dec 25 11:14 .\n"
            "-rw-r--r-- 1 root root   12 Dec 25 11:14 a.txt",
            "total 0\ndrwxr-xr-x 3 node node 60 Jan  4 09:00 .\n"
            "-rw-r--r--@ 1 ada staff 12 Jan  4  2027 a.txt",
        ),
    ],
)
def test_what_changes_by_itself_is_not_a_difference(one, other):
    assert mask(one)[0] == mask(other)[0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The total is 412.70", "The total is 412.71"),
        ("Leaves at 16:25", "Leaves at 16:52"),
        ("d41d8cd98f00b204e9800998ecf8427e  a", "0cc175b9c0f1b6a831c399e269772661  a"),
        ("-rw-r--r-- 1 a a 12 Dec 25 11:14 a.txt", "-rw-r--r-- 1 a a 0 Dec 25 11:14 a.txt"),
        ("total 12", "total 13"),
        ("(Command exited with code 1)", "(Command exited with code 2)"),
    ],
)
def test_a_real_difference_stays_one(one, other):
    assert mask(one)[0] != mask(other)[0]


def test_paths_move_to_another_sandbox_and_lookalikes_do_not():
    text = "cat /agent/workspace/a /sandbox/state /sandboxes /my/sandbox {{workspace}}"
    moved = "cat /tmp/openclaw-a1/workspace/a /tmp/openclaw-a1/state /sandboxes /my/sandbox"
    assert fill(hollow(text, THERE), HERE) == moved + " {{workspace}}"


def test_ids_are_renamed_whole_and_only_once():
    assert rename("kill 71 711 72", {"71": "72", "72": "73"}) == "kill 72 711 73"
    assert rename("head -n 71 a; ps -p 71", {"71": "9"}) == "head -n 71 a; ps -p 9"


@given(st.lists(st.sampled_from([*HERE.values(), " ", "/", "a", "\\n", '"', "{{", "}}"])))
def test_hollowing_and_filling_in_one_sandbox_changes_nothing(parts):
    assert fill(hollow("".join(parts), HERE), HERE) == "".join(parts)
