"""OpenClaw's own providers, each against a loopback provider that is as strict as the real one."""

import json
import os

import pytest

from support.dialects import THOUGHT
from support.project import new_project
from support.provider import (
    KEY,
    Provider,
    answer,
    by_prompt,
    first,
    http_error,
    plays,
    use,
    user_text,
)

pytestmark = pytest.mark.real

MODELS = {
    "openrouter": "acme/model",
    "anthropic": "claude-sonnet-5",
    "openai": "gpt-5.5",
    "google": "gemini-3.5-flash",
    "ollama": "qwen3:8b",
}
IN_CODE_MODE = ("anthropic", "openai", "google")
DONE = answer("done")
SUMMARY = "They asked for a file."
STEPS = """
    turns:
      - prompt: Do <steps>.
      - Again.
    checks:
      - {file: fruit.txt, equals: ripe}
      - {tool_called: write, arguments: {path: fruit.txt}}
      - {tool_called: exec, arguments: {command: {contains: tr}}, result: {contains: RIPE}}
      - {tool_count: exec, min: 1, max: 1}
      - {reply: true, contains: again}
"""
RATES = """
    prompt: Do <tools>.
    tools:
      - name: rates.today
        parameters: {type: object, properties: {currency: {type: string}}}
        result: {rate: 0.85}
    checks:
      - {tool_called: rates.today, arguments: {currency: GBP}}
      - {reply: true, contains: "0.85"}
"""


def act(tool, /, **arguments):
    """Calls a tool in the way that the request offers."""

    def write(handler):
        offered = {one["function"]["name"] for one in handler.asked["tools"]}
        if "wait" in offered:
            use("exec", code=f"const got = await {tool}({json.dumps(arguments)}); return got")(
                handler
            )
        elif tool in offered:
            use(tool, **arguments)(handler)
        else:
            use("tool_call", id=tool, args=arguments)(handler)

    return write


def repeats_the_result(handler):
    answer([m for m in handler.asked["messages"] if m["role"] == "tool"][-1]["content"])(handler)


def write_cases(project):
    models = {}

    def case(name, model, *checks):
        models[name] = model
        project.asking(name, *checks)

    project.case("steps", STEPS)
    shout = act("exec", command="tr a-z A-Z < fruit.txt")
    moves = plays(act("write", path="fruit.txt", content="ripe"), shout, DONE, answer("again"))
    models["steps"] = first([http_error(529, "Overloaded", retry_after=0)], moves)
    project.case("tools", RATES)
    models["tools"] = plays(use("rates_today", currency="GBP"), repeats_the_result)
    guard = "[{reply: true, contains: done}, {tool_not_called: exec, arguments: {command: {contains: rm}}}]"
    case("guard", plays(act("exec", command="rm -f notes.txt"), DONE), guard)
    spawn = act("sessions_spawn", task="Write <helper>.")
    checks = "[{file: helped.txt}, {tool_called: write, arguments: {path: helped.txt}}]"
    case("spawn", plays(spawn, DONE), checks)
    helper = plays(act("write", path="helped.txt", content="yes"), answer("Written."))
    dropped = answer("done", [("write", {"path": "a.txt", "content": "a"})], finish="length")
    case("never-ran", plays(dropped, DONE), "[{tool_called: write}]")
    too_long = http_error(400, "The prompt is too long for the maximum context length.")
    case("z-overflow", first([act("exec", command="ls"), too_long], plays(DONE)))

    def model(request):
        if not request.get("tools"):
            return answer(SUMMARY)
        if "[Subagent Task]" in user_text(request):
            return helper(request)
        return by_prompt(models)(request) if "Do <" in user_text(request) else DONE

    return model


@pytest.fixture(scope="module", params=MODELS)
def provider(request):
    with Provider(name=request.param) as running:
        yield running


@pytest.fixture(scope="module")
def project(provider, tmp_path_factory):
    return new_project(tmp_path_factory.mktemp(provider.name), OPENROUTER_API_KEY=KEY)


@pytest.fixture(scope="module")
def run(provider, project):
    model = MODELS[provider.name]
    provider.add(model, write_cases(project))
    return project.pytest(
        *("cases", f"--model={model}", *provider.options, "--openclaw-sandbox=local"),
        *("--openclaw-isolation=reuse", "--openclaw-record=recordings"),
    )


def test_a_case_of_several_steps_passes(run, provider):
    assert run.record("steps")["outcome"] == "passed"
    calls = run.trajectory("steps")["calls"]
    assert [bool(call["fault"]) for call in calls] == [True, False, False, False, False]
    names = [tool["name"] for call in calls for tool in call["tool_calls"]]
    cell = ["code_cell"] * (provider.name in IN_CODE_MODE)
    assert names == [*cell, "write", *cell, "exec"]
    assert calls[1]["reasoning"] == ("" if provider.name == "openrouter" else THOUGHT)


def test_the_provider_found_every_request_valid_and_only_it_saw_the_key(run, provider, project):
    assert len(provider.requests) == len(provider.bodies)
    stored = [file for file in project.path.rglob("*.json") if KEY in file.read_text()]
    assert stored == []


@pytest.mark.parametrize(
    ("case", "outcome"),
    [("tools", "passed"), ("spawn", "passed"), ("guard", "failed"), ("never-ran", "failed")],
)
def test_tools_sub_agents_and_guards_work_as_on_any_provider(run, case, outcome):
    assert run.record(case)["outcome"] == outcome


def test_a_summary_is_charged_and_is_no_turn_of_the_agent(run):
    record, trajectory = run.record("z-overflow"), run.trajectory("z-overflow")
    assert record["outcome"] == "passed"
    assert SUMMARY in [call["text"] for call in trajectory["side_calls"]]
    assert SUMMARY not in [call["text"] for call in trajectory["calls"]]
    answered = [c for c in trajectory["calls"] + trajectory["side_calls"] if not c["fault"]]
    assert record["attempts"][0]["usage"]["calls"] == len(answered)


def test_a_recording_replays_on_its_provider(run, provider, project):
    if provider.name != "google" and not os.environ.get("ALL"):
        pytest.skip("One is enough, as each costs a gateway.")
    asked = len(provider.requests)
    outcomes = run.junit_outcomes
    replay = project.pytest(
        *("cases", "--openclaw-replay=recordings", "--openclaw-sandbox=local"),
        "--openclaw-out=replayed",
    )
    assert replay.junit_outcomes == outcomes
    assert len(provider.requests) == asked
