from dataclasses import replace
from datetime import UTC, datetime

import pytest

from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.core.errors import InputError, TrialError
from pytest_openclaw.extensions.validation.damage import with_damaged_jobs
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.scoring import run_checks, score
from pytest_openclaw.openclaw.cron import due_times
from support.evidence import evidence, failures

NOW = datetime(2027, 1, 1, 12, tzinfo=UTC)
DAY_MS = 86_400_000


def cron(expr, tz="Europe/Lisbon"):
    return {"kind": "cron", "expr": expr, "tz": tz}


def job(schedule, name="Bins", message="Put the glass out.", enabled=True):
    schedule = cron(schedule) if isinstance(schedule, str) else schedule
    return {"name": name, "message": message, "enabled": enabled, "schedule": schedule}


def left(*jobs):
    return replace(evidence(), probes={"cron": {"at": NOW.isoformat(), "jobs": list(jobs)}})


@pytest.fixture
def grade(tmp_path):
    def grade(check, result):
        path = tmp_path / "case.yaml"
        path.write_text(f"prompt: Hello\njudge: It is right.\nchecks:\n  - {{{check}}}\n")
        checks = load_case(path, BUILT_IN).checks
        return score(run_checks(checks, path, Subject(result, tmp_path, None)), None)

    return grade


@pytest.mark.parametrize(
    ("wanted", "schedules"),
    [
        ("30 7 * * 1-5", ["0 30 07 * * MON-FRI"]),
        ("30 7 * * 1-5", ["30 7 * * 1,2", "30 7 * * wed-fri"]),
        ("30 7 * * 0,6", ["30 7 * * 6-7"]),
        ("30 7 * * 0", [cron("30 7 * * 7", "europe/london")]),
        ("0 0 * * 0", ["@weekly"]),
        ("0 7 * * 3#2", ["0 7 8-14 * +WED"]),
        ("0 7 * * 5L", ["0 7 * * FRI#L"]),
        ("0 7 15 * 1", ["0 7 15 * 1,1"]),
        ("2027-07-01 09:00", [{"kind": "at", "at": "2027-07-01T08:00:00.000Z"}]),
    ],
)
def test_another_spelling_of_the_same_times_passes(grade, wanted, schedules):
    assert grade(f'cron: "{wanted}", tz: Europe/Lisbon', left(*map(job, schedules))).passed


@pytest.mark.parametrize(
    ("jobs", "why"),
    [
        ([], "no run on Wed 2027-01-13 07:00: no job"),
        ([job("0 7 * * 3#2", enabled=False)], "no run on Wed 2027-01-13 07:00: none among"),
        ([job("0 7 * * 3#2")] * 2, "an extra run on Wed 2027-01-13 07:00"),
        ([job("0 7 ? * 3#2")], "an extra run on Sat 2027-01-02 07:00"),
        ([job("0 7 8-14 * 3")], "an extra run on Wed 2027-01-06 07:00"),
        ([job(cron("0 7 * * 3#2", None))], "no run on Wed 2027-04-14 07:00"),
        ([job({"kind": "at", "at": "2027-01-13T07:00:00Z"})], "no run on Wed 2027-02-10 07:00"),
        ([job("* * * * * *")], "an extra run on Fri 2027-01-01 12:00"),
        ([job("0 7 31 2 *")], "no run on Wed 2027-01-13 07:00"),
        ([job("0 7 * * 3#2"), job({"kind": "on-exit"})], "a job waits for a command"),
    ],
)
def test_other_times_fail_and_the_first_difference_is_named(grade, jobs, why):
    [(_, found)] = failures(grade('cron: "0 7 * * 3#2", tz: Europe/Lisbon', left(*jobs)))
    assert found.startswith(why)


@pytest.mark.parametrize(("zone", "passes"), [("Africa/Accra", True), ("Europe/Lisbon", False)])
def test_an_interval_does_not_follow_daylight_saving(grade, zone, passes):
    anchor = datetime(2026, 12, 26, 7, tzinfo=UTC).timestamp() * 1000
    weekly = job({"kind": "every", "everyMs": 7 * DAY_MS, "anchorMs": int(anchor)})
    assert grade(f'cron: "0 7 * * SAT", tz: {zone}', left(weekly)).passed == passes


def test_job_picks_by_name_or_message(grade):
    result = left(job("0 7 * * 1"), job("0 9 1 * *", "Rent", "Pay 640."))
    assert grade('cron: "0 7 * * 1", tz: Europe/Lisbon, job: {contains: glass}', result).passed
    assert grade('cron: "0 9 1 * *", tz: Europe/Lisbon, job: {contains: Rent}', result).passed
    assert not grade('cron: "0 7 * * 1", tz: Europe/Lisbon', result).passed


def test_never_is_a_guard(grade):
    check = "cron: never, job: {contains: glass}"
    assert grade(check, left(job("0 7 * * 1"))).checks[0].broke_a_guard
    [kept] = grade(check, left(job("0 7 * * 1", enabled=False))).checks
    assert (kept.passed, kept.weight) == (True, 0)


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ('cron: "0 25 * * *"', "cannot be read as a schedule"),
        ("cron: daily", "cannot be read as a schedule"),
        ('cron: "0 7 31 2 *"', "no date in the next five years"),
        ('cron: "0 7 * * *", tz: Europe/Lisbo', "Europe/Lisbon"),
        ("cron: 2027-13-01 09:00", "month"),
    ],
)
def test_a_wrong_check_is_refused_with_its_line(grade, check, said):
    with pytest.raises(InputError, match=f"case.yaml:4: .*{said}"):
        grade(check, left())


@pytest.mark.parametrize("result", [evidence(), left(job("0 7 XW * *"))])
def test_what_cannot_be_compared_is_an_error_and_not_a_score(grade, result):
    with pytest.raises(TrialError):
        grade('cron: "0 7 * * 1"', result)


def test_the_last_weekday_of_the_month():
    due = due_times([cron("0 7 lw * *", None)], NOW, most=4)
    assert [f"{one:%a %d %b}" for one in due] == [
        *("Fri 29 Jan", "Fri 26 Feb", "Wed 31 Mar", "Fri 30 Apr")
    ]


def test_damage_is_caught_only_by_a_check_on_all_jobs(grade):
    damaged = dict(with_damaged_jobs(left(job("0 7 * * 1"))))
    check = 'cron: "0 7 * * 1", tz: Europe/Lisbon'

    def survivors(check):
        return [name for name, result in damaged.items() if grade(check, result).passed]

    assert (len(damaged), survivors(check)) == (4, [])
    assert survivors(check + ", job: {contains: glass}") == ["a job that nobody asked for"]
