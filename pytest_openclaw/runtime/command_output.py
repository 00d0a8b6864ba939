"""Reading what `openclaw agent --json` printed, which each version does in its own way."""

import json
import re
from contextlib import suppress
from typing import Any

from pytest_openclaw.errors import TransientError
from pytest_openclaw.runtime.driver import (
    Outcome,
    check_config_was_taken,
    is_tool_warning,
    log_tail,
)
from pytest_openclaw.sandbox.sandbox import Completed

MAX_PRINTED_BYTES = 16 * 2**20
"""A result holds the reply several times over."""

WHOLE_RESULT = r'^\{\n  "(payloads|meta|ok)":[\s\S]*?\n\}\n'
"""It is indented JSON, so only its own closing brace can begin a line."""

_RESULT_STARTS = re.compile(r'^\{\s*"(payloads|meta|ok)":', re.MULTILINE)
# Older versions print no result when the model's answer is an error.
_MODEL_FAILED = re.compile(r"^FailoverError: (.+)", re.MULTILINE)
_GAVE_UP = "⚠️ Agent couldn't generate a response"
_SIGNALLED = 128


def read_outcome(done: Completed) -> Outcome:
    """A process that ends without saying how the turn went is a fault, not the agent's failure."""
    if result := _last_result(done.stdout) or _last_result(done.stderr):
        outcome = _from_result(result)
        if done.code and "payloads" not in result:
            check_config_was_taken(f"{done.stderr}\n{outcome.problem}")
        return outcome
    check_config_was_taken(done.stderr)
    if 0 < done.code < _SIGNALLED and (failures := _MODEL_FAILED.findall(done.stderr)):
        return Outcome("", failures[-1])
    how = (
        f"it printed over {MAX_PRINTED_BYTES // 2**20} MB" if done.cut else f"exit code {done.code}"
    )
    raise TransientError(
        f"OpenClaw ended without a result ({how}). Its log ends:\n"
        f"{log_tail(done.stderr + done.stdout)}"
    )


def _last_result(output: str) -> dict[str, Any] | None:
    for start in reversed(list(_RESULT_STARTS.finditer(output))):
        with suppress(ValueError, RecursionError):
            return dict(json.JSONDecoder().raw_decode(output, start.start())[0])
    return None


def _from_result(result: dict[str, Any]) -> Outcome:
    meta = result.get("meta") or {}
    texts = [payload["text"] for payload in result.get("payloads") or [] if payload.get("text")]
    models_own = meta.get("finalAssistantVisibleText")
    texts = [text for text in texts if text == models_own or not is_tool_warning(text)]
    last = texts[-1] if texts else ""
    error = result.get("error") or meta.get("error")
    if isinstance(error, dict):
        error = error.get("message") or json.dumps(error)
    gave_up = last != models_own and last.startswith(_GAVE_UP)
    if error or gave_up or meta.get("aborted") or meta.get("stopReason") == "error":
        return Outcome("", str(error or last or "aborted"))
    return Outcome(last, None)
