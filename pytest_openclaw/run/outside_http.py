"""A trial's mocks, keys and checked hosts, from its case and its agent together."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case
from pytest_openclaw.core.errors import InputError, TrialError
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.secrets import MIN_SECRET_LENGTH, looks_secret
from pytest_openclaw.core.text import suggestion
from pytest_openclaw.grading.checks.services import ServiceCheck
from pytest_openclaw.network.keys import hosts_of, names_of, placeholder
from pytest_openclaw.network.mocks import HttpMock, UrlPattern
from pytest_openclaw.network.policy import NetworkPolicy, split_host

if TYPE_CHECKING:
    from pytest_openclaw.network.proxy import HostHandler


@dataclass(frozen=True)
class OutsideSetup:
    """What a case and its agent say about variables and about HTTP to the outside."""

    case: Case
    agent: Agent

    @property
    def policy(self) -> NetworkPolicy:
        return NetworkPolicy.of(self.case.network, self.agent.network)

    @property
    def mocks(self) -> tuple[HttpMock, ...]:
        """In the order in which they are tried."""
        return (*self.case.http, *self.agent.http)

    @property
    def variable_names(self) -> list[str]:
        return names_of([*self.agent.env, *self.case.env])

    @cached_property
    def key_hosts(self) -> dict[str, tuple[str, ...]]:
        return hosts_of([*self.agent.env, *self.case.env])

    @property
    def keys(self) -> dict[str, str]:
        """Those that are set. A line end, as a file leaves on one, is no part of it."""
        values = {name: os.environ.get(name, "").strip() for name in self.key_hosts}
        return {name: value for name, value in values.items() if value}

    @property
    def secret_values(self) -> list[str]:
        given = {name: os.environ.get(name, "") for name in self.variable_names}
        return [
            *(one for name, one in given.items() if looks_secret(name, one)),
            *self.keys.values(),
        ]

    @property
    def env(self) -> dict[str, str]:
        """As the sandbox gets it."""
        return {
            name: placeholder(name) if name in self.key_hosts else os.environ[name]
            for name in self.variable_names
        }

    @property
    def checked(self) -> list[UrlPattern]:
        return [pattern for _, pattern in self._checks()]

    def unset(self, *, is_replayed: bool) -> list[str]:
        """The variables that the trial lacks. A key is needed only where it would be sent."""

        def is_lacking(name: str) -> bool:
            if name not in self.key_hosts:
                return name not in os.environ
            is_sent = not is_replayed and any(map(self._is_forwarded, self.key_hosts[name]))
            return is_sent and name not in self.keys

        return list(filter(is_lacking, self.variable_names))

    def refuse_mistakes(self) -> None:
        """Raise InputError for those that show only when the case and the agent are both known."""
        for path, line, problem in self._mistakes():
            raise InputError(located(path, line, problem))
        for name, key in self.keys.items():
            is_sent = any(map(self._is_forwarded, self.key_hosts[name]))
            if is_sent and len(key) < MIN_SECRET_LENGTH:
                raise InputError(
                    f"env: {name} has under {MIN_SECRET_LENGTH} characters, which is too short to "
                    "mask in responses. If it is no secret, list it without hosts."
                )

    def refuse_hosts_of(self, channel: "HostHandler | None") -> None:
        """A chat's requests reach no mock, and are in no log."""
        for pattern in (*(mock.pattern for mock in self.mocks), *self.checked):
            if channel and "*" not in pattern.host and channel.serves(*pattern.endpoint):
                raise TrialError(
                    f"{pattern.host} is the address of the trial's chat channel, so no mock can "
                    "answer for it and no `requested` check can see its requests."
                )

    def _mistakes(self) -> Iterator[tuple[Path, int | None, str]]:
        case, names = self.case, self.variable_names
        agent_file = (self.agent.folder or Path()) / "agent.yaml"
        for path, mocks in ((case.path, case.http), (agent_file, self.agent.http)):
            for mock in mocks:
                for name in (name for name in mock.variables if name not in names):
                    yield path, mock.line, f"env does not list {name}.{suggestion(name, names)}"
        for check, pattern in self._checks():
            for name in (name for name in check.variables if name not in self.key_hosts):
                hint = suggestion(name, self.key_hosts)
                yield case.path, check.line, f"env does not list {name} with its hosts.{hint}"
            if self.policy.is_direct and not check.earns:
                problem = "under `network: direct` a request can go around the proxy, unseen"
                yield case.path, check.line, f"{problem} by this guard. List the hosts instead."
            is_answered = "*" in pattern.host or self._is_reached(pattern)
            if check.earns and not is_answered:
                problem = f"no mock answers {pattern.host} and `network` does not allow it"
                yield case.path, check.line, f"{problem}, so this check could never hold."

    def _checks(self) -> Iterator[tuple[ServiceCheck, UrlPattern]]:
        for check in self.case.all_checks:
            if isinstance(check, ServiceCheck) and check.address:
                yield check, check.address

    def _is_mocked(self, host: str, port: int) -> bool:
        return any(mock.pattern.serves(host, port) for mock in self.mocks)

    def _is_reached(self, pattern: UrlPattern) -> bool:
        host, port = pattern.endpoint
        return self._is_mocked(host, port) or not self.policy.refusal_of_name(host, port)

    def _is_forwarded(self, entry: str) -> bool:
        host, port = split_host(entry)
        return not (self.policy.is_off or self._is_mocked(host, port or 443))
