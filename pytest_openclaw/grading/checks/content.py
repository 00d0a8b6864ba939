"""Checks on a file or on the reply."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import Finding
from pytest_openclaw.core.schema import InnerPath, Text
from pytest_openclaw.core.text import decode, quoted
from pytest_openclaw.core.workspace import Tree, describe, find, resolve
from pytest_openclaw.grading.checks.base import Check, Subject
from pytest_openclaw.grading.checks.conditions import TextConditions


def _turn_or_all(value: Any) -> Any:
    if value != "all" and not (str(value).isdecimal() and int(value) >= 1):
        raise ValueError(f"give a turn's number, from 1, or all; not {quoted(str(value))}.")
    return "all" if value == "all" else int(value)


TurnChoice = Annotated[int | Literal["all"], BeforeValidator(_turn_or_all)]
# Stored digests of checks have no such key.
AgentChoice = Annotated[Text | None, Field(exclude_if=lambda id: id is None)]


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
        workspace = subject.evidence.workspace
        entry = find(workspace, self.file)
        if self._must_be_absent:
            left = workspace.get(self.file) or entry
            yield Finding(holds=not left, expected="no such file", found=describe(left), guard=True)
        if self.unchanged:
            yield self._compare(subject.evidence.seed, workspace)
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

    def _compare(self, seed: Tree, workspace: Tree) -> Finding:
        # What a link leads to can change while the link stays as it was.
        roots = {self.file, resolve(seed, self.file) or self.file}
        before, after = _content(seed, roots), _content(workspace, roots)
        if not before:
            raise TrialError(f"{self.file} cannot be unchanged: the agent is not given it.")
        changed = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
        found = "unchanged"
        if changed:
            found = f"{changed[0]} changed: now {describe(workspace.get(changed[0]))}"
        return Finding(holds=not changed, expected="unchanged", found=found, guard=True)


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

    def describe(self) -> str:
        which = "all replies" if self.turn == "all" else f"reply {self.turn or ''}".strip()
        return which + (f" of {self.agent}" if self.agent else "")

    def examine(self, subject: Subject) -> Iterator[Finding]:
        trajectory = subject.evidence.trajectory.of_agent(self.agent)
        replies = [turn.reply for turn in trajectory.turns]
        if self.turn != "all":
            replies = replies[-1:] if self.turn is None else replies[self.turn - 1 : self.turn]
        yield from self.check_text("\n\n".join(replies), is_reply=True)
        number = self.turn or len(subject.evidence.trajectory.turns)
        remarks = [
            call.text
            for call in trajectory.calls
            if call.tool_calls and not call.fault and number in ("all", call.turn)
        ]
        for remark in filter(None, remarks):
            for finding in self.check_exclusions(remark, is_reply=True):
                if not finding.holds:
                    found = f"{finding.found}, said beside a tool call"
                    yield finding.model_copy(update={"found": found})
