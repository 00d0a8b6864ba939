"""One side of a comparison."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_openclaw.cases.model import Case
from pytest_openclaw.experiments.skill import Skill
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.run.contestants import Contestant
from pytest_openclaw.workspace.tree import Tree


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
