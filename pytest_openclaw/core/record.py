"""The stored forms of a trial and of a run. A change here is a change of format."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from pytest_openclaw.core.formulas import Formula
from pytest_openclaw.core.grade import Grade
from pytest_openclaw.core.seat import MANUAL
from pytest_openclaw.core.trajectory import Limit, Limits
from pytest_openclaw.core.usage import Usage

Outcome = Literal["passed", "failed", "error", "skipped"]


class CaseInfo(BaseModel):
    """What reports need to know of a case."""

    id: str
    title: str = ""
    domain: str | None = None
    tags: list[str] = []
    difficulty: str | None = None
    variant: str | None = None
    """A digest of what its variant.py made for this trial."""
    edition: str | None = None
    """A digest of the run's seed. With one, the trial's prompts and evidence are private."""
    is_private: bool = False
    """Whether the case itself is."""
    suite: str | None = None
    weight: float = 1
    is_regradable: bool = True
    """False when its checker looked at the trial's own OpenClaw, so only that answer is kept."""


class SuiteInfo(BaseModel):
    """How an imported suite is scored, and how a run departs from its defaults."""

    domain_weights: dict[str, float] = {}
    has_final_score: bool = False
    metrics: dict[str, Formula] = {}
    departures: list[str] = []
    """From what upstream does by default."""
    cases: int = 0
    """How many need a score for upstream's own figures: the profile's, and any others planned."""


class ContestantInfo(BaseModel):
    """A contestant as it is stored: a model with its agent and settings, and no key."""

    label: str
    model: str
    is_live: bool
    """False for `reference` and `noop`, which are scripts, for `manual` and for a replay."""
    is_replayed: bool = False
    agent: str
    arm: str | None = None
    openclaw_version: str | None = None
    """Only in a run on several versions, each of which has contestants of its own."""
    canonical_model: str | None = None
    provider: str = "compatible"
    """The one that OpenClaw was configured with."""
    base_url: str | None = None
    thinking: str | None = None
    params: dict[str, Any] = {}
    routing: dict[str, Any] = {}

    @property
    def kind(self) -> Literal["live", "replayed", "manual", "scripted"]:
        if self.is_live or self.is_replayed:
            return "live" if self.is_live else "replayed"
        return "manual" if self.model == MANUAL else "scripted"


class Environment(BaseModel):
    """The sandbox, the OpenClaw and the limits that a trial ran in."""

    sandbox: str
    confined: bool
    """False when the agent's commands could read the host: the checks and the key, too."""
    image: str | None
    image_digest: str | None
    built_image: str | None = None
    """The id of what was built on that image, for `packages` or to install OpenClaw."""
    packages: list[str] = []
    openclaw_version: str | None
    driver: str = "gateway"
    isolation: Literal["fresh", "reuse"]
    network: bool
    """False when the agent could reach nothing outside."""
    network_settings: list[bool | Literal["direct"] | tuple[str, ...]] = []
    """The `network` of the case and of the agent. Empty in the earliest records."""
    limits: Limits
    memory: int | None = None
    """A container's limit in MB. None for a local sandbox, and in the earliest records."""
    context_window: int
    max_tokens: int | None
    """None when OpenClaw chose it, and the provider does not list it."""
    harness_version: str


class ServedBy(BaseModel, frozen=True):
    """The model and provider that answered a call, as the reply names them."""

    model: str | None
    provider: str | None


class AttemptInfo(BaseModel):
    """The time and usage of one attempt at a trial."""

    started_at: datetime | None = None
    start_up_seconds: float = 0
    agent_seconds: float = 0
    model_seconds: float = 0
    usage: Usage = Usage()
    """Of the calls whose replies the agent got."""
    fault_usage: Usage = Usage()
    """Of the tries that failed or were cut off."""
    served: list[ServedBy] = []
    error: str | None = None


class JudgeInfo(BaseModel):
    """Which model judged a trial, and what that used."""

    model: str | None = None
    left_out: bool = False
    usage: Usage = Usage()


class PersonaInfo(BaseModel):
    """Which model played a trial's user, and what that used."""

    model: str
    usage: Usage = Usage()


class IdentityParts(BaseModel):
    """Short digests of what a trial ran under, besides `Fingerprints.task` and `Environment`."""

    test: str = ""
    """A hand-written test's code."""
    fixture_files: str = ""
    """What fixtures, or the test before its first message, did to the workspace."""
    case_variables: str = ""
    case_packages: str = ""
    agent_id: str
    """Equal for contestants that name the same agent."""
    agent_files: dict[str, str]
    """Each persona and skill file by its path, and under "" all the rest."""
    agent_config: str
    config: str = ""
    """The config as fixtures left it, and the values of the agent's variables."""
    arm: str = ""
    """What an A/B arm adds to the agent."""
    persona: str | None = None
    """The model that played the user, with its settings."""
    plugins: str | None = None
    """The plugins that were installed, with the version of each dependency."""
    has_own_base: bool = False
    """Whether a Dockerfile of the case or the agent chose the base image."""


class Fingerprints(BaseModel):
    """Digests of what a trial ran under and was graded by. They decide what can be reused."""

    agent: str
    """All that the agent could see and do."""
    task: str
    """The case's own part of that."""
    parts: IdentityParts | None = None
    """None in the earliest records."""
    grading: str | None = None
    """All that follow, together."""
    checks: str | None = None
    criteria: str | None = None
    judge: str | None = None
    release: str | None = None


class Slot(BaseModel, frozen=True):
    """A trial's case, contestant and number, which are the same in every run that plans it."""

    case: str
    contestant: str
    trial: int


class Record(BaseModel):
    """The result of one trial: its trial.json."""

    format_version: Literal[1] = 1
    id: str
    """The same in every run that reuses the trial."""
    run: str
    reused_from: str | None = None
    test: str
    case: CaseInfo
    contestant: ContestantInfo
    trial: int
    outcome: Outcome
    reason: str | None = None
    grade: Grade | None = None
    stopped: Limit | None = None
    skill_loaded: bool | None = None
    """In an experiment, whether the model read the skill's SKILL.md."""
    is_unproved: bool = False
    """Whether its error is that it did not get what its arm stands for."""
    has_evidence: bool = False
    """Whether the agent ran to its end, so that the trial can be graded again."""
    attempts: list[AttemptInfo] = []
    judging: JudgeInfo | None = None
    persona: PersonaInfo | None = None
    environment: Environment | None = None
    fingerprints: Fingerprints | None = None
    changed_since_recording: list[str] = []
    """In a replay, words for each part of the set-up that is not as it was recorded."""
    notes: list[str] = []

    @property
    def slot(self) -> Slot:
        return Slot(case=self.case.id, contestant=self.contestant.label, trial=self.trial)

    @property
    def usage(self) -> Usage:
        """All that the contestant used, in every attempt."""
        return Usage.total(part for a in self.attempts for part in (a.usage, a.fault_usage))


class Assertion(BaseModel, frozen=True):
    """A statement about a trial of an eval, which the judge holds to be true or false."""

    text: str
    expected: bool = True
    """False when it must not hold."""


class EvalInfo(BaseModel):
    """One of a skill's evals, as a run stores it."""

    id: int | str
    name: str
    """Unique in the experiment, and safe as a folder's name."""
    prompt: str
    assertions: list[Assertion] = []
    should_trigger: bool | None = None


class ArmInfo(BaseModel):
    """One arm of an A/B experiment, as a run stores it."""

    name: str
    """Safe as a folder's name."""
    contestant: str
    """The label that its slots and records have."""
    about: str


class ArmPair(BaseModel, frozen=True):
    """Two arms to compare, by name. The verdict says how the candidate does."""

    candidate: str
    control: str
    must_pass: bool = False
    """Whether an eval that the candidate never passes is an error, whatever the control does."""


class ExperimentInfo(BaseModel):
    """An A/B experiment, as a run stores it. With the records, enough to give its verdict."""

    mode: str
    against: str | None = None
    """The option, as it was typed."""
    skill_name: str
    skill_folder: str
    """From where pytest was started."""
    arms: list[ArmInfo]
    comparisons: list[ArmPair]
    """Empty in a mode that only measures one arm."""
    evals: dict[str, EvalInfo]
    """By the id of the case. A shard has those of the whole run."""
    is_deterministic: bool = False
    """No model takes part, so one trial tells all."""
    is_smoke: bool = False
    notes: list[str] = []


class Shard(BaseModel):
    """One of the equal parts that a run is split into, such as 2/4."""

    number: int
    count: int

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


class ShardInfo(Shard):
    """A shard, with what a merge must know of the whole run."""

    trials: int
    """How many it was given."""
    budget: float | None
    """Of all the shards together."""
    signature: dict[str, str]
    """Of the whole run, so the same in all its shards."""


class Pins(BaseModel, extra="forbid"):
    """The cases and settings that a standing board's file holds fixed."""

    format_version: Literal[1] = 1
    options: dict[str, str]
    judge: dict[str, Any] = {}
    """Its params and routing."""
    edition: str | None = None
    cases: dict[str, str]
    """The digest of each one's task and checks."""


class Selection(BaseModel):
    """How a run's trials were chosen, which tells a case left out from one that is gone."""

    paths: list[str] = []
    """Where every case was collected, as the starts of node ids."""
    deselected: list[str] = []
    """The cases there of which -k, -m or --deselect left out a trial."""
    is_by_result: bool = False
    """Whether pytest chose by the last run's failures, as with --lf."""


class Manifest(BaseModel):
    """What a run planned, and under which options: its run.json."""

    format_version: Literal[1] = 1
    id: str
    started_at: datetime
    paths: list[str] = []
    """What pytest was pointed at."""
    edition: str | None = None
    order: Literal["score", "final-score"] | None = None
    standing: Pins | None = None
    selection: Selection = Selection()
    budget: float | None = None
    budget_source: Literal["default", "given"] | None = None
    continues: list[str] = []
    """The earlier runs that this one resumes or regrades."""
    spent_before: Usage = Usage()
    spent_by_run: dict[str, Usage] = {}
    """The parts of that, and what the runs in `merges` spent. Their folders may be elsewhere."""
    shard: ShardInfo | None = None
    merges: list[str] = []
    """The shards' runs that this one was made from."""
    missing_shards: list[str] = []
    """Those that `merge --partial` went without, such as "2/4"."""
    notes: list[str] = []
    """For the board: what no record can say."""
    requires_better: bool = False
    """Whether an experiment fails unless it is shown better. Stored for a merge."""
    judge: dict[str, Any] | None = None
    judge_is_named: bool = False
    """Only then does it judge scripts too."""
    has_judge_model: bool = False
    """If not, an imported suite's own model took the place of that one."""
    judge_repeats: int | None = None
    choices: dict[str, Any] = {}
    """The options for imported suites."""
    suites: dict[str, SuiteInfo] = {}
    experiment: ExperimentInfo | None = None
    cases: dict[str, CaseInfo] = {}
    contestants: dict[str, ContestantInfo] = {}
    planned: dict[str, Slot] = {}
    """By pytest's node id."""

    @property
    def is_live(self) -> bool:
        return any(who.is_live for who in self.contestants.values())

    @property
    def is_replay(self) -> bool:
        return any(who.is_replayed for who in self.contestants.values())
