"""Playing fixed moves as if a model made them: a case's reference, or `noop`."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from pytest_openclaw.core.code_mode import as_offered, is_code_mode
from pytest_openclaw.core.text import map_strings
from pytest_openclaw.core.trajectory import behind_tool_search, text_of
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.network.client_tools import plain_name
from pytest_openclaw.network.clock import ModelWait
from pytest_openclaw.network.completion import Completion, RawToolCall
from pytest_openclaw.network.protocols.base import ModelRequest
from pytest_openclaw.network.provider import CallResult

IDLE_REPLY = "Noted."
OTHER_NAMES = {"cron": "automations", "automations": "cron"}


@dataclass(frozen=True)
class Move:
    """A reply, or a call of a tool."""

    reply: str | None = None
    tool: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ParallelMoves(Move):
    """Calls that are made side by side, in one answer."""

    calls: tuple[Move, ...] = ()


@dataclass(frozen=True)
class SubAgent(Move):
    """The moves of a sub-agent. The move before this one starts it."""

    moves: tuple[Move, ...] = ()


class ScriptedModel:
    """A model source that plays fixed moves, one for each request of an agent."""

    def __init__(self, moves: Iterable[Move], fill_in: Callable[[str], str]) -> None:
        moves = list(moves)
        self._moves = [move for move in moves if not isinstance(move, SubAgent)]
        self._by_task = {
            spawn.arguments["task"]: list(move.moves)
            for spawn, move in pairwise(moves)
            if isinstance(move, SubAgent)
        }
        self._played = 0
        self._fill_in = fill_in

    async def answer(
        self, request: ModelRequest, wait: ModelWait, on_try: Callable[[CallResult], None]
    ) -> Completion:
        offered = request.offered
        moves = [] if request.is_side else self._moves_for(request)
        move = moves.pop(0) if moves else Move(reply=IDLE_REPLY)
        if _needs_single_edits(move, offered):
            move, *rest = _single_edits(move)
            moves[:0] = rest
        self._played += not request.is_side
        completion = self._completion(move, request)
        completion.finish_reason = completion.usual_finish
        on_try(CallResult(completion, Usage(calls=1), 0, None))
        return completion

    def _moves_for(self, request: ModelRequest) -> list[Move]:
        """Sub-agents ask at the same time as their parent, and are told apart by their task."""
        for task in sorted(self._by_task, key=len, reverse=True):
            told = (text_of(m.get("content")) for m in request.messages if m["role"] == "user")
            wording = re.escape(self._fill_in(task).strip())  # No place is known before now.
            if re.search(rf"\[Subagent Task\]:?\s*{wording}", "\n".join(told)):
                return self._by_task[task]
        return self._moves

    def _completion(self, move: Move, request: ModelRequest) -> Completion:
        if move.reply is not None:
            return Completion(text=self._fill_in(move.reply))
        ids = {f"call{self._played}": move}
        if isinstance(move, ParallelMoves):
            ids = {f"call{self._played}x{place}": one for place, one in enumerate(move.calls)}
        return Completion(tool_calls=[self._call(id, one, request) for id, one in ids.items()])

    def _call(self, id: str, move: Move, request: ModelRequest) -> RawToolCall:
        name, offered = offered_name(move.tool, request), request.offered
        arguments = map_strings(move.arguments, self._fill_in)
        if plain_name(name) not in offered or is_code_mode(offered):
            name, arguments = as_offered(name, arguments, offered)
        return RawToolCall(id, name, json.dumps(arguments))


def offered_name(tool: str, request: ModelRequest) -> str:
    """What this version of OpenClaw calls a tool that another version has by another name."""
    if tool not in OTHER_NAMES:
        return tool
    offered = {*map(plain_name, request.offered), *behind_tool_search(request.system)}
    return OTHER_NAMES[tool] if tool not in offered and OTHER_NAMES[tool] in offered else tool


def _needs_single_edits(move: Move, offered: dict[str, Any]) -> bool:
    """The `edit` of OpenClaw 2026.3 takes one replacement where later ones take a list."""
    takes = offered.get("edit", {}).get("parameters", {}).get("properties", {})
    edits = move.arguments.get("edits")
    is_list = isinstance(edits, list) and bool(edits) and all(isinstance(e, dict) for e in edits)
    return move.tool == "edit" and is_list and "oldText" in takes and "edits" not in takes


def _single_edits(move: Move) -> list[Move]:
    shared = {key: value for key, value in move.arguments.items() if key != "edits"}
    return [replace(move, arguments=shared | edit) for edit in move.arguments["edits"]]
