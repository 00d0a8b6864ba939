"""A workspace as a mapping of paths to entries.

What an agent leaves is only ever held like this. Its links are followed here, inside the
mapping, so they can never lead to a file of the host.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.secrets import Secrets
from pytest_openclaw.text import decode, digest

MAX_FILE_BYTES = 20 * 2**20
MAX_TOTAL_BYTES = 100 * 2**20
MAX_ENTRIES = 10_000
TOO_LARGE = "a file too large to keep"
UNREADABLE = "a file that cannot be read"
_MAX_LINK_HOPS = 40
_MAX_LINK_PARTS = 256
"""In all the links along one path, so that following thousands of them stays quick."""


@dataclass(frozen=True)
class Entry:
    kind: Literal["file", "folder", "link", "omitted"]
    data: bytes = b""
    executable: bool = False
    note: str = ""
    """A link's target, or why the content was omitted."""

    @property
    def is_lost(self) -> bool:
        """Whether it has content that could not be kept. A pipe has none."""
        return self.kind == "omitted" and self.note.startswith((TOO_LARGE, UNREADABLE))

    @property
    def text(self) -> str | None:
        """The content, unless it is binary or not a file's."""
        if self.kind != "file":
            return None
        text = decode(self.data)
        return None if "\0" in text else text


FOLDER = Entry("folder")
Tree = Mapping[str, Entry]


class Gaps(BaseModel):
    """Where a copy of a workspace lacks entries."""

    format_version: Literal[1] = 1
    folders: list[str] = []
    """Those with entries that were not kept. The workspace itself is ""."""
    looked_for: list[str] = []
    """Paths that were kept if they were there, whatever folder they are in."""
    is_total: bool = False
    """Whether the sandbox ended before anything could be copied."""


def resolve(tree: Tree, path: str) -> str | None:
    """The path that `path` leads to after its links, or None when they leave the workspace."""
    reached = [""]  # Each folder on the way, with its closing slash.
    ahead = path.split("/")[::-1]
    hops = parts = 0
    while ahead:
        part = ahead.pop()
        if part in ("", "."):
            continue
        if part == "..":
            reached.pop()
            if not reached:
                return None
            continue
        entry = tree.get(reached[-1] + part)
        if entry and entry.kind == "link":
            hops, parts = hops + 1, parts + entry.note.count("/")
            if entry.note.startswith("/") or hops > _MAX_LINK_HOPS or parts > _MAX_LINK_PARTS:
                return None
            ahead += entry.note.split("/")[::-1]
        else:
            reached.append(f"{reached[-1]}{part}/")
    return reached[-1].removesuffix("/")


def is_inner_path(path: str) -> bool:
    """Whether it is a name that a tree may hold."""
    return "\0" not in path and all(part not in ("", ".", "..") for part in path.split("/"))


def without_ways_out(tree: Tree) -> Tree:
    """The tree less the links that leave it or loop."""
    return {
        path: entry
        for path, entry in tree.items()
        if entry.kind != "link" or resolve(tree, path) is not None
    }


def find(tree: Tree, path: str) -> Entry | None:
    target = resolve(tree, path)
    if target is None:
        return Entry("omitted", note="a link that leaves the workspace or loops")
    return tree.get(target) if target else FOLDER


def parents(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def changed_paths(before: Tree, after: Tree) -> list[str]:
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def below(tree: Tree, *folders: str) -> Tree:
    return {path: entry for path, entry in tree.items() if path.split("/")[0] in folders}


def tree_digest(tree: Tree) -> str:
    return digest(
        {
            path: [entry.kind, hashlib.sha256(entry.data).hexdigest(), entry.executable, entry.note]
            for path, entry in tree.items()
        }
    )


def scrubbed(tree: Tree, secrets: Secrets) -> Tree:
    return {
        secrets.scrub(path): Entry(
            entry.kind, secrets.scrub_bytes(entry.data), entry.executable, secrets.scrub(entry.note)
        )
        for path, entry in tree.items()
    }
