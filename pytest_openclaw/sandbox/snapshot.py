"""Reading a sandbox's state: its workspace, and the inventory that a reset is checked against."""

import asyncio
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pytest_openclaw.core.workspace import (
    FOLDER,
    MAX_ENTRIES,
    MAX_TOTAL_BYTES,
    TOO_LARGE,
    UNREADABLE,
    Entry,
    Gaps,
    Tree,
    parents,
    resolve,
)
from pytest_openclaw.sandbox.channel import Channel, Header, OperationFailed

_MAX_LISTED = 200_000
# Leaves room for a host folder in front of it within macOS's 1,024 bytes.
_MAX_PATH_BYTES = 700

_SOURCE = Path(__file__).with_name("inventory.cjs")


async def take_snapshot(channel: Channel, named: Collection[str], seed: Tree) -> tuple[Tree, Gaps]:
    """The workspace, and where entries did not fit.

    The seed's own files are always kept. The limits are for what the agent added, and the `named`
    paths get that room first.
    """
    listing, _ = await channel.ask(
        "list",
        most=_MAX_LISTED,
        mostInFolder=2 * MAX_ENTRIES,
        longestName=_MAX_PATH_BYTES,
        wanted=[*named, *seed],
    )
    rows = {row["name"]: row for row in listing["entries"] if _is_inside(row["name"])}
    links = {name: _link(row) for name, row in rows.items() if row["kind"] == "link"}
    targets = {*named, *(resolve(links, path) or path for path in named)}
    rank = _ranks(rows, targets)
    added = sorted((name for name in rows if name not in seed), key=rank.__getitem__)
    dropped = set(added[MAX_ENTRIES:])

    def by_size(name: str) -> tuple[int, int]:
        return rank[name][0], rank[name][1] * rows[name].get("size", 0)

    room, copies = MAX_TOTAL_BYTES, {}
    for name in sorted(rows.keys() - dropped, key=by_size):
        size = rows[name].get("size", 0)
        growth = max(0, size - len(seed.get(name, FOLDER).data))
        fits = growth <= room and size <= MAX_TOTAL_BYTES
        room -= growth if fits else 0
        copies[name] = _copy(channel, rows[name], fits)
    tree = dict(zip(copies, await asyncio.gather(*copies.values()), strict=True))
    partial = {*listing["partial"], *(name.rpartition("/")[0] for name in dropped)}
    folders = sorted(name for name in partial if name in tree or not name)
    return tree, Gaps(folders=folders, looked_for=[*named, *seed] if folders else [])


def _ranks(rows: Mapping[str, Header], named: set[str]) -> dict[str, tuple[int, int, int]]:
    """Lowest first: the named paths, what is in them, the rest. A folder precedes its entries.

    Within each of those, a folder's share of the room is split evenly among its entries. So a few
    source files come before thousands of cached ones, however deep either lies.
    """
    sizes = Counter(name.rpartition("/")[0] for name in rows)
    on_the_way = {*named, *(parent for path in named for parent in parents(path))}
    ranks = {"": (2, 1, 0)}
    for name in sorted(rows, key=len):
        folder = name.rpartition("/")[0]
        group, divisor, depth = ranks.get(folder, ranks[""])
        group = 0 if name in on_the_way else 1 if folder in named or group == 1 else 2
        ranks[name] = group, divisor * sizes[folder], depth + 1
    return ranks


def _is_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts


def _link(row: Header) -> Entry:
    return Entry("link", note=row["target"])


async def _copy(channel: Channel, row: Header, fits: bool) -> Entry:
    match row["kind"]:
        case "folder":
            return FOLDER
        case "link":
            return _link(row)
        case "special":
            return Entry("omitted", note="a pipe, socket or device")
        case "file" if not fits:
            return Entry("omitted", note=f"{TOO_LARGE} ({row['size']:,} bytes)")
        case "file" if row["size"] == 0:
            return Entry("file", executable=row["executable"])
        case "file":
            try:
                _, data = await channel.ask("read", name=row["name"], size=row["size"])
            except OperationFailed:
                pass
            else:
                return Entry("file", data, row["executable"])
    return Entry("omitted", note=UNREADABLE)


@dataclass(frozen=True)
class NewProcess:
    """A process that has started since the inventory was taken."""

    pid: int
    command: str
    is_marked: bool
    is_watched: bool
    """Whether its parent was in the inventory, and so will hear of its end."""


class Inventory:
    """A sandbox's files, database tables and processes at one moment, to compare with later."""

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
            "takeInventory",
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
