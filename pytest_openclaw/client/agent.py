"""A client's OpenClaw: where it runs, starting it, and a message's turn on each transport."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

from pytest_openclaw.client.errors import (
    BinaryNotFound,
    NoAnswer,
    NotSupported,
    OpenClawFailed,
    TimedOut,
)
from pytest_openclaw.client.messages import ClientMessage, ClientSession
from pytest_openclaw.client.model import ClientModel, MessageCalls, RequestRouter
from pytest_openclaw.client.settings import ClientSettings, CopiedAgent, log
from pytest_openclaw.core.errors import InputError, NotRun, TransientError
from pytest_openclaw.core.text import one_line
from pytest_openclaw.network.client_tools import Json
from pytest_openclaw.network.completion import Rejected
from pytest_openclaw.network.outside import OutsideTraffic
from pytest_openclaw.network.policy import NetworkPolicy
from pytest_openclaw.openclaw.config import merged
from pytest_openclaw.openclaw.conversation import why_no_caller_tools, without_own_tools
from pytest_openclaw.openclaw.driver import DriverKind, TurnResult, log_tail
from pytest_openclaw.openclaw.instance import Instance, InstanceSpec, not_empty
from pytest_openclaw.openclaw.versions import check_support
from pytest_openclaw.run.backends import Backends
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.local import LocalBackend, find_binary

AT_ONCE = 8
"""Messages that a gateway works on together. The others wait here, where no clock runs."""

_STOP_SECONDS = 10
_TICK_SECONDS = 0.1


def find_backend(options: ClientSettings) -> Backend:
    """Where a client's OpenClaw runs. It blocks, and may install OpenClaw or pull its image."""
    settings = options.settings
    may_be_local = not (options.limits_the_network or settings.image or options.wants_confinement)
    has_binary = may_be_local and (options.binary_path or os.environ.get("OPENCLAW_BIN"))
    if has_binary:
        try:
            find_binary(options.binary_path)
        except InputError as error:
            raise BinaryNotFound(str(error)) from None
    # Without OpenClaw's tools, a model has no way to run a command.
    is_harmless = not options.own_tools
    if options.binary_path or (has_binary and is_harmless):
        return LocalBackend(settings.version, log.warning, options.binary_path)
    backends = Backends(lambda text: log.warning("%s", text))
    return backends.choose(settings, may_fall_back=may_be_local and is_harmless)


def driver_of(options: ClientSettings) -> DriverKind:
    return "cli" if options.transport == "cli" else "gateway"


def check_tools_can_be_offered(
    version: str, options: ClientSettings, message: ClientMessage, history: list[Json]
) -> None:
    reason = why_no_caller_tools(version, driver_of(options))
    if reason and (message.tools or history[-1]["role"] == "tool"):
        raise NotSupported(f"The tools cannot be offered: {reason}.")


class RunningAgent:
    """A client's OpenClaw for one agent, which takes the turns of all its sessions."""

    def __init__(self, instance: Instance, model: ClientModel, options: ClientSettings) -> None:
        self._instance, self._model, self._options = instance, model, options
        self._router = RequestRouter(lambda: model.traffic(options.sampling))
        self._is_plain = bool(why_no_caller_tools(instance.driver.version, driver_of(options)))
        # A plain turn's requests have nothing to tell them from another's.
        self.slots = asyncio.Semaphore(1 if self._is_plain else AT_ONCE)
        self._is_broken = False

    @classmethod
    async def start(
        cls, backend: Backend, copy: CopiedAgent, model: ClientModel, options: ClientSettings
    ) -> Self:
        lanes = {"agents": {"defaults": {"maxConcurrent": AT_ONCE}}}
        agent_config = merged(copy.config, lanes)
        try:
            if warning := check_support(backend.version, driver_of(options), agent_config):
                log.warning("%s", warning)
        except InputError as error:
            raise NotRun(str(error)) from None
        network = NetworkPolicy.of(options.network)
        spec = InstanceSpec(
            backend=backend,
            driver=driver_of(options),
            model=model.config,
            agent_config=agent_config if options.own_tools else without_own_tools(agent_config),
            env=copy.env,
            network=network.is_direct,
            loaded={},
        )
        instance = await Instance.create(spec)
        instance.proxy.traffic = OutsideTraffic(network)
        try:
            await instance.start(not_empty(copy.workspace))
        except BaseException:
            await instance.close()
            raise
        return cls(instance, model, options)

    @property
    def is_healthy(self) -> bool:
        with suppress(TransientError):
            self._instance.sandbox.check_alive()
            return not self._is_broken
        return False

    async def close(self) -> None:
        await self._instance.close()

    async def take_turn(
        self, session: ClientSession, message: ClientMessage, history: list[Json]
    ) -> tuple[TurnResult, MessageCalls]:
        """For a caller that holds one of the `slots`."""
        take = self._take_plainly if self._is_plain else self._take_with_tools
        try:
            outcome, calls = await take(session, message, history)
        except TransientError as error:
            self._is_broken = True
            tail = log_tail(self._instance.sandbox.log)
            said = str(error) if tail in str(error) else f"{error} Its log ends:\n{tail}"
            raise OpenClawFailed(said) from None
        except BaseException:
            await self._stop_plain_turn()
            raise
        if outcome.problem and calls.trajectory.calls:
            raise NoAnswer(f"The turn ended without a reply: {one_line(outcome.problem)}")
        if outcome.problem:
            raise OpenClawFailed(f"OpenClaw did not call the model: {one_line(outcome.problem)}")
        return outcome, calls

    async def _take_with_tools(
        self, session: ClientSession, message: ClientMessage, history: list[Json]
    ) -> tuple[TurnResult, MessageCalls]:
        instance, calls = self._instance, self._model.traffic(message.sampling)
        instance.relay.traffic = self._router
        step = session.with_tools.ask(
            instance.driver, calls, history, message.tools, tool_choice=message.tool_choice
        )
        with self._router.connect(calls):
            seconds = self._options.timeout_s
            return await watch(step, calls, seconds, instance.sandbox.check_alive), calls

    async def _take_plainly(
        self, session: ClientSession, message: ClientMessage, history: list[Json]
    ) -> tuple[TurnResult, MessageCalls]:
        instance, plain = self._instance, session.plain
        text = plain.begin(instance.driver, history)
        calls = instance.relay.traffic = self._model.traffic(message.sampling, plain.edit)

        def has_helpers() -> bool:
            return any(call.name == "sessions_spawn" for call in calls.trajectory.tool_calls)

        step = instance.driver.take_turn(plain.key, text, has_helpers)
        outcome = await watch(step, calls, self._options.timeout_s, instance.sandbox.check_alive)
        if not outcome.problem:
            plain.end(instance.driver, outcome.reply)
        return outcome, calls

    async def _stop_plain_turn(self) -> None:
        """Any other ends by itself, since the gateway aborts a run whose request hangs up."""
        if self._is_plain:
            try:
                async with asyncio.timeout(_STOP_SECONDS):
                    await self._instance.driver.stop_all()
            except (TimeoutError, TransientError):
                self._is_broken = True


async def watch(
    step: Coroutine[Any, Any, TurnResult],
    calls: MessageCalls,
    seconds: float,
    check_alive: Callable[[], None] = lambda: None,
) -> TurnResult:
    """The relay knows the cause of a fault, where OpenClaw only sees its request refused."""
    now = asyncio.get_running_loop().time
    turn, deadline = asyncio.create_task(step), now() + seconds
    try:
        while True:
            await asyncio.wait([turn], timeout=_TICK_SECONDS)
            if calls.fault:
                raise calls.fault
            if calls.limit_reached:
                raise NoAnswer(f"The agent had not replied after max_calls, {calls.most} calls.")
            check_alive()
            if turn.done() and calls.rejection:
                raise NoAnswer(f"The model turned the request down: {calls.rejection}")
            if turn.done():
                return turn.result()
            if now() > deadline:
                failed = [call.fault for call in calls.trajectory.calls if call.fault]
                cause = f" The provider's last fault: {failed[-1]}" if failed else ""
                raise TimedOut(f"There was no reply within timeout_s, {seconds:g} s.{cause}")
    finally:
        turn.cancel()
        await asyncio.gather(turn, calls.close(0), return_exceptions=True)


async def ask_directly(
    calls: MessageCalls, message: ClientMessage, history: list[Json]
) -> TurnResult:
    request = calls.new_request(history).edited(None, list(message.tools), message.tool_choice)
    with suppress(Rejected):  # `calls` has the cause.
        completion = await calls.answer(request)
        made = enumerate(completion.tool_calls)
        named = tuple(replace(call, id=call.id or f"call_{place}") for place, call in made)
        return TurnResult(completion.text, None, named)
    return TurnResult("", None)
