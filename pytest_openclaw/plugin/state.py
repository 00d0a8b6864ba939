"""What the plugin's modules share, kept on pytest's config and items."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.plugin.options import given_options, refuse_repeated_options

if TYPE_CHECKING:
    from pytest_openclaw.cases.case import Case
    from pytest_openclaw.extensions.experiments.experiment import Experiment
    from pytest_openclaw.run.options import Options, SuiteOptions
    from pytest_openclaw.run.preflight import ShardSplit
    from pytest_openclaw.run.run import Run
    from pytest_openclaw.run.spec import PlannedTrial
    from pytest_openclaw.run.trial import Trial
    from pytest_openclaw.sandbox.backend import Backend

DEFAULT_RESULTS = "openclaw-results"
REPORTER = "openclaw-reporter"
"""The name under which the controller registers its `BoardPlugin`."""
LINK = "openclaw_link"
"""The key of a remote worker's channel to the controller, in the worker's input."""
RUN: pytest.StashKey[Run] = pytest.StashKey()
PLANNED: pytest.StashKey[PlannedTrial] = pytest.StashKey()
SPLIT: pytest.StashKey[ShardSplit] = pytest.StashKey()
DESELECTED: pytest.StashKey[list[str]] = pytest.StashKey()
"""The cases of which the user's options left out a trial."""
TRIAL: pytest.StashKey[Trial] = pytest.StashKey()
EXPERIMENT: pytest.StashKey[Experiment | None] = pytest.StashKey()
"""None when a skill was found, and no experiment could be made of it."""
LOADED: pytest.StashKey[dict[Path, Sequence[Case]]] = pytest.StashKey()
"""The cases in each file that has been loaded."""
OPTIONS: pytest.StashKey[Options] = pytest.StashKey()
_RUN_ID: pytest.StashKey[str] = pytest.StashKey()


def worker_input(config: pytest.Config) -> dict[str, Any] | None:
    """What xdist's controller sent to this worker. None in any other process."""
    return getattr(config, "workerinput", None)


def results_folder(config: pytest.Config) -> Path:
    """Found without parsing the options, which would import much."""
    return config.invocation_params.dir / str(given_options(config).get("out", DEFAULT_RESULTS))


def run_id(config: pytest.Config) -> str:
    if (worker := worker_input(config)) is not None:
        return str(worker["openclaw_run"])
    return config.stash.setdefault(_RUN_ID, new_run_id())


def new_run_id() -> str:
    """An id that sorts by time, to the millisecond."""
    now = time.time()
    moment = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{int(now % 1 * 1000):03}"
    return f"{moment}{os.urandom(2).hex()}"


def run_wide_options(config: pytest.Config) -> dict[str, str]:
    """The options that remote workers must share. PYTEST_ADDOPTS would not reach them."""
    options = given_options(config)
    values = {name: str(options.get(name, "")) for name in ("budget", "trial_budget", "shard")}
    switches = {name: str(bool(options.get(name))) for name in ("resume", "record", "replay")}
    return values | switches


def options_of(config: pytest.Config) -> Options:
    """The parsed options. A wrong one is a usage error."""
    if OPTIONS not in config.stash:
        refuse_repeated_options(config)
        set_options(config, given_options(config))
    return config.stash[OPTIONS]


def suite_options(config: pytest.Config) -> SuiteOptions:
    """The options that are meant for imported suites, such as the profile and the pass mark."""
    return options_of(config).choices


def set_options(config: pytest.Config, given: Mapping[str, Any]) -> None:
    from pytest_openclaw.run.options import FormatHooks, parse_options
    from pytest_openclaw.sandbox.kinds import find_kind

    hook = config.hook
    formats = FormatHooks(
        lambda options: hook.pytest_openclaw_option_defaults(options=options, config=config),
        lambda path: hook.pytest_openclaw_load_contestants(path=path),
        lambda path: hook.pytest_openclaw_load_agent(path=path),
    )
    default = {"out": config.invocation_params.dir / DEFAULT_RESULTS}
    if "version" in given and (sent := (worker_input(config) or {}).get("openclaw_versions")):
        given = {**given, "version": sent}
    try:
        options = parse_options({**default, **given}, config.rootpath, formats)
        find_kind(options.settings.sandbox, sandbox_kinds(config))
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    config.stash[OPTIONS] = options


def sandbox_kinds(config: pytest.Config) -> list[type[Backend]]:
    return [kind for offered in config.hook.pytest_openclaw_sandboxes() for kind in offered]


def run_of(config: pytest.Config) -> Run:
    """This process's run. The first call must come between tests, while nothing is captured."""
    if RUN not in config.stash:
        worker = worker_input(config) or {}
        run = _remote_run(config, worker[LINK]) if LINK in worker else _local_run(config)
        config.stash[RUN] = run
    # Each time, since collection may have found another conftest.py.
    config.stash[RUN].backends.kinds = sandbox_kinds(config)
    return config.stash[RUN]


def _local_run(config: pytest.Config) -> Run:
    from pytest_openclaw.run.run import Run

    # The real stderr: it reaches the terminal from within a test, and from a worker.
    terminal = os.dup(2)
    config.add_cleanup(lambda: os.close(terminal))
    count = itertools.count()

    def notify(message: str) -> None:
        # pytest leaves its line open while it collects and while a test runs.
        is_mid_line = next(count) == 0 or "PYTEST_CURRENT_TEST" in os.environ
        line = ("\n" if is_mid_line else "") + f"openclaw: {message}\n"
        # The line of progress may lie below the cursor.
        line = ("\x1b[J" if os.isatty(terminal) else "") + line
        with suppress(OSError):
            os.write(terminal, line.encode(errors="replace"))

    options = options_of(config)
    return Run(run_id(config), options, notify, keeps_files=not options.run.dry)


def _remote_run(config: pytest.Config, channel: Any) -> Run:
    import tempfile

    from pytest_openclaw.run.remote import ControllerLink, RemoteRun

    scratch = tempfile.TemporaryDirectory(prefix="openclaw-worker-", ignore_cleanup_errors=True)
    config.add_cleanup(scratch.cleanup)
    return RemoteRun(
        run_id(config), options_of(config), ControllerLink(channel), Path(scratch.name)
    )


def trial_of(item: pytest.Item) -> Trial:
    if PLANNED not in item.stash:
        raise pytest.UsageError(
            "A test must take openclaw_session as an argument, itself or through its fixtures, "
            "to be run for each model."
        )
    if TRIAL not in item.stash:
        from pytest_openclaw.run.trial import Trial

        item.stash[TRIAL] = Trial(run_of(item.config), item.stash[PLANNED])
    return item.stash[TRIAL]
