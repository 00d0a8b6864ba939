"""The moves of a reference, as a case file writes them."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from pytest_openclaw.inputs.schema import as_data, problem_at
from pytest_openclaw.relay.script import Move, SubAgent


def is_command(prompt: str) -> bool:
    """The model has no part in such a turn, or for a job may have none. It takes no moves."""
    return prompt.split()[0] in ("/new", "/reset", "/run-job")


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
