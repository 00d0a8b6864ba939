"""A job's next times, against the function by which OpenClaw's scheduler finds them."""

import json
import random
from datetime import datetime, timedelta
from itertools import islice

import pytest

from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.openclaw.cron import read_schedule
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.local import LocalBackend
from pytest_openclaw.sandbox.sandbox import Sandbox

pytestmark = pytest.mark.real

LISTED = 5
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
    *("0 30 07 ? * MON-FRI", "0 7 15 * ?", "0 7 LW * *", "0 7 1W,15W,L * *", "0 7 * * 1-5#2,FRI#L"),
    *("0 7 * jan-jun fri-sun", "0 7 3-3 * 1-1/3", "0 0 7 1 1 * 2027-2039/2", "@weekly"),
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

    async def ask_openclaw():
        sandbox = await Sandbox.start(backend, network=False)
        try:
            folder, _ = await sandbox.find_openclaw()
            data = json.dumps([(one, now.timestamp() * 1000) for one, now in asked])
            argv = ["node", "-e", ASK_OPENCLAW, f"{folder}/dist", data, str(LISTED)]
            return await sandbox.run(argv, seconds=300)
        finally:
            await sandbox.close()

    done = wait_for(ask_openclaw())
    assert done.code == 0, done.stderr
    for (schedule, now), theirs in zip(asked, json.loads(done.stdout), strict=True):
        listed = islice(read_schedule(schedule).times(now), LISTED)
        assert [time.timestamp() * 1000 for time in listed] == theirs, (schedule, now)
