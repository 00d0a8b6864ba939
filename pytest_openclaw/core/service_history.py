"""What the services held at first, and every request since. Their state follows from the two."""

import json
from typing import Any, Literal

from pydantic import BaseModel

from pytest_openclaw.core.text import quoted

Item = dict[str, Any]
"""A message, an event or a record of the web service. Each has an `id`."""
ChangeKind = Literal["added", "edited", "deleted"]


class StateChange(BaseModel):
    """One change of state."""

    kind: ChangeKind
    service: str
    item: Item
    """As the act left it or, when deleted, as it last was."""


class LoggedRequest(BaseModel):
    """One request to a service, with its status and the change that it made."""

    turn: int
    method: str
    path: str
    """With its query."""
    body: str = ""
    status: int
    is_fault: bool = False
    """Whether the case scripted the answer."""
    act: StateChange | None = None

    def describe(self) -> str:
        line = f"turn {self.turn}: {self.method} {self.path} -> {self.status}"
        line += " (a scripted fault)" if self.is_fault else ""
        if act := self.act:
            return f"{line}; {act.kind} in {act.service}: {show(act.item)}"
        return f"{line}; nothing changed; it sent: {quoted(self.body)}" if self.body else line


class OutsideChange(BaseModel):
    """A change that a step of the case made, and not the agent."""

    step: int
    turn: int
    """The last before it."""
    after: int
    """How many requests were in the log."""
    act: StateChange

    def describe(self) -> str:
        said = f"{self.act.kind} in {self.act.service}: {show(self.act.item)}"
        return f"step {self.step}, not by the agent: {said}"


class ServiceHistory(BaseModel):
    """The services' first state and every request since, from which any later state follows."""

    start: dict[str, list[Item]]
    log: list[LoggedRequest] = []
    unlogged: int = 0
    """Requests that were refused because the log was full."""
    changes: list[OutsideChange] = []

    def acts(self) -> list[StateChange]:
        """The agent's."""
        return [one.act for one in self.log if one.act]

    def events(self) -> list[LoggedRequest | OutsideChange]:
        """In the order in which they happened."""
        events: list[tuple[int, float, LoggedRequest | OutsideChange]] = [
            *((one.turn, place, one) for place, one in enumerate(self.log)),
            *((one.turn, one.after - 0.5, one) for one in self.changes),
        ]
        return [one for *_, one in sorted(events, key=lambda event: event[:2])]

    def state(self) -> dict[str, list[Item]]:
        held = {name: {item["id"]: item for item in items} for name, items in self.start.items()}
        for act in filter(None, (event.act for event in self.events())):
            if act.kind == "deleted":
                held[act.service].pop(act.item["id"], None)
            else:
                held[act.service][act.item["id"]] = act.item
        return {name: list(items.values()) for name, items in held.items()}

    def describe_log(self) -> str:
        lines = [event.describe() for event in self.events()]
        lines += [f"{self.unlogged:,} more were refused: the log was full."] * bool(self.unlogged)
        return "\n".join(lines) or "(none)"

    def describe_state(self) -> dict[str, str]:
        state = self.state()
        return {name: "\n".join(map(show, items)) or "(empty)" for name, items in state.items()}


def show(item: Item) -> str:
    return json.dumps(item, ensure_ascii=False)
