"""Loaded by `pytest-openclaw regrade`: the trials of a stored run take the place of new ones."""

from collections.abc import Generator
from typing import Any

import pytest

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.record import Manifest
from pytest_openclaw.plugin.options import given_options
from pytest_openclaw.plugin.state import (
    OPTIONS,
    PLANNED,
    options_of,
    run_of,
    trial_of,
    worker_input,
)
from pytest_openclaw.results.store import Store
from pytest_openclaw.run.regrade import find_run, options_for_regrading

_SOURCE: pytest.StashKey[Manifest] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("openclaw").addoption("--openclaw-regrade", metavar="RUN")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    options = options_of(config)
    # By the time that a worker starts, the latest run may be this one. It may also be far away.
    sent = (worker_input(config) or {}).get("openclaw_regrade")
    try:
        if sent:
            source = Manifest.model_validate_json(sent)
        else:
            source = find_run(Store(options.run.out), config.option.openclaw_regrade)
        config.stash[OPTIONS] = options_for_regrading(options, given_options(config), source)
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    config.stash[_SOURCE] = source
    run = run_of(config)
    run.regrades = run.store.run(source.id)
    if config.args_source != config.ArgsSource.ARGS:
        config.args = list(source.paths)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["openclaw_regrade"] = node.config.stash[_SOURCE].model_dump_json()


def pytest_report_header(config: pytest.Config) -> str:
    return f"openclaw: regrading run {config.stash[_SOURCE].id}"


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None]:
    slots = set(config.stash[_SOURCE].planned.values())
    stored = {i for i in items if PLANNED in i.stash and i.stash[PLANNED].slot in slots}
    config.hook.pytest_deselected(items=[item for item in items if item not in stored])
    items[:] = [item for item in items if item in stored]
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """A hand-written test cannot be graded without running it, so its result stands."""
    trial = trial_of(pyfuncitem)
    if not trial.case.is_hand_written:
        return None
    if trial.record.outcome == "failed":
        pytest.fail(f"As stored: {trial.record.reason}", pytrace=False)
    return True
