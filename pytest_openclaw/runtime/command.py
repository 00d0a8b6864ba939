"""The `cli` driver: one `openclaw agent --local` process for each turn, and no gateway."""

import asyncio
import json
from collections.abc import Callable, Mapping

from pytest_openclaw.runtime.command_output import MAX_PRINTED_BYTES, WHOLE_RESULT, read_outcome
from pytest_openclaw.runtime.config import Wiring
from pytest_openclaw.runtime.driver import Outcome
from pytest_openclaw.runtime.gateway_needs import check_message_needs_no_gateway
from pytest_openclaw.sandbox.release import release_of
from pytest_openclaw.sandbox.sandbox import Completed, Sandbox
from pytest_openclaw.workspace.tree import Entry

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


def preload_message(message: str, folder: str, options: str) -> tuple[dict[str, Entry], str]:
    """The files to put in `folder`, and the NODE_OPTIONS that make the message an argument."""
    script = _ADD_MESSAGE % json.dumps(options)
    path = json.dumps(f"{folder}/add-message.cjs", ensure_ascii=False)
    files = {"message": _file(message), "add-message.cjs": _file(script)}
    return files, f"{options} --require {path}"


def _file(text: str) -> Entry:
    return Entry("file", text.encode(errors="replace"))


class Command:
    def __init__(self) -> None:
        self.version = ""
        self._sandbox: Sandbox
        self._env: dict[str, str] = {}
        self._process: asyncio.Task[Completed] | None = None

    async def start(self, sandbox: Sandbox, env: Mapping[str, str], wiring: Wiring) -> None:
        self._sandbox, self._env = sandbox, {**env, _MARK: "1"}
        self.version = wiring.version or "unknown"

    async def take_turn(
        self, session: str, message: str, has_helpers: Callable[[], bool]
    ) -> Outcome:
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

    async def _run(self, session: str, message: str) -> Completed:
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
            limit=MAX_PRINTED_BYTES, last_words=WHOLE_RESULT,
        )  # fmt: skip
        sandbox.add_to_log((done.stderr + done.stdout).encode(errors="replace"))
        await sandbox.remove(f"state/{_FOLDER}")
        return done
