"""Which conversation a message belongs to."""

import asyncio
import uuid
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from pytest_openclaw.client.message import Message
from pytest_openclaw.relay.offer import Json
from pytest_openclaw.relay.trajectory import text_of
from pytest_openclaw.runtime.conversation import Conversation
from pytest_openclaw.runtime.driver import Driver
from pytest_openclaw.runtime.history import read_history, say_the_same

# One that is forgotten still goes on: its history reaches the model as it is given.
_MOST_UNNAMED = 64


@dataclass
class PlainConversation:
    """For an OpenClaw that takes only text. The relay adds the rest to the model's requests."""

    key: str = ""
    _known: list[Json] = field(default_factory=list)
    _earlier: list[Json] = field(default_factory=list)
    _instructions: list[str] = field(default_factory=list)
    _in_step_with: Driver | None = None

    def begin(self, driver: Driver, history: list[Json]) -> str:
        """Return the text for OpenClaw."""
        self._instructions, said = read_history(history)
        if driver is not self._in_step_with or not self.continues(said):
            self.key, self._earlier = f"agent:main:{uuid.uuid4().hex[:12]}", said[:-1]
        self._known, self._in_step_with = said, None
        return text_of(said[-1]["content"])

    def end(self, driver: Driver, reply: str) -> None:
        self._known += [{"role": "assistant", "content": reply}] if reply.strip() else []
        self._in_step_with = driver

    def continues(self, said: list[Json]) -> bool:
        return bool(self._in_step_with) and say_the_same(said[:-1], self._known)

    def edit(self, request: Json) -> Json:
        system, *said = request["messages"]
        if self._instructions:
            text = "\n\n".join([text_of(system.get("content")), *self._instructions])
            system = {**system, "content": text}
        return {**request, "messages": [system, *self._earlier, *said]}


@dataclass(eq=False)
class Session:
    agent: str
    history: list[Json] = field(default_factory=list)
    """Up to the latest answer. A message that fails leaves no trace in it."""
    with_tools: Conversation = field(default_factory=Conversation)
    plain: PlainConversation = field(default_factory=PlainConversation)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    task: object = None
    """Of the `reset` that its latest message came after."""

    def continues(self, said: list[Json]) -> bool:
        return (self.plain if self.plain.key else self.with_tools).continues(said)

    def likeness(self, history: list[Json]) -> tuple[int, int]:
        """Conversations can say the same and differ in what only OpenClaw keeps, like reasoning."""
        ours = _call_ids(self.history)
        return len(ours & _call_ids(history)), sum(one in history for one in self.history)


class Sessions:
    def __init__(self) -> None:
        self._named: dict[tuple[str, str], Session] = {}
        self._unnamed: deque[Session] = deque(maxlen=_MOST_UNNAMED)
        """Only those that no message is using."""

    @asynccontextmanager
    async def hold(self, agent: str, message: Message, task: object) -> AsyncIterator[Session]:
        if message.session_id is None:
            yield (session := self._take_unnamed(agent, message))
            if session.with_tools.history or session.plain.key:
                self._unnamed.appendleft(session)
            return
        session = self._named.setdefault((agent, message.session_id), Session(agent))
        session.task = task
        async with session.lock:
            yield session

    def forget(self, task: object) -> None:
        """Not those of other tasks, which other workers are in the middle of."""
        self._named = {key: one for key, one in self._named.items() if one.task not in (task, None)}

    def _take_unnamed(self, agent: str, message: Message) -> Session:
        if not (message.messages and self._unnamed):
            return Session(agent)
        said = read_history(history := message.history([]))[1]
        fitting = [one for one in self._unnamed if one.agent == agent and one.continues(said)]
        if not fitting:
            return Session(agent)
        self._unnamed.remove(session := max(fitting, key=lambda one: one.likeness(history)))
        return session


def _call_ids(history: list[Json]) -> set[str]:
    return {str(call.get("id")) for one in history for call in one.get("tool_calls") or ()}
