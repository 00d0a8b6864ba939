"""One trial, from its fixtures to its record."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.rubric import Rubric
from pytest_openclaw.cases.treatment import Unproved
from pytest_openclaw.errors import NotRun, OpenClawError, TrialError
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import CheckResult, Grade, run_checks
from pytest_openclaw.grading.hearing import SuiteRubric
from pytest_openclaw.grading.verdict import Verdict
from pytest_openclaw.replay.player import Diverged
from pytest_openclaw.results.evidence_files import load_evidence
from pytest_openclaw.results.record import Record
from pytest_openclaw.run.contestants import Contestant
from pytest_openclaw.run.judging import Judge, Panel
from pytest_openclaw.run.performance import Performance
from pytest_openclaw.run.reuse import Stored, graded_alike, grading_fingerprint, matching
from pytest_openclaw.run.run import Run, require_a_scorer
from pytest_openclaw.run.settings import Settings
from pytest_openclaw.run.setup import Planned, case_info, contestant_info
from pytest_openclaw.run.tape import Recorder, Replay
from pytest_openclaw.run.trial_files import TrialFiles
from pytest_openclaw.runtime.session import Session
from pytest_openclaw.secrets import Secrets
from pytest_openclaw.text import printable

_CUT_NOTE = "The judge did not see all of the evidence:"
_PLACE = {"label", "arm"}
_UNGRADED = {"outcome": "error", "reason": "The run ended before it was graded."}


class Trial:
    def __init__(self, run: Run, planned: Planned) -> None:
        self.run = run
        self.planned = planned
        self.case = planned.case
        self.record = Record(
            id=uuid.uuid4().hex,
            run=run.id,
            test=planned.test,
            case=case_info(self.case),
            contestant=contestant_info(planned.contestant),
            trial=planned.number,
            outcome="skipped",
        )
        self.is_concluded = False
        self._files = TrialFiles(run, planned, lambda: self.secrets)
        self.folder = self._files.folder
        self._agent: Performance | None = None
        self._panel: Panel | None = None
        self._evidence: Evidence | None = None

    @property
    def secrets(self) -> Secrets:
        return self._agent.secrets() if self._agent else self.run.secrets_for(())

    def open(
        self,
        contestant: Contestant,
        agent: Agent,
        settings: Settings,
        fragment: Mapping[str, Any],
        workspace: Path,
    ) -> Session:
        self.run.ledger.check_running()
        # The label says where the record belongs, so no fixture can change it.
        contestant = contestant.replace(**self.planned.contestant.model_dump(include=_PLACE))
        setup = self.run.setup(self.planned, contestant, agent, settings, fragment)
        self._agent = Performance(self.run, self.planned, setup, workspace)
        self.record.contestant = setup.describe_contestant()
        return Session(self._agent.attempts)

    def judge(self, settings: Settings) -> Judge:
        who, tape = self.record.contestant, self._agent.tape if self._agent else None
        self._panel = Panel(
            self.run, settings, self.planned.test, self.case, who, self._for_the_judge, tape
        )
        return Judge(self._panel)

    def play(self, session: Session, judge: Judge | None) -> None:
        """Run a case file's turns, unless a stored trial will do, and grade the result."""
        assert self._agent
        setup, attempts = self._agent.setup, self._agent.attempts
        if self.run.options.run.resume and not attempts.made:
            for stored in matching(
                self.run.earlier_runs, self.planned.slot, self._agent.fingerprint
            ):
                if self._adopt(stored):
                    break
        if not self._evidence:
            with suppress(Diverged):
                for turn in self.case.turns:
                    session.send(turn.prompt, new_conversation=turn.new_conversation)
                    taken = attempts.made[-1].traffic.trajectory.turns[-1]
                    if self.case.ends_at_a_failed_turn and (taken.problem or taken.stopped):
                        break
            self._collect()
            if isinstance(attempts.error, Diverged):
                self.record.grade = attempts.error.grade
                return
            if attempts.error:
                raise attempts.error
            # Should this process be killed while it grades, the agent's work is not lost.
            self._files.save_record(self.record.model_copy(update=_UNGRADED))
        self._grade(CodeRunner(lambda: setup.backend, setup.has_network), judge)
        if isinstance(tape := self._agent.tape, Replay) and self.record.grade:
            self.record.grade = tape.held_to_its_score(self.record.grade)

    def conclude(self, error: OpenClawError | None, failure: str | None) -> Record:
        """Store the record. `failure` is what a hand-written test's own code raised."""
        self.is_concluded = True
        if error and self._agent and not self._evidence:
            self._agent.attempts.give_up(error)
        try:
            self._collect(is_whole=not failure)
        except OpenClawError as unstored:
            error = error or unstored
        # A fault counts even when a hand-written test has caught it.
        error = (self._agent and self._agent.attempts.error) or error
        self._decide((self._panel and self._panel.error) or error, failure)
        self.record = self.secrets.scrub_model(self.record)
        try:
            self._store()
        except TrialError as unsaved:
            self._decide(unsaved, None)
        return self.record

    def _so_far(self) -> Evidence:
        if self._evidence:
            return self._evidence
        assert self._agent
        return self._agent.evidence_so_far()

    def _for_the_judge(self) -> Evidence:
        treatment = self.case.treatment
        return treatment.blind(self._so_far()) if treatment else self._so_far()

    def _collect(self, *, is_whole: bool = True) -> None:
        if self._evidence or not self._agent:
            return
        if left := self._agent.finish(self.record, is_whole=is_whole):
            if isinstance(tape := self._agent.tape, Replay):
                left[-1] = tape.at_the_recorded_time(left[-1])
            self._evidence = left[-1]
            self._files.save_evidence(left)
            self.record.has_evidence = not self._agent.attempts.error

    def _adopt(self, stored: Stored) -> bool:
        """Take over a stored trial's evidence, unless it is damaged."""
        if not (evidence := load_evidence(stored.folder)):
            return False
        self._files.copy_evidence(stored)
        self._evidence = evidence
        ours = {"run": self.record.run, "test": self.record.test, "case": self.record.case}
        ungraded = {"grade": None, "judging": None, "reason": None}
        origin = {"reused_from": stored.record.reused_from or stored.record.run}
        self.record = stored.record.model_copy(update=ours | ungraded | origin, deep=True)
        return True

    def _grade(self, code: CodeRunner, judge: Judge | None) -> None:
        """Only what has changed since a reused trial was graded is done again."""
        case, prints, panel = self.case, self.record.fingerprints, self._panel
        assert prints
        if case.treatment:
            self.record.skill_loaded = case.treatment.skill_was_loaded(self._so_far())
            case.treatment.prove(self._so_far())
        # Nothing can be known about a judge that a conftest.py supplies.
        is_ours = judge is None or type(judge) is Judge
        prints.judge = (panel.fingerprint if panel else None) if is_ours else uuid.uuid4().hex
        prints.grading = grading_fingerprint(self.case, prints.judge)
        require_a_scorer(self.case, has_judge=bool(prints.judge))
        checks = self._stored_checks(prints.grading)
        if checks is None:
            subject = Subject(self._so_far(), case.path.parent, code)
            checks = [*run_checks(case.checks, case.path, subject), *case.rule.examine(subject)]
        verdict = None
        if judge and prints.judge and (rubric := self.case.judge):
            same = self._graded_alike("judge", prints.judge)
            if same and verdict_stands(rubric, same.record.grade, checks):
                verdict = self._take_verdicts(same)[0]
            elif panel and is_ours:
                verdict = panel.assess(rubric, checks)
            else:
                verdict = judge.assess(
                    *rubric.criteria, threshold=rubric.threshold, anchors=rubric.anchors
                )
        self.record.grade = case.rule.score(checks, verdict, self._so_far())

    def _graded_alike(self, part: Literal["grading", "judge"], value: str) -> Stored | None:
        runs = self.run.earlier_runs if self.record.reused_from else []
        return graded_alike(runs, self.planned.slot, self.record.id, part, value)

    def _stored_checks(self, fingerprint: str) -> list[CheckResult] | None:
        """Not when asked to regrade, nor for a plugin's checks, whose code is in no fingerprint."""
        is_known = all(type(check) in BUILT_IN.values() for check in self.case.checks)
        same = self._graded_alike("grading", fingerprint)
        if self.run.regrades or not (is_known and same and same.record.grade):
            return None
        results = same.record.grade.checks
        pairs = zip(results, self.case.checks, strict=False)
        moved = [result.model_copy(update={"line": check.line}) for result, check in pairs]
        return [*moved, *results[len(moved) :]]

    def _take_verdicts(self, stored: Stored) -> list[Verdict]:
        assert stored.record.grade
        self.record.judging = stored.record.judging
        self._files.copy_judging(stored)
        return stored.record.grade.verdicts

    def _decide(self, error: OpenClawError | None, failure: str | None) -> None:
        record = self.record
        record.is_unproved = isinstance(error, Unproved)
        if isinstance(error, Diverged):
            record.grade, failure, error = error.grade, str(error), None
        elif not error and self.case.is_hand_written:
            error = self._grade_by_hand(failure)
        if error:
            record.outcome = "skipped" if isinstance(error, NotRun) else "error"
            record.grade, record.reason = None, printable(str(error))
        else:
            assert record.grade
            record.outcome = "passed" if record.grade.passed else "failed"
            record.reason = failure and printable(failure)
        if self._panel and not record.judging:
            record.judging = self._panel.describe()
        record.notes = [note for note in record.notes if not note.startswith(_CUT_NOTE)]
        for verdict in record.grade.verdicts if record.grade else ():
            record.notes += [f"{_CUT_NOTE} {'; '.join(verdict.cuts)}."] if verdict.cuts else []

    def _grade_by_hand(self, failure: str | None) -> OpenClawError | None:
        if not self.record.attempts:
            if failure:
                return TrialError(f"The test failed before it sent the agent anything: {failure}")
            return NotRun("the test sent the agent nothing")
        verdicts = self._panel.verdicts if self._panel else []
        self.record.grade = Grade(score=0 if failure else 1, passed=not failure, verdicts=verdicts)
        return None

    def _store(self) -> None:
        if self._panel and self._panel.exchanges:
            self._files.save_judging(self._panel.exchanges)
        self._files.save_record(self.record)
        if self._agent and isinstance(self._agent.tape, Recorder) and self.record.grade:
            self._agent.tape.save(self._agent.attempts.made[-1], self.record.grade)


def verdict_stands(rubric: Rubric, stored: Grade | None, checks: Sequence[CheckResult]) -> bool:
    """A suite's judge may be told how the checks went, and then must have been told the same."""
    if not (stored and isinstance(rubric, SuiteRubric)):
        return bool(stored)
    return rubric.told_of(stored.checks) == rubric.told_of(checks)
