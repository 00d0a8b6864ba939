"""Directing a trial whose turns are shell commands. It has no agent, and calls no model."""

import re
from typing import ClassVar

from pytest_openclaw.cases.director import Director, Stage
from pytest_openclaw.cases.model import Case
from pytest_openclaw.cases.treatment import Unproved
from pytest_openclaw.errors import InputError
from pytest_openclaw.grading.checks.scripts import PROBE, ExitCode, Idempotent, Repeat, ScriptRun
from pytest_openclaw.inputs.document import located
from pytest_openclaw.relay.script import IDLE_REPLY, Move
from pytest_openclaw.runtime.driver import Outcome
from pytest_openclaw.sandbox.sandbox import Completed
from pytest_openclaw.text import one_line, shorten
from pytest_openclaw.workspace.tree import changed_paths

RUN = "/run"
SCRIPTS = "scripts"
NO_MOVES = (Move(reply=IDLE_REPLY),)
"""The reference of a case that calls no model. With none at all, it would be skipped."""

_NOT_FOUND = 127
# The trial's own time limit comes first.
_NEVER_SECONDS = 86_400


class Scripted(Director):
    needs_openclaw: ClassVar[bool] = False

    skill_folder: str
    """In the workspace."""
    repeats: bool = False
    """Whether the last command is run twice, to see if it is idempotent."""
    turns: int = 1

    async def take_turn(self, stage: Stage, message: str) -> Outcome:
        command = command_in(message) or ""
        stage.traffic.clock.start()
        done = await self._run(stage, command)
        if done.code == _NOT_FOUND:
            said = (done.stderr or done.stdout).strip().rpartition("\n")[2]
            raise Unproved(f"A program or script is missing: {one_line(said or command)}")
        if done.cut:
            stage.notes.append(f"Only the first megabyte of output was kept: {one_line(command)}")
        run = ScriptRun(exit_code=done.code, stderr=shorten(done.stderr, 4000))
        if self.repeats and len(stage.traffic.trajectory.turns) == self.turns:
            run.again = await self._repeat(stage, command)
        stage.probes.setdefault(PROBE, []).append(run.model_dump())
        return Outcome(done.stdout, None)

    async def _repeat(self, stage: Stage, command: str) -> Repeat:
        """The first run's files are put back, since the other checks are about that one."""
        sandbox = stage.instance.sandbox
        once, _ = await sandbox.snapshot()
        done = await self._run(stage, command)
        twice, _ = await sandbox.snapshot()
        await sandbox.edit_workspace(twice, once)
        return Repeat(exit_code=done.code, changed=changed_paths(once, twice))

    async def _run(self, stage: Stage, command: str) -> Completed:
        sandbox = stage.instance.sandbox
        env = {**stage.instance.env, "SKILL": f"{sandbox.workspace}/{self.skill_folder}"}
        argv = ["sh", "-c", command]
        return await sandbox.run(argv, cwd=sandbox.workspace, env=env, seconds=_NEVER_SECONDS)


def command_in(message: str) -> str | None:
    found = re.fullmatch(rf"\s*{RUN}(\s.*)?", message, re.DOTALL)
    return (found[1] or "").strip() if found else None


def as_commands(case: Case, skill_folder: str) -> Case:
    """Each command must exit with 0, unless a check says otherwise."""
    last = len(case.turns)
    for number, turn in enumerate(case.turns, start=1):
        if not command_in(turn.prompt):
            problem = f"turn {number} should be `{RUN} COMMAND`: an eval that has one has no agent."
            raise InputError(located(case.path, None, problem))
    stated = {check.turn or last for check in case.checks if isinstance(check, ExitCode)}
    implied = [ExitCode(exit_code=0, turn=n) for n in range(1, last + 1) if n not in stated]
    repeats = any(isinstance(check, Idempotent) for check in case.checks)
    return case.model_copy(
        update={
            "checks": (*case.checks, *implied),
            "context": None,
            "reference": NO_MOVES,
            "director": Scripted(skill_folder=skill_folder, repeats=repeats, turns=last),
        }
    )
