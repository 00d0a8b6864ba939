"""Putting a used OpenClaw back as it was, and showing that this worked.

Anything that is not known here to be harmless or undone makes it unclean, so another version of
OpenClaw can make reuse slower, but not wrong.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.core.text import one_line
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.sandbox.sandbox import Sandbox
from pytest_openclaw.sandbox.snapshot import NewProcess

AGENT_COMMANDS = "OPENCLAW_SHELL=exec"
LOADED = ("skills", "hooks", ".agents", ".openclaw", "BOOTSTRAP.md")
"""What a gateway reads once from its workspace, or remembers too long to be given others."""

_DATABASES = r"^state/(state/openclaw|agents/[^/]+/agent/openclaw-agent)\.sqlite$"
_BOOKKEEPING_FILES = re.compile(
    r"state/openclaw\.log"
    r"|state/(state|agents/[^/]+/agent|tmp/openclaw-\d+)/[^/]+\.sqlite(-\w+)?"
    r"|state/tmp/openclaw-\d+/[^/]+\.lock"
    r"|state/cache/control-ui-assets(/.*)?"
    r"|state/credentials(/browser-extension-relay\.secret)?"
    r"|/?tmp/node-compile-cache/.*"
)
_REMOVABLE_FILES = re.compile(
    r"(?!state/|workspace/).*|state/browser|state/(media|agents/[^/]+/sessions)/.*|.*/__pycache__"
)
# Deleted conversations, which no tool reaches, and records of the gateway's own running.
_BOOKKEEPING_TABLES = (
    r"^(session_(nodes|windows|transcript_\w+)|transcript_\w+|trajectory_runtime_events"
    r"|audit_events|diagnostic_events|sqlite_\w+|\w+_leases|agent_databases"
    r"|config_health_entries|gateway_boot_lifecycle)$"
)
# OpenClaw writes its copy of OpenRouter's catalog anew in each turn, which moves `created_at`.
_CLOCK_COLUMNS = r"(created|updated|attested)_at"
# For each table, the rows that are a trial's.
_REMOVABLE_ROWS = {
    "skill_usage": "TRUE",
    # Tabs, and who wrote each memory file: OpenClaw would distrust the next trial's MEMORY.md.
    "plugin_state_entries": "plugin_id IN ('browser', 'core:memory-artifact-provenance')",
}
_RESET_SECONDS = 60


class ResetFailed(TransientError):
    """An instance cannot be shown to be as it was, so no other trial gets it."""


@asynccontextmanager
async def _as_reset_failure() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(_RESET_SECONDS):
            yield
    except TimeoutError:
        raise ResetFailed(f"its gateway did not answer in {_RESET_SECONDS} s") from None
    except (TransientError, LookupError) as error:  # Such as a version that answers otherwise.
        raise ResetFailed(str(error)) from None


class InstanceReset:
    """Puts a used instance back as it was, and checks it against its inventory."""

    def __init__(self, sandbox: Sandbox, gateway: GatewayDriver, package: str) -> None:
        self.has_browsed = False
        """A new browser would go on from the last one's tab numbers."""
        self._sandbox, self._inventory, self._gateway = sandbox, sandbox.inventory, gateway
        self._helpers = f"{package}/dist/"
        self._own_jobs: set[str] = set()

    async def take_inventory(self) -> None:
        """Take the sandbox as it is now, less its conversations, to be clean."""
        async with _as_reset_failure():
            await self._gateway.delete_conversations()
            await self._sandbox.empty_workspace(LOADED)
            self._own_jobs = await self._jobs()
            await self._inventory.take(
                kept=LOADED,
                databases=_DATABASES,
                ignored_tables=_BOOKKEEPING_TABLES,
                ignored_columns=_CLOCK_COLUMNS,
                mark=AGENT_COMMANDS,
            )

    async def stop_background(self) -> None:
        """End all that the agent left running, and its browser."""
        strays = await self._strays()
        if strays:
            await self._sandbox.kill_processes(pids=[stray.pid for stray in strays])
        self.has_browsed |= any(map(self._is_browser, strays))
        if waking := next(filter(self._would_wake, strays), None):
            raise ResetFailed(f"it was still running {one_line(waking.command, 80)}")

    async def reset(self) -> None:
        async with _as_reset_failure():
            await asyncio.gather(self._gateway.delete_our_conversations(), self._reset_files())
            changed, _ = await asyncio.gather(
                self._inventory.changed_tables(), self._gateway.delete_conversations()
            )
            left = await self._reset_tables(changed) if changed else {}
        if left:
            raise ResetFailed(f"OpenClaw's table {one_line(min(left), 80)} changed")

    async def check_idle(self) -> None:
        if strays := await self._strays():
            raise ResetFailed(f"it began to run {one_line(strays[0].command, 80)}")

    async def _reset_files(self) -> None:
        await self._sandbox.empty_workspace(LOADED)
        added, changed = await self._changed_files()
        if removable := list(filter(_REMOVABLE_FILES.fullmatch, added)):
            self.has_browsed |= "state/browser" in removable
            await self._sandbox.remove(*removable)
            added, changed = await self._changed_files()
        if added or changed:
            raise ResetFailed(f"{one_line(min(added + changed), 80)} changed")

    async def _changed_files(self) -> tuple[list[str], list[str]]:
        added, changed = await self._inventory.files()
        # The tables of a new database are not in the inventory.
        return (
            [n for n in added if re.match(_DATABASES, n) or not _BOOKKEEPING_FILES.fullmatch(n)],
            [name for name in changed if not _BOOKKEEPING_FILES.fullmatch(name)],
        )

    async def _reset_tables(self, changed: dict[str, str]) -> dict[str, str]:
        """Return those that still differ."""
        if "cron_jobs" in changed:
            for job in await self._jobs() - self._own_jobs:
                await self._gateway.call("cron.remove", id=job)
        for table, rows in _REMOVABLE_ROWS.items():
            if table in changed:
                await self._inventory.execute_sql(
                    changed[table], f"DELETE FROM {table} WHERE {rows}"
                )
        return await self._inventory.changed_tables()

    async def _jobs(self) -> set[str]:
        listed = await self._gateway.call("cron.list", includeDisabled=True)
        return {job["id"] for job in listed["jobs"]}

    async def _strays(self) -> list[NewProcess]:
        return [
            process
            for process in await self._inventory.new_processes()
            if process.is_marked or self._helpers not in process.command
        ]

    def _is_browser(self, process: NewProcess) -> bool:
        return not process.is_marked and f"{self._sandbox.root}/state/browser" in process.command

    def _would_wake(self, process: NewProcess) -> bool:
        """When a command that OpenClaw put in the background ends, it calls the model again."""
        return process.is_watched and not self._is_browser(process)
