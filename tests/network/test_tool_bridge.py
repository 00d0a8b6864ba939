"""A caller's tools and history, between OpenClaw's spelling and the model's."""

import asyncio
import json

import pytest

from pytest_openclaw.network.client_tools import ClientToolBridge, ClientTools
from pytest_openclaw.network.completion import Completion
from pytest_openclaw.network.protocols import PROTOCOLS
from pytest_openclaw.openclaw.conversation import read_history, say_the_same, why_no_caller_tools
from support.collecting import refusal
from support.relay import chat_request

CHAT = PROTOCOLS["chat"]
PENDING = '{"status": "pending", "message": "Tool execution delegated to client"}'
USER = {"role": "user", "content": "Go."}


def tools(*names):
    return [{"type": "function", "function": {"name": name}} for name in names]


def calling(*calls):
    functions = [{"name": name, "arguments": arguments} for name, arguments in calls]
    made = [{"id": f"c{n}", "function": one} for n, one in enumerate(functions)]
    return {"role": "assistant", "content": None, "tool_calls": made}


def result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def through(bridge, said, offered, *deltas, is_ours=True, finish="tool_calls", instructions=""):
    """What the model was asked, if it was, and what OpenClaw got."""
    asked = []

    async def model(request):
        asked.append(request.body)
        completion = Completion()
        for delta in deltas:
            CHAT.read_event(completion, {"choices": [{"delta": delta}]})
        CHAT.read_event(completion, {"choices": [{"delta": {}, "finish_reason": finish}]})
        return completion

    ours = f"Be good.\n## Context\n{instructions}{bridge.mark}\n## End"
    prompt = ours if is_ours else "Summarise."
    request = chat_request([{"role": "system", "content": prompt}, *said], offered)
    completion = asyncio.run(bridge.answer(request, model))
    return next(iter(asked), None), completion


def test_names_that_would_collide_stay_apart():
    names = ["a.b", "a_b", "a b", "x" * 70, "x" * 71]
    offer = ClientTools(tools(*names))
    shown = [tool.shown for tool in offer.tools]
    assert shown == ["a_b_2", "a_b", "a_b_3", "x" * 64, "x" * 60 + "_2"]
    assert [offer.own_names[name] for name in shown] == names


def test_bad_tools_and_choices_are_refused():
    assert "Two tools are named" in refusal(ClientTools, tools("a", "a"))
    assert "Tool 2 should be" in refusal(ClientTools, [*tools("a"), {"name": "bare"}])
    assert "tool_choice cannot be" in refusal(ClientTools().choice_for_model, "required")
    assert ClientTools(tools("a.b")).choice_for_model(tools("a.b")[0]) == tools("a_b")[0]


@pytest.mark.parametrize("is_behind_search", [False, True])
def test_a_call_goes_out_and_its_result_comes_back(is_behind_search):
    bridge = ClientToolBridge()
    aliased = bridge.begin(ClientTools(tools("read", "a.b")), "required")
    offered = tools("read", "exec") + (tools("tool_call") if is_behind_search else aliased)
    start = {
        "index": 0,
        "id": "c0",
        "signature": "s",
        "function": {"name": "a_b", "arguments": "{"},
    }
    rest = {"index": 0, "function": {"arguments": '"x": 1.0}'}}
    own = {"index": 1, "id": "c1", "function": {"name": "exec", "arguments": "{}"}}
    deltas = {"tool_calls": [start]}, {"tool_calls": [rest, own]}
    asked, got = through(bridge, [USER], offered, *deltas)
    names = [tool["function"]["name"] for tool in asked["tools"]]
    assert names == ["exec", *["tool_call"] * is_behind_search, "read", "a_b"]
    assert (asked["messages"][0]["content"], asked["tool_choice"]) == (
        "Be good.\n## End",
        "required",
    )
    assert got.tool_calls[0].name in [tool["function"]["name"] for tool in offered]
    assert b'"signature": "s"' in CHAT.write_reply(got, is_stream=True)

    echo = calling(*((call.name, call.arguments) for call in got.tool_calls))
    said = [USER, echo, result("c0", PENDING), result("c1", "ran")]
    asked, pause = through(bridge, said, offered)
    assert asked is None

    bridge.pending_calls[0].result = "2"
    assert aliased[1] in bridge.begin(ClientTools(), None)
    said += [{"role": "assistant", "content": pause.text}, {**USER, "content": bridge.mark}]
    asked, _ = through(bridge, said, offered)
    restored = calling(("a_b", '{"x": 1.0}'), ("exec", "{}"))
    assert asked["messages"][1:] == [USER, restored, result("c0", "2"), result("c1", "ran")]


@pytest.mark.parametrize(
    ("names", "finish", "told"),
    [
        (["a", "exec"], "stop", "tool_calls"),
        (["a"], None, "tool_calls"),
        (["a"], "length", "tool_calls"),
        (["a", "exec"], "length", "length"),
        (["exec"], "stop", "stop"),
    ],
)
def test_a_callers_calls_are_kept_however_the_answer_ends(names, finish, told):
    bridge = ClientToolBridge()
    offered = tools("exec") + bridge.begin(ClientTools(tools("a")), None)
    delta = {**calling(*((name, "{}") for name in names)), "content": "Sure."}
    _, got = through(bridge, [USER], offered, delta, finish=finish)
    assert {chunk["choices"][0].get("finish_reason") for chunk in CHAT.write_events(got)} == {
        None,
        told,
    }
    assert (got.text, len(got.tool_calls)) == ("Sure.", len(names))


@pytest.mark.parametrize(("own", "handed_over"), [([], ["made.up", "a"]), (["exec"], ["a"])])
def test_a_made_up_call_is_the_callers_when_openclaw_has_no_tools(own, handed_over):
    bridge = ClientToolBridge()
    offered = tools(*own) + bridge.begin(ClientTools(tools("a")), None)
    _, got = through(bridge, [USER], offered, calling(("made.up", '{"x":1}'), ("a", "{}")))
    assert [pending.tool.name for pending in bridge.pending_calls] == handed_over
    assert bridge.pending_calls[0].arguments == ("{}" if own else '{"x":1}')
    assert got.tool_calls[0].name == ("made.up" if own else offered[0]["function"]["name"])
    assert bridge.begin(ClientTools(), None) == offered[-1:]


def test_calls_that_share_an_id_get_one_each():
    bridge = ClientToolBridge()
    offered = bridge.begin(ClientTools(tools("a")), None)
    parts = [{"name": "a", "arguments": "{"}, {"arguments": "}"}]
    deltas = [
        {"tool_calls": [{"index": index, "id": "same", "function": part}]}
        for part in parts
        for index in (0, 1)
    ]
    _, got = through(bridge, [USER], offered, *deltas)
    assert len({call.id for call in got.tool_calls}) == len(got.tool_calls) == 2
    assert [bridge.number_of(call.name, call.arguments) for call in got.tool_calls] == [0, 1]


def test_a_heading_that_ends_the_callers_instructions_stays():
    asked, _ = through(ClientToolBridge(), [USER], [], instructions="Add up.\n## Answer\n\n")
    assert asked["messages"][0]["content"] == "Be good.\n## Context\nAdd up.\n## Answer\n## End"


def test_other_conversations_are_left_alone():
    bridge = ClientToolBridge(earlier=[USER])
    bridge.begin(ClientTools(tools("a")), None)
    asked, _ = through(bridge, [], tools("exec"), is_ours=False)
    assert (len(asked["messages"]), asked["tools"]) == (1, tools("exec"))


def test_a_history_says_the_same_however_the_caller_keeps_it():
    strict = [USER, calling(("a", '{"x":1}'), ("b", "")), result("c1", "[2]"), result("c0", "one")]
    bare = [{"name": "a", "arguments": {"x": 1}}, {"name": "b"}]
    loose = [USER, {"role": "assistant", "content": "On it.", "tool_calls": bare}]
    loose += [result(None, "one"), {"role": "system", "content": "Hurry."}, result(None, [2])]
    instructions, said = read_history(loose)
    assert instructions == ["Hurry."]
    assert say_the_same(said, read_history(strict)[1])
    assert not say_the_same(said, said[:-1])
    assert json.loads(said[1]["tool_calls"][0]["function"]["arguments"]) == {"x": 1}


@pytest.mark.parametrize(
    ("history", "said"),
    [
        ([], "must end with"),
        ([USER, {"role": "assistant", "content": "Hi."}], "must end with"),
        (["Go."], "Message 1 needs a role"),
        ([USER, calling(("a", "")), USER], 'answers the call "c0"'),
        ([USER, result("c9", "x")], "Message 2 is a result, but no such call"),
    ],
)
def test_a_bad_history_is_refused(history, said):
    assert said in refusal(read_history, history)


def test_what_cannot_take_tools_says_so():
    assert "2026.4.15 cannot" in why_no_caller_tools("2026.4.15", "gateway")
    assert "cli" in why_no_caller_tools("2026.9.6", "cli")
    assert why_no_caller_tools("2026.6.11", "gateway") is None
    assert why_no_caller_tools("", "gateway") is None
