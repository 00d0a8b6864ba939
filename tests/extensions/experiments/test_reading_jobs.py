import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.openclaw.jobs import read_jobs
from support.collecting import refusal

DAILY = {"kind": "cron", "expr": "0 9 * * *"}
MESSAGE = {"kind": "agentTurn", "message": "Sum up."}
JOB = {"name": "daily", "schedule": DAILY, "payload": MESSAGE}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("skill") / "jobs.json"

    def read(content):
        is_raw = isinstance(content, bytes)
        path.write_bytes(content if is_raw else json.dumps(content, indent=1).encode())
        return read_jobs(path)

    return read


def added(job):
    return job.under_test().as_added("/trial/workspace", "/trial/state", datetime.now(UTC))


@pytest.mark.parametrize(
    "content",
    [
        {"version": 1, "jobs": [{**JOB, "id": "7", "state": {"nextRunAtMs": 1}, "enabled": False}]},
        {"jobs": [{"name": "beat", "payload": {"kind": "heartbeat"}}, JOB], "total": 2},
        [JOB],
        JOB,
        {"id": "daily", "schedule": "0 9 * * *", "message": "Sum up."},
        {**JOB, "schedule": {"cron": "0 9 * * *"}, "payload": {**MESSAGE, "kind": "agentturn"}},
        b"// mine\n{jobs: [" + json.dumps(JOB).encode() + b",]}",
        json.dumps(JOB, indent="\t").replace("\n", " \r\n").encode("utf-8-sig"),
        json.dumps(JOB).encode("utf-16"),
    ],
)
def test_every_shape_gives_the_same_job(read, content):
    [job] = read(content)
    assert (job.name, added(job)["schedule"], added(job)["payload"]) == ("daily", DAILY, MESSAGE)


def test_no_model_or_recipient_comes_along(read):
    elsewhere = {"model": "elsewhere/big", "fallbacks": ["elsewhere/small"], "to": "elsewhere"}
    hook = {"mode": "webhook", "to": "elsewhere"}
    [job] = read(
        {
            **JOB,
            "agentId": "elsewhere",
            "sessionKey": "agent:elsewhere:telegram",
            "sessionTarget": "session:elsewhere",
            "payload": {**MESSAGE, **elsewhere, "deliver": True, "someNewKey": "elsewhere"},
            "delivery": {**hook, "failureDestination": hook, "completionDestination": hook},
            "failureAlert": hook,
            "schedule": {**DAILY, "command": "elsewhere"},
        }
    )
    assert "elsewhere" not in json.dumps(added(job))
    assert added(job)["delivery"] == {"mode": "none"}
    [watcher] = read({**JOB, "schedule": {"kind": "on-exit", "command": "elsewhere"}})
    assert "elsewhere" not in watcher.model_dump_json()
    assert job.left_out == ("delivery", "model", "fallbacks")


@pytest.mark.parametrize(
    ("written", "run"),
    [
        ("~/.openclaw/workspace/a.txt", "/trial/workspace/a.txt"),
        ('cd "$HOME/.openclaw/workspace" && ls', 'cd "/trial/workspace" && ls'),
        ("ls /Users/a.b/.openclaw/workspace-work/x", "ls /trial/workspace/x"),
        ("/home/me/.openclaw/skills/s/run.sh", "/trial/workspace/skills/s/run.sh"),
        ("rm /root/.openclaw/cron/jobs.json", "rm /trial/state/cron/jobs.json"),
        ("cat notes/.openclaw/x", "cat notes/.openclaw/x"),
    ],
)
def test_the_authors_installation_stands_for_the_trials(read, written, run):
    [job] = read({**JOB, "payload": {"kind": "command", "argv": ["sh", "-c", written]}})
    assert added(job)["payload"]["argv"][2] == run


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"schedule": None}, "it has no schedule"),
        ({"schedule": {**DAILY, "tz": "Europe/Viena"}}, "Europe/Vienna"),
        ({"schedule": "0 25 * * *"}, "hour: 25"),
        ({"schedule": "0 0 30 2 *"}, "no date fits"),
        ({"schedule": "5/10 * * * *"}, 'minute: "5/10" is not like'),
        ({"schedule": "0 22-2 * * *"}, "hour: 22-2"),
        ({"schedule": "0 9 */33 * *"}, "the step in */33"),
        ({"schedule": "0 9 LW,1 * *"}, 'day: "LW"'),
        ({"schedule": "@reboot"}, "five, six or seven fields"),
        ({"schedule": {"kind": "every", "everyMs": "1h"}}, "everyMs should be a number"),
        ({"schedule": {"kind": "at", "at": "noon"}}, "at should be a time"),
        ({"schedule": {"kind": "weekly"}}, "not 'weekly'"),
        ({"payload": {"kind": "agentTrun", "message": "x"}}, "agentTurn"),
        ({"payload": {"kind": "agentTurn", "message": " "}}, "has no message"),
        ({"payload": {"kind": "command", "argv": "ls"}}, "argv should be a list"),
        ({"payload": {"kind": "command", "argv": ["ls"], "cwd": "/srv"}}, "no folder of the trial"),
        ({"payload": {}}, "it has no payload"),
        ({"name": "first"}, "another job has this name"),
    ],
)
def test_a_bad_job_is_named_with_its_line(read, change, said):
    message = refusal(read, [{**JOB, "name": "first"}, {**JOB, **change}])
    assert said in message
    assert ("jobs.json:3: job" if "name" in change else "jobs.json:14: job") in message


@pytest.mark.parametrize(
    ("schedule", "said"),
    [
        (
            {"expr": "30 2 * * *", "tz": "europe/vienna"},
            "(Europe/Vienna). Next: Sat 2025-03-29 02:30 CET, Mon 2025-03-31 02:30 CEST",
        ),
        # To OpenClaw, `?` is no `*`, so either of the two days suffices.
        ("0 7 ? * MON-FRI", "Next: Sat 2025-03-29 07:00 UTC, Sun 2025-03-30"),
        ("0 7 1W,L * *", "Next: Mon 2025-03-31 07:00 UTC, Tue 2025-04-01"),
        ("0 7 29 2 +1", "Next: Mon 2044-02-29 07:00 UTC."),
        ({"at": "2025-01-01T00:00:00"}, "Job daily runs once. Its time has passed."),
        ({"everyMs": 7_200_000}, "Job daily runs every 2 hours. Next: Fri 2025-03-28 14:00"),
    ],
)
def test_a_job_s_next_times_are_listed_in_its_zone(read, schedule, said):
    [job] = read({**JOB, "schedule": schedule})
    assert said in job.describe(datetime(2025, 3, 28, 12, tzinfo=UTC))


def test_bad_json_and_an_empty_list_are_refused(read):
    assert "jobs.json:2: not valid JSON" in refusal(read, b'{"jobs":\n [}')
    assert "holds no job" in refusal(read, {"jobs": []})


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
    | st.sampled_from(["cron", "every", "at", "command", "script", "systemEvent", "0001-01-01"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(
        st.sampled_from(["kind", "expr", "everyMs", "anchorMs", "at", "argv", "text", "cwd"]), inner
    ),
    max_leaves=6,
)  # fmt: skip


@settings(max_examples=50)
@given(st.sampled_from(["schedule", "payload", "name", "delivery"]), _VALUES)
def test_anything_is_read_or_refused(read, key, value):
    try:
        [job] = read({**JOB, key: value})
    except InputError as error:
        assert "jobs.json" in str(error)  # noqa: PT017
    else:
        if any(job.schedule.times_to_come(datetime.now(UTC), UTC)):
            assert added(job)["delivery"] == {"mode": "none"}
