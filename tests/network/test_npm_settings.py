"""The user's npm settings, as a container that installs plugins gets them."""

import os
from ipaddress import ip_address

import pytest

from pytest_openclaw.core.http import HttpRequest
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.network.npm import NpmSettings
from pytest_openclaw.network.outside import NotAnswered
from support.plugins import TOKEN, Registry, plugin_files


@pytest.fixture
def settings(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().startswith("npm_config_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "user"))

    def read(user, project=""):
        (tmp_path / "user").write_bytes(user.encode())
        (tmp_path / ".npmrc").write_bytes(project.encode())
        return NpmSettings.read(tmp_path)

    return read


def test_registries_are_passed_on_in_npms_order_and_logins_are_not(settings, monkeypatch):
    monkeypatch.setenv("npm_config_strict_ssl", "false")
    monkeypatch.setenv("TEAM", "team.example")
    user = "\ufeff; a remark\r\nregistry = https://old.example/\r\nstrict-ssl=true\r\ncache=/x\r\n"
    user += "@team:registry=https://me:hunter22@${TEAM}/npm\r\n//old.example/:_authToken=abc\r\n"
    assert settings(user, 'registry="https://new.example/" # ours').npmrc.splitlines() == [
        "registry=https://new.example/",
        "strict-ssl=false",
        "@team:registry=https://team.example/npm",
    ]


def test_a_token_is_added_to_downloads_and_to_nothing_else(settings):
    with Registry() as registry:
        registry.publish(plugin_files("bell", ""))
        npm = settings(registry.npmrc)
        address = npm.npmrc.strip().removeprefix("registry=")
        responder = npm.traffic().responder_for("host.docker.internal", registry.server_port)
        assert TOKEN not in npm.npmrc
        assert wait_for(responder.respond(HttpRequest("GET", f"{address}bell"))).status == 200
        with pytest.raises(NotAnswered, match="only download"):
            wait_for(responder.respond(HttpRequest("PUT", f"{address}bell")))
        assert registry.requests == [("GET", "/bell")]


def test_only_a_registry_may_be_at_a_private_address(settings):
    policy = settings("registry=http://npm.corp.example:4873/").traffic().policy
    private = ip_address("10.1.2.3")
    assert not policy.refusal_of_name("npm.corp.example", 4873)
    assert not policy.refusal_of_address("npm.corp.example", private)
    assert policy.refusal_of_name("npm.corp.example", 22)
    assert policy.refusal_of_address("wiki.corp.example", private)


@pytest.mark.parametrize(("own", "is_used"), [("", True), ("registry=https://own.example/", False)])
def test_npms_default_counts_as_a_registry_unless_another_is_set(settings, own, is_used):
    policy = settings(own).with_default("https://default.example/").traffic().policy
    refusal = policy.refusal_of_address("default.example", ip_address("198.18.0.7"))
    assert (refusal is None) == is_used
