"""How many OpenClaws a machine can hold, and how many it can start at once."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_openclaw.sandbox.install import cache_folder

INSTANCE_BYTES = 2 * 2**30
"""A gateway's 1.4 GB, with its helpers, its worker and the agent's commands."""

_RESERVED_BYTES = 2**30
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_POLL_SECONDS = 0.1
# Whoever holds a turn may have been suspended.
_LONGEST_WAIT_SECONDS = 600


@dataclass(frozen=True)
class Machine:
    """The processors and memory of the machine that a sandbox runs on."""

    cpus: int
    memory: int


def instances_in(memory: int) -> int:
    return max(1, (memory - _RESERVED_BYTES) // INSTANCE_BYTES)


def local_memory() -> int:
    """This machine's, or that of the container that we run in."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for file in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)


@asynccontextmanager
async def turn_to_start(cpus: int) -> AsyncIterator[None]:
    """A start keeps a core busy. More at once would only bring each nearer to its deadline."""
    locks = [FileLock(cache_folder() / "starting" / f"{n}.lock", timeout=0) for n in range(cpus)]
    give_up = time.monotonic() + _LONGEST_WAIT_SECONDS
    try:
        with suppress(OSError):  # A cache that cannot be written is no reason not to run.
            while not any(map(_acquire, locks)) and time.monotonic() < give_up:
                await asyncio.sleep(_POLL_SECONDS)
        yield
    finally:
        for lock in locks:
            lock.release()


def _acquire(lock: FileLock) -> bool:
    with suppress(Timeout):
        lock.acquire()
    return lock.is_locked
