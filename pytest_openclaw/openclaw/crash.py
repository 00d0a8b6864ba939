"""Whether the agent's own command caused a failure of OpenClaw or its sandbox.

Nothing records who sent a signal, so the answer rests on what the agent was running.
"""

import json
import re
from contextlib import suppress

from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.core.trajectory import Limit, ToolCall, Trajectory
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.sandbox.sandbox import Sandbox

_COMMAND_TOOLS = ("exec", "process", "gateway")
_ENDS_PROCESSES = re.compile(
    r"\b(p?kill(all5?|pg)?|skill(?= -)|fuser|shutdown|reboot|poweroff|terminate|send_signal)\b"
    r"|\bgateway\W+(action\W+)?(stop|restart)\b"
    r"|\b(rm|mv|chmod)\b.*(OPENCLAW_STATE_DIR|/state\b)"
)
_NOT_SCRIPTS = (".md", ".txt", ".csv", ".json", ".log")
_IN_THE_BACKGROUND = re.compile(r'(?<![&>|])&(?![&>])|\b(nohup|setsid)\b|"background": true')
_DISK_FULL = re.compile(r"ENOSPC|SQLITE_FULL|no space left|disk (is )?full", re.IGNORECASE)


def ran_a_command(trajectory: Trajectory) -> bool:
    return bool(_commands(trajectory))


def is_running_a_command(trajectory: Trajectory) -> bool:
    return any(call.result is None for call in _commands(trajectory)[-1:])


async def caused_by_the_agent(
    error: TransientError, sandbox: Sandbox, trajectory: Trajectory, seed: Tree, *, is_repeat: bool
) -> Limit | None:
    """`is_repeat` when the attempt before this one also failed in the middle of a command."""
    if not (commands := _commands(trajectory)):
        return None
    with suppress(TransientError):  # The sandbox may be gone.
        if await sandbox.memory_kills():
            return "memory" if await sandbox.reached_memory_limit() else None
    if sandbox.backend.has_own_disks and _DISK_FULL.search(str(error)):
        return "memory"
    if is_repeat and is_running_a_command(trajectory):
        return "crash"
    running = [call for call in commands if call is commands[-1] or _may_still_run(call)]
    texts = [text for call in running for text in _with_scripts(call, trajectory, seed)]
    return "crash" if any(map(_ENDS_PROCESSES.search, texts)) else None


def _commands(trajectory: Trajectory) -> list[ToolCall]:
    return [call for call in trajectory.tool_calls if call.name.lower() in _COMMAND_TOOLS]


def _text(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments)}".replace("\\n", " ")


def _may_still_run(call: ToolCall) -> bool:
    if call.result is None or "still running" in call.result:
        return True
    return bool(_IN_THE_BACKGROUND.search(_text(call)))


def _with_scripts(command: ToolCall, trajectory: Trajectory, seed: Tree) -> list[str]:
    """The command, and the scripts that it names, as they were given or as the agent wrote them."""
    text = _text(command)
    files = [(path, entry.text or "") for path, entry in seed.items()]
    files += [(str(call.arguments.get("path")), _text(call)) for call in trajectory.tool_calls]
    words = {word for word in re.findall(r"[\w.-]+", text) if not word.endswith(_NOT_SCRIPTS)}
    return [text, *(content for path, content in files if path.rpartition("/")[2] in words)]
