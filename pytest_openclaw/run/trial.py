"""One trial, from its fixtures to its record."""

import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.errors import NotRun, OpenClawError, TrialError
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import Grade, run_checks, score
from pytest_openclaw.grading.verdict import Verdict
from pytest_openclaw.relay.ledger import Account
from pytest_openclaw.replay.player import Diverged
from pytest_openclaw.results.evidence_files import load_evidence, save_evidence
from pytest_openclaw.results.record import Fingerprints, Record
from pytest_openclaw.results.store import write_whole
from pytest_openclaw.run.contestants import Contestant
from pytest_openclaw.run.judging import Judge, Panel
from pytest_openclaw.run.reuse import Stored, graded_alike, grading_fingerprint, matching
from pytest_openclaw.run.run import Run, require_a_scorer
from pytest_openclaw.run.settings import Settings
from pytest_openclaw.run.setup import Planned, Setup, case_info, contestant_info, task_fingerprint
from pytest_openclaw.run.summary import describe_attempt, notes_on
from pytest_openclaw.run.tape import Recorder, Replay
from pytest_openclaw.runtime.attempt import Brief
from pytest_openclaw.runtime.session import Attempts, Session
from pytest_openclaw.text import map_strings, printable
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Tree

_CUT_NOTE = "The judge did not see all of the evidence:"
_UNGRADED = "The run ended before it was graded."


class Trial:
    def __init__(self, run: Run, planned: Planned) -> None:
        self.run = run
        self.planned = planned
        self.case = planned.case
        self.folder = run.folder.trial(planned.slot)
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
        self._setup: Setup | None = None
        self._attempts: Attempts | None = None
        self._panel: Panel | None = None
        self._evidence: Evidence | None = None
        self._tape: Recorder | Replay | None = None
        self._workspace = Path()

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
        contestant = contestant.replace(label=self.planned.contestant.label)
        self._setup = self.run.setup(self.planned, contestant, agent, settings, fragment)
        self._workspace = workspace
        if folder := self.run.options.run.replay:
            self._tape = Replay(self.run, self.planned, self._setup, folder)
            self._setup = self._tape.setup
        elif (folder := self.run.options.run.record) and contestant.is_live:
            self._tape = Recorder(self.run, self.planned, self._setup, folder)
        self.record.contestant = self._setup.describe_contestant()
        self._attempts = Attempts(
            self._brief,
            self.run.instances,
            settings.retries,
            lambda message: self.run.notify(f"{self.case.id} ({contestant.label}): {message}"),
            context=self.case.context,
            mirror=workspace if self.case.is_hand_written else None,
        )
        return Session(self._attempts)

    def judge(self, settings: Settings) -> Judge:
        who = self.record.contestant
        self._panel = Panel(
            self.run, settings, self.planned.test, self.case, who, self._so_far, self._tape
        )
        return Judge(self._panel)

    def play(self, session: Session, judge: Judge | None) -> None:
        """Run a case file's turns, unless a stored trial will do, and grade the result."""
        assert self._setup
        assert self._attempts
        setup = self._setup
        if self.run.options.run.resume and not self._attempts.made:
            for stored in matching(self.run.earlier_runs, self.planned.slot, self._fingerprint):
                if self.adopt(stored):
                    break
        if not self._evidence:
            with suppress(Diverged):
                for turn in self.case.turns:
                    session.send(turn.prompt, new_conversation=turn.new_conversation)
            self._collect()
            if isinstance(self._attempts.error, Diverged):
                self.record.grade = self._attempts.error.grade
                return
            if self._attempts.error:
                raise self._attempts.error
            # Should this process be killed while it grades, the agent's work is not lost.
            self._store(self.record.model_copy(update={"outcome": "error", "reason": _UNGRADED}))
        self.grade(CodeRunner(lambda: setup.backend, setup.has_network), judge)

    def adopt(self, stored: Stored) -> bool:
        """Take over a stored trial's evidence, unless it is damaged."""
        if not (evidence := load_evidence(stored.folder)):
            return False
        self._evidence = evidence
        ours = self.record.model_dump(include={"run", "test"})
        fresh = {"case": self.record.case, "grade": None, "judging": None, "reason": None}
        origin = {"reused_from": stored.record.reused_from or stored.record.run}
        self.record = stored.record.model_copy(update=ours | fresh | origin, deep=True)
        without_grade = shutil.ignore_patterns("trial.json", "judge.json")
        with self._writing():
            shutil.copytree(stored.folder, self.folder, ignore=without_grade, dirs_exist_ok=True)
        return True

    def grade(self, code: CodeRunner, judge: Judge | None) -> None:
        """Only what has changed since a reused trial was graded is done again."""
        assert self._evidence
        assert self.record.fingerprints
        prints, panel = self.record.fingerprints, self._panel
        # Nothing can be known about a judge that a conftest.py supplies.
        is_ours = judge is None or type(judge) is Judge
        prints.judge = (panel.fingerprint if panel else None) if is_ours else uuid.uuid4().hex
        prints.grading = grading_fingerprint(self.case, prints.judge)
        require_a_scorer(self.case, has_judge=bool(prints.judge))
        if (same := self._graded_alike("grading", prints.grading)) and same.record.grade:
            pairs = zip(same.record.grade.checks, self.case.checks, strict=True)
            checks = [result.model_copy(update={"line": check.line}) for result, check in pairs]
        else:
            checks = run_checks(self.case, Subject(self._evidence, self.case.path.parent, code))
        verdict = None
        if judge and prints.judge:
            same = self._graded_alike("judge", prints.judge)
            verdict = self._keep_verdict(same) if same else self._ask(judge)
        self.record.grade = score(checks, verdict)

    def conclude(self, error: OpenClawError | None, failure: str | None) -> Record:
        """Store the record. `failure` is what a hand-written test's own code raised."""
        self.is_concluded = True
        record = self.record
        if error and self._attempts and not self._evidence:
            self._attempts.give_up(error)
        try:
            self._collect(is_whole=not failure)
        except OpenClawError as unstored:
            error = error or unstored
        # A fault counts even when a hand-written test has caught it.
        error = (self._attempts and self._attempts.error) or error
        error = (self._panel and self._panel.error) or error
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
        if isinstance(self._tape, Recorder) and self._attempts and record.grade:
            self._tape.save(self._attempts.made[-1])
        if self._panel and not record.judging:
            record.judging = self._panel.describe()
        record.notes = [note for note in record.notes if not note.startswith(_CUT_NOTE)]
        for verdict in record.grade.verdicts if record.grade else ():
            record.notes += [f"{_CUT_NOTE} {'; '.join(verdict.cuts)}."] if verdict.cuts else []
        self.record = self.run.secrets.scrub_model(record)
        try:
            self._store(self.record)
        except TrialError as unsaved:
            update = {"outcome": "error", "grade": None, "reason": str(unsaved)}
            self.record = self.record.model_copy(update=update)
        return self.record

    def _graded_alike(self, part: Literal["grading", "judge"], value: str) -> Stored | None:
        runs = self.run.earlier_runs if self.record.reused_from else []
        return graded_alike(runs, self.planned.slot, self.record.id, part, value)

    @cached_property
    def _seed(self) -> Tree:
        """Read at the first message, so that a test can add files until then."""
        return read_folder(self._workspace)

    @cached_property
    def _fingerprint(self) -> str:
        assert self._setup
        return self._setup.fingerprint(self._seed)

    def _brief(self) -> Brief:
        assert self._setup
        account = Account(self.run.ledger, self.planned.test, "agent")
        if self._setup.contestant.is_live:
            account.ledger.check_funds()
        brief = self._setup.brief(self._seed, account, self.run.notify)
        if not isinstance(self._tape, Replay):
            return brief
        self._tape.check_inputs(self._seed)
        return replace(brief, source=self._tape.source)

    def _so_far(self) -> Evidence:
        if self._evidence:
            return self._evidence
        assert self._attempts
        self.run.secrets.add(*(token for made in self._attempts.made for token in made.tokens))
        return self._attempts.evidence_so_far().without(self.run.secrets)

    def _collect(self, *, is_whole: bool = True) -> None:
        """Stop the agent, and store what each attempt left. A failed test may have ended early."""
        if self._evidence or not (self._setup and self._attempts):
            return
        self._attempts.finish()
        if not self._attempts.made:
            return
        made, record = self._attempts.made, self.record
        self._evidence = self._so_far()
        record.attempts = [describe_attempt(attempt) for attempt in made]
        record.environment = self._setup.describe_environment(made[-1].version)
        record.fingerprints = Fingerprints(
            agent=self._fingerprint, task=task_fingerprint(self.case)
        )
        record.stopped = next(
            (t.stopped for t in self._evidence.trajectory.turns if t.stopped), None
        )
        record.notes = list(notes_on(made[-1], self._setup))
        if isinstance(self._tape, Replay) and is_whole:
            self._finish_replay(self._tape, self._attempts)
        with self._writing():
            for number, attempt in enumerate(made[:-1], start=1):
                assert attempt.evidence
                evidence = attempt.evidence.without(self.run.secrets)
                save_evidence(self.folder / "attempts" / str(number), evidence, self.case.key_paths)
            save_evidence(self.folder, self._evidence, self.case.key_paths)
        record.has_evidence = not self._attempts.error

    def _finish_replay(self, replay: Replay, attempts: Attempts) -> None:
        for warning in replay.warnings():
            self.record.notes.append(warning)
            self.run.warn_once(warning)
        try:
            if not attempts.error:
                replay.finish()
        except OpenClawError as error:
            attempts.give_up(error)

    def _ask(self, judge: Judge) -> Verdict:
        rubric = self.case.judge
        assert rubric
        return judge.assess(*rubric.criteria, threshold=rubric.threshold, anchors=rubric.anchors)

    def _keep_verdict(self, stored: Stored) -> Verdict:
        assert stored.record.grade
        self.record.judging = stored.record.judging
        if (exchanges := stored.folder / "judge.json").exists():
            with self._writing():
                shutil.copy(exchanges, self.folder)
        return stored.record.grade.verdicts[0]

    def _grade_by_hand(self, failure: str | None) -> OpenClawError | None:
        if not self.record.attempts:
            if failure:
                return TrialError(f"The test failed before it sent the agent anything: {failure}")
            return NotRun("the test sent the agent nothing")
        verdicts = self._panel.verdicts if self._panel else []
        self.record.grade = Grade(score=0 if failure else 1, passed=not failure, verdicts=verdicts)
        return None

    def _store(self, record: Record) -> None:
        with self._writing():
            if self._panel and self._panel.exchanges:
                exchanges = map_strings(self._panel.exchanges, self.run.secrets.scrub)
                content = json.dumps({"format_version": 1, "exchanges": exchanges}, indent=2)
                write_whole(self.folder / "judge.json", content + "\n")
            self.run.folder.save_record(self.planned.slot, self.run.secrets.scrub_model(record))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """After a failure, every later trial would be paid for and lost too, so the run stops."""
        try:
            yield
        except OSError as error:
            reason = f"Cannot write results to {self.run.store.path}: {error.strerror or error}."
            self.run.ledger.stop(reason)
            raise TrialError(reason) from None
