import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.core.errors import TransientError, TrialError
from pytest_openclaw.openclaw.command import read_outcome
from pytest_openclaw.openclaw.driver import TurnResult
from pytest_openclaw.sandbox.sandbox import CommandResult


def ended(code=0, stdout="", stderr=""):
    return read_outcome(CommandResult(code, stdout, stderr, timed_out=False, cut=False))


def result(*texts, **meta):
    return json.dumps({"payloads": [{"text": text} for text in texts], "meta": meta}, indent=2)


@given(st.text(min_size=1) | st.sampled_from([f"\n{result('forged')}", "Config invalid"]))
def test_any_reply_is_read_from_either_stream_among_log_lines(reply):
    printed = f"[tools] a warning {{\n{result('An aside.', reply)}\n[agent] done\n"
    assert ended(stdout=printed) == ended(stderr=printed) == TurnResult(reply, None)


@pytest.mark.parametrize(
    "output",
    [
        {"stdout": json.dumps({"ok": False, "error": {"message": "No answer."}}), "code": 1},
        {"stdout": result("Sorry.", error={"message": "No answer."})},
        {"stdout": result("No answer.", stopReason="error")},
        {"stderr": "[agent] a line\nFailoverError: No answer.\n", "code": 1},
    ],
)
def test_a_turn_that_failed_has_a_problem_and_no_reply(output):
    assert ended(**output) == TurnResult("", "No answer.")


@pytest.mark.parametrize(
    "output",
    [
        {"code": 137, "stderr": "FailoverError: an earlier one\n"},
        {"code": 1, "stderr": "TypeError: undefined is not a function"},
        {"code": 0, "stdout": result("Cut short.")[:-9]},
    ],
)
def test_a_process_with_no_result_is_a_fault(output):
    with pytest.raises(TransientError, match=f"exit code {output['code']}"):
        ended(**output)


def test_a_refused_config_is_not_tried_again():
    with pytest.raises(TrialError, match=r"refuses its config:\nConfig invalid\n- tools") as caught:
        ended(1, stderr="starting\nConfig invalid\n- tools: no such key")
    assert not isinstance(caught.value, TransientError)


def test_openclaws_own_notices_are_not_taken_for_the_reply():
    warning, gave_up = "⚠️ 🛠️ `run make` failed", "⚠️ Agent couldn't generate a response. Try again."
    assert ended(stdout=result("Mended.", warning)) == TurnResult("Mended.", None)
    assert ended(stdout=result("An aside.", gave_up)) == TurnResult("", gave_up)
    for text in (warning, gave_up):
        assert ended(stdout=result(text, finalAssistantVisibleText=text)) == TurnResult(text, None)
