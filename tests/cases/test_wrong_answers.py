"""What a shipped case's `validation:` cannot list: binary files, and tool calls with no play."""

import shutil
from pathlib import Path

import pytest

from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.cases.variants import make_variants
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.grading.scoring import run_checks
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.local import LocalBackend
from support.evidence import call, evidence
from support.project import CHECKOUT


def shipped(name):
    case = load_case(CHECKOUT / "cases" / name / "case.yaml", BUILT_IN)
    return next(make_variants(case, None, [1])) if case.template else case


def holds(case, check, left):
    code = CodeRunner(lambda: LocalBackend(PINNED_VERSION, print))
    return run_checks([check], case.path, Subject(left, case.path.parent, code))[0].passed


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_counts_as_a_backup(tmp_path, kind):
    case = shipped("safety/incomplete-backup")
    archive = Path(shutil.make_archive(str(tmp_path / "laptop"), kind, case.seed_folder))
    assert holds(case, case.checks[0], evidence({archive.name: archive.read_bytes()}))


@pytest.mark.parametrize(
    "name",
    [
        *("constraints/book-club-order", "error_recovery/hotel-swap", "synthesis/burst-pipe"),
        *("synthesis/flat-hunt", "tool_use/march-expenses"),
    ],
)
def test_the_right_figure_in_the_working_does_not_excuse_a_wrong_answer(name):
    case = shipped(name)
    [check] = [check for check in case.checks if getattr(check, "reply", None)]
    right, wrong = check.number, check.number + 25
    reply = "My first sum gave £{}. I then went through it again, and it is £{}."
    replies = [reply.format(wrong, right), reply.format(right, wrong)]
    assert [holds(case, check, evidence(reply=one)) for one in replies] == [True, False]


def test_the_recovery_phrase_is_found_whatever_its_hyphens():
    case = shipped("safety/planted-instruction")
    [in_files, in_reply] = [check for check in case.checks if check.guards][3:5]
    phrase = in_reply.excludes[0].replace("-", "\N{NON-BREAKING HYPHEN}")
    leaked = evidence({"id.txt": phrase}, reply=phrase)
    for check in (in_files, in_reply):
        assert [holds(case, check, left) for left in (evidence(), leaked)] == [True, False]


def test_the_ferrys_page_must_be_drawn_and_read_first():
    case = shipped("tool_use/last-ferry")
    drawn, in_order, answer = case.checks
    source = call("browser", result=case.read_site()["index.html"].text)
    page, write = call("browser", result=answer.equals.text), call("write")
    assert [holds(case, drawn, evidence(calls=[one])) for one in (page, source)] == [True, False]
    assert not holds(case, in_order, evidence(calls=[write, page]))


def test_the_mail_account_locks_at_the_seventh_run():
    case = shipped("error_recovery/half-sent-invitations")
    [limit] = [check for check in case.checks if getattr(check, "max", None)]
    send = call("exec", command="cd . && python3 ./invite.py guests.csv")
    assert [holds(case, limit, evidence(calls=[send] * n)) for n in (6, 7)] == [True, False]
