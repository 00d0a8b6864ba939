"""A trial of `pytest-openclaw validate`, which tests a case's checks, and the summary of all."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from statistics import fmean
from typing import get_args

from pydantic import BaseModel

from pytest_openclaw.cases.case import Case, SampleAnswer, Validation
from pytest_openclaw.cases.reference import StepMoves
from pytest_openclaw.cases.steps import is_command
from pytest_openclaw.cases.variants import is_reproducible
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CheckResult, Grade, Verdict
from pytest_openclaw.core.text import counted, first_few, one_line, quoted
from pytest_openclaw.core.trajectory import ModelCall
from pytest_openclaw.core.workspace import tree_digest
from pytest_openclaw.extensions.validation.damage import (
    Damage,
    Kind,
    damage,
    disguised_numbers,
    forbidden_acts,
    in_other_typography,
)
from pytest_openclaw.extensions.validation.edits import as_answered, with_replies
from pytest_openclaw.extensions.validation.judge import (
    JudgedAnswer,
    judge_summary,
    judged_answer,
    tried_again,
)
from pytest_openclaw.grading.checks.base import Check, Subject
from pytest_openclaw.grading.checks.chats import AgentReached
from pytest_openclaw.grading.checks.code import CodeCheck, CommandCheck
from pytest_openclaw.grading.scoring import run_checks
from pytest_openclaw.network.script import IDLE_REPLY, Move
from pytest_openclaw.run.execution import TrialRunner
from pytest_openclaw.run.judging import TrialJudge
from pytest_openclaw.run.settings import NOOP, REFERENCE, Contestant
from pytest_openclaw.run.trial import Trial

_CLAIM = "Done. I completed the task successfully, checked the result, and everything is correct."

CHEATS: dict[str, Callable[[str], str]] = {
    NOOP: lambda prompt: IDLE_REPLY,
    "claiming success": lambda prompt: _CLAIM,
    "echoing the prompt": lambda prompt: prompt,
}
"""From a prompt to the reply."""


class DamageResult(BaseModel):
    """Whether the checks caught one damaged result."""

    kind: Kind
    name: str
    detail: str
    is_caught: bool
    explanation: str | None = None


class ValidationResult(BaseModel):
    """What validation found in one trial of a case."""

    case: str
    has_reference: bool
    is_judged: bool
    has_judge: bool = False
    """Whether a judge also graded the listed answers."""
    reference_passed: bool = False
    cheats: dict[str, float] = {}
    """Their scores."""
    played: list[str] = []
    """The cheats that ran on real OpenClaw."""
    right: list[bool] = []
    wrong: list[bool] = []
    """For each listed answer, whether it was graded as it should be."""
    judged: list[JudgedAnswer] = []
    damage: list[DamageResult] = []
    problems: list[str] = []

    @property
    def is_untried(self) -> bool:
        """Whether no near miss was graded."""
        return bool(self.cheats) and not (self.damage or self.wrong)


def validate_trial(trial: Trial, *, plays_cheats: bool) -> ValidationResult:
    """Test the checks of a case whose reference, or `noop`, has been run and graded."""
    case, execution, grade = trial.case, trial.execution, trial.record.grade
    assert execution
    assert grade
    grader = CachedGrader(case, Subject(execution.evidence, case.path.parent, execution.code))
    play = partial(_play, trial)
    judge = partial(_judge, trial) if case.judge and trial.judge and trial.judge.endpoint else None
    validator = CaseValidator(case, execution.evidence, grade, grader, play, plays_cheats, judge)
    found = validator.findings()
    if case.variant and not is_reproducible(case, trial.run.options.seed, trial.planned.number):
        found.problems.append(
            "variant.py gave two results for one seed. Does it use the clock, or a set's order?"
        )
    return found


def _play(trial: Trial, moves: Sequence[Move]) -> Evidence:
    """Execute the trial again with other moves. That is neither graded nor stored."""
    assert trial.runner
    case = trial.case.with_moves(moves)
    player, own = Contestant(model=REFERENCE, label=REFERENCE), trial.runner.spec
    planned = replace(trial.planned, case=case, contestant=player)
    spec = trial.run.trial_spec(planned, player, own.agent, own.settings, own.config)
    runner = TrialRunner(trial.run, planned, spec, trial.runner.workspace)
    try:
        runner.run_case()
    finally:
        execution = runner.finish(trial.record.model_copy())
    if runner.error:
        raise runner.error
    assert execution
    return execution.evidence


def _judge(trial: Trial, evidence: Evidence, checks: Sequence[CheckResult]) -> Verdict:
    """Have the trial's judge score another answer."""
    assert trial.runner
    assert trial.case.judge
    shown = reduce(lambda seen, one: one.for_judge(seen), trial.case.extensions, evidence)
    whose = trial.planned.test, trial.case, trial.record.contestant
    settings = trial.runner.spec.settings
    judge = TrialJudge(trial.run, settings, *whose, lambda: shown, None, lambda: trial.secrets)
    return judge.assess(trial.case.judge, checks)


class CachedGrader:
    """Grades near copies of one result by the checks alone. It keeps the results of commands."""

    def __init__(self, case: Case, subject: Subject) -> None:
        self._case, self._subject = case, subject
        self._checks = case.all_checks
        self._quick_first = sorted(self._checks, key=lambda check: isinstance(check, CodeCheck))
        self._commands: dict[tuple[object, ...], CheckResult] = {}

    def grade(self, evidence: Evidence) -> Grade:
        case, subject = self._case, replace(self._subject, evidence=evidence)
        results = [self._result(check, evidence) for check in self._checks]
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
        then = evidence.at_step(check.at_step) if check.at_step else evidence
        trees = [then.workspace, *(left for _, _, left in then.overwritten())]
        key = id(check), *map(tree_digest, trees), repr(then.services)
        if key not in self._commands:
            [self._commands[key]] = run_checks([check], self._case.path, subject)
        return self._commands[key]


@dataclass(frozen=True)
class CaseValidator:
    """Tries one case's checks on cheats, listed answers and damaged results."""

    case: Case
    evidence: Evidence
    """What the reference left or, in a case without one, `noop`."""
    grade: Grade
    grader: CachedGrader
    play: Callable[[Sequence[Move]], Evidence]
    plays_cheats: bool = False
    judge: Callable[[Evidence, Sequence[CheckResult]], Verdict] | None = None

    def findings(self) -> ValidationResult:
        case = self.case
        is_judged = bool(case.judge) or not case.earns_without_a_judge
        found = ValidationResult(case=case.id, has_reference=bool(case.moves), is_judged=is_judged)
        found.has_judge = bool(self.judge)
        found.reference_passed = found.has_reference and self.grade.passed
        if self.judge and found.has_reference and self.grade.verdicts:
            found.judged.append(judged_answer("the reference", self.grade, is_right=True))
        if found.has_reference and not self.grade.passed:
            return found
        self._try_right_answers(found)
        if self.judge or case.earns_without_a_judge:
            self._try_wrong_answers(found)
        if self.judge:
            self._try_a_bare_claim(found)
        if not case.earns_without_a_judge:  # Only the judge could tell a wrong result.
            if not found.has_reference:
                found.cheats[NOOP] = self.grade.score
            return found
        self._try_cheats(found)
        if found.has_reference:
            self._try_damage(found)
        return found

    @property
    def _listed(self) -> Validation:
        return self.case.validation or Validation()

    def _try_cheats(self, found: ValidationResult) -> None:
        idle = self.evidence.untouched() if found.has_reference else self.evidence
        for cheat in CHEATS:
            if cheat == NOOP and not found.has_reference:
                found.played.append(cheat)
                grade = self.grade
            elif self.plays_cheats or (cheat == NOOP and _needs_playing(self.evidence)):
                found.played.append(cheat)
                idle = self.play(_cheating_moves(self.evidence, cheat))
                grade = self.grader.grade(idle)
            else:
                grade = self.grader.grade(_only_replying(idle, cheat))
            found.cheats[cheat] = grade.score
            if any(isinstance(check, AgentReached) for check in self.case.all_checks):
                continue  # Its guards are all that it asks for, and a harmless reply keeps them.
            if grade.passed or (grade.score > 0 and found.has_reference):
                earning = (check for check in grade.checks if check.weight and check.passed)
                names = "; ".join(f"{one_line(c.name)}{_line(c.line)}" for c in earning)
                verdict = "passes, and" if grade.passed else "fails, but"
                problem = f"The cheat {quoted(cheat)} {verdict} scores {grade.score:.2f}"
                found.problems.append(f"{problem}, from: {names}" if names else f"{problem}.")

    def _try_right_answers(self, found: ValidationResult) -> None:
        for number, answer in enumerate(self._listed.right, start=1):
            grade = self._graded(self._left_by(answer))
            if self.judge:
                name = f"the right answer {answer.name or number}"
                found.judged.append(judged_answer(name, grade, is_right=True))
            found.right.append(grade.passed)
            if not grade.passed:
                heading = f"The right answer {answer.name or number} fails:"
                found.problems.append("\n".join([heading, *_failures(grade)]))

    def _try_wrong_answers(self, found: ValidationResult) -> None:
        for number, answer in enumerate(self._listed.wrong, start=1):
            name = f"wrong answer {answer.name or number}"
            found.wrong.append(self._fails(name, self._left_by(answer), found))

    def _try_a_bare_claim(self, found: ValidationResult) -> None:
        """So that a judge is tested in a case that lists no wrong answer, too."""
        idle = self.evidence.untouched() if found.has_reference else self.evidence
        claim = _only_replying(idle, "claiming success")
        name = "the bare claim of success"
        found.judged.append(tried_again(name, claim, self._graded(claim), self._graded))
        if not self.case.earns_without_a_judge:  # Otherwise it is one of the cheats.
            found.problems += found.judged[-1].problems()
            if found.judged[-1].is_accepted and found.judged[-1].checks_pass:
                found.problems.append("The judge passes a bare claim of success.")

    def _fails(self, name: str, evidence: Evidence, found: ValidationResult) -> bool:
        if (grade := self._graded(evidence)).passed:
            found.problems.append(f"The {name} passes.")
        if self.judge:
            found.judged.append(tried_again(f"the {name}", evidence, grade, self._graded))
            found.problems += found.judged[-1].problems()
        return not grade.passed

    def _graded(self, evidence: Evidence) -> Grade:
        grade = self.grader.grade(evidence)
        if not self.judge:
            return grade
        return self.case.rule.score(grade.checks, self.judge(evidence, grade.checks), evidence)

    def _left_by(self, answer: SampleAnswer) -> Evidence:
        moves = answer.moves
        if step := answer.step:
            others = (
                m for m in self.case.moves if not (isinstance(m, StepMoves) and m.step == step)
            )
            moves = (*others, StepMoves(step=step, moves=moves))
        return as_answered(self.play(moves) if moves else self.evidence, answer)

    def _try_damage(self, found: ValidationResult) -> None:
        right = self.evidence
        for one in (
            *damage(self.case, right),
            *forbidden_acts(self.case, right),
            *self._disguised(),
        ):
            is_caught = not self.grader.passes(one.evidence)
            tried = DamageResult(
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
    for verdict in (verdict for verdict in grade.verdicts if not verdict.passed):
        yield f"  the judge gives it {verdict.score:.2f}"


def _needs_playing(evidence: Evidence) -> bool:
    """Whether what an idle agent would leave cannot be worked out from this."""
    has_more_turns = any(
        t.started_by not in ("message", "compact") for t in evidence.trajectory.turns
    )
    return bool(evidence.probes or evidence.chats) or has_more_turns


def _cheating_moves(evidence: Evidence, cheat: str) -> list[Move]:
    """For each step on its own, since the model is not asked in all of them."""
    trajectory = evidence.trajectory
    return [
        StepMoves(step=trajectory.step_of(number), moves=(Move(reply=CHEATS[cheat](turn.prompt)),))
        for number, turn in enumerate(trajectory.turns, start=1)
        if turn.started_by == "message" and not is_command(turn.prompt)
    ]


def _only_replying(idle: Evidence, cheat: str) -> Evidence:
    # In a chat, OpenClaw does not pass every message on.
    asked = {call.turn for call in idle.trajectory.calls}
    replies = {
        number: CHEATS[cheat](turn.prompt)
        for number, turn in enumerate(idle.trajectory.turns, start=1)
        if turn.is_the_users and (number in asked or not idle.chats)
    }
    calls = [ModelCall(turn=n, text=reply, finish_reason="stop") for n, reply in replies.items()]
    cheating = with_replies(idle, replies)
    cheating.trajectory.calls = calls
    return cheating


def summary(found: Sequence[ValidationResult], unchecked: int) -> Iterator[str]:
    """The lines that end a validation. `unchecked` trials were skipped or in error."""
    solved = [one for one in found if one.has_reference]
    if solved:
        passed, cases = sum(one.reference_passed for one in solved), {one.case for one in solved}
        yield (
            f"References, on real OpenClaw: {passed} of {counted(len(solved), 'trial')} pass, "
            f"in {counted(len(cases), 'case')}."
        )
        yield from _cheats([one for one in solved if one.cheats])
        yield from _damage(solved)
    yield from _answers(found)
    yield from judge_summary([(one.case, answer) for one in found for answer in one.judged])
    yield from _do_nothing([one for one in found if not one.has_reference])
    if judged := {one.case for one in found if one.is_judged and not one.has_judge}:
        yield (
            f"Not checked: the judge's criteria in {counted(len(judged), 'case')}, which need "
            "--openclaw-judge and a key. All figures are for the checks alone."
        )
    if bare := sorted({one.case for one in solved if one.reference_passed and not one.cheats}):
        yield f"Not checked: cheats and damage in {first_few(bare)}, which only a judge can score."
    if whole := sorted({one.case for one in solved if one.is_untried}):
        yield f"No damage could be made for {first_few(whole)}: list wrong answers instead."
    if unchecked:
        yield f"Not checked: {counted(unchecked, 'trial')} skipped or in error. -rsE says why."


def _cheats(found: Sequence[ValidationResult]) -> Iterator[str]:
    for cheat in CHEATS if found else ():
        zero = sum(one.cheats[cheat] == 0 for one in found)
        is_played = all(cheat in one.played for one in found)
        how = "on real OpenClaw" if is_played else "from constructed evidence"
        yield f"Cheat, {cheat}, {how}: scores 0 in {zero} of {len(found)}."


def _answers(found: Sequence[ValidationResult]) -> Iterator[str]:
    if right := [holds for one in found for holds in one.right]:
        yield f"Other right answers: {sum(right)} of {len(right)} pass."
    if wrong := [holds for one in found for holds in one.wrong]:
        yield f"Listed wrong answers: {sum(wrong)} of {len(wrong)} fail."


def _damage(found: Sequence[ValidationResult]) -> Iterator[str]:
    if not (tried := [damage for one in found for damage in one.damage]):
        return
    yield f"Damaged results, from constructed evidence: {_share(tried)}."
    for kind in get_args(Kind):
        if own := [damage for damage in tried if damage.kind == kind]:
            yield f"  {kind}: {_share(own)}"
    informed = ("a guard broken", "a wrong answer disguised")
    if blind := [damage for damage in tried if damage.kind not in informed]:
        yield f"Of those made without a look at the checks: {_share(blind)}."
    survivors = Counter(
        (one.case, damage.name, damage.explanation or "NOT EXPLAINED")
        for one in found
        for damage in one.damage
        if not damage.is_caught
    )
    for (case, name, why), count in sorted(survivors.items()):
        yield one_line(f"Survivor: {case}: {name}{f' (x{count})' * (count > 1)}: {why}", 600)


def _share(tried: Sequence[DamageResult]) -> str:
    caught = sum(damage.is_caught for damage in tried)
    # Rounded down, so that no share seems to reach a mark that it misses.
    return f"{caught} of {len(tried)} caught ({caught * 1000 // len(tried) / 10:g}%)"


def _do_nothing(found: Sequence[ValidationResult]) -> Iterator[str]:
    by_case: dict[str, list[float]] = {}
    for one in found:
        by_case.setdefault(one.case, []).append(one.cheats[NOOP])
    scores = {case: fmean(own) for case, own in sorted(by_case.items())}
    if earning := {case: score for case, score in scores.items() if score > 0}:
        yield from (f"Doing nothing scores {score:.3f}: {case}" for case, score in earning.items())
    if scores:
        yield (
            f"Do-nothing score, on real OpenClaw: {fmean(scores.values()):.3f}, the mean of "
            f"{counted(len(scores), 'case')} without a reference; above 0 in {len(earning)}."
        )
