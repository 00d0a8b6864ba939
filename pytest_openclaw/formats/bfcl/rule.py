"""A row's grade: all or nothing, for the calls in the model's first answer."""

from pytest_openclaw.formats.bfcl.matching import Expected, fault_in_calls
from pytest_openclaw.grading.checks.base import Finding, Subject
from pytest_openclaw.grading.grade import CheckResult
from pytest_openclaw.grading.rule import ScoringRule
from pytest_openclaw.relay.trajectory import Trajectory
from pytest_openclaw.text import one_line


class RowRule(ScoringRule):
    expected: tuple[Expected, ...]
    """Empty when no function is relevant."""
    line: int

    @property
    def earns(self) -> bool:
        return True

    def examine(self, subject: Subject) -> list[CheckResult]:
        fault = self._fault(subject.evidence.trajectory)
        names = one_line(", ".join(one.function.name for one in self.expected))
        wanted = f"the answer's calls: {names}" if names else "no call"
        finding = Finding(holds=not fault, expected=wanted, found=fault or wanted)
        return [CheckResult(name="function calls", line=self.line, findings=[finding])]

    def _fault(self, trajectory: Trajectory) -> str | None:
        """Upstream asks once, where OpenClaw lets a model mend a name or an empty answer."""
        if not (first := next((call for call in trajectory.calls if not call.fault), None)):
            return "the model gave no answer"
        if any(list(call.arguments) == ["unparsed"] for call in first.tool_calls):
            # Upstream counts what it cannot decode as no call at all.
            return "arguments that are not a JSON object" if self.expected else None
        return fault_in_calls([(c.name, c.arguments) for c in first.tool_calls], self.expected)
