"""A case's steps as they are read: mistakes, what they are skipped for, and their identity."""

import pytest

from pytest_openclaw.cases.mistakes import check_case_can_have_tools, check_case_needs_no_gateway
from pytest_openclaw.core.errors import NotRun
from pytest_openclaw.run.identity import checks_fingerprint, task_fingerprint
from pytest_openclaw.run.settings import PINNED_VERSION
from support.collecting import loaded, refusal
from support.manual import examples
from support.project import Project

START = """\
judge: It is right.
services: {now: 2027-03-08T09:00, calendar: {events: [{title: A, start: 2027-03-09T10:00, end: 2027-03-09T11:00}]}}
turns:
  - Hello.
"""  # noqa: E501


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, {})
    project.write("cases/core/fruit/day2/news.txt", "News.")
    project.write("cases/core/fruit/attachments/receipt.jpg", "A photo.")
    return project


def with_step(project, step):
    return loaded(project, f"{START}  - {step}\n")


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("restrat: true", "Did you mean 'restart'?"),
        ("Note: buy milk", "Put quotes around a message"),
        ("{prompt: Hi, restart: true}", "prompt and restart are two steps"),
        ("restart: false", "it can only be true"),
        ("change: day3", "there is no folder day3/ with files in it beside the case. Did you"),
        ("change: checks", "a change needs a folder of its own"),
        ("change: ../other", "stays inside its folder"),
        ("change: {}", "change needs a folder, files, remove"),
        ("change: {mail: {remove: m1}}", "the case starts no service named mail"),
        ("change: {calendar: {remove: e2}}", 'nothing has the id "e2"'),
        ("change: {calendar: {edit: {title: B}}}", "needs its id"),
        (
            "change: {calendar: {edit: {id: e1, start: 2027-03-09T12:00}}}",
            "must be after the start",
        ),
        ("change: {calendar: {add: {id: e1, title: B}}}", "used once"),
        ("{change: day2, checks: [tool_not_called: exec]}", "says and does nothing in step 2"),
        ("{restart: true, reference: [reply: Hi]}", "makes no moves in a restart step"),
        ("{prompt: Hi, reference: [ls: {}]}", "must end with a reply"),
        (
            "{prompt: Hi, attach: reciept.jpg}",
            "no file attachments/reciept.jpg beside the case. Did",
        ),
        ("{prompt: Hi, checks: [{reply: true, contains: a, turn: 3}]}\n  - Bye.", "comes after"),
    ],
)
def test_a_step_that_cannot_work_is_named_with_its_line(project, step, message):
    [line] = refusal(with_step, project, step).splitlines()
    assert "case.yaml:5: " in line
    assert message in line


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("turns: [compact: true, Hi]", "there is no conversation to compact yet"),
        ("history: [{role: user, content: Hi}]\nprompt: Hi", "needs one of the assistant"),
        (
            "history: [{role: user, content: /new}, {role: assistant, content: OK}]\nprompt: Hi",
            "cannot start with /",
        ),
        ("history: [{role: assistant, content: OK}]\nprompt: Hi", "a message of the user before"),
        (
            "history: [{role: user, content: A}, {role: assistant, content: B, in: x}]\nprompt: Hi",
            "a reply takes only role and content",
        ),
        (
            "history: [{role: user, content: A, in: family, mention: false}]\n"
            "channel: telegram\nprompt: Hi",
            '"A": there is no person or group named family',
        ),
        (
            "history: [{role: user, content: A, attach: x.jpg}, {role: assistant, content: B}]\n"
            "prompt: Hi",
            "there is no file attachments/x.jpg",
        ),
    ],
)
def test_a_conversation_that_cannot_be(project, text, message):
    assert message in refusal(loaded, project, f"{text}\njudge: It is right.")


@pytest.mark.parametrize(
    "step", ["restart: true", "compact: true", "attach: receipt.jpg\n    prompt: Hi"]
)
def test_a_step_that_needs_the_gateways_chat_is_named_when_it_is_skipped(project, step):
    case, named = with_step(project, step), rf"`{step.partition(':')[0]}` \(step 2, line 5\)"
    with pytest.raises(NotRun, match=named):
        check_case_needs_no_gateway(case, {})
    with pytest.raises(NotRun, match=named):
        check_case_can_have_tools(case, PINNED_VERSION, "gateway")


def test_what_the_agent_meets_makes_the_task_and_what_is_checked_does_not(project):
    plain = "{prompt: Hi, attach: receipt.jpg}\n  - change: day2"
    first = with_step(project, plain)
    task, checks = task_fingerprint(first), checks_fingerprint(first)
    early = with_step(project, plain.replace("}", ", checks: [file: a], reference: [reply: b]}"))
    late = with_step(project, f"{plain}\n    checks: [file: a]")
    assert task_fingerprint(early) == task_fingerprint(late) == task
    assert len({checks, checks_fingerprint(early), checks_fingerprint(late)}) == 3

    history = "history: [{role: user, content: A}, {role: assistant, content: B}]"
    tasks = [task, task_fingerprint(with_step(project, f"{plain}\n{history}"))]
    for file in ("day2/news.txt", "attachments/receipt.jpg"):
        project.write(f"cases/core/fruit/{file}", "Another.")
        tasks.append(task_fingerprint(with_step(project, plain)))
    with_a_photo = history.replace("content: A", "content: A, attach: receipt.jpg")
    for photo in ("One.", "Two."):
        project.write("cases/core/fruit/attachments/receipt.jpg", photo)
        tasks.append(task_fingerprint(with_step(project, f"Hi\n{with_a_photo}")))
    assert len(set(tasks)) == 6


def test_the_manuals_examples_load(project):
    assert all(loaded(project, text).can_earn for text in examples("reference/steps.md", "yaml"))
