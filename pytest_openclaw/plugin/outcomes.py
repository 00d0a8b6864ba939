"""The hooks that make pytest's report of a trial agree with the trial's record.

A hand-written test's trial also ends here, since only pytest's report says how the test went.
"""

from collections.abc import Generator

import pytest
from pytest_html import extras

from pytest_openclaw.core.errors import NotRun, OpenClawError, TrialError
from pytest_openclaw.core.text import printable
from pytest_openclaw.plugin.state import PLANNED, TRIAL, trial_of
from pytest_openclaw.reporting.trial_view import trial_html, where_to_look
from pytest_openclaw.run.trial import Trial, end_trial

_SUBTEST_FAILURES: pytest.StashKey[list[str]] = pytest.StashKey()
_IS_RUNNING: pytest.StashKey[bool] = pytest.StashKey()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    item.stash[_IS_RUNNING] = True
    try:
        return (yield)
    finally:
        item.stash[_IS_RUNNING] = False


# Outermost, so that not even an xfail marker can pass a fault off as something else.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if PLANNED not in item.stash:
        return report
    trial = trial_of(item)
    message = call.excinfo.exconly(tryshort=True) if call.excinfo else None
    if item.stash.get(_IS_RUNNING, False):  # The report of a subtest, with the test going on.
        if call.excinfo and call.excinfo.errisinstance(OpenClawError):
            _skip(item, report, "the trial ended")
        elif message and report.failed:
            item.stash.setdefault(_SUBTEST_FAILURES, []).append(message)
    elif call.when == "teardown":
        if report.failed and trial.case.is_hand_written and trial.record.outcome == "passed":
            end_trial(trial, TrialError(f"A fixture failed in teardown: {message}"))
        item.ihook.pytest_openclaw_trial_finished(
            record=trial.record.model_dump(mode="json"), folder=trial.folder
        )
        del item.stash[TRIAL]  # It holds whole workspaces.
    elif call.when == "call" or call.excinfo:
        _conclude(item, trial, call, report, message)
    _scrub(report, trial)
    return report


def _skip(item: pytest.Item, report: pytest.TestReport, reason: str | None) -> None:
    report.outcome = "skipped"
    report.longrepr = (str(item.path), (item.location[1] or 0) + 1, f"Skipped: {reason}")


def _conclude(
    item: pytest.Item,
    trial: Trial,
    call: pytest.CallInfo[None],
    report: pytest.TestReport,
    message: str | None,
) -> None:
    """Store the trial if that is still to do, and give the report the record's outcome."""
    raised = call.excinfo.value if call.excinfo else None
    error: OpenClawError | None = None
    if isinstance(raised, OpenClawError):
        error = raised
    elif isinstance(raised, pytest.skip.Exception):
        error = NotRun(raised.msg)
    elif raised and call.when == "setup":
        error = NotRun(message) if report.skipped else TrialError(message)
    failure = message or "\n".join(item.stash.get(_SUBTEST_FAILURES, [])) or None
    # `run_trial` has stored a case file's trial, unless something failed before or after it.
    if not trial.is_stored or (error and trial.record.grade):
        end_trial(trial, error, failure if trial.case.is_hand_written and not error else None)
    record = trial.record

    if record.outcome == "skipped" and not report.skipped and (raised or record.attempts):
        _skip(item, report, record.reason)
    elif record.outcome == "error":
        # pytest calls a failure an error only outside the call phase.
        report.outcome, report.when = "failed", "setup"
        if raised is None or isinstance(raised, OpenClawError) or record.attempts:
            report.longrepr = record.reason
    elif trial.case.is_hand_written and record.grade and record.grade.checks:
        report.outcome, report.longrepr = "failed", record.reason  # A replay that diverged.
    if record.outcome in ("skipped", "error") and isinstance(raised, OpenClawError | None):
        vars(report).pop("wasxfail", None)
    _add_evidence(item, trial, report)

    if reason := trial.run.ledger.stop_reason:
        item.session.shouldstop = trial.run.secrets.scrub(reason)


def _scrub(report: pytest.TestReport, trial: Trial) -> None:
    """Remove secrets and control characters: a hand-written test can print the agent's words."""

    def clean(text: str) -> str:
        return printable(trial.run.secrets.scrub(text))

    if report.failed and clean(report.longreprtext) != report.longreprtext:
        report.longrepr = clean(report.longreprtext)
    report.sections = [(title, trial.run.secrets.scrub(text)) for title, text in report.sections]


def _add_evidence(item: pytest.Item, trial: Trial, report: pytest.TestReport) -> None:
    record = trial.record
    if record.attempts and (trial.case.is_hand_written or record.outcome == "error"):
        report.sections.append(("openclaw", where_to_look(trial.folder)))
    if record.grade:  # JUnit takes its properties from the teardown report, which copies these.
        item.user_properties.append(("openclaw_score", record.grade.score))
    if item.config.getoption("htmlpath", None) and (html := trial_html(record, trial.folder)):
        vars(report).setdefault("extras", []).append(extras.html(html))
