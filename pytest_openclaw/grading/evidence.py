"""What a trial left. A grade comes from this and nothing else."""

from dataclasses import dataclass, field
from typing import Any

from pytest_openclaw.relay.trajectory import Trajectory
from pytest_openclaw.secrets import Secrets
from pytest_openclaw.services.history import History
from pytest_openclaw.text import map_strings
from pytest_openclaw.workspace.tree import Tree, scrubbed


@dataclass(frozen=True)
class Evidence:
    trajectory: Trajectory
    seed: Tree
    """The workspace as the agent got it."""
    workspace: Tree
    """The workspace as the agent left it."""
    config: dict[str, Any] = field(default_factory=dict)
    log: str = ""
    probes: dict[str, Any] = field(default_factory=dict)
    """What the case's rigging found in the sandbox before it ended."""
    services: History | None = None

    def without(self, secrets: Secrets) -> "Evidence":
        return Evidence(
            secrets.scrub_model(self.trajectory),
            scrubbed(self.seed, secrets),
            scrubbed(self.workspace, secrets),
            map_strings(self.config, secrets.scrub),
            secrets.scrub(self.log),
            map_strings(self.probes, secrets.scrub),
            self.services and secrets.scrub_model(self.services),
        )
