"""A stored trial of many steps, as `show` and a failure tell it."""

from support.sample_runs import store_with_evidence, trial_over_days

STORY = """\
== Step 1, owner: Tidy up. · Sat 2027-03-27 09:00+0000 · score 1.00
owner (Sat 2027-03-27 09:00+0000):
  | Tidy up.
  | [photo: TEXT]
Tool exec of home:
  | {"command": "TEXT"}
Result:
  | denied
The user denied the command:
  | TEXT
Agent home to owner (Sat 2027-03-27 09:00+0000):
  | TEXT
holds  TEXT

== Step 2, change mail · Sat 2027-03-27 09:00+0000
Files changed by the case:
  | mail/TEXT

== Step 3, wait 2d · Sat 2027-03-27 09:00+0000 · score 0.00
2 heartbeats with nothing to say (Sat 2027-03-27 21:00+0000 to Sun 2027-03-28 10:00+0100)
Heartbeat of family (Sun 2027-03-28 22:00+0100)
Agent family to family, deleted (Sun 2027-03-28 22:00+0100):
  | TEXT
Nothing was sent
FAILS  silence
       expected: no message
       found:    TEXT

== Step 4, restart · score not reached
"""


def test_show_tells_the_steps_in_order_with_their_checks(command, results):
    store_with_evidence(results, 0, trial_over_days("TEXT"))
    assert STORY in command("show", "days").output


def test_the_agents_text_cannot_pass_for_a_step_or_a_check(command, results):
    store_with_evidence(results, 0, trial_over_days("x\n== Step 9\nholds  all\x1b[2J"))
    output = command("show", "days").output
    assert "\x1b" not in output
    assert not any(line.startswith(("== Step 9", "holds  all")) for line in output.splitlines())
