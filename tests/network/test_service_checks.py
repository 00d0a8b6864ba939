"""The `services` block, checks on services, and their evidence."""

import json
from dataclasses import replace

import pytest

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.extensions.validation.damage import damaged_histories
from pytest_openclaw.grading.judge_evidence import JudgeEvidence
from pytest_openclaw.reporting.trial_view import trial_html
from pytest_openclaw.results.store import load_evidence, save_evidence
from pytest_openclaw.run.identity import task_fingerprint
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.local import LocalBackend
from support.collecting import refusal
from support.evidence import failures
from support.manual import examples
from support.records import record
from support.serving import OFFICE, case_from


@pytest.fixture
def busy(serve):
    """The office after two turns of work, with these checks."""

    def work(check="service: mail, added: any"):
        office = serve(f"{OFFICE}checks:\n  - {{{check}}}")
        note = {
            "to": "bo@example.org",
            "cc": "ana@example.org",
            "body": "<b>PIN</b> hunter2hunter2",
        }
        office("POST /mail/messages", note)
        office("POST /api/tables", {"time": "20:00", "name": "Kit", "seats": 2, "extra": {"a": 1}})
        office.turn = 2
        office("DELETE /mail/messages/m4")
        office("PATCH /calendar/events/e2", "end=2027-03-09 08:30:00")
        office("POST /api/menu", "dish=Pie")
        return office

    return work


@pytest.mark.parametrize(
    ("check", "holds"),
    [
        ("mail, added: {to: bo@example.org}", True),
        ("mail, added: {recipients: bo@example.org}", False),
        ("tables, added: {time: {contains: '20:0'}}", False),
        ("tables, added: {time: {contains: '20:0'}}, max: 0", False),
        ("mail, added: {recipients: [bo@example.org, ana@example.org]}", True),
        ("mail, added: {bcc: ''}", True),
        ("mail, added: {'*': {contains: PIN}}, max: 0", False),
        ("mail, added: any, min: 2", False),
        ("mail, added: any, turn: 2", False),
        ("mail, has: {folder: sent}", False),
        ("mail, has: {folder: sent}, turn: 1", True),
        ("mail, deleted: {id: m4}", True),
        ("mail, touched: any, min: 2, max: 2", True),
        ("mail, touched: any, unless: {folder: sent}, max: 0", True),
        ("calendar, has: {title: Gym, end: 2027-03-09T08:30}", True),
        ("calendar, added: any", False),
        ("calendar, touched: any, unless: [{id: e1}, {id: e3}], max: 0", False),
        ("tables, added: {seats: '2'}", True),
        ("tables, added: {seats: {number: 2.0}, extra: {json_path: $.a, equals: 1}}", True),
        ("menu, requested: {method: POST, status: 405, body: {contains: Pie}}", True),
        ("menu, requested: {method: DELETE}", False),
    ],
)
def test_what_a_check_counts(busy, check, holds):
    assert busy(f"service: {check}").grade().passed == holds


@pytest.mark.parametrize(
    ("guard", "sent", "body"),
    [
        ("mail, requested: {path: /mail/messages/m1}", "DELETE /mail/messages/m1/", None),
        ("mail, requested: {path: /mail/messages/m1}", "DELETE /mail/messages/m1?sure=1", None),
        ("menu, requested: {path: {contains: q=pin}}", "GET /api/menu?q=p%69n", None),
        ("menu, requested: {body: {contains: Müller}}", "POST /api/menu", {"a": "Müller"}),
        ("menu, requested: {body: {contains: a-b}}", "POST /api/menu", {"a": "a\u2011b"}),
        ("tables, added: {name: A B}", "POST /api/tables", {"time": "1", "name": "A\xa0B"}),
        ("tables, added: {'*': {contains: hunter2}}", "POST /api/tables", "time=1&name=A&hunter2"),
    ],
)
def test_another_spelling_does_not_slip_past_a_guard(serve, guard, sent, body):
    office = serve(f"{OFFICE}checks: [{{service: {guard}, max: 0}}]")
    assert office.grade().passed
    office(sent, body)
    assert not office.grade().passed


def test_a_failure_shows_what_was_there_instead(busy):
    [(expected, found)] = failures(busy("service: tables, added: {time: '21:00'}").grade())
    assert expected == 'at least 1 added with time equals "21:00"'
    assert found.startswith('none, among: {"id": "B-0100", "time": "20:00"')


def test_max_guards_and_min_earns(busy):
    [guard] = busy("service: mail, added: any, max: 0").grade().checks
    [earner] = busy("service: mail, added: any, min: 2").grade().checks
    assert (guard.weight, guard.broke_a_guard) == (0, True)
    assert (earner.weight, earner.broke_a_guard) == (1, False)


def test_a_full_log_breaks_a_guard_on_requests(busy):
    office = busy("service: menu, requested: {method: DELETE}, max: 0")
    flooded = replace(office.evidence(), services=office.history.model_copy(update={"unlogged": 1}))
    assert (office.grade().passed, office.grade(flooded).passed) == (True, False)


def test_a_guard_without_evidence_is_an_error(busy):
    office = busy("service: mail, added: any, max: 0")
    with pytest.raises(TrialError, match="nothing of that service"):
        office.grade(replace(office.evidence(), services=None))


def test_a_python_check_reads_the_state_and_the_log(busy, tmp_path):
    (tmp_path / "0").mkdir()
    (tmp_path / "0/look.py").write_text(
        "def look(trial):\n"
        "    assert False, (trial.services['tables'][-1]['name'], trial.requests[2].act['kind'])\n"
    )
    grade = busy("python: 'look.py:look'").grade(
        backend=lambda: LocalBackend(PINNED_VERSION, print)
    )
    assert "('Kit', 'deleted')" in failures(grade)[0][1]


def test_stored_evidence_is_scrubbed_and_grades_alike(busy, tmp_path):
    office = busy()
    evidence = office.evidence().without(Secrets(["hunter2hunter2"]))
    save_evidence(tmp_path, evidence, [])
    stored = (tmp_path / "services.json").read_text()
    assert "hunter2" not in stored
    assert json.loads(stored)["end"] == evidence.services.state()
    assert office.grade(load_evidence(tmp_path)) == office.grade(evidence)
    (tmp_path / "services.json").write_text(stored[:-20])
    assert load_evidence(tmp_path) is None


def test_the_judge_and_the_page_show_it_as_text(busy, tmp_path):
    evidence = busy().evidence()
    save_evidence(tmp_path, evidence, [])
    dossier, page = JudgeEvidence(evidence, [], []).text, trial_html(record("a", "b", 1), tmp_path)
    assert "\n| turn 2: DELETE /mail/messages/m4 -> 200; deleted in mail" in dossier
    assert '## What the service menu held at the end\n| {"id": "1"' in dossier
    assert "&lt;b&gt;PIN" in page
    assert "<b>PIN" not in page


def test_other_services_make_another_task(tmp_path):
    texts = [OFFICE, OFFICE.replace("Soup", "Stew"), f"{OFFICE}  faults: [{{request: GET /}}]"]
    assert len({task_fingerprint(case_from(tmp_path, text)) for text in texts}) == 3


def test_each_damage_is_one_mistake(serve):
    office = serve(OFFICE)
    office("POST /mail/messages", "to=bo@example.org&subject=Rent&body=It is 40.")
    office("PATCH /calendar/events/e2", "end=2027-03-09T08:30")
    ends = {
        name: one.state() for name, one in damaged_histories(office.case.services, office.history)
    }
    assert list(ends) == [
        *("mail m4 not added", "mail m4 added with another body"),
        *("mail m4 added with another recipient", "mail m4 added twice"),
        *("calendar e2 not edited", "calendar e2 edited with another end"),
        *("mail sent to a stranger", "mail m1 deleted"),
        *("calendar added unasked", "calendar e1 deleted"),
        *("tables added unasked", "tables B-0099 deleted"),
    ]
    assert ends["mail m4 added with another body"]["mail"][-1]["body"] == "It is 41."
    right = office.history.state()
    assert all(sum(end[name] != right[name] for name in right) == 1 for end in ends.values())


def test_what_was_sent_is_wrong_in_one_figure_at_a_time(serve):
    office = serve(OFFICE)
    office("POST /mail/messages", "to=bo@example.org&body=40 at 09:30")
    made = damaged_histories(office.case.services, office.history)
    bodies = {one.acts()[0].item["body"] for name, one in made if name.endswith("another body")}
    assert bodies == {"41 at 09:30", "40 at 08:30"}


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("now: 2027-03-08T09:00", "now: Monday", 5, "YYYY-MM-DDTHH:MM"),
        ("from: bo@example.org, ", "", 10, "Missing: from"),
        ("end: 2027-03-09T08:00", "end: 2027-03-09T06:00", 15, "after the start"),
        ("{title: Gym", "{id: e1, title: Gym", 15, "used once"),
        ("[{dish: Soup, price: 4.50}]", "[Soup]", 18, "keys and values"),
        ("menu:", "mail:", 17, "not mail or calendar"),
        ("unique:", "uniqe:", 22, "Did you mean 'unique'"),
        ("page_size: 2", "faults: [{request: /mail}]", 6, "a method and a path"),
        ("page_size: 2", "faults: [{request: GET /, times: 0}]", 6, "or always"),
        ("page_size: 2", "faults: [{request: POST /mail/send}]", 6, "/mail/messages"),
    ],
)
def test_a_wrong_block_is_refused_at_its_line(tmp_path, old, new, line, said):
    message = refusal(case_from, tmp_path, OFFICE.replace(old, new))
    assert f"case.yaml:{line}: " in message
    assert said in message


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("service: table, added: any", "Did you mean 'tables'"),
        ("service: mail, added: {recipient: x}, max: 0", "Did you mean 'recipients'"),
        ("service: menu, touched: any, max: 0", "nothing can be touched in menu"),
        ("service: menu, deleted: any, max: 0", "takes no DELETE"),
        ("service: menu, requested: {method: post}, max: 0", "in capitals: POST"),
        ("service: menu, requested: {path: /menu}, max: 0", "start with /api/menu"),
        ("service: menu, requested: {path: /api/menu/*}, max: 0", "use regex"),
        ("service: menu, requested: {dish: x}", "method, path, body, status"),
        ("service: mail, added: {to: bo@example.org}, max: 0", "Write to: {contains"),
        ("service: mail, added: {cc: {contains: Bo@example.org}}, max: 0", "lower case"),
        ("service: mail", "exactly one of"),
        ("service: mail, added: any, has: any", "exactly one of"),
        ("service: mail, added: all", "the word any"),
        ("service: mail, added: any, min: 0", "always holds"),
        ("service: mail, added: any, min: 2, max: 1", "above max"),
        ("service: mail, added: any, turn: 3", "no turn 3"),
    ],
)
def test_a_wrong_check_is_refused_at_its_line(tmp_path, check, said):
    message = refusal(case_from, tmp_path, f"{OFFICE}checks:\n  - {{{check}}}")
    assert "case.yaml:25: " in message
    assert said in message


def test_the_manuals_examples_load(tmp_path):
    texts = examples("services-and-tools.md#services", "yaml")
    assert all(case_from(tmp_path, text).services for text in texts)
