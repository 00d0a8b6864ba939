"""What a trial left. A grade comes from this and nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_openclaw.core.chats import ChatHistory
from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.http import RequestLog
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.service_history import ServiceHistory
from pytest_openclaw.core.text import map_strings, one_line
from pytest_openclaw.core.trajectory import CRASHES, Trajectory
from pytest_openclaw.core.workspace import (
    ABSENT,
    Gaps,
    Tree,
    laid_over,
    overlay_between,
    parents,
    resolve,
    scrubbed,
)


class EvidenceLost(TrialError):
    """A grade would depend on a part of the workspace that could not be kept."""

    def __init__(self, what: str) -> None:
        super().__init__(f"The grade depends on what could not be kept: {what}.")


@dataclass(frozen=True)
class StepEnd:
    """What turns the evidence of the next step's end back into that of this one's.

    The logs are not here, since they are only cut short.
    """

    workspace: Tree
    seed: Tree
    """Both are overlays."""
    probes: dict[str, Any]
    """Those that differed. None for one that was not there yet."""
    gaps: Gaps


@dataclass(frozen=True)
class Evidence:
    """All that one attempt left: its conversation, its files and the state of its services."""

    trajectory: Trajectory
    seed: Tree
    """The workspace as the agent got it, with what the case's own steps changed."""
    workspace: Tree
    """The workspace as the agent left it."""
    config: dict[str, Any] = field(default_factory=dict)
    log: str = ""
    probes: dict[str, Any] = field(default_factory=dict)
    """What the case's extensions found in the sandbox before it ended."""
    services: ServiceHistory | None = None
    gaps: Gaps = field(default_factory=Gaps)
    requests: RequestLog | None = None
    """To the outside. None in the earliest records, whose sandboxes had no proxy."""
    chats: ChatHistory | None = None
    step_ends: tuple[StepEnd, ...] = ()
    """From the first step on. A step that nothing followed has none: its end is the attempt's."""

    @property
    def crashed(self) -> bool:
        """Whether the agent's own command ended OpenClaw."""
        return any(turn.stopped in CRASHES for turn in self.trajectory.turns)

    def after(self, earlier: "Evidence") -> "Evidence":
        """With a way back to `earlier`, which is of the end of the latest step."""
        names = {*self.probes, *earlier.probes}
        end = StepEnd(
            overlay_between(self.workspace, earlier.workspace),
            overlay_between(self.seed, earlier.seed),
            {
                n: earlier.probes.get(n)
                for n in names
                if earlier.probes.get(n) != self.probes.get(n)
            },
            earlier.gaps,
        )
        return replace(self, step_ends=(*earlier.step_ends, end))

    def at_step(self, step: int) -> "Evidence":
        """As it was when that step ended."""
        workspace, seed, probes, gaps = self.workspace, self.seed, self.probes, self.gaps
        for end in reversed(self.step_ends[step - 1 :]):
            workspace, seed = laid_over(workspace, end.workspace), laid_over(seed, end.seed)
            probes = {name: one for name, one in (probes | end.probes).items() if one is not None}
            gaps = end.gaps
        trajectory = self.trajectory.until(step)
        turn, services, requests = len(trajectory.turns), self.services, self.requests
        if services:
            log = [one for one in services.log if one.turn <= turn]
            changes = [one for one in services.changes if one.step <= step]
            unlogged = services.unlogged if log == services.log else 0
            cut = {"log": log, "changes": changes, "unlogged": unlogged}
            services = services.model_copy(update=cut)
        if requests:
            entries = [one for one in requests.entries if one.turn <= turn]
            unlogged = requests.unlogged if entries == requests.entries else 0
            requests = requests.model_copy(update={"entries": entries, "unlogged": unlogged})
        return replace(
            self,
            trajectory=trajectory,
            seed=seed,
            workspace=workspace,
            probes=probes,
            services=services,
            gaps=gaps,
            requests=requests,
            chats=self.chats and self.chats.at_step(step),
            step_ends=self.step_ends[: step - 1],
        )

    def overwritten(self) -> Iterator[tuple[int, Tree, Tree]]:
        """Each step that replaced or removed the agent's work, with overlays of those paths.

        One has them as the agent was given them, and the other as it left them.
        """
        for step in (step for step in self.trajectory.steps[1:] if step.paths):
            then = self.at_step(step.number - 1)
            left = overlay_between(then.seed, then.workspace)
            if left := {path: left[path] for path in step.paths if path in left}:
                yield step.number, {path: then.seed.get(path, ABSENT) for path in left}, left

    def untouched(self) -> "Evidence":
        """As if the agent had changed nothing. What an extension collected cannot be undone."""
        return replace(
            self,
            workspace=self.seed,
            services=self.services and self.services.model_copy(update={"log": [], "unlogged": 0}),
            gaps=Gaps(),
            requests=self.requests and RequestLog(),
            chats=self.chats and self.chats.without_turns({c.turn for c in self.trajectory.calls}),
            step_ends=tuple(
                replace(end, workspace=end.seed, gaps=Gaps()) for end in self.step_ends
            ),
        )

    def lost(self, path: str = "") -> str | None:
        """In words, something at or below `path` that could not be kept."""
        if self.gaps.is_total:
            return "the workspace, whose sandbox ended"
        if (target := resolve(self.workspace, path)) is None:
            return None

        def is_below(name: str) -> bool:
            return not target or name == target or name.startswith(f"{target}/")

        for name, entry in self.workspace.items():
            if entry.is_lost and is_below(name):
                return f"{one_line(name)}, {entry.note}"
        nearest = max((name for name in parents(target) if name in self.workspace), default="")
        is_known = target in self.workspace or target in self.gaps.looked_for
        for folder in self.gaps.folders:
            if is_below(folder) or (folder == nearest and not is_known):
                return f"some of the entries in {one_line(folder) or 'the workspace'}"
        return None

    def without(self, secrets: Secrets) -> "Evidence":
        return Evidence(
            secrets.scrub_model(self.trajectory),
            scrubbed(self.seed, secrets),
            scrubbed(self.workspace, secrets),
            map_strings(self.config, secrets.scrub),
            secrets.scrub(self.log),
            map_strings(self.probes, secrets.scrub),
            self.services and secrets.scrub_model(self.services),
            secrets.scrub_model(self.gaps),
            requests=self.requests and secrets.scrub_model(self.requests),
            step_ends=tuple(
                StepEnd(
                    scrubbed(end.workspace, secrets),
                    scrubbed(end.seed, secrets),
                    map_strings(end.probes, secrets.scrub),
                    secrets.scrub_model(end.gaps),
                )
                for end in self.step_ends
            ),
            chats=self.chats and self.chats.without(secrets),
        )
