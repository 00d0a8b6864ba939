"""Reading from OpenClaw's transcripts the calls of Code Mode that no gateway has reported.

It reports none in a heartbeat, and the `cli` driver has no gateway. A transcript is second best,
since it lacks a call that is still running and arguments of over 8 KB.
"""

from contextlib import suppress
from pathlib import Path

from pytest_openclaw.core.code_mode import cells_to_look_up, note_stored_calls
from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.trajectory import Trajectory
from pytest_openclaw.sandbox.sandbox import Sandbox

_READER = Path(__file__).with_name("cells.cjs")


async def read_unreported_calls(sandbox: Sandbox, trajectory: Trajectory) -> None:
    if not (cells := cells_to_look_up(trajectory)):
        return
    wanted = [{"id": cell.id, "code": str(cell.arguments.get("code"))} for cell in cells]
    with suppress(TrialError):  # A check on tools finds out that calls went unseen.
        found = await sandbox.extend(_READER, "callsOfCells", cells=wanted)
        for cell, stored in zip(cells, found["calls"], strict=True):
            note_stored_calls(trajectory, cell, stored)
