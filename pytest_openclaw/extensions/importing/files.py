"""Choosing and reading the files of an agent's folder."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.secrets import MASK
from pytest_openclaw.core.text import decode
from pytest_openclaw.core.workspace import (
    FOLDER,
    MAX_ENTRIES,
    MAX_FILE_BYTES,
    MAX_TOTAL_BYTES,
    Entry,
    Tree,
    parents,
    resolve,
)
from pytest_openclaw.extensions.importing.paths import PathMap
from pytest_openclaw.extensions.importing.report import (
    ANYWHERE,
    RECORD,
    SECRETS,
    WORKSPACE,
    ImportReport,
    reason_for,
)
from pytest_openclaw.extensions.importing.secrets import (
    SecretFinder,
    edited,
    is_secret_file,
    is_text,
)

_TOO_LARGE = "too large for a workspace"
_LINKS_OUT = "links that lead out of it; copy in what they stand for"
_UNREADABLE = "cannot be read"


class FileCollector:
    """Copies folders into one tree in memory, with secrets masked and paths rewritten."""

    def __init__(
        self,
        skipped: Mapping[Path, str],
        finder: SecretFinder,
        paths: PathMap,
        report: ImportReport,
    ) -> None:
        """`skipped` has real paths, each with the reason to give, if any."""
        self._skipped, self._finder, self._report = dict(skipped), finder, report
        self.rewritten: list[str] = []
        """The files in which a path was changed."""
        self._paths = paths
        self._roots: set[str] = set()
        self._files: dict[str, Path] = {}
        self._folders_and_links: dict[str, Entry] = {}

    def skip(self, paths: Iterable[Path]) -> None:
        self._skipped |= dict.fromkeys(paths, "")

    def has(self, name: str) -> bool:
        return name in self._folders_and_links or name in self._files

    def add(self, folder: Path, under: str) -> None:
        """Links are never followed: one that stays inside `folder` is kept as a link."""
        root = folder.resolve()
        self._roots.add(under)
        self._folders_and_links |= dict.fromkeys([*parents(under), under], FOLDER)
        pending = [root] if root.exists() else []
        while pending:
            here = pending.pop()
            try:
                paths = sorted(here.iterdir())
                pending += [path for path in paths if self._visit(path, root, under)]
            except OSError:
                self._report.leave_out(str(here), _UNREADABLE)

    def read(self) -> Tree:
        """Call it after the last `add`: a secret file in any folder tells what to mask in all."""
        self._trim()
        tree = dict(self._folders_and_links)
        for name, path in self._files.items():
            try:
                entry = Entry("file", path.read_bytes(), bool(path.stat().st_mode & 0o100))
            except OSError:
                self._report.leave_out(name, _UNREADABLE)
            else:
                tree |= self._cleaned(name, entry)
        return {
            name: entry
            for name, entry in tree.items()
            if entry.kind != "link" or self._leads_somewhere(tree, name)
        }

    def _visit(self, path: Path, root: Path, under: str) -> bool:
        """Notes one path as copied or left out. Returns whether it is a folder to go into."""
        inner = path.relative_to(root).as_posix()
        name = f"{under}/{inner}"
        why = reason_for(inner, WORKSPACE) or reason_for(path.name, ANYWHERE)
        if path in self._skipped:
            if not (why := self._skipped[path]):
                return False
        elif os.path.lexists(path / RECORD):  # The project may be a plugin or skill that is linked.
            why = "copies that an import made"
        elif is_secret_file(name, is_folder=path.is_dir()) and not (path / "SKILL.md").is_file():
            if not path.is_symlink():
                self._finder.learn_from(path)
            why = SECRETS
        if not why and path.is_symlink():
            target = Path(os.path.realpath(path))
            if target.is_relative_to(root):
                self._folders_and_links[name] = Entry(
                    "link", note=os.path.relpath(target, path.parent)
                )
            else:
                why = _LINKS_OUT
        elif not why and path.is_dir():
            self._folders_and_links[name] = FOLDER
            return True
        elif not why and not path.is_file():
            why = "not a file"
        elif not why and path.stat().st_size > MAX_FILE_BYTES:
            why = _TOO_LARGE
        elif not why:
            self._files[name] = path
        if why:
            self._report.leave_out(name, why)
        return False

    def _trim(self) -> None:
        """Leave out the largest folders until the rest fits, with a tenth to spare for a case."""
        while True:
            sizes, counts = Counter[str](), Counter[str]()
            for name in (*self._folders_and_links, *self._files):
                part = self._part_with(name)
                counts[part] += 1
                sizes[part] += self._files[name].stat().st_size if name in self._files else 0
            is_too_large = sizes.total() > MAX_TOTAL_BYTES * 0.9
            if not is_too_large and counts.total() <= MAX_ENTRIES * 0.9:
                return
            [(largest, amount)] = (sizes if is_too_large else counts).most_common(1)
            if amount == 1:
                raise InputError(f"A workspace may hold {MAX_ENTRIES:,} entries at most.")
            self._report.leave_out(largest, _TOO_LARGE)
            for held in (self._folders_and_links, self._files):
                for name in [name for name in held if f"{name}/".startswith(f"{largest}/")]:
                    del held[name]

    def _part_with(self, name: str) -> str:
        """What is left out as one: an entry at the top of a folder that was added, or a skill."""
        root = max((one for one in parents(name) if one in self._roots), key=len, default=name)
        inner = name[len(root) + 1 :].split("/")
        return "/".join([root, *inner[: 2 if inner[0] == "skills" else 1]]).rstrip("/")

    def _cleaned(self, name: str, entry: Entry) -> Tree:
        if (data := self._finder.masked_file(name, entry.data)) is None:
            self._report.leave_out(name, SECRETS)
            return {}
        if data != entry.data:
            original = set(decode(entry.data).split("\n"))
            numbered = enumerate(decode(data).split("\n"), start=1)
            lines = ",".join(str(number) for number, line in numbered if line not in original)
            self._report.leave_out(f"in {name}:{lines}, what now reads {MASK}", SECRETS)
        if is_text(data) and (moved := edited(data, self._paths.in_file)) != data:
            self.rewritten.append(name)
            data = moved
        return {name: Entry("file", data, entry.executable)}

    def _leads_somewhere(self, tree: Tree, name: str) -> bool:
        if (target := resolve(tree, name)) == "" or target in tree:
            return True
        self._report.leave_out(name, "links to what is not copied")
        return False
