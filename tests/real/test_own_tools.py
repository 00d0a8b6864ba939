"""BFCL rows and a case with tools of its own, on real OpenClaw."""

import json
import re

import pytest

from support.bfcl import HEAT, OVEN, SCALE, WEIGH, row, write_rows
from support.manual import page
from support.project import new_project
from support.provider import (
    COST,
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

MODEL = "maker/cook-1"
EARLIER = [("system", "You run a bakery."), ("user", "Good morning."), ("assistant", "Morning!")]
ENDLESS = """
    prompt: Do <endless>.
    openclaw_tools: false
    max_calls: 2
    tools: [{name: knock, result: Nobody is in.}]
    checks: [{reply: true, contains: door}]
"""
PAY = ("bank_pay", {"to": "Ines", "pounds": 255})


def write_the_manuals_case(project):
    text = page("services-and-tools.md#tools")
    for name, content in re.findall(r"```\w+\n# (\S+)\n(.*?)```", text, re.DOTALL):
        project.write(name, content.replace("Pay Ines", "<rent> Pay Ines"))


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("tools"), OPENROUTER_API_KEY=KEY)
    write_rows(
        project,
        row("simple_python_0", [HEAT]),
        row("parallel_multiple_0", [HEAT, WEIGH], [OVEN, SCALE], EARLIER),
        row("irrelevance_0"),
        row("simple_java_0", [HEAT]),
    )
    write_the_manuals_case(project)
    project.case("money/endless", ENDLESS)
    both = [("read", {"grams": [1.0, 2.5]}), ("oven_heat", {"degrees": 180})]
    paying = [("rates_today", {"currency": "GBP"}), PAY]
    models = {
        "simple_python_0": plays(use("oven_heat", degrees="180")),
        "parallel_multiple_0": first([http_error(503, retry_after=0)], plays(answer(calls=both))),
        "irrelevance_0": plays(answer("I cannot.")),
        "rent": plays(answer("Paying.", paying), answer(calls=[PAY]), answer("490 is left.")),
        "endless": plays(use("knock")),
    }
    with Provider() as provider:
        provider.add(MODEL, by_prompt(models))
        result = project.pytest(
            *provider.options,
            f"--model={MODEL},reference",
            "--openclaw-sandbox=local",
            "--openclaw-record=tapes",
            "-rs",
        )
    result.provider, result.project = provider, project
    return result


def calls_of(trajectory):
    made = [one for call in trajectory["calls"] for one in call["tool_calls"]]
    return [(one["name"], one["result"]) for one in made]


def test_the_reference_gets_full_marks(ran):
    for case in ("simple_python_0", "parallel_multiple_0", "/irrelevance_0", "rent"):
        assert ran.record(case, "reference")["grade"]["score"] == 1, case


def test_a_model_passes_rows_and_fails_on_a_wrong_argument(ran):
    assert ran.record("parallel_multiple_0", MODEL)["outcome"] == "passed"
    assert ran.record("irrelevance_0", MODEL)["outcome"] == "passed"
    wrong = ran.record("simple_python_0", MODEL)
    assert (wrong["outcome"], wrong["grade"]["score"]) == ("failed", 0)
    assert 'degrees is "180", not one of [180]' in ran.output
    assert "Java or JavaScript" in ran.output


def test_a_row_is_one_request_with_only_its_own_tools_and_messages(ran):
    failed, asked = ran.provider.requests_about("parallel_multiple_0")
    assert failed == asked
    assert [tool["function"]["name"] for tool in asked["tools"]] == ["oven_heat", "read"]
    assert asked["tools"][0]["function"]["parameters"]["required"] == ["degrees"]
    system, *said = asked["messages"]
    assert "You run a bakery." in json.dumps(system)
    assert [(message["role"], message["content"]) for message in said[:2]] == EARLIER[1:]
    assert not re.search(r"caller_tool|\[caller ", json.dumps(asked))
    assert ran.record("parallel_multiple_0", MODEL)["attempts"][0]["usage"]["cost"] == COST


def test_results_are_tool_messages_and_the_world_remembers(ran):
    last = ran.provider.requests_about("rent")[-1]
    results = ['{"rate": 0.85}', '{"balance": 745}', '{"balance": 490}']
    assert [m["content"] for m in last["messages"] if m["role"] == "tool"] == results
    assert user_text(last).count("Pay Ines") == 1
    assert "balance" not in user_text(last)
    trajectory = ran.trajectory("rent", MODEL)
    names = ["rates.today", "bank.pay", "bank.pay"]
    assert calls_of(trajectory) == list(zip(names, results, strict=True))
    assert [turn["reply"] for turn in trajectory["turns"]] == ["490 is left."]
    assert ran.record("rent", MODEL)["grade"]["score"] == 0  # It paid twice.


def test_each_trial_has_a_new_world(ran):
    assert calls_of(ran.trajectory("rent", "reference"))[-1] == ("bank.pay", '{"balance": 745}')


def test_a_turn_by_http_does_not_cost_the_warm_gateway(ran):
    logs = [file.read_text() for file in ran.folder.rglob("*.log")]
    assert logs
    assert not [log for log in logs if "table user_profile" in log]
    assert ran.record("rent", MODEL)["environment"]["isolation"] == "reuse"


def test_limits_hold_across_the_calls_of_a_turn(ran):
    assert ran.record("endless", MODEL)["stopped"] == "calls"
    assert len(ran.provider.requests_about("endless")) == 2


def test_a_recording_knows_the_tools_and_their_results(ran):
    [file] = (ran.project.path / "tapes").rglob("*rent*/1.json")
    recording = json.loads(file.read_text())
    assert "the case's tools" in recording["inputs"]
    assert recording["steps"][1]["tool_calls"][0]["result"] == ['{"balance": 490}']
