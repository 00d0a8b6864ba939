"""The moves of a reference, as a case file writes them."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from pytest_openclaw.inputs.schema import as_data, problem_at
from pytest_openclaw.relay.script import Move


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
    if not isinstance(value, dict | None):
        raise problem_at(name, f"{name} takes its arguments as keys and values.")
    return Move(tool=name, arguments=as_data(value or {}, keep_spelling=True))


Moves = tuple[Annotated[Move, BeforeValidator(_read_move)], ...]
