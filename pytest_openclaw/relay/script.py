"""Playing fixed moves as if a model made them: a case's reference, or `noop`."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from pytest_openclaw.relay.caller import Try
from pytest_openclaw.relay.clock import Wait
from pytest_openclaw.relay.completion import Completion
from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.text import map_strings

IDLE_REPLY = "Noted."


@dataclass(frozen=True)
class Move:
    """A reply, or a call of a tool."""

    reply: str | None = None
    tool: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)


class Script:
    def __init__(self, moves: Iterable[Move], fill_in: Callable[[str], str]) -> None:
        self._moves = enumerate(moves, start=1)
        self._fill_in = fill_in

    async def answer(
        self, request: dict[str, Any], wait: Wait, on_try: Callable[[Try], None]
    ) -> Completion:
        offered = [tool["function"]["name"] for tool in request.get("tools") or []]
        number, move = next(self._moves, (0, Move(reply=IDLE_REPLY)))
        completion = Completion()
        completion.add({"choices": [self._choice(move, number, offered)]})
        on_try(Try(completion, Usage(calls=1), 0, None))
        return completion

    def _choice(self, move: Move, number: int, offered: list[str]) -> dict[str, Any]:
        if move.reply is not None:
            message = {"role": "assistant", "content": self._fill_in(move.reply)}
            return {"index": 0, "message": message, "finish_reason": "stop"}
        name, arguments = move.tool, map_strings(move.arguments, self._fill_in)
        if name not in offered and "tool_call" in offered:
            name, arguments = "tool_call", {"id": name, "args": arguments}
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": f"call{number}", "type": "function", "function": function}
        calling = {"role": "assistant", "tool_calls": [call]}
        return {"index": 0, "message": calling, "finish_reason": "tool_calls"}
