"""The driver of a trial that needs a sandbox but no OpenClaw in it."""

from collections.abc import Callable, Mapping

from pytest_openclaw.errors import TrialError
from pytest_openclaw.runtime.config import Wiring
from pytest_openclaw.runtime.driver import Outcome
from pytest_openclaw.sandbox.sandbox import Sandbox


class Absent:
    version = ""

    async def start(self, sandbox: Sandbox, env: Mapping[str, str], wiring: Wiring) -> None:
        self.version = wiring.version

    async def take_turn(
        self, session: str, message: str, has_helpers: Callable[[], bool]
    ) -> Outcome:
        raise TrialError("This trial has no agent to talk to.")

    async def stop_all(self) -> None:
        """Nothing runs."""

    async def close(self) -> None:
        """Nothing was opened."""
