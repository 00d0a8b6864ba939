"""Choosing and reading the files of an agent's workspace."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.secrets import MASK
from pytest_openclaw.core.text import encoding_of
from pytest_openclaw.core.workspace import (
    FOLDER,
    MAX_ENTRIES,
    MAX_FILE_BYTES,
    MAX_TOTAL_BYTES,
    Entry,
    Tree,
    resolve,
)
from pytest_openclaw.extensions.importing.report import (
    ANYWHERE,
    SECRETS,
    WORKSPACE,
    ImportReport,
    reason_for,
)
from pytest_openclaw.extensions.importing.secrets import SecretFinder, is_secret_file
from pytest_openclaw.grading.documents import kind_of

_TOO_LARGE = "too large for a workspace"
_LINKS_OUT = "links that lead out of it; copy in what they stand for"
_UNREADABLE = "cannot be read"


class FileCollector:
    """Copies folders into one workspace in memory, with secrets masked or left out."""

    def __init__(
        self, skipped: Mapping[Path, str | None], finder: SecretFinder, report: ImportReport
    ) -> None:
        """`skipped` has real paths, each with the reason to give, if any."""
        self._skipped, self._finder, self._report = skipped, finder, report
        self._files: dict[str, Path] = {}
        self._folders_and_links: dict[str, Entry] = {}

    def has(self, name: str) -> bool:
        return name in self._folders_and_links or name in self._files

    def add(self, folder: Path, under: str = "") -> None:
        """Links are never followed: one that stays inside `folder` is kept as a link."""
        root = folder.resolve()
        self._folders_and_links |= {under: FOLDER} if under else {}
        pending = [root]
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
                self._report.leave_out(f"workspace/{name}", _UNREADABLE)
            else:
                tree |= self._cleaned(name, entry)
        return {
            name: entry
            for name, entry in tree.items()
            if entry.kind != "link" or self._leads_somewhere(tree, name)
        }

    def _visit(self, path: Path, root: Path, under: str) -> bool:
        """Notes one path as copied or left out. Returns whether it is a folder to go into."""
        name = (under / path.relative_to(root)).as_posix()
        why = reason_for(name, WORKSPACE) or reason_for(path.name, ANYWHERE)
        if path in self._skipped:
            if not (why := self._skipped[path]):
                return False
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
            self._report.leave_out(f"workspace/{name}", why)
        return False

    def _trim(self) -> None:
        """Leave out the largest folders until the rest fits, with a tenth to spare for a case."""
        while True:
            sizes, counts = Counter[str](), Counter[str]()
            for name in (*self._folders_and_links, *self._files):
                part = "/".join(name.split("/")[: 2 if name.startswith("skills/") else 1])
                counts[part] += 1
                sizes[part] += self._files[name].stat().st_size if name in self._files else 0
            is_too_large = sizes.total() > MAX_TOTAL_BYTES * 0.9
            if not is_too_large and counts.total() <= MAX_ENTRIES * 0.9:
                return
            [(largest, amount)] = (sizes if is_too_large else counts).most_common(1)
            if amount == 1:
                raise InputError(f"A workspace may hold {MAX_ENTRIES:,} entries at most.")
            self._report.leave_out(f"workspace/{largest}", _TOO_LARGE)
            for held in (self._folders_and_links, self._files):
                for name in [name for name in held if f"{name}/".startswith(f"{largest}/")]:
                    del held[name]

    def _cleaned(self, name: str, entry: Entry) -> Tree:
        if entry.text is None or kind_of(entry.data):  # A PDF may be all in ASCII.
            if not self._finder.is_in_binary(entry.data, name):
                return {name: entry}
            self._report.leave_out(f"workspace/{name}", SECRETS)
            return {}
        # Every byte but the secret's is kept, whatever the encoding and the line ends.
        encoding = encoding_of(entry.data)
        codec = encoding, "surrogateescape" if encoding == "utf-8" else "replace"
        text = entry.data.decode(*codec)
        if (masked := self._finder.masked(text, name)) == text:
            return {name: entry}
        original = set(text.split("\n"))
        numbered = enumerate(masked.split("\n"), start=1)
        lines = ",".join(str(number) for number, line in numbered if line not in original)
        self._report.leave_out(f"in workspace/{name}:{lines}, what now reads {MASK}", SECRETS)
        return {name: Entry("file", masked.encode(*codec), entry.executable)}

    def _leads_somewhere(self, tree: Tree, name: str) -> bool:
        if (target := resolve(tree, name)) == "" or target in tree:
            return True
        self._report.leave_out(f"workspace/{name}", "links to what is not copied")
        return False
