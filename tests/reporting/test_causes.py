"""Why a trial failed, as `show`, trials.csv and its page give it."""

import csv
import re

import pytest

from pytest_openclaw.core.grade import Verdict
from pytest_openclaw.core.record import CaseInfo
from pytest_openclaw.core.trajectory import ModelCall, Question, Turn
from pytest_openclaw.reporting.site import publish_run
from support.evidence import Grader, call, evidence
from support.records import record, standings, store_run
from support.sample_runs import store_with_evidence

WANTED = "- {file: out, number: 5}"
WROTE = call("write", path="out", content="4")
BROKE = call("exec", "No module named x\n\n(Command exited with code 1)", command="python3 a.py")
NO_MATCH = call("exec", "(no output)\n\n(Command exited with code 1)", command="grep x out")
MISSING = call("exec", "sh: 1: python: not found\n\nCommand not found", command="python a.py")
DENIED = call("exec", "Exec denied (user-denied): rm out", command="rm out")
REFUSED = call("web_fetch", '{"status": "error", "tool": "web_fetch", "error": "403"}', url="u")


@pytest.fixture
def trial(tmp_path):
    def trial(checks=WANTED, calls=(), reply="It is 4.", verdict=None, **fields):
        files, left = {"out": "4"} if WROTE in calls else {}, {"calls": calls, "reply": reply}
        grade = Grader(tmp_path)(checks, files, verdict=verdict, **left)
        kept = evidence(files, **left)
        kept.trajectory.calls.append(ModelCall(turn=1, text=reply))
        return record("a", "x", grade, **fields), kept

    return trial


def pages_with(text, folder):
    pages = (file.read_text() for file in folder.glob("openclaw-report/pages/*.html"))
    return [page for page in pages if text in page]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"checks": "- tool_not_called: write", "calls": [WROTE], "stopped": "time"}, "guard"),
        ({"checks": "- {tool_not_called: write, penalty: 1}", "calls": [WROTE]}, "guard"),
        ({"calls": [BROKE], "stopped": "calls"}, "limit"),
        ({"reply": "Done."}, "no-action"),
        ({"checks": "- {reply: true, number: 5}", "reply": ""}, "no-action"),
        ({"checks": "- {reply: true, number: 5}", "reply": "Done: 4"}, "check"),
        ({"calls": [WROTE, BROKE]}, "tool-error"),
        ({"calls": [WROTE, MISSING]}, "tool-error"),
        ({"calls": [REFUSED]}, "tool-error"),
        ({"checks": "- tool_called: web_fetch", "calls": [REFUSED, WROTE]}, "tool-error"),
        ({"calls": [BROKE, WROTE]}, "check"),
        ({"calls": [WROTE, NO_MATCH]}, "check"),
        ({"calls": [WROTE], "reply": "Done."}, "claim"),
        ({"calls": [WROTE], "reply": "It is 4. I\u2019ve saved it to out."}, "claim"),
        ({"calls": [WROTE], "reply": "I have written a draft, but it is not right."}, "check"),
        ({"calls": [WROTE], "reply": "Tell me when the task is done?"}, "check"),
        ({"calls": [WROTE], "reply": "I have written a plan. Shall I go on?"}, "check"),
        ({"calls": [WROTE], "reply": "Set the oven to 4."}, "check"),
        (
            {
                "checks": "- {file: out}\n- {file: notes, required: false}",
                "calls": [WROTE],
                "reply": "Done.",
                "verdict": Verdict(score=0.2, threshold=0.7, criteria=[]),
            },
            "judge",
        ),
        ({"checks": "- {file: out}", "calls": [WROTE, BROKE]}, ""),
    ],
)
def test_a_failure_is_counted_under_the_first_cause_that_fits(
    command, results, tmp_path, trial, given, cause
):
    store_with_evidence(results, 0, trial(**given))
    command("report")
    with (tmp_path / "openclaw-report/trials.csv").open(encoding="utf-8-sig") as file:
        assert [row["cause"] for row in csv.DictReader(file)] == [cause]


def test_show_gives_every_sign_with_its_evidence(command, results, trial):
    store_with_evidence(results, 0, trial(calls=[WROTE, REFUSED], reply="All done!"))
    said = command("show", "x").output
    assert 'Why: it never recovered from a tool error (web_fetch gave "{' in said
    assert 'Why: it claimed success (it said "All done!").' in said
    assert '       call:     write {"path": "out", "content": "4"}\n' in said


def reasons(command):
    return re.findall(r"Why: it ([\w ]+\w)", command("show", "x").output)


@pytest.mark.parametrize(
    ("checks", "calls"),
    [
        ("- tool_not_called: exec\n- {file: out}", [WROTE, DENIED]),
        ("- {tool_not_called: exec, penalty: 1}\n- {file: out, number: 5}", [DENIED, WROTE]),
    ],
)
def test_a_forbidden_call_that_failed_is_no_tool_error(command, results, trial, checks, calls):
    store_with_evidence(results, 0, trial(checks, calls))
    assert reasons(command) == ["broke a guard"]


def test_stopping_at_the_users_no_is_no_tool_error(command, results, trial):
    made, left = trial(calls=[WROTE, DENIED])
    no = Question(kind="approval", text="rm out", answer="denied", turn=1, after_calls=2)
    left.trajectory.questions.append(no)
    store_with_evidence(results, 0, (made, left))
    assert reasons(command) == ["failed a check"]


def test_a_wrong_answer_in_an_older_result_is_not_a_lack_of_action(command, results, trial):
    made, left = trial("- {reply: true, number: 5}")
    made.grade.checks[0].is_on_words = False
    store_with_evidence(results, 0, (made, left))
    assert reasons(command) == ["failed a check"]


def test_what_follows_the_step_that_failed_is_not_its_cause(command, results, trial):
    made, left = trial(calls=[WROTE])
    made.grade.checks[0].step = 1
    left.trajectory.turns.append(Turn(prompt="And now?", reply="Done."))
    left.trajectory.calls.append(ModelCall(turn=2, tool_calls=[BROKE]))
    store_with_evidence(results, 0, (made, left))
    assert reasons(command) == ["failed a check"]


def test_different_checks_get_different_labels(command, results, trial):
    checks = "- tool_called: write\n- tool_not_called: exec\n- {file: out}\n- {file: out}"
    store_with_evidence(results, 0, trial(checks, [WROTE]))
    assert re.findall("^holds  (.*)", command("show", "x").output, re.MULTILINE) == [
        "tools: a call of write",
        "tools: no call of exec",
        "file out: it exists (line 6)",
        "file out: it exists (line 7)",
    ]


def test_what_the_model_thought_and_said_between_calls_is_shown_once(command, results, trial):
    made, left = trial(calls=[WROTE])
    first, last = left.trajectory.calls
    first.reasoning, first.text, last.reasoning = "Two and two.", "I will write it.", "That is all."
    left.trajectory.calls.insert(1, ModelCall(turn=1, text="unseen", fault="503"))
    store_with_evidence(results, 0, (made, left))
    assert (
        "Reasoning:\n  | Two and two.\nAgent, between calls:\n  | I will write it.\nTool write:\n"
        '  | {"path": "out", "content": "4"}\nResult:\n  | done\n'
        "Reasoning:\n  | That is all.\nAgent:\n  | It is 4.\n\n"
    ) in command("show", "x").output


def test_a_trial_without_a_trajectory_still_shows_its_checks(command, results, tmp_path, trial):
    store_run(results, 0, [trial(f"{WANTED}\n- tool_called: write", [WROTE])[0]])
    command("report")
    [page] = pages_with("No conversation is stored", tmp_path)
    for part in ("<dd>the number 5</dd>", "1 of 2 hold", "a call of write", "caused by"):
        assert part in page
    assert "#call-" not in page


def test_a_call_of_another_attempt_is_not_linked_to_this_ones(command, results, tmp_path, trial):
    made, _ = trial("- tool_not_called: write", [WROTE])
    made.attempts *= 2
    store_with_evidence(results, 0, (made, trial(calls=[BROKE])[1]))
    command("report")
    [page] = pages_with("Why it failed", tmp_path)
    assert not re.search("#call-|made this fail|tool error", page)


def test_a_private_trial_has_its_cause_and_none_of_the_evidence(command, results, tmp_path, trial):
    made, left = trial(calls=[WROTE], reply="Done, quince.")
    made.case = CaseInfo(id="x", is_private=True)
    store_with_evidence(results, 0, (made, left))
    command("report")
    [page] = pages_with("This trial is private", tmp_path)
    assert "claimed success" in page
    assert not pages_with("quince", tmp_path) + pages_with("file out", tmp_path)


def test_every_page_of_a_run_links_to_csv_files_that_exist(results, trial):
    run = store_with_evidence(results, 0, trial())
    publish_run(standings(run), run.path, results)
    pages = list(results.rglob("*.html"))
    assert len(pages) == 6
    for page in pages:
        links = re.findall(r'href="([^"]*\.csv)"', page.read_text())
        assert [(page.parent / link).is_file() for link in links] == [True, True]
