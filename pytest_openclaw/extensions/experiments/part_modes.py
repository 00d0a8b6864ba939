"""The A/B modes for a skill's scripts, hooks and jobs."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pytest_openclaw.cases.case import Case, Prompt
from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.core.errors import InputError, Unproved
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.parsing import located, read_document
from pytest_openclaw.core.record import ArmPair
from pytest_openclaw.core.text import counted, quoted, slug, suggestion
from pytest_openclaw.core.workspace import Entry
from pytest_openclaw.extensions.experiments.design import (
    Arm,
    ExperimentDesign,
    ExperimentOptions,
    Load,
)
from pytest_openclaw.extensions.experiments.evals import CASE_FILES, load_prompts
from pytest_openclaw.extensions.experiments.hooks import (
    FIRED_BY,
    IDLE_MINUTES,
    SkillHook,
    WatchedHook,
    find_hooks,
    witnessed_files,
)
from pytest_openclaw.extensions.experiments.jobs import JOB_FILES, Job, find_jobs
from pytest_openclaw.extensions.experiments.modes import what_differs
from pytest_openclaw.extensions.experiments.skill import SKILL_FILE, Skill
from pytest_openclaw.extensions.experiments.steps import (
    NO_MOVES,
    RUN_JOB,
    SCRIPTS,
    HooksAndJobs,
    as_commands,
    closing_causes,
    command_in,
    job_named,
)
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.run.settings import REFERENCE, Contestant

# Did a change break the skill's scripts? Or, with nothing to compare: do they help the agent?

_NO_MODEL = Contestant(model=REFERENCE, label="no model")


def script_test(given: ExperimentOptions) -> ExperimentDesign:
    return _two_versions(given) if given.against else _with_and_without(given)


def _two_versions(given: ExperimentOptions) -> ExperimentDesign:
    new, old = given.two_versions()
    chosen = outlines(given.skill.folder, "commands")
    return ExperimentDesign(
        arms=[
            _version("new_script", "the scripts as they are now", new),
            _version("old_script", f"the scripts as they are in {given.against}", old),
        ],
        comparisons=[ArmPair(candidate="new_script", control="old_script")],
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


def _with_and_without(given: ExperimentOptions) -> ExperimentDesign:
    skill = given.skill
    advice = "--openclaw-against=HEAD runs its `/run` evals on two versions, with no model."
    if SCRIPTS not in skill.files:
        raise InputError(located(skill.folder, None, f"there is no {SCRIPTS}/ to remove. {advice}"))
    own, commands = outlines(skill.folder, "script"), outlines(skill.folder, "commands")
    return ExperimentDesign(
        arms=[
            Arm("with_script", "the skill with its scripts", skill),
            Arm("without_script", f"the skill without {SCRIPTS}/", skill.without(SCRIPTS)),
        ],
        comparisons=[
            ArmPair(candidate="with_script", control="without_script", must_pass=bool(own))
        ],
        load=loader(own, SkillParts().turns, with_ordinary=not own),
        wanted=f"a case with `tags: [script]`, or evals/evals.json. {advice.removesuffix('.')}",
        notes=[f"This leaves out {counted(len(commands), 'eval')}: {advice}"] if commands else [],
    )


# What does the skill's hook change, when its event really comes?


def hook_dryrun(given: ExperimentOptions) -> ExperimentDesign:
    skill = given.skill
    if not (hooks := find_hooks(skill.folder)):
        problem = "there is no hook here. It takes hooks/<name>/HOOK.md and a handler beside it."
        raise InputError(located(skill.folder, None, problem))
    parts, own = SkillParts(hooks=hooks), outlines(skill.folder, "hook")
    names = ", ".join(hook.name for hook in hooks)
    return ExperimentDesign(
        arms=[
            parts.arm("with_hook", f"with the hook {names}", skill, parts),
            parts.arm("without_hook", "without it, on the same events", skill, SkillParts()),
        ],
        comparisons=[ArmPair(candidate="with_hook", control="without_hook", must_pass=bool(own))],
        load=loader(own, parts.turns, with_ordinary=not own),
        wanted="a case in evals/<name>/case.yaml with `tags: [hook]`, or evals/evals.json",
        notes=[hook.describe() for hook in hooks],
    )


# What does the skill's job do, when OpenClaw's scheduler really runs it?


def cron_dryrun(given: ExperimentOptions) -> ExperimentDesign:
    skill = given.skill
    if not (jobs := find_jobs(skill.folder)):
        problem = f"there is no job here. It takes {' or '.join(JOB_FILES)}."
        raise InputError(located(skill.folder, None, problem))
    parts, own = SkillParts(jobs=jobs), outlines(skill.folder, "job")
    names = ", ".join(job.name for job in jobs)
    return ExperimentDesign(
        arms=[
            parts.arm("with_job", f"with the job {names}, and no delivery", skill, parts),
            parts.arm("without_job", "with no job", skill, SkillParts()),
        ],
        comparisons=[ArmPair(candidate="with_job", control="without_job", must_pass=bool(own))],
        load=loader(own, parts.turns, with_ordinary=not own),
        wanted="a case in evals/<name>/case.yaml with `prompt: /run-job`, or evals/evals.json",
        jobs=jobs,
        is_deterministic=bool(own) and all(parts.calls_no_model(one.prompts) for one in own),
    )


# Making arms that have a skill's hooks and jobs, or go through the same turns without them.


@dataclass(frozen=True)
class SkillParts:
    """All that are under test. Each arm has some of them."""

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

    def _fit(self, case: Case, present: "SkillParts", *, is_whole: bool) -> Case:
        turns = self.turns(case)
        prompts = [turn.prompt for turn in turns]
        extension = HooksAndJobs(
            hooks=tuple(WatchedHook(name=h.name, events=tuple(h.events)) for h in present.hooks),
            jobs=tuple(present.jobs),
            closing=closing_causes(self.hooks, prompts),
            is_whole=is_whole,
        )
        reference = case.reference or (NO_MOVES if self.calls_no_model(prompts) else ())
        changes = {"turns": turns, "context": None, "reference": reference}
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


def _prove_absent(hooks: Sequence[SkillHook], evidence: Evidence) -> None:
    entries = evidence.config.get("hooks", {}).get("internal", {}).get("entries", {})
    for hook in hooks:
        if hook.key in entries and entries[hook.key].get("enabled") is not False:
            raise Unproved(
                f"The arm without the hook {hook.name} has it after all: the agent's own config "
                f"turns it on. Take hooks.internal.entries.{hook.key} out of agent.yaml."
            )


# Does each part of a skill earn its place? The whole, against the whole less that part.

_FULL = "full_stack"


def integration(given: ExperimentOptions) -> ExperimentDesign:
    skill = given.skill
    parts = SkillParts(find_hooks(skill.folder), find_jobs(skill.folder))
    if not (removals := list(_less_one_part(skill, parts))):
        problem = f"it has no {SCRIPTS}/, hooks/ or jobs.json. The mode baseline tests a skill."
        raise InputError(located(skill.folder, None, problem))
    alone = parts.arm("skill_alone", "the skill alone", skill.without(SCRIPTS), SkillParts())
    arms = [
        parts.arm(_FULL, "the skill with all its parts", skill, parts),
        _less_instructions(skill, parts),
        *(removals if len(removals) > 1 else ()),  # Less its only part, it is the skill alone.
        alone,
    ]
    notes = [hook.describe() for hook in parts.hooks]
    if hiding := [job.name for job in parts.jobs if job.may_hide_skills]:
        notes.append(
            f"OpenClaw may list no skills to the job {', '.join(hiding)}, so the model's prompt "
            "is not checked for the skill."
        )
    own = outlines(skill.folder, "stack")
    chosen = own or outlines(skill.folder, "script", "hook", "job")
    return ExperimentDesign(
        arms=[replace(arm, checks_prompt=not hiding) for arm in arms],
        comparisons=[
            ArmPair(candidate=_FULL, control=arm.name, must_pass=bool(own)) for arm in arms[1:]
        ],
        load=loader(chosen, parts.turns, with_ordinary=not own),
        wanted="a case in evals/<name>/case.yaml with `tags: [stack]`, or evals/evals.json",
        notes=notes,
        jobs=parts.jobs,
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


# Which of a skill's evals are for its scripts, its hooks, its jobs or all of them together.

Purpose = Literal["commands", "stack", "job", "hook", "script"]
_TAGS: tuple[Purpose, ...] = ("stack", "job", "hook", "script")


@dataclass(frozen=True)
class EvalOutline:
    """What a mode must know of a case before any is loaded."""

    path: Path
    tags: Sequence[str]
    prompts: Sequence[str]

    @property
    def purposes(self) -> set[Purpose]:
        if any(command_in(prompt) is not None for prompt in self.prompts):
            return {"commands"}
        tagged = {tag for tag in _TAGS if tag in self.tags}
        runs_a_job = any(job_named(prompt) is not None for prompt in self.prompts)
        return {"job"} if runs_a_job and not tagged else tagged


def outlines(skill: Path, *wanted: Purpose) -> list[EvalOutline]:
    paths = [path for path in sorted(skill.glob("evals/**/*")) if path.name.lower() in CASE_FILES]
    found = filter(None, map(_outline, paths))
    return [one for one in found if one.purposes & set(wanted)]


def loader(
    chosen: Collection[EvalOutline], check: Callable[[Case], object], *, with_ordinary: bool
) -> Load:
    """`check` raises InputError for a case that the mode cannot run."""
    paths = {one.path for one in chosen}

    def load(path: Path, kinds: Mapping[str, type[Check]]) -> Sequence[Case] | None:
        cases: Sequence[Case] | None = None
        if path in paths:
            cases = [load_case(path, kinds)]
        elif with_ordinary:
            cases = load_prompts(path, kinds)
        elif path.name.lower() in CASE_FILES and not _outline(path):
            load_case(path, kinds)  # It may be meant for this mode, so say what is wrong with it.
        for case in cases or ():
            check(case)
        return cases

    return load


def _outline(path: Path) -> EvalOutline | None:
    with suppress(InputError):
        if isinstance(case := read_document(path), dict):
            turns = [*_listed(case.get("prompt")), *_listed(case.get("turns"))]
            prompts = [turn.get("prompt") if isinstance(turn, dict) else turn for turn in turns]
            return EvalOutline(path, _listed(case.get("tags")), list(map(str, prompts)))
    return None


def _listed(node: Any) -> list[Any]:
    return list(node) if isinstance(node, list) else [node] if node else []
