import asyncio
import json
import re

import pytest

from pytest_openclaw.cases.mistakes import check_case_needs_no_gateway
from pytest_openclaw.core.errors import NotRun
from pytest_openclaw.network.endpoint import Endpoint, outgoing
from pytest_openclaw.network.script import Move, ScriptedModel
from pytest_openclaw.openclaw.config import GatewayConfig, ModelConfig, build_config
from pytest_openclaw.openclaw.versions import TESTED, check_support
from pytest_openclaw.run.settings import PINNED_VERSION
from support.collecting import loaded, refusal
from support.manual import page
from support.relay import HELLO, chat_request

OWN_PROMPT = {"agents": {"defaults": {"systemPromptOverride": "Be brief."}}}
REPLIES = "checks: [{reply: true, contains: x}]\n"


def test_the_default_version_is_the_newest_tested_one():
    assert TESTED[-1] == PINNED_VERSION
    assert [check_support(version, "cli", {}) for version in TESTED] == [None] * len(TESTED)


@pytest.mark.parametrize("version", ["2026.3.13", "2026.2.1"])
def test_a_driver_that_a_version_lacks_is_refused(version):
    assert "--openclaw-driver=cli" in refusal(check_support, version, "gateway", {})


@pytest.mark.parametrize("version", ["2026.10.2", "2027.1.1-beta.1", "2026.5.3"])
def test_an_untested_version_gets_a_warning(version):
    assert f"{version} is untested" in check_support(version, "gateway", {})


def test_a_version_that_cannot_be_told_is_refused_nothing():
    assert "cannot be told" in check_support("", "gateway", OWN_PROMPT)


@pytest.mark.parametrize("version", ["2026.3.13", "2026.6.11", "2026.9.6", "2026.10.2"])
def test_a_missing_setting_names_a_version_that_has_it(version):
    said = refusal(check_support, version, "cli", OWN_PROMPT)
    assert "agents.defaults.systemPromptOverride" in said
    assert "--openclaw-version=2026.4.15" in said
    assert check_support("2026.4.15", "gateway", OWN_PROMPT) is None


def test_every_missing_setting_is_named_at_once():
    fragment = {**OWN_PROMPT, "tools": {"exec": {"timeoutSec": 5}, "loopDetection": None}}
    first, second = refusal(check_support, "2026.9.6", "gateway", fragment).splitlines()
    assert "systemPromptOverride" in first
    assert "tools.exec.timeoutSec" in second
    assert "--openclaw-version=2026.6.11" in second


@pytest.mark.parametrize("version", [*TESTED, "", "2027.1.1"])
def test_no_version_is_left_to_work_by_itself(version):
    config = build_config(ModelConfig("acme/model", 100_000, 8000), {}, GatewayConfig(version))
    assert config["agents"]["defaults"]["heartbeat"] == {"every": "0m"}
    assert config["update"] == {"checkOnStart": False}
    check_support(version, "cli", config)  # It holds no setting that the version has dropped.


@pytest.mark.parametrize(
    ("content", "need"),
    [
        (f"prompt: Go.\nbrowser: true\n{REPLIES}", "the browser"),
        ("prompt: Go.\nchecks: [{tool_called: cron|Automations}]", "the tool cron"),
        ("prompt: Go.\nchecks: [{tool_count: sessions_spawn, min: 2}]", "sessions_spawn"),
        ("prompt: Go.\nchecks: [{tool_order: [read, browser]}]", "the tool browser"),
        (f"prompt: Go.\n{REPLIES}reference: [cron: {{action: list}}, reply: x]", "the tool cron"),
        (f"turns: [Go., /new]\n{REPLIES}", "the chat command /new"),
    ],
)
def test_the_cli_driver_skips_what_needs_a_gateway(project, content, need):
    with pytest.raises(NotRun, match=need):
        check_case_needs_no_gateway(loaded(project, content), {})


def test_the_cli_driver_skips_only_an_agent_whose_hooks_are_on(project):
    content = """
        turns: [/new/notes.txt is my file., /tmp is full.]
        checks:
          - tool_called: cron|exec
          - tool_not_called: browser
          - {tool_count: browser, max: 1}
    """
    case = loaded(project, content)
    named = {"entries": {"mine": {}}}
    for off in ({}, {"enabled": False, **named}, {"entries": {"mine": {"enabled": False}}}):
        check_case_needs_no_gateway(case, {"hooks": {"internal": off}})
    for on in ({"enabled": True}, named, {"load": {"extraDirs": ["more"]}}):
        with pytest.raises(NotRun, match="hooks"):
            check_case_needs_no_gateway(case, {"hooks": {"internal": on}})


@pytest.mark.parametrize(
    ("version", "tested"),
    [
        *(("2026.9.1", "2026.9.6"), ("2026.8.1", "2026.6.11"), ("2026.6.1", "2026.6.11")),
        *(("2026.5.3", "2026.4.15"), ("2026.4.2", "2026.4.15"), ("2026.2.1", "2026.3.13")),
    ],
)
def test_an_untested_version_gets_the_config_of_its_month_or_an_earlier_one(version, tested):
    def config(version):
        return build_config(ModelConfig("acme/model", 100_000, 8000), {}, GatewayConfig(version))

    assert [one for one in TESTED if config(one) == config(version)] == [tested]


@pytest.mark.parametrize("takes", ["edits", "oldText"])
def test_a_reference_edits_in_the_way_that_the_version_takes(takes):
    edits = [{"oldText": "a", "newText": "b"}, {"oldText": "c", "newText": "d"}]
    script = ScriptedModel([Move(tool="edit", arguments={"path": "f", "edits": edits})], str)
    tool = {"name": "edit", "parameters": {"properties": {"path": {}, takes: {}}}}
    made = []
    for _ in range(3):
        request = chat_request(HELLO, [{"function": tool}])
        played = asyncio.run(script.answer(request, None, lambda _: None))
        made += [json.loads(call.arguments) for call in played.tool_calls]
    singly = [{"path": "f", **edit} for edit in edits]
    assert made == (singly if takes == "oldText" else [{"path": "f", "edits": edits}])


def test_the_manual_lists_the_tested_versions_and_quotes_the_real_message():
    text = page("reference/versions.md")
    assert re.findall(r"^\| (20[\d.]+)", text, re.M) == list(reversed(TESTED))
    assert refusal(check_support, PINNED_VERSION, "gateway", OWN_PROMPT) in text


def test_an_older_versions_system_prompt_is_marked_for_anthropics_cache():
    def sent(content, **endpoint):
        endpoint["base_url"] = "http://127.0.0.1:1/v1"
        request = {"messages": [{"role": "system", "content": content}, {"role": "user"}]}
        return outgoing(request, Endpoint(**endpoint))["messages"][0]["content"]

    marked = [{"type": "text", "text": "Hi.", "cache_control": {"type": "ephemeral"}}]
    assert sent("Hi.", model="anthropic/x") == sent(marked, model="anthropic/x") == marked
    assert sent("Hi.", model="acme/x") == "Hi."
    assert sent("Hi.", model="us.anthropic.claude-x") == marked
    assert sent("Hi.", model="anthropic/x", provider="openrouter") == "Hi."  # It marks its own.
