"""Choosing a provider: its address, key, catalog, prices and judge. No test starts OpenClaw."""

import json

import pytest

from pytest_openclaw.network.catalog import look_up, prices_of
from pytest_openclaw.network.endpoint import PROVIDERS, Endpoint
from pytest_openclaw.openclaw.config import GatewayConfig, build_config
from pytest_openclaw.openclaw.versions import check_support
from pytest_openclaw.run.settings import Contestant
from support.collecting import refusal
from support.makers import JUDGES, MODELS, OLLAMA_SHOWS, provider_named
from support.provider import KEY

# Only compared, never called.
HOME, AWAY = "http://home.invalid", "http://away.invalid/v1"
ANTHROPIC = ("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY")
OPENROUTER = ("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY")
LOCAL = "--openclaw-sandbox=local"


def route(endpoint):
    return endpoint.provider, endpoint.base_url, endpoint.key_variable


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, OPENROUTER),
        ({"base_url": AWAY}, ("compatible", AWAY, None)),
        ({"provider": "anthropic"}, ANTHROPIC),
        ({"provider": "anthropic", "base_url": f"{HOME}/v1/"}, ("anthropic", HOME, ANTHROPIC[2])),
        ({"provider": "openai", "base_url": AWAY, "api_key_env": "MINE"}, ("openai", AWAY, "MINE")),
        ({"provider": "google", "base_url": HOME}, ("google", HOME, "GEMINI_API_KEY")),
        ({"provider": "ollama"}, ("ollama", "http://127.0.0.1:11434", None)),
    ],
)
def test_the_route_of_a_model_and_its_judge(parse, given, expected):
    options = parse(model=["m"], **given)
    assert route(options.contestants[0]) == route(options.default_judge) == expected


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("", ("openai", HOME, "MINE")),
        ("provider: openai", ("openai", HOME, "MINE")),
        ("provider: anthropic", ANTHROPIC),
        (f"base_url: {AWAY}", ("compatible", AWAY, None)),
    ],
)
def test_no_part_of_the_runs_route_follows_an_entry_elsewhere(parse, entry, expected):
    file = f"contestants: [{{model: m, {entry}}}]\njudge: {{model: j, {entry}}}"
    options = parse(file, provider="openai", base_url=HOME, api_key_env="MINE")
    assert route(options.contestants[0]) == route(options.settings.judge) == expected


def test_a_fixture_that_moves_a_contestant_leaves_the_providers_key_behind():
    contestant = Contestant(model="m", provider="anthropic")
    assert route(contestant.replace(thinking="low")) == ANTHROPIC
    assert route(contestant.replace(base_url=AWAY)) == ("compatible", AWAY, None)
    assert route(contestant.replace(provider="openrouter")) == OPENROUTER


def test_the_default_judge_needs_no_second_key(parse):
    def judge(*file, **given):
        found = parse(*file, **given).default_judge
        return found.provider, found.model

    assert {name: judge(provider=name) for name in JUDGES} == {n: (n, m) for n, m in JUDGES.items()}
    assert judge(provider="ollama", judge_provider="anthropic") == (
        "anthropic",
        JUDGES["anthropic"],
    )
    claude = "{model: m, provider: anthropic}"
    assert judge(f"[{claude}]") == ("anthropic", JUDGES["anthropic"])
    assert judge(f"[{claude}, a/b]") == ("openrouter", "openai/gpt-5.4-mini")
    assert judge(f"[{claude}]", judge="a/j") == ("openrouter", "a/j")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"provider": "antropic"}, "--openclaw-provider"),
        ({"provider": "antropic"}, "Did you mean 'anthropic'?"),
        ({"judge_provider": "gemini"}, "--openclaw-judge-provider"),
        ({"provider": "compatible"}, "the provider compatible needs an address"),
        ({"judge_provider": "compatible"}, "the provider compatible needs an address"),
        ({"base_url": f"{AWAY}?key=1"}, "any query but Azure's api-version"),
        ({"file": "- model: m\n  provider: claude"}, "field.yaml:2: provider"),
        ({"file": "- {model: m, provider: google, routing: {only: [a]}}"}, "is for OpenRouter"),
    ],
)
def test_a_wrong_route_is_named(parse, given, message):
    assert message in refusal(parse, **given)


@pytest.mark.parametrize("name", JUDGES)
def test_one_key_is_enough_to_check_and_price_a_judged_run(project, name):
    project.asking("judged", judge="It is good.")
    project.env[variable := PROVIDERS[name].key_variables[0]] = KEY
    with provider_named(name) as provider:
        options = *provider.options[:2], LOCAL, "--openclaw-budget=1", "--openclaw-dry"
        run = project.pytest("--model", f"{name}/{MODELS[name]}", *options)
        assert run.code == 0
        assert "the judge: 1 trial, $" in run.output
        assert "Estimated cost: $" in run.output
        mistyped = project.pytest("--model", MODELS[name][:-1], *options)
        assert f"Did you mean '{MODELS[name]}'" in mistyped.output
        project.env[variable] = "sk-a-wrong-key"
        refused = project.pytest("--model", MODELS[name], *options)
        assert f"refuses the key in {variable}" in refused.output
        project.env[variable] = None
        assert "Estimated cost: $" in project.pytest("--model", MODELS[name], *options).output


def test_the_table_prices_cached_tokens_long_prompts_and_other_hosts():
    """The figures are the table's to change, so only how they relate is checked."""
    claude = prices_of(Endpoint(model="m", provider="anthropic"), "claude-haiku-4-5-20251001")
    assert 0 < claude.cached_input < claude.input < claude.cache_write < claude.output
    gemini = prices_of(Endpoint(model="m", provider="google"), "gemini-3.1-pro-preview")
    assert gemini.of(200_000, 0) == pytest.approx(0.2 * gemini.input)
    assert gemini.of(300_000, 0) > 1.5 * 0.3 * gemini.input
    assert prices_of(Endpoint(model="m", base_url="https://api.cerebras.ai/v1"), "gpt-oss-120b")
    assert not prices_of(Endpoint(model="m", base_url="https://away.invalid/v1"), "gpt-5.5")
    assert not prices_of(Endpoint(model="m", provider="anthropic"), "claude-unheard-of")


def config_for(provider, model, version="", agent_config=None, **given):
    who = Contestant(model=model, provider=provider.name, base_url=provider.url, **given)
    settings = who.model_settings(look_up(who))
    return build_config(settings, agent_config or {}, GatewayConfig(version, relay_token="held"))


@pytest.mark.parametrize("name", ["openrouter", *JUDGES])
def test_a_known_model_is_described_to_openclaw_only_when_the_user_changes_it(monkeypatch, name):
    monkeypatch.setenv(PROVIDERS[name].key_variables[0], KEY)
    with provider_named(name) as provider:
        plain = config_for(provider, MODELS[name])
        smaller = config_for(provider, MODELS[name], context_window=50_000)
        early = config_for(provider, MODELS[name], "2026.4.15")
    assert plain["models"]["providers"][name].keys() <= {"apiKey", "timeoutSeconds", "agentRuntime"}
    defaults = plain["agents"]["defaults"]
    assert defaults["model"] == defaults["imageModel"] == {"primary": f"{name}/{MODELS[name]}"}
    [row] = smaller["models"]["providers"][name]["models"]
    assert (row["contextWindow"], row["input"]) == (50_000, ["text", "image"])
    assert row.get("reasoning") == (True if name == "openrouter" else None)
    assert early["models"]["providers"][name]["baseUrl"].startswith(PROVIDERS[name].url)
    assert provider.url not in json.dumps([plain, smaller, early])


def test_openai_searches_the_web_only_through_another_service(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    def search(**own):
        tools = {"tools": {"web": {"search": own}}}
        return config_for(provider, MODELS["openai"], "", tools)["tools"]["web"]["search"]

    with provider_named("openai") as provider:
        assert search() == search(enabled=True) == {"enabled": False}
        assert search(provider="brave") == {"provider": "brave"}


def test_ollama_is_told_the_context_size_that_openclaw_is(monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", KEY)

    def sizes(**given):
        [row] = config_for(provider, "qwen3:8b", **given)["models"]["providers"]["ollama"]["models"]
        return row["contextWindow"], row["params"]["num_ctx"]

    with provider_named("ollama") as provider:
        assert sizes() == (32_768, 32_768)
        assert sizes(context_window=40_000) == (40_000, 40_000)
        provider.pages["/api/show"] = {"capabilities": ["completion"]}
        assert "cannot call tools" in refusal(sizes)


def test_ollamas_compatible_address_needs_a_known_context_size(provider):
    def size(**given):
        who = Contestant(model="m", base_url=provider.url.replace("/api", ""), **given)
        return who.model_settings(look_up(who)).context_window

    provider.catalog = {"m:latest": {"id": "m:latest", "owned_by": "library"}}
    provider.pages["/api/show"] = OLLAMA_SHOWS
    assert "--openclaw-provider=ollama" in refusal(size)
    assert size(context_window=20_000) == 20_000
    provider.pages["/api/show"] = {**OLLAMA_SHOWS, "parameters": 'stop "x"\nnum_ctx    16384'}
    assert size() == 16_384


@pytest.mark.parametrize(
    ("model", "listed", "limit"),
    [("a/b", 900_000, 32_768), ("a/b", 4096, 4096), ("a/b", None, 8192), ("kimi-k3", None, 32_768)],
)
def test_the_output_limit_is_sensible(provider, model, listed, limit):
    facts = {"top_provider": {"max_completion_tokens": listed}, "supported_parameters": ["tools"]}
    provider.add(model, None, context_length=1_000_000, **facts)
    who = Contestant(model=model, base_url=provider.url)
    assert who.model_settings(look_up(who)).max_tokens == limit


def test_the_oldest_version_says_that_it_takes_only_a_compatible_endpoint():
    assert "--openclaw-base-url" in refusal(check_support, "2026.3.13", "cli", {}, "openrouter")
    assert check_support("2026.4.15", "cli", {}, "openrouter") is None
