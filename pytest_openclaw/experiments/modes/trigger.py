"""Does the model load the skill for the prompts that it should, and only for those?"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_openclaw.cases.model import Case
from pytest_openclaw.experiments.arm import Arm
from pytest_openclaw.experiments.design import Design, Given
from pytest_openclaw.experiments.evals import load_evals_file
from pytest_openclaw.experiments.loading import loading_call
from pytest_openclaw.experiments.modes.prompt_variant import two_wordings
from pytest_openclaw.experiments.modes.regression import what_differs
from pytest_openclaw.experiments.skill import Skill
from pytest_openclaw.grading.checks.base import Check, Finding, Subject
from pytest_openclaw.results.experiment import Comparison
from pytest_openclaw.text import one_line


class Triggers(Check):
    home: str
    should: bool

    def describe(self) -> str:
        return f"The skill is {'loaded' if self.should else 'not loaded'}"

    def examine(self, subject: Subject) -> Iterator[Finding]:
        call = loading_call(subject.evidence, self.home, or_attempt=not self.should)
        yield Finding(
            holds=bool(call) == self.should,
            expected=f"{'a' if self.should else 'no'} tool call that reads its SKILL.md",
            found=one_line(f"{call.name} {call.arguments}") if call else "none",
        )


def design(given: Given) -> Design:
    arms, comparisons, notes = [_arm("trigger", "the skill as it is", given.skill)], [], []
    if given.against:
        current, variant = two_wordings(given)
        arms = [
            _arm("trigger", "the skill as it is", current),
            _arm("trigger_variant", f"the skill worded as in {given.against}", variant),
        ]
        comparisons = [Comparison(candidate="trigger", control="trigger_variant")]
        notes = [what_differs(current, variant)]

    def load(path: Path, _: object) -> Sequence[Case] | None:
        return [
            case.model_copy(update={"judge": None, "checks": _checks(given.skill, should)})
            for case in load_evals_file(path)
            if (should := case.info.should_trigger) is not None
        ] or None

    wanted = 'evals in evals/evals.json that have "should_trigger" or "expected_skill"'
    return Design(arms, comparisons, load, wanted, notes, uses_against=True)


def _checks(skill: Skill, should: bool) -> tuple[Check, ...]:
    return (Triggers(home=skill.home, should=should),)


def _arm(name: str, about: str, skill: Skill) -> Arm:
    def look_for_this_version(case: Case, _: int) -> Case:
        [check] = case.checks
        return case.model_copy(update={"checks": (check.model_copy(update={"home": skill.home}),)})

    return Arm(name, about, skill, change=look_for_this_version)
