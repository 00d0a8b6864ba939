"""One attempt at a trial: its steps, watched from outside, and the evidence that it leaves."""

import asyncio
import re
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pytest_openclaw.cases.changes import ids_added
from pytest_openclaw.cases.conversation import play_history
from pytest_openclaw.cases.extension import Extension, Message, Step, StepContext
from pytest_openclaw.cases.tools import ToolTurns
from pytest_openclaw.core.chats import Moment
from pytest_openclaw.core.code_mode import note_tool_event
from pytest_openclaw.core.errors import OpenClawError, TransientError, TrialError, Unproved
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.text import one_line
from pytest_openclaw.core.trajectory import (
    CRASHES,
    StepInfo,
    ToolReport,
    Turn,
    attach_agents,
    attach_errors,
)
from pytest_openclaw.core.workspace import ABSENT, Gaps, Tree, changed_paths, laid_over
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.network.outside import OutsideTraffic
from pytest_openclaw.network.relay import AttemptContext, ModelSource, ModelTraffic
from pytest_openclaw.network.site import RunningServices
from pytest_openclaw.openclaw.attachments import without_staged
from pytest_openclaw.openclaw.cells import read_unreported_calls
from pytest_openclaw.openclaw.crash import caused_by_the_agent, is_running_a_command, ran_a_command
from pytest_openclaw.openclaw.driver import ConfigRefused, TurnResult
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.openclaw.instance import START_SECONDS, InstanceSpec
from pytest_openclaw.run.lease import InstanceLease
from pytest_openclaw.run.loading import LoadProof
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.spec import TrialSpec
from pytest_openclaw.run.user import SimulatedUser
from pytest_openclaw.sandbox.wall_clock import WallClock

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

_Answer = Callable[[], Coroutine[Any, Any, TurnResult]]


class _Paused(TransientError):
    """The machine was not running for a while."""


class Attempt:
    """One try at a trial's steps, on one instance of OpenClaw."""

    def __init__(
        self,
        run: Run,
        spec: TrialSpec,
        seed: Tree,
        model: Callable[[AttemptContext], ModelSource],
        successor: InstanceSpec | None,
        previous: "Attempt | None",
        user: Callable[[StepContext], SimulatedUser | None] = lambda context: None,
    ) -> None:
        self.spec, self.seed = spec, seed
        self.started_at = datetime.now(UTC)
        self.start_up_seconds = 0.0
        self.version: str | None = None
        self.error: OpenClawError | None = None
        self.evidence: Evidence | None = None
        """Set when it has ended."""
        self.gaps = Gaps()
        self.memory_kills = 0
        """How many of the agent's processes the kernel ended, while OpenClaw went on."""
        self.failed_in_a_command = False
        self.wall_clock = WallClock(spec.schedule.zone, spec.start_time)
        self.context = AttemptContext(wall_clock=self.wall_clock)
        self.trajectory = self.context.trajectory
        self._loading = LoadProof(
            spec, model(self.context), run.inspections, lambda: self.lease.running
        )
        self.traffic = ModelTraffic(self._loading, spec.limits, self.trajectory)
        self.outside = OutsideTraffic(spec.network, turn=lambda: len(self.trajectory.turns))
        self.traffic.now = self.wall_clock.now if spec.start_time else None
        self.lease = InstanceLease(spec, seed, run.pool, successor)
        self.step_context: StepContext | None = None
        self.user: SimulatedUser | None = None
        self._ledger, self._previous, self._new_user = run.ledger, previous, user
        self._seed = dict(seed)
        self._probes: dict[str, Any] = {}
        self._step_number = 0
        self._step_end: Evidence | None = None
        self._expects_the_model = True
        """Whether the present turn is an error if no model is called in it."""
        self._tool_reports: list[ToolReport] = []
        case, turns = spec.case, self.trajectory.turns
        self._site = case.read_site()
        self._scripting = [extension for extension in case.extensions if extension.runs_scripts]
        self._services = (
            RunningServices(case.services, lambda: len(turns), self.wall_clock)
            if case.services
            else None
        )
        if self._services:
            self._services.reserve(ids_added(spec.steps))
        history = [message.model_dump(include={"role", "content"}) for message in case.history]
        self._tools = ToolTurns(case.tools, case.path.parent, history) if case.tools else None

    @property
    def tokens(self) -> tuple[str, ...]:
        return self.lease.instance.tokens if self.lease.instance else ()

    @property
    def crashed(self) -> bool:
        """Whether the agent's own command ended OpenClaw."""
        return self.traffic.limit_reached in CRASHES

    async def start(self) -> None:
        began, spec = time.monotonic(), self.spec
        if self._tools:
            await self._tools.runner.start(spec.backend, spec.network, spec.case.http)
        await self._unless_stopped(asyncio.create_task(self._loading.before_start(self.seed)))
        await self._unless_stopped(asyncio.create_task(self.lease.acquire(self.outside)))
        instance = self.lease.running
        instance.site.files, instance.relay.traffic = self._site, self.traffic
        instance.site.services = self._services
        self.context.places.update(instance.places)
        self.trajectory.workspace = instance.sandbox.workspace
        self.trajectory.agents = instance.roster.ids
        self.version = instance.driver.version
        self.traffic.read_cells = partial(read_unreported_calls, instance.sandbox, self.trajectory)
        if isinstance(instance.driver, GatewayDriver):
            self._tool_reports = instance.driver.tool_reports
            self._tool_reports.clear()  # Those of the instance's earlier trials.
            instance.driver.on_tool_event = partial(note_tool_event, self.trajectory)
            self.traffic.follow_session = instance.driver.follow
        self.step_context = StepContext(
            instance,
            self.traffic,
            self._take_turn,
            self._change_files,
            self.context.fill_in,
            self._probes,
            self._subject,
            wall_clock=self.wall_clock,
        )
        self.user = self._new_user(self.step_context)
        if instance.channel:
            chats, traffic = instance.channel.chats, self.traffic
            chats.now = self._moment
            chats.is_over = lambda: bool(traffic.limit_reached or traffic.fault)
        await spec.schedule.set_up(self.step_context, self.seed)
        for extension in self._scripting:
            await asyncio.to_thread(extension.set_up, self.lease.run_script)
            self._seed = dict(await self.snapshot())
        if spec.case.history and not self._tools:
            earlier = play_history(spec.case, self.step_context)
            await self._unless_stopped(asyncio.create_task(earlier))
        self.start_up_seconds = time.monotonic() - began

    def _moment(self) -> Moment:
        assert self.step_context
        turn, calls = len(self.trajectory.turns), len(self.trajectory.calls)
        return Moment(
            at=self.step_context.now(), step=self._step_number, turn=turn, after_calls=calls
        )

    async def run_step(self, step: Step) -> None:
        assert self.step_context
        if not step.only_looks:
            await self._end_step()
        if step.is_numbered:
            self._step_number += 1
            if not self.traffic.limit_reached:
                self.trajectory.steps.append(self._describe(step, self.step_context.now()))
            elif not isinstance(step, Message):
                return
        if isinstance(step, Message):  # A turn is watched more closely, and kept even if stopped.
            await step.run(self.step_context)
            if self.user and step.started_by == "message":
                await self.user.answer_replies(step)
        elif not self.crashed:
            await self._unless_stopped(asyncio.create_task(step.run(self.step_context)))
            if step.is_numbered:
                self._account_for_time_between_turns()

    def _account_for_time_between_turns(self) -> None:
        """A fault or a limit can come while no turn is watched, and no message need follow."""
        traffic, turns = self.traffic, self.trajectory.turns
        if traffic.fault:
            raise traffic.fault
        if traffic.limit_reached and turns:
            turns[-1].stopped = traffic.limit_reached

    async def _end_step(self) -> None:
        """Keep the evidence of the latest step, before anything else happens."""
        kept = len(self._step_end.step_ends) + 1 if self._step_end else 0
        if len(self.trajectory.steps) > kept and not self.traffic.limit_reached:
            evidence = self.evidence_with(await self.snapshot())
            self._step_end = replace(evidence, seed=dict(self._seed), probes=deepcopy(self._probes))

    async def _subject(self) -> Subject:
        evidence = self.evidence_with(await self.snapshot())
        return Subject(evidence, self.spec.case.path.parent, self.spec.code)

    async def _change_files(self, overlay: Tree) -> list[str]:
        """They join the seed, since they are not the agent's."""
        before, seed = await self.snapshot(), self._seed
        after, self._seed = laid_over(before, overlay), laid_over(seed, overlay)
        await self.lease.running.sandbox.edit_workspace(before, after)
        paths = {*changed_paths(before, after), *changed_paths(seed, self._seed)}
        for step in self.trajectory.steps[-1:]:
            step.paths = sorted({*step.paths, *paths})
        edits, turn = self.context.edits, len(self.trajectory.turns) + 1
        edits[turn] = laid_over(edits.get(turn, {}), overlay)
        return [path for path, entry in overlay.items() if entry == ABSENT and path not in before]

    def _describe(self, step: Step, now: datetime) -> StepInfo:
        kind = getattr(step, "kind", "prompt" if isinstance(step, Message) else "extension")
        return StepInfo(number=self._step_number, kind=kind, description=step.describe(), at=now)

    async def _take_turn(self, message: Message) -> None:
        assert self.step_context
        prompt, is_new = self.context.fill_in(message.prompt), message.new_conversation
        turn = Turn(prompt=prompt, new_conversation=is_new, stopped=self.traffic.limit_reached)
        turn.started_by, turn.step = message.started_by, self._step_number
        turn.at = self.step_context.now()
        self.trajectory.turns.append(turn)
        self._expects_the_model = message.expects_the_model(prompt)
        if turn.stopped:
            return
        if self._tools:
            await self._tools.take(turn, self.lease.running.driver, self.traffic, self._take)
            return
        if turn.is_the_users or not self.step_context.session:
            self.step_context.turn_to(message.agent, is_new=is_new)
        await self._take(turn, partial(message.answer, self.step_context, prompt))

    async def _take(self, turn: Turn, answer: _Answer) -> TurnResult | None:
        try:
            return await self._take_or_fail(turn, answer)
        except ConfigRefused as refusal:
            # Under `cli` each turn reads the config anew, and the agent can have damaged it.
            if not self.trajectory.tool_calls:
                raise
            turn.problem = str(refusal)
            return None
        except TransientError as error:
            if error is self.traffic.fault or isinstance(error, _Paused):
                raise
            await asyncio.sleep(0.5)  # A dying gateway hangs up before its exit is reported.
            sandbox, trajectory = self.lease.running.sandbox, self.trajectory
            is_repeat = bool(self._previous and self._previous.failed_in_a_command)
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

    async def _take_or_fail(self, turn: Turn, answer: _Answer) -> TurnResult | None:
        requests_before = self.traffic.requests
        try:
            outcome = await self._watch(answer)
        finally:
            self.traffic.clock.stop()
        await self._check_memory()
        if outcome is None:
            turn.stopped = self.traffic.limit_reached
            await self.lease.stop_agent()
        else:
            await self._accept(turn, outcome, self.traffic.requests > requests_before)
        await read_unreported_calls(self.lease.running.sandbox, self.trajectory)
        return outcome

    async def snapshot(self) -> Tree:
        tree, self.gaps = await self.lease.running.sandbox.snapshot(
            self.spec.case.key_paths, self._seed
        )
        return without_staged(tree, self._seed)

    async def edit_workspace(self, before: Tree, after: Tree) -> None:
        """Make the caller's changes. They join the seed, since they are not the agent's."""
        await self.lease.running.sandbox.edit_workspace(before, after)
        for path in before.keys() - after.keys():
            self._seed.pop(path, None)
        edits = {path: entry for path, entry in after.items() if before.get(path) != entry}
        self._seed |= edits
        self.context.edits[len(self.trajectory.turns) + 1] = edits

    def evidence_with(self, workspace: Tree) -> Evidence:
        config, log, chats = {}, "", None
        if instance := self.lease.instance:
            config, log = instance.config, instance.sandbox.log
            chats = instance.channel.chats.snapshot() if instance.channel else None
        trajectory = self.trajectory
        attach_errors(trajectory.tool_calls, self._tool_reports)
        attach_agents(trajectory)
        services = self._services.history() if self._services else None
        evidence = Evidence(
            trajectory,
            self._seed,
            workspace,
            config,
            log,
            self._probes,
            services,
            self.gaps,
            requests=self.outside.log.model_copy(deep=True),
            chats=chats,
        )
        return evidence.after(self._step_end) if self._step_end else evidence

    async def finish(self) -> None:
        """Stop the agent and keep what it left. A fault in doing so becomes `error`."""
        workspace, scripting = self._seed, self._scripting if self.version else []
        crashed = self.crashed
        if self.user:
            await self.user.close()
        self.gaps = Gaps(is_total=True)
        if self.step_context and not (self.error or crashed):
            await self._note_mcp_tools(self.step_context)
        if isinstance(self.error, Unproved):  # The comparison is lost, so later trials are wasted.
            self._ledger.stop(str(self.error))
        # Only the provider's faults are known to leave the sandbox sound.
        is_sound = self.error in (None, self.traffic.fault) and not (crashed or self.memory_kills)
        try:
            if self.lease.instance:
                await self.lease.stop_work(
                    self.traffic, is_sound=is_sound, keep_openclaw=bool(scripting)
                )
                workspace = dict(await self.snapshot())
            for extension in scripting:
                await asyncio.to_thread(self._collect_and_tear_down, extension, workspace)
        except OpenClawError as error:
            self.error, is_sound = self.error or (None if crashed else error), False
        finally:
            await self.traffic.close(0 if self.error else _BILL_SECONDS)
            self.evidence = self.evidence_with(workspace)
            await self.lease.release(is_sound=is_sound)
            if self._tools:
                await self._tools.runner.close()

    async def _note_mcp_tools(self, context: StepContext) -> None:
        """Tool search keeps their names out of the model's requests."""
        driver, tools = context.instance.driver, self.trajectory.tools
        if (
            "mcp" in context.instance.config
            and "tool_call" in tools
            and isinstance(driver, GatewayDriver)
        ):
            with suppress(TransientError):  # An agent that reached a limit may be stopped.
                tools |= dict.fromkeys(await driver.mcp_tools(context.session)) | tools

    def _collect_and_tear_down(self, extension: Extension, workspace: Tree) -> None:
        run = self.lease.run_script
        with _as_trial_error(extension):
            try:
                if not self.error:
                    self._probes |= extension.collect(run, self.evidence_with(workspace))
            finally:
                extension.tear_down(run)

    async def _unless_stopped(self, work: asyncio.Task[None]) -> None:
        try:
            while not (await asyncio.wait([work], timeout=_TICK_SECONDS))[0]:
                self._ledger.check_running()
            work.result()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    async def _watch(self, answer: _Answer) -> TurnResult | None:
        """The turn's outcome, or None when the agent reached a limit first."""
        traffic, instance = self.traffic, self.lease.running
        turn = asyncio.create_task(answer())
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
                self._ledger.check_running()
                if traffic.limit_reached:
                    return None
                if traffic.requests:
                    self.lease.start_successor()
                if turn.done():
                    return turn.result()
                if traffic.awaits_an_answer:  # A side call can come before the agent's first.
                    sent = time.monotonic()
                if not traffic.clock.is_running and time.monotonic() - sent > START_SECONDS:
                    raise TransientError(f"OpenClaw did not call the model in {START_SECONDS} s.")
        finally:
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)

    async def _accept(self, turn: Turn, outcome: TurnResult, called_model: bool) -> None:
        if outcome.problem and _MACHINE_TROUBLE.search(outcome.problem):
            raise TransientError(f"OpenClaw failed: {one_line(outcome.problem)}")
        if called_model or self._loading.is_a_hooks_answer(outcome) or not self._expects_the_model:
            turn.reply, turn.problem = outcome.reply, outcome.problem
            turn.stopped = "context" if self.traffic.overflowed else None
            return
        # OpenClaw answered by itself. That is the agent's doing only after its earlier turns.
        turn.problem = outcome.problem or outcome.reply
        if "context overflow" in turn.problem.lower() and self.traffic.requests:
            turn.stopped = "context"
        elif "Unknown model" in turn.problem and not self.traffic.requests:
            raise TrialError(
                f"This version of OpenClaw does not know {self.context.places['model']}. "
                "With --openclaw-context-window, the model is described to it."
            )
        elif not self.traffic.requests or await self.snapshot():
            raise TrialError(f"OpenClaw did not call the model: {one_line(turn.problem)}")

    async def _check_memory(self) -> None:
        """The agent is told when its command is killed for using too much, and goes on."""
        sandbox = self.lease.running.sandbox
        if (kills := await sandbox.memory_kills()) > self.memory_kills:
            if not (ran_a_command(self.trajectory) and await sandbox.reached_memory_limit()):
                raise TransientError(_OUT_OF_MEMORY)
            self.memory_kills = kills


@contextmanager
def _as_trial_error(extension: Extension) -> Iterator[None]:
    """A bug in an extension must not keep a trial's record from being stored."""
    try:
        yield
    except OpenClawError:
        raise
    except Exception as error:
        raise TrialError(f"The extension {type(extension).__name__} failed: {error!r}") from error
