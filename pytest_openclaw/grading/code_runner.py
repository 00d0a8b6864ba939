"""Running a check's code in a sandbox of its own, on a copy of what the agent left."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.workspace import Tree, without_ways_out
from pytest_openclaw.network.mocks import HttpMock
from pytest_openclaw.network.policy import NetworkPolicy
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.sandbox import CommandResult
from pytest_openclaw.sandbox.scripts import RunScript, run_script


@dataclass(frozen=True)
class CodeRunner:
    """Runs checks' code, each time in a new sandbox with a copy of the workspace."""

    backend: Callable[[], Backend]
    """Asked only when code has to run: most checks need no sandbox."""
    network: NetworkPolicy = field(default_factory=NetworkPolicy)
    mocks: Sequence[HttpMock] = ()

    def run(self, script: str, workspace: Tree, case_files: Tree, seconds: float) -> CommandResult:
        """Run a shell script in the workspace. `$CHECKS/..` holds `case_files`."""
        return wait_for(self._run(self.backend(), script, workspace, case_files, seconds))

    def on(self, workspace: Tree) -> RunScript:
        return lambda script, case_files, seconds: self.run(script, workspace, case_files, seconds)

    async def _run(
        self, backend: Backend, script: str, workspace: Tree, case_files: Tree, seconds: float
    ) -> CommandResult:
        from pytest_openclaw.network.proxy import start_behind_proxy

        sandbox = await start_behind_proxy(backend, self.network, self.mocks)
        try:
            # Such a link could lead to the check's own answers or, locally, to a file of the host.
            await sandbox.put("workspace", without_ways_out(workspace))
            return await run_script(sandbox, {}, script, case_files, seconds)
        finally:
            await sandbox.close()
