"""The end of a run: nothing is left running, and the board is written and shown."""

import uuid
from collections import Counter
from contextlib import suppress
from functools import cached_property

import pytest

from pytest_openclaw.errors import NotRun
from pytest_openclaw.inputs.document import shown
from pytest_openclaw.plugin.gate import gatekeeper
from pytest_openclaw.plugin.progress import Progress
from pytest_openclaw.plugin.state import TRIAL
from pytest_openclaw.plugin.verdict import Referee
from pytest_openclaw.relay.ledger import budget_spent, by_payer
from pytest_openclaw.relay.usage import dollars
from pytest_openclaw.reporting.publish import add_to_step_summary, publish_run
from pytest_openclaw.results import render
from pytest_openclaw.results.record import AttemptInfo, Judging, Record
from pytest_openclaw.results.standings import Standings, standings_after
from pytest_openclaw.run.run import Run
from pytest_openclaw.text import counted


class Ending:
    """Registered in every process that runs trials."""

    def __init__(self, run: Run) -> None:
        self._run = run

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        try:
            for item in session.items:
                if (trial := item.stash.get(TRIAL, None)) and not trial.is_concluded:
                    trial.conclude(NotRun("the run was interrupted"), None)
        finally:
            self._run.close()


class Reporter:
    """Registered in the controller."""

    def __init__(self, config: pytest.Config, run: Run) -> None:
        self._config = config
        self._run = run
        manifest = run.folder.manifest()
        assert manifest
        self._manifest = manifest
        self._lines: list[str] = []
        self._is_ending = False
        if manifest.experiment:
            config.pluginmanager.register(Referee(config, run.folder, manifest))
        elif run.options.run.has_gate:
            config.pluginmanager.register(gatekeeper(run, manifest))
        config.pluginmanager.register(Progress(config, run, manifest))

    @cached_property
    def _standings(self) -> Standings:
        return standings_after(self._run.store, self._run.folder, self._manifest)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if excinfo.type is KeyboardInterrupt:  # Not pytest's own subclass, as after -x.
            self._run.ledger.stop("interrupted")

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        if not (slot := self._manifest.planned.get(crashitem)):
            return
        report.when = "setup"  # An error, not the agent's failure.
        if self._run.folder.record(slot):
            return
        spent = by_payer([line for line in self._run.ledger.lines() if line.test == crashitem])
        agent, judge = spent["agent"], spent["judge"]
        reason = "The worker that ran it was killed or crashed."
        record = Record(
            id=uuid.uuid4().hex,
            run=self._run.id,
            test=crashitem,
            case=self._manifest.cases[slot.case],
            contestant=self._manifest.contestants[slot.contestant],
            trial=slot.trial,
            outcome="error",
            reason=reason,
            attempts=[AttemptInfo(fault_usage=agent, error=reason)],
            judging=Judging(usage=judge) if judge.calls else None,
        )
        with suppress(OSError):
            self._run.folder.save_record(slot, record)

    @pytest.hookimpl(tryfirst=True, specname="pytest_sessionfinish")
    def pytest_sessionfinish_begins(self) -> None:
        self._is_ending = True

    # After xdist has waited for its workers.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        run, board = self._run, self._standings.board
        try:
            publish_run(self._standings, run.folder.path, run.store.path)
            self._lines.append(f"Results: {shown(run.store.path / 'leaderboard.html')}")
        except OSError as error:
            self._lines.append(f"The board could not be saved: {error.strerror}.")
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        if not self._manifest.shard:
            self._lines += filter(None, [add_to_step_summary(render.as_markdown(board))])
        outcomes = Counter(
            "scored" if one.grade else one.reason for one in run.folder.records(self._manifest)
        )
        scored = outcomes["scored"]
        if shard := self._manifest.shard:
            # Only the whole run can tell that nothing was scored.
            self._lines.append(f"This is shard {shard}. `pytest-openclaw merge` joins the shards.")
            if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
                session.exitstatus = pytest.ExitCode.OK
        elif not scored:
            self._lines.append("No trial was scored, so the run fails.")
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        cap, is_default = self._manifest.budget, self._manifest.budget_source == "default"
        if cap is not None and (cut := outcomes[budget_spent(cap)]):
            total = (self._manifest.shard or self._manifest).budget or 0
            self._lines.append(
                f"The {'default ' * is_default}budget of {dollars(total)} cut off "
                f"{counted(cut, 'trial')}. --openclaw-budget=DOLLARS raises it, and "
                "--openclaw-budget=none lifts it."
            )
            # A gate or a verdict has its own rule for missing trials.
            if is_default and not (run.options.run.has_gate or self._manifest.experiment):
                session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        if scored < len(self._manifest.planned) and not board.is_self_check:
            self._lines.append("--openclaw-resume runs only what is missing.")
        self._config.hook.pytest_openclaw_run_finished(
            board=board.model_dump(mode="json"), folder=run.folder.path
        )

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        board = self._standings.board
        terminalreporter.section(f"OpenClaw {render.title(board) if board.rows else 'shard'}")
        for line in (*(render.as_lines(board) if board.rows else ()), *self._lines):
            terminalreporter.line(line)

    @pytest.hookimpl(optionalhook=True)
    def pytest_html_results_summary(self, prefix: list[str]) -> None:
        # pytest-html can be set to write its report after every test.
        run = self._run
        standings = (
            self._standings
            if self._is_ending
            else standings_after(run.store, run.folder, self._manifest)
        )
        prefix[:] = [part for part in prefix if 'id="openclaw-board"' not in part]
        prefix.append(render.as_html(standings.board))
