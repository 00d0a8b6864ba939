"""The user's npm settings, for installs in a sandbox. Their tokens stay outside it."""

import base64
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from pytest_openclaw.core.http import HttpRequest, HttpResponse
from pytest_openclaw.core.parsing import read_bytes, read_text
from pytest_openclaw.network.mocks import host_and_port
from pytest_openclaw.network.outside import NotAnswered, OutsideTraffic
from pytest_openclaw.network.policy import THIS_MACHINE, Address, NetworkPolicy

_PREFIX = "npm_config_"
_PASSED_ON = re.compile(r"(@[^:]+:)?registry|strict-ssl|replace-registry-host|fetch-retries")
_LOOPBACK = re.compile(r"(?<=//)(localhost|127\.0\.0\.1|\[::1\])(?=[:/]|$)")


@dataclass(frozen=True)
class NpmSettings:
    """What npm would read on this machine, with its loopback named as a sandbox reaches it."""

    values: Mapping[str, str] = field(repr=False)

    @classmethod
    def read(cls, project: Path) -> "NpmSettings":
        """As npm does: variables over the project's .npmrc, and that over the user's."""
        variables = {
            key if key.startswith(("//", "@")) else key.lower().replace("_", "-"): value
            for name, value in os.environ.items()
            if name.lower().startswith(_PREFIX) and value and (key := name[len(_PREFIX) :])
        }
        own = Path(variables.get("userconfig", "~/.npmrc")).expanduser()
        values = _read_npmrc(own) | _read_npmrc(project / ".npmrc") | variables
        return cls({_from_a_sandbox(key): _from_a_sandbox(text) for key, text in values.items()})

    def with_default(self, registry: str) -> "NpmSettings":
        """The registry that npm uses when none is set. A company or a VPN may make it private."""
        return replace(self, values={"registry": registry, **self.values}) if registry else self

    @property
    def npmrc(self) -> str:
        """For the sandbox. It holds no login."""
        kept = {key: text for key, text in self.values.items() if _PASSED_ON.fullmatch(key)}
        return "".join(f"{key}={re.sub(r'//[^/]*@', '//', text)}\n" for key, text in kept.items())

    @property
    def certificates(self) -> bytes:
        """The authorities that npm trusts here, besides the usual ones."""
        names = filter(None, [self.values.get("cafile"), os.environ.get("NODE_EXTRA_CA_CERTS")])
        files = (Path(name).expanduser() for name in names)
        return b"".join(read_bytes(file) + b"\n" for file in files if file.is_file())

    def traffic(self) -> OutsideTraffic:
        registries = frozenset(map(host_and_port, self._registries))
        traffic = OutsideTraffic(_RegistryPolicy(registries=registries))
        traffic.responders.append(_LoginResponder(traffic, self._logins))
        return traffic

    @property
    def _registries(self) -> list[str]:
        return [text for key, text in self.values.items() if key.rpartition(":")[2] == "registry"]

    @property
    def _logins(self) -> dict[str, str]:
        """The Authorization header for each start of an address."""
        logins = {}
        for url in map(urlsplit, self._registries):
            if url.password:
                start = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
                logins[start.rstrip("/") + "/"] = _basic(f"{url.username}:{url.password}".encode())
        plain = {urlsplit(url).netloc for url in self._registries if url.startswith("http://")}
        for key, text in self.values.items():
            place, _, name = key.rpartition(":")
            if not place.startswith("//"):
                continue
            start = f"{'http' if urlsplit(place).netloc in plain else 'https'}:{place.rstrip('/')}/"
            if name == "_authToken":
                logins[start] = f"Bearer {text}"
            elif name == "_auth":
                logins[start] = f"Basic {text}"
            elif name == "_password":
                user = self.values.get(f"{place}:username", "")
                logins[start] = _basic(f"{user}:".encode() + base64.b64decode(f"{text}=="))
        return logins


def _read_npmrc(path: Path) -> dict[str, str]:
    def filled_in(text: str) -> str:
        return re.sub(r"\$\{(\w+)\??\}", lambda name: os.environ.get(name[1], ""), text)

    text = read_text(path) if path.is_file() else ""
    lines = re.findall(r"^[ \t]*([^\s;#=]+)[ \t]*=[ \t]*(.*?)(?:[ \t][;#].*)?\s*$", text, re.M)
    return {filled_in(key): filled_in(value.strip("\"'")) for key, value in lines}


def _from_a_sandbox(text: str) -> str:
    return _LOOPBACK.sub(THIS_MACHINE, text)


def _basic(login: bytes) -> str:
    return f"Basic {base64.b64encode(login).decode()}"


@dataclass(frozen=True)
class _RegistryPolicy(NetworkPolicy):
    """Public addresses, and the user's registries wherever they are."""

    registries: frozenset[tuple[str, int]] = frozenset()

    def refusal_of_name(self, host: str, port: int) -> str | None:
        is_other_port = self._has_registry(host) and (host, port) not in self.registries
        return f"{host} has no registry at port {port}" if is_other_port else None

    def refusal_of_address(self, host: str, address: Address) -> str | None:
        if self._has_registry(host) or not super().refusal_of_address(host, address):
            return None
        return f"{host} is neither at a public address nor a registry in your npm settings"

    def _has_registry(self, host: str) -> bool:
        return any(host == own for own, _ in self.registries)


@dataclass
class _LoginResponder:
    """Adds a registry's login to downloads, so that a build script cannot read it or publish."""

    traffic: OutsideTraffic
    logins: Mapping[str, str] = field(repr=False)

    def serves(self, host: str, port: int) -> bool:
        return (host, port) in map(host_and_port, self.logins)

    async def respond(self, request: HttpRequest) -> HttpResponse:
        if request.method not in ("GET", "HEAD"):
            raise NotAnswered("refused", "an install may only download from a registry", 403)
        starts = sorted(filter(request.url.startswith, self.logins), key=len)
        login = [("Authorization", self.logins[start]) for start in starts[-1:]]
        return await self.traffic.forward(replace(request, headers=[*request.headers, *login]))
