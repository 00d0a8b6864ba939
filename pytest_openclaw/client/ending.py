"""Closing the clients that their owners did not."""

import asyncio
import atexit
import os
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from pytest_openclaw.client.engine import Engine
from pytest_openclaw.loop import submit, wait_for

_open: set[Engine] = set()
# They stay the parent's.
os.register_at_fork(after_in_child=_open.clear)


def look_after(engine: Engine, owner: object) -> None:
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
    """At exit, Python gives no more work to threads."""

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
    if any(engine.place for engine in list(_open)):
        wait_for(close_all())
