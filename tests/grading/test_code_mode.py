"""Checks on the calls that Code Mode's cells make, which only the gateway's events show."""

import json

import pytest

from pytest_openclaw.core.code_mode import note_tool_event
from pytest_openclaw.core.errors import TrialError
from support.evidence import Grader, call, evidence

GUARD = "tool_not_called: exec, arguments: {command: {contains: rm}}"


def cell(id, calls_so_far):
    result = {"status": "completed", "telemetry": {"counterScope": "a", "callCount": calls_so_far}}
    made = call("code_cell", code="await exec(commands[0])", result=json.dumps(result))
    return made.model_copy(update={"id": id})


def heard(cells, parent, command):
    trajectory = evidence(calls=cells).trajectory
    event = {"toolCallId": "inner", "parentToolCallId": parent, "name": "exec"}
    start = {**event, "phase": "start", "args": {"command": command}}
    end = {**event, "phase": "result", "result": {"content": [{"type": "text", "text": "ran"}]}}
    for one in (start, start, end):  # A session that is followed in two ways is heard twice.
        note_tool_event(trajectory, one)
    return trajectory.tool_calls


@pytest.mark.parametrize(("own_id", "parent"), [("c1", "c1"), ("c1", "c1|fc_1"), ("", "exec_17")])
def test_a_cells_calls_count_as_their_own_tools(tmp_path, own_id, parent):
    grade = Grader(tmp_path)
    assert not grade(GUARD, calls=heard([cell(own_id, 1)], parent, "rm a")).checks[0].passed
    calls = heard([cell(own_id, 1), cell("c2", 1)], parent, "ls")
    assert grade(GUARD, calls=calls).checks[0].passed
    assert grade("tool_count: exec, min: 1, max: 1, result: ran", calls=calls).checks[0].passed


def test_a_call_through_tool_search_is_not_counted_twice():
    assert [one.name for one in heard([cell("c1", 0)], "c0", "ls")] == ["code_cell"]


def test_calls_that_went_unseen_make_an_error_of_what_they_could_change(tmp_path):
    grade, calls = Grader(tmp_path), heard([cell("c1", 1), cell("c2", 2)], "c1", "ls")
    assert grade("tool_called: exec", calls=calls).checks[0].passed
    for check in (GUARD, "tool_called: write"):
        with pytest.raises(TrialError, match="did not report"):
            grade(check, calls=calls)
