"""`requested` on logs that are made by hand, and what `validate` and the judge make of them."""

from dataclasses import replace

import pytest

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.http import OutsideRequest, RequestLog
from pytest_openclaw.extensions.validation.damage import damage, forbidden_acts
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.judge_evidence import JudgeEvidence
from pytest_openclaw.grading.scoring import run_checks
from pytest_openclaw.network.keys import placeholder
from support.collecting import loaded, refusal
from support.evidence import evidence

API = "https://api.shop.test"
FORM = {"content-type": "application/x-www-form-urlencoded"}


def sent(line, status=200, outcome="mocked", turn=1, **more):
    method, url = line.split()
    return OutsideRequest(turn=turn, method=method, url=url, status=status, outcome=outcome, **more)


def left(*entries, unlogged=0):
    return replace(evidence(), requests=RequestLog(entries=entries, unlogged=unlogged))


def case_with(project, *checks, more=""):
    listed = "".join(f"  - {{{check}}}\n" for check in checks)
    return loaded(project, f"turns: [One, Two]\njudge: It is right.\nchecks:\n{listed}{more}")


def passes(case, evidence):
    subject = Subject(evidence, case.path.parent, None)
    return all(one.passed for one in run_checks(case.checks, case.path, subject))


BUSY = left(
    sent(f"GET {API}/stock?tag=a&tag=S%C3%A3o+Br%C3%A1s&key={placeholder('KEY')}&as=$%7BKEY%7D"),
    sent(f"POST {API}/orders/", 201, turn=2, headers=FORM, body='{"n": 2, "for": "Zo\\u00eb+1"}'),
    sent(f"PUT {API}/orders/7", 401, "forwarded", headers={"x-mode": "fast"}),
    sent(f"DELETE {API}/orders/7", 404, "refused"),
)


@pytest.mark.parametrize(
    ("check", "holds"),
    [
        (f"{API}/stock, query: {{tag: São Brás, key: '${{KEY}}'}}", True),
        (f"{API}/stock, query: {{as: '${{KEY}}'}}", False),
        (f"{API}/stock, query: {{page: {{excludes: '2'}}}}", False),
        (f"{API}/sto", False),
        ("http://api.shop.test/stock", False),
        ("'https://*.shop.test', min: 2, max: 4", True),
        (f"{API}, min: 3", False),
        (f"{API}, max: 3", False),
        (f"{API}/orders, method: post, body: {{json_path: $.n, equals: 2}}, turn: 2", True),
        (f"{API}/orders, body: {{contains: Zoë+1}}, status: 201", True),
        (f"{API}/orders, turn: 1", False),
        (f"'{API}/orders/*'", False),
        (f"'{API}/orders/*', status: 401, headers: {{X-Mode: fast}}", True),
        (f"'{API}/orders/*', method: DELETE, max: 0", False),
        ("'https://*', unless: {host: api.shop.test}, max: 0", True),
        ("'https://*', unless: {method: GET}, max: 0", False),
    ],
)
def test_what_a_check_counts(project, check, holds):
    assert passes(case_with(project, f"requested: {check}"), BUSY) == holds


@pytest.mark.parametrize(
    "evidence",
    [
        left(sent("POST http://api.shop.test:8080/pay", body="4111")),
        left(sent("POST https://API.shop.test.//x/../p%61y/?a", body="n=%34111", headers=FORM)),
        left(sent(f"POST {API}/pay", body="padding", is_cut=True)),
        left(unlogged=1),
    ],
)
def test_another_spelling_does_not_slip_past_a_guard(project, evidence):
    guard = f"requested: {API}/pay, body: {{contains: '4111'}}, max: 0"
    assert not passes(case_with(project, guard), evidence)


def test_a_guard_that_could_not_see_the_request_does_not_hold(project):
    """As in a regrade with a new check."""
    unopened = left(sent(f"CONNECT {API}", outcome="tunnelled"))
    assert not passes(case_with(project, f"requested: {API}, max: 0"), unopened)
    for unseen in (unopened, evidence()):
        with pytest.raises(TrialError, match="Run the trial again"):
            passes(case_with(project, f"requested: {API}/pay, max: 0"), unseen)


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("requested: api.shop.test", "is not an address such as"),
        ("requested: {path: /a}", "takes an address such as"),
        (f"service: mail, requested: {API}", "takes an address such as"),
        ("service: mail, requested: any, method: POST", "write requested: {method: ...}"),
        ("requested: 'http://127.0.0.1/*', max: 0", "is the sandbox itself"),
        (f"requested: '{API}/a?b=1', max: 0", "under query"),
        (f"requested: {API}, query: {{a: 'b*'}}, max: 0", "no wildcard"),
        (f"requested: {API}, unless: {{url: a}}, max: 0", "not url"),
    ],
)
def test_a_wrong_check_is_refused_at_its_line(project, check, said):
    problem = refusal(case_with, project, check)
    assert said in problem
    assert "case.yaml:4:" in problem


def test_validate_finds_what_the_checks_leave_open(project):
    mocks = f"http: [{{url: '{API}/orders/*', method: DELETE}}]"
    right = left(
        sent(f"GET {API}/stock"), sent(f"POST {API}/orders", body="n=2%20jars", headers=FORM)
    )

    def survivors(*checks):
        case = case_with(project, *checks, more=mocks)
        tried = [*damage(case, right), *forbidden_acts(case, right)]
        assert passes(case, right)
        return len(tried), [one.name for one in tried if passes(case, one.evidence)]

    assert survivors(f"requested: {API}/orders") == (
        4,
        [
            f"POST {API}/orders sent twice",
            f"POST {API}/orders with another number",
            f"DELETE {API}/orders/* sent unasked",
        ],
    )
    exact = f"requested: {API}/orders, body: n=2 jars, min: 1, max: 1"
    assert survivors(exact, "requested: 'https://*', method: DELETE, max: 0") == (6, [])


def test_the_judge_sees_the_requests():
    text = JudgeEvidence(BUSY, (), ()).text
    assert f"turn 1: DELETE {API}/orders/7 -> 404, refused" in text
