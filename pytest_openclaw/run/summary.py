"""What a record says about an attempt."""

from collections.abc import Iterator

from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.results.record import AttemptInfo, Served
from pytest_openclaw.run.setup import Setup
from pytest_openclaw.runtime.attempt import Attempt
from pytest_openclaw.text import counted, one_line


def describe_attempt(attempt: Attempt) -> AttemptInfo:
    calls = attempt.traffic.trajectory.calls
    answered = [call for call in calls if not call.fault]
    served = [Served(model=c.model, provider=c.provider) for c in answered if c.model or c.provider]
    return AttemptInfo(
        started_at=attempt.started_at,
        start_up_seconds=round(attempt.start_up_seconds, 3),
        agent_seconds=round(attempt.traffic.clock.seconds, 3),
        model_seconds=round(sum(call.seconds for call in answered), 3),
        usage=Usage.total(call.usage for call in answered),
        fault_usage=Usage.total(call.usage for call in calls if call.fault),
        served=list(dict.fromkeys(served)),
        error=str(attempt.error) if attempt.error else None,
    )


def notes_on(attempt: Attempt, setup: Setup) -> Iterator[str]:
    if setup.backend.kind == "local" and setup.contestant.is_live:
        network = "" if setup.case.network else " The network could not be turned off."
        yield f"Run unconfined: the agent could read this machine, checks and keys too.{network}"
    if attempt.entries_left_out:
        yield f"{counted(attempt.entries_left_out, 'path')} did not fit the workspace's archive."
    for number, turn in enumerate(attempt.traffic.trajectory.turns, start=1):
        if turn.problem:
            yield f"Of turn {number}, OpenClaw said: {one_line(turn.problem)}"
