"""One try at a trial: its turns, watched from outside, and the evidence that it leaves."""

import asyncio
import re
import time
import uuid
from collections.abc import Callable, Collection, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.extension import Director, Rigging, Stage
from pytest_openclaw.cases.tools import CaseTools, ToolTurns
from pytest_openclaw.core.errors import OpenClawError, TransientError, TrialError, Unproved
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.text import one_line
from pytest_openclaw.core.trajectory import Limits, Turn
from pytest_openclaw.core.workspace import Gaps, Tree
from pytest_openclaw.network.ledger import Ledger
from pytest_openclaw.network.relay import AttemptContext, ModelSource, ModelTraffic
from pytest_openclaw.network.services import Services
from pytest_openclaw.network.site import RunningServices
from pytest_openclaw.openclaw.crash import caused_by_the_agent, is_running_a_command, ran_a_command
from pytest_openclaw.openclaw.driver import ConfigRefused, TurnResult
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.openclaw.instance import START_SECONDS, Instance, InstanceSpec
from pytest_openclaw.openclaw.pool import InstancePool
from pytest_openclaw.openclaw.reset import AGENT_COMMANDS, ResetFailed
from pytest_openclaw.sandbox.sandbox import CommandResult
from pytest_openclaw.sandbox.scripts import run_script

# What every attempt at a trial starts from.


@dataclass(frozen=True)
class AttemptSpec:
    blueprint: InstanceSpec
    seed: Tree
    site: Tree
    services: Services | None
    rigging: Rigging | None
    source: Callable[[AttemptContext], ModelSource]
    limits: Limits
    may_share: bool
    will_browse: bool
    may_name_tabs: bool
    """If so, it needs a gateway that has not browsed."""
    successor: InstanceSpec | None
    """The next trial's, to start while this one waits for its model."""
    key_paths: Collection[str]
    ledger: Ledger
    director: Director = field(default_factory=Director)
    tools: CaseTools | None = None
    case_folder: Path = Path()
    """Where the code of its tools is."""


SLEEP_SECONDS = 15
"""A gap this long between two looks at the clock means that the machine was not running."""

_TICK_SECONDS = 0.1
_BILL_SECONDS = 5
# A turn that OpenClaw ends with these words was not ended by the model: the relay hides all faults.
_MACHINE_TROUBLE = re.compile(
    r"(?-i:ENOSPC|EMFILE|ECONN|SQLITE_)|no space left|disk (is )?full"
    r"|(connection|network) error|connection (was )?(refused|interrupted)"
    r"|request timed out|socket hang up",
    re.IGNORECASE,
)

_OUT_OF_MEMORY = (
    "The sandbox ran out of memory, and a process in it was killed. "
    "--openclaw-memory raises the limit."
)

_Step = Callable[[], Coroutine[Any, Any, TurnResult]]


class _Paused(TransientError):
    """The machine was not running for a while."""


@dataclass
class Attempt:
    brief: AttemptSpec
    pool: InstancePool
    previous: "Attempt | None" = None
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    start_up_seconds: float = 0
    version: str | None = None
    error: OpenClawError | None = None
    gaps: Gaps = field(default_factory=Gaps)
    memory_kills: int = 0
    """How many of the agent's processes the kernel ended, while OpenClaw went on."""
    failed_in_a_command: bool = False
    evidence: Evidence | None = None

    def __post_init__(self) -> None:
        self.scene = AttemptContext()
        source = self.brief.source(self.scene)
        self.traffic = ModelTraffic(source, self.brief.limits, self.scene.trajectory)
        self._seed = dict(self.brief.seed)
        self.lease = Lease(self.brief, self.pool)
        self.stage: Stage | None = None
        self._probes: dict[str, Any] = {}
        plan, turns = self.brief.services, self.scene.trajectory.turns
        self._services = RunningServices(plan, lambda: len(turns)) if plan else None
        toolbox = self.brief.tools
        self._tools = ToolTurns(toolbox, self.brief.case_folder) if toolbox else None

    @property
    def tokens(self) -> tuple[str, ...]:
        return self.lease.instance.tokens if self.lease.instance else ()

    @property
    def crashed(self) -> bool:
        """Whether the agent's own command ended OpenClaw."""
        return self.traffic.limit_reached in ("memory", "crash")

    async def start(self) -> None:
        began, brief = time.monotonic(), self.brief
        if self._tools:
            await self._tools.world.start(brief.blueprint.backend, network=brief.blueprint.network)
        await self._unless_stopped(asyncio.create_task(self.lease.begin()))
        instance = self.lease.running
        instance.site.files, instance.relay.traffic = brief.site, self.traffic
        instance.site.services = self._services
        self.scene.places.update(instance.places)
        self.scene.trajectory.workspace = instance.sandbox.workspace
        self.version = instance.driver.version
        self.stage = Stage(instance, self.traffic, self._probes)
        await self._unless_stopped(asyncio.create_task(brief.director.begin(self.stage)))
        if brief.rigging:
            await asyncio.to_thread(brief.rigging.set_up, self.lease.run_script)
            self._seed = dict(await self.snapshot())
        self.start_up_seconds = time.monotonic() - began

    async def send(self, prompt: str, *, new_conversation: bool) -> Turn:
        turns = self.traffic.trajectory.turns
        stopped_before = self.traffic.limit_reached
        turns.append(
            turn := Turn(prompt=self.scene.fill_in(prompt), new_conversation=new_conversation)
        )
        if stopped_before:
            turn.stopped = stopped_before
            return turn
        if self._tools:
            await self._tools.take(turn, self.lease.running.driver, self.traffic, self._take)
            return turn
        assert self.stage
        if new_conversation or not self.stage.session:
            self.stage.session = f"agent:main:{uuid.uuid4().hex[:12]}"
        await self._take(turn, partial(self.brief.director.take_turn, self.stage, turn.prompt))
        return turn

    async def _take(self, turn: Turn, step: _Step) -> TurnResult | None:
        try:
            return await self._take_or_fail(turn, step)
        except ConfigRefused as refusal:
            # Under `cli` each turn reads the config anew, and the agent can have damaged it.
            if not self.traffic.trajectory.tool_calls:
                raise
            turn.problem = str(refusal)
            return None
        except TransientError as error:
            if error is self.traffic.fault or isinstance(error, _Paused):
                raise
            await asyncio.sleep(0.5)  # A dying gateway hangs up before its exit is reported.
            sandbox, trajectory = self.lease.running.sandbox, self.traffic.trajectory
            is_repeat = bool(self.previous and self.previous.failed_in_a_command)
            cause = await caused_by_the_agent(
                error, sandbox, trajectory, self._seed, is_repeat=is_repeat
            )
            if cause:
                self.traffic.stop(cause)
                turn.stopped, turn.problem = cause, str(error)
                return None
            self.failed_in_a_command = is_running_a_command(trajectory)
            if await sandbox.memory_kills() > self.memory_kills:
                raise TransientError(_OUT_OF_MEMORY) from None
            sandbox.check_alive()
            raise

    async def _take_or_fail(self, turn: Turn, step: _Step) -> TurnResult | None:
        requests_before = self.traffic.requests
        try:
            outcome = await self._watch(step)
        finally:
            self.traffic.clock.stop()
        await self._check_memory()
        if outcome is None:
            turn.stopped = self.traffic.limit_reached
            await self.lease.stop_agent()
        else:
            await self._accept(turn, outcome, self.traffic.requests > requests_before)
        return outcome

    async def snapshot(self) -> Tree:
        tree, self.gaps = await self.lease.running.sandbox.snapshot(
            self.brief.key_paths, self._seed
        )
        return tree

    async def edit_workspace(self, before: Tree, after: Tree) -> None:
        """Make the caller's changes. They join the seed, since they are not the agent's."""
        await self.lease.running.sandbox.edit_workspace(before, after)
        for path in before.keys() - after.keys():
            self._seed.pop(path, None)
        edits = {path: entry for path, entry in after.items() if before.get(path) != entry}
        self._seed |= edits
        self.scene.edits[len(self.scene.trajectory.turns) + 1] = edits

    def evidence_with(self, workspace: Tree) -> Evidence:
        config, log = {}, ""
        if instance := self.lease.instance:
            config, log = instance.config, instance.sandbox.log
        trajectory = self.traffic.trajectory
        services = self._services.history() if self._services else None
        return Evidence(
            trajectory, self._seed, workspace, config, log, self._probes, services, self.gaps
        )

    async def finish(self) -> None:
        """Stop the agent and keep what it left. A fault in doing so becomes `error`."""
        workspace, rigging = self._seed, self.brief.rigging if self.version else None
        crashed = self.crashed
        self.gaps = Gaps(is_total=True)
        try:
            if self.stage and not (self.error or crashed):
                await self.brief.director.end(self.stage)
                await self._note_mcp_tools(self.stage)
        except OpenClawError as error:
            self.error = error
        if isinstance(self.error, Unproved):  # The comparison is lost, so later trials are wasted.
            self.brief.ledger.stop(str(self.error))
        # Only the provider's faults are known to leave the sandbox sound.
        is_sound = self.error in (None, self.traffic.fault) and not (crashed or self.memory_kills)
        try:
            if self.lease.instance:
                await self.lease.make_still(
                    self.traffic, is_sound=is_sound, keep_openclaw=bool(rigging)
                )
                workspace = dict(await self.snapshot())
            if rigging:
                await asyncio.to_thread(self._unrig, rigging, workspace)
        except OpenClawError as error:
            self.error, is_sound = self.error or (None if crashed else error), False
        finally:
            await self.traffic.close(0 if self.error else _BILL_SECONDS)
            self.evidence = self.evidence_with(workspace)
            await self.lease.give_back(is_sound=is_sound)
            if self._tools:
                await self._tools.world.close()

    async def _note_mcp_tools(self, stage: Stage) -> None:
        """Tool search keeps their names out of the model's requests."""
        driver, tools = stage.instance.driver, self.scene.trajectory.tools
        if (
            "mcp" in stage.instance.config
            and "tool_call" in tools
            and isinstance(driver, GatewayDriver)
        ):
            with suppress(TransientError):  # An agent that reached a limit may be stopped.
                tools |= dict.fromkeys(await driver.mcp_tools(stage.session)) | tools

    def _unrig(self, rigging: Rigging, workspace: Tree) -> None:
        try:
            if not self.error:
                self._probes |= rigging.probe(self.lease.run_script, self.evidence_with(workspace))
        finally:
            rigging.tear_down(self.lease.run_script)

    async def _unless_stopped(self, work: asyncio.Task[None]) -> None:
        try:
            while not (await asyncio.wait([work], timeout=_TICK_SECONDS))[0]:
                self.brief.ledger.check_running()
            work.result()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    async def _watch(self, step: _Step) -> TurnResult | None:
        """The turn's outcome, or None when the agent reached a limit first."""
        traffic, instance = self.traffic, self.lease.running
        turn = asyncio.create_task(step())
        sent = time.monotonic()
        try:
            while True:
                # The wall clock, because the monotonic one stands still while a laptop sleeps.
                looked = time.time()
                await asyncio.wait([turn], timeout=_TICK_SECONDS)
                if (gap := time.time() - looked) > SLEEP_SECONDS:
                    raise _Paused(f"The machine slept or was paused for {gap:.0f} s.")
                if gap > 10 * _TICK_SECONDS:
                    traffic.clock.excuse(gap)
                if traffic.fault:
                    raise traffic.fault
                instance.sandbox.check_alive()
                self.brief.ledger.check_running()
                if traffic.limit_reached:
                    return None
                if traffic.requests:
                    self.lease.start_successor()
                if turn.done():
                    return turn.result()
                if not traffic.clock.is_running and time.monotonic() - sent > START_SECONDS:
                    raise TransientError(f"OpenClaw did not call the model in {START_SECONDS} s.")
        finally:
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)

    async def _accept(self, turn: Turn, outcome: TurnResult, called_model: bool) -> None:
        if outcome.problem and _MACHINE_TROUBLE.search(outcome.problem):
            raise TransientError(f"OpenClaw failed: {one_line(outcome.problem)}")
        if called_model or turn.prompt.lstrip().startswith("/"):
            turn.reply, turn.problem = outcome.reply, outcome.problem
            turn.stopped = "context" if self.traffic.overflowed else None
            return
        # OpenClaw answered by itself. That is the agent's doing only after its earlier turns.
        turn.problem = outcome.problem or outcome.reply
        if "context overflow" in turn.problem.lower() and self.traffic.requests:
            turn.stopped = "context"
        elif not self.traffic.requests or await self.snapshot():
            raise TrialError(f"OpenClaw did not call the model: {one_line(turn.problem)}")

    async def _check_memory(self) -> None:
        """The agent is told when its command is killed for using too much, and goes on."""
        sandbox = self.lease.running.sandbox
        if (kills := await sandbox.memory_kills()) > self.memory_kills:
            if not (
                ran_a_command(self.traffic.trajectory) and await sandbox.reached_memory_limit()
            ):
                raise TransientError(_OUT_OF_MEMORY)
            self.memory_kills = kills


# An attempt's hold on an instance: getting one, and making it still before it is given back.

_STOP_SECONDS = 10


class Lease:
    def __init__(self, brief: AttemptSpec, pool: InstancePool) -> None:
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
            except ResetFailed:
                await pool.end(self.instance)
                self.instance = None
        if self.instance:
            await self.instance.add_the_rest(brief.seed)
        else:
            self.instance = await pool.create(blueprint)
            await self.instance.start(brief.seed)
        if brief.will_browse and isinstance(self.instance.driver, GatewayDriver):
            await self.instance.driver.start_browser()

    def start_successor(self) -> None:
        if self._brief.successor and not self._starting_ahead:
            ahead = self._pool.start_ahead(self._brief.successor, beside=self.running)
            self._starting_ahead = asyncio.create_task(ahead)

    def run_script(self, script: str, case_files: Tree, seconds: float) -> CommandResult:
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

    async def make_still(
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

    async def give_back(self, *, is_sound: bool) -> None:
        if self.instance and is_sound and self._is_reusable:
            self._pool.keep_warm(self.instance)
        elif self.instance:
            await self._pool.end(self.instance)

    async def _stop_for_reuse(self, traffic: ModelTraffic) -> bool:
        if not (self._brief.may_share and (cleaner := self.running.cleaner)):
            return False
        try:
            # OpenClaw summarises after the turn, unseen. Those calls would land in the next trial.
            if traffic.came_near(self._brief.blueprint.model.context_window):
                raise ResetFailed("its conversation filled half the context")
            if not await self.stop_agent():
                raise ResetFailed("its agent did not stop")
            await cleaner.stop_background()
        except TransientError as error:
            self._pool.note_replacement(error)
            return False
        return True
