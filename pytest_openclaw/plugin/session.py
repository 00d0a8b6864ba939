"""The hooks for a run's start, its end and its xdist workers.

Every project loads this module. The work is in `start.py` and `finish.py`, which only a run loads.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any

import pytest

from pytest_openclaw.plugin.options import given_options
from pytest_openclaw.plugin.state import (
    DESELECTED,
    LINK,
    PLANNED,
    REPORTER,
    RUN,
    SPLIT,
    options_of,
    results_folder,
    run_id,
    sandbox_kinds,
    worker_input,
)

if TYPE_CHECKING:
    from pytest_openclaw.sandbox.backend import Backend

_CASE_FILES = ("case.y*ml", "*/case.y*ml", "*/*/case.y*ml")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, Any]:
    """Adjust xdist's options before it reads them."""
    options = given_options(config)
    if options.get("dry"):
        config.option.numprocesses = 0
    if options.keys() & {"model", "contestants"} and not config.getoption("maxschedchunk", None):
        config.option.maxschedchunk = 1  # Larger chunks would run the trials out of order.
    return (yield)


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if given_options(config):
        options_of(config)  # A wrong option is reported once, and before any worker starts.
    if config.getoption("numprocesses", None) and _may_run_trials(config):
        _fit_workers_in_memory(config)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["openclaw_run"] = run_id(node.config)
    # The controller's environment variables do not reach a worker on another machine.
    node.workerinput["openclaw_seed"] = str(given_options(node.config).get("seed", "")) or None
    if "version" in given_options(node.config):  # `latest` must be the same for all.
        node.workerinput["openclaw_versions"] = options_of(node.config).versions


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config: pytest.Config, specs: Sequence[Any]) -> None:
    if any(not spec.popen or spec.via or spec.chdir for spec in specs):
        from pytest_openclaw.plugin.remote import RemoteWorkersPlugin

        config.pluginmanager.register(RemoteWorkersPlugin(config, specs))


# Inside our other wrapper, so that what a profile, pins or a shard leave out does not count.
@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None]:
    trials = {item for item in items if PLANNED in item.stash}
    yield
    left_out = trials.difference(items)
    config.stash[DESELECTED] = sorted({item.stash[PLANNED].case.id for item in left_out})


# Around xdist's, which tells the controller that this worker is ready, and pytest's summary.
@pytest.hookimpl(wrapper=True)
def pytest_collection_finish(session: pytest.Session) -> Generator[None]:
    config = session.config
    plan = [item.stash[PLANNED] for item in session.items if PLANNED in item.stash]
    only_looks = ("collectonly", "setuponly", "show_fixtures_per_test", "showfixtures")
    # An empty shard still leaves a run, or a merge would miss it.
    if not (plan or SPLIT in config.stash) or any(
        config.getoption(name, None) for name in only_looks
    ):
        return (yield)
    from pytest_openclaw.plugin import start

    if (worker := worker_input(config)) is not None:
        (start.in_remote_worker if LINK in worker else start.in_worker)(session, plan)
        return (yield)
    yield
    return start.alone(session, plan)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any) -> None:
    config = node.config
    has_trials = (results_folder(config) / "runs" / run_id(config)).exists()
    if (
        has_trials
        and LINK not in node.workerinput
        and not config.pluginmanager.has_plugin(REPORTER)
    ):
        from pytest_openclaw.plugin import start

        start.in_controller(config)


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool | None:
    config = session.config
    is_dry = given_options(config).get("dry") and not session.testsfailed
    return True if is_dry or (RUN in config.stash and config.stash[RUN].options.run.dry) else None


def pytest_sessionfinish(session: pytest.Session) -> None:
    """A gate on the command line fails when no trial ran, whatever the other tests did."""
    config = session.config
    gates = (config.getoption(f"openclaw_{name}") for name in ("min_score", "not_worse_than"))
    has_run = session.exitstatus == pytest.ExitCode.OK and not config.getoption("collectonly")
    if any(gates) and has_run and RUN not in config.stash and worker_input(config) is None:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if terminal := config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write_line("\nOpenClaw gate: failed, as no trial was run.", red=True)


def _fit_workers_in_memory(config: pytest.Config) -> None:
    """More gateways than the memory holds would be killed in trials that are already paid for."""
    from pytest_openclaw.sandbox.capacity import instances_in
    from pytest_openclaw.sandbox.kinds import find_kind

    kind = find_kind(options_of(config).settings.sandbox, sandbox_kinds(config))
    memory, asked = kind.total_memory(), len(config.option.tx)
    if (room := instances_in(memory)) < asked:
        del config.option.tx[room:]
        config.get_terminal_writer().line(
            f"openclaw: Using -n {room} in place of -n {asked}, because the {kind.kind} sandbox "
            f"has {memory / 2**30:.1f} GB of memory and each worker needs 2 GB."
        )


def _may_run_trials(config: pytest.Config) -> bool:
    """A guess, made before collection, so that a project without cases keeps all its workers."""
    paths = [config.invocation_params.dir / arg.partition("::")[0] for arg in config.args]
    folders = [path if path.is_dir() else path.parent for path in paths]
    folders += [folder / "cases" for folder in folders]
    has_cases = any(any(folder.glob(name)) for folder in folders for name in _CASE_FILES)
    return has_cases or bool(given_options(config))


@pytest.hookimpl(trylast=True)
def pytest_openclaw_sandboxes() -> Sequence[type[Backend]]:
    from pytest_openclaw.sandbox.kinds import BUILT_IN

    return BUILT_IN


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> None:
    """Tell the run which trial is next, so that it can start that sandbox ahead."""
    if RUN in item.config.stash:
        item.config.stash[RUN].next_up = nextitem.stash.get(PLANNED, None) if nextitem else None
