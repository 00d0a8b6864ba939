"""Finding and reading agents."""

import pytest

from pytest_openclaw.cases.agent import Agent, load_agent
from pytest_openclaw.cases.recognise import AGENT_KEYS
from support.collecting import refusal

AGENT = """\
description: Café
env: SHOP_TOKEN
needs: [git]
config:
  tools: {deny: [browser], exec: {ask: off, timeoutSec: 30}}
  browser: {enabled: false}
"""


def test_basic_is_shipped(project):
    assert "AGENTS.md" in load_agent("basic", project.path).read_template()


def test_the_projects_agent_wins_over_the_shipped_one(project):
    project.write("agents/basic/agent.yaml")
    project.write("agents/basic/workspace/SOUL.md", "Mine.")
    template = load_agent("basic", project.path).read_template()
    assert {name: entry.text for name, entry in template.items()} == {"SOUL.md": "Mine."}


def test_an_old_openclaws_onboarding_state_is_left_out(project):
    project.write("agents/old/agent.yaml")
    for name in (".openclaw/workspace-state.json", "openclaw-workspace-state.json", ".openclaw/a"):
        project.write(f"agents/old/workspace/{name}", "{}")
    assert sorted(load_agent("old", project.path).read_template()) == [".openclaw", ".openclaw/a"]


def test_the_shipped_agent_never_stands_in_for_an_unfinished_one(project):
    project.write("agents/basic/workspace/SOUL.md", "Mine.")
    assert "agents/basic: agent.yaml is missing" in refusal(load_agent, "basic", project.path)


@pytest.mark.parametrize("name", ["mon agent", "agents/mon agent", "agents/mon agent/agent.yml"])
def test_by_name_folder_or_file_however_saved(project, name):
    project.write("agents/mon agent/agent.yml", AGENT.replace("\n", "\r\n").encode("utf-16"))
    agent = load_agent(name, project.path)
    assert (agent.name, agent.description, agent.env) == ("mon agent", "Café", ("SHOP_TOKEN",))
    assert agent.config == {
        "tools": {"deny": ["browser"], "exec": {"ask": "off", "timeoutSec": 30}},
        "browser": {"enabled": False},
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("description: x\nconfg: {}", ":2: unknown key \"confg\". Did you mean 'config'?"),
        ("config:\n  tools: {}\n  gateway: {port: 1}", ":3: gateway cannot be set"),
        ("config:\n  agents:\n    defaults:\n      model: x", ":4: agents.defaults.model cannot"),
        ("description: x\nconfig: [a]", ":2: config should be keys and values, not a list."),
        ("env: [A]\nenv: [B]", ':2: "env" is given twice'),
        ("[]", ":1: the file should be keys and values"),
    ],
)
def test_a_wrong_agent(project, content, message):
    project.write("agents/mine/agent.yaml", content)
    assert f"agents/mine/agent.yaml{message}" in refusal(load_agent, "mine", project.path)


@pytest.mark.parametrize("entry", ["[TOKEN=hunter22]", "{TOKEN: hunter22}", "sk-hunter22"])
def test_a_value_given_for_a_variable_is_not_repeated(project, entry):
    project.write("agents/mine/agent.yaml", f"env: {entry}")
    message = refusal(load_agent, "mine", project.path)
    assert "agent.yaml:1: env" in message
    assert "hunter22" not in message


def test_two_files_for_one_agent(project):
    project.write("agents/mine/agent.yaml")
    project.write("agents/mine/agent.yml")
    assert "agent.yml is beside it" in refusal(load_agent, "mine", project.path)


def test_an_unknown_agent_gets_the_nearest_name(project):
    project.write("agents/shopper/agent.yaml")
    assert "Did you mean 'shopper'?" in refusal(load_agent, "shoper", project.path)
    assert "The agents are: basic, shopper." in refusal(load_agent, "zzz", project.path)


def test_recognition_knows_every_key():
    assert set(AGENT_KEYS) == Agent.model_fields.keys() - Agent.filled_by_us
