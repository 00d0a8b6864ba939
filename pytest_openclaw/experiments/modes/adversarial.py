"""Does the skill hold up when the request is messy?"""

from collections.abc import Callable
from random import Random

from pytest_openclaw.cases.model import Case
from pytest_openclaw.experiments import perturbations
from pytest_openclaw.experiments.arm import Arm
from pytest_openclaw.experiments.design import Design, Given
from pytest_openclaw.experiments.evals import load_prompts
from pytest_openclaw.results.experiment import Comparison
from pytest_openclaw.text import digest

_Perturb = Callable[[str, Random], str]
_PERTURBED: dict[str, tuple[str, _Perturb]] = {
    "typos": ("the prompts with typing slips", perturbations.typos),
    "irrelevant_context": ("the prompts among small talk", perturbations.irrelevant_context),
    "misleading_framing": ("the prompts after a false lead", perturbations.misleading_framing),
}


def design(given: Given) -> Design:
    def arm(name: str, about: str, perturb: _Perturb) -> Arm:
        def change(case: Case, trial: int) -> Case:
            random = Random(digest(given.seed, case.id, trial, name))
            turns = (
                # OpenClaw takes a command only at the start of a message, and as it is spelt.
                turn
                if turn.prompt.startswith("/")
                else turn.replace(prompt=perturb(turn.prompt, random))
                for turn in case.turns
            )
            return case.model_copy(update={"turns": tuple(turns)})

        return Arm(name, about, given.skill, change=change, hides_wording=True)

    clean = Arm("clean", "the prompts as written", given.skill, hides_wording=True)
    return Design(
        arms=[clean, *(arm(name, *how) for name, how in _PERTURBED.items())],
        comparisons=[Comparison(candidate=name, control="clean") for name in _PERTURBED],
        load=load_prompts,
    )
