"""A task file, and what its folder decides for it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pytest_openclaw.core.errors import InputError, SuiteOptionError
from pytest_openclaw.core.parsing import (
    located,
    parse_document,
    read_document,
    read_text,
    shown,
    split_front_matter,
)
from pytest_openclaw.core.schema import InnerPath, OneOrMore, Positive, Text, problem_at, validate
from pytest_openclaw.core.text import quoted, suggestion
from pytest_openclaw.core.workspace import MAX_FILE_BYTES
from pytest_openclaw.extensions.suites.common import SuiteSchema, unread_keys, without_keys
from pytest_openclaw.extensions.suites.pinchbench.recognise import TASK_FILES

_TITLE = re.compile(r"##\s+(\S.*)")
_OPENING_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
TITLES = {"Prompt", "Expected Behavior", "Grading Criteria", "Automated Checks", "LLM Judge Rubric"}

_CRITERION = re.compile(r"^[ \t]*-[ \t]+\[[ x]\][ \t]+(.*\S)", re.MULTILINE)
Release = Literal["old", "later"]
DEFAULT_PROFILE = "all"
_MANIFEST = "manifest.yaml"


@dataclass(frozen=True)
class TaskSyntax:
    """How task files are read. The defaults are PinchBench's."""

    code_pattern: str = r"(?s)```python\s*+(.*?)```"
    """Its group is the grader. PinchBench's ends at three backticks even in mid-line."""
    descriptive_keys: tuple[str, ...] = ()
    """Dotted keys that are for the reader. One at the top level need not be valid YAML."""
    ignored_keys: tuple[str, ...] = ()
    """PinchBench's keys that have no effect here, and are reported as such."""
    release: Release | None = None
    """The release of PinchBench that it follows. With None, each folder of tasks shows that."""


@dataclass(frozen=True)
class MarkdownSection:
    """The text under one `##` title of a task file."""

    text: str = ""
    line: int | None = None
    """Of its title."""


def split_sections(body: str, first_line: int) -> dict[str, MarkdownSection]:
    """A repeated title replaces the earlier one. A title in a code fence is only text."""
    lines = body.split("\n")
    fenced = _fenced(lines)
    found = {n: _TITLE.match(line) for n, line in enumerate(lines)}
    titles = {n: " ".join(title[1].split()) for n, title in found.items() if title}
    # Fences that are badly nested would otherwise hide a section that upstream finds.
    hidden = TITLES - {title for n, title in titles.items() if n not in fenced}
    starts = [n for n, title in titles.items() if n not in fenced or title in hidden]
    return {
        titles[start]: MarkdownSection("\n".join(lines[start + 1 : end]), first_line + start)
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=False)
    }


def _fenced(lines: list[str]) -> set[int]:
    """The lines inside fences that are closed."""
    inside: set[int] = set()
    fence, start = "", 0
    for number, line in enumerate(lines):
        if not fence and (opening := _OPENING_FENCE.match(line)):
            fence, start = opening[1], number
        elif fence and line.strip().startswith(fence) and not line.strip().strip(fence[0]):
            inside.update(range(start, number))
            fence = ""
    return inside


class TaskFile(SuiteSchema):
    """An entry under `workspace_files`: a file that the agent starts with."""

    path: InnerPath | None = None
    content: str | None = None
    source: InnerPath | None = None
    dest: InnerPath | None = None

    @property
    def target(self) -> str:
        return (self.dest if self.content is None else self.path) or ""

    def unused_fields(self) -> Iterable[str]:
        return ["path"] if self.content is None else ["source", "dest"]

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if not self.target or (self.content is None and not self.source):
            raise ValueError("a workspace file has `path` and `content`, or `source` and `dest`.")
        return self


class TaskSession(SuiteSchema):
    """An entry under `sessions`: one message to the agent."""

    descriptive_keys = ("id", "message")

    prompt: str
    new_session: bool = False


def _read_session(node: Any) -> Any:
    fields = node if isinstance(node, dict) else {"prompt": node}
    prompt = fields.get("prompt") or fields.get("message")
    if not (isinstance(prompt, str) and prompt.strip()):
        raise problem_at(node, "a session is text, or has a `prompt` that is text.")
    return {"prompt": prompt, "new_session": fields.get("new_session") or False}


class Weights(SuiteSchema):
    """The `grading_weights` of a hybrid task."""

    automated: Annotated[float, Field(ge=0)] = 0.5
    llm_judge: Annotated[float, Field(ge=0)] = 0.5

    @property
    def automated_share(self) -> float:
        total = self.automated + self.llm_judge
        return self.automated / total if total else 0.5


class TaskSettings(SuiteSchema):
    """The keys of a task's front matter."""

    descriptive_keys = ("description", "multi_session")

    id: Text
    name: str = ""
    category: str = ""
    grading_type: Literal["automated", "llm_judge", "hybrid"] = "automated"
    timeout_seconds: Positive = 120
    grading_weights: Weights = Field(default_factory=Weights)
    automated_weights: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    """By the names that grade() returns. Forks have this key, and upstream does not."""
    workspace_files: tuple[TaskFile, ...] = ()
    sessions: tuple[Annotated[TaskSession, BeforeValidator(_read_session)], ...] = ()
    prerequisites: OneOrMore[Text] = ()

    @model_validator(mode="after")
    def _weighs_something(self) -> Self:
        if self.automated_weights and not any(self.automated_weights.values()):
            raise ValueError("automated_weights needs a weight above 0.")
        return self

    def unused_fields(self) -> Iterable[str]:
        return {
            "automated": ["grading_weights"],
            "llm_judge": ["grading_weights", "automated_weights"],
            "hybrid": [],
        }[self.grading_type]


@dataclass(frozen=True)
class Task:
    """A task file: its front matter and its sections."""

    path: Path
    settings: TaskSettings
    sections: dict[str, MarkdownSection]
    unread_keys: tuple[str, ...]
    syntax: TaskSyntax

    def unread(self) -> Iterator[str]:
        """The keys, and the sections that look meant for grading, that have no effect."""
        yield from self.unread_keys
        kind = self.settings.grading_type
        unused = {"automated": "LLM Judge Rubric", "llm_judge": "Automated Checks"}.get(kind)
        for title in filter(self.text, self.sections):
            if title == unused:
                yield f"`## {title}` in a task whose grading_type is {kind}"
            elif title not in TITLES and get_close_matches(title.title(), TITLES, cutoff=0.8):
                yield f"`## {title}`"

    def text(self, title: str) -> str:
        return self.sections.get(title, MarkdownSection()).text.strip()

    def sessions(self) -> tuple[TaskSession, ...]:
        if not (self.settings.sessions or self.text("Prompt")):
            raise self._lacks("Prompt", "a task needs text under `## Prompt`, or `sessions`.")
        return self.settings.sessions or (TaskSession(prompt=self.text("Prompt")),)

    def code(self) -> tuple[str, int]:
        """The grader, and the line of the file on which it starts."""
        section = self.sections.get("Automated Checks", MarkdownSection())
        found = re.search(self.syntax.code_pattern, section.text)
        if not (section.line and found and found[1]):
            problem = "its grading_type needs a ```python block under `## Automated Checks`."
            raise self._lacks("Automated Checks", problem)
        return found[1].rstrip(), section.line + 1 + section.text.count("\n", 0, found.start(1))

    def rubric(self) -> str:
        checklist = "\n".join(f"- {x}" for x in _CRITERION.findall(self.text("Grading Criteria")))
        if not (rubric := self.text("LLM Judge Rubric") or checklist):
            problem = "its grading_type needs `## LLM Judge Rubric` or `## Grading Criteria`."
            raise self._lacks("LLM Judge Rubric", problem)
        return rubric

    def _lacks(self, title: str, problem: str) -> InputError:
        return InputError(
            located(self.path, self.sections.get(title, MarkdownSection()).line, problem)
        )


def read_task(path: Path, syntax: TaskSyntax) -> Task:
    if not (parts := split_front_matter(read_text(path))):
        raise InputError(located(path, 1, "a task starts with YAML between two lines of ---."))
    text = f"\n{parts.yaml}"
    for key in syntax.descriptive_keys:
        entry = rf"(?ms)^{re.escape(key)}:.*?(?=^\w+:\s|\Z)"
        text = re.sub(entry, lambda found: "\n" * found[0].count("\n"), text)
    document = parse_document(text, path)
    read = without_keys(document, lambda key, _: key in syntax.ignored_keys)
    settings = validate(TaskSettings, read, path)
    unread = [key for key in unread_keys(read, settings) if key not in syntax.descriptive_keys]
    unread += [key for key in syntax.ignored_keys if isinstance(document, dict) and key in document]
    sections = split_sections(parts.body, parts.head.count("\n") + 1)
    return Task(path, settings, sections, tuple(unread), syntax)


class TaskManifest(SuiteSchema):
    """The manifest.yaml that lists a later release's tasks."""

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
    """A folder of tasks, and what it decides for each: release, order and profile."""

    folder: Path
    syntax: TaskSyntax
    manifest: TaskManifest | None = None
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
        is_numbered = any(re.match(r"task_\d\d_", name) for name in self.names)
        return self.syntax.release or ("old" if is_numbered else "later")

    @property
    def core(self) -> tuple[str, ...]:
        return self.manifest.core if self.manifest else ()

    def category(self, task: Task) -> str:
        listed = self.manifest.category_of if self.manifest else {}
        return str(listed.get(task.path.stem, task.settings.category))

    def position(self, task: Task) -> int:
        name = task.path.stem
        return self.names.index(name) if self.manifest and name in self.names else 0

    def selects(self, task: Task, profile: str) -> bool:
        if profile == "core" and not self.core:
            raise SuiteOptionError(
                f"--openclaw-profile=core needs a `core` list in {shown(self.folder / _MANIFEST)}, "
                "which only later releases of PinchBench have."
            )
        if profile == "core":
            is_wanted = task.path.stem in self.core
        elif profile == "automated-only":
            is_wanted = task.settings.grading_type == "automated"
        else:
            own = {task.settings.id, self.category(task)}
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
            raise SuiteOptionError(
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
                task = read_task(self.folder / f"{name}.md", self.syntax)
                ids[name] = task.settings.id
                categories.add(self.category(task))
        return ids, categories - {""}


def open_checkout(folder: Path, syntax: TaskSyntax) -> Checkout:
    """Read once for all its tasks, and again when a file has changed."""
    files = {path.name: path.lstat() for path in folder.iterdir()}
    state = frozenset((name, one.st_mtime_ns, one.st_size) for name, one in files.items())
    return _open(folder, syntax, state)


@lru_cache(maxsize=8)
def _open(folder: Path, syntax: TaskSyntax, _state: object) -> Checkout:
    path = folder / _MANIFEST
    if syntax.release == "old" or not path.exists():
        return Checkout(folder, syntax)
    try:
        return _with_manifest(path, syntax)
    except InputError as error:
        raise SuiteOptionError(str(error)) from None


def _with_manifest(path: Path, syntax: TaskSyntax) -> Checkout:
    document = read_document(path)
    manifest = validate(TaskManifest, document, path)
    if not (manifest.category_of or manifest.tasks):
        raise InputError(located(path, None, "it lists no task under `categories` or `tasks`."))
    for name in manifest.order:
        if "/" in name or not (path.parent / f"{name}.md").is_file():
            raise InputError(located(path, None, f"it lists {name}, but {name}.md is missing."))
    for name in manifest.core:
        if name not in manifest.order:
            raise InputError(located(path, None, f"{name} is in `core`, but is no listed task."))
    unread = (f"{key} in {_MANIFEST}" for key in unread_keys(document, manifest))
    return Checkout(path.parent, syntax, manifest, tuple(unread))


def read_asset(task_file: Path, name: str) -> bytes:
    """One that cannot be had is an error of its task alone."""
    folder = task_file.parent.parent / "assets"
    path = folder / name
    try:
        if not path.is_file():
            problem = "is not a file." if path.exists() else "is missing."
            if name.startswith("assets/"):
                problem += " A source is relative to assets/, so leave that out."
        elif not path.resolve().is_relative_to(folder.resolve()):
            problem = "is a link that leaves assets/. Put a copy of its target there."
        elif path.stat().st_size > MAX_FILE_BYTES:
            problem = f"is larger than {MAX_FILE_BYTES // 2**20} MB."
        else:
            return path.read_bytes()
    except OSError as error:
        problem = f"cannot be read: {error.strerror}."
    raise InputError(located(task_file, None, f"the asset {shown(path)} {problem}"))
