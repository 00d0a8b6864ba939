"""A conversation with a real OpenClaw agent."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pytest_openclaw.core.errors import InputError, OpenClawError, TransientError, TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.text import one_line
from pytest_openclaw.core.trajectory import Limit, ToolCall, Turn
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.core.workspace import Tree, read_folder, write_folder
from pytest_openclaw.openclaw.pool import InstancePool
from pytest_openclaw.run.attempt import Attempt, AttemptSpec


@dataclass(frozen=True)
class Reply:
    text: str
    tool_calls: list[ToolCall]
    usage: Usage
    stopped: Limit | None
    """The limit that ended the turn, if one did."""


class Session:
    """The agent of one trial. OpenClaw starts at the first `send`."""

    def __init__(self, attempts: "Attempts") -> None:
        self._attempts = attempts

    def send(self, text: str, *, new_conversation: bool = False) -> Reply:
        """Say something to the agent and wait until it has finished."""
        __tracebackhide__ = True
        turn = self._attempts.send(text, new_conversation)
        trajectory = self._attempts.made[-1].traffic.trajectory
        calls = [call for call in trajectory.calls if call.turn == len(trajectory.turns)]
        return Reply(
            text=turn.reply,
            tool_calls=[tool_call for call in calls for tool_call in call.tool_calls],
            usage=Usage.total(call.usage for call in calls if not call.fault),
            stopped=turn.stopped,
        )


@dataclass
class Attempts:
    """A trial's attempts. After a passing fault, the turns so far are taken again from the seed."""

    brief: Callable[[], AttemptSpec]
    pool: InstancePool
    retries: int
    notify: Callable[[str], None]
    context: str | None = None
    mirror: Path | None = None
    """A folder kept in step with the workspace, for a caller that acts between turns."""

    def __post_init__(self) -> None:
        self.made: list[Attempt] = []
        self.error: OpenClawError | None = None
        self._messages: list[tuple[str, bool]] = []
        self._is_over = False
        self._mirrored: Tree = {}
        self._brief: AttemptSpec | None = None

    def send(self, text: str, new_conversation: bool) -> Turn:
        if not text.strip():
            raise ValueError("A message to the agent cannot be empty.")
        if self.error:
            raise self.error
        if self._is_over:
            raise InputError("The trial has been recorded, so its agent is gone.")
        if self.context and not self._messages:
            text = f"{self.context.strip()}\n\n{text}"
        self._messages.append((text, new_conversation))
        try:
            while True:
                try:
                    return self._catch_up()
                except OpenClawError as error:
                    self._abandon(error)
        except OpenClawError as error:
            self.error = error
            raise

    def evidence_so_far(self) -> Evidence:
        if not self.made:
            raise InputError("There is nothing to judge yet: send the agent a message first.")
        attempt = self.made[-1]
        return attempt.evidence or attempt.evidence_with(wait_for(attempt.snapshot()))

    def finish(self) -> None:
        self._is_over = True
        if self.made and not self.made[-1].evidence:
            wait_for(self.made[-1].finish())
            self.error = self.error or self.made[-1].error

    def give_up(self, error: OpenClawError) -> None:
        self.error = self.error or error
        self._close(error)

    def _close(self, error: OpenClawError) -> None:
        if self.made and not self.made[-1].evidence:
            self.made[-1].error = error
            wait_for(self.made[-1].finish())

    def _catch_up(self) -> Turn:
        if not self.made or self.made[-1].evidence:
            brief = self._brief = self._brief or self.brief()
            previous = self.made[-1] if self.made else None
            self.made.append(attempt := Attempt(brief, self.pool, previous))
            wait_for(attempt.start())
        elif self.mirror and not self.made[-1].crashed:
            edited = read_folder(self.mirror, is_limited=False)
            wait_for(self.made[-1].edit_workspace(self._mirrored, edited))
        attempt = self.made[-1]
        turns = attempt.traffic.trajectory.turns
        for text, new_conversation in self._messages[len(turns) :]:
            wait_for(attempt.send(text, new_conversation=new_conversation))
        if self.mirror:
            try:
                write_folder(self.mirror, wait_for(attempt.snapshot()))
            except OSError as error:
                raise TrialError(f"Cannot copy the workspace to {self.mirror}: {error}") from None
            except TransientError:
                if not attempt.crashed:
                    raise
                write_folder(self.mirror, {})
            self._mirrored = read_folder(self.mirror, is_limited=False)
        return turns[-1]

    def _abandon(self, error: OpenClawError) -> None:
        """Close the attempt that met `error`, and raise it unless another attempt is due."""
        self._close(error)
        # A caller that has acted on a reply cannot be given another in its place.
        has_acted = self.mirror and len(self._messages) > 1
        is_due = 0 < len(self.made) <= self.retries and not has_acted
        if not (isinstance(error, TransientError) and is_due):
            raise error
        self.notify(f"{one_line(str(error))}; starting the trial again")
        for _ in range(math.ceil(error.retry_after)):
            self.made[-1].brief.ledger.check_running()
            time.sleep(1)
