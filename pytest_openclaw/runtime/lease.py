"""An attempt's hold on an instance: getting one, and making it still before it is given back."""

import asyncio
from contextlib import suppress

from pytest_openclaw.errors import TransientError
from pytest_openclaw.grading.code_runner import run_script
from pytest_openclaw.loop import wait_for
from pytest_openclaw.relay.traffic import Traffic
from pytest_openclaw.runtime.brief import Brief
from pytest_openclaw.runtime.gateway import Gateway
from pytest_openclaw.runtime.instance import Instance
from pytest_openclaw.runtime.pool import Pool
from pytest_openclaw.runtime.reset import AGENT_COMMANDS, Unclean
from pytest_openclaw.sandbox.sandbox import Completed
from pytest_openclaw.workspace.tree import Tree

_STOP_SECONDS = 10


class Lease:
    def __init__(self, brief: Brief, pool: Pool) -> None:
        self.instance: Instance | None = None
        """Set before it has started, so that a failed start leaves its log."""
        self.ran_beside_a_start = False
        self._brief, self._pool = brief, pool
        self._starting_ahead: asyncio.Task[bool] | None = None
        self._is_reusable = False

    @property
    def running(self) -> Instance:
        assert self.instance
        return self.instance

    async def begin(self) -> None:
        """Return once the instance takes turns, in the trial's own workspace."""
        brief, pool, blueprint = self._brief, self._pool, self._brief.blueprint
        self.instance = await pool.take(
            blueprint, used=brief.may_share, browsed=not brief.may_name_tabs
        )
        if not self.instance and brief.may_share and pool.may_start_ahead(blueprint):
            self.instance = await pool.create(blueprint)
            try:
                await pool.warm_up(self.instance)
            except Unclean:
                await pool.end(self.instance)
                self.instance = None
        if self.instance:
            await self.instance.add_the_rest(brief.seed)
        else:
            self.instance = await pool.create(blueprint)
            await self.instance.start(brief.seed)
        if brief.will_browse and isinstance(self.instance.driver, Gateway):
            await self.instance.driver.start_browser()

    def start_successor(self) -> None:
        if self._brief.successor and not self._starting_ahead:
            ahead = self._pool.start_ahead(self._brief.successor, beside=self.running)
            self._starting_ahead = asyncio.create_task(ahead)

    def run_script(self, script: str, case_files: Tree, seconds: float) -> Completed:
        """For a case's rigging, which runs in a thread of its own."""
        instance = self.running
        return wait_for(run_script(instance.sandbox, instance.env, script, case_files, seconds))

    async def stop_agent(self) -> bool:
        """Whether OpenClaw is now known to be idle."""
        with suppress(TimeoutError, TransientError):
            async with asyncio.timeout(_STOP_SECONDS):
                await self.running.driver.stop_all()
                return True
        return False

    async def make_still(self, traffic: Traffic, *, is_sound: bool, keep_openclaw: bool) -> None:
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

    async def give_back(self, *, is_sound: bool) -> None:
        if self.instance and is_sound and self._is_reusable:
            self._pool.keep_warm(self.instance)
        elif self.instance:
            await self._pool.end(self.instance)

    async def _stop_for_reuse(self, traffic: Traffic) -> bool:
        if not (self._brief.may_share and (cleaner := self.running.cleaner)):
            return False
        try:
            # OpenClaw summarises after the turn, unseen. Those calls would land in the next trial.
            if traffic.came_near(self._brief.blueprint.model.context_window):
                raise Unclean("its conversation filled half the context")
            if not await self.stop_agent():
                raise Unclean("its agent did not stop")
            await cleaner.stop_background()
        except TransientError as error:
            self._pool.note_replacement(error)
            return False
        return True
