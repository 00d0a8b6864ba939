"""A workspace as a mapping of paths to entries.

What an agent leaves is only ever held like this. Its links are followed here, inside the
mapping, so they can never lead to a file of the host.
"""

import errno
import gzip
import hashlib
import io
import os
import posixpath
import shutil
import stat
import tarfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import decode, digest, printable, shorten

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
    """A file, folder or link in a workspace, or a note of one that was not kept."""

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
ABSENT = Entry("omitted", note="not there")
"""In a tree that is laid over another, it takes that path away."""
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


def laid_over(tree: Tree, overlay: Tree) -> dict[str, Entry]:
    """All that is in a folder goes with it, when the overlay removes or replaces it."""
    added = {path: entry for path, entry in overlay.items() if entry != ABSENT}
    folders = dict.fromkeys((parent for path in added for parent in parents(path)), FOLDER)
    gone = {path for path, entry in overlay.items() if entry != FOLDER}
    kept = {path: one for path, one in tree.items() if gone.isdisjoint([path, *parents(path)])}
    return kept | folders | added


def overlay_between(before: Tree, after: Tree) -> dict[str, Entry]:
    """What to lay over `before` to get `after`."""
    return {path: after.get(path, ABSENT) for path in changed_paths(before, after)}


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


# Trees to and from folders of the host.

_CLUTTER = {".DS_Store", "__pycache__"}
# Two names in the sandbox can be one name on a disk that ignores case, or no name at all.
_NAME_REFUSED = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EILSEQ)


def read_folder(
    root: Path, leave_out: Callable[[Path], bool] | None = None, *, is_limited: bool = True
) -> Tree:
    """The files that someone wrote under `root`; none when it does not exist."""
    tree: dict[str, Entry] = {}
    total = 0
    folders = [root] if root.is_dir() else []
    try:
        while folders:
            for path in sorted(folders.pop().iterdir()):
                if path.name in _CLUTTER or (leave_out and leave_out(path)):
                    continue
                entry = tree[path.relative_to(root).as_posix()] = _read_entry(path, is_limited)
                total += len(entry.data)
                if entry.kind == "folder":
                    folders.append(path)
                if is_limited and (len(tree) > MAX_ENTRIES or total > MAX_TOTAL_BYTES):
                    raise InputError(
                        f"{root}: a workspace may hold {MAX_ENTRIES:,} entries and "
                        f"{MAX_TOTAL_BYTES // 2**20} MB at most."
                    )
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}.") from None
    for name, entry in tree.items():
        if entry.kind == "link" and resolve(tree, name) is None:
            raise InputError(
                f"{root / name}: this link to {entry.note} does not stay inside {root.name}/. "
                "Put a copy of its target there instead."
            )
    return tree


def _read_entry(path: Path, is_limited: bool) -> Entry:
    status = path.lstat()
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    if stat.S_ISLNK(status.st_mode):
        return Entry("link", note=str(path.readlink()))
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: only files, folders and links can be given to an agent.")
    if is_limited and status.st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: a file may be {MAX_FILE_BYTES // 2**20} MB at most.")
    return Entry("file", path.read_bytes(), executable=bool(status.st_mode & stat.S_IXUSR))


def write_folder(root: Path, tree: Tree) -> None:
    """Make `root` hold the tree, less omitted entries, ways out and names the disk refuses."""
    root.mkdir(parents=True, exist_ok=True)
    for old in root.iterdir():
        if old.is_dir() and not old.is_symlink():
            shutil.rmtree(old)
        else:
            old.unlink()
    names = sorted(filter(is_inner_path, tree))
    # Links go last and point straight at their final target, so nothing is written through one.
    for write in (_write_content, _write_link):
        for name in names:
            try:
                write(root, tree, name)
            except OSError as error:
                if error.errno not in _NAME_REFUSED:
                    raise


def _write_content(root: Path, tree: Tree, name: str) -> None:
    path, entry = root / name, tree[name]
    (path if entry.kind == "folder" else path.parent).mkdir(parents=True, exist_ok=True)
    if entry.kind == "file":
        path.write_bytes(entry.data)
        path.chmod(0o755 if entry.executable else 0o644)


def _write_link(root: Path, tree: Tree, name: str) -> None:
    if tree[name].kind == "link" and (target := resolve(tree, name)) is not None:
        (root / name).symlink_to(os.path.relpath(f"/{target}", f"/{posixpath.dirname(name)}"))


# Trees as .tar.gz files that are safe to unpack.
#
# Links that leave the workspace and omitted entries are stored as empty files with a header that
# says what they were.

_KIND = "PYTEST_OPENCLAW.kind"
_NOTE = "PYTEST_OPENCLAW.note"


def pack(tree: Tree) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=3) as archive:
        for path, entry in sorted(tree.items()):
            member = tarfile.TarInfo(path)
            member.size = len(entry.data)
            member.mode = 0o755 if entry.executable or entry.kind == "folder" else 0o644
            if entry.kind == "folder":
                member.type = tarfile.DIRTYPE
            elif entry.kind == "link" and resolve(tree, path) is not None:
                member.type, member.linkname = tarfile.SYMTYPE, entry.note
            elif entry.kind != "file":
                member.pax_headers = {_KIND: entry.kind, _NOTE: entry.note}
            archive.addfile(member, io.BytesIO(entry.data))
    return packed.getvalue()


def unpack(packed: bytes) -> Tree:
    tree = {}
    # Unzipped first: tarfile stops reading before the checksum, and would miss damage.
    with tarfile.open(fileobj=io.BytesIO(gzip.decompress(packed)), mode="r:") as archive:
        for member in archive:
            if not is_inner_path(member.name):
                raise tarfile.TarError(f"{member.name!r} is not inside the workspace")
            if member.isdir():
                tree[member.name] = FOLDER
            elif member.issym():
                tree[member.name] = Entry("link", note=member.linkname)
            elif kind := member.pax_headers.get(_KIND):
                note = member.pax_headers.get(_NOTE, "")
                tree[member.name] = Entry("link" if kind == "link" else "omitted", note=note)
            elif content := archive.extractfile(member):
                tree[member.name] = Entry("file", content.read(), bool(member.mode & 0o100))
    return tree


# What changed in a workspace, for people to read.

# Comparing lines takes quadratic time at worst, so large files are only named.
_MAX_COMPARED_LINES = 2_000
_MAX_FILE_CHARACTERS = 20_000
_MAX_FILES = 200


def describe(entry: Entry | None) -> str:
    if entry is None:
        return "no such file"
    if entry.kind == "file":
        return f"a file of {len(entry.data):,} bytes"
    return {"folder": "a folder", "link": f"a link to {entry.note}"}.get(entry.kind, entry.note)


def diff(before: Tree, after: Tree) -> str:
    paths = changed_paths(before, after)
    parts = [_file_diff(path, before.get(path), after.get(path)) for path in paths[:_MAX_FILES]]
    if len(paths) > _MAX_FILES:
        parts.append(f"... and {len(paths) - _MAX_FILES:,} more changed paths")
    return printable("".join(f"{part}\n" for part in parts))


def _file_diff(path: str, old: Entry | None, new: Entry | None) -> str:
    summary = f"{path}: was {describe(old)}, now {describe(new)}"
    old_text, new_text = (entry.text if entry else "" for entry in (old, new))
    if old_text is None or new_text is None:
        return summary
    old_lines, new_lines = old_text.splitlines(), new_text.splitlines()
    if max(len(old_lines), len(new_lines)) > _MAX_COMPARED_LINES:
        return summary
    names = (f"a/{path}" if old else "/dev/null", f"b/{path}" if new else "/dev/null")
    lines = unified_diff(old_lines, new_lines, *names, lineterm="")
    return shorten("\n".join(lines), _MAX_FILE_CHARACTERS) or summary
