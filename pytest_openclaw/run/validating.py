"""A trial of `pytest-openclaw validate`: the reference is played, and then its checks are tried."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.errors import NotRun
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.relay.script import Move
from pytest_openclaw.results.record import Record
from pytest_openclaw.run.contestants import REFERENCE, Contestant
from pytest_openclaw.run.judging import Judge
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.settings import Settings
from pytest_openclaw.run.setup import Planned
from pytest_openclaw.run.trial import Trial
from pytest_openclaw.run.trial_files import TrialFiles
from pytest_openclaw.runtime.session import Session
from pytest_openclaw.validating.examination import Examination
from pytest_openclaw.validating.findings import Findings
from pytest_openclaw.validating.marker import Marker
from pytest_openclaw.variants.make import is_steady


class Validating(Trial):
    plays_cheats = False
    findings: Findings | None = None

    def open(
        self,
        contestant: Contestant,
        agent: Agent,
        settings: Settings,
        fragment: Mapping[str, Any],
        workspace: Path,
    ) -> Session:
        player = Contestant(model=REFERENCE, label=REFERENCE)
        self._given = player, agent, settings, fragment, workspace
        return super().open(contestant, agent, settings, fragment, workspace)

    def play(self, session: Session, judge: Judge | None) -> None:
        super().play(session, judge)
        assert self._agent
        assert self.record.grade
        setup, evidence = self._agent.setup, self._so_far()
        code = CodeRunner(lambda: setup.backend, setup.has_network)
        marker = Marker(self.case, Subject(evidence, self.case.path.parent, code))
        self.findings = Examination(
            self.case, evidence, self.record.grade, marker, self._play, self.plays_cheats
        ).findings()
        if self.case.variant and not is_steady(
            self.case, self.run.options.seed, self.planned.number
        ):
            self.findings.problems.append(
                "variant.py gave two results for one seed. Does it use the clock, or a set's order?"
            )

    def _play(self, moves: Sequence[Move]) -> Evidence:
        case = self.case.model_copy(update={"reference": tuple(moves)})
        rehearsal = _Rehearsal(
            self.run, replace(self.planned, case=case, contestant=self._given[0])
        )
        try:
            rehearsal.play(rehearsal.open(*self._given), None)
        finally:
            rehearsal.conclude(NotRun("it was only a rehearsal"), None)
        return rehearsal._so_far()


class _Rehearsal(Trial):
    """Other moves on the same case. It is neither graded nor stored."""

    def __init__(self, run: Run, planned: Planned) -> None:
        super().__init__(run, planned)
        self._files = _NoFiles(run, planned, lambda: self.secrets)

    def _grade(self, code: CodeRunner, judge: Judge | None) -> None:
        pass


class _NoFiles(TrialFiles):
    def save_evidence(self, attempts: Sequence[Evidence]) -> None:
        pass

    def save_record(self, record: Record) -> None:
        pass
