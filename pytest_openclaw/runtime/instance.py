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
from pytest_openclaw.relay.server import Relay
from pytest_openclaw.runtime.config import PROVIDER, ModelTraits, Wiring, build_config
from pytest_openclaw.runtime.driver import DriverKind
from pytest_openclaw.runtime.drivers import make_driver
from pytest_openclaw.runtime.site import Site
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.sandbox import Sandbox
from pytest_openclaw.secrets import MASK, looks_secret
from pytest_openclaw.text import printable
from pytest_openclaw.workspace.tree import Entry, Tree, below, tree_digest

START_SECONDS = 300
_BAD_CONFIG = "exit code 78"
# Read once, or cached too long, for a running gateway to be trusted with other ones.
_LOADED_FOLDERS = ("skills", "hooks", ".agents", ".openclaw")

_PACKAGE_FOLDERS = ("skills", "custodian-skills", "docs", "dist")

_GATEWAY_ENV = {
    "OPENCLAW_DISABLE_BONJOUR": "1",
    "OPENCLAW_EXEC_SHELL_SNAPSHOT": "0",
    "OPENCLAW_NO_RESPAWN": "1",
    "OPENCLAW_SKIP_CHANNELS": "1",
}


def loaded_digest(workspace: Tree) -> str:
    return tree_digest(below(workspace, *_LOADED_FOLDERS))


@dataclass(frozen=True)
class Blueprint:
    """All that is fixed when a gateway starts. Only trials with equal ones can share it."""

    backend: Backend
    driver: DriverKind
    model: ModelTraits
    fragment: Mapping[str, Any]
    env: Mapping[str, str] = field(repr=False)
    network: bool
    loaded: str


class Instance:
    def __init__(self, blueprint: Blueprint, sandbox: Sandbox) -> None:
        self.blueprint = blueprint
        self.sandbox = sandbox
        self.relay = Relay()
        self.site = Site()
        self.driver = make_driver(blueprint.driver)
        self.env: dict[str, str] = {}
        """What makes `openclaw`, run in the sandbox, this instance's own."""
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

    async def boot(self) -> None:
        """Start the gateway, on a workspace that is already in place."""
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

    async def close(self) -> None:
        await self._parts.aclose()


class Instances:
    """A process's running instances: those in use, and at most one kept warm."""

    def __init__(self) -> None:
        self._running: set[Instance] = set()
        self._warm: Instance | None = None

    async def take_warm(self, blueprint: Blueprint) -> Instance | None:
        warm, self._warm = self._warm, None
        if warm and (warm.blueprint != blueprint or not warm.sandbox.is_alive):
            await self.end(warm)
            return None
        return warm

    async def create(self, blueprint: Blueprint) -> Instance:
        self._running.add(instance := await Instance.create(blueprint))
        return instance

    async def keep_warm(self, instance: Instance) -> None:
        replaced, self._warm = self._warm, instance
        if replaced:
            await self.end(replaced)

    async def end(self, instance: Instance) -> None:
        await asyncio.shield(instance.close())
        self._running.discard(instance)

    async def end_all(self) -> None:
        self._warm = None
        await asyncio.gather(*map(self.end, self._running))
