"""Proving a trial's treatment from OpenClaw's first request, before the model is paid for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pytest_openclaw.cases.treatment import Unproved
from pytest_openclaw.relay.caller import Try
from pytest_openclaw.relay.clock import Wait
from pytest_openclaw.relay.completion import Completion
from pytest_openclaw.relay.traffic import Scene, Source
from pytest_openclaw.run.setup import Setup


def gated(
    source: Callable[[Scene], Source], setup: Setup, stop_run: Callable[[str], None]
) -> Callable[[Scene], Source]:
    if not (treatment := setup.case.treatment):
        return source

    def check(scene: Scene) -> None:
        try:
            treatment.check_prompt(scene.trajectory.system_prompt, setup.fragment)
        except Unproved as error:
            # Every later trial of this arm would go the same way, and the others be wasted.
            stop_run(str(error))
            raise

    return lambda scene: _Gate(source(scene), lambda: check(scene))


@dataclass(frozen=True)
class _Gate:
    source: Source
    check: Callable[[], None]

    async def answer(
        self, request: dict[str, Any], wait: Wait, on_try: Callable[[Try], None]
    ) -> Completion:
        self.check()
        return await self.source.answer(request, wait, on_try)
