"""The turns of a case that has tools of its own: the case is then the caller."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.toolbox import Toolbox
from pytest_openclaw.relay.offer import Json
from pytest_openclaw.relay.traffic import Traffic
from pytest_openclaw.relay.trajectory import Turn
from pytest_openclaw.runtime.conversation import Conversation
from pytest_openclaw.runtime.driver import Driver, Outcome
from pytest_openclaw.runtime.world import World

Watch = Callable[[Turn, Callable[[], Any]], Awaitable[Outcome | None]]
"""Takes one step of a turn within the attempt's limits, and fills in the turn."""


class ToolTurns:
    def __init__(self, toolbox: Toolbox, case_folder: Path) -> None:
        self.world = World(toolbox, case_folder)
        self._toolbox = toolbox
        self._conversation = Conversation()

    async def take(self, turn: Turn, driver: Driver, traffic: Traffic, watch: Watch) -> None:
        if turn.new_conversation:
            self._conversation = Conversation()
        conversation, toolbox = self._conversation, self._toolbox
        news: list[Json] = [{"role": "user", "content": turn.prompt}]
        while True:
            history = [*(conversation.history or toolbox.opening), *news]
            step = partial(conversation.ask, driver, traffic, history, toolbox.schemas())
            outcome = await watch(turn, step)
            if not (outcome and outcome.calls and toolbox.gives_results):
                return
            turn.reply = ""  # What the model said beside its calls is not yet its reply.
            news = [
                {"role": "tool", "tool_call_id": c.id, "content": await self.world.result_of(c)}
                for c in outcome.calls
            ]
