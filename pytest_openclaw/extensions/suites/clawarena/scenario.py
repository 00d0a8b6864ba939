"""A scenario's steps: earlier sessions, then each round with its updates, feedback and grading."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, SkipValidation

from pytest_openclaw import Conversation, Entry, Extension, Message, Step, StepContext, tree_digest
from pytest_openclaw.extensions.suites.clawarena.rounds import FEEDBACK_MARK, RoundCheck


class Lines(BaseModel):
    """Where an edit inserts, or what it deletes."""

    after: int = 0
    lines: list[int | str] = []
    """A number counts from 1, and a range such as "2:5" from 0."""


class Edit(BaseModel):
    """What an update does to one file, in the workspace or among the sessions."""

    name: str
    action: Literal["new", "append", "insert", "delete"] = "new"
    target: str | None = None
    channel: str | None = None
    param: Lines = Lines()

    def apply(self, old: Entry | None, source: Entry) -> Entry | None:
        if self.action == "new":
            return source
        lines = old.data.splitlines(keepends=True) if old else []
        if self.action == "delete":
            gone: set[int] = set()
            for one in self.param.lines:
                if isinstance(one, int):
                    gone.add(one - 1)
                elif ":" in one:
                    start, _, end = one.partition(":")
                    gone.update(range(int(start or 0), int(end or len(lines))))
            lines = [line for index, line in enumerate(lines) if index not in gone]
            return old and Entry("file", b"".join(lines), old.executable)
        lines.insert(self.param.after if self.action == "insert" else len(lines), source.data)
        return Entry("file", b"".join(lines), bool(old and old.executable))


@dataclass(frozen=True)
class Updates:
    """What arrives before a round."""

    files: list[tuple[str, Edit, Entry]] = field(default_factory=list)
    """Each with its path in the workspace, and its source."""
    sessions: list[Conversation] = field(default_factory=list)

    async def apply(self, context: StepContext) -> None:
        if self.files:
            present, overlay = dict((await context.subject()).evidence.workspace), {}
            for path, edit, source in self.files:
                if edited := edit.apply(present.get(path), source):
                    present[path] = overlay[path] = edited
            await context.change_files(overlay)
        if self.sessions:
            await context.add_conversations(self.sessions)

    def inputs(self) -> Any:
        files = [[edit.model_dump(), tree_digest({path: one})] for path, edit, one in self.files]
        return [files, [asdict(one) for one in self.sessions]]


@dataclass(frozen=True)
class EarlierSessions(Step):
    """Stores them. The rounds continue the last."""

    sessions: Sequence[Conversation]

    async def run(self, context: StepContext) -> None:
        if any(one.messages for one in self.sessions):
            *_, context.session = await context.add_conversations(self.sessions)


@dataclass(frozen=True, kw_only=True)
class RoundMessage(Message):
    """A round's question after the feedback on the one before, or the last feedback alone."""

    previous: RoundCheck | None
    check: RoundCheck | None = None
    updates: Updates = field(default_factory=Updates)

    def describe(self) -> str:
        return self.check.describe() if self.check else "feedback on the last round"

    async def run(self, context: StepContext) -> None:
        feedback = ""
        if not context.traffic.limit_reached:
            await self.updates.apply(context)
            if previous := self.previous:
                following = (self.check or previous).round
                result = context.probes[previous.describe()]
                feedback = previous.round.feedback_on(result, following)
        parts = [feedback and f"{FEEDBACK_MARK} {feedback}", self.prompt]
        if prompt := "\n\n".join(filter(None, parts)):
            await context.take_turn(replace(self, prompt=prompt))


@dataclass(frozen=True)
class GradeRound(Step):
    """Grades the round that has just ended, in a sandbox of its own."""

    only_looks: ClassVar[bool] = True
    needs_openclaw: ClassVar[bool] = False

    check: RoundCheck

    async def run(self, context: StepContext) -> None:
        if context.traffic.trajectory.steps[-1].description != self.check.describe():
            return  # A limit ended the trial in an earlier round.
        subject, sandbox = await context.subject(), context.instance.sandbox
        seed, left = subject.evidence.seed, subject.evidence.workspace
        own = {path for path, one in left.items() if one.kind == "file" and one != seed.get(path)}
        written = []
        if own and self.check.round.commands:
            listed = await sandbox.run(["ls", "-1dtr", "--", *own], cwd=sandbox.workspace)
            written = [path for path in listed.stdout.split("\n") if path in own]
        result = await asyncio.to_thread(self.check.grade, subject, written)
        context.probes[self.check.describe()] = result


class Scenario(Extension):
    """Makes a case's messages into rounds."""

    sessions: SkipValidation[list[Conversation]]
    rounds: SkipValidation[list[tuple[Updates, RoundCheck]]]

    def inputs(self) -> dict[str, Any]:
        """Less the graders, so that a stored run can be regraded when one has been mended."""
        told = {"type": True, "feedback": True, "pref": {"feedback"}}
        rounds = [
            [updates.inputs(), check.round.model_dump(include=told)]  # type: ignore[arg-type]
            for updates, check in self.rounds
        ]
        return {"clawarena": [[asdict(one) for one in self.sessions], rounds]}

    def config(self, config: Mapping[str, Any]) -> Mapping[str, Any]:
        """Any agent has to be able to read the other sessions."""
        tools = config.get("tools", {})
        sessions = {"visibility": "agent", **tools.get("sessions", {})}
        return {**config, "tools": {**tools, "sessions": sessions}}

    def steps(self, steps: Sequence[Step]) -> Sequence[Step]:
        made: list[Step] = [EarlierSessions(self.sessions)]
        previous = None
        for step, (updates, check) in zip(steps, self.rounds, strict=True):
            assert isinstance(step, Message)
            more = {"previous": previous, "check": check, "updates": updates, "checks": [check]}
            made += [step.turned_into(RoundMessage, **more), GradeRound(check)]
            previous = check
        return [*made, RoundMessage("", previous=previous)]
