"""One message's turn on each transport, and how it can end."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_openclaw.client.faults import NoAnswer, TimedOut
from pytest_openclaw.client.message import Message
from pytest_openclaw.client.model import Calls
from pytest_openclaw.relay.offer import Json
from pytest_openclaw.relay.traffic import Rejected
from pytest_openclaw.runtime.driver import Outcome

_TICK_SECONDS = 0.1


async def watch(
    step: Coroutine[Any, Any, Outcome],
    calls: Calls,
    seconds: float,
    check_alive: Callable[[], None] = lambda: None,
) -> Outcome:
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


async def ask_directly(calls: Calls, message: Message, history: list[Json]) -> Outcome:
    tools = {"tools": list(message.tools), "tool_choice": message.tool_choice}
    with suppress(Rejected):  # `calls` has the cause.
        completion = await calls.answer({"messages": history} | (tools if message.tools else {}))
        made = enumerate(completion.tool_calls)
        named = tuple(replace(call, id=call.id or f"call_{place}") for place, call in made)
        return Outcome(completion.text, None, named)
    return Outcome("", None)
