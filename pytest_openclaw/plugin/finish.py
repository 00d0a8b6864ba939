"""The end of a run: nothing is left running, and the board is written and shown."""

import uuid
from collections import Counter
from contextlib import suppress
from functools import cached_property

import pytest

from pytest_openclaw.core.errors import NotRun
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.record import AttemptInfo, JudgeInfo, Record
from pytest_openclaw.core.text import counted
from pytest_openclaw.core.usage import dollars
from pytest_openclaw.network.ledger import budget_spent, by_payer
from pytest_openclaw.plugin.gate import VerdictPlugin, gate_plugin
from pytest_openclaw.plugin.progress import ProgressPlugin
from pytest_openclaw.plugin.state import TRIAL
from pytest_openclaw.reporting.site import add_to_step_summary, publish_run
from pytest_openclaw.reporting.tables import as_html, as_lines, as_markdown, title
from pytest_openclaw.results.board import Standings, standings_after
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.trial import end_trial


class CleanupPlugin:
    """The plugin that stores interrupted trials and closes the run, wherever trials are run."""

    def __init__(self, run: Run) -> None:
        self._run = run

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        try:
            for item in session.items:
                if (trial := item.stash.get(TRIAL, None)) and not trial.is_stored:
                    end_trial(trial, NotRun("the run was interrupted"))
        finally:
            self._run.close()


class BoardPlugin:
    """The controller's plugin that writes the leaderboard and shows it at the end of a run."""

    def __init__(self, config: pytest.Config, run: Run) -> None:
        self._config = config
        self._run = run
        manifest = run.folder.manifest()
        assert manifest
        self._manifest = manifest
        self._lines: list[str] = []
        self._is_ending = False
        if manifest.experiment:
            config.pluginmanager.register(VerdictPlugin(config, run.folder, manifest))
        elif run.options.run.has_gate:
            config.pluginmanager.register(gate_plugin(run, manifest, lambda: self._standings))
        config.pluginmanager.register(ProgressPlugin(config, run, manifest))

    @cached_property
    def _standings(self) -> Standings:
        return standings_after(self._run.store, self._run.folder, self._manifest)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if excinfo.type is KeyboardInterrupt:  # Not pytest's own subclass, as after -x.
            self._run.ledger.stop("interrupted")

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        """Store an error, with what was spent, for the trial of a worker that died."""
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
            judging=JudgeInfo(usage=judge) if judge.calls else None,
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
            self._lines += add_to_step_summary(as_markdown(board))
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
        terminalreporter.section(f"OpenClaw {title(board) if board.rows else 'shard'}")
        for line in (*(as_lines(board) if board.rows else ()), *self._lines):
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
        prefix.append(as_html(standings.board))
