"""Which commands are blamed when OpenClaw dies. tests/real/ has the real deaths."""

import asyncio
from unittest.mock import AsyncMock

import pytest

from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.openclaw.crash import caused_by_the_agent
from support.evidence import call, evidence

SEED = {"SKILL.md": "Run it before shutdown.", "tidy.sh": "pkill node"}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("kill -9 $PPID", "crash"),
        ("skill -KILL node", "crash"),
        ("sh tidy.sh", "crash"),
        ("ls my-skill/", None),
        ("cat SKILL.md", None),
    ],
)
def test_only_a_command_that_can_end_a_process_is_blamed(command, cause):
    left = evidence(seed=SEED, calls=[call("exec", command=command, result=None)])
    sandbox = AsyncMock(**{"memory_kills.return_value": 0})
    error = TransientError("OpenClaw's gateway closed the connection.")
    asked = caused_by_the_agent(error, sandbox, left.trajectory, left.seed, is_repeat=False)
    assert asyncio.run(asked) == cause
