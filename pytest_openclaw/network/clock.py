"""The agent's clock: it runs only for what the agent and its model are answerable for."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(eq=False)
class _Span:
    """A stretch of time, which has no end while it lasts."""

    start: float
    end: float | None = None


class AgentClock:
    """A stopwatch for the agent's turns that leaves out a provider's stalls and failed tries."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._earlier_turns = 0.0
        self._started: float | None = None
        self._excused: list[_Span] = []

    @property
    def is_running(self) -> bool:
        return self._started is not None

    def start(self) -> None:
        if self._started is None:
            self._started = self._now()

    def stop(self) -> None:
        self._earlier_turns, self._started = self.seconds, None
        self._excused = [span for span in self._excused if span.end is None]

    def excuse(self, seconds: float) -> None:
        """Take back the last `seconds`."""
        self._excused.append(_Span(self._now() - seconds, self._now()))

    def await_model(self) -> "ModelWait":
        span = _Span(self._now())
        self._excused.append(span)
        return ModelWait(self, span)

    @property
    def seconds(self) -> float:
        if self._started is None:
            return self._earlier_turns
        now = self._now()
        counted, reached = 0.0, self._started
        for span in sorted(self._excused, key=lambda span: span.start):
            counted += max(span.start - reached, 0)
            reached = max(reached, now if span.end is None else span.end)
        return self._earlier_turns + counted + now - reached


class ModelWait:
    """One model call, with all its tries.

    Silence is off the clock until output shows that the model was at work, so a stall never runs
    out the agent's time. When a try fails, all of the call so far is taken back.
    """

    def __init__(self, clock: AgentClock, silence: _Span) -> None:
        self._clock = clock
        self._silence = silence
        self._try_began = silence.start

    def output_came(self) -> None:
        self._silence.start = self._clock._now()

    def try_failed(self) -> None:
        self._silence.start = self._try_began

    def try_begins(self) -> None:
        now = self._clock._now()
        self._clock.excuse(now - self._silence.start)
        self._silence.start = self._try_began = now

    def end(self) -> None:
        if self._silence.end is None:
            self._silence.end = self._clock._now()
