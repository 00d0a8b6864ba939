"""In an A/B experiment the verdict decides the exit code, and single trials do not."""

import pytest

from pytest_openclaw.experiments.pairs import Trials
from pytest_openclaw.experiments.report import report
from pytest_openclaw.plugin.ruling import Ruling
from pytest_openclaw.reporting.decision import Decision
from pytest_openclaw.results.record import Manifest
from pytest_openclaw.results.store import RunFolder


class Referee(Ruling):
    def __init__(self, config: pytest.Config, run: RunFolder, manifest: Manifest) -> None:
        def decide(was_interrupted: bool) -> Decision:
            start = config.invocation_params.dir
            made = report(run, manifest, start, was_interrupted=was_interrupted)
            if manifest.selection.is_by_result:
                made.lines.append("The run fails, as only what had failed before was run.")
                made.fails = True
            return made

        super().__init__("verdict", manifest.planned, decide, is_whole=not manifest.shard)
        plan = Trials(manifest, ())
        comparisons = plan.experiment.comparisons
        self._arm_of_test, self._compares = plan.arm_of_test, bool(comparisons)
        self._controls = {one.control for one in comparisons} - {c.candidate for c in comparisons}

    def excuses(self, report: pytest.TestReport) -> bool:
        arm, is_scored = self._arm_of_test.get(report.nodeid), report.when == "call"
        if is_scored and arm in self._controls:
            report.outcome, report.wasxfail = "skipped", f"{arm} is a control arm"
            return False  # pytest no longer counts it.
        return bool(arm) and (self._compares or not is_scored)
