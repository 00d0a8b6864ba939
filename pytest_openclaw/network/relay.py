"""What the relay does with OpenClaw's model calls: it records them and enforces the limits."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, Protocol

from pytest_openclaw.core.errors import OpenClawError, TrialError
from pytest_openclaw.core.trajectory import (
    Limit,
    Limits,
    ModelCall,
    Trajectory,
    attach_results,
    note_tools,
    read_tool_call,
    text_of,
)
from pytest_openclaw.core.usage import Usage, dollars
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.network.client_tools import ClientToolBridge
from pytest_openclaw.network.clock import AgentClock, ModelWait
from pytest_openclaw.network.completion import Completion, ProviderFault
from pytest_openclaw.network.provider import CallResult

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

    def fill_in(self, text: str) -> str:
        """Replace the placeholders that a case may use."""
        for name in ("site", "workspace"):
            text = text.replace(f"{{{{{name}}}}}", self.places[name])
        return text


@dataclass(frozen=True)
class Exchange:
    """A request that the model answered or itself rejected, in the model's own spelling."""

    opening: dict[str, Any]
    """Enough of the request to tell whose conversation it is."""
    answer: tuple[Completion, ModelCall] | Literal["context", "refusal"]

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
        self, request: dict[str, Any], wait: ModelWait, on_try: Callable[[CallResult], None]
    ) -> Completion: ...


class Rejected(Exception):
    """The request gets an error that OpenClaw does not retry."""

    def __init__(self, message: str, code: str = "invalid_request_error") -> None:
        super().__init__(message)
        self.code = code


class ModelTraffic:
    """One attempt's model calls. It records them, and holds them to the trial's limits."""

    def __init__(self, source: ModelSource, limits: Limits, trajectory: Trajectory) -> None:
        self.trajectory = trajectory
        self.exchanges: list[Exchange] = []
        self.clock = AgentClock()
        self.requests = 0
        self.fault: OpenClawError | None = None
        self.overflowed = False
        """Whether the provider found the latest request too long."""
        self.tool_bridge: ClientToolBridge | None = None
        """Of the latest conversation in which the caller has tools."""
        self._source = source
        self._limits = limits
        self._limit: Limit | None = None
        self._dollars = 0.0
        self._wasted = 0.0
        self._is_closed = False
        self._in_flight: set[asyncio.Task[Completion]] = set()

    @property
    def limit_reached(self) -> Limit | None:
        if not self._limit and self.clock.seconds > self._limits.seconds:
            self._limit = "time"
        return self._limit

    def stop(self, limit: Limit) -> None:
        self._limit = limit

    def came_near(self, context_window: int) -> bool:
        """Whether a conversation grew so long that OpenClaw may be summarising it."""
        return any(
            exchange.answer == "context" or exchange.tokens[0] > context_window / 2
            for exchange in self.exchanges
        )

    async def answer(self, request: dict[str, Any]) -> Completion:
        if self.tool_bridge:
            return await self.tool_bridge.answer(request, self._answer)
        return await self._answer(request)

    @property
    def _own_names(self) -> dict[str, str]:
        return self.tool_bridge.offer.own_names if self.tool_bridge else {}

    async def _answer(self, request: dict[str, Any]) -> Completion:
        attach_results(self.trajectory.calls, request["messages"], self._own_names)
        if not self._limit and self.requests >= self._limits.calls:
            self._limit = "calls"
        elif not self._limit and self._dollars >= self._limits.dollars:
            self._limit = "dollars"
        elif not (self._limit or self.fault) and self._wasted >= self._limits.dollars:
            self.fault = TrialError(
                f"The provider billed {dollars(self._wasted)} for failed tries."
            )
        if self._is_closed or self.fault or self.limit_reached:
            raise Rejected("The trial is over.")
        if not self.requests:
            self.trajectory.system_prompt = text_of(request["messages"][0].get("content"))
        note_tools(self.trajectory, request, self._own_names)
        self.requests += 1
        self.clock.start()
        # A task of its own, which goes on to learn the bill when the agent hangs up.
        call = asyncio.create_task(self._call(request))
        self._in_flight.add(call)
        call.add_done_callback(self._forget)
        return await asyncio.shield(call)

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

    async def _call(self, request: dict[str, Any]) -> Completion:
        wait = self.clock.await_model()
        opening = {"tools": bool(request.get("tools")), "messages": request["messages"][:2]}
        record = partial(self._record, len(self.trajectory.turns), opening)
        try:
            completion = await self._source.answer(request, wait, record)
        except LimitReached as reached:
            self._limit = reached.limit
            raise Rejected("The trial is over.") from None
        except ProviderFault as fault:
            self.overflowed = fault.kind == "context"
            self.exchanges.append(Exchange(opening, "context" if self.overflowed else "refusal"))
            if self.overflowed and self.requests == 1:
                self.fault = TrialError(
                    f"The very first request is too long: {fault}. {_TOO_SMALL}"
                )
            if self.overflowed:  # OpenClaw goes by the wording to shorten the conversation.
                raise Rejected(f"context length exceeded ({fault})", _OVERFLOW_CODE) from None
            raise Rejected("The model gave no usable answer.") from None
        except Exception as error:
            if not (self._is_closed or self.fault):
                unexpected = TrialError(f"The relay failed: {error!r}")
                self.fault = error if isinstance(error, OpenClawError) else unexpected
            raise Rejected("The trial is over.") from None
        finally:
            wait.end()
        self.overflowed = False
        return completion

    def _record(self, turn: int, opening: dict[str, Any], made: CallResult) -> None:
        completion = made.completion
        call = ModelCall(
            turn=turn,
            usage=made.usage,
            seconds=round(made.seconds, 3),
            model=completion.model,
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
                read_tool_call(raw.id, raw.name, raw.arguments, turn, self._own_names)
                for raw in completion.tool_calls
            ]
            self.exchanges.append(Exchange(opening, (completion, call)))
        self.trajectory.calls.append(call)
