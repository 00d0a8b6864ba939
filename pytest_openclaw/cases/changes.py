"""`change`: the step that edits the workspace and the services without telling the agent."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, SkipValidation, field_validator, model_validator

from pytest_openclaw.cases.extension import Step, StepContext
from pytest_openclaw.cases.steps import CaseBase, CaseStep
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.schema import InnerPath, OneOrMore, Schema, Text, as_data, problem_at
from pytest_openclaw.core.service_history import ChangeKind, Item
from pytest_openclaw.core.text import first_few, suggestion
from pytest_openclaw.core.workspace import ABSENT, Entry, Tree, tree_digest
from pytest_openclaw.network.services import RequestRefused, as_text
from pytest_openclaw.network.site import RunningServices

# The first is there from the start, and the others must stay out of the agent's reach.
_OTHER_FOLDERS = ("workspace", "checks")


def _read_items(node: Any) -> Any:
    if not isinstance(items := [node] if isinstance(node, dict) else node, list | tuple):
        raise problem_at(node, "give an item's fields, or a list of items.")
    return [as_data(item, keep_spelling=True) for item in items]


_Items = Annotated[tuple[Item, ...], BeforeValidator(_read_items)]


class ServiceEdits(Schema):
    """What happens to one service's items."""

    add: _Items = ()
    edit: _Items = ()
    """Each has the `id` of an item, and the fields that change."""
    remove: OneOrMore[Text] = ()

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.add or self.edit or self.remove):
            raise ValueError("say what to add, edit or remove.")
        if any("id" not in item or len(item) == 1 for item in self.edit):
            raise ValueError("each item under edit needs its id, and the fields that change.")
        return self

    def apply(self, services: RunningServices, step: int, name: str) -> Iterator[str]:
        """Yield why each edit that cannot be made was left out."""
        edits: list[tuple[ChangeKind, Item]] = [
            *(("deleted", {"id": item}) for item in self.remove),
            *(("edited", item) for item in self.edit),
            *(("added", item) for item in self.add),
        ]
        for kind, fields in edits:
            try:
                services.change(step, name, kind, fields)
            except RequestRefused as refusal:
                yield f"{name}: {refusal}"


class Edits(Schema):
    """The value of `change`."""

    folder: InnerPath | None = None
    """Beside the case. Its files are laid over the workspace."""
    files: dict[InnerPath, str] = Field(default_factory=dict)
    remove: OneOrMore[InnerPath] = ()
    mail: ServiceEdits | None = None
    calendar: ServiceEdits | None = None
    web: dict[str, ServiceEdits] = Field(default_factory=dict)

    @field_validator("folder")
    @classmethod
    def _is_its_own(cls, folder: str | None) -> str | None:
        if folder and (top := folder.split("/")[0]) in _OTHER_FOLDERS:
            raise ValueError(f"a change needs a folder of its own, outside {top}/.")
        return folder

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.folder or self.files or self.remove or self.by_service):
            raise ValueError("change needs a folder, files, remove, mail, calendar or web.")
        return self

    @property
    def by_service(self) -> dict[str, ServiceEdits]:
        named = {"mail": self.mail, "calendar": self.calendar, **self.web}
        return {name: edits for name, edits in named.items() if edits}

    def apply(self, services: RunningServices, step: int = 0) -> list[str]:
        """Return why each edit that cannot be made was left out."""
        edits = self.by_service.items()
        return [problem for name, own in edits for problem in own.apply(services, step, name)]


def _folder_or_edits(node: Any) -> Any:
    return {"folder": node} if isinstance(node, str) else node


class Change(CaseStep, Step):
    """`change`: files and services change, and the agent is not told."""

    filled_by_us = CaseStep.filled_by_us | {"tree"}
    kind: ClassVar[str] = "change"
    has_turns: ClassVar[bool] = False
    needs_openclaw: ClassVar[bool] = False

    change: Annotated[Edits, BeforeValidator(_folder_or_edits)]
    tree: SkipValidation[Tree] = Field(default_factory=dict, exclude=True)
    """The files of the folder, once they are read."""

    def describe(self) -> str:
        edits = self.change
        names = [*filter(None, [edits.folder]), *edits.files, *edits.remove, *edits.by_service]
        return f"change {first_few(names)}"

    @property
    def overlay(self) -> Tree:
        """What it does to the workspace."""
        written = {path: Entry("file", text.encode()) for path, text in self.change.files.items()}
        return {**dict.fromkeys(self.change.remove, ABSENT), **self.tree, **written}

    def step(self, case: CaseBase) -> Self:
        folder = self.change.folder
        return self.model_copy(update={"tree": case.read_beside(folder)}) if folder else self

    def inputs(self, case: CaseBase) -> dict[str, Any]:
        return super().inputs(case) | {"files": tree_digest(self.step(case).tree)}

    def mistakes(self, case: CaseBase, earlier: Sequence[CaseStep]) -> Iterator[str]:
        try:
            if (folder := self.change.folder) and not self.step(case).tree:
                beside = [path.name for path in case.path.parent.glob("*/") if path.name != folder]
                hint = suggestion(folder, beside)
                yield f"there is no folder {folder}/ with files in it beside the case.{hint}"
        except InputError as error:
            yield str(error)
        started = case.services.by_name if case.services else {}
        if unknown := [name for name in self.change.by_service if name not in started]:
            hint = suggestion(unknown[0], started)
            yield f"the case starts no service named {unknown[0]}.{hint}"
        elif case.services and self.change.by_service:
            changes = [entry for entry in earlier if isinstance(entry, Change)]
            services = RunningServices(case.services, lambda: 0)
            services.reserve(ids_added([*changes, self]))
            for entry in changes:
                entry.change.apply(services)
            yield from self.change.apply(services)

    async def run(self, context: StepContext) -> None:
        step = context.traffic.trajectory.step
        left_out = [
            f"there was no {path} to remove."
            for path in (await context.change_files(self.overlay) if self.overlay else ())
        ]
        if services := context.instance.site.services:
            left_out += self.change.apply(services, step)
        context.notes += [f"Step {step} left a change out: {problem}" for problem in left_out]


def ids_added(steps: Iterable[object]) -> list[tuple[str, str]]:
    """The ids that these steps give to new items, each with its service."""
    return [
        (name, as_text(item["id"]))
        for step in steps
        if isinstance(step, Change)
        for name, edits in step.change.by_service.items()
        for item in edits.add
        if "id" in item
    ]
