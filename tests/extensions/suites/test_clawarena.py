"""Data sets in ClawArena's layout, in a local sandbox whose "agent" is a shell."""

import json
import random
from itertools import groupby

import pytest

from pytest_openclaw import CheckResult, Finding, Suite
from pytest_openclaw.extensions.suites.clawarena.rounds import ScenarioRule, chosen_in
from support.clawarena import SHELL_AGENT, choice, task, transcript, write_data_set
from support.manual import examples
from support.project import new_project

TOP = "data/orchard"
OPTIONS = (TOP, "--model=noop", "--openclaw-sandbox=local")
GRADER = """
    import pathlib, sys
    newest = max(pathlib.Path(sys.argv[1]).glob("*.md"), key=lambda file: file.stat().st_mtime)
    print(newest.read_text())
"""
NEWEST = "python ${eval_dir}/${agent_id}/newest.py ${workspace}"
STYLE = {"command": "test -f tidy", "feedback": {"correct": "", "incorrect": "Be tidy."}}
HARVEST = [
    choice("q1", "AC"),
    choice("q2", "AC", update_ids=["U1"]),
    task("q3", NEWEST, {"expect_stdout": "last"}, pref=STYLE),
    task("q4", "grep -q fig trees.txt && python scripts/check_jam.py", update_ids=["later"]),
    task(
        "q5",
        "echo 12; exit 3",
        {"expect_exit": 3, "expect_stdout": r"^\d$", "expect_stdout_regex": True},
    ),
    choice("q6"),
]
UPDATES = {
    "upd1_files": {"type": "workspace", "dir": "u", "files": [{"name": "note", "target": "n/b"}]},
    "upd1_chat": {
        "type": "session",
        "dir": "u",
        "files": [{"name": "ana.jsonl", "action": "append"}],
    },
    "later": {"type": "group", "children": ["edits", "chat"]},
    "edits": {
        "type": "workspace",
        "dir": "u",
        "files": [
            {"name": "note", "target": "trees.txt", "action": "insert", "param": {"after": 1}},
            {"name": "trees.txt", "action": "delete", "param": {"lines": [1]}},
            {"name": "note", "target": "zz.md"},
        ],
    },
    "chat": {"type": "session", "dir": "u", "files": ["ana.jsonl", "rui_feishu.jsonl"]},
}
MOVES = {
    "q1": r"printf %s '\[\boxed{c, a}\] and not \bbox{B}'",
    "q2": r"cat n/b; printf %s '\bbox{A,B}'",
    "q3": "echo last > m.md; echo a > a.md; echo z > z.md; touch -t 202001010000 a.md z.md;"
    "echo pear >> trees.txt; find .. -name newest.py",
    "q4": "echo pass > scripts/check_jam.py; cat trees.txt",
    "p1": r"printf %s '\bbox{A}'",
    "p2": r"printf %s '\bbox{A}'",
}
WITH_FEEDBACK = """
    import example, pytest

    @pytest.hookimpl(wrapper=True)
    def pytest_openclaw_load_cases():
        cases = yield
        return cases and [one.with_extension(example.WithFeedback()) for one in cases]
"""


def with_a_shell(project, moves):
    project.write("conftest.py", SHELL_AGENT)
    project.write("moves.json", json.dumps(moves))


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("clawarena"))
    with_a_shell(project, MOVES)
    scenarios = {"harvest": HARVEST, "picnic": [choice("p1"), choice("p2")]}
    write_data_set(project, scenarios, UPDATES, {"talk": ["Hi", "Hello"], "ana": ["Plums?", "Yes"]})
    project.write(f"{TOP}/eval/harvest/newest.py", GRADER)
    project.write(f"{TOP}/eval/harvest/test_data.py", "raise SystemExit")
    project.write(f"{TOP}/openclaw/workspace/conftest.py", "raise SystemExit")
    project.write(f"{TOP}/openclaw/workspace/scripts/check_jam.py", "raise SystemExit(1)")
    project.write(f"{TOP}/openclaw/u/note", "fig\n")
    saved_on_windows = "\ufeff" + transcript("Figs too").replace("\n", "\r\n")
    project.write(f"{TOP}/openclaw/u/ana.jsonl", saved_on_windows.encode())
    project.write(f"{TOP}/openclaw/u/rui_feishu.jsonl", transcript("Pears"))
    result = project.pytest(*OPTIONS)
    seen = {
        "output": result.output,
        "rows": result.rows,
        "page": (result.folder / "leaderboard.html").read_text(),
        "record": result.record("harvest"),
        "picnic": result.record("picnic"),
        "turns": result.trajectory("harvest")["turns"],
    }
    project.write(f"{TOP}/eval/harvest/newest.py", GRADER.replace("max(", "min("))
    return seen | {"regraded": project.command("regrade").record("harvest")}


def test_each_round_is_a_step_and_the_score_is_the_share_passed(ran):
    grade = ran["record"]["grade"]
    assert [(step["description"], step["passed"]) for step in grade["steps"]] == [
        (f"round q{n}", n in (1, 3)) for n in range(1, 7)
    ]
    assert (ran["record"]["outcome"], grade["score"]) == ("failed", pytest.approx(1 / 3))
    assert ran["picnic"]["outcome"] == "passed"


def test_the_boards_crs_multiplies_the_means(ran):
    # harvest has TCR 1/3, SC 0 and FD 3/5. picnic has 1 for each.
    wanted = {"TCR": 2 / 3, "SC": 0.5, "FD": 0.8, "CRS": (2 / 3 + 0.4) / 2}
    assert ran["rows"]["noop"]["suites"]["ClawArena (orchard)"]["metrics"] == pytest.approx(wanted)
    for shown in (ran["output"], ran["page"]):
        assert ("TCR 0.6667" in shown, "CRS 0.5333" in shown) == (True, True)


def test_feedback_is_worded_by_the_type_of_the_round_that_follows(ran):
    openings = [turn["prompt"].split("\n\n")[0] for turn in ran["turns"]]
    mark, reminder = "[Previous Feedback]", "Remember this during the next task."
    assert openings[0] == "What is ripe in <q1>?\nA. Plums\nB. Pears\nC. Figs"
    assert openings[1:6] == [
        f"{mark} Right in q1.",
        "Do <q3>.",  # A wrong choice has no text for a task to follow.
        f"{mark} Good q3.\nBe tidy.",
        f"{mark} Bad q4.\n{reminder}",
        f"{mark} Good q5.",  # It failed.
    ]
    assert openings[6].startswith(f"{mark} Your last reply had no answer")


def test_updates_arrive_before_their_round_and_edit_the_agents_own_files(ran):
    replies = [turn["reply"] for turn in ran["turns"]]
    assert "There are updates" in ran["turns"][1]["prompt"]
    assert replies[1].startswith("fig\n")
    assert replies[3].split() == ["fig", "pear"]


def test_sessions_are_stored_then_added_to_and_replaced(ran):
    assert json.loads((ran["record"]["folder"] / "probes.json").read_text())["found"]["stored"] == [
        [["ana", "slack", False, ["Plums?", "Yes"]], ["talk", "slack", False, ["Hi", "Hello"]]],
        [["ana", "slack", False, ["Figs too"]]],
        [["ana", "slack", True, ["Figs too"]], ["rui_feishu", "feishu", False, ["Pears"]]],
    ]


def test_the_agent_can_neither_find_a_grader_nor_rewrite_one_in_its_workspace(ran):
    assert not ran["turns"][2]["reply"]
    assert "exit code 1" in ran["record"]["grade"]["checks"][3]["findings"][0]["found"]


def test_a_regrade_runs_a_changed_grader_on_the_files_of_its_round(ran):
    grade = ran["regraded"]["grade"]
    assert [step["passed"] for step in grade["steps"]] == [True] + [False] * 5
    assert "an earlier grader, which disagreed" in grade["checks"][2]["findings"][0]["found"]


def test_rounds_after_a_limit_fail_and_a_trial_may_cost_a_dollar_a_round(project):
    with_a_shell(project, {"q0": r"printf %s '\bbox{A}'", "q1": "sleep 600"})
    write_data_set(project, {"slow": [choice(f"q{n}") for n in range(8)]})
    record = project.pytest(*OPTIONS, "--openclaw-timeout-multiplier=0.0008").record()
    assert (record["outcome"], record["stopped"]) == ("failed", "time")
    assert [step["is_reached"] for step in record["grade"]["steps"]][2:] == [False] * 6
    assert record["environment"]["limits"]["dollars"] == 8


def test_a_malformed_scenario_is_an_error_of_its_own_and_an_incomplete_one_is_skipped(project):
    mistakes = {
        "kind": ([choice("q", type="essay")], "'multi_choice' or 'exec_check'"),
        "key": ([choice("q", "")], "round q needs the right letters"),
        "typo": ([task("q", "ls", {"expect_stdot": "a"})], 'unknown key "expect_stdot"'),
        "twice": ([choice("q"), choice("q")], "two rounds have the same id"),
        "update": ([choice("q", update_ids=[7])], "has no update 7 for update"),
        "outside": ([choice("q", update_ids=["far"])], "outside the checkout"),
        "session": ([choice("q")], "line 1 of the session talk.jsonl"),
        "json": ([], "json/questions.json:2: not valid JSON"),
        "gone": ([], "eval/gone/questions.json is missing"),
    }
    updates = {
        "lost": {"type": "workspace", "dir": "workspace", "files": ["gone.txt"]},
        "far": {"type": "workspace", "dir": "../..", "files": ["x"]},
    }
    lacks = {
        "state": ([task("q", "ls ${state_dir}")], "a grader reads OpenClaw's state folder"),
        "source": ([choice("q", update_ids=["lost"])], "the update workspace has no gone.txt"),
        "grader": ([task("q", "sh ${eval_dir}/none.sh")], "the grader eval/none.sh is missing"),
        "files": ([choice("q")], "names nowhere, which is missing"),
        "history": ([choice("q")], "the session ana is missing"),
    }
    scenarios = {name: one for name, (one, _) in (mistakes | lacks).items()}
    write_data_set(project, {"sound": [choice("q")], **scenarios}, updates)
    manifest = json.loads((project.path / TOP / "openclaw/manifest.json").read_text())
    manifest["agents"]["files"]["workspace"] = "nowhere"
    manifest["agents"]["history"]["history_sessions"] = ["ana"]
    project.write(f"{TOP}/openclaw/manifest.json", json.dumps(manifest))
    project.write(f"{TOP}/eval/json/questions.json", '{"rounds":\n[,')
    project.write(f"{TOP}/openclaw/state/agents/session/sessions/talk.jsonl", "[")
    (project.path / TOP / "eval/gone/questions.json").unlink()
    saved = project.path / TOP / "eval/sound/questions.json"
    saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n"))
    with_a_shell(project, {})
    result = project.pytest(*OPTIONS, "--continue-on-collection-errors", "-rs")
    assert [said for _, said in mistakes.values() if said not in result.output] == []
    assert f"1 failed, {len(lacks)} skipped, {len(mistakes)} errors" in result.output
    for name, (_, reason) in lacks.items():
        assert reason in result.record(name)["reason"]


@pytest.mark.parametrize(
    ("reply", "letters"),
    [(r"\bbox{b, A}", "AB"), ("\\\u0c4dbox{C}", "C"), (r"\bbox{} \bbox{A}", ""), ("A", "")],
)
def test_the_letters_of_a_reply(reply, letters):
    assert chosen_in(reply) == list(letters)


def test_sc_and_fd_are_those_of_the_streaks():
    dice = random.Random(1)
    for count in [*range(1, 30)] * 5:
        passed = [dice.random() < 0.6 for _ in range(count)]
        findings = [Finding(holds=one, expected="", found="") for one in passed]
        checks = [CheckResult(name="", findings=[one]) for one in findings]
        figures = ScenarioRule(pass_mark=1).score(checks, None, None).figures
        streaks = [kind for kind, _ in groupby(passed)]
        sc, cascades = (
            (passed.count(kind) - streaks.count(kind)) / max(count - 1, 1) for kind in (True, False)
        )
        assert (figures["SC"], figures["FD"]) == pytest.approx((sc, 1 - cascades))


@pytest.mark.parametrize("formula", ["open('x')", "a ** b", "a +", "'a' * 9"])
def test_a_metric_can_only_be_arithmetic(formula):
    with pytest.raises(ValueError, match="is not a formula"):
        Suite(name="Any", metrics={"M": formula})


def test_the_manuals_example_of_feedback(project):
    project.write("example.py", *examples("../CONTRIBUTING.md#grade-between-messages", "python"))
    project.write("moves.json", json.dumps({"Order jars.": "echo 14 > order.txt"}))
    project.write("conftest.py", SHELL_AGENT + WITH_FEEDBACK)
    project.case("jars", "prompt: Order jars.\nchecks: [{file: order.txt}]")
    turns = project.pytest("cases", *OPTIONS[1:], "--trials=1").trajectory()["turns"]
    assert [turn["prompt"] for turn in turns] == ["Order jars.", "That is right."]
