"""The A/B modes for a skill's scripts, hooks and jobs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.steps import RUN_JOB, CaseStep, Prompt
from pytest_openclaw.cases.waiting import Wait
from pytest_openclaw.core.errors import InputError, Unproved
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.text import counted, quoted, slug, suggestion
from pytest_openclaw.core.workspace import Entry
from pytest_openclaw.extensions.experiments.evals import EvalOutline, loader, outlines
from pytest_openclaw.extensions.experiments.hooks import (
    FIRED_BY,
    IDLE_MINUTES,
    SkillHook,
    WatchedHook,
    find_hooks,
    wrapped_files,
)
from pytest_openclaw.extensions.experiments.layout import SKILL_FILE
from pytest_openclaw.extensions.experiments.modes import (
    Arm,
    ExperimentDesign,
    ExperimentOptions,
    what_differs,
)
from pytest_openclaw.extensions.experiments.skill import Skill
from pytest_openclaw.extensions.experiments.steps import (
    NO_MOVES,
    SCRIPTS,
    HooksAndJobs,
    as_commands,
    closing_causes,
    job_named,
)
from pytest_openclaw.openclaw.jobs import JOB_FILES, Job, find_jobs
from pytest_openclaw.run.settings import REFERENCE, Contestant

_NO_MODEL = Contestant(model=REFERENCE, label="no model")

_WANTED = "a case in evals/<name>/case.yaml with `{}`, or evals/evals.json"


@dataclass(frozen=True)
class SkillParts:
    """A skill's hooks and jobs: all that are under test, or those that one arm has."""

    hooks: Sequence[SkillHook] = ()
    jobs: Sequence[Job] = ()

    def arm(
        self,
        name: str,
        about: str,
        skill: Skill | None,
        present: "SkillParts",
        *,
        is_whole: bool = True,
    ) -> Arm:
        """Where the stack is not whole, a part may fail for want of another."""
        files: dict[str, Entry] = {}
        for hook in present.hooks:
            files |= wrapped_files(hook, f"hooks/{slug(hook.name)}")
        absent = [hook for hook in self.hooks if hook not in present.hooks]
        return Arm(
            name,
            about,
            skill,
            files=files,
            config=self._config(present),
            change=lambda case, _: self._prepare(case, present, is_whole=is_whole),
            prove=lambda evidence: _prove_absent(absent, evidence),
            checks_prompt=False,
        )

    def design(
        self,
        arms: Sequence[Arm],
        own: Sequence[EvalOutline],
        wanted: str,
        notes: Sequence[str] = (),
        others: Sequence[EvalOutline] = (),
    ) -> ExperimentDesign:
        """The first arm against the rest. It must pass the evals written for the mode, `own`.

        Without any such, the ordinary evals and `others` are run.
        """
        return ExperimentDesign(
            arms=arms,
            comparisons=[arms[0].against(arm, must_pass=bool(own)) for arm in arms[1:]],
            load=loader(own or others, self.turns, with_ordinary=not own),
            wanted=wanted,
            notes=[*(hook.describe() for hook in self.hooks), *notes],
            jobs=self.jobs,
        )

    def turns(self, case: Case) -> tuple[CaseStep, ...]:
        """The same in every arm. A case that does not say when the jobs run begins with them."""
        turns: list[CaseStep] = []
        if self.jobs and not (_names_a_job(case) or _waits(case)):
            turns += [Prompt(prompt=f"{RUN_JOB} {job.name}") for job in self.jobs]
        context = case.context
        for turn in case.turns:
            if not isinstance(turn, Prompt):
                pass
            elif (name := job_named(turn.prompt)) is not None:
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

    def _prepare(self, case: Case, present: "SkillParts", *, is_whole: bool) -> Case:
        turns = self.turns(case)
        prompts = [turn.prompt for turn in turns if isinstance(turn, Prompt)]
        extension = HooksAndJobs(
            hooks=tuple(WatchedHook(name=h.name, events=tuple(h.events)) for h in present.hooks),
            jobs=tuple(job.under_test() for job in present.jobs),
            schedules={job.name: job.schedule for job in self.jobs},
            closing=closing_causes(self.hooks, prompts),
            is_whole=is_whole,
        )
        reference = case.reference or (NO_MOVES if self.calls_no_model(prompts) else ())
        changes: dict[str, Any] = {"turns": turns, "context": None, "reference": reference}
        if _waits(case) and not _names_a_job(case):
            changes["jobs"] = (*case.jobs, *(job.under_test() for job in present.jobs))
        return case.with_extension(extension).model_copy(update=changes)

    def _config(self, present: "SkillParts") -> dict[str, Any]:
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


def _names_a_job(case: Case) -> bool:
    return any(job_named(prompt) is not None for prompt in case.prompts)


def _waits(case: Case) -> bool:
    return any(isinstance(turn, Wait) for turn in case.turns)


def _prove_absent(hooks: Sequence[SkillHook], evidence: Evidence) -> None:
    entries = evidence.config.get("hooks", {}).get("internal", {}).get("entries", {})
    for hook in hooks:
        if hook.key in entries and entries[hook.key].get("enabled") is not False:
            raise Unproved(
                f"The arm without the hook {hook.name} has it after all: the agent's own config "
                f"turns it on. Take hooks.internal.entries.{hook.key} out of agent.yaml."
            )


def script_test(options: ExperimentOptions) -> ExperimentDesign:
    """Did a change break the skill's scripts? Or, with nothing to compare: do they help?"""
    if not options.against:
        return _with_and_without_scripts(options.skill)
    new, old = options.two_versions()
    after = _version("new_script", "the scripts as they are now", new)
    before = _version("old_script", f"the scripts as they are in {options.against}", old)
    chosen = outlines(options.skill.folder, "commands")
    return ExperimentDesign(
        arms=[after, before],
        comparisons=[after.against(before)],
        load=loader(chosen, lambda case: as_commands(case, new.home), with_ordinary=False),
        wanted="a case in evals/<name>/case.yaml with `prompt: /run COMMAND`",
        notes=[f"{what_differs(new, old)} No agent is started, and no model is asked."],
        is_deterministic=True,
        uses_against=True,
    )


def _version(name: str, about: str, skill: Skill) -> Arm:
    return Arm(
        name,
        about,
        skill,
        contestant=_NO_MODEL,
        change=lambda case, trial: as_commands(case, skill.home),
        checks_prompt=False,
    )


def _with_and_without_scripts(skill: Skill) -> ExperimentDesign:
    advice = "--openclaw-against=HEAD runs its `/run` evals on two versions, with no model."
    if SCRIPTS not in skill.files:
        raise InputError(located(skill.folder, None, f"there is no {SCRIPTS}/ to remove. {advice}"))
    arms = [
        Arm("with_script", "the skill with its scripts", skill),
        Arm("without_script", f"the skill without {SCRIPTS}/", skill.without(SCRIPTS)),
    ]
    commands = outlines(skill.folder, "commands")
    return SkillParts().design(
        arms,
        outlines(skill.folder, "script"),
        wanted=f"a case with `tags: [script]`, or evals/evals.json. {advice.removesuffix('.')}",
        notes=[f"This leaves out {counted(len(commands), 'eval')}: {advice}"] if commands else [],
    )


def hook_dryrun(options: ExperimentOptions) -> ExperimentDesign:
    """What does the skill's hook change, when its event really comes?"""
    skill = options.skill
    if not (hooks := find_hooks(skill.folder)):
        problem = "there is no hook here. It takes hooks/<name>/HOOK.md and a handler beside it."
        raise InputError(located(skill.folder, None, problem))
    parts, names = SkillParts(hooks=hooks), ", ".join(hook.name for hook in hooks)
    arms = [
        parts.arm("with_hook", f"with the hook {names}", skill, parts),
        parts.arm("without_hook", "without it, on the same events", skill, SkillParts()),
    ]
    return parts.design(arms, outlines(skill.folder, "hook"), _WANTED.format("tags: [hook]"))


def cron_dryrun(options: ExperimentOptions) -> ExperimentDesign:
    """What does the skill's job do, when OpenClaw's scheduler really runs it?"""
    skill = options.skill
    if not (jobs := find_jobs(skill.folder)):
        problem = f"there is no job here. It takes {' or '.join(JOB_FILES)}."
        raise InputError(located(skill.folder, None, problem))
    parts, names = SkillParts(jobs=jobs), ", ".join(job.name for job in jobs)
    arms = [
        parts.arm("with_job", f"with the job {names}, and no delivery", skill, parts),
        parts.arm("without_job", "with no job", skill, SkillParts()),
    ]
    own = outlines(skill.folder, "job")
    is_deterministic = bool(own) and all(parts.calls_no_model(one.prompts) for one in own)
    design = parts.design(arms, own, _WANTED.format("prompt: /run-job"))
    return replace(design, is_deterministic=is_deterministic)


def integration(options: ExperimentOptions) -> ExperimentDesign:
    """Does each part of a skill earn its place? The whole, against the whole less that part."""
    skill = options.skill
    parts = SkillParts(find_hooks(skill.folder), find_jobs(skill.folder))
    if not (removals := list(_less_one_part(skill, parts))):
        problem = f"it has no {SCRIPTS}/, hooks/ or jobs.json. The mode baseline tests a skill."
        raise InputError(located(skill.folder, None, problem))
    alone = parts.arm("skill_alone", "the skill alone", skill.without(SCRIPTS), SkillParts())
    arms = [
        parts.arm("full_stack", "the skill with all its parts", skill, parts),
        _less_instructions(skill, parts),
        *(removals if len(removals) > 1 else ()),  # Less its only part, it is the skill alone.
        alone,
    ]
    notes = []
    if hiding := [job.name for job in parts.jobs if job.may_hide_skills]:
        notes.append(
            f"OpenClaw may list no skills to the job {', '.join(hiding)}, so the model's prompt "
            "is not checked for the skill."
        )
    return parts.design(
        [replace(arm, checks_prompt=not hiding) for arm in arms],
        outlines(skill.folder, "stack"),
        _WANTED.format("tags: [stack]"),
        notes,
        others=outlines(skill.folder, "script", "hook", "job"),
    )


def _less_instructions(skill: Skill, parts: SkillParts) -> Arm:
    """Its other files stay where they were, since a hook or a job may run them."""
    arm = parts.arm("without_skill", f"all but {SKILL_FILE}", None, parts, is_whole=False)
    installed = skill.installed()
    kept = {path: one for path, one in installed.items() if not path.endswith(f"/{SKILL_FILE}")}
    return replace(arm, files={**kept, **arm.files})


def _less_one_part(skill: Skill, parts: SkillParts) -> Iterator[Arm]:
    if SCRIPTS in skill.files:
        less = skill.without(SCRIPTS)
        yield parts.arm("without_script", f"all but {SCRIPTS}/", less, parts, is_whole=False)
    for hook in parts.hooks:
        rest = replace(parts, hooks=[other for other in parts.hooks if other is not hook])
        name = "without_hook" + (f"_{slug(hook.name)}" if rest.hooks else "")
        yield parts.arm(name, f"all but the hook {hook.name}", skill, rest, is_whole=False)
    for job in parts.jobs:
        rest = replace(parts, jobs=[other for other in parts.jobs if other is not job])
        name = "without_job" + (f"_{slug(job.name)}" if rest.jobs else "")
        yield parts.arm(name, f"all but the job {job.name}", skill, rest, is_whole=False)
