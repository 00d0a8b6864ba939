"""A skill's evals as cases: which mode each is for, its inputs and its scoring."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.cases.steps import Prompt
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CheckResult, Finding, Grade, Verdict
from pytest_openclaw.core.parsing import located, read_document, shown
from pytest_openclaw.core.record import Assertion, EvalInfo
from pytest_openclaw.core.text import quoted, slug
from pytest_openclaw.core.workspace import FOLDER, Entry, Tree, parents, read_folder
from pytest_openclaw.extensions.experiments.evals_file import (
    Eval,
    draft_refusal,
    read_evals,
)
from pytest_openclaw.extensions.experiments.layout import (
    CASE_FILES,
    DRAFT_FILE,
    EVALS_FILE,
    METADATA_FILE,
    input_homes,
    is_evals_file,
    is_plugin,
    skill_of,
    top_of,
)
from pytest_openclaw.extensions.experiments.steps import command_in, job_named
from pytest_openclaw.grading.checks.base import Check, Subject
from pytest_openclaw.grading.checks.conditions import TextConditions
from pytest_openclaw.grading.judge_request import Criterion, Rubric
from pytest_openclaw.grading.scoring import ScoringRule, score

Load = Callable[[Path, Mapping[str, type[Check]]], Sequence[Case] | None]
"""Is offered each file under evals/ and beside SKILL.md, with the kinds of check."""

Purpose = Literal["commands", "stack", "job", "hook", "script"]
_TAGS: tuple[Purpose, ...] = ("stack", "job", "hook", "script")

_ANCHORS = {0.0: "The criterion is not met, or only in part.", 1.0: "The criterion is met."}

_ANSWERS = {EVALS_FILE, DRAFT_FILE, METADATA_FILE, *CASE_FILES, ".git"}


class EvalCase(Case):
    """An entry of evals.json, as a case."""

    info: EvalInfo
    inputs: dict[str, Entry]
    notes: tuple[str, ...] = ()

    def read_seed(self) -> Tree:
        return self.inputs


def load_prompts(path: Path, kinds: Mapping[str, type[Check]]) -> Sequence[Case] | None:
    """The ordinary evals in a file: those that test no part, and say what a good answer is."""
    if path.name.lower() in CASE_FILES:
        case = load_case(path, kinds)
        has_parts = not ((skill := skill_of(path)) and is_plugin(skill))
        return None if has_parts and _purposes(case.tags, case.prompts) else [case]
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


@dataclass(frozen=True)
class EvalOutline:
    """The tags and prompts of a case file, which a mode needs before any case is loaded."""

    path: Path
    tags: Sequence[str]
    prompts: Sequence[str]


def outlines(skill: Path, *wanted: Purpose) -> list[EvalOutline]:
    """The skill's case files that are written to test any of these parts."""
    paths = [path for path in sorted(skill.glob("evals/**/*")) if path.name.lower() in CASE_FILES]
    found = filter(None, map(_outline, paths))
    return [one for one in found if _purposes(one.tags, one.prompts) & set(wanted)]


def loader(
    chosen: Collection[EvalOutline], check: Callable[[Case], object], *, with_ordinary: bool
) -> Load:
    """Loads the chosen files. `check` raises InputError for a case that the mode cannot run."""
    paths = {one.path for one in chosen}

    def load(path: Path, kinds: Mapping[str, type[Check]]) -> Sequence[Case] | None:
        cases: Sequence[Case] | None = None
        if path in paths:
            cases = [load_case(path, kinds)]
        elif with_ordinary:
            cases = load_prompts(path, kinds)
        elif path.name.lower() in CASE_FILES and not _outline(path):
            load_case(path, kinds)  # It may be meant for this mode, so say what is wrong with it.
        for case in cases or ():
            check(case)
        return cases

    return load


def _purposes(tags: Sequence[str], prompts: Sequence[str]) -> set[Purpose]:
    """Empty for an ordinary eval, which tests the skill's instructions."""
    if any(command_in(prompt) is not None for prompt in prompts):
        return {"commands"}
    tagged = {tag for tag in _TAGS if tag in tags}
    runs_a_job = any(job_named(prompt) is not None for prompt in prompts)
    return {"job"} if runs_a_job and not tagged else tagged


def _outline(path: Path) -> EvalOutline | None:
    with suppress(InputError):
        if isinstance(case := read_document(path), dict):
            turns = [*_listed(case.get("prompt")), *_listed(case.get("turns"))]
            prompts = [turn.get("prompt") if isinstance(turn, dict) else turn for turn in turns]
            return EvalOutline(path, _listed(case.get("tags")), list(map(str, prompts)))
    return None


def _listed(node: Any) -> list[Any]:
    return list(node) if isinstance(node, list) else [node] if node else []


def folder_name(name: str) -> str:
    return name if re.fullmatch(r"\w[\w.-]{0,59}", name) else slug(name)


def describe_eval(case: Case) -> EvalInfo:
    if isinstance(case, EvalCase):
        return case.info
    name = case.id.rpartition("/")[2]
    texts = [check.name or check.describe() for check in case.all_checks]
    texts += [criterion.text for criterion in case.judge.criteria] if case.judge else []
    return EvalInfo(
        id=name,
        name=name,
        prompt="\n\n".join(case.prompts),
        assertions=[Assertion(text=text) for text in texts],
    )


def _as_case(one: Eval, path: Path, skill: Path, notes: Sequence[str]) -> EvalCase:
    assert one.id is not None
    assertions, judged, checks = [], [], []
    for listed in one.distinct_assertions:
        assertions.append(
            assertion := Assertion(text=listed.text.strip(), expected=listed.expected)
        )
        if listed.search_for:
            keys = listed.model_dump(include={"is_regex", "expected", "line"})
            checks.append(
                ReplyPattern(name=assertion_text(assertion), value=listed.search_for, **keys)
            )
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
        env=one.env,
        http=one.http,
        checks=tuple(checks),
        judge=rubric,
        rule=AssertionRule(),
        info=info,
        inputs=dict(inputs),
        notes=tuple(notes),
    )


def assertion_text(assertion: Assertion) -> str:
    return assertion.text if assertion.expected else f"This must not be so: {assertion.text}"


def rubric_for(
    assertions: Sequence[Assertion], expected_output: str, ground_truth: str
) -> Rubric | None:
    """The expected outcome is a criterion only where no assertion spells it out."""
    texts, anchors = [assertion_text(assertion) for assertion in assertions], dict(_ANCHORS)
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

    @property
    def is_on_words(self) -> bool:
        return True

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
            findings = TextConditions(**condition).check_text(text, is_reply=True)
            return all(finding.holds for finding in findings)

        is_spelt = holds(contains=self.value) if self.expected else not holds(excludes=self.value)
        return is_spelt or (self.is_regex and holds(regex=self.value))


class AssertionRule(ScoringRule):
    """The scoring of evals.json, in which each assertion holds or does not."""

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
