"""What a mode is given, and what it makes of that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_openclaw.cases.model import Case
from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.arm import Arm
from pytest_openclaw.experiments.skill import Skill
from pytest_openclaw.experiments.versions import read_version
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.results.experiment import Comparison
from pytest_openclaw.run.contestants import Contestant

Load = Callable[[Path, Mapping[str, type[Check]]], Sequence[Case] | None]
"""Is offered each file under evals/ and beside SKILL.md, with the kinds of check."""


@dataclass(frozen=True)
class Given:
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
class Design:
    arms: Sequence[Arm]
    """The first is run first, so it should be the one with most to prove."""
    comparisons: Sequence[Comparison]
    load: Load
    wanted: str = "evals/evals.json, or a case in evals/<name>/case.yaml"
    """What to write when `load` finds nothing."""
    notes: Sequence[str] = ()
    """Said before the run, and kept for its report."""
    is_deterministic: bool = False
    """No model takes part, so one trial tells all."""
    uses_against: bool = False
    """If not, --openclaw-against is refused."""
