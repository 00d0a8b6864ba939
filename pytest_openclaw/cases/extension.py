"""A trial's steps, and how a suite, an experiment or a plugin changes a trial."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pytest_openclaw.core.errors import NotRun
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.record import Record
from pytest_openclaw.core.schema import Schema
from pytest_openclaw.core.text import map_strings, one_line
from pytest_openclaw.core.trajectory import TurnCause
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.grading.checks.base import Check, Subject
from pytest_openclaw.network.chats import Chats
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.network.script import Move
from pytest_openclaw.openclaw.driver import Attachment, TurnResult
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.openclaw.instance import Instance
from pytest_openclaw.openclaw.jobs import Job
from pytest_openclaw.openclaw.plugins import PluginSource
from pytest_openclaw.openclaw.scheduler import Scheduler
from pytest_openclaw.openclaw.transcripts import Conversation, store_conversations
from pytest_openclaw.sandbox.scripts import RunScript
from pytest_openclaw.sandbox.wall_clock import WallClock

SomeMessage = TypeVar("SomeMessage", bound="Message")


@dataclass
class StepContext:
    """The running attempt, as a step sees it."""

    instance: Instance
    traffic: ModelTraffic
    take_turn: Callable[["Message"], Awaitable[None]]
    """Adds a turn to the trajectory, and has the message answered within the trial's limits."""
    change_files: Callable[[Tree], Awaitable[list[str]]]
    """Lays files over the workspace, as no work of the agent's. Returns removals of nothing."""
    fill_in: Callable[[str], str]
    """Replaces placeholders, such as {{site}}."""
    probes: dict[str, Any]
    """Becomes `Evidence.probes`."""
    subject: Callable[[], Awaitable[Subject]]
    """What a check would be given now: the evidence so far, and a way to run code on a copy."""
    notes: list[str] = field(default_factory=list)
    """Added to the trial's record."""
    session: str = ""
    """OpenClaw's key for the conversation of the latest turn."""
    wall_clock: WallClock = field(default_factory=WallClock)
    scheduled_runs: int = 0
    """How often the clock has stopped for jobs and heartbeats."""

    def now(self) -> datetime:
        """The time as the agent's clock has it."""
        return self.wall_clock.now()

    @property
    def scheduler(self) -> Scheduler:
        return Scheduler(self.gateway, self.wall_clock)

    async def add_job(self, job: Job, delivery: Mapping[str, str] | None) -> str:
        """Return its id."""
        sandbox, start = self.instance.sandbox, self.now().replace(microsecond=0)
        added = job.as_added(sandbox.workspace, f"{sandbox.root}/state", start)
        added["payload"] = map_strings(added["payload"], self.fill_in)
        return await self.scheduler.add(added | ({"delivery": delivery} if delivery else {}))

    async def add_conversations(self, conversations: Sequence[Conversation]) -> list[str]:
        """Return their keys. With one as `session`, the next message continues it."""
        return await store_conversations(self.instance, conversations)

    _sessions: dict[str, str] = field(default_factory=dict)

    def turn_to(self, agent: str | None, *, is_new: bool) -> None:
        """Make `session` that agent's conversation. Each agent has one of its own."""
        agent = agent or self.instance.roster.default
        if self.session:
            self._sessions[self.session.split(":")[1]] = self.session
        earlier = None if is_new else self._sessions.get(agent)
        self.session = earlier or f"agent:{agent}:{uuid.uuid4().hex[:12]}"

    @property
    def chats(self) -> Chats | None:
        """None for a case without a channel."""
        return self.instance.channel.chats if self.instance.channel else None

    @property
    def gateway(self) -> GatewayDriver:
        if not isinstance(self.instance.driver, GatewayDriver):
            raise NotRun(
                "hooks and jobs need a gateway, which --openclaw-driver=cli does not start"
            )
        return self.instance.driver

    async def chat(self, message: str, attachments: Sequence[Attachment] = ()) -> TurnResult:
        return await self.instance.driver.take_turn(
            self.session, message, self._has_sub_agents, attachments
        )

    def _has_sub_agents(self) -> bool:
        return any(call.name == "sessions_spawn" for call in self.traffic.trajectory.tool_calls)


class Step(ABC):
    """One thing that happens in a trial. A new attempt runs all the steps again, in order."""

    needs_openclaw: ClassVar[bool] = True
    """OpenClaw is not started for a trial in which no step needs it."""
    only_looks: ClassVar[bool] = False
    """Whether what it adds to the probes is evidence of the step before it."""
    checks: Sequence[Check] = ()
    """Made on the evidence as it was when the step ended."""
    reference: Mapping[Any, tuple[Move, ...]] = {}
    """Its own moves, by what starts the turns that they are for."""

    def describe(self) -> str:
        """A few words for the results, such as "restart"."""
        return ""

    @property
    def is_numbered(self) -> bool:
        """One with neither a description nor checks is part of no score and no timeline."""
        return bool(self.describe() or self.checks)

    @property
    def moves_the_clock(self) -> bool:
        """A trial with such a step needs a sandbox whose clock can be moved."""
        return False

    @abstractmethod
    async def run(self, context: StepContext) -> None:
        """A TrialError makes the trial an error."""


@dataclass(frozen=True)
class Message(Step):
    """A step that is a turn: a message from the user, and the agent's work until it replies."""

    prompt: str
    new_conversation: bool = False
    _: KW_ONLY
    attachments: Sequence[Attachment] = ()
    checks: Sequence[Check] = ()
    reference: Mapping[Any, tuple[Move, ...]] = field(default_factory=dict)
    started_by: TurnCause = "message"
    agent: str | None = None
    """The id of the one that it is sent to, if that is not the default agent."""

    def describe(self) -> str:
        text = one_line(self.prompt)
        return (text if len(text) <= 60 else f"{text[:57]}...") or self.started_by

    def expects_the_model(self, prompt: str) -> bool:
        """Whether its turn is an error if no model is called in it."""
        is_command = prompt.lstrip().startswith("/")
        return self.needs_openclaw and self.started_by in ("message", "answer") and not is_command

    def turned_into(self, kind: type[SomeMessage], **more: Any) -> SomeMessage:
        """The same message, with its checks and the rest, as a step of that class."""
        return kind(**{name: getattr(self, name) for name in Message.__dataclass_fields__} | more)

    async def run(self, context: StepContext) -> None:
        await context.take_turn(self)

    async def answer(self, context: StepContext, prompt: str) -> TurnResult:
        """`prompt` has its placeholders filled in. One that needs no OpenClaw answers itself."""
        return await context.chat(prompt, self.attachments)


class Extension(Schema):
    """A change to how a case's trials run. Each method's default changes nothing.

    The methods are in the order in which they are called. One that raises InputError before the
    run stops the run, and one that raises TrialError makes the trial an error.
    """

    def inputs(self) -> dict[str, Any]:
        """All that it adds to what the agent meets, as JSON. It is part of the trial's identity."""
        return {type(self).__name__: self.model_dump(mode="json")}

    # Preparing the sandbox

    def workspace(self, files: Tree) -> Tree:
        """The files that the agent starts with."""
        return files

    def source_of(self, path: str) -> Path | None:
        """The file of this machine that a path which it added is a copy of, for error messages."""
        return None

    def config(self, config: Mapping[str, Any]) -> Mapping[str, Any]:
        """The settings that are merged into openclaw.json."""
        return config

    def plugins(self, sources: Sequence[PluginSource]) -> Sequence[PluginSource]:
        """The OpenClaw plugins to install. They begin as the agent's."""
        return sources

    def check_sandbox(
        self,
        missing: Callable[[Sequence[str]], list[str]],
        variables: Collection[str],
        config: Mapping[str, Any],
    ) -> None:
        """Before the run. `missing` tells which of some programs the sandbox lacks."""

    def set_up(self, run: RunScript) -> None:
        """Run scripts in the trial's sandbox before the first step. Their files join the seed."""

    # Supplying the steps

    def steps(self, steps: Sequence[Step]) -> Sequence[Step]:
        """The trial's steps. They begin as one for each entry of the case's `turns`."""
        return steps

    def check_prompt(self, system_prompt: str, config: Mapping[str, Any]) -> None:
        """Before each request is passed to the model, and so before it is paid for."""

    # Collecting evidence

    def collect(self, run: RunScript, evidence: Evidence) -> dict[str, Any]:
        """More for `Evidence.probes`, found while the sandbox is still there."""
        return {}

    def tear_down(self, run: RunScript) -> None:
        """Last in the sandbox, also after a fault."""

    def before_grading(self, evidence: Evidence, record: Record) -> None:
        """Refuse evidence that must not be graded, or add to the record. Also in a regrade."""

    def for_judge(self, evidence: Evidence) -> Evidence:
        """What the judge may see."""
        return evidence

    @property
    def runs_scripts(self) -> bool:
        """Whether it has a method that takes `run`, for which OpenClaw is kept running."""
        methods = ("set_up", "collect", "tear_down")
        return any(getattr(type(self), name) is not getattr(Extension, name) for name in methods)
