"""The date and time as the agent sees them, which a case can set and move with libfaketime."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta, tzinfo

from pytest_openclaw.sandbox.sandbox import Sandbox


class WallClock:
    """One attempt's date and time. It runs at the real speed from wherever it was last put.

    The agent's time limit is another matter, and always counts real seconds.
    """

    def __init__(self, zone: tzinfo = UTC, start: datetime | None = None) -> None:
        self.zone = zone
        self.start = start
        """None for the real time, which cannot be moved."""
        self._sandbox: Sandbox | None = None
        self._put_to, self._put_at = start, time.monotonic()
        self._moving = asyncio.Lock()

    def now(self) -> datetime:
        """In its time zone. Add durations in UTC, since Python would ignore summer time here."""
        if not self._put_to:
            return datetime.now(self.zone)
        since = timedelta(seconds=time.monotonic() - self._put_at)
        return (self._put_to.astimezone(UTC) + since).astimezone(self.zone)

    async def begin(self, sandbox: Sandbox) -> None:
        """Show the starting time, however long the sandbox took to get ready."""
        if self.start:
            self._sandbox = sandbox
            await self._put(self.start)

    async def advance_to(self, moment: datetime) -> None:
        """A moment that has passed leaves it as it is."""
        async with self._moving:
            if moment.timestamp() > self.now().timestamp():
                await self._put(moment)

    @asynccontextmanager
    async def held(self) -> AsyncIterator[Callable[[], Awaitable[None]]]:
        """Gives a function that turns it back to the present moment. Nothing else can move it."""
        async with self._moving:
            moment = self.now()

            async def turn_back() -> None:
                if self._sandbox:
                    await self._put(moment)

            yield turn_back

    async def _put(self, moment: datetime) -> None:
        assert self._sandbox
        await self._sandbox.set_time(moment)
        self._put_to, self._put_at = moment, time.monotonic()
