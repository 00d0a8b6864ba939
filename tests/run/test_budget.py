"""The default cap on spending. No test here starts an agent or calls beyond loopback."""

import json
import socket

import pytest

from pytest_openclaw import BadInput, BudgetSpent, OpenClawClient
from pytest_openclaw.cli import main
from pytest_openclaw.network.endpoint import Endpoint
from support.clients import stand_in_for_cerebras
from support.provider import USAGE, answer, plays

# The provider of these tests is on loopback, so the rule's answer is put in its place.
PUBLIC = """
    from pytest_openclaw.network.endpoint import Endpoint
    Endpoint.is_private = lambda self: False
"""


@pytest.fixture
def run(keyed_project, provider):
    provider.add("m", plays(answer("done")))
    keyed_project.asking("plain", env="NO_SUCH_VARIABLE")
    usual = ["--model=m", "--openclaw-sandbox=local", *provider.options]
    return lambda *args: keyed_project.pytest(*usual, *args)


def test_the_default_cap_yields_to_one_that_was_given_to_a_resumed_run(run):
    assert run().board["budget"] == 20
    assert run("--openclaw-budget=5").board["budget"] == 5
    assert run("--openclaw-resume").board["budget"] == 5
    assert run("--openclaw-budget=none", "--openclaw-resume").board["budget"] is None
    assert run("--openclaw-resume").board["budget"] is None


def test_shards_share_the_default_cap(run):
    assert "$10.00 of the budget of $20.00" in run("--trials=2", "--openclaw-shard=1/2").output


def test_a_default_cap_that_is_spent_says_so(run, keyed_project, provider):
    charge = {"usage": {"calls": 1, "cost": 20, "cost_basis": "billed"}}
    (run().folder / "spend.jsonl").write_text(f"{json.dumps(charge)}\n")
    keyed_project.asking("plain")
    resumed = run("--openclaw-resume")
    assert (resumed.code, provider.requests) == (1, [])
    assert "The default budget of $20.00 cut off 1 trial." in resumed.output
    assert "--openclaw-budget=none" in resumed.output


def test_a_public_model_or_judge_needs_prices_or_no_cap(run, keyed_project, provider):
    provider.catalog = None
    keyed_project.asking("plain", judge="It is good.")
    assert run("--openclaw-dry").code == 0
    keyed_project.write("conftest.py", PUBLIC)
    refused = run()
    assert refused.code == pytest.ExitCode.USAGE_ERROR
    for cure in ("--openclaw-prices=", "--openclaw-judge-prices=", "--openclaw-budget=none"):
        assert cure in refused.output
    uncapped = run("--openclaw-dry", "--openclaw-budget=none")
    assert (uncapped.code, "no cap on spending" in uncapped.output) == (0, True)


def test_drafting_evals_needs_prices_too(tmp_path, provider, monkeypatch, capsys):
    provider.catalog = provider.key = None
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Endpoint, "is_private", lambda self: False)
    (tmp_path / "SKILL.md").write_text("Make jam.")
    assert main(["evals", "generate", ".", "--model=m", f"--openclaw-base-url={provider.url}"]) == 4
    assert ("m has no known prices" in capsys.readouterr().err, provider.requests) == (True, [])


def test_a_client_stops_at_the_default_cap_unless_it_has_none(provider, monkeypatch):
    stand_in_for_cerebras(monkeypatch, provider)
    provider.add("m", plays(answer("Hello.", usage={**USAGE, "cost": 20})))
    capped = OpenClawClient(model="m", direct_openai_compatible=True)
    capped.send_message("Hi")
    with pytest.raises(BudgetSpent, match=r'\$20.00 is spent.*budget="none"'):
        capped.send_message("Hi")
    uncapped = OpenClawClient(model="m", direct_openai_compatible=True, budget="none")
    assert [uncapped.send_message("Hi").text for _ in range(2)] == ["Hello."] * 2


def test_a_client_needs_prices_only_for_a_public_endpoint(provider, monkeypatch):
    stand_in_for_cerebras(monkeypatch, provider)
    provider.catalog = None
    provider.add("m", plays(answer("Hello.")))
    given = {"model": "m", "direct_openai_compatible": True}
    assert OpenClawClient(**given).send_message("Hi").text == "Hello."
    monkeypatch.setattr(Endpoint, "is_private", lambda self: False)
    with pytest.raises(BadInput, match=r'no known prices.*budget="none"'):
        OpenClawClient(**given).send_message("Hi")


@pytest.mark.parametrize(
    ("addresses", "is_private"),
    [
        *((one, True) for one in ("127.0.0.1 ::1", "10.1.2.3", "172.31.0.1", "192.168.1.20")),
        *((one, True) for one in ("100.101.102.103", "fd12::1", "0.0.0.0")),
        *((one, False) for one in ("172.32.0.1", "203.0.113.7", "198.18.0.5", "2001:db8::1")),
        ("10.1.2.3 203.0.113.7", False),
        ("", False),
    ],
)
def test_which_addresses_are_private(monkeypatch, addresses, is_private):
    def resolve(*_):
        if not addresses:
            raise socket.gaierror
        return [(0, 0, 0, "", (address, 0)) for address in addresses.split()]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    host = f"{addresses.encode().hex()}.localhost.invalid"
    assert Endpoint(model="m", base_url=f"http://{host}/v1").is_private() is is_private
