"""Writing an imported agent's folder, and bringing it up to date without losing its edits."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ValidationError

from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located, read_bytes, read_document, shown
from pytest_openclaw.core.schema import as_data
from pytest_openclaw.core.text import parse_json
from pytest_openclaw.core.workspace import (
    FOLDER,
    Entry,
    Tree,
    parents,
    read_folder,
    tree_digest,
    write_folder,
)
from pytest_openclaw.extensions.importing.agent import ImportedAgent
from pytest_openclaw.extensions.importing.changes import ABSENT, changes, value_at
from pytest_openclaw.extensions.importing.report import ANYWHERE, RECORD, reason_for

_AGENT_FILE, _CONFLICTS = "agent.yaml", "conflicts"
_SHARED = (
    *("AGENTS.md", "IDENTITY.md", "SOUL.md", ".agents/", "bin/", "hooks/", "scripts/", "skills/"),
    *(
        "*.sh",
        "*.py",
        "*.js",
        "*.mjs",
        "*.cjs",
        "*.ts",
        ".openclaw/extensions/",
        ".openclaw/hooks/",
    ),
)


class ImportRecord(BaseModel):
    """What the last import wrote, by which the next tells the owner's edits from the source's."""

    format_version: Literal[1] = 1
    written_by: str | None
    """The version of OpenClaw that the installation had."""
    version: str
    """The one that it was imported for."""
    fields: dict[str, Any]
    files: dict[str, str]
    """A digest of each."""


def read_record(folder: Path) -> ImportRecord | None:
    if not (path := folder / RECORD).exists():
        return None
    try:
        return ImportRecord.model_validate_json(read_bytes(path, is_limited=False))
    except ValidationError:
        problem = "this is damaged, so your edits cannot be told. --name imports to a new folder."
        raise InputError(located(path, None, problem)) from None


def check_can_be_written(folder: Path) -> None:
    if os.path.lexists(folder) and not (folder.is_dir() and read_record(folder)):
        problem = f"this exists already, with no {RECORD} of an import. --name chooses another."
        raise InputError(located(folder, None, problem))


def write_agent(imported: ImportedAgent, folder: Path) -> list[str] | None:
    """Return what changed since the last import, or None if this is the first.

    Nothing is written unless the result can be read as an agent.
    """
    check_can_be_written(folder)
    new = {**imported.files, ".gitignore": _file(_gitignore(imported.workspaces))}
    record = ImportRecord(
        written_by=imported.written_by,
        version=imported.version,
        fields=imported.fields,
        files={path: _digest(entry) for path, entry in new.items() if entry != FOLDER},
    )
    last = read_record(folder)
    old = read_folder(folder, lambda path: bool(reason_for(path.name, ANYWHERE)), is_limited=False)
    if last:
        update = _Update(old, folder)
        lines = [*update.settings(last.fields, imported.fields), *update.files(last.files, new)]
        tree = update.tree
    else:
        tree, lines = new | {_AGENT_FILE: _file(to_yaml(imported.fields))}, None
    tree[RECORD] = _file(record.model_dump_json(indent=1))
    draft = folder.with_name(f".importing-{os.getpid()}")  # Beside it, for relative paths to hold.
    try:
        draft.mkdir(mode=0o700, parents=True, exist_ok=True)  # As OpenClaw keeps its memory.
        write_folder(draft, tree)
        load_agent(str(draft.absolute()), folder.parent)
        if last:
            _move_changes(draft, folder, old, tree)
        else:
            draft.rename(folder)
    except InputError as error:
        problem = str(error).replace(draft.name, folder.name)
        raise InputError(f"{problem} Nothing was written.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return lines


class _Update:
    """Takes each change of the source's into a folder's files, unless the owner made another."""

    def __init__(self, tree: Tree, folder: Path) -> None:
        self.tree, self._folder = dict(tree), folder

    def settings(self, last: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
        before, is_changed = self.tree.get(_AGENT_FILE), False
        fields = as_data(read_document(self._folder / _AGENT_FILE)) or {}
        if not isinstance(fields, dict):
            raise InputError(located(self._folder / _AGENT_FILE, None, "it should hold keys."))
        for change in changes(last, new):
            keys = change.keys
            is_removed = any(
                value_at(fields, keys[:end]) is ABSENT is not value_at(last, keys[:end])
                for end in range(1, len(keys))
            )
            if (own := value_at(fields, keys)) == change.new:
                continue
            if own == change.old and not is_removed:
                change.apply(fields)
                is_changed = True
                yield f"{_AGENT_FILE}: {change.describe()}"
            else:
                kept = self._set_aside(_AGENT_FILE, _file(to_yaml(new)))
                yield f"{_AGENT_FILE}: kept your {'.'.join(keys)}, which changed there too. {kept}"
        if before and is_changed:
            self.tree[_AGENT_FILE] = _file(to_yaml(fields))
            if re.search(r"(?m)(^|\s)#", _without_values(before.text or "")):
                yield f"{_AGENT_FILE}: its comments are in {self._keep_comments(before)}"

    def files(self, last: dict[str, str], new: Tree) -> Iterator[str]:
        wanted = {path: entry for path, entry in new.items() if entry != FOLDER}
        for path in sorted({*last, *wanted}, key=lambda path: (path in wanted, path)):
            entry, own = wanted.get(path), self.tree.get(path)
            if _digest(entry) in (last.get(path), _digest(own)):
                continue
            is_blocked = any(self.tree.get(one, FOLDER) != FOLDER for one in parents(path))
            if own is None and path in last:
                yield f"left out {path}, which you deleted"
            elif _digest(own) != last.get(path) or is_blocked:
                there = self._set_aside(path, entry) if entry else "It is gone from there."
                yield f"kept your {path}, which changed there too. {there}"
            elif entry:
                self.tree[path] = entry
                yield f"{'changed' if own else 'added'} {path}"
            else:
                del self.tree[path]
                yield f"removed {path}"

    def _set_aside(self, path: str, entry: Entry) -> str:
        self.tree[f"{_CONFLICTS}/{path}.new"] = entry if entry.kind == "file" else _file(entry.note)
        return f"The installation's is {shown(self._folder / _CONFLICTS / path)}.new"

    def _keep_comments(self, before: Entry) -> str:
        names = (
            f"{_CONFLICTS}/{_AGENT_FILE}.old{number or ''}" for number in range(len(self.tree))
        )
        self.tree[name := next(one for one in names if one not in self.tree)] = before
        return shown(self._folder / name)


def _without_values(text: str) -> str:
    """What is left of YAML between its scalars, where a # can only start a comment."""
    parts, done = [], 0
    for token in yaml.scan(text):
        if isinstance(token, yaml.ScalarToken):
            parts.append(text[done : token.start_mark.index])
            done = token.end_mark.index
    return " ".join([*parts, text[done:]])


def _move_changes(draft: Path, folder: Path, old: Tree, new: Tree) -> None:
    """The record goes last, so that an import that is cut short can be run again."""
    for path in old.keys() - new.keys():
        (folder / path).unlink()
    for path in sorted(new, key=lambda path: path == RECORD):
        if new[path] != old.get(path) and os.path.lexists(draft / path):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).replace(folder / path)


def _file(text: str) -> Entry:
    return Entry("file", text.encode())


def _digest(entry: Entry | None) -> str | None:
    return tree_digest({"": entry})[:16] if entry else None


def _gitignore(workspaces: list[str]) -> str:
    """Notes can have any name, so it lists what may be committed."""
    lines = [
        "# Memory and notes stay out of git. A line such as !/workspace/TOOLS.md commits one.",
        *(f"/{RECORD}", f"/{_CONFLICTS}/"),
    ]
    for path in (f"{folder}/{name}" for folder in sorted(workspaces) for name in _SHARED):
        # Git looks into no folder that is ignored, so each on the way is let in, but empty.
        for outer in parents(path.rstrip("/")):
            lines += [f"!/{outer}/", f"/{outer}/*"]
        lines.append(f"!/{path}")
    return "".join(f"{line}\n" for line in dict.fromkeys(lines))


class _AgentDumper(yaml.SafeDumper):
    """Writes YAML that reads back as an agent.yaml with the same values."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Unquoted text is read back as JSON would read it, which takes 1e3 for a number."""
        style = '"' if re.search("[\x85\u2028\u2029]", text) else None
        with suppress(ValueError):
            parse_json(text)
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_AgentDumper.add_representer(str, _AgentDumper.represent_text)


def to_yaml(fields: dict[str, Any]) -> str:
    return yaml.dump(fields, Dumper=_AgentDumper, sort_keys=False, allow_unicode=True, width=100)
