"""Trees to and from folders of the host."""

import os
import posixpath
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from pytest_openclaw.errors import InputError
from pytest_openclaw.workspace.tree import (
    FOLDER,
    MAX_ENTRIES,
    MAX_FILE_BYTES,
    MAX_TOTAL_BYTES,
    Entry,
    Tree,
    resolve,
)

_CLUTTER = {".DS_Store", "__pycache__"}


def read_folder(root: Path) -> Tree:
    """The files that someone wrote under `root`; none when it does not exist."""
    tree: dict[str, Entry] = {}
    total = 0
    folders = [root] if root.is_dir() else []
    try:
        while folders:
            for path in sorted(folders.pop().iterdir()):
                if path.name in _CLUTTER:
                    continue
                entry = tree[path.relative_to(root).as_posix()] = _read_entry(path)
                total += len(entry.data)
                if entry.kind == "folder":
                    folders.append(path)
                if len(tree) > MAX_ENTRIES or total > MAX_TOTAL_BYTES:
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


def _read_entry(path: Path) -> Entry:
    status = path.lstat()
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    if stat.S_ISLNK(status.st_mode):
        return Entry("link", note=str(path.readlink()))
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: only files, folders and links can be given to an agent.")
    if status.st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: a file may be {MAX_FILE_BYTES // 2**20} MB at most.")
    return Entry("file", path.read_bytes(), executable=bool(status.st_mode & stat.S_IXUSR))


def write_folder(root: Path, tree: Tree) -> None:
    """Make `root` hold the tree, less omitted entries and links that leave it."""
    root.mkdir(parents=True, exist_ok=True)
    for old in root.iterdir():
        if old.is_dir() and not old.is_symlink():
            shutil.rmtree(old)
        else:
            old.unlink()
    # Links go last and point straight at their final target, so nothing is written through one.
    for name, entry in sorted(tree.items(), key=lambda item: (item[1].kind == "link", item[0])):
        path = root / name
        # Two names in the sandbox can be one name on a disk that ignores case.
        with suppress(FileExistsError, IsADirectoryError, NotADirectoryError):
            if entry.kind == "folder":
                path.mkdir(parents=True)
            elif entry.kind == "file":
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(entry.data)
                path.chmod(0o755 if entry.executable else 0o644)
            elif entry.kind == "link" and (target := resolve(tree, name)) is not None:
                path.symlink_to(os.path.relpath(f"/{target}", f"/{posixpath.dirname(name)}"))
