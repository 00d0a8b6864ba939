"""How a suite, an experiment or a plugin changes a trial."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.schema import Schema
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.sandbox.scripts import RunScript

if TYPE_CHECKING:
    from pytest_openclaw.network.relay import ModelTraffic
    from pytest_openclaw.openclaw.driver import TurnResult
    from pytest_openclaw.openclaw.instance import Instance
    from pytest_openclaw.sandbox.backend import Backend


# What a trial does besides chatting: firing a hook, running a job or a script.


@dataclass
class Stage:
    """One attempt, as its director sees it."""

    instance: "Instance"
    traffic: "ModelTraffic"
    probes: dict[str, Any]
    """Becomes `Evidence.probes`."""
    notes: list[str] = field(default_factory=list)
    """For the trial's record."""
    session: str = ""
    """The conversation of the latest turn."""

    async def chat(self, message: str) -> "TurnResult":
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

    async def take_turn(self, stage: Stage, message: str) -> "TurnResult":
        return await stage.chat(message)

    async def end(self, stage: Stage) -> None:
        """After the last turn, before the workspace is saved. Not after a fault."""


# What a case does in the trial's own sandbox, around the agent's turns.


class Rigging(Schema):
    """In its scripts, `openclaw` is the trial's own. A TrialError makes the trial an error."""

    def set_up(self, run: RunScript) -> None:
        """Before the first turn. What it leaves in the workspace counts as the seed."""

    def probe(self, run: RunScript, evidence: Evidence) -> dict[str, Any]:
        """After the agent has stopped and its workspace is saved. Becomes `Evidence.probes`."""
        return {}

    def tear_down(self, run: RunScript) -> None:
        """Last, also after a fault, if the sandbox still answers."""

    def inputs(self) -> Any:
        """All that decides what the agent finds, as JSON: digests of its scripts too."""
        return self.model_dump(mode="json")


# What an arm of an A/B experiment does to a trial. `experiments/` has the one subclass.


class Treatment(Schema, ABC):
    arm_name: str

    @abstractmethod
    def furnish(self, workspace: Tree) -> Tree: ...

    @abstractmethod
    def configure(self, fragment: Mapping[str, Any]) -> Mapping[str, Any]: ...

    @abstractmethod
    def source_of(self, path: str) -> Path | None:
        """The file of this machine that a path in the workspace is a copy of."""

    @abstractmethod
    def check_sandbox(
        self,
        missing: Callable[[Sequence[str]], list[str]],
        variables: Collection[str],
        fragment: Mapping[str, Any],
    ) -> None:
        """Before the run. `missing` tells which programs the sandbox lacks. Raise InputError."""

    @abstractmethod
    def check_prompt(self, system_prompt: str, fragment: Mapping[str, Any]) -> None:
        """Before the first request is passed to the model. Raise Unproved."""

    @abstractmethod
    def prove(self, evidence: Evidence) -> None:
        """Before the trial is graded. Raise Unproved."""

    @abstractmethod
    def skill_was_loaded(self, evidence: Evidence) -> bool: ...

    @abstractmethod
    def blind(self, evidence: Evidence) -> Evidence:
        """What the judge may see."""
