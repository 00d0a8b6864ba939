"""Does each part of a skill earn its place? The whole, against the whole less that part."""

from collections.abc import Iterator
from dataclasses import replace

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.arm import Arm
from pytest_openclaw.experiments.design import Design, Given
from pytest_openclaw.experiments.parts.choosing import loader, outlines
from pytest_openclaw.experiments.parts.fitting import Parts
from pytest_openclaw.experiments.parts.hook import find_hooks
from pytest_openclaw.experiments.parts.job import find_jobs
from pytest_openclaw.experiments.parts.script import SCRIPTS
from pytest_openclaw.experiments.skill import SKILL_FILE, Skill
from pytest_openclaw.inputs.document import located
from pytest_openclaw.results.experiment import Comparison
from pytest_openclaw.text import slug

_FULL = "full_stack"


def design(given: Given) -> Design:
    skill = given.skill
    parts = Parts(find_hooks(skill.folder), find_jobs(skill.folder))
    if not (removals := list(_less_one_part(skill, parts))):
        problem = f"it has no {SCRIPTS}/, hooks/ or jobs.json. The mode baseline tests a skill."
        raise InputError(located(skill.folder, None, problem))
    alone = parts.arm("skill_alone", "the skill alone", skill.without(SCRIPTS), Parts())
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
    return Design(
        arms=[replace(arm, checks_prompt=not hiding) for arm in arms],
        comparisons=[
            Comparison(candidate=_FULL, control=arm.name, must_pass=bool(own)) for arm in arms[1:]
        ],
        load=loader(chosen, parts.turns, with_ordinary=not own),
        wanted="a case in evals/<name>/case.yaml with `tags: [stack]`, or evals/evals.json",
        notes=notes,
    )


def _less_instructions(skill: Skill, parts: Parts) -> Arm:
    """Its other files stay where they were, since a hook or a job may run them."""
    arm = parts.arm("without_skill", f"all but {SKILL_FILE}", None, parts, is_whole=False)
    installed = skill.installed()
    kept = {path: one for path, one in installed.items() if not path.endswith(f"/{SKILL_FILE}")}
    return replace(arm, files={**kept, **arm.files})


def _less_one_part(skill: Skill, parts: Parts) -> Iterator[Arm]:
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
