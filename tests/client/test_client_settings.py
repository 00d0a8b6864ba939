"""Arguments and variables. A client contacts nothing until it is used, and these mostly are not."""

import json
import subprocess
import sys

import pytest

from pytest_openclaw import (
    BadInput,
    BinaryNotFound,
    KeyRefused,
    NotSupported,
    OpenClawClient,
    OpenClawCLIManager,
)
from pytest_openclaw.client.settings import InstallationCopy
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.install import install_openclaw
from pytest_openclaw.sandbox.local import find_binary
from support.clients import MODEL, WEATHER, clear_environment
from support.provider import KEY, Provider, answer, plays

CEREBRAS, OPENROUTER = "https://api.cerebras.ai/v1", "https://openrouter.ai/api/v1"
GOOGLE = "https://generativelanguage.googleapis.com"
GROQ, LOCAL = "https://api.groq.com/openai/v1", "http://127.0.0.1:9/v1"


def test_the_defaults(monkeypatch):
    clear_environment(monkeypatch)
    with OpenClawClient() as client:
        assert (client.provider, client.model, client.base_url) == ("cerebras", MODEL, CEREBRAS)
        assert (client.api_key_env, client.base_url_env) == (
            "CEREBRAS_API_KEY",
            "CEREBRAS_BASE_URL",
        )
        assert (client.thinking_level, client.timeout_s) == ("medium", 600)
        assert client.transport == "gateway"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"model": "cerebras/m"}, (CEREBRAS, "m", "cerebras-key")),
        ({"model": "groq/openai/m"}, (GROQ, "openai/m", "groq-key")),
        ({"model": "openai/m", "provider": "groq"}, (GROQ, "openai/m", "groq-key")),
        ({"model": "openrouter/auto"}, (OPENROUTER, "openrouter/auto", "openrouter-key")),
        ({"model": "groq/m", "base_url": OPENROUTER}, (OPENROUTER, "groq/m", "openrouter-key")),
        ({"model": "Qwen/m", "base_url": LOCAL}, (LOCAL, "Qwen/m", None)),
        ({"provider": "groq", "base_url": LOCAL}, (LOCAL, MODEL, None)),
        ({"base_url": "http://api.cerebras.ai/v1"}, ("http://api.cerebras.ai/v1", MODEL, None)),
        ({"base_url_env": "ACME_BASE_URL"}, (LOCAL, MODEL, None)),
        ({"model": "acme/m"}, (LOCAL, "m", "acme-key")),
        ({"provider": "mine", "base_url": LOCAL}, (LOCAL, MODEL, "mine-key")),
        ({"provider": "mine", "base_url": OPENROUTER}, (OPENROUTER, MODEL, None)),
        ({"provider": "Groq", "base_url": LOCAL}, (LOCAL, MODEL, None)),
        ({"base_url": LOCAL, "api_key_env": "GROQ_API_KEY"}, (LOCAL, MODEL, "groq-key")),
        ({"base_url": LOCAL, "api_key": "given"}, (LOCAL, MODEL, "given")),
    ],
)
def test_where_a_request_would_go_and_with_which_key(monkeypatch, given, expected):
    clear_environment(monkeypatch)
    monkeypatch.setenv("ACME_BASE_URL", LOCAL)
    for name in ("cerebras", "groq", "openrouter", "acme", "mine"):
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f"{name}-key")
    address = OpenClawClient(**given)._engine._address
    assert (address.base_url, address.model, address.read_key()) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"model": "anthropic/m"}, ("anthropic", "https://api.anthropic.com", "anthropic-key")),
        ({"model": "google/m"}, ("google", GOOGLE, "gemini-key")),
        ({"model": "ollama/m"}, ("ollama", "http://127.0.0.1:11434", None)),
        ({"provider": "openai", "base_url": LOCAL}, ("openai", LOCAL, None)),
        ({"provider": "compatible", "base_url": LOCAL}, ("compatible", LOCAL, None)),
        (
            {"model": "google/m", "direct_openai_compatible": True},
            ("compatible", f"{GOOGLE}/v1beta/openai", "gemini-key"),
        ),
    ],
)
def test_which_of_openclaws_providers_would_be_used(monkeypatch, given, expected):
    clear_environment(monkeypatch)
    for name in ("anthropic", "gemini", "openai"):
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f"{name}-key")
    address = OpenClawClient(**given)._engine._address
    assert (address.provider, address.base_url, address.read_key()) == expected


def test_another_server_is_not_sent_the_default_key(provider):
    with (
        Provider() as other,
        OpenClawClient(base_url=other.url, direct_openai_compatible=True) as c,
    ):
        with pytest.raises(KeyRefused, match=r"wants a key.*api_key_env"):
            c.send_message("Hi")
        assert other.requests
        assert KEY not in json.dumps(other.headers_seen)
    assert not provider.headers_seen


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"thinking_level": "hihg"}, "thinking_level.*Did you mean 'high'"),
        ({"timeout_s": 0}, "timeout_s should be greater than 0"),
        ({"driver": "http"}, "driver should be"),
        ({"model": ""}, "model is empty"),
        ({"model": "acme/m"}, "acme has no address.*ACME_BASE_URL"),
        ({"base_url": "localhost:80"}, "base_url: give an address"),
        ({"base_url_env": "NOT_SET"}, "NOT_SET, which is not set"),
        ({"api_key_env": KEY}, "not a value"),
        ({"provider": "groq", "api_key_env": "CEREBRAS_API_KEY"}, "is cerebras's key"),
        ({"binary_path": "openclaw", "sandbox": "docker"}, "Docker cannot run it"),
        ({"network": False, "sandbox": "local"}, "need Docker"),
        ({"prices": {"input": 1}}, "output is missing"),
    ],
)
def test_a_wrong_argument_is_named(given, said):
    with pytest.raises(BadInput, match=said) as raised:
        OpenClawClient(**given)
    assert KEY not in str(raised.value)


def test_a_missing_key_is_named_before_anything_is_sent(provider):
    client = OpenClawClient(api_key_env="NO_SUCH_KEY")
    with pytest.raises(BadInput, match="NO_SUCH_KEY is not set"):
        client.wait_until_ready()
    assert "NO_SUCH_KEY" in client.health()["error"]
    assert not client.is_ready()
    assert not provider.headers_seen


@pytest.mark.parametrize(
    ("given", "direct", "cli", "transport"),
    [
        ({"driver": "cli"}, "", "", "cli"),
        ({"direct_openai_compatible": True}, "", "0", "direct"),
        ({}, "1", "", "direct"),
        ({}, "0", "", "gateway"),
        ({"direct_openai_compatible": True}, "1", "1", "cli"),
    ],
)
def test_choosing_the_transport(monkeypatch, given, direct, cli, transport):
    monkeypatch.setenv("OPENCLAW_DIRECT_OPENAI_COMPAT", direct)
    monkeypatch.setenv("OPENCLAW_USE_CLI", cli)
    assert OpenClawClient(**given).transport == transport


@pytest.mark.real
def test_the_binary_is_the_argument_then_the_variable_and_on_path_only_on_request(
    monkeypatch, tmp_path
):
    entry = install_openclaw(PINNED_VERSION, print)
    (tmp_path / "openclaw").symlink_to(entry)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_binary(None) is None
    monkeypatch.setenv("OPENCLAW_BIN", str(entry))
    assert find_binary(None) == str(entry)
    assert find_binary("openclaw") == str(tmp_path / "openclaw")


def test_a_missing_binary_is_named(monkeypatch, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"binary_path is .*gone"):
        OpenClawCLIManager(tmp_path / "gone").start()
    monkeypatch.setenv("OPENCLAW_BIN", str(tmp_path / "lost"))
    with pytest.raises(BinaryNotFound, match=r"OPENCLAW_BIN is .*lost"):
        OpenClawClient().send_message("Hi")


def test_docker_is_not_passed_over_when_it_is_asked_for():
    with pytest.raises(BadInput, match=r'No Docker engine.*sandbox="local"'):
        OpenClawClient(network=False).wait_until_ready()


@pytest.mark.parametrize("has_variable", [False, True])
def test_without_docker_no_command_runs_on_this_machine_unasked(
    provider, monkeypatch, has_variable
):
    if has_variable:
        monkeypatch.setenv("OPENCLAW_BIN", "/bin/false")
    with pytest.raises(BadInput, match=r'No Docker engine.*sandbox="local"'):
        OpenClawClient().send_message("Hi")
    with pytest.raises(BadInput, match="No Docker engine"):
        OpenClawCLIManager().start()
    assert not provider.requests


def test_what_cannot_take_tools_says_so_before_it_starts(provider):
    with pytest.raises(NotSupported, match="the driver is cli"):
        OpenClawClient(sandbox="local", driver="cli").send_message("Hi", {"tools": [WEATHER]})
    assert not provider.requests


def test_a_manager_can_start_again(direct):
    with pytest.raises(ValueError, match="not both"):
        OpenClawCLIManager("openclaw", client=direct)
    manager = OpenClawCLIManager(client=direct)
    for _ in range(2):
        manager.start()
        manager.start()
        assert manager.is_running()
        assert manager.client.send_message("Hi").text == "Hello."
        manager.stop()
        assert not manager.is_running()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_configs_provider_gives_the_address_key_and_prices(
    monkeypatch, tmp_path, provider, encoding
):
    provider.add("m", plays(answer("Hello.", usage={"prompt_tokens": 1_000_000})))
    own = {
        "baseUrl": provider.url,
        "apiKey": "${ACME}",
        "models": [{"id": "m", "cost": {"input": 2}}],
    }
    config = json.dumps({"models": {"providers": {"acme": own}}}, indent="\t")
    (tmp_path / "openclaw.json").write_text(f"// Mine\n{config}", encoding, newline="\r\n")
    (tmp_path / ".env").write_text(f"ACME={KEY}\n")
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(tmp_path))
    client = OpenClawClient(model="acme/m", direct_openai_compatible=True)
    assert client.send_message("Hi").usage.cost == 2
    assert OpenClawClient(provider="acme", base_url=LOCAL)._engine._address.read_key() is None


def test_a_config_needs_no_state_and_a_state_folder_need_not_exist(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENCLAW_CONFIG_PATH", str(file := tmp_path / "mine.json"))
    with pytest.raises(BadInput, match=r"OPENCLAW_CONFIG_PATH is .*mine.json"):
        OpenClawClient()
    file.write_text("{\n tools: {deny: [exec]}}")
    with pytest.raises(BadInput, match=r"mine.json:2"):
        OpenClawClient()
    file.write_text(
        "{tools: {deny: ['exec']}, agents: {list: [{id: 'a'}, {id: 'b', default: true}]}}"
    )
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(tmp_path / "new"))
    profile = InstallationCopy.from_environment()
    assert [profile.choose_agent(name) for name in (None, "a")] == ["b", "a"]
    assert profile.copy("a").config == {"tools": {"deny": ["exec"]}}
    with pytest.raises(BadInput, match=r'no agent "c". The agents are: a, b'):
        OpenClawClient().send_message("Hi", {"agent_id": "c"})
    assert list(tmp_path.iterdir()) == [file]


def test_it_imports_no_pytest_and_works_in_a_forked_child():
    script = """
import os, sys
from pytest_openclaw import *
client = OpenClawClient(direct_openai_compatible=True)
client.send_message("Hi")
assert not {"pytest", "_pytest"} & set(sys.modules)
if not os.fork():
    try:
        client.send_message("Hi")
    except ClientError as error:
        print(error, OpenClawClient(direct_openai_compatible=True).send_message("Hi").text)
    sys.exit()
os.wait()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=200)
    assert done.stdout.endswith(b"Make one in each child. Hello.\n"), done.stderr
