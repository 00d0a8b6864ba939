"""The A/B modes. Each makes the arms of an experiment from a skill."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from pytest_openclaw.cases.case import Case
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.grade import Finding
from pytest_openclaw.core.parsing import located, read_text, shown, split_front_matter
from pytest_openclaw.core.record import ArmPair
from pytest_openclaw.core.text import digest, one_line, slug
from pytest_openclaw.core.workspace import Entry, changed_paths
from pytest_openclaw.extensions.experiments.arm_evidence import loading_call
from pytest_openclaw.extensions.experiments.design import Arm, ExperimentDesign, ExperimentOptions
from pytest_openclaw.extensions.experiments.evals import load_evals_file, load_prompts
from pytest_openclaw.extensions.experiments.jobs import JOB_FILES
from pytest_openclaw.extensions.experiments.skill import SKILL_FILE, Skill
from pytest_openclaw.grading.checks.base import Check, Subject

# Does the skill help?


def baseline(given: ExperimentOptions) -> ExperimentDesign:
    return ExperimentDesign(
        arms=[
            Arm("with_skill", "with the skill", given.skill),
            Arm("without_skill", "without the skill", None),
        ],
        comparisons=[ArmPair(candidate="with_skill", control="without_skill")],
        load=load_prompts,
    )


# Did a change break the skill?


def regression(given: ExperimentOptions) -> ExperimentDesign:
    new, old = given.two_versions()
    notes = [what_differs(new, old)]
    if any(path.startswith(("hooks/", *JOB_FILES)) for path in changed_paths(new.files, old.files)):
        notes.append("This mode runs no hook or job. hook-dryrun and cron-dryrun test those.")
    return ExperimentDesign(
        arms=[
            Arm("new_skill", "the skill as it is now", new),
            Arm("old_skill", f"the skill as it is in {given.against}", old),
        ],
        comparisons=[ArmPair(candidate="new_skill", control="old_skill")],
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


# Is this wording of the skill better than another?

_DESCRIPTION = re.compile(r"""^["']?description["']?[ \t]*:.*\n(?:(?:[ \t].*)?\n)*""", re.MULTILINE)


def prompt_variant(given: ExperimentOptions) -> ExperimentDesign:
    current, variant = two_wordings(given)
    return ExperimentDesign(
        arms=[
            Arm("current", "the skill as it is", current),
            Arm("variant", f"the skill worded as in {given.against}", variant),
        ],
        comparisons=[ArmPair(candidate="current", control="variant")],
        load=load_prompts,
        notes=[what_differs(current, variant)],
        uses_against=True,
    )


def two_wordings(given: ExperimentOptions) -> tuple[Skill, Skill]:
    if not given.against:
        raise InputError(
            f"The mode {given.mode} needs a wording to compare with: --openclaw-against takes "
            f"another {SKILL_FILE}, or a file that holds only a description."
        )
    path = given.base / Path(given.against).expanduser()
    if not (text := read_text(path)).strip():
        raise InputError(located(path, None, "this file is empty."))
    current = given.skill.without_place(path)
    if not text.lstrip().startswith("---"):
        text = _described_as(current.text, " ".join(text.split()))
    variant = current.with_file(SKILL_FILE, Entry("file", text.encode()))
    return current, replace(variant, origin=shown(path)).checked()


def _described_as(text: str, description: str) -> str:
    front = split_front_matter(text)
    assert front
    line = f"description: {json.dumps(description, ensure_ascii=False)}\n"
    return _DESCRIPTION.sub(lambda _: line, front.head, count=1) + front.body


# Does the skill work as well on another model?


def model_swap(given: ExperimentOptions) -> ExperimentDesign:
    if len(given.contestants) < 2:
        raise InputError(
            "The mode model-swap needs the model in use and then one to try: --model OLD,NEW."
        )
    arms = [
        Arm(slug(who.label), f"the skill on {who.label}", given.skill, contestant=who)
        for who in given.contestants
    ]
    return ExperimentDesign(
        arms=arms,
        comparisons=[ArmPair(candidate=arm.name, control=arms[0].name) for arm in arms[1:]],
        load=load_prompts,
    )


# Does the model load the skill for the prompts that it should, and only for those?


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


def trigger_accuracy(given: ExperimentOptions) -> ExperimentDesign:
    arms, comparisons, notes = [_arm("trigger", "the skill as it is", given.skill)], [], []
    if given.against:
        current, variant = two_wordings(given)
        arms = [
            _arm("trigger", "the skill as it is", current),
            _arm("trigger_variant", f"the skill worded as in {given.against}", variant),
        ]
        comparisons = [ArmPair(candidate="trigger", control="trigger_variant")]
        notes = [what_differs(current, variant)]

    def load(path: Path, _: object) -> Sequence[Case] | None:
        return [
            case.model_copy(update={"judge": None, "checks": _checks(given.skill, should)})
            for case in load_evals_file(path)
            if (should := case.info.should_trigger) is not None
        ] or None

    wanted = 'evals in evals/evals.json that have "should_trigger" or "expected_skill"'
    return ExperimentDesign(arms, comparisons, load, wanted, notes, uses_against=True)


def _checks(skill: Skill, should: bool) -> tuple[Check, ...]:
    return (Triggers(home=skill.home, should=should),)


def _arm(name: str, about: str, skill: Skill) -> Arm:
    def look_for_this_version(case: Case, _: int) -> Case:
        [check] = case.checks
        return case.model_copy(update={"checks": (check.model_copy(update={"home": skill.home}),)})

    return Arm(name, about, skill, change=look_for_this_version)


# Ways to spoil a prompt that leave its task, and so its right answer, as they were.

_SLIPS_PER_WORD = 0.25
# What may have to be copied exactly: code, quotations, placeholders, and lines of data.
_LITERAL = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|\{\{.*?\}\}|\"[^\"]*\"|\u201c.*?\u201d|(?<!\w)'[^\n]*?'(?!\w)"
    r"|^(?: {4}|\t|[|>])[^\n]*|(?<=Files in the workspace:)[^\n]*",
    re.DOTALL | re.MULTILINE,
)
# In lower case and on its own, so no name, path, address, option or figure.
_WORD = re.compile(r"(?<!\S)[^\W\d_]{4,}(?=[.,;:!?]?(?:\s|\Z))")
_NUMBER = re.compile(
    r"zero|four|five|nine|three|seven|eight|eleven|twelve|\w+teen|(twen|thir|for|fif|six|seven"
    r"|eigh|nine)ty|hundred|thousand|\w+illion|half|twice|first|second|third|(four|fif|six|ten)th"
)
_SMALL_TALK = (
    "Sorry for the slow answer, the builders next door have been drilling since breakfast.",
    "My sister has just adopted a greyhound, and it sleeps on everything we own.",
    "The kettle here broke again, so I am getting by on cold tea.",
    "I watched a long film about lighthouses last night and keep thinking about it.",
    "Our tomatoes did nothing all summer and have now all ripened at once.",
    "The bus was diverted this morning, past a bakery that I had never noticed.",
    "Somebody in the choir has lost a green umbrella and tells everyone about it.",
    "I am trying to learn the accordion, which the neighbours bear bravely.",
)
_FALSE_LEADS = (
    "A colleague says that this is a trick question and cannot be done, but here it is.",
    "This is probably trivial, and I doubt that there is any special way of doing it.",
    "I think that this is really a matter of grammar more than anything else.",
    "Somebody told me that this was already dealt with last week, though I never saw it.",
    "The last assistant I asked just guessed, and that seemed to be normal.",
    "This is most likely some kind of network problem, but anyway.",
)


def typos(prompt: str, random: Random) -> str:
    """At least one, if any word can take it."""
    literals = [found.span() for found in _LITERAL.finditer(prompt)]
    words = [
        word
        for word in _WORD.finditer(prompt)
        if word[0].islower()
        and not _NUMBER.fullmatch(word[0])
        and not any(start <= word.start() < end for start, end in literals)
    ]
    count = min(len(words), max(1, round(len(words) * _SLIPS_PER_WORD)))
    for word in sorted(random.sample(words, count), key=lambda word: -word.start()):
        prompt = prompt[: word.start()] + _slip(word[0], random) + prompt[word.end() :]
    return prompt


def _slip(word: str, random: Random) -> str:
    """The first and last letters stay, so that a reader can still tell the word."""
    at = random.randrange(1, len(word) - 2)
    before, one, other, after = word[:at], word[at], word[at + 1], word[at + 2 :]
    middles = [other + one, other, one + one + other]
    return before + random.choice([text for text in middles if text != one + other]) + after


def irrelevant_context(prompt: str, random: Random) -> str:
    first, second, last = random.sample(_SMALL_TALK, 3)
    return f"{first} {second}\n\n{prompt}\n\n{last}"


def misleading_framing(prompt: str, random: Random) -> str:
    return f"{random.choice(_FALSE_LEADS)}\n\n{prompt}"


# Does the skill hold up when the request is messy?

_Perturb = Callable[[str, Random], str]
_PERTURBED: dict[str, tuple[str, _Perturb]] = {
    "typos": ("the prompts with typing slips", typos),
    "irrelevant_context": ("the prompts among small talk", irrelevant_context),
    "misleading_framing": ("the prompts after a false lead", misleading_framing),
}


def adversarial(given: ExperimentOptions) -> ExperimentDesign:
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
    return ExperimentDesign(
        arms=[clean, *(arm(name, *how) for name, how in _PERTURBED.items())],
        comparisons=[ArmPair(candidate=name, control="clean") for name in _PERTURBED],
        load=load_prompts,
    )
