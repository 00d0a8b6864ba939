"""What a trial does besides chatting: firing a hook, running a job or a script."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_openclaw.inputs.schema import Schema

if TYPE_CHECKING:
    from pytest_openclaw.relay.traffic import Traffic
    from pytest_openclaw.runtime.driver import Outcome
    from pytest_openclaw.runtime.instance import Instance
    from pytest_openclaw.sandbox.backend import Backend


@dataclass
class Stage:
    """One attempt, as its director sees it."""

    instance: "Instance"
    traffic: "Traffic"
    probes: dict[str, Any]
    """Becomes `Evidence.probes`."""
    notes: list[str] = field(default_factory=list)
    """For the trial's record."""
    session: str = ""
    """The conversation of the latest turn."""

    async def chat(self, message: str) -> "Outcome":
        return await self.instance.driver.take_turn(self.session, message, self._has_sub_agents)

    def _has_sub_agents(self) -> bool:
        return any(call.name == "sessions_spawn" for call in self.traffic.trajectory.tool_calls)


class Director(Schema):
    """This one only chats. In any other, a TrialError makes the trial an error."""

    needs_openclaw: ClassVar[bool] = True

    async def foretell(self, backend: "Backend") -> list[str]:
        """Lines to show before the run. An InputError stops it."""
        return []

    async def begin(self, stage: Stage) -> None:
        """Before the first turn. What happens from here on is the trial's doing, not its seed."""

    async def take_turn(self, stage: Stage, message: str) -> "Outcome":
        return await stage.chat(message)

    async def end(self, stage: Stage) -> None:
        """After the last turn, before the workspace is saved. Not after a fault."""
