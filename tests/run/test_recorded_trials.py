"""A replay's number of trials, after a case has been recorded more than once."""

import json

import pytest

from pytest_openclaw.core.record import Slot
from pytest_openclaw.run.recording import recording_file
from support.collecting import Collecting
from support.project import CHECKOUT

RECORDING = next((CHECKOUT / "tests/stored/format-1/recordings").rglob("1.json"))


@pytest.mark.parametrize(
    ("runs", "replayed"),
    [
        ([(5, [1, 2, 3, 4, 5]), (2, [1, 2])], 2),
        ([(None, [1, 2, 3]), (1, [1])], 1),
        ([(3, [1, 2, 3]), (3, [2])], 3),
        ([(1, [1]), (3, [2, 3])], 3),
    ],
    ids=["fewer", "fewer than an old release had", "one of them again", "more"],
)
def test_the_latest_run_says_how_many(pytester, runs, replayed):
    project = Collecting(pytester)
    project.case("core/fig")
    for day, (trials, numbers) in enumerate(runs, start=1):
        period = dict.fromkeys(("start", "end"), f"2027-01-0{day}T09:00:00Z")
        own = {"label": "m", "agent": "basic", "trials": trials, "recorded": period}
        for number in numbers:
            slot = Slot(case="core/fig", contestant="m", trial=number)
            content = json.dumps(json.loads(RECORDING.read_text()) | own)
            project.write(recording_file(project.path / "recordings", slot), content)
    collected = project.collect("cases", "--openclaw-replay=recordings")
    assert [one.number for one in collected.plan] == list(range(1, replayed + 1))
    assert {one.trials for one in collected.plan} == {replayed}
