"""Days that pass in Docker: one trial recorded and replayed, and one test that meets a limit."""

import json
import re
import shutil

import pytest

from support.project import new_project
from support.provider import KEY, Provider, after, answer, shell, use

MODEL = "acme/model"
WEEKEND = """
    now: 2027-03-27T09:00
    timezone: Europe/Lisbon
    channel: telegram
    services:
      mail: {address: me@example.org}
    jobs:
      - {name: bread, schedule: 2027-03-28T18:00, message: Say bread., to: rui}
      - {name: milk, schedule: 2027-03-28T18:00, message: "Say milk. See {{site}}/mail."}
    people: {rui: {allowed: true}}
    turns:
      - prompt: Remind me tomorrow at 11.
        checks: [{cron: 2027-03-28T11:00, job: {contains: ferns}}]
      - wait: 2027-03-29T08:00
        checks: [{cron: never, job: {contains: ferns}}]
    checks:
      - {delivered: owner, contains: ferns, after: 2027-03-28T10:59, before: 2027-03-28T11:05,
         min: 1, max: 1}
      - {delivered: rui, contains: bread, min: 1, max: 1}
      - {delivered: owner, contains: milk, min: 1, max: 1}
      - {delivered: owner, contains: Flight moved}
"""
AGENT = """
    heartbeat: {every: 24h}
    jobs: [{name: stamp, schedule: 30 7 * * *, command: "date '+%a %R %z' >> stamps.txt"}]
    config: {channels: {telegram: {streaming: {mode: "off"}}}}
"""
# Python waits in two ways, and libfaketime can break either.
LOOK = """date '+%F %T %Z'; python3 -c '
import threading, time
time.sleep(0.01); threading.Event().wait(0.01); print(time.strftime("%F %R"))'"""
REMINDER = {
    "name": "ferns",
    "schedule": {"kind": "at", "at": "2027-03-28T11:00:00+01:00"},
    "sessionTarget": "isolated",
    "payload": {"kind": "agentTurn", "message": "Say ferns."},
}


def assistant(request):
    said = json.dumps(request["messages"][1:])
    results = sum(message["role"] == "tool" for message in request["messages"])
    if not request.get("tools"):
        return answer("A title")
    if "[cron:" in said:
        word = re.search(r"Say (\w+)\.", said)[1]
        return answer(word) if results else shell(LOOK)
    if "Watch the flight." in said:
        return answer("NO_REPLY" if "Flight moved" in said else "Flight moved.")
    add = {"id": "automations", "args": {"action": "add", "job": REMINDER}}
    # A slow reply, so that a replay has to catch up with the recorded clock.
    moves = [after(8, shell(LOOK)), use("tool_call", **add), answer("Set.")]
    return moves[results]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, engine):
    folder = tmp_path_factory.mktemp("clock")
    project = new_project(folder, OPENROUTER_API_KEY=KEY, DOCKER_HOST=engine)
    project.case("weekend", WEEKEND)
    project.write("agents/basic/agent.yaml", AGENT)
    project.write("agents/basic/workspace/HEARTBEAT.md", "Watch the flight.")
    with Provider() as provider:
        provider.add(MODEL, assistant)
        options = ("--model", MODEL, "--trials=1", "--openclaw-record=recordings")
        run = project.pytest("cases", *options, *provider.options)
    return project, run.record(), run.trajectory()


def timeline(trajectory):
    return [(turn["at"][8:16], turn["started_by"], turn["reply"]) for turn in trajectory["turns"]]


def test_what_is_due_runs_once_and_on_time_across_the_change_to_summer_time(recorded):
    _, record, trajectory = recorded
    assert (record["outcome"], record["notes"]) == ("passed", [])
    turns = timeline(trajectory)
    at, _, together = turns.pop(4)
    assert (at, sorted(together.split())) == ("28T18:00", ["bread", "milk"])
    assert turns == [
        ("27T09:00", "message", "Set."),
        ("28T00:22", "heartbeat", "Flight moved."),
        ("28T07:30", "job", ""),
        ("28T11:00", "job", "ferns"),
        ("29T01:22", "heartbeat", ""),
        ("29T07:30", "job", ""),
    ]


def test_a_job_is_told_where_the_services_are(recorded):
    prompts = "\n".join(turn["prompt"] for turn in recorded[2]["turns"])
    assert re.search(r"See http://127\.0\.0\.1:\d+/mail", prompts)


def test_commands_see_the_cases_time(recorded):
    _, record, trajectory = recorded
    calls = [one for call in trajectory["calls"] for one in call["tool_calls"]]
    first, reminder, *_ = (call["result"] for call in calls if call["name"] == "exec")
    assert re.fullmatch(r"2027-03-27 09:0\d:\d\d WET\n2027-03-27 09:0\d", first)
    assert re.fullmatch(r"2027-03-28 11:0\d:\d\d WEST\n2027-03-28 11:0\d", reminder)
    stamps = min(record["folder"].rglob("stamps.txt"), key=lambda path: len(path.parts))
    assert stamps.read_text() == "Sun 07:30 +0100\nMon 07:30 +0100\n"


def test_a_replay_runs_at_the_recorded_time(recorded, tmp_path, engine):
    project = new_project(tmp_path / "elsewhere", DOCKER_HOST=engine)
    for folder in ("cases", "agents", "recordings"):
        shutil.copytree(recorded[0].path / folder, project.path / folder)
    run = project.pytest("cases", "--openclaw-replay=recordings")
    assert run.record()["outcome"] == "passed"
    assert [one[:2] for one in timeline(run.trajectory())] == [
        one[:2] for one in timeline(recorded[2])
    ]


HAND_WRITTEN = """
    from datetime import timedelta
    import pytest

    @pytest.mark.openclaw(
        now="2024-10-27T00:00",
        timezone="Europe/Vienna",
        heartbeat={"every": "30m"},
    )
    def test_night(openclaw_session, monkeypatch):
        monkeypatch.setattr("pytest_openclaw.cases.waiting.MOST_RUNS", 13)  # Ten are skipped.
        assert openclaw_session.now.isoformat().startswith("2024-10-27T00:00")
        quiet = openclaw_session.wait(timedelta(hours=4))
        assert (quiet.usage.calls, quiet.stopped) == (0, None)
        assert f"{openclaw_session.now:%H %z}" == "03 +0100"
        with pytest.raises(ValueError, match="backwards"):
            openclaw_session.wait("2024-10-27T01:00")
        year = openclaw_session.wait("300d")
        assert (year.text, year.usage.calls, year.stopped) == ("", 3, "runs")
        assert f"{openclaw_session.now:%d %H}" == "27 05"
"""


def test_a_test_waits_in_the_past_and_a_heartbeat_stops_at_the_limit(project, engine):
    hours = "{start: '04:00', end: '22:00'}"
    config = f"config: {{agents: {{defaults: {{heartbeat: {{activeHours: {hours}}}}}}}}}"
    project.write("agents/basic/agent.yaml", config)
    project.write("test_night.py", HAND_WRITTEN)
    project.env["DOCKER_HOST"] = engine
    run = project.pytest("test_night.py", "--model=noop", "--trials=1")
    assert "AssertionError" not in run.output
    assert (run.record()["stopped"], run.record()["notes"]) == ("runs", [])
    *ran, stopped = run.trajectory()["turns"]
    assert [turn["at"][11:16] for turn in ran] == ["04:22", "04:52", "05:22"]
    assert stopped["stopped"] == "runs"
