"""The relay between a client and the loopback provider."""

import json
import socket
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from pytest_openclaw.core.errors import NotRun, TransientError, TrialError
from pytest_openclaw.network import provider as caller
from pytest_openclaw.network import relay_server
from pytest_openclaw.network.completion import from_response
from pytest_openclaw.network.endpoint import Endpoint
from pytest_openclaw.network.ledger import Ledger
from support import provider as loopback
from support.provider import COST, KEY, PARTIAL, USAGE, after, answer, first, http_error, plays
from support.relay import SYSTEM, relay_to

MODEL = "acme/model"
HI = answer("Hi there.")
PRICES = {"input": 2, "output": 10, "cached_input": 0.5}
NO_COST = {key: value for key, value in USAGE.items() if key != "cost"}


@pytest.fixture
def relay(provider, tmp_path, monkeypatch):
    monkeypatch.setenv("ACME_KEY", KEY)
    monkeypatch.setattr(caller, "_backoff", lambda state: 0)

    def start(*answers, cap=None, stall=30, **fields):
        fields = {"model": MODEL, "base_url": provider.url, "api_key_env": "ACME_KEY", **fields}
        provider.add(fields["model"], first(answers[:-1], plays(answers[-1])))
        ledger = Ledger(tmp_path / "spend.jsonl", cap)
        return stack.enter_context(relay_to(Endpoint(**fields), ledger, stall))

    with ExitStack() as stack:
        yield start


def test_the_key_is_added_and_the_token_is_not_passed_on(relay, provider):
    rig = relay(HI)
    response = rig.ask()
    assert response.text.endswith("data: [DONE]\n\n")
    assert provider.headers_seen[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in response.text
    assert (rig.calls[0].text, rig.calls[0].model) == ("Hi there.", MODEL)


def test_a_wrong_token_or_request_reaches_no_provider(relay, provider):
    rig = relay(HI)
    assert rig.ask(token="guess").status_code == 401
    assert {rig.ask(messages).status_code for messages in ([], None, "text", [1])} == {400}
    assert provider.requests == []


def test_the_agent_cannot_choose_a_model_a_fallback_or_a_route(relay, provider):
    params = {"temperature": 0, "max_tokens": 7, "tool_choice": None}
    rig = relay(HI, params=params, routing={"only": ["one"]})
    extras = {"models": ["dear/model"], "route": "fallback", "provider": {"order": ["two"]}}
    rig.ask(model="dear/model", max_completion_tokens=99, tool_choice="auto", **extras)
    [sent] = provider.requests
    del sent["messages"]
    assert sent == {
        "model": MODEL,
        "stream": True,
        "temperature": 0,
        "max_tokens": 7,
        "provider": {"only": ["one"]},
    }


@pytest.mark.parametrize(
    "fault",
    [
        *(http_error(status) for status in (408, 429, 500, 502, 503, 504)),
        http_error(402, limit_source="openrouter_in_flight_budget"),
        *(loopback.error_in_body, loopback.error_in_choice, loopback.error_in_stream),
        *(loopback.cut_stream, loopback.stalled_stream),
        lambda handler: (handler.begin_stream(), handler.write(b"")),
        lambda handler: (handler.begin_stream(), handler.write(b"data: {broken\n\n")),
        lambda handler: handler.send_json(["not", "a", "completion"]),
        lambda handler: setattr(handler, "close_connection", True),
        answer("", usage=None),
        lambda h: h.send_json({"error": {"code": "rate_limit_exceeded", "message": "TPM"}}, 413),
        answer(PARTIAL, finish="network_error"),
        http_error(500, "Cannot allocate the context window"),
    ],
)
def test_a_passing_fault_never_reaches_the_agent(relay, fault):
    rig = relay(fault, HI, stall=1)
    response = rig.ask()
    assert response.status_code == 200
    assert PARTIAL not in response.text
    assert [(bool(call.fault), call.text) for call in rig.calls] == [
        (True, ""),
        (False, "Hi there."),
    ]
    assert len(rig.notices) == 1


def test_retries_are_bounded(relay, provider):
    rig = relay(http_error(503, "Overloaded"))
    assert rig.ask().status_code == 400
    assert len(provider.requests) == caller.MAX_TRIES
    assert isinstance(rig.traffic.fault, TransientError)
    assert "Overloaded" in str(rig.traffic.fault)


def test_a_closed_port_is_a_passing_fault_that_costs_nothing(relay):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        rig = relay(HI, base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        rig.ask()
    assert isinstance(rig.traffic.fault, TransientError)
    assert {call.usage.cost_basis for call in rig.calls} == {"free"}


def test_a_wait_of_hours_is_not_sat_out(relay, provider):
    rig = relay(http_error(429, "Daily limit", retry_after=7200))
    rig.ask()
    assert (type(rig.traffic.fault), len(provider.requests)) == (TrialError, 1)
    assert "7,200 s" in str(rig.traffic.fault)


def test_retry_after_can_be_seconds_or_a_date():
    def wait(header):
        return from_response(429, b"", {"retry-after": header}).retry_after

    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert (wait("7"), wait("soon"), wait("-1"), wait("nan")) == (7, None, None, None)
    assert 3000 < wait(later) <= 3600


@pytest.mark.parametrize(
    "fault",
    [
        http_error(401, f"Incorrect API key provided: {KEY}"),
        http_error(402, limit_source="openrouter_key_limit"),
        http_error(402, limit_source="openrouter_credits"),
        http_error(403, "Key limit exceeded (total limit)."),
        lambda h: h.send_json({"error": {"code": "insufficient_quota", "message": "Quota"}}, 429),
    ],
)
def test_a_bad_or_spent_key_stops_every_worker(relay, provider, tmp_path, fault):
    rig = relay(fault, HI)
    rig.ask()
    assert isinstance(rig.traffic.fault, NotRun)
    assert "ACME_KEY" in Ledger(tmp_path / "spend.jsonl").stop_reason
    assert KEY not in (tmp_path / "spend.jsonl").read_text()
    assert len(provider.requests) == 1


@pytest.mark.parametrize("status", [400, 403, 404, 413])
def test_a_lasting_fault_is_not_retried(relay, provider, status):
    rig = relay(http_error(status, "Not allowed"), HI)
    rig.ask()
    assert (type(rig.traffic.fault), len(provider.requests)) == (TrialError, 1)
    assert rig.ledger.stop_reason is None


def test_a_model_too_small_for_the_first_request_is_an_error_and_not_a_zero(relay):
    rig = relay(http_error(400, error_type="context_length_exceeded"))
    rig.ask()
    assert type(rig.traffic.fault) is TrialError
    assert "larger context" in str(rig.traffic.fault)


@pytest.mark.parametrize(
    "wording",
    [
        "This endpoint's maximum context length is 8000 tokens",
        "The prompt has 8807 tokens, but the model takes at most 8192 (`--max-model-len`).",
        "the request exceeds the available context size",
    ],
)
def test_an_overflow_goes_to_the_agent_which_may_recover(relay, wording):
    rig = relay(HI, http_error(400, wording), HI)
    rig.ask()
    assert rig.ask().json()["error"]["code"] == "context_length_exceeded"
    assert (rig.traffic.overflowed, rig.traffic.fault) == (True, None)
    rig.ask()
    assert not rig.traffic.overflowed


@pytest.mark.parametrize("silence", [answer("", finish="length", usage=None), answer("")])
def test_a_model_that_says_nothing_is_not_asked_again(relay, provider, silence):
    rig = relay(silence, HI)
    rig.ask()
    assert (len(provider.requests), rig.calls[0].fault) == (1, None)


def test_keep_alives_hold_the_agents_connection(relay, monkeypatch):
    monkeypatch.setattr(relay_server, "KEEP_ALIVE_SECONDS", 0.01)
    rig = relay(after(0.3, HI), after(0.3, HI), after(0.3, http_error(404)))
    assert rig.ask().text.startswith(": waiting\n\n")
    assert rig.ask(stream=False).json()["choices"][0]["message"]["content"] == "Hi there."
    assert "error" in json.loads(rig.ask().text.split("data: ")[1])


def test_a_server_that_does_not_stream_still_serves_a_stream(relay):
    call = {"id": "c", "function": {"name": "ls", "arguments": {"path": "."}}}
    body = {"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}
    rig = relay(lambda handler: handler.send_json(body))
    chunk = json.loads(rig.ask().text.split("data: ")[2])
    assert chunk["choices"][0]["delta"]["tool_calls"][0]["index"] == 0
    assert rig.calls[0].tool_calls[0].arguments == {"path": "."}


@pytest.mark.parametrize(
    ("usage", "prices", "cost", "basis"),
    [
        (USAGE, PRICES, COST, "billed"),
        ({**USAGE, "cost": 0}, None, 0, "billed"),
        ({**USAGE, "cost_details": {"upstream_inference_cost": 0.5}}, None, COST, "billed"),
        (
            {**USAGE, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.5}},
            *(None, 0.5 + COST, "billed"),
        ),
        ({**USAGE, "is_byok": True}, None, None, "unknown"),
        (NO_COST, PRICES, (600 * 2 + 400 * 0.5 + 50 * 10) / 1e6, "estimated"),
        (NO_COST, None, None, "unknown"),
        ({**USAGE, "cost": -1}, None, None, "unknown"),
        (None, None, None, "unknown"),
    ],
)
def test_cost_says_how_well_it_is_known(relay, usage, prices, cost, basis):
    rig = relay(answer("Hi", usage=usage), prices=prices)
    rig.ask()
    [line] = rig.ledger.lines()
    assert (line.usage.cost, line.usage.cost_basis) == (pytest.approx(cost), basis)


def test_a_cut_stream_counts_against_the_cap(relay):
    rig = relay(loopback.cut_stream, HI, prices=PRICES)
    rig.ask([SYSTEM, {"role": "user", "content": "word " * 8000}])
    cut = next(rig.ledger.lines()).usage
    assert (cut.cost_basis, cut.cost) == ("estimated", pytest.approx(0.02, rel=0.01))


def test_no_call_starts_once_the_cap_is_spent_by_anyone(relay, provider):
    one, other = relay(HI, cap=2.5 * COST), relay(HI, cap=2.5 * COST)
    statuses = [rig.ask().status_code for rig in (one, other, one, other)]
    assert statuses == [200, 200, 200, 400]
    assert (len(provider.requests), type(other.traffic.fault)) == (3, NotRun)


def test_retries_stop_at_the_cap(relay, provider):
    rig = relay(loopback.error_in_choice, cap=2 * COST)
    rig.ask()
    assert (len(provider.requests), type(rig.traffic.fault)) == (2, NotRun)


def test_a_tool_call_that_the_provider_rejects_is_the_models_own(relay):
    rig = relay(http_error(400, "invalid function arguments json string"))
    assert (rig.ask().status_code, rig.traffic.fault, len(rig.calls)) == (400, None, 1)


def test_failed_tries_cannot_run_up_a_bill_without_end(relay):
    rig = relay(lambda handler: handler.send_json({"error": "Down", "usage": {"cost": 6}}), HI)
    assert [rig.ask().status_code for _ in range(2)] == [200, 400]
    assert (type(rig.traffic.fault), rig.traffic.limit_reached) == (TrialError, None)
