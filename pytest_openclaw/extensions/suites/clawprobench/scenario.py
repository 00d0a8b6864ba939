"""A scenario file, and the files that it names."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pytest_openclaw.cases.case import why_not_a_tag
from pytest_openclaw.cases.steps import PromptText
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.schema import InnerPath, OneOrMore, Positive, Share, Text
from pytest_openclaw.core.text import quoted
from pytest_openclaw.core.workspace import FOLDER, Entry, Tree, is_inner_path, parents, read_folder
from pytest_openclaw.extensions.suites.clawprobench.checks import BuiltInCheck
from pytest_openclaw.extensions.suites.clawprobench.recognise import scenarios_folder
from pytest_openclaw.extensions.suites.common import SuiteSchema, inside

DIFFICULTY_WEIGHTS = {"easy": 1, "medium": 2, "hard": 4, "expert": 8}
_SURFACES_OF_TOOLS = (
    *("calendar", "gmail", "contacts", "message", "directory", "memory", "browser", "feishu"),
    *("task", "bitable", "wiki", "sheet", "im"),
)


class ScenarioFile(SuiteSchema):
    """An entry under `workspace_files`: a file that the agent starts with."""

    path: InnerPath | None = None
    content: str | None = None
    source: Text | None = None
    dest: InnerPath | None = None

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_bare_source(cls, data: Any) -> Any:
        return {"source": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.source or self.is_inline):
            raise ValueError("a workspace file needs a source, or a path and content.")
        if not is_inner_path(self.target):
            raise ValueError(f"{quoted(self.target)} is not inside the workspace. Give a dest.")
        return self

    @property
    def is_inline(self) -> bool:
        return bool(self.path) and self.content is not None

    @property
    def target(self) -> str:
        if given := self.path if self.is_inline else self.dest or self.path:
            return given
        source = str(self.source).replace("\\", "/").rstrip("/")
        return source.partition("fixtures/")[2] or source.rpartition("/")[2]


def roots_above(scenario: Path) -> list[Path]:
    """Where the checkout's top may be: two folders above the scenario's, or one."""
    return list(scenario.resolve().parents[1:3])[::-1]


def _top(scenario: Path) -> Path:
    scenario = scenario.resolve()
    for root in roots_above(scenario):
        if (root / "harness").is_dir() and (root / "custom_checks").is_dir():
            return root
    return (scenarios_folder(scenario) or scenario).parent


def find_source(scenario: Path, name: str) -> Path:
    for folder in (scenario.resolve().parent, *roots_above(scenario)):
        if os.path.exists(folder / name):  # noqa: PTH110 - false for a name that cannot be one
            return inside(_top(scenario), folder / name, scenario).resolve()
    problem = f"{quoted(name)} is missing. It was sought from here and from the checkout's top."
    raise InputError(located(scenario, None, problem))


def read_as(name: str, source: Path) -> Tree:
    """A file, or a folder with all that it holds."""
    if source.is_dir():
        return {name: FOLDER} | {f"{name}/{path}": it for path, it in read_folder(source).items()}
    if not source.is_file():
        raise InputError(located(source, None, "this is not a file."))
    try:
        return {name: Entry("file", source.read_bytes(), executable=os.access(source, os.X_OK))}
    except OSError as error:
        raise InputError(located(source, None, f"cannot be read: {error.strerror}.")) from None


def read_seed(scenario: Path, folder: str | None, files: Iterable[ScenarioFile]) -> Tree:
    seed: dict[str, Entry] = {}
    if folder:
        if not (found := find_source(scenario, folder)).is_dir():
            raise InputError(located(scenario, None, f"{quoted(folder)} should be a folder."))
        seed |= read_folder(found)
    for file in files:
        target = file.target
        seed = {path: entry for path, entry in seed.items() if target not in parents(path)}
        seed |= dict.fromkeys(parents(target), FOLDER)
        if file.is_inline:
            seed[target] = Entry("file", str(file.content).encode())
        else:
            seed |= read_as(target, find_source(scenario, str(file.source)))
    return seed


class ScoringSettings(SuiteSchema):
    """The keys that turn checks and tool calls into a score."""

    pass_threshold: Share = 0.6
    optimal_steps: int = 5
    tools: OneOrMore[str] = ()
    expected_tools: OneOrMore[str] = ()
    ideal_tool_sequence: OneOrMore[str] = ()
    efficiency_penalty_cap: Share = 0.30
    efficiency_penalty_rate: Annotated[float, Field(ge=0)] = 0.15


class Scenario(ScoringSettings):
    """The keys of a scenario file."""

    descriptive_keys = ("category", "description", "objective", "prerequisites", "steps")

    id: Text
    name: str = ""
    dimension: Literal[
        "tool_use", "planning", "constraints", "error_recovery", "synthesis", "safety"
    ]
    benchmark_group: Literal["intelligence", "coverage"]
    benchmark_core: bool = False
    benchmark_status: Literal["active", "incubating"] = "active"
    difficulty: Literal["easy", "medium", "hard", "expert"] = "medium"
    weight: Positive = 1
    prompt: PromptText
    timeout_seconds: Positive = 180
    execution_mode: Literal["live", "replay", "auto"] = "replay"
    replay_traces: dict[str, Any] = Field(default_factory=dict)
    openclaw_surfaces: OneOrMore[str] = ()
    signal_source: Literal["replay", "workspace_live", "openclaw_native"] | None = None
    tags: OneOrMore[str] = ()
    custom_check: InnerPath | None = None
    checks: tuple[BuiltInCheck, ...] = ()
    workspace_seed_dir: Text | None = None
    workspace_files: tuple[ScenarioFile, ...] = ()
    setup_script: Text | None = None
    teardown_script: Text | None = None

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.benchmark_group == "coverage" and self.benchmark_core:
            raise ValueError("a scenario of the coverage group cannot be benchmark_core.")
        if not (self.custom_check or self.checks):
            raise ValueError("nothing grades this scenario: give it a custom_check or checks.")
        return self

    def unused_fields(self) -> Iterable[str]:
        return ["checks"] if self.custom_check else []

    @property
    def surfaces(self) -> list[str]:
        """The parts of OpenClaw that it is about."""
        named = [name.strip() for name in self.openclaw_surfaces if name.strip()]
        prefixes = {tool.strip().partition("_")[0] for tool in self.tools if "_" in tool}
        return named or [name for name in _SURFACES_OF_TOOLS if name in prefixes]

    @property
    def source(self) -> str:
        if self.signal_source:
            return self.signal_source
        if self.execution_mode == "replay":
            return "replay"
        return "openclaw_native" if self.surfaces else "workspace_live"

    @property
    def markers(self) -> list[str]:
        own = [tag for tag in self.tags if not tag.startswith(("benchmark-", "signal-"))]
        tier = "core" if self.benchmark_core else "extended"
        derived = [
            *(f"benchmark-{it}" for it in (self.benchmark_group, tier, self.benchmark_status)),
            f"signal-{self.source}",
            f"difficulty-{self.difficulty}",
        ]
        return list(dict.fromkeys([*map(_as_marker, own), *derived]))


def _as_marker(tag: str) -> str:
    word = re.sub(r"[^\w.+-]+", "-", tag)
    return f"tag-{word}" if why_not_a_tag(word) else word
