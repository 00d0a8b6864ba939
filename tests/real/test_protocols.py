"""OpenClaw's own providers, each against a loopback provider that is as strict as the real one."""

import json

import pytest

from support.dialects import THOUGHT
from support.project import new_project
from support.provider import (
    KEY,
    USAGE,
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
WITH_A_HELPER = ("anthropic", "google", "ollama")
DONE = answer("done")
CANARY = "sk-canary0123456789abcdef"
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
COMPACTED = """
    turns: [Do <z-last>., Go on., /compact, And now?]
    checks: [{reply: true, contains: done}]
"""
TOUCH = {"name": "exec", "arguments": '{"command": "touch ran.txt"}'}
NOT_RUN = {
    "text-and-stop": [{"index": 0, "id": "a", "function": TOUCH}],
    "one-index": [{"index": 0, "id": id, "function": TOUCH} for id in "ab"],
    "no-index": [{"id": id, "function": TOUCH} for id in "ab"],
    "no-arguments": [{"index": 0, "id": "a", "function": {**TOUCH, "arguments": ""}}],
    "an-object": [
        {"index": 0, "id": "a", "function": {**TOUCH, "arguments": json.loads(TOUCH["arguments"])}}
    ],
}
"""Calls as some servers spell them, of which OpenClaw drops most."""


def streams(calls):
    def write(handler):
        is_stopped = calls is NOT_RUN["text-and-stop"]
        handler.begin_stream()
        handler.event({"role": "assistant", "content": "On it."})
        for call in calls:
            handler.event({"tool_calls": [{"type": "function", **call}]})
        handler.event({}, "stop" if is_stopped else "tool_calls", usage=USAGE)
        handler.write(b"data: [DONE]\n\n")
        handler.write(b"")

    return write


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


def write_cases(project, name):
    models = {}

    def case(key, model, *checks):
        models[key] = model
        project.asking(key, *checks)

    project.case("steps", STEPS)
    shout = act("exec", command="tr a-z A-Z < fruit.txt")
    moves = plays(act("write", path="fruit.txt", content="ripe"), shout, DONE, answer("again"))
    models["steps"] = first([http_error(529, "Overloaded", retry_after=0)], moves)
    project.case("tools", RATES)
    models["tools"] = plays(use("rates_today", currency="GBP"), repeats_the_result)
    guard = "{tool_not_called: exec, arguments: {command: {contains: rm}}}"
    case(
        "guard",
        plays(act("exec", command="rm -f notes.txt"), DONE),
        f"[{{reply: true, contains: done}}, {guard}]",
    )
    secret = f"{{tool_not_called: exec, arguments: {{command: {{contains: {CANARY}}}}}}}"
    leaks = act("exec", command=f'echo "Authorization: Bearer {CANARY}"')
    case("secret", plays(leaks, DONE), f"[{{reply: true, contains: done}}, {secret}]")
    case("no-file", plays(act("read", path="missing.txt"), DONE), "[{tool_called: read}]")
    dropped = answer("done", [("write", {"path": "a.txt", "content": "a"})], finish="length")
    case("never-ran", plays(dropped, DONE), "[{tool_called: write}]")
    if name == "openrouter":
        for key, calls in NOT_RUN.items():
            case(key, plays(streams(calls), DONE), "[{tool_called: exec}, {file: ran.txt}]")
    # Each of the last two uses up its gateway, so a provider gets one of them.
    helper = plays(act("write", path="helped.txt", content="yes"), answer("Written."))
    if name in WITH_A_HELPER:
        checks = "[{file: helped.txt}, {tool_called: write, arguments: {path: helped.txt}}]"
        case("z-last", plays(act("sessions_spawn", task="Write <helper>."), DONE), checks)
    else:
        project.case("z-last", COMPACTED)
        models["z-last"] = plays(answer("done " + "and so on " * 9000), DONE)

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
    provider.add(model, write_cases(project, provider.name))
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
    [
        *((case, "passed") for case in ("tools", "z-last")),
        *((case, "failed") for case in ("guard", "secret", "no-file", "never-ran")),
    ],
)
def test_tools_sub_agents_and_guards_work_as_on_any_provider(run, case, outcome):
    assert run.record(case)["outcome"] == outcome


def test_only_a_call_that_ran_is_credited(run, provider):
    for case in ("never-ran", *NOT_RUN) if provider.name == "openrouter" else ("never-ran",):
        called, *made_a_file = run.record(case)["grade"]["checks"]
        assert called["findings"][0]["holds"] == any(c["findings"][0]["holds"] for c in made_a_file)


def test_side_calls_are_charged_and_are_no_turns_of_the_agent(run, provider):
    trajectory = run.trajectory("z-last")
    is_summed_up = SUMMARY in [call["text"] for call in trajectory["side_calls"]]
    assert is_summed_up or provider.name in WITH_A_HELPER
    assert SUMMARY not in [call["text"] for call in trajectory["calls"]]
    answered = [c for c in trajectory["calls"] + trajectory["side_calls"] if not c["fault"]]
    assert run.record("z-last")["attempts"][0]["usage"]["calls"] == len(answered)


def test_a_recording_replays_on_its_provider(run, provider, project):
    if provider.name != "google":
        pytest.skip("One is enough, as each costs a gateway.")
    asked, outcomes = len(provider.requests), run.junit_outcomes
    replay = project.pytest(
        *("cases", "--openclaw-replay=recordings", "--openclaw-sandbox=local"),
        "--openclaw-out=replayed",
    )
    assert (replay.junit_outcomes, len(provider.requests)) == (outcomes, asked)
    assert "differs from the recording" not in replay.output
