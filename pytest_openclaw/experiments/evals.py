"""A skill's evals as cases."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_openclaw.cases.model import Case, Prompt
from pytest_openclaw.cases.native import load_case
from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.assertions import AssertionRule, ReplyPattern, rubric_for, wording
from pytest_openclaw.experiments.eval_inputs import read_inputs
from pytest_openclaw.experiments.evals_file import (
    DRAFT_FILE,
    Eval,
    draft_refusal,
    read_evals,
)
from pytest_openclaw.experiments.layout import EVALS_FILE, is_evals_file, skill_of
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.inputs.document import located
from pytest_openclaw.results.experiment import Assertion, EvalInfo
from pytest_openclaw.text import slug
from pytest_openclaw.workspace.tree import Entry, Tree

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
