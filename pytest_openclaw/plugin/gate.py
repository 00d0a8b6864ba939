"""Letting a gate or an A/B verdict set the exit code, in place of single trials."""

import html
from collections.abc import Callable, Container, Generator

import pytest

from pytest_openclaw.core.record import Manifest
from pytest_openclaw.extensions.experiments.report import report
from pytest_openclaw.extensions.experiments.verdict import ExperimentRecords
from pytest_openclaw.reporting.comparison import sides_of
from pytest_openclaw.reporting.gate import Decision, Gate
from pytest_openclaw.reporting.site import add_to_step_summary
from pytest_openclaw.results.board import Standings, standings_of, with_repeated_runs
from pytest_openclaw.results.pooling import StoredRun
from pytest_openclaw.results.store import RunFolder
from pytest_openclaw.run.run import Run


class ExitCodePlugin:
    """The controller's plugin that sets the exit code by one decision about the whole run.

    `decide` is told whether the run was interrupted.
    """

    def __init__(
        self,
        name: str,
        trials: Container[str],
        decide: Callable[[bool], Decision],
        *,
        is_whole: bool,
    ) -> None:
        self._name, self._trials, self._decide, self._is_whole = name, trials, decide, is_whole
        self._excused = 0
        self._decision: Decision | None = None

    def excuses(self, report: pytest.TestReport) -> bool:
        """Whether a trial's failure or error is left to the decision, and fails nothing itself."""
        return True

    # Before pytest counts it, so that the terminal, JUnit and --maxfail all see the same.
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        if report.failed and report.when != "teardown" and report.nodeid in self._trials:
            self._excused += self.excuses(report)
        return (yield)

    # Before JUnit's, which writes its file.
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        status = session.exitstatus
        ended = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        was_interrupted = bool(session.shouldstop) or status not in ended
        self._decision = decision = self._decide(was_interrupted)
        if self._is_whole:
            self._add_to_junit(session.config, decision)
            decision.lines += add_to_step_summary(decision.as_markdown())
        # Other tests, collection and plugins such as pytest-cov all add to pytest's count.
        is_all_excused = 0 < session.testsfailed == self._excused
        if decision.fails:
            session.exitstatus = status or pytest.ExitCode.TESTS_FAILED
        elif is_all_excused and not (was_interrupted or session.shouldfail):
            session.exitstatus = pytest.ExitCode.OK
            decision.lines.append(
                f"Single trials that failed do not fail the run: the {self._name} decides."
            )

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if decision := self._decision:
            terminalreporter.section(decision.title, red=decision.fails, bold=True)
            for line in decision.lines:
                terminalreporter.line(line)

    @pytest.hookimpl(optionalhook=True)
    def pytest_html_results_summary(self, prefix: list[str]) -> None:
        if decision := self._decision:
            title, lines = html.escape(decision.title), html.escape("\n".join(decision.lines))
            prefix.insert(0, f'<h2>{title}</h2><pre style="white-space: pre-wrap">{lines}</pre>')

    def _add_to_junit(self, config: pytest.Config, decision: Decision) -> None:
        """One more test case, so that the file has a failure whenever the run fails."""
        text = "\n".join([decision.title, *decision.lines])
        writers = [p for p in config.pluginmanager.get_plugins() if type(p).__name__ == "LogXML"]
        for writer in writers:
            for when in ("call", "teardown"):
                fails = decision.fails and when == "call"
                writer.pytest_runtest_logreport(
                    pytest.TestReport(
                        nodeid=f"openclaw::{self._name}",
                        location=("openclaw", None, self._name),
                        keywords={},
                        outcome="failed" if fails else "passed",
                        longrepr=text if fails else None,
                        when=when,
                        user_properties=[(f"openclaw_{self._name}", decision.title)],
                    )
                )


def gate_plugin(run: Run, manifest: Manifest, board: Callable[[], Standings]) -> ExitCodePlugin:
    """Lets a minimum score or a baseline set the exit code. `board` gives the run's standings."""
    options, own = run.options, StoredRun(run.folder, manifest)
    baseline = sides_of(standings_of(options.baseline)) if options.baseline else None
    gate = Gate(options.run.min_score, baseline)

    def decide(was_interrupted: bool) -> Decision:
        # After an interruption workers may still be storing records, so the board has to wait.
        known = None if was_interrupted else board()
        runs = with_repeated_runs(run.store, own)
        return gate.decide_run(runs, known, was_interrupted=was_interrupted)

    return ExitCodePlugin("gate", manifest.planned, decide, is_whole=True)


class VerdictPlugin(ExitCodePlugin):
    """The plugin that lets an A/B experiment's verdict set the exit code."""

    def __init__(self, config: pytest.Config, run: RunFolder, manifest: Manifest) -> None:
        def decide(was_interrupted: bool) -> Decision:
            start = config.invocation_params.dir
            decision = report(run, manifest, start, was_interrupted=was_interrupted)
            if manifest.selection.is_by_result:
                decision.lines.append("The run fails, as only what had failed before was run.")
                decision.fails = True
            return decision

        super().__init__("verdict", manifest.planned, decide, is_whole=not manifest.shard)
        plan = ExperimentRecords(manifest, ())
        comparisons = plan.experiment.comparisons
        self._arm_of_test, self._compares = plan.arm_of_test, bool(comparisons)
        self._controls = {one.control for one in comparisons} - {c.candidate for c in comparisons}

    def excuses(self, report: pytest.TestReport) -> bool:
        arm, is_scored = self._arm_of_test.get(report.nodeid), report.when == "call"
        if is_scored and arm in self._controls:
            report.outcome, report.wasxfail = "skipped", f"{arm} is a control arm"
            return False  # pytest no longer counts it.
        return bool(arm) and (self._compares or not is_scored)
