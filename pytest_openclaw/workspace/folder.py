"""Trees to and from folders of the host."""

import errno
import os
import posixpath
import shutil
import stat
from collections.abc import Callable
from pathlib import Path

from pytest_openclaw.errors import InputError
from pytest_openclaw.workspace.tree import (
    FOLDER,
    MAX_ENTRIES,
    MAX_FILE_BYTES,
    MAX_TOTAL_BYTES,
    Entry,
    Tree,
    is_inner_path,
    resolve,
)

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
