"""Messages, responses, faults and the factories, on the transport that needs no OpenClaw."""

import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from pytest_openclaw import (
    BadInput,
    BudgetSpent,
    ClientError,
    KeyRefused,
    NoAnswer,
    OpenClawClient,
    ProviderError,
    TimedOut,
    build_bfcl_agent_fn,
    build_clawbench_agent_fn,
    build_lifeops_bench_agent_fn,
)
from support.clients import AREA, MODEL, WEATHER, Bank, banker, tool
from support.manual import examples
from support.provider import (
    COST,
    KEY,
    answer,
    first,
    http_error,
    plays,
    stalled_stream,
    use,
    user_text,
)

HI = {"role": "user", "content": "Hi"}


def said(request):
    return [(message["role"], message["content"]) for message in request["messages"]]


def test_direct_sends_what_it_is_given_and_says_that_it_is_not_openclaw(provider, direct):
    calls = [("geometry.area", {"side": 2}), ("geometry.area", {"side": 3}), ("usage", {})]
    provider.add(MODEL, plays(answer("So.", calls, extra={"reasoning": "Hm."})))
    given = {"messages": [HI], "tools": [AREA, tool("usage")], "tool_choice": "auto"}
    labels = {"task_id": "t", "is_relevant": True, "category": "simple", "observation": None}
    response = direct.send_message("Hi", {**given, **labels, "temperature": 0, "max_tokens": 9})

    sampling = {"temperature": 0, "max_completion_tokens": 9}
    assert provider.requests == [{**given, **sampling, "model": MODEL}]
    assert (response.text, response.thought) == ("So.", "Hm.")
    assert [(call["name"], call["arguments"]) for call in response.tool_calls] == calls
    assert response.actions == [name for name, _ in calls]
    assert (response.transport, response.label[:12]) == ("direct", "not OpenClaw")
    params = response.params
    assert (params["geometry.area"], params["tool_calls"]) == ({"side": 3}, response.tool_calls)
    assert params["_meta"]["openclaw_adapter"]["transport"] == "direct_openai_compatible"
    assert params["usage"] == {
        "prompt_tokens": 1000,
        "completion_tokens": 50,
        "total_tokens": 1050,
        "prompt_tokens_details": {"cached_tokens": 400, "cache_write_tokens": 0},
    }
    assert response.usage.cost == direct.usage.cost == COST


def test_what_was_not_reported_is_not_made_up(provider, direct):
    provider.catalog = None
    provider.add("m", plays(answer(calls=[("weather", [1])], usage=None)))
    response = OpenClawClient(model="m", direct_openai_compatible=True).send_message("Hi")
    assert "usage" not in response.params
    assert (response.usage.cost, response.tool_calls[0]["arguments"]) == (None, "[1]")


def test_only_a_session_id_carries_a_conversation_on(provider, direct):
    direct.reset("first", "b")
    direct.send_message("One", {"session_id": 7, "system_prompt": "Be brief."})
    direct.send_message("Two")
    direct.send_message("Three", {"session_id": "7"})
    with ThreadPoolExecutor() as pool:
        pool.submit(direct.reset, "another thread's task", "b").result()
    direct.send_message("Four", {"session_id": "7"})
    assert direct.reset("t", "b") == {"task_id": "t", "benchmark": "b", "ready": True}
    direct.send_message("Five", {"session_id": "7"})

    _, two, three, four, five = map(said, provider.requests)
    assert (two, five) == ([("user", "Two")], [("user", "Five")])
    assert [text for _, text in three] == ["Be brief.", "One", "Hello.", "Three"]
    assert four[:4] == three


@pytest.mark.parametrize("way", ["asyncio.run", "to_thread", "pool"])
def test_reset_forgets_what_was_sent_from_a_helping_thread_or_task(provider, direct, way):
    message = "Hi", {"session_id": "s"}
    with ThreadPoolExecutor(1) as pool:
        send = {
            "asyncio.run": lambda: asyncio.run(direct.send_message_async(*message)),
            "to_thread": lambda: asyncio.run(asyncio.to_thread(direct.send_message, *message)),
            "pool": lambda: pool.submit(direct.send_message, *message).result(),
        }[way]
        for task in "ab":
            send()
            send()
            direct.reset(task, "b")
        send()
    assert [len(request["messages"]) for request in provider.requests] == [1, 3, 1, 3, 1]


def test_messages_displace_neither_the_text_nor_the_system_prompt(provider, direct):
    earlier = [HI, {"role": "assistant", "content": "Yes?"}]
    direct.send_message("Hi", {"messages": earlier, "system_prompt": "Be brief."})
    assert [text for _, text in said(provider.requests[0])] == ["Be brief.", "Hi", "Yes?", "Hi"]
    assert len(earlier) == 2


def test_a_result_told_as_text_leaves_no_call_open(provider, direct):
    provider.add(MODEL, plays(use("weather", city="Lyon"), answer("Wet.")))
    for text in ("Weather?", "It said: rain."):
        direct.send_message(text, {"session_id": "s", "tools": [WEATHER]})
    assert [role for role, _ in said(provider.requests[1])] == ["user", "assistant", "tool", "user"]


@pytest.mark.parametrize(
    ("text", "context", "problem"),
    [
        (" ", None, "nothing to send"),
        (None, None, "text should be text"),
        ("Hi", "s", "context should be a dict"),
        ("Hi", {"sesion_id": "s"}, "Did you mean 'session_id'"),
        ("Hi", {"tools": [WEATHER, WEATHER["function"]]}, "Tool 2 should be"),
        ("Hi", {"tool_choice": "required"}, "tool_choice cannot be"),
        ("Hi", {"messages": [{"role": "user", "content": {1}}]}, "must be JSON"),
        ("Hi", {"temperature": "warm"}, "temperature should be a number"),
    ],
)
def test_a_wrong_message_is_named_and_not_sent(provider, direct, text, context, problem):
    with pytest.raises(BadInput, match=problem):
        direct.send_message(text, context)
    assert not provider.requests


@pytest.mark.parametrize(
    ("faults", "kind", "cause"),
    [
        ([http_error(401, f"Bad key {KEY}")], KeyRefused, "refuses the key in CEREBRAS_API_KEY"),
        ([http_error(404, f"No such model for {KEY}")], ProviderError, "HTTP 404: No such model"),
        ([http_error(429, retry_after=0)] * 6, ProviderError, "HTTP 429.*the last of 6 tries"),
        ([http_error(400, "The maximum context is 8")], NoAnswer, "maximum context is 8"),
    ],
)
def test_a_fault_is_typed_and_leaves_the_session_as_it_was(provider, direct, faults, kind, cause):
    provider.add(MODEL, first(faults, plays(answer("Hello."))))
    with pytest.raises(kind, match=cause) as raised:
        direct.send_message("One", {"session_id": "s"})
    assert isinstance(raised.value, RuntimeError)
    assert KEY not in str(raised.value)
    assert direct.send_message("Two", {"session_id": "s"}).text == "Hello."
    assert said(provider.requests[-1]) == [("user", "Two")]


def test_a_message_times_out(provider):
    provider.add(MODEL, plays(stalled_stream))
    with pytest.raises(TimedOut, match=r"timeout_s, 0.2 s"):
        OpenClawClient(direct_openai_compatible=True, timeout_s=0.2).send_message("Hi")


def test_the_budget_stops_calls_and_needs_prices(provider):
    client = OpenClawClient(direct_openai_compatible=True, budget=COST * 1.5)
    for _ in range(2):
        client.send_message("Hi")
    with pytest.raises(BudgetSpent, match=r"\$0.0015 is spent: \$0.0020"):
        client.send_message("Hi")
    assert len(provider.requests) == 2

    provider.catalog = None
    usage = {"prompt_tokens": 1_000_000, "completion_tokens": 0}
    provider.add("m", plays(answer("Hello.", usage=usage)))
    given = {"model": "m", "direct_openai_compatible": True, "budget": 1}
    with pytest.raises(BadInput, match="m has no known prices"):
        OpenClawClient(**given).send_message("Hi")
    assert (
        OpenClawClient(**given, prices={"input": 3, "output": 9}).send_message("Hi").usage.cost == 3
    )


def test_async_messages_overlap_and_leave_the_loop_free(provider):
    together = threading.Barrier(4, timeout=60)

    def model(request):
        together.wait()
        return answer(user_text(request), usage={"prompt_tokens": int(user_text(request))})

    async def main():
        async with OpenClawClient(direct_openai_compatible=True) as client:
            await client.wait_until_ready_async()
            return await asyncio.gather(*map(client.send_message_async, "1234")), client

    provider.add(MODEL, model)
    responses, client = asyncio.run(main())
    assert [(r.text, r.usage.input_tokens) for r in responses] == [(str(n), n) for n in range(1, 5)]
    assert client.usage.input_tokens == 10


def test_closing_ends_a_message_on_its_way_and_refuses_the_next(provider, direct):
    arrived = threading.Event()
    provider.add(MODEL, lambda _: arrived.set() or stalled_stream)
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(direct.send_message, "Hi")
        assert arrived.wait(60)
        direct.close()
        assert "closed before" in str(sent.exception())
    with pytest.raises(ClientError, match="is closed"):
        direct.send_message("Hi")


def test_bfcl_leaves_the_model_free_and_a_label_is_the_model_that_ran(provider, monkeypatch):
    monkeypatch.setenv("OPENCLAW_DIRECT_OPENAI_COMPAT", "1")
    provider.add("m", plays(answer("No tool fits.")))
    result = asyncio.run(build_bfcl_agent_fn(model_name="m")("Sing.", [WEATHER]))
    assert result == {
        "name": "",
        "arguments": {},
        "text": "No tool fits.",
        "tool_calls": [],
        "thought": None,
        "model_name": "m",
        "transport": "direct",
        "label": "not OpenClaw (direct to the provider)",
    }
    assert "tool_choice" not in provider.requests[0]


def test_clawbench_sends_its_scenario_once_and_the_history_as_messages(provider, direct):
    provider.add(MODEL, plays(use("weather", city="Lyon"), answer("Wet.")))
    scenario = {"system_prompt": "Be brief.", "prompt": "Weather?"}
    agent = build_clawbench_agent_fn(client=direct, scenario_yaml=scenario, fixtures={"at": "Lyon"})
    one = asyncio.run(agent([], [WEATHER]))
    assert one["usage"] == {"prompt_tokens": 1000, "completion_tokens": 50}
    assert (one["cost_usd"], one["model_name"]) == (COST, MODEL)
    history = [
        SimpleNamespace(role="user", content="Weather?"),
        {"role": "assistant", "tool_calls": one["tool_calls"]},
        {"role": "tool", "tool_call_id": one["tool_calls"][0]["id"], "content": {"rain": True}},
    ]
    assert asyncio.run(agent(history, [WEATHER]))["text"] == "Wet."
    opening = [("system", 'Be brief.\n\nFixtures:\n{"at": "Lyon"}'), ("user", "Weather?")]
    rest = [("assistant", ""), ("tool", '{"rain": true}')]
    assert list(map(said, provider.requests)) == [opening, opening + rest]

    assert (
        asyncio.run(build_clawbench_agent_fn(client=direct, scenario_yaml={})([], []))["text"] == ""
    )
    assert len(provider.requests) == 2


def test_clawbench_keeps_its_prompt_in_place_when_the_user_says_more(provider, direct):
    agent = build_clawbench_agent_fn(client=direct, scenario_yaml={"prompt": "Weather?"})
    asyncio.run(agent([{"role": "assistant", "content": "Where?"}, HI], []))
    asyncio.run(agent([HI], []))
    assert list(map(said, provider.requests)) == [
        [("user", "Weather?"), ("assistant", "Where?"), ("user", "Hi")],
        [("system", "Weather?"), ("user", "Hi")],
    ]


def test_lifeops_keeps_its_clock_and_returns_the_runners_own_class(provider, direct, monkeypatch):
    class Turn(SimpleNamespace):
        pass

    monkeypatch.setitem(sys.modules, "eliza_lifeops_bench.types", SimpleNamespace(MessageTurn=Turn))
    provider.add(MODEL, banker)
    agent = build_lifeops_bench_agent_fn(client=direct, now_iso="2030-01-02T03:04:05Z")
    assert asyncio.run(agent([], [])).content == ""
    last = asyncio.run(Bank().play(agent))[-1]
    assert (type(last), last.content, last.transport) == (Turn, "You have 96.", "direct")
    assert (last.input_tokens, last.cache_read_input_tokens, last.cost_usd) == (1000, 400, COST)
    assert len(provider.requests) == 15
    assert all("NOW: 2030-01-02" in said(request)[0][1] for request in provider.requests)


@pytest.mark.parametrize("example", examples("python-client.md", "python"))
def test_the_manuals_examples_run(provider, monkeypatch, capsys, example):
    def model(request):
        is_due = request.get("tools") and request["messages"][-1]["role"] == "user"
        return use("weather.today", city="Lyon") if is_due else answer("Scripted.")

    monkeypatch.setenv("OPENCLAW_DIRECT_OPENAI_COMPAT", "1")
    provider.add(MODEL, model)
    exec(example, {})
    assert "Scripted." in capsys.readouterr().out
