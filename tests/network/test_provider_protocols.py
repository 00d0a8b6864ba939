"""What the relay does in each protocol, asked at the provider's real address through the proxy."""

import base64
import json
import random
import re
from contextlib import ExitStack

import pytest

from pytest_openclaw.core.errors import NotRun, TransientError, TrialError
from pytest_openclaw.network import provider as caller
from pytest_openclaw.network import relay_server
from pytest_openclaw.network.client_tools import ClientToolBridge, ClientTools
from pytest_openclaw.network.endpoint import Endpoint
from pytest_openclaw.network.ledger import Account, Ledger
from pytest_openclaw.network.live_model import TRIVIAL_PROMPT
from pytest_openclaw.network.mocks import HttpMock
from pytest_openclaw.network.outside import OutsideTraffic
from pytest_openclaw.network.policy import NetworkPolicy
from pytest_openclaw.network.relay import AttemptContext
from pytest_openclaw.network.responders import MockResponder
from pytest_openclaw.network.script import IDLE_REPLY, Move, ScriptedModel
from pytest_openclaw.run.recorded_model import RecordedModel
from pytest_openclaw.run.recording import RecordedStep, Recording, step_of
from support.dialects import SIGNATURE, THOUGHT
from support.provider import (
    KEY,
    USAGE,
    Provider,
    after,
    answer,
    cut_short,
    first,
    http_error,
    plays,
    shell,
    stalled,
    user_text,
)
from support.relay import HELLO, relay_to

MODELS = {
    "openrouter": "acme/model",
    "anthropic": "claude-sonnet-4-5",
    "openai": "gpt-5.4",
    "google": "gemini-3-flash-preview",
    "ollama": "qwen3:8b",
}
PRICES = {"input": 4, "output": 20, "cached_input": 0.5, "cache_write": 5}
HI = answer("Hi there.")
EXEC = [{"type": "function", "function": {"name": "exec", "parameters": {"type": "object"}}}]
TITLE = [{"role": "system", "content": "Write a title."}, HELLO[1]]
THINKING = {"anthropic": {"thinking": {"type": "adaptive"}}}

each_provider = pytest.mark.parametrize("name", MODELS)


@pytest.fixture
def relay(tmp_path, monkeypatch):
    monkeypatch.setenv("ACME_KEY", KEY)
    monkeypatch.setattr(caller, "_backoff", lambda state: 0)

    def start(name, *answers, params=None, **options):
        provider = stack.enter_context(Provider(name=name))
        provider.add(MODELS[name], first(answers[:-1], plays(answers[-1])))
        route = {"provider": name, "base_url": provider.url, "api_key_env": "ACME_KEY"}
        endpoint = Endpoint(model=MODELS[name], prices=PRICES, params=params or {}, **route)
        ledger = Ledger(tmp_path / "spend.jsonl")
        return stack.enter_context(relay_to(endpoint, ledger, **options)), provider

    with ExitStack() as stack:
        yield start


@each_provider
@pytest.mark.parametrize("stream", [True, False])
def test_a_call_and_its_reply_pass_unchanged_but_for_the_key(relay, name, stream):
    written = []

    def watched(handler):
        write, send_json = handler.write, handler.send_json
        handler.write = lambda data: (written.append(data), write(data))
        handler.send_json = lambda body: (
            written.append(json.dumps(body).encode()),
            send_json(body),
        )
        answer("One\u2028line.", [("exec", {"command": "ls"})])(handler)

    rig, provider = relay(name, watched)
    body = rig.body(tools=EXEC, model=MODELS[name], stream=stream, **THINKING.get(name, {}))
    path = rig.path(MODELS[name], is_stream=stream)
    response = rig.post(path, body, {**rig.key_header(), "X-Title": "OpenClaw"})
    assert (provider.bodies, provider.paths) == ([body], [path])
    assert provider.headers_seen[0]["x-title"] == "OpenClaw"
    assert rig.relay.token not in json.dumps(provider.headers_seen)
    assert response.content == b"".join(written)
    [call] = rig.calls
    assert (call.text, call.finish_reason, call.model) == (
        "One\u2028line.",
        "tool_calls",
        MODELS[name],
    )
    assert [(one.name, one.arguments) for one in call.tool_calls] == [("exec", {"command": "ls"})]
    assert call.reasoning == ("" if name == "openrouter" else THOUGHT)


@pytest.mark.parametrize(
    ("name", "cached", "written"),
    [
        ("openrouter", 400, 100),
        ("anthropic", 400, 100),
        ("openai", 400, 100),
        ("google", 400, 0),
        ("ollama", 0, 0),
    ],
)
def test_cached_written_and_thinking_tokens_are_priced(relay, name, cached, written):
    details = {"cached_tokens": 400, "cache_write_tokens": 100}
    rig, _ = relay(
        name, answer("Hi", usage={**USAGE, "cost": None, "prompt_tokens_details": details})
    )
    rig.ask()
    [line] = rig.ledger.lines()
    cost = (1000 - cached - written) * 4 + cached * 0.5 + written * 5 + 50 * 20
    assert (line.usage.input_tokens, line.usage.output_tokens) == (1000, 50)
    assert line.usage.reasoning_tokens == (0 if name == "ollama" else 10)
    assert line.usage.cost == pytest.approx(cost / 1e6)


def test_thinking_that_is_only_in_the_total_is_priced(relay):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 21_010}
    rig, _ = relay("openrouter", answer("42", usage=usage))
    rig.ask()
    assert rig.ledger.spent == pytest.approx((1000 * 4 + 20_010 * 20) / 1e6)


def test_an_hours_cache_and_the_providers_own_summary_are_priced(relay):
    passes = [{"input_tokens": 9000, "output_tokens": 100}]
    passes += [{"input_tokens": 10, "cache_creation_input_tokens": 1000, "output_tokens": 5}]
    usage = {
        **passes[1],
        "cache_creation": {"ephemeral_1h_input_tokens": 1000},
        "iterations": passes,
    }
    body = {"type": "message", "content": [], "stop_reason": "end_turn", "usage": usage}
    rig, _ = relay("anthropic", lambda handler: handler.send_json(body))
    rig.ask(stream=False)
    assert rig.ledger.spent == pytest.approx((9010 * 4 + 1000 * 8 + 105 * 20) / 1e6)


@each_provider
def test_no_passing_fault_reaches_the_agent(relay, name, monkeypatch):
    monkeypatch.setattr(caller, "MAX_TRIES", 10)
    monkeypatch.setattr(caller, "MAX_REPLY_BYTES", 2**20)
    faults = {
        "HTTP 529": http_error(529, "Overloaded"),
        "the stream was cut": cut_short(answer("half-a-reply")),
        "no output for 1 s": stalled(answer("half-a-reply")),
        "a reply of over 1 MB": answer("word " * 2**18),
        "not a completion": lambda handler: handler.send_json(["not", "a", "reply"]),
        "ended the reply with insufficient_system": answer("half", finish="insufficient_system"),
    }
    rig, _ = relay(name, *faults.values(), HI, stall=1)
    response = rig.ask()
    assert (response.status_code, "half" in response.text) == (200, False)
    assert [words in call.fault for words, call in zip(faults, rig.calls[:-1], strict=True)] == [
        True
    ] * 6
    assert rig.calls[-1].text == "Hi there."
    assert rig.calls[1].usage.cost > 0


def test_a_finish_reason_that_we_do_not_know_ends_as_an_error(relay):
    rig, provider = relay("openrouter", answer("", finish="insufficient_system_resource"))
    rig.ask()
    assert (type(rig.traffic.fault), len(provider.requests)) == (TransientError, caller.MAX_TRIES)


@pytest.mark.parametrize(
    ("name", "failure"),
    [
        ("google", answer(finish="MALFORMED_FUNCTION_CALL")),
        (
            "google",
            lambda handler: handler.send_json({"promptFeedback": {"blockReason": "SAFETY"}}),
        ),
        ("anthropic", answer(finish="refusal")),
        ("openai", answer(finish="content_filter")),
        ("openrouter", answer(finish="function_call_filter: MALFORMED_FUNCTION_CALL")),
        ("openrouter", http_error(500, "Failed to parse tool call arguments as JSON")),
        ("ollama", http_error(500, "error parsing tool call: raw='{', err=unexpected end")),
    ],
)
def test_a_models_own_failure_is_not_retried_and_is_no_fault(relay, name, failure):
    rig, provider = relay(name, failure, HI)
    rig.ask()
    assert (len(provider.requests), rig.traffic.fault) == (1, None)


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        *((name, http_error(401, "Invalid key")) for name in MODELS),
        ("openrouter", http_error(429, "Insufficient balance. Please top up the account.")),
        ("openrouter", http_error(402, "You asked for 8000 tokens, but can only afford 12.")),
        ("anthropic", http_error(400, "Your credit balance is too low to access the API.")),
        ("google", http_error(400, "API key not valid. Please pass a valid API key.")),
    ],
)
def test_a_key_that_is_bad_or_spent_stops_the_run(relay, name, refusal):
    rig, provider = relay(name, refusal)
    rig.ask()
    assert "ACME_KEY" in rig.ledger.stop_reason
    assert len(provider.requests) == 1


@each_provider
def test_a_refusal_of_every_request_stops_that_contestant_alone(relay, name, tmp_path):
    rig, provider = relay(name, http_error(400, f"Unsupported value for {KEY}"), contestant="one")
    rig.ask(tools=EXEC)
    assert type(rig.traffic.fault) is TrialError
    assert [user_text(asked) for asked in provider.requests] == ["Hello.", TRIVIAL_PROMPT]
    another_worker = Ledger(tmp_path / "spend.jsonl")
    with pytest.raises(NotRun, match=r"one was stopped.*Unsupported value"):
        Account(another_worker, "", "agent", "one").check_funds()
    Account(another_worker, "", "agent", "two").check_funds()
    assert KEY not in (tmp_path / "spend.jsonl").read_text()


def test_a_refusal_of_one_case_stops_nobody(relay):
    rig, _ = relay("anthropic", http_error(400, "The image is too large"), HI, contestant="one")
    rig.ask()
    assert type(rig.traffic.fault) is TrialError
    Account(rig.ledger, "", "agent", "one").check_funds()
    assert rig.ledger.spent > 0


def test_an_agent_cannot_stop_its_contestant_with_a_request_of_its_own(relay):
    rig, provider = relay("anthropic", HI, contestant="one")
    assert [rig.ask().status_code, rig.ask(made_up=True).status_code] == [200, 400]
    Account(rig.ledger, "", "agent", "one").check_funds()
    assert len(provider.bodies) == 2


def test_an_output_limit_that_the_credit_does_not_cover_names_the_option(relay):
    rig, _ = relay("openrouter", http_error(402, "You asked for 50000, but can only afford 4000."))
    rig.ask()
    assert "--openclaw-max-tokens" in str(rig.traffic.fault)
    assert rig.ledger.stop_reason is None


@each_provider
def test_nothing_but_a_model_call_gets_the_key(relay, name):
    rig, provider = relay(name, HI, pages={"/api/v1/models": {"data": []}})
    paths = ["/v1/embeddings", "/v1/messages/batches", "/v1/responses/compact", "/api/pull"]
    paths += [f"/v1beta/models/{MODELS[name]}:batchGenerateContent", "/api/v1/keys"]
    assert {rig.post(path, rig.body(), rig.key_header()).status_code for path in paths} == {404}
    upgrade = {**rig.key_header(), "Connection": "Upgrade", "Upgrade": "websocket"}
    assert rig.http.get(rig.origin + rig.path("any"), headers=upgrade).status_code == 404
    assert rig.ask(token="guess").status_code == 401
    assert rig.http.get(f"{rig.origin}/api/v1/models").json() == {"data": []}
    assert provider.paths == []


def test_other_uses_of_the_providers_host_are_outside_requests(relay):
    rig, provider = relay("openai", HI)
    mocks = [HttpMock(url=f"{rig.origin}/v1/*", status=201)]
    rig.proxy.traffic = outside = OutsideTraffic(
        NetworkPolicy.of(False), [MockResponder(mocks, {})]
    )
    skills_key = rig.key_header("another")
    assert rig.post("/v1/audio/transcriptions", {}, skills_key).status_code == 201
    assert rig.post("/v1/responses", rig.body(), skills_key).status_code == 401
    assert rig.ask().status_code == 200
    outside.responders.clear()
    assert rig.http.get(f"{rig.origin}/docs").status_code == 403
    assert [(one.url.removeprefix(rig.origin), one.outcome) for one in outside.log.entries] == [
        ("/v1/audio/transcriptions", "mocked"),
        ("/v1/responses", "refused"),
        ("/docs", "refused"),
    ]
    assert (len(provider.paths), len(rig.traffic.forbidden)) == (1, 1)


def in_stream(*events):
    def write(handler):
        handler.begin_stream(comment=False)
        for event in events:
            handler.write(f"data: {json.dumps(event)}\n\n".encode())
        handler.write(b"")

    return write


def responses_error(code, message):
    begun = {"type": "response.created", "response": {"status": "in_progress", "output": []}}
    return in_stream(begun, {"type": "error", "error": {"code": code, "message": message}})


def test_a_request_that_is_turned_away_in_the_stream_costs_nothing(relay):
    limited = responses_error("rate_limit_exceeded", "Limit reached. Please try again in 0.6s.")
    too_long = responses_error("context_length_exceeded", "Your input exceeds the context window.")
    rig, _ = relay("openai", limited, too_long)
    assert "context length exceeded" in rig.ask().text
    assert (len(rig.calls), rig.ledger.spent) == (2, 0)
    assert rig.notices[0].endswith("in 1 s")


def test_googles_wait_is_kept(relay):
    error = {"code": 429, "message": "Quota exceeded.", "details": [{"retryDelay": "3600s"}]}
    rig, _ = relay("google", lambda handler: handler.send_json({"error": error}, 429))
    rig.ask()
    assert "a wait of 3,600 s" in str(rig.traffic.fault)


@each_provider
def test_a_cut_reply_is_not_priced_by_the_length_of_an_image(relay, name):
    data = base64.b64encode(random.Random(1).randbytes(2**20)).decode()
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
    rig, _ = relay(name, cut_short(HI), HI)
    rig.ask([HELLO[0], {"role": "user", "content": [image]}])
    assert 0 < rig.calls[0].usage.cost < 0.02


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("anthropic", "input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000"),
        ("openrouter", "This model's maximum prompt length is 131072 but the request has 140000."),
        ("ollama", "prompt too long; exceeded max context length by 4 tokens"),
    ],
)
def test_a_full_context_is_told_to_openclaw_in_any_wording(relay, name, message):
    rig, _ = relay(name, HI, http_error(400, message))
    rig.ask()
    assert "context length exceeded" in rig.ask().text
    assert rig.traffic.fault is None


def test_gemini_may_choose_to_say_nothing(relay):
    signature = base64.b64encode(bytes(range(256))).decode()
    content = {"role": "model", "parts": [{"text": "", "thoughtSignature": signature}]}
    silence = {
        "candidates": [{"content": content, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 900, "totalTokenCount": 900},
    }
    rig, _ = relay("google", in_stream(silence), HI)
    rig.ask()
    assert [(call.text, call.fault) for call in rig.calls] == [("", None)]


@pytest.mark.parametrize(
    ("name", "fields", "word"),
    [
        ("openrouter", {"plugins": [{"id": "web"}]}, "plugins"),
        ("anthropic", {"speed": "fast"}, "speed"),
        ("anthropic", {"tools": [{"type": "web_search_1", "name": "search"}]}, "web_search_1"),
        ("openai", {"tools": [{"type": "image_generation"}]}, "image_generation"),
        ("openai", {"background": True}, "background"),
        ("openai", {"service_tier": "priority"}, "service_tier"),
        ("google", {"tools": [{"googleSearch": {}}]}, "googleSearch"),
    ],
)
def test_what_cannot_be_metered_is_refused_and_noted(relay, name, fields, word):
    rig, provider = relay(name, HI)
    response = rig.post(rig.path("any"), rig.body() | fields, rig.key_header())
    assert (response.status_code, provider.paths) == (400, [])
    assert word in rig.traffic.forbidden[0]


def test_a_contestants_own_params_may_ask_for_it(relay):
    rig, provider = relay("openai", HI, params={"service_tier": "priority"})
    rig.ask(service_tier="priority")
    assert provider.bodies[0]["service_tier"] == "priority"


@each_provider
def test_no_other_model_takes_a_turn(relay, name):
    rig, provider = relay(name, HI)
    statuses = [rig.ask(model=model, tools=EXEC).status_code for model in ("own", "dear", "own")]
    assert statuses == [200, 400, 200]
    assert {asked["model"] for asked in provider.requests} == {MODELS[name]}
    assert "dear to take a turn" in rig.traffic.forbidden[0]


def test_a_side_call_is_charged_at_its_own_models_price(relay):
    rig, provider = relay("anthropic", HI, params={"temperature": 0})
    usage = {"prompt_tokens": 1_000_000, "completion_tokens": 1}
    provider.add("claude-haiku-4-5", plays(answer("A title", usage=usage)))
    rig.ask(TITLE, model="claude-haiku-4-5")
    [call] = rig.traffic.trajectory.side_calls
    assert (call.model, call.text) == ("claude-haiku-4-5", "A title")
    assert call.usage.cost == rig.ledger.spent == pytest.approx(1, abs=0.001)
    assert (rig.calls, rig.traffic.requests, rig.traffic.clock.is_running) == ([], 0, False)
    assert "temperature" not in provider.bodies[0]


@pytest.mark.parametrize(
    ("model", "named", "status"),
    [
        ("claude-opus-4-1", (), 400),
        ("claude-opus-4-1", ["claude-opus-4-1"], 200),
        ("x", ["x"], 400),
    ],
)
def test_a_side_call_needs_prices_and_leave_to_be_dearer(relay, model, named, status):
    rig, provider = relay("anthropic", HI, named=named)
    provider.add(model, plays(HI))
    assert rig.ask(TITLE, model=model).status_code == status
    assert len(provider.requests) == (status == 200)


def test_a_title_that_fails_does_not_end_the_trial(relay):
    rig, _ = relay("anthropic", HI)
    assert rig.ask(TITLE, model="claude-haiku-4-5").status_code == 400
    assert (rig.ask().status_code, rig.traffic.fault) == (200, None)
    assert "not a valid model" in rig.traffic.trajectory.side_calls[0].fault


@each_provider
@pytest.mark.parametrize("stream", [True, False])
def test_a_script_is_played_in_the_protocol_and_a_side_call_takes_no_move(relay, name, stream):
    moves = [Move(tool="exec", arguments={"command": "ls"}), Move(reply="Done.")]
    script, _ = relay(name, HI, source=ScriptedModel(moves, str))
    asked = [{"messages": TITLE}, {"tools": EXEC}, {"messages": TITLE}, {"tools": EXEC}]
    replies = [script.ask(stream=stream, **fields) for fields in asked]

    def repeat(reply):
        def write(handler):
            handler.begin_stream(reply.headers["Content-Type"], comment=False)
            handler.write(reply.content)
            handler.write(b"")

        return write

    reader, _ = relay(name, *map(repeat, replies))
    for _ in replies:
        reader.ask(stream=stream)
    assert [call.text for call in reader.calls] == [IDLE_REPLY, "", IDLE_REPLY, "Done."]
    assert reader.calls[1].tool_calls[0].arguments == {"command": "ls"}


@each_provider
def test_results_find_their_calls(relay, name):
    commands = [("exec", {"command": word}) for word in ("one", "two")]
    rig, _ = relay(name, answer(calls=commands), HI)
    rig.ask(tools=EXEC)
    calls = [
        {"id": f"c{n}", "function": {"name": tool, "arguments": json.dumps(given)}}
        for n, (tool, given) in enumerate(commands)
    ]
    results = [{"role": "tool", "tool_call_id": f"c{n}", "content": str(n)} for n in (0, 1)]
    rig.ask([*HELLO, {"role": "assistant", "tool_calls": calls}, *results], tools=EXEC)
    assert [call.result for call in rig.calls[0].tool_calls] == ["0", "1"]
    assert rig.calls[1].text == "Hi there."


def test_responses_can_go_on_from_a_stored_reply(relay):
    rig, _ = relay("openai", shell("ls"), HI)
    reply = rig.ask(tools=EXEC, stream=False, store=True).json()
    result = {
        "type": "function_call_output",
        "call_id": reply["output"][-1]["call_id"],
        "output": "a",
    }
    unknown = rig.ask(input=[result], previous_response_id="resp_of_another")
    assert unknown.json()["error"]["code"] == "previous_response_not_found"
    assert rig.ask(input=[result], previous_response_id=reply["id"]).status_code == 200
    assert rig.calls[0].tool_calls[0].result == "a"


@pytest.mark.parametrize("name", ["anthropic", "openai", "google"])
def test_a_reply_that_calls_a_callers_tool_keeps_its_signature(relay, name):
    rig, provider = relay(name, answer("Looking.", [("rates", {"of": "GBP"})]))
    bridge = rig.traffic.tool_bridge = ClientToolBridge()
    tools = bridge.begin(ClientTools([{"function": {"name": "rates"}}]), "required")
    system = {"role": "system", "content": bridge.mark + "Be good."}
    response = rig.ask([system, HELLO[1]], tools=tools, **THINKING.get(name, {}))
    assert [tool["function"]["name"] for tool in provider.requests[0]["tools"]] == ["rates"]
    assert SIGNATURE in response.text
    assert tools[0]["function"]["name"] in response.text


@each_provider
def test_an_error_after_a_long_wait_is_sent_in_the_stream(relay, name, monkeypatch):
    monkeypatch.setattr(relay_server, "KEEP_ALIVE_SECONDS", 0.01)
    rig, _ = relay(name, HI, after(0.2, http_error(400, "The prompt is too long")))
    rig.ask()
    response = rig.ask()
    last = response.text.strip().splitlines()[-1].removeprefix("data: ")
    assert response.status_code == 200
    assert "context length exceeded" in str(json.loads(last)["error"])


@pytest.mark.parametrize(
    ("indexes", "arguments"), [((0, 0), "{}"), ((None, None), "{}"), ((0, 1), {"command": "ls"})]
)
def test_a_replay_spells_calls_so_that_openclaw_drops_the_same_ones(relay, indexes, arguments):
    def spelling(response):
        events = [json.loads(data) for data in re.findall(r"data: ({.*)", response.text)]
        calls = [c for one in events for c in one["choices"][0]["delta"].get("tool_calls", ())]
        return [(call["index"], call["function"]["arguments"]) for call in calls]

    function = {"name": "exec", "arguments": arguments}
    deltas = [
        {"tool_calls": [{"index": index, "id": id, "function": function}]}
        for index, id in zip(indexes, "ab", strict=True)
    ]
    chunks = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": "tool_calls"}]
    live, _ = relay("openrouter", in_stream(*({"choices": [chunk]} for chunk in chunks)))
    spelled = spelling(live.ask(tools=EXEC))
    step = step_of(live.traffic.exchanges[0], {}, str).model_dump_json(exclude_defaults=True)
    recording = Recording.model_construct(
        steps=[RecordedStep.model_validate_json(step)], messages=[], openclaw_version=None
    )
    context = AttemptContext()
    replay, _ = relay("openrouter", HI, source=RecordedModel(recording, context, {}, (), str, None))
    replay.traffic.trajectory = context.trajectory
    assert spelling(replay.ask(tools=EXEC)) == spelled == [(one, arguments) for one in indexes]
