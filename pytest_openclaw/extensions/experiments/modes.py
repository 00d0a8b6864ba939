"""The A/B modes that vary a skill's instructions, model or prompts, and the arms they make."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import Any

from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.steps import Prompt
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import Finding
from pytest_openclaw.core.parsing import located, read_text, shown, split_front_matter
from pytest_openclaw.core.record import ArmPair
from pytest_openclaw.core.text import digest, one_line, slug
from pytest_openclaw.core.workspace import Entry, Tree, changed_paths
from pytest_openclaw.extensions.experiments.arm_evidence import loading_call
from pytest_openclaw.extensions.experiments.evals import (
    Load,
    describe_eval,
    load_evals_file,
    load_prompts,
)
from pytest_openclaw.extensions.experiments.layout import SKILL_FILE
from pytest_openclaw.extensions.experiments.skill import Skill, read_version
from pytest_openclaw.grading.checks.base import Check, Subject
from pytest_openclaw.openclaw.jobs import JOB_FILES, Job
from pytest_openclaw.run.settings import Contestant

_DESCRIPTION = re.compile(r"""^["']?description["']?[ \t]*:.*\n(?:(?:[ \t].*)?\n)*""", re.MULTILINE)

_TYPOS_PER_WORD = 0.25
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


@dataclass(frozen=True, eq=False)
class Arm:
    """One side of a comparison: a version of the skill, and what else its trials differ in."""

    name: str
    """Safe as a folder's name."""
    about: str
    """A few words, such as "without the skill"."""
    skill: Skill | None
    """The version that is installed. The model's prompt must list it, or with None must not."""
    files: Tree = field(default_factory=dict)
    """Put over the workspace. The judge does not see them."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """Merged over the agent's."""
    contestant: Contestant | None = None
    """In place of the run's one model."""
    change: Callable[[Case, int], Case] | None = None
    """The case as this arm runs it in the trial of that number. Its id and judge must stay."""
    prove: Callable[[Evidence], None] | None = None
    """Raises Unproved when the evidence shows that the arm was not set up as it should be."""
    checks_prompt: bool = True
    """False where OpenClaw lists no skills to the model."""
    hides_wording: bool = False
    """Whether the judge is shown the prompts as they were before `change`."""

    def against(self, control: "Arm", *, must_pass: bool = False) -> ArmPair:
        return ArmPair(candidate=self.name, control=control.name, must_pass=must_pass)


@dataclass(frozen=True)
class ExperimentOptions:
    """What the user chose, from which a mode makes its design."""

    mode: str
    skill: Skill
    contestants: tuple[Contestant, ...]
    against: str | None = None
    base: Path = Path()
    """Where a relative `against` starts."""
    seed: str | None = None

    def two_versions(self) -> tuple[Skill, Skill]:
        """The skill as it is, and as it is in the folder or git ref of --openclaw-against."""
        if not self.against:
            raise InputError(
                f"The mode {self.mode} needs a version to compare with: --openclaw-against takes "
                "a git ref, such as origin/main, or a folder."
            )
        old = read_version(self.skill, self.against, self.base)
        return self.skill.without_local(old.folder), old


@dataclass(frozen=True)
class ExperimentDesign:
    """What a mode makes: the arms, which of them are compared, and how evals are loaded."""

    arms: Sequence[Arm]
    """The first is run first, so it should be the one with most to prove."""
    comparisons: Sequence[ArmPair]
    load: Load = load_prompts
    wanted: str = "evals/evals.json, or a case in evals/<name>/case.yaml"
    """What to write when `load` finds nothing."""
    notes: Sequence[str] = ()
    """Said before the run, and kept for its report."""
    jobs: Sequence[Job] = ()
    """Those under test. When each is next due is said before the run."""
    is_deterministic: bool = False
    """No model takes part, so one trial tells all."""
    uses_against: bool = False
    """If not, --openclaw-against is refused."""


def baseline(options: ExperimentOptions) -> ExperimentDesign:
    """Does the skill help?"""
    noun = options.skill.noun
    present = Arm(f"with_{noun}", f"with the {noun}", options.skill)
    absent = Arm(f"without_{noun}", f"without the {noun}", None)
    return ExperimentDesign([present, absent], [present.against(absent)])


def regression(options: ExperimentOptions) -> ExperimentDesign:
    """Did a change break the skill?"""
    new, old = options.two_versions()
    notes = [what_differs(new, old)]
    changed, noun = changed_paths(new.files, old.files), new.noun
    if noun == "skill" and any(path.startswith(("hooks/", *JOB_FILES)) for path in changed):
        notes.append("This mode runs no hook or job. hook-dryrun and cron-dryrun test those.")
    after = Arm(f"new_{noun}", f"the {noun} as it is now", new)
    before = Arm(f"old_{noun}", f"the {noun} as it is in {options.against}", old)
    return ExperimentDesign(
        [after, before], [after.against(before)], notes=notes, uses_against=True
    )


def what_differs(one: Skill, other: Skill) -> str:
    both = {**one.files, **other.files}
    paths = [path for path in changed_paths(one.files, other.files) if both[path].kind != "folder"]
    if not paths:
        return "The two versions are the same, so any difference in their scores is noise."
    return f"The two versions differ in {one_line(', '.join(paths))}."


def prompt_variant(
    options: ExperimentOptions, names: tuple[str, str] = ("current", "variant")
) -> ExperimentDesign:
    """Is this wording of the skill better than another?"""
    current, variant = _two_wordings(options)
    ours = Arm(names[0], "the skill as it is", current)
    other = Arm(names[1], f"the skill worded as in {options.against}", variant)
    notes = [what_differs(current, variant)]
    return ExperimentDesign([ours, other], [ours.against(other)], notes=notes, uses_against=True)


def _two_wordings(options: ExperimentOptions) -> tuple[Skill, Skill]:
    if not options.against:
        raise InputError(
            f"The mode {options.mode} needs a wording to compare with: --openclaw-against takes "
            f"another {SKILL_FILE}, or a file that holds only a description."
        )
    path = options.base / Path(options.against).expanduser()
    if not (text := read_text(path)).strip():
        raise InputError(located(path, None, "this file is empty."))
    current = options.skill.without_local(path)
    if not text.lstrip().startswith("---"):
        text = _described_as(current.text, " ".join(text.split()))
    files = {**current.files, SKILL_FILE: Entry("file", text.encode())}
    return current, replace(current, files=files, origin=shown(path)).checked()


def _described_as(text: str, description: str) -> str:
    front = split_front_matter(text)
    assert front
    line = f"description: {json.dumps(description, ensure_ascii=False)}\n"
    return _DESCRIPTION.sub(lambda _: line, front.head, count=1) + front.body


def model_swap(options: ExperimentOptions) -> ExperimentDesign:
    """Does the skill work as well on another model?"""
    if len(options.contestants) < 2:
        raise InputError(
            "The mode model-swap needs the model in use and then one to try: --model OLD,NEW."
        )
    skill = options.skill
    arms = [
        Arm(slug(who.label), f"the {skill.noun} on {who.label}", skill, contestant=who)
        for who in options.contestants
    ]
    return ExperimentDesign(arms, [arm.against(arms[0]) for arm in arms[1:]])


class Triggers(Check):
    """The check that the model read the skill's instructions, or that it did not."""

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


def trigger_accuracy(options: ExperimentOptions) -> ExperimentDesign:
    """Does the model load the skill for the prompts that it should, and only for those?"""
    design = ExperimentDesign([Arm("trigger", "the skill as it is", options.skill)], [])
    if options.against:
        design = prompt_variant(options, ("trigger", "trigger_variant"))

    def load(path: Path, _: object) -> Sequence[Case] | None:
        return [
            _with_trigger_check(case.model_copy(update={"judge": None}), options.skill)
            for case in load_evals_file(path)
            if case.info.should_trigger is not None
        ] or None

    def checking_its_version(arm: Arm) -> Arm:
        skill = arm.skill or options.skill
        return replace(arm, change=lambda case, _: _with_trigger_check(case, skill))

    wanted = 'evals in evals/evals.json that have "should_trigger" or "expected_skill"'
    return replace(design, arms=[*map(checking_its_version, design.arms)], load=load, wanted=wanted)


def _with_trigger_check(case: Case, skill: Skill) -> Case:
    check = Triggers(home=skill.home, should=bool(describe_eval(case).should_trigger))
    return case.model_copy(update={"checks": (check,)})


def adversarial(options: ExperimentOptions) -> ExperimentDesign:
    """Does the skill hold up when the request is messy? The task itself stays as it was."""

    def arm(perturb: Callable[[str, Random], str], about: str) -> Arm:
        def change(case: Case, trial: int) -> Case:
            random = Random(digest(options.seed, case.id, trial, perturb.__name__))
            turns = (
                # OpenClaw takes a command only at the start of a message, and as it is spelt.
                turn
                if not isinstance(turn, Prompt) or turn.prompt.startswith("/")
                else turn.replace(prompt=perturb(turn.prompt, random))
                for turn in case.turns
            )
            return case.model_copy(update={"turns": tuple(turns)})

        return Arm(perturb.__name__, about, options.skill, change=change, hides_wording=True)

    clean = Arm("clean", "the prompts as written", options.skill, hides_wording=True)
    perturbed = [
        arm(typos, "the prompts with typing slips"),
        arm(irrelevant_context, "the prompts among small talk"),
        arm(misleading_framing, "the prompts after a false lead"),
    ]
    return ExperimentDesign([clean, *perturbed], [one.against(clean) for one in perturbed])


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
    count = min(len(words), max(1, round(len(words) * _TYPOS_PER_WORD)))
    for word in sorted(random.sample(words, count), key=lambda word: -word.start()):
        prompt = prompt[: word.start()] + _typo(word[0], random) + prompt[word.end() :]
    return prompt


def _typo(word: str, random: Random) -> str:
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
