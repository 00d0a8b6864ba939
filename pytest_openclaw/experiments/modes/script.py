"""Did a change break the skill's scripts? Or, with nothing to compare: do they help the agent?"""

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.arm import Arm
from pytest_openclaw.experiments.design import Design, Given
from pytest_openclaw.experiments.modes.regression import what_differs
from pytest_openclaw.experiments.parts.choosing import loader, outlines
from pytest_openclaw.experiments.parts.fitting import Parts
from pytest_openclaw.experiments.parts.script import SCRIPTS, as_commands
from pytest_openclaw.experiments.skill import Skill
from pytest_openclaw.inputs.document import located
from pytest_openclaw.results.experiment import Comparison
from pytest_openclaw.run.contestants import REFERENCE, Contestant
from pytest_openclaw.text import counted

_NO_MODEL = Contestant(model=REFERENCE, label="no model")


def design(given: Given) -> Design:
    return _two_versions(given) if given.against else _with_and_without(given)


def _two_versions(given: Given) -> Design:
    new, old = given.two_versions()
    chosen = outlines(given.skill.folder, "commands")
    return Design(
        arms=[
            _version("new_script", "the scripts as they are now", new),
            _version("old_script", f"the scripts as they are in {given.against}", old),
        ],
        comparisons=[Comparison(candidate="new_script", control="old_script")],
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


def _with_and_without(given: Given) -> Design:
    skill = given.skill
    advice = "--openclaw-against=HEAD runs its `/run` evals on two versions, with no model."
    if SCRIPTS not in skill.files:
        raise InputError(located(skill.folder, None, f"there is no {SCRIPTS}/ to remove. {advice}"))
    own, commands = outlines(skill.folder, "script"), outlines(skill.folder, "commands")
    return Design(
        arms=[
            Arm("with_script", "the skill with its scripts", skill),
            Arm("without_script", f"the skill without {SCRIPTS}/", skill.without(SCRIPTS)),
        ],
        comparisons=[
            Comparison(candidate="with_script", control="without_script", must_pass=bool(own))
        ],
        load=loader(own, Parts().turns, with_ordinary=not own),
        wanted=f"a case with `tags: [script]`, or evals/evals.json. {advice.removesuffix('.')}",
        notes=[f"This leaves out {counted(len(commands), 'eval')}: {advice}"] if commands else [],
    )
