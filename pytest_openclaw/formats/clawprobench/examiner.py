"""A scenario's third-party code: its custom checker, and the snapshot of OpenClaw."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_openclaw.errors import InputError, TransientError, TrialError
from pytest_openclaw.formats.checker import CHECKER_SECONDS, Answer, Checker
from pytest_openclaw.formats.clawprobench.scenario import Scenario
from pytest_openclaw.formats.clawprobench.seed import roots_above
from pytest_openclaw.formats.clawprobench.survey import Survey, survey
from pytest_openclaw.formats.clawprobench.trace import make_trace
from pytest_openclaw.grading.code_runner import RunScript
from pytest_openclaw.inputs.document import located
from pytest_openclaw.relay.trajectory import Trajectory
from pytest_openclaw.text import digest, one_line
from pytest_openclaw.workspace.tree import Tree, tree_digest

_ADAPTER = Path(__file__).with_name("adapter.py")
_HELPERS = "harness/openclaw_native.py"
_LIVE_SECONDS = 1800


@dataclass(frozen=True)
class Examiner:
    """Whatever needs a missing or broken file raises InputError, so it stops only this scenario."""

    path: Path
    scenario: Scenario

    @cached_property
    def surfaces(self) -> list[str]:
        """Each costs an `openclaw` command, so only those that something will read."""
        scenario = self.scenario
        if scenario.source != "openclaw_native":
            return []
        read = self._survey.surfaces if self._survey else _audited(scenario)
        return sorted({name for name in scenario.surfaces if read is None or name in read})

    @property
    def is_live(self) -> bool:
        """Whether it has to see the trial's own OpenClaw."""
        return bool(self.surfaces or (self._survey and self._survey.calls_openclaw))

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._checker, self.surfaces, tree_digest(self._read_files()))

    def call(self, run: RunScript, trajectory: Trajectory) -> dict[str, Any]:
        """The fields of an Answer, so that they can be stored."""
        name = self.scenario.custom_check or _HELPERS
        seconds = _LIVE_SECONDS if self.is_live else CHECKER_SECONDS
        request = {
            "checker": self._checker,
            "trace": make_trace(trajectory),
            "surfaces": self.surfaces,
            "is_live": self.is_live,
        }
        checker = Checker(name, _ADAPTER, self._read_files(), seconds, is_alone=not self.is_live)
        answer = checker.call(run, request, trajectory.workspace)
        _blame_openclaw(name, answer)
        return asdict(answer)

    def _find(self, name: str) -> Path:
        for root in roots_above(self.path):
            if (root / name).is_file():
                return root / name
        problem = f"{name} is missing. It was sought two folders above this file's, and one."
        raise InputError(located(self.path, None, problem))

    @cached_property
    def _wanted(self) -> str:
        name = self.scenario.custom_check
        return f"custom_checks/{name}" if name else _HELPERS

    @cached_property
    def _root(self) -> Path:
        file = self._find(self._wanted)
        holder = file.parents[self._wanted.count("/")]
        with_harness = (root for root in roots_above(self.path) if (root / "harness").is_dir())
        return next((root for root in with_harness if file.is_relative_to(root)), holder)

    @cached_property
    def _checker(self) -> str | None:
        if not self.scenario.custom_check:
            return None
        return self._find(self._wanted).relative_to(self._root).as_posix()

    @cached_property
    def _survey(self) -> Survey | None:
        return survey(self._root, self._checker) if self._checker else None

    def _read_files(self) -> Tree:
        files = self._survey.read_files() if self._survey else {}
        if not self.surfaces:
            return files
        return {**survey(self._find(_HELPERS).parents[1], _HELPERS).code, **files}


def _audited(scenario: Scenario) -> set[str] | None:
    """The surfaces that built-in checks read, or None when they may read any."""
    paths = [one.path.split(".") for one in scenario.checks if one.type == "audit_state_match"]
    if any(path in ([""], ["native_environment"]) or "surfaces" in path for path in paths):
        return None
    return {path[1] for path in paths if path[0] == "native_environment"}


def _blame_openclaw(name: str, answer: Answer) -> None:
    """An installation that gives no ground truth says nothing about the agent."""
    found = answer.returned or {}
    if slow := found.get("too_slow"):
        raise TransientError(f"`{one_line(slow[0])}`, run for the checker {name}, took too long.")
    if refusals := found.get("refusals"):
        raise TrialError(f"OpenClaw could not answer the checker {name}: {one_line(refusals[0])}")
