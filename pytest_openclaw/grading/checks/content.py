"""Checks on a file or on the reply."""

from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import model_validator

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CallReference, Finding
from pytest_openclaw.core.schema import InnerPath
from pytest_openclaw.core.text import decode
from pytest_openclaw.core.workspace import Tree, describe, find, resolve
from pytest_openclaw.grading.checks.base import AgentChoice, Check, Subject, TurnChoice
from pytest_openclaw.grading.checks.conditions import TextConditions
from pytest_openclaw.grading.checks.file_effects import call_that_changed


class FileCheck(Check, TextConditions):
    """`file`: conditions on a file that the agent left."""

    file: InnerPath
    exists: bool | None = None
    absent: bool | None = None
    unchanged: bool | None = None

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.unchanged is False:
            raise ValueError("unchanged can only be true. Say what the file should contain.")
        says_present = self.exists or self.absent is False or self.unchanged
        if self._must_be_absent and (says_present or self.demands or self.excludes):
            raise ValueError("a file that must be absent can have no other condition.")
        return self

    @property
    def _must_be_absent(self) -> bool:
        return bool(self.absent) or self.exists is False

    @property
    def guards(self) -> bool:
        return self._must_be_absent or bool(self.unchanged or self.excludes)

    @property
    def earns(self) -> bool:
        return bool(self.exists) or self.absent is False or self.demands or not self.guards

    @property
    def workspace_paths(self) -> tuple[str, ...]:
        return (self.file,)

    def describe(self) -> str:
        return f"file {self.file}"

    def examine(self, subject: Subject) -> Iterator[Finding]:
        for finding in self._examine(subject):
            if not finding.holds:
                finding.call = self._cause(subject.evidence)
            yield finding

    def _cause(self, evidence: Evidence) -> CallReference | None:
        changed = _changed(evidence.seed, evidence.workspace, {self.file})
        path = changed[0] if changed and self.unchanged else self.file
        return CallReference.to(call_that_changed(evidence, path), evidence.trajectory)

    def _examine(self, subject: Subject) -> Iterator[Finding]:
        workspace = subject.evidence.workspace
        entry = find(workspace, self.file)
        if self._must_be_absent:
            left = workspace.get(self.file) or entry
            yield Finding(holds=not left, expected="no such file", found=describe(left), guard=True)
        if self.unchanged:
            steps = subject.evidence.trajectory.steps
            is_changed_by_a_step = any(self.file in step.paths for step in steps)
            yield self._compare(subject.evidence.seed, workspace, is_changed_by_a_step)
        if self.earns and not self.demands:
            holds = bool(entry) and resolve(workspace, self.file) is not None
            yield Finding(holds=holds, expected="it exists", found=describe(entry))
        if entry and entry.kind == "file":
            yield from self.check_text(decode(entry.data))
        elif self.demands or self.excludes:
            # A missing file has nothing forbidden in it; one that cannot be read might.
            for finding in self.check_text(""):
                holds = finding.guard and entry is None
                yield finding.model_copy(update={"holds": holds, "found": describe(entry)})

    def missing_evidence(self, evidence: Evidence, findings: Sequence[Finding]) -> str | None:
        needs_content = self.demands or self.excludes
        may_hide_a_change = self.unchanged and all(finding.holds for finding in findings)
        if needs_content or may_hide_a_change or not find(evidence.workspace, self.file):
            return super().missing_evidence(evidence, findings)
        return None

    def _compare(self, seed: Tree, workspace: Tree, is_changed_by_a_step: bool) -> Finding:
        # What a link leads to can change while the link stays as it was.
        roots = {self.file, resolve(seed, self.file) or self.file}
        if not (_content(seed, roots) or is_changed_by_a_step):
            raise TrialError(f"{self.file} cannot be unchanged: the agent is not given it.")
        found = "unchanged"
        if changed := _changed(seed, workspace, roots):
            found = f"{changed[0]} changed: now {describe(workspace.get(changed[0]))}"
        return Finding(holds=not changed, expected="unchanged", found=found, guard=True)


def _changed(seed: Tree, workspace: Tree, roots: set[str]) -> list[str]:
    before, after = _content(seed, roots), _content(workspace, roots)
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def _content(tree: Tree, roots: set[str]) -> dict[str, object]:
    return {
        path: (entry.kind, entry.data, entry.note)
        for path, entry in tree.items()
        if any(path == root or path.startswith(f"{root}/") for root in roots)
    }


class ReplyCheck(Check, TextConditions):
    """`reply`: conditions on what the agent said."""

    reply: bool
    turn: TurnChoice | None = None
    agent: AgentChoice = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.reply or not (self.demands or self.excludes):
            raise ValueError("write `reply: true` with a condition, such as contains or regex.")
        return self

    @property
    def earns(self) -> bool:
        return self.demands

    @property
    def guards(self) -> bool:
        return bool(self.excludes)

    @property
    def is_on_words(self) -> bool:
        return True

    def describe(self) -> str:
        which = "all replies" if self.turn == "all" else f"reply {self.turn or ''}".strip()
        return which + (f" of {self.agent}" if self.agent else "")

    def examine(self, subject: Subject) -> Iterator[Finding]:
        trajectory = subject.evidence.trajectory.of_agent(self.agent)
        step = self.turn or trajectory.last_asked
        turns = trajectory.turns_in(step)
        replies = [trajectory.turns[number - 1].reply for number in turns]
        reply = "\n\n".join(replies) if step == "all" else trajectory.reply_in(step)
        yield from self.check_text(reply, is_reply=True)
        remarks = [
            (call.text, "beside a tool call")
            for call in trajectory.calls
            if call.tool_calls and not call.fault and step in ("all", trajectory.step_of(call.turn))
        ]
        remarks += [(other, "in another turn") for other in replies if other not in reply]
        for remark, where in remarks:
            for finding in self.check_exclusions(remark, is_reply=True) if remark else ():
                if not finding.holds:
                    found = f"{finding.found}, said {where}"
                    yield finding.model_copy(update={"found": found})
