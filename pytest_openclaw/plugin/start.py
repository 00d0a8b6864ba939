"""Checking a run before its first trial, once, however many workers it has."""

import os
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest
from filelock import FileLock

from pytest_openclaw.core.errors import InputError, OpenClawError
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.record import Manifest, Pins, Record, Selection
from pytest_openclaw.core.text import printable
from pytest_openclaw.openclaw.pool import InstancePool
from pytest_openclaw.plugin import outcomes
from pytest_openclaw.plugin.finish import BoardPlugin, CleanupPlugin
from pytest_openclaw.plugin.state import (
    DESELECTED,
    EXPERIMENT,
    REPORTER,
    SPLIT,
    run_of,
    run_wide_options,
    worker_input,
)
from pytest_openclaw.results.store import read_model, write_model
from pytest_openclaw.run.history import RunHistory, look_back
from pytest_openclaw.run.pins import differences, signature
from pytest_openclaw.run.preflight import (
    TrialForecast,
    announce,
    check_plan,
    dry_report,
    make_manifest,
    wanted_by,
)
from pytest_openclaw.run.remote import RemoteRun, WorkerRequestHandler
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.spec import PlannedTrial

_HISTORY_FILE = ".history"
"""Left by the first worker, so that the others need not read every earlier run."""


def alone(session: pytest.Session, plan: Sequence[PlannedTrial]) -> None:
    """Check and begin a run that has no workers."""
    config = session.config
    if session.testsfailed and not config.option.continue_on_collection_errors:
        return  # pytest is about to stop.
    run = run_of(config)
    try:
        _begin(config, run, plan, look_back(run.store, wanted_by(run, plan)))
    except InputError as error:
        raise pytest.UsageError(printable(run.secrets.scrub(str(error)))) from None
    if not run.options.run.dry:
        _prepare_for_trials(config, run)
        config.pluginmanager.register(BoardPlugin(config, run), REPORTER)


def in_worker(session: pytest.Session, plan: Sequence[PlannedTrial]) -> None:
    """The first worker to get here does the checks. A problem reaches the controller as a stop."""
    config = session.config
    run = run_of(config)
    _prepare_for_trials(config, run)
    history_file = run.folder.path / _HISTORY_FILE
    try:
        run.folder.path.mkdir(parents=True, exist_ok=True)
        with FileLock(run.folder.path / ".lock"):
            if (manifest := run.folder.manifest()) and (
                past := read_model(history_file, RunHistory)
            ):
                _follow(run, manifest, past)
            elif not run.ledger.stop_reason:
                try:
                    _refuse_collection_errors(session)
                    write_model(history_file, past := look_back(run.store, wanted_by(run, plan)))
                    _begin(config, run, plan, past)
                except InputError as error:
                    run.ledger.stop(run.secrets.scrub(str(error)))
    except OSError as error:
        run.ledger.stop(str(_unwritable(run, error)))


def in_controller(config: pytest.Config) -> None:
    """Take up the run that a worker on this machine has begun, or say why it could not."""
    run = run_of(config)
    if not run.folder.manifest():
        raise pytest.UsageError(printable(run.ledger.stop_reason or "The run could not start."))
    config.pluginmanager.register(BoardPlugin(config, run), REPORTER)


def in_remote_worker(session: pytest.Session, plan: Sequence[PlannedTrial]) -> None:
    """Every worker does the checks: each machine has its own key, engine and copy of the cases."""
    config = session.config
    run, worker = run_of(config), worker_input(config)
    assert worker
    assert isinstance(run, RemoteRun)
    run.pool = InstancePool(workers=worker["openclaw_on_this_host"] or 1)
    _prepare_for_trials(config, run)
    config.pluginmanager.register(ResultUploader(run, worker["openclaw_out"]))
    try:
        _refuse_collection_errors(session)
        if option := differences(worker["openclaw_options"], run_wide_options(config)):
            raise InputError(
                f"It differs from the controller in the option {option.replace('_', '-')}. Give "
                "options on the command line: PYTEST_ADDOPTS does not reach other machines."
            )
        history = run.link.ask("history", wanted_by(run, plan).model_dump_json())
        manifest, forecasts = _check(config, run, plan, RunHistory.model_validate_json(history))
        planned = run.secrets.scrub_model(manifest).model_dump_json()
        if run.link.ask("plan", planned, signature(run, plan)):
            _announce(run, manifest, forecasts)
    except (OpenClawError, OSError) as error:
        problem = getattr(error, "strerror", None) or str(error)
        with suppress(OSError):
            run.link.ask("refusal", printable(run.secrets.scrub(problem)))


def with_remote_workers(
    config: pytest.Config, handler: WorkerRequestHandler, workers: Sequence[str]
) -> None:
    """The run is stored only now: a refused one must not be what a resume continues."""
    run = run_of(config)
    answered = handler.ready.union(*handler.refusals.values())
    for worker in workers:
        if worker not in answered:
            handler.refuse(worker, "It found no cases. Check chdir=, and that it has this plugin.")
    problems = [f"{', '.join(sorted(who))}: {problem}" for problem, who in handler.refusals.items()]
    if config.getoption("dist") == "each":
        problems.append("--dist=each would run every trial on every worker. Use --dist=load.")
    if problems or not handler.manifest:
        raise pytest.UsageError(printable(run.secrets.scrub("\n".join(problems))))
    try:
        _store(run, handler.manifest)
    except InputError as error:
        raise pytest.UsageError(printable(str(error))) from None
    config.pluginmanager.register(BoardPlugin(config, run), REPORTER)


def _refuse_collection_errors(session: pytest.Session) -> None:
    if session.testsfailed and not session.config.option.continue_on_collection_errors:
        raise InputError(
            "Nothing was run, because of the errors during collection. "
            "--continue-on-collection-errors runs the other cases."
        )


def _prepare_for_trials(config: pytest.Config, run: Run) -> None:
    config.pluginmanager.register(outcomes)
    config.pluginmanager.register(CleanupPlugin(run))


def _begin(
    config: pytest.Config, run: Run, plan: Sequence[PlannedTrial], history: RunHistory
) -> None:
    manifest, forecasts = _check(config, run, plan, history)
    _announce(run, manifest, forecasts)
    if not run.options.run.dry:
        _store(run, manifest)
        return
    terminal = config.get_terminal_writer()
    terminal.line()
    for line in dry_report(run, manifest, forecasts):
        terminal.line(printable(line))


def _check(
    config: pytest.Config, run: Run, plan: Sequence[PlannedTrial], history: RunHistory
) -> tuple[Manifest, list[TrialForecast]]:
    # Relative, since a regrade may collect them on another machine.
    paths = [shown(Path(arg)) if Path(arg).is_absolute() else str(arg) for arg in config.args]
    split = config.stash.get(SPLIT, None)
    if any(one.contestant.arm for one in (split.whole if split else plan)):
        run.experiment = config.stash[EXPERIMENT]
    manifest = make_manifest(run, plan, paths, history, split)
    manifest.selection = _selection(config, run, plan, history)
    _follow(run, manifest, history)
    return manifest, check_plan(run, plan)


def _selection(
    config: pytest.Config, run: Run, plan: Sequence[PlannedTrial], history: RunHistory
) -> Selection:
    """How the user chose this run's cases, which decides whether it joins earlier runs."""

    def has(*options: str) -> bool:
        return any(config.getoption(name, None) for name in options)

    source = run.regrades and run.regrades.manifest()
    if source and len(source.planned) == len(plan):
        return source.selection
    is_by_result = False
    if has("lf", "stepwise") or (has("failedfirst") and has("maxfail")):
        # With no failure to go by, these options choose nothing.
        failed = config.cache.get("cache/lastfailed", {})
        is_by_result = any(one.test in failed for one in plan)
    root, start = config.rootpath, config.invocation_params.dir
    paths = [file for file in history.files if not (root / file).exists()]
    if not (is_by_result or run.regrades or run.options.run.smoke or has("ignore", "ignore_glob")):
        whole = (start / arg for arg in map(str, config.args) if "::" not in arg)
        paths += [Path(os.path.relpath(path, root)).as_posix() for path in whole]
    deselected = config.stash.get(DESELECTED, [])
    return Selection(paths=paths, deselected=deselected, is_by_result=is_by_result)


def _follow(run: Run, manifest: Manifest, history: RunHistory) -> None:
    run.earlier_runs = [run.store.run(name) for name in history.runs]
    run.follow(manifest)


def _announce(run: Run, manifest: Manifest, forecasts: Sequence[TrialForecast]) -> None:
    if lines := announce(run, manifest, forecasts):
        run.notify("\nopenclaw: ".join(lines))


def _store(run: Run, manifest: Manifest) -> None:
    try:
        manifest = run.secrets.scrub_model(manifest)
        if (file := run.options.run.standing) and manifest.standing and not run.options.pins:
            _begin_standing(run, file, manifest.standing)
        run.folder.save_manifest(manifest)
    except OSError as error:
        raise _unwritable(run, error) from None


def _begin_standing(run: Run, file: Path, pins: Pins) -> None:
    try:
        write_model(file, pins)
    except OSError as error:
        raise InputError(f"Cannot write {shown(file)}: {error.strerror}.") from None
    run.notify(f"{shown(file)} now pins these cases and settings. Commit it.")


def _unwritable(run: Run, error: OSError) -> InputError:
    return InputError(
        f"Cannot write results to {run.store.path}: {error.strerror}. "
        "--openclaw-out chooses another folder."
    )


class ResultUploader:
    """The plugin of a remote worker that sends each finished trial's files to the controller."""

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
