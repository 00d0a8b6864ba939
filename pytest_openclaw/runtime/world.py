"""Where a case's tools get their results. Its code runs in a sandbox that no agent works in."""

import asyncio
import json
import re
from contextlib import suppress
from pathlib import Path

from pytest_openclaw.cases.toolbox import Toolbox
from pytest_openclaw.errors import TransientError, TrialError
from pytest_openclaw.relay.completion import RawToolCall
from pytest_openclaw.relay.offer import Json
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.sandbox import MAX_OUTPUT_BYTES, Sandbox
from pytest_openclaw.text import one_line, parse_json
from pytest_openclaw.workspace.tree import Entry

CALL_SECONDS = 60

_SERVER = Path(__file__).with_name("tool_server.py")
_READY = re.compile(r"Tools are served on (\d+)\.")
_POLL_SECONDS = 0.02
_LAST_WORDS_SECONDS = 2


class World:
    """For one attempt, through all its turns."""

    def __init__(self, toolbox: Toolbox, case_folder: Path) -> None:
        self.toolbox, self._folder = toolbox, case_folder
        self._sandbox: Sandbox | None = None
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def start(self, backend: Backend, *, network: bool) -> None:
        if not (code := self.toolbox.read_code(self._folder)):
            return
        sandbox = self._sandbox = await Sandbox.start(backend, network=network)
        await sandbox.put("case", code)
        await sandbox.put("supplied", {_SERVER.name: Entry("file", _SERVER.read_bytes())})
        server, functions = f"{sandbox.root}/supplied/{_SERVER.name}", self.toolbox.functions
        argv = [backend.python, server, f"{sandbox.root}/case", json.dumps(functions)]
        await sandbox.serve(argv, {"PYTHONUTF8": "1"})
        try:
            async with asyncio.timeout(CALL_SECONDS):
                while not (ready := _READY.search(sandbox.log)):
                    sandbox.check_alive()
                    await asyncio.sleep(_POLL_SECONDS)
        except (TimeoutError, TransientError) as error:
            cause = one_line(sandbox.log[-400:]) if isinstance(error, TransientError) else ""
            cause = cause or f"they were not ready within {CALL_SECONDS} s, or Python is missing"
            raise TrialError(f"The case's tools cannot be loaded: {cause}") from None
        sandbox.clear_log()
        port = await sandbox.tunnel.to_sandbox(int(ready[1]))
        self._streams = await asyncio.open_connection("127.0.0.1", port, limit=MAX_OUTPUT_BYTES)

    async def result_of(self, call: RawToolCall) -> str:
        if not (tool := next((one for one in self.toolbox.tools if one.name == call.name), None)):
            return f"Error: there is no tool named {call.name}."
        try:
            arguments = parse_json(call.arguments)
        except ValueError:
            arguments = None
        if not isinstance(arguments, dict):
            return "Error: the arguments are not a JSON object."
        if (canned := tool.answer_without_code(arguments)) is not None:
            return canned
        return await self._run(tool.name, arguments)

    async def close(self) -> None:
        if self._streams:
            self._streams[1].close()
        if self._sandbox:
            await self._sandbox.close()

    async def _run(self, name: str, arguments: Json) -> str:
        assert self._streams
        reader, writer = self._streams
        writer.write(json.dumps([name, arguments]).encode() + b"\n")
        try:
            line = await asyncio.wait_for(reader.readline(), CALL_SECONDS)
        except TimeoutError:
            raise TrialError(f"The tool {name} gave no result in {CALL_SECONDS} s.") from None
        except ValueError:
            raise TrialError(f"The tool {name} gave a result of over 1 MB.") from None
        except OSError:
            line = b""
        if not line.endswith(b"\n"):
            raise TrialError(
                f"The tool {name} ended its process. {await self._last_words()}".strip()
            )
        return str(parse_json(line))

    async def _last_words(self) -> str:
        assert self._sandbox
        with suppress(TimeoutError, TransientError):
            async with asyncio.timeout(_LAST_WORDS_SECONDS):
                while True:
                    self._sandbox.check_alive()
                    await asyncio.sleep(_POLL_SECONDS)
        return one_line(self._sandbox.log[-400:])
