"""Did a change break the skill?"""

from pytest_openclaw.experiments.arm import Arm
from pytest_openclaw.experiments.design import Design, Given
from pytest_openclaw.experiments.evals import load_prompts
from pytest_openclaw.experiments.parts.job import JOB_FILES
from pytest_openclaw.experiments.skill import Skill
from pytest_openclaw.results.experiment import Comparison
from pytest_openclaw.text import one_line
from pytest_openclaw.workspace.tree import changed_paths


def design(given: Given) -> Design:
    new, old = given.two_versions()
    notes = [what_differs(new, old)]
    if any(path.startswith(("hooks/", *JOB_FILES)) for path in changed_paths(new.files, old.files)):
        notes.append("This mode runs no hook or job. hook-dryrun and cron-dryrun test those.")
    return Design(
        arms=[
            Arm("new_skill", "the skill as it is now", new),
            Arm("old_skill", f"the skill as it is in {given.against}", old),
        ],
        comparisons=[Comparison(candidate="new_skill", control="old_skill")],
        load=load_prompts,
        notes=notes,
        uses_against=True,
    )


def what_differs(one: Skill, other: Skill) -> str:
    both = {**one.files, **other.files}
    paths = [path for path in changed_paths(one.files, other.files) if both[path].kind != "folder"]
    if not paths:
        return "The two versions are the same, so any difference in their scores is noise."
    return f"The two versions differ in {one_line(', '.join(paths))}."
