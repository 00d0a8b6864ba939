"""A process's running instances: those in use, those kept warm and one that is started ahead."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

from pytest_openclaw.core.errors import OpenClawError
from pytest_openclaw.openclaw.instance import Instance, InstanceSpec
from pytest_openclaw.openclaw.reset import ResetFailed
from pytest_openclaw.sandbox.capacity import INSTANCE_BYTES, instances_in

_MOST_INSTANCES = 3


@dataclass(frozen=True, eq=False)
class _Waiting:
    """An instance that no trial is using."""

    spec: InstanceSpec
    ready: asyncio.Task[Instance]
    """Done once it has started, or has been reset."""
    is_used: bool


class InstancePool:
    """The instances of one process. It keeps used ones warm and starts the next one ahead."""

    def __init__(self, workers: int = 1) -> None:
        self._workers = workers
        self._capacity = 1
        self._running: set[Instance] = set()
        self._waiting: list[_Waiting] = []
        """The one that has waited longest comes first."""
        self._why_replaced = ""
        self._cold_only: list[InstanceSpec] = []
        """Those whose inventory could not be taken, so they are never started ahead."""

    def may_start_ahead(self, spec: InstanceSpec) -> bool:
        return spec.can_start_ahead and spec not in self._cold_only

    async def warm_up(self, instance: Instance) -> None:
        try:
            await instance.start_ahead()
        except ResetFailed as error:
            self._cold_only.append(instance.spec)
            self.note_replacement(error)
            raise

    async def take(self, spec: InstanceSpec, *, used: bool, browsed: bool) -> Instance | None:
        """One that is ready for a trial. `used` and `browsed` say what will do."""
        for waiting in reversed(self._waiting[:]):
            if waiting.spec != spec or (waiting.is_used and not used):
                continue
            await asyncio.wait([waiting.ready])
            try:
                instance = await _if_still_clean(waiting.ready.result())
            except OpenClawError as error:
                self.note_replacement(error)
                await self._drop(waiting)
                continue
            if browsed or not (instance.cleaner and instance.cleaner.has_browsed):
                self._waiting.remove(waiting)
                return instance
        return None

    async def create(self, spec: InstanceSpec) -> Instance:
        """A sandbox in which nothing runs yet."""
        for waiting in self._waiting[:]:
            if waiting.spec == spec or len(self._running) >= self._capacity:
                await self._drop(waiting)
        return await self._create(spec)

    async def start_ahead(self, spec: InstanceSpec, beside: Instance) -> bool:
        """Begin the next trial's, if memory allows. Is one now on its way?"""
        if not self.may_start_ahead(spec):
            return False
        for waiting in self._waiting[:]:
            if not waiting.is_used and waiting.spec == spec:
                return True
            if not waiting.is_used:
                await self._drop(waiting)
        if self._waiting and len(self._running) >= self._capacity:
            await self._drop(self._waiting[0])
        if (
            len(self._running) >= self._capacity
            or await beside.sandbox.free_memory() < INSTANCE_BYTES
        ):
            return False
        ready = asyncio.create_task(self._start_ahead(spec))
        self._waiting.append(_Waiting(spec, ready, is_used=False))
        return True

    def keep_warm(self, instance: Instance) -> None:
        """The reset goes on while the trial is graded."""
        assert instance.cleaner
        instance.sandbox.clear_log()
        ready = asyncio.create_task(self._ending_on_failure(instance, instance.cleaner.reset()))
        self._waiting.append(_Waiting(instance.spec, ready, is_used=True))

    def note_replacement(self, cause: OpenClawError) -> None:
        self._why_replaced = f"[pytest-openclaw] The last sandbox was replaced: {cause}\n"

    async def end(self, instance: Instance) -> None:
        await asyncio.shield(instance.close())
        self._running.discard(instance)

    async def end_all(self) -> None:
        await asyncio.gather(*map(self._drop, self._waiting[:]))
        await asyncio.gather(*map(self.end, self._running))

    async def _create(self, spec: InstanceSpec) -> Instance:
        self._running.add(instance := await Instance.create(spec))
        instance.sandbox.add_to_log(self._why_replaced.encode())
        self._why_replaced = ""
        capacity = instances_in(instance.sandbox.machine.memory) // self._workers
        self._capacity = max(1, min(capacity, _MOST_INSTANCES))
        return instance

    async def _start_ahead(self, spec: InstanceSpec) -> Instance:
        instance = await self._create(spec)
        return await self._ending_on_failure(instance, self.warm_up(instance))

    async def _ending_on_failure(
        self, instance: Instance, work: Coroutine[Any, Any, None]
    ) -> Instance:
        try:
            await work
        except BaseException:
            await self.end(instance)
            raise
        return instance

    async def _drop(self, waiting: _Waiting) -> None:
        self._waiting.remove(waiting)
        waiting.ready.cancel()
        [instance] = await asyncio.gather(waiting.ready, return_exceptions=True)
        if isinstance(instance, Instance):
            await self.end(instance)


async def _if_still_clean(instance: Instance) -> Instance:
    assert instance.cleaner
    instance.sandbox.check_alive()
    await instance.cleaner.check_idle()
    if instance.relay.was_called_idle:
        raise ResetFailed("it called the model between trials")
    return instance
