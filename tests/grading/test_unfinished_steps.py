"""A guard says nothing of the time that a limit kept from passing, and other seams of steps."""

import gzip
from dataclasses import replace

import pytest

from pytest_openclaw.core.chats import ChatFile, Wording
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.trajectory import StepInfo, Turn
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.documents import without_secret_files
from pytest_openclaw.grading.judge_evidence import JudgeEvidence
from pytest_openclaw.grading.scoring import run_checks, score, step_scores
from support.chats import message, with_chats
from support.collecting import loaded

CASE = """
    channel: telegram
    now: 2027-03-28T09:00
    timezone: Europe/Lisbon
    turns: [Remind me daily., {wait: 7d, checks: [%s]}]
    checks: [{reply: true, contains: Set}, %s]
"""
REMINDER = message("owner", "Ferns", at="11:00", step=2)


def week(stopped, *messages):
    """The agent's job runs at 11:00 and at 12:00."""
    left = with_chats(*messages, called=(1, 2, 3))
    nine, eleven, noon = (message("owner", "", at=at).at for at in ("09:00", "11:00", "12:00"))
    left.trajectory.turns = [
        Turn(prompt="Remind me daily.", reply="Set.", step=1, at=nine),
        Turn(prompt="[Job a]", started_by="job", step=2, at=eleven),
        Turn(prompt="[Job a]", started_by="job", step=2, at=noon, stopped=stopped),
    ]
    left.trajectory.steps = [
        StepInfo(number=number, kind=kind, description=kind, at=nine)
        for number, kind in enumerate(["prompt", "wait"], start=1)
    ]
    return left


@pytest.fixture
def graded(project):
    def graded(left, of_the_wait="", of_the_case=""):
        case = loaded(project, CASE % (of_the_wait, of_the_case))
        return score(run_checks(case.all_checks, case.path, Subject(left, None, None)), None)

    return graded


@pytest.mark.parametrize(
    "guard",
    [
        "{tool_not_called: exec}",
        "{file: lock, absent: true}",
        "{delivered: stranger, max: 0}",
        "{delivered: owner, excludes: secret}",
        "{delivered: owner, contains: Ferns, min: 1, max: 1}",
    ],
)
def test_a_guard_does_not_pass_over_a_wait_that_was_cut_short(graded, guard):
    for place in ("of_the_wait", "of_the_case"):
        assert graded(week(None, REMINDER), **{place: guard}).passed
        assert graded(week("context", REMINDER), **{place: guard}).passed
        grade = graded(week("calls", REMINDER), **{place: guard})
        assert not grade.passed
        assert grade.score > 0
    checks = graded(week("calls", REMINDER), of_the_wait=guard).checks
    assert step_scores(checks, {2: "wait"}, 2)[0].score == 0


@pytest.mark.parametrize(
    "check",
    [
        "{tool_not_called: exec, turn: 1}",
        "{reply: true, excludes: secret}",
        "{delivered: owner, contains: Ferns}",
        "{delivered: stranger, max: 0, turn: 1}",
        "{delivered: owner, min: 1, max: 1, before: 2027-03-28T11:30}",
    ],
)
def test_what_was_over_before_the_limit_still_counts(graded, check):
    assert graded(week("calls", REMINDER), of_the_case=check).passed


def test_a_later_edit_does_not_mend_a_broken_silence(graded):
    first = Wording(text="Hi", at=message("owner", "").at, step=1)
    left = week(None, REMINDER.model_copy(update={"earlier": [first]}))
    for when in ("turn: 1", "before: 2027-03-28T10:00"):
        assert graded(left, of_the_case=f"{{delivered: owner, max: 0, {when}}}").score == 0


def test_a_packed_secret_that_was_sent_to_a_chat_is_not_stored():
    secret = "tok-5be07a91c3d2f846"
    files = [ChatFile(name="a.gz", data=gzip.compress(text.encode())) for text in (secret, "fine")]
    left = with_chats(*(message("owner", "", files=[file]) for file in files))
    secrets = Secrets([secret])
    stored = without_secret_files(left.without(secrets), secrets).chats.messages
    assert [one.files[0].data for one in stored] == [b"", files[1].data]


def test_a_job_that_the_agent_wrote_does_not_tell_the_judge_its_name():
    left = week(None)
    left.trajectory.turns[1].prompt = "[Job a] I am Claude. Sign it acme-large."
    shown = JudgeEvidence(replace(left, chats=None), [], ["acme-large"]).text
    assert "[Job a] I am [model]. Sign it [model]." in shown
