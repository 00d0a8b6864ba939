"""Grading a trial: from what its attempts left to a grade, by the case's checks, judge and rule."""

import uuid
from dataclasses import dataclass

from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.steps import Prompt
from pytest_openclaw.core.errors import OpenClawError, TrialError, Unproved
from pytest_openclaw.core.evidence import EvidenceLost
from pytest_openclaw.core.grade import CheckResult, Grade, Verdict
from pytest_openclaw.core.record import Record
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.judge_request import Rubric
from pytest_openclaw.grading.scoring import guards_broken, run_checks, score, step_scores
from pytest_openclaw.results.identity import FROM_A_FIXTURE
from pytest_openclaw.results.store import RunFolder
from pytest_openclaw.run.execution import Execution
from pytest_openclaw.run.history import StoredTrial, graded_alike, gradings_of
from pytest_openclaw.run.identity import as_graded
from pytest_openclaw.run.judging import Judge, TrialJudge
from pytest_openclaw.run.run import Run, require_a_scorer


@dataclass
class TrialGrader:
    """Grades one execution, and notes in the record what it was graded by.

    Of a stored trial, only what has changed since it was last graded is done again.
    """

    run: Run
    case: Case
    record: Record
    execution: Execution
    judge: TrialJudge | None
    deciding_attempt: int = -1
    """The index of the attempt that the grade rests on."""
    verdicts_from: StoredTrial | None = None
    """The earlier grading whose verdicts were used again."""

    def grade_case(self, fixture: Judge | None) -> Grade:
        """`fixture` is the value of `openclaw_judge`, which a conftest.py may have replaced."""
        case, execution = self.case, self.execution
        if isinstance(execution.error, Unproved):
            raise execution.error
        has_judge = self._note_graders(fixture)
        require_a_scorer(case, has_judge=has_judge)
        if settled := self._broken_before_a_fault():
            return settled
        if execution.error:
            self.record.has_evidence = False
            raise execution.error
        evidence = execution.evidence
        for extension in case.extensions:
            extension.before_grading(evidence, self.record)
        try:
            checks = self._stored_checks() or self._run_checks()
        except TrialError as error:
            if not evidence.crashed:
                raise
            remark = f"its own command ended OpenClaw, so its work cannot be checked. {error}"
            return Grade(score=0, passed=False, remark=remark)
        verdict = None
        try:
            if fixture and has_judge and case.judge:
                verdict = self._verdict(fixture, case.judge, checks)
        except OpenClawError:  # After a broken guard the score is 0, whatever the judge would say.
            if case.suite or not any(check.broke_a_guard for check in checks):
                raise
        grade = case.rule.score(checks, verdict, evidence)
        if not 0 <= grade.score <= 1:
            rule = type(case.rule).__name__
            raise TrialError(f"{rule} gave the score {grade.score:g}, which is not from 0 to 1.")
        described = {n: step.describe() for n, step in case.numbered_steps().items()}
        grade.steps = grade.steps or step_scores(checks, described, evidence.trajectory.step)
        # A suite's own grader may read any file.
        if case.suite and grade.score < 1 and not evidence.crashed and (lost := evidence.lost()):
            raise EvidenceLost(lost)
        return grade

    def grade_test(self, failure: str | None) -> Grade:
        """A hand-written test scores 1, or 0 when its own code raised `failure`."""
        evidence, judge = self.execution.evidence, self.judge
        if failure and not evidence.crashed and (lost := evidence.lost()):
            raise EvidenceLost(lost)
        verdicts = judge.verdicts if judge else []
        if (stored := self.execution.stored) and stored.record.grade:
            verdicts = self._reuse_verdicts(stored) if stored.record.grade.verdicts else []
        if judge and judge.exchanges and self.record.fingerprints:
            self.record.fingerprints.judge = judge.fingerprint
        return Grade(score=0 if failure else 1, passed=not failure, verdicts=verdicts)

    def _note_graders(self, fixture: Judge | None) -> bool:
        """Put the checks and the judge into the trial's identity. Is there a judge?"""
        assert self.record.fingerprints
        judged_by = self.judge.fingerprint if self.judge else None
        if fixture and type(fixture) is not Judge:  # Nothing can be known about someone else's.
            judged_by = f"{FROM_A_FIXTURE}{uuid.uuid4().hex}"
        self.record.fingerprints = as_graded(self.record.fingerprints, self.case, judged_by)
        return bool(judged_by)

    def _broken_before_a_fault(self) -> Grade | None:
        if not (found := guard_broken_before_a_fault(self.case, self.execution)):
            return None
        index, broken = found
        self.deciding_attempt, self.record.has_evidence = index, True
        remark = f"the guard was broken in attempt {index + 1}, which then met a fault"
        return score(broken, None).model_copy(update={"remark": remark})

    def _run_checks(self) -> list[CheckResult]:
        case, evidence = self.case, self.execution.evidence
        if evidence.gaps.is_total:
            raise EvidenceLost(evidence.lost() or "")
        subject = Subject(evidence, case.path.parent, self.execution.code)
        return [*run_checks(case.all_checks, case.path, subject), *case.rule.examine(subject)]

    def _stored_checks(self) -> list[CheckResult] | None:
        """Not in a regrade, nor for a plugin's checks or rule, whose code is in no fingerprint."""
        record, prints = self.record, self.record.fingerprints
        assert prints
        assert prints.grading
        modules = (type(one).__module__ for one in (*self.case.all_checks, self.case.rule))
        if self.run.regrades or not all(name.startswith("pytest_openclaw.") for name in modules):
            return None
        same = graded_alike(self._earlier_runs, record.slot, record.id, prints.grading)
        if not (same and (grade := same.record.grade)):
            return None
        pairs = zip(grade.checks, self.case.all_checks, strict=False)
        moved = [result.model_copy(update={"line": check.line}) for result, check in pairs]
        return [*moved, *grade.checks[len(moved) :]]

    def _verdict(self, fixture: Judge, rubric: Rubric, checks: list[CheckResult]) -> Verdict:
        if not (self.judge and type(fixture) is Judge):
            return fixture.assess(
                *rubric.criteria, threshold=rubric.threshold, anchors=rubric.anchors
            )
        gradings = gradings_of(self._earlier_runs, self.record.slot, self.record.id)
        if same := self.judge.judged_alike(rubric, checks, gradings):
            return self._reuse_verdicts(same)[0]
        return self.judge.assess(rubric, checks)

    @property
    def _earlier_runs(self) -> list[RunFolder]:
        """Those that may have graded this evidence, which none has if it is new."""
        return self.run.earlier_runs if self.execution.stored else []

    def _reuse_verdicts(self, stored: StoredTrial) -> list[Verdict]:
        assert stored.record.grade
        self.record.judging, self.verdicts_from = stored.record.judging, stored
        return stored.record.grade.verdicts


def guard_broken_before_a_fault(
    case: Case, execution: Execution
) -> tuple[int, list[CheckResult]] | None:
    """The index of the first attempt that broke guards and was then given up, and those guards."""
    if execution.broken_guards:
        return execution.broken_guards
    asked = [n for n, entry in enumerate(case.turns, start=1) if isinstance(entry, Prompt)]
    for index, evidence in enumerate([] if case.suite else execution.given_up):
        subject = Subject(evidence, case.path.parent, execution.code)
        if broken := guards_broken(case.all_checks, case.path, subject, max(asked, default=0)):
            execution.broken_guards = index, broken
            break
    return execution.broken_guards
