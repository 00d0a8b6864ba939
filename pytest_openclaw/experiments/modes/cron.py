"""What does the skill's job do, when OpenClaw's scheduler really runs it?"""

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.design import Design, Given
from pytest_openclaw.experiments.parts.choosing import loader, outlines
from pytest_openclaw.experiments.parts.fitting import Parts
from pytest_openclaw.experiments.parts.job import JOB_FILES, find_jobs
from pytest_openclaw.inputs.document import located
from pytest_openclaw.results.experiment import Comparison


def design(given: Given) -> Design:
    skill = given.skill
    if not (jobs := find_jobs(skill.folder)):
        problem = f"there is no job here. It takes {' or '.join(JOB_FILES)}."
        raise InputError(located(skill.folder, None, problem))
    parts, own = Parts(jobs=jobs), outlines(skill.folder, "job")
    names = ", ".join(job.name for job in jobs)
    return Design(
        arms=[
            parts.arm("with_job", f"with the job {names}, and no delivery", skill, parts),
            parts.arm("without_job", "with no job", skill, Parts()),
        ],
        comparisons=[Comparison(candidate="with_job", control="without_job", must_pass=bool(own))],
        load=loader(own, parts.turns, with_ordinary=not own),
        wanted="a case in evals/<name>/case.yaml with `prompt: /run-job`, or evals/evals.json",
        is_deterministic=bool(own) and all(parts.calls_no_model(one.prompts) for one in own),
    )
