"""Copying a workspace out of a sandbox, within limits, whatever the agent left in it."""

import asyncio
from collections.abc import Collection
from pathlib import PurePosixPath

from pytest_openclaw.sandbox.channel import Channel, Header, Refused
from pytest_openclaw.workspace.tree import (
    FOLDER,
    MAX_ENTRIES,
    MAX_FILE_BYTES,
    MAX_TOTAL_BYTES,
    Entry,
    Tree,
    parents,
)

_MAX_LISTED = 200_000
# Leaves room for a host folder in front of it within macOS's 1,024 bytes.
_MAX_PATH_BYTES = 700


async def take_snapshot(channel: Channel, wanted: Collection[str]) -> tuple[Tree, int]:
    """The workspace, and how many entries did not fit. `wanted` paths get the room first."""
    listing, _ = await channel.ask(
        "list", most=_MAX_LISTED, longestName=_MAX_PATH_BYTES, wanted=list(wanted)
    )
    found = {row["name"]: row for row in listing["entries"] if _is_inside(row["name"])}
    first = {*wanted, *(parent for path in wanted for parent in parents(path))}
    # The listing is shallowest first and the sort is stable, so a kept entry's folder is kept.
    rows = sorted(found.values(), key=lambda row: row["name"] not in first)
    kept = rows[: max(MAX_ENTRIES, len(first))]
    kept.sort(key=lambda row: (row["name"] not in first, row.get("size", 0)))
    room = MAX_TOTAL_BYTES
    copies = []
    for row in kept:
        size = row.get("size", 0)
        fits = size <= min(room, MAX_FILE_BYTES)
        room -= size if fits else 0
        copies.append(_copy(channel, row, fits))
    entries = await asyncio.gather(*copies)
    tree = {row["name"]: entry for row, entry in zip(kept, entries, strict=True)}
    return tree, len(rows) - len(kept)


def _is_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts


async def _copy(channel: Channel, row: Header, fits: bool) -> Entry:
    match row["kind"]:
        case "folder":
            return FOLDER
        case "link":
            return Entry("link", note=row["target"])
        case "special":
            return Entry("omitted", note="a pipe, socket or device")
        case "file" if not fits:
            return Entry("omitted", note=f"a file too large to keep ({row['size']:,} bytes)")
        case "file" if row["size"] == 0:
            return Entry("file", executable=row["executable"])
        case "file":
            try:
                _, data = await channel.ask("read", name=row["name"], size=row["size"])
            except Refused:
                pass
            else:
                return Entry("file", data, row["executable"])
    return Entry("omitted", note="a file that cannot be read")
