"""OpenClaw's own providers: a trial sends what OpenClaw sends when it is run by hand.

PYTEST_OPENCLAW_TEST_DRIVER=gateway makes the comparison on gateways, which is slower.
"""

import json
import os
import re
from contextlib import ExitStack

import pytest

from pytest_openclaw import OpenClawClient
from support.clients import WEATHER, clear_environment
from support.documents import image, pdf
from support.makers import MODELS, SEES, provider_named
from support.provider import KEY, Provider, answer, plays, use
from support.without_harness import LOOKS, PROMPT, requests_of, requests_without_harness

pytestmark = pytest.mark.real

DRIVER = os.environ.get("PYTEST_OPENCLAW_TEST_DRIVER", "cli")
_VOLATILE = (
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"(toolu|call|resp)_[0-9a-f]{20,}|viewimage\d+",
    r"agent:main:[\w-]+",
    r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d",
)
_OF_THE_CONNECTION = {"host", "connection", "content-length", "accept-encoding", "traceparent"}


def comparable(requests):
    """As lines, less ids and times. The paths and the key are the same on both sides."""
    for request in requests:
        request["headers"] = {
            name: value
            for name, value in request["headers"].items()
            if name not in _OF_THE_CONNECTION
        }
    text = re.sub("|".join(_VOLATILE), "...", json.dumps(requests, indent=1, sort_keys=True))
    return text.replace("\\n", "\n").splitlines()


@pytest.mark.parametrize(
    "name",
    [
        *("openrouter", "anthropic"),
        *(pytest.param(one, marks=pytest.mark.extended) for one in ("openai", "google", "ollama")),
    ],
)
def test_the_provider_gets_what_it_would_get_without_the_harness(keyed_project, name):
    checks = [{"tool_called": "view_image"}, {"reply": True, "contains": "red"}]
    keyed_project.case("look", json.dumps({"prompt": PROMPT, "checks": checks}))
    keyed_project.write("agents/basic/agent.yaml", "description: It has no files of its own.")
    workspace = keyed_project.write("cases/look/workspace/picture.png", image()).parent
    with provider_named(name, LOOKS) as provider:
        chosen = "--model", MODELS[name], *provider.options, f"--openclaw-driver={DRIVER}"
        record = keyed_project.pytest(*chosen, "--openclaw-sandbox=local").record("look")
    assert (record["outcome"], record["contestant"]["provider"]) == ("passed", name)
    config = json.loads((record["folder"] / "openclaw.json").read_text())
    assert KEY not in json.dumps(config)

    ours, theirs = requests_of(provider), requests_without_harness(name, config, workspace, DRIVER)
    assert len(ours) == 2
    assert "iVBORw0KGgo" in json.dumps(ours[1])  # How a PNG begins.
    assert comparable(ours) == comparable(theirs)


def reads_a_pdf(move):
    """The tool's own request, which offers no tools, is told the total."""
    agent = plays(move, answer("done"))
    return lambda request: agent(request) if request.get("tools") else answer("It comes to 42.")


@pytest.mark.extended
def test_the_pdf_tool_asks_the_contestant_and_a_replay_keeps_the_provider(keyed_project):
    project, arguments = keyed_project, {"pdf": "bill.pdf", "prompt": "What is the total?"}
    project.asking("bill")
    project.write("cases/bill/workspace/bill.pdf", pdf(*["The total is 42 euros, all told."] * 9))
    by_search = reads_a_pdf(use("tool_call", id="pdf", args=arguments))
    by_code = reads_a_pdf(use("exec", code=f"return await pdf({json.dumps(arguments)})"))
    options = "--openclaw-sandbox=local", "--openclaw-driver=cli"
    with ExitStack() as stack:
        providers = {
            "openrouter": stack.enter_context(provider_named("openrouter", by_search)),
            "anthropic": stack.enter_context(provider_named("anthropic", by_code)),
            "compatible": stack.enter_context(Provider()),
        }
        models = {**MODELS, "compatible": "acme/sees"}
        providers["compatible"].add("acme/sees", by_search, architecture=SEES)
        entries = [
            {"label": name, "model": models[name], "provider": name, "base_url": provider.url}
            | {"api_key_env": "OPENROUTER_API_KEY"}
            for name, provider in providers.items()
        ]
        file = project.write("field.yaml", json.dumps(entries))
        run = project.pytest(
            f"--openclaw-contestants={file}", "--openclaw-record=recordings", *options
        )
    for name, provider in providers.items():
        assert run.record("bill", name)["outcome"] == "passed"
        assert [request["model"] for request in provider.requests] == [models[name]] * 3
        assert "It comes to 42." in json.dumps(provider.bodies[2])
        assert run.record("bill", name)["attempts"][0]["usage"]["calls"] == 3
        # In Code Mode, only OpenClaw's transcript has this call.
        made = run.trajectory("bill", name)["calls"][0]["tool_calls"][-1]
        assert (made["name"], made["arguments"]) == ("pdf", arguments)
    assert "application/pdf" in json.dumps(providers["anthropic"].bodies[1])
    assert "42 euros" in json.dumps(providers["openrouter"].bodies[1])

    project.env["OPENROUTER_API_KEY"] = None
    replayed = project.pytest(
        "--openclaw-replay=recordings", "--model=anthropic", *options
    ).record()
    assert (replayed["outcome"], replayed["contestant"]["provider"]) == ("passed", "anthropic")
    assert "It comes to 42." in (replayed["folder"] / "trajectory.json").read_text()


@pytest.mark.extended
def test_the_python_client_takes_a_provider_and_the_callers_tools(monkeypatch):
    clear_environment(monkeypatch)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    with provider_named("anthropic", plays(use("weather", city="Lyon"))) as provider:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
        model = f"anthropic/{MODELS['anthropic']}"
        with OpenClawClient(model=model, sandbox="local", max_tokens=2000) as client:
            response = client.send_message("Is it raining?", {"tools": [WEATHER]})
    [call] = response.tool_calls
    assert (call["name"], call["arguments"]) == ("weather", {"city": "Lyon"})
    assert [body["max_tokens"] for body in provider.bodies if body.get("tools")] == [2000]
    assert response.usage.cost > 0
