"""One trial from its fixtures to its record. `run_trial` is the way through it."""

import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.core.errors import NotRun, OpenClawError, TrialError, Unproved
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.record import Record
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import map_strings, printable
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.grading.documents import without_secret_files
from pytest_openclaw.results.store import attempt_folder, load_attempts, save_evidence, write_whole
from pytest_openclaw.run.execution import Execution, TrialRunner
from pytest_openclaw.run.grading import TrialGrader, guard_broken_before_a_fault
from pytest_openclaw.run.history import StoredTrial, matching
from pytest_openclaw.run.judging import Judge, TrialJudge
from pytest_openclaw.run.outside_http import OutsideSetup
from pytest_openclaw.run.recorded_model import Diverged
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.session import Session
from pytest_openclaw.run.settings import Contestant, Settings
from pytest_openclaw.run.spec import PlannedTrial, case_info, contestant_info

_CUT_NOTE = "The judge did not see all of the evidence:"
_JUDGE_FILE = "judge.json"


def run_trial(trial: "Trial", judge: Judge | None) -> None:
    """Execute, grade and store a trial of a case file. A fault is stored, and then raised."""
    try:
        execution = trial.execution or trial.resume() or trial.execute()
        trial.grade(execution, judge)
    except OpenClawError as error:
        trial.store(error)
        raise
    trial.store()


def end_trial(trial: "Trial", error: OpenClawError | None, failure: str | None = None) -> None:
    """Grade and store a hand-written test once it has run, or store a trial that was cut off.

    `failure` is what the test's own code raised.
    """
    runner = trial.runner
    try:
        if runner and not trial.execution:
            if error:
                runner.give_up(error)
            trial.collect(is_whole=not failure)
    except OpenClawError as unstored:
        error = error or unstored
    # A fault counts even when the test has caught it.
    error = (trial.judge and trial.judge.error) or (runner and runner.error) or error
    try:
        trial.grade_test(error, failure)
    except OpenClawError as fault:
        trial.store(fault)
    else:
        trial.store()


class Trial:
    """One scored run of a case by a contestant, which takes one or more attempts."""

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
        self.folder = run.folder.trial(planned.slot)
        self.runner: TrialRunner | None = None
        self.judge: TrialJudge | None = None
        self.execution: Execution | None = None
        self.is_stored = False
        self._grader: TrialGrader | None = None

    @property
    def secrets(self) -> Secrets:
        if self.runner:
            return self.runner.secrets()
        return self.run.secrets_for(OutsideSetup(self.case, Agent()))

    # For the fixtures

    def open_session(
        self,
        contestant: Contestant,
        agent: Agent,
        settings: Settings,
        config: Mapping[str, Any],
        workspace: Path,
    ) -> Session:
        self.run.ledger.check_running()
        # The label says where the record belongs, so no fixture can change it.
        place = self.planned.contestant.model_dump(include={"label", "arm", "openclaw_version"})
        spec = self.run.trial_spec(
            self.planned, contestant.replace(**place), agent, settings, config
        )
        self.runner = TrialRunner(self.run, self.planned, spec, workspace)
        self.record.contestant = self.runner.spec.describe_contestant()
        return Session(self.runner)

    def open_judge(self, settings: Settings) -> Judge:
        self.judge = TrialJudge(
            self.run,
            settings,
            self.planned.test,
            self.case,
            self.record.contestant,
            self._evidence_for_judge,
            (self.runner.replay or self.runner.recorder) if self.runner else None,
            lambda: self.secrets,
        )
        return Judge(self.judge)

    def _evidence_for_judge(self) -> Evidence:
        if self.execution:
            evidence = self.execution.evidence
        else:
            assert self.runner
            evidence = self.runner.evidence_so_far()
        for extension in self.case.extensions:
            evidence = extension.for_judge(evidence)
        return evidence

    # Execute

    def execute(self) -> Execution:
        assert self.runner
        self.runner.run_case()
        if not (execution := self.collect()):
            raise self.runner.error or TrialError("The case has no steps.")
        # Should this process be killed while it grades, the agent's work is not lost.
        ungraded = {"outcome": "error", "reason": "The run ended before it was graded."}
        self._write_record(self.secrets.scrub_model(self.record.model_copy(update=ungraded)))
        return execution

    def collect(self, *, is_whole: bool = True) -> Execution | None:
        """Stop the agent and save what it left."""
        assert self.runner
        if execution := self.runner.finish(self.record, is_whole=is_whole):
            self.execution = execution
            given_up = [attempt_folder(self.folder, n) for n in range(1, len(execution.attempts))]
            with self._writing():
                for folder, left in zip([*given_up, self.folder], execution.attempts, strict=True):
                    stored = without_secret_files(left, self.secrets)
                    save_evidence(folder, stored, self.case.key_paths)
            self.record.has_evidence = not execution.error
        return execution

    def resume(self) -> Execution | None:
        """With --openclaw-resume, a stored execution that ran under the same identity."""
        assert self.runner
        if not self.run.options.run.resume or self.runner.attempts:
            return None
        prints = self.runner.fingerprints
        for stored in matching(self.run.earlier_runs, self.planned.slot, prints.agent):
            execution = load_execution(stored, self.runner.code)
            # One that ended in a fault has a score only as long as one of its guards is broken.
            if execution and (
                not execution.error or guard_broken_before_a_fault(self.case, execution)
            ):
                self.reuse(execution)
                self.record.fingerprints = prints.model_copy()
                return execution
        return None

    def reuse(self, execution: Execution) -> None:
        """Take over a stored trial's evidence and record, without its grade."""
        stored = execution.stored
        assert stored
        without_grade = shutil.ignore_patterns("trial.json", _JUDGE_FILE)
        with self._writing():
            shutil.copytree(stored.folder, self.folder, ignore=without_grade, dirs_exist_ok=True)
        ours = {"run": self.record.run, "test": self.record.test, "case": self.record.case}
        ungraded = {"grade": None, "judging": None, "reason": None}
        origin = {"reused_from": stored.record.reused_from or stored.record.run}
        self.record = stored.record.model_copy(update=ours | ungraded | origin, deep=True)
        self.execution = execution

    # Grade

    def grade(self, execution: Execution, judge: Judge | None) -> None:
        if isinstance(execution.error, Diverged):
            self.grade_test(execution.error, None)
            return
        self._grader = TrialGrader(self.run, self.case, self.record, execution, self.judge)
        grade = self._grader.grade_case(judge)
        replay = self.runner.replay if self.runner else None
        self.record.grade = replay.held_to_its_score(grade) if replay else grade

    def grade_test(self, error: OpenClawError | None, failure: str | None) -> None:
        """By how the test ended. Raise `error`, unless it is a replay's failure."""
        if isinstance(error, Diverged):
            self.record.grade, failure = error.grade, str(error)
        elif error:
            raise error
        elif execution := self.execution:
            # A regrade does not run the test, so its stored result stands.
            failure = execution.stored.record.reason if execution.stored else failure
            self._grader = TrialGrader(self.run, self.case, self.record, execution, self.judge)
            self.record.grade = self._grader.grade_test(failure)
        elif failure:
            raise TrialError(f"The test failed before it sent the agent anything: {failure}")
        else:
            raise NotRun("the test sent the agent nothing")
        self.record.reason = failure and printable(failure)

    # Store

    def store(self, error: OpenClawError | None = None) -> None:
        """Write the record: with its grade, or with the error that left it without one."""
        self.is_stored = True
        self._set_outcome(error)
        self._describe_judging()
        self.record = self.secrets.scrub_model(self.record)
        try:
            self._write_judging()
            self._write_record(self.record)
        except TrialError as unsaved:
            self._set_outcome(unsaved)
        if (runner := self.runner) and runner.recorder and self.record.grade:
            attempt = runner.attempts[self._grader.deciding_attempt if self._grader else -1]
            runner.recorder.save(attempt, self.record.grade, runner.fingerprints)

    def _set_outcome(self, error: OpenClawError | None) -> None:
        record = self.record
        record.is_unproved = isinstance(error, Unproved)
        if error:
            record.outcome = "skipped" if isinstance(error, NotRun) else "error"
            record.grade, record.reason = None, printable(str(error))
        else:
            assert record.grade
            record.outcome = "passed" if record.grade.passed else "failed"

    def _describe_judging(self) -> None:
        record = self.record
        if self.judge and not record.judging:
            record.judging = self.judge.describe()
            # A grade that needed no verdict still belongs with those of the run's judge.
            judge = self.judge.endpoint if self.case.judge else None
            if judge and record.grade and not (record.grade.verdicts or record.judging.model):
                record.judging.model = self.run.resolve(judge)[0].model
        record.notes = [note for note in record.notes if not note.startswith(_CUT_NOTE)]
        for verdict in record.grade.verdicts if record.grade else ():
            record.notes += [f"{_CUT_NOTE} {'; '.join(verdict.cuts)}."] if verdict.cuts else []

    def _write_judging(self) -> None:
        file = self.folder / _JUDGE_FILE
        reused = self._grader.verdicts_from if self._grader else None
        with self._writing():
            if self.judge and self.judge.exchanges:
                exchanges = map_strings(self.judge.exchanges, self.secrets.scrub)
                content = {"format_version": 1, "exchanges": exchanges}
                write_whole(file, json.dumps(content, indent=2) + "\n")
            elif reused and (reused.folder / _JUDGE_FILE).exists():
                shutil.copy(reused.folder / _JUDGE_FILE, file)

    def _write_record(self, masked: Record) -> None:
        with self._writing():
            self.run.folder.save_record(self.planned.slot, masked)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """After a failure, every later trial would be paid for and lost too, so the run stops."""
        try:
            yield
        except OSError as error:
            reason = f"Cannot write results to {self.run.store.path}: {error.strerror or error}."
            self.run.ledger.stop(reason)
            raise TrialError(reason) from None


def load_execution(stored: StoredTrial, code: CodeRunner) -> Execution | None:
    """None when its evidence is missing or damaged."""
    attempts = stored.record.attempts
    if not (left := load_attempts(stored.folder, len(attempts))):
        return None
    fault = attempts[-1].error if attempts else None
    return Execution(left, TrialError(fault) if fault else None, code, stored)
