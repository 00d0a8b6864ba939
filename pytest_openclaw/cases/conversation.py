"""What happens to a conversation between messages: its `history`, `restart` and `compact`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import AfterValidator

from pytest_openclaw.cases.extension import Message, Step, StepContext
from pytest_openclaw.cases.steps import CaseBase, CaseStep, exchanges_in
from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.text import one_line
from pytest_openclaw.core.trajectory import Turn
from pytest_openclaw.network.script import Move
from pytest_openclaw.openclaw.driver import ConfigRefused, TurnResult


async def play_history(case: CaseBase, context: StepContext) -> None:
    """Have OpenClaw take each earlier message, with the case's reply in place of a model's.

    So they are in its own transcript, which it keeps over a restart, searches and compacts.
    """
    for said, reply in exchanges_in(case.history):
        context.turn_to(said.agent, is_new=False)
        turn = Turn(prompt=context.fill_in(said.content), reply=context.fill_in(reply or ""))
        async with context.instance.scripted([Move(reply=turn.reply or "NO_REPLY")]) as traffic:
            traffic.trajectory.turns.append(turn)
            unrecorded = replace(context, traffic=traffic)
            outcome = await said.as_prompt().step(case).answer(unrecorded, turn.prompt)
        if reply and not traffic.requests:
            instead = one_line(outcome.problem or outcome.reply)
            raise TrialError(f"OpenClaw did not take a message of the history: {instead}")
        context.session = unrecorded.session
        context.traffic.trajectory.history.append(turn)
    if channel := context.instance.channel:  # These are not what the agent delivered.
        channel.chats.history.messages.clear()


def _only_true(value: bool) -> bool:
    if not value:
        raise ValueError("it can only be true. Leave the step out.")
    return value


_True = Annotated[bool, AfterValidator(_only_true)]


class Restart(CaseStep, Step):
    """`restart`: the gateway is stopped, and started again with the state that it left."""

    kind: ClassVar[str] = "restart"
    has_turns: ClassVar[bool] = False

    restart: _True

    def describe(self) -> str:
        return "restart"

    async def run(self, context: StepContext) -> None:
        assert context.gateway
        try:
            await context.instance.restart()
        except ConfigRefused as refusal:  # It took that config before the agent had a shell.
            context.traffic.stop("crash")
            context.notes.append(f"After the restart: {one_line(str(refusal))}")
        context.traffic.clock.stop()  # OpenClaw may have called the model as it started.


class Compact(CaseStep):
    """`compact`: OpenClaw replaces the older part of the conversation with a summary."""

    kind: ClassVar[str] = "compact"
    has_turns: ClassVar[bool] = False

    compact: _True

    def mistakes(self, case: CaseBase, earlier: Sequence[CaseStep]) -> Iterator[str]:
        if not (case.history or any(entry.kind == "prompt" for entry in earlier)):
            yield "there is no conversation to compact yet. Put a message or a history before it."

    def step(self, case: CaseBase) -> Message:
        return Compaction("/compact", started_by="compact")


class Compaction(Message):
    """The turn in which the model writes the summary. Its time and cost are the trial's."""

    kind: ClassVar[str] = "compact"

    def describe(self) -> str:
        return "compact"

    async def answer(self, context: StepContext, prompt: str) -> TurnResult:
        context.traffic.clock.start()
        return TurnResult("", await context.gateway.compact(context.session))
