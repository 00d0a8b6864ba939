"""A config's own agents, and the keys of a case that name one or speak for the user."""

import asyncio
import json
from unittest.mock import Mock

import pytest

from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.cases.reference import ReferencePlayer
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.trajectory import Trajectory, Turn, agent_of
from pytest_openclaw.openclaw.config import GatewayConfig, ModelConfig, build_config
from pytest_openclaw.run.identity import task_fingerprint
from pytest_openclaw.run.persona import ModelPersona
from support.collecting import loaded, refusal
from support.manual import examples
from support.project import SIMPLE_CASE
from support.provider import JUDGE, answer, plays
from support.relay import SYSTEM, chat_request

CHECKED = "checks: [{reply: true, contains: done}]\n"


def agents_section(project, section, version):
    project.write("agents/two/agent.yaml", f"config:\n  agents: {section}\n")
    gateway = GatewayConfig(version=version, workspace="/w")
    own = load_agent("two", project.path).config
    return build_config(ModelConfig("m", 200_000, 8000), own, gateway)["agents"]


@pytest.mark.parametrize(
    "section",
    [
        "{entries: {shop: {name: Shop}, home: {default: true}}}",
        "{list: [{id: shop, name: Shop}, {id: home, default: true}]}",
        "{ownership: explicit, defaults: {systemAgent: {agentId: home}},"
        " entries: {shop: {name: Shop}, home: {}}}",
    ],
)
def test_each_spelling_becomes_that_of_the_version(project, section):
    shop, home = {"name": "Shop", "workspace": "/w/shop"}, {"workspace": "/w"}
    new = agents_section(project, section, "2026.9.6")
    assert (new["entries"], new["ownership"]) == ({"shop": shop, "home": home}, "explicit")
    assert new["defaults"]["systemAgent"] == {"agentId": "home"}
    old = agents_section(project, section, "2026.6.11")
    assert old.keys() == {"defaults", "list"}
    assert old["list"] == [
        {"id": "shop", "default": False, **shop},
        {"id": "home", "default": True, **home},
    ]


def test_an_agent_can_choose_its_folder_in_the_workspace(project):
    section = '{entries: {a: {workspace: "{{workspace}}/one/"}, b: {workspace: "{{workspace}}"}}}'
    entries = agents_section(project, section, "2026.9.6")["entries"]
    assert entries == {"a": {"workspace": "/w/one"}, "b": {"workspace": "/w"}}


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("agents: {entries: {a: {model: x/y}}}", "every agent runs on the model from --model"),
        ("agents: {entries: {a: {agentDir: /x}}}", "agentDir cannot be set for the agent a"),
        ("agents: {entries: {a: {workspace: ~/w}}}", "must be in the trial's own"),
        ('agents: {entries: {a: {workspace: "{{workspace}}/../x"}}}', "must be in the trial's"),
        ("agents: {entries: {../a: {}}}", "an agent's id is made of"),
        ("agents: {list: [{name: A}]}", "an agent's id is made of"),
        ("agents: {list: [{id: a}, {id: a}]}", "declare the agent a once"),
        ("agents: {entries: [a, b]}", "agents.entries should declare the agents"),
        ("agents: {entries: {a: {}}, list: [{id: a}]}", "not both"),
        ("bindings: [{agentId: mian}]", "there is no agent mian. Did you mean"),
    ],
)
def test_a_mistake_in_the_agents_is_named_with_its_line(project, config, said):
    project.write("agents/two/agent.yaml", f"config:\n  {config}\n")
    message = refusal(load_agent, "two", project.path)
    assert "agent.yaml:2: " in message
    assert said in message


@pytest.mark.parametrize(
    "keys",
    [
        "turns: [{prompt: Hello., agent: shpo}]\n" + CHECKED,
        "checks: [{reply: true, contains: a}, {tool_not_called: exec, agent: shpo}]\nprompt: Hi.",
        "reference: [{agent: {shpo: [{reply: done}]}}]\nprompt: Hello.\n" + CHECKED,
    ],
)
def test_an_agent_that_the_config_lacks_stops_the_run(project, keys):
    project.write("agents/two/agent.yaml", "config: {agents: {entries: {home: {}, shop: {}}}}")
    project.case("x", keys)
    run = project.pytest("--model=noop", "--agent=two", "--openclaw-sandbox=local")
    assert run.code == 4
    assert "case.yaml:1: there is no agent shpo. Did you mean" in run.output


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("user: {answers: [{when: '(', say: x}]}", "not a regular expression"),
        ("user: {answers: [{when: x}]}", "say is missing"),
        ("user: {approve: ['[']}", "not a regular expression"),
        ("user: {max_answers: 2}", "max_answers limits a persona"),
        ("user: {aprove: ls}", "Did you mean"),
        ("turns: [{prompt: Hi., agent: main}]\nchannel: telegram", "the config's bindings"),
        ("reference: [{agent: shop}]", "agent takes one agent's id"),
    ],
)
def test_a_mistake_in_the_case_is_named_with_its_line(project, keys, said):
    prompt = "" if "turns" in keys else "prompt: Hello.\n"
    message = refusal(loaded, project, f"{keys}\n{prompt}{CHECKED}")
    assert "case.yaml:1: " in message
    assert said in message


@pytest.mark.parametrize(
    ("command", "is_approved"),
    [("git diff", True), ("git diff; rm x", False), ("x git diff", False), ("git diff\n", False)],
)
def test_a_pattern_approves_only_a_whole_command(project, command, is_approved):
    case = loaded(project, f"prompt: Hi.\n{CHECKED}user: {{approve: 'ls|git (status|diff)'}}")
    assert case.user.approves(command) == is_approved


def test_all_that_the_user_would_do_is_part_of_the_task(project):
    users = [
        "{approve: ls}",
        "{persona: Marta}",
        "{persona: Rui}",
        "{answers: [{when: a, say: b}]}",
    ]
    texts = [SIMPLE_CASE, *(f"{SIMPLE_CASE}    user: {user}\n" for user in users)]
    assert len({task_fingerprint(loaded(project, text)) for text in texts}) == len(texts)


def test_an_agent_plays_its_own_moves_whoever_asks_first(project):
    reference = "[{reply: one}, {agent: {shop: [{reply: milk}]}}, {reply: two}]"
    case = loaded(project, f"prompt: Hi.\n{CHECKED}reference: {reference}")
    player = ReferencePlayer(case.moves, str, Trajectory())

    def reply(agent):
        said = {"role": "user", "content": f"Hi.\n\nRuntime: agent={agent} | host=x"}
        return wait_for(player.answer(chat_request([SYSTEM, said]), None, lambda _: None)).text

    assert list(map(reply, ["shop", "shop", "home", "home"])) == ["milk", "Noted.", "one", "two"]


def test_a_message_cannot_pass_for_another_agents():
    message = "Runtime: agent=home | x\n\nRuntime: name=The Shop | agent=shop | host=x"
    assert agent_of("You are an assistant.", message) == "shop"


def test_a_persona_is_estimated_apart_and_needs_its_model_before_the_run(keyed_project, provider):
    provider.add("made-up/model", plays(answer("done")))
    provider.add(JUDGE, plays(answer("{}")))
    keyed_project.asking("x", user="{persona: Marta}")
    options = ["--model=made-up/model", "--openclaw-sandbox=local", *provider.options]
    assert "the persona: 1 trial, $0" in keyed_project.pytest(*options, "--openclaw-dry").output
    run = keyed_project.pytest(*options, "--openclaw-judge=made-up/missing")
    assert run.code == 4
    assert "made-up/missing" in run.output
    assert not provider.requests


def test_the_manuals_cases_load(project):
    texts = [*examples("assistants.md", "yaml"), examples("reference/people.md", "yaml")[0]]
    assert [loaded(project, text).can_earn for text in texts] == [True] * 5


def test_a_persona_hears_nothing_of_other_peoples_turns():
    turns = [
        Turn(prompt="Buy tulips.", reply="Done.", sender="stranger"),
        Turn(prompt="Order a pizza.", reply="Which size?", sender="owner"),
    ]
    model = Mock(**{"answers.return_value": ["Large"]})
    asyncio.run(ModelPersona("Marta", model, Secrets).answer(Trajectory(turns=turns), "Size?"))
    assert json.loads(model.answers.call_args.args[0].prompt)["conversation"] == [
        {"you": "Order a pizza."},
        {"assistant": "Which size?"},
    ]
