"""A sandbox's files, database tables and processes at one moment, to compare with later."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_openclaw.sandbox.channel import Channel

_SOURCE = Path(__file__).with_suffix(".cjs")


@dataclass(frozen=True)
class NewProcess:
    pid: int
    command: str
    is_marked: bool
    is_watched: bool
    """Whether its parent was in the stock, and so will hear of its end."""


class Stock:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def take(
        self,
        *,
        kept: Sequence[str],
        databases: str,
        ignored_tables: str,
        ignored_columns: str,
        mark: str,
    ) -> None:
        """Of the workspace, only `kept` counts. `mark` is NAME=value; the rest are patterns."""
        await self._channel.ask("extend", _SOURCE.read_bytes())
        await self._channel.ask(
            "takeStock",
            kept=kept,
            databases=databases,
            ignoredTables=ignored_tables,
            ignoredColumns=ignored_columns,
            mark=mark,
        )

    async def files(self) -> tuple[list[str], list[str]]:
        """Those that were added, and those that were changed or removed."""
        reply, _ = await self._channel.ask("compareFiles")
        return reply["added"], reply["changed"]

    async def changed_tables(self) -> dict[str, str]:
        """Each with its database's file."""
        reply, _ = await self._channel.ask("compareTables")
        return {table: file for file, _, table in (n.partition(" ") for n in reply["changed"])}

    async def new_processes(self) -> list[NewProcess]:
        rows = (await self._channel.ask("newProcesses"))[0]["processes"]
        return [NewProcess(r["pid"], r["command"], r["isMarked"], r["isWatched"]) for r in rows]

    async def execute_sql(self, database: str, statement: str) -> None:
        await self._channel.ask("executeSql", database=database, statement=statement)
