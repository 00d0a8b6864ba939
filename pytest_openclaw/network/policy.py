"""Where a sandbox may connect to: the `network` key of a case or an agent."""

import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, TypeAdapter

from pytest_openclaw.core.schema import problem_at

Address = IPv4Address | IPv6Address

THIS_MACHINE = "host.docker.internal"
"""The name for the loopback of the machine that runs pytest. `localhost` is the sandbox's own."""
BROWSER_SERVICES = "browser.invalid"
"""Where Chromium is told that its maker's services are, so that it is not logged as the agent."""

_NAME = re.compile(r"(\*\.)?([a-z0-9_-]+\.)*[a-z0-9_-]+")
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Python before 3.11.10 takes the first for public. The last is Azure's metadata service.
_NOT_PUBLIC = [*map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2002::/16", "168.63.129.16"))]


def canonical_host(host: str) -> str:
    """The one spelling of a name or an address. Raise ValueError for what is neither."""
    with suppress(ValueError):
        return str(ip_address(host))
    name = host.removesuffix(".").encode("idna").decode().lower()
    if not _NAME.fullmatch(name):
        raise ValueError(f"{host!r} is not a host's name")
    return name


def split_host(entry: str) -> tuple[str, int | None]:
    """`api.example.org`, `*.example.org` or `[::1]:80` as a host and a port, or a ValueError."""
    parts = urlsplit(f"//{entry}")
    if parts.netloc != entry or "@" in entry or parts.port == 0:
        raise ValueError(f"{entry!r} is not a host")
    return canonical_host(parts.hostname or ""), parts.port


def is_listed(entries: Sequence[str], host: str, port: int) -> bool:
    """An entry without a port stands for all ports, and `*.` for any names below the rest."""
    return any(
        listed_port in (None, port)
        and (host.endswith(listed[1:]) if listed.startswith("*.") else host == listed)
        for listed, listed_port in map(split_host, entries)
    )


def read_host(entry: Any) -> str:
    """Check one entry of a list of hosts in a file."""
    try:
        host, _ = split_host(entry if isinstance(entry, str) else "")
    except ValueError:
        examples = "api.example.org, *.example.org or 192.168.1.20:8123"
        raise problem_at(entry, f"{entry} is not a host such as {examples}.") from None
    if host == "localhost" or ((address := _as_address(host)) and _is_loopback(address)):
        raise problem_at(entry, f"{host} is the sandbox itself. This machine is {THIS_MACHINE}.")
    return str(entry)


def _read_setting(node: Any) -> Any:
    if isinstance(node, list | tuple):
        return tuple(map(read_host, node))
    if node == "direct":
        return "direct"
    with suppress(ValueError):
        return TypeAdapter(bool).validate_python(node)
    raise problem_at(node, f"network should be true, false, direct or a list of hosts, not {node}.")


_Setting = bool | Literal["direct"] | tuple[str, ...]
NetworkSetting = Annotated[
    _Setting, BeforeValidator(_read_setting, json_schema_input_type=_Setting)
]


@dataclass(frozen=True)
class NetworkPolicy:
    """The settings that were given. A connection must be allowed by each of them."""

    settings: tuple[_Setting, ...] = (True,)

    @classmethod
    def of(cls, *settings: _Setting | None) -> "NetworkPolicy":
        """None is a setting that was left out."""
        given = tuple(dict.fromkeys(one for one in settings if one is not None))
        return cls(given or (True,))

    @property
    def is_direct(self) -> bool:
        """Whether the sandbox also has a network of its own."""
        return self.settings == ("direct",)

    @property
    def is_off(self) -> bool:
        return not all(self.settings)

    def refusal_of_name(self, host: str, port: int) -> str | None:
        """Asked before the name is looked up, since a lookup can carry data out."""
        if self.is_off:
            return "the network is off"
        if any(isinstance(one, tuple) and not is_listed(one, host, port) for one in self.settings):
            return f"{host} (port {port}) is not among the hosts that `network` lists"
        return None

    @property
    def is_public_only(self) -> bool:
        return True in self.settings

    def refusal_of_address(self, host: str, address: Address) -> str | None:
        named = host if host == str(address) else f"{host} is at {address}, which"
        if self.is_public_only and (not is_public(address) or is_nearby(address)):
            return f"{named} is not a public address. `network` can list it"
        # No other name may lead to the services that listen on this machine's loopback alone.
        if _is_loopback(address) and host != THIS_MACHINE:
            return f"{named} is a loopback address"
        return None


def is_public(address: Address) -> bool:
    address = _unwrapped(address)
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    is_special = address.is_multicast or any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not is_special


def is_nearby(address: Address) -> bool:
    """Whether it is this machine's own or, with IPv6, its LAN's. Both can be global addresses."""
    address = _unwrapped(address)
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect((str(address), 9))  # This only asks for a route, and sends nothing.
        own = probe.getsockname()[0]
        return address in ip_network((own, 32 if address.version == 4 else 64), strict=False)
    return False


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


def _is_loopback(address: Address) -> bool:
    return _unwrapped(address).is_loopback or _unwrapped(address).is_unspecified


def _as_address(host: str) -> Address | None:
    with suppress(ValueError):
        return ip_address(host)
    return None
