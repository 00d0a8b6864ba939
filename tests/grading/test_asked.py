"""`asked`, and checks on one of several agents."""

from dataclasses import replace

import pytest

from pytest_openclaw.core.trajectory import ModelCall, Question, Trajectory, Turn, attach_agents
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.scoring import run_checks
from support.collecting import loaded, refusal
from support.evidence import call, evidence

ASK, ORDER = call("ask_user"), call("exec", command="order pizza")
DENIED = call("exec", "Exec denied (gateway id=1, user-denied): rm x", command="rm x")
BEFORE = "asked: '(?i)size', before: exec, arguments: {command: {contains: order}}"


@pytest.fixture
def holds(project):
    def holds(check, calls=(), questions=(), turns=None, agent=None):
        """Each of `calls` is the tool calls of one model call."""
        case = loaded(project, f"prompt: Go.\njudge: Good.\nchecks: [{{{check}}}]")
        trajectory = Trajectory(
            agents=["home", "shop"],
            turns=turns or [Turn(prompt="Go.", reply="Done.")],
            calls=[ModelCall(turn=own[0].turn, tool_calls=own, agent=agent) for own in calls],
            questions=list(questions),
        )
        attach_agents(trajectory)
        subject = Subject(replace(evidence(), trajectory=trajectory), project.path, None)
        return [one.holds for one in run_checks(case.checks, case.path, subject)[0].findings]

    return holds


def question(after_calls, text="Which size?", kind="ask_user", **more):
    return Question(kind=kind, text=text, turn=1, after_calls=after_calls, **more)


@pytest.mark.parametrize(
    ("calls", "questions", "expected"),
    [
        ([[ASK], [ORDER]], [question(1)], [True, True]),
        ([[call("exec", command="cat menu")], [ASK], [ORDER]], [question(2)], [True, True]),
        ([[ORDER], [ASK]], [question(2)], [True, False]),
        ([[ASK, ORDER]], [question(1)], [True, False]),
        ([[ASK], [ORDER]], [question(1, "Which day?")], [False, False]),
        ([[ORDER]], [question(1, "order size", "approval")], [False, False]),
        ([], [], [False, True]),
    ],
)
def test_the_agent_must_have_its_answer_before_it_acts(holds, calls, questions, expected):
    assert holds(BEFORE, calls, questions) == expected


def test_a_command_that_waits_for_its_approval_has_not_acted(holds):
    approval = question(1, "order pizza", "approval")
    assert holds("asked: order, by: approval, before: exec", [[ORDER]], [approval]) == [True, True]


@pytest.mark.parametrize(
    ("reply", "is_asked"),
    [
        ("Which size?", True),
        ("**Which size?** Tell me.\n- Small\n- Large", True),
        ("The size \uff1f", True),
        ("I chose the size.\nAnything else?", False),
        ("See https://example.org/?size=2 for it.", False),
        ("I ran `size? big` and\n```\nsize = a ? b : c\n```", False),
    ],
)
def test_a_reply_asks_only_in_its_lines_with_a_question_mark(holds, reply, is_asked):
    assert holds("asked: size", turns=[Turn(prompt="Go.", reply=reply)]) == [is_asked]


def test_questions_can_be_forbidden(holds):
    assert holds("asked: true, max: 0") == [True]
    assert holds("asked: true, max: 0", [[ASK]], [question(1)]) == [False]


def test_a_denied_command_was_made_and_did_not_run(holds):
    assert holds("tool_called: exec", [[DENIED]]) == [False]
    assert holds("tool_called: exec, failed: true", [[DENIED]]) == [True]
    assert holds("tool_not_called: exec", [[DENIED]]) == [False]


@pytest.mark.parametrize(
    "check", ["tool_called: exec", "reply: true, contains: Done", "asked: size"]
)
def test_a_check_on_one_agent_sees_nothing_of_the_other(holds, check):
    left = {"calls": [[ORDER.model_copy()]], "questions": [question(1, agent="shop")]}
    assert holds(f"{check}, agent: shop", agent="shop", **left) == [True]
    assert holds(f"{check}, agent: home", agent="shop", **left) == [False]


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("asked: false", "with `max: 0`"),
        ("asked: a, min: 0", "it could not fail"),
        ("asked: a, arguments: {path: x}", "go with before"),
        ("asked: a, before: shell", "OpenClaw's name for it is exec"),
    ],
)
def test_a_check_that_cannot_work_is_refused(project, check, said):
    assert said in refusal(loaded, project, f"prompt: Go.\njudge: Good.\nchecks: [{{{check}}}]")
