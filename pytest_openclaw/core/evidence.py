"""What a trial left. A grade comes from this and nothing else."""

from dataclasses import dataclass, field
from typing import Any

from pytest_openclaw.core.chats import ChatHistory
from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.http import RequestLog
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.service_history import ServiceHistory
from pytest_openclaw.core.text import map_strings, one_line
from pytest_openclaw.core.trajectory import CRASHES, Trajectory
from pytest_openclaw.core.workspace import Gaps, Tree, parents, resolve, scrubbed


class EvidenceLost(TrialError):
    """A grade would depend on a part of the workspace that could not be kept."""

    def __init__(self, what: str) -> None:
        super().__init__(f"The grade depends on what could not be kept: {what}.")


@dataclass(frozen=True)
class Evidence:
    """All that one attempt left: its conversation, its files and the state of its services."""

    trajectory: Trajectory
    seed: Tree
    """The workspace as the agent got it."""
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

    @property
    def crashed(self) -> bool:
        """Whether the agent's own command ended OpenClaw."""
        return any(turn.stopped in CRASHES for turn in self.trajectory.turns)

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
            chats=self.chats and self.chats.without(secrets),
        )
