"""A suite: its models, its cases and their agents."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from pytest_openclaw.formats.pae.blocks import Block, File, FreeMap, Id, read_file
from pytest_openclaw.inputs.schema import Text


class _Model(Block):
    is_open = True

    model_id: Id
    label: str | None = None
    requested_model: str | None = None
    openrouter_model: str | None = None
    provider: str | None = None
    model_name: str | None = None
    primary_params: FreeMap = Field(default_factory=dict)

    @property
    def openrouter_id(self) -> str:
        name = self.model_name
        if name and self.provider and "/" not in name:
            name = f"{self.provider}/{name}"
        name = (self.requested_model or self.openrouter_model or name or self.model_id).strip()
        # OpenClaw's prefix, unless it is the whole of the maker's name, as in openrouter/auto.
        return name.removeprefix("openrouter/") if name.count("/") > 1 else name


class Selection(Block):
    include_case_ids: tuple[Text, ...] = ()
    include_tags: tuple[Text, ...] = ()
    exclude_case_ids: tuple[Text, ...] = ()
    exclude_tags: tuple[Text, ...] = ()

    @property
    def has_includes(self) -> bool:
        return bool(self.include_case_ids or self.include_tags)

    def matches(self, case_id: str, tags: Collection[str]) -> bool:
        if case_id in self.exclude_case_ids or any(tag in tags for tag in self.exclude_tags):
            return False
        is_included = case_id in self.include_case_ids or any(t in tags for t in self.include_tags)
        return is_included or not self.has_includes


class _Assignment(Block):
    agent_id: Id
    case_selection: Selection

    @model_validator(mode="after")
    def _includes_something(self) -> Self:
        if not self.case_selection.has_includes:
            raise ValueError("an assignment needs include_case_ids or include_tags.")
        return self


class _Assignments(Block):
    agent_assignments: tuple[_Assignment, ...] = ()


class SuiteFile(File):
    suite_id: Id
    models: tuple[_Model, ...] = ()
    case_selection: Selection = Field(default_factory=Selection)
    openclaw: _Assignments = Field(default_factory=_Assignments)
    metadata: FreeMap = Field(default_factory=dict)

    @model_validator(mode="after")
    def _tells_its_models_apart(self) -> Self:
        ids = [model.model_id for model in self.models]
        if twice := next((name for name in ids if ids.count(name) > 1), None):
            raise ValueError(f"two models have the model_id {twice}.")
        return self

    def selects(self, case_id: str, tags: Collection[str]) -> bool:
        """Unlike in an assignment, no exclusion removes a case that is listed by its id."""
        selection = self.case_selection
        return case_id in selection.include_case_ids or selection.matches(case_id, tags)

    def agents_for(self, case_id: str, tags: Collection[str]) -> list[str]:
        assignments = self.openclaw.agent_assignments
        return [one.agent_id for one in assignments if one.case_selection.matches(case_id, tags)]

    @property
    def named_cases(self) -> set[str]:
        assigned = [one.case_selection for one in self.openclaw.agent_assignments]
        return {
            name
            for selection in (self.case_selection, *assigned)
            for name in (*selection.include_case_ids, *selection.exclude_case_ids)
        }


def contestant_entries(path: Path) -> list[dict[str, Any]]:
    """The suite's models, as the entries of a contestants file."""
    models = read_file(SuiteFile, path).models
    labels = [label for model in models for label in {model.label, model.model_id}]
    return [
        {
            "model": model.openrouter_id,
            "label": (labels.count(model.label) == 1 and model.label) or model.model_id,
            **_contestant_fields(model.primary_params),
        }
        for model in models
    ]


def _contestant_fields(primary_params: dict[str, Any]) -> dict[str, Any]:
    params = dict(primary_params)
    ours = {"max_tokens": "max_tokens", "maxTokens": "max_tokens", "provider": "routing"}
    fields = {name: params.pop(key) for key, name in ours.items() if key in params}
    # True only says that the model can reason, which the catalog knows.
    if isinstance(params.get("reasoning"), bool) and not params.pop("reasoning"):
        fields["thinking"] = "off"
    return {**fields, "params": params}
