"""Checking a run before its first trial, once, however many workers it has."""

from collections.abc import Sequence

import pytest
from filelock import FileLock

from pytest_openclaw.errors import InputError
from pytest_openclaw.plugin import outcomes
from pytest_openclaw.plugin.finish import Ending, Reporter
from pytest_openclaw.plugin.state import REPORTER, run_of, worker_input
from pytest_openclaw.results.store import write_model
from pytest_openclaw.run.estimate import dry_report
from pytest_openclaw.run.preflight import announce, check_plan, make_manifest
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.setup import Planned
from pytest_openclaw.text import printable


def alone(session: pytest.Session, plan: Sequence[Planned]) -> None:
    config = session.config
    if session.testsfailed and not config.option.continue_on_collection_errors:
        return  # pytest is about to stop.
    run = run_of(config)
    run.look_back([one.slot for one in plan])
    try:
        _begin(config, run, plan)
    except InputError as error:
        raise pytest.UsageError(printable(run.secrets.scrub(str(error)))) from None
    if not run.options.run.dry:
        _prepare_for_trials(config, run)
        config.pluginmanager.register(Reporter(config, run), REPORTER)


def in_worker(session: pytest.Session, plan: Sequence[Planned]) -> None:
    """The first worker to get here does the checks. A problem reaches the controller as a stop."""
    config = session.config
    run = run_of(config)
    run.look_back([one.slot for one in plan])
    _prepare_for_trials(config, run)
    try:
        if not (worker_input(config) or {}).get("openclaw_is_local"):
            # Each machine would spend the whole budget, and the board would miss its trials.
            raise InputError("OpenClaw trials cannot run on ssh or socket workers. Use -n.")
        run.folder.path.mkdir(parents=True, exist_ok=True)
        with FileLock(run.folder.path / ".lock"):
            if manifest := run.folder.manifest():
                run.follow(manifest)
            elif session.testsfailed and not config.option.continue_on_collection_errors:
                raise InputError(
                    "Nothing was run, because of the errors during collection. "
                    "--continue-on-collection-errors runs the other cases."
                )
            elif not run.ledger.stop_reason:
                try:
                    _begin(config, run, plan)
                except InputError as error:
                    run.ledger.stop(run.secrets.scrub(str(error)))
    except (InputError, OSError) as error:
        run.ledger.stop(str(error if isinstance(error, InputError) else _unwritable(run, error)))


def in_controller(config: pytest.Config) -> None:
    run = run_of(config)
    if not run.folder.manifest():
        raise pytest.UsageError(printable(run.ledger.stop_reason or "The run could not start."))
    config.pluginmanager.register(Reporter(config, run), REPORTER)


def _prepare_for_trials(config: pytest.Config, run: Run) -> None:
    config.pluginmanager.register(outcomes)
    config.pluginmanager.register(Ending(run))


def _begin(config: pytest.Config, run: Run, plan: Sequence[Planned]) -> None:
    manifest = make_manifest(run, plan, [str(arg) for arg in config.args])
    run.follow(manifest)
    forecasts = check_plan(run, plan)
    if lines := announce(run, manifest, forecasts):
        run.notify("\nopenclaw: ".join(lines))
    if run.options.run.dry:
        terminal = config.get_terminal_writer()
        terminal.line()
        for line in dry_report(run, manifest, forecasts):
            terminal.line(printable(line))
        return
    try:
        write_model(run.folder.manifest_file, run.secrets.scrub_model(manifest))
    except OSError as error:
        raise _unwritable(run, error) from None


def _unwritable(run: Run, error: OSError) -> InputError:
    return InputError(
        f"Cannot write results to {run.store.path}: {error.strerror}. "
        "--openclaw-out chooses another folder."
    )
