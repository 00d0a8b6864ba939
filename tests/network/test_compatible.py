"""What is done for a compatible endpoint, whose address OpenClaw does not see."""

import json
from contextlib import ExitStack

import pytest

from pytest_openclaw.network.endpoint import Endpoint, outgoing
from pytest_openclaw.network.ledger import Ledger
from support.provider import KEY, answer, first, plays
from support.relay import HELLO, relay_to

READ = {"type": "function", "function": {"name": "read", "parameters": {}}}
SIGNATURE = {"google": {"thought_signature": "U0lHTkVE"}}


@pytest.fixture
def relay(provider, tmp_path, monkeypatch):
    monkeypatch.setenv("ACME_KEY", KEY)

    def start(*answers, url=provider.url):
        provider.add("m", first(answers, plays(answer("Done."))))
        endpoint = Endpoint(model="m", base_url=url, api_key_env="ACME_KEY")
        return stack.enter_context(relay_to(endpoint, Ledger(tmp_path / "spend.jsonl", None)))

    with ExitStack() as stack:
        yield start


def call(id, path="a", **more):
    function = {"name": "read", "arguments": json.dumps({"path": path})}
    return {"id": id, "type": "function", "function": function, **more}


def streams(*deltas):
    def write(handler):
        handler.begin_stream()
        for delta in deltas:
            handler.event(delta)
        handler.event({}, "tool_calls")
        handler.write(b"")

    return write


def as_openclaw_keeps(*calls):
    """With none of the reasoning."""
    results = [{"role": "tool", "tool_call_id": one["id"], "content": "x"} for one in calls]
    return [{"role": "assistant", "content": None, "tool_calls": list(calls)}, *results]


def sent_after(rig, provider, *turns):
    messages = list(HELLO)
    for turn in ([], *turns):
        messages += turn
        assert rig.ask(messages, tools=[READ]).status_code == 200
    return provider.requests[-1]["messages"][len(HELLO) :]


@pytest.mark.parametrize(
    ("deltas", "expected"),
    [
        (
            [{"reasoning_content": "So "}, {"reasoning_content": "on."}],
            {"reasoning_content": "So on."},
        ),
        ([{"content": "<think>Hm."}, {"content": "</think>"}], {"content": "<think>Hm.</think>"}),
        ([{"content": "Plain words are OpenClaw's to keep."}], {}),
    ],
)
def test_reasoning_goes_back_with_its_call(relay, provider, deltas, expected):
    rig = relay(streams(*deltas, {"tool_calls": [call("call_1")]}))
    kept = as_openclaw_keeps(call("call1"))
    assert sent_after(rig, provider, kept) == [kept[0] | expected, kept[1]]


def test_a_thought_signature_goes_back_on_the_call_that_had_it(relay, provider):
    rig = relay(streams({"tool_calls": [call("c1", extra_content=SIGNATURE), call("c2", "b")]}))
    sent = sent_after(rig, provider, as_openclaw_keeps(call("c1"), call("c2", "b")))
    assert [one.get("extra_content") for one in sent[0]["tool_calls"]] == [SIGNATURE, None]


def test_details_go_back_whole_with_the_id_that_they_name(relay, provider):
    text = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 1, "id": "tool_read_1", "data": "c2Vj"}
    pieces = [text | {"text": "So "}, text | {"text": "on.", "signature": "s"}, sealed]
    deltas = [{"reasoning_details": [piece]} for piece in pieces]
    rig = relay(streams(*deltas, {"tool_calls": [call("tool_read_1")]}))
    said, result = sent_after(rig, provider, as_openclaw_keeps(call("toolread1")))
    assert said["reasoning_details"] == [text | {"text": "So on.", "signature": "s"}, sealed]
    assert said["tool_calls"][0]["id"] == result["tool_call_id"] == "tool_read_1"


@pytest.mark.parametrize("paths", ["ab", "aa"])
def test_calls_that_share_an_id_each_get_their_own_reasoning(relay, provider, paths):
    replies = [
        streams({"reasoning_content": f"{n}", "tool_calls": [call("functions.read:0", path)]})
        for n, path in enumerate(paths)
    ]
    ids = "functionsread0", "functionsread0a1b2c3d4"
    turns = [as_openclaw_keeps(call(id, path)) for id, path in zip(ids, paths, strict=True)]
    sent = sent_after(relay(*replies), provider, *turns)
    assert [one["reasoning_content"] for one in sent[::2]] == ["0", "1"]


def test_azure_gets_its_version_and_its_own_header(relay, provider):
    provider.key = None
    path = "/openai/deployments/m/chat/completions?api-version=2024-10-21"
    relay(url=provider.url.replace("/api/v1", path)).ask()
    assert provider.paths == [path]
    assert provider.headers_seen[0]["api-key"] == KEY
    assert "Authorization" not in provider.headers_seen[0]


@pytest.mark.parametrize(
    ("host", "fields"),
    [
        ("api.mistral.ai", {"max_tokens"}),
        ("api.moonshot.ai", {"max_tokens", "stream_options"}),
        ("notmistral.ai", {"max_completion_tokens", "stream_options"}),
    ],
)
def test_a_host_gets_the_output_limit_under_the_name_that_it_takes(host, fields):
    request = {"messages": HELLO, "max_completion_tokens": 9, "stream_options": {}}
    sent = outgoing(request, Endpoint(model="m", base_url=f"https://{host}/v1"))
    assert sent.keys() - {"model", "messages"} == fields
