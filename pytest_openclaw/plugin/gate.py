"""Letting a gate or an A/B verdict set the exit code, in place of single trials."""

import html
from collections.abc import Callable, Container, Generator

import pytest

from pytest_openclaw.core.record import Manifest
from pytest_openclaw.core.text import first_few, one_line
from pytest_openclaw.extensions.experiments.report import report
from pytest_openclaw.extensions.experiments.verdict import ExperimentRecords
from pytest_openclaw.reporting.comparison import Side, sides_of
from pytest_openclaw.reporting.gate import Decision, decide
from pytest_openclaw.reporting.site import add_to_step_summary
from pytest_openclaw.results.board import Standings, standings_of, with_repeated_runs
from pytest_openclaw.results.identity import changes
from pytest_openclaw.results.pooling import StoredRun, find_runs
from pytest_openclaw.results.store import RunFolder
from pytest_openclaw.results.summary import RecordSummary
from pytest_openclaw.run.run import Run

# Letting one decision about the whole run set the exit code, in place of single trials.


class ExitCodePlugin:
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


# With a minimum score or a stored run to keep up with, that decides the exit code.


def gatekeeper(run: Run, manifest: Manifest) -> ExitCodePlugin:
    options, stored = run.options.run, None
    if folder := options.not_worse_than:
        stored = sides_of(standings_of(find_runs([folder])))

    def decision(was_interrupted: bool) -> Decision:
        def held(standings: Standings) -> Decision:
            return decide(standings, options.min_score, stored, was_interrupted=was_interrupted)

        own, *repeated = with_repeated_runs(run.store, StoredRun(run.folder, manifest))
        alone = standings_of([own])
        if not repeated:
            return held(alone)
        repeated = [_only(one, manifest.contestants) for one in repeated]
        made = held(standings_of([own, *repeated]))
        made.lines.insert(
            0,
            f"This run repeats a part of {first_few([one.manifest.id for one in repeated])}, so "
            "the gate goes by the whole, in which it only fills gaps. Run all the cases for a new "
            "result, or give a fixed part its own --openclaw-out.",
        )
        if not manifest.selection.is_by_result:
            part = held(alone)
            made.lines += ["This run's own cases must pass too:", *part.lines]
            made.fails |= part.fails
        elif changed := _changes(standings_of(repeated), alone):
            made.lines.append(f"FAILS: only what had failed was run after a change: {changed}.")
            made.fails = True
        made.title = f"OpenClaw gate: {'failed' if made.fails else 'passed'}"
        return made

    return ExitCodePlugin("gate", manifest.planned, decision, is_whole=True)


def _only(run: StoredRun, labels: Container[str]) -> StoredRun:
    planned = {t: slot for t, slot in run.manifest.planned.items() if slot.contestant in labels}
    return StoredRun(run.folder, run.manifest.model_copy(update={"planned": planned}))


def _changes(earlier: Standings, own: Standings) -> str:
    def trials(side: Side) -> list[RecordSummary]:
        return [one for of_case in side.cases.values() for one in of_case]

    before = sides_of(earlier)
    pairs = [(before[label], side) for label, side in sides_of(own).items() if label in before]
    found = (words for old, new in pairs for words in changes(trials(old), trials(new)).found)
    return one_line("; ".join(dict.fromkeys(found)), 2000)


# In an A/B experiment the verdict decides the exit code, and single trials do not.


class VerdictPlugin(ExitCodePlugin):
    def __init__(self, config: pytest.Config, run: RunFolder, manifest: Manifest) -> None:
        def decide(was_interrupted: bool) -> Decision:
            start = config.invocation_params.dir
            made = report(run, manifest, start, was_interrupted=was_interrupted)
            if manifest.selection.is_by_result:
                made.lines.append("The run fails, as only what had failed before was run.")
                made.fails = True
            return made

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
