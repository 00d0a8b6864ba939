"""Proving that a trial's plugins and MCP servers loaded, before its model is paid."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from pytest_openclaw.core.code_mode import session_of
from pytest_openclaw.core.errors import TransientError, TrialError, Unproved
from pytest_openclaw.core.text import digest
from pytest_openclaw.core.trajectory import Trajectory
from pytest_openclaw.core.workspace import Tree, tree_digest
from pytest_openclaw.network.clock import ModelWait
from pytest_openclaw.network.completion import Completion
from pytest_openclaw.network.outside import OutsideTraffic
from pytest_openclaw.network.protocols.base import ModelRequest
from pytest_openclaw.network.provider import CallResult
from pytest_openclaw.network.relay import ModelSource
from pytest_openclaw.network.responders import ForwardingResponder, MockResponder
from pytest_openclaw.openclaw.driver import TurnResult
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.openclaw.instance import Instance, InstanceSpec, not_empty
from pytest_openclaw.openclaw.loading import (
    Loaded,
    enabled_plugins,
    enabled_servers,
    inspect_plugins,
    logged_failures,
    probe_servers,
    tool_prefix,
)
from pytest_openclaw.openclaw.plugins import has_own_plugins
from pytest_openclaw.run.spec import TrialSpec

Inspections = dict[str, list[Loaded]]
"""What each set-up's plugins were found to register. It takes seconds, so it is done once."""


async def report_loading(
    spec: TrialSpec,
    inspections: Inspections,
    *,
    stops_early: bool = False,
    look: Callable[[Instance, Trajectory], Awaitable[None]] | None = None,
) -> list[Loaded]:
    """Start the trial's agent, send it one scripted message, and say what loaded.

    A plugin or server that fails is in the list with its problems. A TrialError means that
    OpenClaw itself did not start. With `stops_early`, it is not started once a plugin has failed.
    `look` is called after that message, while OpenClaw still runs.
    """
    seed = not_empty(spec.case.starting_workspace(spec.agent))
    plugins = await _inspected(spec, seed, inspections)
    if stops_early and any(one.problems for one in plugins):
        return plugins
    outside, traffic = spec.outside, OutsideTraffic(spec.network)
    traffic.responders += [
        MockResponder(outside.mocks, spec.env),
        ForwardingResponder(traffic, outside.key_hosts, outside.keys, (), []),
    ]
    async with _running(spec.instance_spec(seed), seed, traffic) as instance:
        async with instance.scripted(()) as model:
            session = f"agent:{instance.roster.default}:load-test"
            await instance.driver.take_turn(session, "Hello.", lambda: False)
        if look:
            await look(instance, model.trajectory)
        found = {(one.kind, one.name): one for one in (*plugins, *await probe_servers(instance))}
        for failure in logged_failures(instance.sandbox.log, [one.name for one in plugins]):
            known = found.get(key := (failure.kind, failure.name), failure)
            found[key] = known.model_copy(update={"problems": known.problems or failure.problems})
    return list(found.values())


async def _inspected(spec: TrialSpec, seed: Tree, inspections: Inspections) -> list[Loaded]:
    """In a sandbox of its own, since to inspect a plugin is to run it."""
    wanted = replace(spec.instance_spec(seed), driver=None)
    if not (spec.plugins or enabled_plugins(spec.config) or has_own_plugins(spec.config, seed)):
        return []
    in_workspace = has_own_plugins({}, seed) or "{{workspace}}" in str(spec.config.get("plugins"))
    key = digest(
        [spec.backend.identity, spec.config, spec.env, spec.model_settings.ref],
        spec.plugins and spec.plugins.identity,
        in_workspace and tree_digest(seed),
    )
    if key not in inspections:
        async with _running(wanted, seed, None) as instance:
            inspections[key] = await inspect_plugins(instance)
    return inspections[key]


@asynccontextmanager
async def _running(
    spec: InstanceSpec, seed: Tree, traffic: OutsideTraffic | None
) -> AsyncIterator[Instance]:
    instance = await Instance.create(spec)
    try:
        instance.proxy.traffic = traffic
        await instance.start(seed)
        yield instance
    finally:
        await instance.close()


@dataclass
class LoadProof:
    """One attempt's checks that all has loaded. It stands between the agent and its model."""

    spec: TrialSpec
    source: ModelSource
    inspections: Inspections
    instance: Callable[[], Instance]
    plugins: Sequence[Loaded] = ()
    _is_complete: bool = False

    async def before_start(self, seed: Tree) -> None:
        if self.spec.instance_spec(seed).driver:
            self.plugins = await _inspected(self.spec, seed, self.inspections)
            self._refuse(self.plugins)

    def is_a_hooks_answer(self, outcome: TurnResult) -> bool:
        """Of a turn without a model call. OpenClaw starts its own complaints with a warning."""
        if not self._is_complete:
            self._check_plugins()
        is_complaint = outcome.problem or outcome.reply.startswith("⚠️")
        return not is_complaint and any(one.can_answer for one in self.plugins)

    async def answer(
        self, request: ModelRequest, wait: ModelWait, on_try: Callable[[CallResult], None]
    ) -> Completion:
        if not (self._is_complete or request.is_side):
            self._check_plugins()
            await self._check_servers(request)
            self._is_complete = True
            wait.try_begins()  # The time that this took is not the agent's.
        return await self.source.answer(request, wait, on_try)

    def _check_plugins(self) -> None:
        """The gateway starts their services, and loads some only for its first turn."""
        if self.plugins:
            self._refuse([one for one in self._logged() if one.kind == "plugin"])

    async def _check_servers(self, request: ModelRequest) -> None:
        """OpenClaw connects to them just before it first calls the model."""
        instance, names = self.instance(), enabled_servers(self.spec.config)
        tools = list(request.offered)
        if names and isinstance(instance.driver, GatewayDriver):
            with suppress(TransientError):
                session = session_of(request.system, request.first_message)
                tools += await instance.driver.mcp_tools(session)
        has_all = all(any(t.lower().startswith(tool_prefix(n)) for t in tools) for n in names)
        failed = [one for one in self._logged() if one.kind == "MCP server"]
        if not failed and (has_all or not self.spec.case.openclaw_tools):
            return
        # Either it failed, or the agent's policy hides all its tools.
        self._refuse(await probe_servers(instance))
        if failed:  # It started this time, so it may in another attempt.
            raise TransientError("\n".join(one.describe() for one in failed))

    def _logged(self) -> list[Loaded]:
        names = [one.name for one in self.plugins]
        return list(logged_failures(self.instance().sandbox.log, names))

    def _refuse(self, found: Sequence[Loaded]) -> None:
        if failed := [one.describe() for one in found if one.problems]:
            raise (Unproved if self.spec.contestant.arm else TrialError)("\n".join(failed))
