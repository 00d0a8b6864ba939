"""The keys of a run profile and of an evaluation profile."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from pytest_openclaw.errors import InputError
from pytest_openclaw.formats.pae.blocks import Block, File, FreeMap, Id
from pytest_openclaw.inputs.document import located, read_text
from pytest_openclaw.inputs.schema import Count, Share, Text

DEFAULT_PROMPT = "prompts/judge_system_default.md"


class _Execution(Block):
    unused = ("max_concurrency", "fail_fast", "stop_on_runner_error")

    run_repetitions: Count = 1
    max_concurrency: Count = 1
    fail_fast: bool = False
    stop_on_runner_error: bool = True


class _OpenClaw(Block):
    unused = ("docker_cli",)

    agent_id: Id
    image: Text
    timeout_seconds: Count
    docker_cli: Text = "docker"


class RunProfile(File):
    unused = ("runner_defaults", "model_overrides")

    run_profile_id: Id
    runner_defaults: FreeMap = Field(default_factory=dict)
    model_overrides: FreeMap = Field(default_factory=dict)
    execution_policy: _Execution = Field(default_factory=_Execution)
    openclaw: _OpenClaw | None = None


class Judge(Block):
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


class _JudgeRun(Block):
    unused = ("sample_size",)

    judge_run_id: Id
    judge_id: Id
    repetitions: Count = 1
    sample_size: Count | None = None


class _Aggregation(Block):
    unused = ("method", "pass_threshold")

    method: Literal["median", "mean", "majority_vote", "all_pass"] = "median"
    pass_threshold: Share | None = None


class _Anchor(Block):
    anchor_id: Id
    label: str
    text: str


class _Anchors(Block):
    enabled: bool = False
    references: tuple[_Anchor, ...] = ()


class _Security(Block):
    unused = ("network_access", "redact_secrets")

    allow_local_python_hooks: bool = False
    network_access: Literal["deny", "allow"] = "deny"
    redact_secrets: bool = True


class EvaluationProfile(File):
    unused = ("anchors",)

    evaluation_profile_id: Id
    judges: tuple[Judge, ...] = ()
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
    def judge(self) -> Judge:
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
