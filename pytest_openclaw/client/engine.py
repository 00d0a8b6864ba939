"""All that a client does. It runs on the background loop alone, so threads share it safely."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from pytest_openclaw.client.address import Address
from pytest_openclaw.client.agent import RunningAgent, check_able
from pytest_openclaw.client.choices import Choices
from pytest_openclaw.client.faults import ClientError, TimedOut, typed_faults
from pytest_openclaw.client.message import Message
from pytest_openclaw.client.model import Model, Purse
from pytest_openclaw.client.place import Place
from pytest_openclaw.client.profile import Profile
from pytest_openclaw.client.response import MessageResponse, respond
from pytest_openclaw.client.sessions import Sessions
from pytest_openclaw.client.turns import ask_directly, watch
from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.runtime.history import as_message, read_history

T = TypeVar("T")


class Engine:
    def __init__(self, address: Address, choices: Choices, profile: Profile) -> None:
        self.purse = Purse(choices.budget, Usage())
        self.is_closed = False
        self.place: Place | None = None
        self._address, self._choices, self._profile = address, choices, profile
        self._model: Model | None = None
        self._sessions = Sessions()
        self._agents: dict[str, RunningAgent] = {}
        self._starts: dict[str, asyncio.Task[Any]] = {}
        self._work: set[asyncio.Task[Any]] = set()
        self._stopping = asyncio.Lock()

    async def send(self, message: Message, task: object) -> MessageResponse:
        return await self._unless_stopped(lambda: self._send(message, task))

    async def get_ready(self, seconds: float | None) -> None:
        ready = _in_background(self._unless_stopped(self._get_ready))
        if not (await asyncio.wait([ready], timeout=seconds))[0]:
            raise TimedOut(f"Not ready after {seconds:g} s. It goes on starting.")
        ready.result()

    async def forget(self, task: object) -> None:
        self._sessions.forget(task)

    async def stop(self, *, for_good: bool) -> None:
        self.is_closed |= for_good
        async with self._stopping:
            for task in (tasks := [*self._work, *self._starts.values()]):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            agents, self._agents, self._starts = self._agents.values(), {}, {}
            self._sessions = Sessions()
            await asyncio.gather(*(agent.close() for agent in agents))

    async def _unless_stopped(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        async with self._stopping:
            if self.is_closed:
                raise ClientError("The client is closed.")
            self._work.add(task := asyncio.create_task(work()))
        task.add_done_callback(self._work.discard)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        if task.cancelled():
            raise ClientError("The client was closed before this was done.")
        with typed_faults():
            return task.result()

    async def _send(self, message: Message, task: object) -> MessageResponse:
        choices, name = self._choices, self._profile.choose_agent(message.agent_id)
        if choices.transport != "direct":
            read_history(message.history([]))  # Before the wait for a start.
        async with self._sessions.hold(name, message, task) as session:
            history, model = message.history(session.history), await self._find_model()
            if choices.transport == "direct":
                calls = model.traffic(message.sampling)
                step = ask_directly(calls, message, history)
                outcome = await watch(step, calls, choices.timeout_s)
            else:
                check_able((await self._find_place()).version, choices, message, history)
                async with self._room_at(name) as agent:
                    outcome, calls = await agent.take_turn(session, message, history)
            session.history = [*history, as_message(outcome)]
        return respond(outcome, calls, choices.transport, message.tools)

    async def _get_ready(self) -> None:
        await self._find_model()
        if self._choices.transport != "direct":
            await self._running(self._profile.choose_agent(None))

    async def _find_model(self) -> Model:
        async def find() -> Model:
            given = self._address, self._choices, self._profile, self.purse
            self._model = await _in_thread(Model, *given)
            return self._model

        return self._model or await self._shared("model", find)

    async def _find_place(self) -> Place:
        async def find() -> Place:
            self.place = await _in_thread(Place.find, self._choices)
            return self.place

        return self.place or await self._shared("place", find)

    @asynccontextmanager
    async def _room_at(self, name: str) -> AsyncIterator[RunningAgent]:
        """A message that was only waiting when its OpenClaw died goes to the next."""
        while True:
            agent = await self._running(name)
            async with agent.room:
                if agent.is_sound:
                    yield agent
                    return

    async def _running(self, name: str) -> RunningAgent:
        if (agent := self._agents.get(name)) and agent.is_sound:
            return agent
        return await self._shared(f"agent {name}", lambda: self._start(name))

    async def _start(self, name: str) -> RunningAgent:
        if broken := self._agents.get(name):
            await broken.close()
            del self._agents[name]
        model, place = await self._find_model(), await self._find_place()
        copy = await _in_thread(self._profile.copy, name, place.version)
        self._agents[name] = await RunningAgent.start(place, copy, model, self._choices)
        return self._agents[name]

    async def _shared(self, what: str, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """One start for all who wait, which goes on when they give up. A failed one is retried."""
        if not (task := self._starts.get(what)) or task.done():
            task = self._starts[what] = _in_background(start())
        result: T = await asyncio.shield(task)
        return result


def _in_background(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Nobody may be left to look at its fault, which asyncio would complain of."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task


async def _in_thread(work: Callable[..., T], *arguments: Any) -> T:
    """A thread cannot be stopped, so it is waited for: it may be running an installer."""
    running = asyncio.ensure_future(asyncio.to_thread(work, *arguments))
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.gather(running, return_exceptions=True)
