"""Registered in a worker that does not share the controller's disk."""

from collections.abc import Generator
from typing import Any

import pytest

from pytest_openclaw.inputs.document import shown
from pytest_openclaw.machines.remote_run import RemoteRun
from pytest_openclaw.results.record import Record


class Courier:
    def __init__(self, run: RemoteRun, results_at_controller: str) -> None:
        self._run = run
        self._here, self._there = shown(run.store.path), results_at_controller

    # Last, so that files which other plugins add to the trial's folder go too.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_openclaw_trial_finished(self, record: dict[str, Any]) -> Generator[None]:
        yield
        self._run.hand_over(Record.model_validate(record).slot)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A report names the evidence where its reader will find it."""
        if report.failed and self._here in report.longreprtext:
            report.longrepr = report.longreprtext.replace(self._here, self._there)
        report.sections = [
            (title, text.replace(self._here, self._there)) for title, text in report.sections
        ]

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._run.link.close()
