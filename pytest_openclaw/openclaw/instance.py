"""One running OpenClaw: its sandbox, its gateway, and the relay and site that it can reach."""

import asyncio
import json
import re
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Self

from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.core.secrets import MASK, looks_secret
from pytest_openclaw.core.trajectory import Limits, Trajectory
from pytest_openclaw.core.workspace import Entry, Tree, below
from pytest_openclaw.network.chats import Chats, ChatSetup
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.network.script import Move, ScriptedModel
from pytest_openclaw.openclaw.command import CliDriver
from pytest_openclaw.openclaw.config import GatewayConfig, ModelConfig, build_config
from pytest_openclaw.openclaw.driver import ConfigRefused, Driver, DriverKind, NoDriver, log_tail
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.openclaw.plugins import (
    InstalledPlugins,
    has_own_plugins,
    wait_for_start_up_hooks,
)
from pytest_openclaw.openclaw.proxying import behind_proxy, preload_variables
from pytest_openclaw.openclaw.reset import InstanceReset
from pytest_openclaw.openclaw.roster import Roster
from pytest_openclaw.openclaw.scheduler import FIXED_HEARTBEAT_TIMES
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.capacity import turn_to_start
from pytest_openclaw.sandbox.sandbox import Sandbox

START_SECONDS = 300
_BAD_CONFIG = "exit code 78"
_WARM_UP = (Move(tool="exec", arguments={"command": "true"}),)
_SCRIPT_LIMITS = Limits(seconds=START_SECONDS, calls=5, dollars=1)

_PACKAGE_FOLDERS = ("skills", "custodian-skills", "docs", "dist")

_GATEWAY_ENV = {
    # An older OpenClaw looks for a cloud machine's credentials when it lists its providers.
    "AWS_EC2_METADATA_DISABLED": "true",
    "OPENCLAW_DISABLE_BONJOUR": "1",
    "OPENCLAW_EXEC_SHELL_SNAPSHOT": "0",
    # The relay passes a reply on whole, and after 45 s OpenClaw would ask again with less thinking.
    "OPENCLAW_GOOGLE_GEMINI_FIRST_RESPONSE_RETRY_MS": "0",
    "OPENCLAW_NO_RESPAWN": "1",
}

RENEWABLE_MARK = ".renewable"
"""In the folder of a hook that sleeps outside trials and is loaded anew for each. Holds its key."""


class DidNotStart(TransientError):
    """OpenClaw ended while it was starting."""


def not_empty(seed: Tree) -> Tree:
    """OpenClaw refuses to work in a workspace that had files and now has none."""
    is_empty = len(below(seed, "skills", ".openclaw")) == len(seed)
    return {**seed, ".keep": Entry("file")} if is_empty else seed


@dataclass(frozen=True)
class InstanceSpec:
    """All that is fixed when OpenClaw starts. Only trials with equal specs can share one."""

    backend: Backend
    driver: DriverKind | None
    """None for a trial that starts no OpenClaw."""
    model: ModelConfig
    agent_config: Mapping[str, Any]
    env: Mapping[str, str] = field(repr=False)
    network: bool
    """Whether the sandbox has a network of its own, beside the proxy."""
    loaded: Tree = field(repr=False)
    """The part of the workspace that is in `LOADED`."""
    start_time: datetime | None = None
    """What its clock is set to. None for the real time."""
    chat: ChatSetup | None = None
    plugins: InstalledPlugins | None = None
    approvals: Mapping[str, Any] = field(default_factory=dict)
    holds_timeouts: bool = False
    """Whether OpenClaw's timeouts leave out the time spent waiting for the seat."""

    @property
    def can_start_ahead(self) -> bool:
        """Before the rest of the workspace is known.

        A hook would act on the wrong files, and an MCP server could remember the last trial.
        Only the default agent's workspace is known to be loaded again after a reset.
        A plugin, such as a channel's, can keep the past in memory, where no reset reaches it.
        """
        if self.plugins or has_own_plugins(self.agent_config, self.loaded):
            return False
        if self.chat:
            return False
        runs_own_code = "mcp" in self.agent_config or has_persistent_hooks(
            self.agent_config, self.loaded
        )
        has_links = any(entry.kind == "link" for entry in self.loaded.values())
        config = json.dumps(self.agent_config, default=str)
        has_several = len(Roster.of(self.agent_config).ids) > 1
        loads_more = has_links or has_several or "{{workspace}}" in config
        writes_persona = '"skipBootstrap": false' in config
        if self.start_time:  # Its time would run, and cannot be turned back for another trial.
            return False
        return self.driver == "gateway" and not (runs_own_code or loads_more or writes_persona)


class Instance:
    """One OpenClaw in its sandbox, with the relay and the site that it can reach."""

    def __init__(self, spec: InstanceSpec, sandbox: Sandbox) -> None:
        from pytest_openclaw.network.proxy import Proxy
        from pytest_openclaw.network.relay_server import Relay
        from pytest_openclaw.network.servers import SiteServer

        self.spec = spec
        self.sandbox = sandbox
        self.roster = Roster.of(spec.agent_config)
        self.relay = Relay(spec.model.provider, spec.model.pages)
        self.site = SiteServer()
        self.proxy = Proxy()
        self.channel = spec.chat.channel(Chats(spec.chat)) if spec.chat else None
        self.proxy.handlers += [self.channel] if self.channel else []
        self.proxy.handlers += [self.relay, self.site]
        self.driver = make_driver(spec.driver)
        self.env: dict[str, str] = {}
        """What makes `openclaw`, run in the sandbox, this instance's own."""
        self.cleaner: InstanceReset | None = None
        """Only for one that was started ahead."""
        self.places: dict[str, str] = {}
        self.config: dict[str, Any] = {}
        """As it can be stored, without its tokens."""
        self.tokens = (self.relay.token, secrets.token_hex(16))
        self._gateway = GatewayConfig()
        self._parts = AsyncExitStack()
        for part in (self.proxy, self.relay, self.site, self.driver, sandbox):
            self._parts.push_async_callback(part.close)

    @classmethod
    async def create(cls, spec: InstanceSpec) -> Self:
        return cls(spec, await Sandbox.start(spec.backend, network=spec.network))

    async def start(self, seed: Tree) -> None:
        await self.sandbox.put("workspace", seed)
        if self.spec.start_time:
            await self.sandbox.put("state", FIXED_HEARTBEAT_TIMES)
            await self.sandbox.set_time(self.spec.start_time)
        async with turn_to_start(self.sandbox.machine.cpus) if self.spec.driver else nullcontext():
            await self._boot()

    async def start_ahead(self) -> None:
        """Take a scripted turn too: a gateway loads much of itself only at its first."""
        await self.sandbox.put("workspace", not_empty(self.spec.loaded))
        async with turn_to_start(self.sandbox.machine.cpus):
            package = await self._boot()
            async with self.scripted(_WARM_UP):
                session = f"agent:{self.roster.default}:warm-up"
                await self.driver.take_turn(session, "Hello.", lambda: False)
        assert isinstance(self.driver, GatewayDriver)
        self.cleaner = InstanceReset(self.sandbox, self.driver, package)
        await self.cleaner.take_inventory()

    @asynccontextmanager
    async def scripted(self, moves: Sequence[Move]) -> AsyncIterator[ModelTraffic]:
        """For one turn that is no trial's, in which these moves answer in the model's place."""
        traffic = ModelTraffic(ScriptedModel(moves, str), _SCRIPT_LIMITS, Trajectory())
        usual, self.relay.traffic = self.relay.traffic, traffic
        try:
            async with asyncio.timeout(START_SECONDS):
                yield traffic
        except TimeoutError:
            raise TransientError(f"OpenClaw took no turn within {START_SECONDS} s.") from None
        finally:
            self.relay.traffic = usual

    async def restart(self) -> None:
        """Stop OpenClaw and all that it started, as a service manager does, and start it again."""
        self.cleaner = None  # Its inventory is of the old processes.
        await self.sandbox.stop_serving()
        async with turn_to_start(self.sandbox.machine.cpus):
            await self._start_driver()

    async def add_the_rest(self, seed: Tree) -> None:
        """For one that was started ahead."""
        rest = {path: entry for path, entry in seed.items() if path not in self.spec.loaded}
        await self.sandbox.put("workspace", rest)

    async def _boot(self) -> str:
        """Return the folder of OpenClaw's package."""
        sandbox, spec = self.sandbox, self.spec
        await self.proxy.attach(sandbox)
        if spec.plugins:
            await spec.plugins.put_into(sandbox)
        site_port = await sandbox.tunnel.to_host(await self.site.start())
        self.places = {
            "site": f"http://127.0.0.1:{site_port}",
            "workspace": sandbox.workspace,
            "sandbox": sandbox.root,
            "proxy": self.proxy.url,
            "model": spec.model.ref,
        }
        package, version = await sandbox.find_openclaw()
        if package:
            # Not the package's own folder: in the official image that is /app, a common path.
            self.places |= {f"openclaw_{n}": f"{package}/{n}" for n in _PACKAGE_FOLDERS}
        self.places |= {
            f"env_{name}": value
            for name, value in spec.env.items()
            if looks_secret(name, value) and re.fullmatch(r"[^\s\"\\]{8,}", value)
        }
        gateway = GatewayConfig(
            version=version,
            root=sandbox.root,
            workspace=sandbox.workspace,
            relay_port=await sandbox.tunnel.to_host(await self.relay.start()),
            relay_token=self.tokens[0],
            gateway_port=await sandbox.reserve_ports(),
            gateway_token=self.tokens[1],
            browser=await sandbox.find_browser(),
            browser_can_confine_itself=spec.backend.allows_browser_sandbox,
            default_agent=self.roster.default,
        )
        masked = replace(gateway, relay_token=MASK, gateway_token=MASK)
        self.config = self._config_for(masked)
        config = json.dumps(self._config_for(gateway))
        await sandbox.put("state", {"openclaw.json": Entry("file", config.encode())})
        self.env = {
            **spec.env,
            **spec.backend.environment,
            **_GATEWAY_ENV,
            **({} if spec.chat else {"OPENCLAW_SKIP_CHANNELS": "1"}),
            **await preload_variables(sandbox, holds_timeouts=spec.holds_timeouts),
            "PATH": await sandbox.offer_openclaw(),
            "OPENCLAW_STATE_DIR": f"{sandbox.root}/state",
            "OPENCLAW_CONFIG_PATH": f"{sandbox.root}/state/openclaw.json",
        }
        self._gateway = gateway
        await self._start_driver()
        # Not before: a gateway takes in the files of its state folder only if it has no database.
        if spec.approvals and spec.driver:
            await self._set_approvals()
        return package

    async def _set_approvals(self) -> None:
        """With OpenClaw's own command, since each version stores them in its own way."""
        sandbox = self.sandbox
        text = json.dumps({"version": 1, **self.spec.approvals})
        text = text.replace("{{workspace}}", json.dumps(sandbox.workspace)[1:-1])
        await sandbox.put("tmp", {"approvals.json": Entry("file", text.encode())})
        command = [*sandbox.backend.openclaw, "approvals", "set", "--file", "tmp/approvals.json"]
        done = await sandbox.run(command, env=self.env, cwd=sandbox.root, seconds=START_SECONDS)
        if done.timed_out:
            raise TransientError(f"OpenClaw did not take its approvals within {START_SECONDS} s.")
        if done.code:
            said = log_tail(done.stdout + done.stderr)
            raise ConfigRefused(f"OpenClaw refuses its config or its approvals:\n{said}")

    async def _start_driver(self) -> None:
        sandbox = self.sandbox
        try:
            async with asyncio.timeout(START_SECONDS):
                await self.driver.start(sandbox, self.env, self._gateway)
                if self.spec.plugins or has_own_plugins(self.spec.agent_config, self.spec.loaded):
                    await wait_for_start_up_hooks(self.driver)
        except TimeoutError:
            raise TransientError(f"OpenClaw did not start within {START_SECONDS} s.") from None
        except TransientError as error:
            tail = log_tail(sandbox.log)
            if _BAD_CONFIG in str(error):
                raise ConfigRefused(f"OpenClaw refuses its config:\n{tail}") from None
            raise DidNotStart(f"{error} It did not start. Its log ends:\n{tail}") from None

    def _config_for(self, gateway: GatewayConfig) -> dict[str, Any]:
        from pytest_openclaw.network.certificates import authority_key_digest

        own, chat = self.spec.agent_config, self.spec.chat
        # Even with its channel stopped, the message tool would use the agent's real token.
        own = chat.configure(own) if chat else {k: v for k, v in own.items() if k != "channels"}
        config = build_config(self.spec.model, own, gateway)
        return behind_proxy(config, gateway.version, self.proxy.url, authority_key_digest())

    async def close(self) -> None:
        await self._parts.aclose()


def make_driver(kind: DriverKind | None) -> Driver:
    if kind is None:
        return NoDriver()
    return CliDriver() if kind == "cli" else GatewayDriver()


def has_persistent_hooks(agent_config: Mapping[str, Any], loaded: Tree) -> bool:
    """Whether any hook is more than a renewable one that is simply turned on."""
    if "hooks" not in agent_config and "hooks" not in loaded:
        return False
    folders = [path for path in loaded if path.startswith("hooks/") and path.count("/") == 1]
    marks = [loaded.get(f"{folder}/{RENEWABLE_MARK}") for folder in folders]
    entries = {mark.text: {"enabled": True} for mark in marks if mark}
    turned_on = {"internal": {"enabled": True, "entries": entries}}
    return not (marks and all(marks) and agent_config.get("hooks") == turned_on)
