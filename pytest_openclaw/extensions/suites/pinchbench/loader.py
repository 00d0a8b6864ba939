"""A task file as a case."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import InstanceOf

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case, Suite, why_not_a_tag
from pytest_openclaw.cases.steps import Prompt
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.workspace import FOLDER, Entry, Tree, below, parents
from pytest_openclaw.extensions.suites.common import unread_notes
from pytest_openclaw.extensions.suites.pinchbench.grading import Grader, TaskRule
from pytest_openclaw.extensions.suites.pinchbench.judging import task_rubric
from pytest_openclaw.extensions.suites.pinchbench.recognise import holds_cases
from pytest_openclaw.extensions.suites.pinchbench.task import (
    DEFAULT_PROFILE,
    Checkout,
    Task,
    TaskFile,
    TaskSyntax,
    open_checkout,
    read_asset,
    read_task,
)
from pytest_openclaw.run.options import SuiteOptions

# Upstream's agent inherits these, and searches or makes images with them.
_SERVICE_KEYS = (
    *("BRAVE_API_KEY", "EXA_API_KEY", "FIRECRAWL_API_KEY", "PARALLEL_API_KEY"),
    *("PERPLEXITY_API_KEY", "TAVILY_API_KEY"),
    *("COMFY_API_KEY", "COMFY_CLOUD_API_KEY", "FAL_KEY", "VYDRA_API_KEY"),
)

_JUDGES = {"old": "anthropic/claude-opus-4.5", "later": "anthropic/claude-haiku-4.5"}
_SKILL_FOLDERS = ("skills", ".agents")


@dataclass(frozen=True)
class TaskFormat(TaskSyntax):
    """Loads PinchBench's task files. A suite that derives from PinchBench sets what differs."""

    name: str = "PinchBench"
    """In lower case, it is also the start of each case's id."""
    rule: type[TaskRule] = TaskRule
    pass_mark: float = 0.7
    """PinchBench has none. Its judge gives up to this for work that is merely acceptable."""
    judge_params: tuple[tuple[str, Any], ...] = ()
    """Added to the default judge's requests."""

    def is_task(self, path: Path) -> bool:
        """Whether a Markdown file has the layout of a task, in this suite or a related one."""
        return holds_cases(path)

    def read_source(self, path: Path, task_id: str, source: str) -> Tree:
        """What a `source` of the task at `path` gives, by paths from its `dest`, which is ""."""
        return {"": Entry("file", read_asset(path, source))}

    def load(self, path: Path, options: SuiteOptions) -> list[Case]:
        checkout = open_checkout(path.parent, self)
        task = read_task(path, self)
        settings, kind = task.settings, task.settings.grading_type
        grader = None if kind == "llm_judge" else Grader.of(task, has_aliases=options.tool_aliases)
        share = {"automated": 1, "llm_judge": 0, "hybrid": settings.grading_weights.automated_share}
        case = TaskCase(
            id=f"{self.name.lower()}/{settings.id}",
            path=path,
            title=settings.name or settings.id,
            domain=_as_tag(checkout.category(task)),
            tags=(kind, *(["core"] if path.stem in checkout.core else [])),
            turns=tuple(
                Prompt(prompt=session.prompt, new_conversation=session.new_session)
                for session in task.sessions()
            ),
            timeout=settings.timeout_seconds,
            files=_files(task),
            task_format=self,
            task_id=settings.id,
            needs=tuple(dict.fromkeys([*_programs(task), *(grader.programs if grader else ())])),
            extensions=grader.extensions if grader else (),
            judge=None if kind == "automated" else task_rubric(task, checkout.release),
            rule=self.rule(
                grader=grader,
                automated_share=share[kind],
                is_hybrid=kind == "hybrid",
                weights={str(name): weight for name, weight in settings.automated_weights.items()},
                pass_mark=self.pass_mark if options.pass_mark is None else options.pass_mark,
            ),
            suite=self._suite(task, checkout, options),
            skip=None if "prerequisites" in self.ignored_keys else _why_it_cannot_run(task),
        )
        return [case]

    def _suite(self, task: Task, checkout: Checkout, options: SuiteOptions) -> Suite:
        release, departures = checkout.release, []
        if options.profile not in (None, DEFAULT_PROFILE):
            departures.append(f"profile {options.profile}, not {DEFAULT_PROFILE}")
        if options.pass_mark not in (None, self.pass_mark):
            departures.append(f"pass mark {options.pass_mark:g}, not {self.pass_mark:g}")
        if options.tool_aliases:
            departures.append("tool aliases, which lift some scores")
        if task.settings.automated_weights and task.settings.grading_type != "llm_judge":
            departures.append("automated_weights, which upstream does not read")
        notes = unread_notes(self.name, [*checkout.unread_keys, *task.unread()])
        if keys := ", ".join(filter(os.environ.get, _SERVICE_KEYS)):
            notes += (f"{self.name}: of {keys}, the agent gets only what its `env` names.",)
        params = {"params": dict(self.judge_params)} if self.judge_params else {}
        return Suite(
            name=self.name if self.release else f"{self.name} ({release} rules)",
            judge={"model": _JUDGES[release], **params},
            departures=tuple(departures),
            notes=notes,
            folder=task.path.parent,
            patterns=("*.md",),
            ends_at_a_failed_turn=True,
            position=checkout.position(task),
            is_selected=checkout.selects(task, options.profile or DEFAULT_PROFILE),
        )


class TaskCase(Case):
    """A case whose starting files are those that its task lists."""

    files: tuple[TaskFile, ...] = ()
    task_format: InstanceOf[TaskFormat]
    task_id: str

    def read_seed(self) -> Tree:
        self.rule.inputs()  # Fails now, before anything is spent, if the grader lacks an asset.
        seed = {parent: FOLDER for file in self.files for parent in parents(file.target)}
        for file in self.files:
            if file.content is None:
                given = self.task_format.read_source(self.path, self.task_id, file.source or "")
                seed |= {f"{file.target}/{path}".rstrip("/"): one for path, one in given.items()}
            else:
                seed[file.target] = Entry("file", file.content.encode())
        return seed

    def starting_workspace(self, agent: Agent) -> Tree:
        """Only the agent's skills: its MEMORY.md or README.md would be graded as work."""
        return {**below(agent.read_template(), *_SKILL_FOLDERS), **self.read_seed()}


def _as_tag(category: str) -> str | None:
    word = re.sub(r"[^\w.+-]+", "-", category).strip("_.+-")
    return (f"{word}-tasks" if why_not_a_tag(word) else word) if word else None


def _files(task: Task) -> tuple[TaskFile, ...]:
    targets = [file.target for file in task.settings.workspace_files]
    if both := {parent for target in targets for parent in parents(target)}.intersection(targets):
        problem = f"workspace_files has {min(both)} both as a file and as a folder."
        raise InputError(located(task.path, None, problem))
    return task.settings.workspace_files


def _programs(task: Task) -> list[str]:
    """`cli:gh` needs gh. An npm package is known by the program that has its name."""
    names = (
        re.fullmatch(r"(?:cli:|npm:(?:@[\w.-]+/)?)?([\w.+-]+)(?:@\S+)?", entry)
        for entry in task.settings.prerequisites
    )
    return [name[1] for name in names if name]


def _why_it_cannot_run(task: Task) -> str | None:
    """Without the mock, gh and gws would talk to the real services."""
    settings = task.settings
    if settings.category in ("gws", "github") or any(
        "fws" in one for one in settings.prerequisites
    ):
        return "it needs the fws mock of Google Workspace and GitHub, which is not started here"
    if len(_programs(task)) < len(settings.prerequisites):
        return f"not all of its prerequisites can be checked: {', '.join(settings.prerequisites)}"
    return None
