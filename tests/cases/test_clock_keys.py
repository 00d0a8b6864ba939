"""`now`, `wait`, `jobs` and `heartbeat`, as far as they go without OpenClaw."""

import json
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.cases.schedule import as_written, read_duration
from pytest_openclaw.run.identity import task_fingerprint
from support.collecting import loaded, refusal

CHECKS = "checks: [{reply: true, contains: x}]\n"
LISBON = "now: 2027-03-27T09:00\ntimezone: Europe/Lisbon\n"
JOB = "{name: a, schedule: 0 7 * * *, message: Hi}"


def case(keys, *steps):
    return f"{keys}{CHECKS}turns:\n  - Hi\n" + "".join(f"  - {step}\n" for step in steps)


@pytest.mark.parametrize(
    ("content", "line", "said"),
    [
        (case("now: tomorrow\n"), 1, "is not a date and time"),
        (case("now: 1999-01-01T09:00\n"), 1, "from 2001 to 2099"),
        (case("timezone: Europe/Lisbon\nnow: 2027-03-28T01:30\n"), 2, "summer time skips it"),
        (case("timezone: Europe/Lisbn\n"), 1, "Did you mean 'Europe/Lisbon'"),
        (case("timezone: '+02:00'\n"), 1, "give the name of a time zone"),
        (case("", "wait: 3"), 4, "neither a time above zero"),
        (case("", "wait: 0s"), 4, "neither a time above zero"),
        (case("", "wait: -3h"), 4, "neither a time above zero"),
        (case("", "wait: 2 months"), 4, "neither a time above zero"),
        (case("", "wait: 2027-03-28T09:00"), 4, "needs `now`"),
        (case(LISBON, "wait: 2027-03-28T01:30"), 6, "summer time skips it"),
        (case(LISBON, "wait: 1d", "wait: 2027-03-28T09:30"), 7, "already 2027-03-28T10:00"),
        (case(LISBON, "wait: 300d", "wait: 67d"), 7, "366 days in all"),
        (case(LISBON, "wait: 99999999w"), 6, "366 days in all"),
        (case("heartbeat: {every: 5s}\n"), 1, "not a minute or more"),
        (case("heartbeat: [{every: 1h}, {every: 2h}]\n"), 1, "an agent has one heartbeat"),
        (case(f"jobs:\n  - {JOB}\n  - {JOB}\n"), 2, 'two jobs are called "a"'),
        (case("jobs:\n  - {name: a, schedule: 1h}\n"), 2, "either a message or a command"),
        (case("jobs:\n  - {name: a, schedule: 0 25 * * *, message: Hi}\n"), 2, "hour: 25"),
        (case("jobs:\n  - {name: a, schedule: 1h, mesage: Hi}\n"), 2, "Did you mean 'message'"),
        (case("jobs: none.json\n"), 1, "none.json"),
        (case("services: {mail: {address: a@example.org}}\n"), 1, "now is missing"),
    ],
)
def test_a_mistake_is_named_with_its_line(project, content, line, said):
    message = refusal(loaded, project, content)
    assert f"case.yaml:{line}: " in message
    assert said in message


@given(st.integers(1, 366 * 86_400))
def test_a_duration_means_the_same_however_it_is_split(seconds):
    days, hours, minutes = seconds // 86_400, seconds // 3600 % 24, seconds // 60 % 60
    spellings = [
        f"{days}d{hours}h{minutes}m{seconds % 60}s",
        f"{days * 24 + hours} hours {seconds % 3600} seconds",
        as_written(timedelta(seconds=seconds)),
    ]
    assert {read_duration(one) for one in spellings} == {timedelta(seconds=seconds)}


def test_each_key_is_part_of_what_the_agent_meets(project):
    project.write("cases/core/fruit/jobs.json", json.dumps({"schedule": "@daily", "message": "A"}))
    keys = ["", "now: 2027-03-27T09:00\n", LISBON, f"jobs: {JOB}\n", "jobs: jobs.json\n"]
    keys += ["heartbeat: {}\n", "heartbeat: {checklist: Look.}\n"]
    contents = [*map(case, keys), case("", "wait: 1h"), case("", "wait: 2h")]
    assert len({task_fingerprint(loaded(project, one)) for one in contents}) == len(contents)


def test_a_local_sandbox_skips_a_clock_but_not_a_time_zone(project):
    project.case("now", case(LISBON))
    project.case("waits", case("", "wait: 1h"))
    project.case("zone", case("timezone: Europe/Lisbon\n"))
    project.write("agents/basic/agent.yaml", f"heartbeat: {{}}\njobs: {JOB}")
    said = project.pytest("--model=noop", "--openclaw-dry", "--openclaw-sandbox=local").output
    assert "2 trials to skip: it needs Docker to set its clock; the local sandbox cannot" in said
    assert "run     cases/zone" in said


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("jobs: {name: a, schedule: 1h, message: Hi, to: rui}\n", "no chats without a channel"),
        ("heartbeat: {agent: work}\n", "there is no agent work"),
    ],
)
def test_a_job_for_nobody_stops_the_run(project, keys, said):
    project.case("a", case(keys))
    run = project.pytest("--model=noop", "--openclaw-dry", "--openclaw-sandbox=local")
    assert run.code
    assert said in run.output


def test_a_dry_run_counts_what_falls_due(keyed_project, provider, engine):
    keyed_project.env["DOCKER_HOST"] = engine
    keyed_project.case("busy", case(f"{LISBON}heartbeat: {{every: 1m}}\n", "wait: 1w"))
    keyed_project.case("calm", case(f"{LISBON}jobs: {JOB}\n", "wait: 1w"))
    daily = "config: {agents: {defaults: {heartbeat: {every: 24h}}}}"
    keyed_project.write("agents/basic/agent.yaml", daily)
    provider.add("acme/model", None)
    said = keyed_project.pytest("--model=acme/model", "--openclaw-dry", *provider.options).output
    assert "busy: its waits hold about 10,080 runs of jobs and heartbeats. A trial is stop" in said
    assert "calm: its waits hold about 14 runs of jobs and heartbeats.\n" in said
