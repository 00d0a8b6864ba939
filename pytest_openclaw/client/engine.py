"""All that a client does. It runs on the background loop alone, so threads share it safely."""

import asyncio
import atexit
import os
import weakref
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from pytest_openclaw.client.agent import (
    RunningAgent,
    ask_directly,
    check_tools_can_be_offered,
    find_backend,
    watch,
)
from pytest_openclaw.client.errors import ClientError, TimedOut, as_client_errors
from pytest_openclaw.client.messages import ClientMessage, MessageResponse, SessionRegistry, respond
from pytest_openclaw.client.model import ClientBudget, ClientModel
from pytest_openclaw.client.settings import ClientSettings, InstallationCopy, ModelAddress
from pytest_openclaw.core.loop import submit, wait_for
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.openclaw.conversation import as_message, read_history
from pytest_openclaw.sandbox.backend import Backend

T = TypeVar("T")


class Engine:
    """A client's state and work: its sessions, its agents, and starting and stopping them."""

    def __init__(
        self, address: ModelAddress, options: ClientSettings, installation: InstallationCopy
    ) -> None:
        self.budget = ClientBudget(options.budget, Usage())
        self.is_closed = False
        self.backend: Backend | None = None
        self._address, self._options, self._installation = address, options, installation
        self._model: ClientModel | None = None
        self._sessions = SessionRegistry()
        self._agents: dict[str, RunningAgent] = {}
        self._starts: dict[str, asyncio.Task[Any]] = {}
        self._work: set[asyncio.Task[Any]] = set()
        self._stopping = asyncio.Lock()

    async def send(self, message: ClientMessage, task: object) -> MessageResponse:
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
            self._sessions = SessionRegistry()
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
        with as_client_errors():
            return task.result()

    async def _send(self, message: ClientMessage, task: object) -> MessageResponse:
        options, name = self._options, self._installation.choose_agent(message.agent_id)
        if options.transport != "direct":
            read_history(message.history([]))  # Before the wait for a start.
        async with self._sessions.hold(name, message, task) as session:
            history, model = message.history(session.history), await self._find_model()
            if options.transport == "direct":
                calls = model.traffic(message.sampling)
                step = ask_directly(calls, message, history)
                outcome = await watch(step, calls, options.timeout_s)
            else:
                check_tools_can_be_offered(
                    (await self._find_backend()).version, options, message, history
                )
                async with self._slot_at(name) as agent:
                    outcome, calls = await agent.take_turn(session, message, history)
            session.history = [*history, as_message(outcome)]
        return respond(outcome, calls, options.transport, message.tools)

    async def _get_ready(self) -> None:
        await self._find_model()
        if self._options.transport != "direct":
            await self._running(self._installation.choose_agent(None))

    async def _find_model(self) -> ClientModel:
        async def find() -> ClientModel:
            given = self._address, self._options, self._installation, self.budget
            self._model = await _in_thread(ClientModel, *given)
            return self._model

        return self._model or await self._shared("model", find)

    async def _find_backend(self) -> Backend:
        async def find() -> Backend:
            self.backend = await _in_thread(find_backend, self._options)
            return self.backend

        return self.backend or await self._shared("backend", find)

    @asynccontextmanager
    async def _slot_at(self, name: str) -> AsyncIterator[RunningAgent]:
        """A message that was only waiting when its OpenClaw died goes to the next."""
        while True:
            agent = await self._running(name)
            async with agent.slots:
                if agent.is_healthy:
                    yield agent
                    return

    async def _running(self, name: str) -> RunningAgent:
        if (agent := self._agents.get(name)) and agent.is_healthy:
            return agent
        return await self._shared(f"agent {name}", lambda: self._start(name))

    async def _start(self, name: str) -> RunningAgent:
        if broken := self._agents.get(name):
            await broken.close()
            del self._agents[name]
        model, backend = await self._find_model(), await self._find_backend()
        copy = await _in_thread(self._installation.copy, name, backend.version)
        self._agents[name] = await RunningAgent.start(backend, copy, model, self._options)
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


_open: set[Engine] = set()
# They stay the parent's.
os.register_at_fork(after_in_child=_open.clear)


def close_with_owner(engine: Engine, owner: object) -> None:
    _open.add(engine)
    weakref.finalize(owner, _close_soon, engine).atexit = False


def is_of_this_process(engine: Engine) -> bool:
    return engine.is_closed or engine in _open


async def close(engine: Engine) -> None:
    """It goes on when its caller is interrupted."""
    if engine in _open:
        await asyncio.shield(engine.stop(for_good=True))
        _open.discard(engine)


def _close_soon(engine: Engine) -> None:
    """Garbage may be collected on the loop itself, so this cannot wait."""
    if engine in _open:
        submit(close(engine))


class _Inline(ThreadPoolExecutor):
    """An executor that works in the calling thread. At exit, Python starts no other."""

    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        done: Future[Any] = Future()
        done.set_result(work(*args, **kwargs))
        return done


@atexit.register
def _close_all() -> None:
    async def close_all() -> None:
        asyncio.get_running_loop().set_default_executor(_Inline())
        await asyncio.gather(*map(close, list(_open)))

    # Python 3.12 starts no thread at exit, and one that was never used has no loop yet.
    if any(engine.backend for engine in list(_open)):
        wait_for(close_all())
