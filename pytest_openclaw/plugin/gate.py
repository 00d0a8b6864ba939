"""With a minimum score or a stored run to keep up with, that decides the exit code."""

from pytest_openclaw.plugin.ruling import Ruling
from pytest_openclaw.reporting.comparison import sides_of
from pytest_openclaw.reporting.decision import Decision
from pytest_openclaw.reporting.gate import decide
from pytest_openclaw.results.pooling import StoredRun, find_runs
from pytest_openclaw.results.record import Manifest
from pytest_openclaw.results.standings import standings_of
from pytest_openclaw.run.run import Run


def gatekeeper(run: Run, manifest: Manifest) -> Ruling:
    options, stored = run.options.run, None
    if folder := options.not_worse_than:
        stored = sides_of(standings_of(find_runs([folder])))

    def decision(was_interrupted: bool) -> Decision:
        own = standings_of([StoredRun(run.folder, manifest)])
        return decide(own, options.min_score, stored, was_interrupted=was_interrupted)

    return Ruling("gate", manifest.planned, decision, is_whole=True)
