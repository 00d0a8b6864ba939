"""What OpenClaw and its browser are told so that they use the sandbox's proxy."""

import json
from pathlib import Path

from pytest_openclaw.core.workspace import Entry
from pytest_openclaw.network.policy import BROWSER_SERVICES
from pytest_openclaw.openclaw.config import Config, merged
from pytest_openclaw.sandbox.install import release_of
from pytest_openclaw.sandbox.sandbox import Sandbox

_LOOKUP = Path(__file__).with_name("lookup.cjs")
_TIMERS = Path(__file__).with_name("timers.cjs")
# Chromium takes only the last list of features, so this one starts with OpenClaw's own.
_NO_OWN_REQUESTS = (
    "--disable-features=Translate,MediaRouter,"
    "NetworkTimeServiceQuerying,PreconnectToSearch,OptimizationHints,AutofillServerCommunication",
    *(
        f"--{switch}=https://{BROWSER_SERVICES}"
        for switch in ("gaia-url", "gcm-checkin-url", "google-base-url", "google-url")
    ),
    f"--component-updater=url-source=https://{BROWSER_SERVICES}",
)


def behind_proxy(config: Config, version: str, url: str, key_digest: str) -> Config:
    """The config with the proxy at `url`, whose certificate authority has that key."""
    release, browser = release_of(version), config["browser"]
    flags = [f"--proxy-server={url}", f"--ignore-certificate-errors-spki-list={key_digest}"]
    flags += [*_NO_OWN_REQUESTS, *browser["extraArgs"]]
    # OpenClaw gives its browser a proxy only if the choice of addresses is left to that proxy.
    policy = {"dangerouslyAllowPrivateNetwork": True}
    config = merged(config, {"browser": {"extraArgs": flags, "ssrfPolicy": policy}})
    if release >= (2026, 9):
        # A case's pages and services are on the sandbox's loopback.
        fetch = {"ssrfPolicy": {"allowedHostnames": ["127.0.0.1"]}}
        return merged({"tools": {"web": {"fetch": fetch}}}, config) | {"proxy": {"proxyUrl": url}}
    if release >= (2026, 6):  # Its `proxy` setting would take the loopback to the proxy too.
        return merged(config, {"tools": {"web": {"fetch": {"useTrustedEnvProxy": True}}}})
    return config


async def preload_variables(sandbox: Sandbox, *, holds_timeouts: bool) -> dict[str, str]:
    """Put our scripts for OpenClaw in the sandbox, and return the variables that load them."""
    files = [_LOOKUP, *([_TIMERS] if holds_timeouts else [])]
    await sandbox.put("proxy", {file.name: Entry("file", file.read_bytes()) for file in files})
    paths = (json.dumps(f"{sandbox.root}/proxy/{file.name}", ensure_ascii=False) for file in files)
    return {"NODE_OPTIONS": " ".join(f"--require {path}" for path in paths)}


async def set_time_waited(sandbox: Sandbox, seconds: float) -> None:
    """For `timers.cjs`."""
    await sandbox.put("proxy", {"waited": Entry("file", f"{seconds * 1000:.0f}".encode())})
