"""A trial as the run record that a Python hook is given."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from pytest_openclaw.formats.pae.checks import Work
from pytest_openclaw.formats.pae.prompts import Script
from pytest_openclaw.formats.pae.work import KEY_OUTPUT, KeyOutput, call_status, ending
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.relay.trajectory import Trajectory
from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.workspace.diff import diff
from pytest_openclaw.workspace.tree import Entry, Tree

_MEDIA_TYPES = dict.fromkeys([".md", ".txt", ".diff"], "text/plain") | {".json": "application/json"}


def run_artifact(work: Work, script: Script, facts: Mapping[str, Any]) -> dict[str, Any]:
    """`facts` has the `identity`, the `agent_id` and the request's `metadata`."""
    trajectory = work.evidence.trajectory
    status, problem = ending(work.evidence)
    outputs = [_reference(output) for output in work.outputs]
    calls, last = trajectory.tool_calls, trajectory.turns[-1]
    model = next((call.model for call in trajectory.calls if call.model), "")
    usage = Usage.total(call.usage for call in trajectory.calls)
    summary = {
        "final_assistant_visible_text": last.reply,
        "final_prompt_text": last.prompt,
        "key_output_basenames": [PurePosixPath(output.path).name for output in work.outputs],
        "tool_summary": {
            "calls": len(calls),
            "failures": sum(call_status(call) == "error" for call in calls),
            "tools": list(dict.fromkeys(call.name for call in calls)),
        },
    }
    tokens = {
        **usage.model_dump(include={"input_tokens", "output_tokens", "reasoning_tokens"}),
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "cached_input_tokens": usage.cached_tokens,
    }
    return {
        "schema_version": 1,
        "identity": facts["identity"],
        "status": status,
        "error": problem and {"code": status, "message": problem},
        "timing": {"duration_seconds": sum(call.seconds for call in trajectory.calls)},
        "request": {
            "requested_model": model,
            "gateway": "openclaw",
            "execution_parameters": {},
            "metadata": facts["metadata"],
        },
        "provider": {"gateway": "openclaw"},
        "usage": {"normalized": tokens, "cost_usd": usage.cost},
        "trace": [
            {"sequence": number, **event} for number, event in enumerate(_trace(script, trajectory))
        ],
        "output_artifacts": outputs,
        "runner_metadata": {
            "openclaw": {
                "agent_id": facts["agent_id"],
                "key_output_artifacts": outputs,
                "metadata": {"observable_summary": summary},
            }
        },
    }


def stored_files(evidence: Evidence) -> Tree:
    """Named by their keys under `runner_metadata.openclaw`."""
    texts = {
        "generated_openclaw_config": json.dumps(evidence.config, indent=2),
        "openclaw_logs": evidence.log,
        "workspace_diff": diff(evidence.seed, evidence.workspace),
    }
    return {
        f"stored/{k}": Entry("file", text.encode(errors="replace")) for k, text in texts.items()
    }


def _reference(output: KeyOutput) -> dict[str, Any]:
    return {
        "artifact_id": output.id,
        "artifact_type": KEY_OUTPUT,
        "uri": output.uri,
        "media_type": _MEDIA_TYPES.get(PurePosixPath(output.path).suffix.lower()),
        "byte_size": len(output.entry.data),
        "sha256": hashlib.sha256(output.entry.data).hexdigest(),
        "metadata": {"workspace_relative_path": output.path},
    }


def _trace(script: Script, trajectory: Trajectory) -> Iterator[dict[str, Any]]:
    for message in (*script.messages, *script.turns):
        yield {"event_type": "message", **message.model_dump(exclude={"source"})}
    for number, turn in enumerate(trajectory.turns, start=1):
        yield {"event_type": "runner", "name": "agent_invoked", "metadata": {"turn_index": number}}
        for call in (call for call in trajectory.tool_calls if call.turn == number):
            arguments = {"raw_arguments": call.arguments, "parsed_arguments": call.arguments}
            result = {"status": call_status(call), "output": call.result}
            yield {
                "event_type": "tool_call",
                "call_id": call.id,
                "tool_name": call.name,
            } | arguments
            yield {"event_type": "tool_result", "call_id": call.id} | result
        if turn.reply.strip():
            # Hooks were written against upstream, which puts OpenClaw's JSON envelope here.
            meta = {"finalAssistantVisibleText": turn.reply}
            envelope = {"payloads": [{"text": turn.reply}], "meta": meta}
            content = json.dumps(envelope, indent=2, ensure_ascii=False)
            yield {"event_type": "final_output", "content": content}
