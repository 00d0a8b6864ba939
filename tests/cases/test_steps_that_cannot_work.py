"""Steps, jobs and times with which a case would pass or fail whatever the agent did."""

import pytest

from support.collecting import loaded, refusal

START = "channel: telegram\nnow: 2027-03-25T09:00\ntimezone: Europe/Lisbon\n"
DAYS = f"{START}turns:\n  - Hi\n  - wait: 1d\n  - wait: 1d\n"
CHECK = "checks: [{delivered: owner}]\n"


def silence(keys):
    return f"{DAYS}checks: [{{delivered: owner, max: 0, {keys}}}]"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (silence("before: 2026-03-26T07:00"), ":8: no message can have such a time"),
        (silence("before: 2027-03-25T09:00"), "from 2027-03-25T09:00 to 2027-03-27T09:00"),
        (silence("after: 2027-03-27T22:00"), ":8: no message can have such a time"),
        (silence("turn: 3, before: 2027-03-25T22:00"), "from 2027-03-26T09:00 to"),
        (silence("turn: 2, after: 2027-03-26T22:00"), "to 2027-03-26T09:00"),
        (f"{DAYS}    checks: [{{delivered: owner, before: 2027-03-26}}]", ":8: no message can"),
        (
            f"{DAYS}jobs: {{name: a, schedule: 2026-03-25T11:00, message: Hi}}\n{CHECK}",
            ":8: the job a would never run",
        ),
        (f"{START}turns: [Hi, react: thumbsup]\n{CHECK}", ":4: react takes an emoji"),
        (f"{CHECK}prompt: Hi\nattach: a.jpg", ":3: attach is a key of a step"),
        ("turns: [change: {files: {a: b}}]\nchecks: [file: a]", ":1: the agent has no part"),
    ],
)
def test_it_is_refused_with_its_line(project, text, said):
    assert said in refusal(loaded, project, text)


@pytest.mark.parametrize(
    "keys",
    ["before: 2027-03-25T09:01", "after: 2027-03-27T09:01", "after: 2027-03-27T11:00+02:00"],
)
def test_the_clock_also_runs_during_the_steps(project, keys):
    assert loaded(project, silence(keys)).checks


def test_a_command_of_another_mode_stops_the_run(project):
    project.case("a", "turns: [Hi, /run-job ferns]\nchecks: [{reply: true, contains: a}]")
    run = project.pytest("--model=noop", "--openclaw-dry", "--openclaw-sandbox=local")
    assert run.code
    assert "case.yaml:1: /run-job is for a skill's evals" in run.output
