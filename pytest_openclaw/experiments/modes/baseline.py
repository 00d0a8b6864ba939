"""Does the skill help?"""

from pytest_openclaw.experiments.arm import Arm
from pytest_openclaw.experiments.design import Design, Given
from pytest_openclaw.experiments.evals import load_prompts
from pytest_openclaw.results.experiment import Comparison


def design(given: Given) -> Design:
    return Design(
        arms=[
            Arm("with_skill", "with the skill", given.skill),
            Arm("without_skill", "without the skill", None),
        ],
        comparisons=[Comparison(candidate="with_skill", control="without_skill")],
        load=load_prompts,
    )
