"""What a case does in the trial's own sandbox, around the agent's turns."""

from typing import Any

from pytest_openclaw.grading.code_runner import RunScript
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.inputs.schema import Schema


class Rigging(Schema):
    """In its scripts, `openclaw` is the trial's own. A TrialError makes the trial an error."""

    def set_up(self, run: RunScript) -> None:
        """Before the first turn. What it leaves in the workspace counts as the seed."""

    def probe(self, run: RunScript, evidence: Evidence) -> dict[str, Any]:
        """After the agent has stopped and its workspace is saved. Becomes `Evidence.probes`."""
        return {}

    def tear_down(self, run: RunScript) -> None:
        """Last, also after a fault, if the sandbox still answers."""

    def inputs(self) -> Any:
        """All that decides what the agent finds, as JSON: digests of its scripts too."""
        return self.model_dump(mode="json")
