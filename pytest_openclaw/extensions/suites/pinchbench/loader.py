"""A task file as a case."""

import os
import re
from pathlib import Path

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case, Suite, why_not_a_tag
from pytest_openclaw.cases.steps import Prompt
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.workspace import FOLDER, Entry, Tree, below, parents
from pytest_openclaw.extensions.suites.common import unread_notes
from pytest_openclaw.extensions.suites.pinchbench.grading import (
    PASS_MARK,
    Grader,
    RecordEndTime,
    TaskRule,
)
from pytest_openclaw.extensions.suites.pinchbench.judging import task_rubric
from pytest_openclaw.extensions.suites.pinchbench.task import (
    DEFAULT_PROFILE,
    Checkout,
    Task,
    TaskFile,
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


class TaskCase(Case):
    """A case whose starting files are those that its task lists."""

    files: tuple[TaskFile, ...] = ()

    def read_seed(self) -> Tree:
        self.rule.inputs()  # Fails now, before anything is spent, if the grader lacks an asset.
        seed = {parent: FOLDER for file in self.files for parent in parents(file.target)}
        for file in self.files:
            if file.content is None:
                seed[file.target] = Entry("file", read_asset(self.path, file.source or ""))
            else:
                seed[file.target] = Entry("file", file.content.encode())
        return seed

    def starting_workspace(self, agent: Agent) -> Tree:
        """Only the agent's skills: its MEMORY.md or README.md would be graded as work."""
        return {**below(agent.read_template(), *_SKILL_FOLDERS), **self.read_seed()}


def load(path: Path, options: SuiteOptions) -> list[Case]:
    checkout = open_checkout(path.parent)
    task = read_task(path)
    settings, release, category = task.settings, checkout.release, checkout.category(task)
    kind = settings.grading_type
    grader = None if kind == "llm_judge" else Grader.of(task, has_aliases=options.tool_aliases)
    shares = {"automated": 1, "llm_judge": 0, "hybrid": settings.grading_weights.automated_share}
    case = TaskCase(
        id=f"pinchbench/{settings.id}",
        path=path,
        title=settings.name or settings.id,
        domain=_as_tag(category),
        tags=(kind, *(["core"] if path.stem in checkout.core else [])),
        turns=tuple(
            Prompt(prompt=session.prompt, new_conversation=session.new_session)
            for session in task.sessions()
        ),
        timeout=settings.timeout_seconds,
        files=_files(task),
        needs=tuple(dict.fromkeys([*_programs(task), *(grader.programs if grader else ())])),
        extensions=(RecordEndTime(),) if grader and grader.reads_the_clock else (),
        judge=None if kind == "automated" else task_rubric(task, release),
        rule=TaskRule(
            grader=grader,
            automated_share=shares[kind],
            is_hybrid=kind == "hybrid",
            weights={str(name): weight for name, weight in settings.automated_weights.items()},
            pass_mark=PASS_MARK if options.pass_mark is None else options.pass_mark,
        ),
        suite=_suite(task, checkout, options),
        skip=_why_it_cannot_run(task),
    )
    return [case]


def _suite(task: Task, checkout: Checkout, options: SuiteOptions) -> Suite:
    release, departures = checkout.release, []
    if options.profile not in (None, DEFAULT_PROFILE):
        departures.append(f"profile {options.profile}, not {DEFAULT_PROFILE}")
    if options.pass_mark not in (None, PASS_MARK):
        departures.append(f"pass mark {options.pass_mark:g}, not {PASS_MARK:g}")
    if options.tool_aliases:
        departures.append("tool aliases, which lift some scores")
    if task.settings.automated_weights and task.settings.grading_type != "llm_judge":
        departures.append("automated_weights, which upstream does not read")
    notes = unread_notes("PinchBench", [*checkout.unread_keys, *task.unread()])
    if keys := ", ".join(filter(os.environ.get, _SERVICE_KEYS)):
        notes += (f"PinchBench: of {keys}, the agent gets only what its `env` names.",)
    return Suite(
        name=f"PinchBench ({release} rules)",
        judge={"model": _JUDGES[release]},
        departures=tuple(departures),
        notes=notes,
        folder=task.path.parent,
        patterns=("*.md",),
        ends_at_a_failed_turn=True,
        position=checkout.position(task),
        is_selected=checkout.selects(task, options.profile or DEFAULT_PROFILE),
    )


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
