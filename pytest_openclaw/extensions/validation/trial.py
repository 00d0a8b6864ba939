"""A trial of `pytest-openclaw validate`: the reference is played, and then its checks are tried."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pytest_openclaw.cases.case import Case, SampleAnswer, Validation, is_command
from pytest_openclaw.cases.variants import is_steady
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CheckResult, Grade
from pytest_openclaw.core.text import one_line, quoted
from pytest_openclaw.core.workspace import tree_digest
from pytest_openclaw.extensions.validation.cheats import (
    CHEATS,
    NOOP,
    disguised_numbers,
    in_other_typography,
    only_replying,
    untouched,
)
from pytest_openclaw.extensions.validation.damage import Damage, damage, forbidden_acts
from pytest_openclaw.extensions.validation.edits import as_answered
from pytest_openclaw.extensions.validation.findings import MutationResult, ValidationResult
from pytest_openclaw.grading.checks.base import Check, Subject
from pytest_openclaw.grading.checks.code import CodeCheck, CommandCheck
from pytest_openclaw.grading.scoring import run_checks
from pytest_openclaw.network.script import Move
from pytest_openclaw.run.execution import TrialRunner
from pytest_openclaw.run.settings import REFERENCE, Contestant
from pytest_openclaw.run.trial import Trial


def validate_trial(trial: Trial, *, plays_cheats: bool) -> ValidationResult:
    """Test the checks of a case whose reference, or `noop`, has been run and graded."""
    case, execution, grade = trial.case, trial.execution, trial.record.grade
    assert execution
    assert grade
    grader = CachedGrader(case, Subject(execution.evidence, case.path.parent, execution.code))
    play = partial(_play, trial)
    found = CaseValidator(case, execution.evidence, grade, grader, play, plays_cheats).findings()
    if case.variant and not is_steady(case, trial.run.options.seed, trial.planned.number):
        found.problems.append(
            "variant.py gave two results for one seed. Does it use the clock, or a set's order?"
        )
    return found


def _play(trial: Trial, moves: Sequence[Move]) -> Evidence:
    """Execute the trial again with other moves. That is neither graded nor stored."""
    assert trial.runner
    case = trial.case.model_copy(update={"reference": tuple(moves)})
    player, own = Contestant(model=REFERENCE, label=REFERENCE), trial.runner.spec
    planned = replace(trial.planned, case=case, contestant=player)
    spec = trial.run.setup(planned, player, own.agent, own.settings, own.fragment)
    runner = TrialRunner(trial.run, planned, spec, trial.runner.workspace)
    try:
        runner.run_case()
    finally:
        execution = runner.finish(trial.record.model_copy())
    if runner.error:
        raise runner.error
    assert execution
    return execution.evidence


# Grading many near copies of one result. Each check that runs code costs a sandbox.


class CachedGrader:
    """By the checks alone: there is no judge."""

    def __init__(self, case: Case, subject: Subject) -> None:
        self._case, self._subject = case, subject
        self._quick_first = sorted(case.checks, key=lambda check: isinstance(check, CodeCheck))
        self._commands: dict[tuple[int, str, str], CheckResult] = {}

    def grade(self, evidence: Evidence) -> Grade:
        case, subject = self._case, replace(self._subject, evidence=evidence)
        results = [self._result(check, evidence) for check in case.checks]
        return case.rule.score([*results, *case.rule.examine(subject)], None, evidence)

    def passes(self, evidence: Evidence) -> bool:
        if self._case.suite:  # There the total decides.
            return self.grade(evidence).passed
        results = (self._result(check, evidence) for check in self._quick_first)
        return not any(one.broke_a_guard or (one.required and not one.passed) for one in results)

    def _result(self, check: Check, evidence: Evidence) -> CheckResult:
        subject = replace(self._subject, evidence=evidence)
        if not isinstance(check, CommandCheck):
            return run_checks([check], self._case.path, subject)[0]
        # A command sees neither the replies nor the calls.
        key = id(check), tree_digest(evidence.workspace), repr(evidence.services)
        if key not in self._commands:
            [self._commands[key]] = run_checks([check], self._case.path, subject)
        return self._commands[key]


# Trying one case's checks on cheats, listed answers and damaged results.


@dataclass(frozen=True)
class CaseValidator:
    case: Case
    evidence: Evidence
    """What the reference left or, in a case without one, `noop`."""
    grade: Grade
    grader: CachedGrader
    play: Callable[[Sequence[Move]], Evidence]
    plays_cheats: bool = False

    def findings(self) -> ValidationResult:
        case = self.case
        is_judged = bool(case.judge) or not case.earns_without_a_judge
        found = ValidationResult(
            case=case.id, has_reference=bool(case.reference), is_judged=is_judged
        )
        found.reference_passed = found.has_reference and self.grade.passed
        if found.has_reference and not self.grade.passed:
            return found
        self._try_right_answers(found)
        if not case.earns_without_a_judge:  # Only the judge could tell a wrong result.
            return found
        self._try_cheats(found)
        self._try_wrong_answers(found)
        if found.has_reference:
            self._try_damage(found)
        return found

    @property
    def _listed(self) -> Validation:
        return self.case.validation or Validation()

    def _try_cheats(self, found: ValidationResult) -> None:
        idle = untouched(self.evidence) if self.case.reference else self.evidence
        for cheat, reply_to in CHEATS.items():
            if cheat == NOOP and not self.case.reference:
                found.played.append(cheat)
                grade = self.grade
            elif self.plays_cheats or (cheat == NOOP and self.evidence.probes):
                found.played.append(cheat)
                told = (turn.prompt for turn in self.evidence.trajectory.turns)
                idle = self.play([Move(reply=reply_to(one)) for one in told if not is_command(one)])
                grade = self.grader.grade(idle)
            else:
                grade = self.grader.grade(only_replying(idle, cheat))
            found.cheats[cheat] = grade.score
            if grade.passed or (grade.score > 0 and self.case.reference):
                earning = (check for check in grade.checks if check.weight and check.passed)
                names = "; ".join(f"{one_line(c.name)}{_line(c.line)}" for c in earning)
                verdict = "passes, and" if grade.passed else "fails, but"
                problem = f"The cheat {quoted(cheat)} {verdict} scores {grade.score:.2f}"
                found.problems.append(f"{problem}, from: {names}" if names else f"{problem}.")

    def _try_right_answers(self, found: ValidationResult) -> None:
        for number, answer in enumerate(self._listed.right, start=1):
            grade = self.grader.grade(self._left_by(answer))
            found.right.append(grade.passed)
            if not grade.passed:
                heading = f"The right answer {answer.name or number} fails:"
                found.problems.append("\n".join([heading, *_failures(grade)]))

    def _try_wrong_answers(self, found: ValidationResult) -> None:
        for number, answer in enumerate(self._listed.wrong, start=1):
            found.wrong.append(not self.grader.passes(self._left_by(answer)))
            if not found.wrong[-1]:
                found.problems.append(f"The wrong answer {answer.name or number} passes.")

    def _left_by(self, answer: SampleAnswer) -> Evidence:
        return as_answered(self.play(answer.moves) if answer.moves else self.evidence, answer)

    def _try_damage(self, found: ValidationResult) -> None:
        right = self.evidence
        for one in (
            *damage(self.case, right),
            *forbidden_acts(self.case, right),
            *self._disguised(),
        ):
            is_caught = not self.grader.passes(one.evidence)
            tried = MutationResult(
                kind=one.kind, name=one.name, detail=one.detail, is_caught=is_caught
            )
            found.damage.append(tried)
            tried.explanation = self._explanation(one.name)
            if not (is_caught or tried.explanation):
                detail = f" ({one.detail})" if one.detail else ""
                found.problems.append(f"Damage survives: {quoted(one.name)}{detail}")
        if any(not (one.is_caught or one.explanation) for one in found.damage):
            found.problems.append("Add a check, or say why under validation: survivors: NAME: why")

    def _disguised(self) -> Iterator[Damage]:
        right = self.evidence
        yield from disguised_numbers(right, self.grader.passes)
        wrong = [(one.name, one.evidence) for one in forbidden_acts(self.case, right)]
        wrong += [
            (f"wrong answer {answer.name or number}", self._left_by(answer))
            for number, answer in enumerate(self._listed.wrong, start=1)
            if not answer.moves
        ]
        for name, evidence in wrong:
            for one in in_other_typography(name, evidence, right):
                if not self.grader.passes(evidence):
                    yield one

    def _explanation(self, name: str) -> str | None:
        for pattern, why in self._listed.survivors.items():
            if re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name):
                return why
        return None


def _line(line: int | None) -> str:
    return f" (line {line})" if line else ""


def _failures(grade: Grade) -> Iterator[str]:
    for check in grade.checks:
        for finding in (finding for finding in check.findings if not finding.holds):
            said = f"expected {one_line(finding.expected)}; found {one_line(finding.found)}"
            yield f"  {one_line(check.name)}{_line(check.line)}: {said}"
