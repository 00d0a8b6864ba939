"""What the relay does with OpenClaw's model calls: it records them and enforces the limits."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Literal, Protocol

from pytest_openclaw.core.code_mode import is_code_mode, names_in_trajectory, session_of
from pytest_openclaw.core.errors import OpenClawError, TrialError
from pytest_openclaw.core.text import one_line
from pytest_openclaw.core.trajectory import (
    Limit,
    Limits,
    ModelCall,
    Trajectory,
    attach_results,
    note_tools,
    read_tool_call,
)
from pytest_openclaw.core.usage import Usage, dollars
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.network.client_tools import ClientToolBridge
from pytest_openclaw.network.clock import AgentClock, ModelWait
from pytest_openclaw.network.completion import Completion, ProviderFault, Rejected
from pytest_openclaw.network.protocols.base import ModelRequest
from pytest_openclaw.network.provider import CallResult
from pytest_openclaw.sandbox.wall_clock import WallClock

LITERAL_BRACES = '{{"{{"}}'
"""Stands for {{ where that begins no placeholder, as in Jinja."""
_OVERFLOW_CODE = "context_length_exceeded"
_TOO_SMALL = "Give it a larger context, a lower --openclaw-max-tokens or an agent with fewer tools."


@dataclass(frozen=True)
class AttemptContext:
    """What a source that is not a model may need to know of the attempt."""

    trajectory: Trajectory = field(default_factory=Trajectory)
    places: dict[str, str] = field(default_factory=dict)
    """The sandbox's own paths, addresses and names. Known once it has started."""
    edits: dict[int, Tree] = field(default_factory=dict)
    """The files that a hand-written test changed, by the number of the turn that followed."""
    wall_clock: WallClock = field(default_factory=WallClock)

    def fill_in(self, text: str) -> str:
        """Replace the placeholders that a case may use."""
        for name in ("site", "workspace"):
            text = text.replace(f"{{{{{name}}}}}", self.places[name])
        return text.replace(LITERAL_BRACES, "{{")


@dataclass(frozen=True)
class Exchange:
    """A request that the model answered or itself rejected, in the model's own spelling."""

    opening: ModelRequest
    """Enough of the request to tell whose conversation it is."""
    answer: tuple[Completion, ModelCall] | Literal["context", "refusal"]
    at: datetime | None = None
    """When it was answered, in a trial that has a clock of its own."""

    @property
    def tokens(self) -> tuple[int, int]:
        """Input and output, as OpenClaw was told them."""
        reported = None if isinstance(self.answer, str) else self.answer[0].usage
        usage = Usage.of_call(reported, None, (0, 0))
        return usage.input_tokens, usage.output_tokens


class LimitReached(Exception):
    """Raised by a model source that knows at which limit the agent was stopped."""

    def __init__(self, limit: Limit) -> None:
        self.limit = limit


class ModelSource(Protocol):
    """What answers the agent's requests: a live model, a script or a recording."""

    async def answer(
        self, request: ModelRequest, wait: ModelWait, on_try: Callable[[CallResult], None]
    ) -> Completion: ...


class ModelTraffic:
    """One attempt's model calls. It records them, and holds them to the trial's limits."""

    def __init__(self, source: ModelSource, limits: Limits, trajectory: Trajectory) -> None:
        self.trajectory = trajectory
        self.exchanges: list[Exchange] = []
        self.clock = AgentClock()
        self.now: Callable[[], datetime] | None = None
        self.requests = 0
        """The agent's, without side calls."""
        self.forbidden: list[str] = []
        """What was asked for in the requests that were not forwarded."""
        self.fault: OpenClawError | None = None
        self.overflowed = False
        """Whether the provider found the latest request too long."""
        self.tool_bridge: ClientToolBridge | None = None
        """Of the latest conversation in which the caller has tools."""
        self.follow_session: Callable[[str], Awaitable[None]] | None = None
        """Given the session of each request in Code Mode, before any cell of its reply can run."""
        self.read_cells: Callable[[], Awaitable[None]] | None = None
        """Called once the results in a request are known, while its conversation still exists."""
        self._source = source
        self._limits = limits
        self._limit: Limit | None = None
        self._side_requests = 0
        self._dollars = 0.0
        self._wasted = 0.0
        self._is_closed = False
        self._in_flight: set[asyncio.Task[Completion]] = set()

    @property
    def limit_reached(self) -> Limit | None:
        if not self._limit and self.clock.seconds > self._limits.seconds:
            self._limit = "time"
        return self._limit

    @property
    def awaits_an_answer(self) -> bool:
        return bool(self._in_flight)

    def stop(self, limit: Limit) -> None:
        self._limit = limit

    def came_near(self, context_window: int) -> bool:
        """Whether a conversation grew so long that OpenClaw may be summarising it."""
        return any(
            exchange.answer == "context" or exchange.tokens[0] > context_window / 2
            for exchange in self.exchanges
        )

    async def answer(self, request: ModelRequest) -> Completion:
        if self.follow_session and is_code_mode(request.offered):
            await self.follow_session(session_of(request.system, request.first_message))
        if self.tool_bridge:
            return await self.tool_bridge.answer(request, self._answer)
        return await self._answer(request)

    @property
    def _own_names(self) -> dict[str, str]:
        return self.tool_bridge.offer.own_names if self.tool_bridge else {}

    async def _answer(self, request: ModelRequest) -> Completion:
        if not request.is_side:
            attach_results(self.trajectory.calls, request.messages, self._names_in(request))
            if self.read_cells:
                await self.read_cells()
        self._check_limits(is_side=request.is_side)
        if request.is_side:
            self._side_requests += 1
        else:
            if not self.requests:
                self.trajectory.system_prompt = request.system
            note_tools(self.trajectory, request.system, request.offered, self._names_in(request))
            self.trajectory.case_tools = sorted(
                {*self.trajectory.case_tools, *self._own_names.values()}
            )
            self.requests += 1
            self.clock.start()
        # A task of its own, which goes on to learn the bill when the agent hangs up.
        call = asyncio.create_task(self._call(request))
        self._in_flight.add(call)
        call.add_done_callback(self._forget)
        return await asyncio.shield(call)

    def _names_in(self, request: ModelRequest) -> dict[str, str]:
        return names_in_trajectory(request.offered, self._own_names)

    def _check_limits(self, *, is_side: bool) -> None:
        if is_side and (
            self._dollars >= self._limits.dollars or self._side_requests >= self._limits.calls
        ):
            raise Rejected("The trial is over.")  # An agent that has done its work is not stopped.
        if not (self._limit or is_side) and self.requests >= self._limits.calls:
            self._limit = "calls"
        elif not self._limit and self._dollars >= self._limits.dollars:
            self._limit = "dollars"
        elif not (self._limit or self.fault) and self._wasted >= self._limits.dollars:
            self.fault = TrialError(
                f"The provider billed {dollars(self._wasted)} for failed tries."
            )
        if self._is_closed or self.fault or self.limit_reached:
            raise Rejected("The trial is over.")

    async def close(self, grace_seconds: float) -> None:
        self._is_closed = True
        if self._in_flight:
            await asyncio.wait(self._in_flight, timeout=grace_seconds)
        for call in self._in_flight:
            call.cancel()
        await asyncio.gather(*self._in_flight, return_exceptions=True)

    def _forget(self, call: asyncio.Task[Completion]) -> None:
        self._in_flight.discard(call)
        if not call.cancelled():
            call.exception()  # Nobody else looks when the agent has hung up.

    async def _call(self, request: ModelRequest) -> Completion:
        wait = self.clock.await_model()
        opening = replace(request, body={}, messages=request.messages[:2])
        record = partial(self._record, len(self.trajectory.turns), opening)
        try:
            completion = await self._source.answer(request, wait, record)
        except LimitReached as reached:
            self._limit = reached.limit
            raise Rejected("The trial is over.") from None
        except ProviderFault as fault:
            raise self._rejection(opening, fault) from None
        except Exception as error:
            if not (self._is_closed or self.fault):
                unexpected = TrialError(f"The relay failed: {error!r}")
                self.fault = error if isinstance(error, OpenClawError) else unexpected
            raise Rejected("The trial is over.") from None
        finally:
            wait.end()
        self.overflowed &= request.is_side
        return completion

    def _rejection(self, opening: ModelRequest, fault: ProviderFault) -> Rejected:
        is_too_long = fault.kind == "context"
        self.exchanges.append(Exchange(opening, "context" if is_too_long else "refusal"))
        if fault.kind == "forbidden":
            self.forbidden.append(one_line(str(fault), 200))
            return Rejected(f"This request is not forwarded: it asks for {fault}.")
        if not opening.is_side:
            self.overflowed = is_too_long
            if is_too_long and self.requests == 1:
                self.fault = TrialError(
                    f"The very first request is too long: {fault}. {_TOO_SMALL}"
                )
        if is_too_long:  # OpenClaw goes by the wording to shorten the conversation.
            return Rejected(f"context length exceeded ({fault})", _OVERFLOW_CODE)
        return Rejected("The model gave no usable answer.")

    def _record(self, turn: int, opening: ModelRequest, made: CallResult) -> None:
        completion = made.completion
        call = ModelCall(
            turn=turn,
            usage=made.usage,
            seconds=round(made.seconds, 3),
            model=completion.model or (opening.model if opening.is_side else None),
            agent=opening.agent,
            provider=completion.provider,
            fault=made.fault or ("arrived after the agent stopped" if self._is_closed else None),
        )
        if call.fault:
            self._wasted += made.usage.cost or 0
        else:
            self._dollars += made.usage.cost or 0
            call.text, call.reasoning = completion.text, completion.reasoning
            call.finish_reason = completion.finish_reason
            call.tool_calls = [
                read_tool_call(raw.id, raw.name, raw.arguments, turn, self._names_in(opening))
                for raw in completion.tool_calls
            ]
            self.exchanges.append(
                Exchange(opening, (completion, call), self.now() if self.now else None)
            )
        (self.trajectory.side_calls if opening.is_side else self.trajectory.calls).append(call)
