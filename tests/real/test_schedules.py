"""A job's next times, against the function by which OpenClaw's scheduler finds them."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.extensions.experiments.jobs import Job, timetable
from pytest_openclaw.openclaw.cron import LISTED, next_times, read_schedule
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.local import LocalBackend
from pytest_openclaw.sandbox.sandbox import Sandbox
from support.collecting import refusal

pytestmark = pytest.mark.real

ASK_OPENCLAW = """
const [dist, asked, count] = process.argv.slice(1);
const file = fs.readdirSync(dist).filter((name) => name.startsWith("schedule-"))
  .find((name) => fs.readFileSync(`${dist}/${name}`, "utf8").includes('from "croner"'));
import(`${dist}/${file}`).then((module) => {
  const next = Object.values(module).find((one) => one.name === "computeNextRunAtMs");
  console.log(JSON.stringify(JSON.parse(asked).map(([schedule, now]) =>
    Array.from({ length: Number(count) }, () => (now = next(schedule, now))))));
});
"""
EXPRESSIONS = [
    *("30 2 * * *", "*/20 * * * *", "0 0 * * *", "15 1-3 * * SUN", "0 9 15 * 1", "0 9 15 * +1"),
    *("0 12 L * *", "0 8 * * 5#2", "0 0 29 2 *", "@hourly", "10 30 1,2 * * *", "0 7 */2 * 1-5"),
]
# In each zone, the two changes of daylight saving in 2025.
CHANGES = {
    "Europe/Vienna": ["2025-03-30T01:00Z", "2025-10-26T01:00Z"],
    "America/New_York": ["2025-03-09T07:00Z", "2025-11-02T06:00Z"],
    "Australia/Lord_Howe": ["2025-04-05T15:00Z", "2025-10-04T15:30Z"],
    "America/Santiago": ["2025-04-06T03:00Z", "2025-09-07T04:00Z"],
}


@pytest.fixture(scope="module")
def backend():
    return LocalBackend(PINNED_VERSION, print)


def test_the_times_are_openclaws_own_across_daylight_saving(backend):
    chance = random.Random(6)
    asked = [
        ({"kind": "cron", "expr": expr, "tz": zone}, datetime.fromisoformat(change) + away)
        for expr in EXPRESSIONS
        for zone, changes in CHANGES.items()
        for change in changes
        for away in [timedelta(minutes=chance.choice([-1500, -70, -25, 10, 45]))]
    ]
    asked += [({"kind": "every", "everyMs": 5_400_000, "anchorMs": 1_000}, asked[0][1])]

    async def both():
        sandbox = await Sandbox.start(backend, network=False)
        try:
            ours = await next_times(sandbox, [(read_schedule(one), now) for one, now in asked])
            folder, _ = await sandbox.find_openclaw()
            data = json.dumps([(one, now.timestamp() * 1000) for one, now in asked])
            argv = ["node", "-e", ASK_OPENCLAW, f"{folder}/dist", data, str(LISTED)]
            return ours, await sandbox.run(argv, seconds=300)
        finally:
            await sandbox.close()

    ours, done = wait_for(both())
    assert done.code == 0, done.stderr
    for question, listed, theirs in zip(asked, ours, json.loads(done.stdout), strict=True):
        assert [time.timestamp() * 1000 for time in listed] == theirs, question


def test_the_timetable_lists_local_times_and_refuses_a_bad_expression(backend):
    def line(**schedule):
        job = Job(name="a", schedule=read_schedule(schedule), payload={}, origin="jobs.json:4: ")
        return wait_for(timetable(backend, [job], datetime(2025, 3, 28, 12, tzinfo=UTC)))[0]

    assert "Sat 2025-03-29 02:30 CET, Mon 2025-03-31 02:30 CEST" in line(
        expr="30 2 * * *", tz="europe/vienna"
    )
    assert line(at="2025-01-01T00:00:00") == "Job a runs once. Its time has passed."
    assert line(everyMs=7_200_000).startswith("Job a runs every 2 hours. Next: Fri 2025-03-28 14")
    assert "jobs.json:4: " in (message := refusal(line, expr="0 25 * * *"))
    assert "hour: 25" in message
    assert "no date fits" in refusal(line, expr="0 0 30 2 *")
