"""One running OpenClaw: its sandbox, its gateway, and the relay and site that it can reach."""

import asyncio
import json
import re
import secrets
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pytest_openclaw.errors import TransientError, TrialError
from pytest_openclaw.relay.script import Move, Script
from pytest_openclaw.relay.server import Relay
from pytest_openclaw.relay.traffic import Limits, Traffic
from pytest_openclaw.relay.trajectory import Trajectory
from pytest_openclaw.runtime.config import PROVIDER, ModelTraits, Wiring, build_config
from pytest_openclaw.runtime.driver import DriverKind
from pytest_openclaw.runtime.drivers import make_driver
from pytest_openclaw.runtime.gateway import Gateway
from pytest_openclaw.runtime.renewable import has_lasting_hooks
from pytest_openclaw.runtime.reset import Cleaner
from pytest_openclaw.runtime.site import Site
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.capacity import turn_to_start
from pytest_openclaw.sandbox.sandbox import Sandbox
from pytest_openclaw.secrets import MASK, looks_secret
from pytest_openclaw.text import printable
from pytest_openclaw.workspace.tree import Entry, Tree, below

START_SECONDS = 300
_BAD_CONFIG = "exit code 78"
_WARM_UP = (Move(tool="exec", arguments={"command": "true"}),)
_WARM_UP_LIMITS = Limits(seconds=START_SECONDS, calls=5, dollars=1)

_PACKAGE_FOLDERS = ("skills", "custodian-skills", "docs", "dist")

_GATEWAY_ENV = {
    "OPENCLAW_DISABLE_BONJOUR": "1",
    "OPENCLAW_EXEC_SHELL_SNAPSHOT": "0",
    "OPENCLAW_NO_RESPAWN": "1",
    "OPENCLAW_SKIP_CHANNELS": "1",
}


def not_empty(seed: Tree) -> Tree:
    """OpenClaw refuses to work in a workspace that had files and now has none."""
    is_empty = len(below(seed, "skills", ".openclaw")) == len(seed)
    return {**seed, ".keep": Entry("file")} if is_empty else seed


@dataclass(frozen=True)
class Blueprint:
    """All that is fixed when a gateway starts. Only trials with equal ones can share it."""

    backend: Backend
    driver: DriverKind | None
    """None for a trial that starts no OpenClaw."""
    model: ModelTraits
    fragment: Mapping[str, Any]
    env: Mapping[str, str] = field(repr=False)
    network: bool
    loaded: Tree = field(repr=False)
    """The part of the workspace that is in `LOADED`."""

    @property
    def can_start_ahead(self) -> bool:
        """Before the rest of the workspace is known.

        A hook would act on the wrong files, and an MCP server could remember the last trial.
        """
        runs_own_code = "mcp" in self.fragment or has_lasting_hooks(self.fragment, self.loaded)
        has_links = any(entry.kind == "link" for entry in self.loaded.values())
        config = json.dumps(self.fragment, default=str)
        loads_more = has_links or "{{workspace}}" in config
        writes_persona = '"skipBootstrap": false' in config
        return self.driver == "gateway" and not (runs_own_code or loads_more or writes_persona)


class Instance:
    def __init__(self, blueprint: Blueprint, sandbox: Sandbox) -> None:
        self.blueprint = blueprint
        self.sandbox = sandbox
        self.relay = Relay()
        self.site = Site()
        self.driver = make_driver(blueprint.driver)
        self.env: dict[str, str] = {}
        """What makes `openclaw`, run in the sandbox, this instance's own."""
        self.cleaner: Cleaner | None = None
        """Only for one that was started ahead."""
        self.places: dict[str, str] = {}
        self.config: dict[str, Any] = {}
        """As it can be stored, without its tokens."""
        self.tokens = (self.relay.token, secrets.token_hex(16))
        self._parts = AsyncExitStack()
        for part in (self.relay, self.site, self.driver, sandbox):
            self._parts.push_async_callback(part.close)

    @classmethod
    async def create(cls, blueprint: Blueprint) -> Self:
        return cls(blueprint, await Sandbox.start(blueprint.backend, network=blueprint.network))

    async def start(self, seed: Tree) -> None:
        await self.sandbox.put("workspace", seed)
        async with turn_to_start(self.sandbox.machine.cpus):
            await self._boot()

    async def start_ahead(self) -> None:
        """Take a scripted turn too: a gateway loads much of itself only at its first."""
        await self.sandbox.put("workspace", not_empty(self.blueprint.loaded))
        async with turn_to_start(self.sandbox.machine.cpus):
            package = await self._boot()
            self.relay.traffic = Traffic(Script(_WARM_UP, str), _WARM_UP_LIMITS, Trajectory())
            try:
                async with asyncio.timeout(START_SECONDS):
                    await self.driver.take_turn("agent:main:warm-up", "Hello.", lambda: False)
            except TimeoutError:
                raise TransientError(f"OpenClaw took no turn within {START_SECONDS} s.") from None
            self.relay.traffic = None
        assert isinstance(self.driver, Gateway)
        self.cleaner = Cleaner(self.sandbox, self.driver, package)
        await self.cleaner.take_stock()

    async def add_the_rest(self, seed: Tree) -> None:
        """For one that was started ahead."""
        rest = {path: entry for path, entry in seed.items() if path not in self.blueprint.loaded}
        await self.sandbox.put("workspace", rest)

    async def _boot(self) -> str:
        """Return the folder of OpenClaw's package."""
        sandbox, blueprint = self.sandbox, self.blueprint
        site_port = await sandbox.tunnel.to_host(await self.site.start())
        self.places = {
            "site": f"http://127.0.0.1:{site_port}",
            "workspace": sandbox.workspace,
            "sandbox": sandbox.root,
            "model": f"{PROVIDER}/{blueprint.model.id}",
        }
        package, version = await sandbox.find_openclaw()
        if package:
            # Not the package's own folder: in the official image that is /app, a common path.
            self.places |= {f"openclaw_{n}": f"{package}/{n}" for n in _PACKAGE_FOLDERS}
        self.places |= {
            f"env_{name}": value
            for name, value in blueprint.env.items()
            if looks_secret(name, value) and re.fullmatch(r"[^\s\"\\]{8,}", value)
        }
        wiring = Wiring(
            version=version,
            root=sandbox.root,
            workspace=sandbox.workspace,
            relay_port=await sandbox.tunnel.to_host(await self.relay.start()),
            relay_token=self.tokens[0],
            gateway_port=await sandbox.reserve_ports(),
            gateway_token=self.tokens[1],
            browser=await sandbox.find_browser(),
            browser_can_confine_itself=blueprint.backend.allows_browser_sandbox,
        )
        masked = replace(wiring, relay_token=MASK, gateway_token=MASK)
        self.config = build_config(blueprint.model, blueprint.fragment, masked)
        config = json.dumps(build_config(blueprint.model, blueprint.fragment, wiring))
        await sandbox.put("state", {"openclaw.json": Entry("file", config.encode())})
        self.env = {
            **blueprint.env,
            **blueprint.backend.environment,
            **_GATEWAY_ENV,
            "PATH": await sandbox.offer_openclaw(),
            "OPENCLAW_STATE_DIR": f"{sandbox.root}/state",
            "OPENCLAW_CONFIG_PATH": f"{sandbox.root}/state/openclaw.json",
        }
        try:
            async with asyncio.timeout(START_SECONDS):
                await self.driver.start(sandbox, self.env, wiring)
        except TimeoutError:
            raise TransientError(f"OpenClaw did not start within {START_SECONDS} s.") from None
        except TransientError as error:
            tail = printable("\n".join(sandbox.log.strip().splitlines()[-12:])[-2000:])
            if _BAD_CONFIG in str(error):
                raise TrialError(f"OpenClaw refuses its config:\n{tail}") from None
            raise TransientError(f"{error} It did not start. Its log ends:\n{tail}") from None
        return package

    async def close(self) -> None:
        await self._parts.aclose()
