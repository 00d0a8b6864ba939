"""The parts of an A/B experiment: its arms, and what is compared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.case import Case
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.record import ArmPair
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.extensions.experiments.jobs import Job
from pytest_openclaw.extensions.experiments.skill import Skill, read_version
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.run.settings import Contestant

# One side of a comparison.


@dataclass(frozen=True, eq=False)
class Arm:
    name: str
    """Safe as a folder's name."""
    about: str
    """A few words, such as "without the skill"."""
    skill: Skill | None
    """The version that is installed. The model's prompt must list it, or with None must not."""
    files: Tree = field(default_factory=dict)
    """Put over the workspace. The judge does not see them."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """Merged over the agent's."""
    contestant: Contestant | None = None
    """In place of the run's one model."""
    change: Callable[[Case, int], Case] | None = None
    """The case as this arm runs it in the trial of that number. Its id and judge must stay."""
    prove: Callable[[Evidence], None] | None = None
    """Raises Unproved unless the trial got what else the arm stands for."""
    checks_prompt: bool = True
    """False where OpenClaw lists no skills to the model."""
    hides_wording: bool = False
    """Whether the judge is shown the prompts as they were before `change`."""


# What a mode is given, and what it makes of that.

Load = Callable[[Path, Mapping[str, type[Check]]], Sequence[Case] | None]
"""Is offered each file under evals/ and beside SKILL.md, with the kinds of check."""


@dataclass(frozen=True)
class ExperimentOptions:
    mode: str
    skill: Skill
    contestants: tuple[Contestant, ...]
    against: str | None = None
    base: Path = Path()
    """Where a relative `against` starts."""
    seed: str | None = None

    def two_versions(self) -> tuple[Skill, Skill]:
        """The skill as it is, and as it is in the folder or git ref of --openclaw-against."""
        if not self.against:
            raise InputError(
                f"The mode {self.mode} needs a version to compare with: --openclaw-against takes "
                "a git ref, such as origin/main, or a folder."
            )
        old = read_version(self.skill, self.against, self.base)
        return self.skill.without_place(old.folder), old


@dataclass(frozen=True)
class ExperimentDesign:
    arms: Sequence[Arm]
    """The first is run first, so it should be the one with most to prove."""
    comparisons: Sequence[ArmPair]
    load: Load
    wanted: str = "evals/evals.json, or a case in evals/<name>/case.yaml"
    """What to write when `load` finds nothing."""
    notes: Sequence[str] = ()
    """Said before the run, and kept for its report."""
    jobs: Sequence[Job] = ()
    """Those under test. When each is next due is said before the run."""
    is_deterministic: bool = False
    """No model takes part, so one trial tells all."""
    uses_against: bool = False
    """If not, --openclaw-against is refused."""
