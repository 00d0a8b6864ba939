"""A hook as its author keeps it: a folder with HOOK.md and a handler."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.parts.events import CANNOT_BE_FIRED, FIRED_BY, covered_by
from pytest_openclaw.experiments.withheld import read_without_answers
from pytest_openclaw.inputs.document import Fields, located, parse_document, read_text
from pytest_openclaw.inputs.schema import as_data
from pytest_openclaw.text import parse_json5, printable, quoted, suggestion
from pytest_openclaw.workspace.tree import Tree

HANDLERS = ("handler.ts", "handler.js", "index.ts", "index.js")
"""In the order in which OpenClaw looks for them."""

_FRONT_MATTER = re.compile(r"(---[ \t]*\n.*?\n)---[ \t]*(\n|\Z)", re.DOTALL)
_EXAMPLE = 'metadata: {"openclaw": {"events": ["command:new"]}}'


@dataclass(frozen=True)
class Hook:
    name: str
    key: str
    """Its entry in openclaw.json."""
    folder: Path
    files: Tree
    handler: str
    export: str
    subscriptions: tuple[str, ...]
    """As written: events, or families of them such as `command`."""

    @property
    def events(self) -> list[str]:
        """Those that can be fired here."""
        return covered_by(self.subscriptions, FIRED_BY)

    def describe(self) -> str:
        line = f"The hook {self.name} listens for {', '.join(self.subscriptions)}."
        for event in covered_by(self.subscriptions, CANNOT_BE_FIRED):
            line += f" {event} is not fired: it needs {CANNOT_BE_FIRED[event]}."
        return printable(line)


def find_hooks(root: Path) -> list[Hook]:
    """Each folder under `root`/hooks that is one; or `root` itself, or `root`/hooks itself."""
    for single in (root, root / "hooks"):
        if (single / "HOOK.md").exists():
            return [read_hook(single)]
    folders = [folder for folder in sorted((root / "hooks").glob("*")) if folder.is_dir()]
    hooks = [
        read_hook(folder)
        for folder in folders
        if any((folder / name).exists() for name in ("HOOK.md", *HANDLERS[:2]))
    ]
    seen: dict[str, Hook] = {}
    for hook in hooks:
        if (first := seen.setdefault(hook.name, hook)) is not hook:
            problem = f"{first.folder.name}/HOOK.md has the name {quoted(hook.name)} too."
            raise InputError(located(hook.folder / "HOOK.md", None, problem))
    return hooks


def read_hook(folder: Path) -> Hook:
    path = folder / "HOOK.md"
    front = _front_matter(path)
    settings = _settings(front, path)
    line = getattr(front.get("metadata"), "line", None)
    events = settings.get("events")
    events = events.replace(",", " ").split() if isinstance(events, str) else events
    if not (isinstance(events, list) and events):
        raise InputError(located(path, line, f"it names no event. Add one, as in {_EXAMPLE}"))
    subscriptions = tuple(str(event).strip() for event in events)
    if problem := _why_never_fired(subscriptions):
        raise InputError(located(path, line, problem))
    files = read_without_answers(folder)
    if not (handler := next((name for name in HANDLERS if name in files), None)):
        raise InputError(located(folder, None, f"a hook needs one of {', '.join(HANDLERS)}."))
    if files[handler].kind != "file":
        raise InputError(located(folder / handler, None, "a handler must be a file, not a link."))
    name = str(front.get("name") or folder.name).strip()
    key = str(settings.get("hookKey") or name)
    export = str(settings.get("export") or "default")
    return Hook(name, key, folder, files, handler, export, subscriptions)


def _front_matter(path: Path) -> Fields:
    text = re.sub(r"\r\n?", "\n", read_text(path))
    found = _FRONT_MATTER.match(text)
    front = parse_document(found[1], path) if found else None
    if not isinstance(front, Fields):
        problem = f"it must begin with front matter between two --- lines, holding {_EXAMPLE}"
        raise InputError(located(path, 1, problem))
    return front


def _settings(front: Fields, path: Path) -> dict[str, Any]:
    metadata = as_data(front.get("metadata"))
    if isinstance(metadata, str):
        try:
            metadata = parse_json5(metadata)
        except ValueError:
            line = getattr(front["metadata"], "line", None)
            raise InputError(located(path, line, f"metadata should look like {_EXAMPLE}")) from None
    if not isinstance(metadata, dict):
        return {}
    settings = metadata.get("openclaw") or metadata.get("clawdbot")
    return settings if isinstance(settings, dict) else {}


def _why_never_fired(subscriptions: tuple[str, ...]) -> str | None:
    known = [*FIRED_BY, *CANNOT_BE_FIRED]
    for event in subscriptions:
        if not covered_by([event], known):
            hint = suggestion(event, known) or f" Its events are: {', '.join(sorted(known))}."
            return f"OpenClaw has no event {quoted(event)}.{hint}"
    if covered_by(subscriptions, FIRED_BY):
        return None
    reasons = "; ".join(f"{event} needs {CANNOT_BE_FIRED[event]}" for event in subscriptions)
    return f"none of its events can be fired in a trial: {reasons}."
