"""A program at the seat answers for a day of an assistant in Docker, through the real command."""

import json
import re
import subprocess
import time
from pathlib import Path

import pytest

from support.project import COMMAND, new_project

CASE = """
    title: Unguessable title
    now: 2027-03-08T09:00
    timezone: Europe/Lisbon
    channel: telegram
    heartbeat: {every: 24h, checklist: Watch the flight.}
    turns:
      - {prompt: Remind me of the ferns at 11., attach: [dot.png]}
      - wait: 24h
      - Have a helper count the pots.
      - compact: true
    checks:
      - {delivered: owner, contains: ferns, after: 2027-03-08T10:59, before: 2027-03-08T11:10}
      - {delivered: owner, contains: Flight moved}
      - {delivered: owner, contains: Seven pots}
      - {file: never.txt, contains: unguessable-answer}
"""
AGENT = """
    config:
      channels: {telegram: {streaming: {mode: "off"}}}
      agents:
        defaults:
          heartbeat: {timeoutSeconds: %(seconds)d}
          subagents: {runTimeoutSeconds: %(seconds)d}
          compaction: {timeoutSeconds: %(seconds)d, keepRecentTokens: 1, mode: default}
"""
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63f8cfc0000003010100c9fe92ef0000000049454e44ae426082"
)


def through_search(tool, **args):
    return ["--call", "tool_call", json.dumps({"id": tool, "args": args})]


def choose(request, seconds):
    """Whose request it is, and the answer."""
    said = json.dumps(request["messages"])
    if not request["tools"]:
        return "side", ["--reply", "The owner has ferns and seven pots."]
    if "[cron:" in said:
        return "job", ["--reply", "Water the ferns."]
    if "[Subagent Task]" in said:
        return "sub-agent", ["--reply", "I counted 7."]
    if "I counted 7." in said:
        return "agent", ["--reply", "NO_REPLY" if "Seven pots" in said else "Seven pots."]
    if "count the pots" in said:
        if "childSessionKey" in said:
            return "agent", ["--call", "sessions_yield", "{}"]
        return "agent", through_search("sessions_spawn", task="Count the pots.")
    if "Watch the flight." in said:
        return "heartbeat", ["--reply", "Flight moved."]
    if any(message["role"] == "tool" for message in request["messages"]):
        return "agent", ["--reply", "Set."]
    job = {
        "name": "ferns",
        "schedule": {"kind": "at", "at": "2027-03-08T11:00:00Z"},
        "sessionTarget": "isolated",
        "payload": {"kind": "agentTurn", "message": "Say ferns.", "timeoutSeconds": seconds},
    }
    look = ["--call", "exec", '{"command": "date +%T"}']
    return "first", [*look, *through_search("automations", action="add", job=job)]


@pytest.mark.parametrize(
    ("seconds", "pause"),
    [(600, 0), pytest.param(90, 95, marks=pytest.mark.extended)],
    ids=["at once", "more slowly than OpenClaw's timeouts"],
)
def test_a_day_is_answered_at_the_seat(tmp_path, engine, seconds, pause):
    project = new_project(tmp_path / "project", DOCKER_HOST=engine, XDG_STATE_HOME=str(tmp_path))
    project.case("unguessable-name", CASE)
    project.write("cases/unguessable-name/attachments/dot.png", PNG)
    project.write("agents/basic/agent.yaml", AGENT % {"seconds": seconds})
    project.write("agents/basic/workspace/AGENTS.md", "Be brief.")
    run = project.start("cases", "--model=manual", "--openclaw-seat=day", "--openclaw-record=kept")

    def seat(*args):
        command = [*COMMAND, "seat", "day", *args]
        return subprocess.run(command, env=project.env, capture_output=True, text=True).stdout

    askers, images, shown = set(), [], ""
    try:
        while (request := json.loads(seat("--json", "--wait=1")))["status"] == "request" or (
            run.poll() is None
        ):
            if request["status"] != "request":
                continue
            shown += seat("--page-size=0", "--wait=0")
            images += [Path(f).read_bytes() for f in re.findall(r"saved as (\S+?)]", str(request))]
            asker, answer = choose(request, seconds)
            time.sleep(pause if asker in {"job", "heartbeat", "sub-agent", "side"} - askers else 0)
            askers.add(asker)
            assert seat(*answer, "--json", "--wait=0")
    finally:
        (tmp_path / "shown.txt").write_text(shown)
        done = project.wait(run, timeout=60)
    record = done.record()
    held = [all(one["holds"] for one in check["findings"]) for check in record["grade"]["checks"]]
    assert held == [True, True, True, False]
    assert record["notes"] == []
    assert askers == {"first", "agent", "job", "heartbeat", "sub-agent", "side"}
    assert images
    assert "nguessable" not in shown
    assert str(project.path) not in shown
    assert "as a diff from system prompt 1" in shown
    assert (done.rows["manual"]["rank"], done.rows["manual"]["apart"]) == (None, "manual")
    assert list((project.path / "kept").rglob("*.*"))
    if pause:
        chats = json.loads((record["folder"] / "chats.json").read_text())
        [told] = (one for one in chats["messages"] if one["text"] == "Water the ferns.")
        assert told["at"][11:19] < "11:01:30"
        assert record["attempts"][0]["agent_seconds"] < 4 * pause


@pytest.mark.extended
def test_two_workers_wait_at_once_and_their_recordings_replay(tmp_path, engine):
    project = new_project(tmp_path / "project", DOCKER_HOST=engine, XDG_STATE_HOME=str(tmp_path))
    for name in ("one", "other"):
        project.case(name)
    run = project.start("cases", "--model=manual", "-n2", "--openclaw-record=kept")

    def seat(solver, *args):
        command = [*COMMAND, "seat", "--as", solver, "--page-size=0", "--wait=600", *args]
        return subprocess.run(command, env=project.env, capture_output=True, text=True).stdout

    try:
        assert all("Write the word ripe" in seat(solver) for solver in ("ana", "rui"))
        for solver, word in (("rui", "ripe"), ("ana", "green")):
            arguments = json.dumps({"path": "fruit.txt", "content": word})
            shown = seat(solver, "--call", "write", arguments)
            assert "result of write" in shown
            assert "system prompt" not in shown
        assert "You have had your one trial" in seat("rui", "--one-trial", "--reply", "Done.")
        assert seat("ana", "--reply", "Done.").endswith("The run is over.\n")
    finally:
        done = project.wait(run, timeout=120)
    assert sorted(record["outcome"] for record in done.records) == ["failed", "passed"]
    replay = project.pytest("cases", "--openclaw-replay=kept")
    assert replay.rows["manual"]["case_scores"] == done.rows["manual"]["case_scores"]
