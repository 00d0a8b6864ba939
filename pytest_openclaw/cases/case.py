"""The case that every file format and every hand-written test becomes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    InstanceOf,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.changes import Change
from pytest_openclaw.cases.conversation import Compact, Restart
from pytest_openclaw.cases.extension import Extension, Message, Step
from pytest_openclaw.cases.reference import Moves, StepMoves
from pytest_openclaw.cases.steps import (
    CaseBase,
    CaseStep,
    Checks,
    Press,
    Prompt,
    React,
    StepSettings,
    read_step,
)
from pytest_openclaw.cases.tools import CaseTools
from pytest_openclaw.cases.user import User
from pytest_openclaw.cases.waiting import Wait
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.formulas import Formula
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.schema import (
    Count,
    InnerPath,
    OneOrMore,
    Positive,
    Program,
    Schema,
    Text,
    problem_at,
    validate,
)
from pytest_openclaw.core.workspace import Tree, read_folder
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.grading.checks.chats import AgentReached
from pytest_openclaw.grading.checks.patterns import check_pattern
from pytest_openclaw.grading.judge_request import Rubric
from pytest_openclaw.grading.scoring import ScoringRule
from pytest_openclaw.network.keys import Variables
from pytest_openclaw.network.mocks import HttpMocks
from pytest_openclaw.network.policy import NetworkSetting
from pytest_openclaw.network.script import Move
from pytest_openclaw.sandbox.packages import Packages

VARIANT_FILE = "variant.py"
_PRIVATE_LEVELS = 4
"""As far up as private/cases/<domain>/<name>/."""
# Markers that make pytest or a common plugin act, and the words of a -m expression.
_RESERVED_TAGS = frozenset(
    {
        *("skip", "skipif", "xfail", "parametrize", "usefixtures", "filterwarnings"),
        *("tryfirst", "trylast", "xdist_group", "timeout", "flaky", "repeat", "asyncio", "anyio"),
        *("judge", "openclaw", "and", "or", "not"),
    }
)


class Suite(Schema):
    """The benchmark that a case belongs to, and what it decides unless the user says otherwise.

    Cases whose suites have the same name are scored together.
    """

    name: str
    trials: Count = 1
    judge: dict[str, Any] = Field(default_factory=dict)
    """Fields of the default judge's endpoint: `model`, and perhaps `params`."""
    judge_repeats: Count = 1
    departures: tuple[str, ...] = ()
    """How the chosen profile or pass mark differs from upstream's default, for the board."""
    notes: tuple[str, ...] = ()
    """Said before a run, such as which of its settings have no effect."""
    domain_weights: dict[str, float] = Field(default_factory=dict)
    """With these, a model's score is the weighted mean of its domains' scores."""
    has_final_score: bool = False
    """Whether the board has ClawProBench's FinalScore, and is ordered by it."""
    metrics: dict[str, Formula] = Field(default_factory=dict)
    """More figures for the board. A name in a formula is the mean of a figure of the grades."""
    folder: Path | None = None
    patterns: tuple[str, ...] = ()
    """Globs in `folder` for all its case files, so that a board can say when some were not run."""
    ends_at_a_failed_turn: bool = False
    """Whether the messages after a turn that failed or met a limit are left unsent."""

    # These may differ between the suite's cases.
    agent: Agent | None = None
    """Used unless the user names one."""
    weight: float = 1
    """The case's weight in the suite's score."""
    trial_budget: Positive | None = None
    """The dollars that one trial may cost, unless the user says."""
    position: int = 0
    """Lower ones run first. Equal ones run as they were collected."""
    is_selected: bool = True
    """False when the chosen profile leaves the case out."""


class SampleAnswer(Schema):
    """An answer to validate a case with: the reference's result changed, or other moves."""

    name: Text | None = None
    """What to call it in a report."""
    moves: Moves = ()
    """Played on real OpenClaw, in place of the reference."""
    step: Count | None = None
    """With it, the moves replace only that step's own reference."""
    files: dict[InnerPath, str] = Field(default_factory=dict)
    """Paths and their whole content."""
    absent: OneOrMore[InnerPath] = ()
    """Files or folders that are taken away."""
    reply: str | None = None
    """In place of the last reply, or of that of `turn`."""
    turn: Count | None = None

    @model_validator(mode="after")
    def _differs(self) -> Self:
        if not (self.moves or self.files or self.absent or self.reply is not None):
            raise ValueError("an answer needs files, absent, reply or moves.")
        if self.step and not self.moves:
            raise ValueError("step goes with moves, which are missing.")
        if self.turn and self.reply is None:
            raise ValueError("turn goes with reply, which is missing.")
        return self


class Validation(Schema):
    """What a case tells `pytest-openclaw validate`. It has no effect on a trial."""

    right: tuple[SampleAnswer, ...] = ()
    """Other answers that must pass."""
    wrong: tuple[SampleAnswer, ...] = ()
    """Answers that must fail."""
    survivors: dict[Text, Text] = Field(default_factory=dict)
    """Damage that the checks let pass, by its name, with why that is right. * matches any text."""

    @field_validator("survivors", mode="before")
    @classmethod
    def _name_something(cls, node: Any) -> Any:
        for name in node if isinstance(node, dict) else ():
            if not any(map(str.isalpha, name)):
                raise problem_at(name, "this would excuse any damage. Name the survivor.")
        return node


class Template(Schema):
    """The file of a case that has a variant.py, from which each trial's case is made."""

    document: Any
    check_kinds: dict[str, type[Check]]


class CaseSettings(StepSettings):
    """What a trial needs and is allowed. `@pytest.mark.openclaw(...)` takes the same keys."""

    context: Text | None = None
    """Put before the first message."""
    needs: OneOrMore[Program] = ()
    packages: Packages | None = None
    env: Variables = ()
    http: HttpMocks = ()
    network: NetworkSetting | None = None
    browser: bool = False
    site: InnerPath | None = None
    """A folder, beside the case, whose pages the agent can request."""
    timeout: Positive | None = None
    max_calls: Count | None = None
    outputs: OneOrMore[InnerPath] = ()
    masks: OneOrMore[Annotated[Text, AfterValidator(check_pattern)]] = ()
    """Patterns for parts of tool results that may differ in a replay."""
    reference: Moves = ()
    user: User = Field(default_factory=User)


STEP_KINDS: tuple[type[CaseStep], ...] = (Prompt, Change, Restart, Compact, Press, React, Wait)


def _read_turn(node: Any, info: ValidationInfo) -> CaseStep:
    return read_step(node, STEP_KINDS, info)


class Case(CaseSettings, CaseBase):
    """A task for an agent and how it is graded: the keys of a case file, and where it is from."""

    filled_by_us = frozenset(
        {"id", "path", "seed_folder", "site", "suite", "rule", "extensions", "skip"}
        | {"template", "variant", "edition"}
    )

    id: str = ""
    """Unique in a run, and the same wherever the case is checked out."""
    seed_folder: Path | None = None
    title: str = ""
    domain: Text | None = None
    tags: OneOrMore[Text] = ()
    turns: tuple[Annotated[SerializeAsAny[CaseStep], BeforeValidator(_read_turn)], ...] = ()
    tools: Annotated[SerializeAsAny[CaseTools], BeforeValidator(CaseTools.read)] | None = None
    openclaw_tools: bool = True
    checks: Checks = ()
    judge: Annotated[Rubric, BeforeValidator(Rubric.read)] | None = None
    difficulty: Literal["easy", "medium", "hard"] | None = None
    private: bool = False
    validation: Validation | None = None

    template: Template | None = None
    """Set when there is a variant.py."""
    edition: str | None = None
    """The digest of the run's seed."""

    # What a format may add.
    suite: Suite | None = None
    rule: ScoringRule = Field(default_factory=ScoringRule)
    extensions: tuple[InstanceOf[Extension], ...] = ()
    skip: str | None = None
    """Why it cannot be run here."""

    @field_validator("tags", "domain", mode="before")
    @classmethod
    def _can_be_markers(cls, node: Any) -> Any:
        for tag in node if isinstance(node, list | tuple) else [node]:
            if isinstance(tag, str) and (reason := why_not_a_tag(tag)):
                raise problem_at(tag, reason)
        return node

    @property
    def can_earn(self) -> bool:
        return bool(self.judge) or self.earns_without_a_judge

    @property
    def earns_without_a_judge(self) -> bool:
        return self.rule.earns or any(check.earns for check in self.all_checks)

    @property
    def prompts(self) -> list[str]:
        """Of the entries of `turns` that are messages."""
        return [entry.prompt for entry in self.turns if isinstance(entry, Prompt)]

    @property
    def all_checks(self) -> list[Check]:
        """Those of its steps, each bound to its step, and then those of its end."""
        numbered = self.numbered_steps().items()
        checks = [
            *(check.at(n) for n, step in numbered for check in self._checks_of(step)),
            *self.checks,
        ]
        earns = self.judge or self.rule.earns or any(check.earns for check in checks)
        return [*checks, AgentReached()] if self.channel and checks and not earns else checks

    @property
    def moves(self) -> tuple[Move, ...]:
        """Its reference, with those of its steps."""
        of_steps = [
            StepMoves(step=number, started_by=cause, moves=moves)
            for number, step in self.numbered_steps().items()
            for cause, moves in step.reference.items()
        ]
        return (*self.reference, *of_steps)

    @property
    def moves_the_clock(self) -> bool:
        return bool(self.turns) and any(step.moves_the_clock for step in self.steps())

    @property
    def has_clock(self) -> bool:
        """Whether its trials have a time of their own, in place of the machine's."""
        return bool(self.now or self.jobs or self.heartbeat) or self.moves_the_clock

    @property
    def key_paths(self) -> list[str]:
        """The files that are kept first when a workspace is too large to keep whole."""
        checked = [path for check in self.all_checks for path in check.workspace_paths]
        return list(dict.fromkeys([*self.outputs, *checked]))

    def read_seed(self) -> Tree:
        """The case's own starting files. A format may override it, and raise InputError."""
        if self.variant:
            return self.variant.workspace
        return read_folder(self.seed_folder) if self.seed_folder else {}

    def starting_workspace(self, agent: Agent) -> Tree:
        """The case's files over the agent's."""
        return self.extend_workspace({**agent.read_template(), **self.read_seed()})

    def extend_workspace(self, files: Tree) -> Tree:
        for extension in self.extensions:
            files = extension.workspace(files)
        return files

    def extend_config(self, config: Mapping[str, Any]) -> Mapping[str, Any]:
        for extension in self.extensions:
            config = extension.config(config)
        return config

    def steps(self) -> Sequence[Step]:
        steps: Sequence[Step] = [self.step_of(entry) for entry in self.turns]
        for extension in self.extensions:
            given, steps = steps, extension.steps(steps)
            if sum(len(step.checks) for step in steps) < sum(len(step.checks) for step in given):
                problem = f"the extension {type(extension).__name__} drops the checks of a step."
                raise InputError(located(self.path, None, f"{problem} Use Message.turned_into."))
        return steps

    def step_of(self, entry: CaseStep) -> Step:
        if isinstance(step := entry.step(self), Message):
            return replace(step, checks=entry.checks, reference=entry.reference)
        return step

    def _checks_of(self, step: Step) -> Sequence[Check]:
        """An extension may give its step's checks as dictionaries."""
        if all(isinstance(check, Check) for check in step.checks):
            return step.checks
        return validate(CaseStep, {"checks": step.checks}, self.path).checks

    def with_moves(self, moves: Sequence[Move]) -> Self:
        """A copy in which these replace its reference, and those of its steps."""
        turns = tuple(entry.model_copy(update={"reference": {}}) for entry in self.turns)
        return self.model_copy(update={"reference": tuple(moves), "turns": turns})

    def numbered_steps(self) -> dict[int, Step]:
        steps = self.steps() if self.turns else ()
        return dict(enumerate((step for step in steps if step.is_numbered), start=1))

    def with_extension(self, extension: Extension) -> Self:
        """A copy that has this extension, in place of any other of its class."""
        others = (one for one in self.extensions if type(one) is not type(extension))
        return self.model_copy(update={"extensions": (*others, extension)})

    def read_site(self) -> Tree:
        if self.variant:
            return self.variant.site
        return read_folder(self.path.parent / self.site) if self.site else {}


def is_in_private_folder(path: Path) -> bool:
    """/private itself does not count: on macOS, all temporary files are under it."""
    return names_private(up.name for up in path.parents[:_PRIVATE_LEVELS] if up != Path("/private"))


def names_private(folders: Iterable[str]) -> bool:
    return any(name.lower() == "private" for name in folders)


def is_marker_name(name: str) -> bool:
    return bool(re.fullmatch(r"[^\W_][\w.+-]*", name))


def why_not_a_tag(name: str) -> str | None:
    """Every tag becomes a pytest marker, so not every name can be one."""
    if name in _RESERVED_TAGS:
        return f"'{name}' cannot be a tag or domain: as a pytest marker it has another meaning."
    if "," in name:
        return f"'{name}' cannot be a tag. Write several as [{name}]."
    if not is_marker_name(name):
        return f"'{name}' cannot be a tag: use one word of letters, digits, '-' and '_'."
    return None
