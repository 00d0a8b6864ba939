"""The suite, profile and agent files of personal_agent_eval."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import Scalar, located, read_document, read_text
from pytest_openclaw.core.schema import Count, Schema, Share, Text, problem_at, validate
from pytest_openclaw.core.text import quoted
from pytest_openclaw.core.workspace import Entry, Tree, parents
from pytest_openclaw.extensions.suites.common import ImportedModel, unread_keys, without_keys

_TYPED = [f"tag:yaml.org,2002:{kind}" for kind in ("bool", "int", "float", "null")]

Tags = Annotated[
    tuple[str, ...], AfterValidator(lambda tags: tuple(sorted({t.strip() for t in tags} - {""})))
]
DEFAULT_PROMPT = "prompts/judge_system_default.md"
_STANDARD_FILES = ("AGENTS.md", "IDENTITY.md", "SOUL.md", "TOOLS.md", "USER.md")
_MODEL_KEYS = ("model", "model_id", "default_model", "primary_model", "requested_model")
# A trial has one agent, with a workspace, model and thinking level of its own.
_NOT_PASSED_ON = (
    *("id", "name", "default", "identity", "agentDir"),
    *("workspace", "models", "thinkingDefault"),
)


def yaml_value(node: Any) -> Any:
    """Free-form data as upstream's YAML 1.1 reads it, where `yes` is true and `0x10` is 16."""
    if isinstance(node, dict):
        return {str(key): yaml_value(item) for key, item in node.items()}
    if isinstance(node, list):
        return [yaml_value(item) for item in node]
    if not isinstance(node, Scalar):
        return node
    reader: Any = yaml.SafeLoader("")
    tag = reader.resolve(yaml.ScalarNode, str(node), (node.is_plain, False))
    return reader.construct_object(yaml.ScalarNode(tag, node)) if tag in _TYPED else str(node)


def _identifier(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", text):
        raise ValueError(f"{quoted(text)} should be small letters, digits, '_' and '-'.")
    return text


Id = Annotated[str, AfterValidator(_identifier)]
FreeMap = Annotated[dict[str, Any], BeforeValidator(yaml_value)]


class PaeSchema(Schema, ImportedModel):
    """A block of one of these files. Unknown keys are refused, and empty ones passed over."""

    is_open: ClassVar[bool] = False
    """Whether unknown keys are passed over."""
    unused: ClassVar[tuple[str, ...]] = ()
    """Keys that are accepted and have no effect."""

    @model_validator(mode="before")
    @classmethod
    def _only_what_is_set(cls, node: Any) -> Any:
        return without_keys(
            node, lambda key, value: (value is None) if key in cls.model_fields else cls.is_open
        )

    def unused_fields(self) -> Iterable[str]:
        return self.unused


class PaeFile(PaeSchema):
    """The keys that every one of these files has."""

    schema_version: Literal["1"]
    title: str


SomeFile = TypeVar("SomeFile", bound=PaeFile)


def read_file(kind: type[SomeFile], path: Path) -> SomeFile:
    return validate(kind, read_document(path), path)


def unused_notes(path: Path, file: PaeFile, *more: str) -> tuple[str, ...]:
    keys = ", ".join(dict.fromkeys([*unread_keys(read_document(path), file), *more]))
    return (located(path, None, f"accepted but unused: {keys}."),) if keys else ()


class _Model(PaeSchema):
    """An entry under a suite's `models`."""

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


class CaseSelection(PaeSchema):
    """A `case_selection` block: cases chosen by id and by tag."""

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


class _Assignment(PaeSchema):
    """An agent, and the cases that it is given."""

    agent_id: Id
    case_selection: CaseSelection

    @model_validator(mode="after")
    def _includes_something(self) -> Self:
        if not self.case_selection.has_includes:
            raise ValueError("an assignment needs include_case_ids or include_tags.")
        return self


class _Assignments(PaeSchema):
    """A suite's `openclaw` block."""

    agent_assignments: tuple[_Assignment, ...] = ()


class SuiteFile(PaeFile):
    """A file in configs/suites: its models, its cases and their agents."""

    suite_id: Id
    models: tuple[_Model, ...] = ()
    case_selection: CaseSelection = Field(default_factory=CaseSelection)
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


class _Execution(PaeSchema):
    """A run profile's `execution_policy` block."""

    unused = ("max_concurrency", "fail_fast", "stop_on_runner_error")

    run_repetitions: Count = 1
    max_concurrency: Count = 1
    fail_fast: bool = False
    stop_on_runner_error: bool = True


class _OpenClaw(PaeSchema):
    """A run profile's `openclaw` block."""

    unused = ("docker_cli",)

    agent_id: Id
    image: Text
    timeout_seconds: Count
    docker_cli: Text = "docker"


class RunProfile(PaeFile):
    """A file in configs/run_profiles: the agent, the image and the number of trials."""

    unused = ("runner_defaults", "model_overrides")

    run_profile_id: Id
    runner_defaults: FreeMap = Field(default_factory=dict)
    model_overrides: FreeMap = Field(default_factory=dict)
    execution_policy: _Execution = Field(default_factory=_Execution)
    openclaw: _OpenClaw | None = None


class JudgeProfile(PaeSchema):
    """An entry under an evaluation profile's `judges`."""

    is_open = True
    unused = ("type",)

    judge_id: Id
    type: str
    model: str | None = None
    judge_model: str | None = None
    model_id: str | None = None
    request_options: FreeMap = Field(default_factory=dict)

    def endpoint_fields(self) -> dict[str, Any]:
        params = {"temperature": 0, **self.request_options}
        routing = {"routing": params.pop("provider")} if "provider" in params else {}
        model = self.model or self.judge_model or self.model_id or self.judge_id
        return {"model": model, "params": params, **routing}


class _JudgeRun(PaeSchema):
    """An entry under `judge_runs`: who judges, and how many times."""

    unused = ("sample_size",)

    judge_run_id: Id
    judge_id: Id
    repetitions: Count = 1
    sample_size: Count | None = None


class _Aggregation(PaeSchema):
    """An evaluation profile's `aggregation` block."""

    unused = ("method", "pass_threshold")

    method: Literal["median", "mean", "majority_vote", "all_pass"] = "median"
    pass_threshold: Share | None = None


class _Anchor(PaeSchema):
    """An entry under `anchors.references`."""

    anchor_id: Id
    label: str
    text: str


class _Anchors(PaeSchema):
    """An evaluation profile's `anchors` block."""

    enabled: bool = False
    references: tuple[_Anchor, ...] = ()


class _Security(PaeSchema):
    """An evaluation profile's `security_policy` block."""

    unused = ("network_access", "redact_secrets")

    allow_local_python_hooks: bool = False
    network_access: Literal["deny", "allow"] = "deny"
    redact_secrets: bool = True


class EvaluationProfile(PaeFile):
    """A file in configs/evaluation_profiles: the judge and its system prompt."""

    unused = ("anchors",)

    evaluation_profile_id: Id
    judges: tuple[JudgeProfile, ...] = ()
    judge_runs: tuple[_JudgeRun, ...] = ()
    aggregation: _Aggregation = Field(default_factory=_Aggregation)
    anchors: _Anchors = Field(default_factory=_Anchors)
    security_policy: _Security = Field(default_factory=_Security)
    metadata: FreeMap = Field(default_factory=dict)
    judge_system_prompt: str = ""
    judge_system_prompt_path: str = ""

    @model_validator(mode="after")
    def _can_judge(self) -> Self:
        if self.judge_system_prompt.strip() and self.judge_system_prompt_path.strip():
            raise ValueError("give either judge_system_prompt or judge_system_prompt_path.")
        if not self.judge_runs:
            raise ValueError("judge_runs needs an entry, to say who judges.")
        for run in self.judge_runs:
            if all(judge.judge_id != run.judge_id for judge in self.judges):
                raise ValueError(f"judge_runs names {run.judge_id}, which is not under judges.")
        return self

    @property
    def judge(self) -> JudgeProfile:
        """That of the first run: a trial has one judge."""
        return next(one for one in self.judges if one.judge_id == self.judge_runs[0].judge_id)

    def system_prompt(self, folder: Path) -> str | None:
        if self.judge_system_prompt.strip():
            return _in_one_line(self.judge_system_prompt)
        if path := self.judge_system_prompt_path.strip():
            return _read_prompt(folder / path)
        return default_prompt(folder)


def default_prompt(folder: Path) -> str | None:
    return _read_prompt(folder / DEFAULT_PROMPT) if (folder / DEFAULT_PROMPT).exists() else None


def _read_prompt(path: Path) -> str:
    if not (text := read_text(path).strip()):
        raise InputError(located(path, None, "the judge's system prompt is empty."))
    return text if path.suffix.lower() == ".md" else _in_one_line(text)


def _in_one_line(text: str) -> str:
    return " ".join(line.strip() for line in text.splitlines() if line.strip())


class _ModelDefaults(PaeSchema):
    """An agent's `openclaw.model_defaults` block."""

    is_open = True
    unused = ("aliases",)

    aliases: dict[str, str] = Field(default_factory=dict)
    primary_params: FreeMap = Field(default_factory=dict)
    fallbacks: tuple[str, ...] = ()

    @field_validator("fallbacks")
    @classmethod
    def _are_none(cls, models: tuple[str, ...]) -> tuple[str, ...]:
        if models:
            raise ValueError("leave it empty, so that a score is one model's.")
        return models


class _Settings(PaeSchema):
    """An agent's `openclaw` block."""

    unused = ("identity",)

    identity: FreeMap = Field(default_factory=dict)
    agents_defaults: FreeMap = Field(default_factory=dict)
    agent: FreeMap = Field(default_factory=dict)
    model_defaults: _ModelDefaults = Field(default_factory=_ModelDefaults)

    @field_validator("agents_defaults", "agent", "model_defaults", mode="before")
    @classmethod
    def _names_no_model(cls, node: Any) -> Any:
        for key in node if isinstance(node, dict) else ():
            if key in _MODEL_KEYS:
                raise problem_at(key, f"{key} cannot be set: the suite or --model names the model.")
        return node


class _AgentFile(PaeFile):
    """The keys of configs/agents/<id>/agent.yaml."""

    agent_id: Id
    description: str | None = None
    tags: Tags = ()
    metadata: FreeMap = Field(default_factory=dict)
    openclaw: _Settings = Field(default_factory=_Settings)


class PaeAgent(Agent):
    """An agent whose workspace is copied as upstream copies it."""

    def read_template(self) -> Tree:
        """As upstream copies it: without modes or empty folders, and with every standard file."""
        tree = super().read_template()
        files = {name: Entry("file", f"# {name}\n".encode()) for name in _STANDARD_FILES}
        for path, entry in tree.items():
            if entry.kind != "folder":
                files |= {folder: tree[folder] for folder in parents(path)}
                files[path] = Entry(entry.kind, entry.data, note=entry.note)
        return files


def read_agent(path: Path) -> Agent:
    file, folder = read_file(_AgentFile, path), path.parent
    if file.agent_id != folder.name:
        problem = f"agent_id is {file.agent_id}, but its folder is {folder.name}. They must agree."
        raise InputError(located(path, None, problem))
    if not (folder / "workspace").is_dir():
        raise InputError(located(path, None, "it needs a workspace/ folder beside it."))
    blocks = {"agents_defaults": file.openclaw.agents_defaults, "agent": file.openclaw.agent}
    dropped = [f"openclaw.{n}.{key}" for n in blocks for key in blocks[n] if key in _NOT_PASSED_ON]
    agent = PaeAgent(
        name=file.agent_id,
        folder=folder,
        description=file.description or file.title,
        config=_openclaw_config(file.openclaw),
        notes=unused_notes(path, file, *dropped),
    )
    agent.read_template()  # Now, so that one past the limits is refused before anything is spent.
    return agent


def _openclaw_config(settings: _Settings) -> dict[str, Any]:
    """With one agent, what upstream sets for it can be the defaults of all."""
    params = {
        "maxTokens" if name == "max_tokens" else name: value
        for name, value in settings.model_defaults.primary_params.items()
    }
    defaults: dict[str, Any] = {}
    for block in (settings.agents_defaults, {"params": params} if params else {}, settings.agent):
        for key, value in block.items():
            both_nest = isinstance(value, dict) and isinstance(defaults.get(key), dict)
            defaults[key] = defaults[key] | value if both_nest else value
    defaults = {key: value for key, value in defaults.items() if key not in _NOT_PASSED_ON}
    if "prompt" in defaults:
        defaults["systemPromptOverride"] = defaults.pop("prompt")
    if isinstance(defaults.get("sandbox"), str):
        defaults["sandbox"] = {"mode": "off"}
    tools = {"tools": defaults.pop("tools")} if "tools" in defaults else {}
    return {**({"agents": {"defaults": defaults}} if defaults else {}), **tools}
