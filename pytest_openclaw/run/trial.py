"""One trial, from its fixtures to its record."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.core.errors import NotRun, OpenClawError, TrialError, Unproved
from pytest_openclaw.core.evidence import Evidence, EvidenceLost
from pytest_openclaw.core.grade import CheckResult, Grade, Verdict
from pytest_openclaw.core.record import Record
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import map_strings, printable
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.judge_request import Rubric
from pytest_openclaw.grading.scoring import guards_broken, run_checks, score
from pytest_openclaw.results.identity import FROM_A_FIXTURE
from pytest_openclaw.results.store import attempt_folder, load_attempts, save_evidence, write_whole
from pytest_openclaw.run.execution import Performance
from pytest_openclaw.run.history import StoredTrial, matching, stored_trials
from pytest_openclaw.run.identity import as_graded
from pytest_openclaw.run.judging import Judge, TrialJudge
from pytest_openclaw.run.replay import Diverged, Recorder, Replay
from pytest_openclaw.run.run import Run, require_a_scorer
from pytest_openclaw.run.session import Session
from pytest_openclaw.run.settings import Contestant, Settings
from pytest_openclaw.run.setup import PlannedTrial, case_info, contestant_info
from pytest_openclaw.sandbox.scripts import CodeRunner

_CUT_NOTE = "The judge did not see all of the evidence:"
_PLACE = {"label", "arm"}
_UNGRADED = {"outcome": "error", "reason": "The run ended before it was graded."}


class Trial:
    def __init__(self, run: Run, planned: PlannedTrial) -> None:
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
        self._panel: TrialJudge | None = None
        self._evidence: Evidence | None = None
        self._given_up: list[Evidence] = []
        """What each attempt that met a fault left."""
        self._decisive: int | None = None
        """The index of the attempt whose broken guard settled the score, whatever came after."""

    @property
    def secrets(self) -> Secrets:
        if self._agent:
            return self._agent.secrets()
        return self.run.secrets_for(name for name in self.case.env if name in os.environ)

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
        self._panel = TrialJudge(
            self.run,
            settings,
            self.planned.test,
            self.case,
            who,
            self._for_the_judge,
            tape,
            lambda: self.secrets,
        )
        return Judge(self._panel)

    def play(self, session: Session, judge: Judge | None) -> None:
        """Run a case file's turns, unless a stored trial will do, and grade the result."""
        assert self._agent
        setup, attempts = self._agent.setup, self._agent.attempts
        code = CodeRunner(lambda: setup.backend, setup.has_network)
        if self.run.options.run.resume and not attempts.made:
            for stored in matching(
                self.run.earlier_runs, self.planned.slot, self._agent.fingerprints.agent
            ):
                if self._is_usable(stored, code) and self._adopt(stored):
                    self.record.fingerprints = self._agent.fingerprints.model_copy()
                    break
        if not self._evidence:
            with suppress(Diverged, TrialError, NotRun):  # It is kept as attempts.error.
                for turn in self.case.turns:
                    session.send(turn.prompt, new_conversation=turn.new_conversation)
                    taken = attempts.made[-1].traffic.trajectory.turns[-1]
                    if self.case.ends_at_a_failed_turn and (taken.problem or taken.stopped):
                        break
            self._collect()
            if isinstance(attempts.error, Diverged):
                self.record.grade = attempts.error.grade
                return
            if attempts.error and (isinstance(attempts.error, Unproved) or not self._evidence):
                raise attempts.error
            # Should this process be killed while it grades, the agent's work is not lost.
            self._files.save_record(self.record.model_copy(update=_UNGRADED))
        self._grade(code, judge)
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
        if self._decisive is None:
            error = (self._agent and self._agent.attempts.error) or error
            error = (self._panel and self._panel.error) or error
        self._decide(error, failure)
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
            self._given_up = left if self._agent.attempts.error else left[:-1]
            self._files.save_evidence(left)
            self.record.has_evidence = not self._agent.attempts.error

    def _is_usable(self, stored: StoredTrial, code: CodeRunner) -> bool:
        """One that ended in a fault has a score only as long as one of its guards is broken."""
        attempts = stored.record.attempts
        if not (attempts and attempts[-1].error):
            return True
        left = load_attempts(stored.folder, len(attempts))
        return any(self._guards_broken(evidence, code) for evidence in left)

    def _guards_broken(self, evidence: Evidence, code: CodeRunner) -> list[CheckResult]:
        case = self.case
        subject = Subject(evidence, case.path.parent, code)
        return [] if case.suite else guards_broken(case.checks, case.path, subject)

    def _adopt(self, stored: StoredTrial) -> bool:
        """Take over a stored trial's evidence, unless it is damaged."""
        attempts = stored.record.attempts
        if not (left := load_attempts(stored.folder, len(attempts))):
            return False
        self._files.copy_evidence(stored)
        self._evidence = left[-1]
        self._given_up = left if attempts and attempts[-1].error else left[:-1]
        ours = {"run": self.record.run, "test": self.record.test, "case": self.record.case}
        ungraded = {"grade": None, "judging": None, "reason": None}
        origin = {"reused_from": stored.record.reused_from or stored.record.run}
        self.record = stored.record.model_copy(update=ours | ungraded | origin, deep=True)
        return True

    def _grade(self, code: CodeRunner, judge: Judge | None) -> None:
        """Only what has changed since a reused trial was graded is done again."""
        case, prints, panel = self.case, self.record.fingerprints, self._panel
        assert prints
        # Nothing can be known about a judge that a conftest.py supplies.
        is_ours = judge is None or type(judge) is Judge
        ours = panel.fingerprint if panel else None
        judged_by = ours if is_ours else f"{FROM_A_FIXTURE}{uuid.uuid4().hex}"
        prints = self.record.fingerprints = as_graded(prints, case, judged_by)
        assert prints.grading
        require_a_scorer(self.case, has_judge=bool(prints.judge))
        evidence = self._so_far()
        if self._grade_by_attempts_given_up(code):
            return
        if case.treatment:
            self.record.skill_loaded = case.treatment.skill_was_loaded(evidence)
            case.treatment.prove(evidence)
        try:
            checks = self._stored_checks(prints.grading) or self._check(code)
        except TrialError as error:
            if not evidence.crashed:
                raise
            remark = f"its own command ended OpenClaw, so its work cannot be checked. {error}"
            self.record.grade = Grade(score=0, passed=False, remark=remark)
            return
        verdict = None
        try:
            if judge and prints.judge and case.judge:
                verdict = self._verdict(judge, case.judge, checks)
        except OpenClawError:
            if case.suite or not any(check.broke_a_guard for check in checks):
                raise
            self._decisive = len(self.record.attempts) - 1
        grade = case.rule.score(checks, verdict, evidence)
        # A suite's own grader may read any file.
        if case.suite and grade.score < 1 and not evidence.crashed and (lost := evidence.lost()):
            raise EvidenceLost(lost)
        self.record.grade = grade

    def _grade_by_attempts_given_up(self, code: CodeRunner) -> bool:
        """Whether a guard was broken in one. If not, and the last was given up too, raise why."""
        for index, evidence in enumerate(self._given_up):
            if broken := self._guards_broken(evidence, code):
                remark = f"the guard was broken in attempt {index + 1}, which then met a fault"
                self.record.grade = score(broken, None).model_copy(update={"remark": remark})
                self.record.has_evidence, self._decisive = True, index
                return True
        if self._agent and self._agent.attempts.error:
            raise self._agent.attempts.error
        if self.record.attempts and (fault := self.record.attempts[-1].error):
            self.record.has_evidence = False
            raise TrialError(fault)
        return False

    def _check(self, code: CodeRunner) -> list[CheckResult]:
        case, evidence = self.case, self._so_far()
        if evidence.gaps.is_total:
            raise EvidenceLost(evidence.lost() or "")
        subject = Subject(evidence, case.path.parent, code)
        return [*run_checks(case.checks, case.path, subject), *case.rule.examine(subject)]

    def _verdict(self, judge: Judge, rubric: Rubric, checks: list[CheckResult]) -> Verdict:
        if not (self._panel and type(judge) is Judge):
            return judge.assess(
                *rubric.criteria, threshold=rubric.threshold, anchors=rubric.anchors
            )
        if same := self._panel.judged_alike(rubric, checks, self._earlier_grades()):
            return self._take_verdicts(same)[0]
        return self._panel.assess(rubric, checks)

    def _earlier_grades(self) -> list[StoredTrial]:
        """Of this very evidence."""
        runs = self.run.earlier_runs if self.record.reused_from else []
        stored = stored_trials(runs, self.planned.slot)
        return [one for one in stored if one.record.id == self.record.id and one.record.grade]

    def _stored_checks(self, fingerprint: str) -> list[CheckResult] | None:
        """Not when asked to regrade, nor for a plugin's checks, whose code is in no fingerprint."""
        is_known = all(type(check) in BUILT_IN.values() for check in self.case.checks)
        alike = (
            one
            for one in self._earlier_grades()
            if one.record.fingerprints and one.record.fingerprints.grading == fingerprint
        )
        same = next(alike, None)
        if self.run.regrades or not (is_known and same and same.record.grade):
            return None
        results = same.record.grade.checks
        pairs = zip(results, self.case.checks, strict=False)
        moved = [result.model_copy(update={"line": check.line}) for result, check in pairs]
        return [*moved, *results[len(moved) :]]

    def _take_verdicts(self, stored: StoredTrial) -> list[Verdict]:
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
            # A grade that needed no verdict still belongs with those of the run's judge.
            judge = self._panel.endpoint if self.case.judge else None
            if judge and record.grade and not (record.grade.verdicts or record.judging.model):
                record.judging.model = self.run.resolve(judge)[0].model
        record.notes = [note for note in record.notes if not note.startswith(_CUT_NOTE)]
        for verdict in record.grade.verdicts if record.grade else ():
            record.notes += [f"{_CUT_NOTE} {'; '.join(verdict.cuts)}."] if verdict.cuts else []

    def _grade_by_hand(self, failure: str | None) -> OpenClawError | None:
        if not self.record.attempts:
            if failure:
                return TrialError(f"The test failed before it sent the agent anything: {failure}")
            return NotRun("the test sent the agent nothing")
        left = self._evidence
        if failure and left and not left.crashed and (lost := left.lost()):
            return EvidenceLost(lost)
        verdicts = self._panel.verdicts if self._panel else []
        if self._panel and self._panel.exchanges and self.record.fingerprints:
            self.record.fingerprints.judge = self._panel.fingerprint
        self.record.grade = Grade(score=0 if failure else 1, passed=not failure, verdicts=verdicts)
        return None

    def _store(self) -> None:
        if self._panel and self._panel.exchanges:
            self._files.save_judging(self._panel.exchanges)
        self._files.save_record(self.record)
        if self._agent and isinstance(self._agent.tape, Recorder) and self.record.grade:
            index = -1 if self._decisive is None else self._decisive
            self._agent.tape.save(
                self._agent.attempts.made[index], self.record.grade, self._agent.fingerprints
            )


# Writing one trial's folder.

_JUDGE_FILE = "judge.json"


class TrialFiles:
    def __init__(self, run: Run, planned: PlannedTrial, secrets: Callable[[], Secrets]) -> None:
        self.folder = run.folder.trial(planned.slot)
        self._run, self._planned, self._secrets = run, planned, secrets

    def save_evidence(self, attempts: Sequence[Evidence]) -> None:
        key_paths = self._planned.case.key_paths
        with self._writing():
            for number, evidence in enumerate(attempts[:-1], start=1):
                save_evidence(attempt_folder(self.folder, number), evidence, key_paths)
            save_evidence(self.folder, attempts[-1], key_paths)

    def copy_evidence(self, stored: StoredTrial) -> None:
        without_grade = shutil.ignore_patterns("trial.json", _JUDGE_FILE)
        with self._writing():
            shutil.copytree(stored.folder, self.folder, ignore=without_grade, dirs_exist_ok=True)

    def save_judging(self, exchanges: list[dict[str, Any]]) -> None:
        content = {
            "format_version": 1,
            "exchanges": map_strings(exchanges, self._secrets().scrub),
        }
        with self._writing():
            write_whole(self.folder / _JUDGE_FILE, json.dumps(content, indent=2) + "\n")

    def copy_judging(self, stored: StoredTrial) -> None:
        if (exchanges := stored.folder / _JUDGE_FILE).exists():
            with self._writing():
                shutil.copy(exchanges, self.folder)

    def save_record(self, record: Record) -> None:
        with self._writing():
            self._run.folder.save_record(self._planned.slot, self._secrets().scrub_model(record))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """After a failure, every later trial would be paid for and lost too, so the run stops."""
        try:
            yield
        except OSError as error:
            reason = f"Cannot write results to {self._run.store.path}: {error.strerror or error}."
            self._run.ledger.stop(reason)
            raise TrialError(reason) from None
