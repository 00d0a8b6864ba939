"""Making arms that have a skill's hooks and jobs, or go through the same turns without them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pytest_openclaw.cases.model import Case, Prompt
from pytest_openclaw.cases.treatment import Unproved
from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.arm import Arm
from pytest_openclaw.experiments.parts.events import FIRED_BY
from pytest_openclaw.experiments.parts.firing import IDLE_MINUTES, Watched
from pytest_openclaw.experiments.parts.hook import Hook
from pytest_openclaw.experiments.parts.job import Job
from pytest_openclaw.experiments.parts.script import NO_MOVES
from pytest_openclaw.experiments.parts.stack import RUN_JOB, Stack, closing_causes, job_named
from pytest_openclaw.experiments.parts.witness import witnessed_files
from pytest_openclaw.experiments.skill import Skill
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.inputs.document import located
from pytest_openclaw.text import quoted, slug, suggestion
from pytest_openclaw.workspace.tree import Entry


@dataclass(frozen=True)
class Parts:
    """All that are under test. Each arm has some of them."""

    hooks: Sequence[Hook] = ()
    jobs: Sequence[Job] = ()

    def arm(
        self, name: str, about: str, skill: Skill | None, present: "Parts", *, is_whole: bool = True
    ) -> Arm:
        """Where the stack is not whole, a part may fail for want of another."""
        files: dict[str, Entry] = {}
        for hook in present.hooks:
            files |= witnessed_files(hook, f"hooks/{slug(hook.name)}")
        absent = [hook for hook in self.hooks if hook not in present.hooks]
        return Arm(
            name,
            about,
            skill,
            files=files,
            config=self._config(present),
            change=lambda case, _: self._fit(case, present, is_whole=is_whole),
            prove=lambda evidence: _prove_absent(absent, evidence),
            checks_prompt=False,
        )

    def turns(self, case: Case) -> tuple[Prompt, ...]:
        """The same in every arm. A case that does not say when the jobs run begins with them."""
        turns: list[Prompt] = []
        if self.jobs and all(job_named(turn.prompt) is None for turn in case.turns):
            turns += [Prompt(prompt=f"{RUN_JOB} {job.name}") for job in self.jobs]
        context = case.context
        for turn in case.turns:
            if (name := job_named(turn.prompt)) is not None:
                turn = turn.replace(prompt=f"{RUN_JOB} {self._full_name(name, case)}")
            elif context and not turn.prompt.lstrip().startswith("/"):
                # Before a command, it would make the command a message.
                turn, context = turn.replace(prompt=f"{context.strip()}\n\n{turn.prompt}"), None
            turns.append(turn)
        return tuple(turns)

    def calls_no_model(self, prompts: Sequence[str]) -> bool:
        plain = {job.name for job in self.jobs if not job.asks_the_model}
        plain |= {""} if len(plain) == len(self.jobs) else set()
        return all(job_named(prompt) in plain for prompt in prompts)

    def _fit(self, case: Case, present: "Parts", *, is_whole: bool) -> Case:
        turns = self.turns(case)
        prompts = [turn.prompt for turn in turns]
        director = Stack(
            hooks=tuple(Watched(name=h.name, events=tuple(h.events)) for h in present.hooks),
            jobs=tuple(present.jobs),
            closing=closing_causes(self.hooks, prompts),
            is_whole=is_whole,
        )
        reference = case.reference or (NO_MOVES if self.calls_no_model(prompts) else ())
        changes = {"turns": turns, "context": None, "director": director, "reference": reference}
        return case.model_copy(update=changes)

    def _config(self, present: "Parts") -> dict[str, Any]:
        config: dict[str, Any] = {}
        if entries := {hook.key: {"enabled": True} for hook in present.hooks}:
            config["hooks"] = {"internal": {"enabled": True, "entries": entries}}
        if any(FIRED_BY[hook.events[0]] == "idling" for hook in self.hooks):
            config["session"] = {"reset": {"mode": "idle", "idleMinutes": IDLE_MINUTES}}
        return config

    def _full_name(self, name: str, case: Case) -> str:
        names = [job.name for job in self.jobs]
        if name in names or (not name and len(names) == 1):
            return name or names[0]
        if not names:
            problem = f"{RUN_JOB} needs a jobs.json, and the mode cron-dryrun or integration."
        else:
            problem = f"there is no job {quoted(name)}." if name else f"{RUN_JOB} needs a name."
            problem += suggestion(name, names) or f" The jobs are: {', '.join(names)}."
        raise InputError(located(case.path, None, problem))


def _prove_absent(hooks: Sequence[Hook], evidence: Evidence) -> None:
    entries = evidence.config.get("hooks", {}).get("internal", {}).get("entries", {})
    for hook in hooks:
        if hook.key in entries and entries[hook.key].get("enabled") is not False:
            raise Unproved(
                f"The arm without the hook {hook.name} has it after all: the agent's own config "
                f"turns it on. Take hooks.internal.entries.{hook.key} out of agent.yaml."
            )
