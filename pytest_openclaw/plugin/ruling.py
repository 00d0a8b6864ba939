"""Letting one decision about the whole run set the exit code, in place of single trials."""

import html
from collections.abc import Callable, Container, Generator

import pytest

from pytest_openclaw.reporting.decision import Decision
from pytest_openclaw.reporting.publish import add_to_step_summary


class Ruling:
    """Registered in the controller. `decide` is told whether the run was interrupted."""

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
        """Of a trial that failed or had an error."""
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
        self._decision = made = self._decide(was_interrupted)
        if self._is_whole:
            self._add_to_junit(session.config, made)
            add_to_step_summary(made.as_markdown())
        # Other tests, collection and plugins such as pytest-cov all add to pytest's count.
        is_all_excused = 0 < session.testsfailed == self._excused
        if made.fails:
            session.exitstatus = status or pytest.ExitCode.TESTS_FAILED
        elif is_all_excused and not (was_interrupted or session.shouldfail):
            session.exitstatus = pytest.ExitCode.OK
            made.lines.append(
                f"Single trials that failed do not fail the run: the {self._name} decides."
            )

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if made := self._decision:
            terminalreporter.section(made.title, red=made.fails, bold=True)
            for line in made.lines:
                terminalreporter.line(line)

    @pytest.hookimpl(optionalhook=True)
    def pytest_html_results_summary(self, prefix: list[str]) -> None:
        if made := self._decision:
            title, lines = html.escape(made.title), html.escape("\n".join(made.lines))
            prefix.insert(0, f'<h2>{title}</h2><pre style="white-space: pre-wrap">{lines}</pre>')

    def _add_to_junit(self, config: pytest.Config, made: Decision) -> None:
        """One more test case, so that the file has a failure whenever the run fails."""
        text = "\n".join([made.title, *made.lines])
        writers = [p for p in config.pluginmanager.get_plugins() if type(p).__name__ == "LogXML"]
        for writer in writers:
            for when in ("call", "teardown"):
                fails = made.fails and when == "call"
                writer.pytest_runtest_logreport(
                    pytest.TestReport(
                        nodeid=f"openclaw::{self._name}",
                        location=("openclaw", None, self._name),
                        keywords={},
                        outcome="failed" if fails else "passed",
                        longrepr=text if fails else None,
                        when=when,
                        user_properties=[(f"openclaw_{self._name}", made.title)],
                    )
                )
