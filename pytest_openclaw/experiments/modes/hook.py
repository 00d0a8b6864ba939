"""What does the skill's hook change, when its event really comes?"""

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.design import Design, Given
from pytest_openclaw.experiments.parts.choosing import loader, outlines
from pytest_openclaw.experiments.parts.fitting import Parts
from pytest_openclaw.experiments.parts.hook import find_hooks
from pytest_openclaw.inputs.document import located
from pytest_openclaw.results.experiment import Comparison


def design(given: Given) -> Design:
    skill = given.skill
    if not (hooks := find_hooks(skill.folder)):
        problem = "there is no hook here. It takes hooks/<name>/HOOK.md and a handler beside it."
        raise InputError(located(skill.folder, None, problem))
    parts, own = Parts(hooks=hooks), outlines(skill.folder, "hook")
    names = ", ".join(hook.name for hook in hooks)
    return Design(
        arms=[
            parts.arm("with_hook", f"with the hook {names}", skill, parts),
            parts.arm("without_hook", "without it, on the same events", skill, Parts()),
        ],
        comparisons=[
            Comparison(candidate="with_hook", control="without_hook", must_pass=bool(own))
        ],
        load=loader(own, parts.turns, with_ordinary=not own),
        wanted="a case in evals/<name>/case.yaml with `tags: [hook]`, or evals/evals.json",
        notes=[hook.describe() for hook in hooks],
    )
