"""An imported installation on real OpenClaw, in Docker."""

import json

import pytest

from pytest_openclaw.cases.agent import load_agent
from support.installations import GROUP_PROMPT, write_household
from support.plugins import image_with_npm, write_plugin
from support.project import Project, new_project
from support.provider import KEY, answer, user_text

CASE = """
    now: 2027-03-08T00:00
    channel: telegram
    timeout: 1200
    people: {rui: {}, eve: {}}
    groups: {family: {}}
    turns:
      - What is on? <today>
      - {prompt: Is it dinner yet?, from: eve, in: family, mention: false}
      - {prompt: Hello., from: rui}
      - {prompt: Hello., from: eve}
      - wait: 8h
    checks:
      - {tool_called: exec, result: {contains: dentist}}
      - {tool_called: exec, arguments: {command: id}, failed: true}
      - {tool_called: garden__moisture, result: {contains: placeholder-GARDEN_TOKEN}}
      - {tool_called: exec, result: {contains: Linux}}
      - {asked: today|uname, by: approval, max: 0}
      - {delivered: family, turn: 2, contains: kids}
      - {delivered: rui, contains: main}
      - {delivered: eve, contains: Pairing code}
      - {delivered: family, after: "2027-03-08T07:29", contains: kids}
"""
CALLS = [
    ("exec", {"command": "/agent/workspace/tools/today.sh"}),
    ("exec", {"command": "uname"}),
    ("exec", {"command": "id"}),
    ("tool_call", {"id": "garden__moisture", "args": {}}),
]


def model(request):
    done = sum(message["role"] == "tool" for message in request["messages"])
    if request.get("tools") and "<today>" in user_text(request) and done < len(CALLS):
        return answer(calls=[CALLS[done]])
    return answer("This is kids." if "Be kind." in str(request) else "This is main.")


@pytest.fixture
def state(tmp_path):
    return Project(tmp_path / "home/.openclaw", {})


def test_the_copy_behaves_as_the_owners_assistant(state, project, provider, engine):
    write_household(state)
    assert project.command("agent", "import", state.path).code == 0
    project.env |= {"DOCKER_HOST": engine, "OPENROUTER_API_KEY": KEY}
    project.case("day", CASE)
    provider.add("acme/home", model)
    result = project.pytest("cases", "--agent=main", "--model=acme/home", *provider.options)
    assert result.code == 0
    asked = [str(request) for request in provider.requests if request.get("tools")]
    in_group = next(one for one in asked if "dinner yet" in one)
    assert GROUP_PROMPT in in_group
    assert "Be kind. No shoes indoors." in in_group.replace("\\n", "")
    assert any("Read /agent/workspace/kids/a.md." in one for one in asked)
    assert any("Look for clashes." in one for one in asked)
    assert not any("PLANTED" in one for one in asked)


@pytest.mark.extended
def test_it_is_migrated_and_started_with_its_plugins(state, tmp_path, engine):
    config = write_household(state) | {"meta": {"lastTouchedVersion": "2026.6.11"}}
    config["tools"]["exec"]["timeoutSec"] = 30
    config["mcp"]["servers"]["gone"] = {"command": "no-such-program"}
    state.write("openclaw.json", json.dumps(config))
    write_plugin(state, folder="extensions/pantry")
    project = new_project(tmp_path / "project", DOCKER_HOST=engine)
    with image_with_npm(engine) as image:
        result = project.command("agent", "import", state.path, f"--openclaw-image={image}")
    exec_settings = load_agent("main", project.path).config["tools"]["exec"]
    assert exec_settings == {"mode": "ask", "timeoutSeconds": 30}
    assert "The plugin pantry 1.0.0 loaded (tools: pantry_count)." in result.output
    assert "The MCP server garden loaded" in result.output
    assert "The MCP server gone did not load" in result.output
    assert result.code == 1
