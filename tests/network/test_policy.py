"""The function that decides where a sandbox may connect to, and how `network` is written."""

from ipaddress import IPv4Address, IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.network.policy import NetworkPolicy, canonical_host, is_public, split_host
from pytest_openclaw.run.identity import task_fingerprint
from support.collecting import loaded
from support.project import SIMPLE_CASE

NOT_PUBLIC = [
    *("0.0.0.0", "0.1.2.3", "10.0.0.1", "100.64.0.1", "100.100.100.200"),
    *("127.0.0.1", "127.9.9.9", "168.63.129.16", "169.254.169.254", "172.17.0.1"),
    *("192.0.0.192", "192.0.2.1", "192.168.1.20", "198.18.0.1", "224.0.0.251"),
    *("240.0.0.1", "255.255.255.255", "::", "::1", "::10.0.0.1"),
    *("::ffff:10.0.0.1", "::ffff:0:10.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "100::1"),
    *("2001::1", "2001:db8::1", "2002:a00:1::1", "fc00::1", "fd00:ec2::254"),
    *("fe80::1", "fec0::1", "ff0e::1"),
]


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_an_address_that_is_not_public_is_refused_by_default(address):
    refusal = NetworkPolicy().refusal_of_address("a.example", ip_address(address))
    assert "is not a public address" in refusal


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::8.8.8.8"])
def test_public_addresses(address):
    assert is_public(ip_address(address))


@given(st.ip_addresses(v=4))
def test_an_ipv6_spelling_makes_no_address_public(address):
    spellings = [f"::ffff:{address}", f"64:ff9b::{address}", f"::{address}"]
    six_to_four = IPv6Address(b"\x20\x02" + address.packed + bytes(10))
    for other in [*map(IPv6Address, spellings), six_to_four]:
        assert is_public(other) <= is_public(address)


def allows(settings, host, port=443, address="10.0.0.5"):
    policy = NetworkPolicy.of(*settings)
    refusal = policy.refusal_of_name(host, port)
    return not (refusal or policy.refusal_of_address(host, IPv4Address(address)))


@pytest.mark.parametrize(
    ("case", "agent", "is_allowed"),
    [
        (None, None, False),
        (("nas.example",), None, True),
        (None, ("nas.example",), True),
        (("nas.example",), ("nas.example", "b.example"), True),
        (("nas.example",), ("b.example",), False),
        (("nas.example",), False, False),
        (False, ("nas.example",), False),
        (("nas.example",), True, False),
        (("nas.example",), "direct", True),
        ("direct", None, True),
        ("direct", True, False),
        ((), None, False),
    ],
)
def test_a_private_host_needs_both_the_case_and_the_agent(case, agent, is_allowed):
    assert allows([case, agent], "nas.example") == is_allowed


@pytest.mark.parametrize(
    ("settings", "is_direct"),
    [(["direct", None], True), (["direct", True], False), ([("a",), "direct"], False), ([], False)],
)
def test_a_sandbox_has_its_own_network_only_if_nothing_is_stricter(settings, is_direct):
    assert NetworkPolicy.of(*settings).is_direct == is_direct


@pytest.mark.parametrize(
    ("entry", "host", "port", "is_allowed"),
    [
        ("NAS.example.", "nas.example", 80, True),
        ("nas.example", "a.nas.example", 443, False),
        ("nas.example", "nas.example.other.example", 443, False),
        ("nas.example:8123", "nas.example", 8123, True),
        ("nas.example:8123", "nas.example", 22, False),
        ("*.nas.example", "a.b.nas.example", 443, True),
        ("*.nas.example", "nas.example", 443, False),
        ("*.nas.example", "mynas.example", 443, False),
        ("bücher.example", "xn--bcher-kva.example", 443, True),
        ("[FD00:0::1]:80", "fd00::1", 80, True),
    ],
)
def test_what_an_entry_stands_for(entry, host, port, is_allowed):
    assert allows([(entry,)], host, port) == is_allowed


@pytest.mark.parametrize("setting", [True, "direct", ("a.example", "host.docker.internal")])
def test_this_machines_loopback_has_one_name(setting):
    assert not allows([setting], "a.example", address="127.0.0.1")
    assert not allows([setting], "a.example", address="0.0.0.0")
    assert allows([setting], "host.docker.internal", address="127.0.0.1") == (setting is not True)


@given(st.text() | st.from_regex(r"[\[\]a-fA-F0-9.:*@%/ü]{1,12}", fullmatch=True))
def test_any_text_is_a_host_with_one_spelling_or_an_error(text):
    try:
        host, _ = split_host(text)
    except ValueError:
        return
    assert canonical_host(host) == host


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("maybe", ":3: network should be true, false, direct or a list of hosts, not maybe."),
        (
            "\n  - a.example\n  - https://b.example/v1",
            ":5: https://b.example/v1 is not a host such",
        ),
        ("[a.example:http]", ":3: a.example:http is not a host such as"),
        ("[192.168.1.0/24]", ":3: 192.168.1.0/24 is not a host such as"),
        ("[localhost:8123]", ":3: localhost is the sandbox itself. This machine is host.docker."),
    ],
)
def test_a_mistake_is_named_with_its_line(project, setting, problem):
    project.asking("a", network=setting)
    assert f"case.yaml{problem}" in project.pytest("cases", "--collect-only").output


@pytest.mark.filterwarnings("error")
def test_each_setting_is_another_task(project):
    def fingerprint(line):
        return task_fingerprint(loaded(project, f"{SIMPLE_CASE}    {line}"))

    settings = ["true", "off", "direct", "[a.example]", "[a.example:80]"]
    assert len({fingerprint(f"network: {one}") for one in settings}) == len(settings)
    assert fingerprint("") == fingerprint("network: true")
