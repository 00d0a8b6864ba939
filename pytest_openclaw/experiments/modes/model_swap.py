"""Does the skill work as well on another model?"""

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.arm import Arm
from pytest_openclaw.experiments.design import Design, Given
from pytest_openclaw.experiments.evals import load_prompts
from pytest_openclaw.results.experiment import Comparison
from pytest_openclaw.text import slug


def design(given: Given) -> Design:
    if len(given.contestants) < 2:
        raise InputError(
            "The mode model-swap needs the model in use and then one to try: --model OLD,NEW."
        )
    arms = [
        Arm(slug(who.label), f"the skill on {who.label}", given.skill, contestant=who)
        for who in given.contestants
    ]
    return Design(
        arms=arms,
        comparisons=[Comparison(candidate=arm.name, control=arms[0].name) for arm in arms[1:]],
        load=load_prompts,
    )
