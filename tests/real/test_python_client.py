"""The client on real OpenClaw: one gateway of each version, and one turn of the command.

The newer has its own tools and a user's installation. The older has neither, and is a binary_path.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from pytest_openclaw import (
    NoAnswer,
    OpenClawClient,
    OpenClawFailed,
    ProviderError,
    build_bfcl_agent_fn,
    build_lifeops_bench_agent_fn,
)
from pytest_openclaw.core.workspace import read_folder
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.install import install_openclaw
from support.clients import (
    MODEL,
    ROWS,
    Bank,
    banker,
    calls_of,
    is_right,
    stand_in_for_cerebras,
    tool_names,
)
from support.leftovers import processes_of
from support.provider import (
    COST,
    KEY,
    Provider,
    answer,
    by_prompt,
    http_error,
    plays,
    shell,
    use,
    user_text,
)
from support.versions import OLDER

pytestmark = pytest.mark.real


def running_in(temporary):
    return processes_of(SimpleNamespace(env={"TMPDIR": f"{temporary}/openclaw-"}))


def leftovers(temporary):
    return [*running_in(temporary), *temporary.glob("openclaw-*")]


@pytest.fixture(scope="module", params=[PINNED_VERSION, OLDER])
def rig(request, tmp_path_factory):
    temporary, state = tmp_path_factory.mktemp("tmp"), tmp_path_factory.mktemp("state")
    (state / "workspace").mkdir()
    (state / "workspace/SOUL.md").write_text("You are a lighthouse keeper.")
    (state / "mine.json5").write_text("{tools: {deny: ['write']}} // Mine")
    before, models, has_tools = read_folder(state), {}, request.param == PINNED_VERSION
    with Provider() as provider, pytest.MonkeyPatch.context() as patch:
        stand_in_for_cerebras(patch, provider)
        patch.setattr(tempfile, "tempdir", str(temporary))
        provider.add(MODEL, by_prompt(models))
        if has_tools:
            patch.setenv("OPENCLAW_STATE_DIR", str(state))
            patch.setenv("OPENCLAW_CONFIG_PATH", str(state / "mine.json5"))
            given = {"sandbox": "local", "thinking_level": "high"}
        else:
            binary = install_openclaw(OLDER, print)
            given = {"binary_path": binary, "own_tools": False, "thinking_level": "adaptive"}
        with OpenClawClient(**given) as client:
            with pytest.raises(TimeoutError, match="goes on starting"):
                client.wait_until_ready(0)
            client.wait_until_ready(900)
            assert client.health()["version"] == request.param
            assert leftovers(temporary)
            yield SimpleNamespace(**locals())
    assert not leftovers(temporary)
    assert read_folder(state) == before


def test_full_marks_on_function_call_rows_and_none_for_a_wrong_argument(rig):
    rig.models |= {row: plays(answer("Here.", calls_of(row))) for row in ROWS}
    rig.models["wrong"] = plays(use("geometry_area", side="4"))
    agent = build_bfcl_agent_fn(client=rig.client)

    async def main():
        rows = [agent(f"<{row}>", tools) for row, (tools, _) in ROWS.items()]
        return await asyncio.gather(*rows, agent("<wrong>", ROWS["dotted"][0]))

    *results, wrong = asyncio.run(main())
    assert dict(zip(ROWS, map(is_right, ROWS, results), strict=True)) == dict.fromkeys(ROWS, True)
    assert {(one["transport"], one["text"]) for one in results} == {("gateway", "Here.")}
    assert (wrong["name"], wrong["arguments"]) == ("geometry.area", {"side": "4"})
    assert not is_right("dotted", wrong)
    assert not list(rig.temporary.glob("*/workspace/ran"))
    [asked] = rig.provider.requests_about("simple")
    assert "OpenClaw" in json.dumps(asked["messages"][0])
    assert (tool_names(asked) != ["weather"]) == rig.has_tools
    assert asked["reasoning"]["effort"] == ("high" if rig.has_tools else "medium")


def test_no_call_is_lost_to_how_the_answer_ends_or_to_a_made_up_name(rig):
    calls = [("made_up", {}), *calls_of("simple")]
    rig.models["lost"] = plays(answer("Here.", calls, finish="stop"))
    response = rig.client.send_message("<lost>", {"tools": ROWS["simple"][0]})
    expected = (["made_up"], ["weather"]) if rig.has_tools else ([], ["made_up", "weather"])
    assert ([call.name for call in response.executed_calls], response.actions) == expected


def test_full_marks_in_a_five_turn_world(rig):
    rig.models["bank"] = banker
    bank = Bank()
    history = asyncio.run(bank.play(build_lifeops_bench_agent_fn(client=rig.client)))
    assert (bank.balance, history[-1].content) == (96, "You have 96.")
    requests = rig.provider.requests_about("bank")
    assert len(requests) == 15
    assert [user_text(requests[-1]).count(text) for text in Bank.REQUESTS] == [1] * 5
    assert "balance" not in user_text(requests[-1])


def test_threads_overlap_and_keep_their_sessions_usage_and_faults_apart(rig):
    together = threading.Barrier(3, timeout=200)

    def counts(request):
        together.wait()
        numbers = [word for word in user_text(request).split() if word.startswith("#")]
        if numbers[-1] == "#30":
            return http_error(404, "It is gone")
        return answer(" ".join(numbers), usage={"prompt_tokens": int(numbers[-1][1:])})

    def talk(name):
        texts = (f"<count> #{name}", f"<count> #{name}0")
        return [rig.client.send_message(text, {"session_id": name}) for text in texts][-1]

    rig.models["count"] = counts
    with ThreadPoolExecutor(3) as pool:
        one, two, three = [pool.submit(talk, name) for name in "123"]
    assert (one.result().text, one.result().usage.input_tokens) == ("#1 #10", 10)
    assert (two.result().text, two.result().usage.input_tokens) == ("#2 #20", 20)
    with pytest.raises(ProviderError, match="It is gone"):
        three.result()


def test_a_models_refusal_is_named(rig):
    rig.models["refuse"] = plays(http_error(400, "Not that", error_type="refusal"))
    with pytest.raises(NoAnswer, match="Not that"):
        rig.client.send_message("<refuse>")


def test_the_users_agent_runs_its_own_tools_on_a_copy_and_without_the_key(rig):
    rig.models["own"] = plays(shell("rm SOUL.md; env"), answer("Done."))
    response = rig.client.send_message("<own>")
    [ran] = response.executed_calls
    if not rig.has_tools:
        assert "not found" in ran.result
        return
    assert (response.text, response.tool_calls, response.usage.cost) == ("Done.", [], 2 * COST)
    assert "PATH=" in ran.result
    assert KEY not in ran.result
    asked = rig.provider.requests_about("own")[0]
    assert "lighthouse keeper" in json.dumps(asked["messages"][0])
    assert {"read", "write"} & set(tool_names(asked)) == {"read"}


def test_a_gateway_that_dies_is_a_typed_fault(rig):
    def kills(_):
        for process in running_in(rig.temporary):
            if process.name().startswith("openclaw"):
                process.kill()
        return answer("Too late.")

    rig.models["die"] = kills
    with pytest.raises(OpenClawFailed):
        rig.client.send_message("<die>")


def test_one_command_takes_a_history_and_nothing_outlives_the_interpreter(
    provider, monkeypatch, tmp_path
):
    script = f"""
from pytest_openclaw import OpenClawClient
client = OpenClawClient(sandbox="local", version="{OLDER}")
earlier = [{{"role": "user", "content": "One"}}, {{"role": "assistant", "content": "Two"}}]
response = client.send_message("Three", {{"messages": earlier, "system_prompt": "Rhyme."}})
print(response.transport, response.text, response.usage.calls)
"""
    stand_in_for_cerebras(monkeypatch, provider)
    monkeypatch.setenv("OPENCLAW_USE_CLI", "1")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    provider.add(MODEL, plays(answer("Four")))
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("cli Four 1\n", "")
    assert not leftovers(tmp_path)
    system, one, two, three = [json.dumps(m["content"]) for m in provider.requests[0]["messages"]]
    assert ("Rhyme." in system, one, two, "Three" in three) == (True, '"One"', '"Two"', True)
