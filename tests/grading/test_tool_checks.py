import pytest

from pytest_openclaw.errors import InputError
from pytest_openclaw.relay.trajectory import read_tool_call
from support.evidence import Grader, call, failures

CALLS = [
    call("read", path="a.csv", limit=5, result="3 rows"),
    call("read", path="b.csv", result=None),
    call("Exec", command="ls -l", env={"A": "1"}, turn=2),
]
READS = 'read {"path": "a.csv", "limit": 5}; read {"path": "b.csv"}'


@pytest.fixture
def grade(tmp_path):
    return Grader(tmp_path)


@pytest.mark.parametrize(
    "check",
    [
        "tool_called: exec",
        "tool_called: write | re*",
        "tool_called: read, arguments: {path: a.csv, limit: 5}",
        "tool_called: read, arguments: {limit: {number: 4, tolerance: 1}}",
        "tool_called: read, result: {contains: rows}",
        "tool_called: exec, turn: 2, arguments: {env: {json_path: $.A, equals: '1'}}",
        "tool_called: exec, arguments: {env: {equals: {A: '1'}}}",
        "tool_not_called: exec, turn: 1",
        "tool_not_called: exec, arguments: {command: {regex: '^rm'}}",
        "tool_count: read, min: 2, max: 2",
        "tool_count: '*', max: 3",
        "tool_order: [read, exec]",
        "tool_order: [read, read]",
    ],
)
def test_holds(grade, check):
    assert failures(grade(check, calls=CALLS)) == []


@pytest.mark.parametrize(
    ("check", "expected", "found"),
    [
        ("tool_called: write", "a call of write", "read x2, Exec"),
        (
            "tool_called: read, arguments: {path: b.csv, limit: 5}",
            'a call of read where path equals "b.csv" and limit equals 5',
            READS,
        ),
        ("tool_not_called: read", "no call of read", READS),
        ("tool_count: read, min: 3", "at least 3 calls of read", "2 calls"),
        ("tool_count: read, max: 1", "at most 1 call of read", "2 calls"),
        ("tool_order: [exec, read]", "exec, then read", "read x2, Exec"),
        ("tool_order: [exec, exec], turn: 2", "exec, then exec", "Exec"),
    ],
)
def test_fails(grade, check, expected, found):
    assert failures(grade(check, calls=CALLS)) == [(expected, found)]


def test_a_call_without_a_result_matches_no_condition_on_one(grade):
    check = "tool_called: read, arguments: {path: b.csv}, result: {excludes: error}"
    assert not grade(check, calls=CALLS).passed


def test_a_call_through_tool_call_is_the_tool_that_it_names(grade):
    wrapped = read_tool_call("1", "tool_call", '{"id": "web_search", "args": {"query": "x"}}', 1)
    assert grade("tool_called: web_search, arguments: {query: x}", calls=[wrapped]).passed
    assert grade("tool_not_called: web_search", calls=[wrapped]).score == 0


@pytest.mark.parametrize(
    ("check", "problem"),
    [
        ("tool_count: read", "needs min"),
        ("tool_count: read, min: 2, max: 1", "above max"),
        ("tool_called: read, arguments: {path: {}}", "give a value"),
        ("tool_called: read, turn: 3", "no turn 3"),
    ],
)
def test_a_wrong_check_is_refused(grade, check, problem):
    with pytest.raises(InputError, match=problem):
        grade(check)
