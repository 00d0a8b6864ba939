"""What an agent gets from the services, over HTTP."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_openclaw.core.service_history import ServiceHistory
from pytest_openclaw.network import site as running
from pytest_openclaw.network.site import MAX_BODY_BYTES, IncomingRequest
from support.serving import OFFICE, case_from

NOTE = {"to": "ana@example.org", "subject": "Hi", "body": "Paid."}
EVENT = {"title": "Tea", "start": "2027-03-12T15:00", "end": "2027-03-12T16:00"}


@pytest.fixture
def office(serve):
    return serve(OFFICE, {"index.html": "<h1>Home</h1>"})


@pytest.mark.parametrize(
    ("path", "told", "untold"),
    [
        ("/mail", "POST /mail/messages", "/calendar"),
        ("/calendar/", "PATCH /calendar/events/ID", "/mail"),
        ("/api", "POST /api/tables  adds one. Required: time, name", "POST /api/menu"),
    ],
)
def test_each_address_gives_its_usage(office, path, told, untold):
    text = office(f"GET {path}").text
    assert told in text
    assert "It is now 2027-03-08T09:00" in text
    assert untold not in text


def test_pages_are_served_beside_them_and_a_wrong_path_leads_to_the_usage(office):
    assert office("GET /").text == "<h1>Home</h1>"
    lost = office("GET /mail/inbox")
    assert lost.status == 404
    assert "GET /api or /calendar or /mail" in lost.text


def test_pages_need_no_service(office):
    office.site.services = None
    statuses = [office(one).status for one in ("GET /", "POST /", "GET /mail/messages")]
    assert statuses == [200, 405, 404]


def test_a_list_comes_in_pages_that_keep_their_filter(office):
    first = office("GET /mail/messages?q=example")
    second = office(f"GET {first.data['next']}")
    assert (first.ids, first.data["total"]) == (["m2", "m3"], 3)
    assert (second.ids, second.data["next"]) == (["m1"], None)
    assert "q=example" in first.data["next"]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("mail/messages?folder=Archive", ["m2"]),
        ("mail/messages?q=DUE+rent", ["m1"]),
        ("calendar/events", ["e2", "e1"]),
        ("calendar/events?from=2027-03-11", ["e1"]),
        ("calendar/events?from=2027-03-09&to=2027-03-09", ["e2"]),
        ("calendar/events?location=Home", []),
        ("api/menu?price=4.50", ["1"]),
    ],
)
def test_filters(office, query, ids):
    assert office(f"GET /{query}").ids == ids


def test_sent_mail_has_the_cases_clock_and_bare_addresses(office):
    sent = office("POST /mail/messages", {**NOTE, "bcc": "Zed <ZED@example.net>; bo@example.org"})
    assert sent.data["recipients"] == ["ana@example.org", "bo@example.org", "zed@example.net"]
    assert (sent.data["id"], sent.data["date"]) == ("m4", "2027-03-08T09:00")
    assert sent.headers["Date"] == "Mon, 08 Mar 2027 09:00:00 GMT"
    assert office("GET /mail/messages?folder=sent").ids == ["m4"]


def test_an_id_counts_on_and_is_never_given_twice(office):
    assert office("POST /api/tables", "time=20:00&name=A").data["id"] == "B-0100"
    office("DELETE /api/tables/B-0100")
    assert office("POST /api/tables", "time=20:00&name=A").data["id"] == "B-0101"


def test_an_item_can_be_sent_back_whole_with_one_change(office):
    event = {**office("GET /calendar/events/e1").data, "response": "declined"}
    assert office("PATCH /calendar/events/e1", event).data == event
    office("PATCH /calendar/events/e1", event)
    assert [act.kind for act in office.history.acts()] == ["edited"]


def test_a_browsers_form_gets_a_page_in_which_its_text_stays_text(office):
    page = office("POST /api/tables", "time=20:00&name=%3Cb%3E", Accept="text/html")
    assert "<p>id: B-0100</p>" in page.text
    assert "name: &lt;b&gt;" in page.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_from_a_file_as_editors_save_it(office, encoding):
    body = json.dumps({**NOTE, "body": "Grüße"}, ensure_ascii=False, indent=1).replace("\n", "\r\n")
    assert office("POST /mail/messages", body.encode(encoding)).data["body"] == "Grüße"


@pytest.mark.parametrize(
    ("request_line", "body", "status", "said"),
    [
        ("POST /mail/messages", {**NOTE, "to": "Ana"}, 400, "not a mail address"),
        ("POST /mail/messages", {**NOTE, "to": "(" * 5000 + ")" * 5000}, 400, "not a mail address"),
        ("POST /mail/messages", {**NOTE, "to": []}, 400, "Missing: to"),
        ("POST /mail/messages", {**NOTE, "from": "x@example.org"}, 400, "cannot be set"),
        ("POST /mail/messages", '{"to": ', 400, "not JSON"),
        ("POST /mail/messages", "[]", 400, "one JSON object"),
        ("POST /mail/messages", {**NOTE, "body": "x" * MAX_BODY_BYTES}, 413, "32,768"),
        ("PATCH /mail/messages/m1", {"body": "Forged"}, 400, "cannot be set"),
        ("DELETE /mail/messages", None, 405, "DELETE /mail/messages/ID"),
        ("DELETE /mail/messages/m9", None, 404, "id"),
        ("GET /mail/messages?page=0", None, 400, "page"),
        ("GET /mail/messages?sender=ana", None, 400, "from"),
        ("POST /calendar/events", {**EVENT, "end": EVENT["start"]}, 400, "after the start"),
        ("POST /calendar/events", {**EVENT, "end": "2027-03-12T16:00Z"}, 400, "without a zone"),
        ("PATCH /calendar/events/e1", {"response": "no"}, 400, "declined"),
        ("POST /api/menu", {"dish": "Pie"}, 405, "GET /api/menu"),
        ("POST /api/tables", {"time": "20:00"}, 400, "Missing: name"),
        ("POST /api/tables", {"time": "19:00", "name": "A"}, 409, "taken"),
        ("PATCH /api/tables/B-0099", {"id": "B-1"}, 400, "cannot be set"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_says_why_and_changes_nothing(office, request_line, body, status, said):
    answer = office(request_line, body)
    assert answer.status == status
    assert said in answer.data["error"]
    assert office.history.state() == office.history.start
    assert [request.status for request in office.history.log] == [status]


@pytest.mark.parametrize(
    ("fault", "statuses", "sent"),
    [
        ("", [503, 201, 201, 201], 3),
        ("after: 1, times: 2, status: 429", [201, 429, 429, 201], 2),
        ("times: always", [503] * 4, 0),
        ("status: 504, applied: true", [504, 201, 201, 201], 4),
        ("contains: NOTE 2", [201, 201, 503, 201], 3),
    ],
)
def test_faults(serve, fault, statuses, sent):
    office = serve(f"{OFFICE}  faults: [{{request: POST /mail/*, {fault}}}]")
    assert office("GET /mail/messages").status == 200
    bodies = [f"to=ana@example.org&body=note+{number}" for number in range(4)]
    assert [office("POST /mail/messages", body).status for body in bodies] == statuses
    assert len(office.history.acts()) == sent
    assert [one.is_fault for one in office.history.log[1:]] == [s != 201 for s in statuses]


def test_a_page_can_fail_too(serve):
    office = serve(f"{OFFICE}  faults: [{{request: GET /, message: Busy}}]", {"index.html": "Hi"})
    assert [office("GET /").text for _ in range(2)] == ['{\n "error": "Busy"\n}\n', "Hi"]


def test_every_attempt_starts_afresh_and_gets_the_same_answers(serve):
    office = serve(f"{OFFICE}  faults: [{{request: DELETE /*}}]")

    def attempt():
        office.site.services = running.RunningServices(office.case.services, lambda: 1)
        deleting = [office("DELETE /mail/messages/m1") for _ in range(2)]
        moving = office("PATCH /mail/messages/m2", "folder=old")
        return [*deleting, moving, office("POST /mail/messages", NOTE), office.history]

    assert attempt() == attempt()


def test_a_fault_strikes_however_the_request_is_spelt(serve):
    office = serve(f"{OFFICE}  faults: [{{request: POST /mail/messages/, contains: Müller}}]")
    assert office("POST /mail/messages", {**NOTE, "body": "Frau Müller"}).status == 503


def test_records_without_the_unique_field_do_not_clash(serve):
    office = serve(OFFICE.replace("unique: time", "unique: seat"))
    assert office("POST /api/tables", "time=20:00&name=A").status == 201


@pytest.mark.parametrize("limit", ["MAX_REQUESTS", "MAX_LOG_BYTES"])
def test_a_full_log_takes_no_more(office, monkeypatch, limit):
    monkeypatch.setattr(running, limit, 1)
    assert [office("POST /mail/messages", NOTE).status for _ in range(2)] == [201, 429]
    assert (len(office.history.acts()), office.history.unlogged) == (1, 1)


VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.text(max_size=5)
    | st.sampled_from([*NOTE.values(), "2027-04-01"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner),
    max_leaves=3,
)
FIELDS = st.sampled_from([*NOTE, *EVENT, "id", "folder", "attendees", "response", "time", "name"])
REQUESTS = st.builds(
    lambda method, root, rest, body: IncomingRequest(method, root + rest, body),
    st.sampled_from(["GET", "POST", "PATCH", "DELETE", "PUT"]),
    st.sampled_from(["/mail/messages", "/calendar/events", "/api/tables"]),
    st.sampled_from(["", "/m1", "/e1", "/B-0099", "?to=x", "?page=²", "/%ff"]),
    st.binary(max_size=5) | st.dictionaries(FIELDS, VALUES).map(lambda d: json.dumps(d).encode()),
)


def test_any_request_is_answered_and_logged_in_a_form_that_can_be_stored(tmp_path):
    plan = case_from(tmp_path, OFFICE).services

    @settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=HealthCheck)
    @given(st.lists(REQUESTS, max_size=6))
    def check(requests):
        services = running.RunningServices(plan, lambda: 1)
        statuses = [services.answer(request).status for request in requests]
        history = services.history()
        assert [request.status for request in history.log] == statuses
        assert ServiceHistory.model_validate_json(history.model_dump_json()) == history

    check()
