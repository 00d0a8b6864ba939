import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_openclaw.core.trajectory import ModelCall, attach_results, read_tool_call
from pytest_openclaw.network.completion import Completion, ProviderFault, from_response
from pytest_openclaw.network.protocols import PROTOCOLS

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                [
                    *("choices", "delta", "message", "tool_calls", "function", "index", "error"),
                    *("content", "arguments", "usage", "metadata", "code", "id", "args", "name"),
                    *("type", "output", "response", "candidates", "parts", "functionCall", "done"),
                ]
            ),
            inner,
            max_size=3,
        )
    ),
)


@pytest.mark.parametrize(
    "wrapper",
    [
        {"id": "web_search", "args": {"query": "x"}},
        {"id": "openclaw:core:web_search", "input": {"query": "x"}},
        {"name": " web_search ", "query": "x"},
        {"toolId": "web_search", "args": {}, "args.query": "x"},
        {"args": {"id": "web_search", "query": "x"}},
        {"args": {"id": "web_search", "args": {"query": "x"}}},
        {"id": "web_search", "args": '{"query": "x"}'},
    ],
)
def test_tool_call_is_unwrapped_however_it_is_spelled(wrapper):
    call = read_tool_call("1", "tool_call", json.dumps(wrapper), 1)
    assert (call.name, call.arguments) == ("web_search", {"query": "x"})


def test_an_error_reads_the_same_with_ollamas_prefix():
    call = read_tool_call("1", "read", "{}", 1)
    asking = {"tool_calls": [{"id": "1", "function": {"name": "read", "arguments": "{}"}}]}
    result = {"role": "tool", "tool_call_id": "1", "content": '[tool error] {"status": "error"}'}
    attach_results([ModelCall(turn=1, tool_calls=[call])], [asking, result])
    assert call.result == '{"status": "error"}'


def test_broken_arguments_are_kept_as_written():
    assert read_tool_call("1", "exec", '{"comm', 1).arguments == {"unparsed": '{"comm'}


def test_results_find_their_calls_though_ids_are_rewritten_and_repeat():
    calls, messages = [], []
    for results in (["first", "second"], ["third", "fourth"]):
        asked = [read_tool_call(f"call_{n}", "exec", '{"command": "date"}', 1) for n in (0, 1)]
        calls.append(ModelCall(turn=1, tool_calls=asked))
        ids = ["call0", "call1"] if not messages else ["call0x9", "call1x9"]
        function = {"name": "exec", "arguments": '{"command":"date"}'}
        messages.append({"tool_calls": [{"id": id, "function": function} for id in ids]})
        messages += [
            {"role": "tool", "tool_call_id": id, "content": result}
            for id, result in zip(ids, results, strict=True)
        ]
        attach_results(calls, messages)
        attach_results(calls, messages)
    found = [tool_call.result for call in calls for tool_call in call.tool_calls]
    assert found == ["first", "second", "third", "fourth"]


def test_calls_that_share_an_index_are_told_apart_by_id():
    completion = Completion()
    for part in [
        {"index": 0, "id": "a", "function": {"name": "ls", "arguments": "{"}},
        {"index": 0, "function": {"arguments": "}"}},
        {"index": 0, "id": "b", "function": {"name": "read", "arguments": "{}"}},
    ]:
        PROTOCOLS["chat"].read_event(completion, {"choices": [{"delta": {"tool_calls": [part]}}]})
    assert [(call.name, call.arguments) for call in completion.tool_calls] == [
        ("ls", "{}"),
        ("read", "{}"),
    ]


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
@settings(deadline=None)
@given(JSON, st.integers(400, 599))
def test_any_json_from_a_provider_is_a_reply_or_a_named_fault(protocol, value, status):
    body = json.dumps(value).encode()
    assert str(from_response(status, body, {})).startswith(f"HTTP {status}")
    completion = Completion()
    with suppress(ProviderFault):
        protocol.read_json(completion, body)
        assert json.loads(protocol.write_reply(completion, is_stream=False))


@given(JSON)
def test_any_wrapped_arguments_give_a_call(value):
    assert isinstance(read_tool_call("1", "tool_call", json.dumps(value), 1).arguments, dict)
