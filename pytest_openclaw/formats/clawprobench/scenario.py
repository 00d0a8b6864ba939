"""A scenario file."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pytest_openclaw.cases.model import Message
from pytest_openclaw.cases.tags import why_not_a_tag
from pytest_openclaw.formats.block import Block
from pytest_openclaw.formats.clawprobench.checks import BuiltIn
from pytest_openclaw.formats.clawprobench.seed import WorkspaceFile
from pytest_openclaw.inputs.schema import InnerPath, OneOrMore, Positive, Share, Text

DIFFICULTY_WEIGHTS = {"easy": 1, "medium": 2, "hard": 4, "expert": 8}
_SURFACES_OF_TOOLS = (
    *("calendar", "gmail", "contacts", "message", "directory", "memory", "browser", "feishu"),
    *("task", "bitable", "wiki", "sheet", "im"),
)


class Marking(Block):
    """The keys that turn checks and tool calls into a score."""

    pass_threshold: Share = 0.6
    optimal_steps: int = 5
    tools: OneOrMore[str] = ()
    expected_tools: OneOrMore[str] = ()
    ideal_tool_sequence: OneOrMore[str] = ()
    efficiency_penalty_cap: Share = 0.30
    efficiency_penalty_rate: Annotated[float, Field(ge=0)] = 0.15


class Scenario(Marking):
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
    prompt: Message
    timeout_seconds: Positive = 180
    execution_mode: Literal["live", "replay", "auto"] = "replay"
    replay_traces: dict[str, Any] = Field(default_factory=dict)
    openclaw_surfaces: OneOrMore[str] = ()
    signal_source: Literal["replay", "workspace_live", "openclaw_native"] | None = None
    tags: OneOrMore[str] = ()
    custom_check: InnerPath | None = None
    checks: tuple[BuiltIn, ...] = ()
    workspace_seed_dir: Text | None = None
    workspace_files: tuple[WorkspaceFile, ...] = ()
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
        standing = "core" if self.benchmark_core else "extended"
        derived = [
            *(f"benchmark-{it}" for it in (self.benchmark_group, standing, self.benchmark_status)),
            f"signal-{self.source}",
            f"difficulty-{self.difficulty}",
        ]
        return list(dict.fromkeys([*map(_as_marker, own), *derived]))


def _as_marker(tag: str) -> str:
    word = re.sub(r"[^\w.+-]+", "-", tag)
    return f"tag-{word}" if why_not_a_tag(word) else word
