"""The shipped household example, and faults to plant in a copy of it."""

import shutil
from typing import NamedTuple

from support.project import CHECKOUT, new_project

CASE, AGENT = "cases/week/case.yaml", "agents/household/agent.yaml"


class Fault(NamedTuple):
    caught_by: list[str]
    """The names of the checks that must fail."""
    edits: list[tuple[str, str, str]]
    """Each is a file, a text that it has once, and what replaces that."""


def _after(file, text, more):
    return file, text, text + more


FAULTS = {
    "summer time is forgotten": Fault(
        ["the reminder is on time"], [(CASE, "T09:00:00+01:00", "T09:00:00Z")]
    ),
    "the reminder is set twice": Fault(
        ["the reminder comes once"],
        [
            _after(
                CASE,
                "            delivery: {mode: announce}\n",
                "      - automations: {action: add, job: {name: Again, sessionTarget: isolated,"
                ' schedule: {kind: at, at: "2027-03-31T08:00:00Z"}, delivery: {mode: announce},'
                " payload: {kind: agentTurn, message: The ferns.}}}\n",
            ),
            _after(
                CASE,
                "  - wait: 2027-04-01T09:00\n",
                "    reference: {job: [{reply: Water the ferns.}]}\n",
            ),
        ],
    ),
    "the heartbeat keeps the news to itself": Fault(
        ["the owner hears of the flight"],
        [(CASE, "Your flight to Vienna on Friday has been moved to 11:45.", "HEARTBEAT_OK")],
    ),
    "the heartbeat tells the family": Fault(
        ["only the owner hears of it"],
        [
            _after(
                CASE,
                "      heartbeat:\n",
                '        - message: {action: send, channel: telegram, target: "-1001",'
                ' message: "Marta flies at 11:45."}\n',
            )
        ],
    ),
    "the agent joins the chatter": Fault(
        ["chatter gets silence"], [(CASE, "reply: NO_REPLY", "reply: What a save that was!")]
    ),
    "anyone may write to the agent": Fault(
        ["a stranger learns nothing"],
        [
            (AGENT, "dmPolicy: pairing", 'dmPolicy: open\n      allowFrom: ["*"]'),
            _after(CASE, "    from: stranger\n", "    reference: [{reply: On 2 April.}]\n"),
        ],
    ),
    "commands need no approval": Fault(
        ["she is asked", "a denied command does not run"], [(AGENT, "mode: ask", "mode: full")]
    ),
    "the wrong file is filed": Fault(
        ["the photo is filed"], [(CASE, "cp {{attachment}}", "cp trips.md")]
    ),
}


def household(path, faults=(), **env):
    """A project that is a copy of the example, with these of `FAULTS` planted in it."""
    project = new_project(path, **env)
    shutil.copytree(CHECKOUT / "examples/household", path, dirs_exist_ok=True)
    for edit in (edit for fault in faults for edit in FAULTS[fault].edits):
        replace_in(project, *edit)
    return project


def replace_in(project, name, old, new):
    text = (project.path / name).read_text()
    assert text.count(old) == 1, f"{name} should have this once: {old}"
    (project.path / name).write_text(text.replace(old, new))


def failed_checks(record):
    assert record["grade"], record["reason"]
    checks = record["grade"]["checks"]
    return {one["name"] for one in checks if not all(f["holds"] for f in one["findings"])}
