"""A skill's evals as cases."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from pytest_openclaw.cases.case import Case, Prompt
from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CheckResult, Finding, Grade, Verdict
from pytest_openclaw.core.parsing import located, shown
from pytest_openclaw.core.record import Assertion, EvalInfo
from pytest_openclaw.core.text import quoted, slug
from pytest_openclaw.core.workspace import FOLDER, Entry, Tree, parents, read_folder
from pytest_openclaw.extensions.experiments.evals_file import (
    DRAFT_FILE,
    METADATA_FILE,
    Eval,
    draft_refusal,
    read_evals,
)
from pytest_openclaw.extensions.experiments.layout import (
    EVALS_FILE,
    input_homes,
    is_evals_file,
    skill_of,
    top_of,
)
from pytest_openclaw.grading.checks.base import Check, Subject
from pytest_openclaw.grading.checks.conditions import TextConditions
from pytest_openclaw.grading.judge_request import Criterion, Rubric
from pytest_openclaw.grading.scoring import ScoringRule, score

CASE_FILES = ("case.yaml", "case.yml")
_TAGS_OF_OTHER_MODES = {"script", "hook", "job", "stack"}
_TURNS_OF_OTHER_MODES = re.compile(r"\s*/run(-job)?(\s|$)")


class EvalCase(Case):
    """An entry of evals.json."""

    info: EvalInfo
    inputs: dict[str, Entry]
    notes: tuple[str, ...] = ()

    def read_seed(self) -> Tree:
        return self.inputs


def load_prompts(path: Path, kinds: Mapping[str, type[Check]]) -> Sequence[Case] | None:
    """The evals that say what a good answer is."""
    if path.name.lower() in CASE_FILES:
        case = load_case(path, kinds)
        runs_a_part = any(_TURNS_OF_OTHER_MODES.match(turn.prompt) for turn in case.turns)
        return None if runs_a_part or _TAGS_OF_OTHER_MODES & set(case.tags) else [case]
    return [case for case in load_evals_file(path) if case.can_earn] or None


def load_evals_file(path: Path) -> list[EvalCase]:
    """Empty for any other file."""
    if not (skill := skill_of(path)):
        return []
    is_lone_draft = path == skill / "evals" / DRAFT_FILE and not path.with_name(EVALS_FILE).exists()
    if is_lone_draft and not any(path.parent.glob("*/case.y*ml")):
        raise draft_refusal(path)
    if not is_evals_file(path, skill):
        return []
    evals, notes = read_evals(path, skill)
    return [_as_case(one, path, skill, notes) for one in evals]


def folder_name(name: str) -> str:
    return name if re.fullmatch(r"\w[\w.-]{0,59}", name) else slug(name)


def describe_eval(case: Case) -> EvalInfo:
    if isinstance(case, EvalCase):
        return case.info
    name = case.id.rpartition("/")[2]
    texts = [check.name or check.describe() for check in case.checks]
    texts += [criterion.text for criterion in case.judge.criteria] if case.judge else []
    return EvalInfo(
        id=name,
        name=name,
        prompt="\n\n".join(turn.prompt for turn in case.turns),
        assertions=[Assertion(text=text) for text in texts],
    )


def _as_case(one: Eval, path: Path, skill: Path, notes: Sequence[str]) -> EvalCase:
    assert one.id is not None
    assertions, judged, checks = [], [], []
    for claim in one.claims:
        assertions.append(assertion := Assertion(text=claim.text.strip(), expected=claim.expected))
        if claim.search_for:
            keys = claim.model_dump(include={"is_regex", "expected", "line"})
            checks.append(ReplyPattern(name=wording(assertion), value=claim.search_for, **keys))
        else:
            judged.append(assertion)
    rubric = rubric_for(judged, one.expected_output.strip(), one.ground_truth.strip())
    if not (rubric or checks) and one.should_trigger is None:
        problem = f"eval {one.id} needs assertions, an expected_output or should_trigger."
        raise InputError(located(path, one.line, problem + one.unread_hint))
    if judged and one.expected_output.strip():
        said = "expected_output is not judged in an eval that has assertions for the judge."
        notes = [*notes, located(path, None, said)]
    inputs, places = read_inputs(one, path, skill)
    unnamed = [place for place in places if place not in one.prompt]
    told = f"\n\nFiles in the workspace: {', '.join(unnamed)}" if unnamed else ""
    name = folder_name(one.name or (f"eval-{one.id}" if str(one.id).isdigit() else str(one.id)))
    info = EvalInfo(
        id=one.id,
        name=name,
        prompt=one.prompt,
        assertions=assertions,
        should_trigger=one.should_trigger,
    )
    return EvalCase(
        id=name,
        path=path,
        title=one.name or name,
        tags=("model-written",) if one.written_by_model else (),
        turns=(Prompt(prompt=one.prompt + told),),
        checks=tuple(checks),
        judge=rubric,
        rule=AssertionRule(),
        info=info,
        inputs=dict(inputs),
        notes=tuple(notes),
    )


# How the assertions of evals.json are checked or judged, and scored: each holds or does not.

_ANCHORS = {0.0: "The criterion is not met, or only in part.", 1.0: "The criterion is met."}


def wording(assertion: Assertion) -> str:
    return assertion.text if assertion.expected else f"This must not be so: {assertion.text}"


def rubric_for(
    assertions: Sequence[Assertion], expected_output: str, ground_truth: str
) -> Rubric | None:
    """The expected outcome is a criterion only where no assertion spells it out."""
    texts, anchors = [wording(assertion) for assertion in assertions], dict(_ANCHORS)
    if not texts:
        outcomes = filter(None, [expected_output, ground_truth])
        texts = [f"The outcome is, in substance: {outcome}" for outcome in outcomes]
    elif ground_truth:
        anchors[1.0] += f" Where it turns on what is right, the right answer is: {ground_truth}"
    criteria = tuple(Criterion(text=text) for text in texts)
    return Rubric(criteria=criteria, anchors=anchors) if criteria else None


class ReplyPattern(Check):
    """An assertion that the reply has some text, or matches a pattern; or that it does not.

    A pattern is also sought as it is spelt, so that "$5.00" is not one that can never match.
    """

    value: str
    is_regex: bool
    expected: bool

    def describe(self) -> str:
        return "reply"

    def examine(self, subject: Subject) -> Iterator[Finding]:
        trajectory = subject.evidence.trajectory
        texts = ["\n\n".join(turn.reply for turn in trajectory.turns)]
        if not self.expected:
            texts += [call.text for call in trajectory.calls if call.tool_calls and not call.fault]
        match = next(filter(self._is_in, texts), None)
        expected = "a match" if self.expected else "no match"
        found = quoted(match or texts[0])
        yield Finding(holds=(match is not None) == self.expected, expected=expected, found=found)

    def _is_in(self, text: str) -> bool:
        def holds(**condition: Any) -> bool:
            findings = TextConditions(**condition).judge_text(text, is_reply=True)
            return all(finding.holds for finding in findings)

        is_spelt = holds(contains=self.value) if self.expected else not holds(excludes=self.value)
        return is_spelt or (self.is_regex and holds(regex=self.value))


class AssertionRule(ScoringRule):
    def score(
        self, checks: Sequence[CheckResult], verdict: Verdict | None, evidence: Evidence
    ) -> Grade:
        """The share of the assertions that hold. A trial passes when all do."""
        if verdict is None:
            return score(checks, None)
        criteria = [
            one.model_copy(update={"score": float(one.score >= verdict.threshold)})
            for one in verdict.criteria
        ]
        marks = [one.score for one in criteria]
        decided = {"criteria": criteria, "score": round(fmean(marks or [0]), 9), "threshold": 1.0}
        grade = score(checks, verdict.model_copy(update=decided))
        if any(check.broke_a_guard for check in checks):
            return grade
        share = fmean([*marks, *(check.passed for check in checks)] or [0])
        return grade.model_copy(update={"score": round(share, 9)})


# The `files` of an eval, as the agent finds them.

_ANSWERS = {EVALS_FILE, DRAFT_FILE, METADATA_FILE, "case.yaml", "case.yml", ".git"}


def read_inputs(one: Eval, evals_file: Path, skill: Path) -> tuple[Tree, list[str]]:
    """The workspace, and where each of the listed files is in it."""
    tree: dict[str, Entry] = {}
    places: list[str] = []
    for name in dict.fromkeys(one.files):
        try:
            found = _read(_locate(name, evals_file, skill))
            place = name if name in one.prompt else re.sub(r"^(evals/)?(files/)?", "", name)
            if place in places:
                raise ValueError(f"would be a second {place} in the workspace.")
        except ValueError as error:
            problem = f"files: {quoted(name)} {error}"
            raise InputError(located(evals_file, one.line, problem)) from None
        places.append(place)
        tree |= dict.fromkeys(parents(place), FOLDER)
        tree |= {f"{place}/{path}".removesuffix("/"): entry for path, entry in found.items()}
    return tree, places


def _locate(name: str, evals_file: Path, skill: Path) -> Path:
    homes = input_homes(evals_file, skill)
    if not (path := next((home / name for home in homes if (home / name).exists()), None)):
        raise ValueError(f"is in none of {', '.join(f'{shown(home)}/' for home in homes)}.")
    if not path.resolve().is_relative_to(top_of(evals_file).resolve()):
        raise ValueError("is a link that leads out of the skill. Put a copy there instead.")
    return path.resolve()


def _read(path: Path) -> Tree:
    """By the path within it, which for a file is empty."""
    if path.is_dir():
        found = {"": FOLDER, **read_folder(path)}
    else:
        found = {"": read_folder(path.parent, lambda other: other != path)[path.name]}
    if held := _ANSWERS & {path.name, *(inner.rpartition("/")[2] for inner in found)}:
        raise ValueError(f"would show the agent {min(held)}, and so the answers.")
    return found
