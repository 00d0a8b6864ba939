"""One running OpenClaw, and a message's turn on it."""

import asyncio
from contextlib import suppress
from typing import Self

from pytest_openclaw.client.choices import Choices
from pytest_openclaw.client.faults import NoAnswer, NotSupported, OpenClawFailed
from pytest_openclaw.client.message import Message
from pytest_openclaw.client.model import Calls, Model
from pytest_openclaw.client.place import Place
from pytest_openclaw.client.profile import Copy
from pytest_openclaw.client.sessions import Session
from pytest_openclaw.client.switchboard import Switchboard
from pytest_openclaw.client.turns import watch
from pytest_openclaw.errors import TransientError
from pytest_openclaw.importing.config_file import merged
from pytest_openclaw.relay.offer import Json
from pytest_openclaw.runtime.conversation import why_no_caller_tools, without_own_tools
from pytest_openclaw.runtime.driver import DriverKind, Outcome, log_tail
from pytest_openclaw.runtime.instance import Blueprint, Instance, not_empty
from pytest_openclaw.text import one_line

AT_ONCE = 8
"""Messages that a gateway works on together. The others wait here, where no clock runs."""

_STOP_SECONDS = 10


def driver_of(choices: Choices) -> DriverKind:
    return "cli" if choices.transport == "cli" else "gateway"


def check_able(version: str, choices: Choices, message: Message, history: list[Json]) -> None:
    reason = why_no_caller_tools(version, driver_of(choices))
    if reason and (message.tools or history[-1]["role"] == "tool"):
        raise NotSupported(f"The tools cannot be offered: {reason}.")


class RunningAgent:
    def __init__(self, instance: Instance, model: Model, choices: Choices) -> None:
        self._instance, self._model, self._choices = instance, model, choices
        self._board = Switchboard(lambda: model.traffic(choices.sampling))
        self._is_plain = bool(why_no_caller_tools(instance.driver.version, driver_of(choices)))
        # A plain turn's requests have nothing to tell them from another's.
        self.room = asyncio.Semaphore(1 if self._is_plain else AT_ONCE)
        self._is_broken = False

    @classmethod
    async def start(cls, place: Place, copy: Copy, model: Model, choices: Choices) -> Self:
        lanes = {"agents": {"defaults": {"maxConcurrent": AT_ONCE}}}
        fragment = merged(copy.fragment, lanes, joins_lists=False)
        place.check_support(driver_of(choices), fragment)
        blueprint = Blueprint(
            backend=place.backend,
            driver=driver_of(choices),
            model=model.traits,
            fragment=fragment if choices.own_tools else without_own_tools(fragment),
            env=copy.env,
            network=choices.network,
            loaded={},
        )
        instance = await Instance.create(blueprint)
        try:
            await instance.start(not_empty(copy.workspace))
        except BaseException:
            await instance.close()
            raise
        return cls(instance, model, choices)

    @property
    def is_sound(self) -> bool:
        with suppress(TransientError):
            self._instance.sandbox.check_alive()
            return not self._is_broken
        return False

    async def close(self) -> None:
        await self._instance.close()

    async def take_turn(
        self, session: Session, message: Message, history: list[Json]
    ) -> tuple[Outcome, Calls]:
        """For a caller that holds `room`."""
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
        self, session: Session, message: Message, history: list[Json]
    ) -> tuple[Outcome, Calls]:
        instance, calls = self._instance, self._model.traffic(message.sampling)
        instance.relay.traffic = self._board
        step = session.with_tools.ask(
            instance.driver, calls, history, message.tools, tool_choice=message.tool_choice
        )
        with self._board.connect(calls):
            seconds = self._choices.timeout_s
            return await watch(step, calls, seconds, instance.sandbox.check_alive), calls

    async def _take_plainly(
        self, session: Session, message: Message, history: list[Json]
    ) -> tuple[Outcome, Calls]:
        instance, plain = self._instance, session.plain
        text = plain.begin(instance.driver, history)
        calls = instance.relay.traffic = self._model.traffic(message.sampling, plain.edit)

        def has_helpers() -> bool:
            return any(call.name == "sessions_spawn" for call in calls.trajectory.tool_calls)

        step = instance.driver.take_turn(plain.key, text, has_helpers)
        outcome = await watch(step, calls, self._choices.timeout_s, instance.sandbox.check_alive)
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
