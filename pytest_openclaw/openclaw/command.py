"""The `cli` driver: one `openclaw agent --local` process for each turn, and no gateway."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pytest_openclaw.core.errors import NotRun, TransientError
from pytest_openclaw.core.workspace import Entry
from pytest_openclaw.openclaw.config import GatewayConfig
from pytest_openclaw.openclaw.driver import (
    Attachment,
    TurnResult,
    check_config_was_taken,
    is_tool_warning,
    log_tail,
)
from pytest_openclaw.sandbox.install import release_of
from pytest_openclaw.sandbox.sandbox import CommandResult, Sandbox

_FOLDER = "turn"
# The command is only a launcher. What it starts is found by this variable, which all inherit.
_MARK = "SANDBOX_TURN"
# Limits are kept by the caller.
_NEVER_SECONDS = 7 * 86_400
_HAS_MESSAGE_FILE = (2026, 6, 11)

# Older versions take a message only as an argument, and Linux allows none over 128 KB.
_ADD_MESSAGE = """
process.argv.push("--message=" + require("node:fs").readFileSync(`${__dirname}/message`, "utf8"));
process.env.NODE_OPTIONS = %s;
"""

MAX_PRINTED_BYTES = 16 * 2**20
"""A result holds the reply several times over."""

WHOLE_RESULT = r'^\{\n  "(payloads|meta|ok)":[\s\S]*?\n\}\n'
"""It is indented JSON, so only its own closing brace can begin a line."""

_RESULT_STARTS = re.compile(r'^\{\s*"(payloads|meta|ok)":', re.MULTILINE)
# Older versions print no result when the model's answer is an error.
_MODEL_FAILED = re.compile(r"^FailoverError: (.+)", re.MULTILINE)
_GAVE_UP = "⚠️ Agent couldn't generate a response"
_SIGNALLED = 128

# Not every word after a slash: a message may also begin with a path or a skill's name.
CHAT_COMMAND = re.compile(
    r"\s*(/(new|reset|compact|stop|status|help|commands|context|model|think|reasoning|verbose"
    r"|usage|skill|subagents|elevated|exec))(?![^\s:])",
    re.IGNORECASE,
)


def preload_message(message: str, folder: str, options: str) -> tuple[dict[str, Entry], str]:
    """The files to put in `folder`, and the NODE_OPTIONS that make the message an argument."""
    script = _ADD_MESSAGE % json.dumps(options)
    path = json.dumps(f"{folder}/add-message.cjs", ensure_ascii=False)
    files = {"message": _file(message), "add-message.cjs": _file(script)}
    return files, f"{options} --require {path}"


def _file(text: str) -> Entry:
    return Entry("file", text.encode(errors="replace"))


class CliDriver:
    """Runs each turn as one `openclaw agent --local` command."""

    def __init__(self) -> None:
        self.version = ""
        self._sandbox: Sandbox
        self._env: dict[str, str] = {}
        self._process: asyncio.Task[CommandResult] | None = None

    async def start(self, sandbox: Sandbox, env: Mapping[str, str], config: GatewayConfig) -> None:
        self._sandbox, self._env = sandbox, {**env, _MARK: "1"}
        self.version = config.version or "unknown"

    async def take_turn(
        self,
        session: str,
        message: str,
        has_helpers: Callable[[], bool],
        attachments: Sequence[Attachment] = (),
    ) -> TurnResult:
        if attachments:
            raise needs_gateway("an attachment")
        check_message_needs_no_gateway(message)
        # Shielded, so that a turn that is stopped still leaves its output in the log.
        self._process = asyncio.create_task(self._run(session, message))
        return read_outcome(await asyncio.shield(self._process))

    async def stop_all(self) -> None:
        # A turn that was still being prepared starts its process after the first round.
        while True:
            await self._sandbox.kill_processes(f"{_MARK}=1")
            if not self._process or (await asyncio.wait([self._process], timeout=0.5))[0]:
                return

    async def close(self) -> None:
        if self._process:
            self._process.cancel()
            await asyncio.gather(self._process, return_exceptions=True)

    async def _run(self, session: str, message: str) -> CommandResult:
        sandbox, env = self._sandbox, dict(self._env)
        folder = f"{sandbox.root}/state/{_FOLDER}"
        argv = [*sandbox.backend.openclaw, "agent", "--local", "--json", "--timeout", "0"]
        if release_of(self.version) >= _HAS_MESSAGE_FILE:
            argv += ["--session-key", session, "--message-file", f"{folder}/message"]
            files = {"message": _file(message)}
        else:
            # With --agent, every conversation would be that agent's one main session.
            argv += ["--session-id", session.rpartition(":")[2]]
            options = env.get("NODE_OPTIONS", "")
            files, env["NODE_OPTIONS"] = preload_message(message, folder, options)
        await sandbox.put(f"state/{_FOLDER}", files)
        # A command that the agent left in the background keeps OpenClaw alive after its result.
        done = await sandbox.run(
            argv, seconds=_NEVER_SECONDS, env=env, cwd=sandbox.root,
            limit=MAX_PRINTED_BYTES, ends_after=WHOLE_RESULT,
        )  # fmt: skip
        sandbox.add_to_log((done.stderr + done.stdout).encode(errors="replace"))
        await sandbox.remove(f"state/{_FOLDER}")
        return done


def read_outcome(done: CommandResult) -> TurnResult:
    """A process that ends without saying how the turn went is a fault, not the agent's failure."""
    if result := _last_result(done.stdout) or _last_result(done.stderr):
        outcome = _from_result(result)
        if done.code and "payloads" not in result:
            check_config_was_taken(f"{done.stderr}\n{outcome.problem}")
        return outcome
    check_config_was_taken(done.stderr)
    if 0 < done.code < _SIGNALLED and (failures := _MODEL_FAILED.findall(done.stderr)):
        return TurnResult("", failures[-1])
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


def _from_result(result: dict[str, Any]) -> TurnResult:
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
        return TurnResult("", str(error or last or "aborted"))
    return TurnResult(last, None)


def check_message_needs_no_gateway(message: str) -> None:
    if command := CHAT_COMMAND.match(message):
        raise needs_gateway(f"the chat command {command[1]}")


def needs_gateway(what: str) -> NotRun:
    return NotRun(f"it needs {what}, which --openclaw-driver=cli cannot give without a gateway")
