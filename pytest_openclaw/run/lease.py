"""How an attempt gets its instance of OpenClaw, stops it, and hands it on to the next trial."""

import asyncio
from contextlib import suppress

from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.network.outside import OutsideTraffic
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.openclaw.instance import Instance, InstanceSpec
from pytest_openclaw.openclaw.pool import InstancePool
from pytest_openclaw.openclaw.reset import AGENT_COMMANDS, ResetFailed
from pytest_openclaw.run.spec import TrialSpec
from pytest_openclaw.sandbox.sandbox import CommandResult
from pytest_openclaw.sandbox.scripts import run_script

_STOP_SECONDS = 10


class InstanceLease:
    """An attempt's use of an instance, from taking it out of the pool to putting it back."""

    def __init__(
        self, spec: TrialSpec, seed: Tree, pool: InstancePool, successor: InstanceSpec | None
    ) -> None:
        self.instance: Instance | None = None
        """Set before it has started, so that a failed start leaves its log."""
        self.ran_beside_a_start = False
        self._spec, self._seed, self._pool, self._successor = spec, seed, pool, successor
        self._may_share = spec.isolation == "reuse"
        self._starting_ahead: asyncio.Task[bool] | None = None
        self._is_reusable = False

    @property
    def running(self) -> Instance:
        assert self.instance
        return self.instance

    async def acquire(self, outside: OutsideTraffic) -> None:
        """Return once the instance takes turns, in the trial's own workspace."""
        pool, wanted = self._pool, self._spec.instance_spec(self._seed)
        self.instance = await pool.take(
            wanted, used=self._may_share, browsed=not self._spec.may_name_tabs
        )
        if not self.instance and self._may_share and pool.may_start_ahead(wanted):
            self.instance = await pool.create(wanted)
            try:
                await pool.warm_up(self.instance)
            except ResetFailed:
                await pool.end(self.instance)
                self.instance = None
        if self.instance:
            self.instance.proxy.traffic = outside
            await self.instance.add_the_rest(self._seed)
        else:
            self.instance = await pool.create(wanted)
            self.instance.proxy.traffic = outside  # A hook or an MCP server may need it at once.
            await self.instance.start(self._seed)
        if self._spec.will_browse and isinstance(self.instance.driver, GatewayDriver):
            await self.instance.driver.start_browser()

    def start_successor(self) -> None:
        if self._successor and not self._starting_ahead:
            ahead = self._pool.start_ahead(self._successor, beside=self.running)
            self._starting_ahead = asyncio.create_task(ahead)

    def run_script(self, script: str, case_files: Tree, seconds: float) -> CommandResult:
        """For an extension's methods, which run in a thread of their own."""
        instance = self.running
        return wait_for(run_script(instance.sandbox, instance.env, script, case_files, seconds))

    async def stop_agent(self) -> bool:
        """Whether OpenClaw is now known to be idle."""
        with suppress(TimeoutError, TransientError):
            async with asyncio.timeout(_STOP_SECONDS):
                await self.running.driver.stop_all()
                return True
        return False

    async def stop_work(
        self, traffic: ModelTraffic, *, is_sound: bool, keep_openclaw: bool
    ) -> None:
        """End all that could still change the workspace."""
        self.running.relay.traffic = None
        if self._starting_ahead:
            with suppress(TransientError):
                self.ran_beside_a_start = await self._starting_ahead
        self._is_reusable = is_sound and await self._stop_for_reuse(traffic)
        if self._is_reusable:
            return
        if keep_openclaw:
            await self.stop_agent()
        await self.running.sandbox.kill_processes(AGENT_COMMANDS if keep_openclaw else None)

    async def release(self, *, is_sound: bool) -> None:
        if self.instance and is_sound and self._is_reusable:
            await self.instance.proxy.end_traffic()
            self._pool.keep_warm(self.instance)
        elif self.instance:
            await self._pool.end(self.instance)

    async def _stop_for_reuse(self, traffic: ModelTraffic) -> bool:
        if not (self._may_share and (cleaner := self.running.cleaner)):
            return False
        try:
            # OpenClaw summarises after the turn, unseen. Those calls would land in the next trial.
            if traffic.came_near(self._spec.model_settings.context_window):
                raise ResetFailed("its conversation filled half the context")
            if not await self.stop_agent():
                raise ResetFailed("its agent did not stop")
            await cleaner.stop_background()
        except TransientError as error:
            self._pool.note_replacement(error)
            return False
        return True
