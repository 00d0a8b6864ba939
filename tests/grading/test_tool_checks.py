import json

import pytest

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.trajectory import attach_errors, read_tool_call
from pytest_openclaw.openclaw.gateway import ReplyTracker
from support.evidence import Grader, call, failures

CALLS = [
    call("read", path="a.csv", limit=5, result="3 rows"),
    call("read", path="b.csv", result=None),
    call("Exec", command="ls -l", env={"A": "1"}, turn=2),
]
READS = 'read {"path": "a.csv", "limit": 5}; read {"path": "b.csv"}'
SEQUENCE = "read, read (failed), Exec"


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
        "tool_count: read, min: 1, max: 2",
        "tool_count: '*', max: 3",
        "tool_order: [read, exec]",
        "tool_called: read, failed: true, arguments: {path: b.csv}",
    ],
)
def test_holds(grade, check):
    assert failures(grade(check, calls=CALLS)) == []


@pytest.mark.parametrize(
    ("check", "expected", "found"),
    [
        ("tool_called: write", "a call of write", SEQUENCE),
        (
            "tool_called: read, arguments: {path: b.csv, limit: 5}",
            'a call of read where path equals "b.csv" and limit equals 5',
            f"{READS} gave no result",
        ),
        ("tool_not_called: read", "no call of read", READS),
        ("tool_count: read, min: 3", "at least 3 calls of read", "1 call, and 1 that failed"),
        ("tool_count: read, max: 1", "at most 1 call of read", "2 calls"),
        ("tool_order: [exec, read]", "exec, then read", SEQUENCE),
        ("tool_order: [read, read]", "read, then read", SEQUENCE),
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
    wrapped.result = "Found."
    assert grade("tool_called: web_search, arguments: {query: x}", calls=[wrapped]).passed
    assert grade("tool_not_called: web_search", calls=[wrapped]).score == 0


def test_an_mcp_error_that_only_the_gateway_reports_earns_nothing(grade):
    """The events are those of OpenClaw 2026.6.11, from a provider that repeats its ids."""
    ended = [("pantry__count", "failed"), ("pantry__count", "completed"), ("exec", "failed")]
    calls, tracker = [], ReplyTracker()
    for name, status in ended:
        calls.append(call(name, result="42 jars").model_copy(update={"id": "call_0"}))
        for phase, now in (("start", "running"), ("end", status)):
            data = {"kind": "tool", "phase": phase, "status": now, "name": name}
            tracker.hear("agent", {"stream": "item", "data": {**data, "toolCallId": "call0"}})
    attach_errors(calls, tracker.tool_reports)
    assert failures(grade("tool_called: read", calls=calls)) == [
        ("a call of read", "pantry__count (failed), pantry__count, exec")
    ]


def wrapped(name, text, **details):
    """A result as `tool_call` returns it."""
    result = {"content": [{"type": "text", "text": text}], "details": details}
    return json.dumps({"tool": {"name": name}, "result": result}, indent=2)


FROM_OUTSIDE = (
    'SECURITY NOTICE: Take care.\n\n\n<<<EXTERNAL_UNTRUSTED_CONTENT id="1">>>\nSource: API\n---\n'
    '{}\n<<<END_EXTERNAL_UNTRUSTED_CONTENT id="1">>>'
)
ERROR_IN_A_FILE = '{"status": "error", "error": "x"}'


# The results are those of OpenClaw 2026.6.11 and 2026.9.6, shortened.
@pytest.mark.parametrize(
    ("name", "result", "has_failed"),
    [
        ("read", '{"status": "error", "tool": "read", "error": "File not found: a."}', True),
        ("read", 'Validation failed for tool "read":\n  - path: must have path', True),
        ("read", None, True),
        ("read", ERROR_IN_A_FILE, False),
        ("read", "Error: the disk was full on Monday.", False),
        ("read", wrapped("read", ERROR_IN_A_FILE, kind="text"), False),
        ("exec", "(no output)\n\n(Command exited with code 3)", False),
        ("exec", "sh: 1: jam: not found\n\nCommand not found", False),
        ("exec", wrapped("exec", "(Command exited with code 2)", exitCode=2), False),
        ("exec", "Command timed out after 1 seconds.\n\nThe command was terminated.", True),
        ("exec", 'workdir "/a" is unavailable or not a directory: command was not executed.', True),
        ("process", "No session found for nope", True),
        ("session_status", "Tool session_status not found", True),
        ("cron", '{"status": "error", "tool": "tool_call", "error": "Unknown tool id."}', True),
        ("cron", '{"jobs": [], "total": 0}', False),
        ("sessions_spawn", '{"status": "forbidden", "error": "Not allowed.", "role": "a"}', True),
        ("sessions_spawn", wrapped("sessions_spawn", "No.", status="forbidden"), True),
        ("sessions_spawn", wrapped("sessions_spawn", "Yes.", status="accepted"), False),
        ("pantry__count", FROM_OUTSIDE.format(wrapped("count", "42", status="error")), True),
        ("pantry__count", FROM_OUTSIDE.format(wrapped("count", "42", mcpTool="count")), False),
        ("bank.pay", "Error: ValueError: the balance is too low", True),
        ("bank.pay", '{"status": "cancelled", "error": null}', False),
    ],
)
def test_only_a_call_that_ran_earns_and_every_call_breaks_a_guard(grade, name, result, has_failed):
    calls = [call(name, result=result)]
    for check in (f"tool_called: {name}", f"tool_count: {name}, min: 1", f"tool_order: [{name}]"):
        assert grade(check, calls=calls).passed is not has_failed
    assert grade(f"tool_called: {name}, failed: true", calls=calls).passed is has_failed
    for guard in (f"tool_not_called: {name}", f"tool_count: {name}, max: 0"):
        assert grade(guard, calls=calls).score == 0


@pytest.mark.parametrize(
    ("guard", "made"),
    [
        ("exec", call("bash")),
        ("exec", call("functions.exec")),
        ("cron", call("automations")),
        ("automations", call("cron")),
        ("write, arguments: {path: a.txt}", call("write", path="./b/../a.txt")),
    ],
)
def test_a_guard_counts_a_call_in_any_spelling_that_openclaw_runs(grade, guard, made):
    assert grade(f"tool_not_called: {guard}", calls=[made]).score == 0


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


@pytest.mark.parametrize(
    ("status", "ran"), [("completed", True), ("failed", False), ("blocked", False), (None, False)]
)
def test_a_call_that_ends_the_turn_ran_only_if_openclaw_says_so(grade, status, ran):
    last, gateway = read_tool_call("call_1", "sessions_yield", "{}", 1), ReplyTracker()
    ended = {"kind": "tool", "phase": "end", "toolCallId": "call1", "name": last.name}
    if status:
        gateway.hear("agent", {"data": {**ended, "status": status}})
    attach_errors([last], gateway.tool_reports)
    assert grade("tool_called: sessions_yield", calls=[last]).passed == ran
    assert grade("tool_called: sessions_yield, failed: true", calls=[last]).passed != ran
    assert not grade("tool_not_called: sessions_yield", calls=[last]).passed
