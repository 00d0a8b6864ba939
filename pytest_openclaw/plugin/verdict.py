"""In an A/B experiment the verdict decides the exit code, and single trials do not."""

import html
from collections.abc import Generator

import pytest

from pytest_openclaw.experiments.pairs import Trials
from pytest_openclaw.experiments.report import Report, report
from pytest_openclaw.results.record import Manifest
from pytest_openclaw.results.store import RunFolder


class Referee:
    """Registered in the controller."""

    def __init__(self, run: RunFolder, manifest: Manifest) -> None:
        self._run, self._manifest = run, manifest
        plan = Trials(manifest, ())
        comparisons = plan.experiment.comparisons
        self._arm_of_test, self._compares = plan.arm_of_test, bool(comparisons)
        self._controls = {one.control for one in comparisons} - {c.candidate for c in comparisons}
        self._excused = 0
        self._report: Report | None = None

    # Before pytest counts it, so that the terminal, JUnit and --maxfail all see the same.
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        arm = self._arm_of_test.get(report.nodeid)
        if arm and report.failed and report.when != "teardown":
            is_scored = report.when == "call"
            if is_scored and arm in self._controls:
                report.outcome, report.wasxfail = "skipped", f"{arm} is a control arm"
            elif self._compares or not is_scored:
                self._excused += 1
        return (yield)

    # Before JUnit's, which writes its file.
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        status, config = session.exitstatus, session.config
        ended = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        was_interrupted = bool(session.shouldstop) or status not in ended
        start = config.invocation_params.dir
        self._report = made = report(
            self._run, self._manifest, start, was_interrupted=was_interrupted
        )
        if not self._manifest.shard:
            _add_to_junit(config, made)
        if made.fails:
            session.exitstatus = status or pytest.ExitCode.TESTS_FAILED
        # Other tests, collection and plugins such as pytest-cov all add to this count.
        elif 0 < session.testsfailed == self._excused and not (
            was_interrupted or session.shouldfail
        ):
            session.exitstatus = pytest.ExitCode.OK
            made.lines.append("Single trials that failed do not fail the run: the verdict decides.")

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if made := self._report:
            terminalreporter.section(made.title, red=made.fails, bold=True)
            for line in made.lines:
                terminalreporter.line(line)

    @pytest.hookimpl(optionalhook=True)
    def pytest_html_results_summary(self, prefix: list[str]) -> None:
        if made := self._report:
            title, lines = html.escape(made.title), html.escape("\n".join(made.lines))
            prefix.insert(0, f'<h2>{title}</h2><pre style="white-space: pre-wrap">{lines}</pre>')


def _add_to_junit(config: pytest.Config, made: Report) -> None:
    """One more test case, so that the file has a failure whenever the verdict fails the run."""
    text = "\n".join([made.title, *made.lines])
    writers = [p for p in config.pluginmanager.get_plugins() if type(p).__name__ == "LogXML"]
    for writer in writers:
        for when in ("call", "teardown"):
            fails = made.fails and when == "call"
            writer.pytest_runtest_logreport(
                pytest.TestReport(
                    nodeid="openclaw::verdict",
                    location=("openclaw", None, "verdict"),
                    keywords={},
                    outcome="failed" if fails else "passed",
                    longrepr=text if fails else None,
                    when=when,
                    user_properties=[("openclaw_verdict", made.title)],
                )
            )
