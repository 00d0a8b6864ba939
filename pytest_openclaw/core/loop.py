"""The one background event loop that serves relays, tunnels and gateways for blocking callers."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="openclaw-loop", daemon=True).start()
    return loop


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _loop())


# A forked child has none of its parent's threads.
os.register_at_fork(after_in_child=_loop.cache_clear)


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` on the loop. Ctrl-C in the waiting thread cancels it."""
    future = submit(work)
    try:
        return future.result()
    finally:
        future.cancel()
