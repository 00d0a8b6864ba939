"""What a folder of tasks decides for each: its release, its manifest and the chosen profile."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from pydantic import Field

from pytest_openclaw.errors import InputError
from pytest_openclaw.formats.block import Block, unread_keys
from pytest_openclaw.formats.choices import ChoiceError
from pytest_openclaw.formats.pinchbench.recognise import TASK_FILES
from pytest_openclaw.formats.pinchbench.task import Task, read_task
from pytest_openclaw.inputs.document import located, read_document, shown
from pytest_openclaw.inputs.schema import Text, validate
from pytest_openclaw.text import quoted, suggestion

Release = Literal["old", "later"]

DEFAULT_PROFILE = "all"
_MANIFEST = "manifest.yaml"


class Manifest(Block):
    categories: dict[str, tuple[Text, ...] | None] = Field(default_factory=dict)
    tasks: tuple[Text, ...] = ()
    run_first: tuple[Text, ...] = ()
    core: tuple[Text, ...] = ()

    @cached_property
    def category_of(self) -> dict[str, str]:
        return {name: category for category, own in self.categories.items() for name in own or ()}

    @cached_property
    def order(self) -> list[str]:
        return list(dict.fromkeys([*self.run_first, *self.category_of, *self.tasks]))


@dataclass(frozen=True)
class Checkout:
    folder: Path
    manifest: Manifest | None = None
    unread_keys: tuple[str, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        """Of the files that upstream loads, without .md, in the order in which it runs them."""
        if self.manifest:
            return self.manifest.order
        return sorted(path.stem for path in self.folder.glob(TASK_FILES))

    @cached_property
    def release(self) -> Release:
        """No file says which it is, but only the old release numbers its tasks."""
        return "old" if any(re.match(r"task_\d\d_", name) for name in self.names) else "later"

    @property
    def core(self) -> tuple[str, ...]:
        return self.manifest.core if self.manifest else ()

    def category(self, task: Task) -> str:
        listed = self.manifest.category_of if self.manifest else {}
        return str(listed.get(task.path.stem, task.front.category))

    def position(self, task: Task) -> int:
        name = task.path.stem
        return self.names.index(name) if self.manifest and name in self.names else 0

    def selects(self, task: Task, profile: str) -> bool:
        if profile == "core" and not self.core:
            raise ChoiceError(
                f"--openclaw-profile=core needs a `core` list in {shown(self.folder / _MANIFEST)}, "
                "which only later releases of PinchBench have."
            )
        if profile == "core":
            is_wanted = task.path.stem in self.core
        elif profile == "automated-only":
            is_wanted = task.front.grading_type == "automated"
        else:
            own = {task.front.id, self.category(task)}
            is_wanted = profile == DEFAULT_PROFILE or not own.isdisjoint(self._named(profile))
        return is_wanted and task.path.stem in self.names

    def _named(self, profile: str) -> list[str]:
        ids, categories = self._index
        known = {*ids.values(), *categories}
        named = [name.strip() for name in re.split("[,+]", profile) if name.strip()] or [profile]
        for name in (name for name in named if name not in known):
            hint = suggestion(name, [DEFAULT_PROFILE, "automated-only", "core", *sorted(known)])
            if name in ids:
                hint = f" The id in {name}.md is {ids[name]}."
            raise ChoiceError(
                f"--openclaw-profile: {shown(self.folder)} has no task or category {quoted(name)}."
                f"{hint} It takes all, automated-only or core, or else task ids and categories "
                f"({', '.join(sorted(categories))}) joined by commas or +."
            )
        return named

    @cached_property
    def _index(self) -> tuple[dict[str, str], set[str]]:
        """The id in each file, and all categories."""
        ids, categories = {name: name for name in self.names}, set()
        for name in self.names:
            with suppress(InputError):  # Reported when that file is collected.
                task = read_task(self.folder / f"{name}.md")
                ids[name] = task.front.id
                categories.add(self.category(task))
        return ids, categories - {""}


def open_checkout(folder: Path) -> Checkout:
    """Read once for all its tasks, and again when a file has changed."""
    files = {path.name: path.lstat() for path in folder.iterdir()}
    return _open(folder, frozenset((n, s.st_mtime_ns, s.st_size) for n, s in files.items()))


@lru_cache(maxsize=8)
def _open(folder: Path, _state: object) -> Checkout:
    path = folder / _MANIFEST
    try:
        return _with_manifest(path) if path.exists() else Checkout(folder)
    except InputError as error:
        raise ChoiceError(str(error)) from None


def _with_manifest(path: Path) -> Checkout:
    document = read_document(path)
    manifest = validate(Manifest, document, path)
    if not (manifest.category_of or manifest.tasks):
        raise InputError(located(path, None, "it lists no task under `categories` or `tasks`."))
    for name in manifest.order:
        if "/" in name or not (path.parent / f"{name}.md").is_file():
            raise InputError(located(path, None, f"it lists {name}, but {name}.md is missing."))
    for name in manifest.core:
        if name not in manifest.order:
            raise InputError(located(path, None, f"{name} is in `core`, but is no listed task."))
    unread = (f"{key} in {_MANIFEST}" for key in unread_keys(document, manifest))
    return Checkout(path.parent, manifest, tuple(unread))
