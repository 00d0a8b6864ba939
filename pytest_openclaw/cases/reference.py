"""A case's reference: reading its moves, and playing each in the turn that it is for."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from pytest_openclaw.core.schema import as_data, problem_at
from pytest_openclaw.core.trajectory import Trajectory
from pytest_openclaw.network.script import Move, ScriptedModel, SubAgent

SILENT_REPLIES = {"job": "NO_REPLY", "heartbeat": "HEARTBEAT_OK"}
"""What an agent says in such a turn for nothing to be delivered."""


@dataclass(frozen=True)
class AgentMoves(Move):
    """Moves that only one of several agents plays. That agent plays no others of their list."""

    agent: str = ""
    moves: tuple[Move, ...] = ()


def _read_agent_moves(key: str, node: Any) -> AgentMoves:
    named = list(node.items()) if isinstance(node, dict) else []
    if len(named) == 1 and isinstance(named[0][1], list):
        moves = _sub_agents_are_started(tuple(map(_read_move, named[0][1])))
        if moves and not any(isinstance(move, AgentMoves) for move in moves):
            return AgentMoves(agent=named[0][0], moves=moves)
    raise problem_at(key, "agent takes one agent's id, with the list of its moves under that.")


def _read_move(node: Any) -> Any:
    if isinstance(node, Move):
        return node
    if not isinstance(node, dict) or len(node) != 1:
        raise problem_at(node, "a move is one `tool: {arguments}`, or `reply: text`.")
    [(name, value)] = node.items()
    if name == "reply":
        if not isinstance(value, str) or not value.strip():
            raise problem_at(name, "reply should be text. Put quotes around text with ': ' in it.")
        return Move(reply=value)
    if name == "agent":
        return _read_agent_moves(name, value)
    if name == "sub_agent":
        moves = tuple(map(_read_move, value)) if isinstance(value, list) else ()
        if not moves or moves[-1].reply is None or any(isinstance(m, SubAgent) for m in moves):
            problem = "sub_agent is a list of moves that ends with a reply, and has no sub_agent."
            raise problem_at(name, problem)
        return SubAgent(moves=moves)
    if not isinstance(value, dict | None):
        raise problem_at(name, f"{name} takes its arguments as keys and values.")
    return Move(tool=name, arguments=as_data(value or {}, keep_spelling=True))


def _sub_agents_are_started(moves: tuple[Move, ...]) -> tuple[Move, ...]:
    spawns = [one for one, move in pairwise((Move(), *moves)) if isinstance(move, SubAgent)]
    tasks = [one.tool == "sessions_spawn" and one.arguments.get("task") for one in spawns]
    if not all(isinstance(task, str) for task in tasks) or len(set(tasks)) < len(tasks):
        raise ValueError("each sub_agent must follow a sessions_spawn with a task of its own.")
    return moves


Moves = Annotated[
    tuple[Annotated[Move, BeforeValidator(_read_move)], ...],
    AfterValidator(_sub_agents_are_started),
]


StepReference = dict[Literal["any", "job", "heartbeat"], Moves]
"""A step's own moves, by what starts the turns that they are for."""


@dataclass(frozen=True)
class StepMoves(Move):
    """Moves that are played only in one step."""

    step: int = 0
    started_by: str = "any"
    moves: tuple[Move, ...] = ()


def flattened(moves: Iterable[Move]) -> list[Move]:
    return [
        one
        for move in moves
        for one in (flattened(move.moves) if isinstance(move, StepMoves | AgentMoves) else [move])
    ]


def agents_named(moves: Iterable[Move]) -> Iterator[str]:
    for move in moves:
        if isinstance(move, AgentMoves):
            yield move.agent
        elif isinstance(move, StepMoves):
            yield from agents_named(move.moves)


class _Queues:
    """The moves of one list that are left to play, for each agent."""

    def __init__(self, moves: Iterable[Move]) -> None:
        self._by_agent: dict[str | None, list[Move]] = {None: []}
        for move in moves:
            agent, own = (
                (move.agent, move.moves) if isinstance(move, AgentMoves) else (None, [move])
            )
            played = (one for one in own if not isinstance(one, StepMoves | SubAgent))
            self._by_agent.setdefault(agent, []).extend(played)

    def of(self, agent: str | None) -> list[Move]:
        return self._by_agent.get(agent, self._by_agent[None])


class ReferencePlayer(ScriptedModel):
    """Plays a step's own moves in that step, and the case's in the other messages' turns."""

    def __init__(
        self, moves: Iterable[Move], fill_in: Callable[[str], str], trajectory: Trajectory
    ) -> None:
        moves = list(moves)
        super().__init__(flattened(moves), fill_in)
        self._trajectory = trajectory
        self._of_the_case = _Queues(moves)
        self._of_steps = {
            (own.step, own.started_by): _Queues(own.moves)
            for own in moves
            if isinstance(own, StepMoves)
        }

    def _moves_for(self, request: Any) -> list[Move]:
        if (moves := super()._moves_for(request)) is not self._moves:
            return moves
        step, turns = self._trajectory.step, self._trajectory.turns
        cause = turns[-1].started_by if turns else "message"
        queues = self._of_steps.get((step, cause), self._of_steps.get((step, "any")))
        own = queues.of(request.agent) if queues else None
        if cause in SILENT_REPLIES:
            return own or [Move(reply=SILENT_REPLIES[cause])]
        if cause == "compact":
            return own or []
        return self._of_the_case.of(request.agent) if own is None else own
